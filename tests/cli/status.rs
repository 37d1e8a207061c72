//! `status`, `verify`, and putting mistakes right in `corrections.toml`.

use std::fs;

use serde_json::Value;

use crate::support::Desk;

/// The simulated rig with two microphones a prototype, which is quick to record.
const SMALL_RIG: &str = r#"
name = "small"
card = [{ name = "box", device = "simulated", channels = 4, rate_hz = 48000 }]
prototype = [
    { name = "shielded", role = "shielded", card = "box", channels = [1, 2] },
    { name = "exposed", role = "exposed", card = "box", channels = [3, 4], mic_azimuth_deg = [0, 90] },
]
playback = { device = "simulated" }
sync = { every = "15s", seed = 7 }
anemometer = { driver = "simulated" }
head = { driver = "simulated", limits_deg = [-180, 180] }
motion = { plan = "steps", angles_deg = [0, 60], dwell = "10s", settle = "1s" }

[simulation]
seed = 1
"#;

/// A desk with `rig.toml`: the small rig, with `more` at the end of its `[simulation]`.
pub fn desk_with_rig(more: &str) -> Desk {
    let desk = Desk::new();
    fs::write(desk.path("rig.toml"), SMALL_RIG.to_owned() + more).unwrap();
    desk
}

/// The same, with a minute's session in `trip`, whose recording ends with `code`.
pub fn desk_with_trip(more: &str, code: i32) -> Desk {
    let desk = desk_with_rig(more);
    desk.expect(code, "record rig.toml --out trip --duration 1m");
    desk
}

pub fn correct(desk: &Desk, corrections: &str) {
    fs::write(desk.path("trip/corrections.toml"), corrections).unwrap();
}

fn status(desk: &Desk) -> Value {
    desk.expect(0, "status trip --json").json()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn seconds_by_sector(verdict: &Value) -> Vec<f64> {
    let bins: Vec<Vec<f64>> = serde_json::from_value(verdict["coverage"]["seconds"].clone()).unwrap();
    (0..bins[0].len()).map(|sector| bins.iter().map(|bin| bin[sector]).sum()).collect()
}

/// A column of the aligned wind table, in the rows that have it.
fn aligned_wind(desk: &Desk, column: &str) -> Vec<f64> {
    desk.expect(0, "align trip");
    let mut table = csv::Reader::from_path(desk.path("trip/aligned/wind.csv")).unwrap();
    let index = table.headers().unwrap().iter().position(|name| name == column).unwrap();
    table.records().filter_map(|row| row.unwrap()[index].parse().ok()).collect()
}

#[test]
fn the_journal_alone_gives_nearly_the_figures_of_the_report_and_once_aligned_the_same() {
    let desk = desk_with_trip("", 0);
    correct(&desk, "[[exclude]]\nstart_s = 25\nend_s = 35\n");
    let before = status(&desk);
    let report = desk.expect(0, "report trip --json").json();
    assert_eq!((&before["state"], &before["aligned"]), (&"ended".into(), &false.into()));
    for figure in ["recorded_s", "usable_s", "calm_s"] {
        assert!((number(&before[figure]) - number(&report[figure])).abs() < 1.5, "{before}\n{report}");
    }
    assert_eq!(status(&desk), report["sessions"][0]);
}

#[test]
fn each_fault_is_shown_with_its_cost_before_and_after_aligning() {
    let faults = r#"fault = [
        { kind = "card_unplugged", at = "8s", lasts = "3s" },
        { kind = "anemometer_silent", at = "33s", lasts = "6s" },
    ]"#;
    let desk = desk_with_trip(faults, 3);
    for _ in 0..2 {
        let verdict = desk.expect(3, "status trip --json").json();
        let cost = |kind: &str| {
            let faults = verdict["faults"].as_array().unwrap().iter();
            faults.filter(|fault| fault["kind"] == kind).map(|fault| number(&fault["cost_s"])).sum::<f64>()
        };
        assert!((2.9..4.5).contains(&cost("card_lost")), "{verdict}");
        assert!((5.5..7.0).contains(&cost("anemometer_lost")), "{verdict}");
        desk.expect(3, "align trip");
    }
}

