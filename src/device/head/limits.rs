//! The one place where cable limits are enforced.

use super::{Head, HeadReport};
use crate::profile::{self, CableLimits};
use crate::units::{HeadAngle, HostTime};

/// A head to which no move beyond the cable limits gets through. Without limits, none does.
pub struct WithinLimits<H: ?Sized> {
    limits: Option<CableLimits>,
    refusal: Option<(HostTime, HeadReport)>,
    head: Box<H>,
}

impl<H: Head + ?Sized> WithinLimits<H> {
    /// Guards `head` by the limits in `settings`.
    pub fn new(head: Box<H>, settings: &profile::Head) -> Self {
        Self { limits: settings.limits(), refusal: None, head }
    }
}

impl<H: Head + ?Sized> Head for WithinLimits<H> {
    fn turn_to(&mut self, now: HostTime, target: HeadAngle) {
        let why = match self.limits {
            Some(limits) if limits.contains(target) => return self.head.turn_to(now, target),
            Some(limits) => format!("it is beyond the cable limits, {limits}; change the plan's angles"),
            None => "the profile gives no cable limits; add `limits_deg` to [head]".to_owned(),
        };
        self.refusal =
            Some((now, HeadReport::Refused(format!("a move to {}° was refused: {why}", target.0))));
    }

    fn stop(&mut self, now: HostTime) {
        self.head.stop(now);
    }

    fn confirm(&mut self, now: HostTime) {
        self.head.confirm(now);
    }

    fn next_report(&mut self, now: HostTime) -> Option<(HostTime, HeadReport)> {
        self.refusal.take().or_else(|| self.head.next_report(now))
    }
}
