//! Head angles from devices that tell only a heading, and do not count turns.

use crate::profile::CableLimits;
use crate::units::{HeadAngle, RelativeAngle};

/// A head parked at a limit may read this far outside it.
const SLACK_DEG: f64 = 5.0;

/// The angle with this heading that is nearest to `near`.
pub fn nearest(heading_deg: f64, near: HeadAngle) -> HeadAngle {
    HeadAngle(near.0 + RelativeAngle::from_degrees(heading_deg - near.0).degrees())
}

/// `angle`, or if that is outside the limits and a turn more or less is inside, that.
pub fn within(angle: HeadAngle, limits: Option<CableLimits>) -> HeadAngle {
    let inside = |angle: &HeadAngle| limits.is_some_and(|limits| limits.excess_deg(*angle) <= SLACK_DEG);
    [0.0, 360.0, -360.0].map(|turn| HeadAngle(angle.0 + turn)).into_iter().find(inside).unwrap_or(angle)
}

/// The angle of a device's first heading, which is taken to be the least wound.
pub fn first(heading_deg: f64, home: HeadAngle, limits: Option<CableLimits>) -> HeadAngle {
    within(nearest(heading_deg, home), limits)
}
