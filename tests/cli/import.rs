//! `import`: new sessions, additions, and failures that leave no trace.

mod tracks;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use chrono::TimeDelta;
use windrig::import::parse_utc;
use windrig::profile::{Profile, Role};
use windrig::session::{
    Entry, Event, Evidence, Gap, Header, Origin, Session, SessionWriter, checksums, segment_name,
};
use windrig::units::{Frames, HeadAngle, HostTime};

use crate::audio::{plain_wav, write_wav};
use crate::support::Desk;

const PROFILE: &str = "name = 'rig'
[[prototype]]\nname = 'exposed'\nrole = 'exposed'\nchannels = [2]
[[prototype]]\nname = 'shielded'\nrole = 'shielded'\nchannels = [1]
[playback]\n";
const WIND: &str = "time_s,speed_mps,wind_from_deg,head_deg\n0,1,10,0\n1,2,20,45\n2,3,30,45\n";

/// Has `rig.toml`, `wind.csv`, and the stereo takes `a.wav`, `b.wav` and `c.wav` of two seconds.
fn desk() -> Desk {
    let desk = Desk::new();
    fs::write(desk.path("rig.toml"), PROFILE).unwrap();
    fs::write(desk.path("wind.csv"), WIND).unwrap();
    for (name, level) in [("a.wav", 0.1), ("b.wav", 0.2), ("c.wav", 0.3)] {
        write_wav(&desk.path(name), 8000, 2, vec![level; 32_000]);
    }
    desk
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(contents(&path));
        }
        found.insert(path.clone(), fs::read(path).unwrap_or_default());
    }
    found
}

/// Opens the session `trip`, whose checksums must all hold.
fn open(desk: &Desk) -> Session {
    for (name, sum) in checksums::read(&desk.path("trip")).unwrap() {
        assert_eq!(
            checksums::of_file(&desk.path("trip").join(&name), &windrig::progress::Silent).unwrap(),
            sum,
            "{name}"
        );
    }
    Session::open(&desk.path("trip")).unwrap()
}

/// Each clock's prototypes and files, as `names: files`.
fn clocks(session: &Session) -> Vec<String> {
    let describe = |recording: windrig::session::Recording| {
        let names: Vec<_> = recording.prototypes.iter().map(|prototype| prototype.name.as_str()).collect();
        let files: Vec<_> =
            recording.parts.iter().map(|part| part.path.file_name().unwrap().to_str().unwrap()).collect();
        format!("{}: {}", names.join(" "), files.join(" "))
    };
    session.recordings().into_iter().map(describe).collect()
}

#[test]
fn a_new_session_holds_the_files_unchanged_and_all_that_was_said() {
    let desk = desk();
    desk.expect(
        0,
        "import trip --profile rig.toml --audio exposed=b.wav --audio shielded=a.wav --audio exposed=c.wav \
         --seed 7 --wind wind.csv --start 2024-05-17T12:30:00+02:00 --site roof --zero-deg -20",
    );
    let session = open(&desk);
    assert_eq!(clocks(&session), ["shielded: a.wav", "exposed: b.wav c.wav"]);
    assert_eq!(fs::read(desk.path("trip/raw/c.wav")).unwrap(), fs::read(desk.path("c.wav")).unwrap());
    assert_eq!(checksums::read(&session.folder).unwrap().len(), 8);
    assert_eq!((session.schedule().unwrap().seed.0, session.zero().degrees()), (7, 340.0));
    assert_eq!(session.header.started_utc, parse_utc("2024-05-17T10:30:00Z").ok());
    assert_eq!(session.header.site.as_deref(), Some("roof"));
    assert_eq!(session.wind.at(HostTime(0.5)).unwrap().speed.0, 1.5);
    assert_eq!(session.head_at(HostTime(1.5)), Some(HeadAngle(45.0)));
    let counted = Event::WindImported { counted_from: Some("shielded".into()) };
    assert!(session.journal.iter().any(|entry| entry.event == counted));
}

#[test]
fn a_file_is_stored_once_and_its_prototypes_share_a_clock() {
    let desk = desk();
    fs::copy(desk.path("a.wav"), desk.path("copy.wav")).unwrap();
    let run = desk.expect(0, "import trip --profile rig.toml --audio shielded=a.wav");
    assert!(run.out.contains("no bursts") && run.out.contains("No audio yet for exposed"), "{}", run.out);
    desk.expect(0, "import trip --audio exposed=copy.wav");
    assert_eq!(clocks(&open(&desk)), ["shielded exposed: a.wav"]);
    assert_eq!(contents(&desk.path("trip/raw")).len(), 1);
}

