//! Reading a text file that a user saved.

use std::path::Path;

use anyhow::{Context, Result};

/// The file's text: UTF-8, or what its byte-order mark says.
pub fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
