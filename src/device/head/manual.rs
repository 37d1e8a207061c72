//! A head that the operator turns when asked. Its angles are never measured.

use super::task::READ_INTERVAL;
use super::{Head, HeadReport};
use crate::profile;
use crate::units::{HeadAngle, HostTime, Seconds};

const REMINDER_INTERVAL: Seconds = Seconds(15.0);

#[derive(Clone, Copy)]
enum Stage {
    Asking(HeadAngle),
    Set(HeadAngle),
    /// A request was called off, so the head may be anywhere.
    Unknown,
}

pub struct Manual {
    stage: Stage,
    reported_at: Option<HostTime>,
}

impl Manual {
    /// Begins by asking for the angle at which the cables are slack.
    pub fn new(settings: &profile::Head) -> Self {
        Self::at(Stage::Asking(settings.home()))
    }

    fn at(stage: Stage) -> Self {
        Self { stage, reported_at: None }
    }
}

impl Head for Manual {
    fn turn_to(&mut self, _now: HostTime, target: HeadAngle) {
        *self = Self::at(Stage::Asking(target));
    }

    fn stop(&mut self, _now: HostTime) {
        if let Stage::Asking(_) = self.stage {
            *self = Self::at(Stage::Unknown);
        }
    }

    fn confirm(&mut self, _now: HostTime) {
        if let Stage::Asking(angle) = self.stage {
            *self = Self::at(Stage::Set(angle));
        }
    }

    fn next_report(&mut self, now: HostTime) -> Option<(HostTime, HeadReport)> {
        let interval = match self.stage {
            Stage::Asking(_) => REMINDER_INTERVAL,
            Stage::Set(_) => READ_INTERVAL.into(),
            Stage::Unknown => Seconds(f64::INFINITY),
        };
        if self.reported_at.is_some_and(|time| now - time < interval) {
            return None;
        }
        self.reported_at = Some(now);
        let report = match self.stage {
            Stage::Asking(angle) => HeadReport::Prompt(Some(angle)),
            Stage::Set(angle) => HeadReport::Angle { angle, measured: false },
            Stage::Unknown => HeadReport::Prompt(None),
        };
        Some((now, report))
    }
}
