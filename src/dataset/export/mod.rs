//! The outputs that are written on request, from the same rows as the frame table.

mod audacity;
mod clip_index;
mod clips;
pub mod csv;

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;

use anyhow::{Context, Result};

pub use audacity::LabelTracks;
pub use clip_index::ClipIndex;
pub use clips::Clips;

/// Begins a file, and makes its folder if need be.
fn create_in(folder: &Path, name: &str) -> Result<BufWriter<File>> {
    let path = folder.join(name);
    let file = fs::create_dir_all(folder).and_then(|()| File::create_new(&path));
    Ok(BufWriter::new(file.with_context(|| format!("cannot write {}", path.display()))?))
}
