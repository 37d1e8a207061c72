//! Whether a microphone and its shielded twin kept their gains through a session.
//!
//! An operator who sees clipping turns a knob, and 2 dB of that would label all calm as wind. The
//! speaker turns with the prototypes, so the difference between their burst levels shows it.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::session::verdict::CALM_NEEDED;
use crate::session::{Aligned, BurstRecord};
use crate::stimulus::BURST_LENGTH;
use crate::units::{Decibels, Mic, Seconds, Span, Speed};

/// Moving air and the sun are allowed this much, so that the strongest wind is not excluded for them.
const LEAST_CHANGE: Decibels = Decibels(1.0);
/// A burst that the wind blurs more than this says nothing of a change.
const USABLE_ERROR: Decibels = Decibels(0.5);
/// No burst counts as better known than this.
const LEAST_ERROR: Decibels = Decibels(0.05);
/// The sum of squared standard errors by which a run of bursts must pass the least change.
const PROOF: f64 = 16.0;

/// A stretch in which one microphone's gain was not that of the rest of the session.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct GainChange {
    /// Which.
    pub mic: Mic,
    /// From the last burst at the usual gain to the next.
    pub span: Span,
    /// How much louder than usual the exposed microphone was against the shielded one.
    pub by_db: Decibels,
}

/// How much louder the exposed microphone heard one burst.
#[derive(Clone, Copy, Debug)]
struct Reading {
    time: Seconds,
    ratio_db: f64,
    error_db: f64,
}

/// An exposed microphone and the shielded one of its number.
pub struct Twins<'a> {
    pub aligned: &'a Aligned,
    pub exposed: &'a str,
    pub shielded: &'a str,
    pub mic: Mic,
}

impl Twins<'_> {
    /// The burst ratio that is worth calibrating, and the unexcluded stretches that had another.
    pub fn follow_gain(&self, calm_below: Speed) -> (Option<Decibels>, Vec<GainChange>) {
        let all: Vec<Reading> =
            self.aligned.alignment.bursts.iter().filter_map(|burst| self.read(burst)).collect();
        let clear: Vec<Reading> =
            all.iter().copied().filter(|reading| reading.error_db <= USABLE_ERROR.0).collect();
        let usable = self.usable();
        let is_calm = |time: Seconds| self.aligned.wind.at(time).is_some_and(|wind| wind.speed < calm_below);
        let by_calm = commonest(&clear, seconds_in(&usable).filter(|&time| is_calm(time)));
        let usual = (by_calm.filter(|(_, calm)| *calm >= CALM_NEEDED))
            .or_else(|| commonest(&clear, seconds_in(&usable)))
            .map(|(ratio_db, _)| ratio_db);
        let Some(usual_db) = usual.or_else(|| mean(&all)) else { return (self.rough_ratio(), Vec::new()) };

        let changes = departures(&clear, usual_db, self.aligned.alignment.span())
            .filter(|(span, _)| usable.iter().any(|part| part.intersect(*span).is_some()))
            .map(|(span, by_db)| GainChange { mic: self.mic, span, by_db });
        let agrees = |reading: &Reading| {
            (reading.ratio_db - usual_db).abs() <= LEAST_CHANGE.0 + 2.0 * reading.error_db
        };
        let agreeing: Vec<Reading> = all.into_iter().filter(agrees).collect();
        (Some(Decibels(mean(&agreeing).unwrap_or(usual_db))), changes.collect())
    }

    fn read(&self, burst: &BurstRecord) -> Option<Reading> {
        let level = |prototype: &str| {
            let (heard, index) = (burst.heard.get(prototype)?, self.mic.index());
            heard.levels_dbfs.get(index)?.zip(*heard.level_errors_db.get(index)?)
        };
        let (exposed, shielded) = (level(self.exposed)?, level(self.shielded)?);
        let error_db = exposed.1.0.hypot(shielded.1.0).max(LEAST_ERROR.0);
        Some(Reading { time: burst.time_s, ratio_db: (exposed.0 - shielded.0).0, error_db })
    }

    /// From the median levels, which is all that there is if every burst clipped.
    fn rough_ratio(&self) -> Option<Decibels> {
        let level = |prototype: &str| {
            self.aligned.alignment.prototypes.get(prototype)?.mics.get(self.mic.index())?.burst_level_dbfs
        };
        Some(level(self.exposed)? - level(self.shielded)?)
    }

    fn usable(&self) -> Vec<Span> {
        let own = self.aligned.exclusions.iter().filter(|exclusion| {
            exclusion.reason.spoils_audio()
                && [self.exposed, self.shielded].iter().any(|name| exclusion.applies_to(name, self.mic))
        });
        self.aligned.alignment.span().without(own.map(|exclusion| exclusion.span))
    }
}

/// The middle of each whole second of `spans`.
fn seconds_in(spans: &[Span]) -> impl Iterator<Item = Seconds> {
    spans
        .iter()
        .flat_map(|span| (0..span.length().0 as u32).map(|n| span.start + Seconds(f64::from(n) + 0.5)))
}

