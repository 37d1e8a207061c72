//! A first pass over a recording, for the statistics that hold for all of it.
//!
//! Nothing is estimated block by block, so the output has no seams. Memory does not grow with length.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use anyhow::Result;
use indicatif::ProgressBar;
use realfft::num_complex::Complex64;

use super::covariance::{Covariance, CovarianceSums};
use super::input::Facts;
use super::spectrum::{Spectrum, energy};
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

pub(super) struct Survey {
    pub facts: Facts,
    /// Of all frames but digital silence.
    pub whole: CovarianceSums,
    pub excerpt: Excerpt,
    /// The same frames by the contact microphone's level, in steps.
    by_level: BTreeMap<i32, CovarianceSums>,
}

impl Survey {
    pub fn of(file: &PairFile, progress: &ProgressBar) -> Result<Self> {
        let mut excerpt = Excerpt { frames: Vec::new(), stride: 1, seen: 0 };
        let (mut whole, mut by_level) = (CovarianceSums::default(), BTreeMap::<_, CovarianceSums>::new());
        let mut recent = VecDeque::new();
        let facts = file.read(progress, |block| {
            for frame in block.pairs() {
                excerpt.add(&frame);
                let voice = energy(&frame.contact[VOICE_BINS]);
                if voice > 0.0 || energy(&frame.acoustic) > 0.0 {
                    whole.add(&frame);
                }
                // Lost audio is digital silence, which would pass for the quietest of pauses.
                if voice == 0.0 {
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
        Ok(Self { facts, whole, excerpt, by_level })
    }

    /// The levels, from the quietest up, that hold a `share` of the frames.
    fn quietest(&self, share: f64) -> impl Iterator<Item = (&i32, &CovarianceSums)> {
        let mut wanted = share * self.by_level.values().map(|sums| sums.count).sum::<u64>() as f64;
        self.by_level.iter().take_while(move |(_, sums)| {
            let needed = wanted > 0.0;
            wanted -= sums.count as f64;
            needed
        })
    }

    /// The noise's covariance, from the pauses in the speech, with the two noises taken as unrelated.
    pub fn noise_in_pauses(&self) -> Vec<Covariance> {
        let mut pauses = CovarianceSums::default();
        self.quietest(PAUSE_SHARE).for_each(|(_, sums)| pauses.merge(sums));
        pauses.mean().into_iter().map(|bin| Covariance { cross: Complex64::ZERO, ..bin }).collect()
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
