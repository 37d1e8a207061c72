//! The delay between two recordings of one sound, by generalised cross-correlation (Knapp and
//! Carter, 1976), with weights that follow the noise from frame to frame.

use std::sync::{Arc, LazyLock};

use realfft::num_complex::Complex32;
use realfft::{ComplexToReal, RealFftPlanner};

use super::spectra::{
    BAND_BINS, BANDS, BIN_OVERLAP, Band, FIRST_BIN, angular_frequency, band_frequency, delay,
};
use super::{FRAME, Response, Spectra, vectorised};

/// Keeps digital silence from dividing by zero; it is far below any converter's noise.
pub(super) const TINY_POWER: f32 = 1e-18;
/// A frame 30 dB under the mean is a pause.
const PAUSE_SHARE: f32 = 1e-3;
const OVERSAMPLING: usize = 2;
/// Lobes within a millisecond of the peak come from a narrow spectrum, farther ones from tones.
const NEAR_SAMPLES: f64 = 24.0;

static INVERSE: LazyLock<Arc<dyn ComplexToReal<f32>>> =
    LazyLock::new(|| RealFftPlanner::new().plan_fft_inverse(OVERSAMPLING * FRAME));

/// Whether the second recording may be upside down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Polarity {
    /// It is known not to be.
    Upright,
    /// Look for troughs too.
    Unknown,
}

/// The best delay. Lags are in samples at the analysis rate, positive when the second is later.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Peak {
    /// The delay in the middle of the rows.
    pub lag: f64,
    /// Its standard error.
    pub lag_error: f64,
    /// The peak's height, in standard deviations of what unrelated sound would give.
    pub score: f64,
    /// Whether it is a trough.
    pub inverted: bool,
    /// The sample of the rows about which the evidence is centred.
    pub centre: f64,
    near_rival: f64,
    far_rival: f64,
}

impl Peak {
    /// Whether the peak is beyond doubt with no help from elsewhere: too high for noise, far
    /// likelier than the next lobe, and not one of a tone's many.
    pub fn is_clear(&self) -> bool {
        self.score > 6.5
            && self.score.powi(2) - self.near_rival.powi(2) > 20.0
            && self.far_rival < 0.75 * self.score
    }
}

/// The weighted cross-spectrum of each frame, summed over pairs of microphones.
pub struct CrossSpectrum {
    pub(super) frames: Vec<[Band; BANDS]>,
    /// For each frame, the energy that [`Self::add`] was given of the first recording.
    energies: Vec<f32>,
}

impl CrossSpectrum {
    /// The largest lag that is searched; frames overlap too little beyond it.
    pub const MAX_LAG: f64 = (FRAME / 4) as f64;

    /// An empty sum, for [`Self::add`].
    pub fn new(frames: usize) -> Self {
        Self { frames: vec![[Band::default(); BANDS]; frames], energies: vec![0.0; frames] }
    }

    /// The mean energy of a frame of the first recording, on an arbitrary scale.
    pub fn loudness(&self) -> f64 {
        f64::from(self.energies.iter().sum::<f32>()) / self.energies.len() as f64
    }

    /// Each frame by itself.
    pub fn frames(&self) -> impl Iterator<Item = Self> {
        let own = |(&bands, &energy)| Self { frames: vec![bands], energies: vec![energy] };
        self.frames.iter().zip(&self.energies).map(own)
    }

    /// As if the second recording were upside down.
    pub fn invert(&mut self) {
        self.frames
            .as_flattened_mut()
            .iter_mut()
            .for_each(|band| *band = Band::from_fn(|bin| -band.bin(bin)));
    }

    /// For two microphones of which nothing is known: both are whitened. Pauses count for less, or
    /// their noise would bury a short sound.
    pub fn blind(first: &Spectra, second: &Spectra) -> Self {
        let joint =
            |frame: usize, band: usize| first.powers[frame][band].sqrt() * second.powers[frame][band].sqrt();
        let count = first.frame_count().min(second.frame_count());
        let pauses: [f32; BANDS] = std::array::from_fn(|band| {
            PAUSE_SHARE * (0..count).map(|frame| joint(frame, band)).sum::<f32>() / count as f32
        });
        Self::weighted(first, second, |frame, band| 1.0 / (joint(frame, band) + pauses[band] + TINY_POWER))
    }

