//! Aligning a session.

use std::path::Path;

use anyhow::{Context, Result};

use super::output::{damage, description, destination, logs, render, shared_file};
use super::placement::Placement;
use super::recording::{Playlist, Recorder};
use super::remarks::Remark;
use super::solution::{Solution, begin_progress};
use crate::profile::Role;
use crate::progress::Progress;
use crate::session::{Aligned, Alignment, Event, Exclusion, Reason, Recording, Session, names};
use crate::stimulus::BurstNumber;
use crate::store::{Rebuild, StagedFolder};

/// Drafts the session's aligned folder from its `recordings`, with the audio and the wind in it.
pub fn align_session(
    session: &Session,
    recordings: &[Recording],
    progress: &dyn Progress,
) -> Result<(StagedFolder, Placement)> {
    let mut staged = destination::stage(&session.folder.join(names::ALIGNED), Rebuild::Refresh)?;
    let (solution, alignment) = solve_recordings(session, recordings, staged.scratch(), true, progress)?;
    let mut placement = Placement::of(&solution, alignment)?;
    let Placement { alignment, exclusions, remarks, .. } = &mut placement;
    for parted in shared_file::exclusions(&solution, alignment) {
        remarks.extend(parted.prototype.clone().map(|name| (name, Remark::RunsApart)));
        exclusions.push(parted);
    }
    for prototype in
        session.profile.prototypes.iter().filter(|own| !alignment.prototypes.contains_key(&own.name))
    {
        // One that has files and is not in the alignment was left out as damaged.
        let reason = if session.without_audio().contains(&prototype) {
            Reason::LostAudio
        } else {
            Reason::DamagedFile
        };
        exclusions.push(Exclusion {
            prototype: Some(prototype.name.clone()),
            ..Exclusion::new(alignment.span(), reason)
        });
    }
    damage::tell_from_losses(&solution, recordings, alignment, exclusions);

    render::write_audio(&solution, &session.corrections.swaps(&session.profile), &mut staged, progress)?;
    let exposed = session.profile.first(Role::Exposed);
    Aligned::write_wind(staged.path(), &logs::wind_rows(session, alignment), session.zero(), exposed)?;
    Ok((staged, placement))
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
