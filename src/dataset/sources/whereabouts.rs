//! Where this user last used each session. It is kept outside the datasets, which get shared.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use crate::store::StagedFile;

/// Notes that the session which `key` names is in `folder`.
pub(super) fn remember(key: &str, folder: &Path) -> Result<()> {
    let entry = entry(key).context("there is no home folder")?;
    // This spelling holds a path that is not UTF-8.
    let text = serde_json::to_string(folder.canonicalize()?.as_os_str())?;
    StagedFile::new(&entry, |_| true)?.commit_with(text)
}

pub(super) fn recall(key: &str) -> Option<PathBuf> {
    serde_json::from_slice::<OsString>(&fs::read(entry(key)?).ok()?).ok().map(PathBuf::from)
}

fn entry(key: &str) -> Option<PathBuf> {
    Some(crate::system::state_folder()?.join("sessions").join(hex::encode(&Sha256::digest(key)[..16])))
}
