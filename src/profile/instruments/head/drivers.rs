//! The keys of each driver of a head.

use std::net::IpAddr;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::units::HeadAngle;

/// Where tables that take commands at 6667 tell their position. Some take both here.
const OUTLINE_POSITION_PORT: u16 = 6668;

/// How a head is spoken to.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "driver", rename_all = "kebab-case")]
pub enum HeadDriver {
    Rotctld(RotctldKeys),
    Flair(FlairKeys),
    OutlineEt(OutlineKeys),
    Command(CommandKeys),
    Manual(ManualKeys),
    Simulated(SimulatedHeadKeys),
}

/// A rotator behind Hamlib's server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RotctldKeys {
    pub address: Option<String>,
    pub stations_deg: Option<Vec<HeadAngle>>,
    pub reversed: Option<Reversed>,
}

/// MRMC Flair, by FreeD and OSC.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FlairKeys {
    pub address: Option<String>,
    pub reversed: Option<Reversed>,
    /// The address of this computer at which FreeD is received.
    pub bind: Option<IpAddr>,
    pub freed_port: Option<u16>,
    /// The FreeD camera to believe, in a stream that has several.
    pub camera_id: Option<u8>,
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

/// An Outline ET turntable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OutlineKeys {
    pub address: Option<String>,
    pub stations_deg: Option<Vec<HeadAngle>>,
    pub reversed: Option<Reversed>,
    pub position_port: Option<u16>,
    /// The port from which the table is spoken to; 0 lets the system choose.
    pub local_port: Option<u16>,
}

/// A lab's own program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommandKeys {
    /// The program and its arguments.
    #[serde(default)]
    pub command: Vec<String>,
    pub stations_deg: Option<Vec<HeadAngle>>,
    pub reversed: Option<Reversed>,
}

/// A head that the operator turns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ManualKeys {
    pub stations_deg: Option<Vec<HeadAngle>>,
}

/// It takes every other driver's keys, so that a real rig's table can be tried by changing `driver`
/// alone, and heeds those that say where the head may go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SimulatedHeadKeys {
    pub stations_deg: Option<Vec<HeadAngle>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sections: Vec<Section>,
}

/// Whether a device's own angle rises anticlockwise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Reversed(pub bool);

impl Reversed {
    /// Turns a device's angle into a head angle, and a head angle into the device's.
    pub fn apply(self, degrees: f64) -> f64 {
        // Adding zero turns -0 into 0.
        (if self.0 { -degrees } else { degrees }) + 0.0
    }
}

impl HeadDriver {
    pub(super) fn stations(&self) -> Option<Vec<HeadAngle>> {
        let ends = |sections: &[Section]| {
            (!sections.is_empty()).then(|| sections.iter().map(|section| section.angle_deg).collect())
        };
        match self {
            Self::Rotctld(RotctldKeys { stations_deg, .. })
            | Self::OutlineEt(OutlineKeys { stations_deg, .. })
            | Self::Command(CommandKeys { stations_deg, .. })
            | Self::Manual(ManualKeys { stations_deg }) => stations_deg.clone(),
            Self::Flair(keys) => ends(&keys.sections),
            Self::Simulated(keys) => ends(&keys.sections).or(keys.stations_deg.clone()),
        }
    }

    pub(super) fn validate(&self) -> Result<()> {
        match self {
            Self::Rotctld(keys) => keys.endpoint().map(drop),
            Self::Flair(keys) => keys.validate(),
            Self::OutlineEt(keys) => keys.position_port().map(drop),
            Self::Command(keys) => keys.program().map(drop),
            Self::Manual(_) | Self::Simulated(_) => Ok(()),
        }
    }
}

impl RotctldKeys {
    pub fn endpoint(&self) -> Result<Endpoint> {
        Endpoint::parse(self.address.as_deref(), 4533)
    }
}

impl FlairKeys {
    /// Where OSC goes.
    pub fn endpoint(&self) -> Result<Endpoint> {
        Endpoint::parse(self.address.as_deref(), 7003)
    }

    fn validate(&self) -> Result<()> {
        self.endpoint()?;
        ensure!(self.freed_port != Some(0), "`freed_port` is 0; give the port that Flair is set to");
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
}

impl OutlineKeys {
    /// Where commands go.
    pub fn endpoint(&self) -> Result<Endpoint> {
        ensure!(
            self.address.is_some(),
            "driver \"outline-et\" needs the table's `address`, with the port for commands, as \"HOST:6667\""
        );
        Endpoint::parse(self.address.as_deref(), 6667)
    }

    /// Where the table is asked for its position: unless given, the port after that for commands.
    pub fn position_port(&self) -> Result<u16> {
        let port = match self.endpoint()?.port {
            OUTLINE_POSITION_PORT => OUTLINE_POSITION_PORT,
            commands => commands.saturating_add(1),
        };
        ensure!(
            self.position_port != Some(0),
            "`position_port` is 0; give the port that the table is set to"
        );
        Ok(self.position_port.unwrap_or(port))
    }
}

impl CommandKeys {
    /// The program and its arguments.
    pub fn program(&self) -> Result<(&String, &[String])> {
        self.command.split_first().filter(|(program, _)| !program.is_empty()).context(
            "driver \"command\" needs a program and its arguments, such as `command = [\"./turn-head\", \"--slow\"]`",
        )
    }
}

/// A device on the network.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
}

impl Endpoint {
    fn parse(address: Option<&str>, usual_port: u16) -> Result<Self> {
        let address = address.unwrap_or("127.0.0.1").trim();
        let (host, port) = match address.rsplit_once(':') {
            Some((host, port)) if address.parse::<IpAddr>().is_err() => (host, port.parse().ok()),
            _ => (address, Some(usual_port)),
        };
        let host = host.trim_matches(['[', ']']);
        let is_name = host.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter));
        let port =
            port.filter(|&port| port > 0 && !host.is_empty() && (is_name || host.parse::<IpAddr>().is_ok()));
        port.map(|port| Self { host: host.to_owned(), port }).with_context(|| {
            format!("`address` is {address:?}; give a host and port, such as \"127.0.0.1:{usual_port}\"")
        })
    }
}

impl std::fmt::Display for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}
