use super::*;
use crate::control::{Command, REACTION, Refusal};
use crate::profile::built_in;
use crate::units::{Bearing, Frames, Speed};
use crate::wind::Wind;

/// A controller whose card and head report faithfully, with no speaker.
struct Bench {
    controller: Controller,
    now: HostTime,
    angle: HeadAngle,
    actions: Vec<Action>,
}

impl Bench {
    fn new() -> Self {
        let profile = Profile {
            playback: None,
            anemometer: None,
            ..Profile::parse(built_in("simulated").unwrap()).unwrap()
        };
        let coverage = Coverage::new(profile.coverage.grid());
        let setup = Setup { profile, duration: None, stamp_tolerances: vec![Seconds(0.002)], coverage };
        let controller = Controller::new(setup, HostTime(0.0), DateTime::UNIX_EPOCH);
        Self { controller, now: HostTime(0.0), angle: HeadAngle(0.0), actions: Vec::new() }
    }

    fn send(&mut self, event: Event) {
        self.actions.extend(self.controller.handle(self.now, event));
    }

    fn press(&mut self, command: Command) {
        self.press_late(0.0, command).unwrap();
    }

    fn press_late(&mut self, age: f64, command: Command) -> Result<(), Refusal> {
        self.controller.obey(self.now, Seconds(age), command).map(|actions| self.actions.extend(actions))
    }

    /// When each of the operator's stretches begins and ends, in the journal's order.
    fn edges(&self) -> Vec<f64> {
        let edge = |action: &Action| match action {
            Action::Log(session::Entry {
                host_s,
                event: session::Event::Exclude(subject) | session::Event::Include(subject),
            }) if subject.reason == Reason::Operator => Some(host_s.0),
            _ => None,
        };
        self.actions.iter().filter_map(edge).collect()
    }

    fn covered(&self) -> f64 {
        let coverage = self.controller.motion().coverage();
        coverage.grid().cells().map(|cell| coverage.seconds(cell).0).sum()
    }

    fn run(&mut self, seconds: u32) {
        for _ in 0..4 * seconds {
            let captured = self.now;
            self.now = captured + Seconds(0.25);
            if self.controller.phase() < Phase::Unwinding {
                self.send(Event::Audio { card: 0, frames: Frames(12_000), captured });
            }
            self.angle.0 += (self.targets().last().unwrap_or(&0.0) - self.angle.0).clamp(-5.0, 5.0);
            self.send(Event::HeadAt(HeadReading { angle: self.angle, measured: true }));
            self.send(Event::Wind(Some(Wind { speed: Speed(3.0), from: Some(Bearing::default()) }), None));
            self.send(Event::Tick { utc: self.controller.ledger.utc_at(self.now) });
        }
    }

    fn targets(&self) -> Vec<f64> {
        let target = |action: &Action| if let Action::TurnTo(angle) = action { Some(angle.0) } else { None };
        self.actions.iter().filter_map(target).collect()
    }

    fn logged_at(&self, event: session::Event) -> Option<f64> {
        self.actions.iter().find_map(|action| match action {
            Action::Log(entry) if entry.event == event => Some(entry.host_s.0),
            _ => None,
        })
    }
}

#[test]
fn a_bad_stretch_starts_a_little_before_its_key_and_ends_at_the_next() {
    let mut bench = Bench::new();
    bench.run(20);
    bench.press(Command::Bad { ago_s: REACTION });
    bench.press(Command::Note { text: "tram".into() });
    bench.run(7);
    bench.press(Command::Good);
    assert_eq!(bench.logged_at(session::Event::Exclude(Reason::Operator.into())), Some(15.0));
    assert_eq!(bench.logged_at(session::Event::Note { text: "tram".into() }), Some(20.0));
    assert_eq!(bench.logged_at(session::Event::Include(Reason::Operator.into())), Some(27.0));
}