#[test]
fn a_campaign_adds_up_its_sessions() {
    let desk = desk_with_rig("");
    desk.expect(0, "record rig.toml --out all/one --duration 15s");
    desk.expect(0, "record rig.toml --out all/two --duration 15s");
    let both = desk.expect(0, "status all/one --campaign all --json").json();
    let covered = |verdict: &Value| seconds_by_sector(verdict).iter().sum::<f64>();
    assert!(covered(&both) > 3.0 && (covered(&both["campaign"]) - 2.0 * covered(&both)).abs() < 0.5);
    assert_eq!(desk.expect(0, "status all --json").json()["campaign"], both["campaign"]);
    assert!(desk.expect(1, "status --campaign nowhere").err.contains("no folder nowhere"));
}

#[test]
fn following_a_running_trip_ends_with_its_verdict() {
    let desk = desk_with_rig("paced = true");
    std::thread::scope(|scope| {
        let recorder = scope.spawn(|| desk.expect(0, "record rig.toml --out trip --duration 4s"));
        while !desk.path("trip/raw").exists() && !recorder.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        assert_eq!(desk.expect(0, "status trip --follow --json").json()["ending"], "completed");
    });
}

#[test]
fn verify_names_what_is_damaged_or_missing() {
    let desk = desk_with_rig("");
    desk.expect(0, "record rig.toml --out trip --duration 5s");
    assert_eq!(desk.expect(0, "verify trip --json").json()["sessions"][0]["unsealed"], serde_json::json!([]));
    let segment = desk.path("trip/raw/box-0001.wav");
    let mut bytes = fs::read(&segment).unwrap();
    bytes[100_000] ^= 1;
    fs::remove_file(&segment).unwrap();
    fs::write(&segment, bytes).unwrap();
    fs::remove_file(desk.path("trip/session.toml")).unwrap();
    let told = desk.expect(3, "verify trip").out;
    assert!(told.contains("damaged   raw/box-0001.wav") && told.contains("missing   session.toml"), "{told}");
    fs::remove_file(desk.path("trip/SHA256SUMS")).unwrap();
    assert!(desk.expect(3, "verify trip").out.contains("missing   SHA256SUMS"));
    assert!(desk.expect(1, "verify nowhere").err.contains("not a session"));
}

#[test]
fn a_list_of_checksums_that_was_cut_short_or_left_behind_proves_nothing() {
    let desk = desk_with_rig("");
    desk.expect(0, "record rig.toml --out trip --duration 8s");
    let drop_last_line = |name: &str| {
        let text = fs::read_to_string(desk.path(name)).unwrap();
        fs::write(desk.path(name), text.trim_end().rsplit_once('\n').unwrap().0.to_owned() + "\n").unwrap();
    };
    drop_last_line("trip/SHA256SUMS");
    assert!(desk.expect(3, "verify trip").out.contains("damaged   SHA256SUMS"));
    drop_last_line("trip/events.jsonl");
    fs::remove_file(desk.path("trip/SHA256SUMS")).unwrap();
    assert!(desk.expect(3, "verify trip").out.contains("missing   SHA256SUMS"));
}

