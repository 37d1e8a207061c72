//! Heads and motion plans, through `windrig record`.

use std::os::unix::fs::PermissionsExt;

use crate::support::Desk;

const RIG: &str = r#"
name = "bench"
card = [{ name = "box", device = "simulated", channels = 2, rate_hz = 48000 }]
prototype = [
    { name = "shielded", role = "shielded", card = "box", channels = [1] },
    { name = "exposed", role = "exposed", card = "box", channels = [2] },
]
playback.device = "simulated"
sync.seed = 1
anemometer.driver = "simulated"
simulation = { seed = 1, wind = { from_deg = 100, veer_deg = 0, speed_mps = 3.5, gustiness = 0.02, blows = "1h" } }
"#;

fn desk_with(tables: &str) -> Desk {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("rig")).unwrap();
    std::fs::write(desk.path("rig/rig.toml"), format!("{RIG}{tables}")).unwrap();
    desk
}

/// The target of each move in the journal.
fn moves(desk: &Desk, session: &str) -> Vec<f64> {
    let journal = std::fs::read_to_string(desk.path(session).join("events.jsonl")).unwrap();
    let entries = journal.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    entries.filter_map(|entry| entry["to_deg"].as_f64()).collect()
}

#[test]
fn force_does_not_lift_a_cable_limit() {
    let desk = desk_with(
        "head = { driver = 'simulated', limits_deg = [-90, 90] }\nmotion = { plan = 'steps', angles_deg = [0, 120] }",
    );
    assert!(
        desk.expect(1, "record rig/rig.toml --out trip --duration 5s --force").err.contains("cable limits")
    );
    assert!(!desk.path("trip").exists());
}

#[test]
fn track_holds_its_angle_to_the_wind_by_the_zero_given_on_site_and_unwinds() {
    let desk = desk_with(
        "head = { driver = 'simulated', limits_deg = [-180, 180] }\nmotion = { plan = 'track', angles_deg = [30] }",
    );
    desk.expect(0, "record rig/rig.toml --out trip --duration 30s --zero-deg 10");
    let moves = moves(&desk, "trip");
    assert!(matches!(moves[..], [held, 0.0] if (held - 60.0).abs() <= 3.0), "{moves:?}");
}

#[test]
fn a_campaigns_second_trip_covers_what_the_first_did_not() {
    let desk = desk_with(
        "head = { driver = 'simulated', limits_deg = [-180, 180] }\nmotion.plan = 'cover'\n\
         coverage = { sector_deg = 90, speed_edges_mps = [3, 4], per_cell = '10s' }",
    );
    desk.expect(0, "record rig/rig.toml --out roof/first --duration 20s");
    desk.expect(0, "record rig/rig.toml --out roof/second --duration 20s --campaign roof");
    let (first, second) = (moves(&desk, "roof/first")[0], moves(&desk, "roof/second")[0]);
    assert!((first - second).abs() > 60.0, "{first} then {second}");
}

#[test]
fn a_labs_program_turns_the_head_but_is_never_run_from_a_session() {
    let desk = desk_with(
        "head = { driver = 'command', command = ['./head'], limits_deg = [-90, 90] }\n\
         motion = { plan = 'fixed', angles_deg = [25] }",
    );
    let script = "#!/bin/sh\ntouch ran; at=0\n\
        while read -r word value; do case $word in read) echo \"angle $at\";; turn) at=$value;; esac; done";
    std::fs::write(desk.path("rig/head"), script).unwrap();
    std::fs::set_permissions(desk.path("rig/head"), PermissionsExt::from_mode(0o755)).unwrap();
    desk.run("record rig/rig.toml --out trip --duration 3s --force".split(' '));
    assert!(std::fs::read_to_string(desk.path("trip/head.csv")).unwrap().contains(",25.00,true"));

    std::fs::remove_file(desk.path("ran")).unwrap();
    for command in ["status trip", "verify trip", "align trip", "report trip", "clock-test trip"] {
        desk.run(command.split(' '));
    }
    for command in ["check trip/session.toml", "check trip", "record trip/session.toml --out again"] {
        desk.expect(1, command);
    }
    assert!(!desk.path("ran").exists());
}
