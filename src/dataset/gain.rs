//! Whether a microphone and its shielded twin kept their gains through a session.
//!
//! An operator who sees clipping turns a knob, and 2 dB of that would label all calm as wind. The
//! speaker turns with the prototypes, so the difference between their burst levels shows it.

use serde::Serialize;

use crate::assess::CALM_NEEDED;
use crate::session::{Aligned, BurstRecord, Reason};
use crate::stimulus::BURST_LENGTH;
use crate::units::{Decibels, Mic, Seconds, Span, Speed};

/// Moving air and the sun are allowed this much, so that the strongest wind is not excluded for them.
const LEAST_CHANGE: Decibels = Decibels(1.0);
/// A burst that the wind blurs more than this has a biased level.
const WORST_ERROR: Decibels = Decibels(1.0);
/// Beyond this, a burst shows a change only if it is so many standard errors past the least.
const CLEAR_ERROR: Decibels = Decibels(0.5);
const BLURRED_SIGNIFICANCE: f64 = 3.0;
/// No burst counts as better known than this.
const LEAST_ERROR: Decibels = Decibels(0.05);
/// The sum of squared standard errors by which a run of bursts must pass the least change.
const PROOF: f64 = 16.0;
/// The warning lists this many stretches.
const LISTED: usize = 3;

