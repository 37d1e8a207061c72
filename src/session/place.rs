//! Where a session is, even if somebody renames its folder during the trip.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::system::HeldFolder;

/// A folder that is followed wherever it goes.
#[derive(Clone)]
pub struct Place {
    given: PathBuf,
    first_seen_at: Option<PathBuf>,
    folder: Arc<HeldFolder>,
}

impl Place {
    /// The folder that is now at `path`.
    pub fn of(path: &Path) -> std::io::Result<Self> {
        let folder = Arc::new(HeldFolder::open(path)?);
        Ok(Self { given: path.to_owned(), first_seen_at: folder.locate(), folder })
    }

    /// The folder's own name.
    pub fn name(&self) -> String {
        self.path().file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The path as it was given, unless the folder has moved since.
    pub fn path(&self) -> PathBuf {
        (self.folder.locate())
            .filter(|now| Some(now) != self.first_seen_at.as_ref() && now.is_dir())
            .unwrap_or_else(|| self.given.clone())
    }
}
