//! What is known about each frame without listening to it: exclusions, wind and head angle.

use std::ops::Range;

use anyhow::Result;

use crate::dataset::features::{CONTEXT_FRAMES, Framing};
use crate::dataset::settings::Settings;
use crate::dataset::sources::input::Input;
use crate::session::{Aligned, Exclusion, Reason};
use crate::units::{HeadAngle, Seconds, Span, Speed};
use crate::wind::Wind;

/// Why a row has no label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Excluded {
    /// It touches the session's mask.
    Masked(Reason),
    /// Both prototypes hear only their own noise.
    NoiseFloor,
    /// This microphone worked in too little of the calm that calibrated the others.
    NoCalibration,
}

impl Excluded {
    /// Its spelling in the table.
    pub fn name(self) -> &'static str {
        match self {
            Self::Masked(reason) => reason.name(),
            Self::NoiseFloor => "noise_floor",
            Self::NoCalibration => "no_calibration",
        }
    }
}

impl serde::Serialize for Excluded {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// The instruments at a frame's centre.
#[derive(Clone, Copy, Debug)]
pub struct Weather {
    pub wind: Option<Wind>,
    pub head: Option<HeadAngle>,
    /// Whether it is fit for calibration.
    pub calm: bool,
}

pub struct Conditions<'a> {
    pub input: &'a Input,
    pub aligned: Aligned,
    pub framing: Framing,
    /// How many frames to either side a label depends on.
    reach: usize,
    calm_below: Speed,
}

impl<'a> Conditions<'a> {
    pub fn open(input: &'a Input, settings: &Settings) -> Result<Self> {
        let mut aligned = input.aligned()?;
        let ours = |name: &String| [&input.shielded.name, &input.exposed.name].contains(&name);
        aligned.exclusions.retain(|exclusion| exclusion.prototype.as_ref().is_none_or(ours));
        let (reach, calm_below) = (settings.labels.smooth / 2, settings.labels.calm_below_mps);
        Ok(Self { input, aligned, framing: settings.frames, reach, calm_below })
    }

    /// For each row, the gravest reason that the mask gives for either prototype's microphone.
    pub fn masked(&self, frames: &Range<usize>) -> Vec<Option<Excluded>> {
        let mics = self.input.mics();
        let mut rows = vec![None; frames.len() * mics];
        for exclusion in self.spoiling() {
            let reason = Excluded::Masked(exclusion.reason);
            for frame in self.touched(exclusion.span, self.reach, frames) {
                for mic in (0..mics).filter(|&mic| exclusion.mic.is_none_or(|own| own.index() == mic)) {
                    let row: &mut Option<Excluded> = &mut rows[frame * mics + mic];
                    *row = Some(row.map_or(reason, |other| other.min(reason)));
                }
            }
        }
        rows
    }

    /// The rows whose pair features would draw on a microphone that is excluded by itself.
    pub fn rows_with_broken_pair(&self, frames: &Range<usize>) -> Vec<usize> {
        let (exposed, mut rows) = (&self.input.exposed, Vec::new());
        for pair in exposed.pairs() {
            let breaks = |one: &&Exclusion| {
                one.mic.is_some() && pair.iter().any(|&mic| one.applies_to(&exposed.name, mic))
            };
            for frame in
                self.spoiling().filter(breaks).flat_map(|one| self.touched(one.span, CONTEXT_FRAMES, frames))
            {
                rows.extend(pair.map(|mic| frame * self.input.mics() + mic.index()));
            }
        }
        rows
    }

    pub fn weather(&self, frames: &Range<usize>) -> Vec<Weather> {
        let read = |frame| {
            let time = self.framing.centre(frame);
            Weather { wind: self.aligned.wind.at(time), head: self.aligned.head.at(time), calm: false }
        };
        let mut weather: Vec<Weather> = frames.clone().map(read).collect();
        for exclusion in &self.aligned.exclusions {
            for frame in within(self.framing.centred_in(exclusion.span), frames) {
                match exclusion.reason {
                    Reason::NoWindReading => weather[frame].wind = None,
                    Reason::HeadUnknown => weather[frame].head = None,
                    _ => {}
                }
            }
        }
        // Compared as the table stores it, so that its readers find the same calm frames.
        let slow = |wind: Wind| f64::from(wind.speed.0 as f32) < self.calm_below.0;
        weather.iter_mut().for_each(|now| now.calm = now.head.is_some() && now.wind.is_some_and(slow));
        weather
    }

    /// The time in which at least one microphone can be labelled.
    pub fn usable(&self) -> Vec<Span> {
        let (exposed, shielded) = (&self.input.exposed, &self.input.shielded);
        Span::union(
            exposed
                .mics()
                .flat_map(|mic| self.aligned.clear_with_twin(exposed, shielded, mic, Reason::spoils_audio)),
        )
    }

    /// For each microphone, the frames outside the mask, and those of them that are calm.
    pub fn census(&self, stretches: &[Range<usize>]) -> Vec<Census> {
        let mut census = vec![Census::default(); self.input.mics()];
        for frames in stretches {
            for (row, weather) in self.masked(frames).chunks(census.len()).zip(self.weather(frames)) {
                for (census, _) in census.iter_mut().zip(row).filter(|(_, reason)| reason.is_none()) {
                    census.usable += 1;
                    census.calm += u64::from(weather.calm);
                }
            }
        }
        census
    }

    pub fn stimulus_position(&self, frame: usize) -> Option<Seconds> {
        self.aligned.alignment.stimulus_position(self.framing.centre(frame))
    }

    fn spoiling(&self) -> impl Iterator<Item = &Exclusion> {
        self.aligned.exclusions.iter().filter(|exclusion| exclusion.reason.spoils_audio())
    }

    fn touched(&self, span: Span, reach: usize, frames: &Range<usize>) -> Range<usize> {
        let touching = self.framing.touching(span);
        within(touching.start.saturating_sub(reach)..touching.end.saturating_add(reach), frames)
    }
}

/// Counts of one microphone's frames.
#[derive(Clone, Copy, Debug, Default)]
pub struct Census {
    pub usable: u64,
    pub calm: u64,
}

/// The part of `some` that lies in `frames`, counted from the start of those.
pub fn within(some: Range<usize>, frames: &Range<usize>) -> Range<usize> {
    let place = |frame: usize| frame.clamp(frames.start, frames.end) - frames.start;
    let start = place(some.start);
    start..place(some.end).max(start)
}
