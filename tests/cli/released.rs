//! What version 0.1.0 stored opens whole. `tests/fixtures/make-released` made the files.

use std::fs;
use std::path::Path;

use serde_json::Value;
use windrig::session::{Aligned, Reason, Session};

use crate::support::Desk;

/// A desk with a copy of the fixtures, and a second one in `kept`.
fn desk() -> Desk {
    let desk = Desk::new();
    for name in ["", "kept"] {
        desk.copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1.0"), name);
    }
    desk
}

/// Whether a session lost data is for other tests to say.
#[track_caller]
fn does_its_job(desk: &Desk, line: &str) -> Value {
    let run = desk.run(line.split_whitespace().chain(["--json"]));
    assert!(matches!(run.code, 0 | 3), "windrig {line}\n{}", run.err);
    run.json()
}

fn samples(path: &Path) -> Vec<i32> {
    hound::WavReader::open(path).unwrap().samples().map(Result::unwrap).collect()
}

#[test]
fn a_recorded_session_opens_with_every_line_and_aligns_to_the_same_audio() {
    let desk = desk();
    desk.expect(0, "verify recorded imported");
    let session = Session::open(&desk.path("recorded")).unwrap();
    let lines = |name: &str| fs::read_to_string(session.folder.join(name)).unwrap().lines().count();
    assert_eq!(session.journal.len(), lines("events.jsonl"));
    assert_eq!(session.wind.readings().len() + 1, lines("wind.csv"));
    assert_eq!(session.head.readings().len() + 1, lines("head.csv"));
    assert_eq!((session.zero().degrees(), session.damaged_files()), (12.0, vec![]));
    let old = Aligned::open(&desk.path("recorded/aligned")).unwrap();
    assert!(old.exclusions.iter().any(|own| own.reason == Reason::Operator && own.span.start.0 == 1.25));
    assert!(old.alignment.bursts.iter().any(|burst| burst.heard.len() == 2));

    fs::write(desk.path("recorded/aligned/notes.txt"), "mine").unwrap();
    for command in ["status", "report", "align"] {
        does_its_job(&desk, &format!("{command} recorded"));
    }
    for name in ["recorded/aligned/exposed.wav", "recorded/aligned/shielded.wav"] {
        assert!(samples(&desk.path(name)) == samples(&desk.path("kept").join(name)));
    }
    let count = |folder: &str| fs::read_dir(desk.path(folder)).unwrap().count();
    assert_eq!(
        count("recorded/aligned"),
        count("kept/recorded/aligned") + 3,
        "the notes, the manifest and what was heard"
    );
}

#[test]
fn a_recipe_and_a_calibration_give_the_dataset_again() {
    let desk = desk();
    let old: Value = serde_json::from_slice(&fs::read(desk.path("dataset/summary.json")).unwrap()).unwrap();
    let again = does_its_job(&desk, "dataset --recipe dataset/recipe.toml --out dataset");
    assert_eq!((&again["rows"], &again["settings"]["frames"]), (&old["rows"], &old["settings"]["frames"]));

    let lent =
        "dataset imported --calibration kept/dataset/calibration.json --frame 4096 --hop 4096 --out lent";
    assert_eq!(does_its_job(&desk, lent)["rows"], old["rows"]);
}

#[test]
fn a_dataset_whose_files_were_edited_is_not_overwritten() {
    for name in ["dataset/labels/imported.mic1.txt", "dataset/frames/imported.001.parquet"] {
        let desk = desk();
        fs::write(desk.path(name), "saved by another program").unwrap();
        assert!(desk.expect(1, "dataset imported --out dataset").err.contains("has been edited"));
    }
}

#[test]
fn both_models_give_the_same_probabilities_and_score_the_table() {
    let desk = desk();
    let probabilities = |name: &str| -> Vec<f64> {
        let mut table = csv::Reader::from_path(desk.path(name)).unwrap();
        let column = table.headers().unwrap().iter().position(|own| own == "probability").unwrap();
        table.records().map(|row| row.unwrap()[column].parse().unwrap()).collect()
    };
    for model in ["logistic", "gmm"] {
        desk.expect(0, &format!("detect {model}.json gust.wav --out new.csv"));
        let (old, new) = (probabilities(&format!("{model}.csv")), probabilities("new.csv"));
        assert!(old.len() == new.len() && old.iter().zip(&new).all(|(a, b)| (a - b).abs() < 0.01));
        assert!(does_its_job(&desk, &format!("evaluate {model}.json dataset"))["frames"].as_u64() > Some(0));
    }
}

#[test]
fn a_dictionary_gives_the_same_speech() {
    let desk = desk();
    desk.expect(0, "denoise run pair.wav --dictionary dictionary --method fusion --out new.wav");
    let (old, new) = (samples(&desk.path("fused.wav")), samples(&desk.path("new.wav")));
    let power = |samples: &mut dyn Iterator<Item = i32>| samples.map(|x| f64::from(x).powi(2)).sum::<f64>();
    let error = power(&mut old.iter().zip(&new).map(|(a, b)| a - b));
    assert!(old.len() == new.len() && error < 0.03 * power(&mut old.iter().copied()));
}
