//! The sizes against which a change of delay is judged.

use crate::units::{SampleRate, Seconds};

/// Leads are counted in samples at 48 kHz, whatever the recordings' rates.
pub const SAMPLES_PER_SECOND: f64 = SampleRate::STANDARD.0 as f64;
/// A step aside or a turn of the head changes a path by less than this: 1.7 m.
pub const NEAR_PATH: Seconds = Seconds(0.005);
/// Microphones that share a waveform are too close for any path to change by more than this: 34 m.
pub const FARTHEST_PATH: Seconds = Seconds(0.1);
/// A talker who sits still sways by less than this: 34 cm.
pub const SWAY: Seconds = Seconds(0.001);
/// The one sample that is promised, and the half that it takes to tell it from two.
pub const IN_STEP: Seconds = Seconds(1.5 / SAMPLES_PER_SECOND);
