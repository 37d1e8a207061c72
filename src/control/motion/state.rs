//! What the head is doing.

use serde::Serialize;

use crate::units::{HeadAngle, Seconds};

/// What the head is doing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "state", content = "detail", rename_all = "snake_case")]
pub enum MotionState {
    /// The rig has no head.
    NoHead,
    /// The angle has not been told yet.
    Waiting,
    /// On its way to this angle.
    Turning(HeadAngle),
    /// There, but still shaking.
    Settling(HeadAngle),
    Holding {
        angle: HeadAngle,
        /// Until the next move, if the plan knows.
        left: Option<Seconds>,
    },
    /// At rest, since there is no wind to steer by.
    Becalmed(HeadAngle),
    /// At rest, since no angle would add anything to the coverage in this wind.
    Sated(HeadAngle),
    /// Kept still by the operator.
    Paused(Option<HeadAngle>),
    /// Stopped, because it did not reach its target or left it.
    Stalled {
        /// Until the next attempt; none if that is up to the operator.
        retry_in: Option<Seconds>,
    },
    /// It does not answer.
    Lost,
}
