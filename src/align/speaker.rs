//! The reference against the playback: the speaker's rate, and jumps between one burst and the next.
//!
//! Bursts that come late mean that the speaker stalled. Bursts that come early mean that it skipped
//! or that the card lost audio, and only other evidence can say which. The recording is never
//! warped onto the playback: wind along the sound's path would pass for clock error.

use anyhow::Result;

use super::clock::Clock;
use super::host::HostLink;
use super::losses::Amendment;
use super::pairing::{Comparer, Link, Pairing};
use super::survey::Playlist;
use super::tape::Loss;
use super::tracker::track_between;
use crate::audio::Take;
use crate::dsp::{Lanes, Signal, median, robust_deviation};
use crate::session::{Evidence, Rate};
use crate::stimulus::BURST_LENGTH;
use crate::units::{Channel, Frames, Ppm, SampleRate, Seconds, Span};

/// Gusts and temperature move the sound's arrival by a few samples; this is eight at 48 kHz.
const AIR_SLACK: Seconds = Seconds(8.0 / 48_000.0);
/// How much a speaker's pace may differ from one interval to its neighbours'.
const PACE_SLACK: f64 = 3e-6;
const NEIGHBOURS: usize = 4;

/// From the start of one burst that was heard to the start of the next.
#[derive(Clone, Copy, Debug)]
pub(super) struct Interval {
    pub span: Span,
    playback: Span,
    /// The tape's seconds in one of the speaker's, hereabouts.
    pace: f64,
    /// How much longer it took than it should have.
    pub excess: Seconds,
    /// An excess within this is no jump.
    pub slack: Seconds,
}

impl Interval {
    fn is_steady(&self) -> bool {
        self.excess.0.abs() <= self.slack.0
    }

    pub fn is_short(&self) -> bool {
        self.excess.0 < -self.slack.0
    }
}

