//! The time map: where each instant of the reference lies on another clock's recording.

use super::fit::{DriftFit, KeptPoint};
use super::paths::Paths;
use super::scales::SAMPLES_PER_SECOND;
use crate::align::recording::{Link, RoughLink};
use crate::dsp::{Epoch, smooth};
use crate::session::Rate;
use crate::units::{Ppm, Seconds, Span};

/// Straight pieces this long follow any clock's wander to a thousandth of a sample.
const KNOT_SPACING_S: f64 = 1.0;
/// Beyond the outermost measurements a loss could go unseen, so trust ends soon after them.
pub const EXTRAPOLATION: Seconds = Seconds(3.0);
/// Four of these are the one sample that is promised for everything not marked unaligned.
const WORST_ERROR_SAMPLES: f64 = 0.25;
/// Where a jump could not be sized better than this, a loss of a sample or two could be hiding.
const BLIND_JUMP_ERROR_SAMPLES: f64 = 0.4;
const BLIND_SPELL_S: f64 = 2.0;
/// The two sides of a jump need different times, though no sample lies between them.
const INSTANT_S: f64 = 1e-9;

#[derive(Clone, Copy, Debug)]
pub struct Knot {
    pub link: Link,
    pub error: Seconds,
    /// How far the second clock has gained since the first knot, jumps apart.
    pub gain: Seconds,
    after_jump: bool,
}

pub struct TimeMap {
    /// At least one, in order. The map runs straight between them and on beyond the ends.
    knots: Vec<Knot>,
    /// Where on the reference the map is good to a sample.
    pub placed: Vec<Span>,
    pub rate: Rate,
    /// The RMS error over what was placed, or over all if nothing was; none if the sound gave no figure.
    pub uncertainty: Option<Seconds>,
}

impl TimeMap {
    /// A straight map, of which nothing counts as placed.
    pub fn rough(RoughLink { link, error, pace_error }: RoughLink) -> Self {
        let knots = vec![Knot { link, error: Seconds(f64::INFINITY), gain: Seconds(0.0), after_jump: false }];
        let rate = Rate { drift_ppm: Ppm::from_ratio(link.pace), uncertainty_ppm: pace_error };
        Self { knots, placed: Vec::new(), rate, uncertainty: error }
    }

    /// None if there are too few points to give a rate. `lengths` are those of the two recordings.
    pub fn fitted(paths: &Paths, offset_error: Seconds, lengths: [Seconds; 2]) -> Option<Self> {
        let fit = &paths.clock;
        let (measured, bases) = fit.epochs();
        let known = Span::new(measured.first()?.time, measured.last()?.time);
        if known.end - known.start < KNOT_SPACING_S {
            return None;
        }
        let (epochs, bases): (Vec<Epoch>, Vec<f64>) =
            with_knots_between(&measured, &bases).into_iter().unzip();
        let smoothed = smooth(&epochs, fit.noise);
        let path_error = |time: f64| {
            paths.errors[measured.partition_point(|epoch| epoch.time < time).min(measured.len() - 1)].0
        };
        let (mut jumped, mut jump_variance) = (0.0, 0.0);
        let mut knots = Vec::with_capacity(epochs.len());
        for ((epoch, base), smoothed) in epochs.iter().zip(bases).zip(&smoothed) {
            if epoch.after_jump {
                (jumped, jump_variance) =
                    (jumped + smoothed.jump.value, jump_variance + smoothed.jump.error.powi(2));
            }
            knots.push(Knot {
                link: fit.link(epoch, base, smoothed),
                error: Seconds((smoothed.lead.error / SAMPLES_PER_SECOND).hypot(offset_error.0)),
                gain: Seconds(
                    epoch.time * (fit.pace - 1.0) + (smoothed.lead.value - jumped) / SAMPLES_PER_SECOND,
                ),
                after_jump: epoch.after_jump,
            });
        }
        let start = knots[0].gain;
        knots.iter_mut().for_each(|knot| knot.gain = knot.gain - start);

        let [first, last] =
            [known.start, known.end].map(|time| epochs.partition_point(|epoch| epoch.time < time));
        let of_paths = [known.start, known.end].map(|time| (path_error(time) * SAMPLES_PER_SECOND).powi(2));
        let of_leads = [first, last].map(|index| smoothed[index].lead.error.powi(2));
        let error = (of_paths.iter().chain(&of_leads).sum::<f64>() + jump_variance).sqrt();
        let per_million = |seconds: f64| Ppm(1e6 * seconds / (known.end - known.start));
        let drift_ppm = per_million((knots[last].gain - knots[first].gain).0);
        let rate = Rate {
            drift_ppm,
            uncertainty_ppm: per_million((error / SAMPLES_PER_SECOND).hypot(paths.unseen_move.0)),
        };
        // A path that was sized poorly moves all that follows alike, as the path itself does.
        let placed = placed(&knots, &measured, paths, lengths);
        knots.iter_mut().for_each(|knot| knot.error.0 = knot.error.0.hypot(path_error(knot.link.first.0)));
        let map = Self { placed, knots, rate, uncertainty: None };
        let rms = |knots: Vec<&Knot>| {
            let squares = knots.iter().map(|knot| knot.error.0.powi(2)).sum::<f64>();
            (!knots.is_empty()).then(|| Seconds((squares / knots.len() as f64).sqrt().hypot(paths.spread.0)))
        };
        let uncertainty = rms(map.placed_knots().collect()).or_else(|| rms(map.knots.iter().collect()));
        Some(Self { uncertainty, ..map })
    }

