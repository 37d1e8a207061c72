//! The covariance of the two microphones in each bin, and the transfer function that it reveals.

use realfft::num_complex::{Complex32, Complex64};

use super::Pair;
use super::spectrum::{BINS, Spectrum};

/// Keeps a covariance invertible when its channels are perfectly coherent.
const LOADING: f64 = 1e-6;
/// Stands in for the power of an empty bin, such as one above a file's own band.
const POWER_FLOOR: f64 = 1e-24;
/// Far above any real gain, and small enough that its square is still a number in 32 bits.
const MAX_GAIN: f64 = 1e8;

/// The covariance in one bin.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Covariance {
    pub acoustic: f64,
    pub contact: f64,
    /// The mean of contact times the conjugate of acoustic.
    pub cross: Complex64,
}

pub(super) fn widen(value: Complex32) -> Complex64 {
    Complex64::new(value.re.into(), value.im.into())
}

pub(super) fn narrow(value: Complex64) -> Complex32 {
    Complex32::new(value.re as f32, value.im as f32)
}

impl Covariance {
    /// Adds one frame's products.
    pub fn add(&mut self, acoustic: Complex64, contact: Complex64) {
        self.acoustic += acoustic.norm_sqr();
        self.contact += contact.norm_sqr();
        self.cross += contact * acoustic.conj();
    }

    /// The same, made safe to invert.
    pub fn loaded(self) -> Self {
        let load = |power: f64| power * (1.0 + LOADING) + POWER_FLOOR;
        Self { acoustic: load(self.acoustic), contact: load(self.contact), cross: self.cross }
    }

    pub fn determinant(self) -> f64 {
        self.acoustic * self.contact - self.cross.norm_sqr()
    }

    /// The power of `contact - transfer × acoustic`, in which speech cancels.
    pub fn blocked_power(self, transfer: Complex64) -> f64 {
        self.contact + transfer.norm_sqr() * self.acoustic - 2.0 * (transfer.conj() * self.cross).re
    }

    /// The transfer function from the acoustic to the contact microphone of the one source that
    /// is in `self` beside `noise`, by covariance whitening. The noise's level does not matter.
    pub fn transfer_function(self, noise: Self) -> Complex64 {
        // The whitened eigenvector, coloured again, spans `self - least × noise`, where `least` is
        // the smaller root of `det(self - x × noise) = 0`.
        let noise = noise.loaded();
        let half_sum = 0.5 * (self.acoustic * noise.contact + self.contact * noise.acoustic)
            - (self.cross * noise.cross.conj()).re;
        let product = self.determinant().max(0.0);
        let least =
            product / (half_sum + (half_sum * half_sum - product * noise.determinant()).max(0.0).sqrt());
        let transfer = (self.cross - noise.cross * least) / (self.acoustic - noise.acoustic * least);
        if transfer.norm() < MAX_GAIN { transfer } else { Complex64::ZERO }
    }
}

/// Running sums for the covariance of every bin.
#[derive(Clone, Debug)]
pub(super) struct CovarianceSums {
    sums: Vec<Covariance>,
    count: u64,
}

impl Default for CovarianceSums {
    fn default() -> Self {
        Self { sums: vec![Covariance::default(); BINS], count: 0 }
    }
}

impl CovarianceSums {
    pub fn add(&mut self, frame: &Pair<Spectrum>) {
        for (sum, (&acoustic, &contact)) in
            self.sums.iter_mut().zip(frame.acoustic.iter().zip(&frame.contact))
        {
            sum.add(widen(acoustic), widen(contact));
        }
        self.count += 1;
    }

    /// The covariance of each bin.
    pub fn mean(&self) -> Vec<Covariance> {
        let count = self.count.max(1) as f64;
        let mean = |sum: &Covariance| Covariance {
            acoustic: sum.acoustic / count,
            contact: sum.contact / count,
            cross: sum.cross / count,
        };
        self.sums.iter().map(mean).collect()
    }

    /// The mean energy of a frame.
    pub fn energy(&self) -> Pair<f64> {
        let mean = self.mean();
        Pair {
            acoustic: mean.iter().map(|bin| bin.acoustic).sum(),
            contact: mean.iter().map(|bin| bin.contact).sum(),
        }
    }

    /// Whether the channels are one signal, as in a mono recording that was saved as stereo.
    pub fn are_copies(&self) -> bool {
        let (energy, cross) = (self.energy(), self.mean().iter().map(|bin| bin.cross.re).sum::<f64>());
        cross * cross > (1.0 - LOADING) * energy.acoustic * energy.contact
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(200))]
        #[test]
        fn whitening_finds_the_transfer_function_whatever_the_noise_level(
            (gain, phase) in (0.01f64..10.0, 0.0f64..6.0),
            (contact, coherence, noise_phase) in (0.001f64..1.0, 0.0f64..0.9, 0.0f64..6.0),
            level in 0.0f64..30.0,
        ) {
            let transfer = Complex64::from_polar(gain, phase);
            let cross = Complex64::from_polar(coherence * contact.sqrt(), noise_phase);
            let noise = Covariance { acoustic: 1.0, contact, cross };
            let noisy = Covariance {
                acoustic: 1.0 + level,
                contact: gain * gain + level * contact,
                cross: transfer + cross * level,
            };
            prop_assert!((noisy.transfer_function(noise) - transfer).norm() < 1e-3 * gain);
        }
    }

    #[test]
    fn an_empty_bin_has_no_transfer() {
        assert_eq!(Covariance::default().transfer_function(Covariance::default()), Complex64::ZERO);
    }
}
