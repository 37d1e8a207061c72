//! `measure` and `calibrate`, on scenes whose wind noise is known.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::fs;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::Desk;

const RATE: usize = 16_000;
const SECONDS: usize = 100;
/// The share of white noise's power that the third octaves hold at this rate, up to 7079 Hz.
const IN_BANDS_DB: f64 = -0.545;
const CALM_S: f64 = 30.0;

type Row = BTreeMap<String, String>;

fn table(desk: &Desk, name: &str) -> Vec<Row> {
    csv::Reader::from_path(desk.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
}

/// The rows for all angles that have each `column=value` of `wanted`.
fn rows<'a>(table: &'a [Row], wanted: &str) -> Vec<&'a Row> {
    let pairs = || wanted.split(' ').map(|pair| pair.split_once('=').unwrap());
    let has_angle = |row: &Row| row.get("angle_deg").is_some_and(|angle| !angle.is_empty());
    table
        .iter()
        .filter(|row| !has_angle(row) && pairs().all(|(column, value)| row[column] == value))
        .collect()
}

#[track_caller]
fn assert_near(table: &[Row], wanted: &str, column: &str, value: f64, tolerance: f64) {
    let found = rows(table, wanted);
    let is_near = |row: &&Row| row[column].parse().is_ok_and(|own: f64| (own - value).abs() <= tolerance);
    assert!(!found.is_empty() && found.iter().all(is_near), "{wanted}: {column} is not {value}: {found:?}");
}

fn noise(seed: u64, dbfs: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let gains: Vec<f64> =
        (0..SECONDS * 100).map(|step| 10f64.powf(dbfs(step as f64 / 100.0) / 20.0)).collect();
    (0..SECONDS * RATE)
        .map(|at| random.random_range(-1.0..1.0) * 3f64.sqrt() * gains[at * 100 / RATE])
        .collect()
}

fn mix(parts: &[(f64, &[f64])]) -> Vec<f64> {
    (0..SECONDS * RATE).map(|at| parts.iter().map(|(gain, part)| gain * part[at]).sum()).collect()
}

fn write_wav(desk: &Desk, name: &str, channels: &[Vec<f64>]) {
    let spec = hound::WavSpec {
        channels: channels.len() as u16,
        sample_rate: RATE as u32,
        bits_per_sample: 32,
        sample_format: hound::SampleFormat::Float,
    };
    let mut file = hound::WavWriter::create(desk.path(name), spec).unwrap();
    for at in 0..channels[0].len() {
        channels.iter().for_each(|channel| file.write_sample(channel[at].clamp(-1.0, 1.0) as f32).unwrap());
    }
    file.finalize().unwrap();
}

/// White wind whose pressure goes with the square of its speed.
fn wind_dbfs(speed: f64) -> f64 {
    -50.0 + 40.0 * (speed / 4.0).max(1e-3).log10()
}

