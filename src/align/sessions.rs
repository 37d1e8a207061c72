//! Aligning a session.

use std::path::Path;

use anyhow::{Context, Result};

use super::output::{description, destination, dropouts, lapses, logs, mask, render, shared_file};
use super::recording::{Playlist, Recorder};
use super::solution::{Solution, begin_progress};
use super::summary::Summary;
use crate::assess::damaged_logs_advice;
use crate::audio::Take;
use crate::profile::{Prototype, Role};
use crate::progress::Progress;
use crate::session::{Aligned, Alignment, Event, Exclusion, Origin, Reason, Session, names};
use crate::stimulus::BurstNumber;
use crate::store::shell_word;

/// The session's aligned folder, made first if it is missing or out of date.
pub fn ensure_aligned(session: &Session, progress: &dyn Progress) -> Result<Aligned> {
    if let Some(aligned) = session.current_alignment() {
        return Ok(aligned);
    }
    for problem in align_session(session, progress)?.problems {
        tracing::warn!("{}: {problem}", session.name());
    }
    Aligned::open(&session.folder.join(names::ALIGNED))
}

/// Writes the session's aligned folder anew.
pub fn align_session(session: &Session, progress: &dyn Progress) -> Result<Summary> {
    let folder = session.folder.join(names::ALIGNED);
    let staged = destination::stage(&folder)?;
    let (solution, alignment) = solve(session, staged.scratch(), true, progress)?;
    let absent: Vec<&Prototype> = (session.profile.prototypes.iter())
        .filter(|prototype| !alignment.prototypes.contains_key(&prototype.name))
        .collect();
    let unrecorded = absent.iter().map(|prototype| Exclusion {
        prototype: Some(prototype.name.clone()),
        ..Exclusion::new(alignment.span(), Reason::LostAudio)
    });
    let parted = shared_file::exclusions(&solution, &alignment);
    let measured = mask::measured(&solution)?
        .into_iter()
        .chain(dropouts::exclusions(&solution)?)
        .chain(lapses::exclusions(session, &solution, &alignment, staged.scratch())?)
        .chain(unrecorded)
        .chain(parted.iter().cloned());
    let exclusions = Exclusion::tidy(measured.chain(logs::exclusions(session, &alignment)), alignment.span());

    destination::check_room(&solution, staged.path())?;
    progress.stage("writing");
    render::write_audio(&solution, staged.path(), progress)?;
    let exposed = session.profile.first(Role::Exposed);
    Aligned::write_wind(staged.path(), &logs::wind_rows(session, &alignment), session.zero(), exposed)?;
    Aligned::write_findings(staged.path(), &alignment, &exclusions)?;
    staged.commit()?;

    let mut summary = Summary::new(folder, &solution, alignment, &exclusions);
    if let Some(advice) = damaged_logs_advice(&session.damaged_logs(), &shell_word(&session.folder)) {
        summary.note(true, advice);
    }
    absent.into_iter().for_each(|prototype| summary.note(true, absence(session, prototype)));
    for name in parted.iter().filter_map(|exclusion| exclusion.prototype.as_ref()) {
        summary.note(
            true,
            format!("`{name}` runs apart from the other channels of its file; {}", shared_file::REMEDY),
        );
    }
    Ok(summary)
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
    let made_from = session.input_digest();
    let recordings = session.recordings();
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
    let programme = Take::open_file(&session.folder.join(names::PROGRAMME), scratch).ok();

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
