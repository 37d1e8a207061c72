//! Telling a smooth clock, its jumps and false measurements apart.

use super::false_delays::{SAMPLES_PER_SECOND, are_linked, lead_of, other_sources, without_false_delays};
use crate::align::delay::DelayPoint;
use crate::align::recording::Link;
use crate::dsp::{ClockNoise, Epoch, Estimate, Smoothed, smooth};
use crate::units::{Seconds, Span};

/// The log of the odds that a jump of a whole number of samples needs against none.
const JUMP_LOG_ODDS: f64 = 12.0;
const OUTLIER_SIGNIFICANCE: f64 = 5.0;
/// A jump also raises the suspicion on its neighbours, so only one change is made within this time.
const INFLUENCE: Seconds = Seconds(20.0);
const MAX_ROUNDS: usize = 100;

/// A point, and whether the delay jumped since the point before.
#[derive(Clone, Copy, Debug)]
pub struct KeptPoint {
    pub point: DelayPoint,
    pub after_jump: bool,
    /// The jump is known from elsewhere, whatever the points say.
    is_forced: bool,
}

/// A jump in the delay. It is negative if the second recording lost audio, positive if the first did.
#[derive(Clone, Copy, Debug)]
pub struct Jump {
    pub size: Seconds,
    pub error: Seconds,
    /// The clocks' relation at the last point before it, and at the first point after.
    pub before: Link,
    pub after: Link,
    /// On the first recording: a stretch that surely holds it.
    pub bracket: Span,
}

/// The points that can be believed, with the jumps between them.
pub struct DriftFit {
    pub kept: Vec<KeptPoint>,
    pub noise: ClockNoise,
    /// The rough pace, against which leads are counted.
    pub pace: f64,
    /// On the first recording: where a loud sound kept another delay for long. It was taken for another
    /// source, but might have been two equal losses.
    pub contested: Vec<Span>,
}

#[derive(Clone, Copy, PartialEq)]
enum Revision {
    AddJump,
    RemoveJump,
    RemovePoint,
}

impl DriftFit {
    /// `is_broken` says whether a jump of any size, even a fraction, must be allowed between two points.
    pub fn new(
        points: Vec<DelayPoint>,
        pace: f64,
        is_broken: impl Fn(&DelayPoint, &DelayPoint) -> bool,
    ) -> Self {
        let (points, contested) = without_false_delays(points, pace);
        let kept = |(index, &point): (usize, &DelayPoint)| {
            let before = index.checked_sub(1).map(|before| &points[before]);
            let is_forced = before.is_some_and(|before| is_broken(before, &point));
            KeptPoint {
                point,
                after_jump: is_forced || before.is_some_and(|before| !are_linked(before, &point, pace)),
                is_forced,
            }
        };
        let mut fit = Self {
            kept: points.iter().enumerate().map(kept).collect(),
            noise: ClockNoise::TYPICAL,
            pace,
            contested,
        };
        for _ in 0..2 {
            fit.noise = ClockNoise::likeliest(&fit.epochs().0);
            for _ in 0..MAX_ROUNDS {
                if !fit.improve() && !fit.leave_out_other_sources() {
                    break;
                }
            }
        }
        fit
    }

    /// The points as the smoother takes them, and the lead that was taken off each to keep jumps small.
    pub fn epochs(&self) -> (Vec<Epoch>, Vec<f64>) {
        let (mut base, mut previous) = (0.0, 0.0);
        let epoch = |(index, kept): (usize, &KeptPoint)| {
            let lead = lead_of(&kept.point, self.pace);
            if kept.after_jump || index == 0 {
                base += lead - previous;
            }
            previous = lead;
            let measured =
                Some(Estimate { value: lead - base, error: kept.point.error.0 * SAMPLES_PER_SECOND });
            (Epoch { time: kept.point.first.0, measured, after_jump: kept.after_jump }, base)
        };
        self.kept.iter().enumerate().map(epoch).unzip()
    }

    /// The relation of the recordings at an epoch.
    pub fn link(&self, epoch: &Epoch, base: f64, smoothed: &Smoothed) -> Link {
        let second = Seconds(epoch.time * self.pace + (base + smoothed.lead.value) / SAMPLES_PER_SECOND);
        Link { first: Seconds(epoch.time), second, pace: self.pace + smoothed.rate / SAMPLES_PER_SECOND }
    }

