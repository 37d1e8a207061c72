//! Every command judges a session alike.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::dataset::scene::{Scene, rows, share};
use crate::status::{correct, desk_with_rig};
use crate::support::Desk;

const COMMANDS: [&str; 5] =
    ["align trip", "status trip", "report trip", "dataset trip --out data", "measure trip --out measured"];

fn trip(faults: &str, code: i32) -> Desk {
    let desk = desk_with_rig(faults);
    // A head that stands still leaves all of the calm usable.
    let rig = fs::read_to_string(desk.path("rig.toml")).unwrap();
    fs::write(desk.path("rig.toml"), rig.replace("motion = ", "# ")).unwrap();
    desk.expect(code, "record rig.toml --out trip --duration 150s");
    desk
}

/// The kind and the subject of each loss.
fn losses(result: &Value) -> BTreeSet<String> {
    let losses = result["findings"].as_array().unwrap().iter().filter(|own| own["severity"] == "loss");
    losses
        .map(|own| format!("{} {} {}", own["kind"], own["prototype"], own["mic"]).replace('"', ""))
        .collect()
}

#[track_caller]
fn all_find(desk: &Desk, expected: &[&str]) {
    for command in COMMANDS {
        let result =
            desk.expect(if expected.is_empty() { 0 } else { 3 }, &format!("{command} --json")).json();
        assert_eq!(losses(&result), expected.iter().map(|&own| own.to_owned()).collect(), "{command}");
    }
}

#[test]
fn two_cards_that_stop_apart_lose_nothing_and_the_demo_ends_with_a_comparison() {
    let desk = Desk::new();
    let tour = desk.expect(0, "demo here --json").json();
    assert!(
        tour["measurement"]["verdict"][0].as_str().unwrap().starts_with("foam is 1"),
        "{}",
        tour["measurement"]
    );
    assert_eq!(tour["dataset"]["findings"], serde_json::json!([]));
    assert!(
        !fs::read_to_string(desk.path("here/trip/aligned/exclusions.csv")).unwrap().contains("lost_audio")
    );
}

#[test]
fn a_dead_microphone_is_the_same_loss_in_every_command() {
    let desk = trip(
        r#"fault = [{ kind = "dead_mic", at = "55s", lasts = "10s", prototype = "exposed", mic = 2 }]"#,
        3,
    );
    all_find(&desk, &["dead_mic exposed 2"]);
}

#[test]
fn roles_that_are_swapped_in_mid_trip_are_excluded_from_then_on() {
    let desk = trip(r#"fault = [{ kind = "swapped_prototypes", at = "125s" }]"#, 3);
    all_find(&desk, &["roles_swapped null null"]);
    let all = rows(&desk, "data");
    assert!(all.iter().all(|row| row.time < 125.0 || row.windy.is_none()));
    assert!(share(all.iter().filter(|row| row.time < 110.0), |row| row.windy.is_some()) > 0.7);
}

#[test]
fn a_trip_whose_roles_are_corrected_loses_nothing_and_pools_with_its_campaign() {
    let desk = trip(r#"fault = [{ kind = "swapped_prototypes", at = "0s" }]"#, 3);
    assert_eq!(
        losses(&desk.expect(3, "report trip --json").json()),
        ["roles_swapped null null".to_owned()].into()
    );
    correct(&desk, "[prototype.shielded]\nrole = \"exposed\"\n[prototype.exposed]\nrole = \"shielded\"\n");
    all_find(&desk, &[]);
    fs::rename(trip("", 0).path("trip"), desk.path("other")).unwrap();
    assert_eq!(
        desk.expect(0, "measure trip other --out both --json").json()["designs"],
        serde_json::json!(["exposed"])
    );
}

#[test]
fn cables_that_changed_places_in_mid_trip_are_put_back_by_a_swap() {
    let (desk, scene) = (Desk::new(), Scene { mics: 1, exposed_gain_db: 0.0, ..Scene::default() });
    scene.import(&desk, "roof");
    desk.expect(0, "align roof");
    let read = |name: &str| {
        let samples = hound::WavReader::open(desk.path(name)).unwrap().into_samples::<i32>();
        samples.map(|sample| sample.unwrap() as f32 / 8_388_608.0).collect::<Vec<_>>()
    };
    // The recorders started half a second before time 0.
    let (shielded, exposed, swapped_at) = (read("shielded.wav"), read("exposed.wav"), 44 * 48_000 + 24_000);
    let frame =
        |at: usize| if at < swapped_at { [shielded[at], exposed[at]] } else { [exposed[at], shielded[at]] };
    crate::dataset::scene::write_sound(&desk, "one.wav", 48_000, 2, (0..shielded.len()).flat_map(frame));
    let rig = fs::read_to_string(desk.path("rig.toml")).unwrap();
    fs::write(desk.path("rig.toml"), rig.replace("[1]\nmic_azimuth", "[2]\nmic_azimuth")).unwrap();
    desk.expect(
        0,
        "import trip --profile rig.toml --audio shielded=one.wav --audio exposed=one.wav --wind wind.csv",
    );
    assert!(desk.expect(3, "align trip").out.contains("`[[swap]]`"));

    correct(&desk, "[[swap]]\nstart_s = \"0:44\"\n");
    all_find(&desk, &[]);
    assert!(read("trip/aligned/shielded.wav") == read("roof/aligned/shielded.wav"));
    let all = rows(&desk, "data");
    assert!(
        share(all.iter().filter(|row| row.windy.is_some()), |row| row.windy == Some(scene.blows(row.time)))
            > 0.98
    );
    correct(&desk, "[[swap]]\nstart_s = 44\nprototypes = ['exposed', 'exposed']\n");
    assert!(desk.expect(1, "status trip").err.contains("two different prototypes"));
}
