//! Taking the sound's paths out of the delays, so that the clock is what is left.
//!
//! A clock never jumps. So it is carried through every jump that is no recorder's edit, and the size
//! of that jump is charged to the path. Whenever the delay comes back to an earlier one, the same
//! source is taken to be back, which keeps the errors of the sizes from adding up.

use super::fit::{DriftFit, Jump, KeptPoint};
use super::scales::{IN_STEP, SAMPLES_PER_SECOND, SWAY};
use crate::dsp::Estimate;
use crate::units::{Seconds, Span};

/// Delays that differ by less than this and their errors are the same.
const SAME_DELAY: Seconds = Seconds(0.5 / SAMPLES_PER_SECOND);
/// A source that is restless from second to second strays about so many times as far in the long run.
const ROAM_PER_SWAY: f64 = 10.0;
/// How many runs back a returning source is looked for.
pub const REMEMBERED_RUNS: usize = 8;

/// What a jump is to the time map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JumpKind {
    /// A recorder's doing, which the map follows.
    Edit,
    /// The source moved.
    Moved,
    /// Another source took over, so far off that a loss could be hiding in the jump.
    OtherSource,
    /// A loss or a change of path.
    Unknown,
}

/// The points between two jumps.
struct Run<'a> {
    points: &'a [KeptPoint],
    /// Its path's delay less the first run's, in seconds, and the variance of that.
    level: f64,
    variance: f64,
    /// The first run that had this delay.
    source: usize,
    /// Runs of one group have no loss between them.
    group: usize,
}

/// The clock alone, and what the paths leave in doubt.
pub struct Paths {
    /// With the delays of the source that was heard longest.
    pub clock: DriftFit,
    /// For each of its points, the error of the path that was taken off.
    pub errors: Vec<Seconds>,
    /// On the first recording: what may be out of step.
    pub unvouched: Vec<Span>,
    /// By how much the sound is out of step, RMS, because it came from elsewhere.
    pub spread: Seconds,
    /// How far the path may have changed too slowly to be told from drift.
    pub unseen_move: Seconds,
    /// Whether the sources are so many that none stands for the scene.
    pub are_scattered: bool,
}

impl Paths {
    pub fn trace(fit: &DriftFit, kind_of: impl Fn(&Jump) -> JumpKind) -> Self {
        let jumps: Vec<(Jump, JumpKind)> =
            fit.jumps().into_iter().map(|jump| (jump, kind_of(&jump))).collect();
        let runs = runs(fit, &jumps);
        let heaviest = |part: fn(&Run) -> usize, among: Option<usize>| {
            let mut weights = vec![(0, 0); runs.len()];
            for run in runs.iter().filter(|run| among.is_none_or(|group| run.group == group)) {
                weights[part(run)].0 += run.points.iter().filter(|kept| kept.point.is_burst).count();
                weights[part(run)].1 += run.points.len();
            }
            (0..runs.len()).rev().max_by_key(|&index| weights[index]).unwrap_or(0)
        };
        let group = heaviest(|run| run.group, None);
        let source = heaviest(|run| run.source, Some(group));
        let (home, home_variance) = runs.get(source).map_or((0.0, 0.0), |run| (run.level, run.variance));

        let (mut kept, mut errors, mut unvouched) = (Vec::new(), Vec::new(), Vec::new());
        let (mut count, mut squares) = (0.0, 0.0);
        for (index, run) in runs.iter().enumerate() {
            let beside = [index.checked_sub(1).map(|before| &jumps[before]), jumps.get(index)];
            let is_path = beside.map(|jump| jump.is_some_and(|jump| jump.1 != JumpKind::Edit));
            // The block that holds a small jump measures something in between.
            let [head, tail] = is_path.map(|is_path| usize::from(is_path && run.points.len() > 3));
            for (place, own) in run.points[head..run.points.len() - tail].iter().enumerate() {
                let mut own = *own;
                own.point.second = own.point.second - Seconds(run.level - home);
                own.after_jump &= !(place == 0 && is_path[0]);
                kept.push(own);
                errors.push(Seconds((run.variance - home_variance).abs().sqrt()));
            }
            if run.group != group {
                let [start, end] = [f64::NEG_INFINITY, f64::INFINITY].map(Seconds);
                let start = beside[0].map_or(start, |jump| jump.0.bracket.start);
                unvouched.push(Span::new(start, beside[1].map_or(end, |jump| jump.0.bracket.end)));
            }
            if run.group == group || beside.iter().flatten().any(|jump| jump.1 == JumpKind::OtherSource) {
                let own = run.points.len() as f64;
                (count, squares) = (count + own, squares + own * (run.level - home).powi(2));
            }
        }
        let vouched = || runs.iter().filter(|run| run.group == group);
        let reach = vouched().map(|run| (run.level - home).abs()).fold(0.0, f64::max);
        let is_a_known_source = |size: Seconds| reach > IN_STEP.0 && size.0 < reach + SWAY.0;
        unvouched
            .extend(fit.strays.iter().filter(|stray| !is_a_known_source(stray.size)).map(|stray| stray.span));
        let is_minority = 2 * vouched().map(|run| run.points.len()).sum::<usize>() < fit.kept.len();
        let sway = fit.noise.sway().unwrap_or(0.0) / SAMPLES_PER_SECOND;
        Self {
            clock: DriftFit { kept, noise: fit.noise, pace: fit.pace, strays: Vec::new() },
            errors,
            unvouched,
            spread: Seconds((squares / (count + f64::MIN_POSITIVE)).sqrt().hypot(sway)),
            unseen_move: Seconds(SWAY.0.min(ROAM_PER_SWAY * sway)),
            are_scattered: is_minority && jumps.iter().any(|jump| jump.1 == JumpKind::OtherSource),
        }
    }
}