#[test]
fn a_mark_that_comes_late_keeps_its_time_and_leaves_an_open_stretch_open() {
    let mut bench = Bench::new();
    bench.run(25);
    bench.press(Command::Bad { ago_s: Seconds(1.0) });
    bench.run(2);
    bench.press_late(17.0, Command::Mark { last_s: Seconds(4.0), note: None }).unwrap();
    assert_eq!(bench.edges(), [24.0, 27.0, 6.0, 10.0, 27.0]);
    assert!(bench.controller.is_marked_bad());
}

#[test]
fn the_note_of_a_mark_that_is_longer_than_the_trip_stands_at_its_start() {
    let mut bench = Bench::new();
    bench.run(25);
    bench.press(Command::Mark { last_s: Seconds(3600.0), note: Some("rain".into()) });
    let began = (bench.now - bench.controller.recorded(bench.now)).0;
    assert_eq!(bench.logged_at(session::Event::Note { text: "rain".into() }), Some(began));
}

#[test]
fn a_marked_stretch_leaves_the_coverage_once() {
    let mut bench = Bench::new();
    bench.run(25);
    let before = bench.covered();
    for _ in 0..2 {
        bench.press(Command::Mark { last_s: Seconds(10.0), note: None });
        assert!((before - bench.covered() - 10.0).abs() < 1e-6, "{before} {}", bench.covered());
    }
}

#[test]
fn a_command_that_was_held_up_may_stop_the_head_but_not_start_it() {
    let mut bench = Bench::new();
    bench.run(5);
    assert_eq!(bench.press_late(60.0, Command::Stop), Ok(()));
    assert_eq!(bench.press_late(6.0, Command::Resume), Err(Refusal::Late));
    assert_eq!(bench.press_late(6.0, Command::End), Err(Refusal::Late));
    assert!(bench.controller.motion().is_paused() && bench.controller.phase() == Phase::Recording);
}

#[test]
fn only_the_turn_that_is_asked_for_can_be_confirmed_and_only_once() {
    let mut bench = Bench::new();
    bench.send(Event::HeadPrompt(Some(HeadAngle(45.0))));
    let mut confirm = |angle| bench.press_late(0.0, Command::Confirm { angle_deg: Some(HeadAngle(angle)) });
    assert_eq!(
        [0.0, 45.0, 45.0].map(&mut confirm),
        [Err(Refusal::NotPrompted), Ok(()), Err(Refusal::NotPrompted)]
    );
}

#[test]
fn a_second_phone_that_ends_the_trip_does_not_stop_the_returning_head() {
    let mut bench = Bench::new();
    bench.run(40);
    bench.press(Command::End);
    bench.run(2);
    bench.press(Command::End);
    bench.run(10);
    assert_eq!((bench.controller.phase(), bench.angle), (Phase::Ended, HeadAngle(0.0)));
}

#[test]
fn a_paused_head_stays_until_it_is_released() {
    let mut bench = Bench::new();
    bench.run(10);
    bench.press(Command::Pause);
    bench.press(Command::Pause);
    bench.run(100);
    assert_eq!(bench.angle, HeadAngle(0.0));
    bench.press(Command::Resume);
    bench.run(30);
    assert_eq!(bench.angle, HeadAngle(45.0));
}

#[test]
fn an_impatient_second_interrupt_does_not_keep_the_head_from_returning() {
    let mut bench = Bench::new();
    bench.run(40);
    bench.press(Command::Interrupt);
    bench.press(Command::Interrupt);
    bench.run(10);
    assert_eq!((bench.controller.phase(), bench.angle), (Phase::Ended, HeadAngle(0.0)));
    assert!(bench.logged_at(session::Event::Ended { reason: Ending::Operator }).is_some());
}

#[test]
fn an_interrupt_during_the_heads_return_stops_it() {
    let mut bench = Bench::new();
    bench.run(40);
    bench.press(Command::Interrupt);
    bench.run(2);
    bench.press(Command::Interrupt);
    assert!(bench.actions.contains(&Action::StopHead));
}
