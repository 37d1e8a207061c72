//! `windrig denoise score`.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::console::{Console, Outcome, progress};
use windrig::denoise::score;

/// Measure STOI and SI-SDR against the clean speech
///
/// The files must have one rate and length, and be in step. The first channel of each is used, so
/// a noisy pair as PROCESSED gives the scores to improve on.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The speech without wind
    #[arg(value_name = "CLEAN.wav")]
    clean: PathBuf,
    /// The speech to judge
    #[arg(value_name = "PROCESSED.wav")]
    processed: PathBuf,
}

pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let scores = score(&arguments.clean, &arguments.processed, &progress("Scoring"))?;
    console
        .result(&scores, format_args!("STOI    {:.3}\nSI-SDR  {:.2} dB", scores.stoi, scores.si_sdr_db.0))?;
    Ok(Outcome::Complete)
}
