//! The rules that a profile must meet, each with its remedy.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};

use super::{Card, Playback, Profile, Prototype};

const MAX_NAME_LENGTH: usize = 64;
const MAX_CHANNELS: u16 = 256;
/// The bursts reach 12 kHz, which needs a rate well above twice that.
const CARD_RATES_HZ: std::ops::RangeInclusive<u32> = 32_000..=192_000;
/// A burst lasts a second, and must leave room for the programme.
const BURST_SPACING_S: std::ops::RangeInclusive<f64> = 2.0..=3600.0;
const LEVELS_DBFS: std::ops::RangeInclusive<f64> = -70.0..=-12.0;
/// From a microphone made for 190 dB SPL to one that a calibrator's tone only just fails to clip.
const SENSITIVITIES_DBFS: std::ops::RangeInclusive<f64> = -100.0..=-3.0;

impl Profile {
    /// Checks what the types alone cannot.
    pub fn validate(&self) -> Result<()> {
        names_are_usable("card", self.cards.iter().map(|card| &card.name))?;
        names_are_usable("prototype", self.prototypes.iter().map(|prototype| &prototype.name))?;
        ensure!(!self.prototypes.is_empty(), "there is no prototype; add a [[prototype]] table");
        for card in &self.cards {
            card_is_possible(card).with_context(|| format!("card `{}`", card.name))?;
        }
        for prototype in &self.prototypes {
            microphones_are_consistent(prototype)
                .and_then(|()| self.card_has_the_channels(prototype))
                .with_context(|| format!("prototype `{}`", prototype.name))?;
        }
        self.playback.as_ref().map_or(Ok(()), playback_is_possible).context("[playback]")?;
        ensure!(
            BURST_SPACING_S.contains(&self.sync.every.as_secs_f64()),
            "[sync]: `every` is {:?}; give a time from \"2s\" to \"1h\", such as \"30s\"",
            self.sync.every
        );
        self.validate_instruments()?;
        self.validate_motion()?;
        self.validate_simulation()
    }

    fn card_has_the_channels(&self, prototype: &Prototype) -> Result<()> {
        let Some(name) = &prototype.card else { return Ok(()) };
        let card = self.cards.iter().find(|card| &card.name == name).with_context(|| {
            format!("there is no card `{name}`; add a [[card]] of that name, or leave `card` out if it records by itself")
        })?;
        for channel in &prototype.channels {
            ensure!(
                channel.number() <= card.channels,
                "`channels` has {channel}, but card `{name}` records only {}; correct one or the other",
                card.channels
            );
            let user = self
                .prototypes_on(name)
                .find(|other| other.name != prototype.name && other.channels.contains(channel));
            ensure!(
                user.is_none(),
                "channel {channel} of card `{name}` is in another prototype's `channels` too; give it to one"
            );
        }
        Ok(())
    }
}

/// Refuses a card's or prototype's name that would not do as a file's name and a CSV cell.
pub fn check_name(kind: &str, name: &str) -> Result<()> {
    ensure!(
        name.len() <= MAX_NAME_LENGTH
            && name.starts_with(char::is_alphanumeric)
            && name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter)),
        "the {kind} name {name:?} cannot name a file; use up to {MAX_NAME_LENGTH} letters, digits, `-` and `_`, \
         starting with a letter or digit"
    );
    Ok(())
}

fn names_are_usable<'a>(kind: &str, names: impl Iterator<Item = &'a String>) -> Result<()> {
    let mut seen = HashSet::new();
    for name in names {
        check_name(kind, name)?;
        // Memory cards are formatted with file systems that ignore case.
        ensure!(seen.insert(name.to_lowercase()), "more than one {kind} is named `{name}`; rename one");
    }
    Ok(())
}

fn card_is_possible(card: &Card) -> Result<()> {
    ensure!(
        (1..=MAX_CHANNELS).contains(&card.channels),
        "`channels` is {}; give 1 to {MAX_CHANNELS}",
        card.channels
    );
    ensure!(
        CARD_RATES_HZ.contains(&card.rate_hz.0),
        "`rate_hz` is {}; give {} to {}, usually 48000",
        card.rate_hz.0,
        CARD_RATES_HZ.start(),
        CARD_RATES_HZ.end()
    );
    ensure!(!card.device.trim().is_empty(), "`device` is empty; `windrig devices` lists what it may be");
    Ok(())
}

fn microphones_are_consistent(prototype: &Prototype) -> Result<()> {
    let count = prototype.channels.len();
    ensure!(count > 0, "`channels` is empty; list one channel for each microphone");
    ensure!(
        prototype.channels.iter().collect::<HashSet<_>>().len() == count,
        "`channels` lists a channel twice; list each microphone once"
    );
    if let Some(azimuths) = &prototype.mic_azimuth_deg {
        ensure!(
            azimuths.len() == count && azimuths.iter().all(|azimuth| azimuth.degrees().is_finite()),
            "`mic_azimuth_deg` has {} entries for {count} microphones; give one angle for each of `channels`",
            azimuths.len()
        );
    }
    if let Some(levels) = &prototype.mic_dbfs_at_94_db {
        ensure!(
            levels.len() == count,
            "`mic_dbfs_at_94_db` has {} entries for {count} microphones; give one level for each of `channels`",
            levels.len()
        );
        for level in levels {
            ensure!(
                SENSITIVITIES_DBFS.contains(&level.0),
                "`mic_dbfs_at_94_db` has {}; give the level at which a 94 dB calibrator is recorded, from {} to \
                 {} dBFS, as `windrig calibrate` prints it",
                level.0,
                SENSITIVITIES_DBFS.start(),
                SENSITIVITIES_DBFS.end()
            );
        }
    }
    let mut paired = HashSet::new();
    for mic in prototype.pairs().into_iter().flatten() {
        ensure!(
            mic.index() < count,
            "`mic_pairs` has microphone {mic} of {count}; it counts microphones, not channels"
        );
        ensure!(paired.insert(mic), "`mic_pairs` has microphone {mic} twice; each may have one partner");
    }
    Ok(())
}

fn playback_is_possible(playback: &Playback) -> Result<()> {
    ensure!(
        (1..=MAX_CHANNELS).contains(&playback.channels),
        "`channels` is {}; give 1 to {MAX_CHANNELS}",
        playback.channels
    );
    ensure!(
        LEVELS_DBFS.contains(&playback.level_dbfs.0),
        "`level_dbfs` is {}; give {} to {}, above which the bursts would clip (-26 is usual)",
        playback.level_dbfs.0,
        LEVELS_DBFS.start(),
        LEVELS_DBFS.end()
    );
    Ok(())
}
