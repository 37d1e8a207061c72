//! How one microphone's sound differs from another's: echoes, tone and polarity.

use std::f64::consts::PI;

use realfft::num_complex::Complex32;

use super::cross_spectrum::TINY_POWER;
use super::path_print::{PathPrint, SharedBin};
use super::spectra::{BAND_BINS, BANDS, BIN_OVERLAP, Band, band_frequency, delay};
use super::{CrossSpectrum, Polarity, Spectra, quantile};

/// 1.9 to 7.9 kHz: inside the burst's band and inside every recorder's.
const LEVEL_BANDS: std::ops::Range<usize> = 4..20;

/// Sound counts in full from 10 dB above the background, which is in both microphones' power.
const BACKGROUND_MARGIN: f32 = 20.0;
/// The first microphone is the shielded one as a rule, so the second must be clearly cleaner.
const CLEARLY_CLEANER: f32 = 1.25;

/// Unrelated sound passes this in one bin of 400.
const SHARED_BIN: f32 = 6.0;

/// One band of the least-squares fit that foretells one microphone from the other.
#[derive(Clone, Copy, Default)]
struct Regression {
    cross: Band,
    /// Of the microphone that foretells.
    power: [f32; BAND_BINS],
    /// The variance that `cross` would have if the two microphones were unrelated.
    variance: [f32; BAND_BINS],
}

impl Regression {
    /// Frames count by how quiet the foretold microphone is, since its noise is the fit's error.
    #[inline(always)]
    fn add(&mut self, cross: &Band, foreteller: &Band, foretold_power: f32) {
        // A silent frame says nothing; without this guard it would outweigh all others.
        let weight = if foretold_power > TINY_POWER { 1.0 / foretold_power } else { 0.0 };
        self.cross.add_scaled(weight, cross);
        for bin in 0..BAND_BINS {
            self.power[bin] += weight * foreteller.bin(bin).norm_sqr();
            self.variance[bin] += (weight * cross.bin(bin)).norm_sqr();
        }
    }

    fn merge(&mut self, other: &Self) {
        self.cross.add_scaled(1.0, &other.cross);
        for bin in 0..BAND_BINS {
            self.power[bin] += other.power[bin];
            self.variance[bin] += other.variance[bin];
        }
    }

    /// One on average for unrelated sound.
    fn significance(&self) -> f32 {
        let of_bin = |bin: usize| self.cross.bin(bin).norm_sqr() / (self.variance[bin] + TINY_POWER);
        (0..BAND_BINS).map(of_bin).sum::<f32>() / BAND_BINS as f32
    }
}

/// Evidence about a [`Response`], gathered from stretches whose delay is known.
#[derive(Clone, Default)]
pub struct ResponseSums {
    /// For each band: from the first microphone, and from the second. A fit is sound only from the
    /// cleaner of the two, and which that is shows only afterwards.
    bands: [[Regression; 2]; BANDS],
}

impl ResponseSums {
    /// The evidence of one stretch in which `second` is `lag` samples later than `first`.
    pub fn of(first: &Spectra, second: &Spectra, lag: f64) -> Self {
        let (mut sums, turn) = (Self::default(), delay(lag));
        for frame in 0..first.frame_count() {
            for (band, [from_first, from_second]) in sums.bands.iter_mut().enumerate() {
                let (own, other) = (&first.frames[frame][band], &second.frames[frame][band]);
                let cross = other.against(own).against(&turn[band]);
                from_first.add(&cross, own, second.powers[frame][band]);
                from_second.add(&cross, other, first.powers[frame][band]);
            }
        }
        sums
    }

    /// Adds the evidence of another stretch.
    pub fn merge(&mut self, other: &Self) {
        let pairs = self.bands.as_flattened_mut().iter_mut().zip(other.bands.as_flattened());
        pairs.for_each(|(own, other)| own.merge(other));
    }

