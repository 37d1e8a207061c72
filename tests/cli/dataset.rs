//! `windrig dataset`.

pub mod scene;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int16Type};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use crate::support::Desk;
use scene::{Row, Scene, batches, rows, share};

fn desk_with(scene: &Scene) -> Desk {
    let desk = Desk::new();
    scene.import(&desk, "roof");
    desk
}

fn text(desk: &Desk, name: &str) -> String {
    fs::read_to_string(desk.path(name)).unwrap()
}

fn during(rows: &[Row], from: f64, to: f64) -> impl Iterator<Item = &Row> {
    rows.iter().filter(move |row| (from..to).contains(&row.time))
}

#[test]
fn gusts_are_labelled_pauses_excluded_and_no_wind_is_made_up() {
    let scene = Scene { pause: 31.0..34.0, unread: 46.0..51.0, ..Scene::default() };
    let desk = desk_with(&scene);
    let result = desk.expect(0, "dataset roof --out data --json").json();
    let rows = rows(&desk, "data");
    assert_eq!(result["rows"], rows.len());
    assert_eq!(result["warnings"], serde_json::json!([]));
    assert!(
        share(rows.iter().filter(|row| row.windy.is_some()), |row| row.windy == Some(scene.blows(row.time)))
            > 0.98
    );
    assert!(rows.iter().all(|row| row.excluded.is_some() == row.windy.is_none()));

    let at_floor = |row: &Row| row.excluded.as_deref() == Some("noise_floor");
    assert!(share(during(&rows, 31.1, 33.9), at_floor) > 0.98);
    assert_eq!(share(during(&rows, 0.0, 30.9), at_floor), 0.0);
    assert!(
        during(&rows, 20.0, 20.2)
            .all(|row| row.excluded.as_deref() == Some("sync_burst") && row.split.is_none())
    );
    assert!(
        during(&rows, 46.0, 50.9)
            .all(|row| row.speed.is_none() && row.angle.is_none() && row.windy.is_some())
    );
    assert!(
        during(&rows, 8.0, 9.0)
            .all(|row| row.speed == Some(3.5) && row.angle == Some([30.0, -60.0][row.mic as usize - 1]))
    );
}

#[test]
fn a_programme_that_never_pauses_is_not_taken_for_the_noise_floor() {
    let desk = desk_with(&Scene::default());
    let result = desk.expect(0, "dataset roof --out data --json").json();
    assert!(result["excluded"]["noise_floor"].is_null());
    let calibration: serde_json::Value = serde_json::from_str(&text(&desk, "data/calibration.json")).unwrap();
    let gains = calibration["calibrations"][0]["mics"][1]["gains"].as_array().unwrap();
    assert_eq!(gains.len(), 17);
    assert!(gains.iter().all(|gain| (20.0 * gain.as_f64().unwrap().log10() + 3.0).abs() < 0.2), "{gains:?}");
}

#[test]
fn gusts_that_the_anemometer_missed_do_not_spoil_the_calibration() {
    let desk = desk_with(&Scene { stuck: 25.0..55.0, ..Scene::default() });
    assert!(desk.expect(0, "dataset roof --out data").err.contains("plainly holds wind"));
    let calibration: serde_json::Value = serde_json::from_str(&text(&desk, "data/calibration.json")).unwrap();
    let gain = calibration["calibrations"][0]["mics"][0]["gains"][0].as_f64().unwrap();
    assert!((20.0 * gain.log10() + 3.0).abs() < 0.2, "{gain}");
}

#[test]
fn swapped_roles_are_refused_rather_than_labelled_calm() {
    let desk = desk_with(&Scene::default());
    let swap = "[prototype.exposed]\nrole = 'shielded'\n[prototype.shielded]\nrole = 'exposed'\n";
    fs::write(desk.path("roof/corrections.toml"), swap).unwrap();
    assert!(desk.expect(1, "dataset roof --out data").err.contains("roles are swapped"));
}

