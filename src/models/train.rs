//! Fitting a detector to a dataset's train split.

use anyhow::Result;
use serde::Serialize;

use super::samples::TrainingRows;
use super::{Detector, FeatureTest, Kind, Logistic, Mixture, Model, TrainedAudio, TrainingData};
use crate::dataset::features::Feature;
use crate::dataset::{Selection, Table};
use crate::progress::Progress;

/// A model, and how its fit went.
#[derive(Clone, Debug, Serialize)]
pub struct FittedModel {
    pub model: Model,
    /// Newton or EM steps.
    pub steps: usize,
    /// For logistic regression, each feature's likelihood-ratio test.
    pub tests: Vec<FeatureTest>,
    /// For a mixture, which is fitted without the labels: the share of rows that it calls as labelled.
    pub agreement: Option<f64>,
    /// Labelled rows that were left out because they lack a feature.
    pub incomplete_rows: u64,
    /// One frame in this many was used, to keep within the memory limit.
    pub thinning: usize,
}

/// Fits a detector of some `kind` to `features`.
pub fn train(
    table: &Table,
    kind: Kind,
    features: Vec<Feature>,
    progress: &dyn Progress,
) -> Result<FittedModel> {
    progress.stage("reading");
    let samples = TrainingRows::read(table, &features, progress)?;
    let audio = TrainedAudio::of(table, progress)?;
    progress.stage("fitting");
    let (detector, steps, tests, agreement) = match kind {
        Kind::Logistic => {
            let (logistic, steps, tests) = Logistic::fit(&samples, &features, progress)?;
            (Detector::Logistic(logistic), steps, tests, None)
        }
        Kind::Gmm => {
            let (mixture, steps, agreement) = Mixture::fit(&samples, &features, progress)?;
            (Detector::Gmm(mixture), steps, Vec::new(), Some(agreement))
        }
    };
    let training = TrainingData {
        rows: samples.rows,
        windy_rows: samples.windy,
        simulated: table.simulated,
        labels: table.labels,
        frames: table.frames_of(Selection::Train),
        audio,
    };
    let model = Model::new(table.framing, features, detector, Some(training));
    Ok(FittedModel {
        model,
        steps,
        tests,
        agreement,
        incomplete_rows: samples.incomplete,
        thinning: samples.thinning,
    })
}
