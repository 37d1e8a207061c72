//! `windrig train`, `evaluate`, `detect` and `hmm`.

pub mod built_in;
mod compared;

use std::fs;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use windrig::dsp::RateConverter;
use windrig::units::SampleRate;

use crate::dataset::scene::{Scene, rows, write_sound};
use crate::support::Desk;

fn desk_with_dataset(mics: usize) -> Desk {
    let desk = Desk::new();
    Scene { mics, ..Scene::default() }.import(&desk, "roof");
    desk.expect(0, "dataset roof --out data");
    desk
}

fn number(value: &serde_json::Value) -> f64 {
    value.as_f64().unwrap()
}

/// The first ten seconds of an exposed microphone, in the last three of which the wind blows.
fn channel(desk: &Desk, mic: usize) -> Vec<f32> {
    let samples =
        hound::WavReader::open(desk.path("roof/aligned/exposed.wav")).unwrap().into_samples::<i32>();
    samples.skip(mic).step_by(2).take(480_000).map(|sample| sample.unwrap() as f32 / 8_388_608.0).collect()
}

fn write_channels(desk: &Desk, name: &str, rate: u32, channels: &[&[f32]]) {
    let samples = (0..channels[0].len()).flat_map(|at| channels.iter().map(move |channel| channel[at]));
    write_sound(desk, name, rate, channels.len(), samples);
}

#[test]
fn every_kind_of_detector_learns_the_gusts_and_detect_agrees_with_evaluate() {
    let desk = desk_with_dataset(2);
    let labelled = rows(&desk, "data");
    for options in [
        "--trees 30",
        "--features robust --trees 30",
        "--model logistic",
        "--model logistic --mono",
        "--features published",
        "--model gmm",
        "--model gmm --features published",
    ] {
        desk.expect(0, &format!("train data {options} --out model.json"));
        let scores = desk.expect(0, "evaluate model.json data --split all --json").json();
        assert!(number(&scores["accuracy"]) > 0.9, "{options}: {}", scores["accuracy"]);
        desk.expect(0, "detect model.json roof/aligned/exposed.wav --out found.csv");
        let (found, mut confusion) = (fs::read_to_string(desk.path("found.csv")).unwrap(), [[0; 2]; 2]);
        assert_eq!(found.lines().count(), labelled.len() + 1);
        for (line, windy) in
            found.lines().skip(1).zip(&labelled).filter_map(|(line, row)| Some((line, row.windy?)))
        {
            confusion[usize::from(windy)][usize::from(line.ends_with(",1"))] += 1;
        }
        assert_eq!(scores["confusion"], serde_json::json!(confusion), "{options}");
    }
}

#[test]
fn the_suggested_threshold_gives_the_wanted_recall() {
    let desk = desk_with_dataset(2);
    let first = desk
        .expect(0, "evaluate published-logistic data --split all --recall 0.8 --out plots.html --json")
        .json();
    let suggestion = &first["for_wanted_recall"];
    let line = format!(
        "evaluate published-logistic data --split all --threshold {} --json",
        suggestion["threshold"]
    );
    let second = desk.expect(0, &line).json();
    assert!((0.8..0.81).contains(&number(&second["recall"])));
    assert!((number(&second["precision"]) - number(&suggestion["precision"])).abs() < 1e-3);
    assert_eq!(
        (&first["by_wind_speed"][0]["name"], &first["by_mic"][1]["name"]),
        (&"0-1".into(), &"2".into())
    );
    assert!(fs::read_to_string(desk.path("plots.html")).unwrap().contains("Precision and recall"));
}

#[test]
fn a_model_and_a_dataset_with_other_settings_do_not_meet() {
    let desk = desk_with_dataset(2);
    desk.expect(0, "dataset roof --hop 1024 --out campaign/coarse");
    desk.expect(0, "train campaign --out coarse.json");
    assert!(desk.expect(1, "evaluate coarse.json data").err.contains("--hop 1024"));
    desk.expect(0, "detect coarse.json roof/aligned/exposed.wav --out found.csv");
    assert!(
        fs::read_to_string(desk.path("found.csv")).unwrap().lines().nth(3).unwrap().starts_with("1,1024,")
    );
    desk.expect(0, "dataset roof --out campaign/fine");
    assert!(desk.expect(1, "train campaign --out mixed.json").err.contains("different settings"));
    desk.expect(0, "dataset roof --hop 1024 --out campaign/fine");
    assert!(desk.expect(1, "train campaign --out mixed.json").err.contains("repeats"));
    desk.expect(0, "dataset roof --threshold-db 900 --out calm");
    assert!(desk.expect(1, "train calm --model gmm --out none.json").err.contains("0 windy"));
    assert!(desk.expect(2, "train data --model gmm --trees 5 --out none.json").err.contains("--model trees"));
    assert!(desk.expect(1, "train roof --out none.json").err.contains("not a dataset"));
    assert!(desk.expect(1, "train data --out data/calibration.json").err.contains("left alone"));
    assert!(desk.expect(1, "evaluate data/calibration.json data").err.contains("not a windrig model"));
}

