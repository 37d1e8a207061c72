//! Up to eight channels of a recording, in lanes and at 48 kHz, from any position on.

use anyhow::Result;

use super::framing::RATE;
use crate::audio::Take;
use crate::dsp::RateConverter;
use crate::dsp::lanes::{LANES, Lanes};
use crate::units::{Channel, Seconds};

/// Frames read from the file at a time, when they have to be converted.
const PIECE_FRAMES: usize = 2048;
/// A converter starts this many frames early, at the lower rate: more than its filter is long.
const RUN_UP_FRAMES: u64 = 2048;

pub struct Stream<'a> {
    take: &'a Take,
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
    /// `channels` count from 0, `first` counts samples at 48 kHz, and the sound comes `delay` later.
    pub fn new(take: &'a Take, channels: &[usize], first: u64, delay: Seconds) -> Result<Self> {
        let rate = take.format().rate;
        let (from, to) = (u64::from(rate.0), u64::from(RATE.0));
        let run_up = if from == to { 0 } else { RUN_UP_FRAMES * to / from.min(to) };
        // The converter must start at an instant at which both rates have a sample.
        let latest = first.saturating_sub(run_up);
        let start = (0..=latest).rev().find(|start| (start * from).is_multiple_of(to)).unwrap_or(0);
        Ok(Self {
            take,
            channels: channels.iter().copied().map(Channel::from_index).collect(),
            position: (start * from / to) as i64 - (delay.0 * rate.hz()).round() as i64,
            converter: RateConverter::new(rate, RATE, channels.len())?,
            unwanted: (first - start) as usize * channels.len(),
            piece: Vec::new(),
            chosen: Vec::new(),
            ready: Vec::new(),
        })
    }

    /// Fills the lanes in use with the next samples. Past the end they are silent.
    pub fn read(&mut self, out: &mut [Lanes]) -> Result<()> {
        if self.take.format().rate == RATE {
            self.take.read_eights(self.position, &self.channels, out)?;
            self.position += out.len() as i64;
            return Ok(());
        }
        let width = self.channels.len();
        let used = self.unwanted + out.len() * width;
        while self.ready.len() < used {
            self.convert_piece()?;
        }
        for (lanes, frame) in out.iter_mut().zip(self.ready[self.unwanted..].chunks_exact(width)) {
            *lanes = std::array::from_fn(|lane| frame.get(lane).copied().unwrap_or(0.0));
        }
        self.ready.drain(..used);
        self.unwanted = 0;
        Ok(())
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
