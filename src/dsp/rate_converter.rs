//! Streaming conversion between two fixed sample rates.

use anyhow::Result;
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler, WindowFunction};

use crate::units::SampleRate;

/// The filter is as long as a chunk; this many frames at the lower rate keep 97 % of the band.
const MIN_CHUNK_FRAMES: usize = 1024;

/// Converts interleaved audio with no delay: output frame 0 is the instant of input frame 0, and
/// `n` frames in give `n × to / from` frames out, rounded up. Equal rates pass through unchanged.
pub struct RateConverter {
    filter: Option<Fft<f32>>,
    rates: (u64, u64),
    channels: usize,
    waiting: Vec<f32>,
    chunk: Vec<f32>,
    delay_left: usize,
    frames_in: u64,
    frames_out: u64,
}

impl RateConverter {
    /// A converter for `channels` interleaved channels.
    pub fn new(from: SampleRate, to: SampleRate, channels: usize) -> Result<Self> {
        let (from, to) = (from.0 as usize, to.0 as usize);
        let filter = (from != to).then(|| {
            let common = greatest_common_divisor(from, to);
            // The delay is half a chunk, which is a whole number of frames only if that is even.
            let periods = MIN_CHUNK_FRAMES.div_ceil(from.min(to) / common).next_multiple_of(2);
            Fft::new_custom(
                from,
                to,
                periods * from / common,
                1,
                channels,
                WindowFunction::BlackmanHarris2,
                FixedSync::Both,
            )
        });
        let filter = filter.transpose()?;
        Ok(Self {
            delay_left: filter.as_ref().map_or(0, Resampler::output_delay),
            filter,
            rates: (from as u64, to as u64),
            channels,
            waiting: Vec::new(),
            chunk: Vec::new(),
            frames_in: 0,
            frames_out: 0,
        })
    }

    /// Converts all of one channel at once.
    pub fn convert(samples: &[f32], from: SampleRate, to: SampleRate) -> Result<Vec<f32>> {
        let (mut converter, mut out) = (Self::new(from, to, 1)?, Vec::new());
        converter.push(samples, &mut out)?;
        converter.finish(&mut out)?;
        Ok(out)
    }

    /// Takes any number of frames, and appends to `out` those that are ready.
    pub fn push(&mut self, samples: &[f32], out: &mut Vec<f32>) -> Result<()> {
        self.frames_in += (samples.len() / self.channels) as u64;
        let Some(filter) = &mut self.filter else {
            self.frames_out = self.frames_in;
            out.extend_from_slice(samples);
            return Ok(());
        };
        self.waiting.extend_from_slice(samples);
        let (size_in, size_out) = (filter.input_frames_next(), filter.output_frames_next());
        self.chunk.resize(size_out * self.channels, 0.0);
        let chunks = self.waiting.chunks_exact(size_in * self.channels);
        let used = self.waiting.len() - chunks.remainder().len();
        for input in chunks {
            let mut output = InterleavedSlice::new_mut(&mut self.chunk, self.channels, size_out)?;
            filter.process_into_buffer(
                &InterleavedSlice::new(input, self.channels, size_in)?,
                &mut output,
                None,
            )?;
            let skipped = std::mem::take(&mut self.delay_left);
            out.extend_from_slice(&self.chunk[skipped * self.channels..]);
            self.frames_out += (size_out - skipped) as u64;
        }
        self.waiting.drain(..used);
        Ok(())
    }

    /// Appends the last frames to `out`.
    pub fn finish(mut self, out: &mut Vec<f32>) -> Result<()> {
        let total = (self.frames_in * self.rates.1).div_ceil(self.rates.0);
        let end = out.len() + (total - self.frames_out) as usize * self.channels;
        let silence = vec![0.0; MIN_CHUNK_FRAMES * self.channels];
        while out.len() < end {
            self.push(&silence, out)?;
        }
        out.truncate(end);
        Ok(())
    }
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tone_keeps_its_phase_and_length() {
        let tone = |rate: u32| -> Vec<f32> {
            (0..rate)
                .map(|n| (std::f64::consts::TAU * 3000.0 * f64::from(n) / f64::from(rate)).sin() as f32)
                .collect()
        };
        for (from, to) in [(44_100, 48_000), (48_000, 16_000), (11_025, 48_000), (48_000, 48_000)] {
            let (got, wanted) =
                (RateConverter::convert(&tone(from), SampleRate(from), SampleRate(to)).unwrap(), tone(to));
            assert_eq!(got.len(), wanted.len());
            let middle = got.len() / 4..got.len() * 3 / 4;
            let worst = middle.map(|n| (got[n] - wanted[n]).abs()).fold(0.0, f32::max);
            assert!(worst < 1e-4, "{from} to {to} Hz is off by {worst}");
        }
    }
}
