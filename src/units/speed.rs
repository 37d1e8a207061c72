//! Wind speed, and the units that sensors give it in.

use serde::{Deserialize, Serialize};

/// Metres per second.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Speed(pub f64);

/// A unit in which an anemometer may report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SpeedUnit {
    /// Metres per second.
    #[serde(rename = "m/s")]
    MetresPerSecond,
    /// Nautical miles per hour.
    #[serde(rename = "knots")]
    Knots,
    #[serde(rename = "km/h")]
    KilometresPerHour,
    /// Statute miles per hour.
    #[serde(rename = "mph")]
    MilesPerHour,
    #[serde(rename = "ft/min")]
    FeetPerMinute,
}

impl SpeedUnit {
    /// The speed that `value` of this unit is.
    pub fn speed(self, value: f64) -> Speed {
        Speed(match self {
            Self::MetresPerSecond => value,
            Self::Knots => value * 1852.0 / 3600.0,
            Self::KilometresPerHour => value / 3.6,
            Self::MilesPerHour => value * 0.44704,
            Self::FeetPerMinute => value * 0.00508,
        })
    }
}
