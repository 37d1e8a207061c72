//! Each driver against a real `rotctld`, a script, or a mock on the loopback interface.

mod hamlib;

use std::net::{TcpListener, UdpSocket};
use std::process::{Child, Command, Stdio};

use super::*;
use crate::device::serial::pty::{eventually, stopped_clock};

const NOW: HostTime = HostTime(0.0);

fn guarded(keys: &str) -> impl Head + use<> {
    let settings: profile::Head = toml::from_str(keys).unwrap();
    WithinLimits::new(open(&settings, stopped_clock()).unwrap(), &settings)
}

fn next_angle(head: &mut impl Head) -> Option<f64> {
    let (_, HeadReport::Angle { angle, measured: true }) = head.next_report(NOW)? else { return None };
    Some(angle.0)
}

fn reaches(head: &mut impl Head, degrees: f64) -> Option<()> {
    ((next_angle(head)? - degrees).abs() < 0.01).then_some(())
}

fn complains_of(head: &mut impl Head, words: &str) -> Option<()> {
    matches!(head.next_report(NOW)?.1, HeadReport::Trouble(why) | HeadReport::Refused(why) if crate::wording::trouble(&why).to_string().contains(words)).then_some(())
}

struct Server(Child);

impl Server {
    /// Hamlib's dummy rotator, which turns at 6 degrees a second.
    fn start(port: u16) -> Self {
        Self::with(port, &["-m", "1"])
    }

    fn with(port: u16, arguments: &[&str]) -> Self {
        let mut command = Command::new("rotctld");
        command.args(arguments).args(["-T", "127.0.0.1", "-t", &port.to_string()]).stderr(Stdio::null());
        Self(command.spawn().expect("rotctld (Debian: libhamlib-utils) is needed"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn rotctld_keys() -> (u16, String) {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    (port, format!("driver = 'rotctld'\naddress = '127.0.0.1:{port}'\nlimits_deg = [-200, 170]"))
}

#[test]
fn rotctld_is_turned_and_found_again_after_a_restart() {
    let (port, keys) = rotctld_keys();
    let server = Server::start(port);
    let mut head = guarded(&keys);
    eventually(|| reaches(&mut head, 0.0));
    head.turn_to(NOW, HeadAngle(-3.0));
    eventually(|| reaches(&mut head, -3.0));
    head.turn_to(NOW, HeadAngle(-190.0));
    eventually(|| complains_of(&mut head, "the rotator's own range"));
    drop(server);
    eventually(|| complains_of(&mut head, "start it"));
    let _server = Server::start(port);
    eventually(|| reaches(&mut head, 0.0));
}

#[test]
fn a_stop_just_before_the_driver_is_dropped_reaches_rotctld() {
    let (port, keys) = rotctld_keys();
    let _server = Server::start(port);
    let mut head = guarded(&keys);
    eventually(|| reaches(&mut head, 0.0));
    head.turn_to(NOW, HeadAngle(170.0));
    eventually(|| next_angle(&mut head).filter(|&angle| angle > 0.0));
    head.stop(NOW);
    drop(head);
    let mut watcher = guarded(&keys);
    let [first, second] = [(); 2].map(|()| eventually(|| next_angle(&mut watcher)));
    assert!(first == second && first < 170.0, "{first} then {second}");
}

#[test]
fn no_move_beyond_the_limits_or_without_any_gets_through() {
    for (limits, target) in
        [("limits_deg = [-90, 90]", 90.1), ("limits_deg = [-90, 90]", f64::NAN), ("", 5.0)]
    {
        let mut head = guarded(&format!("driver = 'manual'\n{limits}"));
        head.turn_to(NOW, HeadAngle(target));
        assert!(matches!(
            head.next_report(NOW),
            Some((_, HeadReport::Refused(Trouble::BeyondLimits { .. } | Trouble::NoLimits { .. })))
        ));
        assert_eq!(head.next_report(NOW).unwrap().1, HeadReport::Prompt(Some(HeadAngle(0.0))));
    }
}

#[test]
fn a_manual_angle_is_known_only_once_confirmed_and_is_not_measured() {
    let mut head = guarded("driver = 'manual'\nlimits_deg = [-90, 90]");
    head.turn_to(NOW, HeadAngle(45.0));
    assert_eq!(head.next_report(NOW).unwrap().1, HeadReport::Prompt(Some(HeadAngle(45.0))));
    assert_eq!(head.next_report(HostTime(5.0)), None);
    head.confirm(HostTime(6.0));
    let report = head.next_report(HostTime(6.0)).unwrap().1;
    assert_eq!(report, HeadReport::Angle { angle: HeadAngle(45.0), measured: false });
}

fn program(script: &str, argument: &str) -> impl Head + use<> {
    let words = serde_json::json!(["sh", "-c", script, argument]);
    guarded(&format!("driver = 'command'\nlimits_deg = [-90, 90]\ncommand = {words}"))
}

#[test]
fn a_labs_program_gets_its_arguments_untouched_and_a_last_stop() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("a $b; *.log");
    let script = r#"at=0; while read -r word value; do case $word in
        read) echo chatter; echo "angle $at";; turn) at=$value;; stop) echo stopped > "$0";; esac; done"#;
    let mut head = program(script, log.to_str().unwrap());
    head.turn_to(NOW, HeadAngle(-12.5));
    eventually(|| reaches(&mut head, -12.5));
    head.stop(NOW);
    drop(head);
    assert_eq!(std::fs::read_to_string(log).unwrap(), "stopped\n");
}

