//! Mistakes in a profile, as the user hears of them.

use std::fs;

use windrig::profile::{HeadDriver, Profile};

use crate::support::Desk;

const PROFILE: &str = r#"name = "café"
[[card]]
name = "box"
device = "Box"
channels = 4
rate_hz = 48000
[[prototype]]
name = "inside"
role = "shielded"
card = "box"
channels = [1, 2]
[[prototype]]
name = "outside"
role = "exposed"
card = "box"
channels = [3, 4]
[playback]
level_dbfs = -26
"#;

#[test]
fn each_mistake_is_named_with_its_place() {
    let desk = Desk::new();
    for (right, wrong, words) in [
        ("level_dbfs", "levl_dbfs", &["line 18", "Did you mean `level_dbfs`"][..]),
        ("\"exposed\"", "\"Exposed\"", &["line 14", "Did you mean `exposed`"]),
        ("[3, 4]", "[0, 4]", &["counted from 1"]),
        ("[3, 4]", "[3, 5]", &["outside", "records only 4"]),
        ("[3, 4]", "[2, 3]", &["channel 2", "another prototype"]),
        ("[3, 4]", "[3, 4]\nmic_pairs = [[3, 4]]", &["counts microphones"]),
        ("[3, 4]", "[3, 4]\nmic_azimuth_deg = [0]", &["1 entries for 2"]),
        ("[3, 4]", "[3, 4]\nmic_dbfs_at_94_db = [-26]", &["1 entries for 2"]),
        ("[3, 4]", "[3, 4]\nmic_dbfs_at_94_db = [-26, 94]", &["has 94", "windrig calibrate"]),
        ("-26", "-26\n[simulation.prototype.foam]\ngain_db = 1", &["no prototype `foam`"]),
        ("\"outside\"", "\"Inside\"", &["more than one prototype"]),
        ("\"outside\"", "\"../outside\"", &["cannot name a file"]),
        ("-26", "-26\n[sync]\nevery = 30", &["with its unit"]),
        ("-26", "26", &["level_dbfs", "clip"]),
        ("-26", "-26\nstimulus = [\"absent.flac\"]", &["absent.flac"]),
        ("[playback]\nlevel_dbfs = -26", "", &["add a [playback]"]),
    ] {
        fs::write(desk.path("rig.toml"), PROFILE.replace(right, wrong)).unwrap();
        let said = desk.expect(1, "stimulus rig.toml --duration 5s --out out.wav").err;
        assert!(words.iter().all(|word| said.contains(word)), "{wrong}: {said}");
        assert!(!desk.path("out.wav").exists());
    }
}

#[test]
fn a_profile_saved_on_windows_is_the_same_profile() {
    let (desk, text) = (Desk::new(), PROFILE.replace('\n', "\r\n"));
    let marked = format!("\u{feff}{text}");
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let ansi = text.chars().map(|letter| letter as u8).collect();
    for bytes in [marked.into_bytes(), utf16, ansi] {
        fs::write(desk.path("rig.toml"), bytes).unwrap();
        assert_eq!(Profile::load(&desk.path("rig.toml")).unwrap(), Profile::parse(PROFILE).unwrap());
    }
}

#[test]
fn paths_are_relative_to_the_profile() {
    let desk = Desk::new();
    let head = "[head]\ndriver = 'command'\ncommand = ['./turn', 'a/b']\nlimits_deg = [-90, 90]";
    fs::write(desk.path("rig.toml"), format!("{PROFILE}stimulus = ['talk.wav']\n{head}")).unwrap();
    let profile = Profile::load(&desk.path("rig.toml")).unwrap();
    assert_eq!(profile.playback.unwrap().stimulus, [desk.path("talk.wav")]);
    let HeadDriver::Command(keys) = profile.head.unwrap().driver else { panic!("another driver") };
    assert_eq!(keys.command, [desk.path("./turn").to_str().unwrap(), "a/b"]);
}
