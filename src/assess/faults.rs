//! Charging the time that was spoilt to the faults that the recorder noticed.

use super::{Finding, Problem, Timeline, Told};
use crate::session::{Event, Exclusion, FaultKind, Reason};
use crate::units::{Mic, Seconds, Span};

/// A fault is journaled when it is noticed, which may be this long from the time that it spoilt.
const NOTICE: Seconds = Seconds(5.0);
/// Two faults that begin this close together are cause and symptom.
const TOGETHER: Seconds = Seconds(1.0);

/// One fault, in aligned time.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: FaultKind,
    /// The card or the microphone, by the name that people know it by.
    pub device: Option<String>,
    /// The microphone, where it is one and the journal says which.
    pub mic: Option<(String, Mic)>,
    /// What the operator was told; none if only the desk found it.
    pub told: Option<String>,
    pub start_s: Seconds,
    /// None if it still lasts, or lasted to the end.
    pub end_s: Option<Seconds>,
    /// The time that it spoilt.
    pub cost_s: Seconds,
    /// Whether time that it spoilt is in another fault's cost, so as not to count twice.
    pub shares_cost: bool,
}

/// The faults in order of time, and the findings on them and on all that was spoilt.
pub(super) fn charge(timeline: &Timeline) -> (Vec<Fault>, Vec<Finding>) {
    let (mut faults, mut unnoticed, mut findings) = (journaled(timeline), Vec::new(), Vec::new());
    let mut spoilt = vec![Vec::new(); faults.len()];
    for damage in timeline.damage() {
        let card =
            damage.prototype.as_ref().and_then(|name| timeline.session.profile.prototype(name)?.card.clone());
        let suspects = suspects(&faults, &damage, card.as_deref());
        if let Some((&culprit, others)) = suspects.split_first() {
            spoilt[culprit].push(damage.span);
            others.iter().for_each(|&other| {
                faults[other].shares_cost |= faults[other].distance(damage.span) < TOGETHER
            });
        } else if !damage.reason.spoils_audio() {
            // A rig may lack an anemometer, and a log may be shorter than its recording.
            continue;
        } else if let Some(fault) = Fault::behind(&damage, card).filter(|fault| !unnoticed.contains(fault)) {
            unnoticed.push(fault);
        }
        let cause = suspects.first().and_then(|&culprit| faults[culprit].told());
        findings.push(Finding::during(damage.clone(), Problem::Spoilt { reason: damage.reason, cause }));
    }
    for (fault, spans) in faults.iter_mut().zip(spoilt) {
        fault.cost_s = Span::covered(spans);
        if fault.cost_s.0 == 0.0 && !fault.shares_cost {
            let (prototype, mic) = fault.mic.clone().unzip();
            let span = Some(Span::new(fault.start_s, fault.end_s.unwrap_or(timeline.span.end)));
            findings.extend(fault.told().map(|told| Finding {
                prototype,
                mic,
                span,
                ..Finding::new(Problem::Weathered(told))
            }));
        }
    }
    faults.append(&mut unnoticed);
    faults.sort_by(|a, b| a.start_s.0.total_cmp(&b.start_s.0));
    (faults, findings)
}

fn journaled(timeline: &Timeline) -> Vec<Fault> {
    let mut faults: Vec<Fault> = Vec::new();
    for entry in &timeline.session.journal {
        let time = || Seconds(timeline.time_of(entry.host_s).0.max(0.0));
        match &entry.event {
            Event::Fault { kind: FaultKind::RolesSwapped, .. }
                if timeline.session.corrections.states_roles() => {}
            Event::Fault { kind, device, prototype, mic, message } => faults.push(Fault {
                kind: *kind,
                device: device.clone(),
                mic: prototype.clone().zip(*mic),
                told: Some(message.clone()),
                start_s: time(),
                end_s: None,
                cost_s: Seconds(0.0),
                shares_cost: false,
            }),
            Event::Recovered { kind, device, .. } => {
                let alike = faults.iter_mut().rev().filter(|own| own.kind == *kind && own.device == *device);
                alike.take_while(|own| own.end_s.is_none()).for_each(|own| own.end_s = Some(time()));
            }
            _ => {}
        }
    }
    faults
}

/// The faults that can have done this damage, which is to the audio of `card`: the nearest first,
/// and a cause before its symptom.
fn suspects(faults: &[Fault], damage: &Exclusion, card: Option<&str>) -> Vec<usize> {
    let is_suspect = |&index: &usize| {
        let fault = &faults[index];
        let is_same_device = match damage.reason {
            Reason::LostAudio => fault.device.is_none() || fault.device.as_deref() == card,
            _ => fault.mic.as_ref().is_none_or(|(prototype, mic)| damage.applies_to(prototype, *mic)),
        };
        fault.kind.spoils() == Some(damage.reason) && fault.distance(damage.span) <= NOTICE && is_same_device
    };
    let rank = |&index: &usize| {
        let fault = &faults[index];
        let depth = match fault.kind {
            FaultKind::Suspended | FaultKind::DiskFailed => 0,
            FaultKind::AudioLost | FaultKind::SpeakerSilent | FaultKind::DiskFull => 2,
            _ => 1,
        };
        let apart = (fault.start_s - damage.span.start).0.abs();
        ((fault.distance(damage.span).0 / TOGETHER.0) as u64, depth, (apart * 1e6) as u64)
    };
    let mut suspects: Vec<usize> = (0..faults.len()).filter(is_suspect).collect();
    suspects.sort_by_key(rank);
    suspects
}

impl Fault {
    /// The fault that the recorder would have told of, had it noticed this damage.
    fn behind(Exclusion { span, prototype, mic, reason }: &Exclusion, card: Option<String>) -> Option<Self> {
        let mic = prototype.clone().zip(*mic);
        let (kind, device) = match reason {
            Reason::LostAudio => (FaultKind::AudioLost, card.or(prototype.clone())),
            Reason::NoStimulus => (FaultKind::SpeakerSilent, None),
            Reason::RolesSwapped => (FaultKind::RolesSwapped, None),
            Reason::DeadMic => {
                (FaultKind::DeadMic, mic.as_ref().map(|(name, mic)| mic.name_on(name)).or(prototype.clone()))
            }
            _ => return None,
        };
        let (start_s, end_s, cost_s) = (span.start, Some(span.end), span.length());
        Some(Self { kind, device, mic, told: None, start_s, end_s, cost_s, shares_cost: false })
    }

    fn told(&self) -> Option<Told> {
        Some(Told { fault: self.kind, message: self.told.clone()? })
    }

    fn distance(&self, span: Span) -> Seconds {
        let after_end = self.end_s.map_or(0.0, |end| (span.start - end).0);
        Seconds((self.start_s - span.end).0.max(after_end).max(0.0))
    }
}