#[test]
fn a_program_that_fails_is_quoted_and_started_again() {
    let folder = tempfile::tempdir().unwrap();
    let script = r#"if mkdir "$0" 2>/dev/null; then read -r _; echo no motor >&2; exit 1; fi
        read -r _; echo error too hot; while read -r _; do echo angle 7; done"#;
    let mut head = program(script, folder.path().join("started").to_str().unwrap());
    eventually(|| complains_of(&mut head, "no motor"));
    eventually(|| complains_of(&mut head, "too hot"));
    eventually(|| reaches(&mut head, 7.0));
}

fn mock_socket() -> (UdpSocket, u16) {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    let port = socket.local_addr().unwrap().port();
    (socket, port)
}

/// A table that turns 100 degrees between readings, and never acknowledges a move.
struct Turntable {
    commands: UdpSocket,
    positions: UdpSocket,
    tenths: i32,
    to_go: i32,
    moves: Vec<i32>,
}

impl Turntable {
    fn with_driver(keys: &str, tenths: i32) -> (Self, impl Head + use<>) {
        let ((commands, command_port), (positions, position_port)) = (mock_socket(), mock_socket());
        let ports =
            format!("address = '127.0.0.1:{command_port}'\nposition_port = {position_port}\nlocal_port = 0");
        let head = guarded(&format!("driver = 'outline-et'\n{ports}\n{keys}"));
        (Self { commands, positions, tenths, to_go: 0, moves: Vec::new() }, head)
    }

    fn serve(&mut self) {
        let mut packet = [0; 4];
        while let Ok((_, driver)) = self.commands.recv_from(&mut packet) {
            assert_eq!(packet[0] ^ packet[1] ^ packet[2], packet[3]);
            let tenths = i32::from(u16::from_be_bytes([packet[1], packet[2]]));
            if packet[0] == 3 {
                self.to_go = 0;
                self.commands.send_to(&[0x33, 0], driver).unwrap();
            } else {
                self.to_go = if packet[0] == 1 { tenths } else { -tenths };
                self.moves.push(self.to_go);
            }
        }
        if let Ok((_, driver)) = self.positions.recv_from(&mut packet) {
            assert_eq!(packet, [4, 0, 0, 4]);
            let step = self.to_go.clamp(-1000, 1000);
            (self.tenths, self.to_go) = (self.tenths + step, self.to_go - step);
            let [_, _, high, low] = self.tenths.rem_euclid(3600).to_be_bytes();
            let state = if self.to_go == 0 { 5 } else { 4 };
            self.positions.send_to(&[state, 0, 0, high, low, 1, state ^ high ^ low ^ 1], driver).unwrap();
        }
    }

