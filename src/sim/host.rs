//! A host whose time passes only as fast as the recorder can take it, and its disk.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use chrono::{DateTime, TimeDelta, Utc};

use super::{Script, World};
use crate::device::host::{Backlog, Battery, Disk, Host, SystemDisk};
use crate::device::platform::Wakefulness;
use crate::profile::Mishap;
use crate::units::{HostTime, SampleRate, Seconds};

/// How long to leave the processor to a worker that is behind.
const YIELD: Duration = Duration::from_micros(500);

/// Simulated host time, readable from the thread that writes.
struct Clock(AtomicU64);

impl Clock {
    fn now(&self) -> HostTime {
        HostTime(f64::from_bits(self.0.load(SeqCst)))
    }

    fn set(&self, time: HostTime) {
        self.0.store(time.0.to_bits(), SeqCst);
    }
}

/// The host of a rig whose devices are all simulated.
pub struct SimulatedHost {
    script: Arc<Script>,
    clock: Arc<Clock>,
    switched_on_utc: DateTime<Utc>,
    asleep: Seconds,
    battery_life: Option<Seconds>,
    disk_bytes: u64,
    /// If paced: the real time at which the last wait was due to end.
    pace: Option<Instant>,
}

impl SimulatedHost {
    /// When to switch on a [`World`] that is to have a simulated host. It is not zero, so that
    /// nothing can take host time for the time into a trip.
    pub const BOOTED: HostTime = HostTime(1000.0);

    /// The host of `world`, running in real time if `paced`.
    pub fn new(world: &World, paced: bool) -> Self {
        Self {
            script: world.script.clone(),
            clock: Arc::new(Clock(world.script.switched_on.0.to_bits().into())),
            switched_on_utc: Utc::now(),
            asleep: Seconds(0.0),
            battery_life: world.settings.battery.map(Seconds::from),
            disk_bytes: world.settings.disk_mb.map_or(u64::MAX, |mb| mb.saturating_mul(1_000_000)),
            pace: paced.then(Instant::now),
        }
    }

    /// Its disk: the real one, with the simulation's faults and size.
    pub fn disk(&self) -> SimulatedDisk {
        SimulatedDisk { script: self.script.clone(), clock: self.clock.clone(), room: self.disk_bytes.into() }
    }

    fn battery_left(&self) -> Option<Seconds> {
        Some(self.battery_life? - (self.now() - self.script.switched_on))
    }
}

impl Host for SimulatedHost {
    fn now(&self) -> HostTime {
        self.clock.now()
    }

    fn utc(&self) -> DateTime<Utc> {
        let steps = (self.script.placed(SampleRate::STANDARD))
            .filter(|(fault, span)| fault.kind == Mishap::WallClockStep && span.start <= self.now())
            .filter_map(|(fault, _)| fault.by_s);
        let passed = steps.fold(self.now() - self.script.switched_on, |sum, step| sum + step);
        (self.switched_on_utc.checked_add_signed(TimeDelta::microseconds((passed.0 * 1e6) as i64)))
            .unwrap_or_default()
    }

    fn asleep(&self) -> Seconds {
        self.asleep
    }

    fn battery(&self) -> Result<Option<Battery>> {
        Ok(self.battery_left().zip(self.battery_life).map(|(left, life)| Battery {
            percent: (100.0 * left.0 / life.0).ceil(),
            discharging: true,
            left: Some(left),
        }))
    }

    fn keep_awake(&mut self) -> Result<Wakefulness> {
        Ok(Wakefulness::Assured)
    }

    fn wait(&mut self, step: Duration, backlog: Backlog) -> Result<()> {
        let now = self.now();
        if backlog.listener || (backlog.disk && !self.script.is_active(Mishap::DiskStall, now)) {
            sleep(YIELD);
            return Ok(());
        }
        if let Some(due) = &mut self.pace {
            *due = (*due + step).max(Instant::now());
            sleep(due.saturating_duration_since(Instant::now()));
        }
        let mut later = now + step;
        if let Some(nap) = self.script.spans(Mishap::Suspend).find(|nap| now < nap.end && nap.start <= later)
        {
            self.asleep += nap.length();
            later = HostTime(later.0.max(nap.end.0));
        }
        self.clock.set(later);
        let is_flat = self.battery_left().is_some_and(|left| left.0 <= 0.0);
        ensure!(
            !is_flat && !self.script.spans(Mishap::PowerCut).any(|cut| cut.start <= later),
            "the simulated power is cut; the session is left as a crash leaves it, and every command reads it"
        );
        Ok(())
    }
}

impl Drop for SimulatedHost {
    /// Releases a write that waits for a stall to end.
    fn drop(&mut self) {
        self.clock.set(HostTime(f64::MAX));
    }
}

/// The disk of a [`SimulatedHost`].
pub struct SimulatedDisk {
    script: Arc<Script>,
    clock: Arc<Clock>,
    room: AtomicU64,
}

impl Disk for SimulatedDisk {
    fn free_bytes(&self, folder: &Path) -> io::Result<u64> {
        Ok(SystemDisk.free_bytes(folder)?.min(self.room.load(SeqCst)))
    }

    fn write_speed(&self, _: &Path) -> io::Result<Option<f64>> {
        Ok(None)
    }

    fn admit(&self, bytes: usize) -> io::Result<()> {
        while self.script.is_active(Mishap::DiskStall, self.clock.now()) {
            sleep(YIELD);
        }
        if self.script.is_active(Mishap::DiskError, self.clock.now()) {
            return Err(io::Error::other("simulated input/output error"));
        }
        let room = self.room.load(SeqCst).checked_sub(bytes as u64).ok_or(io::ErrorKind::StorageFull)?;
        self.room.store(room, SeqCst);
        Ok(())
    }
}
