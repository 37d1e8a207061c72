//! The course of a trip, from the first captured frame to the head's return.

mod commands;
mod readout;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use chrono::{DateTime, Utc};

use super::bursts::BurstWatch;
use super::continuity::Continuity;
use super::ledger::Ledger;
use super::motion::{Motion, MotionAction, MotionEvent};
use super::resources::ResourceWatch;
use super::roles::{Roles, RolesWatch};
use super::sensors::{FixWatch, WindWatch};
use super::speaker::{SpeakerWatch, listening_window};
use super::{Action, Event, Heard, Part, Symptom};
use crate::profile::Profile;
use crate::session::segments::bytes_per_second;
use crate::session::{self, Ending, FaultKind, HeadReading, Reason};
use crate::stimulus::{BURST_LENGTH, BurstNumber};
use crate::units::{HeadAngle, HostTime, Seconds};
use crate::wind::Coverage;

/// How long capture runs before playback starts.
const LEAD_IN: Seconds = Seconds(0.6);
/// How long playback waits for a card that does not deliver.
const MAX_LEAD_IN: Seconds = Seconds(3.0);
/// A playback that has stalled this long past the planned end is closed early.
const MAX_OVERTIME: Seconds = Seconds(2.0);
/// How long a closing burst may take to leave, before the speaker is given up.
const MAX_CLOSING: Seconds = Seconds(5.0);
/// How long a card may take to deliver what it has captured.
const MAX_DELIVERY: Seconds = Seconds(1.5);
/// The sensors are read this long past the audio before the head sets off, so that their
/// readings enclose it.
const AFTER_AUDIO: Seconds = Seconds(0.6);
const MAX_UNWINDING: Seconds = Seconds(180.0);

/// Where a trip has got to. Each phase leads only to later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// The delay before the trip, which has no controller yet.
    Waiting,
    /// Capturing, before playback.
    Opening,
    Recording,
    /// Waiting for the closing burst to be played and heard.
    Closing,
    /// Capture has ended, and the head returns.
    Unwinding,
    /// Nothing more will be asked for.
    Ended,
}

/// What a trip starts from.
pub struct Setup {
    /// The rig, with the zero bearing that is in force.
    pub profile: Profile,
    /// How long to play; none for until the operator ends it.
    pub duration: Option<Seconds>,
    /// For each card, how far its timestamps may stray.
    pub stamp_tolerances: Vec<Seconds>,
    /// What earlier trips have covered.
    pub coverage: Coverage,
}

/// All decisions of a trip.
pub struct Controller {
    profile: Profile,
    duration: Option<Seconds>,
    phase: Phase,
    phase_began: HostTime,
    recording_began: Option<HostTime>,
    capture_began: HostTime,
    ending: Ending,
    ledger: Ledger,
    cards: Vec<Continuity>,
    speaker: SpeakerWatch,
    bursts: BurstWatch,
    /// For each search under way, whether capture and playback were unbroken around its burst.
    searches: VecDeque<bool>,
    roles: RolesWatch,
    wind: WindWatch,
    fixes: FixWatch,
    resources: ResourceWatch,
    motion: Motion,
    usable: bool,
    homeward: bool,
    head: Option<HeadAngle>,
    prompt: Option<HeadAngle>,
}

impl Controller {
    /// A trip whose capture begins at `now`.
    pub fn new(setup: Setup, now: HostTime, utc: DateTime<Utc>) -> Self {
        let Setup { profile, duration, stamp_tolerances, coverage } = setup;
        let mut ledger = Ledger::new(now, utc);
        ledger.log(now, session::Event::Started);
        Self {
            duration,
            phase: Phase::Opening,
            phase_began: now,
            recording_began: None,
            capture_began: now,
            ending: Ending::Completed,
            ledger,
            cards: (profile.cards.iter().zip(stamp_tolerances))
                .map(|(card, tolerance)| Continuity::new(&profile, card, tolerance))
                .collect(),
            speaker: SpeakerWatch::default(),
            bursts: BurstWatch::new(now),
            searches: VecDeque::new(),
            roles: RolesWatch::new(now),
            wind: WindWatch::new(now),
            fixes: FixWatch::default(),
            resources: ResourceWatch::new(bytes_per_second(&profile.cards)),
            motion: Motion::new(&profile, coverage),
            usable: true,
            homeward: false,
            head: None,
            prompt: None,
            profile,
        }
    }

