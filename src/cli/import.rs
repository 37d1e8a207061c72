//! `windrig import`.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use chrono::{DateTime, FixedOffset};
use clap::builder::{OsStringValueParser, PossibleValuesParser, TypedValueParser};
use clap_lex::OsStrExt;

use super::console::{Console, Outcome, progress, say};
use windrig::import::{
    AudioFile, ColumnChoice, ImportedPart, Join, Request, Summary, Unit, WindOptions, Zone, import,
    parse_time,
};
use windrig::profile::{Profile, Seed};
use windrig::store::shell_word;
use windrig::units::Bearing;

const EXAMPLES: &str = "\
Examples:
  A new session, with the exposed prototype's take in two parts:
    windrig import trip --profile rig.toml --seed 7 --wind wind.csv \\
        --audio shielded=a.wav --audio exposed=b1.wav --audio exposed=b2.wav
  A file for each microphone, and a logger that kept local time:
    windrig import trip --audio exposed=TAKE7_Tr1.WAV exposed=TAKE7_Tr2.WAV \\
        --wind mast.dat --wind-zone Europe/Helsinki --start 2025-06-14T09:30:00Z
  Add a phone's recording to a session:
    windrig import trip --audio phone=memo.m4a";

/// Make a session from recordings made elsewhere, or add to a session
///
/// Reads WAV, AIFF, CAF, FLAC, MP3, Ogg Vorbis, Opus and M4A, and the sound of MP4, MOV and WebM.
/// The files are copied unchanged. If anything is wrong, nothing is imported.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A new folder, or a session to add to
    session: PathBuf,
    /// The rig: a profile file or a built-in name [default: each NAME is a prototype with all of its
    /// file's channels]
    #[arg(long)]
    profile: Option<PathBuf>,
    /// A prototype's recording. Repeat NAME for each track and each part of its take; prototypes that
    /// are given the same files share their clock
    #[arg(long, value_name = "NAME=FILE", num_args = 1.., required_unless_present = "wind")]
    #[arg(value_parser = OsStringValueParser::new().try_map(parse_audio))]
    audio: Vec<AudioFile>,
    /// Whether the files of one NAME lie side by side, or follow each other in the order given
    /// [default: as their stamps, names and lengths show]
    #[arg(long, value_name = "HOW")]
    #[arg(value_parser = PossibleValuesParser::new(["tracks", "parts"]).map(join_named))]
    join: Option<Join>,
    /// The seed that `windrig stimulus` printed [default: the profile's, or else no bursts]
    #[arg(long, value_name = "N")]
    seed: Option<Seed>,
    /// A logger's export (Campbell, HOBO, Kestrel), stamped NMEA or Gill lines, or a table such as
    /// time_s, speed_mps, wind_from_deg; or steps, as of a fan: start_s, end_s, speed_mps
    #[arg(long, value_name = "FILE")]
    wind: Option<PathBuf>,
    /// Chooses a column by its name or number, such as speed=WS_ms_Avg. ROLE is time, date, seconds,
    /// speed, direction, u, v or head
    #[arg(long, value_name = "ROLE=COLUMN", requires = "wind")]
    wind_column: Vec<ColumnChoice>,
    /// The unit of the table's speeds, such as m/s, km/h, mph or knots [default: as the table states]
    #[arg(long, value_name = "UNIT", requires = "wind")]
    wind_unit: Option<Unit>,
    /// The zone of the logger's clock, such as +02:00 or Europe/Helsinki [default: as the table
    /// states, or else UTC]
    #[arg(long, value_name = "ZONE", requires = "wind", allow_hyphen_values = true)]
    wind_zone: Option<Zone>,
    /// Chooses among the sensors in a log of NMEA or Gill lines
    #[arg(long, value_name = "NAME", requires = "wind")]
    wind_sensor: Option<String>,
    /// When the reference recording began, such as 2024-05-17T10:30:00Z
    #[arg(long, value_name = "UTC", value_parser = parse_time)]
    start: Option<DateTime<FixedOffset>>,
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

fn join_named(name: String) -> Join {
    if name == "tracks" { Join::Tracks } else { Join::Parts }
}

fn parse_bearing(text: &str) -> Result<Bearing, &'static str> {
    let degrees = text.parse().ok().filter(|degrees: &f64| degrees.abs() <= 360.0);
    degrees.map(Bearing::from_degrees).ok_or("give degrees from -360 to 360")
}

/// Runs the command.
pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let request = Request {
        session: arguments.session,
        profile: arguments.profile.as_deref().map(Profile::load).transpose()?,
        audio: arguments.audio,
        join: arguments.join,
        seed: arguments.seed,
        wind: arguments.wind,
        wind_options: WindOptions {
            columns: arguments.wind_column,
            unit: arguments.wind_unit,
            zone: arguments.wind_zone,
            sensor: arguments.wind_sensor,
        },
        start: arguments.start,
        site: arguments.site,
        zero: arguments.zero_deg,
    };
    let summary = import(&request, &progress("Importing"))?;
    for warning in &summary.warnings {
        say(format_args!("warning: {warning}"));
    }
    console.of_sound(&summary, describe(&summary)?, !summary.cut_short.is_empty())
}

fn describe(summary: &Summary) -> Result<String> {
    let mut text = format!("{} {}\n", if summary.created { "Made" } else { "Added to" }, summary.session);
    for part in &summary.audio {
        let is_beside = |other: &&ImportedPart| {
            other.prototype == part.prototype && other.first_channel != part.first_channel
        };
        let place =
            summary.audio.iter().find(is_beside).map(|_| format!(", from channel {}", part.first_channel));
        writeln!(
            text,
            "  {}: {}, {} channel(s) at {}{}, stored as raw/{}",
            part.prototype,
            part.duration_s,
            part.channels,
            part.rate_hz,
            place.unwrap_or_default(),
            part.file
        )?;
    }
    if let Some(wind) = &summary.wind {
        writeln!(text, "  wind: {} readings, covering {} of the recording", wind.readings, wind.covered_s)?;
        writeln!(text, "    read from {}", wind.read_from)?;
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
