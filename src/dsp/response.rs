//! How one microphone's sound differs from another's: echoes, tone and polarity.

use std::f64::consts::PI;

use realfft::num_complex::Complex32;

use super::cross_spectrum::TINY_POWER;
use super::spectra::{BAND_BINS, BANDS, BIN_OVERLAP, Band, delay};
use super::{CrossSpectrum, Polarity, Spectra};

/// 1.9 to 7.9 kHz: inside the burst's band and inside every recorder's.
const LEVEL_BANDS: std::ops::Range<usize> = 4..20;

/// Evidence about a [`Response`], gathered from stretches whose delay is known.
#[derive(Clone)]
pub struct ResponseSums {
    cross: [Band; BANDS],
    power: [[f32; BAND_BINS]; BANDS],
    /// The variance that `cross` would have if the two microphones were unrelated.
    variance: [[f32; BAND_BINS]; BANDS],
}

impl Default for ResponseSums {
    fn default() -> Self {
        Self {
            cross: [Band::default(); BANDS],
            power: [[0.0; BAND_BINS]; BANDS],
            variance: [[0.0; BAND_BINS]; BANDS],
        }
    }
}

impl ResponseSums {
    /// The evidence of one stretch in which `second` is `lag` samples later than `first`.
    pub fn of(first: &Spectra, second: &Spectra, lag: f64) -> Self {
        let (mut sums, turn) = (Self::default(), delay(lag));
        for frame in 0..first.frame_count() {
            for (band, turn) in turn.iter().enumerate() {
                // A silent frame says nothing; without this guard it would outweigh all others.
                let heard = second.powers[frame][band];
                let weight = if heard > TINY_POWER { 1.0 / heard } else { 0.0 };
                let source = &first.frames[frame][band];
                let cross = second.frames[frame][band].against(source).against(turn);
                sums.cross[band].add_scaled(weight, &cross);
                for bin in 0..BAND_BINS {
                    sums.power[band][bin] += weight * source.bin(bin).norm_sqr();
                    sums.variance[band][bin] += (weight * cross.bin(bin)).norm_sqr();
                }
            }
        }
        sums
    }

    /// Adds the evidence of another stretch.
    pub fn merge(&mut self, other: &Self) {
        for band in 0..BANDS {
            self.cross[band].add_scaled(1.0, &other.cross[band]);
            for bin in 0..BAND_BINS {
                self.power[band][bin] += other.power[band][bin];
                self.variance[band][bin] += other.variance[band][bin];
            }
        }
    }

    /// The response, shrunk towards zero where it is mostly noise, so that a dead microphone or an
    /// empty band counts for nothing.
    pub fn response(&self) -> Response {
        let mut response =
            Response { bands: [Band::default(); BANDS], powers: [0.0; BANDS], trust: [0.0; BANDS] };
        for band in 0..BANDS {
            let significance =
                |bin: usize| self.cross[band].bin(bin).norm_sqr() / (self.variance[band][bin] + TINY_POWER);
            // Unrelated sound gives a significance of one on average; two leaves a margin.
            let excess = ((0..BAND_BINS).map(significance).sum::<f32>() / BAND_BINS as f32 - 2.0).max(0.0);
            let trust = excess / (excess + 1.0);
            response.bands[band] =
                Band::from_fn(|bin| self.cross[band].bin(bin) * trust / (self.power[band][bin] + TINY_POWER));
            response.powers[band] = response.bands[band].power();
            response.trust[band] = trust;
        }
        response
    }
}

/// The relative transfer function: what turns the first microphone's spectrum into the second's.
#[derive(Clone)]
pub struct Response {
    pub(super) bands: [Band; BANDS],
    pub(super) powers: [f32; BANDS],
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

    /// Takes a delay of `lag` analysis samples out.
    pub fn advance(&mut self, lag: f64) {
        self.bands.iter_mut().zip(&delay(lag)).for_each(|(band, turn)| *band = band.against(turn));
    }
}

/// The power gain from a noiseless `source` to a microphone that heard it `lag` samples later,
/// and the gain that the microphone's noise would be mistaken for if it were not taken off.
///
/// Bands count equally, so the figure does not move with the wind's spectrum.
pub fn source_gain(source: &Spectra, heard: &Spectra, lag: f64) -> (f64, f64) {
    let turn = delay(lag);
    let weights: Vec<f32> = heard
        .powers
        .iter()
        .map(|powers| 1.0 / (powers[LEVEL_BANDS].iter().sum::<f32>() + TINY_POWER))
        .collect();
    let (mut gain, mut noise) = (0.0, 0.0);
    for band in LEVEL_BANDS {
        let (mut cross, mut power, mut variance) = (Complex32::default(), TINY_POWER, 0.0);
        for (frame, weight) in weights.iter().enumerate() {
            let product = heard.frames[frame][band].against(&source.frames[frame][band]).against(&turn[band]);
            cross += (0..BAND_BINS).map(|bin| product.bin(bin)).sum::<Complex32>() * weight;
            power += weight * source.powers[frame][band] * BAND_BINS as f32;
            variance +=
                f64::from(*weight).powi(2) * f64::from(product.power()) * BAND_BINS as f64 * BIN_OVERLAP;
        }
        gain += f64::from((cross / power).norm_sqr()) / LEVEL_BANDS.len() as f64;
        noise += variance / f64::from(power).powi(2) / LEVEL_BANDS.len() as f64;
    }
    ((gain - noise).max(0.0), noise)
}
