//! What went wrong on a trip, and what each thing cost.

use serde::Serialize;

use super::Timeline;
use crate::session::{Event, Exclusion, FaultKind, Reason};
use crate::units::{Seconds, Span};

/// A fault is journaled when it is noticed, which may be this long from the time that it spoilt.
const NOTICE: Seconds = Seconds(5.0);

/// One fault, in aligned time.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fault {
    /// What sort of thing.
    pub kind: FaultKind,
    /// The card, prototype or microphone, where there are several that it could be.
    pub device: Option<String>,
    /// What the operator was told.
    pub message: String,
    /// When it began.
    pub start_s: Seconds,
    /// When it was over; none if it still lasts, or lasted to the end.
    pub end_s: Option<Seconds>,
    /// The time that it spoilt.
    pub cost_s: Seconds,
}

impl Fault {
    /// A few words that name it.
    pub fn title(&self) -> String {
        let name = match self.kind {
            FaultKind::AudioLost => "audio dropped",
            FaultKind::CardLost => "sound card lost",
            FaultKind::Suspended => "computer asleep",
            FaultKind::PlaybackLost => "playback failed",
            FaultKind::SpeakerSilent => "speaker silent",
            FaultKind::DeadMic => "dead microphone",
            FaultKind::AnemometerLost => "anemometer lost",
            FaultKind::HeadLost => "head not answering",
            FaultKind::HeadStalled => "head stalled",
            FaultKind::CableLimit => "cable limit",
            FaultKind::DiskSlow => "disk slow",
            FaultKind::DiskFull => "disk full",
            FaultKind::BatteryLow => "battery low",
            FaultKind::GnssLost => "GNSS receiver lost",
        };
        self.device.as_ref().map_or(name.to_owned(), |device| format!("{name} ({device})"))
    }

    /// What it cost, in words.
    pub fn cost(&self) -> String {
        let time = self.cost_s;
        match spoils(self.kind).filter(|_| time.0 > 0.0) {
            Some(Reason::LostAudio) => format!("{time} of audio lost"),
            Some(Reason::NoStimulus) => format!("{time} without stimulus"),
            Some(Reason::DeadMic) => format!("{time} of that microphone"),
            Some(Reason::NoWindReading) => format!("{time} without wind readings"),
            Some(_) => format!("{time} at an unknown angle"),
            None => "nothing lost".to_owned(),
        }
    }

    /// How far `span` is from the time of this fault.
    fn distance(&self, span: Span) -> f64 {
        let after_end = self.end_s.map_or(0.0, |end| (span.start - end).0);
        (self.start_s - span.end).0.max(after_end).max(0.0)
    }
}

/// The exclusion that a kind of fault leads to.
fn spoils(kind: FaultKind) -> Option<Reason> {
    use FaultKind::*;
    match kind {
        AudioLost | CardLost | Suspended | DiskSlow | DiskFull => Some(Reason::LostAudio),
        PlaybackLost | SpeakerSilent => Some(Reason::NoStimulus),
        DeadMic => Some(Reason::DeadMic),
        AnemometerLost => Some(Reason::NoWindReading),
        HeadLost | HeadStalled | CableLimit => Some(Reason::HeadUnknown),
        BatteryLow | GnssLost => None,
    }
}

/// Time that was spoilt, which is charged to one fault.
struct Damage {
    span: Span,
    reason: Reason,
    /// The card that lost audio, or the prototype if it has none.
    recorder: Option<String>,
}

/// The journal's faults, and the losses of audio that none of them explains, in order of time.
pub(super) fn find(timeline: &Timeline) -> Vec<Fault> {
    let mut faults = journaled(timeline);
    let mut spoilt = vec![Vec::new(); faults.len()];
    for damage in lost_audio(timeline).into_iter().chain(excluded(timeline)) {
        match (culprit(&faults, &damage, timeline), damage.recorder) {
            (Some(index), _) => spoilt[index].push(damage.span),
            (None, device @ Some(_)) => {
                let Span { start: start_s, end } = damage.span;
                let message = "silence of the same length stands in for it".to_owned();
                let (kind, cost_s) = (FaultKind::AudioLost, Seconds(0.0));
                faults.push(Fault { kind, device, message, start_s, end_s: Some(end), cost_s });
                spoilt.push(vec![damage.span]);
            }
            (None, None) => {}
        }
    }
    for (fault, spans) in faults.iter_mut().zip(spoilt) {
        fault.cost_s = match spoils(fault.kind) {
            // Several microphones can be dead at once, so each is charged for its own time.
            Some(Reason::DeadMic) => {
                let lasted = Span::new(fault.start_s, fault.end_s.unwrap_or(timeline.span.end));
                Span::covered(lasted.intersect(timeline.span))
            }
            _ => Span::covered(spans),
        };
    }
    faults.sort_by(|a, b| a.start_s.0.total_cmp(&b.start_s.0));
    faults
}

