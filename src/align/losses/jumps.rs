//! Turning the jumps between two recordings into losses of one or the other.
//!
//! A recorder can lose frames but hardly gain them, so a jump's sign says which one did. A speaker
//! that stalls or skips moves both recordings alike, and makes no jump at all.

use anyhow::Result;

use super::click::sharpest_click;
use crate::align::anchors::Comparer;
use crate::align::delay::{BLOCK_FRAMES, LONGEST_SWEEP};
use crate::align::drift::Jump;
use crate::align::recording::{Amendment, Link, LostFrames, PaddedAudio};
use crate::dsp::{FRAME, Signal, analysis_seconds};
use crate::session::Evidence;
use crate::units::{Channel, Frames, Seconds, Span};

/// Places within this log-likelihood of the best one remain possible.
const DOUBT_LOG_ODDS: f64 = 12.0;
const WIDE_DOUBT: Seconds = Seconds(0.5);

/// What the first and the second recording must change to account for `jumps`. `first_kept_time` says
/// whether the bursts show that the first recording did not lose so much within a span.
pub fn losses_from_jumps(
    jumps: &[Jump],
    comparer: &Comparer,
    [first, second]: [&PaddedAudio; 2],
    first_kept_time: impl Fn(Span, Seconds) -> bool,
) -> Result<[Vec<Amendment>; 2]> {
    let (mut of_first, mut of_second) = (Vec::new(), Vec::new());
    for jump in jumps {
        let between = Span::new(jump.before.first, jump.after.first);
        let in_first_frames = |time: Seconds| time.0 / jump.before.pace * first.rate().hz();
        let in_second_frames = |time: Seconds| time.0 * second.rate().hz();
        let known_in_first = first.loosest_loss_in(between).filter(is_estimate);
        if let Some((index, _)) =
            second.loosest_loss_in(Span::new(jump.before.second, jump.after.second)).filter(is_estimate)
        {
            // Only the difference of the two losses is measured, so the first's doubt carries over.
            let inherited = known_in_first.map_or(0.0, |(_, loss)| loss.uncertainty_frames);
            let uncertainty_frames = in_second_frames(jump.error).hypot(inherited);
            of_second.push(Amendment::Resize {
                index,
                by_frames: -in_second_frames(jump.size),
                uncertainty_frames,
            });
        } else if let Some((index, _)) = known_in_first {
            let uncertainty_frames = in_first_frames(jump.error);
            of_first.push(Amendment::Resize {
                index,
                by_frames: in_first_frames(jump.size),
                uncertainty_frames,
            });
        } else if jump.size < Seconds(0.0) {
            let stretch =
                Span::new(jump.before.second_at(jump.bracket.start), jump.after.second_at(jump.bracket.end));
            let unmeasured = Span::new(jump.before.second, jump.after.second);
            let place = locate(comparer, jump, stretch, unmeasured, |link, time| link.first_at(time))?;
            let place = at_the_click(second, &comparer.pairing.second_channels, place)?;
            of_second.push(Amendment::Add(loss(
                second,
                place,
                -in_second_frames(jump.size),
                in_second_frames(jump.error),
            )));
        } else if !first_kept_time(between, jump.size) {
            let place = locate(comparer, jump, jump.bracket, between, |_, time| time)?;
            let place = at_the_click(first, &comparer.pairing.first_channels, place)?;
            of_first.push(Amendment::Add(loss(
                first,
                place,
                in_first_frames(jump.size),
                in_first_frames(jump.error),
            )));
        }
    }
    Ok([of_first, of_second])
}

/// Where the programme leaves a wide doubt, the best guess within it is the recorder's own click.
fn at_the_click(
    audio: &PaddedAudio,
    channels: &[Channel],
    (time, doubt): (Seconds, Span),
) -> Result<(Seconds, Span)> {
    let click = if doubt.length() > WIDE_DOUBT { sharpest_click(audio, channels, doubt)? } else { None };
    Ok((click.unwrap_or(time), doubt))
}

/// Whether a loss was sized by the recorder's timestamps, and so may be sized better.
fn is_estimate((_, loss): &(usize, LostFrames)) -> bool {
    loss.evidence != Evidence::Correlation
}

fn loss(
    audio: &PaddedAudio,
    (time, doubt): (Seconds, Span),
    frames: f64,
    uncertainty_frames: f64,
) -> LostFrames {
    let frame = |time: Seconds| Frames(audio.position_at(time).0.round() as u64);
    let lost = Frames(frames.round() as u64);
    LostFrames {
        before: frame(time),
        doubtful: Some(doubt.map(frame)),
        lost,
        uncertainty_frames,
        evidence: Evidence::Correlation,
    }
}

/// Where in `stretch` of the recording that lost audio the loss lies, and how far that may be out.
///
/// Each frame of that recording is matched with the other by the link before the jump and by the link
/// after it; the loss is where the one stops fitting and the other starts. Within `unmeasured` there
/// may be frames that neither fits, in a silence or between two losses, and those stay in doubt.
fn locate(
    comparer: &Comparer,
    jump: &Jump,
    stretch: Span,
    unmeasured: Span,
    on_first: impl Fn(&Link, Seconds) -> Seconds,
) -> Result<(Seconds, Span)> {
    let frame_time = |frames: usize| analysis_seconds((frames * FRAME) as f64);
    let frames = (stretch.length().0 / frame_time(1).0).ceil() as usize;
    let (mut odds, mut evidence) = (vec![0.0], Vec::new());
    for done in (0..frames).step_by(BLOCK_FRAMES) {
        let compare = |link: Link| {
            comparer.compare(
                link,
                on_first(&link, stretch.start) + frame_time(done),
                BLOCK_FRAMES.min(frames - done),
            )
        };
        for (early, late) in compare(jump.before)?.evidence().zip(compare(jump.after)?.evidence()) {
            odds.push(odds[odds.len() - 1] + early - late);
            evidence.push((early, late));
        }
    }
    let best = (0..odds.len()).max_by(|&a, &b| odds[a].total_cmp(&odds[b])).unwrap_or(0);
    let is_possible = |value: &f64| *value > odds[best] - DOUBT_LOG_ODDS;
    let (earliest, latest) =
        (odds.iter().position(is_possible).unwrap_or(0), odds.iter().rposition(is_possible).unwrap_or(0));
    let time = |frame: usize| stretch.start + frame_time(frame);
    // The frame that holds the loss can side with either link.
    let around = |from: usize, to: usize| Span::new((time(from) - frame_time(1)).0, time(to + 1).0);
    let (early_end, late_start) = reaches(&evidence, best);
    // Across a long loss the two links hold different sound, and a loud likeness can outscore the truth.
    let is_long = jump.size.0.abs() >= LONGEST_SWEEP.0;
    let likely = around(earliest, latest);
    let unfitted = if is_long { unmeasured.map(|time| time.0) } else { around(early_end, late_start) };
    let doubt = Span::new(
        likely.start.min(unfitted.start.max(unmeasured.start.0)),
        likely.end.max(unfitted.end.min(unmeasured.end.0)),
    );
    Ok((time(best), doubt.map(Seconds)))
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
    fn one_poor_frame_does_not_end_a_reach() {
        assert_eq!(reach([3.0, -1.0, 3.0, -1.0, -1.0].into_iter()), 3);
        assert_eq!(reach([-1.0, -1.0].into_iter()), 0);
    }
}
