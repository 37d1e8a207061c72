//! Follows the playback out of the host: when each burst leaves, and whether the sound breaks off.

use std::collections::VecDeque;

use super::ledger::Ledger;
use super::{Part, Symptom};
use crate::device::SoundTrouble;
use crate::session::{Event, FaultKind, Reason};
use crate::stimulus::{BURST_LENGTH, BurstNumber, Cue};
use crate::units::{Frames, HostTime, SampleRate, Seconds, Span};

/// A sound server's estimate of its latency can jump by nearly this much.
const STALL: Seconds = Seconds(0.15);
/// The longest that a speaker may take to play what has left the host. Bluetooth takes 0.1 to 0.5 s.
pub(super) const MAX_LATENCY: Seconds = Seconds(1.2);
/// How much too late a driver may put the time at which sound leaves.
const MAX_EARLINESS: Seconds = Seconds(0.5);

/// When a burst that left the host at `played` is looked for.
pub fn listening_window(played: HostTime) -> Span<HostTime> {
    Span::new(played - MAX_EARLINESS, played + BURST_LENGTH + MAX_LATENCY)
}

#[derive(Default)]
pub(super) struct SpeakerWatch {
    cues: VecDeque<Cue>,
    /// When the sound that has been reported so far runs out.
    sounds_until: Option<HostTime>,
    /// The bursts that have left and are yet to be looked for.
    pub unsought: VecDeque<(BurstNumber, HostTime)>,
    pub last_burst: Option<(BurstNumber, HostTime)>,
    /// The end of the latest break.
    pub troubled_until: Option<HostTime>,
}

impl SpeakerWatch {
    pub fn cued(&mut self, cue: Cue) {
        self.cues.push_back(cue);
    }

    pub fn lost(&mut self, now: HostTime, trouble: SoundTrouble, ledger: &mut Ledger) {
        let since = self.sounds_until.unwrap_or(now);
        ledger.raise(since, Part::RIG, Symptom::SpeakerGone(trouble));
        ledger.log(since, Event::Exclude(Reason::NoStimulus.into()));
    }

    pub fn played(&mut self, at: HostTime, frames: Span<Frames>, ledger: &mut Ledger) {
        let time_of = |frame: Frames| at + SampleRate::STANDARD.seconds(Frames(frame.0 - frames.start.0));
        if let Some(due) = self.sounds_until.replace(time_of(frames.end)).filter(|&due| at - due > STALL) {
            let around_sleep = ledger.is_around_sleep(at);
            ledger.raise(due, Part::RIG, Symptom::PlaybackBroke { for_s: at - due, around_sleep });
            ledger.log(due, Event::Exclude(Reason::NoStimulus.into()));
        }
        if ledger.is_active(FaultKind::PlaybackLost) {
            ledger.clear(at, FaultKind::PlaybackLost, &Part::RIG);
            if !ledger.is_active(FaultKind::SpeakerSilent) {
                ledger.log(at + MAX_LATENCY, Event::Include(Reason::NoStimulus.into()));
            }
            self.troubled_until = Some(at);
        }
        while let Some(Cue { number, position }) = self.cues.pop_front_if(|cue| cue.position < frames.end) {
            // One that starts earlier was lost with a stream that had to be reopened.
            if position >= frames.start {
                ledger.log(time_of(position), Event::BurstPlayed { number, position });
                self.last_burst = Some((number, time_of(position)));
                self.unsought.extend(self.last_burst);
            }
        }
    }
}
