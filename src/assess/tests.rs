//! Verdicts on sessions whose journals are written line by line.

use std::path::Path;

use chrono::DateTime;

use super::*;
use crate::profile::Profile;
use crate::session::{Ending, Event, Origin, Reason, Session};
use crate::session::{Entry, Evidence, FaultKind, Gap, Header, SessionWriter, Subject, names};
use crate::stimulus::BurstNumber;
use crate::units::Seconds;
use crate::units::{Frames, HostTime, Mic, Speed};
use crate::wind::Coverage;
use crate::wind::Wind;

const RIG: &str = r#"
name = "bench"
card = [{ name = "box", device = "Box", channels = 4, rate_hz = 48000 }]
prototype = [
    { name = "shielded", role = "shielded", card = "box", channels = [1, 2] },
    { name = "exposed", role = "exposed", card = "box", channels = [3, 4] },
]
playback = { device = "Speaker" }
sync = { every = "50s", seed = 1 }
"#;
/// The host time of burst 0.
const ORIGIN: f64 = 5000.0;

/// A trip of 100 s with bursts at 0 and 50 s. The wind is calm up to 40 s, and then 3.5 m/s.
fn trip(folder: &Path, simulated: bool, events: Vec<(f64, Event)>) -> SessionWriter {
    let header = Header { simulated, ..Header::new(Origin::Recorded, Profile::parse(RIG).unwrap()) };
    let mut writer = SessionWriter::create(folder, &header, None).unwrap();
    let clock = || Event::Clock { card: "box".into(), frame: Frames(0), utc: DateTime::UNIX_EPOCH };
    let burst = |number| Event::BurstPlayed { number: BurstNumber(number), position: Frames(0) };
    for (time, event) in
        [(-1.0, clock()), (0.0, burst(0)), (50.0, burst(1)), (100.0, clock())].into_iter().chain(events)
    {
        writer.journal(&Entry { host_s: HostTime(ORIGIN + time), event });
    }
    for second in -1..=100 {
        let speed = Speed(if second <= 40 { 0.375 } else { 3.5 });
        writer.wind(HostTime(ORIGIN + f64::from(second)), Wind::checked(speed, Some(90.0)), None);
    }
    writer.sync().unwrap();
    std::fs::write(folder.join(names::RAW).join("box-0001.wav"), [0; 2048]).unwrap();
    writer
}

fn verdict_after(mut events: Vec<(f64, Event)>, corrections: &str) -> Verdict {
    let folder = tempfile::tempdir().unwrap();
    events.push((100.0, Event::Ended { reason: Ending::Completed }));
    trip(folder.path(), false, events);
    std::fs::write(folder.path().join(names::CORRECTIONS), corrections).unwrap();
    Verdict::of(&Session::open(folder.path()).unwrap()).unwrap()
}

fn gap(seconds: u64) -> Event {
    let (frame, lost_frames, evidence) = (Frames(0), Frames(48_000 * seconds), Evidence::Overrun);
    Event::Gap(Gap {
        card: "box".into(),
        frame,
        doubtful: None,
        lost_frames,
        uncertainty_frames: 0.0,
        evidence,
    })
}

fn fault(kind: FaultKind, device: Option<&str>) -> Event {
    Event::Fault {
        kind,
        device: device.map(str::to_owned),
        prototype: None,
        mic: None,
        message: String::new(),
    }
}

/// The bench's sessions are never sealed, which is a finding of its own.
fn kinds(verdict: &Verdict) -> Vec<&'static str> {
    verdict.findings.iter().map(Finding::kind).filter(|&kind| kind != "no_checksums").collect()
}

fn covered(coverage: &Coverage) -> f64 {
    coverage.grid().cells().map(|cell| coverage.seconds(cell).0).sum()
}

#[test]
fn bursts_are_neither_usable_nor_calm_nor_covered() {
    let verdict = verdict_after(Vec::new(), "");
    assert_eq!((verdict.tally.recorded_s.0, verdict.tally.usable_s.0), (100.0, 98.0));
    assert!((verdict.tally.calm_s.0 - 39.2).abs() < 1e-9);
    assert!((covered(&verdict.coverage) - 58.8).abs() < 0.5);
    assert!(!verdict.lost_data);
}

#[test]
fn the_users_exclusions_count_from_burst_zero() {
    let verdict = verdict_after(Vec::new(), "[[exclude]]\nstart_s = 30\nend_s = 60\nnote = \"tram\"");
    assert_eq!((verdict.tally.usable_s.0, verdict.tally.calm_s.0), (69.0, 29.0));
    assert_eq!(verdict.notes, [Note { time_s: Seconds(30.0), text: "tram".into() }]);
    assert_eq!(kinds(&verdict), ["little_calm"]);
}

#[test]
fn an_exclusion_past_the_end_is_pointed_out() {
    let verdict = verdict_after(Vec::new(), "[[exclude]]\nstart_s = 300\nend_s = 310");
    assert!(verdict.corrected && kinds(&verdict) == ["unused_correction"]);
}

#[test]
fn bursts_that_come_late_do_not_move_time_zero() {
    let heard = |number| Event::BurstHeard {
        number: BurstNumber(number),
        card: "box".into(),
        frame: Some(Frames(0)),
        mics: Vec::new(),
    };
    let verdict = verdict_after(vec![(0.25, heard(0)), (54.0, heard(1))], "");
    assert_eq!(verdict.tally.recorded_s.0, 99.75);
}

