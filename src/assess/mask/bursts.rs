//! Dead microphones and a silent speaker, as the bursts show them.
//!
//! A burst that is not heard proves nothing by itself, since a gust can bury it. It counts only
//! when the microphone was quiet enough to have heard it.

use crate::align::{BurstLevel, BurstTrials};
use crate::dsp::{median, quantile};
use crate::limits::{FAILED, NEVER_WORKED};
use crate::session::{Exclusion, Reason};
use crate::stimulus::BURST_LENGTH;
use crate::units::{Mic, Span};

/// Each stretch reaches from the last burst that was all right to the next.
pub fn exclusions(recorders: &[BurstTrials]) -> Vec<Exclusion> {
    let mut mask = Vec::new();
    for own in recorders {
        let usual = usual_levels(own);
        for (index, (_, levels)) in own.trials.iter().enumerate() {
            let start =
                index.checked_sub(1).map_or(own.span.start, |before| own.trials[before].0 + BURST_LENGTH);
            let span = Span::new(start, own.trials.get(index + 1).map_or(own.span.end, |next| next.0));
            let dead = |prototype: &String, mic: Option<Mic>| Exclusion {
                span,
                prototype: Some(prototype.clone()),
                mic,
                reason: Reason::DeadMic,
            };
            let below: Vec<f64> = levels.iter().zip(&usual).map(|(own, usual)| usual - own.level.0).collect();
            // If the speaker was turned down, the microphone that lost least shows by how much.
            let heard = levels.iter().zip(&below).filter(|(own, _)| own.is_heard);
            if let Some(turned_down) = heard.map(|(_, below)| below.max(0.0)).min_by(f64::total_cmp) {
                let failed =
                    own.mics.iter().zip(&below).filter(|(_, below)| **below - turned_down > FAILED.0);
                mask.extend(failed.map(|((prototype, mic), _)| dead(prototype, Some(*mic))));
            } else if 2 * below.iter().filter(|below| **below > FAILED.0).count() >= below.len() {
                // If another recorder heard the speaker meanwhile, this one's microphones failed.
                let meanwhile = Span::new(span.start, span.end - BURST_LENGTH);
                let mut all = recorders.iter().flat_map(|other| &other.trials);
                if all
                    .any(|(time, levels)| meanwhile.contains(*time) && levels.iter().any(|own| own.is_heard))
                {
                    mask.extend(own.mics.iter().map(|(prototype, _)| dead(prototype, None)));
                } else {
                    mask.push(Exclusion::new(span, Reason::NoStimulus));
                }
            }
        }
    }
    mask
}

/// The level in dBFS at which each microphone should hear a burst.
fn usual_levels(recorder: &BurstTrials) -> Vec<f64> {
    let heard = |own: BurstLevel| own.is_heard.then_some(own.level.0);
    let own = |mic: usize| quantile(recorder.trials.iter().filter_map(|(_, levels)| heard(levels[mic])), 0.9);
    let own: Vec<Option<f64>> = (0..recorder.mics.len()).map(own).collect();
    let least = median(own.iter().flatten().copied()).unwrap_or(0.0) - (NEVER_WORKED.0 - FAILED.0);
    own.into_iter().map(|level| level.unwrap_or(least).max(least)).collect()
}
