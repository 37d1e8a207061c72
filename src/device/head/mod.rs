//! Motion-control heads.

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
    /// Something that the operator must do, and then confirm.
    Prompt(String),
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
