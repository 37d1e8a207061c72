//! `windrig stimulus`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::console::{Console, Outcome, UsageError, progress};
use windrig::audio::{Encoding, Format, WavWriter, was_made_by};
use windrig::profile::{Profile, Seed};
use windrig::stimulus::{Player, Programme, Schedule};
use windrig::store::StagedFile;
use windrig::units::{SampleRate, Seconds};

const COMMAND: &str = "stimulus";
const MIN_DURATION: Duration = Duration::from_secs(2);
/// Phones play no RF64, and a plain WAV of this format holds a little more than this.
const MAX_DURATION: Duration = Duration::from_secs(12 * 3600);
const FORMAT: Format = Format { rate: SampleRate::STANDARD, channels: 1, encoding: Encoding::I16 };

/// Write what `record` would play, for a rig that plays from a phone or recorder
///
/// The file is mono, 48 kHz and 16-bit: the profile's programme in a loop, with numbered sync bursts.
/// Start the recorders first, and stop them after it has ended. Keep the seed: `import` and
/// `record` need it to find the bursts.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A profile file, or the name of a built-in profile
    profile: PathBuf,
    /// How long it plays, such as 90s, 10m or "1h 30m"; from 2s to 12h
    #[arg(long, value_parser = humantime::parse_duration)]
    duration: Duration,
    /// Decides the bursts [default: the profile's, or else a new one]
    #[arg(long, value_name = "N")]
    seed: Option<Seed>,
    /// The file to write
    #[arg(long, value_name = "FILE.wav")]
    out: PathBuf,
}

/// Runs the command.
pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let Arguments { profile: profile_path, duration, seed, out } = arguments;
    let length = Seconds::from(duration);
    ensure!(
        (MIN_DURATION..=MAX_DURATION).contains(&duration),
        UsageError(format!(
            "--duration is {length}; give from 2s, for two bursts, to the 12h that a WAV file holds"
        ))
    );
    ensure!(
        out.extension().is_none_or(|ending| ending.eq_ignore_ascii_case("wav")),
        UsageError(format!(
            "{} would be a WAV file; end its name in .wav, or players may refuse it",
            out.display()
        ))
    );
    let mut profile = Profile::load(&profile_path)?;
    let seed = *profile.sync.seed.insert(seed.or(profile.sync.seed).unwrap_or_else(Seed::draw));
    let (playback, schedule) = profile.playback.as_ref().zip(Schedule::of(&profile)).with_context(|| {
        format!(
            "the profile {} plays nothing; add a [playback] table, which may be empty",
            profile_path.display()
        )
    })?;
    let mut player = Player::new(Programme::load(playback)?, schedule, playback.level_dbfs, Some(length))?;

    let staged = StagedFile::new(&out, |path| was_made_by(path, COMMAND))?;
    let mut writer = WavWriter::create(staged.path(), FORMAT, player.length(), COMMAND)?;
    let bar = progress("Writing").0;
    bar.set_length(FORMAT.rate.frames(length).0);
    let (mut block, mut bursts) = (vec![0.0; 1 << 16], 0);
    while let count @ 1.. = player.fill(&mut block, |_| bursts += 1) {
        writer.write(&block[..count])?;
        bar.inc(count as u64);
    }
    writer.finish()?;
    staged.commit()?;
    drop(bar);

    console.result(
        &json!({ "file": out.to_string_lossy(), "duration_s": length, "bursts": bursts, "seed": seed }),
        format_args!(
            "Wrote {}: {length} with {bursts} bursts, seed {seed}.\n\
             Give `--seed {seed}` to `windrig import`, or set `seed = {seed}` under [sync] for `windrig record`.",
            out.display()
        ),
    )?;
    Ok(Outcome::Complete)
}
