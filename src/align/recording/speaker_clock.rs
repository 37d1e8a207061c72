//! The reference against the playback: the speaker's rate, and jumps between one burst and the next.
//!
//! Bursts that come late mean that the speaker stalled. Bursts that come early mean that it skipped
//! or that the card lost audio, and only other evidence can say which. The recording is never
//! warped onto the playback: wind along the sound's path would pass for clock error.

use super::bursts::Playlist;
use super::padded_audio::Amendment;
use super::recorder::Recorder;
use crate::dsp::{median, robust_deviation};
use crate::session::Rate;
use crate::units::{Ppm, Seconds, Span};

/// Gusts and temperature move the sound's arrival by a few samples; this is eight at 48 kHz.
const AIR_SLACK: Seconds = Seconds(8.0 / 48_000.0);
/// How much a speaker's pace may differ from one interval to its neighbours'.
const PACE_SLACK: f64 = 3e-6;
const NEIGHBOURS: usize = 4;

/// From the start of one burst that was heard to the start of the next.
#[derive(Clone, Copy, Debug)]
pub struct BurstInterval {
    pub span: Span,
    pub playback: Span,
    /// The recording's seconds in one of the speaker's, hereabouts.
    pub pace: f64,
    /// How much longer it took than it should have.
    pub excess: Seconds,
    /// An excess within this is no jump.
    pub slack: Seconds,
}

impl BurstInterval {
    fn is_steady(&self) -> bool {
        self.excess.0.abs() <= self.slack.0
    }

    pub fn is_short(&self) -> bool {
        self.excess.0 < -self.slack.0
    }
}

pub fn intervals(recorder: &Recorder, playlist: Playlist) -> Vec<BurstInterval> {
    let bursts: Vec<(Seconds, Seconds, f64)> = (recorder.bursts.sightings.iter())
        .filter_map(|sighting| {
            Some((recorder.audio.time_of(sighting.start), playlist.start(sighting.number)?, sighting.pace))
        })
        .collect();
    let interval = |index: usize| {
        let near = &bursts[index.saturating_sub(NEIGHBOURS)..bursts.len().min(index + NEIGHBOURS + 2)];
        // The pace within bursts is rough but knows nothing of jumps, so it picks out the steady intervals.
        let within: Vec<f64> = near.iter().map(|burst| burst.2).collect();
        let rough = median(within.iter().copied())?;
        let rough_slack = 3.0 * robust_deviation(&within)?.max(PACE_SLACK);
        let between = near.windows(2).map(|pair| (pair[1].0 - pair[0].0).0 / (pair[1].1 - pair[0].1).0);
        let steady: Vec<f64> = between.filter(|pace| (pace - rough).abs() < rough_slack).collect();
        let (pace, pace_slack) =
            if steady.len() >= 3 { (median(steady)?, PACE_SLACK) } else { (rough, rough_slack) };
        let (from, to) = (bursts[index], bursts[index + 1]);
        let (span, playback) = (Span::new(from.0, to.0), Span::new(from.1, to.1));
        let excess = span.length() - Seconds(playback.length().0 * pace);
        Some(BurstInterval {
            span,
            playback,
            pace,
            excess,
            slack: AIR_SLACK + Seconds(playback.length().0 * pace_slack),
        })
    };
    (0..bursts.len().saturating_sub(1)).filter_map(interval).collect()
}

/// The speaker's clock against the recording's, over the intervals without jumps.
pub fn rate(intervals: &[BurstInterval]) -> Option<Rate> {
    let steady: Vec<&BurstInterval> = intervals.iter().filter(|interval| interval.is_steady()).collect();
    let played: f64 = steady.iter().map(|interval| interval.playback.length().0).sum();
    let heard: f64 = steady.iter().map(|interval| interval.span.length().0).sum();
    let paces: Vec<f64> =
        steady.iter().map(|interval| interval.span.length().0 / interval.playback.length().0).collect();
    let error = (robust_deviation(&paces)? / (paces.len() as f64).sqrt()).hypot(AIR_SLACK.0 / 8.0 / heard);
    Some(Rate { drift_ppm: Ppm::from_ratio(played / heard), uncertainty_ppm: Ppm(error * 1e6) })
}

/// What the excess of a steady interval hardly ever reaches; none if there are too few to tell.
pub fn jitter(intervals: &[BurstInterval]) -> Option<Seconds> {
    let excesses = Vec::from_iter(intervals.iter().filter(|own| own.is_steady()).map(|own| own.excess.0));
    robust_deviation(&excesses).filter(|_| excesses.len() >= 3).map(|deviation| Seconds(5.0 * deviation))
}

/// How much too long the intervals around `span` took together, and their slack; none unless a burst
/// was heard on either side of its middle.
pub fn excess_around(intervals: &[BurstInterval], span: Span) -> Option<(Seconds, Seconds)> {
    let from = intervals.partition_point(|interval| interval.span.end <= span.start);
    let touched = intervals[from..].iter().take_while(|interval| interval.span.start < span.end);
    let middle = Seconds(span.start.0.midpoint(span.end.0));
    touched.clone().any(|interval| interval.span.contains(middle)).then(|| {
        touched.fold(Default::default(), |(excess, slack), own| (excess + own.excess, slack + own.slack))
    })
}

/// Sizes the journal's losses better, where the speaker played on through them.
pub fn refine_losses(recorder: &mut Recorder, playlist: Playlist) {
    let rate = recorder.frames_per_second();
    let refinement = |interval: &BurstInterval| {
        let (index, loss) = recorder.audio.loosest_loss_in(interval.span)?;
        let (by_frames, uncertainty_frames) = (-interval.excess.0 * rate, interval.slack.0 * rate / 3.0);
        // A larger excess is the speaker's: it most often stalls along with the recorder.
        let is_better =
            uncertainty_frames < loss.uncertainty_frames && by_frames.abs() < 3.0 * loss.uncertainty_frames;
        is_better.then_some(Amendment::Resize { index, by_frames, uncertainty_frames })
    };
    let amendments = intervals(recorder, playlist).iter().filter_map(refinement).collect();
    Amendment::apply_all(amendments, &mut recorder.audio);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Intervals of 10 s from a speaker that is 100 ppm slow, each so much too long.
    fn with_excesses(excesses: &[f64]) -> Vec<BurstInterval> {
        let mut end = 0.0;
        let interval = |(index, &excess): (usize, &f64)| {
            let start = end;
            end += 10.001 + excess;
            BurstInterval {
                span: Span::new(start, end).map(Seconds),
                playback: Span::new(index, index + 1).map(|burst| Seconds(10.0 * burst as f64)),
                pace: 1.0001,
                excess: Seconds(excess),
                slack: AIR_SLACK,
            }
        };
        excesses.iter().enumerate().map(interval).collect()
    }

    #[test]
    fn stalls_and_skips_are_no_part_of_the_speakers_rate() {
        let drift = rate(&with_excesses(&[0.0, 0.5, 0.0, -0.1, 0.0])).unwrap().drift_ppm;
        assert!((drift.0 + 99.99).abs() < 0.01, "{drift:?}");
    }

    #[test]
    fn the_excess_around_a_stretch_is_that_of_the_intervals_that_hold_it() {
        let intervals = with_excesses(&[0.0, -0.1]);
        let excess = |at_s: f64| {
            excess_around(&intervals, Span::new(at_s, at_s + 1.0).map(Seconds)).map(|(excess, _)| excess.0)
        };
        assert_eq!([3.0, 9.5, 13.0, 30.0].map(excess), [Some(0.0), Some(-0.1), Some(-0.1), None]);
    }
}