fn journaled(timeline: &Timeline) -> Vec<Fault> {
    let mut faults: Vec<Fault> = Vec::new();
    for entry in &timeline.session.journal {
        let time = || Seconds(timeline.time_of(entry.host_s).0.max(0.0));
        match &entry.event {
            Event::Fault { kind, device, message } => faults.push(Fault {
                kind: *kind,
                device: device.clone(),
                message: message.clone(),
                start_s: time(),
                // These are over by the time that they are noticed.
                end_s: matches!(kind, FaultKind::AudioLost | FaultKind::Suspended).then(time),
                cost_s: Seconds(0.0),
            }),
            Event::Recovered { kind, device } => {
                let alike = faults.iter_mut().rev().filter(|own| own.kind == *kind && own.device == *device);
                alike.take_while(|own| own.end_s.is_none()).for_each(|own| own.end_s = Some(time()));
            }
            _ => {}
        }
    }
    faults
}

fn lost_audio(timeline: &Timeline) -> Vec<Damage> {
    let session = timeline.session;
    let damage = |start: Seconds, length: Seconds, recorder: &String| Damage {
        span: Span::new(start, start + length),
        reason: Reason::LostAudio,
        recorder: Some(recorder.clone()),
    };
    let Some(aligned) = &timeline.aligned else {
        let gaps = session.journal.iter().filter_map(|entry| match &entry.event {
            Event::Gap(gap) => {
                Some(damage(timeline.time_of(entry.host_s), session.duration_of(gap), &gap.card))
            }
            _ => None,
        });
        return gaps.collect();
    };
    let mut found = Vec::new();
    for prototype in &session.profile.prototypes {
        let card = session.profile.cards.iter().find(|card| prototype.card.as_ref() == Some(&card.name));
        let rate = card.map_or(aligned.alignment.rate_hz, |card| card.rate_hz);
        let recorder = card.map_or(&prototype.name, |card| &card.name);
        let gaps = aligned.alignment.prototypes.get(&prototype.name).into_iter().flat_map(|own| &own.gaps);
        found.extend(gaps.map(|gap| damage(gap.start_s, rate.seconds(gap.lost_frames), recorder)));
    }
    found
}

fn excluded(timeline: &Timeline) -> Vec<Damage> {
    let charged = |exclusion: &&Exclusion| {
        matches!(exclusion.reason, Reason::NoStimulus | Reason::NoWindReading | Reason::HeadUnknown)
    };
    let damage = |&Exclusion { span, reason, .. }: &Exclusion| Damage { span, reason, recorder: None };
    timeline.mask.iter().filter(charged).map(damage).collect()
}

/// The nearest fault that can do such damage; of two as near, the cause before the symptom.
fn culprit(faults: &[Fault], damage: &Damage, timeline: &Timeline) -> Option<usize> {
    let names_a_card = |name: &String| timeline.session.profile.cards.iter().any(|card| &card.name == name);
    let suspect = |fault: &Fault| {
        let elsewhere = fault.device.as_ref().zip(damage.recorder.as_ref()).is_some_and(|(own, other)| {
            own != other && (names_a_card(own) || fault.kind == FaultKind::AudioLost)
        });
        spoils(fault.kind) == Some(damage.reason) && !elsewhere && fault.distance(damage.span) <= NOTICE.0
    };
    let rank = |fault: &Fault| {
        (
            fault.distance(damage.span),
            (fault.start_s - damage.span.start).0.abs(),
            fault.kind == FaultKind::AudioLost,
        )
    };
    let suspects = faults.iter().enumerate().filter(|(_, fault)| suspect(fault));
    suspects
        .min_by(|a, b| rank(a.1).partial_cmp(&rank(b.1)).unwrap_or(std::cmp::Ordering::Equal))
        .map(|(index, _)| index)
}
