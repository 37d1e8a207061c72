//! Whether the two microphones are on each other's channels.
//!
//! The body muffles. So once both channels are brought to the same level of voice, the one with more
//! sound coming and going above 2 kHz is in the air. Wind only adds to that, and hum and hiss, being
//! steady, add nothing.

use std::ops::Range;

use super::Pair;
use super::covariance::{Covariance, widen};
use super::spectrum::{Spectrum, energy};
use crate::dsp::{median, quantile};
use crate::units::Decibels;

/// 125 to 750 Hz, where any contact microphone hears the voice.
const VOICE_BINS: Range<usize> = 4..24;
/// From 2 kHz to 3, 4, 6 and 8.
const BRIGHT_BANDS: [Range<usize>; 4] = [64..96, 96..128, 128..192, 192..256];
/// About a syllable. Unrelated noises pass `VOICE_COHERENCE` over so many frames once in thousands.
const SYLLABLE_FRAMES: usize = 8;
const VOICE_COHERENCE: f64 = 0.75;
/// The shares of frames that lie below a band's quiet and its loud moments.
const QUIET_AND_LOUD: [f64; 2] = [0.2, 0.97];
/// Against the voice. Less is only the window's leakage, in a band that the file does not fill.
const EMPTY: f64 = 1e-5;
/// No one band decides alone.
const MOST_PER_BAND: Decibels = Decibels(20.0);
/// Real throats are 15 to 20 dB duller, and 5 to 10 in a file that ends at 4 kHz.
const EVIDENCE: Decibels = Decibels(3.0);

/// Compares the channels' levels in the syllables that both hear clearly, which wind cannot bias.
pub(super) struct VoiceGain {
    syllable: Vec<Covariance>,
    frames: usize,
    /// For each bin, the sum of the gain's logarithms, and their number.
    logs: Vec<(f64, f64)>,
}

impl VoiceGain {
    pub fn new() -> Self {
        let bins = VOICE_BINS.len();
        Self { syllable: vec![Covariance::default(); bins], frames: 0, logs: vec![(0.0, 0.0); bins] }
    }

    pub fn add(&mut self, frame: &Pair<Spectrum>) {
        self.frames += 1;
        for ((sum, (logs, count)), bin) in self.syllable.iter_mut().zip(&mut self.logs).zip(VOICE_BINS) {
            sum.add(widen(frame.acoustic[bin]), widen(frame.contact[bin]));
            if self.frames.is_multiple_of(SYLLABLE_FRAMES) {
                let Covariance { acoustic, contact, cross } = std::mem::take(sum);
                if cross.norm_sqr() > VOICE_COHERENCE * acoustic * contact {
                    *logs += (contact / acoustic).ln();
                    *count += 1.0;
                }
            }
        }
    }

    /// The voice's power on the contact channel over that on the acoustic one.
    fn power_ratio(&self) -> Option<f64> {
        median(self.logs.iter().filter(|bin| bin.1 > 0.0).map(|(logs, count)| logs / count)).map(f64::exp)
    }
}

/// Whether the contact channel of `frames`, a fair sample of the recording, is clearly the brighter.
pub(super) fn is_swapped(frames: &[Pair<Spectrum>], gain: &VoiceGain) -> bool {
    let Some(gain) = gain.power_ratio() else { return false };
    let levels = |bins: Range<usize>| {
        let of = |channel: fn(&Pair<Spectrum>) -> &Spectrum, gain: f64| {
            let power = |frame| energy(&channel(frame)[bins.clone()]) / (bins.len() as f64 * gain);
            QUIET_AND_LOUD.map(|share| quantile(frames.iter().map(power), share).unwrap_or(0.0))
        };
        (of(|frame| &frame.acoustic, 1.0), of(|frame| &frame.contact, gain))
    };
    let ([_, air_voice], [_, body_voice]) = levels(VOICE_BINS);
    let empty = EMPTY * air_voice.min(body_voice) + f64::MIN_POSITIVE;
    // Steady hiss wavers, but not to twice its power. Only what passes that surely comes and goes.
    let lead = |[quiet, loud]: [f64; 2], [other_quiet, other_loud]: [f64; 2]| {
        let ratio = ((loud - 2.0 * quiet).max(0.0) + empty) / (other_loud - other_quiet + empty);
        Decibels::from_power_ratio(ratio).0.clamp(0.0, MOST_PER_BAND.0)
    };
    let leads = BRIGHT_BANDS.map(levels).map(|(air, body)| lead(body, air) - lead(air, body));
    leads.iter().sum::<f64>() / leads.len() as f64 > EVIDENCE.0
}
