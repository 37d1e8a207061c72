//! The findings that concern a session as a whole: its ending, its files and its set-up.

use super::{Finding, Problem, State, Timeline};
use crate::dsp::median;
use crate::limits::{CALM_NEEDED, WEAK};
use crate::profile::Role;
use crate::session::{Content, Ending, Reason, Session, absent_audio, names};
use crate::units::{Dbfs, Mic, Seconds, Span};

/// A recorder that is well writes every second.
const STALE: Seconds = Seconds(10.0);

pub(super) fn inspect(timeline: &Timeline, state: State) -> Vec<Finding> {
    let mut findings = files(timeline, state);
    findings.extend(weak_microphones(timeline));
    findings.extend(set_up(timeline, state).into_iter().map(Finding::new));
    findings
}

fn files(timeline: &Timeline, state: State) -> Vec<Finding> {
    let (session, is_running) = (timeline.session, state == State::Running);
    let damaged = session.damaged_files();
    let has_journal = damaged.iter().all(|file| file.name != names::JOURNAL);
    let ending = match state {
        State::Running => since_last_write(session)
            .filter(|&time| time > STALE)
            .map(|silence_s| Problem::Stale { silence_s }),
        // A journal that lost its end looks just like a trip that was cut short.
        State::CutShort if has_journal => Some(Problem::CutShort),
        State::Ended(ending @ (Ending::DiskFull | Ending::WriteFailed)) => {
            Some(Problem::EndedEarly { ending })
        }
        _ => None,
    };
    let is_unfinished = damaged.iter().all(|file| file.content != Content::Audio)
        && !is_running
        && !absent_audio(session).is_empty();
    let problems =
        damaged.into_iter().map(Problem::Damaged).chain(is_unfinished.then_some(Problem::UnfinishedCopy));
    let mut findings: Vec<Finding> = problems.chain(ending).map(Finding::new).collect();
    for prototype in session.without_audio().into_iter().filter(|_| !is_running) {
        let on_card = prototype.card.is_some() && state != State::Imported;
        let problem = if on_card || timeline.aligned.is_some() {
            Problem::NoAudio { on_card }
        } else {
            Problem::Awaited
        };
        findings.push(Finding::on(&prototype.name, None, problem));
    }
    findings
}

/// A recorder that is stopped, or whose disk hangs, still holds its lock and so counts as running.
fn since_last_write(session: &Session) -> Option<Seconds> {
    let written = |name: &str| session.folder.join(name).metadata().and_then(|file| file.modified()).ok();
    let latest = [names::JOURNAL, names::WIND, names::HEAD].into_iter().filter_map(written).max()?;
    latest.elapsed().ok().map(Seconds::from)
}

fn weak_microphones(timeline: &Timeline) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, prototype) in timeline.aligned.iter().flat_map(|aligned| &aligned.alignment.prototypes) {
        let levels = || prototype.mics.iter().map(|mic| mic.burst_level_dbfs);
        let usual = median(levels().flatten().map(|level| level.0)).map(Dbfs);
        for (mic, level) in (0..).map(Mic::from_index).zip(levels()) {
            let is_dead =
                timeline.mask.iter().any(|own| own.reason == Reason::DeadMic && own.applies_to(name, mic));
            let lack =
                usual.zip(level).map(|(usual, level)| usual - level).filter(|&lack| lack >= WEAK && !is_dead);
            findings.extend(lack.map(|by_db| Finding::on(name, Some(mic), Problem::WeakMic { by_db })));
        }
    }
    findings
}

fn set_up(timeline: &Timeline, state: State) -> Vec<Problem> {
    let (session, running, end_s) = (timeline.session, state == State::Running, timeline.span.end);
    let mut problems: Vec<Problem> =
        session.forced().map(|failure| Problem::Forced { failure: failure.clone() }).collect();
    let starts = session.corrections.exclusions().map(|stretch| stretch.span.start);
    let starts =
        starts.chain(session.corrections.swaps(&session.profile).into_iter().map(|swap| swap.span.start));
    problems.extend(
        starts
            .filter(|&start| start >= end_s && !running)
            .map(|start_s| Problem::ExclusionPastEnd { start_s, end_s }),
    );
    problems.extend(misnamed_corrections(session).map(|name| Problem::MisnamedCorrections { name }));
    problems.extend((!session.head_measured).then_some(Problem::AnglesNotMeasured));
    let has_wind = !session.wind.readings().is_empty();
    problems.extend((!has_wind && !running).then_some(Problem::NoWindLog));
    let calm_s = Span::covered(timeline.calm());
    match [Role::Exposed, Role::Shielded].into_iter().find(|&role| session.profile.first(role).is_none()) {
        // One device before a fan needs neither a twin nor calm.
        Some(Role::Shielded) if session.profile.prototypes.len() == 1 => {}
        Some(role) => problems.push(Problem::MissingRole { role }),
        None if has_wind && calm_s < CALM_NEEDED => problems.push(Problem::LittleCalm { calm_s, running }),
        None => {}
    }
    problems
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
