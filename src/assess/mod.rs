//! What a trip yielded, what went wrong and what to do next, without reading its samples.

mod advice;
mod campaign;
mod costs;
mod fault;
pub mod limits;
#[cfg(test)]
mod tests;
mod text;
mod timeline;

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{DateTime, Utc};
use serde::Serialize;

pub use advice::damaged_logs_advice;
pub use campaign::{Campaign, CampaignVerdict};
pub use fault::Fault;
pub use timeline::Timeline;

use crate::profile::Prototype;
use crate::session::{Corrections, Ending, Event, Origin, Reason, Session, names};
use crate::units::{Seconds, Span};
use crate::wind::Coverage;

/// A session with less calm than this must borrow its calibration.
pub const CALM_NEEDED: Seconds = Seconds(30.0);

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

/// The verdict on one session. It never holds the session's position.
#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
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
    /// Whether anything was lost or could not be aligned: exit status 3.
    pub lost_data: bool,
    /// How long the trip was meant to last.
    pub planned_s: Option<Seconds>,
    #[serde(flatten)]
    pub tally: Tally,
    /// See [`Timeline::excluded`].
    pub excluded_s: BTreeMap<Reason, Seconds>,
    /// What went wrong, in order of time.
    pub faults: Vec<Fault>,
    /// The prototypes that should have audio by now, and have none.
    pub without_audio: Vec<String>,
    /// See [`Session::damaged_logs`].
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
    /// What to do next.
    pub next: Vec<String>,
}

impl Verdict {
    /// The verdict on a session in any state.
    pub fn of(session: &Session) -> Result<Self> {
        Ok(Self::on(&Timeline::of(session)?))
    }

    /// The verdict on a timeline that is already at hand.
    pub fn on(timeline: &Timeline) -> Self {
        let session = timeline.session;
        let mut coverage = Coverage::new(session.profile.coverage.grid());
        timeline.add_to(&mut coverage);
        let mut verdict = Self {
            session: session.name(),
            site: session.header.site.clone(),
            started_utc: session.header.started_utc,
            simulated: session.header.simulated,
            state: State::of(session),
            aligned: timeline.aligned.is_some(),
            corrected: session.corrections != Corrections::default(),
            lost_data: false,
            planned_s: session.header.planned_s,
            tally: Tally {
                recorded_s: timeline.span.length(),
                usable_s: Span::covered(timeline.usable()),
                calm_s: Span::covered(timeline.calm()),
            },
            excluded_s: timeline.excluded(),
            faults: costs::faults(timeline),
            without_audio: Vec::new(),
            damaged_logs: session.damaged_logs(),
            forced: Vec::new(),
            notes: Vec::new(),
            disk_left_s: None,
            battery_percent: None,
            coverage,
            next: Vec::new(),
        };
        verdict.read_journal(timeline);
        // Until the desk work begins, a prototype that records by itself is only awaited.
        let is_due =
            |own: &&Prototype| verdict.state != State::Running && (own.card.is_some() || verdict.aligned);
        verdict.without_audio =
            advice::without_audio(session).filter(is_due).map(|own| own.name.clone()).collect();
        verdict.lost_data = !verdict.losses().is_empty();
        verdict.next = advice::next_steps(&verdict, session);
        verdict
    }

    fn read_journal(&mut self, timeline: &Timeline) {
        let session = timeline.session;
        for entry in &session.journal {
            match &entry.event {
                Event::Forced { failures } => self.forced.extend_from_slice(failures),
                Event::Note { text } => {
                    self.notes.push(Note { time_s: timeline.time_of(entry.host_s), text: text.clone() });
                }
                &Event::Resources { disk_left_s, battery_percent } if self.state == State::Running => {
                    (self.disk_left_s, self.battery_percent) = (disk_left_s, battery_percent);
                }
                _ => {}
            }
        }
        let later = session.corrections.notes().map(|(time_s, text)| Note { time_s, text: text.to_owned() });
        self.notes.extend(later);
        self.notes.sort_by(|a, b| a.time_s.0.total_cmp(&b.time_s.0));
    }

    /// Each way in which data was lost, in a few words.
    fn losses(&self) -> Vec<String> {
        let mut losses: Vec<_> =
            self.damaged_logs.iter().map(|name| format!("{name} is missing or damaged")).collect();
        match self.state {
            State::CutShort if self.damaged_logs.iter().any(|name| name == names::JOURNAL) => {}
            State::CutShort => losses.push("the trip was cut short".to_owned()),
            State::Ended(Ending::DiskFull | Ending::WriteFailed) => {
                losses.push("the disk ended the trip early".to_owned());
            }
            _ => {}
        }
        match self.faults.iter().filter(|fault| fault.cost_s.0 > 0.0).collect::<Vec<_>>()[..] {
            [] => {}
            [fault] => losses.push(format!("{}, {}", fault.title(), fault.cost())),
            ref costly => losses.push(format!("{} faults spoilt part of it", costly.len())),
        }
        losses.extend(self.without_audio.iter().map(|name| format!("{name} has no audio")));
        let unplaced =
            [(Reason::Unaligned, "could not be aligned"), (Reason::TimingAmbiguous, "has doubtful timing")];
        for (reason, words) in unplaced {
            losses.extend(self.excluded_s.get(&reason).map(|time| format!("{time} {words}")));
        }
        losses
    }

    /// The verdict in one sentence.
    pub fn headline(&self) -> String {
        let so_far = if self.state == State::Running { " so far" } else { "" };
        let losses = match self.losses().join("; ") {
            losses if !losses.is_empty() => format!("Data was lost: {losses}"),
            _ if self.state == State::Imported && !self.aligned => "Not aligned yet".to_owned(),
            _ => format!("Nothing was lost{so_far}"),
        };
        format!("{} {losses}.", self.tally.sentence())
    }
}
