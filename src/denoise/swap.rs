//! Whether the two microphones are on each other's channels.

use std::ops::Range;

use super::Pair;
use super::covariance::Covariance;
use super::pauses::{MeanNoise, VOICE_BINS};
use super::spectrum::Spectrum;
use crate::dsp::median;
use crate::units::{Decibels, Seconds};

/// Less holds too few pauses to judge by.
const SHORTEST: Seconds = Seconds(3.0);
/// With real throats in wind, the right order mostly wins by 10 to 40 dB.
const EVIDENCE: Decibels = Decibels(10.0);
/// Wind is this much stronger from 125 to 375 Hz than from 2 to 3 kHz, and hiss is not.
const WIND_SLOPE: Decibels = Decibels(12.0);
const RUMBLE_BINS: Range<usize> = 4..12;
const HISS_BINS: Range<usize> = 64..96;
/// Noise this far below the voice is only the room.
const FAINTEST_WIND: Decibels = Decibels(-25.0);

/// The noise in the pauses, with the channels as given and exchanged.
pub(super) struct BothOrders {
    given: MeanNoise,
    exchanged: MeanNoise,
}

impl BothOrders {
    pub fn new() -> Self {
        Self { given: MeanNoise::new(), exchanged: MeanNoise::new() }
    }

    pub fn add(&mut self, frame: &Pair<Spectrum>) {
        self.given.add(frame);
        self.exchanged.add(&Pair { acoustic: frame.contact, contact: frame.acoustic });
    }

    /// `whole` is the covariance of all frames.
    pub fn look_swapped(self, whole: &[Covariance], length: Seconds) -> bool {
        is_likely(whole, &self.given.finish().0, &self.exchanged.finish().0, length)
    }
}

fn is_likely(whole: &[Covariance], noise: &[Covariance], exchanged: &[Covariance], length: Seconds) -> bool {
    let exchange = |bin: &Covariance| Covariance {
        acoustic: bin.contact,
        contact: bin.acoustic,
        cross: bin.cross.conj(),
    };
    let other: Vec<Covariance> = whole.iter().map(exchange).collect();
    let power = |bins: &[Covariance]| bins.iter().map(|bin| bin.acoustic).sum::<f64>() / bins.len() as f64;
    let ratio =
        |one: &[Covariance], other: &[Covariance]| Decibels::from_power_ratio(power(one) / power(other));
    let is_windy = ratio(&exchanged[RUMBLE_BINS], &exchanged[HISS_BINS]) > WIND_SLOPE
        && ratio(&exchanged[VOICE_BINS], &other[VOICE_BINS]) > FAINTEST_WIND;
    let advantages = contact_advantage_db(&other, exchanged).zip(contact_advantage_db(whole, noise));
    length >= SHORTEST && is_windy && advantages.is_some_and(|(other, given)| other - given > EVIDENCE.0)
}

/// How much further the voice stands above the noise on the contact microphone than on the acoustic one.
fn contact_advantage_db(whole: &[Covariance], noise: &[Covariance]) -> Option<f64> {
    let advantage = |bin: usize| {
        let gain = whole[bin].transfer_function(noise[bin]).norm_sqr();
        (gain > 0.0).then(|| Decibels::from_power_ratio(gain * noise[bin].acoustic / noise[bin].contact).0)
    };
    median(VOICE_BINS.filter_map(advantage))
}
