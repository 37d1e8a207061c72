//! Reading stored JSON that carries a `format_version`.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::printable;

/// Parses `text`, which was read from `path` and should be a `kind` of file in a format up to
/// `knows`. If it is not, the error ends with `remedy`.
pub fn parse<T: DeserializeOwned>(
    text: &str,
    path: &Path,
    kind: &str,
    knows: u32,
    remedy: &str,
) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format_version: u32,
    }
    let wrong = |error: serde_json::Error| {
        anyhow!("{} is not a windrig {kind} ({}); {remedy}", path.display(), printable(&error.to_string()))
    };
    let version: Version = serde_json::from_str(text).map_err(wrong)?;
    refuse_newer(path, kind, version.format_version, knows)?;
    serde_json::from_str(text).map_err(wrong)
}

/// Refuses a stored file of a `kind` whose format is newer than the one that this program `knows`.
pub fn refuse_newer(path: &Path, kind: &str, found: u32, knows: u32) -> Result<()> {
    ensure!(
        found <= knows,
        "{} has {kind} format {found}, but windrig {} reads up to format {knows}; install a newer windrig",
        path.display(),
        crate::VERSION
    );
    Ok(())
}
