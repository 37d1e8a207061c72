//! The findings of the jobs that make no timeline of a session.

use super::{Finding, Problem};
use crate::align::{ClockPair, ClockTest, Placement, Remark};
use crate::session::Reason;
use crate::session::verify::Verification;

/// The findings on plain recordings that were aligned.
pub fn of_files(placement: &Placement) -> Vec<Finding> {
    let spoilt = placement.exclusions.iter().filter(|own| own.reason.is_a_fault());
    let spoilt =
        spoilt.map(|own| Finding::during(own.clone(), Problem::Spoilt { reason: own.reason, cause: None }));
    remarked(&placement.remarks).chain(spoilt).collect()
}

pub(super) fn remarked(remarks: &[(String, Remark)]) -> impl Iterator<Item = Finding> {
    remarks.iter().map(|(prototype, remark)| Finding::on(prototype, None, Problem::Alignment(remark.clone())))
}

/// One finding for each file that is not as it should be.
pub fn of_verification(checked: &Verification) -> Vec<Finding> {
    let names = [&checked.damaged, &checked.missing, &checked.differing].into_iter().flatten().cloned();
    names.map(|name| Finding::new(Problem::FailsVerification { name }).of_session(&checked.session)).collect()
}

/// The recorders that lost frames, could not be followed, or recorded nothing.
pub fn of_clock_test(test: &ClockTest) -> Vec<Finding> {
    let unrecorded = test.unrecorded.iter().map(|own| {
        Finding::on(&own.prototype, None, Problem::NoAudio { on_card: true }).of_session(&own.session)
    });
    let spoilt = |pair: &ClockPair| {
        let lost = (pair.lost_frames.0 > 0).then_some(Reason::LostAudio);
        let reason = lost.or(pair.drift_ppm.is_none().then_some(Reason::Unaligned))?;
        Some(Finding::new(Problem::Spoilt { reason, cause: None }).of_session(&pair.session))
    };
    unrecorded.chain(test.pairs.iter().filter_map(spoilt)).collect()
}
