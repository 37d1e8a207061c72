//! Where a session is, even if somebody renames its folder during the trip.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A folder that is held open, where the system can tell where such a folder has gone.
#[derive(Clone)]
pub struct Place {
    given: PathBuf,
    first_seen_at: Option<PathBuf>,
    folder: Option<Arc<File>>,
}

impl Place {
    /// The folder that is now at `path`.
    pub fn of(path: &Path) -> std::io::Result<Self> {
        let folder = cfg!(target_os = "linux").then(|| File::open(path).map(Arc::new)).transpose()?;
        Ok(Self { given: path.to_owned(), first_seen_at: folder.as_deref().and_then(locate), folder })
    }

    /// The path as it was given, unless the folder has moved since.
    pub fn path(&self) -> PathBuf {
        let now = self.folder.as_deref().and_then(locate);
        now.filter(|now| Some(now) != self.first_seen_at.as_ref() && now.is_dir())
            .unwrap_or_else(|| self.given.clone())
    }
}

#[cfg(target_os = "linux")]
fn locate(folder: &File) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(folder))).ok()
}

#[cfg(not(target_os = "linux"))]
fn locate(_: &File) -> Option<PathBuf> {
    None
}
