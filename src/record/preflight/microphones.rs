//! What the trial's sound says of the microphones: hearing, headroom and roles.

use super::Grade::{Fail, Pass, Warn};
use super::Item;
use crate::audio::CLIP_LEVEL;
use crate::control::roles::{MicRumble, Roles};
use crate::control::{Alarm, CardHearing, MicSound, Part, Reception, Symptom};
use crate::dsp::median;
use crate::profile::{Profile, Role};
use crate::units::{Dbfs, Decibels, HostTime, Speed};
use crate::wording;

/// Gusts are far louder than the burst.
const HEADROOM: Decibels = Decibels(12.0);

pub(super) fn hearing_item(profile: &Profile, cards: &[CardHearing], played: HostTime) -> Item {
    let Some((_, arrived)) = cards.iter().find_map(|card| card.arrival) else {
        return Fail.of(
            "burst",
            "no microphone heard it; wake the speaker, turn it up, and check the prototypes' power",
        );
    };
    let sounds: Vec<&MicSound> = cards.iter().flat_map(|card| &card.mics).collect();
    let those = |reception| {
        let those = sounds.iter().filter(|sound| Reception::of(profile, sound, &sounds, None) == reception);
        let names: Vec<_> = those.map(|sound| sound.burst.mic.name_on(&sound.burst.prototype)).collect();
        (!names.is_empty()).then(|| names.join(", "))
    };
    if let Some(names) = those(Reception::Missed) {
        return Fail
            .of("burst", format!("not heard by {names}; check the cables and the profile's `channels`"));
    }
    if let Some(names) = those(Reception::Buried) {
        return Warn.of("burst", format!("drowned by wind on {names}; turn the speaker up"));
    }
    let level = median(sounds.iter().filter_map(|sound| Some(sound.burst.level_dbfs?.0))).unwrap_or(f64::NAN);
    let latency_ms = (1e3 * (arrived - played).0).max(0.0);
    Pass.of(
        "burst",
        format!("heard by all {} microphones at {level:.0} dBFS, after {latency_ms:.0} ms", sounds.len()),
    )
}

pub(super) fn headroom_item(profile: &Profile, mics: &[MicRumble]) -> Option<Item> {
    let name = |mic: &MicRumble| mic.mic.name_on(&mic.prototype);
    if let Some(mic) = mics.iter().find(|mic| mic.peak == Dbfs::from_power(0.0)) {
        return Some(Fail.of(
            "headroom",
            format!(
                "{} gives digital silence; unmute its input, and check the profile's `channels`",
                name(mic)
            ),
        ));
    }
    // Floats go on past full scale.
    let can_clip = |mic: &&MicRumble| {
        (profile.cards.iter())
            .any(|card| !card.float && profile.prototypes_on(&card.name).any(|on| on.name == mic.prototype))
    };
    let is_shielded =
        |mic: &MicRumble| profile.prototype(&mic.prototype).is_some_and(|own| own.role == Role::Shielded);
    // A gust may clip an exposed microphone at any sensible gain; nothing should clip a shielded one.
    if let Some(mic) =
        mics.iter().filter(can_clip).find(|mic| is_shielded(mic) && mic.peak.amplitude() >= CLIP_LEVEL.into())
    {
        return Some(
            Fail.of("headroom", format!("{} clips; turn the speaker or the card's gain down", name(mic))),
        );
    }
    let mic = mics.iter().filter(can_clip).max_by(|a, b| a.peak.0.total_cmp(&b.peak.0))?;
    let found = format!("{:.0} dB, least on {}", (-mic.peak.0).max(0.0), name(mic));
    Some(if Dbfs(0.0) - mic.peak < HEADROOM {
        Warn.of("headroom", format!("only {found}; gusts will clip unless you turn the card's gain down"))
    } else {
        Pass.of("headroom", found)
    })
}

pub(super) fn roles_item(
    profile: &Profile,
    mics: &[MicRumble],
    cards: &[CardHearing],
    wind: Option<Speed>,
) -> Option<Item> {
    let is_recorded = |role| profile.prototypes.iter().any(|own| own.role == role && own.card.is_some());
    if !is_recorded(Role::Shielded) || !is_recorded(Role::Exposed) {
        return None;
    }
    let sounds: Vec<&MicSound> = cards.iter().flat_map(|card| &card.mics).collect();
    let usual = (sounds.iter())
        .filter(|sound| Reception::of(profile, sound, &sounds, None) == Reception::Heard)
        .filter_map(|sound| {
            Some(((sound.burst.prototype.clone(), sound.burst.mic), sound.burst.level_dbfs?))
        });
    Some(match Roles::judge(profile, mics, &usual.collect(), wind) {
        Roles::Right(more) => Pass.of("roles", format!("the exposed prototype hears {:.0} dB more wind than the shielded", more.0)),
        Roles::Sheltered => Pass.of("roles", "the shielded prototype hears none of this wind"),
        Roles::Swapped { sheltered, excess } => {
            let alarm = Alarm::new(Part::RIG, Symptom::WindOnShielded { sheltered, excess_db: excess });
            Fail.of("roles", wording::alarm(&alarm).to_string())
        }
        Roles::Alike => Warn.of("roles", "both prototypes hear about as much wind; check the windshield"),
        Roles::Unclear => Warn.of("roles", "too little wind is heard to tell shielded from exposed; blow on the exposed one and watch the meters"),
    })
}
