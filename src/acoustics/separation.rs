//! Taking the programme out of the exposed microphones' sound.

use std::f32::consts::PI;
use std::sync::Arc;

use anyhow::Result;
use realfft::num_complex::Complex32;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use super::response::impulse_response;
use super::{Response, Twins};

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
    /// For each microphone, the spectrum of its filter, which is delayed by half a block.
    filters: Vec<Vec<Complex32>>,
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
}

impl Separator {
    pub fn new(response: &Response) -> Self {
        let (taps, mut planner) = (response.transform.size(), RealFftPlanner::new());
        let (forward, inverse) = (planner.plan_fft_forward(2 * taps), planner.plan_fft_inverse(2 * taps));
        let filter = |bins: &Vec<Complex32>| {
            let mut filter = impulse_response(bins);
            filter.rotate_right(taps / 2);
            // Its ends fade, so that a poorly known bin does not ring into distant ones.
            for (index, tap) in filter.iter_mut().enumerate() {
                let inward = (4 * index.min(taps - index)) as f32 / taps as f32;
                *tap *= (0.5 - 0.5 * (PI * inward.min(1.0)).cos()) / (2 * taps) as f32;
            }
            filter.resize(2 * taps, 0.0);
            let mut spectrum = forward.make_output_vec();
            forward.process(&mut filter, &mut spectrum).expect("the buffers were made for this transform");
            spectrum
        };
        let filters = response.bins.iter().map(filter).collect();
        Self { latencies: response.latencies.clone(), filters, forward, inverse }
    }

    /// Sound is separated in blocks of so many samples, so whole multiples waste no work.
    pub fn block(&self) -> usize {
        self.forward.len() / 2
    }

    /// `count` samples of each exposed microphone from sample `first`. The `twins` are those that
    /// the response was learnt from.
    pub fn separate(&self, twins: &Twins, first: i64, count: usize) -> Result<Vec<Separated>> {
        let block = self.block();
        let length = count.next_multiple_of(block) + block;
        let shielded = twins.read_shielded(first - block as i64 / 2, length, &self.latencies)?;
        let (mut samples, mut spectrum) = (self.forward.make_input_vec(), self.forward.make_output_vec());
        let mut scratch =
            vec![Complex32::ZERO; self.forward.get_scratch_len().max(self.inverse.get_scratch_len())];
        let mut separated = Vec::new();
        for (mic, (mut wind, filter)) in
            twins.exposed.read(first, count)?.into_iter().zip(&self.filters).enumerate()
        {
            let mut programme = Vec::with_capacity(count);
            for start in (0..count).step_by(block) {
                // One number that is no sound must not spoil the second around it.
                for (out, &sample) in samples.iter_mut().zip(&shielded.for_mic(mic)[start..]) {
                    *out = if sample.abs() < 1e6 { sample } else { 0.0 };
                }
                self.forward.process_with_scratch(&mut samples, &mut spectrum, &mut scratch)?;
                spectrum.iter_mut().zip(filter).for_each(|(bin, factor)| *bin *= factor);
                self.inverse.process_with_scratch(&mut spectrum, &mut samples, &mut scratch)?;
                programme.extend_from_slice(&samples[block..][..block.min(count - start)]);
            }
            wind.iter_mut().zip(&programme).for_each(|(sound, programme)| *sound -= programme);
            separated.push(Separated { wind, programme });
        }
        Ok(separated)
    }
}
