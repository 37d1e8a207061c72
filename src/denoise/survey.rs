//! A first pass over a recording, for the statistics that hold for all of it.
//!
//! Memory does not grow with its length.

use std::collections::{BTreeMap, VecDeque};

use anyhow::Result;
use realfft::num_complex::Complex64;

use super::covariance::{Covariance, CovarianceSums};
use super::input::Facts;
use super::pauses::{MeanNoise, Pauses, SMOOTHED_FRAMES, voice_energy};
use super::spectrum::{Spectrum, duration_of, energy};
use super::swap::BothOrders;
use super::unheard::{Unheard, Watch, without_contact};
use super::{Pair, PairFile};
use crate::progress::Progress;
use crate::units::Decibels;

const LEVEL_STEP: Decibels = Decibels(0.25);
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

    /// How many frames the recording has.
    pub fn seen(&self) -> usize {
        self.seen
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
    /// How many frames have digital silence on the contact microphone alone.
    pub dropouts: usize,
    /// The mean of the noise in the pauses.
    pub noise: Vec<Covariance>,
    /// Ready for the second pass.
    pub pauses: Pauses,
    /// Where the contact microphone misses a voice.
    pub unheard: Unheard,
    /// Whether the wind is on the contact channel, and the other is the clearer.
    pub looks_swapped: bool,
    /// Of the frames in which both microphones work.
    working: CovarianceSums,
    /// How many frames the contact microphone has at each level, in steps.
    by_level: BTreeMap<i32, u64>,
}

/// The statistics that a contact microphone would spoil while it is loose or has dropped out.
struct Working {
    sums: CovarianceSums,
    noise: MeanNoise,
    unheard: Unheard,
    seen: usize,
}

impl Working {
    fn add(&mut self, (mut frame, is_unheard): (Pair<Spectrum>, bool)) {
        if is_unheard {
            self.unheard.add(self.seen);
            frame = without_contact(&frame);
        }
        if voice_energy(&frame) > 0.0 && energy(&frame.acoustic) > 0.0 {
            self.sums.add(&frame);
        }
        self.noise.add(&frame);
        self.seen += 1;
    }
}

impl Survey {
    pub fn of(file: &PairFile, progress: &dyn Progress) -> Result<Self> {
        let mut excerpt = Excerpt { frames: Vec::new(), stride: 1, seen: 0 };
        let (mut whole, mut by_level) = (CovarianceSums::default(), BTreeMap::new());
        let (mut recent, mut dropouts) = (VecDeque::new(), 0);
        let (mut watch, mut orders) = (Watch::new(), BothOrders::new());
        let mut working = Working {
            sums: CovarianceSums::default(),
            noise: MeanNoise::new(),
            unheard: Unheard::default(),
            seen: 0,
        };
        let facts = file.read(progress, |block| {
            for frame in block.pairs() {
                excerpt.add(&frame);
                orders.add(&frame);
                watch.push(&frame).into_iter().for_each(|judged| working.add(judged));
                let (voice, air) = (voice_energy(&frame), energy(&frame.acoustic));
                if voice > 0.0 || air > 0.0 {
                    whole.add(&frame);
                }
                dropouts += usize::from(voice == 0.0 && air > 0.0);
                if voice == 0.0 || air == 0.0 {
                    recent.clear();
                    continue;
                }
                recent.push_back(voice);
                if recent.len() == SMOOTHED_FRAMES {
                    let level = Decibels::from_power_ratio(recent.iter().sum());
                    *by_level.entry((level.0 / LEVEL_STEP.0) as i32).or_default() += 1;
                    recent.pop_front();
                }
            }
            Ok(())
        })?;
        std::iter::from_fn(|| watch.pop()).for_each(|judged| working.add(judged));
        let Working { sums: working, noise, unheard, seen } = working;
        let ((noise, pauses), looks_swapped) =
            (noise.finish(), orders.look_swapped(&whole.mean(), duration_of(seen)));
        Ok(Self { facts, whole, excerpt, dropouts, noise, pauses, unheard, looks_swapped, working, by_level })
    }

    /// How far the contact microphone's loudest moments lie above its quiet ones.
    pub fn contact_range(&self) -> Decibels {
        let step = |share: f64| {
            let mut wanted = share * self.by_level.values().sum::<u64>() as f64;
            let reaches = |(_, count): &(&i32, &u64)| {
                wanted -= **count as f64;
                wanted <= 0.0
            };
            self.by_level.iter().find(reaches).map_or(0, |(&step, _)| step)
        };
        Decibels(f64::from(step(0.99) - step(0.1)) * LEVEL_STEP.0)
    }

    /// The transfer function from the speech in the air to the contact microphone, in each bin.
    pub fn transfer_function(&self, noise: &[Covariance]) -> Vec<Complex64> {
        self.working.mean().iter().zip(noise).map(|(noisy, &noise)| noisy.transfer_function(noise)).collect()
    }
}
