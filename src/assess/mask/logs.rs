//! What the journal and the logs say must be excluded.

use crate::session::{Alignment, Event, Exclusion, Reason, Session, Subject};
use crate::stimulus::BURST_LENGTH;
use crate::units::{HostTime, Seconds, Span};

/// A head whose readings change faster than this is turning; less is encoder jitter.
const TURNING_DEG_PER_S: f64 = 1.0;
const JITTER_DEG: f64 = 0.25;
/// How much later than it was played a Bluetooth speaker may sound a burst.
const SPEAKER_LATENCY: Seconds = Seconds(0.6);

/// The mask within `whole`, as far as the journal and the logs tell it.
pub fn within(session: &Session, whole: Span<HostTime>) -> Vec<Exclusion<HostTime>> {
    let mut mask = journaled(session, whole.end);
    let mut add = |spans: Vec<Span<HostTime>>, reason: Reason| {
        mask.extend(spans.into_iter().map(|span| Exclusion::new(span, reason)));
    };
    add(session.wind.gaps(whole), Reason::NoWindReading);
    if session.has_head() {
        add(session.head.gaps(whole), Reason::HeadUnknown);
    }
    // The readings also show a head that was turned by hand, by other software or by the wind.
    let turning = session.head.intervals().filter(|(span, first, second)| {
        (second.0 - first.0).abs() > (TURNING_DEG_PER_S * span.length().0).max(JITTER_DEG)
    });
    add(
        turning.map(|(span, ..)| Span::new(span.start, span.end + session.profile.settle())).collect(),
        Reason::HeadMoving,
    );
    Exclusion::tidy(mask, whole)
}

fn journaled(session: &Session, end: HostTime) -> Vec<Exclusion<HostTime>> {
    let mut mask = Vec::new();
    let mut open: Vec<(&Subject, HostTime)> = Vec::new();
    for entry in &session.journal {
        let time = entry.host_s;
        match &entry.event {
            // The user has since said who was where, and the audio will show whether that is right.
            Event::Exclude(Subject { reason: Reason::RolesSwapped, .. })
                if session.corrections.states_roles() => {}
            Event::Exclude(subject) => open.push((subject, time)),
            Event::Include(subject) => {
                let closed = open.extract_if(.., |(own, _)| *own == subject);
                mask.extend(closed.map(|(_, start)| Exclusion::new(Span::new(start, time), subject.clone())));
            }
            Event::BurstPlayed { .. } => {
                mask.push(Exclusion::new(Span::new(time, time + BURST_LENGTH), Reason::SyncBurst))
            }
            Event::Gap(gap) => {
                mask.extend(session.profile.prototypes_on(&gap.card).map(|prototype| Exclusion {
                    prototype: Some(prototype.name.clone()),
                    ..Exclusion::new(Span::new(time, time + session.duration_of(gap)), Reason::LostAudio)
                }))
            }
            _ => {}
        }
    }
    mask.extend(
        open.into_iter().map(|(subject, start)| Exclusion::new(Span::new(start, end), subject.clone())),
    );
    mask
}

/// The same in aligned time, but for the bursts and the lost audio, which aligning measures better.
pub fn aligned(session: &Session, alignment: &Alignment) -> Vec<Exclusion> {
    let mut mask: Vec<Exclusion> = Vec::new();
    let Some(whole) = alignment.host_span() else {
        let unknown =
            [Reason::NoWindReading].into_iter().chain(session.has_head().then_some(Reason::HeadUnknown));
        mask.extend(unknown.map(|reason| Exclusion::new(alignment.span(), reason)));
        return mask;
    };
    for Exclusion { span, prototype, mic, reason } in within(session, whole) {
        let mut span = span.map(|host| alignment.time_of(host).unwrap_or_default());
        match reason {
            Reason::LostAudio => continue,
            Reason::SyncBurst if !alignment.bursts.is_empty() => continue,
            Reason::SyncBurst => span.end += SPEAKER_LATENCY,
            _ => {}
        }
        mask.push(Exclusion { span, prototype, mic, reason });
    }
    mask
}
