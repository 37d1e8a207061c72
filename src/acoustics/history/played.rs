//! How loud the programme itself was, which no microphone's fault can change.

use anyhow::Result;

use super::RATE;
use super::moments::{self, FRAME, HOP, LOW_HZ, MIDDLE_HZ};
use crate::acoustics::Rows;
use crate::audio::Take;
use crate::dsp::{Products, ShortTime};
use crate::units::Seconds;

/// The powers of one frame of the programme.
#[derive(Clone, Copy)]
pub(super) struct Powers {
    pub low: f32,
    pub middle: f32,
}

/// The programme's loop, and where in it the speaker was.
pub struct Played<'a> {
    frames: Vec<Powers>,
    position: &'a dyn Fn(Seconds) -> Option<Seconds>,
}

impl<'a> Played<'a> {
    /// `position` gives the place in the `programme` that was heard at an aligned time, if that is certain.
    pub fn new(programme: Take, position: &'a dyn Fn(Seconds) -> Option<Seconds>) -> Result<Self> {
        let (rows, mut transform, mut bins) =
            (Rows::new(programme, RATE), ShortTime::new(FRAME, RATE), Vec::new());
        let mut measure = |frame: usize| {
            transform.of(&rows.read((frame * HOP) as i64, FRAME)?[0], &mut bins);
            let [low, middle] = [LOW_HZ, MIDDLE_HZ]
                .map(|hz| &bins[transform.bins(hz)])
                .map(|bins| Products::of(bins, bins).first);
            Ok(Powers { low, middle })
        };
        Ok(Self {
            frames: (0..=moments::frames_in(rows.length())).map(&mut measure).collect::<Result<_>>()?,
            position,
        })
    }

    /// The most bass and the least middle that can have been played during a frame of the session.
    pub(super) fn during(&self, frame: usize) -> Option<Powers> {
        let first = moments::frames_in((self.position)(moments::span(frame..frame + 1).start)?);
        let (one, next) = (self.frames.get(first)?, self.frames.get(first + 1)?);
        // Bass rings on, and the loop's end runs into its start.
        let around =
            (first + self.frames.len() - 2..).take(5).map(|index| self.frames[index % self.frames.len()].low);
        Some(Powers { low: around.fold(0.0, f32::max), middle: one.middle.min(next.middle) })
    }
}