#[test]
fn files_of_one_name_from_two_recorders_are_both_kept() {
    let desk = desk();
    fs::create_dir(desk.path("card")).unwrap();
    fs::rename(desk.path("b.wav"), desk.path("card/A.WAV")).unwrap();
    desk.expect(0, "import trip --audio shielded=a.wav exposed=card/A.WAV");
    assert_eq!(clocks(&open(&desk)), ["shielded: a.wav", "exposed: import.1.A.WAV"]);
}

#[test]
fn without_a_profile_prototypes_can_be_added_one_by_one() {
    let desk = desk();
    desk.expect(0, "import trip --audio phone=a.wav");
    assert!(desk.expect(0, "import trip --audio recorder=b.wav").err.contains("no prototype is shielded"));
    desk.expect(0, "import trip --wind wind.csv");
    let session = open(&desk);
    let roles: Vec<_> = session.profile.prototypes.iter().map(|one| (one.role, one.channels.len())).collect();
    assert_eq!(roles, [(Role::Exposed, 2), (Role::Exposed, 2)]);
    assert_eq!(session.wind.readings().len(), 3);
}

#[test]
fn a_failed_import_changes_nothing() {
    let desk = desk();
    write_wav(&desk.path("mono.wav"), 8000, 1, vec![0.1; 800]);
    fs::write(desk.path("bad.csv"), WIND.replace("20", "seaward")).unwrap();
    fs::write(desk.path("utc.csv"), "utc,speed_mps,wind_from_deg\n2024-05-17 10:30:00,1,2\n").unwrap();
    desk.expect(0, "import trip --profile rig.toml --seed 7 --audio shielded=a.wav");
    let before = contents(&desk.path(""));
    for (line, words) in [
        ("new --profile rig.toml --audio exposed=mono.wav", "channel 2"),
        ("new --profile rig.toml --audio shielded=a.wav shielded=mono.wav", "cannot continue"),
        ("new --profile rig.toml --audio other=a.wav", "exposed, shielded"),
        ("new --audio a=a.wav b=a.wav", "--profile"),
        ("new --audio a=a.wav a=b.wav a=a.wav", "each part once"),
        ("new --audio a=a.wav --wind utc.csv", "--start"),
        ("new --audio a=a.wav --wind a.wav", "not a text file"),
        ("new --audio a=wind.csv", "not a sound file"),
        ("new --audio ../a=a.wav", "cannot name a file"),
        (". --audio a=a.wav", "never overwritten"),
        ("trip --audio phone=b.wav --wind bad.csv", "line 3"),
        ("trip --audio phone=b.wav shielded=a.wav", "each part once"),
        ("trip --audio exposd=b.wav", "Did you mean `exposed`"),
        ("trip --audio exposed=b.wav --seed 8", "seed 7"),
        ("trip --audio exposed=b.wav --zero-deg 5", "corrections.toml"),
    ] {
        let said = desk.expect(1, &format!("import {line}")).err;
        assert!(said.contains(words), "{line}: {said}");
        assert!(contents(&desk.path("")) == before, "{line} left a trace");
    }
}

#[test]
fn an_import_that_is_repeated_adds_nothing_but_mends_a_damaged_copy() {
    let desk = desk();
    for line in ["import trip --audio shielded=a.wav", "import trip --audio exposed=b.wav --wind wind.csv"] {
        desk.expect(0, line);
        let before = contents(&desk.path("trip"));
        assert!(desk.expect(0, line).err.contains("nothing was added"));
        assert!(contents(&desk.path("trip")) == before);
    }
    fs::write(desk.path("other.csv"), WIND.replace("20", "21")).unwrap();
    assert!(desk.expect(1, "import trip --wind other.csv").err.contains("never replaced"));
    write_wav(&desk.path("trip/raw/b.wav"), 8000, 2, vec![0.9; 32_000]);
    desk.expect(0, "import trip --audio exposed=b.wav");
    desk.expect(0, "verify trip");
}

#[test]
fn adding_to_a_session_does_not_hide_earlier_damage() {
    let desk = desk();
    desk.expect(0, "import trip --audio shielded=a.wav --wind wind.csv");
    fs::write(desk.path("trip/wind.csv"), "host_s,speed_mps,wind_from_deg,status\n").unwrap();
    assert!(desk.expect(1, "import trip --audio exposed=b.wav").err.contains("checksum"));
}

