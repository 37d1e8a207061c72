//! TOML errors that point at the line and suggest the word that was meant.

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;

/// Parses a file that a user typed.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error: toml::de::Error| {
        let hint = nearest_known_word(error.message()).map(|word| format!("\nDid you mean `{word}`?"));
        anyhow!("{}{}", error.to_string().trim_end(), hint.unwrap_or_default())
    })
}

/// Serde quotes the unknown word first, and then each that it knows.
fn nearest_known_word(message: &str) -> Option<&str> {
    let mut quoted = message.strip_prefix("unknown ")?.split('`').skip(1).step_by(2);
    let typed = quoted.next()?.to_lowercase();
    let likeness = |known: &str| strsim::jaro_winkler(&typed, known);
    quoted.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
