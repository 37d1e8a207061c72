//! Each fault, injected in the simulated rig: it is journaled, shown, and in the exclusion mask.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use windrig::session::{Ending, Event, Evidence, FaultKind, Reason, Session};
use windrig::stimulus::BurstNumber;

use crate::record::bench::{Trip, altered_bench, bench};
use crate::support::Desk;

#[track_caller]
fn expect_gap(trip: &Trip, evidence: Evidence, lost_frames: u64) {
    let [gap] = trip.gaps()[..] else { panic!("{:?}", trip.gaps()) };
    assert_eq!(gap.evidence, evidence);
    assert!(gap.lost_frames.0.abs_diff(lost_frames) as f64 <= 3.0 * gap.uncertainty_frames + 1.0, "{gap:?}");
    assert!(trip.run.err.contains("ALARM"), "{}", trip.run.err);
    trip.expect_every_frame_accounted_for();
}

#[test]
fn a_reported_overrun_becomes_a_gap_of_its_true_length() {
    let trip = Trip::with_fault(3, r#"kind = "overrun", at = "12s", frames = 30011"#);
    expect_gap(&trip, Evidence::Overrun, 30_011);
    assert_eq!(trip.faults(), [FaultKind::AudioLost]);
    trip.expect_excluded(Reason::LostAudio, 12.0, 12.625, 0.002);
}

#[test]
fn five_milliseconds_that_nothing_reports_are_found_from_the_timestamps() {
    let trip = Trip::with_fault(3, r#"kind = "drop", at = "12s", frames = 240"#);
    expect_gap(&trip, Evidence::Timestamps, 240);
    assert!(trip.gaps()[0].doubtful.unwrap().contains(trip.gaps()[0].frame));
}

#[test]
fn a_card_that_is_unplugged_or_stops_is_reopened_and_its_gap_kept() {
    for kind in ["card_unplugged", "card_stalled"] {
        let trip = Trip::with_fault(3, &format!(r#"kind = "{kind}", at = "9s", lasts = "7s""#));
        expect_gap(&trip, Evidence::Reopened, 336_020);
        assert_eq!(trip.faults(), [FaultKind::CardLost]);
        trip.expect_excluded(Reason::LostAudio, 9.0, 16.0, 0.005);
    }
}

#[test]
fn a_card_that_never_returns_leaves_a_gap_to_the_end() {
    let trip = Trip::with_fault(3, r#"kind = "card_unplugged", at = "20s""#);
    trip.expect_excluded(Reason::LostAudio, 20.0, 31.0, 3.0);
    trip.expect_every_frame_accounted_for();
}

#[test]
fn a_suspend_is_a_gap_and_the_trip_still_ends_on_time() {
    let trip = Trip::record(3, 120, r#"fault = [{ kind = "suspend", at = "17s", lasts = "90s" }]"#);
    assert_eq!(trip.faults()[0], FaultKind::Suspended);
    assert!(!trip.run.err.contains("close other programs"), "{}", trip.run.err);
    assert!(trip.run.out.contains("computer asleep (exposed and shielded)"), "{}", trip.run.out);
    expect_gap(&trip, Evidence::Overrun, 4_320_259);
    assert!(trip.session.recorded_span().unwrap().length().0 < 128.0);
}

#[test]
fn a_disk_that_stalls_for_ten_seconds_loses_nothing() {
    let trip = Trip::with_fault(0, r#"kind = "disk_stall", at = "8s", lasts = "10s""#);
    assert_eq!((trip.faults(), trip.gaps().len()), (vec![FaultKind::DiskSlow], 0));
    trip.expect_every_frame_accounted_for();
}

#[test]
fn a_disk_that_stalls_for_longer_than_the_queue_loses_a_counted_stretch() {
    let trip = Trip::record(3, 50, r#"fault = [{ kind = "disk_stall", at = "5s", lasts = "35s" }]"#);
    let [gap] = trip.gaps()[..] else { panic!("{:?}", trip.gaps()) };
    assert_eq!((gap.evidence, gap.uncertainty_frames), (Evidence::QueueFull, 0.0));
    trip.expect_excluded(Reason::LostAudio, 35.5, 39.8, 1.5);
    trip.expect_every_frame_accounted_for();
}

#[test]
fn a_disk_that_fills_ends_the_trip_with_its_closing_burst() {
    let desk = bench("disk_mb = 15");
    let run = desk.expect(3, "record rig.toml --out trip --duration 10m --force");
    let trip = Trip { session: Session::open(&desk.path("trip")).unwrap(), desk, run };
    assert_eq!(trip.session.ending(), Some(Ending::DiskFull));
    assert!(closing_burst_was_heard(&trip.session));
    assert!((10_000_000..14_000_000).contains(&(12 * trip.raw_frames())));
    trip.expect_every_frame_accounted_for();
}

#[test]
fn a_disk_that_fails_ends_the_trip_and_keeps_what_was_written() {
    let trip = Trip::with_fault(3, r#"kind = "disk_error", at = "12s""#);
    assert_eq!(trip.session.ending(), Some(Ending::WriteFailed));
    assert!((11..=12).contains(&(trip.raw_frames() / 48_000)));
    trip.desk.expect(0, "verify trip");
}

#[test]
fn audio_that_a_failing_disk_never_took_is_not_called_usable() {
    let faults =
        r#"fault = [{ kind = "disk_stall", at = "5s", lasts = "20s" }, { kind = "disk_error", at = "10s" }]"#;
    let verdict = Trip::record(3, 40, faults).desk.expect(3, "status trip --json").json();
    assert!(verdict["usable_s"].as_f64().unwrap() < 5.0, "{verdict}");
    let failure = verdict["faults"].as_array().unwrap().iter().find(|fault| fault["kind"] == "disk_failed");
    assert!(failure.unwrap()["cost_s"].as_f64().unwrap() > 18.0, "{verdict}");
}

#[test]
fn an_unfinished_copy_is_not_said_to_have_lost_nothing() {
    let trip = Trip::record(0, 12, "");
    let raw = std::fs::File::options().write(true).open(trip.desk.path("trip/raw/box-0001.wav")).unwrap();
    raw.set_len(5 * 48_000 * 12).unwrap();
    let verdict = trip.desk.expect(3, "status trip --json").json();
    assert!(verdict["usable_s"].as_f64().unwrap() < 5.0, "{verdict}");
    assert!(verdict["findings"].to_string().contains("unfinished copy"), "{verdict}");
}

#[test]
fn audio_goes_on_without_the_anemometer() {
    for kind in ["anemometer_unplugged", "anemometer_silent", "anemometer_garbled"] {
        let trip = Trip::with_fault(3, &format!(r#"kind = "{kind}", at = "8s", lasts = "5s""#));
        assert_eq!(trip.faults(), [FaultKind::AnemometerLost]);
        trip.expect_excluded(Reason::NoWindReading, 8.0, 13.0, 0.3);
        trip.expect_every_frame_accounted_for();
    }
}

#[test]
fn audio_goes_on_without_the_head_whose_angle_is_then_unknown() {
    let trip = Trip::with_fault(3, r#"kind = "head_unreachable", at = "3s", lasts = "5s""#);
    assert_eq!(trip.faults(), [FaultKind::HeadLost]);
    trip.expect_excluded(Reason::HeadUnknown, 3.0, 8.0, 1.5);
    trip.expect_every_frame_accounted_for();
}

#[test]
fn a_stalled_head_is_noticed_at_its_next_move() {
    let trip = Trip::with_fault(3, r#"kind = "head_stalled", at = "3s""#);
    assert_eq!(trip.faults()[0], FaultKind::HeadStalled);
    assert!(trip.excluded(Reason::HeadUnknown).iter().any(|span| span.contains(20.0)));
    trip.expect_every_frame_accounted_for();
}

#[test]
fn a_sleeping_speaker_is_excluded_from_the_last_burst_heard_to_the_next() {
    let trip = Trip::with_fault(3, r#"kind = "speaker_mute", at = "9s", lasts = "9s""#);
    assert_eq!(trip.faults(), [FaultKind::SpeakerSilent]);
    trip.expect_excluded(Reason::NoStimulus, 9.0, 18.2, 3.0);
}

#[test]
fn a_speaker_that_is_unplugged_or_stalls_goes_on_where_it_was() {
    for kind in ["speaker_unplugged", "speaker_stall"] {
        let trip = Trip::with_fault(3, &format!(r#"kind = "{kind}", at = "8s", lasts = "1500ms""#));
        assert_eq!((trip.faults(), trip.gaps().len()), (vec![FaultKind::PlaybackLost], 0));
        trip.expect_excluded(Reason::NoStimulus, 8.18, 9.68, 1.1);
        assert!(closing_burst_was_heard(&trip.session));
    }
}

#[test]
fn a_speaker_that_skips_is_not_taken_for_lost_audio() {
    let trip = Trip::with_fault(0, r#"kind = "speaker_skip", at = "8s", frames = 2400"#);
    assert!(trip.gaps().is_empty());
    trip.expect_every_frame_accounted_for();
}

#[test]
fn a_trip_ends_although_its_speaker_never_returns() {
    let trip = Trip::with_fault(3, r#"kind = "speaker_unplugged", at = "8s""#);
    assert_eq!(trip.session.ending(), Some(Ending::Completed));
    trip.expect_excluded(Reason::NoStimulus, 8.18, 31.0, 8.0);
}

#[test]
fn a_dead_microphone_is_named_and_only_it_is_excluded() {
    let trip =
        Trip::with_fault(3, r#"kind = "dead_mic", prototype = "exposed", mic = 2, at = "9s", lasts = "9s""#);
    assert_eq!(trip.faults(), [FaultKind::DeadMic]);
    assert!(trip.run.err.contains("exposed mic 2"));
    trip.expect_excluded(Reason::DeadMic, 9.0, 18.0, 3.0);
    let mask = windrig::assess::logged_exclusions(&trip.session, trip.session.recorded_span().unwrap());
    let dead = mask.iter().find(|row| row.reason == Reason::DeadMic).unwrap();
    assert_eq!((dead.prototype.as_deref(), dead.mic.unwrap().number()), (Some("exposed"), 2));
    let names_it = |event: &Event| matches!(event, Event::Fault { prototype, mic, .. } if (prototype, mic) == (&dead.prototype, &dead.mic));
    assert!(trip.events().any(names_it));
}

#[test]
fn swapped_roles_are_excluded_from_the_last_wind_that_was_right_to_the_next() {
    let swap = r#"fault = [{ kind = "swapped_prototypes", at = "30s", lasts = "25s" }]"#;
    for desk in [bench(swap), altered_bench(swap, r#"anemometer = { driver = "simulated" }"#, "")] {
        let trip = Trip::at(desk, 3, 65);
        assert_eq!(trip.faults(), [FaultKind::RolesSwapped]);
        assert!(trip.run.err.contains("so they are swapped"), "{}", trip.run.err);
        trip.expect_excluded(Reason::RolesSwapped, 22.0, 55.0, 4.0);
    }
}

#[test]
fn a_gale_on_the_shielded_prototype_is_a_swap_and_not_dead_microphones() {
    let desk =
        bench("wind = { speed_mps = 22, calm = '0s' }\nfault = [{ kind = 'swapped_prototypes', at = '9s' }]");
    assert_eq!(Trip::at(desk, 3, 25).faults(), [FaultKind::RolesSwapped]);
}

#[test]
fn neither_a_deaf_nor_a_quiet_nor_a_dead_design_is_taken_for_a_swap() {
    for (code, settings) in [
        (0, "prototype.exposed.gain_db = -35"),
        (0, "prototype.exposed = { wind_attenuation_db = 70, treble_corner_hz = 1000 }\nwind.speed_mps = 12"),
        (3, r#"fault = [{ kind = "dead_mic", prototype = "exposed", at = "3s" }]"#),
    ] {
        assert!(!Trip::record(code, 40, settings).faults().contains(&FaultKind::RolesSwapped), "{settings}");
    }
}

#[test]
fn a_card_that_comes_back_with_copied_channels_stays_lost_until_they_differ() {
    let faults = r#"fault = [{ kind = "card_unplugged", at = "9s", lasts = "2s" },
        { kind = "copied_channels", at = "10s", lasts = "8s" }]"#;
    let trip = Trip::record(3, 30, faults);
    assert!(trip.run.err.contains("identical"), "{}", trip.run.err);
    trip.expect_excluded(Reason::LostAudio, 9.0, 18.0, 1.2);
    trip.expect_every_frame_accounted_for();
}

#[test]
fn a_gale_is_not_taken_for_dead_microphones() {
    let desk = bench(r#"wind = { speed_mps = 22, calm = "0s" }"#);
    desk.expect(0, "record rig.toml --out trip --duration 20s");
}

#[test]
fn a_step_of_the_wall_clock_is_journaled_and_shifts_nothing() {
    let trip = Trip::with_fault(0, r#"kind = "wall_clock_step", at = "9s", by_s = -3600"#);
    let steps: Vec<_> = trip
        .events()
        .filter_map(
            |event| if let Event::WallClockStep { by_s } = event { Some(by_s.0.round()) } else { None },
        )
        .collect();
    assert_eq!(steps, [-3600.0]);
    trip.expect_every_frame_accounted_for();
}

#[test]
fn a_flat_battery_is_announced_and_loses_at_most_two_seconds() {
    let trip = Trip::record(1, 600, r#"battery = "90s""#);
    assert_eq!((trip.faults(), trip.session.ending()), (vec![FaultKind::BatteryLow], None));
    let recorded = trip.session.recorded_span().unwrap();
    let flat_at = windrig::sim::SimulatedHost::BOOTED.0 + 90.0;
    assert!(flat_at - recorded.start.0 - f64::from(trip.raw_frames()) / 48_000.0 <= 2.0);
}

#[test]
fn after_a_power_cut_every_command_reads_the_session_torn_lines_and_all() {
    let trip = Trip::with_fault(1, r#"kind = "power_cut", at = "12s""#);
    assert!(trip.raw_frames() >= 10 * 48_000);
    for log in ["events.jsonl", "wind.csv", "head.csv"] {
        std::fs::File::options()
            .append(true)
            .open(trip.desk.path("trip").join(log))
            .unwrap()
            .write_all(b"10")
            .unwrap();
    }
    assert!(trip.desk.run(["verify", "trip"]).out.contains("unsealed"));
    for command in ["status", "align", "report"] {
        let run = trip.desk.run([command, "trip"]);
        assert!([0, 3].contains(&run.code), "{command}: {}", run.err);
    }
}

fn closing_burst_was_heard(session: &Session) -> bool {
    (session.journal.iter()).any(|entry| {
        matches!(entry.event, Event::BurstHeard { number: BurstNumber::CLOSING, frame: Some(_), .. })
    })
}

/// A recorder in real time, which does not outlive its test.
struct Recorder(Child);

impl Recorder {
    fn start(desk: &Desk) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_windrig"));
        command.args(["record", "rig.toml", "--out", "trip"]).current_dir(desk.path(""));
        Self(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    fn wait_for_seconds(&mut self, desk: &Desk, seconds: u64) {
        while !desk
            .path("trip/raw/box-0001.wav")
            .metadata()
            .is_ok_and(|file| file.len() > seconds * 48_000 * 12)
        {
            assert_eq!(self.0.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn a_trip_outlives_its_terminal_refuses_a_second_recorder_and_ends_cleanly_on_sigterm() {
    let desk = bench("");
    let mut recorder = Recorder::start(&desk);
    recorder.wait_for_seconds(&desk, 1);
    drop((recorder.0.stdout.take(), recorder.0.stderr.take()));
    recorder.signal(Signal::HUP);
    recorder.wait_for_seconds(&desk, 2);
    assert_eq!(desk.expect(0, "status trip --json").json()["state"], "running");
    desk.expect(1, "record rig.toml --out trip --duration 3s --force");
    recorder.signal(Signal::TERM);
    assert_eq!(recorder.0.wait().unwrap().code(), Some(0));
    let session = Session::open(&desk.path("trip")).unwrap();
    assert!(session.ending() == Some(Ending::Operator) && closing_burst_was_heard(&session));
    desk.expect(0, "verify trip");
}

#[test]
fn a_trip_goes_on_when_its_folder_is_renamed() {
    let desk = bench("");
    let mut recorder = Recorder::start(&desk);
    recorder.wait_for_seconds(&desk, 1);
    std::fs::rename(desk.path("trip"), desk.path("roof")).unwrap();
    recorder.signal(Signal::TERM);
    assert_eq!(recorder.0.wait().unwrap().code(), Some(0));
    assert!(closing_burst_was_heard(&Session::open(&desk.path("roof")).unwrap()));
    assert!(!desk.expect(0, "verify roof").out.contains("unsealed"));
}

#[test]
fn channels_that_become_copies_during_the_trip_are_excluded() {
    let trip = Trip::with_fault(3, r#"kind = "copied_channels", at = "9s", lasts = "9s""#);
    assert!(trip.run.err.contains("exposed mic 2 has become a copy"), "{}", trip.run.err);
    assert_eq!(trip.faults(), [FaultKind::DeadMic; 3]);
}
