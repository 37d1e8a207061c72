//! The stretches that are lost, are not in step, or hold no programme.

use crate::align::recording::Playlist;
use crate::align::solution::{PlacedRecorder, Solution, Timing};
use crate::profile::Prototype;
use crate::session::{Exclusion, Reason};
use crate::stimulus::{BURST_LENGTH, BurstNumber};
use crate::units::{Seconds, Span};

/// Other microphones may hear a burst a little before the first one does, and its echoes linger.
const BEFORE_BURST: Seconds = Seconds(0.005);
const AFTER_BURST: Seconds = Seconds(0.05);

/// The exclusions of a solution, in aligned time and not yet tidied.
pub fn measured(solution: &Solution) -> Vec<Exclusion> {
    let ambiguous = solution.ambiguous.iter().map(|span| span.map(|time| solution.aligned(time)));
    let mut mask: Vec<Exclusion> =
        ambiguous.map(|span| Exclusion::new(span, Reason::TimingAmbiguous)).collect();
    for placed in solution.recorders() {
        let lost = lost(placed);
        for prototype in &placed.recorder.prototypes {
            mask.extend(lost.iter().map(|&span| of(prototype, span, Reason::LostAudio)));
            mask.extend(
                unaligned(placed, &lost).into_iter().map(|span| of(prototype, span, Reason::Unaligned)),
            );
        }
        if let Some(playlist) = solution.playlist {
            mask.extend(from_bursts(placed, playlist));
        }
    }
    mask
}

fn of(prototype: &Prototype, span: Span, reason: Reason) -> Exclusion {
    Exclusion { span, prototype: Some(prototype.name.clone()), mic: None, reason }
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

fn from_bursts(placed: PlacedRecorder, playlist: Playlist) -> Vec<Exclusion> {
    let recorder = placed.recorder;
    let due = recorder.bursts.due(&recorder.audio, playlist);
    let is_reference = matches!(placed.timing, Timing::Reference);
    let mut mask = Vec::new();
    let mut add = |span: Span, reason: Reason| {
        mask.extend(placed.aligned_span(span).map(|span| Exclusion::new(span, reason)))
    };

    // Another clock's guess at a burst that it did not hear adds nothing to the reference's.
    let played = due.iter().filter(|due| is_reference || due.sighting.is_some());
    let unidentified = recorder.bursts.unidentified.iter().map(|&position| recorder.audio.time_of(position));
    for start in played.flat_map(|due| [due.start, due.other_start]).chain(unidentified) {
        add(Span::new(start - BEFORE_BURST, start + BURST_LENGTH + AFTER_BURST), Reason::SyncBurst);
    }
    if let Some(closing) = due.last().filter(|due| is_reference && due.number == BurstNumber::CLOSING) {
        add(
            Span::new(closing.start + BURST_LENGTH + AFTER_BURST, recorder.audio.length()),
            Reason::NoStimulus,
        );
    }
    mask
}
