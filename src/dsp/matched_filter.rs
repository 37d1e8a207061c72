//! Finding a short sound in a few seconds of noise, to the nearest sample.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use realfft::num_complex::Complex32;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use super::{ANALYSIS_RATE, mean_square};

/// The most samples that are searched at a time: 2.7 s at the analysis rate.
pub const SEARCH_WINDOW: usize = 1 << 16;
/// 20 ms: a gust or a clipped stretch is turned down to the level of its surroundings.
const LEVEL_BLOCK: usize = 480;
const COLOUR_BINS: usize = 256;

static FORWARD: LazyLock<Arc<dyn RealToComplex<f32>>> =
    LazyLock::new(|| RealFftPlanner::new().plan_fft_forward(SEARCH_WINDOW));
static INVERSE: LazyLock<Arc<dyn ComplexToReal<f32>>> =
    LazyLock::new(|| RealFftPlanner::new().plan_fft_inverse(SEARCH_WINDOW));

/// Where a pattern fits best.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Match {
    /// The sample at which it starts.
    pub start: usize,
    /// The peak's height in standard deviations. Noise alone reaches 5 in a window, and 7 in days.
    pub score: f64,
}

/// The spectrum of a row whose level has been evened out over both time and frequency.
pub struct Whitened {
    bins: Vec<Complex32>,
    length: usize,
    /// The samples that were not silent.
    sounding: usize,
}

impl Whitened {
    /// Keeps the band `band_hz` of a row of at most [`SEARCH_WINDOW`] samples.
    pub fn new(row: &[f32], band_hz: Range<f64>) -> Self {
        let floor = 1e-3 * mean_square(row) + 1e-24;
        let (mut level, mut sounding) = (Vec::with_capacity(SEARCH_WINDOW), 0);
        for block in row.chunks(LEVEL_BLOCK) {
            let power = mean_square(block);
            sounding += (block.len() as f64 * power / (power + floor)) as usize;
            let gain = (power + floor).sqrt().recip() as f32;
            level.extend(block.iter().map(|sample| sample * gain));
        }
        level.resize(SEARCH_WINDOW, 0.0);
        let mut bins = FORWARD.make_output_vec();
        FORWARD.process(&mut level, &mut bins).expect("the buffers are the transform's own");

        let bin =
            |hz: f64| ((hz / ANALYSIS_RATE.hz() * SEARCH_WINDOW as f64) as usize).clamp(1, SEARCH_WINDOW / 2);
        let band = bin(band_hz.start)..bin(band_hz.end.max(band_hz.start));
        bins[..band.start].fill(Complex32::default());
        bins[band.end..].fill(Complex32::default());
        for group in bins[band].chunks_mut(COLOUR_BINS) {
            let gain = (group.iter().map(Complex32::norm_sqr).sum::<f32>() / group.len() as f32 + 1e-6)
                .sqrt()
                .recip();
            group.iter_mut().for_each(|bin| *bin *= gain);
        }
        Self { bins, length: row.len(), sounding }
    }

    /// Where `pattern`, or its inverse, fits best with its start among `starts`.
    pub fn find(&self, pattern: &Self, starts: Range<usize>) -> Match {
        let mut product: Vec<_> =
            self.bins.iter().zip(&pattern.bins).map(|(own, other)| own * other.conj()).collect();
        let mut correlation = INVERSE.make_output_vec();
        INVERSE.process(&mut product, &mut correlation).expect("the buffers are the transform's own");
        // Where the row is silent the correlation is too, which must not pass for low noise.
        let live = self.sounding.max(pattern.sounding).clamp(1, SEARCH_WINDOW);
        let deviation = (mean_square(&correlation) * SEARCH_WINDOW as f64 / live as f64).sqrt();
        let end = starts.end.min((self.length + 1).saturating_sub(pattern.length));
        let heights = correlation.get(starts.start..end).unwrap_or_default();
        // The bit patterns of magnitudes sort as the magnitudes do, and integer maxima vectorise.
        let top = heights.iter().map(|height| height.abs().to_bits()).max().unwrap_or(0);
        let index = heights.iter().position(|height| height.abs().to_bits() == top).unwrap_or(0);
        Match { start: starts.start + index, score: f64::from(f32::from_bits(top)) / (deviation + 1e-30) }
    }
}