    pub fn knots(&self) -> &[Knot] {
        &self.knots
    }

    /// The straight piece that holds `time` of the reference, and the time at which it ends.
    pub fn piece_at(&self, time: Seconds) -> (Link, Seconds) {
        let next = self.knots.partition_point(|knot| knot.link.first <= time);
        let end = self.knots.get(next).map_or(Seconds(f64::INFINITY), |knot| knot.link.first);
        (self.piece_before(next), end)
    }

    /// The reference's time for a time on the other recording.
    pub fn first_at(&self, second: Seconds) -> Seconds {
        self.piece_before(self.knots.partition_point(|knot| knot.link.second <= second)).first_at(second)
    }

    pub fn placed_knots(&self) -> impl Iterator<Item = &Knot> {
        self.knots().iter().filter(|knot| {
            let next = self.placed.partition_point(|span| span.end <= knot.link.first);
            self.placed.get(next).is_some_and(|span| span.contains(knot.link.first))
        })
    }

    fn piece_before(&self, next: usize) -> Link {
        let from = self.knots[next.saturating_sub(1)].link;
        match self.knots.get(next) {
            Some(to) if next > 0 && !to.after_jump => {
                let pace = (to.link.second - from.second).0 / (to.link.first - from.first).0;
                // Far from any measurement the fit may swing; no clock does.
                Link { pace: pace.clamp(0.99, 1.01), ..from }
            }
            _ => from,
        }
    }
}

/// The measured epochs with their bases, and unmeasured ones wherever the map needs a knot.
fn with_knots_between(measured: &[Epoch], bases: &[f64]) -> Vec<(Epoch, f64)> {
    let unmeasured =
        |time: f64, base: f64| (Epoch { time, measured: None, after_jump: false, after_bend: false }, base);
    let fill = |all: &mut Vec<(Epoch, f64)>, end: f64| {
        let (Epoch { time: start, .. }, base) = all[all.len() - 1];
        let pieces = ((end - start) / KNOT_SPACING_S).ceil();
        all.extend(
            (1..pieces as u32)
                .map(|piece| unmeasured(start + (end - start) * f64::from(piece) / pieces, base)),
        );
        base
    };
    let mut all = vec![unmeasured(measured[0].time - EXTRAPOLATION.0, bases[0])];
    for (index, (&epoch, &base)) in measured.iter().zip(bases).enumerate() {
        if epoch.after_jump {
            let middle = (measured[index - 1].time + epoch.time) / 2.0;
            let earlier_base = fill(&mut all, middle);
            all.push(unmeasured(middle, earlier_base));
            all.push((Epoch { after_jump: true, ..unmeasured(middle + INSTANT_S, base).0 }, base));
        }
        if epoch.after_bend {
            let middle = (measured[index - 1].time + epoch.time) / 2.0 + 2.0 * INSTANT_S;
            fill(&mut all, middle);
            all.push(unmeasured(middle, base));
            all.push((Epoch { after_bend: true, ..unmeasured(middle + INSTANT_S, base).0 }, base));
        }
        fill(&mut all, epoch.time);
        all.push((Epoch { after_jump: false, after_bend: false, ..epoch }, base));
    }
    let end = measured[measured.len() - 1].time + EXTRAPOLATION.0;
    let base = fill(&mut all, end);
    all.push(unmeasured(end, base));
    all
}

