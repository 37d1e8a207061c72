//! What the trial's sound says of the microphones: hearing, headroom and roles.

use super::Finding;
use super::Grade::{Fail, Pass, Warn};
use crate::control::{CardHearing, MicSound, Reception};
use crate::dsp::{mean_square, median};
use crate::profile::{Profile, Prototype, Role};
use crate::record::meters::CLIPPING;
use crate::units::{Dbfs, Decibels, HostTime, SampleRate, Speed};

/// Gusts are far louder than the burst.
const HEADROOM: Decibels = Decibels(12.0);
/// Wind noise lies below this, and the burst above.
const RUMBLE_HZ: f64 = 150.0;
const TELLING_WIND: Speed = Speed(2.0);
const TELLING_RUMBLE: Decibels = Decibels(6.0);

pub(super) fn hearing_finding(profile: &Profile, cards: &[CardHearing], played: HostTime) -> Finding {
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

/// What one microphone picked up during the trial.
pub(super) struct MicLevels {
    name: String,
    role: Role,
    peak: Dbfs,
    rumble: Dbfs,
}

impl MicLevels {
    pub fn of(prototype: &Prototype, name: String, row: &[f32], rate: SampleRate) -> Self {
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

pub(super) fn headroom_finding(mics: &[MicLevels]) -> Option<Finding> {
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

pub(super) fn roles_finding(mics: &[MicLevels], wind: Option<Speed>) -> Option<Finding> {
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
