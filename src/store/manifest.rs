//! `files.json`: which files of a folder a command wrote, and what they held.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Digest, version};

/// The manifest's name in its folder.
pub const MANIFEST: &str = "files.json";
/// Format 1 was a dataset's list of files, most of them without a digest.
const FORMAT_VERSION: u32 = 2;

/// By path within the folder, with `/` between the parts.
pub(super) type Digests = BTreeMap<String, Digest>;

/// What a [`StagedFolder`](super::StagedFolder) wrote.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    format_version: u32,
    pub(super) command: String,
    pub(super) files: Digests,
    /// Results of earlier runs that were left in the folder.
    #[serde(default, skip_serializing_if = "Digests::is_empty")]
    pub(super) earlier: Digests,
}

impl Manifest {
    pub(super) fn new(command: &str, files: Digests, earlier: Digests) -> Self {
        Self { format_version: FORMAT_VERSION, command: command.to_owned(), files, earlier }
    }

    /// None if `folder` has no manifest that can be read. A newer format is an error.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let manifest: Option<Self> =
            version::json_if_sound(&folder.join(MANIFEST), "file list", FORMAT_VERSION)?;
        Ok(manifest.filter(|manifest| {
            manifest.files.keys().chain(manifest.earlier.keys()).all(|name| is_plain(name))
        }))
    }

    /// Whether a file that was written under `part` of `folder` is gone, as after a killed rebuild.
    pub fn lacks_a_file(&self, folder: &Path, part: &str) -> bool {
        self.files.keys().any(|name| Path::new(name).starts_with(part) && !folder.join(name).exists())
    }

    /// Whether every file is in `folder` at its full length, and those that `is_read` picks by
    /// name hold what was written.
    pub fn holds(&self, folder: &Path, is_read: impl Fn(&str) -> bool + Sync) -> bool {
        self.files.par_iter().all(|(name, digest)| {
            let path = folder.join(name);
            if is_read(name) { digest.matches(&path) } else { digest.has_length_of(&path) }
        })
    }
}

/// A name from a file must not lead out of its folder.
pub(super) fn is_plain(name: &str) -> bool {
    Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
}
