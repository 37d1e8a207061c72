//! The context features: what one microphone's frame is like beside the seconds around it.
//!
//! Each is a ratio, so none depends on the level. They are too many for a dataset's table, and are
//! measured from the sound when a model needs them. Stored models name them, so a definition must
//! never change under its name.

mod columns;
mod moving;
mod spectrum;
#[cfg(test)]
mod tests;
mod tones;
mod waveform;

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::Result;

use super::stream::Stream;
use super::{Extractor, Feature, Wanted};
use crate::dsp::lanes::LANES;
use crate::units::SampleRate;

/// Wind has little to show above 6 kHz, and at this rate a standard frame is a quarter of the work.
const RATE: SampleRate = SampleRate(12_000);
const FRAME: usize = 512;
const HOP: usize = 128;
/// No feature depends on a frame further away than this.
const REACH: usize = 208;
/// So many frames make a stretch worth the [`REACH`] on either side of it.
pub const STRETCH_FRAMES: usize = 4096;

static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut names = Vec::new();
    columns::measure(&[0.0; FRAME], |name, _| names.push(name.to_string()));
    names
});

/// One of the context features.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context(usize);

impl Context {
    /// 1 where a frame holds no sound, and otherwise 0.
    pub const SILENT: Self = Self(0);

    pub(super) fn all() -> impl Iterator<Item = Self> {
        (0..NAMES.len()).map(Self)
    }

    pub(super) fn name(self) -> &'static str {
        &NAMES[self.0]
    }
}

impl Extractor {
    /// Hands `visit` each microphone's index and its columns of `features` for `frames`, which must
    /// exist. Context features need the default framing.
    pub fn by_mic(
        &self,
        frames: Range<usize>,
        features: &[Feature],
        mut visit: impl FnMut(usize, Vec<Vec<f32>>),
    ) -> Result<()> {
        let plain = (!features.iter().all(|feature| feature.is_context()))
            .then(|| self.measure(frames.clone(), 0, Wanted::Features))
            .transpose()?;
        let plain: Vec<Vec<f32>> = (features.iter())
            .map(|&feature| plain.as_ref().filter(|_| !feature.is_context()).map(|all| all.feature(feature)))
            .map(Option::unwrap_or_default)
            .collect();
        let first = frames.start.saturating_sub(REACH) / tones::STEP * tones::STEP;
        let (held, wanted) =
            (self.frames().min(frames.end + REACH) - first, frames.start - first..frames.end - first);
        for mics in Vec::from_iter(0..self.mics()).chunks(LANES) {
            let mut sounds = Vec::new();
            if features.iter().any(|feature| feature.is_context()) {
                let mut stream = Stream::new(&self.take, RATE, mics, (first * HOP) as u64, self.delay)?;
                sounds = stream.read_apart((held - 1) * HOP + FRAME)?;
            }
            for (place, &mic) in mics.iter().enumerate() {
                let mut context = Vec::new();
                if let Some(sound) = sounds.get(place) {
                    columns::measure(sound, |_, column| context.push(column));
                }
                let column = |(feature, plain): (&Feature, &Vec<f32>)| match feature {
                    Feature::Context(Context(index)) => context[*index][wanted.clone()].to_vec(),
                    _ => plain[mic..].iter().step_by(self.mics()).copied().collect(),
                };
                visit(mic, features.iter().zip(&plain).map(column).collect());
            }
        }
        Ok(())
    }
}

/// How many frames `sound` holds, which is at least one.
fn frame_count(sound: &[f32]) -> usize {
    (sound.len() - FRAME) / HOP + 1
}

/// The frequency of a frame's bin, to the nearest hertz.
fn hertz(bin: usize) -> usize {
    (bin * RATE.0 as usize + FRAME / 2) / FRAME
}

/// The sum, in an order that vector instructions can follow.
#[inline(always)]
fn sum_of_products(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
