//! A damaged file is aligned as if it were missing, and is then given its own reason.

use crate::align::solution::Solution;
use crate::session::{Alignment, Evidence, Exclusion, Reason, Recording};
use crate::units::Span;

/// Takes the damaged stretches out of the gaps and the lost audio, and excludes them as damaged.
pub fn tell_from_losses(
    solution: &Solution,
    recordings: &[Recording],
    alignment: &mut Alignment,
    mask: &mut Vec<Exclusion>,
) {
    for (placed, recording) in solution.recorders().zip(recordings) {
        let (audio, whole) = (&placed.recorder.audio, solution.span());
        let known = audio.take().damaged();
        let mut spans: Vec<Span> =
            known.iter().filter_map(|&frames| placed.aligned_span(audio.span_of(frames))).collect();
        if recording.parts.iter().filter(|part| part.damaged).count() > known.len() {
            // The take ends at a file whose length is lost, so all the rest is on that file's account.
            let held = audio.span_of(Span::new(Default::default(), audio.take().frames()));
            spans.extend(placed.aligned(held.end).map(|end| Span::new(end, whole.end)));
        }
        for name in recording.prototypes.iter().map(|prototype| &prototype.name) {
            let of = |span, reason: Reason| Exclusion {
                prototype: Some(name.clone()),
                ..Exclusion::new(span, reason)
            };
            let is_lost =
                |own: &mut Exclusion| own.reason == Reason::LostAudio && own.prototype.as_ref() == Some(name);
            let lost: Vec<Exclusion> = mask.extract_if(.., is_lost).collect();
            let still_lost = lost.iter().flat_map(|own| own.span.without(spans.iter().copied()));
            mask.extend(still_lost.map(|span| of(span, Reason::LostAudio)));
            mask.extend(spans.iter().map(|&span| of(span, Reason::DamagedFile)));
            if let Some(prototype) = alignment.prototypes.get_mut(name) {
                prototype.gaps.retain(|gap| {
                    gap.evidence != Evidence::MissingFile
                        || !spans.iter().any(|span| span.contains(gap.start_s))
                });
            }
        }
    }
}
