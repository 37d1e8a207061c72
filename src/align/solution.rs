//! All clocks of a scene on one timeline.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::clock::Clock;
use super::follow::Following;
use super::losses::Amendment;
use super::probes::Untied;
use super::speaker::{self, Interval, Shortfall};
use super::survey::{Playlist, Survey};
use super::time_map::TimeMap;
use crate::audio::Take;
use crate::dsp::Signal;
use crate::progress::Progress;
use crate::stimulus::BurstNumber;
use crate::units::{Frames, SampleRate, Seconds, Span};

/// A clock other than the reference's.
pub(super) struct Follower {
    pub clock: Clock,
    /// None if nothing is known of its timing.
    pub map: Option<TimeMap>,
    /// Why its sound could not be tied to the reference's.
    pub trouble: Option<Untied>,
}

pub(super) struct Solution {
    pub reference: Clock,
    pub followers: Vec<Follower>,
    pub playlist: Option<Playlist>,
    /// The reference's tick that is aligned time 0; negative if it started after burst 0.
    pub origin: i64,
    /// On the reference's tape: where the sound jumps, and nothing says whether the card did.
    pub ambiguous: Vec<Span>,
}

impl Solution {
    /// `progress` advances by the reference's milliseconds, once for each other clock.
    pub fn find(
        mut reference: Clock,
        mut others: Vec<Clock>,
        playlist: Option<Playlist>,
        programme: Option<&Take>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        if let Some(playlist) = playlist {
            let clocks: Vec<&mut Clock> = [&mut reference].into_iter().chain(&mut others).collect();
            clocks.into_par_iter().try_for_each(|clock| -> Result<()> {
                clock.survey = Survey::make(&clock.tape, &clock.channels(), playlist)?;
                Ok(())
            })?;
            speaker::refine_losses(&mut reference, playlist);
        }
        let followings: Vec<Following> = others
            .iter_mut()
            .map(|other| Following::measure(&mut reference, other, playlist, progress))
            .collect::<Result<_>>()?;
        let maps = |reference: &Clock| -> Vec<Option<TimeMap>> {
            followings.iter().zip(&others).map(|(following, other)| following.map(reference, other)).collect()
        };
        let mut found = maps(&reference);
        let traces = |interval: &Interval| -> Vec<Span> {
            let followed = followings.iter().zip(&others).zip(&found);
            followed
                .filter_map(|((following, other), map)| {
                    Some(following.traces(&reference, other, map.as_ref()?, interval))
                })
                .flatten()
                .collect()
        };
        let (losses, ambiguous) = shortfalls(&reference, &found, traces, playlist, programme)?;
        let ambiguous: Vec<_> =
            ambiguous.into_iter().map(|span| span.map(|time| reference.tape.position_at(time))).collect();
        if !losses.is_empty() {
            Amendment::apply_all(losses, &mut reference.tape);
            found = maps(&reference);
        }

        let first_burst = playlist
            .and_then(|playlist| reference.survey.foretell(&reference.tape, playlist, BurstNumber(0)));
        let origin =
            first_burst.map_or(0, |due| (due.start.0 * reference.frames_per_second()).round() as i64);
        ensure!(
            origin < reference.tape.frames().0 as i64,
            "the recording of `{}` holds no audio to align",
            reference.lead().name
        );
        let ambiguous =
            ambiguous.into_iter().map(|span| span.map(|position| reference.tape.time_of(position))).collect();
        let follower = |((clock, map), following): ((Clock, _), Following)| Follower {
            clock,
            map,
            trouble: following.trouble,
        };
        let followers = others.into_iter().zip(found).zip(followings).map(follower).collect();
        Ok(Self { reference, followers, playlist, origin, ambiguous })
    }

    pub fn rate(&self) -> SampleRate {
        self.reference.tape.rate()
    }

    /// The length of the aligned files.
    pub fn frames(&self) -> Frames {
        Frames((self.reference.tape.frames().0 as i64 - self.origin) as u64)
    }

    /// From aligned time 0 to the end.
    pub fn span(&self) -> Span {
        Span::new(Seconds(0.0), self.rate().seconds(self.frames()))
    }

    /// The aligned time of a time on the reference's tape.
    pub fn aligned(&self, time: Seconds) -> Seconds {
        time - Seconds(self.origin as f64 / self.rate().hz())
    }

    /// Every clock with its place on the timeline, the reference first.
    pub fn seats(&self) -> impl Iterator<Item = Seat<'_>> {
        let others = self.followers.iter().map(|follower| Seat {
            solution: self,
            clock: &follower.clock,
            timing: follower.map.as_ref().map_or(Timing::Unknown, Timing::Mapped),
        });
        [Seat { solution: self, clock: &self.reference, timing: Timing::Reference }].into_iter().chain(others)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Timing<'a> {
    Reference,
    Mapped(&'a TimeMap),
    Unknown,
}

/// One clock of a solution.
#[derive(Clone, Copy)]
pub(super) struct Seat<'a> {
    pub solution: &'a Solution,
    pub clock: &'a Clock,
    pub timing: Timing<'a>,
}

impl Seat<'_> {
    /// The aligned time of a time on this clock's tape.
    pub fn aligned(&self, time: Seconds) -> Option<Seconds> {
        match self.timing {
            Timing::Reference => Some(self.solution.aligned(time)),
            Timing::Mapped(map) => Some(self.solution.aligned(map.first_at(time))),
            Timing::Unknown => None,
        }
    }

    /// The time on this clock's tape of an aligned time.
    pub fn on_tape(&self, time: Seconds) -> Option<Seconds> {
        let on_reference = time - self.solution.aligned(Seconds(0.0));
        match self.timing {
            Timing::Reference => Some(on_reference),
            Timing::Mapped(map) => Some(map.piece_at(on_reference).0.second_at(on_reference)),
            Timing::Unknown => None,
        }
    }

    pub fn aligned_span(&self, span: Span) -> Option<Span> {
        Some(Span::new(self.aligned(span.start)?, self.aligned(span.end)?))
    }
}

/// The intervals between bursts that came up short: those that the reference's timestamps prove to
/// be its losses, and those left in doubt. Another clock that stays in step puts the jump down to
/// the speaker, unless `traces` or the timestamps suggest that both lost alike.
fn shortfalls(
    reference: &Clock,
    maps: &[Option<TimeMap>],
    traces: impl Fn(&Interval) -> Vec<Span>,
    playlist: Option<Playlist>,
    programme: Option<&Take>,
) -> Result<(Vec<Amendment>, Vec<Span>)> {
    let intervals = playlist.map(|playlist| speaker::intervals(reference, playlist)).unwrap_or_default();
    let is_vouched_for =
        |span: Span| span.without(maps.iter().flatten().flat_map(|map| map.placed.clone())).is_empty();
    let (mut losses, mut ambiguous) = (Vec::new(), Vec::new());
    for interval in intervals.iter().filter(|interval| interval.is_short()) {
        ambiguous.extend(traces(interval));
        let is_in_step = is_vouched_for(interval.span);
        if is_in_step && reference.host_pairs.is_empty() {
            continue;
        }
        match speaker::examine(reference, interval, programme)? {
            Shortfall::Lost(loss) if is_in_step => {
                ambiguous.extend(loss.doubtful.map(|span| reference.tape.span_of(span)))
            }
            Shortfall::Lost(loss) => losses.push(Amendment::Add(loss)),
            Shortfall::Ambiguous(span) if !is_in_step && !is_vouched_for(span) => ambiguous.push(span),
            Shortfall::Ambiguous(_) => {}
        }
    }
    Ok((losses, ambiguous))
}