    /// Takes in what happened at `time`.
    #[must_use]
    pub fn handle(&mut self, time: HostTime, event: Event) -> Vec<Action> {
        let ledger = &mut self.ledger;
        match event {
            Event::Tick { utc } => {
                self.resources.tick(time, utc, ledger);
                self.tick(time);
            }
            Event::Asleep(in_all) => self.resources.asleep(time, in_all, ledger),
            Event::Audio { card, frames, captured } => self.cards[card].block(time, captured, frames, ledger),
            Event::AudioDropped(card, frames) => self.cards[card].dropped(time, frames, ledger),
            Event::Overrun(card) => self.cards[card].overrun(time, ledger),
            Event::CardLost(card, reason) => self.cards[card].lost(time, reason, ledger),
            Event::Cued(cue) => self.speaker.cued(cue),
            Event::Played(frames) => self.speaker.played(time, frames, ledger),
            Event::SpeakerLost(reason) => self.speaker.lost(time, reason, ledger),
            Event::Heard(heard) => self.heard(&heard),
            Event::Rumble(since, mics) => {
                let wind = self.wind.latest.map(|wind| wind.speed);
                let roles = Roles::judge(&self.profile, &mics, &self.bursts.usual_levels(), wind);
                self.roles.seen(since, roles, ledger);
            }
            Event::Wind(wind, status) => {
                ledger.actions.push(Action::LogWind(time, wind, status));
                self.wind.reading(time, wind, ledger);
                self.steer(time, MotionEvent::Wind(wind));
            }
            Event::AnemometerTrouble(trouble) => self.wind.trouble(trouble),
            Event::HeadAt(reading) => self.head_is(time, Some(reading), MotionEvent::HeadAt(reading)),
            Event::HeadTrouble(trouble) => self.head_is(time, None, MotionEvent::HeadTrouble(trouble)),
            Event::HeadPrompt(angle) => self.prompt = angle,
            // The driver refuses by itself what lies outside.
            Event::HeadRange(_) => {}
            Event::HeadStrayed { at, target } => self.steer(time, MotionEvent::Strayed { at, target }),
            Event::MoveRefused(trouble) => self.steer(time, MotionEvent::MoveRefused(trouble)),
            Event::Fix(position) => self.fixes.fix(time, position, ledger),
            Event::GnssTrouble(trouble) => ledger.raise(time, Part::RIG, Symptom::NoPosition(trouble)),
            Event::Disk { free_bytes, queued } => self.disk(time, free_bytes, queued),
            Event::WriteFailed(cause) => self.write_failed(time, cause),
            Event::Battery(power) => self.resources.battery(time, power, ledger),
        }
        std::mem::take(&mut self.ledger.actions)
    }

    fn enter(&mut self, now: HostTime, phase: Phase) {
        (self.phase, self.phase_began) = (phase, now);
    }

    fn has_speaker(&self) -> bool {
        self.profile.playback.as_ref().is_some_and(|playback| playback.device.is_some())
    }

    fn tick(&mut self, now: HostTime) {
        if self.profile.anemometer.is_some() && self.phase < Phase::Unwinding {
            self.wind.tick(now, &mut self.ledger);
        }
        while let Some(&(_, played)) = self.speaker.unsought.front()
            && self.has_audio_until(now, listening_window(played).end)
        {
            self.search();
        }
        let usable = self.is_usable(now);
        if std::mem::replace(&mut self.usable, usable) != usable {
            self.steer(now, MotionEvent::Usable(usable));
        }
        self.steer(now, MotionEvent::Tick);
        self.advance(now);
    }

    fn advance(&mut self, now: HostTime) {
        let waited = now - self.phase_began;
        let closing_burst = self.speaker.last_burst.filter(|burst| burst.0 == BurstNumber::CLOSING);
        let overtime = self.duration.map(|duration| self.recorded(now) - duration);
        match self.phase {
            Phase::Opening
                if waited > MAX_LEAD_IN || self.has_audio_until(now, self.phase_began + LEAD_IN) =>
            {
                self.start_recording(now);
            }
            Phase::Recording if closing_burst.is_some() => self.enter(now, Phase::Closing),
            Phase::Recording
                if overtime >= Some(if self.has_speaker() { MAX_OVERTIME } else { Seconds(0.0) }) =>
            {
                self.close(now, Ending::Completed);
            }
            Phase::Closing if closing_burst.is_some() && !self.speaker.unsought.is_empty() => {}
            Phase::Closing if closing_burst.is_some() || !self.has_speaker() || waited > MAX_CLOSING => {
                self.end_capture(now);
            }
            Phase::Unwinding if waited < AFTER_AUDIO => {}
            Phase::Unwinding if !self.homeward => {
                self.homeward = true;
                self.steer(now, MotionEvent::Unwind);
            }
            Phase::Unwinding if waited > MAX_UNWINDING && !self.motion.is_at_rest() => {
                self.steer(now, MotionEvent::Stop);
                self.end(now);
            }
            Phase::Unwinding if self.searches.is_empty() && self.motion.is_at_rest() => {
                self.end(now);
            }
            _ => {}
        }
    }