#[test]
fn a_gale_borrows_a_calibration_only_if_its_gains_are_unchanged() {
    let desk = desk_with(&Scene::default());
    let gale = Scene { lulls: false, ..Scene::default() };
    gale.import(&desk, "gale");
    Scene { exposed_gain_db: 4.0, ..gale }.import(&desk, "louder");

    assert!(desk.expect(1, "dataset gale --out data").err.contains("calm"));
    assert!(desk.expect(1, "dataset roof louder --out data").err.contains("burst level of microphone 1"));
    assert!(!desk.path("data").exists());
    let result = desk.expect(0, "dataset roof gale --out data --json").json();
    assert_eq!(result["sessions"][0]["calibration"]["borrowed_from"], "roof");
    let rows = rows(&desk, "data");
    assert!(share(rows.iter().filter(|row| row.session == "gale"), |row| row.windy == Some(true)) > 0.9);

    desk.expect(0, "dataset gale --calibration data/calibration.json --out lent");
    assert!(
        desk.expect(1, "dataset gale --calibration data --frame 4096 --out x").err.contains("--frame 2048")
    );
    let simulated =
        text(&desk, "data/calibration.json").replace("\"simulated\": false", "\"simulated\": true");
    fs::write(desk.path("simulated.json"), simulated).unwrap();
    assert!(
        desk.expect(1, "dataset gale --calibration simulated.json --out x")
            .err
            .contains("simulated and real")
    );
    fs::remove_dir_all(desk.path("data")).unwrap();
    desk.expect(0, "dataset --recipe lent/recipe.toml --out again");
    assert_eq!(text(&desk, "again/README.md"), text(&desk, "lent/README.md"));
}

#[test]
fn a_draught_in_a_pause_is_no_fault_but_a_duck_as_brief_is() {
    let scene = Scene { pause: 32.0..33.5, draught: 32.0..33.5, ducked: 52.0..53.5, ..Scene::default() };
    let desk = desk_with(&scene);
    desk.expect(3, "dataset roof --out data");
    let all = rows(&desk, "data");
    let is_faulty = |row: &Row| matches!(row.excluded.as_deref(), Some("response_changed" | "dead_mic"));
    assert_eq!(share(during(&all, 31.0, 35.0), is_faulty), 0.0);
    assert!(during(&all, 52.1, 53.4).all(is_faulty));
}

#[test]
fn audio_after_a_change_of_gain_is_not_labelled_with_the_old_calibration() {
    let scene = Scene { turned_up: 50.0..80.0, ..Scene::default() };
    let desk = desk_with(&scene);
    let said = desk.expect(3, "dataset roof --out data").err;
    assert!(said.contains("microphones 1, 2") && said.contains("4.0 dB louder"), "{said}");
    let mut all = rows(&desk, "data");
    all.retain(|row| row.session == "roof");
    assert!(during(&all, 50.0, 59.0).all(|row| row.excluded.as_deref() == Some("response_changed")));
    assert!(
        share(during(&all, 22.0, 39.0).chain(during(&all, 42.0, 48.0)), |row| row.windy
            == Some(scene.blows(row.time)))
            > 0.98
    );

    // The other part can be labelled in its place.
    Scene { exposed_gain_db: 7.0, ..Scene::default() }.import(&desk, "louder");
    fs::write(desk.path("roof/corrections.toml"), "[[exclude]]\nstart_s = 0\nend_s = 61").unwrap();
    desk.expect(0, "dataset roof louder --out rest");
    let mut all = rows(&desk, "rest");
    all.retain(|row| row.session == "roof");
    assert!(share(during(&all, 62.0, 68.0), |row| row.windy == Some(scene.blows(row.time))) > 0.97);
}

#[test]
fn a_dead_microphone_costs_its_partner_only_the_pair_features() {
    let desk = desk_with(&Scene { mics: 3, ..Scene::default() });
    let correct = |from: u32, to: u32| {
        let stretch =
            format!("[[exclude]]\nstart_s = {from}\nend_s = {to}\nprototype = 'exposed'\nmic = 2\n");
        fs::write(desk.path("roof/corrections.toml"), stretch).unwrap();
    };
    correct(12, 18);
    desk.expect(0, "dataset roof --out data");
    let all = rows(&desk, "data");
    assert!(
        during(&all, 11.95, 18.05)
            .filter(|row| row.mic == 1)
            .all(|row| row.windy.is_some() && row.msc.is_none())
    );
    assert!(
        during(&all, 12.0, 18.0)
            .filter(|row| row.mic == 2)
            .all(|row| row.excluded.as_deref() == Some("operator"))
    );
    assert!(during(&all, 2.0, 11.0).all(|row| row.windy.is_some() && row.msc.is_some() == (row.mic != 3)));

    correct(8, 80);
    assert!(desk.expect(0, "dataset roof --out data").err.contains("microphone 2: it worked in too little"));
    assert!(rows(&desk, "data").iter().all(|row| row.mic != 2 || row.windy.is_none()));
}

