//! Following the response through a session, to find where it does not hold.
//!
//! A step in its size is a change of gain. A step in its shape is a filter or a latency. Its absence
//! is a dead microphone. And wind on the shielded side is a leak, or a swap.

mod moments;
mod played;
mod shelter;
mod steps;

use std::ops::Range;
use std::path::Path;

use anyhow::Result;

pub use played::Played;

use super::{Response, Study, Twins};
use crate::dsp::quantile;
use crate::profile::Role;
use crate::units::{Decibels, Mic, SampleRate, Seconds, Span};
use moments::{Moment, Moments};

/// Coarser than separation needs, so that it is quick and sees a lapse of half a second.
const STUDY: Study = Study { frame: Seconds(0.34), most_sound: Seconds(90.0) };

/// Why the response does not hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// The exposed microphone is so much louder against its twin than it usually is.
    Gain(Decibels),
    /// Its colour or its timing is not the usual one.
    Shape,
    /// The microphone in this role does not hear the programme.
    Dead(Role),
    /// The wind is on the shielded microphone.
    Swapped,
    /// The shielded microphone hears about as much wind as the exposed one.
    Unsheltered,
    /// The shielded microphone hears wind, though so much less than the exposed one.
    Leak(Decibels),
}

/// A stretch of one exposed microphone and its twin. It reaches as far as the doubt does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Departure {
    pub mic: Mic,
    pub span: Span,
    pub cause: Cause,
}

/// What is known of a session without listening to it. Spans are in order of time.
pub struct Scene<'a> {
    /// For each exposed microphone, where it and its twin hold sound that is in step.
    pub usable: &'a [Vec<Span>],
    /// Where the anemometer found calm.
    pub calm: &'a [Span],
    /// With this much calm, a response is the usual one even if another lasted longer.
    pub calm_needed: Seconds,
    pub played: Option<&'a Played<'a>>,
}

/// Listens to two aligned files from end to end. A temporary file goes in the folder `scratch`.
pub fn follow(exposed: &Path, shielded: &Path, scene: &Scene, scratch: &Path) -> Result<Vec<Departure>> {
    let twins = Twins::open(exposed, shielded, RATE)?;
    let listen = |teaching: &[Vec<Span>]| -> Result<Vec<Departure>> {
        let response = Response::learn(&twins, teaching, STUDY)?;
        let moments = Moments::take(&twins, &response, scratch)?;
        let mut departures = Vec::new();
        for mic in 0..scene.usable.len() {
            let gain = response.gain(mic, moments::MIDDLE_HZ).unwrap_or_default();
            let history = History::new(moments.of(mic)?, gain, mic, scene);
            departures.extend(history.departures().into_iter().map(|(frames, cause)| Departure {
                mic: Mic::from_index(mic),
                span: moments::span(frames),
                cause,
            }));
        }
        Ok(departures)
    };
    let departures = listen(scene.usable)?;
    if !departures.iter().any(|own| matches!(own.cause, Cause::Gain(_) | Cause::Shape | Cause::Swapped)) {
        return Ok(departures);
    }
    // That response was a blend of several, which blurs the edges between them.
    let usual = |(mic, usable): (usize, &Vec<Span>)| {
        let own =
            departures.iter().filter(|own| own.mic.index() == mic && !matches!(own.cause, Cause::Leak(_)));
        let usual = Span::difference(usable, own.map(|own| own.span));
        if Span::covered(usual.iter().copied()).0 > 10.0 * STUDY.frame.0 { usual } else { usable.clone() }
    };
    listen(&scene.usable.iter().enumerate().map(usual).collect::<Vec<_>>())
}

/// Faithful up to 4 kHz, above which moving air hides a change.
const RATE: SampleRate = SampleRate(12_000);

/// One microphone and its twin, frame by frame.
struct History<'a> {
    moments: Vec<Moment>,
    /// Whether each is still worth judging.
    is_open: Vec<bool>,
    is_calm: Vec<bool>,
    /// Brings the shielded microphone's power to the exposed one's scale.
    power_gain: f32,
    scene: &'a Scene<'a>,
}

type Found = Vec<(Range<usize>, Cause)>;

/// The power that this `share` of `values` stays under.
fn level(values: impl Iterator<Item = f32>, share: f64) -> Option<f32> {
    quantile(values.map(f64::from), share).map(|value| value as f32)
}

impl<'a> History<'a> {
    fn new(moments: Vec<Moment>, gain: Decibels, mic: usize, scene: &'a Scene) -> Self {
        let lie_in = |spans: &[Span]| -> Vec<bool> {
            (0..moments.len()).map(|frame| moments::span(frame..frame + 1).lies_in(spans)).collect()
        };
        let mut is_open = lie_in(&scene.usable[mic]);
        is_open.iter_mut().zip(&moments).for_each(|(is_open, moment)| *is_open &= moment.is_sound());
        Self { is_open, is_calm: lie_in(scene.calm), moments, power_gain: gain.gain().powi(2) as f32, scene }
    }

    fn departures(mut self) -> Found {
        let (mut found, shielded_wind) = shelter::departures(&self);
        for (frames, _) in found.iter().filter(|(_, cause)| !matches!(cause, Cause::Leak(_))) {
            self.is_open[frames.clone()].fill(false);
        }
        let leak_share = found.iter().find_map(|(_, cause)| match cause {
            Cause::Leak(less) => Some(less.gain().powi(-2) as f32),
            _ => None,
        });
        found.extend(steps::departures(&self, leak_share.unwrap_or(0.0), &shielded_wind));
        found
    }

    /// Whether the exposed microphone hears about as much as its twin, or more.
    fn is_exposed_loud(&self, frame: usize) -> bool {
        let middle = self.moments[frame].middle;
        middle.exposed > 0.25 * self.power_gain * middle.shielded
    }

    /// The frames that are still worth judging.
    fn open(&self) -> impl Iterator<Item = (usize, &Moment)> + Clone {
        self.moments.iter().enumerate().filter(|(frame, _)| self.is_open[*frame])
    }
}
