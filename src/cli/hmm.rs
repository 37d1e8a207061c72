//! `windrig hmm`.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::console::{Console, Outcome, UsageError, progress, say};
use crate::cli::choices::Choice as _;
use windrig::dataset::{Selection, Table};
use windrig::models::hmm::{Analysis, HmmOptions, analyse};
use windrig::report::{model_plots, page};
use windrig::store::StagedFile;
use windrig::store::printable;
use windrig::units::clock;
use windrig::units::{Mic, RelativeAngle, Speed};

const EXAMPLES: &str = "\
Examples:
  windrig hmm data --mics 1,2,3 --out hmm.html
  windrig hmm data --mics 1,3 --angle -45 --within 20 --speed 2-5
  windrig hmm data --mics 1,3,5,7 --steady";

/// Model how wind moves between microphones
///
/// Fits a hidden Markov model whose state is the set of windy microphones, to all labelled frames
/// unless some are selected.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A folder that `windrig dataset` made, or a folder of several
    dataset: PathBuf,
    /// Two to four microphones, such as 1,2,3
    #[arg(long, value_name = "N,N", value_delimiter = ',', required = true)]
    mics: Vec<Mic>,
    /// Write a page with plots of the states and the transitions
    #[arg(long, visible_alias = "plot", value_name = "FILE.html", value_parser = super::evaluate::page_name())]
    out: Option<PathBuf>,
    /// Only this split
    #[arg(long, default_value = "all", help_heading = "Selection", value_parser = Selection::parser())]
    split: Selection,
    /// Only this session
    #[arg(long, value_name = "NAME", help_heading = "Selection")]
    session: Option<String>,
    /// Only wind at about this angle to the first of --mics; 0 is straight at it
    #[arg(long, value_name = "DEG", allow_negative_numbers = true, value_parser = parse_angle, help_heading = "Selection")]
    angle: Option<RelativeAngle>,
    /// How far the wind may stray from --angle, or from a steady direction
    #[arg(long, value_name = "DEG", default_value_t = HmmOptions::all(Vec::new()).within_deg, help_heading = "Selection")]
    within: f64,
    /// Only wind of these speeds in m/s, such as 2-5, or 2- for 2 and more
    #[arg(long, value_name = "FROM-TO", value_parser = parse_speeds, help_heading = "Selection")]
    speed: Option<Range<Speed>>,
    /// Only the longest stretch of steady direction
    #[arg(long, help_heading = "Selection")]
    steady: bool,
}

fn parse_angle(text: &str) -> Result<RelativeAngle, &'static str> {
    let degrees = text.parse().ok().filter(|degrees: &f64| degrees.abs() <= 360.0);
    degrees.map(RelativeAngle::from_degrees).ok_or("give degrees from -180 to 180")
}

fn parse_speeds(text: &str) -> Result<Range<Speed>, &'static str> {
    let parse = || {
        let (from, to) = text.split_once('-')?;
        let speeds =
            Speed(from.parse().ok()?)..Speed(if to.is_empty() { f64::INFINITY } else { to.parse().ok()? });
        (!speeds.is_empty()).then_some(speeds)
    };
    parse().ok_or("give the lower and the higher speed in m/s, such as 2-5, or 2- for 2 and more")
}

/// A fitted model.
#[derive(Debug, Serialize)]
pub(super) struct Modelled {
    #[serde(flatten)]
    pub analysis: Analysis,
    #[serde(serialize_with = "windrig::store::lossy_path_if_any")]
    pub plots: Option<PathBuf>,
}

/// Runs the command.
pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let Arguments { dataset, mics, out, split, session, angle, within, speed, steady } = arguments;
    let choice = HmmOptions { mics, split, session, angle, within_deg: within, speed, steady };
    choice.validate().map_err(|error| UsageError(error.to_string()))?;
    let modelled = fit(&dataset, &choice, out.as_deref())?;
    if modelled.analysis.state_frames.iter().filter(|&&frames| frames > 0).count() == 1 {
        say("warning: all chosen frames are in one state, so the model says nothing of how wind moves");
    }
    console.result(&modelled, &modelled)?;
    Ok(Outcome::Complete)
}

/// Fits the model, writes the page if one is named, and prints nothing.
pub(super) fn fit(dataset: &Path, choice: &HmmOptions, plots: Option<&Path>) -> Result<Modelled> {
    let table = Table::open(dataset)?;
    let draft = plots.map(|path| StagedFile::new(path, |path| page::was_made_by(path, "hmm"))).transpose()?;
    let analysis = analyse(&table, choice, &progress("Reading"))?;
    if let Some(draft) = draft {
        draft.commit_with(model_plots::hidden_markov_model(&analysis))?;
    }
    Ok(Modelled { analysis, plots: plots.map(Path::to_owned) })
}

impl fmt::Display for Modelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Analysis { chain, mics, duration_s, viterbi_accuracy, state_frames, .. } = &self.analysis;
        let kind = if self.analysis.simulated == Some(true) { "simulated " } else { "" };
        writeln!(f, "Viterbi accuracy {viterbi_accuracy:.3}, on {duration_s} of {kind}frames")?;
        if let Some(steady) = &self.analysis.steady {
            let (start, end) = (clock(steady.span_s.start), clock(steady.span_s.end));
            writeln!(
                f,
                "The direction is steadiest in {}, from {start} to {end}.",
                printable(&steady.session)
            )?;
        }
        let name = |state: usize| format!("W{state:<2} {:<11}", self.analysis.state_name(state));
        let seen = || (0..state_frames.len()).filter(|&state| state_frames[state] > 0);
        let headings: String =
            mics.iter().map(|mic| format!(" {:>14}", format!("N_tot {mic} (dB)"))).collect();
        writeln!(f, "\n{:<15} {:>6}{headings}", "Windy", "prior")?;
        for state in seen() {
            let levels = chain.means[state].iter().zip(&chain.variances[state]);
            let levels: String =
                levels.map(|(mean, variance)| format!(" {mean:>7.1} ± {:>4.1}", variance.sqrt())).collect();
            writeln!(f, "{} {:>6.3}{levels}", name(state), chain.priors[state])?;
        }
        writeln!(
            f,
            "\n{:<15}{}",
            "From, to",
            seen().map(|state| format!(" {:>5}", format!("W{state}"))).collect::<String>()
        )?;
        for from in seen() {
            writeln!(
                f,
                "{}{}",
                name(from),
                seen().map(|to| format!(" {:>5.3}", chain.transitions[from][to])).collect::<String>()
            )?;
        }
        let unseen: Vec<_> = (0..state_frames.len())
            .filter(|&state| state_frames[state] == 0)
            .map(|state| self.analysis.state_name(state))
            .collect();
        if !unseen.is_empty() {
            writeln!(f, "Never seen: {}", unseen.join(", "))?;
        }
        match &self.plots {
            Some(page) => writeln!(f, "\nPlots: {}", page.display()),
            None => writeln!(f, "\n--out FILE.html plots the states and the transitions."),
        }
    }
}
