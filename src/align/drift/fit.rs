//! Telling a smooth clock, its bends, its jumps and false measurements apart.

use super::scales::{SAMPLES_PER_SECOND, SWAY};
use super::strays::{Stray, are_linked, lead_of, without_strays};
use crate::align::delay::DelayPoint;
use crate::align::recording::Link;
use crate::dsp::{ClockNoise, Epoch, Estimate, Smoothed, USUAL_BEND, smooth};
use crate::units::{Seconds, Span};

/// The log of the odds that a jump of a whole number of samples needs against none.
const JUMP_LOG_ODDS: f64 = 12.0;
/// The same for a step of the rate, which moving air can mimic for a few seconds.
const BEND_LOG_ODDS: f64 = 16.0;
/// A rate that is over sooner than this was a moving source's, not a clock's.
const LONGEST_MOVE: Seconds = Seconds(10.0);
/// Nothing moves more slowly than 2 cm/s, except briefly, as the microphones on a turning head do.
const SLOWEST_MOVE: f64 = 0.02 / 343.0;
const LONGEST_TURN: Seconds = Seconds(4.5);
/// Fewer points between two small jumps are no place of rest, but part of one move.
const LEAST_REST: usize = 3;
const OUTLIER_SIGNIFICANCE: f64 = 5.0;
/// A jump also raises the suspicion on its neighbours, so only one change is made within this time.
const INFLUENCE: Seconds = Seconds(20.0);
/// Each jump or bend that is found lowers the noise, in which the next may then be seen.
const NOISE_ROUNDS: usize = 4;
const MAX_ROUNDS: usize = 100;

/// A point, and whether the delay jumped since the point before.
#[derive(Clone, Copy, Debug)]
pub struct KeptPoint {
    pub point: DelayPoint,
    pub after_jump: bool,
    /// Whether its rate stepped since then.
    after_bend: bool,
    /// The jump is known from elsewhere, whatever the points say.
    is_forced: bool,
}

/// A jump in the delay. It is negative if the second recording is short of frames, positive if the first is.
#[derive(Clone, Copy, Debug)]
pub struct Jump {
    pub size: Seconds,
    pub error: Seconds,
    /// The clocks' relation at the last point before it, and at the first point after.
    pub before: Link,
    pub after: Link,
    /// On the first recording: a stretch that surely holds it.
    pub bracket: Span,
    /// The polarity at the points before and after it.
    pub are_inverted: [bool; 2],
}

impl Jump {
    /// The recording that is short of frames: 0 for the first, 1 for the second.
    pub fn short(&self) -> usize {
        usize::from(self.size.0 < 0.0)
    }

    /// From the point before to the point after, on the first recording.
    pub fn between(&self) -> Span {
        self.between_on(0)
    }

    /// The same on either recording.
    pub fn between_on(&self, side: usize) -> Span {
        let time = |link: Link| [link.first, link.second][side];
        Span::new(time(self.before), time(self.after))
    }
}

/// The points that can be believed, with the jumps between them.
#[derive(Clone)]
pub struct DriftFit {
    pub kept: Vec<KeptPoint>,
    pub noise: ClockNoise,
    /// The rough pace, against which leads are counted.
    pub pace: f64,
    pub strays: Vec<Stray>,
}

#[derive(Clone, Copy, PartialEq)]
enum Revision {
    AddJump,
    RemoveJump,
    AddBend,
    RemoveBend,
    RemovePoint,
}

impl DriftFit {
    /// `is_broken` says whether a jump of any size, even a fraction, must be allowed between two points.
    pub fn new(
        points: Vec<DelayPoint>,
        pace: f64,
        is_broken: impl Fn(&DelayPoint, &DelayPoint) -> bool,
    ) -> Self {
        let (points, strays) = without_strays(points, pace);
        let kept = |(index, &point): (usize, &DelayPoint)| {
            let before = index.checked_sub(1).map(|before| &points[before]);
            let is_forced = before.is_some_and(|before| is_broken(before, &point));
            KeptPoint {
                point,
                after_jump: is_forced || before.is_some_and(|before| !are_linked(before, &point, pace)),
                after_bend: false,
                is_forced,
            }
        };
        let mut fit = Self {
            kept: points.iter().enumerate().map(kept).collect(),
            noise: ClockNoise::TYPICAL,
            pace,
            strays,
        };
        let mut eager = fit.clone();
        fit.settle();
        if fit.noise.sway().is_some() {
            // A few moves can pass for noise and hide in it. They did if all is still without them.
            eager.revise();
            eager.settle();
            if eager.noise.is_still() && 2 * eager.kept.len() > fit.kept.len() {
                fit = eager;
            }
        }
        fit
    }