    /// For a noiseless `source` and a microphone: each band counts by how quiet the microphone is.
    pub fn with_source(source: &Spectra, heard: &Spectra) -> Self {
        Self::weighted(source, heard, |frame, band| 1.0 / (heard.powers[frame][band] + TINY_POWER))
    }

    fn weighted(first: &Spectra, second: &Spectra, weight: impl Fn(usize, usize) -> f32) -> Self {
        let mut cross = Self::new(first.frame_count().min(second.frame_count()));
        for (frame, sums) in cross.frames.iter_mut().enumerate() {
            for (band, sum) in sums.iter_mut().enumerate() {
                let product = second.frames[frame][band].against(&first.frames[frame][band]);
                sum.add_scaled(weight(frame, band), &product);
            }
        }
        cross
    }

    /// Adds a pair whose `response` has been learnt. Taking that out leaves a pure delay, whatever
    /// the sound's spectrum; the weight is the inverse of the noise on the noisier side.
    pub fn add(&mut self, first: &Spectra, second: &Spectra, response: &Response) {
        self.energies.iter_mut().zip(&first.powers).for_each(|(sum, own)| *sum += own.iter().sum::<f32>());
        vectorised(
            #[inline(always)]
            || {
                for (frame, sums) in self.frames.iter_mut().enumerate() {
                    for (band, sum) in sums.iter_mut().enumerate() {
                        let [of_first, of_second] = response.noise_weights[band];
                        let noise =
                            of_first * first.powers[frame][band] + of_second * second.powers[frame][band];
                        let cross = second.frames[frame][band].against(&first.frames[frame][band]);
                        sum.add_scaled(
                            1.0 / (noise + response.background[band] + TINY_POWER),
                            &cross.against(&response.bands[band]),
                        );
                    }
                }
            },
        );
    }

    /// The log of how much likelier it is that the rows are in step than unrelated, but for a term
    /// that does not depend on the lag. Only for sums made by [`Self::add`].
    pub fn evidence(&self) -> f64 {
        2.0 * f64::from(self.frames.as_flattened().iter().flat_map(|band| band.re).sum::<f32>()) / BIN_OVERLAP
    }

    /// The correlation with the rows as they are, on the scale of [`Peak::score`].
    pub fn score_in_step(&self) -> f64 {
        let power = f64::from(self.frames.as_flattened().iter().map(Band::power).sum::<f32>());
        self.evidence() / (power * BAND_BINS as f64 * 2.0 / BIN_OVERLAP + f64::MIN_POSITIVE).sqrt()
    }