#[test]
fn splits_keep_apart_and_the_balanced_rows_are_even() {
    let desk = desk_with(&Scene::default());
    Scene { pause: 3.0..5.0, ..Scene::default() }.import(&desk, "yard");
    desk.expect(0, "dataset roof yard --out data");
    let all = rows(&desk, "data");
    let dealt: Vec<_> = all.iter().filter(|row| row.split.is_some()).collect();
    let changes =
        dealt.windows(2).filter(|pair| pair[0].session == pair[1].session && pair[0].split != pair[1].split);
    assert!(changes.map(|pair| pair[1].time - pair[0].time).reduce(f64::min).unwrap() > 2.0);
    let mut cells: BTreeMap<_, u32> = BTreeMap::new();
    for row in all.iter().filter(|row| row.balanced && row.split.as_deref() == Some("train")) {
        *cells.entry((&row.session, row.mic, row.windy)).or_default() += 1;
    }
    assert_eq!((cells.len(), cells.values().collect::<BTreeSet<_>>().len()), (8, 1), "{cells:?}");

    let splits_of_roof = |sessions: &str| {
        desk.expect(0, &format!("dataset {sessions} --split-by session --seed 3 --out whole"));
        rows(&desk, "whole")
            .into_iter()
            .filter(|row| row.session == "roof")
            .filter_map(|row| row.split)
            .collect::<BTreeSet<_>>()
    };
    let alone = splits_of_roof("roof");
    assert_eq!((alone.len(), splits_of_roof("yard roof")), (1, alone));
}

#[test]
fn the_recipe_rebuilds_the_same_bytes_and_notices_changed_inputs() {
    let desk = desk_with(&Scene::default());
    desk.expect(0, "dataset roof --out data --smooth 9 --threshold-db 14 --bands 250-800 --frame 4096 --hop 1000 --seed 8");
    fs::rename(desk.path("roof"), desk.path("moved")).unwrap();
    assert!(desk.expect(1, "dataset --recipe data/recipe.toml --out again").err.contains("is not there"));
    fs::create_dir(desk.path("disk")).unwrap();
    fs::rename(desk.path("moved"), desk.path("disk/roof")).unwrap();
    desk.expect(0, "dataset disk/roof --recipe data/recipe.toml --out again");
    let table = |dataset: &str| fs::read(desk.path(dataset).join("frames/roof.001.parquet")).unwrap();
    assert!(table("data") == table("again"));
    desk.expect(2, "dataset --recipe again --seed 9 --out other");
    fs::write(desk.path("disk/roof/corrections.toml"), "zero_deg = 10").unwrap();
    assert!(desk.expect(1, "dataset --recipe again --out other").err.contains("have changed"));
}

#[test]
fn exports_agree_with_the_table_and_the_aligned_audio() {
    let desk = desk_with(&Scene::default());
    desk.expect(0, "dataset roof --out data --csv --audacity --clips --clip-length 2s");
    let all = rows(&desk, "data");
    let records: Vec<BTreeMap<String, String>> = csv::Reader::from_path(desk.path("data/csv/roof.csv"))
        .unwrap()
        .deserialize()
        .step_by(50)
        .map(Result::unwrap)
        .collect();
    assert_eq!(records.len(), all.len().div_ceil(50));
    for (record, row) in records.iter().zip(all.iter().step_by(50)) {
        assert_eq!((record["msc"].parse().ok(), record["label"].is_empty()), (row.msc, row.windy.is_none()));
    }

    let length = |line: &str| {
        line.split('\t').take(2).map(|cell| cell.parse::<f64>().unwrap()).reduce(|start, end| end - start)
    };
    let windy_s: f64 = text(&desk, "data/labels/roof.mic2.txt")
        .lines()
        .filter(|line| line.ends_with("\twind"))
        .filter_map(length)
        .sum();
    let windy_rows = all.iter().filter(|row| row.mic == 2 && row.windy == Some(true)).count();
    assert!((windy_s - windy_rows as f64 * 512.0 / 48e3).abs() < 1e-3);

    let clips = batches(&desk.path("data/clips/test/metadata.parquet")).remove(0).slice(1, 1);
    let start = clips["start_s"].as_primitive::<Float64Type>().value(0);
    assert!(during(&all, start + 0.03, start + 2.0).all(|row| row.split.as_deref() == Some("test")));
    for side in ["exposed", "shielded"] {
        let samples = |path: String| {
            hound::WavReader::open(desk.path(path)).unwrap().into_samples::<i32>().map(Result::unwrap)
        };
        let cut = samples(format!(
            "data/clips/test/{}",
            clips[&format!("{side}_file_name")].as_string::<i32>().value(0)
        ));
        let first = 2 * (start * 48e3).round() as usize
            + clips["mic"].as_primitive::<Int16Type>().value(0) as usize
            - 1;
        assert!(cut.eq(samples(format!("roof/aligned/{side}.wav")).skip(first).step_by(2).take(96_000)));
    }

    fs::write(desk.path("data/notes.txt"), "mine").unwrap();
    desk.expect(0, "dataset roof --out data");
    assert!(desk.path("data/notes.txt").exists() && !desk.path("data/clips").exists());
}

