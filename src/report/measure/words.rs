//! The verdict, and the words for speeds and levels.

use std::ops::Range;

use crate::measure::{Band, Basis, Certainty, Design, Level, Measurement, Standing, TREBLE_HZ, Unit};
use crate::report::page::number;
use crate::units::{Decibels, Speed};

/// A smaller difference in response is not worth a word.
const WORTH_TELLING_DB: f64 = 1.0;
/// The echoes at two places on the rig make responses differ by about this much, whatever the designs.
const ECHOES_DB: f64 = 1.5;
const OTHER_SENSITIVITY_DB: f64 = 2.0 * ECHOES_DB;

/// The result in sentences, the most important first.
pub fn verdict(measurement: &Measurement) -> Vec<String> {
    let standings = measurement.standings();
    let is_ranked = |design: &&Design| {
        standings.iter().any(|own| [own.design, own.against].iter().any(|one| std::ptr::eq(*one, *design)))
    };
    let alone = measurement.designs.iter().filter(|design| !is_ranked(design));
    let sentences: Vec<_> = standings
        .iter()
        .map(standing)
        .chain(alone.filter_map(|design| level_of(design, measurement)))
        .collect();
    if sentences.is_empty() { vec!["No wind noise could be measured.".to_owned()] } else { sentences }
}

pub(super) fn speeds(speeds: Option<Range<Speed>>) -> String {
    speeds.map_or("all speeds together".to_owned(), |speeds| {
        format!("{} to {} m/s", speeds.start.0, speeds.end.0)
    })
}

/// An uncertainty, rounded up.
pub(super) fn half_width(db: f64) -> String {
    number((db * 10.0).ceil().max(1.0) / 10.0, 1)
}

/// As in `12.0 ± 0.4 dB quieter than`.
fn margin(db: f64, certainty: Certainty) -> String {
    let (size, way) = (number(db.abs(), 1), if db < 0.0 { "quieter" } else { "louder" });
    match certainty {
        Certainty::Within(half) if db.abs() <= half.0 => {
            format!("within {} dB of", half_width(db.abs() + half.0))
        }
        Certainty::Within(half) => format!("{size} ± {} dB {way} than", half_width(half.0)),
        bound if (bound == Certainty::AtMost) == (db < 0.0) => format!("at least {size} dB {way} than"),
        _ => format!("at most {size} dB {way} than"),
    }
}

fn standing(standing: &Standing) -> String {
    let Standing { design, against, difference, .. } = standing;
    let (recorded, net) = (difference.recorded.0, standing.merit().0);
    // A small difference in sensitivity still leads if it is all that the margin consists of.
    let is_decisive = net * recorded.signum() < ECHOES_DB && recorded.abs() >= ECHOES_DB;
    let is_unlike =
        (net - recorded).abs() >= if is_decisive { WORTH_TELLING_DB } else { OTHER_SENSITIVITY_DB };
    let margin = match difference.certainty {
        Certainty::Within(half) if is_unlike => {
            margin(net, Certainty::Within(Decibels(half.0.hypot(ECHOES_DB))))
        }
        certainty => margin(if is_unlike { net } else { recorded }, certainty),
    };
    let mut sentence =
        format!("{} is {margin} {} at {}", design.name, against.name, speeds(standing.speeds.clone()));
    let mut remarks = vec![if standing.band == Band::A { "A-weighted" } else { "unweighted" }.to_owned()];
    let way = |db: f64| format!("{} dB {}", number(db.abs(), 1), if db < 0.0 { "quieter" } else { "louder" });
    if is_unlike {
        sentence += " for the same wanted sound";
        remarks.push(format!("{} as recorded", way(recorded)));
    } else if (net - recorded).abs() >= WORTH_TELLING_DB {
        remarks.push(format!("{} for the same wanted sound", way(net)));
    }
    let treble = format!("{} kHz", TREBLE_HZ / 1000.0);
    sentence += &match standing.treble_cost().map(|cost| cost.0) {
        Some(cost @ WORTH_TELLING_DB..) => format!(", and costs {} dB at {treble}", number(cost, 0)),
        Some(cost) if cost <= -WORTH_TELLING_DB => {
            format!(", and keeps {} dB more at {treble}", number(-cost, 0))
        }
        Some(_) => format!(", and costs under {WORTH_TELLING_DB} dB at {treble}"),
        None => String::new(),
    };
    let flagged = [
        (standing.basis == Basis::SameFrames, "side by side"),
        (standing.basis == Basis::SameCells, "in like wind at different times"),
        (difference.net.is_none(), "as recorded, since their sensitivities are unknown"),
        (standing.is_clipped, "clipped, so not to be relied on"),
    ];
    remarks.extend(flagged.iter().filter(|remark| remark.0).map(|remark| remark.1.to_owned()));
    format!("{sentence} ({}).", remarks.join("; "))
}

/// A design that has nothing to be compared with, at its fastest wind that is measured and unclipped, if any is.
fn level_of(design: &Design, measurement: &Measurement) -> Option<String> {
    let bins = [None].into_iter().chain((0..measurement.grid.bins()).map(Some));
    let is_clipped = |bin| design.cells_at(bin, None).any(|cell| cell.is_clipped());
    let levels = bins.filter_map(|bin| Some((bin, design.mean_level(bin, None, Band::A)?)));
    let (bin, level) = levels.max_by_key(|&(bin, level)| (!level.is_ceiling(), !is_clipped(bin), bin))?;
    let (value, unit) = match level.equivalent_db.filter(|_| design.setup.unit() == Unit::SoundPressure) {
        Some(value) => (value, "dB(A) SPL"),
        None => (level.dbfs.0, "dBFS(A)"),
    };
    let speed = bin.and_then(|bin| design.mean_speed(bin));
    let speed = speed.map_or(speeds(None), |speed| format!("{} m/s", number(speed.0, 1)));
    let clipped = if is_clipped(bin) { ", where it clips" } else { "" };
    let figure =
        if level.is_ceiling() { format!("at most {}", number(value, 1)) } else { spell(value, level) };
    let trips = design.trips.len();
    let pooled = if trips > 1 { format!(" (pooled over {trips} trips)") } else { String::new() };
    Some(format!("{} makes {figure} {unit} of wind noise at {speed}{clipped}{pooled}.", design.name))
}

/// `value` with the uncertainty of `level`, or as a ceiling.
pub(super) fn spell(value: f64, level: Level) -> String {
    match level.uncertainty {
        Some(half) => format!("{} ± {}", number(value, 1), half_width(half.0)),
        None => format!("≤ {}", number(value, 1)),
    }
}
