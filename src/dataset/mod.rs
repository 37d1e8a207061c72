//! From aligned sessions to a labelled frame table.
//!
//! The folders are the steps, and each uses only those before it:
//!
//! 1. `sources` opens the sessions, with their masks and readings.
//! 2. `levels` turns the audio into band powers, `features` and the separated wind.
//! 3. `calibration` makes each exposed microphone's level equal its twin's in calm air.
//! 4. `labels` decides each row, counts them, and picks the balanced ones.
//! 5. `table` and `export` write them.
//!
//! `build` takes all sessions through them. The label is the one of Honkakunnas, *Characterizing and Detecting
//! Wind Noise in Audio Recordings* (Tampere University, 2021); `docs/dataset.md` has the definitions.

mod build;
mod calibration;
mod export;
pub mod features;
mod labelled_session;
mod labels;
mod levels;
mod settings;
mod sources;
mod split;
mod summary;
mod table;

pub use build::build;
pub(crate) use calibration::excess_db;
pub use labels::counts::Residual;
pub use settings::{BandRange, Exports, LabelRule, Settings, SplitBy, SplitRule};
pub use sources::conditions::Excluded;
pub use sources::input::{Position, Provenance};
pub use sources::recipe::{Ingredient, Recipe};
pub use split::{GUARD, Split};
pub(crate) use split::{HELD_OUT_SHARE, draw};
pub use summary::{CalibrationReport, Classes, Counts, Distributions, Loss, SessionSummary, Summary};
pub use table::{RowGroup, Selection, Table};

/// The names of a dataset's files and folders.
pub mod names {
    /// The folder of Parquet files.
    pub const FRAMES: &str = "frames";
    /// The calibrations that were used.
    pub const CALIBRATION: &str = "calibration.json";
    pub const RECIPE: &str = "recipe.toml";
    /// The card's figures, for programs.
    pub const SUMMARY: &str = "summary.json";
    /// The card as Markdown.
    pub const README: &str = "README.md";
    /// The card as a page, with histograms.
    pub const CARD: &str = "card.html";
    /// The folder of CSV files.
    pub const CSV: &str = "csv";
    /// The folder of Audacity label tracks.
    pub const LABELS: &str = "labels";
    pub const CLIPS: &str = "clips";
    /// In each split of the audio folder.
    pub const CLIP_INDEX: &str = "metadata.parquet";
}
