//! Wind readings, and the angle at which wind meets a microphone.

mod reading;
mod series;

pub use reading::{CALM, Wind, wind_angle};
pub use series::{Blend, MAX_READING_GAP, Series};
