//! `windrig train`.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::console::{Console, Outcome, progress};
use crate::cli::choices::Choice as _;
use windrig::dataset::Table;
use windrig::dataset::features::{Feature, FeatureSet};
use windrig::models::{Detector, FittedModel, Kind, Mixture, Model, train};
use windrig::store::StagedFile;

/// Fit a wind detector to a dataset's train split
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  windrig train data --model logistic --out wind.json")]
pub struct Arguments {
    /// A folder that `windrig dataset` made, or a folder of several
    dataset: PathBuf,
    /// The sort of detector
    #[arg(long, default_value = "logistic", value_parser = Kind::parser())]
    model: Kind,
    /// What it is told about each frame
    #[arg(long, default_value = "robust", value_parser = FeatureSet::parser())]
    features: FeatureSet,
    /// Use no feature that needs a second microphone, so that the model runs on mono recordings
    #[arg(long)]
    mono: bool,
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
pub fn run(
    Arguments { dataset, model, features, mono, out }: Arguments,
    console: Console,
) -> Result<Outcome> {
    let trained = write(&dataset, model, features.features(mono), &out)?;
    console.result(&trained, &trained)?;
    Ok(Outcome::Complete)
}

/// Fits and writes the model, and prints nothing.
pub(super) fn write(dataset: &Path, kind: Kind, features: Vec<Feature>, out: &Path) -> Result<Trained> {
    let table = Table::open(dataset)?;
    let draft = StagedFile::new(out, Model::is_file)?;
    let fit = train(&table, kind, features, &progress("Training:"))?;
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
            writeln!(f, "One frame in {thinning} was used, to stay within 2 GiB of memory.")?;
        }
        match &model.detector {
            Detector::Logistic(_) => self.tests(f)?,
            Detector::Gmm(mixture) => self.components(f, mixture)?,
        }
        writeln!(f, "\nWrote {}; `windrig evaluate` scores it.", self.file.display())
    }
}

impl Trained {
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
