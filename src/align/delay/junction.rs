//! Joining the two walks that set out from either side of a long loss.
//!
//! Music that is built from samples matches itself at every beat, so a walk may carry on past the
//! loss at a false delay. The other walk then explains the same audio better.

use super::point::DelayPoint;
use crate::align::recording::Link;
use crate::units::Seconds;

/// Blocks that start this close together share at least half of their audio.
const SAME_AUDIO: Seconds = Seconds(0.26);
/// Walks this close together tell the same story.
const SAME_DELAY: Seconds = Seconds(0.001);
/// By so much a measurement's error must beat its rival's.
const CLEARLY_BETTER: f64 = 1.5;

/// The start of `early`, which set out from the anchor `from`, and the end of `late`, which set out from `to`.
pub fn join(mut early: Vec<DelayPoint>, mut late: Vec<DelayPoint>, from: Link, to: Link) -> Vec<DelayPoint> {
    // All audio of the recording that has the loss belongs to one side or the other.
    let on_the_loser = |link: Link| if from.step_to(&to).0 < 0.0 { link.second } else { link.first };
    let place = |point: &DelayPoint| point.block(on_the_loser(point.link(1.0))).start;
    early.retain(|point| place(point) < on_the_loser(to) - SAME_AUDIO);
    late.retain(|point| place(point) > on_the_loser(from));
    for points in [&mut early, &mut late] {
        points.sort_by(|a, b| place(a).0.total_cmp(&place(b).0));
    }
    let unbeaten = |own: &[DelayPoint], others: &[DelayPoint]| -> Vec<DelayPoint> {
        let holds = |point: &&DelayPoint| {
            let from = others.partition_point(|other| place(other) < place(point) - SAME_AUDIO);
            let mut rivals =
                others[from..].iter().take_while(|other| place(other) < place(point) + SAME_AUDIO);
            rivals.all(|rival| {
                point.link(1.0).step_to(&rival.link(1.0)).0.abs() < SAME_DELAY.0
                    || CLEARLY_BETTER * point.error.0 < rival.error.0
            })
        };
        own.iter().filter(holds).copied().collect()
    };
    let (early, late) = (unbeaten(&early, &late), unbeaten(&late, &early));
    let passed = |kept: usize| {
        let last = early[..kept].last();
        last.map_or(0, |last| late.partition_point(|point| place(point) < place(last) + SAME_AUDIO))
    };
    let kept = (0..=early.len()).max_by_key(|&kept| kept + late.len() - passed(kept)).unwrap_or(0);
    [&early[..kept], &late[passed(kept)..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    const FROM: Link = Link { first: Seconds(0.0), second: Seconds(0.0), pace: 1.0 };
    const TO: Link = Link { first: Seconds(15.36), second: Seconds(10.24), pace: 1.0 };

    fn walk(blocks: std::ops::Range<u32>, delay_s: f64, error_s: f64) -> Vec<DelayPoint> {
        let point = |block: u32| {
            let first = Seconds(f64::from(block) * 0.512);
            let (second, error) = (first + Seconds(delay_s), Seconds(error_s));
            DelayPoint::at(first, second, error)
        };
        blocks.map(point).collect()
    }

    #[test]
    fn a_walk_that_follows_a_beat_past_the_loss_gives_way_to_the_other() {
        let (before, after) = (walk(0..10, 0.0, 1e-7), walk(20..30, -5.12, 1e-7));
        let early = [before.clone(), walk(10..18, -0.1, 1e-6)].concat();
        let late = [walk(14..20, -5.12, 1e-6), after.clone()].concat();
        assert_eq!(join(early, late, FROM, TO), [before, after].concat());
    }

    #[test]
    fn audio_that_fits_either_side_equally_is_left_unmeasured() {
        let joined = join(walk(0..14, 0.0, 1e-7), walk(20..30, -5.12, 1e-7), FROM, TO);
        assert_eq!(joined, [walk(0..10, 0.0, 1e-7), walk(24..30, -5.12, 1e-7)].concat());
    }
}
