//! Narrow traits for what a rig is made of, and one driver for each real device.
//!
//! No method of a trait waits for a device: a driver works on a thread or task of its own, and the
//! event loop collects what it has found. So no instrument can hold up the audio.

pub mod anemometer;
pub mod gnss;
pub mod head;
pub mod host;
pub mod platform;
pub mod serial;
pub mod sound;
mod trouble;

pub use trouble::{ProgramFailure, SoundTrouble, Trouble};

/// Reads host time, from any thread.
pub type HostClock = std::sync::Arc<dyn Fn() -> crate::units::HostTime + Send + Sync>;
