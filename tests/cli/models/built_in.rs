//! The built-in detector, on one recording and on folders, and the models that start from it.

use std::f32::consts::TAU;
use std::fs;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use windrig::dsp::RateConverter;
use windrig::units::SampleRate;

use super::{desk_with_dataset, number, write_channels};
use crate::support::Desk;

pub const RATE: u32 = 16_000;

/// Noise below about `hz`, with a root mean square of 1.
fn low_noise(seed: u64, seconds: usize, hz: f32) -> Vec<f32> {
    let (mut random, mut stages) = (ChaCha8Rng::seed_from_u64(seed), [0.0; 2]);
    let step = TAU * hz / RATE as f32;
    let noise = Vec::from_iter((0..seconds * RATE as usize).map(|_| {
        stages[0] += step * (random.random_range(-1.0..1.0) - stages[0]);
        stages[1] += step * (stages[0] - stages[1]);
        stages[1]
    }));
    let level = (noise.iter().map(|own| own * own).sum::<f32>() / noise.len() as f32).sqrt();
    noise.iter().map(|own| own / level).collect()
}

/// A rumble whose level swings by some decibels, quickly and slowly, as in turbulence.
pub fn wind(seed: u64, seconds: usize) -> Vec<f32> {
    let [rumble, eddies, gusts] =
        [(0, 180.0), (100, 12.0), (200, 1.0)].map(|(offset, hz)| low_noise(seed + offset, seconds, hz));
    (0..rumble.len()).map(|at| 0.03 * rumble[at] * (0.4 * eddies[at] + 0.4 * gusts[at]).exp()).collect()
}

/// Plucked notes with many harmonics, four a second, over faint hiss.
pub fn tune(seed: u64, seconds: usize) -> Vec<f32> {
    let (mut random, mut sound) = (ChaCha8Rng::seed_from_u64(seed), Vec::new());
    for _ in 0..4 * seconds {
        let hz = 110.0 * (random.random_range(0..18) as f32 / 12.0).exp2();
        for time in (0..RATE / 4).map(|at| at as f32 / RATE as f32) {
            let note: f32 = (1..12).map(|n| (TAU * hz * n as f32 * time).sin() / n as f32).sum();
            let envelope = (time * 100.0).min(1.0) * ((0.25 - time) * 50.0).min(1.0) * (-6.0 * time).exp();
            sound.push(0.03 * note * envelope + random.random_range(-1e-4..1e-4));
        }
    }
    sound
}

/// Ten seconds of the tune, with wind from 4 to 8 s.
fn gust() -> Vec<f32> {
    let mut sound = tune(1, 10);
    sound[4 * RATE as usize..].iter_mut().zip(wind(1, 4)).for_each(|(sound, wind)| *sound += wind);
    sound
}

fn labels(desk: &Desk, file: &str) -> Vec<bool> {
    fs::read_to_string(desk.path(file)).unwrap().lines().skip(1).map(|line| line.ends_with(",1")).collect()
}

#[test]
fn the_default_finds_the_same_gust_at_any_level_and_rate() {
    let (desk, sound) = (Desk::new(), gust());
    write_channels(&desk, "gust.wav", RATE, &[&sound]);
    let found = desk.expect(0, "detect default gust.wav --join 300ms --out usual.csv --json").json();
    assert!((number(&found["longest_spell_start_s"]) - 4.0).abs() < 0.2, "{found}");
    assert!((number(&found["windy_share"]) - 0.4).abs() < 0.03, "{found}");
    for (rate, gain) in [(8_000, 1.0), (44_100, 0.01), (96_000, 2.0)] {
        let converted = RateConverter::convert(&sound, SampleRate(RATE), SampleRate(rate)).unwrap();
        write_channels(&desk, "other.wav", rate, &[&Vec::from_iter(converted.iter().map(|own| gain * own))]);
        desk.expect(0, "detect default other.wav --out other.csv");
        let (usual, other) = (labels(&desk, "usual.csv"), labels(&desk, "other.csv"));
        let differing = usual.iter().zip(&other).filter(|(a, b)| a != b).count();
        assert!(usual.len() == other.len() && differing < 15, "{differing} frames differ at {rate} Hz");
    }
}

#[test]
fn hiss_hum_an_offset_and_silence_are_not_wind() {
    let (desk, mut random) = (Desk::new(), ChaCha8Rng::seed_from_u64(1));
    let hiss = Vec::from_iter((0..3 * RATE).map(|_| random.random_range(-0.1..0.1)));
    let hum = Vec::from_iter((0..3 * RATE).map(|at| 0.5 * (TAU * (at % 320) as f32 / 320.0).sin()));
    write_channels(&desk, "calm.wav", RATE, &[&hiss, &hum, &vec![0.25; hum.len()], &vec![0.0; hum.len()]]);
    let found = desk.expect(0, "detect default calm.wav --json").json();
    assert_eq!(found["windy_share"], 0.0, "{found}");
}

