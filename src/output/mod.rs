//! Rules that all derived files obey: whole or not at all, never over somebody else's file, and
//! with users' text kept as text.

mod cell;
mod staged;

pub use cell::spreadsheet_text;
pub use staged::{StagedFile, StagedFolder, starts_with};
