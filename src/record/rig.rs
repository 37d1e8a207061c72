//! The devices of a rig, whether real or simulated, and their reports as the controller's events.

use std::sync::Arc;
use std::time::Duration;

use crate::control::Event;
use crate::device::anemometer::{Anemometer, AnemometerReport};
use crate::device::gnss::{Fix, Gnss, GnssReport};
use crate::device::head::{Head, HeadReport};
use crate::device::host::{Disk, Host};
use crate::device::sound::{Capture, Playback};
use crate::session::{self, HeadReading};
use crate::units::HostTime;

/// How often the devices are asked for their reports. Each report has its own time, so this sets
/// only how soon the recorder reacts.
pub(super) const TICK: Duration = Duration::from_millis(100);

/// Everything that a trip records from and acts on, open and running.
pub(super) struct Rig {
    pub host: Box<dyn Host>,
    /// Where the session goes.
    pub disk: Arc<dyn Disk>,
    /// In the profile's order.
    pub cards: Vec<Box<dyn Capture>>,
    /// None if nothing is played, or something else plays it.
    pub speaker: Option<Box<dyn Playback>>,
    pub anemometer: Option<Box<dyn Anemometer>>,
    /// The head, held within its cable limits.
    pub head: Option<Box<dyn Head>>,
    pub gnss: Option<Gnss>,
    /// Told when preflight is over, since simulated faults are timed from then.
    pub on_trip_start: Box<dyn Fn(HostTime)>,
}

impl Rig {
    /// What the anemometer, the head and the GNSS receiver have reported up to `now`, in order.
    pub(super) fn instrument_events(&mut self, now: HostTime) -> Vec<(HostTime, Event)> {
        let mut events = Vec::new();
        while let Some((time, report)) = self.anemometer.as_mut().and_then(|sensor| sensor.next_report(now)) {
            events.push((time, report.into()));
        }
        while let Some((time, report)) = self.head.as_mut().and_then(|head| head.next_report(now)) {
            events.push((time, report.into()));
        }
        while let Some((time, report)) = self.gnss.as_mut().and_then(Gnss::next_report) {
            events.push((time, report.into()));
        }
        events.sort_by(|a, b| a.0.0.total_cmp(&b.0.0));
        events
    }
}

impl From<AnemometerReport> for Event {
    fn from(report: AnemometerReport) -> Self {
        match report {
            AnemometerReport::Reading { wind, status } => Self::Wind(wind, status),
            AnemometerReport::Trouble(trouble) => Self::AnemometerTrouble(trouble),
        }
    }
}

impl From<HeadReport> for Event {
    fn from(report: HeadReport) -> Self {
        match report {
            HeadReport::Angle { angle, measured } => Self::HeadAt(HeadReading { angle, measured }),
            HeadReport::Range(range) => Self::HeadRange(range),
            HeadReport::Prompt(angle) => Self::HeadPrompt(angle),
            HeadReport::Trouble(trouble) => Self::HeadTrouble(trouble),
            HeadReport::Refused(trouble) => Self::MoveRefused(trouble),
        }
    }
}

impl From<GnssReport> for Event {
    fn from(report: GnssReport) -> Self {
        match report {
            GnssReport::Fix(Fix { latitude_deg, longitude_deg, altitude_m, utc }) => {
                Self::Fix(session::Event::Position { latitude_deg, longitude_deg, altitude_m, utc })
            }
            GnssReport::Trouble(trouble) => Self::GnssTrouble(trouble),
        }
    }
}