pub(super) fn intervals(clock: &Clock, playlist: Playlist) -> Vec<Interval> {
    let bursts: Vec<(Seconds, Seconds, f64)> = (clock.survey.sightings.iter())
        .filter_map(|sighting| {
            Some((clock.tape.time_of(sighting.start), playlist.start(sighting.number)?, sighting.pace))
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
        Some(Interval {
            span,
            playback,
            pace,
            excess,
            slack: AIR_SLACK + Seconds(playback.length().0 * pace_slack),
        })
    };
    (0..bursts.len().saturating_sub(1)).filter_map(interval).collect()
}

/// The speaker's clock against the tape's, over the intervals without jumps.
pub(super) fn rate(intervals: &[Interval]) -> Option<Rate> {
    let steady: Vec<&Interval> = intervals.iter().filter(|interval| interval.is_steady()).collect();
    let played: f64 = steady.iter().map(|interval| interval.playback.length().0).sum();
    let heard: f64 = steady.iter().map(|interval| interval.span.length().0).sum();
    let paces: Vec<f64> =
        steady.iter().map(|interval| interval.span.length().0 / interval.playback.length().0).collect();
    let error = (robust_deviation(&paces)? / (paces.len() as f64).sqrt()).hypot(AIR_SLACK.0 / 8.0 / heard);
    Some(Rate { drift_ppm: Ppm::from_ratio(played / heard), uncertainty_ppm: Ppm(error * 1e6) })
}

/// Whether the bursts around `span` are so well on time that `lost` cannot have gone missing there.
pub(super) fn kept_time(intervals: &[Interval], span: Span, lost: Seconds) -> bool {
    let mut touched = intervals.iter().filter(|interval| interval.span.intersect(span).is_some()).peekable();
    touched.peek().is_some()
        && touched.all(|interval| interval.is_steady() && lost.0 > 3.0 * interval.slack.0)
}

/// Sizes the journal's losses better, where the speaker played on through them.
pub(super) fn refine_losses(clock: &mut Clock, playlist: Playlist) {
    let rate = clock.frames_per_second();
    let refinement = |interval: &Interval| {
        let (index, loss) = clock.tape.loosest_loss_in(interval.span)?;
        let (by_frames, uncertainty_frames) = (-interval.excess.0 * rate, interval.slack.0 * rate / 3.0);
        // A larger excess is the speaker's: it most often stalls along with the recorder.
        let is_better =
            uncertainty_frames < loss.uncertainty_frames && by_frames.abs() < 3.0 * loss.uncertainty_frames;
        is_better.then_some(Amendment::Resize { index, by_frames, uncertainty_frames })
    };
    let amendments = intervals(clock, playlist).iter().filter_map(refinement).collect();
    Amendment::apply_all(amendments, &mut clock.tape);
}

/// What a short interval turned out to be.
pub(super) enum Shortfall {
    /// The card's timestamps show the same jump.
    Lost(Loss),
    /// It lies somewhere in this stretch, and nothing says whose it is.
    Ambiguous(Span),
}

/// Narrows the jump down by following the `programme`, and asks the timestamps whose it is.
pub(super) fn examine(clock: &Clock, interval: &Interval, programme: Option<&Take>) -> Result<Shortfall> {
    let narrowed = programme.map(|programme| narrow(clock, interval, programme)).transpose()?.flatten();
    let span = narrowed.unwrap_or(Span::new(interval.span.start, interval.span.end + BURST_LENGTH));
    let lost = Seconds(-interval.excess.0);
    if !HostLink::of(clock).confirms_loss(span, lost) {
        return Ok(Shortfall::Ambiguous(span));
    }
    let frame = |time: Seconds| Frames(clock.tape.position_at(time).0 as u64);
    Ok(Shortfall::Lost(Loss {
        before: frame(Seconds((span.start.0 + span.end.0) / 2.0)),
        doubtful: Some(span.map(frame)),
        lost: clock.tape.rate().frames(lost),
        uncertainty_frames: interval.slack.0 * clock.frames_per_second() / 3.0,
        evidence: Evidence::Timestamps,
    }))
}

/// From the last block that keeps the earlier burst's time to the first that keeps the later one's.
fn narrow(clock: &Clock, interval: &Interval, programme: &Take) -> Result<Option<Span>> {
    let Interval { span, playback, pace, slack, .. } = *interval;
    let early = Link { first: playback.start, second: span.start, pace };
    let late = Link { first: playback.end, second: span.end, pace };
    let at = |link: Link, first: Seconds| Link { first, second: link.second_at(first), pace };
    let after_burst = |seconds: f64| at(early, playback.start + BURST_LENGTH + Seconds(seconds));
    let before_burst = |seconds: f64| at(late, playback.end - Seconds(seconds));
    let lessons = [after_burst(0.0), after_burst(1.0), before_burst(2.0), before_burst(1.0)];
    let looped = Looped(programme);
    let pairs = clock.lead().channels.iter().map(|&channel| (Channel::from_index(0), channel));
    let Some(comparer) = Comparer::learn(Pairing::new(&looped, &clock.tape, pairs), &lessons)? else {
        return Ok(None);
    };
    let points = track_between(&comparer, early, late)?;
    // The bursts are timed at the first microphone and the points at the middle one.
    let spread = |sighting: &super::survey::Sighting| {
        let delays =
            sighting.hearings[..clock.lead().channels.len()].iter().filter_map(|hearing| hearing.delay);
        median(delays.map(|delay| delay.0))
    };
    let middle = median(clock.survey.sightings.iter().filter_map(spread)).unwrap_or(0.0);
    let tolerance = slack.0.min(-interval.excess.0 / 2.0);
    let keeps = |link: Link, point: &super::tracker::Point| {
        (link.step_to(&point.link(pace)).0 - middle).abs() < tolerance
    };
    let start = points
        .iter()
        .take_while(|point| keeps(early, point))
        .last()
        .map(|point| point.block(point.second).start);
    let end = points
        .iter()
        .rev()
        .take_while(|point| keeps(late, point))
        .last()
        .map(|point| point.block(point.second).end);
    Ok(Some(Span::new(start.unwrap_or(span.start), end.unwrap_or(span.end + BURST_LENGTH)))
        .filter(|span| span.start < span.end))
}

/// One loop of the programme, played for ever.
struct Looped<'a>(&'a Take);

impl Signal for Looped<'_> {
    fn rate(&self) -> SampleRate {
        self.0.format().rate
    }

    fn frames(&self) -> Frames {
        Frames(u64::MAX)
    }

    fn read(&self, mut first: i64, channels: &[Channel], mut out: &mut [Lanes]) -> Result<()> {
        let length = self.0.frames().0.max(1) as i64;
        while !out.is_empty() {
            first = first.rem_euclid(length);
            let (run, rest) = out.split_at_mut(out.len().min((length - first) as usize));
            self.0.read_eights(first, channels, run)?;
            (first, out) = (first + run.len() as i64, rest);
        }
        Ok(())
    }
}
