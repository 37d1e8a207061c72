//! The delay between two recordings, as one block of their audio gives it.

use crate::align::recording::Link;
use crate::dsp::{FRAME, analysis_seconds, median};
use crate::units::{Seconds, Span};

/// Half a second: enough sound for a delay, and short enough to place a loss.
pub const BLOCK_FRAMES: usize = 12;
pub const BLOCK_SAMPLES: usize = BLOCK_FRAMES * FRAME;

/// Noise does not give one frame so high a peak at any lag.
pub const CLEAR_FRAME: f64 = 5.5;
/// Sound 12 dB below the usual is the background, heard in a pause.
const FAINT_SHARE: f64 = 0.06;

/// One measurement: `first` on one recording is `second` on the other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DelayPoint {
    pub first: Seconds,
    pub second: Seconds,
    pub error: Seconds,
    /// How long before this time its block starts.
    pub lead_in: Seconds,
    /// The energy of one of its frames on the first recording, on an arbitrary scale.
    pub loudness: f64,
    /// The correlation peak, in standard deviations of the noise.
    pub score: f64,
    /// Whether the polarity was not the usual one, as after a phase switch was thrown.
    pub is_inverted: bool,
    /// Whether a burst fills the block, which proves that the speaker is what was measured.
    pub is_burst: bool,
}

impl DelayPoint {
    /// The block that was measured, given the point's time on either recording.
    pub fn block(&self, time: Seconds) -> Span {
        let start = time - self.lead_in;
        Span::new(start, start + block_start(1))
    }

    /// Whether `points` are of the background, given the `usual` loudness.
    pub fn are_faint(points: &[Self], usual: f64) -> bool {
        median(points.iter().map(|point| point.loudness)).is_some_and(|own| own < FAINT_SHARE * usual)
    }

    /// A clear measurement in the middle of its block.
    #[cfg(test)]
    pub fn at(first: Seconds, second: Seconds, error: Seconds) -> Self {
        let lead_in = Seconds(0.25);
        Self {
            first,
            second,
            error,
            lead_in,
            loudness: 1.0,
            score: 30.0,
            is_inverted: false,
            is_burst: false,
        }
    }

    pub fn link(&self, pace: f64) -> Link {
        Link { first: self.first, second: self.second, pace }
    }
}

pub fn block_start(block: i64) -> Seconds {
    analysis_seconds(block as f64 * BLOCK_SAMPLES as f64)
}

pub fn block_at(time: Seconds) -> i64 {
    (time.0 / block_start(1).0).round() as i64
}
