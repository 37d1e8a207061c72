//! A detector with all that is needed to apply it, and its JSON file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Logistic, Mixture, TrainedAudio, Trees, published};
use crate::dataset::LabelRule;
use crate::dataset::features::{Feature, FeatureSet, Framing, RATE};
use crate::store::version;
use crate::units::SampleRate;

/// Changes when the file's layout or the definition of a feature does. Format 2 adds trees.
const FORMAT_VERSION: u32 = 2;
/// The name of the built-in model that is meant for use.
const DEFAULT: &str = "default";
/// `scripts/train-default` writes it.
const DEFAULT_JSON: &str = include_str!("default.json");

/// The sorts of detector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Boosted decision trees
    Trees,
    Logistic,
    /// A mixture of two Gaussians, fitted without the labels
    Gmm,
}

/// The fitted numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detector {
    Trees(Trees),
    Logistic(Logistic),
    Gmm(Mixture),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum FileTag {
    #[serde(rename = "windrig model")]
    Model,
}

/// Other programs count a zero crossing twice, so a model says what it expects.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Crossings {
    CountedOnce,
}

/// What a model was fitted to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrainingData {
    pub rows: u64,
    /// How many of them were windy.
    pub windy_rows: u64,
    /// Whether they were simulated, if the dataset said.
    pub simulated: Option<bool>,
    /// How they were labelled.
    pub labels: LabelRule,
    /// The stretches of frames that they came from, by the id of their session.
    pub frames: BTreeMap<String, Vec<Range<usize>>>,
    /// What identifies their audio in any table. None if the dataset lacked the columns for that,
    /// or in a model of windrig 0.1.
    #[serde(default)]
    pub audio: Option<Vec<TrainedAudio>>,
    /// What identifies the folder, if they were mixtures.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mixtures: Option<String>,
    /// Whether it started from a model that a user had trained on other frames.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_earlier_training: bool,
}

/// A wind detector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    format: FileTag,
    format_version: u32,
    program_version: String,
    /// Whose recordings its numbers come from. A model that starts from this one inherits it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub credit: Vec<String>,
    rate_hz: SampleRate,
    zero_crossings: Crossings,
    /// How its features are measured.
    pub frames: Framing,
    /// Its features, in the order of the detector's lists.
    pub features: Vec<Feature>,
    pub detector: Detector,
    /// None for a built-in model.
    pub training: Option<TrainingData>,
}

impl Model {
    pub(super) fn new(
        frames: Framing,
        features: Vec<Feature>,
        detector: Detector,
        training: Option<TrainingData>,
    ) -> Self {
        Self {
            format: FileTag::Model,
            // Older programs can go on reading what they would understand.
            format_version: if matches!(detector, Detector::Trees(_)) { FORMAT_VERSION } else { 1 },
            credit: Vec::new(),
            program_version: crate::VERSION.to_owned(),
            rate_hz: RATE,
            zero_crossings: Crossings::CountedOnce,
            frames,
            features,
            detector,
            training,
        }
    }

    /// The mono detector `default`.
    pub fn built_in() -> Self {
        serde_json::from_str(DEFAULT_JSON).expect("a test reads the built-in model")
    }

    /// Reads a file, or gives the built-in model of that name.
    pub fn load(file_or_name: &Path) -> Result<Self> {
        let (path, name) = (file_or_name, file_or_name.display());
        if path == DEFAULT && !path.is_file() {
            return Ok(Self::built_in());
        }
        if let Some(detector) = path.to_str().and_then(published::detector).filter(|_| !path.is_file()) {
            return Ok(Self::new(Framing::default(), FeatureSet::Published.features(false), detector, None));
        }
        ensure!(
            path.is_file(),
            "{name} is neither a model file nor a built-in model ({DEFAULT}, {}); `windrig train` makes one",
            published::NAMES.join(", ")
        );
        let remedy = "give a file that `windrig train` wrote";
        let model: Self =
            version::parse(&crate::store::text::read(path)?, path, "model", FORMAT_VERSION, remedy)?;
        let count = model.features.len();
        let sound = match &model.detector {
            Detector::Trees(trees) => trees.is_sound(count),
            Detector::Logistic(logistic) => logistic.is_sound(count),
            Detector::Gmm(mixture) => mixture.is_sound(count),
        };
        let is_framed = if model.needs_sound() {
            model.frames == Framing::default()
        } else {
            model.frames.validate().is_ok()
        };
        ensure!(
            count > 0 && sound && model.rate_hz == RATE && is_framed,
            "{name} is damaged: its features, settings and numbers do not go together; train it again"
        );
        Ok(model)
    }

