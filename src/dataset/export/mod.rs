//! The outputs that are written on request, from the same rows as the frame table.

mod audacity;
mod clips;
pub mod csv;

use std::fs::{self, File, OpenOptions};
use std::io::BufWriter;
use std::path::Path;

use anyhow::{Context, Result};

pub use audacity::LabelTracks;
pub use clips::Clips;

/// Opens a file to add to, making it and its folder if need be.
fn append_to(folder: &Path, name: &str) -> Result<BufWriter<File>> {
    let path = folder.join(name);
    let file =
        fs::create_dir_all(folder).and_then(|()| OpenOptions::new().create(true).append(true).open(&path));
    Ok(BufWriter::new(file.with_context(|| format!("cannot write {}", path.display()))?))
}
