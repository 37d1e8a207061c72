//! What the dataset card says, whatever its form.

use crate::dataset::features::{BANDS, Feature, LOW_BANDS};
use crate::dataset::{Classes, GUARD, SessionSummary, SplitBy, Summary};
use crate::units::Seconds;

pub enum Block {
    Heading(&'static str),
    Text(String),
    Warning(String),
    Code(&'static str),
    Table(&'static [&'static str], Vec<Vec<String>>),
}

const LOADING: &str = "\
import pandas as pd
frames = pd.read_parquet(\"frames\")
train = frames[(frames.split == \"train\") & frames.balanced]";

const CONVENTIONS: [&str; 4] = [
    "Microphones count from 1. Exposed microphone n is compared with shielded microphone n. Samples are counted at \
     48 kHz from aligned time 0, and full scale is 1.",
    "Angles are degrees, clockwise seen from above. wind_from_deg is where the wind comes from, 0 to 360 from the \
     anemometer's north. mic_angle_deg is wind_from - zero - head - the microphone's azimuth, from -180 to 180; 0 is \
     wind straight at the microphone.",
    "Wind and head angle are interpolated to each frame's centre, so they resolve no more than the instruments' \
     readings do. Across a gap in the readings they are null, never 0.",
    "The label follows Honkakunnas, Characterizing and Detecting Wind Noise in Audio Recordings, Tampere University, \
     2021. It compares wind with the programme, so a louder programme gives fewer windy frames.",
];

pub fn title(summary: &Summary) -> &'static str {
    if summary.simulated() { "Wind noise dataset (simulated)" } else { "Wind noise dataset" }
}

pub fn blocks(summary: &Summary) -> Vec<Block> {
    let hours: f64 =
        summary.sessions.iter().map(|session| session.provenance.duration_s.0).sum::<f64>() / 3600.0;
    let mut blocks = vec![Block::Text(format!(
        "{} rows, one for each frame and exposed microphone, from {hours:.2} h of {}recording. The labels are \
         computed from the level difference between an exposed and a shielded prototype; nobody listened to them. \
         Made by windrig {}.",
        summary.counts.rows,
        if summary.simulated() { "simulated " } else { "" },
        summary.program_version,
    ))];
    blocks.extend(summary.settings.licence.iter().map(|licence| Block::Text(format!("Licence: {licence}"))));
    blocks.extend(summary.warnings.iter().cloned().map(Block::Warning));
    blocks.push(Block::Code(LOADING));
    blocks.extend(counts(summary));
    blocks.extend(sessions(summary));
    blocks.extend([Block::Heading("Settings"), settings(summary), Block::Heading("Conventions")]);
    blocks.extend(CONVENTIONS.map(|text| Block::Text(text.to_owned())));
    blocks.extend([Block::Heading("Columns"), columns(), Block::Heading("Inputs")]);
    blocks.extend([
        Block::Text("The same dataset is made again by:".to_owned()),
        Block::Code("windrig dataset --recipe recipe.toml --out DIR"),
        checksums(summary),
    ]);
    blocks
}

fn counts(summary: &Summary) -> [Block; 4] {
    let counts = &summary.counts;
    let row = |name: &str, classes: Classes, balanced: u64| {
        vec![name.to_owned(), classes.calm.to_string(), classes.windy.to_string(), balanced.to_string()]
    };
    let splits = (counts.splits.iter().zip(counts.balanced.values()))
        .map(|((split, &classes), balanced)| row(split.name(), classes, balanced.calm + balanced.windy))
        .chain([row("none (guard)", counts.guard, 0)]);
    let losses = counts.excluded.iter().map(|(reason, loss)| {
        let share = 100.0 * loss.rows as f64 / counts.rows as f64;
        vec![
            reason.name().to_owned(),
            loss.rows.to_string(),
            format!("{:.4}", loss.time_s.0 / 3600.0),
            format!("{share:.1} %"),
        ]
    });
    [
        Block::Heading("Rows"),
        Block::Table(&["Split", "Calm", "Windy", "Balanced"], splits.collect()),
        Block::Text(
            "An excluded row has no label and no split. Hours are those of the whole rig.".to_owned(),
        ),
        Block::Table(&["Excluded as", "Rows", "Hours lost", "Share"], losses.collect()),
    ]
}

fn sessions(summary: &Summary) -> Vec<Block> {
    let unknown = || "unknown".to_owned();
    let overview = |session: &SessionSummary| {
        let own = &session.provenance;
        let pairs: Vec<_> = session.mic_pairs.iter().map(|[a, b]| format!("{a}+{b}")).collect();
        let filled = session.counts.splits.iter().filter(|(_, classes)| classes.calm + classes.windy > 0);
        vec![
            own.name.clone(),
            own.rig.clone(),
            own.started_utc.map_or_else(unknown, |start| start.format("%Y-%m-%d %H:%M").to_string()),
            own.duration_s.to_string(),
            format!(
                "{} ({})",
                session.mics,
                if pairs.is_empty() { "no pairs".to_owned() } else { pairs.join(", ") }
            ),
            filled.map(|(split, _)| split.name()).collect::<Vec<_>>().join(", "),
        ]
    };
    let calibration = |session: &SessionSummary| {
        let [residual, windy] =
            session.calibration.residual.map_or(["no calm".to_owned(), String::new()], |own| {
                [
                    format!("{:+.1} ± {:.1} dB", own.mean_db.0, own.deviation_db.0),
                    format!("{:.1} %", 100.0 * own.labelled_windy),
                ]
            });
        let compared = format!("{}, {}", session.exposed, session.shielded);
        vec![session.provenance.name.clone(), compared, session.calibration.to_string(), residual, windy]
    };
    let place = |session: &SessionSummary| {
        let position = session.provenance.position.as_ref()?;
        let fix = position
            .latitude_longitude_deg
            .map_or_else(unknown, |[north, east]| format!("{north:.5}, {east:.5}"));
        Some(vec![session.provenance.name.clone(), position.site.clone().unwrap_or_else(unknown), fix])
    };
    let all = || summary.sessions.iter();
    let mut blocks = vec![
        Block::Heading("Sessions"),
        Block::Table(
            &["Session", "Rig", "Start (UTC)", "Length", "Microphones", "Splits"],
            all().map(overview).collect(),
        ),
        Block::Table(
            &["Session", "Exposed, shielded", "Calibration", "N_tot in calm", "Calm labelled windy"],
            all().map(calibration).collect(),
        ),
    ];
    if summary.settings.with_position {
        blocks.push(Block::Table(
            &["Session", "Site", "Degrees north, east"],
            all().filter_map(place).collect(),
        ));
    }
    blocks
}

fn settings(summary: &Summary) -> Block {
    let (frames, labels, split) = (summary.settings.frames, summary.settings.labels, summary.settings.split);
    let edge = |band| format!("{:.0}", frames.low_band_bins(band).start as f64 * frames.bin_hz());
    let top = frames.low_band_bins(LOW_BANDS - 1).end as f64 * frames.bin_hz();
    let unit = match summary.split_by {
        SplitBy::Session => "whole sessions".to_owned(),
        SplitBy::Block => {
            let block = Seconds::from(split.block);
            format!(
                "blocks of about {block} (shorter in a short session), with a guard of {GUARD} between splits"
            )
        }
    };
    let rows = [
        ("Frame", format!("{} samples at 48 kHz, periodic Hann window, no padding", frames.frame)),
        ("Hop", format!("{} samples", frames.hop)),
        ("Coherence segment", format!("{} samples, half overlapping", frames.coherence_segment)),
        ("Bands", format!("base-10 third octaves: {} Hz", BANDS.map(|band| band.to_string()).join(", "))),
        (
            "Low bands",
            format!("from {} Hz, up to {top:.0} Hz", (0..LOW_BANDS).map(edge).collect::<Vec<_>>().join(", ")),
        ),
        (
            "Label",
            format!(
                "windy if the excess in the bands {} Hz adds up to {} dB, and the separated wind alone would add a third of that",
                labels.bands, labels.threshold_db.0
            ),
        ),
        (
            "Smoothing",
            if labels.smooth > 1 {
                format!("band powers over {} frames", labels.smooth)
            } else {
                "none".to_owned()
            },
        ),
        ("Calm", format!("below {} m/s", labels.calm_below_mps.0)),
        ("Splits", unit),
        ("Seed", split.seed.to_string()),
    ];
    Block::Table(&["Setting", "Value"], rows.map(|(name, value)| vec![name.to_owned(), value]).to_vec())
}

fn columns() -> Block {
    let family = |member: fn(usize) -> Feature| format!("{} to {}", member(0), member(LOW_BANDS - 1));
    let plain = |names: &str| names.to_owned();
    let rows = [
        (plain("session, mic"), "the session's folder, and the exposed microphone"),
        (plain("start_sample, time_s"), "the frame's first sample, and the time of its centre"),
        (plain("split"), "train, validation or test; null if excluded or in a guard"),
        (plain("balanced"), "in a subset of each split that is even over classes, sessions and microphones"),
        (plain("excluded"), "why the row has no label; null if it has one"),
        (plain("clipped"), "either prototype reached full scale; such rows keep their labels"),
        (plain("label"), "1 for wind, 0 for none"),
        (plain("n_tot_db"), "the sum of the excess levels in the label bands"),
        (plain("excess_db_200 to excess_db_8000"), "calibrated exposed level minus shielded level"),
        (plain("zcr, rms, ssc_hz"), "sign changes per sample, root mean square, centroid below 3 kHz"),
        (
            plain("msc"),
            "coherence with the partner up to 750 Hz; like all pair features, null without a working partner",
        ),
        (plain("log_zcr, log_ssc"), "ln(zcr + 1/frame) and ln(ssc_hz + 1)"),
        (
            family(Feature::Incoherence3),
            "ln(1.001 - coherence with the partner) in a low band, over 3 frames",
        ),
        (family(Feature::Incoherence9), "the same over 9 frames"),
        (family(Feature::PairLevel), "ln(own power / partner's power) in a low band"),
        (family(Feature::BandShare), "ln(power in a low band / power up to 3 kHz)"),
        (plain("wind_speed_mps, wind_from_deg, head_deg, mic_angle_deg"), "see the conventions"),
        (plain("stimulus_position_s"), "the place in the programme's loop"),
        (
            plain("wind_dbfs"),
            "the wind's own level in the label bands, without the programme; null if too weak to tell",
        ),
        (plain("wind_to_programme_db"), "that level less the programme's at the same microphone"),
    ];
    Block::Table(
        &["Column", "Meaning"],
        rows.map(|(names, meaning)| vec![names, meaning.to_owned()]).to_vec(),
    )
}

fn checksums(summary: &Summary) -> Block {
    let rows = summary.sessions.iter().map(|session| &session.provenance).flat_map(|own| {
        own.checksums.iter().map(|(file, sum)| vec![format!("{}/{file}", own.name), sum.clone()])
    });
    Block::Table(&["File", "SHA-256"], rows.collect())
}
