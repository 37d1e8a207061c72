//! The short-time Fourier transform in which all methods work: 32 ms frames at 16 kHz, half
//! overlapping, with a square-root Hann window on both sides.

use std::sync::Arc;

use realfft::num_complex::Complex32;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use crate::dsp::hann;
use crate::units::{Frames, SampleRate, Seconds};

pub(super) const RATE: SampleRate = SampleRate(16_000);
pub(super) const HOP: usize = 256;
pub(super) const BINS: usize = HOP + 1;
const SIZE: usize = 2 * HOP;

/// One frame of one channel.
pub(super) type Spectrum = [Complex32; BINS];

pub(super) fn energy(spectrum: &[Complex32]) -> f64 {
    spectrum.iter().map(|value| f64::from(value.norm_sqr())).sum()
}

/// The bin nearest to a frequency, or the last.
pub(super) fn bin_at(hz: f64) -> usize {
    ((hz * SIZE as f64 / RATE.hz()).round() as usize).min(BINS - 1)
}

/// How much sound a number of spectra stand for.
pub(super) fn duration_of(spectra: usize) -> Seconds {
    RATE.seconds(Frames((spectra * HOP) as u64))
}

fn window() -> Vec<f32> {
    hann(SIZE).into_iter().map(f32::sqrt).collect()
}

/// Cuts a stream into spectra. Both ends are padded, so every sample lies in two frames.
pub(super) struct Analyser {
    transform: Arc<dyn RealToComplex<f32>>,
    window: Vec<f32>,
    waiting: Vec<f32>,
}

impl Analyser {
    pub fn new() -> Self {
        Self {
            transform: RealFftPlanner::new().plan_fft_forward(SIZE),
            window: window(),
            waiting: vec![0.0; HOP],
        }
    }

    /// Appends to `out` the frames that `samples` complete.
    pub fn push(&mut self, samples: &[f32], out: &mut Vec<Spectrum>) {
        self.waiting.extend_from_slice(samples);
        let (mut scratch, mut used) = (self.transform.make_scratch_vec(), 0);
        for frame in self.waiting.windows(SIZE).step_by(HOP) {
            let mut windowed: [f32; SIZE] = std::array::from_fn(|n| frame[n] * self.window[n]);
            let mut spectrum = [Complex32::ZERO; BINS];
            (self.transform.process_with_scratch(&mut windowed, &mut spectrum, &mut scratch))
                .expect("the buffers have the transform's size");
            out.push(spectrum);
            used += HOP;
        }
        self.waiting.drain(..used);
    }

    pub fn finish(mut self, out: &mut Vec<Spectrum>) {
        self.push(&[0.0; SIZE - 1], out);
    }
}

/// Joins spectra into a stream again, in step with what the [`Analyser`] was given.
pub(super) struct Synthesiser {
    transform: Arc<dyn ComplexToReal<f32>>,
    window: Vec<f32>,
    /// The second half of the last frame; none before the first, whose first half is padding.
    tail: Option<[f32; HOP]>,
}

impl Synthesiser {
    pub fn new() -> Self {
        let window = window().into_iter().map(|weight| weight / SIZE as f32).collect();
        Self { transform: RealFftPlanner::new().plan_fft_inverse(SIZE), window, tail: None }
    }

    /// Appends to `out` the samples that `spectrum` completes.
    pub fn push(&mut self, mut spectrum: Spectrum, out: &mut Vec<f32>) {
        (spectrum[0].im, spectrum[BINS - 1].im) = (0.0, 0.0);
        let mut frame = [0.0; SIZE];
        self.transform.process(&mut spectrum, &mut frame).expect("the sizes fit, and the end bins are real");
        let windowed = |n: usize| frame[n] * self.window[n];
        if let Some(tail) = &self.tail {
            out.extend((0..HOP).map(|n| tail[n] + windowed(n)));
        }
        self.tail = Some(std::array::from_fn(|n| windowed(HOP + n)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(32))]
        #[test]
        fn any_signal_comes_back_whole_and_in_step(
            samples in prop::collection::vec(-1.0f32..1.0, 0..2000),
            block in 1usize..700,
        ) {
            let (mut analyser, mut spectra) = (Analyser::new(), Vec::new());
            samples.chunks(block).for_each(|block| analyser.push(block, &mut spectra));
            analyser.finish(&mut spectra);
            let (mut synthesiser, mut back) = (Synthesiser::new(), Vec::new());
            spectra.into_iter().for_each(|spectrum| synthesiser.push(spectrum, &mut back));
            prop_assert!(back.len() >= samples.len());
            prop_assert!(samples.iter().zip(&back).all(|(a, b)| (a - b).abs() < 1e-5));
        }
    }
}
