//! The angles that a head can take, and the wind angles that they give.

use crate::profile::CableLimits;
use crate::units::{HeadAngle, RelativeAngle};

#[derive(Clone, Debug)]
pub enum Reach {
    Within(CableLimits),
    Stations(Vec<HeadAngle>),
}

impl Reach {
    /// The angles worth considering in order to face `heading_deg`: each way of getting there, or
    /// as near as the limits allow.
    pub fn towards(&self, heading_deg: f64) -> Vec<HeadAngle> {
        match self {
            Self::Stations(stations) => stations.clone(),
            Self::Within(limits) => {
                let turns_to = |limit: HeadAngle| (limit.0 - heading_deg) / 360.0;
                (turns_to(limits.lowest).floor() as i32..=turns_to(limits.highest).ceil() as i32)
                    .map(|turns| limits.clamp(HeadAngle((heading_deg + 360.0 * f64::from(turns)).round())))
                    .collect()
            }
        }
    }
}

/// The angle between two headings, from 0 to 180 degrees.
pub fn apart_deg(first_deg: f64, second_deg: f64) -> f64 {
    RelativeAngle::from_degrees(first_deg - second_deg).degrees().abs()
}
