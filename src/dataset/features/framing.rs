//! How audio is cut into frames, and which bins make which bands.

use std::fmt;
use std::ops::Range;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::units::{Frames, SampleRate, Seconds, Span};

/// Features are defined at this rate; other audio is converted to it.
pub const RATE: SampleRate = SampleRate::STANDARD;

/// The nominal centres of the third-octave bands, in hertz.
pub const BANDS: [u32; 17] =
    [200, 250, 315, 400, 500, 630, 800, 1000, 1250, 1600, 2000, 2500, 3150, 4000, 5000, 6300, 8000];

/// How many narrow, low bands the level-free features use.
pub const LOW_BANDS: usize = 9;

/// Edges in the bins of a 2048-sample frame.
const LOW_BAND_EDGES: [usize; LOW_BANDS + 1] = [3, 5, 8, 10, 13, 16, 20, 24, 31, 48];
const CENTROID_EDGE: usize = 128;

/// The settings on which every feature's value depends. Lengths are in samples at 48 kHz.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Framing {
    /// The length of a frame.
    pub frame: usize,
    /// From the start of one frame to the start of the next.
    pub hop: usize,
    /// The length of the half-overlapping segments within a frame from which coherence is taken.
    pub coherence_segment: usize,
}

impl Default for Framing {
    fn default() -> Self {
        Self { frame: 2048, hop: 512, coherence_segment: 512 }
    }
}

impl fmt::Display for Framing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--frame {} --hop {} --coherence-segment {}", self.frame, self.hop, self.coherence_segment)
    }
}

impl Framing {
    /// Refuses lengths with which a band would have no bin, or coherence no meaning.
    pub fn validate(self) -> Result<()> {
        let Self { frame, hop, coherence_segment: segment } = self;
        ensure!(
            frame.is_power_of_two() && (1024..=16384).contains(&frame),
            "the frame is {frame} samples; give 1024, 2048, 4096, 8192 or 16384"
        );
        ensure!(
            (64..=frame).contains(&hop),
            "the hop is {hop} samples; give 64 to {frame}, the frame's length"
        );
        ensure!(
            segment.is_power_of_two() && (128..=frame / 2).contains(&segment),
            "the coherence segment is {segment} samples; give a power of two from 128 to {}, half a frame",
            frame / 2
        );
        Ok(())
    }

    /// How many whole frames `samples` hold.
    pub fn count(self, samples: Frames) -> usize {
        (samples.0 as usize).checked_sub(self.frame).map_or(0, |spare| spare / self.hop + 1)
    }

    /// The first sample of a frame.
    pub fn start(self, index: usize) -> Frames {
        Frames((index * self.hop) as u64)
    }

    /// The time of a frame's centre.
    pub fn centre(self, index: usize) -> Seconds {
        RATE.seconds(self.start(index) + Frames(self.frame as u64 / 2))
    }

    /// The time that `frames` stand for: one hop each, so that overlaps count once.
    pub fn duration(self, frames: u64) -> Seconds {
        RATE.seconds(Frames(frames * self.hop as u64))
    }

    /// The time that a run of frames stands for: from half a hop before the first centre to half a
    /// hop after the last.
    pub fn span(self, frames: &Range<usize>) -> Span {
        Span::new(frames.start, frames.end)
            .map(|index| self.centre(index) - Seconds(self.duration(1).0 / 2.0))
    }

    /// The frames that have a sample in `span`.
    pub fn touching(self, span: Span) -> Range<usize> {
        let hops = |time: Seconds, less: usize| (time.0 * RATE.hz() - less as f64) / self.hop as f64;
        (hops(span.start, self.frame).floor() + 1.0) as usize..hops(span.end, 0).ceil() as usize
    }

    /// The frames whose centres lie in `span`.
    pub fn centred_in(self, span: Span) -> Range<usize> {
        let first = |time: Seconds| ((time - self.centre(0)).0 * RATE.hz() / self.hop as f64).ceil() as usize;
        first(span.start)..first(span.end)
    }

    /// The width of a bin in hertz.
    pub fn bin_hz(self) -> f64 {
        RATE.hz() / self.frame as f64
    }

    /// The bins of one of [`BANDS`], which are base-10 third octaves.
    pub fn band_bins(self, band: usize) -> Range<usize> {
        let edge =
            |band: usize| (1000.0 * 10f64.powf((band as f64 - 7.5) / 10.0) / self.bin_hz()).ceil() as usize;
        edge(band)..edge(band + 1)
    }

    /// The bins of one of the low bands.
    pub fn low_band_bins(self, band: usize) -> Range<usize> {
        self.scaled(LOW_BAND_EDGES[band])..self.scaled(LOW_BAND_EDGES[band + 1])
    }

    /// How many bins lie below 3 kHz.
    pub(super) fn centroid_bins(self) -> usize {
        self.scaled(CENTROID_EDGE)
    }

    /// The last bin of a segment that coherence is averaged over: the one at 750 Hz.
    pub(super) fn last_coherence_bin(self) -> usize {
        self.coherence_segment / 64
    }

    fn scaled(self, standard_bin: usize) -> usize {
        (standard_bin * self.frame).div_ceil(2048)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_bands_have_the_published_bins() {
        let starts: Vec<_> = (0..=17).map(|band| Framing::default().band_bins(band).start).collect();
        assert_eq!(starts, [8, 10, 13, 16, 20, 24, 31, 39, 48, 61, 76, 96, 121, 152, 191, 240, 303, 381]);
    }

    #[test]
    fn no_band_is_empty_at_any_allowed_frame_length() {
        for frame in [1024, 2048, 4096, 8192, 16384] {
            let framing = Framing { frame, ..Framing::default() };
            assert!((0..BANDS.len()).all(|band| !framing.band_bins(band).is_empty()));
            assert!((0..LOW_BANDS).all(|band| !framing.low_band_bins(band).is_empty()));
        }
    }

    #[test]
    fn a_frame_touches_a_span_only_if_they_share_a_sample() {
        let touching =
            |start, end| Framing::default().touching(Span::new(start, end).map(|at: f64| Seconds(at / 48e3)));
        assert_eq!(touching(0.0, 1.0), 0..1);
        assert_eq!(touching(2047.0, 3072.0), 0..6);
        assert_eq!(touching(2048.5, 3073.0), 1..7);
    }
}