    /// Sizes the noise and revises the fit, in turn, until neither changes.
    fn settle(&mut self) {
        for _ in 0..NOISE_ROUNDS {
            let noise = ClockNoise::likeliest(&self.epochs().0);
            let is_as_before =
                std::mem::replace(&mut self.noise, noise) == noise && noise != ClockNoise::TYPICAL;
            if is_as_before || !self.revise() {
                break;
            }
        }
    }

    /// Makes all the changes that the present noise calls for. Returns whether there were any.
    fn revise(&mut self) -> bool {
        (0..MAX_ROUNDS).take_while(|_| self.improve() || self.leave_out_moves()).count() > 0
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
            let KeptPoint { point, after_jump, after_bend, .. } = *kept;
            (Epoch { time: point.first.0, measured, after_jump, after_bend }, base)
        };
        self.kept.iter().enumerate().map(epoch).unzip()
    }

    /// The relation of the recordings at an epoch.
    pub fn link(&self, epoch: &Epoch, base: f64, smoothed: &Smoothed) -> Link {
        let second = Seconds(epoch.time * self.pace + (base + smoothed.lead.value) / SAMPLES_PER_SECOND);
        Link { first: Seconds(epoch.time), second, pace: self.pace + smoothed.rate / SAMPLES_PER_SECOND }
    }

    /// The relation of the recordings at each point.
    pub fn links(&self) -> Vec<Link> {
        let (epochs, bases) = self.epochs();
        let smoothed = smooth(&epochs, self.noise);
        (0..epochs.len()).map(|index| self.link(&epochs[index], bases[index], &smoothed[index])).collect()
    }

    /// The points from one jump to the next.
    pub fn runs(&self) -> impl Iterator<Item = &[KeptPoint]> {
        self.kept.chunk_by(|_, next| !next.after_jump)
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
                are_inverted: [index - 1, index].map(|index| self.kept[index].point.is_inverted),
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
            let (bend, odds) = (smoothed.bend, bend_log_odds(smoothed.bend));
            if !kept.after_bend && odds > BEND_LOG_ODDS {
                wanted.push((bend.significance(), index, Revision::AddBend));
            } else if kept.after_bend && odds < 0.9 * BEND_LOG_ODDS {
                wanted.push((1.0 / (1.0 + bend.significance()), index, Revision::RemoveBend));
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

    /// While a source moves, its delay bends away and back, or climbs in small jumps. Such points
    /// say nothing of the clock, and one jump takes their place. Returns whether there were any.
    fn leave_out_moves(&mut self) -> bool {
        let (links, kept) = (self.links(), &self.kept);
        let is_small = |index: usize| {
            kept[index].after_jump
                && !kept[index].is_forced
                && links[index - 1].step_to(&links[index]).0.abs() < SWAY.0
        };
        let events: Vec<usize> =
            (1..kept.len()).filter(|&index| kept[index].after_bend || is_small(index)).collect();
        let is_a_move = |start: usize, end: usize| {
            let departure = |index: usize| (links[index].pace - links[start - 1].pace).abs();
            let is_bent = [start, end].iter().any(|&index| kept[index].after_bend);
            let speed = (start..end).map(departure).fold(0.0, f64::max);
            let is_brief = kept[end].point.first - kept[start].point.first < LONGEST_TURN;
            let is_over = departure(end) < 0.3 * speed && (is_brief || speed > SLOWEST_MOVE);
            let is_small_all_along = (start..=end).all(|index| !kept[index].after_jump || is_small(index));
            is_small_all_along && if is_bent { is_over } else { end - start < LEAST_REST }
        };
        let mut moves: Vec<std::ops::Range<usize>> = Vec::new();
        for (place, &start) in events.iter().enumerate() {
            let is_soon = |end: &&usize| kept[**end].point.first - kept[start].point.first < LONGEST_MOVE;
            let end =
                events[place + 1..].iter().take_while(is_soon).filter(|&&end| is_a_move(start, end)).last();
            match (end, moves.last_mut()) {
                (Some(&end), Some(last)) if start <= last.end => last.end = last.end.max(end),
                (Some(&end), _) => moves.push(start..end),
                (None, _) => {}
            }
        }
        for points in moves.iter().rev() {
            self.kept.drain(points.clone());
            (self.kept[points.start].after_jump, self.kept[points.start].after_bend) = (true, false);
        }
        !moves.is_empty()
    }

    fn apply(&mut self, index: usize, change: Revision) {
        match change {
            Revision::AddJump | Revision::RemoveJump => {
                self.kept[index].after_jump = change == Revision::AddJump
            }
            Revision::AddBend | Revision::RemoveBend => {
                self.kept[index].after_bend = change == Revision::AddBend
            }
            Revision::RemovePoint => {
                let removed = self.kept.remove(index);
                if let Some(next) = self.kept.get_mut(index) {
                    next.after_jump = index > 0 && (next.after_jump || removed.after_jump);
                    next.after_bend = index > 0 && (next.after_bend || removed.after_bend);
                    next.is_forced = index > 0 && (next.is_forced || removed.is_forced);
                }
            }
        }
    }
}

/// The log of the odds of a bend of the usual size against none.
fn bend_log_odds(bend: Estimate) -> f64 {
    let spread = 1.0 + (USUAL_BEND / bend.error).powi(2);
    (bend.significance().powi(2) * (1.0 - spread.recip()) - spread.ln()) / 2.0
}

/// The log of the odds of the nearest whole number of samples against zero.
fn log_odds(jump: Estimate) -> f64 {
    (jump.value.powi(2) - (jump.value - jump.value.round()).powi(2)) / (2.0 * jump.error.powi(2))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn points(lead: impl Fn(usize) -> f64) -> Vec<DelayPoint> {
        let point = |index: usize| {
            let (first, ripple) = (index as f64 / 2.0, 0.03 * (index as f64 * 2.4).sin());
            let second = Seconds(first * 1.0001 + (lead(index) + ripple) / SAMPLES_PER_SECOND);
            let point = DelayPoint::at(Seconds(first), second, Seconds(0.03 / SAMPLES_PER_SECOND));
            DelayPoint { is_burst: index.is_multiple_of(60), ..point }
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
    fn a_step_of_the_rate_is_no_jump() {
        for step in [0.1, 0.6, -1.5] {
            assert_eq!(jump_sizes(points(|index| step * (index.clamp(60, 130) as f64))), [0.0; 0], "{step}");
        }
    }

    #[test]
    fn a_rate_that_steps_back_after_some_seconds_is_no_move() {
        assert_eq!(jump_sizes(points(|index| 0.6 * (index.clamp(60, 76) as f64))), [0.0; 0]);
    }

    #[test]
    fn a_slow_move_is_one_jump_and_leaves_the_rate_alone() {
        for (blocks, size) in [(3, 9.0), (6, 9.0), (12, 24.0)] {
            let moved = |index: usize| size * (index.clamp(80, 80 + blocks) - 80) as f64 / blocks as f64;
            assert_eq!(jump_sizes(points(moved)), [size], "over {blocks} blocks");
        }
    }

    #[test]
    fn audio_between_two_equal_losses_in_quick_succession_is_a_stray() {
        let fit = DriftFit::new(
            points(|index| if (70..75).contains(&index) { -256.0 } else { 0.0 }),
            1.0001,
            |_, _| false,
        );
        assert!(matches!(fit.strays[..], [stray] if stray.span == Span::new(Seconds(34.5), Seconds(37.5))));
    }
}
