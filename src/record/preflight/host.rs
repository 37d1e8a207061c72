//! Preflight of the computer: disk, battery, date and sleep.

use std::path::Path;

use anyhow::{Context, Result};
use chrono::{DateTime, Datelike, Utc};

use super::Finding;
use super::Grade::{Fail, Pass, Warn};
use crate::control::{LOW_BATTERY_PERCENT, recordable};
use crate::device::host::{Battery, Disk};
use crate::profile::Profile;
use crate::record::Rig;
use crate::session::segments::bytes_per_second;
use crate::units::Seconds;

/// A trip with no planned end is still meant to be a trip.
const USUAL_TRIP: Seconds = Seconds(3600.0);
/// A disk must be faster than the audio by these factors to catch up after a stall: at all, and soon.
const NEEDED_SPEED: f64 = 1.2;
const COMFORTABLE_SPEED: f64 = 3.0;
/// A clock that has lost its battery starts long before this program was written.
const PLAUSIBLE_YEARS: std::ops::Range<i32> = 2026..2070;

pub(super) fn findings(
    rig: &mut Rig,
    profile: &Profile,
    out: &Path,
    duration: Option<Seconds>,
) -> Vec<Finding> {
    let sleep = match rig.host.keep_awake() {
        Ok(()) => Pass.of("sleep", "held off while windrig runs, even with the lid closed"),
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

fn space(disk: &dyn Disk, profile: &Profile, folder: &Path, duration: Option<Seconds>) -> Result<Finding> {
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

fn speed(disk: &dyn Disk, profile: &Profile, folder: &Path) -> Finding {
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

fn battery(battery: Option<Battery>, duration: Option<Seconds>) -> Finding {
    let Some(Battery { percent, discharging, left }) = battery else {
        return Pass.of("battery", "the computer has none; watch whatever powers it");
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

fn date(utc: DateTime<Utc>) -> Finding {
    let found = utc.format("%Y-%m-%d %H:%M UTC").to_string();
    if PLAUSIBLE_YEARS.contains(&utc.year()) {
        Pass.of("date", found)
    } else {
        Fail.of("date", format!("{found} cannot be right; set the computer's clock, as with `sudo date -s`"))
    }
}
