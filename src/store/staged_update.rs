//! Files that cannot be made again, which must reach a folder all together or not at all.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};

use super::workshop::{PROMISED, Workshop, clear_away, files_in, hold_off_signals, lock_file, workshops_in};
use crate::system::sync;

/// New files for a folder, and new versions of its files. One rename promises them all; if the
/// process dies after that, [`finish`](Self::finish) keeps the promise.
pub struct StagedUpdate(Workshop);

impl StagedUpdate {
    /// The folder `target` need not exist yet.
    pub fn new(target: &Path) -> Result<Self> {
        Workshop::for_folder(target).map(Self)
    }

    /// Where to write, under the names that the files will have in the target.
    pub fn path(&self) -> &Path {
        &self.0.draft
    }

    /// Puts the files in place, over any of the same names. The caller must keep other writers away.
    pub fn commit(self) -> Result<()> {
        let Workshop { folder, draft, target, .. } = &self.0;
        let commit = || {
            files_in(draft)?.iter().try_for_each(|name| sync(&draft.join(name)))?;
            let _whole = hold_off_signals();
            if folder.parent() != Some(target) {
                fs::rename(draft, target)?;
                return Ok(sync(target.parent().unwrap_or(target))?);
            }
            fs::rename(draft, folder.join(PROMISED))?;
            sync(folder)?;
            deliver(folder, target)
        };
        commit().with_context(|| format!("cannot put the new files into {}", target.display()))
    }

    /// Completes an update of `target` that was cut short, or waits for one that is being committed.
    pub fn finish(target: &Path) -> Result<()> {
        for workshop in workshops_in(target).filter(|workshop| workshop.join(PROMISED).exists()) {
            let finish = || {
                let lock = lock_file(&workshop)?;
                lock.lock()?;
                deliver(&workshop, target)?;
                anyhow::Ok(clear_away(&workshop, Some(lock))?)
            };
            if let Err(error) = finish()
                && workshop.join(PROMISED).exists()
            {
                return Err(error.context(format!(
                    "an addition to {} was cut short and cannot be finished; make the folder writable",
                    target.display()
                )));
            }
        }
        Ok(())
    }
}

fn deliver(workshop: &Path, target: &Path) -> Result<()> {
    let promised = workshop.join(PROMISED);
    let mut names = files_in(&promised)?;
    // What is deepest goes first, so that no list at the top names a file that is not there yet.
    names.sort_by_key(|name| !name.contains('/'));
    for name in names {
        let (from, to) = (promised.join(&name), target.join(&name));
        let folder = to.parent().unwrap_or(target);
        fs::create_dir_all(folder)?;
        match fs::rename(&from, &to) {
            // The folder is a link to another disk.
            Err(error) if error.kind() == ErrorKind::CrossesDevices => fs::copy(&from, &to).map(drop)?,
            renamed => renamed?,
        }
        sync(&to)?;
        sync(folder)?;
    }
    Ok(fs::remove_dir_all(promised)?)
}
