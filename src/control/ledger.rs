//! Collects the controller's actions, and keeps from them which faults and exclusions are open.

use chrono::{DateTime, TimeDelta, Utc};
use serde::Serialize;

use super::{Action, Alarm, Part, Symptom};
use crate::session::{Entry, Event, FaultKind, Subject};
use crate::units::{HostTime, Seconds, Span};

/// Sound that breaks off this close to a sleep of the host was broken by it.
const AROUND_SLEEP: Seconds = Seconds(5.0);

/// An alarm, as the operator sees it. It is kept until it is both over and acknowledged.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RaisedAlarm {
    #[serde(flatten)]
    pub alarm: Alarm,
    /// Counts up with each alarm of the trip that begins, from 1.
    pub number: u32,
    /// When it last began.
    pub since: HostTime,
    /// How often it has begun.
    pub count: u32,
    /// Whether it is still going on.
    pub active: bool,
    /// Whether the operator has seen it.
    pub acknowledged: bool,
}

pub(super) struct Ledger {
    pub actions: Vec<Action>,
    pub alarms: Vec<RaisedAlarm>,
    pub excluded: Vec<Subject>,
    /// The latest reading of both clocks.
    pub wall_clock: (HostTime, DateTime<Utc>),
    pub last_sleep: Option<Span<HostTime>>,
    last_alarm: u32,
}

impl Ledger {
    pub fn new(now: HostTime, utc: DateTime<Utc>) -> Self {
        Self {
            actions: Vec::new(),
            alarms: Vec::new(),
            excluded: Vec::new(),
            wall_clock: (now, utc),
            last_sleep: None,
            last_alarm: 0,
        }
    }

    pub fn utc_at(&self, time: HostTime) -> DateTime<Utc> {
        let (then, utc) = self.wall_clock;
        utc.checked_add_signed(TimeDelta::microseconds(((time - then).0 * 1e6) as i64)).unwrap_or(utc)
    }

    /// Whether sound that broke off at `time`, with its device still there, was broken by a sleep.
    pub fn is_around_sleep(&self, time: HostTime) -> bool {
        self.last_sleep
            .is_some_and(|sleep| sleep.start - AROUND_SLEEP <= time && time <= sleep.end + AROUND_SLEEP)
    }

    /// Journals `event`, unless it only repeats that an exclusion is open or closed.
    pub fn log(&mut self, time: HostTime, event: Event) {
        let is_news = match &event {
            Event::Exclude(subject) if self.excluded.contains(subject) => false,
            Event::Exclude(subject) => {
                self.excluded.push(subject.clone());
                true
            }
            Event::Include(subject) => self.excluded.extract_if(.., |open| open == subject).count() > 0,
            _ => true,
        };
        if is_news {
            self.actions.push(Action::Log(Entry { host_s: time, event }));
        }
    }

    /// Does nothing while an alarm of the same kind is going on for `part`.
    pub fn raise(&mut self, since: HostTime, part: Part, symptom: Symptom) {
        let alarm = Alarm::new(part, symptom);
        let number = self.last_alarm + 1;
        let new =
            RaisedAlarm { alarm: alarm.clone(), number, since, count: 1, active: true, acknowledged: false };
        match self.raised(alarm.kind, &alarm.part) {
            Some(old) if old.active => return,
            Some(old) => *old = RaisedAlarm { count: old.count + 1, ..new },
            None => self.alarms.push(new),
        }
        self.last_alarm = number;
        self.actions.push(Action::LogAlarm(since, alarm));
    }

    pub fn clear(&mut self, time: HostTime, kind: FaultKind, part: &Part) {
        if self.raised(kind, part).is_some_and(|raised| std::mem::take(&mut raised.active)) {
            self.actions.push(Action::LogRecovery(time, kind, part.clone()));
            self.alarms.retain(|raised| raised.active || !raised.acknowledged);
        }
    }

    pub fn is_active(&self, kind: FaultKind) -> bool {
        self.alarms.iter().any(|raised| raised.active && raised.alarm.kind == kind)
    }

    /// An alarm whose number is past `through` began after the operator looked.
    pub fn acknowledge(&mut self, through: u32) {
        self.alarms.iter_mut().for_each(|raised| raised.acknowledged |= raised.number <= through);
        self.alarms.retain(|raised| raised.active || !raised.acknowledged);
    }

    fn raised(&mut self, kind: FaultKind, part: &Part) -> Option<&mut RaisedAlarm> {
        self.alarms.iter_mut().find(|raised| raised.alarm.kind == kind && raised.alarm.part == *part)
    }
}

#[cfg(test)]
impl Ledger {
    pub fn at_zero() -> Self {
        Self::new(HostTime(0.0), DateTime::UNIX_EPOCH)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.actions
            .iter()
            .filter_map(|action| if let Action::Log(entry) = action { Some(entry) } else { None })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_one_fault_is_journaled_once() {
        let mut ledger = Ledger::at_zero();
        (0..1000).for_each(|_| ledger.raise(HostTime(1.0), Part::RIG, Symptom::DiskBehind));
        (0..1000).for_each(|_| ledger.clear(HostTime(2.0), FaultKind::DiskSlow, &Part::RIG));
        assert_eq!(ledger.actions.len(), 2);
    }

    #[test]
    fn an_alarm_that_begins_while_another_is_acknowledged_is_still_news() {
        let mut ledger = Ledger::at_zero();
        ledger.raise(HostTime(1.0), Part::RIG, Symptom::DiskBehind);
        ledger.raise(HostTime(0.5), Part::RIG, Symptom::NoAngle { why: None });
        ledger.acknowledge(1);
        assert_eq!(Vec::from_iter(ledger.alarms.iter().map(|raised| raised.acknowledged)), [true, false]);
    }

    #[test]
    fn an_alarm_stays_until_it_is_both_over_and_acknowledged() {
        let mut ledger = Ledger::at_zero();
        ledger.raise(HostTime(1.0), Part::RIG, Symptom::DiskBehind);
        ledger.clear(HostTime(2.0), FaultKind::DiskSlow, &Part::RIG);
        ledger.raise(HostTime(3.0), Part::RIG, Symptom::NoAngle { why: None });
        assert_eq!(ledger.alarms.len(), 2);
        ledger.acknowledge(2);
        assert_eq!(
            ledger.alarms.iter().map(|raised| raised.alarm.kind).collect::<Vec<_>>(),
            [FaultKind::HeadLost]
        );
        ledger.clear(HostTime(4.0), FaultKind::HeadLost, &Part::RIG);
        assert_eq!(ledger.alarms, []);
    }
}
