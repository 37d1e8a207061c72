use super::*;
use crate::profile::built_in;
use crate::units::Frames;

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
        self.send(Event::Operator(command));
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
    bench.press(Command::ToggleBad);
    bench.press(Command::Note("tram".into()));
    bench.run(7);
    bench.press(Command::ToggleBad);
    assert_eq!(bench.logged_at(session::Event::Exclude(Reason::Operator.into())), Some(15.0));
    assert_eq!(bench.logged_at(session::Event::Note { text: "tram".into() }), Some(20.0));
    assert_eq!(bench.logged_at(session::Event::Include(Reason::Operator.into())), Some(27.0));
}

#[test]
fn a_paused_head_stays_until_it_is_released() {
    let mut bench = Bench::new();
    bench.run(10);
    bench.press(Command::TogglePause);
    bench.run(100);
    assert_eq!(bench.angle, HeadAngle(0.0));
    bench.press(Command::TogglePause);
    bench.run(30);
    assert_eq!(bench.angle, HeadAngle(45.0));
}

#[test]
fn an_impatient_second_interrupt_does_not_keep_the_head_from_returning() {
    let mut bench = Bench::new();
    bench.run(40);
    bench.press(Command::End);
    bench.press(Command::End);
    bench.run(10);
    assert_eq!((bench.controller.phase(), bench.angle), (Phase::Ended, HeadAngle(0.0)));
    assert!(bench.logged_at(session::Event::Ended { reason: Ending::Operator }).is_some());
}

#[test]
fn an_interrupt_during_the_heads_return_stops_it() {
    let mut bench = Bench::new();
    bench.run(40);
    bench.press(Command::End);
    bench.run(2);
    bench.press(Command::End);
    assert!(bench.actions.contains(&Action::StopHead));
}
