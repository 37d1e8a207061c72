//! Watches the host: disk, battery, sleep and the wall clock.

use chrono::{DateTime, Utc};

use super::ledger::Ledger;
use super::{Part, Power, Symptom};
use crate::session::{Event, FaultKind};
use crate::units::{HostTime, Seconds, Span};

/// Below this charge the operator is warned.
pub const LOW_BATTERY_PERCENT: f64 = 15.0;
/// The most audio that is recorded between deciding to end and the end of the closing burst's tail.
const CLOSING_AUDIO: Seconds = Seconds(7.0);
/// For the last lines of the logs, the checksums, and the file system's own needs.
const CLOSING_BYTES: f64 = 2e6;
const DISK_WARNING: Seconds = Seconds(600.0);
/// The queue at which a slow disk is reported, and at which it has caught up.
const SLOW_QUEUE: Seconds = Seconds(5.0);
const SHORT_QUEUE: Seconds = Seconds(1.0);
const REPORT_EVERY: Seconds = Seconds(30.0);
/// Less than this is the slewing of a time service, or a delay between reading two clocks.
const CLOCK_STEP: Seconds = Seconds(0.5);

/// How long a trip can record on `free_bytes`, keeping enough to close it.
pub fn recordable(free_bytes: u64, bytes_per_second: f64) -> Seconds {
    Seconds(((free_bytes as f64 - CLOSING_BYTES) / bytes_per_second - CLOSING_AUDIO.0).max(0.0))
}

pub(super) struct ResourceWatch {
    bytes_per_second: f64,
    asleep: Option<Seconds>,
    reported_at: Option<HostTime>,
    pub disk_left: Option<Seconds>,
    pub power: Option<Power>,
}

impl ResourceWatch {
    pub fn new(bytes_per_second: f64) -> Self {
        Self { bytes_per_second, asleep: None, reported_at: None, disk_left: None, power: None }
    }

    /// `planned` is how long the trip is still meant to last.
    pub fn disk(
        &mut self,
        now: HostTime,
        free_bytes: u64,
        queued: Seconds,
        planned: Option<Seconds>,
        ledger: &mut Ledger,
    ) {
        let left = *self.disk_left.insert(recordable(free_bytes, self.bytes_per_second));
        if left < DISK_WARNING && planned.is_none_or(|planned| left < planned) {
            ledger.raise(now, Part::RIG, Symptom::DiskFilling { left_s: left });
        } else if left.0 > 2.0 * DISK_WARNING.0 {
            ledger.clear(now, FaultKind::DiskFull, &Part::RIG);
        }
        if queued > SLOW_QUEUE {
            ledger.raise(now - queued, Part::RIG, Symptom::DiskBehind);
        } else if queued < SHORT_QUEUE {
            ledger.clear(now, FaultKind::DiskSlow, &Part::RIG);
        }
    }

    pub fn battery(&mut self, now: HostTime, power: Power, ledger: &mut Ledger) {
        self.power = Some(power);
        if !power.discharging {
            ledger.clear(now, FaultKind::BatteryLow, &Part::RIG);
        } else if power.percent <= LOW_BATTERY_PERCENT {
            ledger.raise(now, Part::RIG, Symptom::BatteryLow { percent: power.percent });
        }
    }

    pub fn asleep(&mut self, now: HostTime, asleep: Seconds, ledger: &mut Ledger) {
        let slept = asleep - self.asleep.unwrap_or(asleep);
        self.asleep = Some(Seconds(self.asleep.map_or(asleep.0, |before| before.0.max(asleep.0))));
        if slept > CLOCK_STEP {
            ledger.last_sleep = Some(Span::new(now - slept, now));
            ledger.raise(now - slept, Part::RIG, Symptom::Slept { for_s: slept });
            ledger.clear(now, FaultKind::Suspended, &Part::RIG);
        }
    }

    pub fn tick(&mut self, now: HostTime, utc: DateTime<Utc>, ledger: &mut Ledger) {
        let step = Seconds((utc - ledger.utc_at(now)).as_seconds_f64());
        ledger.wall_clock = (now, utc);
        if step.0.abs() > CLOCK_STEP.0 {
            ledger.log(now, Event::WallClockStep { by_s: step });
        }
        if self.disk_left.is_some() && self.reported_at.is_none_or(|last| now - last >= REPORT_EVERY) {
            self.reported_at = Some(now);
            let disk_left_s = self.disk_left.map(|left| Seconds(left.0.floor()));
            ledger.log(
                now,
                Event::Resources { disk_left_s, battery_percent: self.power.map(|power| power.percent) },
            );
        }
    }
}
