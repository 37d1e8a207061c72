//! Dead microphones, a silent speaker and a changed volume, as the bursts show them.
//!
//! A burst that is not heard proves nothing by itself, since a gust can bury it. It counts only
//! when the microphone was quiet enough to have heard it.

use crate::align::{BurstLevel, BurstTrials};
use crate::assess::{Finding, Problem};
use crate::dsp::{median, quantile};
use crate::limits::{FAILED, NEVER_WORKED};
use crate::session::{Exclusion, Reason};
use crate::stimulus::BURST_LENGTH;
use crate::units::{Decibels, Mic, Span};

/// Wind and a turning head change a burst's level by less than this on at least one microphone.
const TURNED_DOWN: Decibels = Decibels(4.0);

/// Each stretch reaches from the last burst that was all right to the next.
pub fn exclusions(recorders: &[BurstTrials]) -> Vec<Exclusion> {
    let mut mask = Vec::new();
    for own in recorders {
        let usual = usual_levels(own);
        for (index, (_, levels)) in own.trials.iter().enumerate() {
            let span = around(own, index, index);
            let dead = |prototype: &String, mic: Option<Mic>| Exclusion {
                span,
                prototype: Some(prototype.clone()),
                mic,
                reason: Reason::DeadMic,
            };
            let below: Vec<f64> = levels.iter().zip(&usual).map(|(own, usual)| usual - own.level.0).collect();
            if let Some(turned_down) = turned_down_db(levels, &usual) {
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

/// The stretches in which all microphones heard two or more bursts in a row more faintly than usual.
/// The twins' response cannot show that, and the bursts cannot tell the gains from the speaker's volume.
pub fn level_changes(recorder: &BurstTrials) -> Vec<Finding> {
    let usual = usual_levels(recorder);
    let falls = recorder.trials.iter().map(|(_, levels)| turned_down_db(levels, &usual));
    let falls: Vec<(usize, f64)> = falls.enumerate().filter_map(|(index, db)| Some((index, db?))).collect();
    let finding = |run: &[(usize, f64)]| {
        let [(first, _), .., (last, _)] = *run else { return None };
        let by_db = Decibels(median(run.iter().map(|fall| fall.1))?);
        let span = Some(around(recorder, first, last));
        Some(Finding { span, ..Finding::new(Problem::LevelChanged { by_db }) })
    };
    falls.split(|fall| fall.1 < TURNED_DOWN.0).filter_map(finding).collect()
}

/// From the burst before the `first` to the one after the `last`.
fn around(recorder: &BurstTrials, first: usize, last: usize) -> Span {
    let BurstTrials { span, trials, .. } = recorder;
    let start = first.checked_sub(1).map_or(span.start, |before| trials[before].0 + BURST_LENGTH);
    Span::new(start, trials.get(last + 1).map_or(span.end, |next| next.0))
}

/// If the speaker was turned down, the microphone that lost least shows by how much. None if none heard it.
fn turned_down_db(levels: &[BurstLevel], usual: &[f64]) -> Option<f64> {
    let heard = levels.iter().zip(usual).filter(|(own, _)| own.is_heard);
    heard.map(|(own, usual)| (usual - own.level.0).max(0.0)).min_by(f64::total_cmp)
}

/// The level in dBFS at which each microphone should hear a burst.
fn usual_levels(recorder: &BurstTrials) -> Vec<f64> {
    let heard = |own: BurstLevel| own.is_heard.then_some(own.level.0);
    let own = |mic: usize| quantile(recorder.trials.iter().filter_map(|(_, levels)| heard(levels[mic])), 0.9);
    let own: Vec<Option<f64>> = (0..recorder.mics.len()).map(own).collect();
    let least = median(own.iter().flatten().copied()).unwrap_or(0.0) - (NEVER_WORKED.0 - FAILED.0);
    own.into_iter().map(|level| level.unwrap_or(least).max(least)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::{Dbfs, Seconds};

    /// Of two microphones that hear a burst every 10 s, so far under their usual level.
    fn changes(falls_db: &[[f64; 2]]) -> Vec<Finding> {
        let heard = |fall: f64| BurstLevel { is_heard: true, level: Dbfs(-40.0 - fall) };
        let times = (0..).map(|index| Seconds(10.0 * f64::from(index)));
        level_changes(&BurstTrials {
            span: Span::new(Seconds(0.0), Seconds(100.0)),
            mics: (0..2).map(|index| ("twin".to_owned(), Mic::from_index(index))).collect(),
            trials: times.zip(falls_db.iter().map(|falls| falls.map(heard).to_vec())).collect(),
        })
    }

    #[test]
    fn only_a_lasting_fall_on_all_microphones_is_a_change_of_level() {
        let (usual, fallen, one) = ([0.0; 2], [10.0; 2], [0.0, 10.0]);
        assert_eq!(changes(&[usual, usual, fallen, usual, one, one, usual]), []);
        let span = Some(Span::new(Seconds(20.0) + BURST_LENGTH, Seconds(100.0)));
        let found = Finding { span, ..Finding::new(Problem::LevelChanged { by_db: Decibels(10.0) }) };
        assert_eq!(changes(&[usual, usual, usual, fallen, fallen]), [found]);
    }
}
