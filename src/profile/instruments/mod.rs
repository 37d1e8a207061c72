//! The anemometer, the head and the GNSS receiver.

mod anemometer;
mod head;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

pub use anemometer::{Anemometer, AnemometerDriver, AnemometerMode};
pub use head::{CableLimits, Head, HeadDriver, Section};

use super::Profile;

/// A GNSS receiver that speaks NMEA 0183.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gnss {
    /// The serial port.
    pub port: String,
    /// The line's speed.
    pub baud: Option<u32>,
}

impl Gnss {
    /// The line's speed.
    pub fn baud(&self) -> u32 {
        self.baud.unwrap_or(9600)
    }
}

impl Profile {
    pub(super) fn validate_instruments(&self) -> Result<()> {
        self.anemometer.as_ref().map_or(Ok(()), Anemometer::validate).context("[anemometer]")?;
        self.head.as_ref().map_or(Ok(()), Head::validate).context("[head]")?;
        let Some(gnss) = &self.gnss else { return Ok(()) };
        port_is_possible(&gnss.port, gnss.baud()).context("[gnss]")?;
        ensure!(
            self.anemometer.as_ref().is_none_or(|anemometer| anemometer.port.as_ref() != Some(&gnss.port)),
            "[gnss]: `port` is the anemometer's too; give each a port of its own"
        );
        Ok(())
    }
}

fn port_is_possible(port: &str, baud: u32) -> Result<()> {
    ensure!(!port.trim().is_empty(), "`port` is missing; `windrig devices` lists the serial ports");
    ensure!((300..=4_000_000).contains(&baud), "`baud` is {baud}; give the device's setting, such as 9600");
    Ok(())
}

/// A key that a driver would ignore is refused, since its writer expects it to do something.
fn key_suits_driver<D: PartialEq + Serialize>(key: &str, given: bool, driver: D, users: &[D]) -> Result<()> {
    if given && !users.contains(&driver) {
        let (driver, users) = (serde_json::to_string(&driver)?, serde_json::to_string(users)?);
        bail!(
            "`{key}` is for driver {}, not {driver}; remove it",
            users.trim_matches(['[', ']']).replace(',', " or ")
        );
    }
    Ok(())
}
