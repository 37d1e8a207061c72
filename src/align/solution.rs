//! All clocks of a scene on one timeline.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::anchors::Unplaced;
use super::comparison::Comparison;
use super::drift::TimeMap;
use super::losses::shortfalls;
use super::recording::{Amendment, BurstInterval, Playlist, Recorder, speaker_clock};
use crate::audio::Take;
use crate::dsp::Signal;
use crate::progress::Progress;
use crate::stimulus::BurstNumber;
use crate::units::{Frames, SampleRate, Seconds, Span};

/// A clock other than the reference's.
pub(super) struct Follower {
    pub recorder: Recorder,
    /// None if nothing is known of its timing.
    pub map: Option<TimeMap>,
    /// Why its sound could not be tied to the reference's.
    pub unplaced: Option<Unplaced>,
}

pub(super) struct Solution {
    pub reference: Recorder,
    pub followers: Vec<Follower>,
    pub playlist: Option<Playlist>,
    /// The reference's tick that is aligned time 0; negative if it started after burst 0.
    pub origin: i64,
    /// On the reference's recording: where the sound jumps, and nothing says whether the card did.
    pub ambiguous: Vec<Span>,
}

impl Solution {
    /// `progress` advances by the reference's milliseconds, once for each other clock.
    pub fn find(
        mut reference: Recorder,
        mut others: Vec<Recorder>,
        playlist: Option<Playlist>,
        programme: Option<&Take>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        if let Some(playlist) = playlist {
            let recorders: Vec<&mut Recorder> = [&mut reference].into_iter().chain(&mut others).collect();
            recorders.into_par_iter().try_for_each(|recorder| recorder.find_bursts(playlist))?;
            speaker_clock::refine_losses(&mut reference, playlist);
        }
        let comparisons: Vec<Comparison> = others
            .iter_mut()
            .map(|other| Comparison::measure(&mut reference, other, playlist, progress))
            .collect::<Result<_>>()?;
        let maps = |reference: &Recorder| -> Vec<Option<TimeMap>> {
            comparisons
                .iter()
                .zip(&others)
                .map(|(comparison, other)| comparison.map(reference, other))
                .collect()
        };
        let mut found = maps(&reference);
        let traces = |interval: &BurstInterval| -> Vec<Span> {
            let followed = comparisons.iter().zip(&others).zip(&found);
            followed
                .filter_map(|((comparison, other), map)| {
                    Some(comparison.traces(&reference, other, map.as_ref()?, interval))
                })
                .flatten()
                .collect()
        };
        let (losses, ambiguous) = shortfalls(&reference, &found, traces, playlist, programme)?;
        let ambiguous: Vec<_> =
            ambiguous.into_iter().map(|span| span.map(|time| reference.audio.position_at(time))).collect();
        if !losses.is_empty() {
            Amendment::apply_all(losses, &mut reference.audio);
            found = maps(&reference);
        }

        let first_burst = playlist
            .and_then(|playlist| reference.bursts.foretell(&reference.audio, playlist, BurstNumber(0)));
        let origin =
            first_burst.map_or(0, |due| (due.start.0 * reference.frames_per_second()).round() as i64);
        ensure!(
            origin < reference.audio.frames().0 as i64,
            "the recording of `{}` holds no audio to align",
            reference.lead().name
        );
        let ambiguous = ambiguous
            .into_iter()
            .map(|span| span.map(|position| reference.audio.time_of(position)))
            .collect();
        let follower = |((recorder, map), comparison): ((Recorder, _), Comparison)| Follower {
            recorder,
            map,
            unplaced: comparison.unplaced,
        };
        let followers = others.into_iter().zip(found).zip(comparisons).map(follower).collect();
        Ok(Self { reference, followers, playlist, origin, ambiguous })
    }

    pub fn rate(&self) -> SampleRate {
        self.reference.audio.rate()
    }

    /// The length of the aligned files.
    pub fn frames(&self) -> Frames {
        Frames((self.reference.audio.frames().0 as i64 - self.origin) as u64)
    }

    /// From aligned time 0 to the end.
    pub fn span(&self) -> Span {
        Span::new(Seconds(0.0), self.rate().seconds(self.frames()))
    }

    /// The aligned time of a time on the reference's recording.
    pub fn aligned(&self, time: Seconds) -> Seconds {
        time - Seconds(self.origin as f64 / self.rate().hz())
    }

    /// Every clock with its place on the timeline, the reference first.
    pub fn recorders(&self) -> impl Iterator<Item = PlacedRecorder<'_>> {
        let others = self.followers.iter().map(|follower| PlacedRecorder {
            solution: self,
            recorder: &follower.recorder,
            timing: follower.map.as_ref().map_or(Timing::Unknown, Timing::Mapped),
        });
        [PlacedRecorder { solution: self, recorder: &self.reference, timing: Timing::Reference }]
            .into_iter()
            .chain(others)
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
pub(super) struct PlacedRecorder<'a> {
    pub solution: &'a Solution,
    pub recorder: &'a Recorder,
    pub timing: Timing<'a>,
}

impl PlacedRecorder<'_> {
    /// The aligned time of a time on this clock's recording.
    pub fn aligned(&self, time: Seconds) -> Option<Seconds> {
        match self.timing {
            Timing::Reference => Some(self.solution.aligned(time)),
            Timing::Mapped(map) => Some(self.solution.aligned(map.first_at(time))),
            Timing::Unknown => None,
        }
    }

    pub fn aligned_span(&self, span: Span) -> Option<Span> {
        Some(Span::new(self.aligned(span.start)?, self.aligned(span.end)?))
    }
}

/// Sets up `progress` for so many passes over the length of the reference.
pub(super) fn begin_progress(progress: &dyn Progress, reference: &Recorder, passes: usize) {
    progress.begin(((reference.audio.length().0 * 1e3) as u64 * passes as u64).max(1));
    progress.stage("measuring");
}
