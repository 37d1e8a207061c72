//! One valid reading of the wind.

use crate::units::{Bearing, HeadAngle, RelativeAngle, Speed};

/// Wind slower than this is calm, and fit for calibration.
pub const CALM: Speed = Speed(1.0);

/// A valid reading. An invalid one is `None` wherever this type is used: never zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wind {
    /// Horizontal speed.
    pub speed: Speed,
    /// Where it comes from. Some sensors give no direction in still air.
    pub from: Option<Bearing>,
}

impl Wind {
    /// Faster than any sonic anemometer measures, so that markers such as 99.9 are not taken for wind.
    const MAX_SPEED: Speed = Speed(95.0);

    /// A reading, if the numbers could be one. Directions from -360 to 360 degrees are wrapped.
    pub fn checked(speed: Speed, from_deg: Option<f64>) -> Option<Self> {
        let plausible =
            (0.0..=Self::MAX_SPEED.0).contains(&speed.0) && from_deg.is_none_or(|deg| deg.abs() <= 360.0);
        plausible.then(|| Self { speed, from: from_deg.map(Bearing::from_degrees) })
    }
}

/// The angle at which wind meets something that faces `azimuth` on the head; 0 is straight at it.
/// `zero` is the anemometer's bearing of head angle 0.
pub fn wind_angle(from: Bearing, zero: Bearing, head: HeadAngle, azimuth: RelativeAngle) -> RelativeAngle {
    RelativeAngle::from_degrees(from.degrees() - zero.degrees() - head.0 - azimuth.degrees())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wind_from_the_right_of_a_microphone_has_a_positive_angle() {
        let angle = wind_angle(10.0.into(), 340.0.into(), HeadAngle(-90.0), 90.0.into());
        assert_eq!(angle.degrees(), 30.0);
    }

    #[test]
    fn markers_for_missing_values_are_not_wind() {
        for (speed, from) in [(999.0, 10.0), (3.0, 999.0), (f64::NAN, 10.0), (3.0, f64::NAN), (-1.0, 10.0)] {
            assert_eq!(Wind::checked(Speed(speed), Some(from)), None);
        }
    }
}
