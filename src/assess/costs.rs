//! Charging the time that was spoilt to the faults that spoilt it.

use super::Timeline;
use super::fault::{Fault, spoils};
use crate::session::{Event, Exclusion, FaultKind, Reason};
use crate::stimulus::BurstNumber;
use crate::units::{Seconds, Span};

/// A fault is journaled when it is noticed, which may be this long from the time that it spoilt.
const NOTICE: Seconds = Seconds(5.0);
/// Two faults that begin this close together are cause and symptom.
const TOGETHER: Seconds = Seconds(1.0);

/// Time that was spoilt.
struct Damage {
    span: Span,
    reason: Reason,
    /// The card, prototype or microphone that it concerns; none for the whole rig.
    device: Option<String>,
}

/// The journal's faults, and those that only the damage tells of, in order of time.
pub(super) fn faults(timeline: &Timeline) -> Vec<Fault> {
    let mut faults = journaled(timeline);
    let mut spoilt = vec![Vec::new(); faults.len()];
    let journaled = faults.len();
    for damage in lost_audio(timeline).into_iter().chain(excluded(timeline)) {
        let suspects = suspects(&faults[..journaled], &damage);
        if let Some((&culprit, others)) = suspects.split_first() {
            spoilt[culprit].push(damage.span);
            let overlaps = |index: &&usize| faults[**index].distance(damage.span) < TOGETHER.0;
            for &other in others.iter().filter(overlaps).collect::<Vec<_>>() {
                faults[other].shares_cost = true;
            }
        } else if let Some(fault) = unexplained(damage) {
            faults.push(fault);
        }
    }
    for (fault, spans) in faults.iter_mut().zip(spoilt) {
        fault.cost_s = Span::covered(spans);
    }
    faults.sort_by(|a, b| a.start_s.0.total_cmp(&b.start_s.0));
    faults
}

fn journaled(timeline: &Timeline) -> Vec<Fault> {
    let mut faults: Vec<Fault> = Vec::new();
    for entry in &timeline.session.journal {
        let time = || Seconds(timeline.time_of(entry.host_s).0.max(0.0));
        match &entry.event {
            Event::Fault { kind, device, message, .. } => faults.push(Fault {
                kind: *kind,
                device: device.clone(),
                message: message.clone(),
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

/// Audio that a card or a recorder lost, as against audio from before it began or after it ended.
fn lost_audio(timeline: &Timeline) -> Vec<Damage> {
    let session = timeline.session;
    let damage = |start: Seconds, length: Seconds, recorder: &str| Damage {
        span: Span::new(start, start + length),
        reason: Reason::LostAudio,
        device: Some(recorder.to_owned()),
    };
    let of_card = |(card, span): (&str, Span)| damage(span.start, span.length(), card);
    let outages = timeline.outages().into_iter().map(of_card);
    let logged = session.journal.iter().filter_map(|entry| match &entry.event {
        Event::Gap(gap) => Some(damage(timeline.time_of(entry.host_s), session.duration_of(gap), &gap.card)),
        _ => None,
    });
    let Some(aligned) = &timeline.aligned else {
        return outages.chain(logged).chain(timeline.absent().into_iter().map(of_card)).collect();
    };
    let mut measured = Vec::new();
    for prototype in &session.profile.prototypes {
        let card = session.profile.cards.iter().find(|card| prototype.card.as_ref() == Some(&card.name));
        let rate = card.map_or(aligned.alignment.rate_hz, |card| card.rate_hz);
        let recorder = card.map_or(&prototype.name, |card| &card.name);
        let gaps = aligned.alignment.prototypes.get(&prototype.name).into_iter().flat_map(|own| &own.gaps);
        measured.extend(gaps.map(|gap| damage(gap.start_s, rate.seconds(gap.lost_frames), recorder)));
    }
    // The prototypes on one card have the same gaps.
    measured.sort_by(|a, b| a.device.cmp(&b.device).then(a.span.start.0.total_cmp(&b.span.start.0)));
    measured.dedup_by(|a, b| (&a.device, a.span) == (&b.device, b.span));
    // A loss that closed the trip lies past the end of the aligned files.
    let beyond = logged.filter(|own| own.span.end > timeline.span.end + TOGETHER);
    outages.chain(measured).chain(beyond).collect()
}

fn excluded(timeline: &Timeline) -> Vec<Damage> {
    let aligned = timeline.aligned.iter().flat_map(|aligned| aligned.alignment.bursts.last());
    let heard = aligned.filter(|burst| burst.number == BurstNumber::CLOSING).map(|burst| burst.time_s);
    let played = timeline.session.journal.iter().filter_map(|entry| match entry.event {
        Event::BurstPlayed { number: BurstNumber::CLOSING, .. } => Some(timeline.time_of(entry.host_s)),
        _ => None,
    });
    // From the closing burst on, silence is as it should be.
    let closing = heard.chain(played).next().unwrap_or(timeline.span.end);
    let damage = |Exclusion { span, prototype, mic, reason }: &Exclusion| {
        let device = match reason {
            Reason::NoStimulus | Reason::NoWindReading | Reason::HeadUnknown => None,
            Reason::DeadMic => {
                prototype.as_ref().map(|name| mic.map_or(name.clone(), |mic| mic.name_on(name)))
            }
            _ => return None,
        };
        (span.start < closing).then_some(Damage { span: *span, reason: *reason, device })
    };
    timeline.mask.iter().filter_map(damage).collect()
}

/// The faults that can have done this damage: the nearest first, and a cause before its symptom.
fn suspects(faults: &[Fault], damage: &Damage) -> Vec<usize> {
    let same_device = |fault: &Fault| {
        let is_part = |own: &String, whole: &String| own.starts_with(&format!("{whole} mic "));
        fault
            .device
            .as_ref()
            .zip(damage.device.as_ref())
            .is_none_or(|(own, other)| own == other || is_part(own, other))
    };
    let is_suspect = |&index: &usize| {
        let fault = &faults[index];
        spoils(fault.kind) == Some(damage.reason)
            && fault.distance(damage.span) <= NOTICE.0
            && same_device(fault)
    };
    let rank = |&index: &usize| {
        let fault = &faults[index];
        let depth = match fault.kind {
            FaultKind::Suspended | FaultKind::DiskFailed => 0,
            FaultKind::AudioLost | FaultKind::SpeakerSilent | FaultKind::DiskFull => 2,
            _ => 1,
        };
        let apart = (fault.start_s - damage.span.start).0.abs();
        ((fault.distance(damage.span) / TOGETHER.0) as u64, depth, (apart * 1e6) as u64)
    };
    let mut suspects: Vec<usize> = (0..faults.len()).filter(is_suspect).collect();
    suspects.sort_by_key(rank);
    suspects
}

/// The fault behind damage that the journal does not explain. A rig may lack an anemometer, and a
/// log may be shorter than its recording, so missing readings alone are none.
fn unexplained(Damage { span, reason, device }: Damage) -> Option<Fault> {
    let (kind, message) = match reason {
        Reason::LostAudio => (FaultKind::AudioLost, "silence of the same length stands in for it"),
        Reason::NoStimulus => (FaultKind::SpeakerSilent, "no microphone heard the speaker"),
        Reason::DeadMic => (FaultKind::DeadMic, "it did not hear what others heard"),
        _ => return None,
    };
    let (start_s, end_s, cost_s) = (span.start, Some(span.end), span.length());
    Some(Fault { kind, device, message: message.to_owned(), start_s, end_s, cost_s, shares_cost: false })
}
