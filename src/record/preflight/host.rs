//! Preflight of the computer: disk, battery, date and sleep.

use std::path::Path;

use anyhow::{Context, Result};
use chrono::{DateTime, Datelike, Utc};

use super::Grade::{Fail, Pass, Warn};
use super::Item;
use crate::control::{LOW_BATTERY_PERCENT, recordable};
use crate::device::host::{Battery, Disk};
use crate::device::platform::Wakefulness;
use crate::profile::Profile;
use crate::record::rig::Rig;
use crate::session::segments::bytes_per_second;
use crate::units::Seconds;

/// A trip with no planned end is still meant to be a trip.
const USUAL_TRIP: Seconds = Seconds(3600.0);
/// A disk must be faster than the audio by these factors to catch up after a stall: at all, and soon.
const NEEDED_SPEED: f64 = 1.2;
const COMFORTABLE_SPEED: f64 = 3.0;
/// A clock that has lost its battery starts long before this program was written.
const PLAUSIBLE_YEARS: std::ops::Range<i32> = 2026..2070;

pub(super) fn items(rig: &mut Rig, profile: &Profile, out: &Path, duration: Option<Seconds>) -> Vec<Item> {
    let sleep = match rig.host.keep_awake() {
        Ok(Wakefulness::Assured) => Pass.of("sleep", "held off while windrig runs, even with the lid closed"),
        Ok(Wakefulness::LidOnly) => Warn.of("sleep", "the lid may be closed, but this system lets a desktop sleep by its own timer; if one is running, turn that off"),
        Ok(Wakefulness::TimerOnly) => Warn.of("sleep", "held off while windrig runs, but this system may sleep if its lid is closed; keep it open"),
        Err(error) => Warn.of(
            "sleep",
            format!("cannot be held off ({error:#}); keep the lid open, and turn automatic sleep off"),
        ),
    };
    let (disk, folder) = (&*rig.disk, nearest_folder(out));
    let space = space(disk, profile, folder, duration)
        .unwrap_or_else(|error| Fail.of("disk space", format!("{error:#}")));
    vec![
        space,
        speed(disk, profile, folder),
        battery(rig.host.battery(), duration),
        date(rig.host.utc()),
        sleep,
    ]
}

/// The folder in which `out` is, or will be made.
pub fn nearest_folder(out: &Path) -> &Path {
    out.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("."))
}

/// How long the rig can record into `folder`.
pub fn recordable_in(disk: &dyn Disk, profile: &Profile, folder: &Path) -> Result<Seconds> {
    let free = disk
        .free_bytes(folder)
        .with_context(|| format!("cannot tell the free space in {}", folder.display()))?;
    Ok(recordable(free, bytes_per_second(&profile.cards)))
}

fn space(disk: &dyn Disk, profile: &Profile, folder: &Path, duration: Option<Seconds>) -> Result<Item> {
    let holds = recordable_in(disk, profile, folder)?;
    let found =
        format!("{holds} of recording, at {:.1} GB an hour", bytes_per_second(&profile.cards) * 3600e-9);
    let remedy = "free some space, or give `--out` on another disk";
    Ok(match duration {
        Some(planned) if holds < planned => {
            Fail.of("disk space", format!("{found}, but {planned} is planned; {remedy}"))
        }
        None if holds < USUAL_TRIP => Warn.of("disk space", format!("only {found}; {remedy}")),
        _ => Pass.of("disk space", found),
    })
}

fn speed(disk: &dyn Disk, profile: &Profile, folder: &Path) -> Item {
    let (item, needed) = ("disk speed", bytes_per_second(&profile.cards));
    match disk.write_speed(folder) {
        Err(error) => {
            Fail.of(item, format!("cannot write in {} ({error}); give another `--out`", folder.display()))
        }
        Ok(None) => Pass.of(item, "not measured: a simulated rig waits for its disk"),
        Ok(Some(speed)) => {
            let found = format!("{:.1} MB/s, and the audio is {:.1} MB/s", speed * 1e-6, needed * 1e-6);
            match speed / needed {
                ..NEEDED_SPEED => Fail.of(item, format!("{found}; give `--out` on a faster disk")),
                ..COMFORTABLE_SPEED => Warn.of(item, format!("only {found}; let nothing else use this disk")),
                _ => Pass.of(item, found),
            }
        }
    }
}

fn battery(battery: Result<Option<Battery>>, duration: Option<Seconds>) -> Item {
    let Battery { percent, discharging, left } = match battery {
        Ok(Some(battery)) => battery,
        Ok(None) => return Pass.of("battery", "the computer has none; watch whatever powers it"),
        Err(error) => return Warn.of("battery", format!("cannot be read ({error:#}); watch it yourself")),
    };
    let found = format!("{percent:.0} %{}", left.map(|left| format!(", about {left}")).unwrap_or_default());
    match (left, duration) {
        _ if !discharging => Pass.of("battery", format!("{found}, on mains")),
        _ if percent <= LOW_BATTERY_PERCENT => Fail.of("battery", format!("only {found}; connect power")),
        // The system's estimate swings with the load of the moment, so it cannot stop a trip.
        (Some(left), Some(planned)) if left < planned => {
            Warn.of("battery", format!("{found}, but {planned} is planned; connect power, or dim the screen"))
        }
        _ => Pass.of("battery", found),
    }
}

fn date(utc: DateTime<Utc>) -> Item {
    let found = utc.format("%Y-%m-%d %H:%M UTC").to_string();
    if PLAUSIBLE_YEARS.contains(&utc.year()) {
        Pass.of("date", found)
    } else {
        Fail.of("date", format!("{found} cannot be right; set the computer's clock, as with `sudo date -s`"))
    }
}
