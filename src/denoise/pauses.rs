//! The noise, as the pauses in the speech show it from second to second.
//!
//! Wind rises and falls, and its spectrum changes with it. The noise is measured every two seconds
//! from the four around, and glides from one measurement to the next, so it leaves no seams.

use std::f64::consts::EULER_GAMMA;
use std::ops::Range;

use realfft::num_complex::{Complex32, Complex64};

use super::Pair;
use super::covariance::{Covariance, widen};
use super::spectrum::{BINS, Spectrum, energy};

/// 125 to 1000 Hz, where a contact microphone hears the voice.
pub(super) const VOICE_BINS: Range<usize> = 4..32;
/// A frame is judged with two neighbours on each side, so that a pause is not a chance dip.
pub(super) const SMOOTHED_FRAMES: usize = 5;
/// Two seconds.
const STEP_FRAMES: usize = 125;
/// The share of frames that is taken to be pauses: half a second in four.
const PAUSE_SHARE: f64 = 0.12;
const FEWEST_PAUSE_FRAMES: usize = 8;
/// The two microphones' noises have a coherence of about 0.05, and a voice one of 0.45 or more.
const VOICE_COHERENCE: f64 = 0.2;

/// The logarithm of each bin's power.
type LogPowers = Vec<Pair<f64>>;

pub(super) fn voice_energy(frame: &Pair<Spectrum>) -> f64 {
    energy(&frame.contact[VOICE_BINS])
}

/// Consecutive frames, and the noise at their start and end. There is none before the first sound.
pub(super) struct Stretch {
    frames: Vec<Pair<Spectrum>>,
    ends: Option<[LogPowers; 2]>,
}

impl Stretch {
    /// The noise `share` of the way through, with the two microphones' taken as unrelated.
    fn noise_at(&self, share: f64) -> Vec<Covariance> {
        let Some([start, end]) = &self.ends else { return vec![Covariance::default().loaded(); BINS] };
        let power = |start: f64, end: f64| (start + share * (end - start)).exp();
        let bin = |(start, end): (&Pair<f64>, &Pair<f64>)| {
            let (acoustic, contact) =
                (power(start.acoustic, end.acoustic), power(start.contact, end.contact));
            Covariance { acoustic, contact, cross: Complex64::ZERO }.loaded()
        };
        start.iter().zip(end).map(bin).collect()
    }

    /// Each frame with its noise.
    pub fn frames(&self) -> impl Iterator<Item = (&Pair<Spectrum>, Vec<Covariance>)> {
        let count = self.frames.len() as f64;
        self.frames
            .iter()
            .zip(0..)
            .map(move |(frame, place)| (frame, self.noise_at(f64::from(place) / count)))
    }
}

/// Holds frames back until the pauses after them are known.
#[derive(Clone, Default)]
pub(super) struct Pauses {
    window: Vec<Pair<Spectrum>>,
    latest: Option<LogPowers>,
    /// From the first and the last window whose quietest frames were true pauses.
    first_true: Option<LogPowers>,
    last_true: Option<LogPowers>,
    /// The least of all measurements, bin by bin.
    lowest: Option<LogPowers>,
}

impl Pauses {
    pub fn push(&mut self, frame: &Pair<Spectrum>) -> Option<Stretch> {
        self.window.push(*frame);
        (self.window.len() == 2 * STEP_FRAMES).then(|| self.release(STEP_FRAMES))
    }

    /// The frames that are still held.
    pub fn finish(&mut self) -> Stretch {
        self.release(self.window.len())
    }

    fn release(&mut self, count: usize) -> Stretch {
        let (start, quietest) = (self.latest.clone(), quietest(&self.window));
        // A scrap of sound beside a silence may hold no pause at all.
        if quietest.len() >= if start.is_some() { FEWEST_PAUSE_FRAMES } else { 1 } {
            let mut noise = geometric_mean(&quietest);
            if !holds_voice(&quietest) {
                self.first_true.get_or_insert_with(|| noise.clone());
                self.last_true = Some(noise.clone());
            }
            // Through a long phrase, the noise is no more than it was before.
            self.last_true.iter().for_each(|known| lower(&mut noise, known));
            lower(self.lowest.get_or_insert_with(|| noise.clone()), &noise);
            self.latest = Some(noise);
        }
        let ends = self.latest.clone().map(|end| [start.unwrap_or_else(|| end.clone()), end]);
        Stretch { frames: self.window.drain(..count).collect(), ends }
    }
}

