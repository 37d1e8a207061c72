//! How the delay changed over at a jump: where, and whether at once or by degrees.

use anyhow::Result;

use crate::align::anchors::Comparer;
use crate::align::delay::{BLOCK_FRAMES, CLEAR_FRAME, DelayPoint, LONGEST_SWEEP};
use crate::align::drift::{FARTHEST_PATH, Jump, SAMPLES_PER_SECOND};
use crate::align::recording::Link;
use crate::dsp::{CrossSpectrum, Estimate, FRAME, Polarity, analysis_seconds};
use crate::units::{Seconds, Span};

/// Places within this log-likelihood of the best one remain possible.
const DOUBT_LOG_ODDS: f64 = 12.0;
/// A frame that holds a loss measures a delay in between, and so does the audio between two losses.
/// A moving source passes through at least this many.
const GLIDE_STAGES: usize = 3;
/// Stages are this far apart at least, and a twentieth of the jump.
const LEAST_STAGE: Seconds = Seconds(0.4 / SAMPLES_PER_SECOND);

/// In the time of the recording that is short of frames.
pub struct Changeover {
    pub time: Seconds,
    /// How far that may be out.
    pub doubt: Span,
    pub glides: bool,
}

impl Changeover {
    /// Each frame of the short recording is matched with the other by the link before the jump and by
    /// the link after it; the change is where the one stops fitting and the other starts. Between the
    /// jump's points there may be frames that neither fits, in a silence, between two losses or while
    /// the source moves, and those stay in doubt. `points` are all that were measured, in order.
    pub fn locate(comparer: &Comparer, jump: &Jump, points: &[DelayPoint]) -> Result<Self> {
        let is_second = jump.short() == 1;
        let own_time = |link: Link, time| if is_second { link.second_at(time) } else { time };
        let stretch =
            Span::new(own_time(jump.before, jump.bracket.start), own_time(jump.after, jump.bracket.end));
        let frame_time = |frames: usize| analysis_seconds((frames * FRAME) as f64);
        let time = |frame: usize| stretch.start + frame_time(frame);
        let frames = (stretch.length().0 / frame_time(1).0).ceil() as usize;
        let (mut odds, mut evidence, mut delays) = (vec![0.0], Vec::new(), Vec::new());
        let could_glide = jump.size.0.abs() < FARTHEST_PATH.0;
        for done in (0..frames).step_by(BLOCK_FRAMES) {
            let compare = |link: Link, is_inverted: bool| {
                let start = if is_second { link.first_at(time(done)) } else { time(done) };
                comparer.compare_as(is_inverted, link, start, BLOCK_FRAMES.min(frames - done))
            };
            let (early, late) =
                (compare(jump.before, jump.are_inverted[0])?, compare(jump.after, jump.are_inverted[1])?);
            for (early, late) in early.frames().zip(late.frames()) {
                odds.push(odds[odds.len() - 1] + early.evidence() - late.evidence());
                evidence.push((early.evidence(), late.evidence()));
                delays.extend(could_glide.then(|| third_delay(&early, &late, jump.size)).flatten());
            }
        }
        let best = (0..odds.len()).max_by(|&a, &b| odds[a].total_cmp(&odds[b])).unwrap_or(0);
        let is_possible = |value: &f64| *value > odds[best] - DOUBT_LOG_ODDS;
        let (earliest, latest) =
            (odds.iter().position(is_possible).unwrap_or(0), odds.iter().rposition(is_possible).unwrap_or(0));
        // The frame that holds the loss can side with either link.
        let around = |from: usize, to: usize| Span::new((time(from) - frame_time(1)).0, time(to + 1).0);
        let (early_end, late_start) = reaches(&evidence, best);
        // Across a long loss the two links hold different sound, and a loud likeness can outscore the truth.
        let is_long = jump.size.0.abs() >= LONGEST_SWEEP.0;
        let (likely, unmeasured) =
            (around(earliest, latest), jump.between_on(jump.short()).map(|time| time.0));
        let unfitted = if is_long { unmeasured } else { around(early_end, late_start) };
        let doubt = Span::new(
            likely.start.min(unfitted.start.max(unmeasured.start)),
            likely.end.max(unfitted.end.min(unmeasured.end)),
        );
        // In wind only whole blocks measure a delay.
        let near = &points[points.partition_point(|point| point.first < jump.bracket.start)..];
        let of_blocks = near
            .iter()
            .take_while(|point| point.first < jump.bracket.end)
            .map(|point| Estimate { value: jump.before.step_to(&point.link(1.0)).0, error: point.error.0 });
        let stages = stages(delays.into_iter(), jump.size).max(stages(of_blocks, jump.size));
        Ok(Self {
            time: time(best),
            doubt: doubt.map(Seconds),
            glides: could_glide && stages >= GLIDE_STAGES,
        })
    }
}

