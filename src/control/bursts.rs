//! Judges the speaker and each microphone by what they make of the bursts.

use std::collections::BTreeMap;

use super::ledger::Ledger;
use super::roles::UsualLevels;
use super::speaker::MAX_LATENCY;
use super::{Heard, MicSound, Part, Symptom};
use crate::dsp::median;
use crate::limits::{FAILED, NEVER_WORKED};
use crate::profile::{Profile, Role};
use crate::session::{Event, FaultKind, Reason, Subject};
use crate::stimulus::{BURST_LENGTH, BurstNumber};
use crate::units::{Dbfs, Decibels, HostTime, Mic, Seconds};

/// Wind this much louder than the burst may have buried it.
const BURYING: Decibels = Decibels(10.0);

/// What a microphone made of the last burst.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reception {
    Heard,
    /// The wind was too loud to tell.
    Buried,
    Missed,
}

impl Reception {
    /// Judges one of `all` the microphones, whose `own` level of a burst may be known from earlier.
    pub fn of(profile: &Profile, sound: &MicSound, all: &[&MicSound], own: Option<Dbfs>) -> Self {
        let prototype = profile.prototype(&sound.burst.prototype);
        Self::with_wind(prototype.is_some_and(|prototype| prototype.role == Role::Exposed), sound, all, own)
    }

    fn with_wind(is_exposed: bool, sound: &MicSound, all: &[&MicSound], own: Option<Dbfs>) -> Self {
        let peers = all.iter().filter(|peer| peer.burst.prototype == sound.burst.prototype);
        let among_peers = median(peers.filter_map(|peer| Some(peer.burst.level_dbfs?.0))).map(Dbfs);
        let is_strong = |level: Dbfs| {
            among_peers.is_none_or(|usual| usual - level < NEVER_WORKED)
                && own.is_none_or(|usual| usual - level < FAILED)
        };
        let expected =
            own.or_else(|| median(all.iter().filter_map(|any| Some(any.burst.level_dbfs?.0))).map(Dbfs));
        if sound.burst.level_dbfs.is_some_and(is_strong) {
            Self::Heard
        } else if is_exposed && expected.is_some_and(|expected| sound.level - expected > BURYING) {
            Self::Buried
        } else {
            Self::Missed
        }
    }
}

/// The last burst that was looked for.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct BurstSummary {
    pub number: BurstNumber,
    /// When it left the host.
    pub played: HostTime,
    /// How much later it arrived, if it did.
    pub latency: Option<Seconds>,
    /// How many microphones heard it.
    pub heard_by: usize,
}

#[derive(Clone, Copy)]
struct History {
    first_level: Option<Dbfs>,
    /// Copies from the start are preflight's business, and the operator may have overruled it.
    was_copy: bool,
    /// The end of the last burst that it heard.
    good_until: HostTime,
}

pub(super) struct BurstWatch {
    started: HostTime,
    speaker_good_until: HostTime,
    mics: BTreeMap<(String, Mic), History>,
    pub last: Option<BurstSummary>,
}

fn key(sound: &MicSound) -> (String, Mic) {
    (sound.burst.prototype.clone(), sound.burst.mic)
}

impl BurstWatch {
    pub fn new(started: HostTime) -> Self {
        Self { started, speaker_good_until: started, mics: BTreeMap::new(), last: None }
    }

    /// Journals what was heard. A burst that was missed is held against a device only if
    /// `undisturbed`: neither capture nor playback broke off around it. If the roles may be
    /// `swapped`, wind may bury any microphone.
    pub fn heard(
        &mut self,
        profile: &Profile,
        heard: &Heard,
        undisturbed: bool,
        swapped: bool,
        ledger: &mut Ledger,
    ) {
        let &Heard { number, played, ref cards } = heard;
        for hearing in cards {
            let (card, frame) =
                (profile.cards[hearing.card].name.clone(), hearing.arrival.map(|arrival| arrival.0));
            let mics = hearing.mics.iter().map(|sound| sound.burst.clone()).collect();
            ledger.log(
                hearing.arrival.map_or(played, |arrival| arrival.1),
                Event::BurstHeard { number, card, frame, mics },
            );
        }
        let sounds: Vec<&MicSound> = cards.iter().flat_map(|card| &card.mics).collect();
        let reception = |sound| match swapped {
            true => Reception::with_wind(true, sound, &sounds, self.first_level(sound)),
            false => Reception::of(profile, sound, &sounds, self.first_level(sound)),
        };
        let mics: BTreeMap<_, _> = sounds.iter().map(|sound| (key(sound), reception(sound))).collect();
        let any = |reception| mics.values().any(|&own| own == reception);
        let arrived = cards.iter().find_map(|card| Some(card.arrival?.1)).filter(|_| any(Reception::Heard));
        match arrived {
            Some(arrived) => {
                self.speaker_sounds(arrived, ledger);
                for sound in sounds {
                    match mics[&key(sound)] {
                        Reception::Heard if self.has_become_a_copy(sound) => {
                            self.mic_is_dead(sound, Symptom::MicIsCopy, ledger)
                        }
                        Reception::Heard => self.mic_works(sound, arrived, ledger),
                        Reception::Missed if undisturbed => {
                            self.mic_is_dead(sound, Symptom::MicMissedBurst { burst: number }, ledger)
                        }
                        _ => {}
                    }
                }
            }
            None if undisturbed && any(Reception::Missed) => self.speaker_is_silent(number, ledger),
            None => {}
        }
        let heard_by = mics.values().filter(|&&reception| reception == Reception::Heard).count();
        self.last =
            Some(BurstSummary { number, played, latency: arrived.map(|arrived| arrived - played), heard_by });
    }

