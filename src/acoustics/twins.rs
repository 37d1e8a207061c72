//! Reading aligned audio at the rate that a job works at.

use std::path::Path;

use anyhow::Result;

use crate::audio::Take;
use crate::dsp::{LANES, LaneBuffer, Resampler};
use crate::units::{Channel, Mic, SampleRate, Seconds};

/// Outputs that are resampled at a time, so that their input stays in the processor's cache.
const PIECE: usize = 512;

/// A prototype's aligned audio, as one row of samples for each microphone.
pub struct Rows {
    take: Take,
    rate: SampleRate,
    resampler: Option<Resampler>,
}

impl Rows {
    /// Below the standard rate, only what lies under a third of `rate` is faithful.
    pub fn new(take: Take, rate: SampleRate) -> Self {
        let own = take.format().rate;
        let design = if rate < SampleRate::STANDARD { Resampler::for_analysis } else { Resampler::faithful };
        Self { resampler: (own != rate).then(|| design(own, rate)), take, rate }
    }

    /// The file must be a WAV, as aligned audio is.
    pub fn open(path: &Path, rate: SampleRate) -> Result<Self> {
        Ok(Self::new(Take::open_file(path, path.parent().unwrap_or(path))?, rate))
    }

    pub fn rate(&self) -> SampleRate {
        self.rate
    }

    pub fn mics(&self) -> usize {
        self.take.format().channels
    }

    pub fn length(&self) -> Seconds {
        self.take.format().rate.seconds(self.take.frames())
    }

    /// `count` samples of every microphone from sample `first`; silence outside the recording.
    pub fn read(&self, first: i64, count: usize) -> Result<Vec<Vec<f32>>> {
        let step = self.take.format().rate.hz() / self.rate.hz();
        let channels: Vec<Channel> = (0..self.mics()).map(Channel::from_index).collect();
        let mut rows: Vec<Vec<f32>> = channels.iter().map(|_| Vec::with_capacity(count)).collect();
        let Some(resampler) = &self.resampler else {
            let mut piece = Vec::new();
            for done in (0..count).step_by(8 * PIECE) {
                let length = (8 * PIECE).min(count - done);
                piece.resize(length * channels.len(), 0.0);
                self.take.read_rows(first + done as i64, &channels, &mut piece)?;
                rows.iter_mut().zip(piece.chunks(length)).for_each(|(row, part)| row.extend_from_slice(part));
            }
            return Ok(rows);
        };
        let (mut buffer, mut output) = (LaneBuffer::new(0), Vec::new());
        for done in (0..count).step_by(PIECE) {
            let start = (first + done as i64) as f64 * step;
            output.resize(PIECE.min(count - done), [0.0; LANES]);
            let (from, needed) = resampler.input_for(start, step, output.len());
            let input = buffer.room_for(needed);
            for (rows, channels) in rows.chunks_mut(LANES).zip(channels.chunks(LANES)) {
                self.take.read_eights(from, channels, input)?;
                resampler.read(input, start, step, &mut output);
                for (lane, row) in rows.iter_mut().enumerate() {
                    row.extend(output.iter().map(|frame| frame[lane]));
                }
            }
        }
        Ok(rows)
    }
}

/// An exposed prototype and its shielded twin, at one rate. Each exposed microphone goes with the
/// shielded one of its number, or with the first if there is none of that number.
pub struct Twins {
    pub exposed: Rows,
    pub shielded: Rows,
}

impl Twins {
    pub fn open(exposed: &Path, shielded: &Path, rate: SampleRate) -> Result<Self> {
        Ok(Self { exposed: Rows::open(exposed, rate)?, shielded: Rows::open(shielded, rate)? })
    }

    /// The shielded rows that go with `count` exposed samples from `first`, when each exposed
    /// microphone hears the programme so many samples later.
    pub(super) fn read_shielded(&self, first: i64, count: usize, latencies: &[i64]) -> Result<Delayed> {
        let latest = latencies.iter().copied().max().unwrap_or(0);
        let starts: Vec<usize> = latencies.iter().map(|latency| (latest - latency) as usize).collect();
        let rows = self.shielded.read(first - latest, count + starts.iter().max().unwrap_or(&0))?;
        Ok(Delayed { rows, starts })
    }
}

/// See [`Twins::read_shielded`].
pub(super) struct Delayed {
    rows: Vec<Vec<f32>>,
    starts: Vec<usize>,
}

impl Delayed {
    pub fn for_mic(&self, mic: usize) -> &[f32] {
        &self.rows[Mic::from_index(mic).twin_among(self.rows.len()).index()][self.starts[mic]..]
    }
}
