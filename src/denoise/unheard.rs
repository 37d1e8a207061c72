//! Where the acoustic microphone hears a voice that the contact microphone does not.
//!
//! A contact microphone that has come loose still hisses, and would vouch that nobody is speaking.
//! But a voice has harmonics and wind has none, so each clearly voiced frame in the air can be asked
//! whether the contact microphone has the same pitch.

use std::collections::VecDeque;
use std::f32::consts::PI;
use std::ops::Range;

use super::Pair;
use super::spectrum::{HOP, Spectrum, energy};
use crate::units::Decibels;

/// In samples: pitches from 400 down to 73 Hz.
const PERIODS: Range<usize> = 40..220;
/// From 125 Hz to 3 kHz in the air, and to 1.5 kHz on the body.
const BINS: Pair<Range<usize>> = Pair { acoustic: 4..96, contact: 4..48 };
/// The spectrum's envelope is the mean of this many bins on each side.
const ENVELOPE_REACH: usize = 4;
/// Recorded wind passes this in under one frame of 300.
const VOICED: f32 = 0.55;
/// At the pitch of the air, a real throat mostly has 0.4 to 0.8, and noise under 0.25.
const SAME_PITCH: f32 = 0.3;
/// A frame is judged by the 1.5 s before it and the 1.5 s after it. Either may condemn it, so that
/// doubt at an edge leaves wind in and takes no speech out.
const SIDE_FRAMES: usize = 94;
/// A contact microphone misses the odd frame of any speech, so only many, and most, show that it is loose.
const FEWEST_MISSED: usize = 5;
const MISSED_PER_HEARD: usize = 3;
/// A sound this far below the talker is a buzz or a bystander, and may go with the wind.
const FAINT: Decibels = Decibels(-10.0);
/// Levels are taken from 500 Hz up, where there is less wind.
const LEVEL_BINS: Range<usize> = 16..96;

#[derive(Clone, Copy, PartialEq)]
enum Voice {
    None,
    Heard,
    /// With its level.
    Missed(Decibels),
}

/// How the spectrum rises and falls about its envelope, scaled so that a perfect comb scores 1.
fn ripple(spectrum: &Spectrum, bins: Range<usize>) -> Option<Vec<f32>> {
    let around = &spectrum[bins.start - ENVELOPE_REACH..bins.end + ENVELOPE_REACH];
    let magnitudes: Vec<f32> = around.iter().map(|value| value.norm_sqr().sqrt()).collect();
    let excess = |near: &[f32]| near[ENVELOPE_REACH] * near.len() as f32 / near.iter().sum::<f32>() - 1.0;
    let ripple: Vec<f32> = magnitudes.windows(2 * ENVELOPE_REACH + 1).map(excess).collect();
    let scale = (ripple.iter().map(|value| value * value).sum::<f32>() * bins.len() as f32 / 2.0).sqrt();
    // Digital silence has no envelope.
    scale.is_normal().then(|| ripple.iter().map(|value| value / scale).collect())
}

fn level(frame: &Pair<Spectrum>) -> Decibels {
    Decibels::from_power_ratio(energy(&frame.acoustic[LEVEL_BINS]))
}

/// Holds frames back until the voice after them is known.
pub(super) struct Watch {
    /// By bin and period.
    combs: Vec<Vec<f32>>,
    waiting: VecDeque<Pair<Spectrum>>,
    /// Of the waiting frames, and of one side before them.
    voices: VecDeque<Voice>,
    /// The mean level of the frames that were heard, and their number.
    talker: Option<(Decibels, f64)>,
}

impl Watch {
    pub fn new() -> Self {
        let comb = |bin| PERIODS.map(|period| (PI * (bin * period) as f32 / HOP as f32).cos()).collect();
        Self {
            combs: BINS.acoustic.map(comb).collect(),
            waiting: VecDeque::new(),
            voices: vec![Voice::None; SIDE_FRAMES].into(),
            talker: None,
        }
    }

    /// Returns an earlier frame, and whether it lies in speech that the contact microphone misses.
    pub fn push(&mut self, frame: &Pair<Spectrum>) -> Option<(Pair<Spectrum>, bool)> {
        let voice = self.voice(frame).unwrap_or(Voice::None);
        if voice == Voice::Heard {
            let (mean, count) = self.talker.get_or_insert((Decibels(0.0), 0.0));
            *count += 1.0;
            mean.0 += (level(frame).0 - mean.0) / *count;
        }
        self.voices.push_back(voice);
        self.waiting.push_back(*frame);
        if self.waiting.len() > SIDE_FRAMES { self.pop() } else { None }
    }

    /// The next of the frames that are still held at the end.
    pub fn pop(&mut self) -> Option<(Pair<Spectrum>, bool)> {
        let frame = self.waiting.pop_front()?;
        let is_faint = |level: Decibels| self.talker.is_some_and(|(talker, _)| level.0 - talker.0 < FAINT.0);
        let misses = |side: Range<usize>| {
            let voices = || self.voices.range(side.clone());
            let missed =
                voices().filter(|voice| matches!(voice, &&Voice::Missed(level) if !is_faint(level))).count();
            let heard = voices().filter(|&&voice| voice == Voice::Heard).count();
            missed >= FEWEST_MISSED && missed > MISSED_PER_HEARD * heard
        };
        let is_unheard = misses(0..SIDE_FRAMES + 1) || misses(SIDE_FRAMES..self.voices.len());
        self.voices.pop_front();
        Some((frame, is_unheard))
    }

    fn voice(&self, frame: &Pair<Spectrum>) -> Option<Voice> {
        let mut scores = [0.0; PERIODS.end - PERIODS.start];
        for (value, comb) in ripple(&frame.acoustic, BINS.acoustic)?.iter().zip(&self.combs) {
            scores.iter_mut().zip(comb).for_each(|(score, tooth)| *score += value * tooth);
        }
        let voiced = scores.into_iter().enumerate().filter(|&(_, score)| score > VOICED);
        let (period, _) = voiced.max_by(|a, b| a.1.total_cmp(&b.1))?;
        let body = ripple(&frame.contact, BINS.contact)?;
        let score: f32 = body.iter().zip(&self.combs).map(|(value, comb)| value * comb[period]).sum();
        Some(if score > SAME_PITCH { Voice::Heard } else { Voice::Missed(level(frame)) })
    }
}

/// The runs of unheard frames in a recording, by number.
#[derive(Default)]
pub(super) struct Unheard(Vec<Range<usize>>);

impl Unheard {
    /// Frames must be added in order.
    pub fn add(&mut self, frame: usize) {
        match self.0.last_mut().filter(|run| run.end == frame) {
            Some(run) => run.end += 1,
            None => self.0.push(frame..frame + 1),
        }
    }

    pub fn contains(&self, frame: usize) -> bool {
        self.0.get(self.0.partition_point(|run| run.end <= frame)).is_some_and(|run| run.contains(&frame))
    }

    pub fn frames(&self) -> usize {
        self.0.iter().map(Range::len).sum()
    }

    pub fn longest(&self) -> Option<&Range<usize>> {
        self.0.iter().max_by_key(|run| run.len())
    }
}

/// The frame as it would be if the contact microphone had dropped out.
pub(super) fn without_contact(frame: &Pair<Spectrum>) -> Pair<Spectrum> {
    Pair { acoustic: frame.acoustic, contact: frame.contact.map(|_| Default::default()) }
}