    /// The level of the first burst that each microphone heard.
    pub fn usual_levels(&self) -> UsualLevels {
        self.mics.iter().filter_map(|(mic, history)| Some((mic.clone(), history.first_level?))).collect()
    }

    fn first_level(&self, sound: &MicSound) -> Option<Dbfs> {
        self.mics.get(&key(sound))?.first_level
    }

    fn has_become_a_copy(&self, sound: &MicSound) -> bool {
        sound.is_copy && self.mics.get(&key(sound)).is_some_and(|history| !history.was_copy)
    }

    fn speaker_sounds(&mut self, arrived: HostTime, ledger: &mut Ledger) {
        if ledger.is_active(FaultKind::SpeakerSilent) {
            ledger.clear(arrived, FaultKind::SpeakerSilent, &Part::RIG);
            if !ledger.is_active(FaultKind::PlaybackLost) {
                ledger.log(arrived, Event::Include(Reason::NoStimulus.into()));
            }
        }
        self.speaker_good_until = arrived + BURST_LENGTH;
    }

    /// It may have stopped at any time since it was last heard.
    fn speaker_is_silent(&self, number: BurstNumber, ledger: &mut Ledger) {
        ledger.raise(
            self.speaker_good_until,
            Part::RIG,
            Symptom::BurstUnheard { burst: number, within_s: MAX_LATENCY },
        );
        ledger.log(self.speaker_good_until, Event::Exclude(Reason::NoStimulus.into()));
    }

    fn mic_works(&mut self, sound: &MicSound, arrived: HostTime, ledger: &mut Ledger) {
        let history = History {
            first_level: self.first_level(sound).or(sound.burst.level_dbfs),
            was_copy: sound.is_copy,
            good_until: arrived + BURST_LENGTH,
        };
        self.mics.insert(key(sound), history);
        let (part, subject) = part_and_subject(sound);
        ledger.clear(arrived, FaultKind::DeadMic, &part);
        ledger.log(arrived, Event::Include(subject));
    }

    fn mic_is_dead(&self, sound: &MicSound, symptom: Symptom, ledger: &mut Ledger) {
        let since = self.mics.get(&key(sound)).map_or(self.started, |history| history.good_until);
        let (part, subject) = part_and_subject(sound);
        ledger.raise(since, part, symptom);
        ledger.log(since, Event::Exclude(subject));
    }
}

fn part_and_subject(sound: &MicSound) -> (Part, Subject) {
    let (prototype, mic) = key(sound);
    (
        Part::Mic { prototype: prototype.clone(), mic },
        Subject { reason: Reason::DeadMic, prototype: Some(prototype), mic: Some(mic) },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::CardHearing;
    use crate::profile::built_in;
    use crate::session::MicHearing;
    use crate::units::Frames;

    /// The faults after a good burst and one in which `change` alters each (burst, overall) level.
    fn faults_after(undisturbed: bool, change: impl Fn(usize) -> Option<(Option<f64>, f64)>) -> Vec<String> {
        let profile = Profile::parse(built_in("simulated").unwrap()).unwrap();
        let (mut watch, mut ledger) = (BurstWatch::new(HostTime(0.0)), Ledger::at_zero());
        for number in 0..2 {
            let sound = |channel: usize| {
                let (burst, level) = change(channel).filter(|_| number == 1).unwrap_or((Some(-40.0), -40.0));
                let (prototype, mic) =
                    (profile.prototypes[channel / 8].name.clone(), Mic::from_index(channel % 8));
                MicSound {
                    burst: MicHearing { prototype, mic, score: 0.0, level_dbfs: burst.map(Dbfs) },
                    level: Dbfs(level),
                    is_copy: false,
                }
            };
            let played = HostTime(30.0 * f64::from(number));
            let card = CardHearing {
                card: 0,
                arrival: Some((Frames(0), played)),
                mics: (0..16).map(sound).collect(),
            };
            watch.heard(
                &profile,
                &Heard { number: BurstNumber(number), played, cards: vec![card] },
                undisturbed,
                false,
                &mut ledger,
            );
        }
        let name = |part: &Part| match part {
            Part::Mic { prototype, mic } => mic.name_on(prototype),
            _ => "speaker".into(),
        };
        ledger.alarms.iter().map(|raised| name(&raised.alarm.part)).collect()
    }

    #[test]
    fn a_microphone_that_hears_only_crosstalk_is_dead() {
        assert_eq!(
            faults_after(true, |channel| (channel == 10).then_some((Some(-95.0), -90.0))),
            ["exposed mic 3"]
        );
    }

    #[test]
    fn a_gust_excuses_an_exposed_microphone_but_not_a_shielded_one() {
        assert_eq!(faults_after(true, |channel| (channel >= 7).then_some((None, -5.0))), ["shielded mic 8"]);
    }

    #[test]
    fn when_all_fall_silent_it_is_the_speaker() {
        assert_eq!(faults_after(true, |_| Some((None, -80.0))), ["speaker"]);
        assert_eq!(faults_after(true, |_| Some((Some(-70.0), -70.0))), ["speaker"]);
    }

    #[test]
    fn a_burst_that_fell_into_a_gap_is_held_against_nobody() {
        assert!(faults_after(false, |_| Some((None, -80.0))).is_empty());
    }
}