/// Weighted by how well each is known.
fn mean(readings: &[Reading]) -> Option<f64> {
    let weight = |reading: &Reading| reading.error_db.powi(-2);
    let sum: f64 = readings.iter().map(|reading| weight(reading) * reading.ratio_db).sum();
    (!readings.is_empty()).then(|| sum / readings.iter().map(weight).sum::<f64>())
}

/// The ratio that held in most of the `seconds`, going by the nearest reading, and in how many.
fn commonest(readings: &[Reading], seconds: impl Iterator<Item = Seconds>) -> Option<(f64, Seconds)> {
    let halfway: Vec<f64> = readings.windows(2).map(|pair| (pair[0].time.0 + pair[1].time.0) / 2.0).collect();
    let mut counted: Vec<(Reading, u32)> = readings.iter().map(|&reading| (reading, 0)).collect();
    for time in seconds {
        counted.get_mut(halfway.partition_point(|&middle| middle < time.0))?.1 += 1;
    }
    counted.sort_by(|a, b| a.0.ratio_db.total_cmp(&b.0.ratio_db));
    let (mut low, mut count, mut best) = (0, 0, (0, 0..0));
    for (high, (reading, own)) in counted.iter().enumerate() {
        count += own;
        while reading.ratio_db - counted[low].0.ratio_db > LEAST_CHANGE.0 {
            (count, low) = (count - counted[low].1, low + 1);
        }
        if count >= best.0 {
            best = (count, low..high + 1);
        }
    }
    let alike: Vec<Reading> = counted[best.1].iter().map(|(reading, _)| *reading).collect();
    Some((mean(&alike)?, Seconds(best.0.into())))
}

/// Where the readings leave `usual_db`, and by how much. One reading alone may be of a damaged burst.
fn departures(readings: &[Reading], usual_db: f64, whole: Span) -> impl Iterator<Item = (Span, Decibels)> {
    let beyond = move |reading: &Reading| {
        ((reading.ratio_db - usual_db).abs() - LEAST_CHANGE.0).max(0.0) / reading.error_db
    };
    let mut next = 0;
    readings.chunk_by(move |a, b| (beyond(a) > 0.0) == (beyond(b) > 0.0)).filter_map(move |run| {
        let before = readings[..next].last();
        next += run.len();
        let start = before.map_or(whole.start, |before| before.time + BURST_LENGTH);
        let span = Span::new(start, readings.get(next).map_or(whole.end, |after| after.time));
        let is_proven =
            run.len() > 1 && run.iter().map(|reading| beyond(reading).powi(2)).sum::<f64>() > PROOF;
        Some((span, Decibels(mean(run)? - usual_db))).filter(|_| is_proven)
    })
}

/// What the changes cost and what to do, in words that can follow the session's name.
pub fn warning(changes: &[GainChange]) -> Option<String> {
    let largest = changes.iter().max_by(|a, b| a.by_db.0.abs().total_cmp(&b.by_db.0.abs()))?;
    let mics: BTreeSet<Mic> = changes.iter().map(|change| change.mic).collect();
    let spans = Span::union(changes.iter().map(|change| change.span));
    Some(format!(
        "gain changed on microphone {} (up to {:+.1} dB, exposed against shielded), so {} between {:.0} s and {:.0} s \
         is excluded as no_calibration; to label that part instead, exclude the other in corrections.toml",
        mics.iter().map(Mic::to_string).collect::<Vec<_>>().join(", "),
        largest.by_db.0,
        Span::covered(spans.iter().copied()),
        spans.first()?.start.0,
        spans.last()?.end.0
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::SeedableRng;
    use rand_distr::{Distribution, Normal};

    /// Three hours of bursts, 30 s apart.
    fn readings(error_db: f64, seed: u64, gain_db: impl Fn(u32) -> f64) -> Vec<Reading> {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        let reading = |number: u32| {
            let ratio_db = Normal::new(gain_db(number), error_db).unwrap().sample(&mut random);
            Reading { time: Seconds(30.0 * f64::from(number)), ratio_db, error_db }
        };
        (0..360).map(reading).collect()
    }

    fn changed(readings: &[Reading]) -> Vec<Span<f64>> {
        let whole = Span::new(Seconds(0.0), Seconds(10_800.0));
        let (usual_db, _) = commonest(readings, seconds_in(&[whole])).unwrap();
        departures(readings, usual_db, whole).map(|(span, _)| span.map(|time| time.0)).collect()
    }

    #[test]
    fn neither_a_gale_nor_one_damaged_burst_is_a_change_of_gain() {
        for seed in 0..100 {
            assert_eq!(changed(&readings(USABLE_ERROR.0, seed, |_| 3.0)), []);
        }
        assert_eq!(changed(&readings(0.1, 0, |number| if number == 50 { -3.0 } else { 3.0 })), []);
    }

    #[test]
    fn the_shorter_part_is_cut_out_from_the_burst_before_it_to_the_burst_after() {
        let turned = |part: std::ops::Range<u32>| {
            readings(0.2, 1, |number| if part.contains(&number) { 1.0 } else { 3.0 })
        };
        assert_eq!(changed(&turned(100..110)), [Span::new(2971.0, 3300.0)]);
        assert_eq!(changed(&turned(100..360)), [Span::new(0.0, 3000.0)]);
    }
}
