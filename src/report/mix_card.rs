//! The card of a folder of mixtures.

use super::dataset_card::{Block, markdown_of};
use crate::dataset::GUARD;
use crate::mix::{LEAST_PURITY, Settings, SpeechSource, Summary, WindSource, names};

/// A longer list of files is left to `mix.json`.
const MOST_FILES: usize = 200;

const LOADING: &str = "\
import pandas as pd, soundfile
rows = pd.read_parquet(\"train/metadata.parquet\")
wind, rate = soundfile.read(\"train/\" + rows.wind_file_name[0])";

const MIXTURES: &str = "Each noisy file is its clean file plus its wind file, unless it is marked as clipped. snr_db is the \
    ratio of their mean squares over the whole file.";

/// The card as Markdown. It names no folder of the user's.
pub fn markdown(summary: &Summary) -> String {
    let Summary { layout, settings, count, program_version, .. } = summary;
    let what = if layout.wind_only { "Wind noise" } else { "Mixtures with wind noise" };
    let mut blocks = vec![Block::Text(format!(
        "{count} clips of {}, with {} channel(s) at {}. Made by windrig {program_version}.",
        settings.length_s, layout.channels, layout.rate_hz
    ))];
    blocks.extend(settings.licence.iter().map(|licence| Block::Text(format!("Licence: {licence}"))));
    blocks.extend([
        Block::Code(LOADING),
        Block::Heading("Splits"),
        splits(summary),
        Block::Heading("Method"),
    ]);
    blocks.extend(method(summary).into_iter().map(Block::Text));
    blocks.extend([
        Block::Heading("Settings"),
        choices(settings, layout.wind_only),
        Block::Heading("Inputs"),
    ]);
    blocks.extend(settings.credits.iter().map(|credit| Block::Text(format!("Credit: {credit}"))));
    if !summary.credit_files.is_empty() {
        blocks.push(Block::Text(format!("These came with the inputs: {}.", summary.credit_files.join(", "))));
    }
    blocks.push(Block::Text("The inputs' own licences apply to the clips.".to_owned()));
    blocks.extend(wind(&summary.wind));
    blocks.extend(summary.speech.iter().zip(1..).map(|(set, number)| speech(set, number)));
    markdown_of(&format!("{what}{}", if layout.simulated { " (simulated wind)" } else { "" }), blocks)
}

fn splits(summary: &Summary) -> Block {
    let rows = summary.splits.iter().map(|(split, own)| {
        let speeds = own.wind_speed_mps.map(|[least, most]| format!("{:.1} to {:.1} m/s", least.0, most.0));
        vec![
            split.to_string(),
            own.count.to_string(),
            speeds.unwrap_or("unknown".to_owned()),
            own.speech_files.to_string(),
            if own.talkers > 0 { own.talkers.to_string() } else { "unknown".to_owned() },
            own.windy_share.map(|share| format!("{:.0} %", 100.0 * share)).unwrap_or_default(),
        ]
    });
    let headings = &["Split", "Clips", "Wind", "Speech files", "Talkers", "Windy frames"];
    let shown = if summary.layout.wind_only { 3 } else { headings.len() };
    Block::Table(&headings[..shown], rows.map(|row| row[..shown].to_vec()).collect())
}

fn method(Summary { layout, wind, .. }: &Summary) -> Vec<String> {
    let mut lines = Vec::new();
    if wind.iter().any(|source| source.id.is_some()) {
        lines.push(format!(
            "A session's wind is what an exposed microphone heard, less what its shielded twin heard too, if it had \
             one. Only stretches whose wind is estimated to be at least {} dB above all else are used.",
            LEAST_PURITY.0
        ));
    }
    if wind.iter().any(|source| source.id.is_some() && source.twin.is_none()) {
        lines.push(
            "Without a twin, talk or traffic during the wind is not seen, and may be in it.".to_owned(),
        );
    }
    if wind.iter().any(|source| source.id.is_none()) {
        lines.push("A plain recording is taken to be wind alone.".to_owned());
    }
    lines.push(format!(
        "The wind of two splits lies at least {GUARD} apart, on all microphones of a recording."
    ));
    if !layout.wind_only {
        let (frames, rule) = (layout.frames, layout.labels);
        lines.push("No speech file is in two splits, nor a talker where folders showed one.".to_owned());
        lines.push(MIXTURES.to_owned());
        lines.push(format!(
            "labels has a 1 for each windy frame, in order of frame and then of channel. Frames have {} samples and \
             start {} apart, counted at 48 kHz. A frame is windy if the excess of noisy over clean in the third \
             octaves {} Hz adds up to {} dB, and the wind alone would add a third of that. The labels are computed; \
             nobody listened to them. The rule follows Honkakunnas, Characterizing and Detecting Wind Noise in Audio \
             Recordings, Tampere University, 2021.",
            frames.frame, frames.hop, rule.bands, rule.threshold_db.0
        ));
    }
    lines
}

fn choices(settings: &Settings, wind_only: bool) -> Block {
    let share = |share: f64| (share > 0.0).then(|| format!("{} %", (1e3 * share).round() / 10.0));
    let flag = |is_set: bool| is_set.then(|| "yes".to_owned());
    let rows = [
        ("Seed", Some(settings.seed.to_string())),
        (
            "Ratio of speech to wind",
            (!wind_only).then(|| format!("{} to {} dB", settings.snr_db.0.0, settings.snr_db.1.0)),
        ),
        ("Clipped", share(settings.clip)),
        ("Without wind", share(settings.windless)),
        ("Wind in a spell", share(settings.spells)),
        ("Sources varied in speed and colour", flag(settings.vary)),
        ("Short files repeated", flag(settings.repeat)),
    ];
    let rows = rows.into_iter().filter_map(|(name, value)| Some(vec![name.to_owned(), value?]));
    Block::Table(&["Setting", "Value"], rows.collect())
}

fn wind(sources: &[WindSource]) -> Vec<Block> {
    let (sessions, files): (Vec<_>, Vec<_>) =
        sources.iter().filter(|own| own.count > 0).partition(|own| own.id.is_some());
    let use_of = |own: &WindSource| [format!("{} of {}", own.usable_s, own.length_s), own.count.to_string()];
    let session = |own: &&WindSource| {
        let start =
            own.started_utc.map_or("unknown".to_owned(), |start| start.format("%Y-%m-%d %H:%M").to_string());
        let (rig, twin) =
            (own.rig.clone().unwrap_or_default(), own.twin.clone().unwrap_or("none".to_owned()));
        let about = [own.name.clone(), rig, start, own.prototypes.join(", "), twin];
        about.into_iter().chain(use_of(own)).chain(own.id.clone()).collect()
    };
    let file = |own: &&WindSource| {
        own.name.rsplit('/').take(1).map(str::to_owned).chain(use_of(own)).chain(own.sha256.clone()).collect()
    };
    let mut blocks = Vec::new();
    if !sessions.is_empty() {
        let headings = &["Session", "Rig", "Start (UTC)", "Exposed", "Twin", "Usable", "Clips", "Id"];
        blocks.push(Block::Table(headings, sessions.iter().map(session).collect()));
    }
    if files.len() > MOST_FILES {
        blocks.push(Block::Text(format!("Wind: {} recordings, which {} lists.", files.len(), names::MARKER)));
    } else if !files.is_empty() {
        blocks.push(Block::Table(
            &["Wind recording", "Usable", "Clips", "SHA-256"],
            files.iter().map(file).collect(),
        ));
    }
    blocks
}

fn speech(set: &SpeechSource, number: usize) -> Block {
    let talkers = if set.talkers > 0 { format!(" by {} talker(s)", set.talkers) } else { String::new() };
    let files = match set.files.len() {
        0 => String::new(),
        1..=MOST_FILES => format!(": {}", set.files.join(", ")),
        _ => format!(", which {} lists", names::MARKER),
    };
    Block::Text(format!(
        "Speech set {number} gave {} clips, from {}{talkers} in {} file(s){files}.",
        set.count,
        set.length_s,
        set.files.len()
    ))
}
