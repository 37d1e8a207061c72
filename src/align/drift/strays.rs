//! Measurements that leave the track too briefly to be judged: chance peaks, repeats in the music,
//! and passing sounds from other directions.

use super::scales::{FARTHEST_PATH, NEAR_PATH, SAMPLES_PER_SECOND};
use crate::align::delay::DelayPoint;
use crate::dsp::median;
use crate::units::{Seconds, Span};

/// Neighbours that differ by more than this, beyond their errors and any drift, have a jump between them.
const OBVIOUS_JUMP_SAMPLES: f64 = 2.5;
const PACE_SLACK: f64 = 15e-6;
/// Music can match an earlier beat of itself for this long.
const LONGEST_EXCURSION: Seconds = Seconds(4.0);

/// A stretch in which the sound had another delay. It may lie between two equal losses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stray {
    /// On the first recording.
    pub span: Span,
    /// How far off it was.
    pub size: Seconds,
}

/// How far the second recording is ahead of `pace`, in samples.
pub fn lead_of(point: &DelayPoint, pace: f64) -> f64 {
    (point.second.0 - point.first.0 * pace) * SAMPLES_PER_SECOND
}

/// Whether nothing but a small jump can lie between two points.
pub fn are_linked(before: &DelayPoint, after: &DelayPoint, pace: f64) -> bool {
    let slack = 4.0 * before.error.0.hypot(after.error.0) + PACE_SLACK * (after.first - before.first).0;
    (lead_of(after, pace) - lead_of(before, pace)).abs() < OBVIOUS_JUMP_SAMPLES + slack * SAMPLES_PER_SECOND
}

/// Leaves out lone points, and short runs that leave the track and come back towards it. Also
/// returns those of them that are neither faint nor the neighbouring lobe of a correlation.
pub fn without_strays(mut points: Vec<DelayPoint>, pace: f64) -> (Vec<DelayPoint>, Vec<Stray>) {
    // Where there are bursts only the speaker matters. Elsewhere a short run may be a talker's turn.
    let has_bursts = points.iter().any(|point| point.is_burst);
    let usual = median(points.iter().map(|point| point.loudness)).unwrap_or(0.0);
    let mut strays = Vec::new();
    loop {
        let runs: Vec<&[DelayPoint]> = points.chunk_by(|a, b| are_linked(a, b, pace)).collect();
        let step_into = |run: usize| {
            let step = lead_of(&runs[run][0], pace) - lead_of(&runs[run - 1][runs[run - 1].len() - 1], pace);
            step / SAMPLES_PER_SECOND
        };
        let excursion = |index: usize| {
            let is_inner = index > 0 && index + 1 < runs.len();
            (is_inner && step_into(index) * step_into(index + 1) < 0.0)
                .then(|| Seconds(step_into(index).abs().min(step_into(index + 1).abs())))
        };
        let is_stray = |index: usize| {
            let run = runs[index];
            let is_short = run[run.len() - 1].first - run[0].first < LONGEST_EXCURSION;
            let is_no_turn = |size| has_bursts || run.len() == 2 || size > FARTHEST_PATH;
            run.len() == 1 || (is_short && excursion(index).is_some_and(is_no_turn))
        };
        // The shortest go first, since a true run between two false ones also seems to turn back.
        let Some(shortest) =
            (0..runs.len()).filter(|&index| is_stray(index)).map(|index| runs[index].len()).min()
        else {
            return (points, strays);
        };
        let mut was_removed = false;
        let mut keep = |&index: &usize| {
            was_removed = !was_removed && runs[index].len() == shortest && is_stray(index);
            let is_telling = |size: &Seconds| match (shortest > 1, *size > NEAR_PATH) {
                (true, true) => true,
                (false, false) => false,
                _ => !has_bursts && !DelayPoint::are_faint(runs[index], usual),
            };
            if was_removed && let Some(size) = excursion(index).filter(is_telling) {
                let before = runs[index - 1];
                strays.push(Stray {
                    span: Span::new(before[before.len() - 1].first, runs[index + 1][0].first),
                    size,
                });
            }
            !was_removed
        };
        points = (0..runs.len()).filter(&mut keep).flat_map(|index| runs[index].iter().copied()).collect();
    }
}
