//! Aligning plain recordings of one scene.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::output::{description, destination, render};
use super::placement::Placement;
use super::recording::{HeardBursts, PaddedAudio, Recorder};
use super::solution::{Solution, begin_progress};
use crate::audio::{CLIP_LEVEL, Take};
use crate::profile::{Prototype, Role};
use crate::progress::Progress;
use crate::session::{Aligned, names};
use crate::store::Rebuild;
use crate::units::Channel;

/// Puts `others` on the timeline of `reference`, and writes them all into the folder `out`.
/// If any cannot be placed, nothing is written.
pub fn align_files(
    reference: &Path,
    others: &[PathBuf],
    out: &Path,
    progress: &dyn Progress,
) -> Result<Placement> {
    let paths: Vec<&Path> = [reference].into_iter().chain(others.iter().map(PathBuf::as_path)).collect();
    for path in &paths {
        let is_inside = path
            .canonicalize()
            .ok()
            .zip(out.canonicalize().ok())
            .is_some_and(|(file, out)| file.parent() == Some(&out));
        ensure!(
            !is_inside,
            "{} is in the output folder and would be overwritten; choose another `--out`",
            path.display()
        );
    }
    let writes = paths.iter().map(|path| Aligned::audio_name(&stem(path))).collect();
    let shared = &[names::ALIGNMENT, names::EXCLUSIONS];
    let mut staged = destination::stage(out, Rebuild::Add { writes, shared })?;
    let solution = solve_files(&paths, staged.scratch(), paths.len(), progress)?;
    let placement = Placement::of(&solution, description::describe(&solution))?;
    render::write_audio(&solution, &[], &mut staged, progress)?;
    Aligned::write_mask(staged.path(), &placement.alignment, &placement.exclusions)?;
    staged.commit()?;
    Ok(placement)
}

/// Places the other `paths` on the first, or says why one cannot be. `progress` leaves room for writing
/// so many `files`.
pub(super) fn solve_files(
    paths: &[&Path],
    scratch: &Path,
    files: usize,
    progress: &dyn Progress,
) -> Result<Solution> {
    let mut stems = HashSet::new();
    for stem in paths.iter().map(|path| stem(path)) {
        ensure!(
            stems.insert(stem.to_lowercase()),
            "two of the files would both go by the name {stem}; rename one"
        );
    }
    let (reference, others) = paths.split_first().context("give at least two sound files")?;
    let first = open(reference, scratch)?;
    let rest: Vec<Recorder> = others.iter().map(|path| open(path, scratch)).collect::<Result<_>>()?;
    begin_progress(progress, &first, rest.len() + files);
    let solution = Solution::find(first, rest, None, None, progress)?;
    for (path, follower) in others.iter().zip(&solution.followers) {
        let refusal = || format!("cannot place {} on {}", path.display(), reference.display());
        follower.unplaced.map_or(Ok(()), Err).with_context(refusal)?;
    }
    Ok(solution)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn open(path: &Path, scratch: &Path) -> Result<Recorder> {
    let take = Take::open_file(path, scratch)?;
    let channels = (0..take.format().channels).map(Channel::from_index).collect();
    // A plain file has no role; alignment never asks for one.
    let prototype = Prototype {
        name: stem(path),
        role: Role::Exposed,
        card: None,
        channels,
        mic_azimuth_deg: None,
        mic_pairs: None,
        mic_dbfs_at_94_db: None,
    };
    Ok(Recorder {
        audio: PaddedAudio::new(take, Vec::new()),
        prototypes: vec![prototype],
        host_pairs: Vec::new(),
        bursts: HeardBursts::default(),
        clip_level: CLIP_LEVEL,
        recorded_channels: Vec::new(),
    })
}
