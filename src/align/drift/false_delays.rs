//! Measurements that are not of the speaker: chance peaks, repeats in the music, and sounds from
//! other directions, which reach the two recorders with a delay of their own.

use crate::align::delay::DelayPoint;
use crate::dsp::median;
use crate::units::{SampleRate, Seconds, Span};

/// Leads are counted in samples at 48 kHz, whatever the recordings' rates.
pub const SAMPLES_PER_SECOND: f64 = SampleRate::STANDARD.0 as f64;
/// Neighbours that differ by more than this, beyond their errors and any drift, have a jump between them.
const OBVIOUS_JUMP_SAMPLES: f64 = 2.5;
const PACE_SLACK: f64 = 15e-6;
/// A run that leaves the track and comes back within this time is repeated music, not two losses.
const LONGEST_EXCURSION: Seconds = Seconds(4.0);
/// Another direction changes the delay by no more than this: 1.7 m between the recorders.
const ACOUSTIC_RANGE: Seconds = Seconds(0.005);
/// A run 12 dB below the usual is a pause in the programme.
const QUIET_SHARE: f64 = 0.06;
/// Delays this close are the same: half a sample.
const SAME_DELAY: Seconds = Seconds(1e-5);
/// How many runs an excursion may hold.
const EXCURSION_RUNS: usize = 8;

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
/// returns where such a run was too far off for another sound, and so may lie between two losses.
pub fn without_false_delays(mut points: Vec<DelayPoint>, pace: f64) -> (Vec<DelayPoint>, Vec<Span>) {
    let mut contested = Vec::new();
    loop {
        let runs: Vec<&[DelayPoint]> = points.chunk_by(|a, b| are_linked(a, b, pace)).collect();
        let step_into = |run: usize| {
            lead_of(&runs[run][0], pace) - lead_of(&runs[run - 1][runs[run - 1].len() - 1], pace)
        };
        let is_false = |index: usize| {
            let run = runs[index];
            let is_short = run[run.len() - 1].first - run[0].first < LONGEST_EXCURSION;
            let turns_back =
                index > 0 && index + 1 < runs.len() && step_into(index) * step_into(index + 1) < 0.0;
            run.len() == 1 || (is_short && turns_back)
        };
        // The shortest go first, since a true run between two false ones also seems to turn back.
        let Some(shortest) =
            (0..runs.len()).filter(|&index| is_false(index)).map(|index| runs[index].len()).min()
        else {
            return (points, contested);
        };
        let mut was_removed = false;
        let mut keep = |&index: &usize| {
            was_removed = !was_removed && runs[index].len() == shortest && is_false(index);
            let is_far = || step_into(index).abs() > ACOUSTIC_RANGE.0 * SAMPLES_PER_SECOND;
            if was_removed && shortest > 1 && is_far() {
                let before = runs[index - 1];
                contested.push(Span::new(before[before.len() - 1].first, runs[index + 1][0].first));
            }
            !was_removed
        };
        points = (0..runs.len()).filter(&mut keep).flat_map(|index| runs[index].iter().copied()).collect();
    }
}

/// Which of the `runs`, with `jumps` between them, measure something other than the speaker; and
/// where that is in doubt.
pub fn other_sources(runs: &[Vec<DelayPoint>], jumps: &[Seconds]) -> (Vec<bool>, Vec<Span>) {
    let is_proven = |run: usize| runs[run].iter().any(|point| point.is_burst);
    let loudness = |points: &mut dyn Iterator<Item = &DelayPoint>| {
        median(points.map(|point| point.loudness)).unwrap_or(0.0)
    };
    let usual = loudness(&mut runs.iter().flatten());
    let has_bursts = (0..runs.len()).any(is_proven);
    let is_pause = |run: usize| {
        let beside = &jumps[run.saturating_sub(1)..jumps.len().min(run + 1)];
        let is_near = beside.iter().any(|jump| jump.0.abs() < ACOUSTIC_RANGE.0);
        // Jumps that go the same way are losses of one recorder, however quiet the passage between.
        // Where there are bursts, nothing before or after the playback was measured.
        let is_excursion = match beside {
            [into, out] => into.0 * out.0 < 0.0,
            _ => !has_bursts,
        };
        is_near && is_excursion && !is_proven(run) && loudness(&mut runs[run].iter()) < QUIET_SHARE * usual
    };
    let mut unwanted: Vec<bool> = (0..runs.len()).map(is_pause).collect();
    if unwanted.contains(&true) {
        return (unwanted, Vec::new());
    }

    // Of an excursion and the two runs that it parts, the side that is neither proven nor longer goes.
    let size = |group: &[usize]| group.iter().map(|&run| runs[run].len()).sum::<usize>();
    let weight = |group: &[usize]| (group.iter().any(|&run| is_proven(run)), size(group));
    let excursion = |from: usize| {
        let mut delay = Seconds(0.0);
        let returns = jumps[from..].iter().take(EXCURSION_RUNS).map_while(|&jump| {
            delay += jump;
            (delay.0.abs() < ACOUSTIC_RANGE.0).then_some(delay.0.abs() < SAME_DELAY.0)
        });
        let to = from + 1 + returns.enumerate().position(|(count, returns)| returns && count > 0)?;
        let (inside, outside): (Vec<usize>, _) = ((from + 1..to).collect(), vec![from, to]);
        let weaker = if weight(&inside) <= weight(&outside) { inside } else { outside };
        (!weight(&weaker).0).then_some((from..=to, weaker))
    };
    let mut excursions: Vec<_> = (0..jumps.len()).filter_map(excursion).collect();
    excursions.sort_by_key(|(_, weaker)| size(weaker));
    for (involved, weaker) in excursions {
        if !unwanted[involved].contains(&true) {
            weaker.into_iter().for_each(|run| unwanted[run] = true);
        }
    }
    let span = |run: &[DelayPoint]| {
        Span::new(run[0].first - Seconds(0.25), run[run.len() - 1].first + Seconds(0.25))
    };
    let removed = runs.iter().zip(&unwanted).filter(|(_, unwanted)| **unwanted).map(|(run, _)| span(run));
    let contested = removed.filter(|span| span.length() > LONGEST_EXCURSION).collect();
    (unwanted, contested)
}