    /// The stamp of the way that the sound took.
    pub fn path_print(&self) -> PathPrint {
        let shared = |[forth, back]: &[Regression; 2], bin: usize| {
            let is_clear = |fit: &Regression| fit.cross.bin(bin).norm_sqr() > SHARED_BIN * fit.variance[bin];
            let gain = |fit: &Regression| fit.cross.bin(bin).norm() / fit.power[bin];
            let phase = forth.cross.bin(bin) / forth.cross.bin(bin).norm();
            (is_clear(forth) && is_clear(back))
                .then(|| SharedBin { phase, gains: [gain(forth), gain(back).recip()] })
        };
        PathPrint(
            self.bands.iter().flat_map(|fits| (0..BAND_BINS).map(move |bin| shared(fits, bin))).collect(),
        )
    }

    /// The response, shrunk towards zero where it is mostly noise, so that a dead microphone or an
    /// empty band counts for nothing.
    pub fn response(&self) -> Response {
        let mut response = Response {
            bands: [Band::default(); BANDS],
            noise_weights: [[0.0; 2]; BANDS],
            background: [0.0; BANDS],
            trust: [0.0; BANDS],
        };
        for (band, fits) in self.bands.iter().enumerate() {
            let cleaner = usize::from(fits[1].significance() > CLEARLY_CLEANER * fits[0].significance());
            let fit = &fits[cleaner];
            // Twice the significance of unrelated sound leaves a margin.
            let excess = (fit.significance() - 2.0).max(0.0);
            let trust = excess / (excess + 1.0);
            response.bands[band] =
                Band::from_fn(|bin| fit.cross.bin(bin) * trust / (fit.power[bin] + TINY_POWER));
            response.noise_weights[band] = [1.0; 2];
            response.noise_weights[band][cleaner] = response.bands[band].power();
            response.trust[band] = trust;
        }
        response
    }
}

/// The relative transfer function: the phase by which the second microphone differs from the
/// first, with the gain from the cleaner to the noisier.
#[derive(Clone)]
pub struct Response {
    pub(super) bands: [Band; BANDS],
    /// What brings each microphone's power to the scale of the noisier one.
    pub(super) noise_weights: [[f32; 2]; BANDS],
    /// On that scale: sound below this power counts for less.
    pub(super) background: [f32; BANDS],
    /// From 0, where a band is all noise, to 1.
    trust: [f32; BANDS],
}

impl Response {
    /// How much later the direct sound reaches the second microphone, in analysis samples; none
    /// if too little of the response is known.
    pub fn direct_lag(&self) -> Option<f64> {
        let known = |band: &usize| self.trust[*band] > 0.5;
        let (lowest, highest) = ((0..BANDS).find(known)?, (0..BANDS).rfind(known)?);
        let width = ((highest + 1 - lowest) * BAND_BINS) as f64;
        let mut phases = CrossSpectrum::new(1);
        for band in lowest..=highest {
            // Phase alone, under a smooth taper, keeps the echoes' tails off the direct peak.
            phases.frames[0][band] = Band::from_fn(|bin| {
                let taper = (PI * (((band - lowest) * BAND_BINS + bin) as f64 + 0.5) / width).sin().powi(2);
                let value = self.bands[band].bin(bin);
                value * (taper as f32 * self.trust[band] / (value.norm() + f32::MIN_POSITIVE))
            });
        }
        let peak = phases.peak(0.0, Polarity::Unknown);
        (peak.score > 4.5).then_some(peak.lag)
    }

    /// Makes the steady background count for little, going by some `stretches` of both microphones.
    /// It is either their own noise or ambient sound, which has a delay of its own.
    pub fn learn_background<'a>(&mut self, stretches: impl Iterator<Item = &'a (Spectra, Spectra)> + Clone) {
        for (band, background) in self.background.iter_mut().enumerate() {
            let quietest = |side: usize| {
                let frames = stretches.clone().flat_map(|(first, second)| &[first, second][side].powers);
                let powers = frames.map(|powers| powers[band]).filter(|&power| power > TINY_POWER);
                self.noise_weights[band][side] * quantile(powers.map(f64::from), 0.1).unwrap_or(0.0) as f32
            };
            *background = BACKGROUND_MARGIN * quietest(0).min(quietest(1));
        }
    }

    /// Takes a delay of `lag` analysis samples out.
    pub fn advance(&mut self, lag: f64) {
        self.bands.iter_mut().zip(&delay(lag)).for_each(|(band, turn)| *band = band.against(turn));
    }
}

