//! `windrig detect`.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::builder::{PathBufValueParser, TypedValueParser};
use serde::Serialize;

use super::console::{Console, Outcome, UsageError, progress, say};
use windrig::assess::{Finding, Problem};
use windrig::models::detect::{
    DetectOptions, Detection, FileResult, Form, detect, detect_all, is_summary, summary_table,
};
use windrig::models::{Model, Probability};
use windrig::store::{StagedFile, printable};
use windrig::units::{Mic, Seconds, clock};

const EXAMPLES: &str = "\
Examples:
  windrig detect default interview.m4a --out wind.csv
  windrig detect default recordings --summary files.csv
  windrig detect wind.json array.wav --pairs 1+3,2+4 --join 300ms --out labels.txt";

/// Find the wind noise in recordings
///
/// Reads what `import` reads, at any rate. Each channel is a microphone.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// `default`, a file from `windrig train`, or published-logistic or published-gmm
    model: PathBuf,
    /// Recordings, or folders of them
    #[arg(required = true, value_name = "PATH")]
    audio: Vec<PathBuf>,
    /// FILE.csv for each frame's probability, or FILE.txt for one recording's Audacity labels
    #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(output_name))]
    out: Option<PathBuf>,
    /// Write a row for each recording: its length, windy share and longest spell
    #[arg(long, value_name = "FILE.csv")]
    summary: Option<PathBuf>,
    /// Which channels are partners, such as 1+3,2+4 [default: neighbours in order]
    #[arg(long, value_name = "A+B", value_delimiter = ',', value_parser = parse_pair)]
    pairs: Option<Vec<[Mic; 2]>>,
    /// Call a frame windy from this probability up; `evaluate --recall` suggests one
    #[arg(long, value_name = "P", default_value_t = Probability::EVEN)]
    threshold: Probability,
    /// Make one spell, and one Audacity label, of windy stretches that are at most this far apart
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

/// What was found in one recording.
#[derive(Debug, Serialize)]
struct Found<'a> {
    /// The file that was written.
    #[serde(serialize_with = "windrig::store::lossy_path_if_any")]
    file: &'a Option<PathBuf>,
    #[serde(flatten)]
    found: &'a Detection,
}

/// What was found in several.
#[derive(Debug, Serialize)]
struct FoundAll<'a> {
    #[serde(serialize_with = "windrig::store::lossy_path_if_any")]
    file: &'a Option<PathBuf>,
    files: &'a [FileResult],
    warnings: Vec<String>,
}

/// Runs the command.
pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let Arguments { model, audio, out, summary, pairs, threshold, join } = arguments;
    let is_one = audio.len() == 1 && !audio[0].is_dir();
    if !is_one && out.as_deref().and_then(Form::of) == Some(Form::Labels) {
        bail!(UsageError(
            "a label track belongs to one recording; for several, give --out FILE.csv".to_owned()
        ));
    }
    if out.is_some() && out == summary {
        bail!(UsageError("--out and --summary name one file; give each its own".to_owned()));
    }
    let (model, options) = (Model::load(&model)?, DetectOptions { pairs, threshold, join: join.into() });
    let draft = summary.as_deref().map(|path| StagedFile::new(path, is_summary)).transpose()?;
    let of_model = model.warning().map(str::to_owned);
    let files = if is_one {
        let mut found = detect(&model, &audio[0], &options, out.as_deref(), &progress("Detecting"))?;
        found.warnings.extend(of_model.clone());
        vec![FileResult { file: audio[0].clone(), found: Some(found), error: None }]
    } else {
        detect_all(&model, &audio, &options, out.as_deref(), &progress("Detecting"))?
    };
    if let Some(draft) = draft {
        draft.commit_with(summary_table(&files)?)?;
    }
    let written: String =
        out.iter().chain(&summary).map(|path| format!("\nWrote {}", path.display())).collect();
    let warn = |warnings: &[String]| {
        warnings.iter().for_each(|own| say(format_args!("warning: {}", printable(own))))
    };
    if let Some(found) = files[0].found.as_ref().filter(|_| is_one) {
        warn(&found.warnings);
        let shown = Found { file: &out, found };
        return console.of_sound(&shown, format_args!("{shown}{written}"), found.cut_short);
    }
    let warnings = files.iter().flat_map(warnings_of).chain(of_model).collect();
    let shown = FoundAll { file: &out, files: &files, warnings };
    warn(&shown.warnings);
    console.judged(
        &shown,
        format_args!("{shown}{written}"),
        &Vec::from_iter(files.iter().filter_map(finding_of)),
    )
}

fn warnings_of(FileResult { file, found, error }: &FileResult) -> Vec<String> {
    let name = file.display().to_string();
    let named = |warning: &String| format!("{name}: {}", warning.trim_start_matches(&format!("{name}: ")));
    error.iter().cloned().chain(found.iter().flat_map(|found| &found.warnings).map(named)).collect()
}

fn finding_of(result: &FileResult) -> Option<Finding> {
    Some(Finding::new(match &result.found {
        Some(found) => found.cut_short.then_some(Problem::InputCutShort)?,
        None => Problem::InputUnreadable { name: result.file.display().to_string() },
    }))
}

/// A share that is neither none nor all is never shown as one of those.
fn percent(share: f64) -> String {
    match 100.0 * share {
        some if some > 0.0 && some < 1.0 => "<1 %".to_owned(),
        most if most > 99.0 && most < 100.0 => ">99 %".to_owned(),
        other => format!("{other:.0} %"),
    }
}

fn spell(length: Seconds, start: Seconds) -> String {
    let length = if length.0 < 1.0 { format!("{:.2} s", length.0) } else { length.to_string() };
    format!("{length} at {}", clock(start))
}

impl fmt::Display for Found<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Detection { duration_s, windy_share, mics, .. } = self.found;
        writeln!(f, "{} of {duration_s} is windy.\n", percent(windy_share.unwrap_or(0.0)))?;
        writeln!(f, "Channel  windy           longest spells")?;
        for mic in mics {
            let Some(share) = mic.windy_share else {
                writeln!(f, "{:>7}  not judged", mic.mic)?;
                continue;
            };
            let spells: Vec<_> =
                mic.longest_spells_s.iter().map(|own| spell(own.length(), own.start)).collect();
            let line =
                format!("{:>7}  {:>5} {:>8}  {}", mic.mic, percent(share), mic.windy_s, spells.join(", "));
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

impl fmt::Display for FoundAll<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:>9}  {:>5}  {:<20} File", "Length", "windy", "longest spell")?;
        for FileResult { file, found, .. } in self.files {
            let (length, share, longest) = match found {
                Some(Detection {
                    duration_s,
                    windy_share: Some(share),
                    longest_spell_s,
                    longest_spell_start_s,
                    ..
                }) => {
                    let longest = longest_spell_start_s.map(|start| spell(*longest_spell_s, start));
                    (duration_s.to_string(), percent(*share), longest.unwrap_or_default())
                }
                Some(found) => (found.duration_s.to_string(), String::new(), "(too short)".to_owned()),
                None => (String::new(), String::new(), "(not judged)".to_owned()),
            };
            writeln!(f, "{length:>9}  {share:>5}  {longest:<20} {}", printable(&file.to_string_lossy()))?;
        }
        match self.files.iter().filter(|own| own.found.is_none()).count() {
            0 => Ok(()),
            failed => {
                writeln!(f, "\n{failed} of {} could not be judged; the warnings say why.", self.files.len())
            }
        }
    }
}
