//! Where a card's frames lie in host time, from timestamps that jitter and a clock that drifts.

use std::collections::VecDeque;

use crate::dsp::median;
use crate::units::{Frames, HostTime, Seconds, Span};

/// Enough to average, and short against changes of temperature.
const MAX_SLOPES: usize = 100;
/// What is known of a crystal before it is measured: 100 ppm.
const USUAL_SLOPE: f64 = 1e-4;
/// Turns a median absolute deviation into a standard deviation.
const MAD_TO_SIGMA: f64 = 1.4826;

/// One block's timestamp.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    pub frames: Span<Frames>,
    pub captured: HostTime,
    pub delivered: HostTime,
    /// The capture time less the length of the audio before it. It creeps with the card's drift,
    /// and steps up by the length of any loss.
    pub offset: f64,
}

/// A robust mean and standard deviation.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Level {
    pub centre: f64,
    pub spread: f64,
}

impl Level {
    fn of(values: impl Iterator<Item = f64> + Clone) -> Option<Self> {
        let centre = median(values.clone())?;
        Some(Self { centre, spread: MAD_TO_SIGMA * median(values.map(|value| (value - centre).abs()))? })
    }
}

/// The offsets since the last loss, and the drift since the trip began.
#[derive(Default)]
pub(super) struct Baseline {
    /// How much of the recent past counts.
    pub memory: Seconds,
    marks: VecDeque<Mark>,
    /// The time and offset from which the next slope is measured.
    anchor: Option<(HostTime, f64)>,
    slopes: VecDeque<f64>,
    slope: Option<Level>,
}

impl Baseline {
    pub fn new(memory: Seconds) -> Self {
        Self { memory, ..Self::default() }
    }

    pub fn last(&self) -> Option<&Mark> {
        self.marks.back()
    }

    /// The latest block whose offset had not begun to rise by more than `margin`.
    pub fn last_level(&self, margin: f64) -> Option<&Mark> {
        let level = self.level(self.last()?.captured)?;
        self.marks.iter().rfind(|mark| mark.offset - level.centre <= margin.max(3.0 * level.spread))
    }

    /// The offset's change per second, and its standard error.
    pub fn slope(&self) -> Level {
        self.slope.unwrap_or(Level { centre: 0.0, spread: USUAL_SLOPE })
    }

    /// The offset that `marks` lead one to expect at `time`.
    pub fn level_of<'a>(
        &self,
        marks: impl Iterator<Item = &'a Mark> + Clone,
        time: HostTime,
    ) -> Option<Level> {
        let slope = self.slope().centre;
        Level::of(marks.map(move |mark| mark.offset + slope * (time - mark.captured).0))
    }

    /// The offset at `time` if nothing has been lost; none before the first block.
    pub fn level(&self, time: HostTime) -> Option<Level> {
        self.level_of(self.marks.iter(), time)
    }

    pub fn add(&mut self, mark: Mark) {
        self.marks.push_back(mark);
        let memory = self.memory;
        let is_full = |marks: &VecDeque<Mark>| mark.captured - marks[0].captured > memory;
        if is_full(&self.marks) && self.anchor.is_none_or(|(time, _)| self.marks[0].captured - time > memory)
        {
            self.measure_slope();
        }
        while is_full(&self.marks) {
            self.marks.pop_front();
        }
    }

    /// Forgets the offsets, after a step, but not the drift.
    pub fn restart(&mut self) {
        self.marks.clear();
        self.anchor = None;
    }

    /// Allows for a loss whose length is known.
    pub fn shift(&mut self, by: Seconds) {
        for mark in &mut self.marks {
            (mark.offset, mark.captured) = (mark.offset + by.0, mark.captured + by);
        }
        self.anchor = None;
    }

    fn measure_slope(&mut self) -> Option<()> {
        let time = HostTime(median(self.marks.iter().map(|mark| mark.captured.0))?);
        let offset = self.level(time)?.centre;
        let (earlier, earlier_offset) = self.anchor.replace((time, offset))?;
        self.slopes.push_back((offset - earlier_offset) / (time - earlier).0);
        if self.slopes.len() > MAX_SLOPES {
            self.slopes.pop_front();
        }
        let measured = Level::of(self.slopes.iter().copied()).filter(|_| self.slopes.len() >= 4)?;
        // Rough timestamps may know less of the drift than is known of any crystal.
        let error = (2.0 * measured.spread / (self.slopes.len() as f64).sqrt()).max(1e-6);
        let weight = USUAL_SLOPE.powi(2) / (USUAL_SLOPE.powi(2) + error.powi(2));
        self.slope = Some(Level { centre: weight * measured.centre, spread: error * weight.sqrt() });
        Some(())
    }
}
