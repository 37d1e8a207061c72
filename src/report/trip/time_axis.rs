//! The axis of aligned time, spelled as the tables spell it.

use crate::report::plot::Axis;
use crate::units::clock;
use crate::units::{Seconds, Span};

const STEPS_S: [f64; 12] = [1.0, 2.0, 5.0, 10.0, 15.0, 30.0, 60.0, 120.0, 300.0, 600.0, 900.0, 1800.0];
/// As many as fit on a phone.
const MOST_STEPS: f64 = 6.2;
/// A label nearer the end than this would be cut off.
const LAST_LABEL_AT: f64 = 0.97;

/// With its label.
pub(super) fn labelled(span: Span) -> Axis {
    axis(if span.end.0 < 3600.0 { "Aligned time (min:s)" } else { "Aligned time (h:min:s)" }, span)
}

/// For a chart that is stacked on a labelled one.
pub(super) fn bare(span: Span) -> Axis {
    axis("", span)
}

fn axis(label: &str, span: Span) -> Axis {
    let (start, length) = (span.start.0, span.length().0.max(1.0));
    let least = length / MOST_STEPS;
    let step = STEPS_S.into_iter().find(|&step| step >= least).unwrap_or((least / 3600.0).ceil() * 3600.0);
    let ticks = (0..).map(|index| ((start / step).ceil() + f64::from(index)) * step);
    let ticks = ticks.take_while(|&time| time <= start + length * LAST_LABEL_AT);
    Axis::new(label).range(start, start + length).ticks(ticks.map(|time| (time, clock(Seconds(time)))))
}
