//! The one mask of what must not be used, from each kind of evidence.

mod bursts;
pub(super) mod logs;
mod responses;
mod silence;

use std::path::Path;

use anyhow::Result;

use super::{Finding, Problem};
use crate::align::{BurstTrials, Placement};
use crate::session::{Aligned, Exclusion, Reason, Session, Swap};
use crate::units::{Seconds, Span};

/// All that the alignment, the bursts, the logs and the user say.
pub(super) fn before_listening(session: &Session, placement: &Placement) -> Vec<Exclusion> {
    let Placement { alignment, exclusions, bursts, .. } = placement;
    let recorded =
        exclusions.iter().cloned().chain(bursts::exclusions(bursts)).chain(logs::aligned(session, alignment));
    let corrected = session.corrections.swaps(&session.profile).iter().fold(recorded.collect(), exchange);
    Exclusion::tidy(corrected.into_iter().chain(session.corrections.exclusions()), alignment.span())
}

/// Adds what only the aligned audio shows to its mask. Returns the findings that the mask cannot hold.
pub(super) fn listen(
    session: &Session,
    aligned: &mut Aligned,
    bursts: &[BurstTrials],
    scratch: &Path,
) -> Result<Vec<Finding>> {
    let whole = aligned.alignment.span();
    let silent = silence::exclusions(aligned)?;
    aligned.exclusions = Exclusion::tidy(aligned.exclusions.drain(..).chain(silent), whole);
    let (departed, mut findings) = responses::follow(session, aligned, scratch)?;
    // A change that the other recorders do not share shows in the response, so one recorder is enough.
    let mut changes: Vec<_> = bursts.iter().take(1).flat_map(bursts::level_changes).collect();
    for own in findings.iter().filter(|own| matches!(own.problem, Problem::GainChanged { .. })) {
        changes.retain(|change| change.span.zip(own.span).is_none_or(|(a, b)| a.intersect(b).is_none()));
    }
    findings.append(&mut changes);
    // Recorders are stopped one by one after the closing burst, and nothing is lost by that.
    let is_last_silence = |own: &&Exclusion| own.reason == Reason::NoStimulus && own.span.end >= whole.end;
    let silence = aligned.exclusions.iter().rfind(is_last_silence).map(|own| own.span.start);
    let over = aligned
        .alignment
        .trip_end()
        .zip(silence)
        .map(|(end, silence)| Span::new(Seconds(end.0.max(silence.0)), whole.end));
    let within_the_trip = aligned.exclusions.drain(..).chain(departed).flat_map(|own| {
        let is_moot =
            own.reason.is_a_fault() && own.reason.spoils_audio() && own.reason != Reason::NoStimulus;
        own.span
            .without(over.filter(|_| is_moot))
            .into_iter()
            .map(move |span| Exclusion { span, ..own.clone() })
    });
    aligned.exclusions = Exclusion::tidy(within_the_trip, whole);
    Ok(findings)
}

/// What was said of a recorder's input goes to the prototype that really was on it.
fn exchange(mask: Vec<Exclusion>, Swap { span, prototypes }: &Swap) -> Vec<Exclusion> {
    let split = |own: Exclusion| {
        let Some(side) = prototypes.iter().position(|name| own.prototype.as_ref() == Some(name)) else {
            return vec![own];
        };
        let prototype = Some(prototypes[1 - side].clone());
        let inside = own.span.intersect(*span).map(|span| Exclusion { span, prototype, ..own.clone() });
        own.span
            .without([*span])
            .into_iter()
            .map(|span| Exclusion { span, ..own.clone() })
            .chain(inside)
            .collect()
    };
    mask.into_iter().flat_map(split).collect()
}