#[test]
fn after_a_power_cut_the_open_files_are_unsealed_and_damaged_only_if_too_short() {
    let desk = desk_with_rig(r#"fault = [{ kind = "power_cut", at = "6s" }]"#);
    desk.run("record rig.toml --out trip --duration 20s".split(' '));
    assert!(desk.expect(0, "verify trip").out.contains("unsealed  raw/box-0001.wav"));
    assert_eq!(desk.expect(3, "status trip --json").json()["state"], "cut_short");

    let raw = fs::File::options().write(true).open(desk.path("trip/raw/box-0001.wav")).unwrap();
    raw.set_len(500_000).unwrap();
    assert!(desk.expect(3, "verify trip").out.contains("damaged   raw/box-0001.wav"));
    assert!(desk.expect(3, "status trip").out.contains("unfinished copy"));
}

#[test]
fn corrections_under_a_slightly_wrong_name_are_not_ignored_in_silence() {
    let desk = desk_with_rig("");
    desk.expect(0, "record rig.toml --out trip --duration 3s");
    fs::write(desk.path("trip/corrections.toml.txt"), "zero_deg = 90").unwrap();
    assert!(desk.expect(0, "status trip").out.contains("corrections.toml.txt is not read"));
}

#[test]
fn a_corrected_zero_turns_the_coverage_and_the_microphones_angles() {
    let desk = desk_with_trip("", 0);
    let angles = aligned_wind(&desk, "mic1_angle_deg");
    let mut sectors = seconds_by_sector(&status(&desk));
    correct(&desk, "zero_deg = 90");
    let turned = aligned_wind(&desk, "mic1_angle_deg");
    assert!(angles.iter().zip(turned).all(|(old, new)| ((old - new).rem_euclid(360.0) - 90.0).abs() < 0.05));
    sectors.rotate_left(3);
    assert!(sectors.iter().zip(seconds_by_sector(&status(&desk))).all(|(old, new)| (old - new).abs() < 0.3));
}

#[test]
fn a_corrected_wind_unit_scales_the_speeds_and_leaves_the_raw_data_intact() {
    let desk = desk_with_trip("", 0);
    let (speeds, calm) = (aligned_wind(&desk, "speed_mps"), number(&status(&desk)["calm_s"]));
    correct(&desk, "wind_unit = \"km/h\"");
    assert!(number(&status(&desk)["calm_s"]) > calm + 3.0);
    assert!(
        speeds.iter().zip(aligned_wind(&desk, "speed_mps")).all(|(old, new)| (old / 3.6 - new).abs() < 1e-3)
    );
    desk.expect(0, "verify trip");
}

#[test]
fn an_excluded_stretch_reaches_the_mask_and_a_mistyped_one_is_explained() {
    let desk = desk_with_trip("", 0);
    correct(
        &desk,
        "[[exclude]]\nstart_s = 2\nend_s = \"0:06.5\"\nprototype = \"exposed\"\nmic = 2\nnote = \"a fly\"\n",
    );
    desk.expect(0, "align trip");
    let mask = fs::read_to_string(desk.path("trip/aligned/exclusions.csv")).unwrap();
    assert!(mask.contains("2.0,6.5,exposed,2,operator"), "{mask}");
    assert!(desk.expect(0, "status trip").out.contains("at 0:02  a fly"));
    correct(&desk, "[[exclude]]\nstart = 2\nend_s = 6.5\n");
    let told = desk.expect(1, "status trip").err;
    assert!(
        told.contains("corrections.toml") && told.contains("line 2") && told.contains("`start_s`"),
        "{told}"
    );
}

#[test]
fn a_correction_that_cannot_be_meant_is_refused_with_its_remedy() {
    let desk = desk_with_rig("");
    desk.expect(0, "record rig.toml --out trip --duration 3s");
    for (typed, remedy) in [
        ("[prototype.exposed]\nrole = 'shielded'", "add `[prototype.shielded]`"),
        ("[[prototype]]\nname = 'exposed'", "`[prototype.NAME]`"),
        ("[exclude]\nstart_s = 1\nend_s = 2", "`[[exclude]]`"),
        ("[[exclude]]\nstart_s = '0:75'\nend_s = 99", "a time in quotes"),
        ("[[exclude]]\nstart_s = 0:10\nend_s = 99", "colons in quotes"),
        ("[[exclude]]\nstart_s = 1\nend_s = 2\nzero_deg = 90", "above the first heading"),
        ("zero_deg = 2120", "from -360 to 360"),
    ] {
        correct(&desk, typed);
        let told = desk.expect(1, "status trip").err;
        assert!(told.contains(remedy), "{told}");
    }
}

#[test]
fn a_copy_with_a_damaged_log_is_named_and_gives_way_to_the_whole_session() {
    let desk = desk_with_rig("");
    desk.expect(0, "record rig.toml --out all/trip --duration 15s");
    let copy = std::process::Command::new("cp")
        .args(["-r", "trip", "backup"])
        .current_dir(desk.path("all"))
        .status();
    assert!(copy.unwrap().success());
    fs::File::options().write(true).open(desk.path("all/backup/wind.csv")).unwrap().set_len(200).unwrap();
    assert!(desk.expect(3, "status all/backup").out.contains("wind.csv is damaged"));
    assert!(desk.expect(3, "align all/backup").out.contains("wind.csv is damaged"));
    assert!(desk.expect(0, "status all").out.contains("backup is a copy of trip"));

    fs::write(desk.path("all/backup/corrections.toml"), "zero_deg = 9 0").unwrap();
    assert!(desk.expect(3, "status all").out.contains("`windrig status backup` says why"));
}
