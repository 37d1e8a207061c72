//! Making a session's aligned folder: align, listen, and write the mask with what was heard.

use anyhow::{Context, Result};

use super::timeline::write_heard;
use super::{Timeline, mask, other_jobs};
use crate::align::align_session;
use crate::progress::Progress;
use crate::session::{Access, Aligned, Recording, Session, names};
use crate::store::StagedFolder;

/// The session's timeline, aligned first if its aligned folder is missing, damaged or out of date.
/// Commands that would change the session wait for as long as the result lives.
pub fn prepare<'a>(session: &'a Session, progress: &dyn Progress) -> Result<Timeline<'a>> {
    let turn = session.turn(Access::Read)?;
    if let Some(aligned) = session.verified_alignment() {
        return Timeline::aligned(session, Aligned { turn: Some(turn), ..aligned });
    }
    drop(turn);
    // The command that had the last turn may have done it.
    make_if(session, progress, || session.verified_alignment().is_none())
}

/// As [`prepare`], but the session is aligned in any case.
pub fn prepare_anew<'a>(session: &'a Session, progress: &dyn Progress) -> Result<Timeline<'a>> {
    make_if(session, progress, || true)
}

fn make_if<'a>(
    session: &'a Session,
    progress: &dyn Progress,
    is_needed: impl Fn() -> bool,
) -> Result<Timeline<'a>> {
    let turn = session.turn(Access::Write)?;
    if is_needed() {
        let (mut staged, damaged) =
            session.with_checked_audio(|recordings| draft(session, recordings, progress))?;
        session.note_damage(staged.path(), &damaged)?;
        if !damaged.is_empty() {
            staged.keep_last_copies("wav");
        }
        staged.commit()?;
    }
    drop(turn);
    let turn = Some(session.turn(Access::Read)?);
    Timeline::aligned(session, Aligned { turn, ..Aligned::open(&session.folder.join(names::ALIGNED))? })
}

fn draft(session: &Session, recordings: &[Recording], progress: &dyn Progress) -> Result<StagedFolder> {
    let (staged, placement) = align_session(session, recordings, progress)?;
    progress.stage("listening");
    let exclusions = mask::before_listening(session, &placement);
    let mut aligned = Aligned::drafted(staged.path(), placement.alignment, exclusions)?;
    let mut heard = mask::listen(session, &mut aligned, &placement.bursts, staged.scratch())
        .context("cannot check the aligned audio")?;
    heard.extend(other_jobs::remarked(&placement.remarks));
    Aligned::write_mask(staged.path(), &aligned.alignment, &aligned.exclusions)?;
    write_heard(staged.path(), &heard)?;
    Ok(staged)
}
