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

use super::{HostClock, Trouble};
use crate::profile::{self, CableLimits, HeadDriver};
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
    /// The angles to which the device itself can safely be sent, if its driver has learnt them.
    Range(CableLimits),
    /// The angle that the operator must turn it to, and then confirm. None withdraws the request.
    Prompt(Option<HeadAngle>),
    /// A move might have left the cable limits, and was not sent.
    Refused(Trouble),
    /// Why the angle is unknown or a move failed. The driver keeps trying to
    /// read the angle, but never repeats a move by itself.
    Trouble(Trouble),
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
    Ok(match &settings.driver {
        HeadDriver::Rotctld(keys) => Box::new(task::start(rotctld::Rotctld::new(settings, keys)?, clock)?),
        HeadDriver::OutlineEt(keys) => Box::new(task::start(outline::Table::new(settings, keys)?, clock)?),
        HeadDriver::Flair(keys) => Box::new(task::start(flair::Flair::new(settings, keys)?, clock)?),
        HeadDriver::Command(keys) => Box::new(task::start(command::Program::new(keys)?, clock)?),
        HeadDriver::Manual(_) => Box::new(manual::Manual::new(settings)),
        HeadDriver::Simulated(_) => {
            bail!("a simulated head is part of the simulated rig, and has no address")
        }
    })
}

impl From<Trouble> for HeadReport {
    fn from(trouble: Trouble) -> Self {
        Self::Trouble(trouble)
    }
}
