//! Wind readings, the angle at which wind meets a microphone, and which winds have been recorded.

mod coverage;
mod grid;
pub mod message;
mod reading;
mod series;

pub use coverage::Coverage;
pub use grid::{Cell, Grid};
pub use reading::{CALM, Wind, wind_angle};
pub use series::{Blend, MAX_READING_GAP, Series};
