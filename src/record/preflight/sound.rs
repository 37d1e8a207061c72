//! Preflight of the cards, the speaker and the microphones, by one burst.

use std::sync::Arc;

use super::Finding;
use super::Grade::{Fail, Pass, Warn};
use crate::control::{Event, MicSound, WEAK_AMONG_PEERS, listening_window};
use crate::device::sound::{CaptureReport, HardwareFormat, PlaybackReport};
use crate::dsp::{mean_square, median};
use crate::profile::{Card, Profile, Prototype, Role, Seed};
use crate::record::Rig;
use crate::record::listener::Recent;
use crate::record::meters::CLIPPING;
use crate::session::segments::frame_bytes;
use crate::stimulus::{BurstNumber, Schedule};
use crate::units::{Dbfs, Decibels, Frames, HostTime, SampleRate, Seconds, Speed};

/// No profile can name this seed, so the trial burst is never taken for one of a trip's.
const TRIAL: Schedule = Schedule { seed: Seed(u64::MAX), every: Frames(u64::MAX) };
/// How long the cards run before the burst, and how long they may take to start.
const LEAD_IN: Seconds = Seconds(0.5);
const MAX_LEAD_IN: Seconds = Seconds(6.0);
const MAX_LISTENING: Seconds = Seconds(6.0);
/// The nearest wrong rate is 8 % off, and a sound server's timestamps can be 2 % off in 3 s.
const RATE_TOLERANCE: f64 = 0.05;
/// Gusts are far louder than the burst.
const HEADROOM: Decibels = Decibels(12.0);
/// Wind noise lies below this, and the burst above.
const RUMBLE_HZ: f64 = 150.0;
const TELLING_WIND: Speed = Speed(2.0);
const TELLING_RUMBLE: Decibels = Decibels(6.0);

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
        let Some((_, arrived)) = cards.iter().find_map(|card| card.arrival) else {
            return fail(
                "no microphone heard it; wake the speaker, turn it up, and check the prototypes' power"
                    .into(),
            );
        };
        let sounds: Vec<&MicSound> = cards.iter().flat_map(|card| &card.mics).collect();
        let level = |prototype: Option<&str>| {
            let peers =
                sounds.iter().filter(|sound| prototype.is_none_or(|name| name == sound.burst.prototype));
            median(peers.filter_map(|sound| Some(sound.burst.level_dbfs?.0))).map(Dbfs)
        };
        let is_deaf = |sound: &&&MicSound| {
            let levels = sound.burst.level_dbfs.zip(level(Some(&sound.burst.prototype)));
            levels.is_none_or(|(own, usual)| own - usual <= WEAK_AMONG_PEERS)
        };
        let deaf: Vec<_> = sounds
            .iter()
            .filter(is_deaf)
            .map(|sound| format!("{} mic {}", sound.burst.prototype, sound.burst.mic))
            .collect();
        if !deaf.is_empty() {
            return fail(format!(
                "not heard by {}; check cables and `channels`, or in a gale turn the speaker up",
                deaf.join(", ")
            ));
        }
        let (level, latency_ms) = (level(None).map_or(f64::NAN, |level| level.0), 1e3 * (arrived - played).0);
        Pass.of(
            "burst",
            format!("heard by all {} microphones at {level:.0} dBFS, after {latency_ms:.0} ms", sounds.len()),
        )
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

struct MicLevels {
    name: String,
    role: Role,
    peak: Dbfs,
    rumble: Dbfs,
}

impl MicLevels {
    fn of(prototype: &Prototype, name: String, row: &[f32], rate: SampleRate) -> Self {
        let peak = row.iter().fold(0f32, |peak, sample| peak.max(sample.abs()));
        // Differences of short means pass the rumble, and neither the burst nor a DC offset.
        let length = (rate.hz() / (2.0 * RUMBLE_HZ)) as usize;
        let means: Vec<f32> =
            row.chunks_exact(length).map(|part| part.iter().sum::<f32>() / length as f32).collect();
        let rumble: Vec<f32> = means.windows(2).map(|pair| pair[1] - pair[0]).collect();
        Self {
            name,
            role: prototype.role,
            peak: Dbfs::from_power(f64::from(peak).powi(2)),
            rumble: Dbfs::from_power(mean_square(&rumble)),
        }
    }
}

fn headroom_finding(mics: &[MicLevels]) -> Option<Finding> {
    let loudest = |role: Option<Role>| {
        mics.iter()
            .filter(|mic| role.is_none_or(|role| mic.role == role))
            .max_by(|a, b| a.peak.0.total_cmp(&b.peak.0))
    };
    // A gust may clip an exposed microphone at any sensible gain; nothing should clip a shielded one.
    if let Some(mic) = loudest(Some(Role::Shielded)).filter(|mic| mic.peak > CLIPPING) {
        return Some(Fail.of(
            "headroom",
            format!("microphone {} clips; turn the speaker or the card's gain down", mic.name),
        ));
    }
    let mic = loudest(None)?;
    let found = format!("{:.0} dB, least on microphone {}", (-mic.peak.0).max(0.0), mic.name);
    Some(if Dbfs(0.0) - mic.peak < HEADROOM {
        Warn.of("headroom", format!("only {found}; gusts will clip unless you turn the card's gain down"))
    } else {
        Pass.of("headroom", found)
    })
}

fn roles_finding(mics: &[MicLevels], wind: Option<Speed>) -> Option<Finding> {
    let rumble = |role| median(mics.iter().filter(|mic| mic.role == role).map(|mic| mic.rumble.0));
    let excess = Decibels(rumble(Role::Exposed)? - rumble(Role::Shielded)?);
    Some(match excess.0 {
        _ if wind.is_none_or(|wind| wind < TELLING_WIND) => {
            Warn.of("roles", "too little wind is measured to tell shielded from exposed; blow on the exposed one and watch the meters")
        }
        more if excess > TELLING_RUMBLE => Pass.of("roles", format!("the exposed prototype hears {more:.0} dB more wind than the shielded")),
        more if Decibels(-more) > TELLING_RUMBLE => Fail.of(
            "roles",
            format!("the shielded prototype hears {:.0} dB more wind than the exposed, so they are swapped; swap their `channels` or cables", -more),
        ),
        _ => Warn.of("roles", "both prototypes hear about as much wind; check the windshield"),
    })
}
