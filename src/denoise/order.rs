//! Whether the two microphones are on each other's channels.
//!
//! The body muffles. So once both channels are brought to the same level of voice, the one with more
//! sound coming and going above 2 kHz is in the air. Wind only adds to that, and hum and hiss, being
//! steady, add nothing. Cloth that rubs on the contact microphone does add, so the channels are
//! exchanged only if that sound comes with the voice.

use std::array::from_fn;
use std::ops::Range;

use super::Pair;
use super::covariance::{Covariance, widen};
use super::spectrum::{Spectrum, energy};
use crate::dsp::{median, quantile};
use crate::units::Decibels;

/// 125 to 750 Hz, where any contact microphone hears the voice.
const VOICE_BINS: Range<usize> = 4..24;
/// The voice's band, and the bright ones: from 2 kHz to 3, 4, 6 and 8.
const BANDS: [Range<usize>; 5] = [VOICE_BINS, 64..96, 96..128, 128..192, 192..256];
/// About a syllable. Unrelated noises pass `VOICE_COHERENCE` over so many frames once in thousands.
const SYLLABLE_FRAMES: usize = 8;
const VOICE_COHERENCE: f64 = 0.75;
/// A syllable is voiced if so many bins pass.
const VOICED_BINS: usize = 2;
/// Fewer voiced or other syllables than this may be loud by chance.
const LEAST_SYLLABLES: f64 = 3.0;
/// The shares of frames that lie below a band's quiet and its loud moments.
const QUIET_AND_LOUD: [f64; 2] = [0.2, 0.97];
/// Against the voice. Less is only the window's leakage, in a band that the file does not fill.
const EMPTY: f64 = 1e-5;
/// No one band decides alone.
const MOST_PER_BAND: Decibels = Decibels(20.0);
/// Real throats are 10 to 20 dB duller, and 4 to 10 in a file that ends at 4 kHz.
const EVIDENCE: Decibels = Decibels(3.5);

/// What a recording says of its channels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Order {
    AsGiven,
    Swapped,
    /// The contact channel is the brighter, but noise hides whether the voice makes it so.
    Doubtful,
}

/// A number for the acoustic and the contact channel in each of `BANDS`.
type Levels = [[f64; 2]; BANDS.len()];

/// The geometric mean of some syllables' powers, which a scratch or a gust hardly moves.
#[derive(Default)]
struct Typical {
    logs: Levels,
    count: f64,
}

impl Typical {
    fn add(&mut self, powers: &Levels) {
        let logs = self.logs.as_flattened_mut().iter_mut();
        logs.zip(powers.as_flattened()).for_each(|(logs, power)| *logs += power.ln());
        self.count += 1.0;
    }

    fn powers(&self) -> Option<Levels> {
        (self.count >= LEAST_SYLLABLES)
            .then(|| self.logs.map(|band| band.map(|logs| (logs / self.count).exp())))
    }
}

/// Sorts a recording's syllables by whether both channels clearly hear a voice in them.
pub(super) struct Syllables {
    frames: Vec<Pair<Spectrum>>,
    /// For each of `VOICE_BINS`, the sum of the logarithms of the voice's gain, and their number.
    gains: Vec<(f64, f64)>,
    voiced: Typical,
    others: Typical,
    least: Levels,
}

impl Syllables {
    pub fn new() -> Self {
        Self {
            frames: Vec::new(),
            gains: vec![(0.0, 0.0); VOICE_BINS.len()],
            voiced: Typical::default(),
            others: Typical::default(),
            least: [[f64::INFINITY; 2]; BANDS.len()],
        }
    }

    pub fn add(&mut self, frame: &Pair<Spectrum>) {
        self.frames.push(*frame);
        if self.frames.len() < SYLLABLE_FRAMES {
            return;
        }
        let mut coherent = 0;
        for ((logs, count), bin) in self.gains.iter_mut().zip(VOICE_BINS) {
            let mut sum = Covariance::default();
            self.frames
                .iter()
                .for_each(|frame| sum.add(widen(frame.acoustic[bin]), widen(frame.contact[bin])));
            if sum.cross.norm_sqr() > VOICE_COHERENCE * sum.acoustic * sum.contact {
                *logs += (sum.contact / sum.acoustic).ln();
                *count += 1.0;
                coherent += 1;
            }
        }
        let mean = |band, side| self.frames.iter().map(|frame| power(frame, band, side)).sum::<f64>();
        let powers: Levels = from_fn(|band| from_fn(|side| mean(band, side) / SYLLABLE_FRAMES as f64));
        self.frames.clear();
        // Digital silence has no logarithm.
        if powers.as_flattened().iter().all(|&power| power > 0.0) {
            let kind = if coherent >= VOICED_BINS { &mut self.voiced } else { &mut self.others };
            kind.add(&powers);
            self.least = from_fn(|band| from_fn(|side| self.least[band][side].min(powers[band][side])));
        }
    }

    /// `excerpt` is a fair sample of the recording's frames.
    pub fn order(&self, excerpt: &[Pair<Spectrum>]) -> Order {
        let logs = self.gains.iter().filter(|bin| bin.1 > 0.0).map(|(logs, count)| logs / count);
        let Some(gain) = median(logs).map(f64::exp) else { return Order::AsGiven };
        let of_voice = (self.voiced.powers().zip(self.others.powers()))
            .map_or(0.0, |(voiced, others)| contact_lead(&voiced, &others, &self.least, gain).0);
        let [quiet, loud] = QUIET_AND_LOUD.map(|share| -> Levels {
            let level = |band, side| quantile(excerpt.iter().map(|frame| power(frame, band, side)), share);
            from_fn(|band| from_fn(|side| level(band, side).unwrap_or(0.0)))
        });
        // A scratch now and then makes the loud moments, but not the typical syllable.
        let is_usually_duller = self
            .voiced
            .powers()
            .is_some_and(|voiced| contact_lead(&voiced, &self.least, &self.least, gain).0 < -EVIDENCE.0);
        if of_voice > EVIDENCE.0 {
            Order::Swapped
        } else if of_voice > -EVIDENCE.0 / 2.0
            && !is_usually_duller
            && contact_lead(&loud, &quiet, &quiet, gain).0 > EVIDENCE.0
        {
            Order::Doubtful
        } else {
            Order::AsGiven
        }
    }
}

fn power(frame: &Pair<Spectrum>, band: usize, side: usize) -> f64 {
    energy(&[&frame.acoustic, &frame.contact][side][BANDS[band].clone()]) / BANDS[band].len() as f64
}

/// How much more the contact channel surely rises from `rest` to `loud` in the bright bands; negative if the
/// acoustic one does. `floor` is steady noise, and `gain` the voice's power on the first over the second.
fn contact_lead(loud: &Levels, rest: &Levels, floor: &Levels, gain: f64) -> Decibels {
    let gains = [1.0, gain];
    let empty = EMPTY * loud[0][0].min(loud[0][1] / gain) + f64::MIN_POSITIVE;
    let lead = |band: usize, one: usize, other: usize| {
        // Noise wavers, but not to twice its power.
        let at_least = (loud[band][one] - 2.0 * rest[band][one]).max(0.0) / gains[one];
        let at_most = (loud[band][other] - floor[band][other]).max(0.0) / gains[other];
        Decibels::from_power_ratio((at_least + empty) / (at_most + empty)).0.clamp(0.0, MOST_PER_BAND.0)
    };
    let bright = 1..BANDS.len();
    Decibels(
        bright.clone().map(|band| lead(band, 1, 0) - lead(band, 0, 1)).sum::<f64>() / bright.len() as f64,
    )
}
