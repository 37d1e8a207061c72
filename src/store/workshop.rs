//! The hidden folder in which output is drafted, and the steps that all staged output shares.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use tempfile::{Builder, TempPath};
use walkdir::WalkDir;

use super::portable_name;

/// Ends the name of a workshop, but for a random part.
const MARK: &str = ".unfinished-";
/// Locked for as long as the process that owns a workshop lives.
const LOCK: &str = "lock";
const DRAFT: &str = "draft";
/// What a draft is renamed to when it must reach its target, whatever happens to this process.
pub(super) const PROMISED: &str = "promised";
/// What a file system or a desktop puts on an empty disk, besides hidden files.
const FURNITURE: [&str; 3] = ["lost+found", "System Volume Information", "$RECYCLE.BIN"];

/// This process's workshops. It is held while one is published, so that a signal cannot cut in.
static OPEN: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub(super) fn hold_off_signals() -> MutexGuard<'static, Vec<PathBuf>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes this process's drafts, for a program that is about to end on a signal. Any thread that
/// goes on to stage or commit something then waits for ever.
pub fn discard_drafts() {
    let open = hold_off_signals();
    for folder in open.iter() {
        // The threads that write there are still running, and may add a file meanwhile.
        let _ = (0..10).find(|_| clear_away(folder, None).is_ok());
    }
    std::mem::forget(open);
}

/// Goes away when dropped.
pub(super) struct Workshop {
    pub folder: PathBuf,
    pub draft: PathBuf,
    /// Resolved, so that a link to another disk is followed and not replaced.
    pub target: PathBuf,
    lock: Option<File>,
}

impl Workshop {
    /// It lies inside a `target` that is a folder, which may be a mount point, and otherwise beside it.
    pub fn open(target: &Path) -> Result<Self> {
        let target = target.canonicalize().or_else(|_| std::path::absolute(target))?;
        let (parent, name) = target.parent().zip(target.file_name()).with_context(|| {
            format!("{} cannot be written to; name a new file or folder", target.display())
        })?;
        let beside = format!(".{}{MARK}", name.to_string_lossy().chars().take(48).collect::<String>());
        remove_abandoned(parent, &beside);
        remove_abandoned(&target, MARK);
        let (place, prefix) = if target.is_dir() { (&*target, MARK) } else { (parent, &*beside) };
        let create = || -> io::Result<Self> {
            fs::create_dir_all(place)?;
            let mut open = hold_off_signals();
            loop {
                let folder = Builder::new().prefix(prefix).tempdir_in(place)?.keep();
                // Until it is locked, another run may take it for abandoned.
                match lock_file(&folder).and_then(|lock| lock.lock().map(|()| lock)) {
                    Ok(lock) if folder.join(LOCK).exists() => {
                        open.push(folder.clone());
                        let (draft, target) = (folder.join(DRAFT), target.clone());
                        return Ok(Self { folder, draft, target, lock: Some(lock) });
                    }
                    Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                    _ => {}
                }
            }
        };
        create().with_context(|| {
            format!("cannot write in {}; make it writable, or work in a folder that is", place.display())
        })
    }

    /// As [`open`](Self::open), with an empty folder as the draft.
    pub fn for_folder(target: &Path) -> Result<Self> {
        let workshop = Self::open(target)?;
        fs::create_dir(&workshop.draft).with_context(|| format!("cannot write {}", target.display()))?;
        Ok(workshop)
    }

    /// Renames the drafted folder to its target, if there is none. Returns whether it did.
    pub fn publish_whole(&self) -> bool {
        !self.target.exists() && fs::rename(&self.draft, &self.target).is_ok()
    }
}

impl Drop for Workshop {
    fn drop(&mut self) {
        let mut open = hold_off_signals();
        open.retain(|folder| *folder != self.folder);
        // Only space is at stake, and the next run tries again.
        let _ = clear_away(&self.folder, self.lock.take());
    }
}

pub(super) fn lock_file(workshop: &Path) -> io::Result<File> {
    File::options().append(true).read(true).create(true).open(workshop.join(LOCK))
}

pub(super) fn clear_away(workshop: &Path, lock: Option<File>) -> io::Result<()> {
    if workshop.join(PROMISED).exists() || fs::remove_dir_all(workshop).is_ok() {
        return Ok(());
    }
    // Some file systems keep a deleted file in its folder for as long as it is open.
    drop(lock);
    fs::remove_dir_all(workshop)
}

/// The workshops inside the folder `target`.
pub(super) fn workshops_in(target: &Path) -> impl Iterator<Item = PathBuf> {
    entries_named(target, MARK)
}

fn entries_named(folder: &Path, prefix: &str) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(move |entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
}

/// A killed run leaves its workshop behind, and a draft can be gigabytes.
fn remove_abandoned(folder: &Path, prefix: &str) {
    for workshop in entries_named(folder, prefix) {
        if let Ok(lock) = lock_file(&workshop)
            && lock.try_lock().is_ok()
        {
            let _ = clear_away(&workshop, Some(lock));
        }
    }
}

/// Whether `folder` does not exist, or holds no more than a newly formatted disk does.
pub fn is_vacant(folder: &Path) -> bool {
    let is_furniture =
        |name: &OsStr| name.as_encoded_bytes().starts_with(b".") || FURNITURE.iter().any(|own| name == *own);
    !folder.exists()
        || fs::read_dir(folder).is_ok_and(|mut entries| {
            entries.all(|entry| entry.is_ok_and(|entry| is_furniture(&entry.file_name())))
        })
}

/// The files under `folder`, by their paths within it, with `/` between the parts.
pub(super) fn files_in(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            names.push(portable_name(entry.path().strip_prefix(folder)?));
        }
    }
    Ok(names)
}

/// Renames a file, unless the new name is taken.
pub(super) fn rename_to_new(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = TempPath::try_from_path(from)?;
    source.disable_cleanup(true);
    match source.persist_noclobber(to) {
        // Some network and memory-card file systems cannot do that in one step.
        Err(_) if to.symlink_metadata().is_err() => fs::rename(from, to),
        renamed => Ok(renamed?),
    }
}

/// Moves the file `from` to an unused name that is `path` with `word` after it, and returns that name.
pub(super) fn keep_beside(from: &Path, path: &Path, word: &str) -> io::Result<PathBuf> {
    let mut place = path.with_added_extension(word);
    for number in 2.. {
        if place.symlink_metadata().is_err() {
            break;
        }
        place = path.with_added_extension(format!("{word}-{number}"));
    }
    rename_to_new(from, &place).map(|()| place)
}

/// Gives the file `draft` the permissions of the one that it will replace.
pub(super) fn inherit_permissions(draft: &Path, earlier: &Path) -> io::Result<()> {
    match earlier.metadata() {
        Ok(old) if old.is_file() && old.permissions() != draft.metadata()?.permissions() => {
            fs::set_permissions(draft, old.permissions())
        }
        _ => Ok(()),
    }
}

pub(super) fn refusal(target: &Path) -> String {
    format!(
        "{} exists and is not an earlier result of this command, so it is left alone; \
         move it or choose another name",
        target.display()
    )
}