    /// The best delay, if it grows by `drift` samples in each sample.
    pub fn peak(&self, drift: f64, polarity: Polarity) -> Peak {
        let (mut power, mut spread, mut moment) = (0.0, 0.0, 0.0);
        for (frame, bands) in self.frames.iter().enumerate() {
            for (band, bins) in bands.iter().enumerate() {
                let own = f64::from(bins.power()) * BAND_BINS as f64 * BIN_OVERLAP / 2.0;
                let sharp = own * band_frequency(band).powi(2);
                (power, spread, moment) =
                    (power + own, spread + sharp, moment + sharp * (frame as f64 + 0.5));
            }
        }
        let sum = self.sum(drift);
        let lobes = lobes(&sum, polarity);
        let Some(&(rough, height)) = lobes.iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())) else {
            return Peak::default();
        };
        let (lag, top, curvature) = climb(&sum, rough, height.signum());
        if !(power.is_normal() && curvature > 0.0) {
            return Peak::default();
        }
        let rival = |near: bool| {
            let others = lobes
                .iter()
                .filter(|lobe| lobe.0 != rough && ((lobe.0 - rough).abs() < NEAR_SAMPLES) == near);
            others.fold(0.0, |best, lobe| lobe.1.abs().max(best)) / power.sqrt()
        };
        Peak {
            lag,
            lag_error: spread.sqrt() / curvature,
            score: top / power.sqrt(),
            inverted: height < 0.0,
            centre: FRAME as f64 * moment / spread,
            near_rival: rival(true),
            far_rival: rival(false),
        }
    }

    /// The delay of a second, weaker sound near `expected`, if there is one beside the upright `peak`.
    ///
    /// One sound's correlation is symmetric about its peak, tones and side lobes included. So a lobe
    /// that has no twin on the peak's other side belongs to another sound.
    pub fn other_sound(&self, peak: &Peak, expected: f64) -> Option<f64> {
        if (peak.lag - expected).abs() < 2.0 || expected.abs() > Self::MAX_LAG {
            return None;
        }
        let sum = self.sum(0.0);
        let (lag, height, curvature) = climb(&sum, expected, 1.0);
        let share =
            (height - shape(&sum, 2.0 * peak.lag - lag, 1.0).0.max(0.0)) / shape(&sum, peak.lag, 1.0).0;
        let is_a_lobe = (lag - expected).abs() < 0.5 && curvature > 0.0;
        (is_a_lobe && share > 0.25 && share * peak.score > 6.5).then_some(lag)
    }

    /// The drift within `range` of zero that gives the highest peak, and that peak.
    pub fn peak_over_drifts(&self, range: f64, polarity: Polarity) -> (f64, Peak) {
        // Half a step out, the highest band turns by a third of a radian at the rows' ends.
        let step = 0.5 / (self.frames.len().max(1) * FRAME) as f64;
        let score = |drift: f64| self.peak(drift, polarity).score;
        let steps = (range / (2.0 * step)).round() as i32;
        let tried =
            (-steps..=steps).map(|index| f64::from(index) * 2.0 * step).map(|drift| (drift, score(drift)));
        let (rough, middle) = tried.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        let drift = rough + step * vertex(score(rough - step), middle, score(rough + step)).0;
        (drift, self.peak(drift, polarity))
    }

    fn sum(&self, drift: f64) -> [Band; BANDS] {
        let mut sum = [Band::default(); BANDS];
        for (frame, bands) in self.frames.iter().enumerate() {
            let lag = drift * FRAME as f64 * (frame as f64 + 0.5 - self.frames.len() as f64 / 2.0);
            let mut turn = Complex32::cis((band_frequency(0) * lag) as f32);
            let per_band = Complex32::cis(((band_frequency(1) - band_frequency(0)) * lag) as f32);
            for (sum, band) in sum.iter_mut().zip(bands) {
                sum.add_scaled(1.0, &Band::from_fn(|bin| band.bin(bin) * turn));
                turn *= per_band;
            }
        }
        sum
    }
}

/// Where the parabola through three evenly spaced heights tops out, in spacings from the middle
/// one, and how high.
fn vertex(before: f64, middle: f64, after: f64) -> (f64, f64) {
    let bend = 2.0 * middle - before - after;
    let offset = if bend > 0.0 { (0.5 * (after - before) / bend).clamp(-1.5, 1.5) } else { 0.0 };
    (offset, middle + 0.25 * (after - before) * offset)
}

