//! What the audio itself says must be excluded.

use anyhow::Result;

use super::health::Health;
use super::solution::{Seat, Solution, Timing};
use super::survey::Playlist;
use crate::profile::Prototype;
use crate::session::{Exclusion, Reason};
use crate::stimulus::{BURST_LENGTH, BurstNumber};
use crate::units::{Mic, Seconds, Span};

/// Other microphones may hear a burst a little before the first one does, and its echoes linger.
const BEFORE_BURST: Seconds = Seconds(0.005);
const AFTER_BURST: Seconds = Seconds(0.05);

/// The exclusions of a solution, in aligned time and not yet tidied.
pub(super) fn measured(solution: &Solution) -> Result<Vec<Exclusion>> {
    let ambiguous = solution.ambiguous.iter().map(|span| span.map(|time| solution.aligned(time)));
    let mut mask: Vec<Exclusion> =
        ambiguous.map(|span| Exclusion::new(span, Reason::TimingAmbiguous)).collect();
    for seat in solution.seats() {
        let lost = lost(seat);
        for prototype in &seat.clock.prototypes {
            mask.extend(lost.iter().map(|&span| of(prototype, None, span, Reason::LostAudio)));
            mask.extend(
                unaligned(seat, &lost).into_iter().map(|span| of(prototype, None, span, Reason::Unaligned)),
            );
        }
        if let Some(playlist) = solution.playlist {
            mask.extend(from_bursts(seat, playlist)?);
        }
    }
    Ok(mask)
}

fn of(prototype: &Prototype, mic: Option<Mic>, span: Span, reason: Reason) -> Exclusion {
    Exclusion { span, prototype: Some(prototype.name.clone()), mic, reason }
}

/// Before the recording began, after it ended, and its losses.
fn lost(seat: Seat) -> Vec<Span> {
    let tape = &seat.clock.tape;
    let Some(running) = seat.aligned_span(Span::new(Seconds(0.0), tape.length())) else { return Vec::new() };
    let silences = tape.silences().into_iter().filter_map(|(span, _)| seat.aligned_span(span));
    // Rounding leaves slivers of less than a sample at the ends.
    let outside = seat
        .solution
        .span()
        .without([running])
        .into_iter()
        .filter(|span| span.length().0 * seat.solution.rate().hz() > 1.0);
    outside.chain(silences).collect()
}

fn unaligned(seat: Seat, lost: &[Span]) -> Vec<Span> {
    let whole = seat.solution.span();
    let unplaced = match seat.timing {
        Timing::Reference => Vec::new(),
        Timing::Mapped(map) => {
            whole.without(map.placed.iter().map(|span| span.map(|time| seat.solution.aligned(time))))
        }
        Timing::Unknown => vec![whole],
    };
    let doubts = seat.clock.tape.doubts().filter_map(|span| seat.aligned_span(span));
    unplaced.into_iter().chain(doubts).flat_map(|span| span.without(lost.iter().copied())).collect()
}

fn from_bursts(seat: Seat, playlist: Playlist) -> Result<Vec<Exclusion>> {
    let Seat { clock, solution, .. } = seat;
    let due = clock.survey.due(&clock.tape, playlist);
    let is_reference = matches!(seat.timing, Timing::Reference);
    let mut mask = Vec::new();
    let mut add = |span: Span, exclusion: &dyn Fn(Span) -> Exclusion| {
        mask.extend(seat.aligned_span(span).map(exclusion))
    };
    let for_all = |reason: Reason| move |span| Exclusion::new(span, reason);

    // Another clock's guess at a burst that it did not hear adds nothing to the reference's.
    let placed = due.iter().filter(|due| is_reference || due.sighting.is_some());
    let strays = clock.survey.strays.iter().map(|&stray| clock.tape.time_of(stray));
    for start in placed.flat_map(|due| [due.start, due.other_start]).chain(strays) {
        add(Span::new(start - BEFORE_BURST, start + BURST_LENGTH + AFTER_BURST), &for_all(Reason::SyncBurst));
    }
    if let Some(closing) = due.last().filter(|due| is_reference && due.number == BurstNumber::CLOSING) {
        add(
            Span::new(closing.start + BURST_LENGTH + AFTER_BURST, clock.tape.length()),
            &for_all(Reason::NoStimulus),
        );
    }

    let health = Health::of(clock, &due, playlist)?;
    // If another clock heard the speaker meanwhile, then it was this one's microphones that failed.
    let was_heard_elsewhere = |span: Span| {
        let others = solution.seats().filter(|other| !std::ptr::eq(other.clock, clock));
        let mut heard = others.flat_map(|other| {
            other
                .clock
                .survey
                .sightings
                .iter()
                .filter_map(move |sighting| other.aligned(other.clock.tape.time_of(sighting.start)))
        });
        let inner = seat.aligned_span(Span::new(span.start, span.end - BURST_LENGTH));
        heard.any(|time| inner.is_some_and(|inner| inner.contains(time)))
    };
    for &span in &health.unheard {
        if was_heard_elsewhere(span) {
            clock
                .prototypes
                .iter()
                .for_each(|prototype| add(span, &|span| of(prototype, None, span, Reason::DeadMic)));
        } else {
            add(span, &for_all(Reason::NoStimulus));
        }
    }
    for (prototype, places) in clock.places() {
        for (mic, spans) in prototype.mics().zip(&health.dead[places]) {
            spans.iter().for_each(|&span| add(span, &|span| of(prototype, Some(mic), span, Reason::DeadMic)));
        }
    }
    Ok(mask)
}
