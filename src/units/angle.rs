//! Angles, all in degrees and clockwise seen from above.

use serde::{Deserialize, Serialize};

/// A direction from the anemometer's north. It wraps: 0 up to 360.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "f64")]
pub struct Bearing(f64);

impl Bearing {
    /// Any angle, wrapped.
    pub fn from_degrees(degrees: f64) -> Self {
        // A tiny negative angle rounds up to 360 itself, which the second remainder takes back.
        Self(degrees.rem_euclid(360.0) % 360.0 + 0.0)
    }

    /// The direction of a vector; none if it has no length.
    pub fn from_vector(east: f64, north: f64) -> Option<Self> {
        (east.hypot(north) > 1e-9).then(|| Self::from_degrees(east.atan2(north).to_degrees()))
    }

    /// The direction of the sum of their unit vectors; none if they cancel, or there are none.
    pub fn mean(directions: impl IntoIterator<Item = Self>) -> Option<Self> {
        let vectors = directions.into_iter().map(Self::vector);
        let (east, north) = vectors.fold((0.0, 0.0), |sum, own| (sum.0 + own.0, sum.1 + own.1));
        Self::from_vector(east, north)
    }

    /// From 0 up to 360.
    pub fn degrees(self) -> f64 {
        self.0
    }

    /// The unit vector, as (east, north).
    pub fn vector(self) -> (f64, f64) {
        self.0.to_radians().sin_cos()
    }
}

impl From<f64> for Bearing {
    fn from(degrees: f64) -> Self {
        Self::from_degrees(degrees)
    }
}

/// How far the head has turned from its zero. It does not wrap: 370 winds the cables more than 10.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct HeadAngle(pub f64);

/// An angle from a prototype's or a microphone's front. It wraps: -180 up to 180.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "f64")]
pub struct RelativeAngle(f64);

impl RelativeAngle {
    /// Any angle, wrapped.
    pub fn from_degrees(degrees: f64) -> Self {
        if (-180.0..180.0).contains(&degrees) {
            return Self(degrees);
        }
        Self(Bearing::from_degrees(degrees + 180.0).0 - 180.0)
    }

    /// From -180 up to 180.
    pub fn degrees(self) -> f64 {
        self.0
    }
}

impl From<f64> for RelativeAngle {
    fn from(degrees: f64) -> Self {
        Self::from_degrees(degrees)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bearings_wrap_into_one_turn() {
        for (given, wrapped) in [(-45.0, 315.0), (360.0, 0.0), (-1e-20, 0.0), (725.0, 5.0)] {
            assert_eq!(Bearing::from_degrees(given).degrees(), wrapped);
        }
    }

    #[test]
    fn relative_angles_wrap_about_the_front() {
        for (given, wrapped) in [(350.0, -10.0), (-190.0, 170.0), (12.5, 12.5)] {
            assert_eq!(RelativeAngle::from_degrees(given).degrees(), wrapped);
        }
    }
}