#[test]
fn audio_that_the_model_was_trained_on_is_left_out_however_it_reached_the_table() {
    let desk = desk_with_dataset(2);
    desk.expect(0, "train data --model logistic --out model.json");
    let counts = |line: &str| {
        let run = desk.expect(0, &format!("evaluate model.json {line} --json"));
        let [scored, trained_on] =
            ["frames", "trained_on_frames"].map(|key| run.json()[key].as_u64().unwrap());
        assert_eq!(run.err.contains("trained on"), trained_on > 0, "{}", run.err);
        (scored, trained_on)
    };
    desk.expect(0, "dataset roof --threshold-db 12 --out relabelled");
    assert_eq!(counts("relabelled").1, 0);
    let ((all, _), (train, trained_on)) = (counts("data --split all"), counts("data --split train"));
    assert_eq!(trained_on, train);

    // Another name and id, no metadata, and every row in the test split.
    Scene::default().import(&desk, "again");
    desk.expect(0, "dataset again --out second");
    save_again(&desk, "second", |name, column| match name {
        "split" => Some(Arc::new(StringArray::from(vec!["test"; column.len()]))),
        "start_sample" => {
            Some(Arc::new(column.as_primitive::<Int64Type>().unary::<_, Int64Type>(|start| start + 5120)))
        }
        _ => Some(column),
    });
    let (scored, left_out) = counts("second");
    assert_eq!(scored + left_out, all);
    // The frames beside a trained-on stretch share some of its samples.
    assert!((trained_on..trained_on + 100).contains(&left_out), "{left_out} for {trained_on}");

    save_again(&desk, "data", |name, column| match name {
        "split" => {
            let swapped = column.as_string::<i32>().iter().map(|split| (split? == "train").then_some("test"));
            Some(Arc::new(swapped.collect::<StringArray>()))
        }
        _ => Some(column),
    });
    assert!(desk.expect(1, "evaluate model.json data").err.contains("train it again"));
}

#[test]
fn a_recording_that_is_only_alike_is_not_taken_for_trained_on_audio() {
    let desk = desk_with_dataset(2);
    desk.expect(0, "train data --model logistic --out model.json");
    Scene { exposed_gain_db: 3.1, ..Scene::default() }.import(&desk, "other");
    desk.expect(0, "dataset other --out second");
    let scores = desk.expect(0, "evaluate model.json second --split all --json").json();
    assert_eq!(scores["trained_on_frames"], 0);
}

#[test]
fn evaluate_says_when_it_cannot_tell_what_was_trained_on() {
    let desk = desk_with_dataset(2);
    desk.expect(0, "train data --model logistic --out model.json");
    let mut model: serde_json::Value =
        serde_json::from_slice(&fs::read(desk.path("model.json")).unwrap()).unwrap();
    model["training"].as_object_mut().unwrap().remove("audio").unwrap();
    fs::write(desk.path("by_id.json"), model.to_string()).unwrap();
    let is_in_doubt =
        |model: &str| desk.expect(0, &format!("evaluate {model} data")).err.contains("may have been trained");
    assert!(!is_in_doubt("by_id.json"));
    assert!(desk.expect(0, "evaluate by_id.json data --split all").err.contains("flatter"));
    save_again(&desk, "data", |_, column| Some(column));
    assert!(is_in_doubt("by_id.json") && !is_in_doubt("model.json"));
    save_again(&desk, "data", |name, column| (name != "rms").then_some(column));
    assert!(is_in_doubt("model.json"));
}

#[test]
fn a_table_that_lacks_one_of_its_files_is_pointed_out() {
    let desk = desk_with_dataset(2);
    let line = "evaluate published-logistic data";
    assert!(!desk.expect(0, line).err.contains("is missing"));
    let file = fs::read_dir(desk.path("data/frames")).unwrap().next().unwrap().unwrap().path();
    fs::rename(file, desk.path("data/frames/another.parquet")).unwrap();
    assert!(desk.expect(0, line).err.contains("is missing"));
}

