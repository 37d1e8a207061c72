//! Aligning plain recordings of one scene.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::output::{description, destination, render};
use super::placement::Placement;
use super::recording::{HeardBursts, PaddedAudio, Recorder};
use super::solution::{Solution, begin_progress};
use crate::audio::Take;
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
    let mut stems = HashSet::new();
    for path in [reference].into_iter().chain(others.iter().map(PathBuf::as_path)) {
        let stem = stem(path);
        ensure!(
            stems.insert(stem.to_lowercase()),
            "two of the files would both be written as {stem}.wav; rename one"
        );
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
    let writes = [reference].into_iter().chain(others.iter().map(PathBuf::as_path));
    let writes = writes.map(|path| Aligned::audio_name(&stem(path))).collect();
    let shared = &[names::ALIGNMENT, names::EXCLUSIONS];
    let mut staged = destination::stage(out, Rebuild::Add { writes, shared })?;
    let first = open(reference, staged.scratch())?;
    let rest: Vec<Recorder> =
        others.iter().map(|path| open(path, staged.scratch())).collect::<Result<_>>()?;
    begin_progress(progress, &first, 2 * rest.len() + 1);
    let solution = Solution::find(first, rest, None, None, progress)?;
    for (path, follower) in others.iter().zip(&solution.followers) {
        let refusal = format!("cannot place {} on {}", path.display(), reference.display());
        follower.unplaced.map_or(Ok(()), Err).context(refusal.clone())?;
        if follower.map.as_ref().is_none_or(|map| map.placed.is_empty()) {
            bail!(
                "{refusal}: they share too little clear sound to be followed to a sample; record a longer or louder scene"
            );
        }
    }
    let placement = Placement::of(&solution, description::describe(&solution))?;
    render::write_audio(&solution, &[], &mut staged, progress)?;
    Aligned::write_mask(staged.path(), &placement.alignment, &placement.exclusions)?;
    staged.commit()?;
    Ok(placement)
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
        recorded_channels: Vec::new(),
    })
}
