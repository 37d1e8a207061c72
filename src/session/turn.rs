//! Commands on one session take turns. The lock is on the folder, so it needs no right to write,
//! ends with its process, and is nothing to a recorder, which claims the journal.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::Session;
use crate::store::StagedUpdate;

/// What a command needs of a session's folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Nothing changes in it meanwhile. Any number of commands may have this.
    Read,
    /// No other command uses it. One that asks for this while it has a turn waits for ever.
    Write,
}

/// Lasts until it and all its clones are dropped.
#[derive(Clone, Debug)]
pub struct Turn {
    _folder: Arc<File>,
}

impl Turn {
    /// Waits for a turn at the session in `folder`, and says so if it must.
    pub fn take(folder: &Path, access: Access) -> Result<Self> {
        let take = || {
            let file = crate::system::folder_lock(folder)?;
            let is_shared = access == Access::Read;
            match if is_shared { file.try_lock_shared() } else { file.try_lock() } {
                Err(TryLockError::WouldBlock) => {
                    tracing::info!("waiting for another windrig command to finish with {}", folder.display());
                    if is_shared { file.lock_shared()? } else { file.lock()? }
                }
                tried => tried?,
            }
            std::io::Result::Ok(Self { _folder: Arc::new(file) })
        };
        let turn = take().with_context(|| format!("cannot open {}", folder.display()))?;
        StagedUpdate::finish(folder)?;
        Ok(turn)
    }
}

impl Session {
    /// See [`Turn::take`].
    pub fn turn(&self, access: Access) -> Result<Turn> {
        Turn::take(&self.folder, access)
    }
}