/// Saves a dataset's one table without its metadata, as pandas does, with each column edited or dropped.
fn save_again(desk: &Desk, dataset: &str, edit: impl Fn(&str, ArrayRef) -> Option<ArrayRef>) {
    let path = fs::read_dir(desk.path(dataset).join("frames")).unwrap().next().unwrap().unwrap().path();
    let reader = ParquetRecordBatchReaderBuilder::try_new(fs::File::open(&path).unwrap()).unwrap();
    let batch = reader.with_batch_size(1 << 20).build().unwrap().next().unwrap().unwrap();
    let columns = (batch.schema_ref().fields().iter().zip(batch.columns()))
        .filter_map(|(field, column)| Some((field.name(), edit(field.name(), column.clone())?, true)));
    let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();
    let mut writer = ArrowWriter::try_new(fs::File::create(&path).unwrap(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
}

#[test]
fn detect_takes_any_rate_and_never_judges_without_a_real_partner() {
    let desk = desk_with_dataset(2);
    desk.expect(0, "train data --model logistic --out pairs.json");
    desk.expect(0, "train data --model logistic --mono --out mono.json");
    let (left, right, silence) = (channel(&desk, 0), channel(&desk, 1), vec![0.0; 480_000]);
    let slow = [&left, &right]
        .map(|one| RateConverter::convert(one, SampleRate(48_000), SampleRate(44_100)).unwrap());
    write_channels(&desk, "slow.wav", 44_100, &[&slow[0], &slow[1]]);
    let found = desk.expect(0, "detect pairs.json slow.wav --join 500ms --out labels.txt --json").json();
    assert!((number(&found["windy_share"]) - 0.3).abs() < 0.03);
    assert!((number(&found["mics"][1]["longest_spells_s"][0]["start"]) - 7.0).abs() < 0.1);
    let labels = fs::read_to_string(desk.path("labels.txt")).unwrap();
    assert!(labels.lines().count() < 6 && labels.contains("\twind mic 2\n"), "{labels}");
    desk.expect(0, "detect pairs.json slow.wav --out labels.txt");
    fs::write(desk.path("labels.txt"), "7.100000\t9.900000\twind mic 1\n").unwrap();
    assert!(desk.expect(1, "detect pairs.json slow.wav --out labels.txt").err.contains("left alone"));

    for channels in [&[&left[..]][..], &[&left, &left], &[&left, &silence]] {
        write_channels(&desk, "lonely.wav", 48_000, channels);
        assert!(desk.expect(1, "detect pairs.json lonely.wav --out found.csv").err.contains("train --mono"));
        let found = desk.expect(0, "detect mono.json lonely.wav --out found.csv --json").json();
        assert!((number(&found["mics"][0]["windy_share"]) - 0.3).abs() < 0.05);
    }
    let panned: Vec<f32> = left.iter().map(|sample| 0.7 * sample).collect();
    write_channels(&desk, "panned.wav", 48_000, &[&left, &panned]);
    let run = desk.expect(0, "detect published-logistic panned.wav --out found.csv");
    assert!(run.err.contains("nearly the same"), "{}", run.out);
    write_channels(&desk, "mixed.wav", 48_000, &[&left, &silence, &right, &left]);
    let found =
        desk.expect(0, "detect published-logistic mixed.wav --pairs 1+3 --out found.csv --json").json();
    assert_eq!(
        (&found["mics"][1]["windy_share"], &found["mics"][3]["windy_share"]),
        (&0.0.into(), &().into())
    );
    assert!(
        desk.expect(1, "detect pairs.json mixed.wav --pairs 1+5 --out found.csv").err.contains("channel 5")
    );
}

#[test]
fn the_hidden_markov_model_counts_the_chosen_frames() {
    let desk = desk_with_dataset(3);
    let all = rows(&desk, "data");
    let states: Vec<_> = all
        .chunks(3)
        .map(|frame| Some(usize::from(frame[2].windy?) + 2 * usize::from(frame[0].windy?)))
        .collect();
    let after_calm: Vec<_> =
        states.windows(2).filter(|pair| pair[0] == Some(0)).filter_map(|pair| pair[1]).collect();
    let stays_calm = after_calm.iter().filter(|&&state| state == 0).count() as f64 / after_calm.len() as f64;
    let model = desk.expect(0, "hmm data --mics 3,1 --out plots.html --json").json();
    assert_eq!(model["states"], serde_json::json!([[], [3], [1], [3, 1]]));
    assert_eq!(model["state_frames"][3], states.iter().filter(|&&state| state == Some(3)).count());
    assert_eq!(number(&model["transitions"][0][0]), stays_calm);
    assert!(number(&model["viterbi_accuracy"]) > 0.95);
    assert!(fs::read_to_string(desk.path("plots.html")).unwrap().contains("Transitions"));

    let gusts = desk.expect(0, "hmm data --mics 2,1 --angle -50 --speed 3- --json").json();
    assert!(number(&gusts["priors"][3]) > 0.9);
    assert_eq!(gusts["selection"], "--mics 2,1 --angle -50 --within 15 --speed 3-");
    assert!(desk.expect(1, "hmm data --mics 1,2 --angle -50").err.contains("widen"));
    assert!(desk.expect(1, "hmm data --mics 1,4").err.contains("no microphone 4"));
    assert!(desk.expect(1, "hmm data --mics 1,2 --session yard").err.contains("roof"));
    for mics in ["1", "1,1", "1,2,3,4,5", "0,1"] {
        desk.expect(2, &format!("hmm data --mics {mics}"));
    }
}

#[test]
fn the_steady_stretch_is_found_in_the_session_where_the_wind_keeps_blowing() {
    let desk = Desk::new();
    Scene::default().import(&desk, "roof");
    Scene { lulls: false, unread: 10.0..25.0, ..Scene::default() }.import(&desk, "gale");
    desk.expect(0, "dataset roof gale --out data");
    let steady = &desk.expect(0, "hmm data --mics 1,2 --steady --json").json()["steady"];
    assert_eq!(steady["session"], "gale");
    assert!(
        (number(&steady["span_s"]["start"]) - 25.0).abs() < 2.0 && number(&steady["span_s"]["end"]) > 69.0
    );
}
