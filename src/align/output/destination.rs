//! The folder that aligned files go into.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::align::solution::Solution;
use crate::audio::was_made_by;
use crate::session::{ALIGNMENT_VERSION, names};
use crate::store::version::refuse_newer;
use crate::store::{StagedFolder, starts_with};

/// Refuses a folder that holds none of an earlier alignment's files, or a newer program's.
pub fn stage(folder: &Path) -> Result<StagedFolder> {
    let findings = folder.join(names::ALIGNMENT);
    let stated = std::fs::read(&findings)
        .ok()
        .and_then(|bytes| serde_json::from_slice::<serde_json::Value>(&bytes).ok());
    let version = stated.and_then(|value| value["format_version"].as_u64()).unwrap_or(0);
    refuse_newer(&findings, "alignment", u32::try_from(version).unwrap_or(u32::MAX), ALIGNMENT_VERSION)?;
    StagedFolder::new(folder, |folder| {
        let entries = std::fs::read_dir(folder).ok()?.flatten().map(|entry| PathBuf::from(entry.file_name()));
        let has_findings = starts_with(&findings, "{\n  \"format_version\"");
        let is_ours = |name: &PathBuf| match name.to_str() {
            Some(names::ALIGNMENT) => has_findings || findings.metadata().is_ok_and(|file| file.len() == 0),
            Some(names::EXCLUSIONS) => {
                has_findings || starts_with(&folder.join(name), "start_s,end_s,prototype,mic,reason")
            }
            Some(names::WIND) => {
                folder.ends_with(names::ALIGNED) && folder.with_file_name(names::HEADER).exists()
            }
            _ => was_made_by(&folder.join(name), "align"),
        };
        Some(entries.filter(is_ours).collect::<Vec<_>>()).filter(|ours| !ours.is_empty())
    })
}

/// Says at once that the disk is too small, rather than after filling it.
pub fn check_room(solution: &Solution, folder: &Path) -> Result<()> {
    let frame_bytes = solution.recorders().map(|placed| {
        placed.recorder.channels().len() * placed.recorder.audio.take().format().encoding.bytes().max(3)
    });
    let needed = solution.frames().0.saturating_mul(frame_bytes.sum::<usize>() as u64);
    let disk = rustix::fs::statvfs(folder)?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    ensure!(
        needed < free,
        "the aligned audio needs {:.0} MB, but its disk has {:.0} MB free; make room, or work on a larger disk",
        needed as f64 / 1e6,
        free as f64 / 1e6
    );
    Ok(())
}
