//! Hamlib's real back ends, each before a mock controller on a pseudo-terminal.

use super::*;
use crate::device::serial::pty::Pty;

const GS_232A: &str = "601";
const GS_232B: &str = "603";
const ROT2PROG: &str = "901";
const EASYCOMM_I: &str = "201";
const EASYCOMM_II: &str = "202";
/// How far the mock turns between two readings.
const STRIDE_DEG: f64 = 40.0;

struct Rotator {
    model: &'static str,
    line: Pty,
    unread: Vec<u8>,
    azimuth_deg: f64,
    elevation_deg: f64,
    powered: bool,
    /// The azimuth of each move that it was told to make, and where it was then.
    orders: Vec<(f64, f64)>,
    target_deg: f64,
    port: u16,
    _server: Server,
    _folder: tempfile::TempDir,
}

impl Rotator {
    fn start(model: &'static str, azimuth_deg: f64, options: &[&str]) -> Self {
        let (folder, (port, _)) = (tempfile::tempdir().unwrap(), rotctld_keys());
        let path = folder.path().join("rotator");
        let line = Pty::plug(&path);
        let server = Server::with(port, &[&["-m", model, "-r", path.to_str().unwrap()], options].concat());
        Self {
            model,
            line,
            unread: Vec::new(),
            azimuth_deg,
            elevation_deg: 0.0,
            powered: true,
            orders: Vec::new(),
            target_deg: azimuth_deg,
            port,
            _server: server,
            _folder: folder,
        }
    }

    fn head(&self, keys: &str) -> impl Head + use<> {
        guarded(&format!("driver = 'rotctld'\naddress = '127.0.0.1:{}'\n{keys}", self.port))
    }

    fn until<T>(&mut self, mut attempt: impl FnMut() -> Option<T>) -> T {
        eventually(|| {
            self.serve();
            attempt()
        })
    }

    fn serve(&mut self) {
        let bytes = self.line.receive_bytes();
        self.unread.extend(bytes.into_iter().filter(|_| self.powered));
        while let Some(length) = match self.model {
            ROT2PROG => (self.unread.len() >= 13).then_some(13),
            _ => self.unread.iter().position(|byte| b"\r\n".contains(byte)).map(|end| end + 1),
        } {
            let command: Vec<u8> = self.unread.drain(..length).collect();
            self.obey(&command);
        }
    }

    fn obey(&mut self, command: &[u8]) {
        let number = |digits: &[u8]| str::from_utf8(digits).unwrap().parse::<f64>().unwrap();
        match (self.model, command) {
            (ROT2PROG, [.., 0x2F, _]) => self.go(number(&command[1..5]) - 360.0),
            (ROT2PROG, _) | (_, [b'C', ..] | [b'A', b'Z', b' ', ..]) => self.tell_position(),
            (_, [b'W', ..]) => self.go(number(&command[1..4])),
            (_, [b'A', b'Z', rest @ ..]) => self.go(number(rest.split(|&byte| byte == b' ').next().unwrap())),
            _ => {}
        }
    }

    fn go(&mut self, target_deg: f64) {
        self.target_deg = target_deg;
        self.orders.push((target_deg, self.azimuth_deg));
    }

    fn tell_position(&mut self) {
        self.azimuth_deg =
            self.target_deg.clamp(self.azimuth_deg - STRIDE_DEG, self.azimuth_deg + STRIDE_DEG);
        let (azimuth, elevation) = (self.azimuth_deg, self.elevation_deg);
        // Hundreds to tenths of the angle plus 360, and one pulse to a degree.
        let spid = |degrees: f64| {
            format!("{:04.0}1", 10.0 * (degrees + 360.0))
                .bytes()
                .map(|digit| digit - b'0')
                .collect::<Vec<_>>()
        };
        self.line.send(match self.model {
            GS_232A => format!("+0{azimuth:03.0}+0{elevation:03.0}\r\n").into_bytes(),
            GS_232B => format!("AZ={azimuth:03.0}  EL={elevation:03.0}\r\n").into_bytes(),
            ROT2PROG => [&b"W"[..], &spid(azimuth), &spid(elevation), b" "].concat(),
            _ => format!("AZ{azimuth:.1} EL{elevation:.1}\n").into_bytes(),
        });
    }
}

fn on_each(models: &[&'static str], test: impl Fn(&'static str) + Sync) {
    std::thread::scope(|scope| models.iter().for_each(|model| drop(scope.spawn(|| test(model)))));
}

