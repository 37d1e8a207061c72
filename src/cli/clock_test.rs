//! `windrig clock-test`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::console::{Console, Outcome, UsageError, progress};
use super::record::{Options, parse_duration, run_trip};
use windrig::align::ClockTest;
use windrig::audio::SoundReader;
use windrig::profile::Profile;
use windrig::record::preflight::Purpose;
use windrig::report::{clock_plot, page};
use windrig::session::Session;
use windrig::store::StagedFile;
use windrig::store::printable;

const USUAL_DURATION: Duration = Duration::from_secs(15 * 60);
const BURST_SPACING: Duration = Duration::from_secs(5);
const PAGE: &str = "clock-test.html";
/// What stands for the session of plain files.
const FILES: &str = "files";

/// Find out whether the recorders' clocks drift apart
///
/// With a profile, records a burst every five seconds on all its cards; the anemometer and the head
/// are not needed. With sessions, compares them in one table and one plot. With two or more sound
/// files of one scene, compares the recorders that made them. Exits with 3 if frames were lost or a
/// pair could not be measured.
#[derive(Debug, clap::Args)]
#[command(
    override_usage = "windrig clock-test [OPTIONS] <PROFILE>\n       windrig clock-test [--plot <FILE.html>] <SESSION>...\n       windrig clock-test [--plot <FILE.html>] <FILE> <FILE>..."
)]
pub struct Arguments {
    /// A profile to record with, session folders, or sound files
    #[arg(required = true, value_name = "PROFILE|SESSION|FILE")]
    inputs: Vec<PathBuf>,
    /// How long to record [default: 15m]
    #[arg(long, value_parser = parse_duration)]
    duration: Option<Duration>,
    /// The new session's folder [default: a dated one]
    #[arg(long, value_name = "SESSION")]
    out: Option<PathBuf>,
    /// Record although preflight fails
    #[arg(long)]
    force: bool,
    /// The page with the plot [default: clock-test.html in the session, or beside the first of several]
    #[arg(long, value_name = "FILE.html")]
    plot: Option<PathBuf>,
}

#[derive(Serialize)]
struct Tested {
    #[serde(flatten)]
    test: ClockTest,
    #[serde(serialize_with = "windrig::store::lossy_path")]
    plot: PathBuf,
}

/// Runs the command.
pub fn run(Arguments { inputs, duration, out, force, plot }: Arguments, console: Console) -> Result<Outcome> {
    let inputs = match inputs.as_slice() {
        [sound] if SoundReader::open(sound).is_ok() => {
            let advice = "a clock is tested against another; give two or more sound files of one scene";
            return Err(UsageError(advice.to_owned()).into());
        }
        [profile] if !profile.is_dir() => {
            let out = out.unwrap_or_else(|| {
                chrono::Local::now().format("clock-test-%Y-%m-%d-%H%M%S").to_string().into()
            });
            let options = Options {
                out,
                duration: duration.or(Some(USUAL_DURATION)),
                force,
                purpose: Purpose::Clocks,
                ..Options::default()
            };
            // A refusal must come before the quarter of an hour, not after it.
            plot.as_deref().filter(|plot| plot.exists()).map(stage).transpose()?;
            run_trip(for_clocks(Profile::load(profile)?)?, &options)?;
            vec![options.out]
        }
        _ if duration.is_some() || out.is_some() || force => {
            let advice = "--duration, --out and --force are for recording with a profile; for sessions and files, --plot names the page";
            return Err(UsageError(advice.to_owned()).into());
        }
        _ => super::interrupt::watch().map(|()| inputs)?,
    };
    let (files, sessions): (Vec<&Path>, _) =
        inputs.iter().map(PathBuf::as_path).partition(|path| !path.is_dir());
    let sessions: Vec<Session> = sessions.into_iter().map(Session::open).collect::<Result<_>>()?;
    if let [file] = files[..] {
        let advice = format!("{} needs another sound file of its scene to be compared with", file.display());
        return Err(UsageError(advice).into());
    }
    let plot = plot.unwrap_or_else(|| usual_page(&inputs));
    let staged = stage(&plot)?;
    let mut test = ClockTest::default();
    for session in &sessions {
        let has_namesake = sessions.iter().filter(|other| other.name() == session.name()).count() > 1;
        let name = if has_namesake { session.folder.display().to_string() } else { session.name() };
        test.add(session, name, &progress(session.name()))
            .with_context(|| session.folder.display().to_string())?;
    }
    if !files.is_empty() {
        test.add_files(&files, FILES, &progress("clock-test"))?;
    }
    staged.commit_with(clock_plot::render(&test))?;

    let findings = windrig::assess::of_clock_test(&test);
    let text: String =
        format!("{test}Plot: {}", plot.display()).lines().map(|line| printable(line) + "\n").collect();
    console.judged(&Tested { test, plot }, text, &findings)
}

fn stage(plot: &Path) -> Result<StagedFile> {
    StagedFile::new(plot, |path| page::was_made_by(path, clock_plot::COMMAND))
        .context("the plot needs another place, which `--plot` can name")
}

/// The profile's sound equipment alone, with frequent bursts.
fn for_clocks(mut profile: Profile) -> Result<Profile> {
    let playback = profile
        .playback
        .as_ref()
        .context("a clock test needs bursts; add a [playback] table to the profile")?;
    // A file made by `windrig stimulus` has the profile's own spacing, which must then stay.
    if playback.device.is_some() {
        profile.sync.every = profile.sync.every.min(BURST_SPACING);
    }
    ensure!(
        !profile.cards.is_empty(),
        "the profile has no card to record; play `windrig stimulus` to the recorders, `windrig import` their files, \
         and give that session to `windrig clock-test`"
    );
    Ok(Profile { anemometer: None, head: None, motion: None, gnss: None, ..profile })
}

fn usual_page(folders: &[PathBuf]) -> PathBuf {
    match folders {
        [first, _, ..] if first.file_name().is_some() => first.with_file_name(PAGE),
        _ => folders.first().map_or(Path::new(""), PathBuf::as_path).join(PAGE),
    }
}
