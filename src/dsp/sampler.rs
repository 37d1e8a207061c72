//! Stretches of any recording, brought to one rate at which delays are measured.

use anyhow::Result;

use super::{LANES, LaneBuffer, Lanes, Resampler};
use crate::units::{Channel, Frames, SampleRate, Seconds, Span};

/// High enough for the sync bursts, and half the work of 48 kHz.
pub const ANALYSIS_RATE: SampleRate = SampleRate(24_000);
/// Outputs made at a time, so that their input stays in the processor's cache.
const PIECE: usize = 1024;

/// How long so many samples last at the [`ANALYSIS_RATE`].
pub fn analysis_seconds(samples: f64) -> Seconds {
    Seconds(samples / ANALYSIS_RATE.hz())
}

/// Audio that can be read at any position, and is silent outside its length.
pub trait Signal: Sync {
    /// Its nominal rate.
    fn rate(&self) -> SampleRate;
    /// Its length.
    fn frames(&self) -> Frames;
    /// Fills the first lanes of `out` with up to eight `channels`, from frame `first`.
    fn read(&self, first: i64, channels: &[Channel], out: &mut [Lanes]) -> Result<()>;

    /// The largest magnitude on each of `channels` during `span`.
    fn peaks(&self, channels: &[Channel], span: Span) -> Result<Vec<f32>> {
        let frames = span.map(|time| (time.0 * self.rate().hz()) as i64);
        let (mut peaks, mut piece) = (Vec::new(), vec![[0.0; LANES]; PIECE]);
        for channels in channels.chunks(LANES) {
            let mut highest = [0f32; LANES];
            for first in (frames.start..frames.end).step_by(PIECE) {
                let piece = &mut piece[..PIECE.min((frames.end - first) as usize)];
                self.read(first, channels, piece)?;
                for frame in piece {
                    highest.iter_mut().zip(frame).for_each(|(highest, x)| *highest = highest.max(x.abs()));
                }
            }
            peaks.extend(&highest[..channels.len()]);
        }
        Ok(peaks)
    }
}

/// A signal in memory, one row for each channel.
pub struct Samples<'a> {
    pub rows: &'a [&'a [f32]],
    pub rate: SampleRate,
}

impl Signal for Samples<'_> {
    fn rate(&self) -> SampleRate {
        self.rate
    }

    fn frames(&self) -> Frames {
        Frames(self.rows.iter().map(|row| row.len() as u64).max().unwrap_or(0))
    }

    fn read(&self, first: i64, channels: &[Channel], out: &mut [Lanes]) -> Result<()> {
        out.fill([0.0; LANES]);
        for (lane, channel) in channels.iter().enumerate() {
            let samples = self.rows[channel.index()].get(first.max(0) as usize..).unwrap_or_default();
            out.iter_mut()
                .skip((-first).max(0) as usize)
                .zip(samples)
                .for_each(|(frame, x)| frame[lane] = *x);
        }
        Ok(())
    }
}

/// Reads a signal at the [`ANALYSIS_RATE`], as the differences of neighbouring samples. That
/// flattens wind's steep spectrum, whose rumble would otherwise leak into every bin.
pub struct Sampler<'a> {
    signal: &'a dyn Signal,
    resampler: Resampler,
}

impl<'a> Sampler<'a> {
    /// A reader of `signal`.
    pub fn new(signal: &'a dyn Signal) -> Self {
        Self { signal, resampler: Resampler::for_analysis(signal.rate(), ANALYSIS_RATE) }
    }

    /// How long the signal lasts by its own clock.
    pub fn length(&self) -> Seconds {
        self.signal.rate().seconds(self.signal.frames())
    }

    /// Above this the rows hold no trustworthy sound.
    pub fn bandwidth_hz(&self) -> f64 {
        if self.signal.rate() >= ANALYSIS_RATE {
            ANALYSIS_RATE.hz() / 2.0
        } else {
            0.35 * self.signal.rate().hz()
        }
    }

    /// `count` samples of each channel from `start`, with `pace` of the signal's seconds passing
    /// in each second of the rows.
    pub fn rows(
        &self,
        channels: &[Channel],
        start: Seconds,
        pace: f64,
        count: usize,
    ) -> Result<Vec<Vec<f32>>> {
        let rate = self.signal.rate().hz();
        let step = pace * rate / ANALYSIS_RATE.hz();
        let mut rows: Vec<Vec<f32>> = channels.iter().map(|_| Vec::with_capacity(count)).collect();
        let (mut buffer, mut piece) = (LaneBuffer::new(0), vec![[0.0; LANES]; PIECE + 1]);
        for (channels, rows) in channels.chunks(LANES).zip(rows.chunks_mut(LANES)) {
            for done in (0..count).step_by(PIECE) {
                let piece = &mut piece[..=PIECE.min(count - done)];
                let position = start.0 * rate + (done as f64 - 1.0) * step;
                let (first, frames) = self.resampler.input_for(position, step, piece.len());
                let input = buffer.room_for(frames);
                self.signal.read(first, channels, input)?;
                self.resampler.read(input, position, step, piece);
                append_differences(piece, rows);
            }
        }
        Ok(rows)
    }

    /// As [`Self::rows`], for one channel.
    pub fn row(&self, channel: Channel, start: Seconds, pace: f64, count: usize) -> Result<Vec<f32>> {
        Ok(self.rows(&[channel], start, pace, count)?.concat())
    }
}

fn append_differences(frames: &mut [Lanes], rows: &mut [Vec<f32>]) {
    let count = frames.len() - 1;
    let samples = frames.as_flattened_mut();
    for index in 0..count * LANES {
        samples[index] = samples[index + LANES] - samples[index];
    }
    for (lane, row) in rows.iter_mut().enumerate().take(LANES) {
        row.extend(frames[..count].iter().map(|frame| frame[lane]));
    }
}
