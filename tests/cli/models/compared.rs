//! Training on mixtures, and scoring several detectors and files of probabilities together.

use std::fs;

use super::built_in::{RATE, tune, wind};
use super::{desk_with_dataset, number, write_channels};
use crate::support::Desk;

#[test]
fn a_model_is_trained_and_scored_on_what_mix_writes() {
    let desk = Desk::new();
    for folder in ["gusts", "tunes"] {
        fs::create_dir(desk.path(folder)).unwrap();
    }
    for seed in 0..8 {
        write_channels(&desk, &format!("gusts/{seed}.wav"), RATE, &[&wind(seed, 5)]);
        write_channels(&desk, &format!("tunes/{seed}.wav"), RATE, &[&tune(seed, 3)]);
    }
    desk.expect(0, "mix gusts --speech tunes --count 40 --length 2s --snr=-10..0 --windless 0.5 --out mixed");
    desk.expect(0, "train mixed --start none --trees 40 --out own.json");
    desk.expect(0, "train mixed --model logistic --out line.json");
    desk.expect(0, "detect own.json mixed/test/noisy --out theirs.csv");
    let all = desk.expect(0, "evaluate own.json theirs.csv line.json default mixed --json").json();
    let all = all["models"].as_array().unwrap();
    assert!(all.iter().all(|own| own["frames"] == all[0]["frames"] && number(&own["auc"]) > 0.95));
    assert_eq!(all[0]["confusion"], all[1]["confusion"]);
    assert!(!all[0]["by_snr"].as_array().unwrap().is_empty());
    assert!(desk.expect(0, "evaluate own.json mixed --split train").err.contains("flatter"));
}

#[test]
fn a_file_of_probabilities_scores_as_its_model_does_in_one_table_and_one_plot() {
    let desk = desk_with_dataset(2);
    desk.expect(0, "detect published-logistic roof/aligned/exposed.wav --out theirs.csv");
    let line = "evaluate published-logistic theirs.csv published-gmm data --split all --out all.html";
    let all = &desk.expect(0, &format!("{line} --json")).json()["models"];
    assert_eq!(all[0]["confusion"], all[1]["confusion"]);
    assert_ne!(all[0]["confusion"], all[2]["confusion"]);
    let (table, page) = (desk.expect(0, line).out, fs::read_to_string(desk.path("all.html")).unwrap());
    assert!(["theirs.csv", "published-gmm"].iter().all(|name| table.contains(name) && page.contains(name)));
    assert_eq!(page.matches("<figure").count(), 1);

    // Frames that one of them leaves out are left out for all, and counted.
    let text = fs::read_to_string(desk.path("theirs.csv")).unwrap();
    fs::write(desk.path("theirs.csv"), Vec::from_iter(text.lines().take(4001)).join("\n")).unwrap();
    let run = desk.expect(0, &format!("{line} --json"));
    assert!(number(&run.json()["models"][0]["frames"]) <= 4000.0 && run.err.contains("no row in the file"));
}
