//! From measured delays to a smooth clock, the jumps in it, and the map between two timelines.

mod fit;
mod measured_delays;
mod paths;
mod scales;
mod strays;
mod time_map;

pub use fit::{DriftFit, Jump, KeptPoint};
pub use measured_delays::MeasuredDelays;
pub use paths::{JumpKind, REMEMBERED_RUNS, is_same_delay};
pub use scales::{FARTHEST_PATH, IN_STEP, NEAR_PATH, SAMPLES_PER_SECOND, SWAY};
pub use time_map::{EXTRAPOLATION, Knot, TimeMap};
