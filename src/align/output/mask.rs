//! What the audio itself says must be excluded.

use anyhow::Result;

use super::health::BurstHealth;
use crate::align::recording::Playlist;
use crate::align::solution::{PlacedRecorder, Solution, Timing};
use crate::profile::Prototype;
use crate::session::{Exclusion, Reason};
use crate::stimulus::{BURST_LENGTH, BurstNumber};
use crate::units::{Mic, Seconds, Span};

/// Other microphones may hear a burst a little before the first one does, and its echoes linger.
const BEFORE_BURST: Seconds = Seconds(0.005);
const AFTER_BURST: Seconds = Seconds(0.05);

/// The exclusions of a solution, in aligned time and not yet tidied.
pub fn measured(solution: &Solution) -> Result<Vec<Exclusion>> {
    let ambiguous = solution.ambiguous.iter().map(|span| span.map(|time| solution.aligned(time)));
    let mut mask: Vec<Exclusion> =
        ambiguous.map(|span| Exclusion::new(span, Reason::TimingAmbiguous)).collect();
    for placed in solution.recorders() {
        let lost = lost(placed);
        for prototype in &placed.recorder.prototypes {
            mask.extend(lost.iter().map(|&span| of(prototype, None, span, Reason::LostAudio)));
            mask.extend(
                unaligned(placed, &lost).into_iter().map(|span| of(prototype, None, span, Reason::Unaligned)),
            );
        }
        if let Some(playlist) = solution.playlist {
            mask.extend(from_bursts(placed, playlist)?);
        }
    }
    Ok(mask)
}

fn of(prototype: &Prototype, mic: Option<Mic>, span: Span, reason: Reason) -> Exclusion {
    Exclusion { span, prototype: Some(prototype.name.clone()), mic, reason }
}

/// Before the recording began, after it ended, and its losses.
fn lost(placed: PlacedRecorder) -> Vec<Span> {
    let audio = &placed.recorder.audio;
    let Some(running) = placed.aligned_span(Span::new(Seconds(0.0), audio.length())) else {
        return Vec::new();
    };
    let silences = audio.silences().into_iter().filter_map(|(span, _)| placed.aligned_span(span));
    // Rounding leaves slivers of less than a sample at the ends.
    let outside = placed
        .solution
        .span()
        .without([running])
        .into_iter()
        .filter(|span| span.length().0 * placed.solution.rate().hz() > 1.0);
    outside.chain(silences).collect()
}

fn unaligned(placed: PlacedRecorder, lost: &[Span]) -> Vec<Span> {
    let whole = placed.solution.span();
    let unplaced = match placed.timing {
        Timing::Reference => Vec::new(),
        Timing::Mapped(map) => {
            whole.without(map.placed.iter().map(|span| span.map(|time| placed.solution.aligned(time))))
        }
        Timing::Unknown => vec![whole],
    };
    let doubts = placed.recorder.audio.doubts().filter_map(|span| placed.aligned_span(span));
    unplaced.into_iter().chain(doubts).flat_map(|span| span.without(lost.iter().copied())).collect()
}

fn from_bursts(placed: PlacedRecorder, playlist: Playlist) -> Result<Vec<Exclusion>> {
    let PlacedRecorder { recorder, solution, .. } = placed;
    let due = recorder.bursts.due(&recorder.audio, playlist);
    let is_reference = matches!(placed.timing, Timing::Reference);
    let mut mask = Vec::new();
    let mut add = |span: Span, exclusion: &dyn Fn(Span) -> Exclusion| {
        mask.extend(placed.aligned_span(span).map(exclusion))
    };
    let for_all = |reason: Reason| move |span| Exclusion::new(span, reason);

    // Another clock's guess at a burst that it did not hear adds nothing to the reference's.
    let played = due.iter().filter(|due| is_reference || due.sighting.is_some());
    let unidentified = recorder.bursts.unidentified.iter().map(|&position| recorder.audio.time_of(position));
    for start in played.flat_map(|due| [due.start, due.other_start]).chain(unidentified) {
        add(Span::new(start - BEFORE_BURST, start + BURST_LENGTH + AFTER_BURST), &for_all(Reason::SyncBurst));
    }
    if let Some(closing) = due.last().filter(|due| is_reference && due.number == BurstNumber::CLOSING) {
        add(
            Span::new(closing.start + BURST_LENGTH + AFTER_BURST, recorder.audio.length()),
            &for_all(Reason::NoStimulus),
        );
    }

    let health = BurstHealth::of(recorder, &due, playlist)?;
    // If another clock heard the speaker meanwhile, then it was this one's microphones that failed.
    let was_heard_elsewhere =
        |span: Span| {
            let others = solution.recorders().filter(|other| !std::ptr::eq(other.recorder, recorder));
            let mut heard =
                others.flat_map(|other| {
                    other.recorder.bursts.sightings.iter().filter_map(move |sighting| {
                        other.aligned(other.recorder.audio.time_of(sighting.start))
                    })
                });
            let inner = placed.aligned_span(Span::new(span.start, span.end - BURST_LENGTH));
            heard.any(|time| inner.is_some_and(|inner| inner.contains(time)))
        };
    for &span in &health.unheard {
        if was_heard_elsewhere(span) {
            recorder
                .prototypes
                .iter()
                .for_each(|prototype| add(span, &|span| of(prototype, None, span, Reason::DeadMic)));
        } else {
            add(span, &for_all(Reason::NoStimulus));
        }
    }
    for (prototype, places) in recorder.places() {
        for (mic, spans) in prototype.mics().zip(&health.dead[places]) {
            spans.iter().for_each(|&span| add(span, &|span| of(prototype, Some(mic), span, Reason::DeadMic)));
        }
    }
    Ok(mask)
}
