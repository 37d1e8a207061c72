//! A file that is built under a hidden name, and renamed when it is whole.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::Digest;
use super::digest::Stamp;
use super::workshop::{Workshop, hold_off_signals, inherit_permissions, keep_beside, refusal, rename_to_new};
use crate::system::sync;

/// A file that appears at its target only on [`commit`](Self::commit).
pub struct StagedFile {
    workshop: Workshop,
    /// Of the earlier result.
    replaced: Option<Stamp>,
}

impl StagedFile {
    /// Refuses a `target` that exists, unless `is_ours` knows it for an earlier result of the
    /// same command. Call this before the work, so that a refusal wastes no time.
    pub fn new(target: &Path, is_ours: impl FnOnce(&Path) -> bool) -> Result<Self> {
        let resolved = target.canonicalize().unwrap_or_else(|_| target.to_owned());
        let replaced = Stamp::of(&resolved);
        ensure!(replaced.is_none() || (target.is_file() && is_ours(target)), refusal(target));
        Ok(Self { workshop: Workshop::open(target)?, replaced })
    }

    /// Where to write.
    pub fn path(&self) -> &Path {
        &self.workshop.draft
    }

    /// Puts the file in place. If somebody has written there meanwhile, it goes beside that, with an error.
    pub fn commit(self) -> Result<()> {
        let Workshop { draft, target, .. } = &self.workshop;
        let cannot_place = || format!("cannot put {} in place", target.display());
        sync(draft).and_then(|()| inherit_permissions(draft, target)).with_context(cannot_place)?;
        let _whole = hold_off_signals();
        let is_as_found = self.replaced.is_some() && self.replaced == Stamp::of(target);
        let placed = if is_as_found { fs::rename(draft, target) } else { rename_to_new(draft, target) };
        if placed.is_ok() || is_as_found || Stamp::of(target).is_none() {
            // FAT keeps a file's length with its name, so the new name must be written through too.
            return placed.and_then(|()| sync(target)).with_context(cannot_place);
        }
        if Digest::of_file(draft)?.matches(target) {
            return Ok(());
        }
        bail!(
            "{} was written by something else while this command ran, so it is left alone; the result is in {}",
            target.display(),
            keep_beside(draft, target, "new").with_context(cannot_place)?.display()
        )
    }

    /// Writes all of the file and puts it in place.
    pub fn commit_with(self, contents: impl AsRef<[u8]>) -> Result<()> {
        fs::write(self.path(), contents)
            .with_context(|| format!("cannot write {}", self.workshop.target.display()))?;
        self.commit()
    }
}

/// Whether the file begins with `mark`: how a command knows a text file that it wrote itself.
pub fn starts_with(path: &Path, mark: &str) -> bool {
    let mut head = vec![0; mark.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok() && head == mark.as_bytes()
}
