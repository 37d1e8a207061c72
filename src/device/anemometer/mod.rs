//! Wind sensors.

mod gill;
mod mwv;
mod talker;
#[cfg(test)]
mod tests;
mod wmt700;
mod wmt700_settings;

use anyhow::{Result, bail};
pub use wmt700_settings::{SettingsReview, review_wmt700};

use super::serial::Reader;
use super::{HostClock, Trouble};
use crate::profile::{self, AnemometerDriver, AnemometerMode};
use crate::units::HostTime;
use crate::wind::Wind;

/// What an anemometer has to tell.
#[derive(Clone, Debug, PartialEq)]
pub enum AnemometerReport {
    /// A message that was received intact.
    Reading {
        /// None if the sensor marked it invalid.
        wind: Option<Wind>,
        /// The sensor's status code, if it gives one.
        status: Option<u32>,
    },
    /// Why there are no readings. The driver keeps trying by itself.
    Trouble(Trouble),
}

/// A wind sensor that is being read.
pub trait Anemometer {
    /// The next report up to `now`, with the time at which it arrived. Never waits.
    fn next_report(&mut self, now: HostTime) -> Option<(HostTime, AnemometerReport)>;
}

/// Starts reading a real sensor. Never waits: a port that is not there is reported, and waited for.
pub fn open(settings: &profile::Anemometer, clock: HostClock) -> Result<Box<dyn Anemometer + Send>> {
    let (port, baud) = (settings.port.as_deref().unwrap_or_default(), settings.baud());
    Ok(Box::new(match settings.driver {
        AnemometerDriver::Wmt700 => Reader::start(port, baud, wmt700::Wmt700::new(settings), clock)?,
        AnemometerDriver::Nmea => Reader::start(port, baud, mwv::Mwv::new(settings), clock)?,
        AnemometerDriver::Gill => Reader::start(port, baud, gill::Gill::new(settings), clock)?,
        AnemometerDriver::Simulated => {
            bail!("a simulated anemometer is part of the simulated rig, and has no port")
        }
    }))
}

impl Anemometer for Reader<AnemometerReport> {
    fn next_report(&mut self, now: HostTime) -> Option<(HostTime, AnemometerReport)> {
        self.next(now)
    }
}

impl From<Trouble> for AnemometerReport {
    fn from(trouble: Trouble) -> Self {
        Self::Trouble(trouble)
    }
}

fn poll_interval(settings: &profile::Anemometer) -> Option<std::time::Duration> {
    let interval = std::time::Duration::try_from_secs_f64(settings.rate_hz.recip()).ok();
    interval.filter(|_| settings.mode() == AnemometerMode::Poll)
}