/// An exposed prototype: what it does to the wind, and what it does to everything.
#[derive(Clone, Copy)]
struct Design(&'static str, f64, f64);

const BARE: Design = Design("bare", 0.0, 0.0);
const FOAM: Design = Design("foam", -12.0, 0.0);

/// Designs beside a shielded twin, with a programme at -40 dBFS. After a calm, the wind changes
/// between two speeds every ten seconds.
struct Trip {
    name: &'static str,
    designs: Vec<Design>,
    speeds: [f64; 2],
    calm_mps: f64,
    has_readings: bool,
    has_knock: bool,
}

impl Trip {
    fn of(designs: &[Design]) -> Self {
        Self {
            name: "trip",
            designs: designs.to_vec(),
            speeds: [2.5, 5.5],
            calm_mps: 0.0,
            has_readings: true,
            has_knock: false,
        }
    }

    fn speed(&self, time: f64) -> f64 {
        if time < CALM_S { self.calm_mps } else { self.speeds[(time / 10.0) as usize % 2] }
    }

    fn import(&self, desk: &Desk) {
        let programme = noise(1, |time| if time % 3.0 < 2.5 { -40.0 } else { -200.0 });
        let delayed =
            |samples: usize| [&vec![0.0; samples], &programme[..programme.len() - samples]].concat();
        let mut channels = vec![mix(&[(1.0, &programme), (1.0, &noise(2, |_| -90.0))])];
        let mut profile =
            "name = 'rig'\n[[prototype]]\nname = 'twin'\nrole = 'shielded'\nchannels = [1]\n".to_owned();
        let mut audio = "twin=take.wav".to_owned();
        for (Design(name, wind_db, gain_db), channel) in self.designs.iter().zip(2..) {
            let is_knocked = |time: f64| self.has_knock && (7.0..7.2).contains(&time);
            let wind = noise(10 + channel, |time| {
                if is_knocked(time) { -42.0 } else { wind_dbfs(self.speed(time)) + wind_db }
            });
            let (gain, own) = (10f64.powf(gain_db / 20.0), noise(20 + channel, |_| -90.0));
            channels.push(mix(&[
                (gain, &delayed(80)),
                (0.1 * gain, &delayed(1500)),
                (gain, &wind),
                (gain, &own),
            ]));
            profile += &format!("[[prototype]]\nname = '{name}'\nrole = 'exposed'\nchannels = [{channel}]\n");
            audio += &format!(" {name}=take.wav");
        }
        write_wav(desk, "take.wav", &channels);
        fs::write(desk.path("rig.toml"), profile).unwrap();
        let steps = (0..SECONDS)
            .step_by(10)
            .map(|start| format!("{start},{},{},90\n", start + 10, self.speed(start as f64)));
        fs::write(
            desk.path("wind.csv"),
            "start_s,end_s,speed_mps,wind_from_deg\n".to_owned() + &steps.collect::<String>(),
        )
        .unwrap();
        let wind = if self.has_readings { "--wind wind.csv" } else { "" };
        desk.expect(0, &format!("import {} --profile rig.toml {wind} --audio {audio}", self.name));
    }
}

#[test]
fn wind_under_the_programme_is_measured_and_a_deaf_design_wins_nothing() {
    let desk = Desk::new();
    let designs = [BARE, Design("deaf", 0.0, -20.0), FOAM, Design("fur", -60.0, 0.0)];
    Trip { has_knock: true, ..Trip::of(&designs) }.import(&desk);
    fs::write(desk.path("trip/corrections.toml"), "[prototype.twin]\nmic_dbfs_at_94_db = [-26]").unwrap();
    let result = desk.expect(0, "measure trip --out out --json").json();

    let (levels, bare_db) = (table(&desk, "out/levels.csv"), wind_dbfs(5.5) + IN_BANDS_DB);
    for (name, recorded_db, equivalent_db) in
        [("bare", 0.0, 0.0), ("foam", -12.0, -12.0), ("deaf", -20.0, 0.0)]
    {
        let cell = format!("prototype={name} band=Z speed_from_mps=5 upper_bound=false");
        assert_near(&levels, &cell, "level_dbfs", bare_db + recorded_db, 0.2);
        assert_near(&levels, &cell, "equivalent_db", bare_db + equivalent_db + 120.0, 0.4);
    }
    let buried = rows(&levels, "prototype=fur");
    assert!(
        !buried.is_empty()
            && buried.iter().all(|row| row["upper_bound"] == "true" && row["unit"] == "dB SPL")
    );
    assert!(rows(&levels, "band=8000").is_empty());
    assert_near(&table(&desk, "out/response.csv"), "prototype=deaf band=1000", "gain_db", -20.0, 0.3);
    assert_near(&table(&desk, "out/laws.csv"), "prototype=bare band=Z", "exponent", 2.0, 0.05);

    let differences = table(&desk, "out/differences.csv");
    assert_near(
        &differences,
        "a=bare b=foam band=A speed_from_mps=5 compared_on=same_frames",
        "difference_db",
        -12.0,
        0.2,
    );
    assert_near(&differences, "a=bare b=deaf band=A", "net_db", 0.0, 0.3);
    assert_near(
        &differences,
        "a=bare b=fur band=A speed_from_mps=5 difference_db=",
        "at_most_db",
        -40.0,
        10.0,
    );
    let verdict: Vec<String> = serde_json::from_value(result["verdict"].clone()).unwrap();
    for (sentence, start) in verdict.iter().zip(["fur is at least", "foam is 12.0 ± 0.", "deaf is within 1."])
    {
        assert!(sentence.starts_with(start), "{verdict:?}");
    }
    let page = fs::read_to_string(desk.path("out/measure.html")).unwrap();
    assert!(page.contains(&verdict[0]) && page.matches("<audio").count() == 5);
}

#[test]
fn designs_of_different_days_are_compared_at_one_speed_and_other_gains_are_not_pooled() {
    let desk = Desk::new();
    Trip { name: "all/1", ..Trip::of(&[BARE]) }.import(&desk);
    Trip { name: "all/2", speeds: [2.9, 6.9], ..Trip::of(&[FOAM]) }.import(&desk);
    Trip { name: "all/3", ..Trip::of(&[BARE]) }.import(&desk);
    Trip { name: "all/4", ..Trip::of(&[Design("bare", 0.0, 6.0)]) }.import(&desk);
    let result = desk.expect(0, "measure all --out out --json").json();
    assert_eq!(result["designs"], serde_json::json!(["bare", "foam", "bare (4)"]));
    assert!(result["caveats"].as_array().unwrap().iter().any(|caveat| caveat["lacks"] == "same_setup"));
    assert_near(
        &table(&desk, "out/levels.csv"),
        "prototype=bare band=Z speed_from_mps=5",
        "seconds",
        79.0,
        3.0,
    );
    let differences = table(&desk, "out/differences.csv");
    assert_near(
        &differences,
        "a=bare b=foam band=Z speed_from_mps=5 compared_on=same_cells",
        "difference_db",
        -12.0,
        0.4,
    );
}

#[test]
fn two_windscreens_under_one_name_and_a_second_import_are_pointed_out() {
    let desk = Desk::new();
    for (name, wind_db) in [("bare", 0.0), ("again", 0.0), ("foam", -12.0)] {
        Trip { name, ..Trip::of(&[Design("phone", wind_db, 0.0)]) }.import(&desk);
    }
    let twice = desk.expect(0, "measure bare again --out twice --json").out;
    assert!(twice.contains("same_recording") && !twice.contains("agreement"), "{twice}");
    let mixed = desk.expect(0, "measure bare foam --out mixed --json").out;
    assert!(mixed.contains("agreement") && !mixed.contains("same_recording"), "{mixed}");
}

#[test]
fn without_calm_or_readings_what_can_be_measured_is_and_the_rest_is_named() {
    let desk = Desk::new();
    Trip { name: "restless", calm_mps: 1.5, ..Trip::of(&[BARE]) }.import(&desk);
    assert!(desk.expect(0, "measure restless --out out").out.contains("background is"));
    let levels = table(&desk, "out/levels.csv");
    assert_near(
        &levels,
        "band=Z speed_from_mps=5 upper_bound=false",
        "level_dbfs",
        wind_dbfs(5.5) + IN_BANDS_DB,
        0.2,
    );
    assert_near(&levels, "band=Z speed_from_mps=1 upper_bound=true", "level_dbfs", wind_dbfs(1.5), 1.0);

    Trip { name: "unread", has_readings: false, ..Trip::of(&[BARE, FOAM]) }.import(&desk);
    assert!(desk.expect(0, "measure unread --out out").out.contains("has no wind readings"));
    assert_near(&table(&desk, "out/differences.csv"), "band=Z speed_from_mps=", "difference_db", -12.0, 0.3);

    Trip { name: "sheltered", ..Trip::of(&[]) }.import(&desk);
    assert!(desk.expect(0, "measure sheltered --out out").out.contains("no audio of an exposed prototype"));
    assert!(table(&desk, "out/levels.csv").is_empty());
}

#[test]
fn a_lone_device_is_measured_at_each_typed_step_less_its_background() {
    let desk = Desk::new();
    let speeds = [0.0, 5.0, 6.0, 12.0, 90.0];
    let wind = noise(1, |time| wind_dbfs(speeds[(time / 20.0) as usize]));
    write_wav(&desk, "fan.wav", &[mix(&[(1.0, &wind), (1.0, &noise(2, |_| -50.0))])]);
    let steps =
        (0..).step_by(20).zip(speeds).map(|(start, speed)| format!("{},{},{speed}\n", start + 3, start + 20));
    fs::write(desk.path("steps.csv"), "start_s,end_s,speed_mps\n".to_owned() + &steps.collect::<String>())
        .unwrap();
    assert!(!desk.expect(0, "import tunnel --audio device=fan.wav --wind steps.csv").err.contains("warning"));
    let told = desk.expect(0, "measure tunnel --out out").out;
    assert!(
        told.contains("at 12.0 m/s") && !["twin", "calm", "shielded"].iter().any(|word| told.contains(word)),
        "{told}"
    );
    let levels = table(&desk, "out/levels.csv");
    for speed in &speeds[1..4] {
        let step = format!("band=Z speed_mps={speed:.3} clipped_share=0.0000");
        assert_near(&levels, &step, "level_dbfs", wind_dbfs(*speed) + IN_BANDS_DB, 0.2);
    }
    assert_near(&levels, "band=Z speed_mps=90.000", "clipped_share", 1.0, 0.01);
}

#[test]
fn a_calibrator_that_goes_from_microphone_to_microphone_gives_the_line_to_paste() {
    let desk = Desk::new();
    let tone = |amplitudes: [f64; 2]| -> Vec<f64> {
        (0..6 * RATE).map(|at| amplitudes[at / (3 * RATE)] * (TAU * at as f64 / 16.0).sin()).collect()
    };
    write_wav(&desk, "tone.wav", &[tone([0.5, 0.002]), tone([0.002, 0.25]), tone([0.002, 0.002])]);
    assert!(desk.expect(1, "calibrate tone.wav").out.contains("mic 3: the tone is far fainter"));
    let told = desk.expect(0, "calibrate tone.wav --channels 1,2 --spl 114").out;
    assert!(told.ends_with("\nmic_dbfs_at_94_db = [-29.03, -35.05]\n"), "{told}");
    assert!(desk.expect(1, "calibrate tone.wav --channels 4").err.contains("no channel 4"));
}

#[test]
fn listening_for_a_calibrator_that_never_comes_ends_without_a_level() {
    let desk = crate::status::desk_with_rig("");
    assert!(desk.expect(1, "calibrate --live rig.toml --json").json()["mic_dbfs_at_94_db"].is_null());
}
