//! A pass over a recording, for the statistics that hold for all of it.
//!
//! Memory does not grow with its length.

use anyhow::Result;
use realfft::num_complex::Complex64;

use super::covariance::{Covariance, CovarianceSums};
use super::input::Facts;
use super::lag::Lag;
use super::order::{Order, Syllables};
use super::spectrum::{HOP, Spectrum, energy};
use super::{Pair, PairFile};
use crate::progress::Progress;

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

    /// No more than a quarter of the recording, so that work on them adds little to that on all of it.
    pub fn at_most_a_quarter(&self) -> Vec<Pair<Spectrum>> {
        self.frames.iter().step_by(4usize.div_ceil(self.stride)).copied().collect()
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
    pub order: Order,
    /// Of the frames in which neither microphone has digital silence.
    working: CovarianceSums,
}

impl Survey {
    pub fn of(file: &PairFile, lag: Lag, progress: &dyn Progress) -> Result<Self> {
        let mut excerpt = Excerpt { frames: Vec::new(), stride: 1, seen: 0 };
        let (mut whole, mut working) = (CovarianceSums::default(), CovarianceSums::default());
        let (mut syllables, mut dropouts) = (Syllables::new(), 0usize);
        let facts = file.read(lag, progress, |block| {
            for frame in block.pairs() {
                excerpt.add(&frame);
                syllables.add(&frame);
                let (air, body) = (energy(&frame.acoustic) > 0.0, energy(&frame.contact) > 0.0);
                if air || body {
                    whole.add(&frame);
                }
                if air && body {
                    working.add(&frame);
                }
                dropouts += usize::from(air && !body);
            }
            Ok(())
        })?;
        // Moving the contact channel leaves a silence at one end, which is no fault of its cable.
        let dropouts = dropouts.saturating_sub(lag.0.unsigned_abs() / HOP);
        let order = syllables.order(&excerpt.frames);
        Ok(Self { facts, whole, excerpt, dropouts, order, working })
    }

    /// The transfer function from the speech in the air to the contact microphone, in each bin.
    pub fn transfer_function(&self, noise: &[Covariance]) -> Vec<Complex64> {
        self.working.mean().iter().zip(noise).map(|(noisy, &noise)| noisy.transfer_function(noise)).collect()
    }
}