/// Whether a difference of delays, in seconds, is none.
pub fn is_same_delay(difference: Estimate) -> bool {
    difference.value.abs() < SAME_DELAY.0 + 3.0 * difference.error
}

fn runs<'a>(fit: &'a DriftFit, jumps: &[(Jump, JumpKind)]) -> Vec<Run<'a>> {
    let sources_move = jumps.iter().any(|jump| matches!(jump.1, JumpKind::Moved | JumpKind::OtherSource));
    let mut runs: Vec<Run> = Vec::new();
    let join = |runs: &mut [Run], one: usize, other: usize| {
        let (from, to) = (runs[one].group, runs[other].group);
        runs.iter_mut().filter(|run| run.group == from).for_each(|run| run.group = to);
    };
    for (index, points) in fit.runs().enumerate() {
        runs.push(Run { points, level: 0.0, variance: 0.0, source: index, group: index });
        let Some(before) = index.checked_sub(1) else { continue };
        let (jump, kind) = jumps[before];
        let Run { level, variance, source, .. } = runs[before];
        let (level, variance, source) = match kind {
            JumpKind::Edit => (level, variance, source),
            _ => (level + jump.size.0, variance + jump.error.0.powi(2), index),
        };
        let apart = |earlier: &Run| Estimate {
            value: level - earlier.level,
            error: (variance - earlier.variance).abs().sqrt(),
        };
        let earlier = || (index.saturating_sub(REMEMBERED_RUNS)..before).rev();
        let same = earlier().find(|&earlier| kind != JumpKind::Edit && is_same_delay(apart(&runs[earlier])));
        let is_near =
            |earlier: &usize| kind == JumpKind::OtherSource && apart(&runs[*earlier]).value.abs() < SWAY.0;
        let returns_to = same.or_else(|| earlier().find(is_near));
        (runs[index].level, runs[index].variance, runs[index].source) = same
            .map_or((level, variance, source), |same| {
                (runs[same].level, runs[same].variance, runs[same].source)
            });

        let harmless = if sources_move { SWAY } else { IN_STEP };
        if matches!(kind, JumpKind::Edit | JumpKind::Moved) || jump.size.0.abs() < harmless.0 {
            join(&mut runs, index, before);
        }
        if let Some(earlier) = returns_to {
            join(&mut runs, index, earlier);
            // The first source is back in step, so nothing was lost when the others came and went.
            for between in (earlier..index).filter(|&between| jumps[between].1 == JumpKind::OtherSource) {
                join(&mut runs, between + 1, between);
            }
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::super::fit::tests::points;
    use super::*;

    fn trace(lead: impl Fn(usize) -> f64, kind: JumpKind) -> Paths {
        let points = points(lead)
            .into_iter()
            .map(|point| crate::align::delay::DelayPoint { is_burst: false, ..point });
        Paths::trace(&DriftFit::new(points.collect(), 1.0001, |_, _| false), |_| kind)
    }

    fn is_vouched(paths: &Paths, time: f64) -> bool {
        !paths.unvouched.iter().any(|span| span.contains(Seconds(time)))
    }

    #[test]
    fn talkers_who_take_turns_leave_one_clock_and_their_spread() {
        let paths = trace(|index| if index % 30 < 20 { 0.0 } else { 280.0 }, JumpKind::OtherSource);
        assert!(paths.clock.jumps().is_empty() && paths.unvouched.is_empty());
        assert!(
            (paths.spread.0 * SAMPLES_PER_SECOND - 280.0 * 0.3f64.sqrt()).abs() < 3.0,
            "{}",
            paths.spread.0
        );
    }

    #[test]
    fn the_lesser_side_of_a_jump_that_could_be_a_loss_is_not_vouched_for() {
        for kind in [JumpKind::Unknown, JumpKind::OtherSource] {
            let paths = trace(|index| if index < 60 { 300.0 } else { 0.0 }, kind);
            assert_eq!([10.0, 60.0].map(|time| is_vouched(&paths, time)), [false, true]);
        }
        let paths = trace(|index| if (70..100).contains(&index) { -64.0 } else { 0.0 }, JumpKind::Unknown);
        assert_eq!([10.0, 40.0, 70.0].map(|time| is_vouched(&paths, time)), [true, false, true]);
    }
}
