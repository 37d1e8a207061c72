//! `windrig denoise run`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::{PathBufValueParser, TypedValueParser};

use super::{Channels, warn_of};
use crate::cli::choices::Choice as _;
use crate::cli::console::{Console, Outcome, UsageError, progress};
use windrig::audio::was_made_by;
use windrig::denoise::{Cleaned, Method, Model, Settings, Solver, clean};
use windrig::store::StagedFile;

const SPARSE: &str = "Sparse coding (fusion, acoustic, contact)";

/// Remove the wind from a recording of both microphones
///
/// The result is mono, with the rate and length of the input. All methods work below 8 kHz. Above
/// 8 kHz, where wind is weak, the acoustic microphone passes unchanged; only `contact` and `colour`,
/// which do not listen to it, leave that band empty.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A sound file with both microphones, of one talker, at any rate and of any length
    #[arg(value_name = "PAIR.wav")]
    pair: PathBuf,
    /// From `denoise train`; every method but `adaptive` needs it
    #[arg(long, value_name = "FILE")]
    dictionary: Option<PathBuf>,
    /// How to remove the wind
    #[arg(long, value_name = "M", default_value = "adaptive", value_parser = Method::parser())]
    method: Method,
    /// The WAV file to write
    #[arg(long, value_name = "CLEAN.wav", value_parser = PathBufValueParser::new().try_map(wav_name))]
    out: PathBuf,
    #[command(flatten)]
    channels: Channels,
    /// Take the channels as given, even if they sound swapped
    #[arg(long)]
    keep_channels: bool,
    /// The contact microphone's share of the weight in `fusion`, from 0.001 to 0.999 [default: 0.6]
    #[arg(long, help_heading = SPARSE, value_parser = |text: &str| within(text, 0.001..=0.999))]
    eta: Option<f32>,
    /// The weight of sparsity, from 0.0001 to 1 [default: 0.002; for `acoustic`, 0.016]
    #[arg(long, help_heading = SPARSE, value_parser = |text: &str| within(text, 0.0001..=1.0))]
    lambda: Option<f32>,
    /// Rounds of coding, with the transfer function refined in between [default: 5]
    #[arg(long, help_heading = SPARSE, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=100))]
    rounds: Option<u8>,
    /// How the codes are found [default: admm]
    #[arg(long, help_heading = SPARSE, value_parser = Solver::parser())]
    solver: Option<Solver>,
}

fn wav_name(path: PathBuf) -> Result<PathBuf, &'static str> {
    let is_wav = path.extension().is_none_or(|own| own.eq_ignore_ascii_case("wav"));
    is_wav.then_some(path).ok_or("the result is a WAV file, so end its name in .wav")
}

fn within(text: &str, range: RangeInclusive<f32>) -> Result<f32, String> {
    let number = text.parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| format!("give a number from {} to {}", range.start(), range.end()))
}

pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let Arguments { pair, dictionary, method, out, channels, keep_channels, eta, lambda, rounds, solver } =
        arguments;
    let name = method.word();
    ensure!(
        dictionary.is_some() || method == Method::Adaptive,
        UsageError(format!("--method {name} needs --dictionary FILE, which `windrig denoise train` makes"))
    );
    for (flag, given, applies) in [
        ("--eta", eta.is_some(), method == Method::Fusion),
        ("--lambda", lambda.is_some(), method.is_sparse()),
        ("--rounds", rounds.is_some(), method.is_sparse()),
        ("--solver", solver.is_some(), method.is_sparse()),
    ] {
        ensure!(
            applies || !given,
            UsageError(format!("{flag} does nothing in `{name}`; give --method fusion with it"))
        );
    }
    let settings = Settings {
        method,
        keep_channels,
        eta: eta.unwrap_or(0.6),
        lambda,
        rounds: rounds.unwrap_or(5).into(),
        solver: solver.unwrap_or(Solver::Admm),
    };
    let (file, model) = (channels.of(pair)?, dictionary.as_deref().map(Model::read).transpose()?);
    let staged = StagedFile::new(&out, |path| was_made_by(path, Cleaned::MAKER))?;
    let cleaned = clean(&file, model.as_ref(), settings, staged.path(), &progress("Denoising"))?;
    staged.commit()?;
    warn_of(&cleaned.warnings);
    let Cleaned {
        duration_s,
        rate_hz,
        acoustic_channel: acoustic,
        contact_channel: contact,
        contact_lag_s,
        ..
    } = cleaned;
    let mut text = format!("Wrote {}: {duration_s} at {rate_hz}, cleaned by `{name}`.\n", out.display());
    if method != Method::Acoustic {
        text += &format!(
            "Channel {acoustic} was taken as the acoustic microphone, and {contact} as the contact one.\n"
        );
        if contact_lag_s.0 != 0.0 {
            let (ms, way) =
                (1000.0 * contact_lag_s.0.abs(), if contact_lag_s.0 > 0.0 { "late" } else { "early" });
            text += &format!("The contact channel was {ms:.0} ms {way}, and was put in step.\n");
        }
    }
    if method == Method::Adaptive && model.is_some() {
        text += "This method does not use the dictionary; --method fusion does.\n";
    }
    console.of_sound(&cleaned, text, cleaned.cut_short)
}
