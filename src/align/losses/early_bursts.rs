//! Bursts that come early on the reference: the speaker skipped, or the card lost audio, and only
//! other evidence can say which.

use anyhow::Result;

use crate::align::anchors::{Comparer, Pairing};
use crate::align::delay::{DelayPoint, track_between};
use crate::align::drift::TimeMap;
use crate::align::recording::{
    Amendment, BurstInterval, Edit, HostClock, Link, Playlist, Recorder, Sighting, speaker_clock,
};
use crate::audio::Take;
use crate::dsp::{Lanes, Signal, median};
use crate::session::Evidence;
use crate::stimulus::BURST_LENGTH;
use crate::units::{Channel, Frames, SampleRate, Seconds, Span};

/// The intervals between bursts that came up short: those that the reference's timestamps prove to
/// be its losses, and those left in doubt. Another clock that stays in step puts the jump down to
/// the speaker, unless `traces` or the timestamps suggest that both lost alike.
pub fn shortfalls(
    reference: &Recorder,
    maps: &[Option<TimeMap>],
    traces: impl Fn(&BurstInterval) -> Vec<Span>,
    playlist: Option<Playlist>,
    programme: Option<&Take>,
) -> Result<(Vec<Amendment>, Vec<Span>)> {
    let intervals =
        playlist.map(|playlist| speaker_clock::intervals(reference, playlist)).unwrap_or_default();
    let is_vouched_for =
        |span: Span| span.without(maps.iter().flatten().flat_map(|map| map.placed.clone())).is_empty();
    let (mut losses, mut ambiguous) = (Vec::new(), Vec::new());
    for interval in intervals.iter().filter(|interval| interval.is_short()) {
        ambiguous.extend(traces(interval));
        let is_in_step = is_vouched_for(interval.span);
        if is_in_step && reference.host_pairs.is_empty() {
            continue;
        }
        match examine(reference, interval, programme)? {
            Shortfall::Lost(loss) if is_in_step => {
                ambiguous.extend(loss.doubtful.map(|span| reference.audio.span_of(span)))
            }
            Shortfall::Lost(loss) => losses.push(Amendment::Add(loss)),
            Shortfall::Ambiguous(span) if !is_in_step && !is_vouched_for(span) => ambiguous.push(span),
            Shortfall::Ambiguous(_) => {}
        }
    }
    Ok((losses, ambiguous))
}

/// What a short interval turned out to be.
enum Shortfall {
    /// The card's timestamps show the same jump.
    Lost(Edit),
    /// It lies somewhere in this stretch, and nothing says whose it is.
    Ambiguous(Span),
}

/// Narrows the jump down by following the `programme`, and asks the timestamps whose it is.
fn examine(recorder: &Recorder, interval: &BurstInterval, programme: Option<&Take>) -> Result<Shortfall> {
    let narrowed = programme.map(|programme| narrow(recorder, interval, programme)).transpose()?.flatten();
    let span = narrowed.unwrap_or(Span::new(interval.span.start, interval.span.end + BURST_LENGTH));
    let lost = Seconds(-interval.excess.0);
    if !HostClock::of(recorder).confirms_loss(span, lost) {
        return Ok(Shortfall::Ambiguous(span));
    }
    let frame = |time: Seconds| Frames(recorder.audio.position_at(time).0 as u64);
    let middle = frame(Seconds(span.start.0.midpoint(span.end.0)));
    Ok(Shortfall::Lost(Edit {
        doubtful: Some(span.map(frame)),
        uncertainty_frames: interval.slack.0 * recorder.frames_per_second() / 3.0,
        ..Edit::loss(middle, recorder.audio.rate().frames(lost), Evidence::Timestamps)
    }))
}

/// From the last block that keeps the earlier burst's time to the first that keeps the later one's.
fn narrow(recorder: &Recorder, interval: &BurstInterval, programme: &Take) -> Result<Option<Span>> {
    let BurstInterval { span, playback, pace, slack, .. } = *interval;
    let early = Link { first: playback.start, second: span.start, pace };
    let late = Link { first: playback.end, second: span.end, pace };
    let at = |link: Link, first: Seconds| Link { first, second: link.second_at(first), pace };
    let after_burst = |seconds: f64| at(early, playback.start + BURST_LENGTH + Seconds(seconds));
    let before_burst = |seconds: f64| at(late, playback.end - Seconds(seconds));
    let lessons = [after_burst(0.0), after_burst(1.0), before_burst(2.0), before_burst(1.0)];
    let looped = Looped(programme);
    let pairs = recorder.lead().channels.iter().map(|&channel| (Channel::from_index(0), channel));
    let Some(comparer) = Comparer::learn(Pairing::new(&looped, &recorder.audio, pairs), &lessons)? else {
        return Ok(None);
    };
    let points = track_between(&comparer, early, late)?;
    // The bursts are timed at the first microphone and the points at the middle one.
    let spread = |sighting: &Sighting| {
        let delays =
            sighting.hearings[..recorder.lead().channels.len()].iter().filter_map(|hearing| hearing.delay);
        median(delays.map(|delay| delay.0))
    };
    let middle = median(recorder.bursts.sightings.iter().filter_map(spread)).unwrap_or(0.0);
    let tolerance = slack.0.min(-interval.excess.0 / 2.0);
    let keeps =
        |link: Link, point: &DelayPoint| (link.step_to(&point.link(pace)).0 - middle).abs() < tolerance;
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
