//! Users' text, kept as text in a spreadsheet, a terminal and a shell.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

/// `text`, with an apostrophe in front if a spreadsheet would otherwise run it as a formula.
pub fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}").into() } else { text.into() }
}

/// `text` with its control characters spelled out, so that it cannot steer a terminal.
pub fn printable(text: &str) -> String {
    let spell =
        |letter: char| if letter.is_control() { letter.escape_default().to_string() } else { letter.into() };
    text.chars().map(spell).collect()
}

/// A path as one word of a command that can be pasted into a shell.
pub fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    let text = if text.starts_with('-') { format!("./{text}") } else { text.into_owned() };
    crate::system::quote(&text).unwrap_or_else(|| printable(&text))
}

/// A path within a folder as stored files spell it: with `/` between its parts, on every system.
pub fn portable_name(path: &Path) -> String {
    path.iter().map(OsStr::to_string_lossy).collect::<Vec<_>>().join("/")
}

/// For `serialize_with`: serde refuses a path that is not UTF-8, as on an old memory card.
pub fn lossy_path<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// As [`lossy_path`].
pub fn lossy_path_if_any<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}
