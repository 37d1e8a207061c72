//! The folder that aligned files go into.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::de::IgnoredAny;

use crate::session::{ALIGNMENT_VERSION, names};
use crate::store::{Rebuild, StagedFolder, version};

/// Also refuses a newer program's alignment.
pub fn stage(folder: &Path, rebuild: Rebuild) -> Result<StagedFolder> {
    version::json_if_sound::<IgnoredAny>(&folder.join(names::ALIGNMENT), "alignment", ALIGNMENT_VERSION)?;
    StagedFolder::with(folder, "align", rebuild)
}

/// Says at once that the disk cannot take files of these sizes, rather than after filling it.
pub fn check_room(file_bytes: &[u64], scratch: &Path) -> Result<()> {
    let (needed, free) = (file_bytes.iter().sum::<u64>(), fs4::available_space(scratch)?);
    ensure!(
        needed < free,
        "the aligned audio needs {:.0} MB, but its disk has {:.0} MB free; make room, or work on a larger disk",
        needed as f64 / 1e6,
        free as f64 / 1e6
    );
    let largest = file_bytes.iter().copied().max().unwrap_or(0);
    ensure!(
        crate::system::can_grow(tempfile::tempfile_in(scratch)?, largest),
        "an aligned file needs {:.1} GB, and this disk cannot hold so large a file (FAT32 stops at 4.29 GB); \
         work on a copy on another disk, such as one with exFAT, ext4 or NTFS",
        largest as f64 / 1e9
    );
    Ok(())
}
