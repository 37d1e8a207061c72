//! The delay between two recordings, as one block of their audio gives it.

use crate::align::recording::Link;
use crate::dsp::{FRAME, analysis_seconds};
use crate::units::{Seconds, Span};

/// Half a second: enough sound for a delay, and short enough to place a loss.
pub const BLOCK_FRAMES: usize = 12;
pub const BLOCK_SAMPLES: usize = BLOCK_FRAMES * FRAME;

/// One measurement: `first` on one recording is `second` on the other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DelayPoint {
    pub first: Seconds,
    pub second: Seconds,
    pub error: Seconds,
    /// How long before this time its block starts.
    pub lead_in: Seconds,
    /// The block's energy on the first recording, on an arbitrary scale.
    pub loudness: f64,
    /// Whether a burst fills the block, which proves that the speaker is what was measured.
    pub is_burst: bool,
}

impl DelayPoint {
    /// The block that was measured, given the point's time on either recording.
    pub fn block(&self, time: Seconds) -> Span {
        let start = time - self.lead_in;
        Span::new(start, start + block_start(1))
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
