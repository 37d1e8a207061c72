//! `windrig denoise score`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::cli::choices::Choice as _;
use crate::cli::console::{Console, Outcome, UsageError, progress};
use windrig::dataset::{Selection, Split};
use windrig::denoise::score::{Group, Means, Scoring, score, score_mixtures};
use windrig::mix::Mixtures;

const EXAMPLES: &str = "\
Examples:
  windrig denoise score reference.wav cleaned.wav
  windrig denoise score mixed cleaned/";

/// Measure STOI and SI-SDR against the clean speech
///
/// The files must have one rate and length, and be in step. The first channel of each is used, so
/// a noisy pair as PROCESSED gives the scores to improve on.
///
/// Given a folder from `windrig mix`, it scores the noisy files and the processed ones, and groups
/// them by the ratio of speech to wind.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The speech without wind, or a folder from `windrig mix`
    #[arg(value_name = "CLEAN")]
    clean: PathBuf,
    /// The speech to judge, or a folder with a file for each mixture that keeps its number in its name
    #[arg(value_name = "PROCESSED")]
    processed: Option<PathBuf>,
    /// Which mixtures [default: test, or train if there is no other]
    #[arg(long, value_parser = Selection::parser(), hide_possible_values = true, value_name = "train|validation|test|all")]
    split: Option<Selection>,
}

pub fn run(Arguments { clean, processed, split }: Arguments, console: Console) -> Result<Outcome> {
    if clean.is_dir() {
        return run_on_mixtures(&clean, processed.as_deref(), split, console);
    }
    ensure!(split.is_none(), UsageError("--split needs a folder from `windrig mix` as CLEAN".to_owned()));
    let Some(processed) = processed else {
        bail!(UsageError(format!(
            "{} is no folder from `windrig mix`, so name the processed file too",
            clean.display()
        )))
    };
    let scores = score(&clean, &processed, &progress("Scoring"))?;
    console
        .result(&scores, format_args!("STOI    {:.3}\nSI-SDR  {:.2} dB", scores.stoi, scores.si_sdr_db.0))?;
    Ok(Outcome::Complete)
}

fn run_on_mixtures(
    folder: &Path,
    processed: Option<&Path>,
    split: Option<Selection>,
    console: Console,
) -> Result<Outcome> {
    let splits = split.map(|chosen| {
        Split::ALL.into_iter().filter(|own| chosen.split().is_none_or(|name| name == own.name())).collect()
    });
    let scoring = score_mixtures(&Mixtures::open(folder)?, splits, processed, &progress("Scoring"))?;
    console.result(&scoring, table(&scoring, processed.is_some())?)?;
    Ok(Outcome::Complete)
}

fn table(scoring: &Scoring, is_processed: bool) -> Result<String> {
    let splits: Vec<&str> = scoring.splits.iter().map(|split| split.name()).collect();
    let kind = if scoring.simulated { ", with simulated wind" } else { "" };
    let mut text =
        format!("Means over {} mixtures of {}{kind}\n\n", scoring.mixtures.len(), splits.join(", "));
    let columns = if is_processed { &["noisy", "processed"][..] } else { &["noisy"] };
    let width = 11 * columns.len();
    let heads: String = columns.iter().map(|name| format!("{name:>11}")).collect();
    writeln!(
        text,
        "{:<18}{:>width$}{:>width$}\n{:<12}{:>6}{heads}{heads}",
        "", "STOI", "SI-SDR, dB", "Ratio, dB", "files"
    )?;
    let ratio =
        |group: &Group| group.snr_db.map(|[from, to]| format!("{} to {}", from.0, to.0)).unwrap_or_default();
    let rows = (scoring.groups.iter().map(|group| (ratio(group), group)))
        .chain(scoring.all.iter().map(|group| ("all".to_owned(), group)))
        .chain(scoring.windless.iter().map(|group| ("no wind".to_owned(), group)));
    for (name, group) in rows {
        let cells = |cell: fn(&Means) -> String| -> String {
            [group.noisy].iter().chain(&group.processed).map(|own| format!("{:>11}", cell(own))).collect()
        };
        let stoi = cells(|own| own.stoi.map_or("-".to_owned(), |stoi| format!("{stoi:.3}")));
        writeln!(
            text,
            "{name:<12}{:>6}{stoi}{}",
            group.count,
            cells(|own| format!("{:.2}", own.si_sdr_db.0))
        )?;
    }
    let short = scoring.mixtures.iter().filter(|own| own.noisy.stoi.is_none()).count();
    if short > 0 {
        writeln!(text, "\n{short} have too little speech for STOI, and count only in SI-SDR.")?;
    }
    Ok(text)
}
