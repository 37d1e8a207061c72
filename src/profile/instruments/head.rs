//! The `[head]` table.

use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::key_suits_driver;
use crate::units::{Bearing, HeadAngle};

/// Ten turns each way is more than any cable takes.
const MAX_LIMIT_DEG: f64 = 3600.0;

/// How a head is spoken to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HeadDriver {
    Rotctld,
    /// MRMC Flair, by FreeD and OSC.
    Flair,
    /// An Outline ET turntable.
    OutlineEt,
    /// A lab's own program.
    Command,
    /// The operator turns it.
    Manual,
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
    /// How near to its target the head must come.
    pub tolerance_deg: Option<f64>,
    /// How long a move may make no headway.
    #[serde(default, with = "humantime_serde")]
    pub stall_after: Option<Duration>,
    /// The only angles that the head may take, such as those marked on a manual one.
    pub stations_deg: Option<Vec<HeadAngle>>,
    /// True if the device's own angle rises anticlockwise.
    pub reversed: Option<bool>,
    /// Where an Outline table is asked for its position.
    pub position_port: Option<u16>,
    /// The port from which an Outline table is spoken to.
    pub local_port: Option<u16>,
    /// The lab's program and its arguments.
    pub command: Option<Vec<String>>,
    /// The address of this computer at which FreeD is received.
    pub bind: Option<IpAddr>,
    /// The port at which FreeD is received.
    pub freed_port: Option<u16>,
    /// The FreeD camera to believe, in a stream that has several.
    pub camera_id: Option<u8>,
    /// The sections programmed in Flair.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sections: Vec<Section>,
}

/// A section programmed in Flair, and the head angle at which it ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Section {
    pub angle_deg: HeadAngle,
    /// Its number in Flair, from 1.
    pub section: u16,
}

/// How far the cables let the head turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CableLimits {
    /// The anticlockwise end.
    pub lowest: HeadAngle,
    /// The clockwise end.
    pub highest: HeadAngle,
}

impl CableLimits {
    /// Whether the head may go to `angle`.
    pub fn contains(self, angle: HeadAngle) -> bool {
        self.lowest <= angle && angle <= self.highest
    }

    /// The allowed angle that is nearest to `angle`.
    pub fn clamp(self, angle: HeadAngle) -> HeadAngle {
        HeadAngle(angle.0.max(self.lowest.0).min(self.highest.0))
    }

    /// By how many degrees `angle` lies outside.
    pub fn excess_deg(self, angle: HeadAngle) -> f64 {
        (angle.0 - self.clamp(angle).0).abs()
    }
}

impl fmt::Display for CableLimits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}° to {}°", self.lowest.0, self.highest.0)
    }
}

impl Head {
    /// None for a head that is never turned.
    pub fn limits(&self) -> Option<CableLimits> {
        self.limits_deg.map(|[lowest, highest]| CableLimits { lowest, highest })
    }

    /// The only angles that it may take; none if it may take any.
    pub fn stations(&self) -> Option<Vec<HeadAngle>> {
        if self.sections.is_empty() {
            return self.stations_deg.clone();
        }
        Some(self.sections.iter().map(|section| section.angle_deg).collect())
    }

    /// Whether it goes by itself to any angle within its limits.
    pub fn turns_freely(&self) -> bool {
        !matches!(self.driver, HeadDriver::Manual | HeadDriver::Flair)
            && self.limits_deg.is_some()
            && self.stations().is_none()
    }

    /// How near to its target the head must come.
    pub fn tolerance_deg(&self) -> f64 {
        self.tolerance_deg.unwrap_or(1.0)
    }

    /// How long a move may make no headway. Flair first goes to a section's start, which may lie
    /// the other way.
    pub fn stall_after(&self) -> Duration {
        self.stall_after.unwrap_or(Duration::from_secs(if self.driver == HeadDriver::Flair { 60 } else { 5 }))
    }

    /// What the device's own angle is multiplied by, to rise clockwise.
    pub fn sense(&self) -> f64 {
        if self.reversed == Some(true) { -1.0 } else { 1.0 }
    }

