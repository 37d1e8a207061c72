//! The one check of a stored file's format version. It comes before the rest of the file is
//! understood, so that a newer format is refused by name and not as damage.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{printable, text};

#[derive(Deserialize)]
struct Stated {
    format_version: u32,
}

/// Parses the JSON `text`, which was read from `path` and should be a `kind` of file in a format
/// up to `knows`. If it is not, the error ends with `remedy`.
pub fn parse<T: DeserializeOwned>(
    text: &str,
    path: &Path,
    kind: &str,
    knows: u32,
    remedy: &str,
) -> Result<T> {
    let wrong = |error: serde_json::Error| {
        anyhow!("{} is not a windrig {kind} ({}); {remedy}", path.display(), printable(&error.to_string()))
    };
    let stated: Stated = serde_json::from_str(text).map_err(wrong)?;
    refuse_newer(path, kind, stated.format_version, knows)?;
    serde_json::from_str(text).map_err(wrong)
}

/// For a derived file, which can be made again: none if it is missing or damaged.
pub fn json_if_sound<T: DeserializeOwned>(path: &Path, kind: &str, knows: u32) -> Result<Option<T>> {
    let text = text::read(path).unwrap_or_default();
    let Ok(Stated { format_version }) = serde_json::from_str(&text) else { return Ok(None) };
    refuse_newer(path, kind, format_version, knows)?;
    Ok(serde_json::from_str(&text).ok())
}

/// Checks the version that the TOML `text` states. What else is wrong is left to its parser.
pub fn check_toml(text: &str, path: &Path, kind: &str, knows: u32) -> Result<()> {
    toml::from_str(text)
        .map_or(Ok(()), |Stated { format_version }| refuse_newer(path, kind, format_version, knows))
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
