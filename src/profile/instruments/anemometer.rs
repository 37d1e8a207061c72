//! The `[anemometer]` table.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::port_is_possible;
use crate::units::SpeedUnit;

/// Slower readings would leave gaps, which begin at two seconds.
const RATES_HZ: std::ops::RangeInclusive<f64> = 1.0..=32.0;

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
    pub driver: AnemometerDriver,
    pub port: Option<String>,
    pub baud: Option<u32>,
    /// Polled or streaming.
    pub mode: Option<AnemometerMode>,
    /// Readings per second.
    #[serde(default = "usual_reading_rate")]
    pub rate_hz: f64,
    /// The unit of a WMT700, whose messages do not name it.
    pub unit: Option<SpeedUnit>,
    /// A WMT700's address on its line.
    pub address: Option<String>,
    /// The sentence that asks an NMEA sensor for a reading.
    pub poll: Option<String>,
    /// The NMEA talker or Gill node to believe, on a line that has several.
    pub talker: Option<String>,
    /// False to take NMEA sentences that have no checksum.
    pub require_checksum: Option<bool>,
}

fn usual_reading_rate() -> f64 {
    4.0
}

impl Anemometer {
    /// The line's speed.
    pub fn baud(&self) -> u32 {
        self.baud.unwrap_or(if self.driver == AnemometerDriver::Nmea { 4800 } else { 9600 })
    }

    /// Polled or streaming. A WMT700 is polled unless the profile says otherwise.
    pub fn mode(&self) -> AnemometerMode {
        let polled = self.driver == AnemometerDriver::Wmt700 || self.poll.is_some();
        self.mode.unwrap_or(if polled { AnemometerMode::Poll } else { AnemometerMode::Listen })
    }

    /// A WMT700's address; any sensor answers to 0.
    pub fn address(&self) -> &str {
        self.address.as_deref().unwrap_or("0")
    }

    pub(super) fn validate(&self) -> Result<()> {
        use AnemometerDriver::{Gill, Nmea, Simulated, Wmt700};
        ensure!(RATES_HZ.contains(&self.rate_hz), "`rate_hz` is {}; give 1 to 32, usually 4", self.rate_hz);
        // A real rig's table can be tried in simulation by changing `driver` alone.
        if self.driver == Simulated {
            return Ok(());
        }
        port_is_possible(self.port.as_deref().unwrap_or_default(), self.baud())?;
        key_suits_driver("unit", self.unit.is_some(), self.driver, &[Wmt700])?;
        key_suits_driver("address", self.address.is_some(), self.driver, &[Wmt700])?;
        key_suits_driver("poll", self.poll.is_some(), self.driver, &[Nmea])?;
        key_suits_driver("talker", self.talker.is_some(), self.driver, &[Nmea, Gill])?;
        key_suits_driver("require_checksum", self.require_checksum.is_some(), self.driver, &[Nmea])?;
        ensure!(
            self.driver != Wmt700 || self.unit.is_some_and(|unit| unit != SpeedUnit::FeetPerMinute),
            "a WMT700's messages do not name their unit, which is chosen when it is ordered; set `unit` to \
             \"m/s\", \"knots\", \"km/h\" or \"mph\" (`windrig check` compares it with the sensor's)"
        );
        ensure!(
            self.driver != Gill || self.mode() == AnemometerMode::Listen,
            "driver \"gill\" reads the continuous output only; set `mode = \"listen\"`"
        );
        self.words_can_be_sent()
    }

    fn words_can_be_sent(&self) -> Result<()> {
        let is_word = |text: &str, lengths: std::ops::RangeInclusive<usize>| {
            lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
        };
        ensure!(
            is_word(self.address(), 1..=40),
            "`address` is {:?}; give the sensor's address in letters and digits, or \"0\" for any sensor",
            self.address()
        );
        if let Some(talker) = &self.talker {
            let (length, example) = if self.driver == AnemometerDriver::Gill { (1, "Q") } else { (2, "WI") };
            ensure!(
                is_word(talker, length..=length),
                "`talker` is {talker:?}; give what the sensor's messages begin with, such as \"{example}\""
            );
        }
        if let Some(poll) = &self.poll {
            ensure!(
                (1..=80).contains(&poll.len()) && poll.bytes().all(|byte| (b' '..=b'~').contains(&byte)),
                "`poll` is {poll:?}; give one sentence with its checksum and no line ending, such as \
                 \"$IIWIQ,MWV*2F\""
            );
        }
        Ok(())
    }
}

/// A key that a driver would ignore is refused, since its writer expects it to do something.
fn key_suits_driver(
    key: &str,
    given: bool,
    driver: AnemometerDriver,
    users: &[AnemometerDriver],
) -> Result<()> {
    if given && !users.contains(&driver) {
        let (driver, users) = (serde_json::to_string(&driver)?, serde_json::to_string(users)?);
        bail!(
            "`{key}` is for driver {}, not {driver}; remove it",
            users.trim_matches(['[', ']']).replace(',', " or ")
        );
    }
    Ok(())
}
