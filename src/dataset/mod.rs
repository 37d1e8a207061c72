//! From aligned sessions to a labelled frame table.
//!
//! The audio is read once, into band powers and features. Calibration, labels, splits and all
//! outputs then work from those. The label is the one of Honkakunnas, *Characterizing and Detecting
//! Wind Noise in Audio Recordings* (Tampere University, 2021); `docs/dataset.md` has the definitions.

mod balance;
mod build;
mod calibration;
mod export;
pub mod features;
mod input;
mod labels;
mod measured;
mod member;
mod recipe;
mod separated;
mod settings;
mod split;
mod summary;
mod survey;
mod table;
mod timeline;
mod whereabouts;
mod wind_evidence;

pub use build::build;
pub use input::{Position, Provenance};
pub use recipe::{Ingredient, Recipe};
pub use settings::{BandRange, Exports, LabelRule, Settings, SplitBy, SplitRule};
pub use split::{GUARD, Split};
pub use summary::{CalibrationReport, Classes, Counts, Distributions, Loss, SessionSummary, Summary};
pub use survey::Residual;
pub use table::{RowGroup, Selection, Table};
pub use timeline::Excluded;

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
