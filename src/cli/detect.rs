//! `windrig detect`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::builder::{PathBufValueParser, TypedValueParser};
use serde::Serialize;

use super::console::{Console, Outcome, progress, say};
use windrig::models::detect::{DetectOptions, Detection, Form, detect};
use windrig::models::{Model, Probability};
use windrig::units::Mic;
use windrig::units::clock;

const EXAMPLES: &str = "\
Examples:
  windrig detect wind.json interview.m4a --out wind.csv
  windrig detect wind.json array.wav --pairs 1+3,2+4 --join 300ms --out labels.txt";

/// Find the wind noise in a recording
///
/// Reads what `import` reads, at any rate. Each channel is a microphone.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A file from `windrig train`, or published-logistic or published-gmm
    model: PathBuf,
    /// The recording
    audio: PathBuf,
    /// FILE.csv for each frame's probability, or FILE.txt for Audacity labels
    #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(output_name))]
    out: PathBuf,
    /// Which channels are partners, such as 1+3,2+4 [default: neighbours in order]
    #[arg(long, value_name = "A+B", value_delimiter = ',', value_parser = parse_pair)]
    pairs: Option<Vec<[Mic; 2]>>,
    /// Call a frame windy from this probability up; `evaluate --recall` suggests one
    #[arg(long, value_name = "P", default_value_t = Probability::EVEN)]
    threshold: Probability,
    /// Make one Audacity label of windy stretches that are at most this far apart
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = humantime::parse_duration)]
    join: Duration,
}

fn output_name(path: PathBuf) -> Result<PathBuf, &'static str> {
    Form::of(&path).map(|_| path).ok_or("give a name that ends in .csv, or in .txt for Audacity labels")
}

fn parse_pair(text: &str) -> Result<[Mic; 2], &'static str> {
    let (first, second) =
        text.split_once(['+', '-', ':']).ok_or("give pairs of channels, such as 1+3,2+4")?;
    Ok([first.parse()?, second.parse()?])
}

/// What was found and written.
#[derive(Debug, Serialize)]
pub(super) struct Found(pub Detection);

/// Runs the command.
pub fn run(
    Arguments { model, audio, out, pairs, threshold, join }: Arguments,
    console: Console,
) -> Result<Outcome> {
    let found = write(&model, &audio, &DetectOptions { pairs, threshold, join: join.into() }, &out)?;
    for warning in &found.0.warnings {
        say(format_args!("warning: {warning}"));
    }
    console.of_sound(&found, &found, found.0.cut_short)
}

/// Runs the model over the recording, writes `out`, and prints nothing.
pub(super) fn write(model: &Path, audio: &Path, options: &DetectOptions, out: &Path) -> Result<Found> {
    detect(&Model::load(model)?, audio, options, out, &progress("Detecting")).map(Found)
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Detection { file, duration_s, windy_share, mics, .. } = &self.0;
        writeln!(f, "{:.0} % of {duration_s} is windy.\n", 100.0 * windy_share)?;
        writeln!(f, "Channel  windy          longest spells")?;
        for mic in mics {
            let Some(share) = mic.windy_share else {
                writeln!(f, "{:>7}  not judged", mic.mic)?;
                continue;
            };
            let spells: Vec<_> = mic
                .longest_spells_s
                .iter()
                .map(|spell| format!("{}-{}", clock(spell.start), clock(spell.end)))
                .collect();
            let line =
                format!("{:>7}  {:>3.0} % {:>8} {}", mic.mic, 100.0 * share, mic.windy_s, spells.join(", "));
            writeln!(f, "{}", line.trim_end())?;
        }
        writeln!(f, "\nWrote {}", file.display())
    }
}
