//! Preflight of the cards, the speaker and the microphones, by one burst.

use std::sync::Arc;

use super::Finding;
use super::Grade::{Fail, Pass, Warn};
use super::microphones::{MicLevels, headroom_finding, hearing_finding, roles_finding};
use crate::control::{Event, listening_window};
use crate::device::sound::{CaptureReport, HardwareFormat, PlaybackReport};
use crate::profile::{Card, Profile, Prototype, Seed};
use crate::record::Rig;
use crate::record::listener::Recent;
use crate::session::segments::frame_bytes;
use crate::stimulus::{BurstNumber, Schedule};
use crate::units::{Frames, HostTime, Seconds, Speed};

/// No profile can name this seed, so the trial burst is never taken for one of a trip's.
const TRIAL: Schedule = Schedule { seed: Seed(u64::MAX), every: Frames(u64::MAX) };
/// How long the cards run before the burst, and how long they may take to start.
const LEAD_IN: Seconds = Seconds(0.5);
const MAX_LEAD_IN: Seconds = Seconds(6.0);
const MAX_LISTENING: Seconds = Seconds(6.0);
/// The nearest wrong rate is 8 % off, and a sound server's timestamps can be 2 % off in 3 s.
const RATE_TOLERANCE: f64 = 0.05;

#[derive(Clone, Default)]
struct CardTrial {
    recent: Recent,
    /// The capture times of the first and the latest block, and the frames between them.
    first: Option<HostTime>,
    latest: Option<(HostTime, Frames)>,
    frames: Frames,
    overran: bool,
    lost: Option<String>,
}

pub(super) struct SoundTrial<'a> {
    profile: &'a Profile,
    began: HostTime,
    cards: Vec<CardTrial>,
    cued: Option<HostTime>,
    played: Option<HostTime>,
    speaker_lost: Option<String>,
    done: bool,
}

impl<'a> SoundTrial<'a> {
    pub fn new(profile: &'a Profile, began: HostTime) -> Self {
        let cards = vec![CardTrial::default(); profile.cards.len()];
        Self { profile, began, cards, cued: None, played: None, speaker_lost: None, done: false }
    }

