//! Training mixtures: recorded wind by itself, added to the user's clean speech or music.
//!
//! `wind` finds the stretches that are pure enough and keeps the splits' gusts apart, and `speech`
//! does the same for talkers. A `plan` then says what goes into each mixture. Its `excerpts` are cut
//! one source at a time, so that only that source is open, and `render` adds and labels them.
//! [`Mixtures`] reads the result.

mod build;
mod caveat;
mod chance;
mod excerpts;
mod folder;
mod labels;
mod plan;
mod render;
mod scan;
mod settings;
mod speech;
mod summary;
mod table;
mod variation;
mod wind;

pub use build::{Made, build};
pub use caveat::{Caveat, some};
pub use folder::{Layout, Mixture, Mixtures, names};
pub use settings::{Ratios, Settings};
pub use summary::{SpeechSource, SplitSummary, Summary};
pub use wind::{LEAST_PURITY, WindEar, WindSource};
