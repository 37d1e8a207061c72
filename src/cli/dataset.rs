//! `windrig dataset`.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::console::{Console, Outcome, UsageError, progress, say};
use crate::cli::choices::Choice as _;
use windrig::dataset::features::Framing;
use windrig::dataset::{
    BandRange, Exports, LabelRule, Recipe, Settings, SplitBy, SplitRule, Summary, build, names,
};
use windrig::profile::Seed;
use windrig::report::dataset_card;
use windrig::store::printable;
use windrig::units::{Decibels, Speed};

const EXAMPLES: &str = "\
Examples:
  windrig dataset trips/* --out data
  windrig dataset gale --calibration data/calibration.json --out gale-data
  windrig dataset --recipe data/recipe.toml --out data-again";

/// Turn sessions into a labelled table of frames, with a dataset card
///
/// Every frame of every exposed microphone is labelled by how much louder it is than its shielded
/// twin. That needs 30 s of calm in the session, or in another whose burst levels agree with its
/// own. Sessions are aligned first if they need it.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Session folders. With --recipe: those of its sessions that have moved
    #[arg(value_name = "SESSION", required_unless_present = "recipe")]
    sessions: Vec<PathBuf>,
    /// A new folder, or an earlier dataset to replace
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Make a dataset again from its recipe.toml, which holds all settings
    #[arg(long, value_name = "FILE", conflicts_with = "Choices")]
    recipe: Option<PathBuf>,
    #[command(flatten)]
    choices: Choices,
}

#[derive(Debug, clap::Args)]
struct Choices {
    /// Another dataset's calibration.json, for sessions without calm
    #[arg(long, value_name = "FILE")]
    calibration: Option<PathBuf>,
    /// The exposed prototype [default: the first with that role]
    #[arg(long, value_name = "NAME")]
    exposed: Option<String>,
    /// The shielded prototype [default: the first with that role]
    #[arg(long, value_name = "NAME")]
    shielded: Option<String>,

    /// What goes whole into one split [default: session from five sessions on, else block]
    #[arg(long, value_name = "UNIT", help_heading = "Splits", value_parser = SplitBy::parser())]
    split_by: Option<SplitBy>,
    /// Decides the splits and the balanced subset
    #[arg(long, value_name = "N", default_value_t = SplitRule::default().seed, help_heading = "Splits")]
    seed: Seed,
    /// The length of a block
    #[arg(long, value_name = "TIME", default_value_t = SplitRule::default().block.into(), help_heading = "Splits")]
    block: humantime::Duration,

    /// A frame is windy when its excess levels add up to this
    #[arg(long, visible_alias = "threshold", value_name = "DB", allow_negative_numbers = true)]
    #[arg(default_value_t = LabelRule::default().threshold_db.0, help_heading = "Labels")]
    threshold_db: f64,
    /// The lowest and the highest third octave to add up, in hertz
    #[arg(long, value_name = "LOW-HIGH", default_value_t = LabelRule::default().bands, help_heading = "Labels")]
    bands: BandRange,
    /// Average band powers over this odd number of frames first; 1 is no smoothing
    #[arg(long, value_name = "FRAMES", default_value_t = LabelRule::default().smooth, help_heading = "Labels")]
    smooth: usize,
    /// Calibrate on wind slower than this
    #[arg(long, value_name = "M/S", default_value_t = LabelRule::default().calm_below_mps.0, help_heading = "Labels")]
    calm_below_mps: f64,

    /// The length of a frame at 48 kHz: a power of two from 1024 to 16384
    #[arg(long, value_name = "SAMPLES", default_value_t = Framing::default().frame, help_heading = "Frames")]
    frame: usize,
    /// From one frame to the next
    #[arg(long, value_name = "SAMPLES", default_value_t = Framing::default().hop, help_heading = "Frames")]
    hop: usize,
    /// The length of the segments within a frame that coherence is taken from
    #[arg(long, value_name = "SAMPLES", default_value_t = Framing::default().coherence_segment, help_heading = "Frames")]
    coherence_segment: usize,

    /// Also write the table as CSV
    #[arg(long, help_heading = "Outputs")]
    csv: bool,
    /// Also write an Audacity label track for each microphone
    #[arg(long, help_heading = "Outputs")]
    audacity: bool,
    /// Also write paired exposed and shielded clips, as a Hugging Face audio folder
    #[arg(long, help_heading = "Outputs")]
    clips: bool,
    /// The length of a clip
    #[arg(long, value_name = "TIME", requires = "clips", help_heading = "Outputs")]
    #[arg(default_value_t = Exports::default().clip_length.into())]
    clip_length: humantime::Duration,
    /// The licence for the card to state [default: it states none]
    #[arg(long, alias = "license", value_name = "TEXT", help_heading = "Outputs")]
    licence: Option<String>,
    /// Put each session's site and GNSS position in the card
    #[arg(long, help_heading = "Outputs")]
    with_position: bool,
}

impl Choices {
    fn recipe(self, sessions: Vec<PathBuf>) -> Result<Recipe, UsageError> {
        let Self { frame, hop, coherence_segment, bands, smooth, csv, audacity, clips, .. } = self;
        let (threshold_db, calm_below_mps) = (Decibels(self.threshold_db), Speed(self.calm_below_mps));
        let settings = Settings {
            shielded: self.shielded,
            exposed: self.exposed,
            licence: self.licence,
            with_position: self.with_position,
            frames: Framing { frame, hop, coherence_segment },
            labels: LabelRule { threshold_db, bands, smooth, calm_below_mps },
            split: SplitRule { by: self.split_by, seed: self.seed, block: self.block.into() },
            export: Exports { csv, audacity, clips, clip_length: Duration::from(self.clip_length) },
        };
        settings.validate().map_err(|error| UsageError(error.to_string()))?;
        Ok(Recipe::new(sessions, self.calibration, settings))
    }
}

/// A dataset that has been written.
#[derive(Debug, Serialize)]
pub(super) struct Written {
    #[serde(serialize_with = "windrig::store::lossy_path")]
    pub folder: PathBuf,
    #[serde(flatten)]
    pub summary: Summary,
}

/// Runs the command.
pub fn run(Arguments { sessions, out, recipe, choices }: Arguments, console: Console) -> Result<Outcome> {
    let recipe = match recipe {
        Some(path) => {
            let mut recipe = Recipe::read(&path)?;
            recipe.relocate(&sessions)?;
            recipe
        }
        None => choices.recipe(sessions)?,
    };
    let written = write(&recipe, &out)?;
    for warning in &written.summary.warnings {
        say(printable(warning));
    }
    console.result(&written, &written)?;
    Ok(Outcome::of(&written.summary.findings))
}

/// Makes the dataset and its card, and prints nothing.
pub(super) fn write(recipe: &Recipe, out: &Path) -> Result<Written> {
    let (draft, summary) = build(recipe, out, &progress("Dataset:"))?;
    fs::write(draft.path().join(names::README), dataset_card::markdown(&summary))?;
    fs::write(draft.path().join(names::CARD), dataset_card::html(&summary))?;
    draft.commit()?;
    Ok(Written { folder: out.to_owned(), summary })
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { folder, summary } = self;
        let (counts, kind) = (&summary.counts, if summary.simulated() { " of simulated sound" } else { "" });
        writeln!(
            f,
            "Wrote {} rows{kind} to {}\n\nCalibration",
            counts.rows,
            folder.join(names::FRAMES).display()
        )?;
        for session in &summary.sessions {
            writeln!(f, "  {}", printable(&format!("{}: {}", session.provenance.name, session.calibration)))?;
            if let Some(residual) = session.calibration.residual {
                let (mean, deviation, windy) =
                    (residual.mean_db.0, residual.deviation_db.0, 100.0 * residual.labelled_windy);
                writeln!(
                    f,
                    "    in calm, N_tot is {mean:+.1} ± {deviation:.1} dB and {windy:.1} % is labelled windy"
                )?;
            }
        }
        let unit = if summary.split_by == SplitBy::Session { "By session" } else { "By block" };
        writeln!(f, "\n{unit:<18} {:>10} {:>10} {:>10}", "calm", "windy", "balanced")?;
        for ((split, classes), balanced) in counts.splits.iter().zip(counts.balanced.values()) {
            writeln!(
                f,
                "  {split:<16} {:>10} {:>10} {:>10}",
                classes.calm,
                classes.windy,
                balanced.calm + balanced.windy
            )?;
        }
        if summary.split_by == SplitBy::Block {
            writeln!(f, "  {:<16} {:>10} {:>10}", "guard", counts.guard.calm, counts.guard.windy)?;
        }
        if !counts.excluded.is_empty() {
            writeln!(f, "\n{:<18} {:>10} {:>10}", "Excluded", "rows", "time")?;
        }
        for (reason, loss) in &counts.excluded {
            writeln!(f, "  {:<16} {:>10} {:>10}", reason.name(), loss.rows, loss.time_s)?;
        }
        writeln!(f, "\nDataset card: {}", folder.join(names::CARD).display())?;
        let export = summary.settings.export;
        let exports = [
            (export.csv, "CSV", names::CSV),
            (export.audacity, "Label tracks", names::LABELS),
            (export.clips, "Clips", names::CLIPS),
        ];
        for (_, what, name) in exports.into_iter().filter(|export| export.0) {
            writeln!(f, "{what}: {}", folder.join(name).display())?;
        }
        Ok(())
    }
}
