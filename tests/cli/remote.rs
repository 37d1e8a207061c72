//! `record --serve`, `record --delay`, `note`, `mark` and `listen`. The page has its tests in `tests/browser`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Child;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use windrig::session::Session;

use crate::record::bench::{Trip, bench};
use crate::support::Desk;

/// For a machine that is very busy. No test waits this long unless it fails.
const PATIENCE: Duration = Duration::from_secs(90);

#[track_caller]
fn until<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "it never came true");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A trip in real time, which lasts until it is ended.
struct Running {
    desk: Desk,
    recorder: Child,
}

impl Running {
    fn start(options: &[&str]) -> Self {
        let desk = bench("");
        let output = |name| File::create(desk.path(name)).unwrap();
        let mut command = desk.command();
        command.args(["record", "rig.toml", "--out", "trip", "--json"]).args(options);
        Self { recorder: command.stdout(output("out")).stderr(output("err")).spawn().unwrap(), desk }
    }

    fn phone(&self) -> Phone {
        until(|| {
            let log = fs::read_to_string(self.desk.path("err")).unwrap();
            let (port, rest) = log.split_once("http://127.0.0.1:")?.1.split_once('/')?;
            Some(Phone { port: port.parse().unwrap(), token: rest.split_once("/\n")?.0.into() })
        })
    }

    fn wait_for_audio(&self, seconds: f64) {
        until(|| {
            let span = Session::open(&self.desk.path("trip")).ok()?.recorded_span()?;
            (span.length().0 > seconds).then_some(())
        });
    }

    #[track_caller]
    fn verdict(&mut self) -> Value {
        assert_eq!(until(|| self.recorder.try_wait().unwrap()).code(), Some(0));
        serde_json::from_slice(&fs::read(self.desk.path("out")).unwrap()).unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.recorder.kill();
        let _ = self.recorder.wait();
    }
}

/// Speaks HTTP/1.0, in which a body simply lasts until the connection closes.
struct Phone {
    port: u16,
    token: String,
}

impl Phone {
    fn connect(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(text.as_bytes()).unwrap();
        stream
    }

    /// The status, and the body to come. With a `body` of its own it is a POST.
    fn open(&self, path: &str, body: &str) -> (u16, BufReader<TcpStream>) {
        let (method, length) = (if body.is_empty() { "GET" } else { "POST" }, body.len());
        let request =
            format!("{method} /{}/{path} HTTP/1.0\r\nContent-Length: {length}\r\n\r\n{body}", self.token);
        let mut reply = BufReader::new(self.connect(&request));
        let head: Vec<_> =
            reply.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        (head[0].split(' ').nth(1).unwrap().parse().unwrap(), reply)
    }

    fn state(&self) -> Value {
        serde_json::from_reader(self.open("state", "").1).unwrap()
    }

    fn command(&self, command: Value) -> u16 {
        self.open("command", &command.to_string()).0
    }

    fn wait_for(&self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        until(|| (self.state()[key] == value).then_some(()));
    }
}

fn notes(status: &Value) -> Vec<&str> {
    status["notes"].as_array().unwrap().iter().map(|note| note["text"].as_str().unwrap()).collect()
}

/// One channel of a file, counted from 0.
fn samples(desk: &Desk, file: &str, channel: usize) -> Vec<i32> {
    let reader = hound::WavReader::open(desk.path(file)).unwrap();
    let channels = reader.spec().channels.into();
    reader.into_samples().skip(channel).step_by(channels).map(Result::unwrap).collect()
}

fn place_of(piece: &[i32], whole: &[i32]) -> Option<usize> {
    whole.windows(piece.len()).position(|window| window == piece)
}

