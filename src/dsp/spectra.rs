//! Short spectra of a row at the analysis rate, in bands that vector instructions can chew on.

use std::f64::consts::TAU;
use std::sync::{Arc, LazyLock};

use realfft::num_complex::{Complex32, Complex64};
use realfft::{RealFftPlanner, RealToComplex};

use super::{ANALYSIS_RATE, hann, vectorised};

/// 43 ms: longer than a rig's echoes, shorter than a gust or a syllable. Frames do not overlap.
pub const FRAME: usize = 1024;
/// 375 Hz: enough bins to estimate the noise in a single frame.
pub(super) const BAND_BINS: usize = 16;
/// From 375 Hz, below which there is little but wind, to 10.9 kHz.
pub(super) const BANDS: usize = 28;
pub(super) const FIRST_BIN: usize = BAND_BINS;
/// The window makes neighbouring bins alike, which raises the variance of their sum by this much.
pub(super) const BIN_OVERLAP: f64 = 1.25;

static TRANSFORM: LazyLock<Arc<dyn RealToComplex<f32>>> =
    LazyLock::new(|| RealFftPlanner::new().plan_fft_forward(FRAME));
/// Flat in its middle half, so that most of each frame counts.
static WINDOW: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let edges = hann(FRAME / 2);
    [&edges[..FRAME / 4], &[1.0; FRAME / 2], &edges[FRAME / 4..]].concat()
});

/// The complex bins of one band.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Band {
    pub re: [f32; BAND_BINS],
    pub im: [f32; BAND_BINS],
}

impl Band {
    #[inline(always)]
    pub fn from_fn(bin: impl Fn(usize) -> Complex32) -> Self {
        let mut band = Self::default();
        for index in 0..BAND_BINS {
            Complex32 { re: band.re[index], im: band.im[index] } = bin(index);
        }
        band
    }

    #[inline(always)]
    pub fn bin(&self, index: usize) -> Complex32 {
        Complex32::new(self.re[index], self.im[index])
    }

    /// This band times the conjugate of `other`.
    #[inline(always)]
    pub fn against(&self, other: &Self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |index| self.bin(index) * other.bin(index).conj(),
        )
    }

    #[inline(always)]
    pub fn add_scaled(&mut self, scale: f32, other: &Self) {
        for index in 0..BAND_BINS {
            self.re[index] += scale * other.re[index];
            self.im[index] += scale * other.im[index];
        }
    }

    /// The mean of the bins' squared magnitudes.
    #[inline(always)]
    pub fn power(&self) -> f32 {
        let mut sums = [0.0; BAND_BINS / 2];
        for (index, sum) in sums.iter_mut().enumerate() {
            *sum = self.bin(index).norm_sqr() + self.bin(index + BAND_BINS / 2).norm_sqr();
        }
        sums.iter().sum::<f32>() / BAND_BINS as f32
    }
}

/// Radians per sample at a bin of a band, which may be fractional.
pub(super) fn angular_frequency(band: usize, bin: f64) -> f64 {
    TAU * ((FIRST_BIN + band * BAND_BINS) as f64 + bin) / FRAME as f64
}

/// Radians per sample in the middle of a band.
pub(super) fn band_frequency(band: usize) -> f64 {
    angular_frequency(band, (BAND_BINS - 1) as f64 / 2.0)
}

/// The spectrum of a delay by `lag` samples.
pub(super) fn delay(lag: f64) -> [Band; BANDS] {
    let per_bin = Complex64::cis(-TAU * lag / FRAME as f64);
    let mut turn = Complex64::cis(-angular_frequency(0, 0.0) * lag);
    let mut bands = [Band::default(); BANDS];
    for band in &mut bands {
        for bin in 0..BAND_BINS {
            (band.re[bin], band.im[bin]) = (turn.re as f32, turn.im as f32);
            turn *= per_bin;
        }
    }
    bands
}

/// The spectra of a row's whole frames.
pub struct Spectra {
    pub(super) frames: Vec<[Band; BANDS]>,
    /// The mean power of a bin in each band of each frame.
    pub(super) powers: Vec<[f32; BANDS]>,
}

impl Spectra {
    /// Bands above `bandwidth_hz` are left empty.
    pub fn of(row: &[f32], bandwidth_hz: f64) -> Self {
        let top_bin = (bandwidth_hz / ANALYSIS_RATE.hz() * FRAME as f64) as usize;
        let used = (top_bin.saturating_sub(FIRST_BIN) / BAND_BINS).min(BANDS);
        let count = row.len() / FRAME;
        let mut spectra =
            Self { frames: vec![[Band::default(); BANDS]; count], powers: vec![[0.0; BANDS]; count] };
        let (transform, window) = (&*TRANSFORM, &*WINDOW);
        let (mut input, mut bins, mut scratch) =
            (transform.make_input_vec(), transform.make_output_vec(), transform.make_scratch_vec());
        vectorised(
            #[inline(always)]
            || {
                for ((samples, bands), powers) in
                    row.chunks_exact(FRAME).zip(&mut spectra.frames).zip(&mut spectra.powers)
                {
                    for ((input, sample), weight) in input.iter_mut().zip(samples).zip(window) {
                        *input = sample * weight;
                    }
                    transform
                        .process_with_scratch(&mut input, &mut bins, &mut scratch)
                        .expect("the buffers are the transform's own");
                    let groups = &bins[FIRST_BIN..].as_chunks::<BAND_BINS>().0[..used];
                    for ((band, power), bins) in bands.iter_mut().zip(powers).zip(groups) {
                        *band = Band::from_fn(
                            #[inline(always)]
                            |index| bins[index],
                        );
                        *power = band.power();
                    }
                }
            },
        );
        spectra
    }

    /// How many frames there are.
    pub fn frame_count(&self) -> usize {
        self.frames.len()
    }
}