    /// Whether every card has delivered its audio up to `time`, or never will.
    fn has_audio_until(&self, now: HostTime, time: HostTime) -> bool {
        now - time > MAX_DELIVERY || self.cards.iter().all(|card| card.heard_until >= Some(time))
    }

    fn start_recording(&mut self, now: HostTime) {
        self.ledger.actions.push(Action::StartPlayback);
        self.recording_began = Some(now);
        self.enter(now, Phase::Recording);
    }

    fn close(&mut self, now: HostTime, reason: Ending) {
        if self.phase == Phase::Opening {
            self.start_recording(now);
        }
        if self.phase == Phase::Recording {
            self.ending = reason;
            self.ledger.actions.push(Action::ClosePlayback);
            self.enter(now, Phase::Closing);
        }
    }

    fn end_capture(&mut self, now: HostTime) {
        while !self.speaker.unsought.is_empty() {
            self.search();
        }
        self.cards.iter_mut().for_each(|card| card.finish(self.capture_began, now, &mut self.ledger));
        self.enter(now, Phase::Unwinding);
    }

    fn end(&mut self, now: HostTime) {
        self.ledger.log(now, session::Event::Ended { reason: self.ending });
        self.enter(now, Phase::Ended);
    }

    fn search(&mut self) {
        let Some((number, played)) = self.speaker.unsought.pop_front() else { return };
        let since = listening_window(played).start;
        let speaker_is_whole = !self.ledger.is_active(FaultKind::PlaybackLost)
            && self.speaker.troubled_until.is_none_or(|until| until < since);
        self.searches.push_back(speaker_is_whole && self.cards.iter().all(|card| card.is_whole_since(since)));
        self.ledger.actions.push(Action::Listen(number, played));
    }

    fn heard(&mut self, heard: &Heard) {
        let undisturbed = self.searches.pop_front().unwrap_or(false);
        let swapped = self.roles.may_be_swapped(&self.ledger);
        self.bursts.heard(&self.profile, heard, undisturbed, swapped, &mut self.ledger);
    }

    /// Whether this moment counts towards coverage, the head's own doings apart.
    fn is_usable(&self, now: HostTime) -> bool {
        let latency = self.bursts.last.as_ref().and_then(|burst| burst.latency).unwrap_or_default();
        let in_burst =
            self.speaker.last_burst.is_some_and(|(_, played)| now < played + BURST_LENGTH + latency);
        let spoils = |reason| {
            matches!(
                reason,
                Reason::NoStimulus | Reason::Operator | Reason::TimingAmbiguous | Reason::RolesSwapped
            )
        };
        self.phase == Phase::Recording
            && !in_burst
            && self.cards.iter().all(Continuity::is_flowing)
            && !self.ledger.excluded.iter().any(|subject| spoils(subject.reason))
    }

    fn steer(&mut self, now: HostTime, event: MotionEvent) {
        for action in self.motion.handle(now, event) {
            match action {
                MotionAction::TurnTo(angle) => self.ledger.actions.push(Action::TurnTo(angle)),
                MotionAction::StopHead => self.ledger.actions.push(Action::StopHead),
                MotionAction::Log(entry) => self.ledger.log(entry.host_s, entry.event),
                MotionAction::Raise(since, symptom) => self.ledger.raise(since, Part::RIG, symptom),
                MotionAction::Clear(time, kind) => self.ledger.clear(time, kind, &Part::RIG),
            }
        }
    }

    fn head_is(&mut self, time: HostTime, reading: Option<HeadReading>, event: MotionEvent) {
        self.head = reading.map(|reading| reading.angle);
        self.ledger.actions.push(Action::LogHead(time, reading));
        self.steer(time, event);
    }

    fn disk(&mut self, now: HostTime, free_bytes: u64, queued: Seconds) {
        if self.phase > Phase::Recording {
            return;
        }
        self.resources.disk(now, free_bytes, queued, self.planned_left(now), &mut self.ledger);
        if self.resources.disk_left == Some(Seconds(0.0)) {
            self.close(now, Ending::DiskFull);
        }
    }

    fn write_failed(&mut self, now: HostTime, cause: String) {
        self.ledger.raise(now, Part::RIG, Symptom::WriteFailed { cause });
        self.ending = Ending::WriteFailed;
        if self.phase < Phase::Unwinding {
            self.end_capture(now);
        }
    }
}