    pub fn jumps(&self) -> Vec<Jump> {
        let (mut epochs, bases) = self.epochs();
        let places: Vec<usize> = (1..self.kept.len()).filter(|&index| self.kept[index].after_jump).collect();
        // The block that holds a small jump measures something in between, so it must not size it.
        let is_long_run = |from: usize| {
            (from + 1..from + 4).all(|index| self.kept.get(index).is_some_and(|kept| !kept.after_jump))
        };
        for &index in &places {
            if index.checked_sub(4).is_some_and(is_long_run) {
                epochs[index - 1].measured = None;
            }
            if is_long_run(index) {
                epochs[index].measured = None;
            }
        }
        let smoothed = smooth(&epochs, self.noise);
        let link = |index: usize| self.link(&epochs[index], bases[index], &smoothed[index]);
        let jump = |index: usize| {
            let size = smoothed[index].jump.value + bases[index] - bases[index - 1];
            let (first, last) =
                (self.decisive((0..index).rev(), size), self.decisive(index..self.kept.len(), size));
            Jump {
                size: Seconds(size / SAMPLES_PER_SECOND),
                error: Seconds(smoothed[index].jump.error / SAMPLES_PER_SECOND),
                before: link(index - 1),
                after: link(index),
                bracket: Span::new(first.block(first.first).start, last.block(last.first).end),
            }
        };
        places.into_iter().map(jump).collect()
    }

    /// Going away from a jump: the point by which the evidence for this side is overwhelming.
    fn decisive(&self, indices: impl Iterator<Item = usize>, size: f64) -> DelayPoint {
        let (mut reached, mut evidence): (Option<usize>, f64) = (None, 0.0);
        for index in indices {
            if let Some(last) = reached {
                if self.kept[index.max(last)].after_jump || evidence > 4.0 * JUMP_LOG_ODDS {
                    break;
                }
                evidence += (size / (self.kept[index].point.error.0 * SAMPLES_PER_SECOND)).powi(2);
            }
            reached = Some(index);
        }
        self.kept[reached.unwrap_or(0)].point
    }

    /// Makes the changes that the smoother's tests call for most loudly. Returns whether there were any.
    fn improve(&mut self) -> bool {
        let (epochs, bases) = self.epochs();
        let mut wanted: Vec<(f64, usize, Revision)> = Vec::new();
        for (index, (kept, smoothed)) in self.kept.iter().zip(smooth(&epochs, self.noise)).enumerate() {
            // At either end of a run the two tests are one; a lone point is likelier wrong than a jump.
            if smoothed.outlier > OUTLIER_SIGNIFICANCE {
                wanted.push((1.1 * smoothed.outlier, index, Revision::RemovePoint));
            }
            let Some(before) = index.checked_sub(1) else { continue };
            let jump =
                Estimate { value: smoothed.jump.value + bases[index] - bases[before], ..smoothed.jump };
            if !kept.after_jump && log_odds(jump) > JUMP_LOG_ODDS {
                wanted.push((jump.significance(), index, Revision::AddJump));
            } else if kept.after_jump && !kept.is_forced && log_odds(jump) < 0.9 * JUMP_LOG_ODDS {
                wanted.push((1.0 / (1.0 + jump.significance()), index, Revision::RemoveJump));
            }
        }
        wanted.sort_by(|a, b| b.0.total_cmp(&a.0));
        let loudest = wanted.first().map_or(0.0, |change| change.0);
        let mut chosen: Vec<(usize, Revision)> = Vec::new();
        for (_, index, change) in wanted.into_iter().take_while(|change| change.0 >= loudest / 2.0) {
            let apart = |other: usize| (self.kept[other].point.first - self.kept[index].point.first).0.abs();
            if chosen.iter().all(|&(other, _)| apart(other) > INFLUENCE.0) {
                chosen.push((index, change));
            }
        }
        chosen.sort_by_key(|&(index, _)| std::cmp::Reverse(index));
        chosen.iter().for_each(|&(index, change)| self.apply(index, change));
        !chosen.is_empty()
    }

    /// Returns whether there were any.
    fn leave_out_other_sources(&mut self) -> bool {
        let runs = self.kept.chunk_by(|_, next| !next.after_jump);
        let runs: Vec<Vec<DelayPoint>> =
            runs.map(|run| run.iter().map(|kept| kept.point).collect()).collect();
        let sizes: Vec<Seconds> = self.jumps().iter().map(|jump| jump.size).collect();
        let (unwanted, contested) = other_sources(&runs, &sizes);
        let flags: Vec<bool> =
            runs.iter().zip(&unwanted).flat_map(|(run, &unwanted)| vec![unwanted; run.len()]).collect();
        self.contested.extend(contested);
        (0..flags.len())
            .rev()
            .filter(|&index| flags[index])
            .for_each(|index| self.apply(index, Revision::RemovePoint));
        unwanted.contains(&true)
    }

