//! `init`, `check` and `record` on a rig that works.

pub mod bench;

use std::fs;

use windrig::profile::{BUILT_IN, Profile};
use windrig::record::{Prepared, Request};
use windrig::session::{Ending, Event, Session};
use windrig::stimulus::BurstNumber;
use windrig::units::Seconds;

use crate::support::Desk;
use bench::{Trip, altered_bench, bench};

#[test]
fn every_shipped_profile_is_built_in_and_valid() {
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/rig-profiles")).unwrap() {
        let path = file.unwrap().path();
        let stem = path.file_stem().unwrap();
        assert_eq!(Profile::load(stem.as_ref()).unwrap(), Profile::load(&path).unwrap());
    }
}

#[test]
fn init_replaces_its_own_file_but_not_an_edited_one() {
    let desk = Desk::new();
    desk.expect(0, "init");
    desk.expect(0, "init --from simulated");
    let edited = fs::read_to_string(desk.path("rig.toml")).unwrap() + "# mine\n";
    fs::write(desk.path("rig.toml"), &edited).unwrap();
    desk.expect(1, "init");
    assert_eq!(fs::read_to_string(desk.path("rig.toml")).unwrap(), edited);
    assert!(desk.expect(2, "init other.toml --from roof").err.contains(BUILT_IN[0].0));
}

#[test]
fn the_simulated_rig_gives_enough_calm_and_wind_in_ninety_seconds() {
    let verdict = Desk::new().expect(0, "record simulated --out trip --duration 90s --json").json();
    let seconds = |key: &str| verdict[key].as_f64().unwrap();
    assert!(seconds("calm_s") >= 35.0 && seconds("usable_s") - seconds("calm_s") >= 25.0, "{verdict}");
    assert_eq!(verdict["faults"].as_array().unwrap().len(), 0);
}

#[test]
fn every_burst_is_played_on_time_and_heard_by_every_microphone() {
    let trip = Trip::record(0, 17, "");
    let (mut played, mut heard) = (Vec::new(), Vec::new());
    for entry in &trip.session.journal {
        match &entry.event {
            Event::BurstPlayed { number, position } => played.push((number.0, position.0, entry.host_s)),
            Event::BurstHeard { mics, .. } if mics.iter().all(|mic| mic.level_dbfs.is_some()) => {
                heard.push(entry.host_s)
            }
            _ => {}
        }
    }
    let starts: Vec<_> = played.iter().map(|burst| (burst.0, burst.1 / 48_000)).collect();
    assert_eq!(starts, [(0, 0), (1, 5), (2, 10), (3, 15), (BurstNumber::CLOSING.0, 16)]);
    assert_eq!(heard.len(), played.len());
    // The speaker's latency, and 40 cm of air.
    assert!(played.iter().zip(heard).all(|(burst, heard)| ((heard - burst.2).0 - 0.181_17).abs() < 3e-4));
    assert_eq!(trip.session.ending(), Some(Ending::Completed));
    trip.expect_every_frame_accounted_for();
}

#[test]
fn the_head_is_brought_home_after_the_trip() {
    let trip = Trip::record(0, 17, "");
    let angles: Vec<f64> = trip.session.head.readings().iter().map(|reading| reading.1.unwrap().0).collect();
    assert!(angles.contains(&30.0) && angles.last().unwrap().abs() <= 1.0);
}

#[test]
fn a_card_of_floats_is_recorded_and_aligned_in_floats() {
    let trip = Trip::at(altered_bench("", "rate_hz = 48000", "rate_hz = 48000, float = true"), 0, 12);
    trip.expect_every_frame_accounted_for();
    trip.desk.expect(0, "align trip");
    for file in ["trip/raw/box-0001.wav", "trip/aligned/exposed.wav"] {
        let format = windrig::audio::SoundReader::open(&trip.desk.path(file)).unwrap().format();
        assert!(format.encoding.is_float(), "{file}");
    }
}

#[test]
fn a_clock_test_does_not_miss_the_anemometer() {
    let run = Desk::new().expect(0, "clock-test simulated-two-cards --duration 20s --out clocks");
    assert!(!run.err.contains("anemometer"), "{}", run.err);
}