    /// The host and port to which commands go.
    pub fn endpoint(&self) -> Result<(String, u16)> {
        let usual_port = match self.driver {
            HeadDriver::OutlineEt => 6667,
            HeadDriver::Flair => 7003,
            _ => 4533,
        };
        let address = self.address.as_deref().unwrap_or("127.0.0.1").trim();
        let (host, port) = match address.rsplit_once(':') {
            Some((host, port)) if address.parse::<IpAddr>().is_err() => (host, port.parse().ok()),
            _ => (address, Some(usual_port)),
        };
        let host = host.trim_matches(['[', ']']);
        let is_name = host.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter));
        let port =
            port.filter(|&port| port > 0 && !host.is_empty() && (is_name || host.parse::<IpAddr>().is_ok()));
        port.map(|port| (host.to_owned(), port)).with_context(|| {
            format!("`address` is {address:?}; give a host and port, such as \"127.0.0.1:{usual_port}\"")
        })
    }

    pub(super) fn validate(&self) -> Result<()> {
        ensure!(
            self.zero_deg.is_none_or(|zero| zero.degrees().is_finite()),
            "`zero_deg` must be a finite angle"
        );
        ensure!(
            (0.1..=20.0).contains(&self.tolerance_deg()),
            "`tolerance_deg` is {}; give 0.1 to 20",
            self.tolerance_deg()
        );
        ensure!(self.stall_after().as_secs() >= 1, "`stall_after` is under a second; give, say, \"5s\"");
        // A real rig's table can be tried in simulation by changing `driver` alone.
        if self.driver != HeadDriver::Simulated {
            self.keys_suit_the_driver()?;
        }
        self.endpoint()?;
        self.limits_are_given_and_kept()
    }

    fn keys_suit_the_driver(&self) -> Result<()> {
        use HeadDriver::{Command, Flair, Manual, OutlineEt, Rotctld};
        let keys: [(&str, bool, &[HeadDriver]); 10] = [
            ("address", self.address.is_some(), &[Rotctld, OutlineEt, Flair]),
            ("stations_deg", self.stations_deg.is_some(), &[Rotctld, OutlineEt, Command, Manual]),
            ("reversed", self.reversed.is_some(), &[OutlineEt, Flair]),
            ("position_port", self.position_port.is_some(), &[OutlineEt]),
            ("local_port", self.local_port.is_some(), &[OutlineEt]),
            ("command", self.command.is_some(), &[Command]),
            ("bind", self.bind.is_some(), &[Flair]),
            ("freed_port", self.freed_port.is_some(), &[Flair]),
            ("camera_id", self.camera_id.is_some(), &[Flair]),
            ("sections", !self.sections.is_empty(), &[Flair]),
        ];
        for (key, given, drivers) in keys {
            key_suits_driver(key, given, self.driver, drivers)?;
        }
        ensure!(
            self.driver != OutlineEt || self.address.is_some(),
            "driver \"outline-et\" needs the table's `address`, with the port for commands, as \"HOST:6667\""
        );
        let program = self.command.iter().flatten().next();
        ensure!(
            self.driver != Command || program.is_some_and(|program| !program.is_empty()),
            "driver \"command\" needs a program and its arguments, such as `command = [\"./turn-head\", \"--slow\"]`"
        );
        ensure!(
            ![self.position_port, self.freed_port].contains(&Some(0)),
            "0 is no port; give the port that the device is set to"
        );
        for (index, section) in self.sections.iter().enumerate() {
            let repeats =
                |other: &Section| other.section == section.section || other.angle_deg == section.angle_deg;
            ensure!(
                section.section > 0 && !self.sections[..index].iter().any(repeats),
                "`sections` has section {} at {}°; number them from 1, and give each number and angle once",
                section.section,
                section.angle_deg.0
            );
        }
        Ok(())
    }

    fn limits_are_given_and_kept(&self) -> Result<()> {
        let Some(limits) = self.limits() else {
            let may_only_be_read =
                matches!(self.driver, HeadDriver::Flair | HeadDriver::Manual | HeadDriver::Simulated);
            ensure!(
                may_only_be_read && self.stations().is_none(),
                "a head that moves needs cable limits; add, say, `limits_deg = [-180, 180]`"
            );
            return Ok(());
        };
        ensure!(
            -MAX_LIMIT_DEG <= limits.lowest.0
                && limits.lowest < limits.highest
                && limits.highest.0 <= MAX_LIMIT_DEG,
            "`limits_deg` is {limits}; give the lower limit first, and both within ±{MAX_LIMIT_DEG}, such as [-180, 180]"
        );
        let Some(stations) = self.stations() else { return Ok(()) };
        ensure!(!stations.is_empty(), "`stations_deg` is empty; list the angles, or remove it");
        for station in stations {
            ensure!(
                limits.contains(station),
                "the programmed angle {} is beyond the cable limits, {limits}; remove it",
                station.0
            );
        }
        Ok(())
    }
}