/// A power gain that was measured in noise.
#[derive(Clone, Copy, Debug)]
pub struct SourceGain {
    /// With the noise taken off.
    pub gain: f64,
    /// The gain that the noise alone would be mistaken for.
    pub noise: f64,
    /// The standard error of `gain`.
    pub error: f64,
}

/// What one band of a microphone has in common with a noiseless source.
struct BandSums {
    cross: Complex32,
    /// Of the source.
    power: f32,
    /// Of `cross`.
    variance: f64,
}

impl BandSums {
    /// Each frame counts by its weight, and `turn` takes out the microphone's delay.
    fn of(source: &Spectra, heard: &Spectra, band: usize, weights: &[f32], turn: &[Band; BANDS]) -> Self {
        let (mut cross, mut power, mut variance) = (Complex32::default(), TINY_POWER, 0.0);
        for (frame, weight) in weights.iter().enumerate() {
            let product = heard.frames[frame][band].against(&source.frames[frame][band]).against(&turn[band]);
            cross += (0..BAND_BINS).map(|bin| product.bin(bin)).sum::<Complex32>() * weight;
            power += weight * source.powers[frame][band] * BAND_BINS as f32;
            variance +=
                f64::from(*weight).powi(2) * f64::from(product.power()) * BAND_BINS as f64 * BIN_OVERLAP;
        }
        Self { cross, power, variance }
    }
}

/// The power gain from a noiseless `source` to a microphone that heard it in step, for this sound:
/// each band counts by what the source holds there.
pub fn sound_gain(source: &Spectra, heard: &Spectra) -> f64 {
    let (weights, turn) = (vec![1.0; source.frame_count().min(heard.frame_count())], delay(0.0));
    let (mut received, mut sent) = (0.0, 0.0);
    for band in 0..BANDS {
        let BandSums { cross, power, variance } = BandSums::of(source, heard, band, &weights, &turn);
        // The rows are differences, which stress the treble.
        let weight = band_frequency(band).powi(-2);
        received += weight * (f64::from(cross.norm_sqr()) - variance) / f64::from(power);
        sent += weight * f64::from(power);
    }
    received.max(0.0) / sent
}

/// The power gain from a noiseless `source` to a microphone that heard it `lag` samples later.
///
/// Bands count equally, so the figure does not move with the wind's spectrum.
pub fn source_gain(source: &Spectra, heard: &Spectra, lag: f64) -> SourceGain {
    let turn = delay(lag);
    let weights: Vec<f32> = heard
        .powers
        .iter()
        .map(|powers| 1.0 / (powers[LEVEL_BANDS].iter().sum::<f32>() + TINY_POWER))
        .collect();
    let (mut gain, mut noise, mut doubt) = (0.0, 0.0, 0.0);
    for band in LEVEL_BANDS {
        let BandSums { cross, power, variance } = BandSums::of(source, heard, band, &weights, &turn);
        let own_gain = f64::from((cross / power).norm_sqr()) / LEVEL_BANDS.len() as f64;
        let own_noise = variance / f64::from(power).powi(2) / LEVEL_BANDS.len() as f64;
        (gain, noise) = (gain + own_gain, noise + own_noise);
        // The variance of the squared magnitude of a constant in complex Gaussian noise.
        doubt += own_noise * (2.0 * (own_gain - own_noise).max(0.0) + own_noise);
    }
    SourceGain { gain: (gain - noise).max(0.0), noise, error: doubt.sqrt() }
}