fn lower(noise: &mut LogPowers, ceiling: &LogPowers) {
    for (own, most) in noise.iter_mut().zip(ceiling) {
        *own = Pair { acoustic: own.acoustic.min(most.acoustic), contact: own.contact.min(most.contact) };
    }
}

/// The frames in which the contact microphone hears least.
fn quietest(frames: &[Pair<Spectrum>]) -> Vec<&Pair<Spectrum>> {
    // Lost audio is digital silence, which would pass for the quietest of pauses.
    let voice = |frame: &Pair<Spectrum>| {
        Some(voice_energy(frame)).filter(|&voice| voice > 0.0 && energy(&frame.acoustic) > 0.0)
    };
    let voices: Vec<Option<f64>> = frames.iter().map(voice).collect();
    let mut levels: Vec<(f64, &Pair<Spectrum>)> = (voices.windows(SMOOTHED_FRAMES))
        .zip(frames.iter().skip(SMOOTHED_FRAMES / 2))
        .filter_map(|(near, frame)| Some((near.iter().copied().sum::<Option<f64>>()?, frame)))
        .collect();
    levels.sort_by(|a, b| a.0.total_cmp(&b.0));
    levels.truncate((PAUSE_SHARE * levels.len() as f64).ceil() as usize);
    levels.into_iter().map(|(_, frame)| frame).collect()
}

/// A contact microphone does not hear an `s`, so its pauses hold some speech. In light wind that
/// would swamp a plain mean, and be removed as noise; it hardly moves a geometric one.
fn geometric_mean(frames: &[&Pair<Spectrum>]) -> LogPowers {
    let mean = |value: &dyn Fn(&Pair<Spectrum>) -> Complex32| {
        let log_power = |frame| f64::from(value(frame).norm_sqr().max(f32::MIN_POSITIVE).ln());
        // For Gaussian noise, the mean logarithm lies Euler's constant below that of the mean.
        frames.iter().map(|&frame| log_power(frame)).sum::<f64>() / frames.len() as f64 + EULER_GAMMA
    };
    let bin = |bin: usize| Pair {
        acoustic: mean(&|frame| frame.acoustic[bin]),
        contact: mean(&|frame| frame.contact[bin]),
    };
    (0..BINS).map(bin).collect()
}

/// Whether the acoustic microphone explains much of what the contact microphone hears. Frames
/// count alike, whatever their level.
fn holds_voice(frames: &[&Pair<Spectrum>]) -> bool {
    let mut sums = vec![Covariance::default(); VOICE_BINS.len()];
    for frame in frames {
        let [air, body] = [energy(&frame.acoustic[VOICE_BINS]), voice_energy(frame)]
            .map(|sum| (sum + f64::MIN_POSITIVE).sqrt());
        for (sum, bin) in sums.iter_mut().zip(VOICE_BINS) {
            sum.add(widen(frame.acoustic[bin]) / air, widen(frame.contact[bin]) / body);
        }
    }
    let explained: f64 = sums.iter().map(|sum| sum.cross.norm_sqr() / sum.loaded().acoustic).sum();
    // Chance alone explains one frame's worth.
    explained > VOICE_COHERENCE * frames.len() as f64 + 1.0
}

/// The mean of the noise over a whole recording.
pub(super) struct MeanNoise {
    pauses: Pauses,
    mean: Vec<Covariance>,
    stretches: u32,
}

impl MeanNoise {
    pub fn new() -> Self {
        Self { pauses: Pauses::default(), mean: vec![Covariance::default(); BINS], stretches: 0 }
    }

    pub fn add(&mut self, frame: &Pair<Spectrum>) {
        if let Some(stretch) = self.pauses.push(frame) {
            self.count(&stretch);
        }
    }

    /// Also returns the start for a second pass, which knows the first true pauses ahead of time,
    /// or else the nearest that the recording comes to any.
    pub fn finish(mut self) -> (Vec<Covariance>, Pauses) {
        let last = self.pauses.finish();
        self.count(&last);
        (self.mean, Pauses { last_true: self.pauses.first_true.or(self.pauses.lowest), ..Pauses::default() })
    }

    fn count(&mut self, stretch: &Stretch) {
        self.stretches += 1;
        for (mean, own) in self.mean.iter_mut().zip(stretch.noise_at(1.0)) {
            mean.acoustic += (own.acoustic - mean.acoustic) / f64::from(self.stretches);
            mean.contact += (own.contact - mean.contact) / f64::from(self.stretches);
        }
    }
}
