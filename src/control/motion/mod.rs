//! Where the head should be, whether it is there, and which winds it has met.
//!
//! A plan chooses angles; the supervisor sees each move through and says when the angle can be
//! trusted. The caller sends [`MotionEvent::Tick`] at least four times a second, and carries out the
//! actions in order.

mod cover;
mod plan;
mod reach;
mod recent_wind;
mod state;
mod supervisor;
#[cfg(test)]
mod tests;
mod track;

use std::collections::VecDeque;

use plan::{Planner, Situation};
use recent_wind::RecentWind;
pub use state::MotionState;
use supervisor::{Phase, Supervisor};

use super::Symptom;
use crate::device::Trouble;
use crate::profile::Profile;
use crate::session::{Entry, FaultKind, HeadReading};
use crate::units::{Bearing, HeadAngle, HostTime, Seconds, Span};
use crate::wind::{Coverage, MAX_READING_GAP, Wind};

/// How far back the coverage can be taken out again.
const RECALL: Seconds = Seconds(3600.0);

/// What motion depends on.
#[derive(Clone, Debug, PartialEq)]
pub enum MotionEvent {
    Tick,
    /// A reading of the anemometer; none if it was invalid.
    Wind(Option<Wind>),
    /// A reading of the head.
    HeadAt(HeadReading),
    /// The head's driver says what is wrong.
    HeadTrouble(Trouble),
    /// A move might have left the cable limits, and was not sent.
    MoveRefused(Trouble),
    /// Before the trip, the head moved away from its target.
    Strayed {
        at: HeadAngle,
        target: HeadAngle,
    },
    /// Whether the audio is free of bursts and of exclusions other than the head's own.
    Usable(bool),
    /// The operator wants the head to finish its move and stay.
    Pause,
    /// The operator wants the head to stop at once and stay.
    Stop,
    /// The operator wants the plan to go on.
    Resume,
    /// The trip is over: bring the cables back to where they were laid.
    Unwind,
}

/// What the caller must do.
#[derive(Clone, Debug, PartialEq)]
pub enum MotionAction {
    TurnTo(HeadAngle),
    StopHead,
    Log(Entry),
    Raise(HostTime, Symptom),
    Clear(HostTime, FaultKind),
}

/// The motion of one trip. Without a head or a plan, it only counts coverage.
#[derive(Debug)]
pub struct Motion {
    supervisor: Option<Supervisor>,
    planner: Option<Planner>,
    /// Where to unwind to; none for a head that should be left alone.
    home: Option<HeadAngle>,
    zero: Bearing,
    recent: RecentWind,
    coverage: Coverage,
    /// What was lately counted: when, between which readings, and at which angle.
    counted: VecDeque<(Span<HostTime>, [Wind; 2], HeadAngle)>,
    /// The last wind reading, if all has been settled and usable since.
    counted_from: Option<(HostTime, Wind)>,
    usable: bool,
    paused: bool,
    ended: bool,
    now: HostTime,
}

impl Motion {
    /// `earlier` is what the campaign has already, on the profile's cells.
    pub fn new(profile: &Profile, earlier: Coverage) -> Self {
        let planner = Planner::new(profile);
        let steered = profile.head.as_ref().filter(|head| planner.is_some() && head.goes_straight());
        Self {
            supervisor: profile.head.as_ref().map(|head| Supervisor::new(head, profile.settle().into())),
            planner,
            home: steered.map(|head| head.home()),
            zero: profile.zero(),
            recent: RecentWind::new(earlier.grid().clone(), plan::direction_memory(profile)),
            coverage: earlier,
            counted: VecDeque::new(),
            counted_from: None,
            usable: true,
            paused: false,
            ended: false,
            now: HostTime::default(),
        }
    }

    /// Takes in what happened at `now`.
    #[must_use]
    pub fn handle(&mut self, now: HostTime, event: MotionEvent) -> Vec<MotionAction> {
        self.now = now;
        match event {
            MotionEvent::Wind(wind) => self.take_wind(wind),
            MotionEvent::Usable(usable) => self.usable = usable,
            event => self.supervise(event),
        }
        if !self.usable || self.settled_angle().is_none() {
            self.counted_from = None;
        }
        self.supervisor.as_mut().map(Supervisor::take_actions).unwrap_or_default()
    }

    /// The campaign's coverage, this trip included.
    pub fn coverage(&self) -> &Coverage {
        &self.coverage
    }

    /// Takes a stretch that has turned out bad out of the coverage, so that its cells are filled again.
    pub fn discount(&mut self, bad: Span<HostTime>) {
        self.counted.retain(|&(span, readings, angle)| {
            let is_good = span.intersect(bad).is_none();
            if !is_good {
                self.coverage.add_between(readings, self.zero, angle, span.start - span.end);
            }
            is_good
        });
    }

