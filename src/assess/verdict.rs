//! What a trip yielded, what went wrong and what to do next.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use chrono::{DateTime, Utc};
use serde::Serialize;

use super::{Fault, Finding, Problem, Timeline, faults, has_loss, inspection};
use crate::session::{Content, Corrections, Ending, Event, Origin, Reason, Session};
use crate::units::{Seconds, Span};
use crate::wind::Coverage;

/// Where a session stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "state", content = "ending")]
pub enum State {
    /// A recorder is writing it.
    Running,
    /// It was closed in an orderly way.
    Ended(Ending),
    /// The recorder died, as in a crash or with a flat battery.
    CutShort,
    /// It was made from recordings made elsewhere.
    Imported,
}

impl State {
    /// The state of a session. One whose recorder ended while it was being read is read again.
    pub fn of(session: &Session) -> Self {
        match (session.header.origin, session.ending()) {
            (Origin::Imported, _) => Self::Imported,
            (_, Some(ending)) => Self::Ended(ending),
            _ if session.is_running() => Self::Running,
            _ => Session::open(&session.folder)
                .ok()
                .and_then(|again| again.ending())
                .map_or(Self::CutShort, Self::Ended),
        }
    }
}

/// Lengths of time that add up over sessions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    /// From aligned time 0 to the end.
    pub recorded_s: Seconds,
    /// See [`Timeline::usable`].
    pub usable_s: Seconds,
    /// See [`Timeline::calm`].
    pub calm_s: Seconds,
}

/// What the operator or the analyst wrote.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Note {
    /// In aligned time.
    pub time_s: Seconds,
    pub text: String,
}

/// The routine thing to do next with the session in `folder`.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub action: Action,
    pub folder: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    BackUp,
    Align,
    Report,
}

/// The verdict on one session. It never holds the session's position.
#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    /// The name of its folder.
    pub session: String,
    /// The operator's name for the place.
    pub site: Option<String>,
    /// When recording began, if known.
    pub started_utc: Option<DateTime<Utc>>,
    /// Whether any device was simulated.
    pub simulated: bool,
    #[serde(flatten)]
    pub state: State,
    /// Whether the figures rest on an up-to-date alignment, and not only on the logs.
    pub aligned: bool,
    /// Whether `corrections.toml` changes anything.
    pub corrected: bool,
    /// Whether any finding is a loss.
    pub lost_data: bool,
    /// How long the trip was meant to last.
    pub planned_s: Option<Seconds>,
    #[serde(flatten)]
    pub tally: Tally,
    /// See [`Timeline::excluded`].
    pub excluded_s: BTreeMap<Reason, Seconds>,
    /// All that is wrong: the gravest first, and then in order of time.
    pub findings: Vec<Finding>,
    /// What each fault cost, in order of time.
    pub faults: Vec<Fault>,
    /// The prototypes that should have audio by now, and have none.
    pub without_audio: Vec<String>,
    /// The logs that are missing or fail their checksums.
    pub damaged_logs: Vec<String>,
    /// The failures of the preflight that `--force` overrode.
    pub forced: Vec<String>,
    /// The operator's notes and those in the corrections, in order of time.
    pub notes: Vec<Note>,
    /// While it runs: the recording time that the disk still holds.
    pub disk_left_s: Option<Seconds>,
    /// While it runs: the battery's charge.
    pub battery_percent: Option<f64>,
    /// Measured time by wind speed and angle.
    pub coverage: Coverage,
    pub next: Vec<Step>,
}

impl Verdict {
    /// The verdict on a session in any state. It reads no audio, and changes nothing.
    pub fn of(session: &Session) -> Result<Self> {
        Ok(Self::on(&Timeline::of(session)?))
    }

    /// The verdict on a timeline that is already at hand.
    pub fn on(timeline: &Timeline) -> Self {
        let (session, aligned) = (timeline.session, timeline.aligned.is_some());
        let (name, state) = (session.name(), State::of(session));
        let (faults, spoilt) = faults::charge(timeline);
        let all = inspection::inspect(timeline, state)
            .into_iter()
            .chain(timeline.heard.iter().cloned())
            .chain(spoilt);
        let mut findings: Vec<Finding> = all.map(|finding| finding.of_session(&name)).collect();
        let start = |finding: &Finding| finding.span.map_or(-1.0, |span| span.start.0);
        findings.sort_by(|a, b| b.severity().cmp(&a.severity()).then(start(a).total_cmp(&start(b))));

        let mut coverage = Coverage::new(session.profile.coverage.grid());
        timeline.add_to(&mut coverage);
        let actions: &[Action] = match state {
            _ if timeline.span.length().0 == 0.0 => &[],
            State::Running => &[],
            State::Imported if aligned => &[Action::Report],
            State::Imported => &[Action::Align],
            State::Ended(_) | State::CutShort => &[Action::BackUp, Action::Report],
        };
        let resources = session.journal.iter().rev().find_map(|entry| match entry.event {
            Event::Resources { disk_left_s, battery_percent } => Some((disk_left_s, battery_percent)),
            _ => None,
        });
        let (disk_left_s, battery_percent) =
            resources.filter(|_| state == State::Running).unwrap_or_default();
        let lacks_audio = |own: &&Finding| matches!(own.problem, Problem::NoAudio { .. });
        let damaged_log = |own: &Finding| match &own.problem {
            Problem::Damaged(file) if file.content == Content::Log => Some(file.name.clone()),
            _ => None,
        };
        Self {
            session: name,
            site: session.header.site.clone(),
            started_utc: session.header.started_utc,
            simulated: session.header.simulated,
            state,
            aligned,
            corrected: session.corrections != Corrections::default(),
            lost_data: has_loss(&findings),
            planned_s: session.header.planned_s,
            tally: Tally {
                recorded_s: timeline.span.length(),
                usable_s: Span::covered(timeline.usable()),
                calm_s: Span::covered(timeline.calm()),
            },
            excluded_s: timeline.excluded(),
            faults,
            without_audio: findings
                .iter()
                .filter(lacks_audio)
                .filter_map(|own| own.prototype.clone())
                .collect(),
            damaged_logs: findings.iter().filter_map(damaged_log).collect(),
            findings,
            forced: session.forced().cloned().collect(),
            notes: notes(timeline),
            disk_left_s,
            battery_percent,
            coverage,
            next: actions.iter().map(|&action| Step { action, folder: session.folder.clone() }).collect(),
        }
    }
}

fn notes(timeline: &Timeline) -> Vec<Note> {
    let typed = timeline.session.journal.iter().filter_map(|entry| match &entry.event {
        Event::Note { text } => Some((timeline.time_of(entry.host_s), text.as_str())),
        _ => None,
    });
    let all = typed.chain(timeline.session.corrections.notes());
    let mut notes: Vec<Note> = all.map(|(time_s, text)| Note { time_s, text: text.to_owned() }).collect();
    notes.sort_by(|a, b| a.time_s.0.total_cmp(&b.time_s.0));
    notes
}
