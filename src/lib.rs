//! Runs an outdoor rig that measures wind noise in microphones, and turns its recordings into
//! aligned sessions, labelled datasets, detectors and cleaned speech.
//!
//! The command line is the supported interface; `docs/architecture.md` maps the modules.

pub mod acoustics;
pub mod align;
pub mod assess;
pub mod audio;
#[cfg(feature = "field")]
pub mod control;
pub mod dataset;
pub mod denoise;
#[cfg(feature = "field")]
pub mod device;
pub mod dsp;
pub mod import;
pub mod models;
pub mod profile;
pub mod progress;
#[cfg(feature = "field")]
pub mod record;
pub mod report;
pub mod session;
#[cfg(feature = "field")]
pub mod sim;
pub mod stimulus;
pub mod store;
pub mod units;
pub mod wind;
pub mod wording;

/// The version that stored files name as their maker.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Settings for a property test that tries the same `cases` on every run.
#[cfg(test)]
pub(crate) fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
