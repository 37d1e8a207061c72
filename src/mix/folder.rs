//! The folder that `mix` writes, and reading it back.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{Field, Row};
use serde::{Deserialize, Serialize};

use crate::dataset::features::Framing;
use crate::dataset::{LabelRule, Split};
use crate::store::{text, version};
use crate::units::{Decibels, Mic, SampleRate, Speed};

pub(super) const FORMAT_VERSION: u32 = 1;
const REMEDY: &str = "make the folder again with `windrig mix`";

/// The names of its files and folders.
pub mod names {
    /// What marks the folder, and says how it was made.
    pub const MARKER: &str = "mix.json";
    pub const CARD: &str = "README.md";
    /// The folder of the licences and credits that came with the inputs.
    pub const CREDITS: &str = "credits";
    /// In each split.
    pub const TABLE: &str = "metadata.parquet";
    /// The folders of each split's sound files.
    pub const NOISY: &str = "noisy";
    pub const CLEAN: &str = "clean";
    pub const WIND: &str = "wind";
}

/// The part of the marker that a reader needs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    pub format_version: u32,
    pub rate_hz: SampleRate,
    pub channels: usize,
    /// The channels that are partners.
    #[serde(default)]
    pub mic_pairs: Vec<[Mic; 2]>,
    #[serde(default)]
    pub frames: Framing,
    #[serde(default)]
    pub labels: LabelRule,
    /// Whether any of the wind was simulated.
    #[serde(default)]
    pub simulated: bool,
    /// Whether it was made without speech.
    #[serde(default)]
    pub wind_only: bool,
}

/// A folder of mixtures.
#[derive(Clone, Debug)]
pub struct Mixtures {
    pub folder: PathBuf,
    /// The frames that the labels are of. They count samples at 48 kHz, whatever the `rate`.
    pub framing: Framing,
    pub rule: LabelRule,
    pub rate: SampleRate,
    pub channels: usize,
    /// The channels that are partners.
    pub pairs: Vec<[Mic; 2]>,
    /// Whether any of the wind was simulated.
    pub simulated: bool,
}

/// One row of a split's table. Only `noisy` and `labels` are sure to be in a table made elsewhere.
#[derive(Clone, Debug, Default)]
pub struct Mixture {
    pub noisy: PathBuf,
    pub clean: PathBuf,
    pub wind: PathBuf,
    pub speech_file: String,
    /// Where the wind is from. This and the next three are none if it has no wind.
    pub session: Option<String>,
    pub snr_db: Option<Decibels>,
    pub wind_speed_mps: Option<Speed>,
    pub mic_angle_deg: Option<f64>,
    /// Whether each frame is windy, in order of frame and then of channel.
    pub labels: Vec<bool>,
    pub n_tot_db: Vec<f32>,
}

impl Mixtures {
    /// Whether `mix` wrote this folder.
    pub fn is_in(folder: &Path) -> bool {
        folder.join(names::MARKER).is_file()
    }

    /// The folder from `mix` that `path` is, or lies in.
    pub(super) fn around(path: &Path) -> Option<&Path> {
        path.ancestors().find(|above| Self::is_in(above))
    }

    /// Refuses a newer format, and a folder that holds wind alone.
    pub fn open(folder: &Path) -> Result<Self> {
        let (path, name) = (folder.join(names::MARKER), folder.display());
        ensure!(
            Self::is_in(folder),
            "{name} has no {}; give a folder that `windrig mix` wrote",
            names::MARKER
        );
        let layout: Layout =
            version::parse(&text::read(&path)?, &path, "mixture folder", FORMAT_VERSION, REMEDY)?;
        ensure!(!layout.wind_only, "{name} holds wind alone, and no mixtures; make it again with --speech");
        layout.frames.validate().with_context(|| format!("{} is damaged; {REMEDY}", path.display()))?;
        let is_there = |mic: &Mic| mic.index() < layout.channels;
        ensure!(
            layout.channels > 0 && layout.mic_pairs.as_flattened().iter().all(is_there),
            "{} names microphones that its {} channel(s) do not have; {REMEDY}",
            path.display(),
            layout.channels
        );
        let Layout {
            frames: framing,
            labels: rule,
            rate_hz: rate,
            channels,
            mic_pairs: pairs,
            simulated,
            ..
        } = layout;
        Ok(Self { folder: folder.to_owned(), framing, rule, rate, channels, pairs, simulated })
    }

    /// The mixtures of a split, which may have none.
    pub fn rows(&self, split: Split) -> Result<Vec<Mixture>> {
        let folder = self.folder.join(split.name());
        if !folder.exists() {
            return Ok(Vec::new());
        }
        let path = folder.join(names::TABLE);
        let read = || {
            let table = SerializedFileReader::new(File::open(&path)?)?;
            let rows = table.get_row_iter(None)?;
            rows.map(|row| Mixture::of(&row?, &folder)).collect::<Result<_>>()
        };
        read().with_context(|| format!("cannot read {}; {REMEDY}", path.display()))
    }
}

impl Mixture {
    fn of(row: &Row, folder: &Path) -> Result<Self> {
        let field = |wanted: &str| row.get_column_iter().find(|(name, _)| *name == wanted).map(|own| own.1);
        let text = |name| if let Some(Field::Str(text)) = field(name) { Some(text.clone()) } else { None };
        let file = |name| text(name).map(|name| folder.join(name));
        let list = |name| match field(name) {
            Some(Field::ListInternal(list)) => list.elements().iter().map(number).collect::<Option<Vec<_>>>(),
            _ => None,
        };
        let labels = list("labels").context("a row has no list of numbers in `labels`")?;
        Ok(Self {
            noisy: file("noisy_file_name").context("a row has no `noisy_file_name`")?,
            clean: file("clean_file_name").unwrap_or_default(),
            wind: file("wind_file_name").unwrap_or_default(),
            speech_file: text("speech_file").unwrap_or_default(),
            session: text("session"),
            snr_db: field("snr_db").and_then(number).map(Decibels),
            wind_speed_mps: field("wind_speed_mps").and_then(number).map(Speed),
            mic_angle_deg: field("mic_angle_deg").and_then(number),
            labels: labels.into_iter().map(|label| label != 0.0).collect(),
            n_tot_db: list("n_tot_db").unwrap_or_default().into_iter().map(|level| level as f32).collect(),
        })
    }
}

/// Whatever type an analyst's tool gave the column when it saved the table again.
fn number(field: &Field) -> Option<f64> {
    let number = match *field {
        Field::Bool(own) => u8::from(own).into(),
        Field::Byte(own) => own.into(),
        Field::Int(own) => own.into(),
        Field::Long(own) => own as f64,
        Field::Float(own) => own.into(),
        Field::Double(own) => own,
        _ => return None,
    };
    Some(number).filter(|number: &f64| number.is_finite())
}