    fn apply(&mut self, index: usize, change: Revision) {
        if change != Revision::RemovePoint {
            self.kept[index].after_jump = change == Revision::AddJump;
            return;
        }
        let removed = self.kept.remove(index);
        if let Some(next) = self.kept.get_mut(index) {
            next.after_jump = index > 0 && (next.after_jump || removed.after_jump);
            next.is_forced = index > 0 && (next.is_forced || removed.is_forced);
        }
    }
}

/// The log of the odds of the nearest whole number of samples against zero.
fn log_odds(jump: Estimate) -> f64 {
    (jump.value.powi(2) - (jump.value - jump.value.round()).powi(2)) / (2.0 * jump.error.powi(2))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn points(lead: impl Fn(usize) -> f64) -> Vec<DelayPoint> {
        let point = |index: usize| {
            let (first, ripple) = (index as f64 / 2.0, 0.03 * (index as f64 * 2.4).sin());
            let second = Seconds(first * 1.0001 + (lead(index) + ripple) / SAMPLES_PER_SECOND);
            DelayPoint {
                first: Seconds(first),
                second,
                error: Seconds(0.03 / SAMPLES_PER_SECOND),
                lead_in: Seconds(0.25),
                loudness: 1.0,
                is_burst: index.is_multiple_of(60),
            }
        };
        (0..200).map(point).collect()
    }

    fn jump_sizes(points: Vec<DelayPoint>) -> Vec<f64> {
        let jumps = DriftFit::new(points, 1.000_102, |_, _| false).jumps();
        jumps.iter().map(|jump| (jump.size.0 * SAMPLES_PER_SECOND).round()).collect()
    }

    #[test]
    fn losses_on_either_side_are_sized_even_through_a_block_that_straddles_one() {
        let lead = |index| match index {
            0..50 => 0.0,
            50 => -0.5,
            51..100 => -1.0,
            100..150 => -449.0,
            _ => -417.0,
        };
        assert_eq!(jump_sizes(points(lead)), [-1.0, -448.0, 32.0]);
    }

    #[test]
    fn a_repeat_in_the_music_and_a_wrong_lobe_are_not_losses() {
        let lead = |index| match index {
            40..44 => 22_000.0,
            90 => 1.8,
            120 | 122 => -6.0,
            _ => 0.0,
        };
        assert_eq!(jump_sizes(points(lead)), [0.0; 0]);
    }

    #[test]
    fn a_quiet_sound_from_elsewhere_is_not_a_loss_even_beside_one() {
        let is_pause = |index: usize| matches!(index, 70..85 | 130..145);
        let mut points =
            points(|index| if is_pause(index) { 9.0 } else { 0.0 } - if index < 145 { 0.0 } else { 300.0 });
        (0..200).filter(|&index| is_pause(index)).for_each(|index| points[index].loudness = 0.01);
        assert_eq!(jump_sizes(points), [-300.0]);
    }

    #[test]
    fn two_losses_around_a_quiet_passage_are_both_kept() {
        let mut points = points(|index| match index {
            0..70 => 0.0,
            70..90 => -221.0,
            _ => -1621.0,
        });
        points[70..90].iter_mut().for_each(|point| point.loudness = 0.01);
        assert_eq!(jump_sizes(points), [-221.0, -1400.0]);
    }

    #[test]
    fn a_loud_sound_from_elsewhere_is_not_a_loss_but_is_not_vouched_for() {
        let fit = DriftFit::new(
            points(|index| if (70..100).contains(&index) { 40.0 } else { 0.0 }),
            1.0001,
            |_, _| false,
        );
        assert!(fit.jumps().is_empty());
        assert_eq!(
            fit.contested.iter().map(|span| span.map(|time| time.0.round())).collect::<Vec<_>>(),
            [Span::new(35.0, 50.0)]
        );
    }

    #[test]
    fn audio_between_two_equal_losses_in_quick_succession_is_not_vouched_for() {
        let fit = DriftFit::new(
            points(|index| if (70..75).contains(&index) { -256.0 } else { 0.0 }),
            1.0001,
            |_, _| false,
        );
        assert_eq!(fit.contested, [Span::new(Seconds(34.5), Seconds(37.5))]);
    }

    #[test]
    fn two_recorders_that_each_lose_one_buffer_are_both_charged() {
        assert_eq!(
            jump_sizes(points(|index| if (70..100).contains(&index) { -512.0 } else { 0.0 })),
            [-512.0, 512.0]
        );
    }
}
