//! `windrig calibrate`.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::console::{Console, Outcome, say};
use windrig::measure::{CALIBRATOR_DB_SPL, NoTone, Round, Tone, ToneMeter};
use windrig::profile::{Profile, Prototype, Role};
use windrig::record::capture_excerpt;
use windrig::units::{Channel, Mic, Seconds};

const EXCERPT: Seconds = Seconds(2.5);
/// Listening ends after so many excerpts without a new microphone: about a minute.
const PATIENCE: usize = 20;

const EXAMPLES: &str = "\
Examples:
  From one recording, during which the calibrator went from microphone to microphone:
    windrig calibrate tone.wav
  From one mono file for each microphone, at 114 dB:
    windrig calibrate mic1.wav mic2.wav --spl 114
  Live, on the rig's shielded prototype:
    windrig calibrate --live rig.toml";

/// Read a calibrator's tone, and print the line that makes `measure` give sound pressure
///
/// Calibrate the shielded prototype, or a lone device itself, at the gain of the recording. The
/// tone is at 1 kHz or 250 Hz, and must hold steady for a second on each microphone.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Recordings with a channel for each microphone, or one mono file for each, in order
    #[arg(value_name = "FILE", required_unless_present = "live", conflicts_with = "live")]
    files: Vec<PathBuf>,
    /// The channels of the files that are the microphones, in order, such as 1,2,3,4 [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',', conflicts_with = "live")]
    channels: Vec<Channel>,
    /// Listen to the sound card of this profile; nothing plays, and the head stays still
    #[arg(long, value_name = "PROFILE")]
    live: Option<PathBuf>,
    /// The prototype to listen to [default: the shielded one, or else the first]
    #[arg(long, value_name = "NAME", requires = "live")]
    prototype: Option<String>,
    /// The calibrator's level in dB SPL
    #[arg(long, value_name = "DB", default_value_t = CALIBRATOR_DB_SPL, value_parser = parse_spl)]
    spl: f64,
}

fn parse_spl(text: &str) -> Result<f64, &'static str> {
    let level = text.parse().ok().filter(|level| (60.0..=140.0).contains(level));
    level.ok_or("give the level on the calibrator's label, from 60 to 140, such as 94 or 114")
}

#[derive(Serialize)]
struct Calibration {
    /// None unless every microphone has a level.
    mic_dbfs_at_94_db: Option<Vec<f64>>,
    mics: Vec<Reading>,
}

#[derive(Serialize)]
struct Reading {
    mic: Mic,
    #[serde(flatten)]
    tone: Option<Tone>,
    problem: Option<String>,
}

pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let tones = match &arguments.live {
        Some(profile) => listen(profile, arguments.prototype.as_deref())?,
        None => read(&arguments.files, &arguments.channels)?,
    };
    let at_94_db =
        |tone: Tone| ((tone.level_dbfs.0 + CALIBRATOR_DB_SPL - arguments.spl) * 100.0).round() / 100.0;
    let reading = |(index, tone): (usize, &Result<Tone, NoTone>)| Reading {
        mic: Mic::from_index(index),
        tone: tone.ok(),
        problem: tone.err().map(|problem| problem.to_string()),
    };
    let calibration = Calibration {
        mic_dbfs_at_94_db: tones.iter().map(|tone| tone.ok().map(at_94_db)).collect(),
        mics: tones.iter().enumerate().map(reading).collect(),
    };
    console.result(&calibration, &calibration)?;
    Ok(if calibration.mic_dbfs_at_94_db.is_some() { Outcome::Complete } else { Outcome::Failed })
}

fn read(files: &[PathBuf], channels: &[Channel]) -> Result<Vec<Result<Tone, NoTone>>> {
    let mut heard: Vec<Vec<_>> = Vec::new();
    for file in files {
        let all: Vec<_> = ToneMeter::of_file(file)?.iter().map(ToneMeter::tone).collect();
        let chosen = |channel: &Channel| {
            all.get(channel.index()).copied().with_context(|| {
                format!("{} has {} channel(s), so there is no channel {channel}", file.display(), all.len())
            })
        };
        let own = if channels.is_empty() {
            all.clone()
        } else {
            channels.iter().map(chosen).collect::<Result<_>>()?
        };
        ensure!(
            heard.first().is_none_or(|first| first.len() == own.len()),
            "{} has other channels than {}; give recordings of one prototype",
            file.display(),
            files[0].display()
        );
        heard.push(own);
    }
    if heard.iter().all(|own| own.len() == 1) {
        heard = vec![heard.concat()];
    }
    let mut round = Round::new(heard[0].len());
    heard.iter().flat_map(|own| own.iter().enumerate()).for_each(|(mic, &tone)| round.add(mic, tone));
    Ok(round.tones())
}

fn listen(profile: &Path, name: Option<&str>) -> Result<Vec<Result<Tone, NoTone>>> {
    let profile = Profile::load(profile)?;
    let prototype: &Prototype = match name {
        Some(name) => profile.prototype(name),
        None => profile.first(Role::Shielded).or(profile.prototypes.first()),
    }
    .with_context(|| {
        let names: Vec<_> = profile.prototypes.iter().map(|own| own.name.as_str()).collect();
        format!("the profile has no such prototype; with --prototype, name one of: {}", names.join(", "))
    })?;
    let card =
        profile.cards.iter().find(|card| Some(&card.name) == prototype.card.as_ref()).with_context(|| {
            format!("`{}` records by itself; record the tone on it, and give the file", prototype.name)
        })?;
    say(format_args!(
        "Put the calibrator on each microphone of `{}` in turn, until it is named here.",
        prototype.name
    ));
    let (mut round, mut waited) = (Round::new(prototype.channels.len()), 0);
    let is_settled = |tone: &Result<Tone, NoTone>| matches!(tone, Ok(_) | Err(NoTone::Clipped));
    while waited < PATIENCE && !round.tones().iter().all(is_settled) {
        let before = round.tones();
        for (mic, row) in
            capture_excerpt(&profile, card, &prototype.channels, EXCERPT)?.into_iter().enumerate()
        {
            let mut meter = ToneMeter::new(card.rate_hz);
            meter.hear(row);
            round.add(mic, meter.tone());
        }
        waited += 1;
        for (mic, (before, now)) in prototype.mics().zip(before.iter().zip(round.tones())) {
            if is_settled(&now) && !is_settled(before) {
                say(format_args!("Heard on microphone {mic}."));
                waited = 0;
            }
        }
    }
    Ok(round.tones())
}

/// All but the line itself are comments, so that the whole can be pasted.
impl fmt::Display for Calibration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Reading { mic, tone, problem } in &self.mics {
            if let Some(Tone { level_dbfs, frequency_hz, steady_s }) = tone {
                writeln!(
                    f,
                    "# mic {mic}: {:.2} dBFS at {frequency_hz} Hz, steady for {steady_s}",
                    level_dbfs.0
                )?;
            }
            problem.iter().try_for_each(|problem| writeln!(f, "# mic {mic}: {problem}"))?;
        }
        match &self.mic_dbfs_at_94_db {
            Some(levels) => {
                writeln!(
                    f,
                    "# For the profile's [[prototype]], or [prototype.NAME] in a session's corrections.toml:"
                )?;
                writeln!(f, "mic_dbfs_at_94_db = {levels:?}")
            }
            None if self.mics.len() > 1 => {
                writeln!(
                    f,
                    "# Each microphone needs a level. If some of a file's channels are others', give --channels."
                )
            }
            None => Ok(()),
        }
    }
}