/// The delay of a frame that fits neither link as well as it fits somewhere else, in seconds from
/// the earlier link. The two are `size` apart.
fn third_delay(early: &CrossSpectrum, late: &CrossSpectrum, size: Seconds) -> Option<Estimate> {
    let in_step = early.score_in_step().max(late.score_in_step()).max(0.0);
    let peaks =
        [(early, 0.0), (late, size.0)].map(|(frame, from)| (frame.peak(0.0, Polarity::Upright), from));
    let (peak, from) = peaks.into_iter().max_by(|a, b| a.0.score.total_cmp(&b.0.score))?;
    (peak.score > CLEAR_FRAME && peak.score.powi(2) - in_step.powi(2) > DOUBT_LOG_ODDS).then(|| Estimate {
        value: from + analysis_seconds(peak.lag).0,
        error: analysis_seconds(peak.lag_error).0,
    })
}

/// The most of the `delays` that lead, each a clear step on from the one before, from zero to `size`.
fn stages(delays: impl Iterator<Item = Estimate>, size: Seconds) -> usize {
    // For each number of stages, the least way that so many can have come.
    let mut ways = vec![0.0];
    for Estimate { value, error } in delays {
        let (way, step) = (value * size.0.signum(), LEAST_STAGE.0.max(size.0.abs() / 20.0).max(3.0 * error));
        let passed = ways.partition_point(|&earlier| earlier < way - step);
        if passed > 0 && way < size.0.abs() - step {
            ways.resize(ways.len().max(passed + 1), way);
            ways[passed] = way.min(ways[passed]);
        }
    }
    ways.len() - 1
}

/// The frame up to which the earlier link fits better than chance, and the one from which the later
/// link does. Chance is what each link scores on the wrong side of the `best` place.
fn reaches(evidence: &[(f64, f64)], best: usize) -> (usize, usize) {
    let wrong =
        evidence.iter().enumerate().map(|(frame, &(early, late))| if frame < best { late } else { early });
    let chance = (wrong.map(|score| score * score).sum::<f64>() / evidence.len().max(1) as f64).sqrt();
    let early = reach(evidence.iter().map(|frame| frame.0 - chance));
    let late = reach(evidence.iter().rev().map(|frame| frame.1 - chance));
    (early, evidence.len() - late)
}

/// How many of the first `gains` have the greatest sum.
fn reach(gains: impl Iterator<Item = f64>) -> usize {
    let sums = gains.scan(0.0, |sum: &mut f64, gain| {
        *sum += gain;
        Some(*sum)
    });
    [0.0].into_iter().chain(sums).enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |best| best.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_that_fit_neither_side_of_a_loss_lie_between_the_two_reaches() {
        let (early, neither, late) = ((9.0, -1.0), (0.0, 0.0), (-1.0, 9.0));
        assert_eq!(reaches(&[[early; 5], [late; 5]].concat(), 5), (5, 5));
        assert_eq!(reaches(&[[early; 5], [neither; 5], [late; 5]].concat(), 7), (5, 10));
    }

    #[test]
    fn a_walk_passes_through_stages_but_the_audio_between_two_losses_is_one() {
        let count = |samples: &[f64]| {
            let delays = samples.iter().map(|own| Estimate { value: own / SAMPLES_PER_SECOND, error: 1e-6 });
            stages(delays, Seconds(-100.0 / SAMPLES_PER_SECOND))
        };
        assert_eq!(count(&[-1.0, -20.0, 300.0, -45.0, -30.0, -70.0, -99.0]), 3);
        assert_eq!(count(&[-40.0, -40.1, -39.9, -40.2]), 1);
    }

    #[test]
    fn one_poor_frame_does_not_end_a_reach() {
        assert_eq!(reach([3.0, -1.0, 3.0, -1.0, -1.0].into_iter()), 3);
        assert_eq!(reach([-1.0, -1.0].into_iter()), 0);
    }
}
