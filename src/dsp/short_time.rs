//! Hann-windowed spectra of one channel at a time.

use std::ops::Range;
use std::sync::Arc;

use realfft::num_complex::Complex32;
use realfft::{RealFftPlanner, RealToComplex};

use super::{hann, mean_square};
use crate::units::SampleRate;

/// Transforms frames of one size, scaled so that the bins' powers add up to the frame's mean square.
/// Each thread needs a clone of its own.
#[derive(Clone)]
pub struct ShortTime {
    rate: SampleRate,
    window: Arc<[f32]>,
    transform: Arc<dyn RealToComplex<f32>>,
    frame: Vec<f32>,
    scratch: Vec<Complex32>,
}

impl ShortTime {
    pub fn new(size: usize, rate: SampleRate) -> Self {
        let (window, transform) = (hann(size), RealFftPlanner::new().plan_fft_forward(size));
        let scale = ((2.0 / mean_square(&window)).sqrt() / size as f64) as f32;
        let window = window.iter().map(|weight| weight * scale).collect();
        Self { rate, window, frame: vec![0.0; size], scratch: transform.make_scratch_vec(), transform }
    }

    /// The length of a frame in samples.
    pub fn size(&self) -> usize {
        self.frame.len()
    }

    pub fn bin_hz(&self) -> f64 {
        self.rate.hz() / self.size() as f64
    }

    /// The bins whose centres lie in `hz`.
    pub fn bins(&self, hz: Range<f64>) -> Range<usize> {
        let bin = |hz: f64| ((hz / self.bin_hz()).ceil() as usize).min(self.size() / 2 + 1);
        bin(hz.start)..bin(hz.end)
    }

    /// Puts the spectrum of the frame with which `samples` begin into `bins`.
    pub fn of(&mut self, samples: &[f32], bins: &mut Vec<Complex32>) {
        let size = self.size();
        for ((out, sample), weight) in self.frame.iter_mut().zip(&samples[..size]).zip(&*self.window) {
            *out = sample * weight;
        }
        bins.resize(size / 2 + 1, Complex32::ZERO);
        self.transform
            .process_with_scratch(&mut self.frame, bins, &mut self.scratch)
            .expect("the buffers were made for this transform");
    }
}

/// The powers of two spectra over the same bins, and the sum of the first times the second's conjugate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Products {
    pub first: f32,
    pub second: f32,
    pub cross: Complex32,
}

impl Products {
    /// Under a Hann window, so many neighbouring bins of noise count as one independent value.
    pub const BINS_PER_VALUE: f32 = 35.0 / 18.0;

    #[inline]
    pub fn of(first: &[Complex32], second: &[Complex32]) -> Self {
        // Sums in separate lanes vectorise.
        const SIDE_BY_SIDE: usize = 8;
        let mut sums = [[0.0; SIDE_BY_SIDE]; 4];
        let mut add = |lane: usize, a: Complex32, b: Complex32| {
            sums[0][lane] += a.norm_sqr();
            sums[1][lane] += b.norm_sqr();
            sums[2][lane] += a.re * b.re + a.im * b.im;
            sums[3][lane] += a.im * b.re - a.re * b.im;
        };
        let (first, second) = (first.as_chunks::<SIDE_BY_SIDE>(), second.as_chunks::<SIDE_BY_SIDE>());
        for (a, b) in first.0.iter().zip(second.0) {
            (0..SIDE_BY_SIDE).for_each(|lane| add(lane, a[lane], b[lane]));
        }
        first.1.iter().zip(second.1).for_each(|(&a, &b)| add(0, a, b));
        let [first, second, re, im] = sums.map(|lanes| lanes.iter().sum());
        Self { first, second, cross: Complex32::new(re, im) }
    }

    /// The factor on the second that comes closest to the first.
    pub fn factor(self) -> Complex32 {
        if self.second > f32::MIN_POSITIVE { self.cross / self.second } else { Complex32::ZERO }
    }

    /// The power of the first that no such factor explains.
    pub fn unexplained(self) -> f32 {
        (self.first - (self.factor() * self.cross.conj()).re).max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bins_of_a_sine_add_up_to_its_mean_square() {
        let mut transform = ShortTime::new(1024, SampleRate(8000));
        let sine: Vec<f32> = (0..1024).map(|n| 0.5 * (0.77 * n as f32).sin()).collect();
        let mut bins = Vec::new();
        transform.of(&sine, &mut bins);
        let near = &bins[transform.bins(900.0..1060.0)];
        assert!((Products::of(near, near).first - 0.125).abs() < 1e-4);
        assert!(Products::of(near, near).unexplained() < 1e-6);
    }
}
