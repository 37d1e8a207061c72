//! Runs an outdoor rig that measures wind noise in microphones, and turns its recordings into
//! aligned sessions, labelled datasets, detectors and cleaned speech.
//!
//! The `windrig` program is the supported interface, and `docs/architecture.md` maps the modules.
//! The library is what that program calls. It prints nothing: a long job reports to a
//! [`progress::Progress`], and warnings go to `tracing`. Its signatures may change between releases.
//!
//! # Features
//!
//! | Feature | Default | Adds | Needs |
//! |---|---|---|---|
//! | (none) | | The desk: `import`, `align`, `assess`, `report`, `measure`, `dataset`, `mix`, `models` and `denoise` | |
//! | `field` | yes | Sound cards, instruments, the controller and the simulator | ALSA, on Linux |
//! | `cli` | yes | The `windrig` program, with its arguments, progress bars and dashboard | `field` |
//!
//! # Aligning two files from another program
//!
//! Without the default features, the crate builds on a computer that has no ALSA:
//!
//! ```toml
//! [dependencies]
//! windrig = { path = "../windrig", default-features = false }
//! ```
//!
//! This puts a phone's recording on the timeline of a recorder's, corrects its drift, and fills
//! what either of them lost with silence. Build with `--release`, since it is slow otherwise.
//!
//! ```no_run
//! use std::path::Path;
//!
//! use windrig::align::align_files;
//! use windrig::progress::Silent;
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let others = ["phone.m4a".into()];
//!     let result = align_files(Path::new("recorder.wav"), &others, Path::new("aligned"), &Silent)?;
//!
//!     // Each recording goes by the stem of its file's name.
//!     let phone = &result.alignment.prototypes["phone"];
//!     if let (Some(offset), Some(drift)) = (phone.offset_s, phone.drift_ppm) {
//!         println!("the phone starts at {:.4} s and drifts by {:.2} ppm", offset.0, drift.0);
//!     }
//!     Ok(())
//! }
//! ```
//!
//! The folder `aligned` then holds `recorder.wav`, `phone.wav`, `alignment.json` and
//! `exclusions.csv`. The last lists the stretches that were lost or could not be placed to a sample;
//! leave those out of any analysis. If a file cannot be placed at all, the error says why, and
//! nothing is written.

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
pub mod limits;
pub mod measure;
pub mod mix;
pub mod models;
pub mod profile;
pub mod progress;
#[cfg(feature = "field")]
pub mod record;
#[cfg(feature = "field")]
pub mod remote;
pub mod report;
pub mod session;
#[cfg(feature = "field")]
pub mod sim;
pub mod stimulus;
pub mod store;
pub mod system;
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
