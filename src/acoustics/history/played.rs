//! How loud the programme itself was, which no microphone's fault can change.

use anyhow::Result;
use rayon::prelude::*;

use super::RATE;
use super::moments::{self, FRAME, HOP, LOW_HZ, MIDDLE_HZ, STRETCH_FRAMES};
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
        let (rows, transform) = (Rows::new(programme, RATE), ShortTime::new(FRAME, RATE));
        let count = moments::frames_in(rows.length()) + 1;
        let stretch = |first: usize| {
            let length = (STRETCH_FRAMES.min(count - first) + 1) * HOP;
            let sound = rows.read((first * HOP) as i64, length)?.swap_remove(0);
            let (mut transform, mut bins) = (transform.clone(), Vec::new());
            let measure = |frame: &[f32]| {
                transform.of(frame, &mut bins);
                let [low, middle] = [LOW_HZ, MIDDLE_HZ]
                    .map(|hz| &bins[transform.bins(hz)])
                    .map(|bins| Products::of(bins, bins).first);
                Powers { low, middle }
            };
            Ok(sound.windows(FRAME).step_by(HOP).map(measure).collect())
        };
        let stretches: Result<Vec<Vec<Powers>>> =
            (0..count).into_par_iter().step_by(STRETCH_FRAMES).map(stretch).collect();
        Ok(Self { frames: stretches?.concat(), position })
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
