//! Everything that the user may choose about a dataset.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::features::{BANDS, Framing};
use crate::profile::Seed;
use crate::units::{Decibels, Speed};
use crate::wind::CALM;

const MAX_SMOOTHING_FRAMES: usize = 101;

/// The settings of a dataset, as its recipe stores them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    /// The shielded prototype's name, if not the first with that role.
    pub shielded: Option<String>,
    /// The exposed prototype's name, likewise.
    pub exposed: Option<String>,
    /// The licence to state; none states none.
    pub licence: Option<String>,
    /// Whether the site and the GNSS position may leave the sessions.
    pub with_position: bool,
    pub frames: Framing,
    pub labels: LabelRule,
    pub split: SplitRule,
    /// What is written besides the frame table.
    pub export: Exports,
}

/// How a frame gets its label.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct LabelRule {
    /// A frame is windy when N_tot reaches this.
    pub threshold_db: Decibels,
    /// The bands whose excess levels add up to N_tot.
    pub bands: BandRange,
    /// Band powers are averaged over this many frames; 1 is no smoothing.
    pub smooth: usize,
    /// Wind slower than this is fit for calibration.
    pub calm_below_mps: Speed,
}

impl Default for LabelRule {
    fn default() -> Self {
        Self { threshold_db: Decibels(10.0), bands: BandRange(0, 5), smooth: 1, calm_below_mps: CALM }
    }
}

impl fmt::Display for LabelRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--threshold-db {} --bands {} --smooth {}", self.threshold_db.0, self.bands, self.smooth)
    }
}

/// Neighbouring third-octave bands, written `200-630`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct BandRange(usize, usize);

impl BandRange {
    /// Their places in [`BANDS`].
    pub fn indices(self) -> Range<usize> {
        self.0..self.1 + 1
    }
}

impl fmt::Display for BandRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", BANDS[self.0], BANDS[self.1])
    }
}

impl FromStr for BandRange {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let (lowest, highest) = text.split_once('-').unwrap_or((text, text));
        let place = |name: &str| BANDS.iter().position(|band| name.trim().parse() == Ok(*band));
        match (place(lowest), place(highest)) {
            (Some(lowest), Some(highest)) if lowest <= highest => Ok(Self(lowest, highest)),
            _ => Err(format!("give the lowest and the highest band, such as 200-630, from {BANDS:?}")),
        }
    }
}

impl From<BandRange> for String {
    fn from(bands: BandRange) -> Self {
        bands.to_string()
    }
}

impl TryFrom<String> for BandRange {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// What goes whole into one split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SplitBy {
    /// Whole sessions, each by its own id and the seed
    Session,
    /// Long blocks of every session, with a guard between splits
    Block,
}

/// How frames are dealt to the splits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SplitRule {
    /// None chooses by the number of sessions.
    pub by: Option<SplitBy>,
    /// Decides the splits and the balanced subset.
    pub seed: Seed,
    /// The usable time that a block should hold.
    #[serde(with = "humantime_serde")]
    pub block: Duration,
}

impl Default for SplitRule {
    fn default() -> Self {
        Self { by: None, seed: Seed(0), block: Duration::from_secs(60) }
    }
}

/// The optional outputs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Exports {
    /// The frame table as CSV.
    pub csv: bool,
    pub audacity: bool,
    /// Paired clips as a Hugging Face audio folder.
    pub clips: bool,
    /// How long each clip is.
    #[serde(with = "humantime_serde")]
    pub clip_length: Duration,
}

impl Default for Exports {
    fn default() -> Self {
        Self { csv: false, audacity: false, clips: false, clip_length: Duration::from_secs(4) }
    }
}

impl Settings {
    /// Refuses values outside the limits.
    pub fn validate(&self) -> Result<()> {
        self.frames.validate()?;
        let LabelRule { threshold_db, smooth, calm_below_mps: calm, .. } = self.labels;
        ensure!(
            threshold_db.0.is_finite(),
            "the threshold is {}; give a level in dB, such as 10",
            threshold_db.0
        );
        ensure!(
            smooth % 2 == 1 && smooth <= MAX_SMOOTHING_FRAMES,
            "smoothing is over {smooth} frames; give an odd number up to {MAX_SMOOTHING_FRAMES}, or 1 for none"
        );
        ensure!(
            calm.0 > 0.0 && calm <= CALM,
            "calm is to be below {} m/s; give more than 0 and at most {}, since faster wind spoils a calibration",
            calm.0,
            CALM.0
        );
        let (block, clip) = (self.split.block.as_secs_f64(), self.export.clip_length.as_secs_f64());
        ensure!(block >= 10.0, "a block is {block} s; give at least 10s, so that it outlasts a gust");
        ensure!((0.5..=60.0).contains(&clip), "a clip is {clip} s; give 500ms to 60s");
        Ok(())
    }
}
