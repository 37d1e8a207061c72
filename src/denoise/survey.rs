//! A first pass over a recording, for the statistics that hold for all of it.
//!
//! Nothing is estimated block by block, so the output has no seams. Memory does not grow with length.

use std::collections::{BTreeMap, VecDeque};
use std::f64::consts::EULER_GAMMA;
use std::ops::Range;

use anyhow::Result;
use indicatif::ProgressBar;
use realfft::num_complex::{Complex32, Complex64};

use super::covariance::{Covariance, CovarianceSums};
use super::input::Facts;
use super::spectrum::{BINS, Spectrum, energy};
use super::{Pair, PairFile};
use crate::units::Decibels;

/// 125 to 1000 Hz, where a contact microphone hears the voice.
const VOICE_BINS: Range<usize> = 4..32;
/// A frame is judged with two neighbours on each side, so that a pause is not a chance dip.
const SMOOTHED_FRAMES: usize = 5;
const LEVEL_STEP: Decibels = Decibels(0.25);
/// The share of frames that is taken to be pauses.
const PAUSE_SHARE: f64 = 0.2;
/// About 25 s. A longer file's excerpt has between half of this and all.
const MAX_EXCERPT_FRAMES: usize = 1536;

/// Frames from all over a recording, evenly spaced.
pub(super) struct Excerpt {
    pub frames: Vec<Pair<Spectrum>>,
    stride: usize,
    seen: usize,
}

impl Excerpt {
    fn add(&mut self, frame: &Pair<Spectrum>) {
        if self.frames.len() == MAX_EXCERPT_FRAMES && self.seen.is_multiple_of(self.stride) {
            self.frames = self.frames.iter().step_by(2).copied().collect();
            self.stride *= 2;
        }
        if self.seen.is_multiple_of(self.stride) {
            self.frames.push(*frame);
        }
        self.seen += 1;
    }

    /// Whether it is the whole recording.
    pub fn is_whole(&self) -> bool {
        self.stride == 1
    }
}

/// Sums of the logarithm of each bin's power. For Gaussian noise, its mean lies Euler's constant
/// below the logarithm of the mean power.
struct LogPowerSums {
    bins: Vec<Pair<f64>>,
    count: u64,
}

impl Default for LogPowerSums {
    fn default() -> Self {
        Self { bins: vec![Pair::default(); BINS], count: 0 }
    }
}

impl LogPowerSums {
    fn add(&mut self, frame: &Pair<Spectrum>) {
        let log_power = |value: Complex32| f64::from(value.norm_sqr().max(f32::MIN_POSITIVE).ln());
        for (bin, sum) in self.bins.iter_mut().enumerate() {
            sum.acoustic += log_power(frame.acoustic[bin]);
            sum.contact += log_power(frame.contact[bin]);
        }
        self.count += 1;
    }
}

pub(super) struct Survey {
    pub facts: Facts,
    /// Of all frames but digital silence.
    pub whole: CovarianceSums,
    pub excerpt: Excerpt,
    /// How many frames have digital silence on the contact microphone alone.
    pub dropouts: usize,
    /// The same frames by the contact microphone's level, in steps.
    by_level: BTreeMap<i32, LogPowerSums>,
}

impl Survey {
    pub fn of(file: &PairFile, progress: &ProgressBar) -> Result<Self> {
        let mut excerpt = Excerpt { frames: Vec::new(), stride: 1, seen: 0 };
        let (mut whole, mut by_level) = (CovarianceSums::default(), BTreeMap::<_, LogPowerSums>::new());
        let (mut recent, mut dropouts) = (VecDeque::new(), 0);
        let facts = file.read(progress, |block| {
            for frame in block.pairs() {
                excerpt.add(&frame);
                let voice = energy(&frame.contact[VOICE_BINS]);
                let air = energy(&frame.acoustic);
                if voice > 0.0 || air > 0.0 {
                    whole.add(&frame);
                }
                dropouts += usize::from(voice == 0.0 && air > 0.0);
                // Lost audio is digital silence, which would pass for the quietest of pauses.
                if voice == 0.0 || air == 0.0 {
                    recent.clear();
                    continue;
                }
                recent.push_back((voice, frame));
                if recent.len() == SMOOTHED_FRAMES {
                    let level = Decibels::from_power_ratio(recent.iter().map(|frame| frame.0).sum());
                    by_level
                        .entry((level.0 / LEVEL_STEP.0) as i32)
                        .or_default()
                        .add(&recent[SMOOTHED_FRAMES / 2].1);
                    recent.pop_front();
                }
            }
            Ok(())
        })?;
        Ok(Self { facts, whole, excerpt, dropouts, by_level })
    }

    /// The levels, from the quietest up, that hold a `share` of the frames.
    fn quietest(&self, share: f64) -> impl Iterator<Item = (&i32, &LogPowerSums)> {
        let mut wanted = share * self.by_level.values().map(|sums| sums.count).sum::<u64>() as f64;
        self.by_level.iter().take_while(move |(_, sums)| {
            let needed = wanted > 0.0;
            wanted -= sums.count as f64;
            needed
        })
    }

    /// The noise's covariance, from the pauses in the speech, with the two noises taken as unrelated.
    ///
    /// A contact microphone does not hear an `s`, so its pauses hold some speech. In light wind
    /// that would swamp a plain mean, and be removed as noise; it hardly moves a geometric one.
    pub fn noise_in_pauses(&self) -> Vec<Covariance> {
        let pauses: Vec<_> = self.quietest(PAUSE_SHARE).map(|level| level.1).collect();
        let count = pauses.iter().map(|sums| sums.count).sum::<u64>();
        if count == 0 {
            return vec![Covariance::default(); BINS];
        }
        let power = |log_sum: f64| (log_sum / count as f64 + EULER_GAMMA).exp();
        let bin = |bin: usize| Covariance {
            acoustic: power(pauses.iter().map(|sums| sums.bins[bin].acoustic).sum()),
            contact: power(pauses.iter().map(|sums| sums.bins[bin].contact).sum()),
            cross: Complex64::ZERO,
        };
        (0..BINS).map(bin).collect()
    }

    /// How far the contact microphone's loudest moments lie above its quiet ones.
    pub fn contact_range(&self) -> Decibels {
        let step = |share| self.quietest(share).last().map_or(0, |(&step, _)| step);
        Decibels(f64::from(step(0.99) - step(0.1)) * LEVEL_STEP.0)
    }

    /// The transfer function from the speech in the air to the contact microphone, in each bin.
    pub fn transfer_function(&self, noise: &[Covariance]) -> Vec<Complex64> {
        self.whole.mean().iter().zip(noise).map(|(noisy, &noise)| noisy.transfer_function(noise)).collect()
    }
}
