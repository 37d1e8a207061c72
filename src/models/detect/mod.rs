//! Running a detector over a recording.

mod output;
mod summary;

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

pub use output::Form;
pub use summary::{Detection, MicSummary};

use super::{Model, Probability};
use crate::audio::Take;
use crate::dataset::features::{Extractor, Feature, LOW_BANDS, Wanted};
use crate::dsp::pipeline::in_order;
use crate::progress::Progress;
use crate::store::StagedFile;
use crate::units::{Mic, Seconds};
use output::DetectionFile;
use summary::DetectionTally;

/// The user's choices.
#[derive(Clone, Debug)]
pub struct DetectOptions {
    /// The channels that are partners; none for neighbours in order.
    pub pairs: Option<Vec<[Mic; 2]>>,
    /// Wind is called from this probability up.
    pub threshold: Probability,
    /// In a label track, windy stretches this close together become one.
    pub join: Seconds,
}

impl Default for DetectOptions {
    fn default() -> Self {
        Self { pairs: None, threshold: Probability::EVEN, join: Seconds(0.0) }
    }
}

/// The detector's word on a stretch of frames, row by row.
struct Judged {
    frames: Range<usize>,
    /// NaN where it cannot judge.
    odds: Vec<f32>,
    /// The logarithm of the power over the partner's, in the middle of the low bands.
    pair_levels: Vec<f32>,
    /// The coherence with the partner.
    coherence: Vec<f32>,
}

/// Writes what `model` finds in `audio` to `out`, in the form that its extension names.
pub fn detect(
    model: &Model,
    audio: &Path,
    options: &DetectOptions,
    out: &Path,
    progress: &dyn Progress,
) -> Result<Detection> {
    let form = Form::of(out).context("the output must end in .csv or .txt")?;
    let draft = StagedFile::new(out, |path| form.was_written(path))?;
    let take = Take::open_file(audio, draft.path().parent().context("the draft has no folder")?)?;
    let (mics, name) = (take.format().channels, audio.display());
    let pairs = if model.needs_pairs() { choose_pairs(audio, mics, options)? } else { Vec::new() };
    let extractor = Extractor::new(take, mics, &pairs, model.frames);
    ensure!(
        extractor.frames() > 0,
        "{name} is shorter than one frame of {} samples at 48 kHz",
        model.frames.frame
    );

    let (stretches, cut) = (extractor.stretches(), options.threshold.log_odds());
    let cannot_write = || format!("cannot write {}", out.display());
    let mut output = DetectionFile::create(draft.path(), form, model.frames, mics, options.join)
        .with_context(cannot_write)?;
    let mut tally = DetectionTally::new(model.frames, mics);
    let work = |index: usize| {
        let judged = judge(model, &extractor, stretches[index].clone())?;
        let lines = if form == Form::Table { output::lines(&judged, model.frames, cut) } else { Vec::new() };
        Ok((judged, lines))
    };
    progress.begin(stretches.len() as u64);
    in_order(stretches.len(), work, |(judged, lines)| {
        tally.count(&judged, cut);
        progress.advance(1);
        output.take(&judged, &lines, cut).with_context(cannot_write)
    })?;
    if !tally.judged_any() {
        bail!(
            "no channel of {name} has a partner that is neither silent nor a copy of it, and the model needs \
             microphone pairs; choose them with --pairs, or use a model from `windrig train --mono`"
        );
    }
    output.finish().with_context(cannot_write)?;
    draft.commit()?;
    Ok(tally.finish(model, extractor.take(), &pairs, out))
}

fn choose_pairs(audio: &Path, mics: usize, options: &DetectOptions) -> Result<Vec<[Mic; 2]>> {
    ensure!(
        mics > 1,
        "{} is mono, and the model needs a pair of microphones; `windrig train --mono` makes one that does not",
        audio.display()
    );
    let Some(pairs) = &options.pairs else {
        return Ok((0..mics).map(Mic::from_index).collect::<Vec<_>>().as_chunks().0.to_vec());
    };
    let members = pairs.as_flattened();
    for (place, mic) in members.iter().enumerate() {
        ensure!(mic.index() < mics, "--pairs names channel {mic}, but {} has {mics}", audio.display());
        ensure!(
            !members[..place].contains(mic),
            "--pairs names channel {mic} twice; each may have one partner"
        );
    }
    Ok(pairs.clone())
}

fn judge(model: &Model, extractor: &Extractor, frames: Range<usize>) -> Result<Judged> {
    let measured = extractor.measure(frames.clone(), 0, Wanted::Features)?;
    let columns: Vec<_> = model.features.iter().map(|&feature| measured.feature(feature)).collect();
    let mut odds = model.log_odds(&columns);
    let [pair_levels, coherence, rms] = [Feature::PairLevel(LOW_BANDS / 2), Feature::Msc, Feature::Rms]
        .map(|feature| measured.feature(feature));
    for (row, odds) in odds.iter_mut().enumerate() {
        if rms[row] == 0.0 {
            // To a model, digital silence looks like wind: no crossings, no centroid, no coherence.
            *odds = f32::MIN;
        } else if pair_levels[row] == 0.0 && coherence[row] > 0.9999 {
            // One microphone copied to two channels is always coherent, and so would never be windy.
            *odds = f32::NAN;
        }
    }
    Ok(Judged { frames, odds, pair_levels, coherence })
}
