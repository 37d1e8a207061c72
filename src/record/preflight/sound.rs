//! Preflight of the cards, the speaker and the microphones, by one burst.

use std::sync::Arc;

use super::Grade::{Fail, Pass, Warn};
use super::microphones::{headroom_item, hearing_item, roles_item};
use super::{Item, Purpose};
use crate::control::roles::MicRumble;
use crate::control::{CardHearing, Event, listening_window};
use crate::device::SoundTrouble;
use crate::device::platform::ADVICE;
use crate::device::sound::{Capture, CaptureReport, PlaybackReport};
use crate::profile::{Card, Profile, Seed};
use crate::record::listener::Recent;
use crate::record::meters::Meters;
use crate::record::rig::Rig;
use crate::record::vetting::{flaw, used_channels};
use crate::stimulus::{BurstNumber, Schedule};
use crate::units::{Frames, HostTime, Seconds, Speed};
use crate::wording;

/// No profile can name this seed, so the trial burst is never taken for one of a trip's.
const TRIAL: Schedule = Schedule { seed: Seed(u64::MAX), every: Frames(u64::MAX) };
/// How long the cards run before the burst, and how long they may take to start.
const LEAD_IN: Seconds = Seconds(0.5);
const MAX_LEAD_IN: Seconds = Seconds(6.0);
const MAX_LISTENING: Seconds = Seconds(6.0);
/// A busy computer holds a program up for this long now and then.
const USUAL_STALL: Seconds = Seconds(0.45);
/// Even an idle one does for this long.
const SURE_STALL: Seconds = Seconds(0.03);

#[derive(Clone, Default)]
struct CardTrial {
    recent: Recent,
    /// When the latest block was captured.
    latest: Option<HostTime>,
    overran: bool,
    lost: Option<SoundTrouble>,
}

pub(super) struct SoundTrial<'a> {
    profile: &'a Profile,
    began: HostTime,
    cards: Vec<CardTrial>,
    cued: Option<HostTime>,
    played: Option<HostTime>,
    speaker_lost: Option<SoundTrouble>,
    meters: Meters,
    /// Once the trial is done.
    mics: Vec<MicRumble>,
    done: bool,
}

impl<'a> SoundTrial<'a> {
    pub fn new(profile: &'a Profile, began: HostTime) -> Self {
        let cards = vec![CardTrial::default(); profile.cards.len()];
        Self {
            profile,
            began,
            cards,
            cued: None,
            played: None,
            speaker_lost: None,
            meters: Meters::new(profile, began),
            mics: Vec::new(),
            done: false,
        }
    }

    /// True once there is nothing more to wait for.
    pub fn step(&mut self, rig: &mut Rig, now: HostTime) -> bool {
        if rig.cards.is_empty() {
            return true;
        }
        self.drain(rig, now);
        let has_audio_until = |time| self.cards.iter().all(|card| card.latest >= Some(time));
        match self.cued {
            None if has_audio_until(self.began + LEAD_IN) || now - self.began > MAX_LEAD_IN => {
                self.cued = Some(now);
                match (&mut rig.speaker, &self.profile.playback) {
                    (Some(speaker), Some(playback)) => {
                        let (mut burst, amplitude) =
                            (TRIAL.burst(BurstNumber(0)), playback.level_dbfs.amplitude() as f32);
                        burst.truncate(speaker.room(now));
                        burst.iter_mut().for_each(|sample| *sample = (*sample * amplitude).clamp(-1.0, 1.0));
                        speaker.write(&burst);
                    }
                    _ => self.played = Some(now),
                }
            }
            Some(cued) if !self.done => {
                self.done = now - cued > MAX_LISTENING
                    || self.played.is_some_and(|played| has_audio_until(listening_window(played).end));
                if self.done {
                    self.mics = self.meters.take_rumble(self.profile, now).unwrap_or_default().1;
                }
            }
            _ => {}
        }
        self.done
    }

    fn drain(&mut self, rig: &mut Rig, now: HostTime) {
        for (index, (trial, capture)) in self.cards.iter_mut().zip(&mut rig.cards).enumerate() {
            while let Some(report) = capture.next_report(now) {
                match report {
                    CaptureReport::Audio(block) if self.done || block.captured < self.began => {
                        trial.lost = None
                    }
                    CaptureReport::Audio(block) => {
                        (trial.latest, trial.lost) = (Some(block.captured), None);
                        self.meters.take_in(index, &block);
                        trial.recent.add(&self.profile.cards[index], Arc::new(block));
                    }
                    CaptureReport::Overrun => trial.overran |= trial.latest.is_some(),
                    CaptureReport::Lost(reason) => trial.lost = Some(reason),
                }
            }
        }
        while let Some(report) = rig.speaker.as_mut().and_then(|speaker| speaker.next_report(now)) {
            match report {
                PlaybackReport::Played { at, .. } => {
                    (self.played, self.speaker_lost) = (self.played.or(Some(at)), None)
                }
                PlaybackReport::Lost(reason) => self.speaker_lost = Some(reason),
            }
        }
    }

