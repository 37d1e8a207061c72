//! The choice of the next angle.

use super::MotionState;
use super::cover::Cover;
use super::reach::Reach;
use super::recent_wind::RecentWind;
use super::track::Track;
use crate::profile::{Plan, Profile};
use crate::units::{Bearing, HeadAngle, HostTime, Seconds};
use crate::wind::{Coverage, Wind};

/// How long the wind's direction is remembered. `track` wants the mean that eddies flutter about;
/// `cover` wants the best guess at the next few seconds, and so remembers about one eddy.
pub fn direction_memory(profile: &Profile) -> Seconds {
    let covers = profile.motion.as_ref().is_some_and(|motion| motion.plan == Plan::Cover);
    Seconds(if covers { 12.0 } else { 30.0 })
}

/// What a plan chooses by.
pub struct Situation<'a> {
    pub now: HostTime,
    pub head: HeadAngle,
    /// How long the head has rested at its target; none before the first move.
    pub held: Option<Seconds>,
    pub turning_deg_per_s: f64,
    pub zero: Bearing,
    pub wind: &'a RecentWind,
    pub coverage: &'a Coverage,
}

impl Situation<'_> {
    /// The head angle, give or take whole turns, that faces the wind; none if there is none to face.
    pub fn upwind_deg(&self) -> Option<f64> {
        Some(self.wind.direction(self.now)?.degrees() - self.zero.degrees())
    }
}

#[derive(Debug)]
enum Strategy {
    Steps(ThereAndBack),
    Track(Track),
    Cover(Cover),
}

#[derive(Debug)]
pub struct Planner {
    strategy: Strategy,
    dwell: Seconds,
}

impl Planner {
    /// None if the profile turns no head.
    pub fn new(profile: &Profile) -> Option<Self> {
        let (motion, head) = profile.motion.as_ref().zip(profile.head.as_ref())?;
        let reach = head.stations().map(Reach::Stations).or(head.limits().map(Reach::Within))?;
        let strategy = match motion.plan {
            Plan::Fixed | Plan::Steps => Strategy::Steps(ThereAndBack::new(motion.angles())),
            Plan::Track => Strategy::Track(Track::new(motion, reach, head.tolerance_deg())),
            Plan::Cover => Strategy::Cover(Cover::new(motion, reach)),
        };
        Some(Self { strategy, dwell: motion.dwell().into() })
    }

    /// Where to turn now, if anywhere.
    pub fn next(&mut self, situation: &Situation) -> Option<HeadAngle> {
        if situation.held.is_some_and(|held| held < self.dwell) {
            return None;
        }
        match &mut self.strategy {
            Strategy::Steps(steps) => {
                (situation.held.is_none() || steps.advance()).then(|| HeadAngle(steps.current_deg()))
            }
            Strategy::Track(track) => track.next(situation),
            Strategy::Cover(cover) => cover.next(situation),
        }
    }

    /// Usable `time` was recorded in `wind`.
    pub fn recorded(&mut self, wind: Wind, time: Seconds) {
        if let Strategy::Track(track) = &mut self.strategy {
            track.recorded(wind, time);
        }
    }

    /// The state of a head at rest.
    pub fn state(&self, situation: &Situation) -> MotionState {
        let left = match &self.strategy {
            Strategy::Steps(steps) => {
                situation.held.filter(|_| steps.has_several()).map(|held| self.dwell - held)
            }
            _ if situation.upwind_deg().is_none() => return MotionState::Becalmed(situation.head),
            Strategy::Track(track) => track.left(),
            Strategy::Cover(cover) if cover.is_sated(situation) => return MotionState::Sated(situation.head),
            Strategy::Cover(_) => None,
        };
        MotionState::Holding { angle: situation.head, left }
    }
}

/// Angles from first to last and back again, so that the cables never wind up.
#[derive(Debug)]
pub struct ThereAndBack {
    angles_deg: Vec<f64>,
    steps_taken: usize,
}

impl ThereAndBack {
    /// `angles_deg` must not be empty.
    pub fn new(angles_deg: Vec<f64>) -> Self {
        Self { angles_deg, steps_taken: 0 }
    }

    pub fn has_several(&self) -> bool {
        self.angles_deg.len() > 1
    }

    pub fn current_deg(&self) -> f64 {
        let round_trip = (2 * (self.angles_deg.len() - 1)).max(1);
        let step = self.steps_taken % round_trip;
        self.angles_deg[step.min(round_trip - step)]
    }

    /// Goes on to the next angle, if there is another.
    pub fn advance(&mut self) -> bool {
        self.steps_taken += 1;
        self.has_several()
    }
}
