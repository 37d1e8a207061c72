//! A model's word on a stretch of sound. `detect` and `evaluate` share it, and so agree.

use std::ops::Range;

use anyhow::Result;

use super::Model;
use crate::dataset::features::{Context, Extractor, Feature, LOW_BANDS, Wanted};

/// The log-odds of a frame without sound. To a model, that could look like wind.
pub const SILENCE: f32 = f32::MIN;
const PAIR_LEVEL: Feature = Feature::PairLevel(LOW_BANDS / 2);

/// Each list is in order of frame and then of microphone.
pub struct Judged {
    pub frames: Range<usize>,
    /// NaN where the model cannot judge.
    pub odds: Vec<f32>,
    /// The logarithm of the power over the partner's, in the middle of the low bands.
    pub pair_levels: Vec<f32>,
    /// The coherence with the partner, if the model can find no wind where that is complete.
    pub coherence: Vec<f32>,
}

impl Model {
    pub(super) fn judge(&self, extractor: &Extractor, frames: Range<usize>) -> Result<Judged> {
        if self.needs_sound() {
            self.judge_in_context(extractor, frames)
        } else {
            self.judge_alone(extractor, frames)
        }
    }

    fn judge_alone(&self, extractor: &Extractor, frames: Range<usize>) -> Result<Judged> {
        let measured = extractor.measure(frames.clone(), 0, Wanted::Features)?;
        let columns: Vec<_> = self.features.iter().map(|&feature| measured.feature(feature)).collect();
        let mut odds = self.log_odds(&columns);
        let [pair_levels, coherence, rms] =
            [PAIR_LEVEL, Feature::Msc, Feature::Rms].map(|feature| measured.feature(feature));
        for (row, odds) in odds.iter_mut().enumerate() {
            if rms[row] == 0.0 {
                *odds = SILENCE;
            } else if pair_levels[row] == 0.0 && coherence[row] > 0.9999 {
                // One microphone copied to two channels is always coherent, and so would never be windy.
                *odds = f32::NAN;
            }
        }
        Ok(Judged { frames, odds, pair_levels, coherence })
    }

    fn judge_in_context(&self, extractor: &Extractor, frames: Range<usize>) -> Result<Judged> {
        let (mics, reach, count) = (extractor.mics(), self.smooth() / 2, self.features.len());
        let held = frames.start.saturating_sub(reach)..extractor.frames().min(frames.end + reach);
        let more =
            [Feature::Context(Context::SILENT)].into_iter().chain(self.needs_pairs().then_some(PAIR_LEVEL));
        let features: Vec<Feature> = self.features.iter().copied().chain(more).collect();
        let [mut odds, mut pair_levels, coherence] = [(); 3].map(|()| vec![f32::NAN; frames.len() * mics]);
        extractor.by_mic(held.clone(), &features, |mic, columns| {
            let mut own = self.log_odds(&columns[..count]);
            own.iter_mut()
                .zip(&columns[count])
                .filter(|(_, silent)| **silent > 0.0)
                .for_each(|(odds, _)| *odds = SILENCE);
            for (row, at) in (mic..).step_by(mics).zip(frames.start - held.start..frames.end - held.start) {
                odds[row] = smoothed(&own, at, reach);
                pair_levels[row] = columns.get(count + 1).map_or(f32::NAN, |levels| levels[at]);
            }
        })?;
        Ok(Judged { frames, odds, pair_levels, coherence })
    }
}

/// Frames that are silent or cannot be judged stay so, and have no say about their neighbours.
fn smoothed(odds: &[f32], at: usize, reach: usize) -> f32 {
    if odds[at].is_nan() || odds[at] == SILENCE {
        return odds[at];
    }
    let near =
        odds[at.saturating_sub(reach)..odds.len().min(at + reach + 1)].iter().filter(|&&own| own > SILENCE);
    near.clone().sum::<f32>() / near.count() as f32
}
