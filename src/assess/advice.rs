//! What to do next, given a verdict.

use super::{CALM_NEEDED, State, Verdict};
use crate::profile::{Prototype, Role};
use crate::session::absent_audio;
use crate::session::{Ending, Reason, Session, names};
use crate::store::shell_word;
use crate::units::Seconds;
use crate::wind::CALM;

/// A recorder that is well writes every second.
const STALE: Seconds = Seconds(10.0);

/// Sentences, the most urgent first. Those about the session's data come before the routine ones.
pub(super) fn next_steps(verdict: &Verdict, session: &Session) -> Vec<String> {
    let folder = shell_word(&session.folder);
    let mut steps = verdict.cautions(session, &folder);
    match verdict.state {
        State::Running => {}
        _ if verdict.tally.recorded_s.0 == 0.0 => {}
        State::Imported if verdict.aligned => steps.push(format!("Run `windrig report {folder}`.")),
        State::Imported => {
            steps.push(format!("Run `windrig align {folder}`: until then these figures are estimates."))
        }
        State::Ended(_) | State::CutShort => {
            steps.push("Copy the session to a second disk, and run `windrig verify` on the copy.".to_owned());
            steps.push(format!("Run `windrig report {folder}` to see the trip on one page."));
        }
    }
    steps
}

/// What to do about [`Session::damaged_logs`], if there are any, naming the session as `folder`.
pub fn damaged_logs_advice(damaged: &[String], folder: &str) -> Option<String> {
    (!damaged.is_empty()).then(|| {
        format!(
            "Not as recorded: {}. These figures may be wrong; copy the session again, until \
             `windrig verify {folder}` passes.",
            damaged.join(", ")
        )
    })
}

impl Verdict {
    /// What somebody must know or do before this session can serve, naming it as `folder`.
    pub fn cautions(&self, session: &Session, folder: &str) -> Vec<String> {
        let running = self.state == State::Running;
        let mut steps = Vec::from_iter(damaged_logs_advice(&self.damaged_logs, folder));
        let lasting = self.faults.iter().filter(|fault| fault.end_s.is_none());
        let mut titles: Vec<_> =
            lasting.filter(|fault| running || fault.cost_s.0 > 0.0).map(|fault| fault.title()).collect();
        titles.dedup();
        if !titles.is_empty() {
            let when = if running { "now" } else { "before the next trip" };
            steps.push(format!("Put right {when}: {}.", titles.join("; ")));
        }
        if let Some(silence) = since_last_write(session).filter(|&silence| running && silence > STALE) {
            steps.push(format!(
                "The recorder has written nothing for {silence}, so these figures are old; look at it and its disk."
            ));
        }
        match self.state {
            State::Ended(Ending::DiskFull) => {
                steps.push("Make room on the disk before the next trip.".to_owned())
            }
            State::Ended(Ending::WriteFailed) => steps.push("Test the disk before the next trip.".to_owned()),
            State::Ended(_) | State::CutShort if self.without_audio.is_empty() && !absent_audio(session).is_empty() => steps.push(format!(
                "raw/ holds less than was recorded, as in an unfinished copy; `windrig verify {folder}` names the files."
            )),
            State::CutShort if self.damaged_logs.is_empty() && self.without_audio.is_empty() => {
                steps.push("The session needs no repair: all but its last second or two is there.".to_owned());
            }
            _ => {}
        }
        if !running {
            steps.extend(missing_recordings(session, folder));
            let (end, stretches) = (self.tally.recorded_s, session.corrections.exclusions());
            steps.extend(stretches.filter(|stretch| stretch.span.start >= end).map(|stretch| {
                let start = stretch.span.start.0;
                format!("corrections.toml excludes from {start} s, but the session ends at {:.0} s; correct that.", end.0)
            }));
        }
        steps.extend(
            misnamed_corrections(session)
                .map(|name| format!("{name} is not read; rename it to {}.", names::CORRECTIONS)),
        );
        for (role, name) in [(Role::Shielded, "shielded"), (Role::Exposed, "exposed")] {
            if session.profile.first(role).is_none() {
                steps.push(format!(
                    "No prototype is {name}, and labels need one; `corrections.toml` can set roles."
                ));
            }
        }
        if !session.head_measured {
            steps.push("The head's angles are those that were asked for; they were not measured.".to_owned());
        }
        if self.excluded_s.contains_key(&Reason::Unaligned) {
            steps.push(format!(
                "Audio that could not be aligned is left out; `windrig align {folder}` says where."
            ));
        }
        steps.extend(self.calibration(session));
        steps
    }

    fn calibration(&self, session: &Session) -> Option<String> {
        let borrow = "`windrig dataset --calibration FILE` can borrow another session's";
        if session.wind.readings().is_empty() {
            let words = format!("Without wind readings there is no coverage and no calibration; {borrow}.");
            return (self.state != State::Running).then_some(words);
        }
        (self.tally.calm_s < CALM_NEEDED).then(|| {
            let (calm, limit) = (self.tally.calm_s, CALM.0);
            let remedy =
                if self.state == State::Running { "wait for a lull, or record one indoors" } else { borrow };
            format!("Calibration needs {CALM_NEEDED} below {limit} m/s, and there is {calm}; {remedy}.")
        })
    }
}

/// A recorder that is stopped, or whose disk hangs, still holds its lock and so counts as running.
fn since_last_write(session: &Session) -> Option<Seconds> {
    let written = |name: &str| session.folder.join(name).metadata().and_then(|file| file.modified()).ok();
    let latest = [names::JOURNAL, names::WIND, names::HEAD].into_iter().filter_map(written).max()?;
    latest.elapsed().ok().map(Seconds::from)
}

/// A file such as `Corrections.toml` or `corrections.toml.txt`, where there is no right one.
fn misnamed_corrections(session: &Session) -> Option<String> {
    let entries = std::fs::read_dir(&session.folder).ok()?.flatten();
    let files: Vec<String> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    if files.iter().any(|name| name == names::CORRECTIONS) {
        return None;
    }
    files.into_iter().filter(|name| name.to_lowercase().starts_with("correction")).min()
}

/// The prototypes that no raw file holds.
pub(super) fn without_audio(session: &Session) -> impl Iterator<Item = &Prototype> {
    let present: Vec<_> =
        session.recordings().into_iter().flat_map(|recording| recording.prototypes).collect();
    session.profile.prototypes.iter().filter(move |prototype| !present.contains(prototype))
}

fn missing_recordings(session: &Session, folder: &str) -> Vec<String> {
    without_audio(session)
        .map(|prototype| match (&prototype.name, &prototype.card) {
            (name, None) => {
                format!(
                    "`{name}` has no audio yet: add it with `windrig import {folder} --audio {name}=FILE`."
                )
            }
            (name, Some(_)) => {
                format!("`{name}` has no audio in raw/; `windrig verify {folder}` says what is missing.")
            }
        })
        .collect()
}