#[test]
fn an_operator_sees_typed_state_and_no_deaf_microphone_while_the_speaker_sleeps() {
    let desk = bench(r#"fault = [{ kind = "speaker_mute", at = "3s" }]"#);
    let request = Request { out: desk.path("trip"), duration: Some(Seconds(12.0)), ..Request::default() };
    let (trip, operator) =
        Prepared::new(Profile::load(&desk.path("rig.toml")).unwrap(), request).unwrap().accept().unwrap();
    assert!(trip.run().unwrap().failure.is_none());
    let view = serde_json::to_value(operator.view()).unwrap();
    assert_eq!((&view["phase"], &view["alarms"][0]["kind"]), (&"ended".into(), &"speaker_silent".into()));
    assert_eq!(view["alarms"][0]["evidence"]["symptom"], "burst_unheard");
    let meters = view["meters"].as_array().unwrap();
    assert!(meters.len() == 4 && meters.iter().all(|meter| meter["state"] != "deaf"), "{view}");
}

#[test]
fn the_same_seeds_give_the_same_samples() {
    let samples = || {
        let trip = Trip::record(0, 6, "");
        let reader = hound::WavReader::open(trip.desk.path("trip/raw/box-0001.wav")).unwrap();
        reader.into_samples::<i32>().map(Result::unwrap).collect::<Vec<_>>()
    };
    assert!(samples() == samples());
}

#[test]
fn a_session_is_never_overwritten_even_by_force() {
    let trip = Trip::record(0, 3, "");
    let before = fs::read(trip.desk.path("trip/SHA256SUMS")).unwrap();
    assert!(
        trip.desk
            .expect(1, "record rig.toml --out trip --duration 3s --force")
            .err
            .contains("never overwritten")
    );
    assert_eq!(fs::read(trip.desk.path("trip/SHA256SUMS")).unwrap(), before);
    trip.desk.expect(0, "verify trip");
}

#[test]
fn a_campaign_counts_earlier_trips_and_takes_the_new_one() {
    let desk = bench("");
    desk.expect(0, "record rig.toml --out spring/first --duration 15s");
    let earlier = desk.expect(0, "status spring/first").out;
    let run = desk.expect(0, "record rig.toml --campaign spring --duration 3s --zero-deg -20 --site Roof");
    let summary = run.err.lines().find_map(|line| line.strip_prefix("Campaign so far: ")).unwrap();
    assert!(earlier.contains(summary), "{summary}\n{earlier}");
    assert!(run.out.contains("2 simulated session(s)"), "{}", run.out);
    let new = fs::read_dir(desk.path("spring")).unwrap().map(|entry| entry.unwrap().path()).max().unwrap();
    let header = Session::open(&new).unwrap().header;
    assert_eq!((header.zero_deg.degrees(), header.site.as_deref()), (340.0, Some("Roof")));
}

#[test]
fn a_duration_without_a_unit_is_a_usage_error() {
    assert!(Desk::new().expect(2, "record simulated --duration 90").err.contains("90s"));
}

#[test]
fn a_sound_rig_passes_the_check() {
    let report = bench("wind = { speed_mps = 2.6, gustiness = 0 }")
        .expect(0, "check rig.toml --duration 1m --json")
        .json();
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.len() >= 10 && findings.iter().all(|finding| finding["grade"] == "pass"), "{report:#}");
}

#[test]
fn a_slow_and_coarse_head_that_keeps_moving_passes_the_check() {
    let desk = bench("head_deg_per_s = 1");
    let rig = fs::read_to_string(desk.path("rig.toml")).unwrap();
    fs::write(desk.path("rig.toml"), rig.replace("[-90, 90]", "[-90, 90], tolerance_deg = 6")).unwrap();
    assert!(desk.expect(0, "check rig.toml").out.contains("pass  head"));
}

#[test]
fn the_check_names_each_thing_that_is_wrong() {
    for (settings, item, words) in [
        (r#"fault = [{ kind = "copied_channels" }]"#, "card box", "identical"),
        (r#"fault = [{ kind = "card_unplugged" }]"#, "card box", "disconnected"),
        (r#"fault = [{ kind = "speaker_mute" }]"#, "burst", "no microphone"),
        (r#"fault = [{ kind = "speaker_unplugged" }]"#, "burst", "takes no sound"),
        (r#"fault = [{ kind = "dead_mic", prototype = "exposed", mic = 2 }]"#, "burst", "exposed mic 2"),
        (r#"fault = [{ kind = "swapped_prototypes" }]"#, "roles", "swapped"),
        (r#"fault = [{ kind = "anemometer_silent" }]"#, "wind", "no readings"),
        (r#"fault = [{ kind = "anemometer_garbled" }]"#, "wind", "valid"),
        (r#"fault = [{ kind = "head_unreachable" }]"#, "head", "does not answer"),
        (r#"fault = [{ kind = "head_stalled" }]"#, "head", "told to turn"),
        (r#"fault = [{ kind = "wall_clock_step", by_s = -1.7e9 }]"#, "date", "clock"),
        ("disk_mb = 20", "disk space", "planned"),
    ] {
        let out = bench(settings).expect(1, "check rig.toml --duration 1m").out;
        let line = out.lines().find(|line| line.starts_with(&format!("FAIL  {item}")));
        assert!(line.is_some_and(|line| line.contains(words)), "{settings}\n{out}");
    }
}

#[test]
fn a_failed_preflight_writes_nothing_unless_forced_and_then_is_logged() {
    let desk = bench(r#"fault = [{ kind = "swapped_prototypes" }]"#);
    assert!(desk.expect(1, "record rig.toml --out trip --duration 3s").err.contains("--force"));
    assert!(!desk.path("trip").exists());
    let verdict = desk.expect(3, "record rig.toml --out trip --duration 3s --force --json").json();
    assert!(verdict["forced"][0].as_str().unwrap().contains("swapped"));
}

#[test]
fn a_fault_that_cannot_be_injected_is_refused_with_what_it_lacks() {
    for (fault, words) in [
        (r#"kind = "drop", at = "3s""#, "`frames`"),
        (r#"kind = "overrun", at = "3s", frames = 5, card = "bx""#, "no card `bx`"),
        (r#"kind = "dead_mic", prototype = "exposed", mic = 3"#, "1 to 2"),
        (r#"kind = "speaker_stal""#, "speaker_stall"),
    ] {
        let err = bench(&format!("fault = [{{ {fault} }}]")).expect(1, "check rig.toml").err;
        assert!(err.contains(words), "{err}");
    }
}
