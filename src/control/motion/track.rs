//! Plan `track`: holds the prototype at set angles to the mean wind.

use super::plan::{Situation, ThereAndBack};
use super::reach::{Reach, apart_deg};
use crate::profile;
use crate::units::{HeadAngle, Seconds};
use crate::wind::{CALM, Wind};

#[derive(Debug)]
pub struct Track {
    wind_angles: ThereAndBack,
    per_angle: Seconds,
    hysteresis_deg: f64,
    tolerance_deg: f64,
    reach: Reach,
    /// Usable time in wind at the present angle.
    recorded: Seconds,
}

impl Track {
    pub fn new(motion: &profile::Motion, reach: Reach, tolerance_deg: f64) -> Self {
        Self {
            wind_angles: ThereAndBack::new(motion.angles()),
            per_angle: motion.per_angle().into(),
            hysteresis_deg: motion.hysteresis_deg().max(tolerance_deg),
            tolerance_deg,
            reach,
            recorded: Seconds(0.0),
        }
    }

    pub fn recorded(&mut self, wind: Wind, time: Seconds) {
        if wind.speed >= CALM {
            self.recorded += time;
        }
    }

    pub fn left(&self) -> Option<Seconds> {
        self.wind_angles.has_several().then(|| self.per_angle - self.recorded)
    }

    pub fn next(&mut self, situation: &Situation) -> Option<HeadAngle> {
        let upwind_deg = situation.upwind_deg()?;
        let first = situation.held.is_none();
        let new_angle = first || (self.recorded >= self.per_angle && self.wind_angles.advance());
        if new_angle {
            self.recorded = Seconds(0.0);
        }
        let heading_deg = upwind_deg - self.wind_angles.current_deg();
        let target = self.aim(heading_deg, situation.head)?;
        let gain_deg = apart_deg(situation.head.0, heading_deg) - apart_deg(target.0, heading_deg);
        let worth_deg = if new_angle { self.tolerance_deg } else { self.hysteresis_deg };
        (first || gain_deg > worth_deg).then_some(target)
    }

    /// The angle that best gives `heading_deg`. Going the long way round must gain more than the
    /// hysteresis, or wind that flutters about a cable limit would swing the head to and fro.
    fn aim(&self, heading_deg: f64, head: HeadAngle) -> Option<HeadAngle> {
        let cost = |angle: &HeadAngle| {
            let travel_deg = (angle.0 - head.0).abs();
            let long_way = if travel_deg > 180.0 { self.hysteresis_deg } else { 0.0 };
            // Travel only breaks ties.
            apart_deg(angle.0, heading_deg) + long_way + travel_deg * 1e-4
        };
        self.reach.towards(heading_deg).into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b)))
    }
}