    pub fn standing(self) -> impl Iterator<Item = Event> {
        let lost_cards = self
            .cards
            .into_iter()
            .enumerate()
            .filter_map(|(index, card)| Some(Event::CardLost(index, card.lost?)));
        lost_cards.chain(self.speaker_lost.map(Event::SpeakerLost))
    }

    /// The items, and for each card whether its audio is sound.
    pub fn items(&self, rig: &Rig, wind: Option<Speed>, purpose: Purpose) -> (Vec<Item>, Vec<bool>) {
        if rig.cards.is_empty() {
            return (
                vec![Warn.of("microphones", "not tried until every card and the speaker can be opened")],
                Vec::new(),
            );
        }
        let (mut items, mut sound_cards) = (Vec::new(), Vec::new());
        for ((card, trial), capture) in self.profile.cards.iter().zip(&self.cards).zip(&rig.cards) {
            let flaw = flaw(
                card,
                &used_channels(self.profile, card),
                &trial.recent.blocks(),
                capture.stamp_tolerance(),
            );
            sound_cards.push(flaw.is_none());
            let item = card_item(card, trial, flaw, capture.as_ref());
            items.push(Item { message: format!("{}: {}", capture.id(), item.message), ..item });
            items.extend(capture.slack().map(|slack| buffer_item(card, slack)));
        }
        let hearings = self.hearings(rig.speaker.is_some());
        items.push(self.burst_item(rig.speaker.is_some(), &hearings));
        items.extend(headroom_item(self.profile, &self.mics));
        items.extend(
            roles_item(self.profile, &self.mics, &hearings, wind).filter(|_| purpose == Purpose::Wind),
        );
        (items, sound_cards)
    }

    fn hearings(&self, has_speaker: bool) -> Vec<CardHearing> {
        let hear = |(index, card): (usize, &CardTrial)| {
            card.recent.within(listening_window(self.played?)).hear(
                self.profile,
                index,
                TRIAL,
                BurstNumber(0),
            )
        };
        self.cards.iter().enumerate().filter(|_| has_speaker).filter_map(hear).collect()
    }

    fn burst_item(&self, has_speaker: bool, hearings: &[CardHearing]) -> Item {
        match (&self.profile.playback, self.played) {
            (None, _) => Warn.of(
                "burst",
                "the profile has no [playback], so no burst tests the microphones; tap each one",
            ),
            _ if !has_speaker => Warn.of(
                "burst",
                "not tried, since something else plays the stimulus; start it once recording has begun",
            ),
            (_, None) => Fail
                .of("burst", "the speaker takes no sound; switch it on, connect it, and check its `device`"),
            (_, Some(played)) => hearing_item(self.profile, hearings, played),
        }
    }
}

fn card_item(card: &Card, trial: &CardTrial, flaw: Option<SoundTrouble>, capture: &dyn Capture) -> Item {
    let (name, format) =
        (format!("card {}", card.name), format!("{} channels at {}", card.channels, card.rate_hz));
    if let Some(trouble) = trial.lost.as_ref().or(flaw.as_ref()) {
        return Fail.of(name, wording::sound_trouble(trouble).to_string());
    }
    match capture.hardware() {
        _ if trial.recent.blocks().len() < 2 => Fail.of(name, "it opens but delivers no audio; check its clock source, and plug it in again"),
        _ if trial.overran => Fail.of(name, "it loses audio; close other programs"),
        Some(real) if real.float => Pass.of(name, format!("{format}, 32-bit floats, all different")),
        Some(real) if real.bits < 24 => Warn.of(name, format!("{format}, but only {} bits; set the card to 24 if it can", real.bits)),
        Some(real) => Pass.of(name, format!("{format}, {} bits, all different", real.bits)),
        None => Warn.of(name, format!("{format}, but the hardware's own format cannot be read, and the system may be converting; {}", ADVICE.exact_format)),
    }
}

fn buffer_item(card: &Card, slack: Seconds) -> Item {
    let name = format!("buffer {}", card.name);
    let found = format!("the driver rides out a stall of {:.0} ms", slack.0 * 1e3);
    match slack {
        _ if slack < SURE_STALL => Fail.of(
            name,
            format!(
                "{found} at most, so audio will be lost; enlarge the driver's buffer, or use another card"
            ),
        ),
        _ if slack < USUAL_STALL => {
            Warn.of(name, format!("{found} at most; let nothing else run on this computer"))
        }
        _ => Pass.of(name, found),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_buffer_does_not_pass() {
        let profile = Profile::load("simulated".as_ref()).unwrap();
        let grades = [0.016, 0.25, 0.875].map(|slack| buffer_item(&profile.cards[0], Seconds(slack)).grade);
        assert_eq!(grades, [Fail, Warn, Pass]);
    }
}
