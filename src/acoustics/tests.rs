//! Scenes whose wind and faults are known.

use std::f32::consts::TAU;
use std::ops::Range;
use std::path::{Path, PathBuf};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::audio::{Encoding, Format, Take, WavWriter};
use crate::dsp::mean_square;
use crate::profile::Role;
use crate::units::{Decibels, SampleRate, Seconds, Span};

const RATE: usize = 12_000;
const SECONDS: usize = 90;
const CALM_S: f32 = 35.0;

fn noise(seed: u64) -> Vec<f32> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (0..SECONDS * RATE).map(|_| random.random_range(-1.732..1.732)).collect()
}

fn time(sample: usize) -> f32 {
    sample as f32 / RATE as f32
}

fn low_pass(sound: &[f32], hz: f32) -> Vec<f32> {
    let (share, mut held) = (1.0 - (-TAU * hz / RATE as f32).exp(), 0.0);
    let mut filter = |sample: &f32| {
        held += share * (sample - held);
        held
    };
    sound.iter().map(&mut filter).collect()
}

fn high_pass(sound: &[f32], hz: f32) -> Vec<f32> {
    sound.iter().zip(low_pass(sound, hz)).map(|(sample, low)| sample - low).collect()
}

fn add(one: &[f32], other: &[f32], factor: f32) -> Vec<f32> {
    one.iter().zip(other).map(|(a, b)| a + factor * b).collect()
}

fn delayed(sound: &[f32], samples: usize) -> Vec<f32> {
    [&vec![0.0; samples], &sound[..sound.len() - samples]].concat()
}

/// `usual`, but `other` during the `seconds`.
fn switched(usual: &[f32], other: &[f32], seconds: Range<f32>) -> Vec<f32> {
    (0..usual.len()).map(|at| if seconds.contains(&time(at)) { other[at] } else { usual[at] }).collect()
}

/// Syllables of noise with a pause in every five seconds, at about -42 dBFS.
fn programme() -> Vec<f32> {
    let sound = high_pass(&high_pass(&low_pass(&noise(1), 800.0), 150.0), 150.0);
    let loudness =
        |time: f32| if time % 5.0 > 4.2 { 0.0 } else { 0.03 * (0.6 + 0.4 * (TAU * 3.1 * time).sin()) };
    sound.iter().enumerate().map(|(at, sample)| sample * loudness(time(at))).collect()
}

/// Gusts from the end of the calm on, up to about as loud as the programme.
fn wind(seed: u64) -> Vec<f32> {
    let strength =
        |time: f32| if time < CALM_S { 0.0 } else { 0.06 * (0.6 + 0.4 * (0.9 * time).sin()).powi(2) };
    let eddies = low_pass(&low_pass(&noise(seed), 120.0), 300.0);
    eddies.iter().enumerate().map(|(at, sample)| sample * strength(time(at))).collect()
}

/// The programme with an echo.
fn heard(echo: usize) -> Vec<f32> {
    add(&programme(), &delayed(&programme(), echo), 0.25)
}

fn write(path: PathBuf, sound: &[f32]) -> PathBuf {
    let format = Format { rate: SampleRate(RATE as u32), channels: 1, encoding: Encoding::F32 };
    let mut writer = WavWriter::create(&path, format, None, "test").unwrap();
    writer.write(sound).unwrap();
    writer.finish().unwrap();
    path
}

/// The two files, each with its microphone's own noise.
fn record(folder: &Path, exposed: &[f32], shielded: &[f32]) -> [PathBuf; 2] {
    [("exposed", exposed, 7), ("shielded", shielded, 8)]
        .map(|(name, sound, seed)| write(folder.join(name), &add(sound, &noise(seed), 2e-5)))
}

fn seconds(start: f32, end: f32) -> Span {
    Span::new(start, end).map(|time| Seconds(time.into()))
}

fn separate(exposed: &[f32], shielded: &[f32]) -> (Response, Vec<f32>) {
    let folder = tempfile::tempdir().unwrap();
    let [exposed, shielded] = record(folder.path(), exposed, shielded);
    let twins = Twins::open(&exposed, &shielded, SampleRate(RATE as u32)).unwrap();
    let response = Response::learn(&twins, &[vec![seconds(0.0, SECONDS as f32)]], Study::THOROUGH).unwrap();
    let wind = Separator::new(&response).separate(&twins, 0, SECONDS * RATE).unwrap().remove(0).wind;
    (response, wind)
}

