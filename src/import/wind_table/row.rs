//! One reading, in little more room than its text takes.

use crate::units::{HeadAngle, Seconds, Speed};
use crate::wind::Wind;

/// Directions that mean "missing", in a table that has no other negative ones.
const DIRECTION_MARKERS: [f32; 6] = [-1.0, -9.0, -9.9, -99.0, -99.9, -99.99];

/// A missing value is NaN here, and `None` outside. Seven digits are more than a session's log keeps.
#[derive(Clone, Copy, Debug)]
pub(in crate::import) struct Row {
    /// Since the reference recording's first sample.
    pub time: Seconds,
    pub line: u32,
    speed_mps: f32,
    /// As written, so that a negative marker can still be told from a bearing.
    from_deg: f32,
    head_deg: f32,
}

fn known(value: f32) -> Option<f64> {
    Some(value.into()).filter(|value: &f64| !value.is_nan())
}

impl Row {
    /// At time 0. Numbers that cannot be wind are missing.
    pub(super) fn new(speed: Option<Speed>, from_deg: Option<f64>, head_deg: Option<f64>) -> Self {
        let speed = speed.filter(|&speed| Wind::checked(speed, from_deg).is_some());
        let [speed_mps, from_deg, head_deg] = [speed.map(|speed| speed.0), speed.and(from_deg), head_deg]
            .map(|value| value.unwrap_or(f64::NAN) as f32);
        Self { time: Seconds(0.0), line: 0, speed_mps, from_deg, head_deg }
    }

    pub(super) fn at(self, time: Seconds) -> Self {
        Self { time, ..self }
    }

    pub fn wind(self) -> Option<Wind> {
        Wind::checked(Speed(known(self.speed_mps)?), known(self.from_deg))
    }

    pub fn head(self) -> Option<HeadAngle> {
        known(self.head_deg).map(HeadAngle)
    }
}

impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        (self.time, self.wind(), self.head()) == (other.time, other.wind(), other.head())
    }
}

/// Sensors give no direction in calm, whose speed the calibration needs. Returns a remark if any did so.
pub(super) fn clear_direction_markers(rows: &mut [Row]) -> Option<String> {
    let mut negatives = rows.iter().map(|row| row.from_deg).filter(|&from| from < 0.0);
    let (marker, count) = (negatives.clone().next()?, negatives.clone().count());
    negatives.all(|from| DIRECTION_MARKERS.contains(&from)).then_some(())?;
    rows.iter_mut().filter(|row| row.from_deg < 0.0).for_each(|row| row.from_deg = f32::NAN);
    Some(format!("a direction of {marker} counts as missing, in {count} row(s)"))
}
