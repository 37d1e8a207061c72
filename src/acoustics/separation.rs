//! Taking the programme out of the exposed microphones' sound.

use std::f32::consts::PI;

use anyhow::Result;
use rayon::prelude::*;
use realfft::num_complex::Complex32;

use super::response::impulse_response;
use super::{Response, Twins};
use crate::dsp::{Filter, Fourier, vectorised};

/// One exposed microphone's sound, in two parts that add up to it.
pub struct Separated {
    /// What its twin does not hear: the wind, and a [`Floor`](super::Floor).
    pub wind: Vec<f32>,
    /// What its twin hears too, as this microphone heard it.
    pub programme: Vec<f32>,
}

/// Filters the shielded sound by a [`Response`], by overlap-save. Any number of threads may use it.
pub struct Separator {
    latencies: Vec<i64>,
    /// For each microphone; each is delayed by half a block.
    filters: Vec<Filter>,
    fourier: Fourier,
}

impl Separator {
    pub fn new(response: &Response) -> Self {
        let taps = response.transform.size();
        let fourier = Fourier::new(2 * taps);
        // Its ends fade, so that a poorly known bin does not ring into distant ones.
        let fade = |index: usize| {
            0.5 - 0.5 * (PI * ((4 * index.min(taps - index)) as f32 / taps as f32).min(1.0)).cos()
        };
        let fades: Vec<f32> = (0..taps).map(fade).collect();
        let filter = |bins: &Vec<Complex32>| {
            let (mut filter, mut fourier) = (impulse_response(bins), fourier.clone());
            filter.rotate_right(taps / 2);
            fourier
                .input()
                .iter_mut()
                .zip(filter.iter().zip(&fades))
                .for_each(|(out, (tap, fade))| *out = tap * fade);
            fourier.make_filter()
        };
        Self {
            latencies: response.latencies.clone(),
            filters: response.bins.par_iter().map(filter).collect(),
            fourier,
        }
    }

    /// Sound is separated in blocks of so many samples, so whole multiples waste no work.
    pub fn block(&self) -> usize {
        self.fourier.size() / 2
    }

    /// `count` samples of each exposed microphone from sample `first`. The `twins` are those that
    /// the response was learnt from.
    pub fn separate(&self, twins: &Twins, first: i64, count: usize) -> Result<Vec<Separated>> {
        let block = self.block();
        let length = count.next_multiple_of(block) + block;
        let shielded = twins.read_shielded(first - block as i64 / 2, length, &self.latencies)?;
        let (mut fourier, mut separated) = (self.fourier.clone(), Vec::new());
        for (mic, (mut wind, filter)) in
            twins.exposed.read(first, count)?.into_iter().zip(&self.filters).enumerate()
        {
            let mut programme = Vec::with_capacity(count);
            for start in (0..count).step_by(block) {
                let (input, heard) = (fourier.input(), &shielded.for_mic(mic)[start..]);
                vectorised(
                    #[inline(always)]
                    || {
                        // One number that is no sound must not spoil the second around it.
                        for (out, &sample) in input.iter_mut().zip(heard) {
                            *out = if sample.abs() < 1e6 { sample } else { 0.0 };
                        }
                    },
                );
                let filtered = &fourier.filter(filter)[block..][..block.min(count - start)];
                wind[start..].iter_mut().zip(filtered).for_each(|(sound, programme)| *sound -= programme);
                programme.extend_from_slice(filtered);
            }
            separated.push(Separated { wind, programme });
        }
        Ok(separated)
    }
}
