//! The wind in each frame of a session, and the pieces that are worth reading.

use super::cells::Place;
use super::frames::{Framing, PIECE_FRAMES};
use crate::assess::Timeline;
use crate::dsp::quantile;
use crate::units::{HeadAngle, Mic, RelativeAngle, Seconds, Span, Speed};
use crate::wind::{CALM, Grid, wind_angle};

/// A background from less still air than this is mostly chance.
pub(super) const LEAST_STILL: Seconds = Seconds(2.0);
/// Calm holds some wind, so only its stiller part shows the background; but not less than this.
const ENOUGH_STILL: Seconds = Seconds(10.0);
/// Without calm, this share of the time, with the slowest wind, bounds the background.
const SLOWEST_SHARE: f64 = 0.05;
/// Gusts in different blocks of so many pieces have little to do with each other.
const BLOCK_PIECES: usize = 2;

pub(super) struct Weather<'a> {
    pub timeline: &'a Timeline<'a>,
    pub framing: Framing,
    pub has_readings: bool,
    /// Where the wind is known without a break.
    known: Vec<Span>,
    /// Its place among the timelines.
    pub session: usize,
}

impl<'a> Weather<'a> {
    pub fn new(timeline: &'a Timeline<'a>, framing: Framing, session: usize) -> Self {
        let known = Span::union(timeline.wind.intervals().map(|(span, ..)| span));
        Self { timeline, framing, has_readings: !known.is_empty(), known, session }
    }

    pub fn block(&self, frame: usize) -> u64 {
        ((self.session as u64) << 32) + (frame / PIECE_FRAMES / BLOCK_PIECES) as u64
    }

    /// None if the frame reaches into a gap in the readings, or from one typed step into the next.
    pub fn speed(&self, frame: usize) -> Option<Speed> {
        let wind = self.timeline.wind.at(self.framing.middle(frame))?;
        self.framing.span(frame).lies_in(&self.known).then_some(wind.speed)
    }

    /// The cell of a microphone that faces `azimuth`; none in calm, or between readings.
    pub fn place(&self, grid: &Grid, frame: usize, mic: Mic, azimuth: RelativeAngle) -> Option<Place> {
        if !self.has_readings {
            return Some(Place { mic, bin: None, sector: None });
        }
        let (Timeline { session, wind, head, .. }, time) = (self.timeline, self.framing.middle(frame));
        let speed = self.speed(frame)?;
        let sector = || {
            let head = head.as_ref().map_or(Some(HeadAngle(0.0)), |head| head.at(time))?;
            Some(grid.cell(speed, wind_angle(wind.at(time)?.from?, session.zero(), head, azimuth))?.sector)
        };
        Some(Place { mic, bin: Some(grid.bin(speed)?), sector: sector() })
    }

    /// Whether a frame belongs in any cell.
    pub fn is_windy(&self, grid: &Grid, frame: usize) -> bool {
        !self.has_readings || self.speed(frame).is_some_and(|speed| grid.bin(speed).is_some())
    }

    /// The frames in `clear` with the least wind, and whether their air is still. Without readings, all of them.
    pub fn stillest(&self, clear: &[Span]) -> (Vec<usize>, bool) {
        let frames =
            (0..self.framing.pieces * PIECE_FRAMES).filter(|&frame| self.framing.span(frame).lies_in(clear));
        if !self.has_readings {
            return (frames.collect(), false);
        }
        let mut speeds: Vec<_> = frames.filter_map(|frame| Some((frame, self.speed(frame)?.0))).collect();
        let time = |frames: usize| frames as f64 * self.framing.hop().0;
        let is_still = time(speeds.iter().filter(|(_, speed)| *speed < CALM.0).count()) >= LEAST_STILL.0;
        speeds.retain(|(_, speed)| !is_still || *speed < CALM.0);
        let (share, least) = if is_still { (0.5, ENOUGH_STILL) } else { (SLOWEST_SHARE, LEAST_STILL) };
        let share = share.max(least.0 / time(speeds.len()));
        let limit = quantile(speeds.iter().map(|frame| frame.1), share).unwrap_or_default();
        (speeds.into_iter().filter(|frame| frame.1 <= limit).map(|frame| frame.0).collect(), is_still)
    }

    /// An even sample of `pieces` that lasts no longer than `most`.
    pub fn sample(&self, pieces: Vec<usize>, most: Seconds) -> Vec<usize> {
        let count = pieces.len().min((most.0 / self.framing.piece_length().0) as usize);
        (0..count).map(|index| pieces[(2 * index + 1) * pieces.len() / (2 * count)]).collect()
    }
}