#[test]
fn each_loss_is_charged_to_its_own_fault_and_none_goes_unlisted() {
    let dropped = |time: f64, seconds: u64| {
        let over = Event::Recovered {
            kind: FaultKind::AudioLost,
            device: Some("box".into()),
            prototype: None,
            mic: None,
        };
        vec![
            (time, fault(FaultKind::AudioLost, Some("box"))),
            (time, gap(seconds)),
            (time + seconds as f64, over),
        ]
    };
    let verdict = verdict_after([dropped(10.0, 2), dropped(12.5, 1), vec![(70.0, gap(5))]].concat(), "");
    assert_eq!(verdict.faults.iter().map(|fault| fault.cost_s.0).collect::<Vec<_>>(), [2.0, 1.0, 5.0]);
    assert!(verdict.lost_data && verdict.tally.usable_s.0 == 90.0);
}

#[test]
fn a_card_that_is_still_away_is_already_a_loss() {
    let folder = tempfile::tempdir().unwrap();
    let _recorder = trip(folder.path(), false, vec![(80.0, fault(FaultKind::CardLost, Some("box")))]);
    let verdict = Verdict::of(&Session::open(folder.path()).unwrap()).unwrap();
    assert_eq!((verdict.faults[0].cost_s.0, verdict.tally.usable_s.0, verdict.lost_data), (20.0, 78.0, true));
}

#[test]
fn a_dead_microphone_is_a_loss_but_leaves_the_others_usable() {
    let dead = |prototype: &str, index| {
        let (prototype, mic) = (Some(prototype.into()), Some(Mic::from_index(index)));
        Event::Exclude(Subject { reason: Reason::DeadMic, prototype, mic })
    };
    let mut events =
        vec![(60.0, dead("exposed", 0)), (60.0, fault(FaultKind::DeadMic, Some("exposed mic 1")))];
    let verdict = verdict_after(events.clone(), "");
    assert_eq!((verdict.tally.usable_s.0, verdict.faults[0].cost_s.0, verdict.lost_data), (98.0, 40.0, true));
    events.push((90.0, dead("shielded", 1)));
    assert_eq!(verdict_after(events, "").tally.usable_s.0, 88.0);
}

#[test]
fn a_session_without_an_ending_runs_for_as_long_as_its_recorder_lives() {
    let folder = tempfile::tempdir().unwrap();
    let recorder = trip(folder.path(), false, Vec::new());
    let verdict = || Verdict::of(&Session::open(folder.path()).unwrap()).unwrap();
    assert_eq!((verdict().state, verdict().lost_data), (State::Running, false));
    drop(recorder);
    assert_eq!((verdict().state, verdict().lost_data), (State::CutShort, true));
}

#[test]
fn neither_the_position_nor_a_control_character_is_shown() {
    let position =
        Event::Position { latitude_deg: 61.4981, longitude_deg: 23.761, altitude_m: None, utc: None };
    let verdict = verdict_after(vec![(5.0, position), (6.0, Event::Note { text: "\x1b[2Jrain".into() })], "");
    let shown = verdict.to_string() + &serde_json::to_string(&verdict).unwrap();
    assert!(shown.contains("rain") && !shown.contains('\x1b') && !shown.contains("61.49"));
}

#[test]
fn a_campaign_counts_neither_a_copy_nor_a_simulated_trip_among_real_ones() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    for (name, simulated) in [("a", false), ("b", false), ("copy", false), ("trial", true)] {
        trip(&path(name), simulated, Vec::new());
    }
    std::fs::copy(path("a").join(names::HEADER), path("copy").join(names::HEADER)).unwrap();
    let (campaign, profile) = (Campaign::open(folder.path()).unwrap(), Profile::parse(RIG).unwrap());
    let seconds = |simulated| covered(&campaign.coverage(&profile, simulated).unwrap());
    assert!(seconds(true) > 50.0 && (seconds(false) - 2.0 * seconds(true)).abs() < 1e-6);
    assert_eq!(campaign.left_out, ["copy is a copy of a"]);
}

#[test]
fn a_recorder_that_has_stopped_writing_is_pointed_out() {
    let folder = tempfile::tempdir().unwrap();
    let _recorder = trip(folder.path(), false, Vec::new());
    let is_pointed_out = || {
        let verdict = Verdict::of(&Session::open(folder.path()).unwrap()).unwrap();
        kinds(&verdict).contains(&"recorder_stalled")
    };
    let date_logs = |time| {
        for name in [names::JOURNAL, names::WIND, names::HEAD] {
            std::fs::File::open(folder.path().join(name)).unwrap().set_modified(time).unwrap();
        }
    };
    let (now, minute) = (std::time::SystemTime::now(), std::time::Duration::from_secs(60));
    date_logs(now + minute);
    assert!(!is_pointed_out());
    date_logs(now - minute);
    assert!(is_pointed_out());
}

#[test]
fn a_swap_that_the_recorder_noticed_is_a_loss_until_the_roles_are_stated() {
    let events = vec![
        (60.0, Event::Exclude(Reason::RolesSwapped.into())),
        (60.0, fault(FaultKind::RolesSwapped, None)),
    ];
    let verdict = verdict_after(events.clone(), "");
    assert_eq!(
        (kinds(&verdict), verdict.tally.usable_s.0, verdict.lost_data),
        (vec!["roles_swapped"], 58.0, true)
    );
    let corrected = verdict_after(events, "[[swap]]\nstart_s = 62");
    assert_eq!((kinds(&corrected), corrected.tally.usable_s.0, corrected.lost_data), (vec![], 98.0, false));
}

#[test]
fn a_fault_that_spoilt_nothing_is_only_a_warning() {
    let verdict = verdict_after(vec![(60.0, fault(FaultKind::BatteryLow, None))], "");
    assert_eq!((kinds(&verdict), verdict.lost_data), (vec!["battery_low"], false));
}
