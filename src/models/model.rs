//! A detector with all that is needed to apply it, and its JSON file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Logistic, Mixture, TrainedAudio, published};
use crate::dataset::LabelRule;
use crate::dataset::features::{Feature, FeatureSet, Framing, RATE};
use crate::store::version;
use crate::units::SampleRate;

/// Changes when the file's layout or the definition of a feature does.
const FORMAT_VERSION: u32 = 1;

/// The sorts of detector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Logistic,
    /// A mixture of two Gaussians, fitted without the labels
    Gmm,
}

/// The fitted numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detector {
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
}

/// A wind detector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    format: FileTag,
    format_version: u32,
    program_version: String,
    rate_hz: SampleRate,
    zero_crossings: Crossings,
    /// How its features are measured.
    pub frames: Framing,
    /// Its features, in the order of the detector's lists.
    pub features: Vec<Feature>,
    pub detector: Detector,
    /// None for a published model.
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
            format_version: FORMAT_VERSION,
            program_version: crate::VERSION.to_owned(),
            rate_hz: RATE,
            zero_crossings: Crossings::CountedOnce,
            frames,
            features,
            detector,
            training,
        }
    }

    /// Reads a file, or gives the published model of that name.
    pub fn load(file_or_name: &Path) -> Result<Self> {
        let (path, name) = (file_or_name, file_or_name.display());
        if let Some(detector) = path.to_str().and_then(published::detector).filter(|_| !path.is_file()) {
            return Ok(Self::new(Framing::default(), FeatureSet::Published.features(false), detector, None));
        }
        ensure!(
            path.is_file(),
            "{name} is neither a model file nor a built-in model ({}); `windrig train` makes one",
            published::NAMES.join(", ")
        );
        let remedy = "give a file that `windrig train` wrote";
        let model: Self =
            version::parse(&crate::store::text::read(path)?, path, "model", FORMAT_VERSION, remedy)?;
        let count = model.features.len();
        let sound = match &model.detector {
            Detector::Logistic(logistic) => logistic.is_sound(count),
            Detector::Gmm(mixture) => mixture.is_sound(count),
        };
        ensure!(
            count > 0 && sound && model.rate_hz == RATE && model.frames.validate().is_ok(),
            "{name} is damaged: its features, settings and numbers do not go together; train it again"
        );
        Ok(model)
    }

    /// The text of its file.
    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }

    /// Whether `path` is a model that `train` wrote, and so may write again.
    pub fn is_file(path: &Path) -> bool {
        matches!(version::json_if_sound::<Self>(path, "model", FORMAT_VERSION), Ok(Some(_)))
    }

    /// Whether it compares each microphone with a partner.
    pub fn needs_pairs(&self) -> bool {
        self.features.iter().any(|feature| feature.needs_partner())
    }

    /// The log-odds of wind in each row, from a column for each feature; NaN where one is missing.
    pub fn log_odds(&self, columns: &[Vec<f32>]) -> Vec<f32> {
        match &self.detector {
            Detector::Logistic(logistic) => logistic.log_odds(columns),
            Detector::Gmm(mixture) => mixture.log_odds(columns),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        assert!(load("\"format_version\": 1", "\"format_version\": 2").unwrap_err().contains("newer"));
        assert!(load("\"msc\"", "\"loudness\"").unwrap_err().contains("unknown feature"));
        for (from, to) in [("\"zcr\",", ""), ("0.009", "0.0"), ("2048", "2000")] {
            assert!(load(from, to).unwrap_err().contains("damaged"));
        }
    }
}
