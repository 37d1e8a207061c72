//! Fitting a detector to the train split of a dataset or of mixtures.

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::samples::{Gathered, TrainingRows};
use super::trees::boost;
use super::{
    Detector, FeatureGain, FeatureTest, Kind, Labelled, Logistic, Mixture, Model, TrainedAudio, TrainingData,
    Trees,
};
use crate::dataset::Selection;
use crate::dataset::features::{Feature, FeatureSet};
use crate::progress::Progress;

/// The user's choices. What is left open is the best that the data allows.
#[derive(Clone, Debug)]
pub struct TrainOptions {
    pub kind: Option<Kind>,
    pub features: Option<FeatureSet>,
    /// Whether to leave out the features that need a partner.
    pub mono: bool,
    /// How many trees to grow.
    pub trees: usize,
    pub start: Start,
}

impl Default for TrainOptions {
    fn default() -> Self {
        Self { kind: None, features: None, mono: false, trees: 100, start: Start::BuiltIn }
    }
}

/// The trees to which the new ones are added.
#[derive(Clone, Debug)]
pub enum Start {
    /// Those of `default`, if the features are its own. One rig hears too few kinds of sound to
    /// teach a model what is not wind.
    BuiltIn,
    Nothing,
    From(Box<Model>),
}

/// A model, and how its fit went.
#[derive(Clone, Debug, Serialize)]
pub struct FittedModel {
    pub model: Model,
    /// Newton steps, EM steps or new trees.
    pub steps: usize,
    /// For logistic regression, each feature's likelihood-ratio test.
    pub tests: Vec<FeatureTest>,
    /// For trees, what each feature was worth.
    pub gains: Vec<FeatureGain>,
    /// For a mixture, which is fitted without the labels: the share of rows that it calls as labelled.
    pub agreement: Option<f64>,
    /// Labelled rows that were left out because they lack a feature.
    pub incomplete_rows: u64,
    /// One frame in this many was used.
    pub thinning: usize,
}

/// Fits a detector.
pub fn train(data: &Labelled, options: TrainOptions, progress: &dyn Progress) -> Result<FittedModel> {
    let (kind, set) = choose(data, &options)?;
    let features = set.features(options.mono || data.is_mono());
    let start = match options.start {
        Start::BuiltIn if set == FeatureSet::Context => Some(Model::built_in()),
        Start::From(model) => Some(*model),
        Start::BuiltIn | Start::Nothing => None,
    };
    let first_trees = start.as_ref().map(|model| trees_of(model, kind, &features, data)).transpose()?;

    progress.stage("reading");
    let (gathered, thinning) = Gathered::read(data, &features, progress)?;
    let ((rows, windy_rows), incomplete_rows) = (gathered.classes()?, gathered.incomplete);
    let audio = data.table().map_or(Ok(None), |table| TrainedAudio::of(table, progress))?;
    progress.stage("fitting");
    let (mut tests, mut gains, mut agreement) = (Vec::new(), Vec::new(), None);
    let (detector, steps) = match kind {
        Kind::Trees => {
            let trees;
            (trees, gains) = boost(gathered, &features, first_trees, options.trees, progress);
            (Detector::Trees(trees), options.trees)
        }
        Kind::Logistic => {
            let (logistic, steps);
            (logistic, steps, tests) =
                Logistic::fit(&TrainingRows::standardise(gathered, &features)?, &features, progress)?;
            (Detector::Logistic(logistic), steps)
        }
        Kind::Gmm => {
            let (mixture, steps, share) =
                Mixture::fit(&TrainingRows::standardise(gathered, &features)?, &features, progress)?;
            agreement = Some(share);
            (Detector::Gmm(mixture), steps)
        }
    };
    let training = TrainingData {
        rows,
        windy_rows,
        simulated: data.simulated,
        labels: data.labels,
        frames: data.table().map(|table| table.frames_of(Selection::Train)).unwrap_or_default(),
        audio,
        mixtures: data.mixtures_id(),
        has_earlier_training: start.as_ref().is_some_and(|model| model.training.is_some()),
    };
    let mut model = Model::new(data.framing, features, detector, Some(training));
    model.credit = start.map(|model| model.credit).unwrap_or_default();
    Ok(FittedModel { model, steps, tests, gains, agreement, incomplete_rows, thinning })
}

fn choose(data: &Labelled, options: &TrainOptions) -> Result<(Kind, FeatureSet)> {
    let set = match (options.features, options.kind) {
        (Some(set), _) => set,
        (None, Some(Kind::Logistic | Kind::Gmm)) => FeatureSet::Robust,
        (None, _) => data.check_sound().map_or_else(
            |cause| {
                tracing::warn!("{cause:#}. The table's robust features are used, which more often mistake other sounds for wind");
                FeatureSet::Robust
            },
            |()| FeatureSet::Context,
        ),
    };
    if set != FeatureSet::Context {
        return Ok((options.kind.unwrap_or(Kind::Logistic), set));
    }
    ensure!(
        options.kind.is_none_or(|kind| kind == Kind::Trees),
        "only trees are fitted to the context features; give --model trees, or other --features"
    );
    data.check_sound().map(|()| (Kind::Trees, set))
}

/// The trees of `start`, as they read `features`.
fn trees_of(start: &Model, kind: Kind, features: &[Feature], data: &Labelled) -> Result<Trees> {
    let (Detector::Trees(trees), Kind::Trees) = (&start.detector, kind) else {
        bail!("only trees can be trained further; give --model trees, and trees for --start");
    };
    start.check_framing(data.framing)?;
    let place = |own: &Feature| {
        features.iter().position(|feature| feature == own).with_context(|| {
            format!("the model to start from uses the feature `{own}`; choose --features and --mono as for that model")
        })
    };
    Ok(trees.clone().renumbered(&start.features.iter().map(place).collect::<Result<Vec<_>>>()?))
}