    /// The text of its file.
    pub fn to_json(&self) -> Result<String> {
        Ok(match self.detector {
            // With a line for each number, trees would be four times the size.
            Detector::Trees(_) => serde_json::to_string(self)?,
            _ => serde_json::to_string_pretty(self)?,
        } + "\n")
    }

    /// Whether `path` is a model that `train` wrote, and so may write again.
    pub fn is_file(path: &Path) -> bool {
        matches!(version::json_if_sound::<Self>(path, "model", FORMAT_VERSION), Ok(Some(_)))
    }

    /// Whether it compares each microphone with a partner.
    pub fn needs_pairs(&self) -> bool {
        self.features.iter().any(|feature| feature.needs_partner())
    }

    /// Whether it has features that no table holds.
    pub fn needs_sound(&self) -> bool {
        self.features.iter().any(|feature| feature.is_context())
    }

    /// What the user should know before trusting it on any recording.
    pub fn warning(&self) -> Option<&'static str> {
        (self.training.as_ref()?.simulated == Some(true))
            .then_some("the model was trained on simulated sound")
    }

    /// Over how many frames its log-odds are averaged.
    pub(super) fn smooth(&self) -> usize {
        if let Detector::Trees(trees) = &self.detector { trees.smooth } else { 1 }
    }

    /// Refuses frames that were not cut as its own were.
    pub(super) fn check_framing(&self, framing: Framing) -> Result<()> {
        ensure!(
            self.frames == framing,
            "the model's features need `{}`, but the dataset was made with `{framing}`; make it again with the model's settings",
            self.frames
        );
        Ok(())
    }

    /// The log-odds of wind in each row, from a column for each feature; NaN where one is missing.
    pub fn log_odds(&self, columns: &[Vec<f32>]) -> Vec<f32> {
        match &self.detector {
            Detector::Trees(trees) => trees.log_odds(columns),
            Detector::Logistic(logistic) => logistic.log_odds(columns),
            Detector::Gmm(mixture) => mixture.log_odds(columns),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_model_is_small_mono_credited_and_sound() {
        let (model, file) = (Model::built_in(), tempfile::NamedTempFile::new().unwrap());
        assert!(DEFAULT_JSON.len() < 1_000_000 && !model.needs_pairs() && !model.credit.is_empty());
        std::fs::write(&file, model.to_json().unwrap()).unwrap();
        assert_eq!(Model::load(file.path()).unwrap(), model);
        std::fs::write(&file, DEFAULT_JSON.replacen("\"cuts\":[", "\"cuts\":[1,", 1)).unwrap();
        assert!(Model::load(file.path()).unwrap_err().to_string().contains("damaged"));
    }

    #[test]
    fn a_model_survives_its_file_and_a_changed_one_is_refused() {
        let (model, file) =
            (Model::load("published-gmm".as_ref()).unwrap(), tempfile::NamedTempFile::new().unwrap());
        let load = |from: &str, to: &str| {
            std::fs::write(&file, model.to_json().unwrap().replace(from, to)).unwrap();
            Model::load(file.path()).map_err(|error| error.to_string())
        };
        assert_eq!(load("", "").as_ref(), Ok(&model));
        assert!(Model::is_file(file.path()));
        assert!(load("\"format_version\": 1", "\"format_version\": 3").unwrap_err().contains("newer"));
        assert!(load("\"msc\"", "\"loudness\"").unwrap_err().contains("unknown feature"));
        for (from, to) in [("\"zcr\",", ""), ("0.009", "0.0"), ("2048", "2000")] {
            assert!(load(from, to).unwrap_err().contains("damaged"));
        }
    }
}
