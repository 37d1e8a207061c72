//! Aligning a session.

use std::path::Path;

use anyhow::{Context, Result};

use super::output::{damage, description, destination, dropouts, lapses, logs, mask, render, shared_file};
use super::recording::{Playlist, Recorder};
use super::solution::{Solution, begin_progress};
use super::summary::Summary;
use crate::assess::damaged_logs_advice;
use crate::profile::{Prototype, Role};
use crate::progress::Progress;
use crate::session::{
    Access, Aligned, Alignment, Event, Exclusion, Origin, Reason, Recording, Session, names,
};
use crate::stimulus::BurstNumber;
use crate::store::{Rebuild, StagedFolder, shell_word};

/// The session's aligned folder, made first if it is missing, damaged or out of date. Commands that
/// would change the session wait for as long as the result, or its [`turn`](Aligned::turn), lives.
pub fn ensure_aligned(session: &Session, progress: &dyn Progress) -> Result<Aligned> {
    let turn = session.turn(Access::Read)?;
    if let Some(aligned) = session.verified_alignment() {
        return Ok(Aligned { turn: Some(turn), ..aligned });
    }
    drop(turn);
    let turn = session.turn(Access::Write)?;
    // The command that had the last turn may have done it.
    if session.verified_alignment().is_none() {
        for problem in align_in_turn(session, progress)?.problems {
            tracing::warn!("{}: {problem}", session.name());
        }
    }
    drop(turn);
    let turn = Some(session.turn(Access::Read)?);
    Ok(Aligned { turn, ..Aligned::open(&session.folder.join(names::ALIGNED))? })
}

/// Writes the session's aligned folder anew, when no other command is using it.
pub fn align_session(session: &Session, progress: &dyn Progress) -> Result<Summary> {
    let _turn = session.turn(Access::Write)?;
    align_in_turn(session, progress)
}

fn align_in_turn(session: &Session, progress: &dyn Progress) -> Result<Summary> {
    let ((staged, mut summary), damaged) =
        session.with_checked_audio(|recordings| draft(session, recordings, progress))?;
    session.note_damage(staged.path(), &damaged)?;
    staged.commit()?;
    if let Some(advice) = damaged_logs_advice(&session.damaged_logs(), &shell_word(&session.folder)) {
        summary.note(true, advice);
    }
    Ok(summary)
}

fn draft(
    session: &Session,
    recordings: &[Recording],
    progress: &dyn Progress,
) -> Result<(StagedFolder, Summary)> {
    let folder = session.folder.join(names::ALIGNED);
    let mut staged = destination::stage(&folder, Rebuild::Refresh)?;
    let (solution, mut alignment) = solve_recordings(session, recordings, staged.scratch(), true, progress)?;
    // One that has files and is not in the alignment was left out as damaged.
    let with_files: Vec<Prototype> =
        session.recordings().into_iter().flat_map(|own| own.prototypes).collect();
    let (wholly_damaged, absent): (Vec<&Prototype>, Vec<_>) = (session.profile.prototypes.iter())
        .filter(|prototype| !alignment.prototypes.contains_key(&prototype.name))
        .partition(|prototype| with_files.contains(prototype));
    let throughout = |prototype: &Prototype, reason: Reason| Exclusion {
        prototype: Some(prototype.name.clone()),
        ..Exclusion::new(alignment.span(), reason)
    };
    let unrecorded = (absent.iter().map(|prototype| throughout(prototype, Reason::LostAudio)))
        .chain(wholly_damaged.iter().map(|prototype| throughout(prototype, Reason::DamagedFile)));
    let parted = shared_file::exclusions(&solution, &alignment);
    let lapses = match alignment.programme_s {
        Some(_) => lapses::exclusions(session, &solution, &alignment, staged.scratch())?,
        None => Vec::new(),
    };
    let measured = mask::measured(&solution)?
        .into_iter()
        .chain(dropouts::exclusions(&solution)?)
        .chain(lapses)
        .chain(unrecorded)
        .chain(parted.iter().cloned());
    let mut exclusions: Vec<Exclusion> = measured.chain(logs::exclusions(session, &alignment)).collect();
    damage::tell_from_losses(&solution, recordings, &mut alignment, &mut exclusions);
    let exclusions = Exclusion::tidy(exclusions, alignment.span());

    render::write_audio(&solution, &mut staged, progress)?;
    let exposed = session.profile.first(Role::Exposed);
    Aligned::write_wind(staged.path(), &logs::wind_rows(session, &alignment), session.zero(), exposed)?;
    Aligned::write_findings(staged.path(), &alignment, &exclusions)?;

    let mut summary = Summary::new(folder, &solution, alignment, &exclusions);
    absent.into_iter().for_each(|prototype| summary.note(true, absence(session, prototype)));
    for name in parted.iter().filter_map(|exclusion| exclusion.prototype.as_ref()) {
        summary.note(
            true,
            format!("`{name}` runs apart from the other channels of its file; {}", shared_file::REMEDY),
        );
    }
    Ok((staged, summary))
}