    fn bring(&mut self, head: &mut impl Head, target: f64, reached: f64) {
        head.turn_to(NOW, HeadAngle(target));
        eventually(|| {
            self.serve();
            reaches(head, reached)
        });
    }
}

#[test]
fn a_turntable_is_sent_each_move_once_and_its_turns_are_counted() {
    let (mut table, mut head) = Turntable::with_driver("limits_deg = [-200, 200]", 3500);
    table.bring(&mut head, 200.0, 200.0);
    table.bring(&mut head, -190.0, -190.0);
    assert_eq!(table.moves, [2100, -3000, -900]);
}

#[test]
fn a_reversed_turntable_turns_backward_and_rounding_never_crosses_a_limit() {
    let (mut table, mut head) = Turntable::with_driver("limits_deg = [-10, 20.4]\nreversed = true", 0);
    table.bring(&mut head, 20.4, 20.0);
    assert_eq!(table.moves, [-200]);
}

#[test]
fn a_turntable_is_spoken_to_from_the_same_port_on_every_run_and_left_alone_when_silent() {
    let (table, position_port) = mock_socket();
    for _ in 0..2 {
        let mut head =
            guarded(&format!("driver = 'outline-et'\naddress = '127.0.0.1:{}'", position_port - 1));
        eventually(|| complains_of(&mut head, "does not answer"));
        drop(head);
        let polls: Vec<_> =
            std::iter::from_fn(|| Some(table.recv_from(&mut [0; 4]).ok()?.1.port())).collect();
        assert_eq!(polls[..2], [20_001; 2]);
        assert!(polls.len() <= 3, "{polls:?}");
    }
}

#[test]
fn flair_is_read_through_the_wrap_and_sent_only_sections_and_stops() {
    let ((flair, osc_port), freed_port) = (mock_socket(), mock_socket().1);
    let mut head = guarded(&format!(
        "driver = 'flair'\naddress = '127.0.0.1:{osc_port}'\nfreed_port = {freed_port}\ncamera_id = 1\n\
         limits_deg = [-90, 200]\nsections = [{{ angle_deg = 190, section = 1 }}, {{ angle_deg = 0, section = 2 }}]"
    ));
    for (pan_deg, head_deg) in [(100, 100.0), (-170, 190.0)] {
        eventually(|| {
            for (camera, pan_deg) in [(1, pan_deg), (2, 33)] {
                let mut packet =
                    [&[0xD1, camera], &i32::to_be_bytes(pan_deg * 32768)[1..], &[0; 23]].concat();
                packet.push(packet.iter().fold(0x40_u8, |sum, &byte| sum.wrapping_sub(byte)));
                flair.send_to(&packet, ("127.0.0.1", freed_port)).unwrap();
            }
            reaches(&mut head, head_deg)
        });
    }
    let mut buffer = [0; 64];
    let mut receive = || eventually(|| flair.recv(&mut buffer).ok().map(|count| buffer[..count].to_vec()));
    head.turn_to(NOW, HeadAngle(45.0));
    eventually(|| complains_of(&mut head, "no section ends at 45°"));
    head.turn_to(NOW, HeadAngle(190.0));
    eventually(|| complains_of(&mut head, "no FreeD arrives"));
    head.turn_to(NOW, HeadAngle(0.0));
    assert_eq!(receive(), b"/flair/command/runpartsection\0\0\0,i\0\0\0\0\0\x02");
    head.stop(NOW);
    drop(head);
    assert_eq!(receive(), b"/flair/command/stop\0,\0\0\0");
}
