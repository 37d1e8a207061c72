//! Where a session is, even if somebody renames its folder during the trip.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A folder that is held open.
#[derive(Clone)]
pub struct Place {
    given: PathBuf,
    first_seen_at: Option<PathBuf>,
    folder: Arc<File>,
}

impl Place {
    /// The folder that is now at `path`.
    pub fn of(path: &Path) -> std::io::Result<Self> {
        let folder = File::open(path)?;
        Ok(Self { given: path.to_owned(), first_seen_at: locate(&folder), folder: Arc::new(folder) })
    }

    /// The path as it was given, unless the folder has moved since.
    pub fn path(&self) -> PathBuf {
        let moved =
            locate(&self.folder).filter(|now| Some(now) != self.first_seen_at.as_ref() && now.is_dir());
        moved.unwrap_or_else(|| self.given.clone())
    }
}

fn locate(folder: &File) -> Option<PathBuf> {
    fs::read_link(format!("/proc/self/fd/{}", folder.as_raw_fd())).ok()
}
