//! Rules that all stored files obey: whole or not at all, never over somebody else's file, with a
//! format version, and with users' text kept as text.

mod digest;
mod manifest;
mod quoting;
mod staged_file;
mod staged_folder;
mod staged_update;
#[cfg(test)]
mod tests;
pub mod text;
mod unlisted;
pub mod version;
mod workshop;

pub use digest::{Digest, Digesting};
pub use manifest::{MANIFEST, Manifest};
pub use quoting::{lossy_path, lossy_path_if_any, portable_name, printable, shell_word, spreadsheet_text};
pub use staged_file::{StagedFile, starts_with};
pub use staged_folder::{Rebuild, StagedFolder};
pub use staged_update::StagedUpdate;
pub use workshop::{discard_drafts, is_vacant};
