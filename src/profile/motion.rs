//! The motion plan, and the coverage that it works towards.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Profile;
use crate::units::Speed;

/// How the head chooses its angles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Plan {
    /// One head angle.
    Fixed,
    /// Each head angle in turn, there and back.
    Steps,
    /// Each angle in turn, relative to the wind.
    Track,
    /// Whichever angle fills the coverage soonest.
    Cover,
}

/// The motion plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Motion {
    /// How angles are chosen.
    pub plan: Plan,
    /// Head angles for `fixed` and `steps`; wind angles for `track`.
    #[serde(default)]
    pub angles_deg: Vec<f64>,
    /// How long to stay at each angle once settled.
    #[serde(default, with = "humantime_serde")]
    pub dwell: Option<Duration>,
    /// How long after a move the rig is still shaking.
    #[serde(default = "usual_settle", with = "humantime_serde")]
    pub settle: Duration,
}

fn usual_settle() -> Duration {
    Duration::from_secs(2)
}

/// The cells of wind speed by wind angle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Coverage {
    /// The width of a sector of wind angle.
    pub sector_deg: f64,
    /// The edges of the speed bins, rising.
    pub speed_edges_mps: Vec<Speed>,
    /// How much usable time fills a cell.
    #[serde(with = "humantime_serde")]
    pub per_cell: Duration,
}

impl Default for Coverage {
    fn default() -> Self {
        let speed_edges_mps = [1.0, 2.0, 3.0, 4.0, 5.0, 7.0].map(Speed).to_vec();
        Self { sector_deg: 30.0, speed_edges_mps, per_cell: Duration::from_secs(60) }
    }
}

impl Profile {
    /// How long after a move the rig is still shaking.
    pub fn settle(&self) -> Duration {
        self.motion.as_ref().map_or_else(usual_settle, |motion| motion.settle)
    }

    pub(super) fn validate_motion(&self) -> Result<()> {
        Ok(())
    }
}
