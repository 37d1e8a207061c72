//! What the displays show.

use super::{Controller, Phase};
use crate::control::motion::Motion;
use crate::control::{BurstSummary, RaisedAlarm};
use crate::session::Reason;
use crate::units::{HeadAngle, HostTime, Seconds};
use crate::wind::Wind;

impl Controller {
    /// Where the trip has got to.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// How long it has been playing.
    pub fn recorded(&self, now: HostTime) -> Seconds {
        self.recording_began.map_or(Seconds(0.0), |began| now - began)
    }

    /// How long it is still meant to last.
    pub fn planned_left(&self, now: HostTime) -> Option<Seconds> {
        self.duration.map(|duration| Seconds((duration - self.recorded(now)).0.max(0.0)))
    }

    /// How much more the disk holds.
    pub fn disk_left(&self) -> Option<Seconds> {
        self.resources.disk_left
    }

    /// The faults that are going on or have not been acknowledged, oldest first.
    pub fn alarms(&self) -> &[RaisedAlarm] {
        &self.ledger.alarms
    }

    /// The last burst that was looked for.
    pub fn last_burst(&self) -> Option<&BurstSummary> {
        self.bursts.last.as_ref()
    }

    /// The wind, if it is known.
    pub fn wind(&self) -> Option<Wind> {
        self.wind.latest
    }

    /// The head's angle, if it is known.
    pub fn head(&self) -> Option<HeadAngle> {
        self.head.filter(|_| !self.ledger.excluded.contains(&Reason::HeadUnknown.into()))
    }

    /// The motion plan's state, and the coverage.
    pub fn motion(&self) -> &Motion {
        &self.motion
    }

    /// Where the operator must turn the head.
    pub fn prompt(&self) -> Option<HeadAngle> {
        self.prompt
    }

    /// Whether the operator has marked the present as bad.
    pub fn is_marked_bad(&self) -> bool {
        self.ledger.excluded.contains(&Reason::Operator.into())
    }
}