    /// Whether the operator has paused or stopped the head, or it has stalled and waits for them.
    pub fn is_paused(&self) -> bool {
        let waits = |supervisor: &Supervisor| matches!(supervisor.phase(), Phase::Stalled { retry_at: None });
        self.paused || self.supervisor.as_ref().is_some_and(waits)
    }

    /// Whether no move is under way.
    pub fn is_at_rest(&self) -> bool {
        !self.supervisor.as_ref().is_some_and(|supervisor| matches!(supervisor.phase(), Phase::Turning(_)))
    }

    /// What the head is doing, for display.
    pub fn state(&self) -> MotionState {
        let Some(supervisor) = &self.supervisor else { return MotionState::NoHead };
        match (supervisor.phase(), supervisor.angle()) {
            (Phase::Lost(_), _) => MotionState::Lost,
            (Phase::Turning(travel), _) => MotionState::Turning(travel.target),
            (Phase::Stalled { retry_at }, _) => MotionState::Stalled {
                retry_in: retry_at.filter(|_| !self.paused).map(|time| time - self.now),
            },
            (_, angle) if self.paused => MotionState::Paused(angle),
            (_, None) => MotionState::Waiting,
            (Phase::Settling(_), Some(angle)) => MotionState::Settling(angle),
            (_, Some(angle)) => match &self.planner {
                Some(planner) => planner.state(&self.situation(supervisor, angle)),
                None => MotionState::Holding { angle, left: None },
            },
        }
    }

    fn settled_angle(&self) -> Option<HeadAngle> {
        self.supervisor.as_ref().map_or(Some(HeadAngle(0.0)), |supervisor| supervisor.settled_angle(self.now))
    }

    fn take_wind(&mut self, wind: Option<Wind>) {
        let previous = std::mem::replace(&mut self.counted_from, wind.map(|wind| (self.now, wind)));
        let Some(wind) = wind else { return };
        self.recent.add(self.now, wind);
        let Some(((since, earlier), angle)) = previous.zip(self.settled_angle()) else { return };
        let time = self.now - since;
        if Seconds(0.0) < time && time <= MAX_READING_GAP {
            self.coverage.add_between([earlier, wind], self.zero, angle, time);
            self.counted.push_back((Span::new(since, self.now), [earlier, wind], angle));
            while self.counted.pop_front_if(|oldest| self.now - oldest.0.end > RECALL).is_some() {}
            if let Some(planner) = self.planner.as_mut().filter(|_| !self.paused) {
                planner.recorded(wind, time);
            }
        }
    }

    fn supervise(&mut self, event: MotionEvent) {
        let Some(supervisor) = &mut self.supervisor else { return };
        let now = self.now;
        match event {
            MotionEvent::HeadAt(reading) => supervisor.read(now, reading.angle, self.paused),
            MotionEvent::HeadTrouble(trouble) => supervisor.note_trouble(now, trouble),
            MotionEvent::MoveRefused(trouble) => supervisor.refused(now, trouble),
            MotionEvent::Strayed { at, target } => supervisor.halt(now, Symptom::HeadStrayed { at, target }),
            MotionEvent::Pause => self.paused = true,
            MotionEvent::Stop => {
                self.paused = true;
                supervisor.stop(now);
            }
            MotionEvent::Resume => {
                self.paused = false;
                supervisor.resume(now);
            }
            MotionEvent::Unwind => {
                self.ended = true;
                supervisor.finish(now, self.home.filter(|_| !self.paused));
            }
            MotionEvent::Tick => {
                supervisor.tick(now);
                self.steer();
            }
            MotionEvent::Wind(_) | MotionEvent::Usable(_) => {}
        }
    }

    fn steer(&mut self) {
        if self.paused || self.ended {
            return;
        }
        let Some(mut planner) = self.planner.take() else { return };
        let target = self.supervisor.as_ref().and_then(|supervisor| {
            let unfinished = supervisor.unfinished_move(self.now);
            unfinished.or_else(|| planner.next(&self.situation(supervisor, supervisor.ready_at()?)))
        });
        self.planner = Some(planner);
        if let Some((supervisor, target)) = self.supervisor.as_mut().zip(target) {
            supervisor.turn_to(self.now, target);
        }
    }

    fn situation(&self, supervisor: &Supervisor, head: HeadAngle) -> Situation<'_> {
        Situation {
            now: self.now,
            head,
            held: supervisor.held_for(self.now),
            turning_deg_per_s: supervisor.turning_deg_per_s(),
            zero: self.zero,
            wind: &self.recent,
            coverage: &self.coverage,
        }
    }
}
