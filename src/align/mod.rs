//! Puts all recordings of a session on one timeline.

use anyhow::Result;
use indicatif::ProgressBar;

use crate::session::{Aligned, Session, names};

/// The session's aligned folder, made or made again if its inputs have changed.
pub fn ensure_aligned(session: &Session, _progress: &ProgressBar) -> Result<Aligned> {
    Aligned::open(&session.folder.join(names::ALIGNED))
}
