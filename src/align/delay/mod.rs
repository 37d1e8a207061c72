//! The delay between two recordings, measured every half second from the anchors outwards.

mod junction;
mod point;
mod tracker;

pub use point::{BLOCK_FRAMES, CLEAR_FRAME, DelayPoint, block_start};
pub use tracker::{LONGEST_SWEEP, track, track_between};
