//! The computer that records: its clocks, disk, battery and sleep.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use chrono::{DateTime, Utc};
use rustix::time::{ClockId, clock_gettime};

use crate::units::{HostTime, Seconds};

/// Enough to get past a disk's own cache of small writes, and quick on the slowest usable one.
const TRIAL_BYTES: u64 = 8 << 20;

/// The state of the host's battery.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Battery {
    /// From 0 to 100.
    pub percent: f64,
    /// False on mains.
    pub discharging: bool,
    /// At the present drain, if the system tells it.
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
    fn battery(&self) -> Option<Battery>;
    /// Keeps the host from sleeping for as long as this value lives.
    fn keep_awake(&mut self) -> Result<()>;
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
    /// Holds the lock until its input closes, which it does however this process ends.
    inhibitor: Option<Child>,
}

fn read_clock(clock: ClockId) -> f64 {
    let time = clock_gettime(clock);
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

impl SystemHost {
    /// Host time, which unlike `Instant` runs on while the host sleeps.
    pub fn time() -> HostTime {
        HostTime(read_clock(ClockId::Boottime))
    }

    /// [`Self::time`], for drivers.
    pub fn clock() -> super::HostClock {
        Arc::new(Self::time)
    }
}

impl Host for SystemHost {
    fn now(&self) -> HostTime {
        Self::time()
    }

    fn utc(&self) -> DateTime<Utc> {
        Utc::now()
    }

    fn asleep(&self) -> Seconds {
        // In this order a delay between the two readings cannot pass for sleep.
        Seconds(read_clock(ClockId::Boottime) - read_clock(ClockId::Monotonic))
    }

    fn battery(&self) -> Option<Battery> {
        read_battery(Path::new("/sys/class/power_supply"))
    }

    fn keep_awake(&mut self) -> Result<()> {
        let mut child = Command::new("systemd-inhibit")
            .args(["--what=sleep:idle:handle-lid-switch", "--who=windrig", "--why=Recording a trip", "cat"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            // Out of reach of the terminal's Ctrl-C and hang-up.
            .process_group(0)
            .spawn()
            .context("cannot run systemd-inhibit")?;
        // `cat` runs, and echoes, only once the lock has been granted.
        let echoed = (child.stdin.as_mut().zip(child.stdout.as_mut())).is_some_and(|(input, output)| {
            input.write_all(b"\n").and_then(|()| output.read_exact(&mut [0])).is_ok()
        });
        if !echoed {
            bail!("systemd-inhibit: {}", String::from_utf8_lossy(&child.wait_with_output()?.stderr).trim());
        }
        self.inhibitor = Some(child);
        Ok(())
    }

    fn wait(&mut self, step: Duration, _: Backlog) -> Result<()> {
        std::thread::sleep(step);
        Ok(())
    }
}

impl Drop for SystemHost {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.inhibitor.as_mut().map(Child::wait);
    }
}

/// The fullest of the batteries that power the host itself, rather than a mouse or a speaker. A
/// laptop with two drains one at a time, and is not on mains because the other rests.
fn read_battery(supplies: &Path) -> Option<Battery> {
    let battery = |supply: fs::DirEntry| {
        let text = |name: &str| Some(fs::read_to_string(supply.path().join(name)).ok()?.trim().to_owned());
        let number = |name: &str| text(name)?.parse::<f64>().ok().map(f64::abs);
        if text("type")? != "Battery" || text("scope").is_some_and(|scope| scope == "Device") {
            return None;
        }
        let discharging = text("status")? == "Discharging";
        let store_and_drain = number("energy_now")
            .zip(number("power_now"))
            .or_else(|| number("charge_now").zip(number("current_now")));
        let left = store_and_drain
            .filter(|&(_, drain)| discharging && drain > 0.0)
            .map(|(store, drain)| Seconds(3600.0 * store / drain));
        Some(Battery { percent: number("capacity")?, discharging, left })
    };
    let batteries: Vec<Battery> = fs::read_dir(supplies).ok()?.flatten().filter_map(battery).collect();
    let fullest = batteries.iter().max_by(|a, b| a.percent.total_cmp(&b.percent))?;
    Some(Battery { discharging: batteries.iter().any(|battery| battery.discharging), ..*fullest })
}

/// The file system.
pub struct SystemDisk;

impl Disk for SystemDisk {
    fn free_bytes(&self, folder: &Path) -> io::Result<u64> {
        let space = rustix::fs::statvfs(folder)?;
        Ok(space.f_bavail.saturating_mul(space.f_frsize))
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
    fn the_hosts_battery_is_read_and_a_speakers_is_not() {
        let supplies = tempfile::tempdir().unwrap();
        let add = |name: &str, files: &str| {
            fs::create_dir(supplies.path().join(name)).unwrap();
            for (file, text) in files.split(' ').filter_map(|pair| pair.split_once('=')) {
                fs::write(supplies.path().join(name).join(file), format!("{text}\n")).unwrap();
            }
        };
        add("AC", "type=Mains");
        add("hid-speaker", "type=Battery scope=Device status=Discharging capacity=90");
        assert_eq!(read_battery(supplies.path()), None);
        add("BAT0", "type=Battery status=Discharging capacity=40 energy_now=20000000 power_now=10000000");
        let expected = Battery { percent: 40.0, discharging: true, left: Some(Seconds(7200.0)) };
        assert_eq!(read_battery(supplies.path()), Some(expected));
        add("BAT1", "type=Battery status=Unknown capacity=95");
        assert_eq!(
            read_battery(supplies.path()),
            Some(Battery { percent: 95.0, discharging: true, left: None })
        );
    }
}
