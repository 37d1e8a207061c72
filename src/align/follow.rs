//! Placing other clocks on the reference: anchors, tracking, losses, and at last a time map.

use anyhow::Result;

use super::clock::Clock;
use super::host::HostLink;
use super::losses::{Amendment, explain};
use super::pairing::{Comparer, Link, Pairing};
use super::probes::{self, Untied};
use super::speaker::{self, Interval};
use super::survey::{Playlist, Sighting};
use super::ties::Ties;
use super::time_map::TimeMap;
use super::tracker::{Point, track};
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
pub(super) struct Following {
    ties: Option<Ties>,
    /// A rough link for when the sound gives none.
    guess: Option<(Link, Ppm)>,
    /// Why the sound gave no anchors.
    pub trouble: Option<Untied>,
}

impl Following {
    /// Measures `other` against `reference`, and enters the losses that this shows on both tapes.
    pub fn measure(
        reference: &mut Clock,
        other: &mut Clock,
        playlist: Option<Playlist>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let by_host = HostLink::between(reference, other);
        let mut pairs: Vec<(Channel, Channel)> =
            reference.lead().channels.iter().copied().zip(other.lead().channels.iter().copied()).collect();
        let pairing = |pairs: Vec<(Channel, Channel)>| Pairing::new(&reference.tape, &other.tape, pairs);
        let mut anchors = burst_anchors(reference, other);
        let has_bursts = !anchors.is_empty();
        if !has_bursts {
            let mut found = probes::anchors(&pairing(pairs.clone()), by_host)?;
            // A camera with one microphone plugged in may have its sound on the right channel alone.
            for (own, theirs) in [(1, 0), (0, 1)] {
                let crossed = reference.lead().channels.get(own).zip(other.lead().channels.get(theirs));
                if let Some((&own, &theirs)) = crossed.filter(|_| found == Err(Untied::Unrelated)) {
                    pairs = vec![(own, theirs)];
                    found = probes::anchors(&pairing(pairs.clone()), by_host)?;
                }
            }
            anchors = match found {
                Ok(anchors) => anchors,
                Err(trouble) => {
                    return Ok(Self {
                        ties: None,
                        guess: by_host.map(|link| (link, GUESSED_PACE_ERROR)),
                        trouble: Some(trouble),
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
        let Some(mut comparer) = learnt else { return Ok(Self { ties: None, guess, trouble: None }) };
        if !has_bursts {
            comparer = comparer.relearn(&anchors)?;
        }
        let intervals = playlist.map(|playlist| speaker::intervals(reference, playlist)).unwrap_or_default();
        let mut points = track(&comparer, &anchors, &intervals, progress)?;
        if has_bursts {
            keep_to_the_playback(&mut points, reference);
        }
        let tapes = [&reference.tape, &other.tape];
        let ties = Ties::new(&points, tapes[0], tapes[1], pace, comparer.offset_error);
        let kept_time = |span, lost| speaker::kept_time(&intervals, span, lost);
        let [of_reference, of_other] =
            explain(&ties.fit(tapes[0], tapes[1]).jumps(), &comparer, tapes, kept_time)?;
        Amendment::apply_all(of_reference, &mut reference.tape);
        Amendment::apply_all(of_other, &mut other.tape);
        Ok(Self { ties: Some(ties), guess, trouble: None })
    }

    /// Where the tapes were apart by just what `interval` lacks. Two recorders that each lose that much
    /// leave this trace, whereas a speaker that skips leaves none.
    pub fn traces(&self, reference: &Clock, other: &Clock, map: &TimeMap, interval: &Interval) -> Vec<Span> {
        let lacking = -interval.excess.0;
        let is_trace = |point: &Point| {
            let apart = map.piece_at(point.first).0.step_to(&point.link(1.0));
            interval.span.contains(point.first)
                && (apart.0.abs() - lacking).abs() < interval.slack.0.min(lacking / 2.0)
        };
        let points = self.ties.iter().flat_map(|ties| ties.points(&reference.tape, &other.tape));
        points
            .filter(is_trace)
            .map(|point| Span::new(point.first - TRACE_REACH, point.first + TRACE_REACH))
            .collect()
    }

    /// The map on the tapes as they now are; none if nothing at all is known.
    pub fn map(&self, reference: &Clock, other: &Clock) -> Option<TimeMap> {
        let lengths = [reference.tape.length(), other.tape.length()];
        let fitted = |ties: &Ties| {
            TimeMap::fitted(&ties.fit(&reference.tape, &other.tape), ties.offset_error, lengths)
        };
        self.ties
            .as_ref()
            .and_then(fitted)
            .or_else(|| self.guess.map(|(link, error)| TimeMap::guess(link, error)))
    }
}

/// Marks the points that lie on bursts, and leaves out those before and after the playback, where
/// only other sounds can have been measured.
fn keep_to_the_playback(points: &mut Vec<Point>, reference: &Clock) {
    let start_of = |sighting: &Sighting| reference.tape.time_of(sighting.start);
    let bursts: Vec<Seconds> = reference.survey.sightings.iter().map(start_of).collect();
    let begins = reference.survey.sighting(BurstNumber(0)).map(start_of);
    let ends =
        reference.survey.sighting(BurstNumber::CLOSING).map(|closing| start_of(closing) + BURST_LENGTH);
    points.retain(|point| {
        begins.is_none_or(|begins| point.first > begins) && ends.is_none_or(|ends| point.first < ends)
    });
    for point in points {
        let latest = bursts[..bursts.partition_point(|&start| start < point.first)].last();
        point.is_burst = latest.is_some_and(|&start| point.first < start + BURST_LENGTH);
    }
}

fn burst_anchors(reference: &Clock, other: &Clock) -> Vec<Link> {
    let anchor = |own: &Sighting| {
        let theirs = other
            .survey
            .sighting(own.number)
            .filter(|_| reference.survey.means_the_same(&other.survey, own.number))?;
        Some(Link {
            first: reference.tape.time_of(own.start),
            second: other.tape.time_of(theirs.start),
            pace: theirs.pace / own.pace,
        })
    };
    let mut anchors: Vec<Link> = reference.survey.sightings.iter().filter_map(anchor).collect();
    anchors.dedup_by(|later, earlier| later.first - earlier.first < Seconds(0.5));
    anchors
}

/// The microphone that heard the bursts best.
fn best_channel(clock: &Clock) -> Channel {
    let total = |index: usize| {
        clock.survey.sightings.iter().map(|sighting| sighting.hearings[index].score).sum::<f64>()
    };
    let channels = clock.channels();
    channels[(0..channels.len()).max_by(|&a, &b| total(a).total_cmp(&total(b))).unwrap_or(0)]
}
