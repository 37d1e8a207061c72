//! Placing other clocks on the reference: anchors, tracking, losses, and at last a time map.

use anyhow::Result;

use super::anchors::{Comparer, Pairing, Ties, Unplaced, burst_anchors, tie_by_sound, trip_mismatch};
use super::delay::{DelayPoint, block_start, track};
use super::drift::{DriftFit, JumpKind, MeasuredDelays, TimeMap};
use super::losses::{Inquiry, unmatched};
use super::recording::{
    Amendment, BurstInterval, HostClock, Link, Playlist, Recorder, RoughLink, Sighting, speaker_clock,
};
use crate::dsp::{median, robust_deviation};
use crate::progress::Progress;
use crate::stimulus::{BURST_LENGTH, BurstNumber};
use crate::units::{Channel, Ppm, Seconds, Span};

/// An anchor's pace is the median over this many on each side, since each alone is noisy.
const PACE_NEIGHBOURS: usize = 6;
/// What a single anchor or a card's timestamps tell of the pace.
const GUESSED_PACE_ERROR: Ppm = Ppm(30.0);
/// From the middle of a measured block to the far end of the next.
const TRACE_REACH: Seconds = Seconds(0.8);
/// A line through so many measurements is better than one through the onsets.
const ENOUGH_POINTS: usize = 20;

/// All that was measured between the reference and one other clock.
#[derive(Default)]
pub(super) struct Comparison {
    delays: Option<MeasuredDelays>,
    /// For when the delay cannot be followed.
    rough: Option<RoughLink>,
    /// Why the sound gave no placement.
    pub unplaced: Option<Unplaced>,
}

impl Comparison {
    /// Measures `other` against `reference`, and enters the edits that this shows on both recordings.
    pub fn measure(
        reference: &mut Recorder,
        other: &mut Recorder,
        playlist: Option<Playlist>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let by_host = HostClock::between(reference, other);
        let by_sound = || {
            let [first, second] =
                [&*reference, &*other].map(|own| (&own.audio as _, &own.lead().channels[..]));
            tie_by_sound(first, second, by_host)
        };
        if let Some(cause) = trip_mismatch(reference, other) {
            // At a rate that is far out, no burst is known by its tag.
            let rate = by_sound()?.err().filter(|cause| matches!(cause, Unplaced::RateTooFar(_)));
            return Ok(Self { unplaced: rate.or(Some(cause)), ..Self::default() });
        }
        let by_host = by_host.map(|link| RoughLink { link, error: None, pace_error: GUESSED_PACE_ERROR });
        let by_bursts = ties_by_bursts(reference, other);
        let has_bursts = by_bursts.is_some();
        let Ties { mut anchors, pairs, rough } = match by_bursts.map_or_else(by_sound, |ties| Ok(Ok(ties)))? {
            Ok(ties) => ties,
            Err(Unplaced::Ambiguous(one, another)) if playlist.is_some() => {
                let unplaced = Some(Unplaced::AmbiguousWithoutBursts(one, another));
                return Ok(Self { delays: None, rough: by_host, unplaced });
            }
            Err(cause) => return Ok(Self { delays: None, rough: by_host, unplaced: Some(cause) }),
        };
        let unfollowed = Self { rough: Some(rough), ..Self::default() };
        let Some(pace) = smooth_paces(&mut anchors) else { return Ok(unfollowed) };

        let pairing = |pairs: Vec<(Channel, Channel)>| Pairing::new(&reference.audio, &other.audio, pairs);
        let mut learnt = Comparer::learn(pairing(pairs), &anchors)?;
        if learnt.is_none() && has_bursts {
            // No same-numbered pair works, so the path between two others has to pass for an offset.
            learnt =
                Comparer::learn(pairing(vec![(best_channel(reference), best_channel(other))]), &anchors)?;
        }
        let Some(mut comparer) = learnt else { return Ok(unfollowed) };
        if !has_bursts {
            comparer = comparer.relearn(&anchors)?;
        }
        let intervals = [&*reference, &*other]
            .map(|own| playlist.map(|playlist| speaker_clock::intervals(own, playlist)).unwrap_or_default());
        let mut points = track(&comparer, &anchors, &intervals[0], progress)?;
        let all_time = Span::new(f64::NEG_INFINITY, f64::INFINITY).map(Seconds);
        let played =
            if has_bursts { keep_to_the_playback(&mut points, reference, all_time) } else { all_time };

        let audio = [&reference.audio, &other.audio];
        let mut delays = MeasuredDelays::new(&points, audio[0], audio[1], pace, comparer.offset_error);
        let inquiry = Inquiry { comparer: &comparer, audio, intervals: has_bursts.then_some(&intervals) };
        let outcome = inquiry.hold(&mut delays)?;
        // Between two bursts, what a gust buries is vouched for by their being on time.
        let is_on_time = |span| {
            let excess = speaker_clock::excess_around(&intervals[0], span);
            has_bursts && excess.is_some_and(|(excess, slack)| excess.0 > -slack.0)
        };
        // An edit has its own doubt, and a source that was measured all along its way has none.
        let is_explained = |span: Span| {
            let next = outcome.jumps.partition_point(|(jump, _)| jump.after.first < span.end);
            outcome.jumps.get(next).filter(|(jump, _)| jump.before.first < span.start).is_some_and(
                |&(_, kind)| {
                    let [first, end] =
                        [span.start, span.end].map(|time| points.partition_point(|own| own.first < time));
                    kind == JumpKind::Edit || 2.0 * block_start((end - first) as i64).0 >= span.length().0
                },
            )
        };
        let are_settled = |span| is_on_time(span) || is_explained(span);
        let is_one_source =
            outcome.fit.strays.is_empty() && outcome.jumps.iter().all(|jump| jump.1 == JumpKind::Edit);
        let unmatched = unmatched(&outcome.fit, &comparer, played, is_one_source, are_settled)?;
        delays.note(audio[0], &outcome.jumps, &unmatched);
        let [of_reference, of_other] = outcome.amendments;
        Amendment::apply_all(of_reference, &mut reference.audio);
        Amendment::apply_all(of_other, &mut other.audio);
        Ok(Self { delays: Some(delays), ..unfollowed })
    }

