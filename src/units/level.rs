//! Levels and level differences.

use serde::{Deserialize, Serialize};

/// Stands in for zero power, so that digital silence has a finite level of -200 dB.
const POWER_FLOOR: f64 = 1e-20;

/// A level against full scale, which is a sample value of 1.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Dbfs(pub f64);

impl Dbfs {
    /// The level of a mean square.
    pub fn from_power(power: f64) -> Self {
        Self(Decibels::from_power_ratio(power).0)
    }

    /// The amplitude that has this level.
    pub fn amplitude(self) -> f64 {
        Decibels(self.0).gain()
    }
}

impl std::ops::Sub for Dbfs {
    type Output = Decibels;
    fn sub(self, other: Self) -> Decibels {
        Decibels(self.0 - other.0)
    }
}

/// A difference between two levels.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Decibels(pub f64);

impl Decibels {
    /// The difference between two powers, from their ratio.
    pub fn from_power_ratio(ratio: f64) -> Self {
        Self(10.0 * ratio.max(POWER_FLOOR).log10())
    }

    /// The factor on amplitude.
    pub fn gain(self) -> f64 {
        10f64.powf(self.0 / 20.0)
    }
}