#[test]
fn only_a_header_that_overstates_means_lost_audio() {
    for (stated, code, words) in [(32_000, 3, "1.0 s less"), (8000, 0, "0.5 s more")] {
        let desk = Desk::new();
        fs::write(desk.path("take.wav"), plain_wav(stated, &[7; 16_000])).unwrap();
        let run = desk.expect(code, "import trip --audio exposed=take.wav --json");
        assert!(run.err.contains(words), "{}", run.err);
        assert_eq!(run.json()["audio"][0]["duration_s"], 1.0);
    }
}

#[test]
fn readings_too_far_apart_to_interpolate_get_a_warning() {
    let desk = desk();
    fs::write(desk.path("slow.csv"), "time_s,speed_mps,wind_from_deg\n0,1,10\n10,2,20\n").unwrap();
    let run = desk.expect(0, "import trip --audio shielded=a.wav --wind slow.csv --json");
    assert!(run.err.contains("more than 2.0 s apart"), "{}", run.err);
    assert_eq!(run.json()["wind"]["covered_s"], 0.0);
}

/// A card's first sample is at host time 500, 10:30 UTC. It loses five seconds after its second one.
fn record(desk: &Desk) -> SessionWriter {
    let card = "[[card]]\nname = 'box'\ndevice = 'Box'\nchannels = 2\nrate_hz = 48000";
    let profile = Profile::parse(&format!("{}{card}", PROFILE.replace("[2]", "[2]\ncard = 'box'"))).unwrap();
    let mut writer =
        SessionWriter::create(&desk.path("trip"), &Header::new(Origin::Recorded, profile), None).unwrap();
    fs::copy(desk.path("c.wav"), desk.path("trip/raw").join(segment_name("box", 1))).unwrap();
    let gap = Gap {
        card: "box".into(),
        frame: Frames(96_000),
        doubtful: None,
        lost_frames: Frames(240_000),
        uncertainty_frames: 0.0,
        evidence: Evidence::Reopened,
    };
    writer.journal(&Entry { host_s: HostTime(502.0), event: Event::Gap(gap) });
    for (captured, elapsed) in [(1, 1), (3, 8), (4, 9)] {
        let utc = parse_utc("2024-05-17T10:30:00Z").unwrap() + TimeDelta::seconds(elapsed);
        let event = Event::Clock { card: "box".into(), frame: Frames(captured * 48_000), utc };
        writer.journal(&Entry { host_s: HostTime(500.0 + elapsed as f64), event });
    }
    writer.sync().unwrap();
    writer
}

#[test]
fn a_recorded_session_takes_a_prototype_and_wind_in_its_host_time() {
    for rows in ["time_s\n1,2,0.5\n1,2,8.5", "utc\n1,2,2024-05-17 10:30:00.5\n1,2,2024-05-17 10:30:08.5"] {
        let desk = desk();
        fs::write(desk.path("wind.csv"), format!("speed_mps,wind_from_deg,{rows}")).unwrap();
        fs::rename(desk.path("a.wav"), desk.path("box-0002.wav")).unwrap();
        let line = "import trip --audio shielded=box-0002.wav --wind wind.csv";
        let recorder = record(&desk);
        assert!(desk.expect(1, line).err.contains("being recorded"));
        drop(recorder);
        assert!(desk.expect(1, "import trip --audio exposed=b.wav").err.contains("card `box`"));
        desk.expect(0, line);
        let session = open(&desk);
        assert_eq!(clocks(&session), ["exposed: box-0001.wav", "shielded: import.1.box-0002.wav"]);
        assert_eq!(
            session.wind.readings().iter().map(|reading| reading.0.0).collect::<Vec<_>>(),
            [500.5, 508.5]
        );
    }
}

#[test]
fn samples_that_are_not_numbers_are_pointed_out() {
    let desk = Desk::new();
    let samples = (0..16_000).map(|n| if n == 12_000 { f32::NAN } else { 0.1 });
    crate::audio::write_wav(&desk.path("a.wav"), 8000, 1, samples);
    let warning = desk.expect(0, "import trip --audio exposed=a.wav").err;
    assert!(warning.contains("a.wav is damaged: at 1.5 s"), "{warning}");
}
