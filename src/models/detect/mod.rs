//! Running a detector over recordings.

mod output;
mod recording;
mod summary;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, ensure};
use serde::Serialize;

pub use output::{Form, is_summary, summary_table};
pub use summary::{Detection, MicSummary};

use super::{Model, Probability};
use crate::audio::{SOUND_EXTENSIONS, sound_files};
use crate::dsp::pipeline::in_order;
use crate::progress::{Progress, Silent};
use crate::store::StagedFile;
use crate::units::{Mic, Seconds};
use output::DetectionFile;
use recording::{Job, Recording};

/// Files up to this size are worked on side by side. Larger ones are decoded one at a time, to spare the disk.
const SMALL_FILE_BYTES: u64 = 16 << 20;

/// The user's choices.
#[derive(Clone, Debug)]
pub struct DetectOptions {
    /// The channels that are partners; none for neighbours in order.
    pub pairs: Option<Vec<[Mic; 2]>>,
    /// Wind is called from this probability up.
    pub threshold: Probability,
    /// Windy stretches this close together are one spell, and one label.
    pub join: Seconds,
}

impl Default for DetectOptions {
    fn default() -> Self {
        Self { pairs: None, threshold: Probability::EVEN, join: Seconds(0.0) }
    }
}

/// How one of several files fared.
#[derive(Clone, Debug, Serialize)]
pub struct FileResult {
    #[serde(serialize_with = "crate::store::lossy_path")]
    pub file: PathBuf,
    /// None if it could not be judged.
    #[serde(flatten)]
    pub found: Option<Detection>,
    /// Why not.
    pub error: Option<String>,
}

/// Says what `model` finds in `audio`, and writes it to any `out` in the form that its extension names.
pub fn detect(
    model: &Model,
    audio: &Path,
    options: &DetectOptions,
    out: Option<&Path>,
    progress: &dyn Progress,
) -> Result<Detection> {
    let (mut output, scratch) = prepare(out, false)?;
    let job = Job {
        model,
        options,
        scratch: &scratch,
        form: output.as_ref().map(DetectionFile::form),
        is_named: false,
    };
    let recording = Recording::open(&job, audio)?;
    ensure!(
        recording.frames() > 0,
        "{} is shorter than one frame of {} samples at 48 kHz",
        audio.display(),
        model.frames.frame
    );
    let found = recording.finish(&mut output, progress)?;
    output.map_or(Ok(()), DetectionFile::commit).map(|()| found)
}

/// The same for files and folders. A file that cannot be judged has a result that says why, and no rows
/// in `out`, which must be a table. Fails if no file can be judged.
pub fn detect_all(
    model: &Model,
    paths: &[PathBuf],
    options: &DetectOptions,
    out: Option<&Path>,
    progress: &dyn Progress,
) -> Result<Vec<FileResult>> {
    let (files, mut results) = list(paths);
    let (mut output, scratch) = prepare(out, true)?;
    let job = Job {
        model,
        options,
        scratch: &scratch,
        form: output.as_ref().map(DetectionFile::form),
        is_named: true,
    };
    let begin = |index: usize| {
        let is_small = files[index].metadata().is_ok_and(|file| file.len() <= SMALL_FILE_BYTES);
        Ok((&files[index], is_small.then(|| Recording::open(&job, &files[index]).and_then(Recording::begun))))
    };
    progress.begin(files.len() as u64);
    in_order(files.len(), begin, |(file, begun)| {
        let recording = begun.unwrap_or_else(|| Recording::open(&job, file));
        let found = recording.and_then(|recording| recording.finish(&mut output, &Silent));
        if let Some(output) = &mut output {
            output.settle(found.is_ok())?;
        }
        progress.advance(1);
        results.push(FileResult::new(file, found));
        Ok(())
    })?;
    if results.iter().all(|result| result.found.is_none()) {
        let first = results.first().and_then(|result| result.error.as_deref()).unwrap_or("none was given");
        return Err(anyhow!("no file could be judged: {first}"));
    }
    output.map_or(Ok(()), DetectionFile::commit).map(|()| results)
}

impl FileResult {
    fn new(file: &Path, found: Result<Detection>) -> Self {
        Self {
            file: file.to_owned(),
            error: found.as_ref().err().map(|error| format!("{error:#}")),
            found: found.ok(),
        }
    }
}

/// The output, and the folder in which compressed files are decoded.
fn prepare(out: Option<&Path>, is_named: bool) -> Result<(Option<DetectionFile>, PathBuf)> {
    let Some(out) = out else { return Ok((None, std::env::temp_dir())) };
    let form = Form::of(out).context("the output must end in .csv or .txt")?;
    ensure!(form == Form::Table || !is_named, "a label track belongs to one recording; give --out FILE.csv");
    let draft = StagedFile::new(out, |path| form.was_written(path))?;
    let scratch = draft.path().parent().context("the draft has no folder")?.to_owned();
    Ok((Some(DetectionFile::create(draft, out, form, is_named)?), scratch))
}

/// Each file once, and a result for each folder that gives none.
fn list(paths: &[PathBuf]) -> (Vec<PathBuf>, Vec<FileResult>) {
    let (mut files, mut failures, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
    for path in paths {
        let found: Vec<_> = if path.is_dir() { sound_files(path).collect() } else { vec![Ok(path.clone())] };
        if found.is_empty() {
            let error = anyhow!("{} holds no sound files ({})", path.display(), SOUND_EXTENSIONS.join(", "));
            failures.push(FileResult::new(path, Err(error)));
        }
        for file in found {
            match file {
                Ok(file) => files.push(file),
                Err(error) => failures.push(FileResult::new(path, Err(Error::msg(error.to_string())))),
            }
        }
    }
    files.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    (files, failures)
}
