//! `windrig import`.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use chrono::{DateTime, Utc};
use clap::builder::{OsStringValueParser, TypedValueParser};
use clap_lex::OsStrExt;

use super::console::{Console, Outcome, progress, say};
use windrig::import::{AudioFile, Request, Summary, import, parse_utc};
use windrig::profile::{Profile, Seed};
use windrig::store::shell_word;
use windrig::units::Bearing;

const EXAMPLES: &str = "\
Examples:
  A new session, with the exposed prototype's take in two parts:
    windrig import trip --profile rig.toml --seed 7 --wind wind.csv \\
        --audio shielded=a.wav --audio exposed=b1.wav --audio exposed=b2.wav
  Add a phone's recording to a session:
    windrig import trip --audio phone=memo.m4a";

/// Make a session from recordings made elsewhere, or add to a session
///
/// Reads WAV, BWF, RF64, FLAC, MP3, Ogg Vorbis, M4A and the sound of an MP4. The files are copied
/// unchanged. If anything is wrong, nothing is imported.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A new folder, or a session to add to
    session: PathBuf,
    /// The rig: a profile file or a built-in name [default: each NAME is a prototype with all of its
    /// file's channels]
    #[arg(long)]
    profile: Option<PathBuf>,
    /// A prototype's recording. The same NAME again appends the next part of a split take;
    /// prototypes that are given the same file share its clock
    #[arg(long, value_name = "NAME=FILE", num_args = 1.., required_unless_present = "wind")]
    #[arg(value_parser = OsStringValueParser::new().try_map(parse_audio))]
    audio: Vec<AudioFile>,
    /// The seed that `windrig stimulus` printed [default: the profile's, or else no bursts]
    #[arg(long, value_name = "N")]
    seed: Option<Seed>,
    /// A table with the columns time_s or utc, speed_mps, wind_from_deg, and optionally head_deg;
    /// or of steps, as of a fan, with start_s, end_s and speed_mps
    #[arg(long, value_name = "FILE.csv")]
    wind: Option<PathBuf>,
    /// When the reference recording began, such as 2024-05-17T10:30:00Z
    #[arg(long, value_name = "UTC", value_parser = parse_utc)]
    start: Option<DateTime<Utc>>,
    /// Your name for the place
    #[arg(long, value_name = "TEXT")]
    site: Option<String>,
    /// The anemometer's bearing of head angle 0 [default: the profile's, or else 0]
    #[arg(long, value_name = "D", allow_negative_numbers = true, value_parser = parse_bearing)]
    zero_deg: Option<Bearing>,
}

/// The file's path need not be UTF-8.
fn parse_audio(text: OsString) -> Result<AudioFile, &'static str> {
    let (name, path) = (text.split_once("=").filter(|(name, path)| !name.is_empty() && !path.is_empty()))
        .ok_or("give the prototype's name and its file, such as exposed=take1.wav")?;
    Ok(AudioFile { prototype: name.to_string_lossy().into_owned(), path: path.into() })
}

fn parse_bearing(text: &str) -> Result<Bearing, &'static str> {
    let degrees = text.parse().ok().filter(|degrees: &f64| degrees.abs() <= 360.0);
    degrees.map(Bearing::from_degrees).ok_or("give degrees from -360 to 360")
}

/// Runs the command.
pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let Arguments { session, profile, audio, seed, wind, start, site, zero_deg } = arguments;
    let profile = profile.as_deref().map(Profile::load).transpose()?;
    let request = Request { session, profile, audio, seed, wind, start, site, zero: zero_deg };
    let summary = import(&request, &progress("Importing"))?;
    for warning in &summary.warnings {
        say(format_args!("warning: {warning}"));
    }
    console.of_sound(&summary, describe(&summary)?, !summary.cut_short.is_empty())
}

fn describe(summary: &Summary) -> Result<String> {
    let mut text = format!("{} {}\n", if summary.created { "Made" } else { "Added to" }, summary.session);
    for part in &summary.audio {
        writeln!(
            text,
            "  {}: {}, {} channel(s) at {}, stored as raw/{}",
            part.prototype, part.duration_s, part.channels, part.rate_hz, part.file
        )?;
    }
    if let Some(wind) = &summary.wind {
        writeln!(text, "  wind: {} readings, covering {} of the recording", wind.readings, wind.covered_s)?;
    }
    for file in &summary.cut_short {
        writeln!(text, "Audio is missing from {file}; what it holds was imported.")?;
    }
    match summary.seed {
        Some(seed) => writeln!(text, "Its bursts have seed {seed}.")?,
        None => writeln!(
            text,
            "There is no seed, so the session has no bursts and is aligned by its sound alone.\n\
             If a file from `windrig stimulus` was played, import into a new folder with its --profile and --seed."
        )?,
    }
    if !summary.awaited.is_empty() {
        writeln!(text, "No audio yet for {}; add it with --audio NAME=FILE.", summary.awaited.join(", "))?;
    }
    let session = shell_word(summary.session.as_ref());
    write!(
        text,
        "Next: windrig align {session}, or for the wind noise, windrig measure {session} --out DIR"
    )?;
    Ok(text)
}
