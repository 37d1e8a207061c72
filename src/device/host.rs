//! The computer that records: its clocks, disk, battery and sleep.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use chrono::{DateTime, Utc};
use starship_battery::units::{ratio::percent, time::second};
use starship_battery::{Manager, State};

use super::platform::{self, SleepLock, Wakefulness};
use crate::units::{HostTime, Seconds};

/// Enough to get past a disk's own cache of small writes, and quick on the slowest usable one.
const TRIAL_BYTES: u64 = 8 << 20;

/// The state of the host's battery.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Battery {
    /// From 0 to 100.
    pub percent: f64,
    /// False on mains.
    pub discharging: bool,
    /// At the present drain, if the system tells it.
    #[serde(rename = "left_s")]
    pub left: Option<Seconds>,
}

/// Which of the recorder's workers have yet to catch up. Simulated time waits for them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Backlog {
    /// The thread that writes the session.
    pub disk: bool,
    /// The thread that searches for bursts.
    pub listener: bool,
}

/// The computer that records.
pub trait Host {
    /// Host time.
    fn now(&self) -> HostTime;
    /// The wall clock.
    fn utc(&self) -> DateTime<Utc>;
    /// How much of host time has been spent suspended.
    fn asleep(&self) -> Seconds;
    /// None if there is no battery.
    fn battery(&self) -> Result<Option<Battery>>;
    /// Keeps the host from sleeping for as long as this value lives.
    fn keep_awake(&mut self) -> Result<Wakefulness>;
    /// Lets about `step` pass. Only a simulated power cut makes it fail.
    fn wait(&mut self, step: Duration, backlog: Backlog) -> Result<()>;
}

/// Where the session goes. Its methods may block, so the event loop never calls them.
pub trait Disk: Send + Sync {
    /// The space that this user may still fill in `folder`.
    fn free_bytes(&self, folder: &Path) -> io::Result<u64>;
    /// Bytes per second written through to `folder`; none if the disk is simulated.
    fn write_speed(&self, folder: &Path) -> io::Result<Option<f64>>;
    /// Called before audio is written, so that a simulated disk can stall, fill or fail.
    fn admit(&self, _bytes: usize) -> io::Result<()> {
        Ok(())
    }
}

/// The computer that this program runs on.
#[derive(Default)]
pub struct SystemHost {
    _sleep_lock: Option<SleepLock>,
}

impl SystemHost {
    /// Host time, for drivers.
    pub fn clock() -> super::HostClock {
        Arc::new(platform::time)
    }
}

impl Host for SystemHost {
    fn now(&self) -> HostTime {
        platform::time()
    }

    fn utc(&self) -> DateTime<Utc> {
        Utc::now()
    }

    fn asleep(&self) -> Seconds {
        platform::asleep()
    }

    fn battery(&self) -> Result<Option<Battery>> {
        // A board without power management has no list of batteries at all.
        let Ok(listed) = Manager::new().and_then(|manager| manager.batteries()) else { return Ok(None) };
        let (mut batteries, mut unreadable) = (Vec::new(), None);
        for battery in listed {
            match battery {
                Ok(battery) => batteries.push(Battery {
                    percent: f64::from(battery.state_of_charge().get::<percent>()).round(),
                    discharging: battery.state() == State::Discharging,
                    left: battery.time_to_empty().map(|time| Seconds(time.get::<second>().into())),
                }),
                Err(error) => unreadable = Some(error),
            }
        }
        match (as_one(&batteries), unreadable) {
            (None, Some(error)) => Err(error.into()),
            (battery, _) => Ok(battery),
        }
    }

    fn keep_awake(&mut self) -> Result<Wakefulness> {
        let (lock, wakefulness) = SleepLock::take()?;
        self._sleep_lock = Some(lock);
        Ok(wakefulness)
    }

    fn wait(&mut self, step: Duration, _: Backlog) -> Result<()> {
        std::thread::sleep(step);
        Ok(())
    }
}

/// The fullest. A laptop with two drains one at a time, and is not on mains because the other rests.
fn as_one(batteries: &[Battery]) -> Option<Battery> {
    let known = batteries.iter().filter(|battery| battery.percent.is_finite());
    let fullest = known.max_by(|a, b| a.percent.total_cmp(&b.percent))?;
    Some(Battery { discharging: batteries.iter().any(|battery| battery.discharging), ..*fullest })
}

/// The file system.
pub struct SystemDisk;

impl Disk for SystemDisk {
    fn free_bytes(&self, folder: &Path) -> io::Result<u64> {
        fs4::available_space(folder)
    }

    fn write_speed(&self, folder: &Path) -> io::Result<Option<f64>> {
        // Noise, since a file system may compress zeros to nothing.
        let mut trial = vec![0u8; TRIAL_BYTES.min(self.free_bytes(folder)? / 4) as usize];
        rand::fill(&mut trial[..]);
        let mut file = tempfile::tempfile_in(folder)?;
        let began = Instant::now();
        file.write_all(&trial)?;
        file.sync_data()?;
        Ok(Some(trial.len() as f64 / began.elapsed().as_secs_f64()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resting_second_battery_does_not_pass_for_mains() {
        let draining = Battery { percent: 40.0, discharging: true, left: Some(Seconds(7200.0)) };
        let resting = Battery { percent: 95.0, discharging: false, left: None };
        assert_eq!(as_one(&[draining, resting]), Some(Battery { discharging: true, ..resting }));
        assert_eq!(as_one(&[]), None);
    }
}
