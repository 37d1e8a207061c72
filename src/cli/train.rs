//! `windrig train`.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;

use super::console::{Console, Outcome, UsageError, progress};
use crate::cli::choices::Choice as _;
use windrig::dataset::features::FeatureSet;
use windrig::models::{Detector, FittedModel, Kind, Labelled, Mixture, Model, Start, TrainOptions, train};
use windrig::store::StagedFile;

const EXAMPLES: &str = "\
Examples:
  windrig train data --out wind.json
  windrig train mixtures --start none --trees 500 --out own.json
  windrig train data --model logistic --features published --out classic.json";
const FEATURES_NAMED: usize = 10;

/// Fit a wind detector to the train split of a dataset or of mixtures
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A folder that `windrig dataset` or `windrig mix` made, or a folder of several datasets
    dataset: PathBuf,
    /// The sort of detector [default: trees for the context features, otherwise logistic]
    #[arg(long, value_parser = Kind::parser())]
    model: Option<Kind>,
    /// What it is told about each frame [default: context for trees if the sound is at hand, otherwise robust]
    #[arg(long, value_parser = FeatureSet::parser())]
    features: Option<FeatureSet>,
    /// Use no feature that needs a second microphone, so that the model runs on mono recordings
    #[arg(long)]
    mono: bool,
    /// How many trees to grow [default: 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    trees: Option<u16>,
    /// The trees to add them to: a model, or `none` [default: `default`, for the context features]
    #[arg(long, value_name = "MODEL")]
    start: Option<PathBuf>,
    /// The model's file
    #[arg(long, value_name = "MODEL.json")]
    out: PathBuf,
}

/// A model that has been written.
#[derive(Debug, Serialize)]
pub(super) struct Trained {
    #[serde(serialize_with = "windrig::store::lossy_path")]
    pub file: PathBuf,
    #[serde(flatten)]
    pub fit: FittedModel,
}

/// Runs the command.
pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let Arguments { dataset, model, features, mono, trees, start, out } = arguments;
    let wants_trees = trees.is_some() || start.is_some();
    if wants_trees && model.is_some_and(|kind| kind != Kind::Trees) {
        bail!(UsageError("--trees and --start are for --model trees; leave them out".to_owned()));
    }
    let (kind, trees) = (
        model.or(wants_trees.then_some(Kind::Trees)),
        trees.map_or(TrainOptions::default().trees, usize::from),
    );
    let start = match start {
        None => Start::BuiltIn,
        Some(name) if name == Path::new("none") => Start::Nothing,
        Some(name) => Start::From(Box::new(Model::load(&name)?)),
    };
    let trained = write(&dataset, TrainOptions { kind, features, mono, trees, start }, &out)?;
    console.result(&trained, &trained)?;
    Ok(Outcome::Complete)
}

/// Fits and writes the model, and prints nothing.
pub(super) fn write(dataset: &Path, options: TrainOptions, out: &Path) -> Result<Trained> {
    let data = Labelled::open(dataset)?;
    let draft = StagedFile::new(out, Model::is_file)?;
    let fit = train(&data, options, &progress("Training:"))?;
    draft.commit_with(fit.model.to_json()?)?;
    Ok(Trained { file: out.to_owned(), fit })
}

impl fmt::Display for Trained {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let FittedModel { model, steps, agreement, incomplete_rows, thinning, .. } = &self.fit;
        if let Some(training) = &model.training {
            let kind = if training.simulated == Some(true) { "simulated " } else { "" };
            let (rows, windy) = (training.rows, 100.0 * training.windy_rows as f64 / training.rows as f64);
            writeln!(f, "Fitted to {rows} {kind}frames, {windy:.0} % of them windy, in {steps} steps.")?;
            if let Some(right) = agreement.map(|share| 100.0 * share) {
                writeln!(f, "It calls {right:.0} % of them as they are labelled.")?;
                if right <= windy.max(100.0 - windy) {
                    writeln!(f, "That is no better than one answer for all: use --model logistic instead.")?;
                }
            }
        }
        if *incomplete_rows > 0 {
            writeln!(f, "{incomplete_rows} frames without a working partner were left out.")?;
        }
        if *thinning > 1 {
            writeln!(f, "One frame in {thinning} was used, to save time and memory.")?;
        }
        match &model.detector {
            Detector::Trees(all) => self.gains(f, all.trees.len())?,
            Detector::Logistic(_) => self.tests(f)?,
            Detector::Gmm(mixture) => self.components(f, mixture)?,
        }
        writeln!(f, "\nWrote {}; `windrig evaluate` scores it.", self.file.display())
    }
}

impl Trained {
    fn gains(&self, f: &mut fmt::Formatter<'_>, trees: usize) -> fmt::Result {
        let (mut gains, earlier) = (self.fit.gains.clone(), trees - self.fit.steps);
        if earlier > 0 {
            writeln!(f, "Each step added a tree to the {earlier} of the model that it started from.")?;
        }
        gains.sort_by(|a, b| b.share.total_cmp(&a.share));
        writeln!(f, "\n{:<34} {:>17}", "Most useful features", "share of the gain")?;
        for gain in gains.iter().take(FEATURES_NAMED) {
            writeln!(f, "{:<34} {:>15.1} %", gain.feature, 100.0 * gain.share)?;
        }
        Ok(())
    }

    fn tests(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut tests = self.fit.tests.clone();
        tests.sort_by(|a, b| b.likelihood_ratio.total_cmp(&a.likelihood_ratio));
        writeln!(f, "\n{:<18} {:>11} {:>18} {:>8}", "Feature", "coefficient", "likelihood ratio", "p")?;
        for test in tests {
            let p = if test.p_value < 1e-4 { "<0.0001".to_owned() } else { format!("{:.4}", test.p_value) };
            writeln!(
                f,
                "{:<18} {:>11.4} {:>18.1} {p:>8}",
                test.feature, test.coefficient, test.likelihood_ratio
            )?;
        }
        writeln!(
            f,
            "Coefficients are per standard deviation. Frames overlap, so p is too small: go by the order."
        )
    }

    fn components(&self, f: &mut fmt::Formatter<'_>, Mixture { calm, wind }: &Mixture) -> fmt::Result {
        writeln!(f, "\n{:<18} {:>22} {:>22}", "Component", "calm", "wind")?;
        writeln!(f, "{:<18} {:>22.4} {:>22.4}", "weight", calm.weight, wind.weight)?;
        for (at, feature) in self.fit.model.features.iter().enumerate() {
            let [calm, wind] =
                [calm, wind].map(|own| format!("{:.4} ± {:.4}", own.means[at], own.variances[at].sqrt()));
            writeln!(f, "{feature:<18} {calm:>22} {wind:>22}")?;
        }
        Ok(())
    }
}
