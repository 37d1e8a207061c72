//! A trip on real interfaces: cpal on a private PulseAudio loopback, an anemometer on a
//! pseudo-terminal and Hamlib's `rotctld`. `scripts/test` installs what it needs.

use std::fs::{self, File};
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::thread::{sleep, spawn};
use std::time::Duration;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use windrig::profile::Profile;
use windrig::session::{Ending, Event, Session};
use windrig::stimulus::Programme;
use windrig::units::Frames;

/// Hamlib's dummy rotator, which turns at 6° a second.
struct Rotator {
    server: Child,
    port: u16,
}

impl Rotator {
    fn start() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let arguments = ["-m", "1", "-T", "127.0.0.1", "-t", &port.to_string()];
        let server = Command::new("rotctld").args(arguments).spawn().expect("rotctld, from libhamlib-utils");
        let mut rotator = Self { server, port };
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert_eq!(rotator.server.try_wait().unwrap(), None);
            sleep(Duration::from_millis(50));
        }
        rotator
    }
}

impl Drop for Rotator {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// Starts a sensor that says 10 knots from 70° four times a second, and returns its port.
fn start_anemometer() -> String {
    let sensor = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    grantpt(&sensor).and_then(|()| unlockpt(&sensor)).unwrap();
    let port = ptsname(&sensor, []).unwrap().into_string().unwrap();
    let body = "WIMWV,70.0,R,10.0,N,A";
    let sentence = format!("${body}*{:02X}\r\n", body.bytes().fold(0, |sum, byte| sum ^ byte));
    let mut sensor = File::from(sensor);
    spawn(move || {
        loop {
            let _ = sensor.write_all(sentence.as_bytes());
            sleep(Duration::from_millis(250));
        }
    });
    port
}

fn profile(device: &str, instruments: &str) -> String {
    format!(
        r#"
        name = "loopback"
        card = [{{ name = "box", device = "{device}", channels = 16, rate_hz = 48000 }}]
        prototype = [
            {{ name = "shielded", role = "shielded", card = "box", channels = [1, 2, 3, 4, 5, 6, 7, 8] }},
            {{ name = "exposed", role = "exposed", card = "box", channels = [15, 16], mic_azimuth_deg = [0, 90] }},
        ]
        playback = {{ device = "alsa:default", channels = 16 }}
        sync = {{ every = "4s" }}
        {instruments}"#
    )
}

fn windrig(folder: &Path, line: &str) -> (Option<i32>, String) {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/with-loopback"));
    command.arg(env!("CARGO_BIN_EXE_windrig")).args(line.split(' ')).current_dir(folder).stdin(Stdio::null());
    let Output { status, stdout, stderr } = command.output().unwrap();
    (status.code(), String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned())
}

/// How many whole seconds of the programme are in the file's last channel, bit for bit.
fn exact_seconds(file: &Path, profile: &Profile) -> usize {
    let reader = hound::WavReader::open(file).unwrap();
    let channels = usize::from(reader.spec().channels);
    let heard: Vec<i32> =
        reader.into_samples().skip(channels - 1).step_by(channels).map(Result::unwrap).collect();
    let mut programme = vec![0.0; 12 * 48_000];
    Programme::load(profile.playback.as_ref().unwrap()).unwrap().read_looped(Frames(0), &mut programme);
    let played: Vec<i32> = programme.iter().map(|sample| (sample * 8_388_608.0) as i32).collect();
    // Each is sought by itself, since on a busy machine the playback may stall and shift what follows.
    played.chunks(48_000).filter(|second| heard.windows(48_000).any(|window| window == *second)).count()
}

#[test]
fn a_trip_on_real_interfaces_puts_sound_wind_and_head_on_one_timeline() {
    let (folder, rotator, port) = (tempfile::tempdir().unwrap(), Rotator::start(), start_anemometer());
    let instruments = format!(
        r#"anemometer = {{ driver = "nmea", port = "{port}", baud = 115200, mode = "listen" }}
        head = {{ driver = "rotctld", address = "127.0.0.1:{}", limits_deg = [-20, 20], zero_deg = 25 }}
        motion = {{ plan = "fixed", angles_deg = [12], settle = "1s" }}"#,
        rotator.port
    );
    fs::write(folder.path().join("rig.toml"), profile("Loopback", &instruments)).unwrap();
    // Forced, since a loopback's channels are all alike. A busy machine may lose a little.
    for line in ["record rig.toml --out trip --duration 12s --force", "align trip", "verify trip"] {
        let (code, output) = windrig(folder.path(), line);
        assert!(matches!(code, Some(0 | 3)), "{line}\n{output}");
    }

    let session = Session::open(&folder.path().join("trip")).unwrap();
    assert_eq!(session.ending(), Some(Ending::Completed));
    let failures = session.journal.iter().find_map(|entry| match &entry.event {
        Event::Forced { failures } => Some(failures.concat()),
        _ => None,
    });
    assert!(failures.unwrap().contains("identical"));
    // Four of the twelve are bursts.
    assert!(exact_seconds(&session.folder.join("aligned/exposed.wav"), &session.profile) >= 6);

    let wind = fs::read_to_string(session.folder.join("aligned/wind.csv")).unwrap();
    let is_settled = |row: &&str| {
        let cells: Vec<f64> = row.split(',').skip(1).filter_map(|cell| cell.parse().ok()).collect();
        let expected = [5.144, 70.0, 12.0, 33.0, -57.0];
        cells.len() == expected.len()
            && cells.iter().zip(expected).all(|(cell, value)| (cell - value).abs() < 0.1)
    };
    assert!(wind.lines().filter(is_settled).count() >= 24, "{wind}");
}

#[test]
fn a_missing_card_is_refused_before_anything_is_written_and_devices_lists_the_right_one() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("rig.toml"), profile("Box1", "")).unwrap();
    let (code, output) = windrig(folder.path(), "record rig.toml --out trip --force");
    assert!(code == Some(1) && output.contains("windrig devices"), "{output}");
    assert!(!folder.path().join("trip").exists());
    let (code, output) = windrig(folder.path(), "check rig.toml");
    assert!(
        code == Some(1) && output.contains("FAIL  card box") && output.contains("disk speed"),
        "{output}"
    );
    assert!(windrig(folder.path(), "devices").1.contains(r#"device = "alsa:default""#));
}
