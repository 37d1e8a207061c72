//! `windrig demo`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;

use super::align::Aligning;
use super::console::{Console, Outcome, say};
use super::record::{Options, run_trip};
use super::{dataset, evaluate, measure, report, train};
use windrig::dataset::{Recipe, Settings};
use windrig::models::{Question, TrainOptions};
use windrig::profile::{Profile, built_in};
use windrig::report::trip::Position;
use windrig::session::SessionWriter;
use windrig::store::shell_word;

const PROFILE: &str = "simulated-designs";
/// The one of its exposed prototypes that the detector learns from.
const BARE: &str = "exposed";
/// Long enough for the 30 s of calm that calibration needs, and for three splits.
const DURATION: Duration = Duration::from_secs(120);
const USUAL_FOLDER: &str = "windrig-demo";

/// Take a simulated trip through every step; needs no hardware and no files
///
/// Records two minutes of three designs on a simulated rig with two drifting cards. Aligns them, makes
/// a dataset, trains and scores a wind detector, writes a report, and compares the designs. It takes about 600 MB.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A new folder for the results [default: windrig-demo]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

#[derive(Serialize)]
struct Tour {
    #[serde(serialize_with = "windrig::store::lossy_path")]
    session: PathBuf,
    aligned: Aligning,
    dataset: dataset::Written,
    #[serde(serialize_with = "windrig::store::lossy_path")]
    model: PathBuf,
    evaluation: evaluate::Scored,
    #[serde(serialize_with = "windrig::store::lossy_path")]
    report: PathBuf,
    measurement: measure::Written,
}

/// Runs the command.
pub fn run(Arguments { folder }: Arguments, console: Console) -> Result<Outcome> {
    let folder = folder.unwrap_or_else(vacant_folder);
    let [session, table, model] = ["trip", "dataset", "detector.json"].map(|name| folder.join(name));
    let [session_word, table_word, model_word] = [&session, &table, &model].map(|path| shell_word(path));
    let step = |command: fmt::Arguments| say(format_args!("$ windrig {command}"));
    SessionWriter::check_vacant(&session).context("the demo has been here before")?;

    step(format_args!("record {PROFILE} --out {session_word} --duration {}s", DURATION.as_secs()));
    let profile = Profile::parse(built_in(PROFILE).context("the demo's profile is not built in")?)?;
    run_trip(
        profile,
        &Options { out: session.clone(), duration: Some(DURATION), quiet: true, ..Options::default() },
    )?;
    step(format_args!("align {session_word}"));
    let aligned = Aligning::of_session(&session)?;
    step(format_args!("dataset {session_word} --exposed {BARE} --out {table_word}"));
    let settings = Settings { exposed: Some(BARE.to_owned()), ..Settings::default() };
    let dataset = dataset::write(&Recipe::new(vec![session.clone()], None, settings), &table)?;
    step(format_args!("train {table_word} --out {model_word}"));
    train::write(&table, TrainOptions::default(), &model)?;
    step(format_args!("evaluate {model_word} {table_word}"));
    let scores = evaluate::score(std::slice::from_ref(&model), &table, Question::default(), None)?.remove(0);
    let evaluation = evaluate::Scored { scores, plots: None };
    step(format_args!("report {session_word}"));
    let report = report::write(std::slice::from_ref(&session), None, Position::Withheld)?.file;
    let measured = folder.join("measured");
    step(format_args!("measure {session_word} --out {}\n", shell_word(&measured)));
    let measurement = measure::write(std::slice::from_ref(&session), &measured)?;

    let tour = Tour { session, aligned, dataset, model, evaluation, report, measurement };
    console.result(&tour, &tour)?;
    Ok(Outcome::of(&tour.aligned.findings))
}

/// A session is never overwritten, so a second demo goes beside the first.
fn vacant_folder() -> PathBuf {
    let numbered = (2..).map(|number| PathBuf::from(format!("{USUAL_FOLDER}-{number}")));
    [Path::new(USUAL_FOLDER).to_owned()]
        .into_iter()
        .chain(numbered)
        .find(|folder| !folder.exists())
        .unwrap_or_default()
}

impl fmt::Display for Tour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{}", self.aligned, self.dataset)?;
        let scores = &self.evaluation.scores;
        writeln!(
            f,
            "The detector {} has accuracy {:.3}, precision {:.3} and recall {:.3} on {} simulated test frames.",
            self.model.display(),
            scores.accuracy,
            scores.precision,
            scores.recall,
            scores.frames
        )?;
        writeln!(f, "Open the report in a browser: {}\n\n{}", self.report.display(), self.measurement)
    }
}
