//! The anemometer, the head and the GNSS receiver.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Profile;
use crate::units::{Bearing, HeadAngle, SpeedUnit};

/// The protocol of an anemometer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AnemometerDriver {
    /// Vaisala WMT700, native messages.
    Wmt700,
    /// NMEA 0183 MWV sentences.
    Nmea,
    /// Gill's polar format.
    Gill,
    /// The simulated rig's.
    Simulated,
}

/// Who decides when a reading is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AnemometerMode {
    /// The host asks for each.
    Poll,
    /// The sensor streams them.
    Listen,
}

/// The wind sensor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Anemometer {
    /// Its protocol.
    pub driver: AnemometerDriver,
    /// The serial port.
    pub port: Option<String>,
    /// The line's speed.
    pub baud: Option<u32>,
    /// Polled or streaming.
    pub mode: Option<AnemometerMode>,
    /// Readings per second.
    #[serde(default = "usual_reading_rate")]
    pub rate_hz: f64,
    /// The unit of a WMT700, whose messages do not name it.
    pub unit: Option<SpeedUnit>,
}

fn usual_reading_rate() -> f64 {
    4.0
}

/// How a head is spoken to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HeadDriver {
    /// Hamlib's rotator server.
    Rotctld,
    /// MRMC Flair, by FreeD and OSC.
    Flair,
    /// An Outline ET turntable.
    OutlineEt,
    /// A lab's own program.
    Command,
    /// The operator turns it.
    Manual,
    /// The simulated rig's.
    Simulated,
}

/// The motion-control head.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Head {
    /// How it is spoken to.
    pub driver: HeadDriver,
    /// Host and port.
    pub address: Option<String>,
    /// The cable limits, lowest first.
    pub limits_deg: Option<[HeadAngle; 2]>,
    /// The anemometer's bearing of head angle 0.
    pub zero_deg: Option<Bearing>,
}

/// A GNSS receiver that speaks NMEA 0183.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gnss {
    /// The serial port.
    pub port: String,
    /// The line's speed.
    pub baud: Option<u32>,
}

impl Profile {
    pub(super) fn validate_instruments(&self) -> Result<()> {
        Ok(())
    }
}
