//! Up to eight channels of a recording, in lanes and at another rate, from any position on.

use anyhow::Result;

use crate::audio::Take;
use crate::dsp::RateConverter;
use crate::dsp::lanes::{LANES, Lanes};
use crate::units::{Channel, SampleRate, Seconds};

/// Frames read from the file at a time, when they have to be converted.
const PIECE_FRAMES: usize = 2048;
/// A converter starts this many frames early, at the lower rate: more than its filter is long.
const RUN_UP_FRAMES: u64 = 2048;

pub struct Stream<'a> {
    take: &'a Take,
    rate: SampleRate,
    /// The file's channel for each lane in use.
    channels: Vec<Channel>,
    /// The next frame of the file.
    position: i64,
    converter: RateConverter,
    /// Converted samples that belong to the run-up.
    unwanted: usize,
    piece: Vec<Lanes>,
    chosen: Vec<f32>,
    ready: Vec<f32>,
}

impl<'a> Stream<'a> {
    /// `channels` count from 0, `first` counts samples at `rate`, and the sound comes `delay` later.
    pub fn new(
        take: &'a Take,
        rate: SampleRate,
        channels: &[usize],
        first: u64,
        delay: Seconds,
    ) -> Result<Self> {
        let own_rate = take.format().rate;
        let (from, to) = (u64::from(own_rate.0), u64::from(rate.0));
        let run_up = if from == to { 0 } else { RUN_UP_FRAMES * to / from.min(to) };
        // The converter must start at an instant at which both rates have a sample.
        let latest = first.saturating_sub(run_up);
        let start = (0..=latest).rev().find(|start| (start * from).is_multiple_of(to)).unwrap_or(0);
        Ok(Self {
            take,
            rate,
            channels: channels.iter().copied().map(Channel::from_index).collect(),
            position: (start * from / to) as i64 - (delay.0 * own_rate.hz()).round() as i64,
            converter: RateConverter::new(own_rate, rate, channels.len())?,
            unwanted: (first - start) as usize * channels.len(),
            piece: Vec::new(),
            chosen: Vec::new(),
            ready: Vec::new(),
        })
    }

    /// Fills the lanes in use with the next samples. Past the end they are silent.
    pub fn read(&mut self, out: &mut [Lanes]) -> Result<()> {
        if self.take.format().rate == self.rate {
            self.take.read_eights(self.position, &self.channels, out)?;
            self.position += out.len() as i64;
            return Ok(());
        }
        let width = self.channels.len();
        self.with_converted(out.len(), |samples| {
            for (lanes, frame) in out.iter_mut().zip(samples.chunks_exact(width)) {
                *lanes = std::array::from_fn(|lane| frame.get(lane).copied().unwrap_or(0.0));
            }
        })
    }

    /// The next `count` samples of each channel.
    pub fn read_apart(&mut self, count: usize) -> Result<Vec<Vec<f32>>> {
        let width = self.channels.len();
        self.with_converted(count, |samples| {
            (0..width).map(|lane| samples.chunks_exact(width).map(|frame| frame[lane]).collect()).collect()
        })
    }

    /// Hands the next `frames`, interleaved, to `take`.
    fn with_converted<T>(&mut self, frames: usize, take: impl FnOnce(&[f32]) -> T) -> Result<T> {
        let used = self.unwanted + frames * self.channels.len();
        while self.ready.len() < used {
            self.convert_piece()?;
        }
        let result = take(&self.ready[self.unwanted..used]);
        self.ready.drain(..used);
        self.unwanted = 0;
        Ok(result)
    }

    fn convert_piece(&mut self) -> Result<()> {
        self.piece.resize(PIECE_FRAMES, [0.0; LANES]);
        self.take.read_eights(self.position, &self.channels, &mut self.piece)?;
        self.position += PIECE_FRAMES as i64;
        self.chosen.clear();
        self.piece.iter().for_each(|frame| self.chosen.extend_from_slice(&frame[..self.channels.len()]));
        self.converter.push(&self.chosen, &mut self.ready)
    }
}
