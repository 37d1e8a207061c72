//! From measured delays to a smooth clock, the jumps in it, and the map between two timelines.

mod fit;
mod measured_delays;
mod paths;
mod strays;
mod time_map;

pub use fit::{DriftFit, Jump, KeptPoint};
pub use measured_delays::MeasuredDelays;
pub use paths::{FARTHEST_PATH, IN_STEP, JumpKind, NEAR_PATH, REMEMBERED_RUNS, SWAY, is_same_delay};
pub use strays::SAMPLES_PER_SECOND;
pub use time_map::{EXTRAPOLATION, Knot, TimeMap};
