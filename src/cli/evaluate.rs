//! `windrig evaluate`.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PathBufValueParser, TypedValueParser};
use serde::Serialize;

use super::console::{Console, Outcome, progress, say};
use crate::cli::choices::Choice as _;
use windrig::dataset::{Selection, Table};
use windrig::models::{Evaluation, Model, Probability, Question, evaluate};
use windrig::report::{model_plots, page};
use windrig::store::StagedFile;

const EXAMPLES: &str = "\
Examples:
  windrig evaluate wind.json data --out scores.html
  windrig evaluate published-logistic data
  windrig evaluate wind.json data --split validation --recall 0.99";

/// Score a wind detector against a dataset's labels
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A file from `windrig train`, or published-logistic or published-gmm
    model: PathBuf,
    /// A folder that `windrig dataset` made, or a folder of several
    dataset: PathBuf,
    /// Which frames to score
    #[arg(long, default_value = "test", value_parser = Selection::parser())]
    split: Selection,
    /// Score only the rows marked `balanced`
    #[arg(long)]
    balanced: bool,
    /// Call a frame windy from this probability up
    #[arg(long, value_name = "P", default_value_t = Question::default().threshold)]
    threshold: Probability,
    /// Find the threshold that detects this share of the windy frames
    #[arg(long, value_name = "SHARE", default_value_t = Question::default().recall)]
    recall: Probability,
    /// Write a page with the precision-recall curve and the accuracies
    #[arg(long, visible_alias = "plot", value_name = "FILE.html", value_parser = page_name())]
    out: Option<PathBuf>,
}

/// A plot that is asked for as `.png` or `.svg` must not turn out to be a page.
pub(super) fn page_name() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| {
        let is_page = path
            .extension()
            .is_some_and(|own| own.eq_ignore_ascii_case("html") || own.eq_ignore_ascii_case("htm"));
        is_page.then_some(path).ok_or("the plots are on a page; give a name that ends in .html")
    })
}

/// A detector's scores.
#[derive(Debug, Serialize)]
pub(super) struct Scored {
    #[serde(flatten)]
    pub scores: Evaluation,
    #[serde(serialize_with = "windrig::store::lossy_path_if_any")]
    pub plots: Option<PathBuf>,
}

/// Runs the command.
pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let Arguments { model, dataset, split, balanced, threshold, recall, out } = arguments;
    let scored = score(&model, &dataset, Question { split, balanced, threshold, recall }, out.as_deref())?;
    for warning in &scored.scores.warnings {
        say(format_args!("warning: {warning}"));
    }
    console.result(&scored, &scored)?;
    Ok(Outcome::Complete)
}

/// Scores the model, writes the page if one is named, and prints nothing.
pub(super) fn score(
    model: &Path,
    dataset: &Path,
    question: Question,
    plots: Option<&Path>,
) -> Result<Scored> {
    let (detector, table) = (Model::load(model)?, Table::open(dataset)?);
    let draft =
        plots.map(|path| StagedFile::new(path, |path| page::was_made_by(path, "evaluate"))).transpose()?;
    let scores = evaluate(&detector, &table, question, &progress("Scoring"))?;
    if let Some(draft) = draft {
        draft.commit_with(model_plots::evaluation(
            &model.file_name().unwrap_or_default().to_string_lossy(),
            &scores,
        ))?;
    }
    Ok(Scored { scores, plots: plots.map(Path::to_owned) })
}

impl fmt::Display for Scored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scores = &self.scores;
        let Evaluation { frames, split, threshold, accuracy, precision, recall, mcc, .. } = scores;
        let kind = if scores.simulated == Some(true) { "simulated " } else { "" };
        writeln!(f, "Accuracy {accuracy:.3}, precision {precision:.3}, recall {recall:.3}, MCC {mcc:.3}")?;
        let subset = if scores.balanced { "balanced " } else { "" };
        writeln!(f, "on {frames} {subset}{kind}frames of {split}, at the threshold {threshold}")?;
        writeln!(f, "\n{:<16} {:>14} {:>14}", "", "detected calm", "detected windy")?;
        for (label, [calm, windy]) in ["labelled calm", "labelled windy"].into_iter().zip(scores.confusion.0)
        {
            writeln!(f, "{label:<16} {calm:>14} {windy:>14}")?;
        }
        for (heading, groups) in [("Wind (m/s)", &scores.by_wind_speed), ("Microphone", &scores.by_mic)] {
            writeln!(f, "\n{heading:<16} {:>9} {:>9} {:>9}", "frames", "windy", "accuracy")?;
            for group in groups {
                let (frames, windy) = (group.confusion.frames(), 100.0 * group.confusion.windy_share());
                writeln!(f, "{:<16} {frames:>9} {windy:>7.0} % {:>9.3}", group.name, group.accuracy)?;
            }
        }
        writeln!(f)?;
        if let Some(point) = scores.for_wanted_recall {
            let (wanted, threshold) = (scores.wanted_recall, point.threshold);
            writeln!(
                f,
                "For a recall of {wanted}, use --threshold {threshold}: precision is then {:.3}.",
                point.precision
            )?;
        }
        match &self.plots {
            Some(page) => writeln!(f, "Plots: {}", page.display()),
            None => writeln!(f, "--out FILE.html plots the precision-recall curve."),
        }
    }
}
