//! Prototypes in one file, which are taken to share a clock. Digital inputs can each run on their
//! own, so their bursts are compared all the same.

use crate::align::solution::Solution;
use crate::dsp::median;
use crate::session::{Alignment, BurstRecord, Exclusion, Reason};
use crate::units::{Seconds, Span};

/// Labels suffer once two prototypes are this far apart.
pub const TOLERANCE: Seconds = Seconds(1e-3);
/// What to do about two that part.
pub const REMEDY: &str =
    "lock the inputs to one clock, or save each prototype's channels as a file of its own and import those";

/// For each burst that both heard: its time, and how many samples later it lies on `b` than on `a`.
pub fn lateness(alignment: &Alignment, a: &str, b: &str) -> Vec<(Seconds, f64)> {
    let difference = |burst: &BurstRecord| {
        let late = |name: &str| {
            if name == alignment.reference { Some(0.0) } else { burst.heard.get(name)?.residual_samples }
        };
        Some((burst.time_s, late(b)? - late(a)?))
    };
    alignment.bursts.iter().filter_map(difference).collect()
}

/// For each prototype that parts from the first of its file: all the time from then on.
pub fn exclusions(solution: &Solution, alignment: &Alignment) -> Vec<Exclusion> {
    let parted = |lead: &str, name: &str| {
        let late = lateness(alignment, lead, name);
        // Here and below, no single burst decides.
        let usual = median(late.iter().take(3).map(|burst| burst.1))?;
        let is_apart =
            |burst: &(Seconds, f64)| (burst.1 - usual).abs() > TOLERANCE.0 * alignment.rate_hz.hz();
        let first =
            late.windows(3).position(|near| near.iter().filter(|burst| is_apart(burst)).count() >= 2)?;
        let span = Span::new(late[first].0, alignment.span().end);
        Some(Exclusion { prototype: Some(name.to_owned()), ..Exclusion::new(span, Reason::Unaligned) })
    };
    let pairs = solution.recorders().flat_map(|placed| {
        placed.recorder.prototypes[1..].iter().map(move |other| (placed.recorder.lead(), other))
    });
    pairs.filter_map(|(lead, other)| parted(&lead.name, &other.name)).collect()
}
