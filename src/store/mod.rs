//! Rules that all stored files obey: whole or not at all, never over somebody else's file, with a
//! format version, and with users' text kept as text.

mod quoting;
mod staged;
pub mod text;
pub mod version;

pub use quoting::{printable, shell_word, spreadsheet_text};
pub use staged::{StagedFile, StagedFolder, starts_with};
