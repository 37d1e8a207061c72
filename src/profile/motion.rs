//! The motion plan, and the coverage that it works towards.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Head, HeadDriver, Profile};
use crate::units::{HeadAngle, Speed};
use crate::wind::Grid;

const MAX_ANGLES: usize = 1000;
const MAX_SPEED_EDGES: usize = 33;
const SECTOR_WIDTHS_DEG: std::ops::RangeInclusive<f64> = 5.0..=360.0;
const USUAL_DWELL: Duration = Duration::from_secs(60);
/// Between moves that follow the wind: long enough for a usable stretch, short against its veering.
const USUAL_STEERING_DWELL: Duration = Duration::from_secs(10);

/// How the head chooses its angles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Plan {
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
    /// The least time between settling and the next move.
    #[serde(default, with = "humantime_serde")]
    pub dwell: Option<Duration>,
    /// How long after a move the rig is still shaking.
    #[serde(default = "usual_settle", with = "humantime_serde")]
    pub settle: Duration,
    /// How long `track` holds each wind angle.
    #[serde(default, with = "humantime_serde")]
    pub per_angle: Option<Duration>,
    /// How much nearer to its wind angle a correction must bring `track`.
    pub hysteresis_deg: Option<f64>,
}

impl Motion {
    /// The least time between settling and the next move.
    pub fn dwell(&self) -> Duration {
        self.dwell.unwrap_or(match self.plan {
            Plan::Fixed | Plan::Steps => USUAL_DWELL,
            Plan::Track | Plan::Cover => USUAL_STEERING_DWELL,
        })
    }

    /// How long `track` holds each wind angle.
    pub fn per_angle(&self) -> Duration {
        self.per_angle.or(self.dwell).unwrap_or(USUAL_DWELL)
    }

    /// How much nearer to its wind angle a correction must bring `track`.
    pub fn hysteresis_deg(&self) -> f64 {
        self.hysteresis_deg.unwrap_or(10.0)
    }

    /// `angles_deg`, which is 0 alone if left out.
    pub fn angles(&self) -> Vec<f64> {
        if self.angles_deg.is_empty() { vec![0.0] } else { self.angles_deg.clone() }
    }

    /// Every angle that bounds where the plan may send `head`.
    pub fn extremes(&self, head: &Head) -> Vec<HeadAngle> {
        let visited = match self.plan {
            Plan::Fixed | Plan::Steps => Some(self.angles().into_iter().map(HeadAngle).collect()),
            Plan::Track | Plan::Cover => head.stations().or(head.mount.limits_deg.map(Vec::from)),
        };
        visited.into_iter().flatten().chain([head.home()]).collect()
    }

    fn keys_suit_the_plan(&self) -> Result<()> {
        let count = self.angles_deg.len();
        ensure!(
            count <= MAX_ANGLES && self.angles_deg.iter().all(|angle| angle.is_finite()),
            "`angles_deg` must be at most {MAX_ANGLES} finite numbers, such as [0, 45, 90]"
        );
        match self.plan {
            Plan::Fixed => ensure!(
                count <= 1,
                "`angles_deg` has {count} angles, but plan \"fixed\" holds one; keep one, or use plan \"steps\""
            ),
            Plan::Steps => {
                ensure!(count > 0, "plan \"steps\" needs head angles; add `angles_deg = [0, 45, 90]`")
            }
            Plan::Track => {}
            Plan::Cover => ensure!(
                count == 0,
                "plan \"cover\" chooses its own angles, by [coverage]; remove `angles_deg`, or list the only \
                 angles that the head may take as `stations_deg` in [head]"
            ),
        }
        ensure!(
            self.plan == Plan::Track || (self.per_angle.is_none() && self.hysteresis_deg.is_none()),
            "`per_angle` and `hysteresis_deg` belong to plan \"track\"; remove them"
        );
        ensure!(
            (0.0..=90.0).contains(&self.hysteresis_deg()),
            "`hysteresis_deg` is {}; give 0 to 90",
            self.hysteresis_deg()
        );
        ensure!(
            !self.dwell().is_zero() && !self.per_angle().is_zero(),
            "with a `dwell` or `per_angle` of 0 the head would never rest; give a time such as \"60s\""
        );
        Ok(())
    }

    fn head_can_follow(&self, head: &Head) -> Result<()> {
        ensure!(
            !matches!(&head.driver, HeadDriver::Flair(keys) if keys.sections.is_empty()),
            "a \"flair\" head turns only to programmed sections; add `sections` to [head], or remove [motion] \
             to read the angle only"
        );
        let limits = head
            .limits()
            .context("a head that moves needs cable limits; add, say, `limits_deg = [10, 350]` to [head]")?;
        if matches!(self.plan, Plan::Track | Plan::Cover) {
            return Ok(());
        }
        let stations = head.stations();
        for angle in self.angles().into_iter().map(HeadAngle) {
            ensure!(
                limits.contains(angle),
                "the angle {} is beyond the cable limits, {limits}; change `angles_deg` (head angles do not \
                 wrap: 270 is not -90)",
                angle.0
            );
            ensure!(
                stations.as_ref().is_none_or(|stations| stations.contains(&angle)),
                "the angle {} is not among the head's `sections` or `stations_deg`; add it there, or change \
                 `angles_deg`",
                angle.0
            );
        }
        Ok(())
    }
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

impl Coverage {
    /// The cells.
    pub fn grid(&self) -> Grid {
        Grid {
            sector_deg: self.sector_deg,
            speed_edges: self.speed_edges_mps.clone(),
            per_cell: self.per_cell.into(),
        }
    }

    fn validate(&self) -> Result<()> {
        let sectors = 360.0 / self.sector_deg;
        ensure!(
            SECTOR_WIDTHS_DEG.contains(&self.sector_deg) && (sectors - sectors.round()).abs() < 1e-9,
            "`sector_deg` is {}; give a width of at least {} that divides 360, such as 15, 30 or 45",
            self.sector_deg,
            SECTOR_WIDTHS_DEG.start()
        );
        let edges = &self.speed_edges_mps;
        ensure!(
            (2..=MAX_SPEED_EDGES).contains(&edges.len())
                && edges.is_sorted_by(|slower, faster| slower < faster)
                && edges.iter().all(|edge| (0.0..=100.0).contains(&edge.0)),
            "`speed_edges_mps` must be 2 to {MAX_SPEED_EDGES} rising speeds from 0 to 100, such as [1, 2, 3, 4, 5, 7]"
        );
        ensure!(!self.per_cell.is_zero(), "`per_cell` is 0; give a time such as \"60s\"");
        Ok(())
    }
}

impl Profile {
    /// How long after a move the rig is still shaking.
    pub fn settle(&self) -> Duration {
        self.motion.as_ref().map_or_else(usual_settle, |motion| motion.settle)
    }

    pub(super) fn validate_motion(&self) -> Result<()> {
        self.coverage.validate().context("[coverage]")?;
        self.motion.as_ref().map_or(Ok(()), |motion| self.rig_can_follow(motion)).context("[motion]")
    }

    fn rig_can_follow(&self, motion: &Motion) -> Result<()> {
        motion.keys_suit_the_plan()?;
        let Some(head) = &self.head else {
            ensure!(
                motion.plan == Plan::Fixed && motion.angles() == [0.0],
                "there is no head to turn; add a [head] table, or remove [motion]"
            );
            return Ok(());
        };
        ensure!(
            self.anemometer.is_some() || matches!(motion.plan, Plan::Fixed | Plan::Steps),
            "this plan steers by the wind; add an [anemometer] table, or use plan \"steps\""
        );
        motion.head_can_follow(head)
    }
}