#[test]
fn only_the_link_shows_or_does_anything_and_it_is_stored_nowhere() {
    let mut trip = Running::start(&["--serve"]);
    let phone = trip.phone();
    phone.wait_for("phase", "recording");
    for token in ["", "x", &phone.token[1..], &phone.token.to_lowercase()] {
        let stranger = Phone { token: token.into(), ..phone };
        for path in ["", "main.js", "state", "events", "listen?prototype=exposed&mic=1"] {
            assert_eq!(stranger.open(path, "").0, 404, "{token}/{path}");
        }
        assert_eq!(stranger.command(json!({ "do": "end" })), 404);
    }
    for (status, command) in [
        (400, json!({ "do": "turn", "angle_deg": 90 })),
        (400, json!({ "do": "resume", "angle_deg": 90 })),
        (400, json!({ "do": "note", "text": " " })),
        (400, json!({ "do": "note", "text": "x".repeat(1001) })),
        (400, json!({ "do": "mark", "last_s": -3 })),
        (409, json!({ "do": "confirm", "angle_deg": 90 })),
        (413, json!({ "do": "note", "text": "x".repeat(17_000) })),
        (200, json!({ "do": "note", "text": "<b>\u{1b}[2J\n", "id": "a" })),
        (200, json!({ "do": "note", "text": "<b>\u{1b}[2J\n", "id": "a" })),
    ] {
        assert_eq!(phone.command(command.clone()), status, "{command}");
    }
    assert_eq!(phone.open("listen?prototype=exposed&mic=3", "").0, 404);

    let events = phone.open("events", "").1;
    assert_eq!(phone.command(json!({ "do": "end" })), 200);
    let last = events.lines().map(Result::unwrap).filter(|line| !line.is_empty()).last().unwrap();
    let last: Value = serde_json::from_str(last.strip_prefix("data: ").unwrap()).unwrap();
    let verdict = trip.verdict();
    assert_eq!(last["verdict"]["recorded_s"], verdict["recorded_s"]);
    assert_eq!((notes(&verdict), &verdict["ending"]), (vec!["<b>\u{1b}[2J"], &json!("operator")));
    assert!(!trip.desk.expect(0, "status trip").out.contains('\u{1b}'));
    for file in walkdir::WalkDir::new(trip.desk.path("trip")).into_iter().map(Result::unwrap) {
        let bytes = fs::read(file.path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(&phone.token), "{file:?}");
    }
}

#[test]
fn a_crowd_that_stalls_costs_no_audio_and_a_listener_hears_the_recorded_samples() {
    let mut trip = Running::start(&["--serve"]);
    let phone = trip.phone();
    phone.wait_for("phase", "recording");
    let token = &phone.token;
    let _crowd: Vec<_> = [
        "GET /".to_owned(),
        format!("POST /{token}/command HTTP/1.1\r\nContent-Length: 9\r\n\r\n{{"),
        format!("GET /{token}/events HTTP/1.1\r\n\r\n"),
        format!("GET /{token}/listen?prototype=exposed&mic=1 HTTP/1.1\r\n\r\n"),
    ]
    .iter()
    .flat_map(|request| (0..50).map(|_| phone.connect(request)))
    .collect();
    // By then the crowd is seated, and its buffers are full.
    trip.wait_for_audio(4.0);

    let mut heard = vec![0; 30_000];
    phone.open("listen?prototype=exposed&mic=2", "").1.read_exact(&mut heard).unwrap();
    let data = heard.windows(4).position(|name| name == b"data").unwrap() + 8;
    let words = heard[data..].as_chunks().0.iter().map(|&[a, b, c]| i32::from_le_bytes([0, a, b, c]) >> 8);
    let heard: Vec<_> = words.take(2000).collect();
    assert_eq!(phone.command(json!({ "do": "stop" })), 200);
    phone.wait_for("head_paused", true);
    assert_eq!(phone.command(json!({ "do": "end" })), 200);
    assert_eq!(trip.verdict()["faults"], json!([]));
    assert!(place_of(&heard, &samples(&trip.desk, "trip/raw/box-0001.wav", 3)).is_some());
}

#[test]
fn an_address_that_is_taken_is_refused_before_preflight() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let desk = bench("");
    let run = desk.expect(1, &format!("record rig.toml --out trip --serve {}", taken.local_addr().unwrap()));
    assert!(run.err.contains("free port") && !run.err.contains("pass"), "{}", run.err);
    assert!(!desk.path("trip").exists());
}

#[test]
fn a_shell_reaches_a_trip_that_serves_nothing_and_then_one_whose_recorder_has_died() {
    let mut trip = Running::start(&[]);
    trip.wait_for_audio(4.0);
    assert!(!fs::read_to_string(trip.desk.path("err")).unwrap().contains("http"));
    assert_eq!(trip.desk.expect(0, "note trip tram --json").json()["added_to"], "journal");
    assert_eq!(trip.desk.expect(0, "mark trip --last 2s --note dog --json").json()["added_to"], "journal");
    assert!(trip.desk.expect(1, "listen trip --mic exposed:1").err.contains("earphones"));
    trip.desk.expect(0, "listen trip --mic exposed:1 --duration 1s --out now.wav");
    // What was confirmed is on the disk.
    trip.recorder.kill().unwrap();
    trip.recorder.wait().unwrap();
    assert_eq!(trip.desk.expect(0, "note trip crash --json").json()["added_to"], "corrections");
    let status = trip.desk.run(["status", "trip", "--json"]).json();
    let mut notes = notes(&status);
    notes.sort_unstable();
    assert_eq!(notes, ["crash", "dog", "tram"]);
    assert!(
        status["excluded_s"]["operator"].as_f64().is_some_and(|time| time > 0.5 && time < 2.01),
        "{status}"
    );
}

