//! Runs an outdoor rig that measures wind noise in microphones, and turns its recordings into
//! aligned sessions, labelled datasets, detectors and cleaned speech.
//!
//! The command line is the supported interface; `docs/architecture.md` maps the modules.

pub mod align;
pub mod audio;
pub mod cli;
pub mod control;
pub mod dataset;
pub mod denoise;
pub mod device;
pub mod dsp;
pub mod models;
pub mod output;
pub mod profile;
pub mod record;
pub mod report;
pub mod session;
pub mod sim;
pub mod stimulus;
pub mod units;
pub mod wind;

/// The version that stored files name as their maker.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
