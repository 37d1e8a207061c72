//! The longest stretch in which the wind keeps its direction.

use std::collections::VecDeque;
use std::ops::Range;

use super::tracks::Frame;
use crate::units::{Bearing, RelativeAngle};
use crate::wind::CALM;

/// Gusts swing the direction from second to second, so it is averaged over this many to each side.
const REACH_SECONDS: usize = 5;

/// The longest run of frames whose averaged direction stays within `tolerance_deg` of some middle,
/// and within as much of `around` if that is given. Calm has no direction, and ends a run.
pub fn longest(
    track: &[Frame],
    frames_per_second: usize,
    tolerance_deg: f64,
    around: Option<RelativeAngle>,
) -> Range<usize> {
    let near = |direction: &f64| {
        around.is_none_or(|around| {
            RelativeAngle::from_degrees(direction - around.degrees()).degrees().abs() <= tolerance_deg
        })
    };
    let (mut best, mut start, mut before) = (0..0, 0, 0.0);
    // The seconds from `start` on that could yet be the run's least, and its greatest, direction.
    let mut extremes: [VecDeque<(usize, f64)>; 2] = Default::default();
    for (second, direction) in directions(track, frames_per_second).into_iter().enumerate() {
        let Some(direction) = direction.filter(near) else {
            (start, extremes) = (second + 1, Default::default());
            continue;
        };
        before += RelativeAngle::from_degrees(direction - before).degrees();
        for (candidates, value) in extremes.iter_mut().zip([before, -before]) {
            candidates.truncate(candidates.partition_point(|candidate| candidate.1 < value));
            candidates.push_back((second, value));
        }
        while -extremes[1][0].1 - extremes[0][0].1 > 2.0 * tolerance_deg {
            start += 1;
            extremes
                .iter_mut()
                .for_each(|candidates| _ = candidates.pop_front_if(|candidate| candidate.0 < start));
        }
        if second + 1 - start > best.len() {
            best = start..second + 1;
        }
    }
    best.start * frames_per_second..track.len().min(best.end * frames_per_second)
}

/// Each second's direction in degrees, if the wind blew for most of the time around it.
fn directions(track: &[Frame], frames_per_second: usize) -> Vec<Option<f64>> {
    let sum = |sum: [f64; 3], part: [f64; 3]| [0, 1, 2].map(|at| sum[at] + part[at]);
    let vectors = |frames: &[Frame]| {
        let blowing =
            frames.iter().filter(|frame| f64::from(frame.speed) >= CALM.0 && frame.angle.is_finite());
        let vectors = blowing.map(|frame| Bearing::from_degrees(frame.angle.into()).vector());
        vectors.map(|(east, north)| [east, north, 1.0]).fold([0.0; 3], sum)
    };
    let seconds: Vec<[f64; 3]> = track.chunks(frames_per_second).map(vectors).collect();
    let direction = |second: usize| {
        let around =
            &seconds[second.saturating_sub(REACH_SECONDS)..seconds.len().min(second + REACH_SECONDS + 1)];
        let [east, north, count] = around.iter().copied().fold([0.0; 3], sum);
        let mostly = 2.0 * count > (around.len() * frames_per_second) as f64;
        Bearing::from_vector(east, north).filter(|_| mostly).map(Bearing::degrees)
    };
    (0..seconds.len()).map(direction).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gusty_stretch_from_behind_beats_a_shorter_one_a_veer_and_a_long_calm() {
        let frame = |second: usize| {
            let (speed, angle) = match second {
                0..60 => (3.0, 40.0),
                60..160 => (3.0, 40.0 + 4.0 * (second - 60) as f32),
                160..280 => (3.0, [150.0, -150.0][second % 2]),
                _ => (0.4, 180.0),
            };
            Frame { speed, angle, ..Frame::ABSENT }
        };
        let track: Vec<_> = (0..6000).map(|at| frame(at / 10)).collect();
        let found = longest(&track, 10, 15.0, None);
        assert!(found.start.abs_diff(1600) <= 50 && found.end.abs_diff(2800) <= 50, "{found:?}");
        assert_eq!(longest(&track, 10, 15.0, Some(45.0.into())).start, 0);
        assert!(longest(&track[3000..], 10, 15.0, None).is_empty());
    }
}