/// The lag and signed height of every lobe of the correlation.
fn lobes(sum: &[Band; BANDS], polarity: Polarity) -> Vec<(f64, f64)> {
    let (mut bins, mut correlation) = (INVERSE.make_input_vec(), INVERSE.make_output_vec());
    for (index, bin) in bins[FIRST_BIN..][..BANDS * BAND_BINS].iter_mut().enumerate() {
        *bin = 0.5 * sum[index / BAND_BINS].bin(index % BAND_BINS);
    }
    INVERSE.process(&mut bins, &mut correlation).expect("the buffers are the transform's own");
    let reach = OVERSAMPLING * CrossSpectrum::MAX_LAG as usize;
    correlation.rotate_right(reach);
    let lobe = |(index, heights): (usize, &[f32])| {
        let sign = if polarity == Polarity::Unknown { heights[1].signum() } else { 1.0 };
        let [before, middle, after] = [0, 1, 2].map(|at| f64::from(sign * heights[at]));
        (middle > 0.0 && middle > before && middle >= after).then(|| {
            let (offset, height) = vertex(before, middle, after);
            ((index as f64 + 1.0 + offset - reach as f64) / OVERSAMPLING as f64, f64::from(sign) * height)
        })
    };
    correlation[..=2 * reach].windows(3).enumerate().filter_map(lobe).collect()
}

/// Newton's method from `lag` to the top of its lobe. Returns the lag, height and curvature there.
fn climb(sum: &[Band; BANDS], lag: f64, sign: f64) -> (f64, f64, f64) {
    let step = |lag: f64| {
        let (height, slope, curvature) = shape(sum, lag, sign);
        (if curvature > 0.0 { lag + (slope / curvature).clamp(-0.25, 0.25) } else { lag }, height, curvature)
    };
    step(step(lag).0)
}

/// The correlation's height, slope and downward curvature at `lag`, each times `sign`.
fn shape(sum: &[Band; BANDS], lag: f64, sign: f64) -> (f64, f64, f64) {
    let (mut height, mut slope, mut curvature) = (0.0, 0.0, 0.0);
    for (band, (bins, turn)) in sum.iter().zip(&delay(lag)).enumerate() {
        let turned = bins.against(turn);
        for bin in 0..BAND_BINS {
            let omega = angular_frequency(band, bin as f64);
            height += f64::from(turned.re[bin]);
            slope -= omega * f64::from(turned.im[bin]);
            curvature += omega * omega * f64::from(turned.re[bin]);
        }
    }
    (sign * height, sign * slope, sign * curvature)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::{Sampler, Samples};
    use crate::units::{Channel, SampleRate, Seconds};
    use proptest::prelude::*;
    use rand::{RngExt, SeedableRng};

    fn spectra(seed: u64, start_frames: f64, pace: f64) -> Spectra {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        let white: Vec<f32> = (0..16_000).map(|_| random.random_range(-1.0..1.0)).collect();
        let noise =
            crate::dsp::RateConverter::convert(&white, SampleRate(24_000), SampleRate::STANDARD).unwrap();
        let signal = Samples { rows: &[&noise], rate: SampleRate::STANDARD };
        let start = Seconds((1000.0 + start_frames) / 48_000.0);
        Spectra::of(
            &Sampler::new(&signal).row(Channel::from_index(0), start, pace, 12 * FRAME).unwrap(),
            12_000.0,
        )
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(12))]
        #[test]
        fn a_fractional_delay_and_a_drift_are_recovered(frames in -100.0..100.0f64, ppm in -300.0..300.0f64) {
            let cross = CrossSpectrum::blind(&spectra(1, 0.0, 1.0), &spectra(1, -frames, 1.0 - ppm * 1e-6));
            let (drift, peak) = cross.peak_over_drifts(400e-6, Polarity::Unknown);
            prop_assert!(peak.is_clear() && !peak.inverted);
            prop_assert!((drift * 1e6 - ppm).abs() < 8.0, "drift {drift}");
            let wanted = frames / 2.0 + ppm * 1e-6 * 6.0 * FRAME as f64;
            prop_assert!((peak.lag - wanted).abs() < 0.03, "{} against {wanted}", peak.lag);
        }

        #[test]
        fn unrelated_noise_has_no_clear_peak(seed in 2..1000u64) {
            let peak = CrossSpectrum::blind(&spectra(1, 0.0, 1.0), &spectra(seed, 0.0, 1.0)).peak(0.0, Polarity::Unknown);
            prop_assert!(peak.score < 4.5, "{peak:?}");
        }
    }
}
