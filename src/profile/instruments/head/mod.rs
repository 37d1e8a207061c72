//! The `[head]` table.

mod drivers;
mod table;

use std::fmt;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub use drivers::*;

use crate::units::{Bearing, HeadAngle};

/// Ten turns each way is more than any cable takes.
const MAX_LIMIT_DEG: f64 = 3600.0;
/// Within this share of the range from either limit, the cables cannot be slack.
const TAUT_SHARE: f64 = 0.1;

/// The motion-control head.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "table::HeadTable")]
pub struct Head {
    #[serde(flatten)]
    pub driver: HeadDriver,
    #[serde(flatten)]
    pub mount: Mount,
}

/// The keys of every head, however it is driven.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mount {
    /// The cable limits, lowest first.
    pub limits_deg: Option<[HeadAngle; 2]>,
    /// Where the cables are slack; see [`Head::home`].
    pub park_deg: Option<HeadAngle>,
    /// The anemometer's bearing of head angle 0.
    pub zero_deg: Option<Bearing>,
    /// How near to its target the head must come.
    pub tolerance_deg: Option<f64>,
    /// How long a move may make no headway.
    #[serde(default, with = "humantime_serde")]
    pub stall_after: Option<Duration>,
}

/// How far the cables let the head turn.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct CableLimits {
    /// The anticlockwise end.
    pub lowest: HeadAngle,
    /// The clockwise end.
    pub highest: HeadAngle,
}

impl CableLimits {
    /// Whether the head may go to `angle`.
    pub fn contains(self, angle: HeadAngle) -> bool {
        self.lowest <= angle && angle <= self.highest
    }

    /// The allowed angle that is nearest to `angle`.
    pub fn clamp(self, angle: HeadAngle) -> HeadAngle {
        HeadAngle(angle.0.max(self.lowest.0).min(self.highest.0))
    }

    /// By how many degrees `angle` lies outside.
    pub fn excess_deg(self, angle: HeadAngle) -> f64 {
        (angle.0 - self.clamp(angle).0).abs()
    }
}

impl fmt::Display for CableLimits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}° to {}°", self.lowest.0, self.highest.0)
    }
}

impl Head {
    /// None for a head that is never turned.
    pub fn limits(&self) -> Option<CableLimits> {
        self.mount.limits_deg.map(|[lowest, highest]| CableLimits { lowest, highest })
    }

    /// The only angles that it may take; none if it may take any.
    pub fn stations(&self) -> Option<Vec<HeadAngle>> {
        self.driver.stations()
    }

    /// Where the cables are slack: `park_deg`, or else 0, or the middle of limits that are not
    /// laid about 0. A head with stations takes the nearest of them.
    pub fn home(&self) -> HeadAngle {
        let laid = |CableLimits { lowest, highest }| {
            // A heading does not tell which turn it is on, so the slack must not be guessed.
            if self.tells_only_headings() && highest.0 - lowest.0 >= 360.0 {
                return CableLimits { lowest, highest }.clamp(HeadAngle(0.0));
            }
            let share = -lowest.0 / (highest.0 - lowest.0);
            let is_slack = (TAUT_SHARE..=1.0 - TAUT_SHARE).contains(&share);
            HeadAngle(if is_slack { 0.0 } else { f64::midpoint(lowest.0, highest.0) })
        };
        let slack = self.mount.park_deg.or(self.limits().map(laid)).unwrap_or_default();
        let away = |station: &HeadAngle| (station.0 - slack.0).abs();
        self.stations().into_iter().flatten().min_by(|a, b| away(a).total_cmp(&away(b))).unwrap_or(slack)
    }

    /// Whether it goes straight to its target by itself. Flair first goes to a section's start,
    /// which may lie the other way.
    pub fn goes_straight(&self) -> bool {
        !matches!(self.driver, HeadDriver::Manual(_) | HeadDriver::Flair(_))
    }

    fn tells_only_headings(&self) -> bool {
        matches!(self.driver, HeadDriver::OutlineEt(_) | HeadDriver::Flair(_))
    }

    /// Whether it goes by itself to any angle within its limits.
    pub fn turns_freely(&self) -> bool {
        self.goes_straight() && self.limits().is_some() && self.stations().is_none()
    }

    pub fn is_manual(&self) -> bool {
        matches!(self.driver, HeadDriver::Manual(_))
    }

    pub fn is_simulated(&self) -> bool {
        matches!(self.driver, HeadDriver::Simulated(_))
    }

    /// How near to its target the head must come.
    pub fn tolerance_deg(&self) -> f64 {
        self.mount.tolerance_deg.unwrap_or(1.0)
    }

    /// How long a move may make no headway.
    pub fn stall_after(&self) -> Duration {
        self.mount.stall_after.unwrap_or(Duration::from_secs(if self.goes_straight() { 5 } else { 60 }))
    }

    pub(super) fn validate(&self) -> Result<()> {
        ensure!(
            self.mount.zero_deg.is_none_or(|zero| zero.degrees().is_finite()),
            "`zero_deg` must be a finite angle"
        );
        ensure!(
            (0.1..=20.0).contains(&self.tolerance_deg()),
            "`tolerance_deg` is {}; give 0.1 to 20",
            self.tolerance_deg()
        );
        ensure!(self.stall_after().as_secs() >= 1, "`stall_after` is under a second; give, say, \"5s\"");
        self.driver.validate()?;
        self.limits_are_given_and_kept()?;
        ensure!(
            self.mount.park_deg.is_none_or(|park| self.limits().is_some_and(|limits| limits.contains(park))),
            "`park_deg` is not within `limits_deg`; give the angle at which the cables are slack"
        );
        Ok(())
    }

    fn limits_are_given_and_kept(&self) -> Result<()> {
        let Some(limits) = self.limits() else {
            let may_only_be_read = !self.goes_straight() || self.is_simulated();
            ensure!(
                may_only_be_read && self.stations().is_none(),
                "a head that moves needs cable limits; add, say, `limits_deg = [10, 350]`"
            );
            return Ok(());
        };
        ensure!(
            -MAX_LIMIT_DEG <= limits.lowest.0
                && limits.lowest < limits.highest
                && limits.highest.0 <= MAX_LIMIT_DEG,
            "`limits_deg` is {limits}; give the lower limit first, and both within ±{MAX_LIMIT_DEG}, such as [-180, 180]"
        );
        let Some(stations) = self.stations() else { return Ok(()) };
        ensure!(!stations.is_empty(), "`stations_deg` is empty; list the angles, or remove it");
        for station in stations {
            ensure!(
                limits.contains(station),
                "the programmed angle {} is beyond the cable limits, {limits}; remove it",
                station.0
            );
        }
        Ok(())
    }
}
