//! Adding a note or a bad stretch to a session in any state: to the journal while it is recorded,
//! and otherwise to its corrections.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::letters;
use crate::assess::{State, Timeline};
use crate::control::{Command, check_note};
use crate::session::{Addition, Event, Session};
use crate::units::{Seconds, Span, clock};

/// The logs of a running trip lie less than this behind the time that its screens show.
const LOG_LAG: Seconds = Seconds(5.0);

/// What to add. Times are aligned time.
#[derive(Clone, Debug, PartialEq)]
pub enum Annotation {
    /// Without a time it is for now, or for the end of a trip that is over.
    Note {
        text: String,
        at: Option<Seconds>,
    },
    /// The stretch up to now, or up to the end of a trip that is over.
    Last {
        length: Seconds,
        note: Option<String>,
    },
    Stretch {
        span: Span,
        note: Option<String>,
    },
}

/// Where an annotation is now, on the disk.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "added_to", rename_all = "snake_case")]
pub enum Added {
    Journal,
    Corrections { start_s: Seconds, end_s: Seconds },
}

impl Annotation {
    fn text(&self) -> Option<&str> {
        match self {
            Self::Note { text, .. } => Some(text.trim()),
            Self::Last { note, .. } | Self::Stretch { note, .. } => note.as_deref().map(str::trim),
        }
    }

    /// None if it names its own time, which the corrections take even while the trip runs.
    fn for_now(&self) -> Option<Command> {
        match self.clone() {
            Self::Note { text, at: None } => Some(Command::Note { text }),
            Self::Last { length, note } => Some(Command::Mark { last_s: length, note }),
            _ => None,
        }
    }
}

/// Returns once the annotation is on the disk, even if the trip ends or its recorder dies meanwhile.
pub fn annotate(folder: &Path, mut annotation: Annotation) -> Result<Added> {
    annotation.text().map_or(Ok(()), check_note)?;
    ensure!(
        folder.exists(),
        "there is no folder {}; check its name, or if the trip waits for `--delay`, let it begin first",
        folder.display()
    );
    let mut session = Session::open(folder)?;
    if let Some(command) = annotation.for_now().filter(|_| State::of(&session) == State::Running) {
        command.check(Seconds(0.0))?;
        if letters::post(&session, command)? {
            return Ok(Added::Journal);
        }
        // The recorder may have written it, and then had no time to say so.
        let earlier = count_notes(&session, annotation.text());
        session = Session::open(folder)?;
        if count_notes(&session, annotation.text()) > earlier {
            let Annotation::Last { note, .. } = &mut annotation else { return Ok(Added::Journal) };
            *note = None;
        }
    }
    correct(&session, &annotation)
}

fn count_notes(session: &Session, wanted: Option<&str>) -> usize {
    let is_it = |event: &Event| matches!(event, Event::Note { text } if Some(text.as_str()) == wanted);
    session.journal.iter().filter(|entry| is_it(&entry.event)).count()
}

fn correct(session: &Session, annotation: &Annotation) -> Result<Added> {
    let end = Timeline::of(session)?.span.end;
    let span = match *annotation {
        Annotation::Note { at, .. } => Span::new(at.unwrap_or(end), at.unwrap_or(end)),
        // Aligning may move the end a little.
        Annotation::Last { length, .. } => {
            Span::new(Seconds((end - length).0.max(0.0)), Seconds(f64::INFINITY))
        }
        Annotation::Stretch { span, .. } => span,
    };
    let lag = if session.is_running() { LOG_LAG } else { Seconds(0.0) };
    ensure!(
        span.start <= end + lag,
        "{} is past the end of {}, which is at {}; give a time as `windrig status` shows it",
        clock(span.start),
        session.folder.display(),
        clock(end)
    );
    session.add_correction(match annotation {
        Annotation::Note { text, .. } => Addition::Note(span.start, text.trim()),
        _ => Addition::Exclude(span, annotation.text()),
    })?;
    let is_past_the_end = span.end.0.is_infinite() || (span.end > end && !session.is_running());
    Ok(Added::Corrections { start_s: span.start, end_s: if is_past_the_end { end } else { span.end } })
}
