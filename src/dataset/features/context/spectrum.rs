//! What each frame's spectrum shows: band levels, the valleys between harmonics, and the pitch.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use realfft::num_complex::Complex32;
use realfft::{RealFftPlanner, RealToComplex};

use super::{FRAME, HOP, frame_count, sum_of_products};
use crate::dsp::hann;
use crate::dsp::lanes::ln;

/// Edges in bins of 23.4 Hz. Those from 8 to 31 are the label's.
pub const NARROW: [usize; 15] = [1, 3, 5, 8, 10, 13, 16, 20, 24, 31, 44, 64, 96, 144, 240];
/// About an octave each.
pub const WIDE: [usize; 8] = [1, 4, 8, 16, 31, 64, 128, 240];
/// The fine structure is kept for the bins below this, which is 3 kHz.
pub const FINE_BINS: usize = 128;
/// The harmonics of a pitch are sought in the label's bands, and in all that a voice fills.
pub const PITCH_BINS: [Range<usize>; 2] = [4..31, 4..100];
/// Periods in samples, of 500 down to 60 Hz.
const PERIODS: Range<usize> = 24..200;
const DECIBELS_PER_LN: f32 = 10.0 / std::f32::consts::LN_10;
/// A bin's fine structure is its level against the bins this near.
const NEIGHBOURS: usize = 4;
/// The deep nulls of a noisy spectrum are chance, so the fine structure stops this far down.
const DEEPEST_NULL_DB: f32 = -10.0;

static TRANSFORM: LazyLock<PowerSpectrum> = LazyLock::new(|| PowerSpectrum::new(FRAME));

/// A Hann-windowed transform of one size.
pub struct PowerSpectrum {
    window: Vec<f32>,
    transform: Arc<dyn RealToComplex<f32>>,
}

/// The buffers in which one thread transforms.
pub struct Workspace<'a> {
    of: &'a PowerSpectrum,
    input: Vec<f32>,
    bins: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl PowerSpectrum {
    pub fn new(size: usize) -> Self {
        Self { window: hann(size), transform: RealFftPlanner::new().plan_fft_forward(size) }
    }

    pub fn workspace(&self) -> Workspace<'_> {
        let Self { transform, .. } = self;
        let (input, bins) = (transform.make_input_vec(), transform.make_output_vec());
        Workspace { of: self, input, bins, scratch: transform.make_scratch_vec() }
    }
}

impl Workspace<'_> {
    #[inline(always)]
    fn transform(&mut self) {
        (self.of.transform.process_with_scratch(&mut self.input, &mut self.bins, &mut self.scratch))
            .expect("the plan made its own buffers");
    }

    /// Fills `powers` with the first bins' powers. Only bin 0 holds an offset. `sound` is padded with silence.
    #[inline(always)]
    pub fn powers(&mut self, sound: &[f32], powers: &mut [f32]) {
        self.input[sound.len()..].fill(0.0);
        for ((input, sample), weight) in self.input.iter_mut().zip(sound).zip(&self.of.window) {
            *input = sample * weight;
        }
        self.transform();
        self.bins[1].re += self.bins[0].re / 2.0;
        powers.iter_mut().zip(&self.bins).for_each(|(power, bin)| *power = bin.norm_sqr());
    }

    /// How well evenly spaced harmonics fit the `fine` structure in `bins`, from 0 to 1.
    #[inline(always)]
    fn pitch(&mut self, fine: &[f32], bins: Range<usize>) -> f32 {
        let own = &fine[bins.clone()];
        self.input.fill(0.0);
        self.input[bins].copy_from_slice(own);
        self.transform();
        let best = self.bins[PERIODS].iter().fold(0.0, |best, bin| if bin.re > best { bin.re } else { best });
        best / (sum_of_products(own, own) * own.len() as f32 + 1e-3).sqrt()
    }
}

/// A track for each band, with a value for each frame. Levels are in decibels.
#[derive(Default)]
pub struct Spectra {
    /// Of all bins but the offset.
    pub total: Vec<f32>,
    pub offset: Vec<f32>,
    pub narrow: [Vec<f32>; NARROW.len() - 1],
    pub wide: [Vec<f32>; WIDE.len() - 1],
    /// What a wide band's level would be if all its bins had their mean level. Harmonics barely lift it.
    pub valleys: [Vec<f32>; WIDE.len() - 1],
    pub pitch: [Vec<f32>; PITCH_BINS.len()],
    pub fine: Vec<[f32; FINE_BINS]>,
}

#[inline(always)]
pub fn level(power: f32) -> f32 {
    DECIBELS_PER_LN * ln(power + 1e-36)
}

/// Fills `fine` with each of the `levels` against those within `reach`. The first has no structure.
#[inline(always)]
pub fn fine_structure(levels: &[f32], reach: usize, fine: &mut [f32]) {
    fine.fill(0.0);
    let inner = &mut fine[reach + 1..];
    for shift in 1..=2 * reach + 1 {
        inner.iter_mut().zip(&levels[shift..]).for_each(|(sum, level)| *sum += level);
    }
    let share = 1.0 / (2 * reach + 1) as f32;
    for (value, level) in inner.iter_mut().zip(&levels[reach + 1..]) {
        *value = (level - *value * share).max(DEEPEST_NULL_DB);
    }
    // Near the bottom the window narrows on both sides, so that a slope is still no structure.
    for bin in 2..=reach {
        let around = levels[1..2 * bin].iter().sum::<f32>() / (2 * bin - 1) as f32;
        fine[bin] = (levels[bin] - around).max(DEEPEST_NULL_DB);
    }
}

impl Spectra {
    #[inline(always)]
    pub fn of(sound: &[f32]) -> Self {
        const BINS: usize = WIDE[WIDE.len() - 1];
        let (mut all, mut work) = (Self::default(), TRANSFORM.workspace());
        let (mut powers, mut levels, mut fine) = ([0.0; BINS], [0.0; BINS], [0.0; FINE_BINS]);
        let sum = |values: &[f32]| sum_of_products(values, &[1.0; BINS][..values.len()]);
        for frame in 0..frame_count(sound) {
            work.powers(&sound[frame * HOP..][..FRAME], &mut powers);
            let total = sum(&powers[1..]);
            // What lies 100 dB down is rounding, which must not count as structure.
            levels.iter_mut().zip(&powers).for_each(|(own, power)| *own = level(power + 1e-10 * total));
            all.total.push(level(total));
            all.offset.push(levels[0]);
            for (track, edges) in all.narrow.iter_mut().zip(NARROW.windows(2)) {
                track.push(level(sum(&powers[edges[0]..edges[1]])));
            }
            for (band, edges) in WIDE.windows(2).enumerate() {
                let (bins, count) = (edges[0]..edges[1], (edges[1] - edges[0]) as f32);
                all.wide[band].push(level(sum(&powers[bins.clone()])));
                all.valleys[band].push(sum(&levels[bins]) / count + level(count));
            }
            fine_structure(&levels, NEIGHBOURS, &mut fine);
            for (track, bins) in all.pitch.iter_mut().zip(PITCH_BINS) {
                track.push(work.pitch(&fine, bins));
            }
            all.fine.push(fine);
        }
        all
    }
}