fn placed(knots: &[Knot], measured: &[Epoch], paths: &Paths, lengths: [Seconds; 2]) -> Vec<Span> {
    let fit = &paths.clock;
    let is_rough = |knot: &Knot| !(..=WORST_ERROR_SAMPLES).contains(&(knot.error.0 * SAMPLES_PER_SECOND));
    let rough = knots
        .windows(2)
        .filter(|pair| pair.iter().any(is_rough))
        .map(|pair| Span::new(pair[0].link.first, pair[1].link.first));
    let smoothed = smooth(measured, fit.noise);
    let unchecked = measured.windows(2).zip(&smoothed[1..]).filter_map(|(pair, after)| {
        let is_blind =
            pair[1].time - pair[0].time > BLIND_SPELL_S && after.jump.error > BLIND_JUMP_ERROR_SAMPLES;
        (is_blind || pair[1].after_jump).then(|| Span::new(pair[0].time, pair[1].time).map(Seconds))
    });
    trusted(knots, fit, lengths).without(rough.chain(unchecked).chain(paths.unvouched.iter().copied()))
}

/// From the first knot to the last. But where the recordings go on together and nothing more was
/// measured, a long loss may be why, so trust ends with the last measurement.
fn trusted(knots: &[Knot], fit: &DriftFit, lengths: [Seconds; 2]) -> Span {
    let (first, last) = (knots[0].link, knots[knots.len() - 1].link);
    let goes_on = [
        first.first > Seconds(0.0) && first.second > Seconds(0.0),
        last.first < lengths[0] && last.second < lengths[1],
    ];
    // The playback itself begins and ends with a burst.
    let end = |kept: &KeptPoint, knot: Link, goes_on| {
        if goes_on && !kept.point.is_burst { kept.point.first } else { knot.first }
    };
    Span::new(end(&fit.kept[0], first, goes_on[0]), end(&fit.kept[fit.kept.len() - 1], last, goes_on[1]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::align::delay::DelayPoint;
    use crate::align::drift::JumpKind;
    use rand::{RngExt, SeedableRng};

    /// A recorder that started 2 s early, runs 50 ppm fast, and wanders by a sample.
    fn truth(first: f64) -> f64 {
        2.0 + first * 1.000_05 + (first / 60.0).sin() / SAMPLES_PER_SECOND
    }

    /// From measurements of the first 200 s of 300, with `lost_s` lost at 100 s.
    fn map(lost_s: f64) -> TimeMap {
        let (mut random, error) = (rand_chacha::ChaCha8Rng::seed_from_u64(1), 0.03 / SAMPLES_PER_SECOND);
        let point = |block: u32| {
            let first = f64::from(block) / 2.0;
            let second = truth(first) + error * random.random_range(-1.7..1.7)
                - if first < 100.0 { 0.0 } else { lost_s };
            DelayPoint::at(Seconds(first), Seconds(second), Seconds(error))
        };
        let fit = DriftFit::new((0..=400).map(point).collect(), 1.000_05, |_, _| false);
        TimeMap::fitted(&Paths::trace(&fit, |_| JumpKind::Edit), Seconds(0.0), [Seconds(300.0); 2]).unwrap()
    }

    #[test]
    fn a_wandering_clock_is_followed_both_ways_to_a_tenth_of_a_sample() {
        let map = map(0.0);
        for first in (0..200).map(|second| Seconds(f64::from(second) + 0.3)) {
            let second = map.piece_at(first).0.second_at(first);
            assert!((second.0 - truth(first.0)).abs() * SAMPLES_PER_SECOND < 0.1, "at {first}");
            assert!((map.first_at(second) - first).0.abs() < 1e-9);
        }
    }

    #[test]
    fn a_jump_is_no_part_of_the_drift_and_is_not_vouched_for() {
        let map = map(0.01);
        assert!((map.rate.drift_ppm.0 - 50.0).abs() < 0.1, "{:?}", map.rate);
        let is_placed = |time: f64| map.placed.iter().any(|span| span.contains(Seconds(time)));
        assert_eq!([50.0, 99.75, 150.0].map(is_placed), [true, false, true]);
    }

    #[test]
    fn trust_ends_with_the_last_measurement_if_both_recordings_go_on() {
        assert_eq!(map(0.0).placed.last().unwrap().end, Seconds(200.0));
    }
}