#[test]
fn on_an_ended_trip_they_add_to_the_corrections_and_keep_what_was_typed_there() {
    let Trip { desk, .. } = Trip::record(0, 12, "");
    let typed = "# checked by compass\r\nzero_deg = 12\r\n[prototype.exposed]\r\nrole = \"exposed\"";
    fs::write(desk.path("trip/corrections.toml"), typed).unwrap();
    desk.expect(0, "align trip");
    let text = "a \"tram\"\n[[exclude]] \\ ü";
    assert_eq!(desk.run(["note", "trip", text, "--at", "0:03"]).code, 0);
    assert!(Session::open(&desk.path("trip")).unwrap().current_alignment().is_some());
    desk.expect(0, "mark trip --from 0:02 --to 4.5s");
    desk.expect(0, "mark trip --last 3s");
    assert!(desk.expect(1, "mark trip --from 1:00 --to 1:10").err.contains("past the end"));
    for wrong in ["--from 5 --to 4", "--last 30", "--last 0s", "--from 1:75 --to 3:00", ""] {
        desk.expect(2, &format!("mark trip {wrong}"));
    }
    let status = desk.expect(0, "status trip --json").json();
    assert_eq!((notes(&status), &status["notes"][0]["time_s"]), (vec![text], &json!(3.0)));
    assert!((status["excluded_s"]["operator"].as_f64().unwrap() - 5.5).abs() < 0.01, "{status}");
    assert!(fs::read_to_string(desk.path("trip/corrections.toml")).unwrap().starts_with(typed));
    desk.expect(0, "verify trip");
}

#[test]
fn an_excerpt_is_the_same_before_and_after_aligning_and_a_loss_keeps_its_length() {
    let Trip { desk, .. } =
        Trip::record(3, 18, r#"fault = [{ kind = "overrun", at = "8s", frames = 24000 }]"#);
    let excerpt = |at: &str, length: &str| {
        let line = format!("listen trip --mic exposed:2 --at {at} --duration {length} --out own.wav --json");
        (desk.expect(0, &line).json()["lost_s"].as_f64().unwrap(), samples(&desk, "own.wav", 0))
    };
    let (early, across, late) = (excerpt("0:02", "1s"), excerpt("6", "4s"), excerpt("12s", "1s"));
    assert!(early.0 == 0.0 && (across.0 - 0.5).abs() < 0.01, "{}", across.0);
    let silence = across.1.chunk_by(|a, b| a == b).map(<[_]>::len).max().unwrap();
    assert!(across.1.len() == 4 * 48_000 && silence.abs_diff(24_000) < 100, "{silence}");

    desk.expect(3, "align trip");
    let aligned = samples(&desk, "trip/aligned/exposed.wav", 1);
    assert!(excerpt("0:12", "1s").1 == aligned[12 * 48_000..13 * 48_000]);
    for (second, (_, own)) in [(2, early), (12, late)] {
        let place = place_of(&own, &aligned).unwrap();
        assert!(place.abs_diff(second * 48_000) < 100, "{place}");
    }

    fs::write(desk.path("mine.wav"), "mine").unwrap();
    for (code, options, words) in [
        (1, "--mic exposed:1 --out mine.wav", "mine.wav"),
        (1, "--mic exposed:3 --out own.wav", "1 to 2"),
        (1, "--mic foam:1 --out own.wav", "shielded, exposed"),
        (1, "--mic exposed:1 --at 9:00 --out own.wav", "ends at"),
        (2, "--mic 3", "exposed:3"),
    ] {
        let err = desk.expect(code, &format!("listen trip {options}")).err;
        assert!(err.contains(words), "{err}");
    }
    assert_eq!(fs::read(desk.path("mine.wav")).unwrap(), b"mine");
}

#[test]
fn a_delay_is_neither_recorded_nor_taken_from_the_duration() {
    let start = |delay: &str| {
        let desk = bench("");
        let verdict =
            desk.expect(0, &format!("record rig.toml --out trip --duration 6s {delay} --json")).json();
        (
            Session::open(&desk.path("trip")).unwrap().journal[0].host_s,
            verdict["recorded_s"].as_f64().unwrap(),
        )
    };
    let (prompt, delayed) = (start(""), start("--delay 20s"));
    assert!(((delayed.0 - prompt.0).0 - 20.0).abs() < 0.3, "{prompt:?} {delayed:?}");
    assert!((delayed.1 - prompt.1).abs() < 0.3, "{prompt:?} {delayed:?}");
}
