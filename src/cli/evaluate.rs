//! `windrig evaluate`.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PathBufValueParser, TypedValueParser};
use serde::Serialize;

use super::console::{Console, Outcome, progress, say};
use crate::cli::choices::Choice as _;
use windrig::dataset::Selection;
use windrig::models::{Candidate, Evaluation, Labelled, Probability, Question, evaluate};
use windrig::report::{model_plots, page};
use windrig::store::StagedFile;

const EXAMPLES: &str = "\
Examples:
  windrig evaluate wind.json data --out scores.html
  windrig evaluate default wind.json theirs.csv mixtures --out compared.html
  windrig evaluate wind.json data --split validation --recall 0.99";

/// Score wind detectors against the labels of a dataset or of mixtures
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// `default`, a file from `windrig train`, published-logistic, published-gmm, or a CSV file of probabilities
    #[arg(required = true, value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// A folder that `windrig dataset` or `windrig mix` made, or a folder of several datasets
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

/// Several detectors' scores on the same frames.
#[derive(Debug, Serialize)]
struct Compared {
    models: Vec<Evaluation>,
    #[serde(serialize_with = "windrig::store::lossy_path_if_any")]
    plots: Option<PathBuf>,
}

/// Runs the command.
pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let Arguments { models, dataset, split, balanced, threshold, recall, out: plots } = arguments;
    let mut all =
        score(&models, &dataset, Question { split, balanced, threshold, recall }, plots.as_deref())?;
    for warning in model_plots::warnings(&all) {
        say(format_args!("warning: {warning}"));
    }
    if all.len() == 1 {
        let scored = Scored { scores: all.remove(0), plots };
        console.result(&scored, &scored)?;
    } else {
        let compared = Compared { models: all, plots };
        console.result(&compared, &compared)?;
    }
    Ok(Outcome::Complete)
}

/// Scores each model, writes the page if one is named, and prints nothing.
pub(super) fn score(
    models: &[PathBuf],
    dataset: &Path,
    question: Question,
    plots: Option<&Path>,
) -> Result<Vec<Evaluation>> {
    let data = Labelled::open(dataset)?;
    let candidates = models.iter().map(|model| Candidate::load(model, &data)).collect::<Result<Vec<_>>>()?;
    let draft =
        plots.map(|path| StagedFile::new(path, |path| page::was_made_by(path, "evaluate"))).transpose()?;
    let all = evaluate(&candidates, &data, question, &progress("Scoring"))?;
    if let Some(draft) = draft {
        draft.commit_with(match &all[..] {
            [scores] => model_plots::evaluation(scores),
            _ => model_plots::comparison(&all),
        })?;
    }
    Ok(all)
}

fn frames_scored(f: &mut fmt::Formatter<'_>, scores: &Evaluation) -> fmt::Result {
    let Evaluation { frames, split, threshold, .. } = scores;
    let kind = if scores.simulated == Some(true) { "simulated " } else { "" };
    let subset = if scores.balanced { "balanced " } else { "" };
    writeln!(f, "on {frames} {subset}{kind}frames of {split}, at the threshold {threshold}")
}

fn plots_line(f: &mut fmt::Formatter<'_>, plots: Option<&Path>) -> fmt::Result {
    match plots {
        Some(page) => writeln!(f, "Plots: {}", page.display()),
        None => writeln!(f, "--out FILE.html plots the precision-recall curve."),
    }
}

impl fmt::Display for Compared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "All are scored ")?;
        frames_scored(f, &self.models[0])?;
        let rows = self.models.iter().map(model_plots::comparison_row);
        let rows: Vec<_> =
            [model_plots::COMPARED.map(String::from).to_vec()].into_iter().chain(rows).collect();
        let width = rows.iter().map(|row| row[0].chars().count()).max().unwrap_or(0);
        for row in rows {
            write!(f, "\n{:<width$}", row[0])?;
            for (cell, heading) in row.iter().zip(model_plots::COMPARED).skip(1) {
                write!(f, "  {cell:>0$}", heading.len().max(6))?;
            }
        }
        writeln!(f, "\n")?;
        plots_line(f, self.plots.as_deref())
    }
}

impl fmt::Display for Scored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scores = &self.scores;
        let Evaluation { accuracy, precision, recall, mcc, .. } = scores;
        let auc = scores.auc.map_or(String::new(), |auc| format!(", AUC {auc:.3}"));
        writeln!(
            f,
            "Accuracy {accuracy:.3}, precision {precision:.3}, recall {recall:.3}, MCC {mcc:.3}{auc}"
        )?;
        frames_scored(f, scores)?;
        writeln!(f, "\n{:<16} {:>14} {:>14}", "", "detected calm", "detected windy")?;
        for (label, [calm, windy]) in ["labelled calm", "labelled windy"].into_iter().zip(scores.confusion.0)
        {
            writeln!(f, "{label:<16} {calm:>14} {windy:>14}")?;
        }
        let tables = [
            ("Wind (m/s)", &scores.by_wind_speed),
            ("Ratio (dB)", &scores.by_snr),
            ("Microphone", &scores.by_mic),
        ];
        for (heading, groups) in tables.into_iter().filter(|(_, groups)| !groups.is_empty()) {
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
        plots_line(f, self.plots.as_deref())
    }
}
