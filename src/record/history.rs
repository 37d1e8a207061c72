//! The latest faults and notes of a running trip, kept in memory for its displays.
//!
//! The verdict has them all, and weighs them against each other. It reads the whole session, so it
//! would cost a long trip ever more time and memory.

use std::collections::VecDeque;

use super::View;
use crate::assess::{Finding, Note, Problem, Told};
use crate::session::{Entry, Event, FaultKind};
use crate::units::{HostTime, Mic, Span};

const MAX_FAULTS: usize = 50;
const MAX_NOTES: usize = 10;

struct Fault {
    told: Told,
    device: Option<String>,
    prototype: Option<String>,
    mic: Option<Mic>,
    since: HostTime,
    until: Option<HostTime>,
}

pub(super) struct History {
    session: String,
    faults: VecDeque<Fault>,
    notes: VecDeque<(HostTime, String)>,
}

impl History {
    /// Of the session whose folder has this name.
    pub fn new(session: String) -> Self {
        Self { session, faults: VecDeque::new(), notes: VecDeque::new() }
    }

    pub fn take_in(&mut self, &Entry { host_s: time, ref event }: &Entry) {
        match event {
            Event::Fault { kind, device, prototype, mic, message } => self.faults.push_back(Fault {
                told: Told { fault: *kind, message: message.clone() },
                device: device.clone(),
                prototype: prototype.clone(),
                mic: *mic,
                since: time,
                until: None,
            }),
            // An overrun is noticed after the audio that it lost.
            Event::Gap(gap) => {
                self.open(FaultKind::AudioLost, Some(&gap.card)).into_iter().for_each(|own| own.since = time);
            }
            Event::Recovered { kind, device, .. } => {
                self.open(*kind, device.as_ref()).into_iter().for_each(|own| own.until = Some(time));
            }
            Event::Note { text } => self.notes.push_back((time, text.clone())),
            _ => {}
        }
        self.notes.drain(..self.notes.len().saturating_sub(MAX_NOTES));
        // A fault that goes on is never forgotten, and a rig can have only so many at once.
        if self.faults.len() > MAX_FAULTS
            && let Some(oldest) = self.faults.iter().position(|fault| fault.until.is_some())
        {
            self.faults.remove(oldest);
        }
    }

    fn open(&mut self, kind: FaultKind, device: Option<&String>) -> Option<&mut Fault> {
        let is_it = |own: &&mut Fault| own.told.fault == kind && own.device.as_ref() == device;
        self.faults.iter_mut().rfind(is_it).filter(|own| own.until.is_none())
    }

    /// Puts them into a view, on its clock.
    pub fn show(&self, view: &mut View) {
        let finding = |fault: &Fault| Finding {
            session: Some(self.session.clone()),
            prototype: fault.prototype.clone(),
            mic: fault.mic,
            span: Some(
                Span::new(fault.since, fault.until.unwrap_or(view.now)).map(|time| view.time_of(time)),
            ),
            problem: match fault.told.fault.spoils().filter(|_| !fault.told.fault.only_threatens()) {
                Some(reason) => Problem::Spoilt { reason, cause: Some(fault.told.clone()) },
                None => Problem::Weathered(fault.told.clone()),
            },
        };
        let note =
            |(time, text): &(HostTime, String)| Note { time_s: view.time_of(*time), text: text.clone() };
        (view.findings, view.notes) =
            (self.faults.iter().map(finding).collect(), self.notes.iter().map(note).collect());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assess::Severity;
    use crate::profile::Profile;

    #[test]
    fn a_fault_that_goes_on_outlasts_any_number_that_pass() {
        let mut history = History::new("trip".into());
        let mut log = |event| history.take_in(&Entry { host_s: HostTime(0.0), event });
        let fault =
            |kind| Event::Fault { kind, device: None, prototype: None, mic: None, message: String::new() };
        log(fault(FaultKind::AnemometerLost));
        for _ in 0..3 * MAX_FAULTS {
            log(fault(FaultKind::DiskSlow));
            log(Event::Recovered { kind: FaultKind::DiskSlow, device: None, prototype: None, mic: None });
        }
        let mut view = View::of_rig(&Profile::load("simulated".as_ref()).unwrap());
        history.show(&mut view);
        let classes: Vec<_> = view.findings.iter().map(|own| (own.kind(), own.severity())).collect();
        assert_eq!(classes.len(), MAX_FAULTS);
        assert_eq!(classes[..2], [("no_wind_reading", Severity::Loss), ("disk_slow", Severity::Warning)]);
    }
}
