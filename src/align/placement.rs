//! What aligning came to.

use anyhow::Result;

use super::output::burst_trials::BurstTrials;
use super::output::mask;
use super::remarks::{self, Remark};
use super::solution::Solution;
use crate::session::{Alignment, Exclusion};

/// Where the recordings lie on the timeline, and the evidence that [`assess`](crate::assess) judges them by.
#[derive(Clone, Debug)]
pub struct Placement {
    pub alignment: Alignment,
    /// The bursts, and what is lost or not in step.
    pub exclusions: Vec<Exclusion>,
    /// Each with its prototype.
    pub remarks: Vec<(String, Remark)>,
    /// One for each recorder that was placed, if bursts were played.
    pub bursts: Vec<BurstTrials>,
}

impl Placement {
    pub(super) fn of(solution: &Solution, alignment: Alignment) -> Result<Self> {
        let trials =
            solution.recorders().filter_map(|placed| BurstTrials::of(placed, solution.playlist?).transpose());
        Ok(Self {
            exclusions: Exclusion::tidy(mask::measured(solution), alignment.span()),
            remarks: remarks::on(solution, &alignment),
            bursts: trials.collect::<Result<_>>()?,
            alignment,
        })
    }
}
