//! The methods that use only a dictionary's noise statistics: a filter for each bin, with or without a Wiener gain.

use std::f64::consts::LN_2;

use realfft::num_complex::Complex64;

use super::Pair;
use super::covariance::{Covariance, narrow, widen};
use super::spectrum::{BINS, Spectrum, bin_at};
use crate::dsp::median;
use crate::units::SampleRate;

/// Colour correction does not invert the transfer function below this share of its usual power.
const COLOUR_FLOOR: f64 = 0.01;
/// The weight of the last frame in the Wiener filter's estimate of the speech, and its least gain. More of
/// either leaves less musical noise; the one blurs onsets, and the other leaves wind.
const WIENER_MEMORY: f64 = 0.92;
const WIENER_FLOOR: f64 = 0.1;

/// The contact microphone with its transfer function undone.
pub(super) fn colour(transfer: Vec<Complex64>) -> impl Fn(&Pair<Spectrum>) -> Spectrum {
    let usual = median(transfer[bin_at(150.0)..=bin_at(1000.0)].iter().map(|gain| gain.norm_sqr()));
    let floor = COLOUR_FLOOR * usual.unwrap_or(0.0) + f64::MIN_POSITIVE;
    move |frame| {
        std::array::from_fn(|bin| {
            narrow(widen(frame.contact[bin]) * transfer[bin].conj() / (transfer[bin].norm_sqr() + floor))
        })
    }
}

/// The minimum-variance distortionless estimate of the speech in one bin, and its noise power.
fn combine(frame: &Pair<Spectrum>, bin: usize, transfer: Complex64, noise: Covariance) -> (Complex64, f64) {
    let (acoustic, contact) = (widen(frame.acoustic[bin]), widen(frame.contact[bin]));
    // In two dimensions, that is the acoustic signal less what the speech-free difference predicts.
    let (blocked, power) = (contact - transfer * acoustic, noise.blocked_power(transfer));
    let predicts = (noise.cross.conj() - transfer.conj() * noise.acoustic) / power;
    (acoustic - predicts * blocked, noise.determinant() / power)
}

/// A decision-directed Wiener gain (Ephraim and Malah, 1984). `last_power` is that of the bin's last result.
fn wiener(value: Complex64, noise: f64, last_power: &mut f64) -> Complex64 {
    let speech = WIENER_MEMORY * *last_power + (1.0 - WIENER_MEMORY) * (value.norm_sqr() - noise).max(0.0);
    let cleaned = value * (speech / (speech + noise + f64::MIN_POSITIVE)).max(WIENER_FLOOR);
    *last_power = cleaned.norm_sqr();
    cleaned
}

/// What the beamformers know of a recording.
pub(super) struct Beamformer {
    transfer: Vec<Complex64>,
    noise: Vec<Covariance>,
    /// The bins that a file of this rate fills.
    band: usize,
}

impl Beamformer {
    pub fn new(transfer: Vec<Complex64>, noise: &[Covariance], rate: SampleRate) -> Self {
        Self {
            transfer,
            noise: noise.iter().map(|bin| bin.loaded()).collect(),
            band: bin_at(rate.hz() / 2.0) + 1,
        }
    }

    pub fn mvdr(self) -> impl Fn(&Pair<Spectrum>) -> Spectrum {
        move |frame| {
            std::array::from_fn(|bin| narrow(combine(frame, bin, self.transfer[bin], self.noise[bin]).0))
        }
    }

    pub fn mvdr_wiener(self) -> impl FnMut(&Pair<Spectrum>) -> Spectrum {
        let mut last_powers = [0.0; BINS];
        move |frame| {
            let gust = self.gust(frame);
            std::array::from_fn(|bin| {
                let (speech, noise) = combine(frame, bin, self.transfer[bin], self.noise[bin]);
                narrow(wiener(speech, gust * noise, &mut last_powers[bin]))
            })
        }
    }

    /// The noise power of this frame against its usual, from the difference in which speech cancels.
    fn gust(&self, frame: &Pair<Spectrum>) -> f64 {
        let ratio = |bin: usize| {
            let blocked = widen(frame.contact[bin]) - self.transfer[bin] * widen(frame.acoustic[bin]);
            blocked.norm_sqr() / self.noise[bin].blocked_power(self.transfer[bin])
        };
        // The median of an exponential distribution is ln 2 of its mean.
        median((0..self.band).map(ratio)).unwrap_or(0.0) / LN_2
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use realfft::num_complex::Complex32;

    const TRANSFER: Complex64 = Complex64::new(0.3, -0.4);

    fn frame(acoustic: Complex64, contact: Complex64) -> Pair<Spectrum> {
        Pair { acoustic: [narrow(acoustic); BINS], contact: [narrow(contact); BINS] }
    }

    #[test]
    fn mvdr_passes_speech_unchanged_and_cancels_coherent_noise() {
        let leak = Complex64::new(0.0, 0.1);
        let noise = Covariance { acoustic: 1.0, contact: leak.norm_sqr(), cross: leak };
        let mvdr = Beamformer::new(vec![TRANSFER; BINS], &[noise; BINS], SampleRate(16_000)).mvdr();
        assert!((mvdr(&frame(Complex64::ONE, TRANSFER))[9] - Complex32::ONE).norm() < 1e-5);
        assert!(mvdr(&frame(Complex64::ONE, leak))[9].norm() < 1e-4);
    }

    #[test]
    fn colour_correction_does_not_raise_a_bin_that_the_contact_microphone_cannot_hear() {
        let mut transfer = vec![TRANSFER; BINS];
        transfer[200] *= 1e-4;
        let corrected = colour(transfer)(&frame(Complex64::ZERO, TRANSFER));
        assert!((corrected[9].norm() - 0.99).abs() < 0.001 && corrected[200].norm() < 0.02);
    }
}