#[test]
fn the_spells_that_are_shown_are_the_runs_of_the_labels() {
    let (desk, mut sound) = (Desk::new(), tune(2, 6));
    for (at, wind) in wind(2, 6).into_iter().enumerate().filter(|(at, _)| at / 8000 % 3 == 1) {
        sound[at] += 2.0 * wind;
    }
    write_channels(&desk, "puffs.wav", RATE, &[&sound]);
    let found = desk.expect(0, "detect default puffs.wav --out found.csv --json").json();
    let frames = labels(&desk, "found.csv");
    let runs = Vec::from_iter(frames.split(|windy| !windy).map(<[_]>::len).filter(|&run| run > 0));
    let seconds = |frames: usize| frames as f64 * 512.0 / 48_000.0;
    assert!(runs.len() >= 4, "{runs:?}");
    assert!((number(&found["longest_spell_s"]) - seconds(*runs.iter().max().unwrap())).abs() < 1e-6);
    assert!((number(&found["mics"][0]["windy_s"]) - seconds(runs.iter().sum())).abs() < 1e-6);
    desk.expect(0, "detect default puffs.wav --out found.txt");
    assert_eq!(fs::read_to_string(desk.path("found.txt")).unwrap().lines().count(), runs.len());
}

#[test]
fn a_folder_gives_a_row_for_each_file_and_an_unreadable_one_stops_nothing() {
    let desk = Desk::new();
    fs::create_dir_all(desk.path("phone/day 2")).unwrap();
    write_channels(&desk, "phone/day 2/gust, long.wav", RATE, &[&gust()]);
    write_channels(&desk, "phone/calm.WAV", RATE, &[&tune(3, 2)]);
    write_channels(&desk, "phone/tap.wav", RATE, &[&[0.1; 50]]);
    fs::write(desk.path("phone/broken.mp3"), "no sound").unwrap();
    fs::write(desk.path("phone/notes.txt"), "no sound").unwrap();
    let run =
        desk.expect(3, "detect default phone phone/calm.WAV --out frames.csv --summary files.csv --json");
    assert!(run.err.contains("broken.mp3") && run.json()["findings"][0]["kind"] == "unreadable_file");

    let read = |name| -> Vec<csv::StringRecord> {
        csv::Reader::from_path(desk.path(name)).unwrap().records().map(Result::unwrap).collect()
    };
    let (files, frames) = (read("files.csv"), read("frames.csv"));
    let [broken, calm, windy, tap] = &files[..] else { panic!("{files:?}") };
    assert!(broken[1].is_empty() && !broken[5].is_empty() && tap[2].is_empty() && tap[5].is_empty());
    assert_eq!((&calm[1], &calm[2], &windy[1]), ("2.0000", "0.0000", "10.0000"));
    let own = Vec::from_iter(frames.iter().filter(|row| row[0] == windy[0]).map(|row| &row[5] == "1"));
    write_channels(&desk, "gust.wav", RATE, &[&gust()]);
    desk.expect(0, "detect default gust.wav --out alone.csv");
    assert_eq!(own, labels(&desk, "alone.csv"));

    assert!(desk.expect(1, "detect default phone/broken.mp3 missing.wav").err.contains("no file could"));
    assert!(desk.expect(2, "detect default phone --out labels.txt").err.contains("one recording"));
}

#[test]
fn a_model_for_pairs_is_fooled_neither_by_wide_stereo_nor_by_shared_wind() {
    let desk = desk_with_dataset(2);
    desk.expect(0, "train data --out pairs.json");
    assert!(
        desk.expect(1, "detect pairs.json roof/aligned/exposed.wav --pairs 1+3").err.contains("channel 3")
    );
    let share = |left: &[f32], right: &[f32]| {
        write_channels(&desk, "stereo.wav", RATE, &[left, right]);
        number(&desk.expect(0, "detect pairs.json stereo.wav --json").json()["windy_share"])
    };
    let (wide, shared) = (share(&tune(4, 4), &tune(5, 4)), share(&wind(3, 4), &wind(3, 4)));
    assert!(wide < 0.03 && shared > 0.95, "{wide} and {shared}");
}

#[test]
fn a_dataset_without_its_sessions_falls_back_on_the_table_and_says_so() {
    let desk = desk_with_dataset(2);
    fs::remove_dir_all(desk.path("roof")).unwrap();
    let run = desk.expect(0, "train data --out model.json --json");
    assert!(run.err.contains("robust") && run.json()["model"]["detector"]["logistic"].is_object());
    assert!(desk.expect(1, "evaluate default data").err.contains("sessions' sound"));
}
