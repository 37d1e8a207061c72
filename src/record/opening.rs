//! The one place that chooses between real and simulated devices.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use super::preflight::{Grade, Item};
use super::rig::Rig;
use crate::device::anemometer::{self, Anemometer, SettingsReview};
use crate::device::head::{self, Head, WithinLimits};
use crate::device::host::{Disk, Host, SystemDisk, SystemHost};
use crate::device::sound::OpenError;
use crate::device::{gnss, sound};
use crate::profile::{self, AnemometerDriver, Profile, SIMULATED, Seed};
use crate::sim::{SimulatedHost, World};
use crate::wording;

/// The profile as a trip uses and stores it: with its seeds drawn.
pub fn resolve(mut profile: Profile) -> Result<Profile> {
    ensure!(
        profile.prototypes.iter().any(|prototype| prototype.card.is_some()),
        "no prototype is on a [[card]], so there is nothing to record; add one, or bring in the prototypes' own \
         recordings with `windrig import`"
    );
    if let Some(playback) = &profile.playback {
        ensure!(
            playback.device.is_some() || profile.sync.seed.is_some(),
            "[playback] has no `device`, so something else plays the file from `windrig stimulus`; set `seed` under \
             [sync] to that file's seed, or its bursts cannot be found"
        );
        profile.sync.seed.get_or_insert_with(Seed::draw);
    }
    if profile.is_partly_simulated() {
        profile.simulation.get_or_insert_default().seed.get_or_insert_with(|| Seed::draw().0);
    }
    Ok(profile)
}

/// Opens every device, and reviews the settings of those that have any. A rig that is wholly
/// simulated runs in real time only if `paced`. Cards that deliver floats are marked so in `profile`.
pub fn open(profile: &mut Profile, paced: bool) -> Result<(Rig, Vec<Item>)> {
    open_with(profile, paced, |item, error| Err(error.context(item)))
}

/// The same for a check, in which a card or speaker that cannot be opened is only a failed item.
/// The rig then has no sound devices at all.
pub fn open_what_is_there(profile: &mut Profile) -> Result<(Rig, Vec<Item>)> {
    let mut failures = Vec::new();
    let (mut rig, items) = open_with(profile, false, |item, error| {
        failures.push(Grade::Fail.of(item, format!("{error:#}")));
        Ok(())
    })?;
    if !failures.is_empty() {
        (rig.cards, rig.speaker) = (Vec::new(), None);
    }
    failures.extend(items);
    Ok((rig, failures))
}

fn open_with(
    profile: &mut Profile,
    paced: bool,
    mut on_missing: impl FnMut(String, anyhow::Error) -> Result<()>,
) -> Result<(Rig, Vec<Item>)> {
    let simulated = profile.is_wholly_simulated();
    let clock = SystemHost::clock();
    let world = World::new(profile, if simulated { SimulatedHost::BOOTED } else { clock() });
    let (host, disk): (Box<dyn Host>, Arc<dyn Disk>) = if simulated {
        let host = SimulatedHost::new(&world, paced);
        let disk = Arc::new(host.disk());
        (Box::new(host), disk)
    } else {
        (Box::new(SystemHost::default()), Arc::new(SystemDisk))
    };

    // The review needs the port to itself, and may take seconds in which no card should be waiting.
    let wmt700 = profile.anemometer.as_ref().filter(|sensor| sensor.driver == AnemometerDriver::Wmt700);
    let items = wmt700.map(review_wmt700).into_iter().collect();
    let open_card = |card: &profile::Card| match &*card.device {
        SIMULATED => Ok(world.card(card)),
        _ => sound::open_card(card, clock.clone()),
    };
    let mut cards = Vec::new();
    for card in &mut profile.cards {
        match open_card(card) {
            Ok(capture) => {
                card.float |= capture.hardware().is_some_and(|format| format.float);
                cards.push(capture);
            }
            Err(error) => on_missing(format!("card {}", card.name), in_words(error))?,
        }
    }
    let speaker = profile.playback.iter().find_map(|playback| {
        Some(match playback.device.as_deref()? {
            SIMULATED => Ok(world.speaker()),
            device => sound::open_speaker(device, playback.channels, clock.clone()),
        })
    });
    let speaker =
        speaker.transpose().or_else(|error| on_missing("speaker".into(), in_words(error)).map(|()| None))?;
    let open_anemometer = |sensor: &profile::Anemometer| -> Result<Box<dyn Anemometer>> {
        Ok(match sensor.driver {
            AnemometerDriver::Simulated => world.anemometer(sensor.rate_hz),
            _ => anemometer::open(sensor, clock.clone()).context("[anemometer]")?,
        })
    };
    let open_head = |settings: &profile::Head| -> Result<Box<dyn Head>> {
        let head: Box<dyn Head> = match settings.is_simulated() {
            true => world.head(),
            false => head::open(settings, clock.clone()).context("[head]")?,
        };
        Ok(Box::new(WithinLimits::new(head, settings)))
    };
    let rig = Rig {
        host,
        disk,
        cards,
        speaker,
        anemometer: profile.anemometer.as_ref().map(open_anemometer).transpose()?,
        head: profile.head.as_ref().map(open_head).transpose()?,
        gnss: profile
            .gnss
            .as_ref()
            .map(|settings| gnss::open(settings, clock.clone()))
            .transpose()
            .context("[gnss]")?,
        on_trip_start: Box::new(move |now| world.begin_trip(now)),
    };
    Ok((rig, items))
}

pub(super) fn in_words(error: OpenError) -> anyhow::Error {
    match error {
        OpenError::Unfit(trouble) => anyhow!("{}", wording::sound_trouble(&trouble)),
        OpenError::Failed(error) => error,
    }
}

fn review_wmt700(sensor: &profile::Anemometer) -> Item {
    match anemometer::review_wmt700(sensor) {
        Err(error) => Grade::Warn.of("WMT700", format!("{error:#}")),
        Ok(SettingsReview { objections, commands, remarks }) if !objections.is_empty() => {
            let commands: String = commands.iter().map(|command| format!("\n        {command}")).collect();
            let found = [objections, remarks].concat().join("; ");
            Grade::Fail.of(
                "WMT700",
                format!("{found}. Nothing was changed; send it these from a serial terminal:{commands}"),
            )
        }
        Ok(review) if !review.remarks.is_empty() => Grade::Warn.of("WMT700", review.remarks.join("; ")),
        Ok(_) => Grade::Pass.of("WMT700", "its settings suit the profile"),
    }
}