/// A stretch in which one microphone's gain was not that of the rest of the session.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct GainChange {
    pub mic: Mic,
    /// From the last burst at the usual gain to the next.
    pub span: Span,
    /// From the first burst at the other gain to the last, or to the session's edge.
    pub certain: Span,
    /// How much of `span` would otherwise have been usable.
    pub lost_s: Seconds,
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
        // A burst with a piece missing seems quieter.
        let intact = self.time_without(|reason| matches!(reason, Reason::LostAudio | Reason::DeadMic));
        let is_intact = |burst: &&BurstRecord| {
            let next = intact.partition_point(|span| span.end < burst.time_s + BURST_LENGTH);
            // Burst 0 may start a fraction of a sample before time 0.
            intact.get(next).is_some_and(|span| span.start.0 <= burst.time_s.0.max(0.0))
        };
        let bursts = self.aligned.alignment.bursts.iter().filter(is_intact);
        let all: Vec<Reading> = bursts.filter_map(|burst| self.read(burst)).collect();
        let sound: Vec<Reading> =
            all.iter().copied().filter(|reading| reading.error_db <= WORST_ERROR.0).collect();
        let usable = self.time_without(Reason::spoils_audio);
        let is_calm = |time: Seconds| self.aligned.wind.at(time).is_some_and(|wind| wind.speed < calm_below);
        let by_calm = commonest(&sound, seconds_in(&usable).filter(|&time| is_calm(time)));
        let usual = (by_calm.filter(|(_, calm)| *calm >= CALM_NEEDED))
            .or_else(|| commonest(&sound, seconds_in(&usable)))
            .map(|(ratio_db, _)| ratio_db);
        let Some(usual_db) = usual.or_else(|| mean(&all)) else { return (self.rough_ratio(), Vec::new()) };

        let whole = self.aligned.alignment.span();
        let changes = departures(&sound, usual_db, whole, self.mic).into_iter().map(|change| {
            let lost_s = Span::covered(usable.iter().filter_map(|part| part.intersect(change.span)));
            GainChange { lost_s, ..change }
        });
        let changes = changes.filter(|change| change.lost_s > Seconds(0.0));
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

    fn time_without(&self, counts: impl Fn(Reason) -> bool) -> Vec<Span> {
        let own = self.aligned.exclusions.iter().filter(|exclusion| {
            counts(exclusion.reason)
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

/// Where the readings leave `usual_db`.
fn departures(readings: &[Reading], usual_db: f64, whole: Span, mic: Mic) -> Vec<GainChange> {
    let beyond = |reading: &Reading| {
        ((reading.ratio_db - usual_db).abs() - LEAST_CHANGE.0).max(0.0) / reading.error_db
    };
    let is_telling = |reading: &&Reading| {
        reading.error_db <= CLEAR_ERROR.0 || beyond(reading) == 0.0 || beyond(reading) > BLURRED_SIGNIFICANCE
    };
    let readings: Vec<Reading> = readings.iter().filter(is_telling).copied().collect();
    let mut next = 0;
    let change = |run: &[Reading]| {
        let (before, after) = (readings[..next].last(), readings.get(next + run.len()));
        next += run.len();
        let (start, first) =
            before.map_or((whole.start, whole.start), |before| (before.time + BURST_LENGTH, run[0].time));
        let (last, end) = after
            .map_or((whole.end, whole.end), |after| (run[run.len() - 1].time + BURST_LENGTH, after.time));
        let (span, by_db) = (Span::new(start, end), Decibels(mean(run)? - usual_db));
        (run.iter().map(|reading| beyond(reading).powi(2)).sum::<f64>() > PROOF).then(|| GainChange {
            mic,
            span,
            certain: Span::new(first, last),
            lost_s: span.length(),
            by_db,
        })
    };
    readings.chunk_by(|a, b| (beyond(a) > 0.0) == (beyond(b) > 0.0)).filter_map(change).collect()
}

/// What the changes cost, as a clause.
pub fn describe(changes: &[GainChange]) -> Option<String> {
    let mut changes = changes.to_vec();
    changes.sort_by(|a, b| {
        b.span.length().0.total_cmp(&a.span.length().0).then(a.span.start.0.total_cmp(&b.span.start.0))
    });
    let stretches: Vec<&[GainChange]> = changes.chunk_by(|a, b| a.span == b.span).collect();
    let describe = |alike: &&[GainChange]| {
        let GainChange { span, lost_s, by_db, .. } = alike[0];
        format!(
            "{lost_s} between {:.0} s and {:.0} s, where microphone {} is {:.1} dB {}",
            span.start.0,
            span.end.0,
            alike.iter().map(|change| change.mic.to_string()).collect::<Vec<_>>().join(", "),
            by_db.0.abs(),
            if by_db.0 > 0.0 { "louder" } else { "quieter" }
        )
    };
    let mut listed: Vec<String> = stretches.iter().take(LISTED).map(describe).collect();
    listed.extend(
        (stretches.len() > LISTED).then(|| format!("and {} more stretches", stretches.len() - LISTED)),
    );
    (!listed.is_empty()).then(|| {
        format!(
            "gain changed, exposed against shielded, so some is excluded as no_calibration: {}",
            listed.join("; ")
        )
    })
}

/// How to label the longest of the changes instead, if it is long enough to be worth that.
pub fn remedy(changes: &[GainChange]) -> Option<String> {
    let longest =
        changes.iter().map(|change| change.certain).max_by(|a, b| a.length().0.total_cmp(&b.length().0))?;
    // Rounding inwards stays within the bursts at its ends.
    (longest.length() > CALM_NEEDED).then(|| {
        format!(
            "To label {} s to {} s instead, exclude all else in corrections.toml",
            longest.start.0.ceil(),
            longest.end.0.floor()
        )
    })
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
        let changes = departures(readings, usual_db, whole, Mic::from_index(0));
        changes.iter().map(|change| change.span.map(|time| time.0)).collect()
    }

    #[test]
    fn bursts_that_a_gale_scatters_are_no_change_of_gain() {
        for seed in 0..100 {
            let blurred = readings(WORST_ERROR.0, seed, |_| 3.0).into_iter().step_by(2);
            let clear = readings(CLEAR_ERROR.0, seed, |_| 3.0).into_iter().skip(1).step_by(2);
            assert_eq!(changed(&blurred.zip(clear).flat_map(<[_; 2]>::from).collect::<Vec<_>>()), []);
        }
    }

    #[test]
    fn a_large_change_shows_in_one_clear_burst_or_in_blurred_ones() {
        let once = readings(0.2, 0, |number| if number == 50 { 9.0 } else { 3.0 });
        assert_eq!(changed(&once), [Span::new(1471.0, 1530.0)]);
        let gale =
            |from: usize| [&readings(0.2, 0, |_| 3.0)[..from], &readings(0.8, 0, |_| -3.0)[from..]].concat();
        assert_eq!(changed(&gale(300)), [Span::new(8971.0, 10_800.0)]);
        let [calm] = changed(&gale(30))[..] else { panic!("not one change") };
        assert!(calm.start == 0.0 && (900.0..1000.0).contains(&calm.end), "{calm:?}");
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