#[test]
fn the_shipped_profile_takes_each_rotator_from_end_to_end_in_legs_of_under_half_a_turn() {
    let shipped = profile::Profile::load("rooftop".as_ref()).unwrap();
    let (settings, angles) = (shipped.head.unwrap(), shipped.motion.unwrap().angles());
    let limits = settings.limits().unwrap();
    on_each(&[GS_232A, GS_232B, ROT2PROG, EASYCOMM_II], |model| {
        let mut rotator = Rotator::start(model, settings.home().0, &[]);
        let mut head = rotator.head(&format!("limits_deg = [{}, {}]", limits.lowest.0, limits.highest.0));
        rotator.until(|| reaches(&mut head, settings.home().0));
        for target in [angles[0], angles[angles.len() - 1]] {
            head.turn_to(NOW, HeadAngle(target));
            rotator.until(|| reaches(&mut head, target));
        }
        let is_safe = |&(to, from): &(f64, f64)| limits.contains(HeadAngle(to)) && (to - from).abs() < 180.0;
        assert!(rotator.orders.iter().all(is_safe), "{model}: {:?}", rotator.orders);
    });
}

#[test]
fn a_negative_angle_is_sent_only_to_a_back_end_that_keeps_it() {
    on_each(&[GS_232A, GS_232B, ROT2PROG, EASYCOMM_II], |model| {
        let mut rotator = Rotator::start(model, 20.0, &[]);
        let mut head = rotator.head("limits_deg = [-180, 180]");
        rotator.until(|| reaches(&mut head, 20.0));
        head.turn_to(NOW, HeadAngle(-20.0));
        if model == ROT2PROG {
            rotator.until(|| reaches(&mut head, -20.0));
        } else {
            rotator.until(|| complains_of(&mut head, "own range, 0°"));
            assert_eq!(rotator.orders, [], "{model}");
        }
    });
}

#[test]
fn no_move_is_sent_whose_path_is_in_doubt() {
    for (azimuth_deg, options, words) in
        [(350.0, &[][..], "a whole turn"), (200.0, &["-C", "south_zero=1"], "south_zero")]
    {
        let mut rotator = Rotator::start(GS_232B, azimuth_deg, options);
        let mut head = rotator.head("limits_deg = [-30, 30]");
        rotator.until(|| next_angle(&mut head));
        head.turn_to(NOW, HeadAngle(10.0));
        rotator.until(|| complains_of(&mut head, words));
        assert_eq!(rotator.orders, []);
    }
}

#[test]
fn an_elevation_out_of_range_does_not_block_panning() {
    on_each(&[GS_232B, EASYCOMM_II], |model| {
        let mut rotator = Rotator::start(model, 180.0, &[]);
        rotator.elevation_deg = if model == GS_232B { 220.0 } else { -0.1 };
        let mut head = rotator.head("limits_deg = [10, 350]");
        rotator.until(|| reaches(&mut head, 180.0));
        head.turn_to(NOW, HeadAngle(170.0));
        rotator.until(|| reaches(&mut head, 170.0));
    });
}

#[test]
fn a_reversed_rotator_has_the_negative_of_its_azimuth_for_a_head_angle() {
    let mut rotator = Rotator::start(GS_232B, 180.0, &[]);
    let mut head = rotator.head("limits_deg = [-350, -10]\nreversed = true");
    rotator.until(|| reaches(&mut head, -180.0));
    head.turn_to(NOW, HeadAngle(-170.0));
    rotator.until(|| reaches(&mut head, -170.0));
    assert_eq!(rotator.azimuth_deg, 170.0);
}

#[test]
fn a_controller_without_power_is_told_from_a_missing_server_and_found_again() {
    on_each(&[GS_232B, ROT2PROG, EASYCOMM_II], |model| {
        let mut rotator = Rotator::start(model, 180.0, &[]);
        rotator.powered = false;
        let mut head = rotator.head("limits_deg = [10, 350]");
        rotator.until(|| complains_of(&mut head, "controller is silent"));
        rotator.powered = true;
        rotator.until(|| reaches(&mut head, 180.0));
    });
}

#[test]
fn a_model_that_cannot_tell_its_angle_is_named_so() {
    let mut rotator = Rotator::start(EASYCOMM_I, 180.0, &[]);
    let mut head = rotator.head("limits_deg = [10, 350]");
    rotator.until(|| complains_of(&mut head, "cannot report"));
}
