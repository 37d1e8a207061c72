//! `windrig listen`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::{PathBufValueParser, TypedValueParser};
use serde_json::json;

use super::console::{Console, Outcome, progress, say};
use super::times::{parse_length, parse_place};
use windrig::record::Replay;
use windrig::session::Session;
use windrig::units::{Decibels, Mic, Seconds, Span, clock};

/// Play a recorded microphone from a given time, or write that excerpt
///
/// Times are those that `status` and the report show. Lost audio is silence of its true length.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The session's folder
    session: PathBuf,
    /// Which microphone, such as exposed:3
    #[arg(long, value_name = "PROTOTYPE:NUMBER", value_parser = parse_mic)]
    mic: (String, Mic),
    /// Where to begin, such as 1:38
    #[arg(long, value_name = "TIME", default_value = "0:00", value_parser = parse_place)]
    at: Seconds,
    /// How much of it
    #[arg(long, value_name = "LENGTH", default_value = "30s", value_parser = parse_length)]
    duration: Seconds,
    /// Write the samples, unchanged, to this WAV file, and play nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = ["device", "gain"])]
    #[arg(value_parser = PathBufValueParser::new().try_map(wav_name))]
    out: Option<PathBuf>,
    /// Play on this output from `windrig devices` [default: the system's]
    #[arg(long)]
    device: Option<String>,
    /// Play so much louder, as when comparing microphones [default: to a peak of -6 dBFS, by at most 40]
    #[arg(long, value_name = "DB", allow_negative_numbers = true, value_parser = parse_gain)]
    gain: Option<Decibels>,
}

fn parse_mic(text: &str) -> Result<(String, Mic), &'static str> {
    let parts =
        text.rsplit_once(':').and_then(|(name, number)| Some((name.to_owned(), number.parse().ok()?)));
    parts.ok_or("give a prototype and a microphone's number from 1, such as exposed:3")
}

fn wav_name(path: PathBuf) -> Result<PathBuf, &'static str> {
    let is_wav = path.extension().is_some_and(|own| own.eq_ignore_ascii_case("wav"));
    is_wav.then_some(path).ok_or("give a name that ends in .wav")
}

fn parse_gain(text: &str) -> Result<Decibels, &'static str> {
    text.parse()
        .ok()
        .filter(|db: &f64| db.abs() <= 100.0)
        .map(Decibels)
        .ok_or("give decibels from -100 to 100")
}

/// Runs the command.
pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let Arguments { session, mic: (prototype, mic), at, duration, out, device, gain } = arguments;
    let session = Session::open(&session)?;
    ensure!(
        out.is_some() || device.is_some() || !session.is_running(),
        "the trip is running, and would record what this computer plays; name your earphones with `--device`, or \
         write the excerpt with `--out`"
    );
    let replay =
        Replay::open(&session, &prototype, mic, Span::new(at, at + duration), &progress("Aligning"))?;
    let Span { start, end } = replay.span;
    let what = format!("{} from {} to {}", mic.name_on(&prototype), clock(start), clock(end));
    let mut result =
        json!({ "prototype": prototype, "mic": mic, "start_s": start, "end_s": end, "lost_s": replay.lost });
    if replay.lost.0 > 0.0 {
        say(format_args!("Silence stands in for {} that was lost; `windrig status` says why.", replay.lost));
    }
    let told = if let Some(out) = out {
        replay.write(&out)?;
        result["out"] = out.display().to_string().into();
        format!("Wrote {what} to {}", out.display())
    } else {
        let gain = gain.map_or_else(|| replay.comfortable_gain(), Ok)?;
        say(format_args!("Playing {what}, at {:+} dB; Ctrl-C stops.", gain.0));
        replay
            .play(device.as_deref(), gain, &progress("Playing"))
            .context("cannot play; choose an output with `--device`, or write the excerpt with `--out`")?;
        result["gain_db"] = gain.0.into();
        format!("Played {what}")
    };
    console.result(&result, told)?;
    Ok(Outcome::Complete)
}
