//! The thresholds that preflight, the controller and the desk share.

use crate::units::{Decibels, Seconds};

/// A microphone this far below its own usual level has failed. A smaller fall is a change of
/// gain, which the desk finds in the microphone's response.
pub const FAILED: Decibels = Decibels(20.0);
/// The search for bursts is so keen that it finds them in the crosstalk on a dead input. So a
/// microphone this far below the others of its prototype never worked.
pub const NEVER_WORKED: Decibels = Decibels(25.0);
/// Wind noise is loudest below this, where a small speaker plays little.
pub const RUMBLE_HZ: f64 = 150.0;
/// In wind, the prototype with this much more rumble is the one in the open.
pub const MORE_RUMBLE: Decibels = Decibels(6.0);
/// A session with less calm than this must borrow its calibration.
pub const CALM_NEEDED: Seconds = Seconds(30.0);
/// Microphones on different sides of a prototype hear the speaker a few decibels apart, but not this far.
pub const WEAK: Decibels = Decibels(10.0);