    /// Where the recordings were apart by just what `interval` lacks. Two recorders that each lose that much
    /// leave this trace, whereas a speaker that skips leaves none.
    pub fn traces(
        &self,
        reference: &Recorder,
        other: &Recorder,
        map: &TimeMap,
        interval: &BurstInterval,
    ) -> Vec<Span> {
        let lacking = -interval.excess.0;
        let is_trace = |point: &DelayPoint| {
            let apart = map.piece_at(point.first).0.step_to(&point.link(1.0));
            interval.span.contains(point.first)
                && (apart.0.abs() - lacking).abs() < interval.slack.0.min(lacking / 2.0)
        };
        let points = self.delays.iter().flat_map(|delays| delays.points(&reference.audio, &other.audio));
        points
            .filter(is_trace)
            .map(|point| Span::new(point.first - TRACE_REACH, point.first + TRACE_REACH))
            .collect()
    }

    /// The map on the recordings as they now are; none if nothing at all is known.
    pub fn map(&self, reference: &Recorder, other: &Recorder) -> Option<TimeMap> {
        let (first, second) = (&reference.audio, &other.audio);
        let Some(delays) = &self.delays else { return self.rough.map(TimeMap::rough) };
        let (fit, points): (DriftFit, Vec<Link>) =
            (delays.fit(first, second), delays.points(first, second).map(|point| point.link(1.0)).collect());
        let paths = delays.paths(&fit, first, second);
        // A source that never comes to rest leaves no run of points to read the clock from.
        let is_followed = !paths.are_scattered && 3 * fit.kept.len() >= points.len();
        let fitted = is_followed
            .then(|| TimeMap::fitted(&paths, delays.offset_error, [first.length(), second.length()]));
        let by_points =
            || RoughLink::through(&points, Seconds(0.0)).filter(|_| points.len() >= ENOUGH_POINTS);
        fitted.flatten().or_else(|| by_points().or(self.rough).map(TimeMap::rough))
    }
}

/// None if the two heard no burst in common.
fn ties_by_bursts(reference: &Recorder, other: &Recorder) -> Option<Ties> {
    let anchors = burst_anchors(reference, other);
    let paces: Vec<f64> = anchors.iter().map(|anchor| anchor.pace).collect();
    let scatter = robust_deviation(&paces).filter(|_| paces.len() > 2);
    let rough = RoughLink {
        link: Link { pace: median(paces)?, ..anchors[0] },
        error: None,
        pace_error: scatter.map_or(GUESSED_PACE_ERROR, |scatter| Ppm(scatter * 1e6)),
    };
    let pairs =
        reference.lead().channels.iter().copied().zip(other.lead().channels.iter().copied()).collect();
    Some(Ties { anchors, pairs, rough })
}

/// Gives each anchor the pace of its neighbourhood, and returns that of all.
fn smooth_paces(anchors: &mut [Link]) -> Option<f64> {
    let paces: Vec<f64> = anchors.iter().map(|anchor| anchor.pace).collect();
    for (index, anchor) in anchors.iter_mut().enumerate() {
        let near =
            &paces[index.saturating_sub(PACE_NEIGHBOURS)..paces.len().min(index + PACE_NEIGHBOURS + 1)];
        anchor.pace = median(near.iter().copied())?;
    }
    median(paces)
}

/// Marks the points that lie on bursts, and leaves out those before and after the playback, where
/// only other sounds can have been measured. Returns the part of `all` that the programme filled.
fn keep_to_the_playback(points: &mut Vec<DelayPoint>, reference: &Recorder, all: Span) -> Span {
    let start_of = |sighting: &Sighting| reference.audio.time_of(sighting.start);
    let bursts: Vec<Seconds> = reference.bursts.sightings.iter().map(start_of).collect();
    let begins = reference.bursts.sighting(BurstNumber(0)).map_or(all.start, start_of);
    let closes = reference.bursts.sighting(BurstNumber::CLOSING).map_or(all.end, start_of);
    points.retain(|point| point.first > begins && point.first < closes + BURST_LENGTH);
    for point in points {
        let latest = bursts[..bursts.partition_point(|&start| start < point.first)].last();
        point.is_burst = latest.is_some_and(|&start| point.first < start + BURST_LENGTH);
    }
    Span::new(begins + BURST_LENGTH, closes)
}

/// The microphone that heard the bursts best.
fn best_channel(recorder: &Recorder) -> Channel {
    let total = |index: usize| {
        recorder.bursts.sightings.iter().map(|sighting| sighting.hearings[index].score).sum::<f64>()
    };
    let channels = recorder.channels();
    channels[(0..channels.len()).max_by(|&a, &b| total(a).total_cmp(&total(b))).unwrap_or(0)]
}
