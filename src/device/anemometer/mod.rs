//! Wind sensors.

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
    /// Why there are no readings, with the remedy. The driver keeps trying by itself.
    Trouble(String),
}

/// A wind sensor that is being read.
pub trait Anemometer {
    /// The next report up to `now`, with the time at which it arrived. Never waits.
    fn next_report(&mut self, now: HostTime) -> Option<(HostTime, AnemometerReport)>;
}
