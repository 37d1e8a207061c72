//! Trips in simulated time, with a head that turns at 10 degrees a second.

mod plans;
mod supervision;

use super::*;
use crate::session::{Event, Reason};
use crate::units::Speed;

const STEP_S: f64 = 0.25;
const HEAD: &str = "driver = 'simulated'\nlimits_deg = [-180, 180]";

struct Trip {
    motion: Motion,
    now_s: f64,
    wind: Option<Wind>,
    head_deg: f64,
    target_deg: f64,
    deg_per_s: f64,
    answers: bool,
    /// The time and target of each move.
    moves: Vec<(f64, f64)>,
    stops: usize,
    journal: Vec<Entry>,
    /// Each with whether it is over.
    symptoms: Vec<(Symptom, bool)>,
}

fn profile(head: &str, motion: &str) -> Profile {
    let rig = "name = 'test'\nprototype = [{ name = 'a', role = 'exposed', channels = [1] }]";
    let motion = if motion.is_empty() { String::new() } else { format!("[motion]\n{motion}") };
    Profile::parse(&format!("{rig}\nanemometer.driver = 'simulated'\n[head]\n{head}\n{motion}")).unwrap()
}

impl Trip {
    fn new(head: &str, motion: &str) -> Self {
        Self::after(head, motion, |_| {})
    }

    /// A trip of a campaign whose coverage `earlier` fills in.
    fn after(head: &str, motion: &str, earlier: impl FnOnce(&mut Coverage)) -> Self {
        let profile = profile(head, motion);
        let mut coverage = Coverage::new(profile.coverage.grid());
        earlier(&mut coverage);
        Self {
            motion: Motion::new(&profile, coverage),
            now_s: 0.0,
            wind: None,
            head_deg: 0.0,
            target_deg: 0.0,
            deg_per_s: 10.0,
            answers: true,
            moves: Vec::new(),
            stops: 0,
            journal: Vec::new(),
            symptoms: Vec::new(),
        }
    }

    fn send(&mut self, event: MotionEvent) -> &mut Self {
        for action in self.motion.handle(HostTime(self.now_s), event) {
            match action {
                MotionAction::TurnTo(target) => {
                    self.target_deg = target.0;
                    self.moves.push((self.now_s, target.0));
                }
                MotionAction::StopHead => (self.target_deg, self.stops) = (self.head_deg, self.stops + 1),
                MotionAction::Log(entry) => self.journal.push(entry),
                MotionAction::Raise(_, symptom) => self.symptoms.push((symptom, false)),
                MotionAction::Clear(_, kind) => {
                    self.symptoms.iter_mut().rfind(|own| own.0.kind() == kind).unwrap().1 = true
                }
            }
        }
        self
    }

    fn blow(&mut self, speed: f64, from_deg: f64) -> &mut Self {
        self.wind = Wind::checked(Speed(speed), Some(from_deg));
        self
    }

    /// Puts the head somewhere else, as a gust or a hand would.
    fn push_to(&mut self, degrees: f64) -> &mut Self {
        (self.head_deg, self.target_deg) = (degrees, degrees);
        self
    }

    fn run(&mut self, seconds: f64) -> &mut Self {
        for _ in 0..(seconds / STEP_S) as usize {
            if self.answers {
                self.send(MotionEvent::HeadAt(HeadReading {
                    angle: HeadAngle(self.head_deg),
                    measured: true,
                }));
            }
            self.send(MotionEvent::Wind(self.wind)).send(MotionEvent::Tick);
            let reach = self.deg_per_s * STEP_S;
            self.head_deg = self.target_deg.clamp(self.head_deg - reach, self.head_deg + reach);
            self.now_s += STEP_S;
        }
        self
    }

    fn targets(&self) -> Vec<f64> {
        self.moves.iter().map(|&(_, target)| target).collect()
    }

    /// The times at which stretches with this reason began and ended, in turn.
    fn edges(&self, reason: Reason) -> Vec<f64> {
        let is_edge = |event: &Event| matches!(event, Event::Exclude(own) | Event::Include(own) if own.reason == reason);
        self.journal.iter().filter(|entry| is_edge(&entry.event)).map(|entry| entry.host_s.0).collect()
    }

    /// The kinds of fault so far, each with whether it is over.
    fn faults(&self) -> Vec<(FaultKind, bool)> {
        self.symptoms.iter().map(|(symptom, is_over)| (symptom.kind(), *is_over)).collect()
    }

    fn counted_s(&self, speed: f64, angle_deg: f64) -> f64 {
        let coverage = self.motion.coverage();
        coverage.seconds(coverage.grid().cell(Speed(speed), angle_deg.into()).unwrap()).0
    }
}
