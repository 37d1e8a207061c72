//! What the head is doing, in words.

use std::fmt;

use crate::units::{HeadAngle, Seconds};

/// What the head is doing.
#[derive(Clone, Copy, Debug, PartialEq)]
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

impl fmt::Display for MotionState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Adding zero turns -0 into 0.
        let degrees = |angle: HeadAngle| format!("{}°", angle.0.round() + 0.0);
        let seconds = |time: Seconds| format!("{} s", time.0.max(0.0).ceil());
        f.pad(&match *self {
            Self::NoHead => "no head".to_owned(),
            Self::Waiting => "angle not known yet".to_owned(),
            Self::Turning(target) => format!("turning to {}", degrees(target)),
            Self::Settling(angle) => format!("settling at {}", degrees(angle)),
            Self::Holding { angle, left: None } => format!("at {}", degrees(angle)),
            Self::Holding { angle, left: Some(left) } => {
                format!("at {}, {} left", degrees(angle), seconds(left))
            }
            Self::Becalmed(angle) => format!("at {}, waiting for wind", degrees(angle)),
            Self::Sated(angle) => format!("at {}, this wind fills no cell", degrees(angle)),
            Self::Paused(Some(angle)) => format!("paused at {}", degrees(angle)),
            Self::Paused(None) => "paused".to_owned(),
            Self::Stalled { retry_in: Some(time) } => format!("stalled, next try in {}", seconds(time)),
            Self::Stalled { retry_in: None } => "stalled; free it, then resume".to_owned(),
            Self::Lost => "not answering".to_owned(),
        })
    }
}