/// Why a prototype has no audio, and what to do.
fn absence(session: &Session, Prototype { name, card, .. }: &Prototype) -> String {
    let folder = shell_word(&session.folder);
    match card.as_ref().filter(|_| session.header.origin == Origin::Recorded) {
        Some(card) => format!(
            "`{name}` has no recording, since {}/ holds no audio of card `{card}`; `windrig verify {folder}` lists files that have gone missing",
            names::RAW
        ),
        None => format!(
            "`{name}` has no recording; if it recorded by itself, add that with `windrig import {folder} --audio {name}=FILE`"
        ),
    }
}

/// Measures the session's clocks. `will_write` says whether `progress` must leave room for writing.
pub(super) fn solve(
    session: &Session,
    scratch: &Path,
    will_write: bool,
    progress: &dyn Progress,
) -> Result<(Solution, Alignment)> {
    let (solved, damaged) = session.with_checked_audio(|recordings| {
        solve_recordings(session, recordings, scratch, will_write, progress)
    })?;
    for file in damaged {
        tracing::warn!(
            "{} is missing or fails its checksum, and is left out",
            session.folder.join(file.name).display()
        );
    }
    Ok(solved)
}

fn solve_recordings(
    session: &Session,
    recordings: &[Recording],
    scratch: &Path,
    will_write: bool,
    progress: &dyn Progress,
) -> Result<(Solution, Alignment)> {
    let made_from = session.input_digest();
    let mut recorders =
        recordings.iter().map(|recording| Recorder::open(recording, &session.journal, scratch));
    let reference = recorders.next().with_context(|| {
        format!(
            "{} has no audio in {}/; add a recording with `windrig import`",
            session.folder.display(),
            names::RAW
        )
    })??;
    let others: Vec<Recorder> = recorders.collect::<Result<_>>()?;
    let closing = session.journal.iter().find_map(|entry| match entry.event {
        Event::BurstPlayed { number: BurstNumber::CLOSING, position } => Some(position),
        _ => None,
    });
    let playlist = session.schedule().map(|schedule| Playlist { schedule, closing });
    // Only finer points need the programme, so its loss must not stop the job.
    let programme = session.programme(scratch);

    let files =
        if will_write { recordings.iter().map(|recording| recording.prototypes.len()).sum() } else { 0 };
    begin_progress(progress, &reference, others.len() + files);
    let solution = Solution::find(reference, others, playlist, programme.as_ref(), progress)?;
    let alignment = Alignment {
        made_from,
        host_times: logs::host_times(session, &solution),
        programme_s: programme.map(|programme| programme.format().rate.seconds(programme.frames())),
        ..description::describe(&solution)
    };
    Ok((solution, alignment))
}