#[test]
fn the_card_warns_of_a_leak_and_holds_no_place_licence_or_markup_unasked() {
    let desk = Desk::new();
    Scene { leak: 0.3, ..Scene::default() }.import(&desk, "=<b>roof");
    assert!(
        desk.expect(0, "dataset =<b>roof --out data --csv").err.contains("the shielded prototype hears wind")
    );
    for name in ["card.html", "README.md", "summary.json", "recipe.toml", "calibration.json"] {
        let contents = text(&desk, &format!("data/{name}"));
        assert!(!contents.contains("Secret") && !contents.contains("Licence"), "{name}");
    }
    assert!(!text(&desk, "data/card.html").contains("<b>") && !text(&desk, "data/README.md").contains("<b>"));
    assert_eq!(text(&desk, "data/card.html").matches("<svg").count(), 43);
    let csv = fs::read_dir(desk.path("data/csv")).unwrap().next().unwrap().unwrap().path();
    assert!(fs::read_to_string(csv).unwrap().lines().nth(1).unwrap().starts_with("'=<b>roof,"));
    desk.expect(0, "dataset =<b>roof --out data --with-position --licence CC-BY-4.0");
    let card = text(&desk, "data/README.md");
    assert!(card.contains("Secret Roof") && card.contains("Licence: CC-BY-4.0"));
}

#[test]
fn repeated_sessions_foreign_folders_and_wrong_settings_are_refused() {
    let desk = desk_with(&Scene { mics: 1, ..Scene::default() });
    Scene { mics: 1, ..Scene::default() }.import(&desk, "other/roof");
    assert!(desk.expect(1, "dataset roof ./roof --out data").err.contains("the same session"));
    assert!(desk.expect(1, "dataset roof other/roof --out data").err.contains("the same name"));
    fs::rename(desk.path("other/roof"), desk.path("other/twin")).unwrap();
    assert!(desk.expect(0, "dataset roof other/twin --out data").err.contains("hold the same recording"));
    assert!(desk.expect(1, "dataset roof --out other").err.contains("left alone"));
    assert!(desk.expect(1, "dataset roof --out data --exposed phone").err.contains("one of: exposed"));
    for setting in
        ["--frame 3000", "--hop 0", "--smooth 4", "--bands 630-200", "--threshold-db nan", "--block 1s"]
    {
        desk.expect(2, &format!("dataset roof --out data {setting}"));
    }
    desk.expect(0, "dataset roof --out data");
    assert!(desk.expect(1, "train data --out model.json").err.contains("--mono"));
}

#[test]
fn no_frame_that_touches_a_brief_dropout_is_labelled() {
    let desk = desk_with(&Scene { dropout: 12.04..12.06, ..Scene::default() });
    desk.expect(0, "dataset roof --out data");
    let all = rows(&desk, "data");
    assert!(during(&all, 12.03, 12.07).all(|row| row.excluded.as_deref() == Some("dead_mic")));
    assert!(during(&all, 11.0, 12.0).all(|row| row.windy == Some(false)));
}

#[test]
fn a_prototype_that_fails_between_two_bursts_is_not_labelled_as_wind() {
    let desk = desk_with(&Scene { unplugged: 23.0..35.0, pause: 43.0..49.0, ..Scene::default() });
    desk.expect(3, "dataset roof --out data");
    let all = rows(&desk, "data");
    assert!(during(&all, 23.0, 35.0).all(|row| row.excluded.as_deref() == Some("dead_mic")));
    // A speaker that pauses in a gust leaves the shielded prototype just as quiet.
    assert!(during(&all, 36.0, 69.0).all(|row| row.excluded.as_deref() != Some("dead_mic")));
}

