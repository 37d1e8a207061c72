//! From measured delays to a smooth clock, the jumps in it, and the map between two timelines.

mod false_delays;
mod fit;
mod measured_delays;
mod time_map;

pub use fit::Jump;
pub use measured_delays::MeasuredDelays;
pub use time_map::{Knot, TimeMap};
