//! The supervisor's actions, with each exclusion and fault opened and closed once.

use crate::control::Symptom;
use crate::control::motion::MotionAction;
use crate::session::{Entry, Event, FaultKind, Reason};
use crate::units::{HeadAngle, HostTime};

#[derive(Debug, Default)]
pub struct Account {
    actions: Vec<MotionAction>,
    exclusions: Vec<Reason>,
    faults: Vec<FaultKind>,
}

impl Account {
    pub fn take_actions(&mut self) -> Vec<MotionAction> {
        std::mem::take(&mut self.actions)
    }

    pub fn turn_to(&mut self, now: HostTime, target: HeadAngle) {
        self.exclude(now, Reason::HeadMoving);
        self.log(now, Event::Move { to_deg: target });
        self.actions.push(MotionAction::TurnTo(target));
    }

    pub fn stop_head(&mut self) {
        self.actions.push(MotionAction::StopHead);
    }

    pub fn excludes_anything(&self) -> bool {
        !self.exclusions.is_empty()
    }

    pub fn exclude(&mut self, from: HostTime, reason: Reason) {
        if !self.exclusions.contains(&reason) {
            self.exclusions.push(reason);
            self.log(from, Event::Exclude(reason.into()));
        }
    }

    pub fn include(&mut self, from: HostTime, reason: Reason) {
        if let Some(index) = self.exclusions.iter().position(|&open| open == reason) {
            self.exclusions.remove(index);
            self.log(from, Event::Include(reason.into()));
        }
    }

    pub fn has_fault(&self, kind: FaultKind) -> bool {
        self.faults.contains(&kind)
    }

    pub fn fault(&mut self, time: HostTime, symptom: Symptom) {
        if !self.has_fault(symptom.kind()) {
            self.faults.push(symptom.kind());
            self.actions.push(MotionAction::Raise(time, symptom));
        }
    }

    pub fn recover(&mut self, time: HostTime, kind: FaultKind) {
        if self.has_fault(kind) {
            self.faults.retain(|&open| open != kind);
            self.actions.push(MotionAction::Clear(time, kind));
        }
    }

    fn log(&mut self, host_s: HostTime, event: Event) {
        self.actions.push(MotionAction::Log(Entry { host_s, event }));
    }
}
