//! Motion-control heads.

mod command;
mod flair;
mod limits;
mod manual;
mod outline;
mod rotctld;
mod task;
#[cfg(test)]
mod tests;
mod udp;
mod winding;

use anyhow::{Result, bail};
pub use limits::WithinLimits;

use super::HostClock;
use super::serial::Trouble;
use crate::profile::{self, HeadDriver};
use crate::units::{HeadAngle, HostTime};

/// What a head has to tell.
#[derive(Clone, Debug, PartialEq)]
pub enum HeadReport {
    /// Where it is; sent about four times a second.
    Angle {
        /// Not wrapped.
        angle: HeadAngle,
        /// False if it is only what the operator was asked to set.
        measured: bool,
    },
    /// Something that the operator must do, and then confirm. An empty text withdraws it.
    Prompt(String),
    /// A move was beyond the cable limits, and was not sent.
    Refused(String),
    /// Why the angle is unknown or a move failed, with the remedy. The driver keeps trying to
    /// read the angle, but never repeats a move by itself.
    Trouble(String),
}

/// A head that is being read, and may be turned.
pub trait Head {
    /// Starts a move. Never waits.
    fn turn_to(&mut self, now: HostTime, target: HeadAngle);
    /// Stops any move. Never waits.
    fn stop(&mut self, now: HostTime);
    /// The operator has done what a [`HeadReport::Prompt`] asked.
    fn confirm(&mut self, _now: HostTime) {}
    /// The next report up to `now`, with the time at which it arrived. Never waits.
    fn next_report(&mut self, now: HostTime) -> Option<(HostTime, HeadReport)>;
}

/// Starts reading a real head, which the caller must wrap in [`WithinLimits`].
///
/// A head that is not there is reported, and waited for. Dropping the driver lets a last stop go out.
pub fn open(settings: &profile::Head, clock: HostClock) -> Result<Box<dyn Head + Send>> {
    Ok(match settings.driver {
        HeadDriver::Rotctld => Box::new(task::start(rotctld::Rotctld::new(settings)?, clock)?),
        HeadDriver::OutlineEt => Box::new(task::start(outline::Table::new(settings)?, clock)?),
        HeadDriver::Flair => Box::new(task::start(flair::Flair::new(settings)?, clock)?),
        HeadDriver::Command => Box::new(task::start(command::Program::new(settings)?, clock)?),
        HeadDriver::Manual => Box::new(manual::Manual::new(settings)),
        HeadDriver::Simulated => bail!("a simulated head is part of the simulated rig, and has no address"),
    })
}

impl Trouble for HeadReport {
    fn trouble(message: String) -> Self {
        Self::Trouble(message)
    }
}
