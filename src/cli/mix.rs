//! `windrig mix`.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::console::{Console, Outcome, UsageError, progress, say};
use windrig::mix::{Caveat, Made, Ratios, Settings, Summary, build, names, some};
use windrig::models::Model;
use windrig::models::detect::{DetectOptions, detect};
use windrig::profile::Seed;
use windrig::progress::Progress;
use windrig::report::mix_card;
use windrig::store::printable;
use windrig::units::{SampleRate, Seconds, Span};
use windrig::wording;

/// Gusts that are closer than this are one wind.
const LONGEST_LULL: Seconds = Seconds(0.7);
const VARIETY: &str = "Variety, for training";
const EXAMPLES: &str = "\
Examples:
  windrig mix campaign --speech LibriSpeech --count 5000 --rate 16000 --out mixed
  windrig mix gusts/ --speech speech/ music/ --snr=-5..15 --out mixed
  windrig mix trip --all-mics --out wind";

/// Mix recorded wind into clean speech or music, to train and test with
///
/// Writes noisy, clean and wind files with frame labels, as a Hugging Face audio folder. The
/// programme is taken out of a session's wind, and stretches that stay impure are left out. No gust,
/// speech file or talker is in two splits. Sessions are aligned first if they need it.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Sessions, recordings of wind alone, or folders of either
    #[arg(required = true, value_name = "SESSION")]
    wind: Vec<PathBuf>,
    /// Files or folders of sound without wind; each folder is drawn equally often [default: write the wind alone]
    #[arg(long, value_name = "PATH", num_args = 1..)]
    speech: Vec<PathBuf>,
    /// A new folder, or one that this command wrote before
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The exposed prototype; repeat it for several [default: the first with that role]
    #[arg(long, value_name = "NAME")]
    exposed: Vec<String>,
    /// Keep a prototype's microphones together, as the channels of each file [default: one at a time]
    #[arg(long)]
    all_mics: bool,
    /// How many mixtures, in all splits together [default: as many as the wind fills, up to 1000]
    #[arg(long, value_name = "N")]
    count: Option<usize>,
    /// How long each is
    #[arg(long, value_name = "TIME", default_value_t = Duration::from_secs_f64(Settings::default().length_s.0).into())]
    length: humantime::Duration,
    /// The range of the ratio of speech to wind in dB, or one ratio
    #[arg(long, value_name = "LOW..HIGH", default_value_t = Settings::default().snr_db)]
    #[arg(allow_hyphen_values = true, requires = "speech")]
    snr: Ratios,
    /// The sample rate of the files [default: that of the wind, up to 48000]
    #[arg(long, value_name = "HZ")]
    rate: Option<u32>,
    /// Decides every choice
    #[arg(long, value_name = "N", default_value_t = Settings::default().seed)]
    seed: Seed,
    /// Repeat files that are shorter than --length [default: leave such wind out, and pad such speech]
    #[arg(long = "loop")]
    repeat: bool,

    /// A talker's folder is so many levels above a speech file; 0 splits by file [default: by the layout]
    #[arg(long, value_name = "N", requires = "speech", help_heading = "Splits")]
    talker_level: Option<u8>,
    /// Put everything into train
    #[arg(long, help_heading = "Splits")]
    no_holdout: bool,

    /// Clip this share of the noisy files, by 1 to 12 dB
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, requires = "speech", help_heading = VARIETY)]
    clip: f64,
    /// Leave this share of the mixtures without wind
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, requires = "speech", help_heading = VARIETY)]
    windless: f64,
    /// In this share of the others, let the wind set in or die away
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, help_heading = VARIETY)]
    spells: f64,
    /// Give each source a random speed and colour, and each mixture a random low cut
    #[arg(long, help_heading = VARIETY)]
    vary: bool,

    /// The licence for the card to state [default: it states none]
    #[arg(long, alias = "license", value_name = "TEXT", help_heading = "Card")]
    licence: Option<String>,
    /// Whose the speech or the wind is; repeat it for several
    #[arg(long, value_name = "TEXT", help_heading = "Card")]
    credit: Vec<String>,
}

