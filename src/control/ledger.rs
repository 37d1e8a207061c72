//! Collects the controller's actions, and keeps from them which faults and exclusions are open.

use chrono::{DateTime, TimeDelta, Utc};

use super::Action;
use crate::session::{Entry, Event, FaultKind, Subject};
use crate::units::{HostTime, Seconds, Span};

/// Sound that breaks off this close to a sleep of the host was broken by it.
const AROUND_SLEEP: Seconds = Seconds(5.0);

/// A fault, as the operator sees it. It is kept until it is both over and acknowledged.
#[derive(Clone, Debug, PartialEq)]
pub struct Alarm {
    /// What sort of fault.
    pub kind: FaultKind,
    /// The card or microphone, where there are several that it could be.
    pub device: Option<String>,
    /// What happened and what to do.
    pub message: String,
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
    pub alarms: Vec<Alarm>,
    pub excluded: Vec<Subject>,
    /// The latest reading of both clocks.
    pub wall_clock: (HostTime, DateTime<Utc>),
    pub last_sleep: Option<Span<HostTime>>,
}

impl Ledger {
    pub fn new(now: HostTime, utc: DateTime<Utc>) -> Self {
        Self {
            actions: Vec::new(),
            alarms: Vec::new(),
            excluded: Vec::new(),
            wall_clock: (now, utc),
            last_sleep: None,
        }
    }

    pub fn utc_at(&self, time: HostTime) -> DateTime<Utc> {
        let (then, utc) = self.wall_clock;
        utc.checked_add_signed(TimeDelta::microseconds(((time - then).0 * 1e6) as i64)).unwrap_or(utc)
    }

    /// What to tell the operator of sound that broke off at `time` with its device still there.
    pub fn advice_on_break(&self, time: HostTime) -> &'static str {
        match self.last_sleep {
            Some(sleep) if sleep.start - AROUND_SLEEP <= time && time <= sleep.end + AROUND_SLEEP => {
                "the computer was asleep"
            }
            _ => "close other programs",
        }
    }

    /// Journals `event`, unless it only repeats that a fault or an exclusion is open or closed.
    pub fn log(&mut self, time: HostTime, event: Event) {
        let is_news = match &event {
            Event::Fault { kind, device, message } => self.open_alarm(time, *kind, device, message),
            Event::Recovered { kind, device } => {
                self.alarm(*kind, device).is_some_and(|alarm| std::mem::take(&mut alarm.active))
            }
            Event::Exclude(subject) if self.excluded.contains(subject) => false,
            Event::Exclude(subject) => {
                self.excluded.push(subject.clone());
                true
            }
            Event::Include(subject) => self.excluded.extract_if(.., |open| open == subject).count() > 0,
            _ => true,
        };
        self.alarms.retain(|alarm| alarm.active || !alarm.acknowledged);
        if is_news {
            self.actions.push(Action::Log(Entry { host_s: time, event }));
        }
    }

    pub fn raise(
        &mut self,
        time: HostTime,
        kind: FaultKind,
        device: Option<&str>,
        message: impl Into<String>,
    ) {
        self.log(time, Event::Fault { kind, device: device.map(str::to_owned), message: message.into() });
    }

    pub fn clear(&mut self, time: HostTime, kind: FaultKind, device: Option<&str>) {
        self.log(time, Event::Recovered { kind, device: device.map(str::to_owned) });
    }

    pub fn is_active(&self, kind: FaultKind) -> bool {
        self.alarms.iter().any(|alarm| alarm.active && alarm.kind == kind)
    }

    pub fn acknowledge(&mut self) {
        self.alarms.retain(|alarm| alarm.active);
        self.alarms.iter_mut().for_each(|alarm| alarm.acknowledged = true);
    }

    fn alarm(&mut self, kind: FaultKind, device: &Option<String>) -> Option<&mut Alarm> {
        self.alarms.iter_mut().find(|alarm| alarm.kind == kind && alarm.device == *device)
    }

    fn open_alarm(
        &mut self,
        since: HostTime,
        kind: FaultKind,
        device: &Option<String>,
        message: &str,
    ) -> bool {
        let (device, message) = (device.clone(), message.to_owned());
        let new = Alarm { kind, device, message, since, count: 1, active: true, acknowledged: false };
        match self.alarm(kind, &new.device) {
            Some(alarm) if alarm.active => return false,
            Some(alarm) => *alarm = Alarm { count: alarm.count + 1, ..new },
            None => self.alarms.push(new),
        }
        true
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
        (0..1000).for_each(|_| ledger.raise(HostTime(1.0), FaultKind::CardLost, Some("box1"), "gone"));
        (0..1000).for_each(|_| ledger.clear(HostTime(2.0), FaultKind::CardLost, Some("box1")));
        assert_eq!(ledger.entries().count(), 2);
    }

    #[test]
    fn an_alarm_stays_until_it_is_both_over_and_acknowledged() {
        let mut ledger = Ledger::at_zero();
        ledger.raise(HostTime(1.0), FaultKind::DiskSlow, None, "slow");
        ledger.clear(HostTime(2.0), FaultKind::DiskSlow, None);
        ledger.raise(HostTime(3.0), FaultKind::HeadLost, None, "gone");
        assert_eq!(ledger.alarms.len(), 2);
        ledger.acknowledge();
        assert_eq!(ledger.alarms.iter().map(|alarm| alarm.kind).collect::<Vec<_>>(), [FaultKind::HeadLost]);
        ledger.clear(HostTime(4.0), FaultKind::HeadLost, None);
        assert_eq!(ledger.alarms, []);
    }
}
