//! The one place where cable limits are enforced.

use super::{Head, HeadReport, winding};
use crate::device::Trouble;
use crate::profile::{self, CableLimits};
use crate::units::{HeadAngle, HostTime};

/// A head to which no move gets through whose path might leave the cable limits. Without limits,
/// none does.
pub struct WithinLimits<H: ?Sized> {
    limits: Option<CableLimits>,
    /// The head's last reading, if that was a whole turn away from the limits.
    misread_at: Option<HeadAngle>,
    refusal: Option<(HostTime, HeadReport)>,
    head: Box<H>,
}

impl<H: Head + ?Sized> WithinLimits<H> {
    /// Guards `head` by the limits in `settings`.
    pub fn new(head: Box<H>, settings: &profile::Head) -> Self {
        Self { limits: settings.limits(), misread_at: None, refusal: None, head }
    }
}

impl<H: Head + ?Sized> Head for WithinLimits<H> {
    fn turn_to(&mut self, now: HostTime, target: HeadAngle) {
        let why = match (self.limits, self.misread_at) {
            (None, _) => Trouble::NoLimits { target },
            (Some(limits), _) if !limits.contains(target) => Trouble::BeyondLimits { target, limits },
            (_, Some(angle)) => Trouble::TurnUnknown { angle },
            _ => return self.head.turn_to(now, target),
        };
        self.refusal = Some((now, HeadReport::Refused(why)));
    }

    fn stop(&mut self, now: HostTime) {
        self.head.stop(now);
    }

    fn confirm(&mut self, now: HostTime) {
        self.head.confirm(now);
    }

    fn next_report(&mut self, now: HostTime) -> Option<(HostTime, HeadReport)> {
        let report = self.refusal.take().or_else(|| self.head.next_report(now))?;
        if let HeadReport::Angle { angle, .. } = report.1 {
            self.misread_at = Some(angle).filter(|&angle| winding::within(angle, self.limits) != angle);
        }
        Some(report)
    }
}
