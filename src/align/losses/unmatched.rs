//! Sound that the second recording does not hold where the map says that it should.
//!
//! Two losses that cancel between two measurements, or one beyond the outermost, make no jump. So
//! wherever nothing was measured, or a block fits worse than its neighbour, the sound is compared frame by frame.

use anyhow::Result;
use rayon::prelude::*;

use crate::align::anchors::Comparer;
use crate::align::delay::{BLOCK_FRAMES, CLEAR_FRAME, DelayPoint};
use crate::align::drift::{DriftFit, EXTRAPOLATION, KeptPoint};
use crate::align::recording::Link;
use crate::dsp::{CrossSpectrum, FRAME, Polarity, analysis_seconds, median};
use crate::units::{Seconds, Span};

/// The log of the odds that it takes to doubt a stretch.
const DOUBT_LOG_ODDS: f64 = 15.0;
/// A frame at least this loud, against the usual, should be found in both recordings.
const LOUD_SHARE: f64 = 0.3;
/// A block that is partly out of step scores less than this share of a whole one.
const WEAK_SHARE: f64 = 0.9;

/// Such stretches of the first recording, within `played`. Spells that `are_settled` by other
/// evidence are passed over. So are weak blocks, unless there `is_one_source`.
pub fn unmatched(
    fit: &DriftFit,
    comparer: &Comparer,
    played: Span,
    is_one_source: bool,
    are_settled: impl Fn(Span) -> bool + Sync,
) -> Result<Vec<Span>> {
    let Some((first, last)) = fit.kept.first().zip(fit.kept.last()) else { return Ok(Vec::new()) };
    let usual =
        |part: fn(&DelayPoint) -> f64| median(fit.kept.iter().map(|kept| part(&kept.point))).unwrap_or(0.0);
    let check = Check {
        comparer,
        loud: LOUD_SHARE * usual(|point| point.loudness),
        least_score: usual(|point| point.score) / (BLOCK_FRAMES as f64).sqrt() / 2.0,
    };
    let (links, block) = (fit.links(), |point: &DelayPoint| point.block(point.first));
    let spells = (1..fit.kept.len()).filter_map(|index| {
        let (before, after) = (fit.kept[index - 1], fit.kept[index]);
        let span = Span::new(block(&before.point).end, block(&after.point).start);
        let lacks_a_block = span.length().0 > analysis_seconds(FRAME as f64).0;
        (lacks_a_block && !are_settled(span)).then_some((links[index], after.point, span))
    });
    let doubt = |(link, point, span): (Link, DelayPoint, Span)| {
        let whole = Span::new(span.start - Seconds(0.25), span.end + Seconds(0.25));
        Ok(check.doubted(link, &point, span)?.map(|_| whole))
    };
    let spells: Vec<_> = spells.collect();
    let mut found: Vec<Option<Span>> = spells.into_par_iter().map(doubt).collect::<Result<_>>()?;

    let weak = |(near, &link): (&[KeptPoint], &Link)| {
        let [before, own, after] = near else { return Ok(None) };
        let around = Span::new(before.point.first, after.point.first);
        let is_weak = own.point.score < WEAK_SHARE * before.point.score.max(after.point.score);
        let is_changing =
            own.after_jump || after.after_jump || before.point.is_inverted != after.point.is_inverted;
        if !is_one_source || !is_weak || is_changing || are_settled(around) {
            return Ok(None);
        }
        Ok(check.doubted(link, &own.point, around)?.map(|span| next_fit(span, around)))
    };
    found.extend(fit.kept.par_windows(3).zip(&links[1..]).map(weak).collect::<Result<Vec<_>>>()?);

    // The outermost block may itself hold a loss.
    let (start, end) = (block(&first.point).end, block(&last.point).start);
    let reach = EXTRAPOLATION + Seconds(0.5);
    if let Some(head) = Span::new(start - reach, start).intersect(played) {
        let doubted = check.doubted(links[0], &first.point, head)?;
        found.push(doubted.map(|span| Span::new(played.start, next_fit(span, head).end)));
    }
    if let Some(tail) = Span::new(end, end + reach).intersect(played) {
        let doubted = check.doubted(links[links.len() - 1], &last.point, tail)?;
        found.push(doubted.map(|span| Span::new(next_fit(span, tail).start, played.end)));
    }
    Ok(found.into_iter().flatten().collect())
}

/// With a frame more on either side, since the frame that holds a loss can fit.
fn next_fit(span: Span, within: Span) -> Span {
    let frame = analysis_seconds(FRAME as f64);
    Span::new(span.start - frame, span.end + frame).intersect(within).unwrap_or(span)
}

struct Check<'a> {
    comparer: &'a Comparer<'a>,
    loud: f64,
    /// What a loud frame scores at least, if it is in step.
    least_score: f64,
}

impl Check<'_> {
    /// The part of `span` that speaks most against `link`, from the last frame before it that fits
    /// to the first after it; none if it does not speak clearly.
    fn doubted(&self, link: Link, near: &DelayPoint, span: Span) -> Result<Option<Span>> {
        let pairing = &self.comparer.pairing;
        let on_second = Span::new(Seconds(0.0), pairing.second.length()).map(|time| link.first_at(time));
        let held = span
            .intersect(on_second)
            .and_then(|own| own.intersect(Span::new(Seconds(0.0), pairing.first.length())));
        let Some(span) = held else { return Ok(None) };
        let time = |frames: usize| span.start + analysis_seconds((frames * FRAME) as f64);
        let frames = (span.length().0 / analysis_seconds(FRAME as f64).0) as usize;
        let mut odds: Vec<f64> = Vec::new();
        for done in (0..frames).step_by(BLOCK_FRAMES) {
            let cross = self.comparer.compare_as(
                near.is_inverted,
                link,
                time(done),
                BLOCK_FRAMES.min(frames - done),
            )?;
            odds.extend(cross.frames().map(|frame| self.odds_against(&frame)));
        }
        // The run of frames with the greatest sum.
        let (mut best, mut sum, mut start) = ((DOUBT_LOG_ODDS, None), 0.0, 0);
        for (frame, own) in odds.iter().enumerate() {
            if sum < 0.0 {
                (sum, start) = (0.0, frame);
            }
            sum += own;
            if sum > best.0 {
                best = (sum, Some(start..frame + 1));
            }
        }
        Ok(best.1.map(|frames| {
            let fits = |own: &f64| *own < 0.0;
            let start = odds[..frames.start].iter().rposition(fits).map_or(0, |frame| frame + 1);
            let end = odds[frames.end..].iter().position(fits).map_or(odds.len(), |more| frames.end + more);
            Span::new(time(start), time(end))
        }))
    }

    /// The log of the odds that a frame is out of step: it fits clearly elsewhere, or it is loud
    /// and does not fit. A faint one that fits nowhere says nothing.
    fn odds_against(&self, frame: &CrossSpectrum) -> f64 {
        let (score, best) = (frame.score_in_step(), frame.peak(0.0, Polarity::Upright).score);
        let elsewhere =
            (best > CLEAR_FRAME).then(|| (best.powi(2) - score.powi(2) - CLEAR_FRAME.powi(2)) / 2.0);
        let missing =
            (frame.loudness() > self.loud).then(|| self.least_score * (self.least_score / 2.0 - score));
        // No one frame decides, for it may hold a knock on one recorder.
        elsewhere.into_iter().chain(missing).reduce(f64::max).unwrap_or(0.0).min(0.6 * DOUBT_LOG_ODDS)
    }
}