/// How far the error of the separated wind lies under the true one, in its weakest seconds.
fn purity_db(found: &[f32]) -> f64 {
    let (truth, lull) = (wind(2), 39 * RATE..42 * RATE);
    let error = add(&found[lull.clone()], &truth[lull.clone()], -1.0);
    Decibels::from_power_ratio(mean_square(&truth[lull]) / mean_square(&error)).0
}

fn departures(exposed: &[f32], shielded: &[f32]) -> Vec<(Cause, f64, f64)> {
    departures_from(&programme(), exposed, shielded)
}

fn departures_from(played: &[f32], exposed: &[f32], shielded: &[f32]) -> Vec<(Cause, f64, f64)> {
    let folder = tempfile::tempdir().unwrap();
    let [exposed, shielded] = record(folder.path(), exposed, shielded);
    let source = Take::open_file(&write(folder.path().join("programme"), played), folder.path()).unwrap();
    let played = Played::new(source, &Some).unwrap();
    let scene = Scene {
        usable: &[vec![seconds(0.0, SECONDS as f32)]],
        calm: &[seconds(0.0, CALM_S)],
        calm_needed: Seconds(30.0),
        played: Some(&played),
    };
    let found = follow(&exposed, &shielded, &scene, folder.path()).unwrap();
    found.iter().map(|own| (own.cause, own.span.start.0, own.span.end.0)).collect()
}

fn exposed() -> Vec<f32> {
    add(&heard(51), &wind(2), 1.0)
}

fn scaled(sound: &[f32], db: f64) -> Vec<f32> {
    sound.iter().map(|sample| sample * Decibels(db).gain() as f32).collect()
}

#[test]
fn wind_far_under_the_programme_is_separated_through_a_dull_screen_and_a_latency() {
    let dull = delayed(&scaled(&low_pass(&heard(51), 1500.0), -6.0), 60);
    let (response, found) = separate(&add(&dull, &wind(2), 1.0), &heard(37));
    assert!(purity_db(&found) > 25.0, "{}", purity_db(&found));
    assert!((response.latency(0).0 - 0.005).abs() < 2e-4);
    assert!((response.gain(0, 180.0..700.0).unwrap().0 + 6.3).abs() < 0.7);
}

#[test]
fn a_note_that_only_sounds_in_wind_is_taken_out_too() {
    let note: Vec<f32> =
        (0..SECONDS * RATE).map(|at| 0.02 * (TAU * (at * 59 % RATE) as f32 / RATE as f32).sin()).collect();
    let note = switched(&vec![0.0; note.len()], &note, 37.0..50.0);
    let (_, found) = separate(&add(&exposed(), &delayed(&note, 20), 0.7), &add(&heard(37), &note, 1.0));
    assert!(purity_db(&found) > 10.0, "{}", purity_db(&found));
}

#[test]
fn gusts_and_pauses_are_no_departure() {
    assert_eq!(departures(&exposed(), &heard(37)), []);
    assert_eq!(departures(&add(&heard(51), &wind(2), 20.0), &heard(37)), []);
    assert_eq!(departures(&high_pass(&high_pass(&exposed(), 300.0), 300.0), &heard(37)), []);
}

#[test]
fn a_gain_that_is_turned_in_wind_is_found_and_sized() {
    for db in [-10.0, -1.6, 2.0] {
        let found = departures(&switched(&exposed(), &scaled(&exposed(), db), 52.0..66.0), &heard(37));
        let is_right =
            matches!(found[..], [(Cause::Gain(by), 48.0..52.0, 66.0..70.0)] if (by.0 - db).abs() < 0.3);
        assert!(is_right, "{db}: {found:?}");
    }
}

#[test]
fn the_response_with_the_calm_is_the_usual_one_though_another_lasts_longer() {
    let found = departures(&switched(&exposed(), &high_pass(&exposed(), 300.0), 36.0..99.0), &heard(37));
    assert!(matches!(found[..], [(Cause::Shape, 33.0..36.0, 89.0..)]), "{found:?}");
}

