//! Placing other clocks on the reference: anchors, tracking, losses, and at last a time map.

use anyhow::Result;

use super::anchors::{Comparer, Pairing, Unplaced, burst_anchors, sound_anchors, trip_mismatch};
use super::delay::{DelayPoint, track};
use super::drift::{MeasuredDelays, TimeMap};
use super::losses::losses_from_jumps;
use super::recording::{
    Amendment, BurstInterval, HostClock, Link, Playlist, Recorder, Sighting, speaker_clock,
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

/// All that was measured between the reference and one other clock.
pub(super) struct Comparison {
    delays: Option<MeasuredDelays>,
    /// A rough link for when the sound gives none.
    guess: Option<(Link, Ppm)>,
    /// Why the sound gave no anchors.
    pub unplaced: Option<Unplaced>,
}

impl Comparison {
    /// Measures `other` against `reference`, and enters the losses that this shows on both recordings.
    pub fn measure(
        reference: &mut Recorder,
        other: &mut Recorder,
        playlist: Option<Playlist>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        if let Some(cause) = trip_mismatch(reference, other) {
            return Ok(Self { delays: None, guess: None, unplaced: Some(cause) });
        }
        let by_host = HostClock::between(reference, other);
        let mut pairs: Vec<(Channel, Channel)> =
            reference.lead().channels.iter().copied().zip(other.lead().channels.iter().copied()).collect();
        let pairing = |pairs: Vec<(Channel, Channel)>| Pairing::new(&reference.audio, &other.audio, pairs);
        let mut anchors = burst_anchors(reference, other);
        let has_bursts = !anchors.is_empty();
        if !has_bursts {
            let mut found = sound_anchors(&pairing(pairs.clone()), by_host)?;
            // A camera with one microphone plugged in may have its sound on the right channel alone.
            for (own, theirs) in [(1, 0), (0, 1)] {
                let crossed = reference.lead().channels.get(own).zip(other.lead().channels.get(theirs));
                if let Some((&own, &theirs)) = crossed.filter(|_| found == Err(Unplaced::Unrelated)) {
                    pairs = vec![(own, theirs)];
                    found = sound_anchors(&pairing(pairs.clone()), by_host)?;
                }
            }
            anchors = match found {
                Ok(anchors) => anchors,
                Err(cause) => {
                    let cause = match cause {
                        Unplaced::Ambiguous(one, another) if playlist.is_some() => {
                            Unplaced::AmbiguousWithoutBursts(one, another)
                        }
                        cause => cause,
                    };
                    return Ok(Self {
                        delays: None,
                        guess: by_host.map(|link| (link, GUESSED_PACE_ERROR)),
                        unplaced: Some(cause),
                    });
                }
            };
        }
        let paces: Vec<f64> = anchors.iter().map(|anchor| anchor.pace).collect();
        for (index, anchor) in anchors.iter_mut().enumerate() {
            let near =
                &paces[index.saturating_sub(PACE_NEIGHBOURS)..paces.len().min(index + PACE_NEIGHBOURS + 1)];
            anchor.pace = median(near.iter().copied()).unwrap_or(anchor.pace);
        }
        let pace = median(paces.iter().copied()).unwrap_or(1.0);
        let scatter = robust_deviation(&paces)
            .filter(|_| paces.len() > 2)
            .map_or(GUESSED_PACE_ERROR, |scatter| Ppm(scatter * 1e6));
        let guess = Some((Link { pace, ..anchors[0] }, scatter));

        let mut learnt = Comparer::learn(pairing(pairs), &anchors)?;
        if learnt.is_none() {
            // No same-numbered pair works, so the path between two others has to pass for an offset.
            learnt =
                Comparer::learn(pairing(vec![(best_channel(reference), best_channel(other))]), &anchors)?;
        }
        let Some(mut comparer) = learnt else { return Ok(Self { delays: None, guess, unplaced: None }) };
        if !has_bursts {
            comparer = comparer.relearn(&anchors)?;
        }
        let intervals =
            playlist.map(|playlist| speaker_clock::intervals(reference, playlist)).unwrap_or_default();
        let mut points = track(&comparer, &anchors, &intervals, progress)?;
        if has_bursts {
            keep_to_the_playback(&mut points, reference);
        }
        let audio = [&reference.audio, &other.audio];
        let delays = MeasuredDelays::new(&points, audio[0], audio[1], pace, comparer.offset_error);
        let kept_time = |span, lost| speaker_clock::kept_time(&intervals, span, lost);
        let [of_reference, of_other] =
            losses_from_jumps(&delays.fit(audio[0], audio[1]).jumps(), &comparer, audio, kept_time)?;
        Amendment::apply_all(of_reference, &mut reference.audio);
        Amendment::apply_all(of_other, &mut other.audio);
        Ok(Self { delays: Some(delays), guess, unplaced: None })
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
        let lengths = [reference.audio.length(), other.audio.length()];
        let fitted = |delays: &MeasuredDelays| {
            TimeMap::fitted(&delays.fit(&reference.audio, &other.audio), delays.offset_error, lengths)
        };
        self.delays
            .as_ref()
            .and_then(fitted)
            .or_else(|| self.guess.map(|(link, error)| TimeMap::guess(link, error)))
    }
}

/// Marks the points that lie on bursts, and leaves out those before and after the playback, where
/// only other sounds can have been measured.
fn keep_to_the_playback(points: &mut Vec<DelayPoint>, reference: &Recorder) {
    let start_of = |sighting: &Sighting| reference.audio.time_of(sighting.start);
    let bursts: Vec<Seconds> = reference.bursts.sightings.iter().map(start_of).collect();
    let begins = reference.bursts.sighting(BurstNumber(0)).map(start_of);
    let ends =
        reference.bursts.sighting(BurstNumber::CLOSING).map(|closing| start_of(closing) + BURST_LENGTH);
    points.retain(|point| {
        begins.is_none_or(|begins| point.first > begins) && ends.is_none_or(|ends| point.first < ends)
    });
    for point in points {
        let latest = bursts[..bursts.partition_point(|&start| start < point.first)].last();
        point.is_burst = latest.is_some_and(|&start| point.first < start + BURST_LENGTH);
    }
}

/// The microphone that heard the bursts best.
fn best_channel(recorder: &Recorder) -> Channel {
    let total = |index: usize| {
        recorder.bursts.sightings.iter().map(|sighting| sighting.hearings[index].score).sum::<f64>()
    };
    let channels = recorder.channels();
    channels[(0..channels.len()).max_by(|&a, &b| total(a).total_cmp(&total(b))).unwrap_or(0)]
}