#[test]
fn making_a_dataset_again_loses_nothing_that_the_user_wrote() {
    let desk = desk_with(&Scene { mics: 1, ..Scene::default() });
    desk.expect(0, "dataset roof --out data --audacity");
    fs::write(desk.path("data/labels/roof.mic1.txt"), "1\t2\ttram\n").unwrap();
    assert!(desk.expect(1, "dataset roof --out data").err.contains("roof.mic1.txt has been edited"));
    fs::rename(desk.path("data/labels/roof.mic1.txt"), desk.path("data/labels/mine.txt")).unwrap();
    for flags in ["", "--audacity", ""] {
        desk.expect(0, &format!("dataset roof --out data {flags}"));
        assert_eq!(text(&desk, "data/labels/mine.txt"), "1\t2\ttram\n");
        assert_eq!(desk.path("data/labels/roof.mic1.txt").exists(), !flags.is_empty());
    }
}

#[test]
fn a_low_cut_filter_that_the_bursts_do_not_show_is_not_labelled_as_wind() {
    let desk = desk_with(&Scene { mics: 1, low_cut: 52.0..99.0, unread: 50.0..99.0, ..Scene::default() });
    let warning = desk.expect(3, "dataset roof --out data").err;
    assert!(warning.contains("low-cut filter"), "{warning}");
    let all = rows(&desk, "data");
    assert!(during(&all, 52.0, 70.0).all(|row| row.windy.is_none()));
    assert!(during(&all, 22.0, 39.0).all(|row| row.windy.is_some()));
}

#[test]
fn echoes_raise_n_tot_but_are_not_labelled_as_wind() {
    let scene = Scene { mics: 1, in_a_room: true, ..Scene::default() };
    let desk = desk_with(&scene);
    desk.expect(0, "dataset roof --out data");
    let all = rows(&desk, "data");
    let labelled = |blows: bool| {
        all.iter().filter(move |row| {
            row.windy.is_some() && (row.time.rem_euclid(10.0) - 8.5).abs().le(&1.4) == blows
        })
    };
    let calm = || labelled(false).filter(|row| (0.2..6.8).contains(&row.time.rem_euclid(10.0)));
    assert!(share(calm(), |row| row.n_tot >= Some(10.0)) > 0.05);
    assert!(share(calm(), |row| row.windy == Some(true)) < 0.01);
    assert!(share(labelled(true), |row| row.windy == Some(true) && row.wind_dbfs.is_some()) > 0.95);
}

#[test]
fn a_latency_within_one_file_changes_no_level() {
    let desk = desk_with(&Scene { mics: 1, ..Scene::default() });
    desk.expect(0, "dataset roof --out data");
    let [shielded, exposed] = ["shielded.wav", "exposed.wav"].map(|name| {
        let samples = hound::WavReader::open(desk.path(name)).unwrap().into_samples::<i32>();
        samples.map(|sample| sample.unwrap() as f32 / 8_388_608.0).collect::<Vec<_>>()
    });
    let late = std::iter::repeat_n(&0.0, 480).chain(&exposed);
    scene::write_sound(&desk, "one.wav", 48_000, 2, shielded.iter().zip(late).flat_map(|(&a, &b)| [a, b]));
    fs::write(desk.path("one.toml"), text(&desk, "rig.toml").replace("[1]\nmic_azimuth", "[2]\nmic_azimuth"))
        .unwrap();
    desk.expect(
        0,
        "import one --profile one.toml --audio shielded=one.wav --audio exposed=one.wav --wind wind.csv",
    );
    desk.expect(0, "dataset one --out late");
    assert!(share(during(&rows(&desk, "late"), 11.0, 16.0), |row| row.n_tot.unwrap().abs() < 3.0) > 0.99);
}

#[test]
fn a_table_is_named_for_hugging_faces_loader_and_read_again_with_zstd() {
    let desk = Desk::new();
    Scene { mics: 2, ..Scene::default() }.import(&desk, "fan-test");
    desk.expect(0, "dataset fan-test --out data");
    assert!(text(&desk, "data/README.md").starts_with("---\nconfigs:"));
    let line = "evaluate published-logistic data";
    let before = desk.expect(0, line).out;

    let path = desk.path("data/frames/fan-TEST.001.parquet");
    let reader = ParquetRecordBatchReaderBuilder::try_new(fs::File::open(&path).unwrap()).unwrap();
    let stamps = reader.metadata().file_metadata().key_value_metadata().cloned();
    let batch = reader.with_batch_size(1 << 20).build().unwrap().next().unwrap().unwrap();
    let zstd = WriterProperties::builder()
        .set_compression(Compression::ZSTD(Default::default()))
        .set_key_value_metadata(stamps)
        .build();
    let mut writer =
        ArrowWriter::try_new(fs::File::create(&path).unwrap(), batch.schema(), Some(zstd)).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
    assert_eq!(desk.expect(0, line).out, before);
}
