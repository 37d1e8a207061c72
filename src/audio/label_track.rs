//! Audacity's label tracks, which mark stretches of a recording.

use crate::units::Span;

/// One line of a label track. Audacity itself saves six decimals, so the seventh tells a track
/// that windrig wrote from one that a user has worked on.
pub fn audacity_line(span: Span, text: impl std::fmt::Display) -> String {
    format!("{:.7}\t{:.7}\t{text}\n", span.start.0, span.end.0)
}