#[test]
fn a_latency_that_sets_in_is_a_change_of_shape() {
    let found = departures(&switched(&exposed(), &delayed(&exposed(), 60), 60.0..99.0), &heard(37));
    assert!(matches!(found[..], [(Cause::Shape, 58.0..60.0, 89.0..)]), "{found:?}");
}

#[test]
fn a_microphone_that_lapses_is_found_on_either_side() {
    let lapsing = |sound: &[f32]| switched(sound, &scaled(sound, -60.0), 51.0..52.0);
    let found = departures(&lapsing(&exposed()), &heard(37));
    assert!(matches!(found[..], [(Cause::Dead(Role::Exposed), 49.5..51.0, 52.0..53.5)]), "{found:?}");
    let found = departures(&exposed(), &lapsing(&heard(37)));
    assert!(matches!(found[..], [(Cause::Dead(Role::Shielded), 49.5..51.0, 52.0..53.5)]), "{found:?}");
}

#[test]
fn swapped_roles_are_found_whenever_they_begin() {
    let swapped_from = |start: f32| {
        let (open, sheltered) = (exposed(), heard(37));
        departures(&switched(&open, &sheltered, start..99.0), &switched(&sheltered, &open, start..99.0))
    };
    let (early, late) = (swapped_from(0.0), swapped_from(60.0));
    assert!(matches!(early[..], [(Cause::Swapped, 0.0, 89.0..)]), "{early:?}");
    assert!(matches!(late[..], [(Cause::Swapped, 57.0..60.0, 89.0..)]), "{late:?}");
}

#[test]
fn wind_through_the_windshield_is_a_leak_and_no_change_of_gain() {
    let with_leak =
        |share: f32| departures(&add(&heard(51), &wind(2), 5.0), &add(&heard(37), &wind(3), 5.0 * share));
    let (mild, total) = (with_leak(0.2), with_leak(1.0));
    let is_mild = |found: &(Cause, f64, f64)| matches!(found.0, Cause::Leak(Decibels(11.0..17.0)));
    assert!(!mild.is_empty() && mild.iter().all(is_mild), "{mild:?}");
    assert!(matches!(total[..], [(Cause::Unsheltered, ..36.0, 89.0..)]), "{total:?}");
}

#[test]
fn a_gust_behind_a_leak_is_not_taken_for_bass_that_the_exposed_microphone_misses() {
    let silence = vec![0.0; SECONDS * RATE];
    // The speaker gives none of this bass.
    let played = add(&programme(), &switched(&silence, &low_pass(&noise(5), 40.0), 60.0..70.0), 1.0);
    let outside = switched(&wind(2), &silence, 62.0..68.0);
    let inside = switched(&scaled(&wind(3), -14.0), &scaled(&low_pass(&noise(6), 300.0), -48.0), 62.0..68.0);
    let found = departures_from(&played, &add(&heard(51), &outside, 5.0), &add(&heard(37), &inside, 5.0));
    assert!(!found.is_empty() && found.iter().all(|own| matches!(own.0, Cause::Leak(_))), "{found:?}");
}

#[test]
fn a_lorry_that_both_prototypes_hear_is_no_leak() {
    let lorry = switched(&vec![0.0; SECONDS * RATE], &low_pass(&low_pass(&noise(4), 60.0), 60.0), 50.0..70.0);
    assert_eq!(departures(&add(&exposed(), &delayed(&lorry, 3), 0.08), &add(&heard(37), &lorry, 0.08)), []);
}

#[test]
fn the_floor_is_told_apart_into_what_is_steady_and_what_follows_the_programme() {
    let mut tally = FloorTally::default();
    for frame in 0..1000 {
        let programme = 1e-7 * 1.01f32.powi(frame);
        tally.add(1e-8 + 1e-3 * programme, programme);
    }
    let floor = tally.floor().unwrap();
    assert!((floor.steady / 1e-8 - 1.0).abs() < 0.01 && (floor.uncancelled / 1e-3 - 1.0).abs() < 0.01);
    assert_eq!(FloorTally::default().floor(), None);
}
