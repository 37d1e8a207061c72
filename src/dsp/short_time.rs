//! Hann-windowed spectra of one channel at a time.

use std::ops::Range;
use std::sync::Arc;

use realfft::num_complex::Complex32;

use super::{Fourier, LANES, Lanes, hann, mean_square, vectorised};
use crate::units::SampleRate;

/// Transforms frames of one size, scaled so that the bins' powers add up to the frame's mean square.
/// Each thread needs a clone of its own.
#[derive(Clone)]
pub struct ShortTime {
    rate: SampleRate,
    window: Arc<[f32]>,
    fourier: Fourier,
}

impl ShortTime {
    pub fn new(size: usize, rate: SampleRate) -> Self {
        let window = hann(size);
        let scale = ((2.0 / mean_square(&window)).sqrt() / size as f64) as f32;
        let window = window.iter().map(|weight| weight * scale).collect();
        Self { rate, window, fourier: Fourier::new(size) }
    }

    /// The length of a frame in samples.
    pub fn size(&self) -> usize {
        self.window.len()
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
        let (samples, window, frame) = (&samples[..self.window.len()], &*self.window, self.fourier.input());
        vectorised(
            #[inline(always)]
            || {
                for ((out, sample), weight) in frame.iter_mut().zip(samples).zip(window) {
                    *out = sample * weight;
                }
            },
        );
        self.fourier.spectrum(bins);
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

    #[inline(always)]
    pub fn of(first: &[Complex32], second: &[Complex32]) -> Self {
        // Sums in separate lanes vectorise. Each two lanes are the parts of one bin.
        let (first, second) = (first.as_chunks::<{ LANES / 2 }>(), second.as_chunks::<{ LANES / 2 }>());
        let mut sums = [[0.0; LANES]; 4];
        for (&a, &b) in first.0.iter().zip(second.0) {
            let (a, b): (Lanes, Lanes) = (bytemuck::cast(a), bytemuck::cast(b));
            for lane in 0..LANES {
                sums[0][lane] += a[lane] * a[lane];
                sums[1][lane] += b[lane] * b[lane];
                sums[2][lane] += a[lane] * b[lane];
                sums[3][lane] += a[lane] * b[lane ^ 1];
            }
        }
        // Were the compiler to see how the lanes are joined, it would shuffle them inside the loop.
        let [a, b, re, im] =
            std::hint::black_box(sums).map(|l| [l[0] + l[4] + (l[2] + l[6]), l[1] + l[5] + (l[3] + l[7])]);
        let mut all = Self {
            first: a[0] + a[1],
            second: b[0] + b[1],
            cross: Complex32::new(re[0] + re[1], im[1] - im[0]),
        };
        for (a, b) in first.1.iter().zip(second.1) {
            all.first += a.norm_sqr();
            all.second += b.norm_sqr();
            all.cross += a * b.conj();
        }
        all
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