impl Arguments {
    fn settings(&self) -> Result<Settings, UsageError> {
        let &Self { all_mics, count, seed, repeat, clip, windless, spells, vary, .. } = self;
        let settings = Settings {
            exposed: self.exposed.clone(),
            all_mics,
            count,
            length_s: Duration::from(self.length).into(),
            snr_db: self.snr,
            rate_hz: self.rate.map(SampleRate),
            seed,
            talker_level: self.talker_level.map(usize::from),
            holdout: !self.no_holdout,
            clip,
            windless,
            spells,
            vary,
            repeat,
            licence: self.licence.clone(),
            credits: self.credit.clone(),
        };
        settings.validate().map_err(|error| UsageError(error.to_string()))?;
        Ok(settings)
    }
}

/// Mixtures that have been written.
#[derive(Debug, Serialize)]
struct Written {
    #[serde(serialize_with = "windrig::store::lossy_path")]
    folder: PathBuf,
    #[serde(flatten)]
    summary: Summary,
    #[serde(skip)]
    talkers: Vec<String>,
    caveats: Vec<Told>,
}

#[derive(Debug, Serialize)]
struct Told {
    #[serde(flatten)]
    caveat: Caveat,
    message: String,
}

pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let settings = arguments.settings()?;
    let Made { draft, summary, talkers, findings, caveats } = build(
        &arguments.wind,
        &arguments.speech,
        &settings,
        &windy_spells,
        &arguments.out,
        &progress("Mixing:"),
    )?;
    fs::write(draft.path().join(names::CARD), mix_card::markdown(&summary))?;
    draft.commit()?;
    let caveats: Vec<Told> =
        caveats.into_iter().map(|caveat| Told { message: caveat.to_string(), caveat }).collect();
    wording::lines(&findings).into_iter().for_each(say);
    caveats.iter().for_each(|told| say(format_args!("warning: {}", printable(&told.message))));
    let written = Written { folder: arguments.out, summary, talkers: Vec::from_iter(talkers), caveats };
    console.judged(&written, &written, &findings)
}

fn windy_spells(audio: &Path, progress: &dyn Progress) -> Result<Vec<Vec<Span>>> {
    let options = DetectOptions { join: LONGEST_LULL, ..DetectOptions::default() };
    let found = detect(&Model::built_in(), audio, &options, None, progress)?;
    Ok(found.mics.into_iter().map(|mic| mic.spells).collect())
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Summary { layout, settings, count, splits, wind, .. } = &self.summary;
        let (what, kind) = (
            if layout.wind_only { "wind clips" } else { "mixtures" },
            if layout.simulated { " of simulated wind" } else { "" },
        );
        let (length, channels, rate) = (settings.length_s, layout.channels, layout.rate_hz);
        writeln!(
            f,
            "Wrote {count} {what}{kind} to {}: {length}, {channels} channel(s), {rate}",
            self.folder.display()
        )?;
        let (usable, all) = wind.iter().fold(Default::default(), |sums: (Seconds, Seconds), own| {
            (sums.0 + own.usable_s, sums.1 + own.length_s)
        });
        writeln!(
            f,
            "The wind is from {usable} that could be used, of {all} in {} recording(s).\n",
            wind.len()
        )?;
        for (split, own) in splits {
            write!(f, "  {split:<10} {:>6}", own.count)?;
            if let Some([least, most]) = own.wind_speed_mps {
                write!(f, "  {:.1} to {:.1} m/s", least.0, most.0)?;
            }
            if let Some(share) = own.windy_share {
                write!(f, "  {:>3.0} % of frames windy  {} speech file(s)", 100.0 * share, own.speech_files)?;
            }
            writeln!(
                f,
                "{}",
                if own.talkers > 0 { format!(" of {} talker(s)", own.talkers) } else { String::new() }
            )?;
        }
        if !layout.wind_only && settings.holdout {
            match &self.talkers[..] {
                [] => write!(f, "\nSpeech is split by file, not by talker.")?,
                talkers => write!(f, "\nThe talkers are the folders {}.", some(talkers))?,
            }
            writeln!(f, " --talker-level changes that.")?;
        }
        writeln!(f, "\nCard: {}", self.folder.join(names::CARD).display())
    }
}