    /// True once there is nothing more to wait for.
    pub fn step(&mut self, rig: &mut Rig, now: HostTime) -> bool {
        if rig.cards.is_empty() {
            return true;
        }
        self.drain(rig, now);
        let has_audio_until =
            |time| self.cards.iter().all(|card| card.latest.is_some_and(|latest| latest.0 >= time));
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
            None => {}
            Some(cued) => {
                self.done |= now - cued > MAX_LISTENING
                    || self.played.is_some_and(|played| has_audio_until(listening_window(played).end));
            }
        }
        self.done
    }

    fn drain(&mut self, rig: &mut Rig, now: HostTime) {
        for ((trial, capture), card) in self.cards.iter_mut().zip(&mut rig.cards).zip(&self.profile.cards) {
            while let Some(report) = capture.next_report(now) {
                match report {
                    CaptureReport::Audio(block) if self.done || block.captured < self.began => {
                        trial.lost = None
                    }
                    CaptureReport::Audio(block) => {
                        trial.first.get_or_insert(block.captured);
                        (trial.latest, trial.lost) = (Some((block.captured, trial.frames)), None);
                        trial.frames += Frames(block.bytes.len() as u64 / frame_bytes(card));
                        trial.recent.add(card, Arc::new(block));
                    }
                    CaptureReport::Overrun => trial.overran |= trial.first.is_some(),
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

    pub fn findings(&self, rig: &Rig, wind: Option<Speed>) -> Vec<Finding> {
        if rig.cards.is_empty() {
            return vec![Warn.of("microphones", "not tried until every card and the speaker can be opened")];
        }
        let (mut findings, mut mics) = (Vec::new(), Vec::new());
        for ((card, trial), capture) in self.profile.cards.iter().zip(&self.cards).zip(&rig.cards) {
            let rows = trial.recent.rows(card);
            let mut own = Vec::new();
            for prototype in self.profile.prototypes_on(&card.name) {
                own.extend(prototype.mics().zip(&prototype.channels).map(|(mic, channel)| {
                    (prototype, format!("{} {mic}", prototype.name), &rows[channel.index()][..])
                }));
            }
            let finding = card_finding(card, trial, capture.hardware(), &own);
            findings.push(Finding { message: format!("{}: {}", capture.id(), finding.message), ..finding });
            own.retain(|mic| !mic.2.is_empty());
            mics.extend(
                own.into_iter()
                    .map(|(prototype, name, row)| MicLevels::of(prototype, name, row, card.rate_hz)),
            );
        }
        findings.push(self.burst_finding(rig.speaker.is_some()));
        findings.extend(headroom_finding(&mics));
        findings.extend(roles_finding(&mics, wind));
        findings
    }

    fn burst_finding(&self, has_speaker: bool) -> Finding {
        let fail = |message: String| Fail.of("burst", message);
        let played =
            match (&self.profile.playback, self.played) {
                (None, _) => {
                    return Warn.of(
                        "burst",
                        "the profile has no [playback], so no burst tests the microphones; tap each one",
                    );
                }
                _ if !has_speaker => return Warn.of(
                    "burst",
                    "not tried, since something else plays the stimulus; start it once recording has begun",
                ),
                (_, None) => {
                    return fail(
                        "the speaker takes no sound; switch it on, connect it, and check its `device`".into(),
                    );
                }
                (_, Some(played)) => played,
            };
        let hear = |(index, card): (usize, &CardTrial)| {
            card.recent.within(listening_window(played)).hear(self.profile, index, TRIAL, BurstNumber(0))
        };
        let cards: Vec<_> = self.cards.iter().enumerate().filter_map(hear).collect();
        hearing_finding(self.profile, &cards, played)
    }
}

fn card_finding(
    card: &Card,
    trial: &CardTrial,
    hardware: Option<HardwareFormat>,
    mics: &[(&Prototype, String, &[f32])],
) -> Finding {
    let item = format!("card {}", card.name);
    let (wanted, remedy) = (
        format!("{} channels at {}", card.channels, card.rate_hz),
        "set `device` to the right card from `windrig devices`",
    );
    if let Some(reason) = &trial.lost {
        return Fail.of(item, format!("{reason}; check its cable and power"));
    }
    let Some((first, (latest, frames))) =
        trial.first.zip(trial.latest).filter(|(first, latest)| latest.0 > *first)
    else {
        return Fail.of(item, "it opens but delivers no audio; check its clock source, and plug it in again");
    };
    if let Some(HardwareFormat { rate, channels, .. }) =
        hardware.filter(|real| real.rate != card.rate_hz || real.channels < card.channels)
    {
        return Fail.of(item, format!("the system makes {wanted} out of the hardware's {channels} at {rate}; {remedy}, or correct the profile"));
    }
    let is_copy = |row: &[f32], other: &[f32]| row == other && row.iter().any(|&sample| sample != row[0]);
    let twins = mics
        .iter()
        .enumerate()
        .find_map(|(index, mic)| Some((mics[..index].iter().find(|other| is_copy(mic.2, other.2))?, mic)));
    if let Some((first, second)) = twins {
        return Fail.of(
            item,
            format!(
                "microphones {} and {} are identical, so the system is copying channels; {remedy}",
                first.1, second.1
            ),
        );
    }
    let measured_hz = frames.0 as f64 / (latest - first).0;
    if trial.overran || (measured_hz / card.rate_hz.hz() - 1.0).abs() > RATE_TOLERANCE {
        return Fail.of(item, format!("it loses audio or runs at another rate ({measured_hz:.0} frames a second); close other programs, and check its clock source"));
    }
    match hardware {
        Some(real) if real.bits < 24 => Warn.of(item, format!("{wanted}, but only {} bits; set the card to 24 if it can", real.bits)),
        Some(real) => Pass.of(item, format!("{wanted}, {} bits, all different", real.bits)),
        None => Warn.of(item, format!("{wanted}, but a sound server may be converting them; prefer the card's `plughw` id from `windrig devices`")),
    }
}
