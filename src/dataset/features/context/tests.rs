//! What every context feature promises, and that the main families see what they are meant to.

use std::collections::BTreeSet;
use std::f32::consts::TAU;

use super::*;
use crate::dataset::features::tests::{extractor, noise};
use crate::dataset::features::{FeatureSet, Framing};
use crate::dsp::RateConverter;

fn measured(sound: &[f32], rate: SampleRate, frames: Option<Range<usize>>) -> Vec<Vec<f32>> {
    let (extractor, mut all) = (extractor(&[sound.to_vec()], &[], rate, Framing::default()), Vec::new());
    let frames = frames.unwrap_or(0..extractor.frames());
    extractor.by_mic(frames, &FeatureSet::Context.features(true), |_, columns| all = columns).unwrap();
    all
}

/// Noise that swells and fades.
fn gusts(seconds: usize) -> Vec<f32> {
    let swell = |(at, sample): (usize, f32)| sample * (1.1 + (at as f32 / 900.0).sin());
    noise(5, 12_000 * seconds).into_iter().enumerate().map(swell).collect()
}

#[track_caller]
fn assert_alike(got: &[Vec<f32>], wanted: &[Vec<f32>], frames: Range<usize>, tolerance: f32) {
    for ((got, wanted), name) in got.iter().zip(wanted).zip(NAMES.iter()) {
        let worst = got.iter().zip(&wanted[frames.clone()]).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        assert!(worst <= tolerance, "{name} is off by {worst}");
    }
}

#[test]
fn no_feature_depends_on_the_level_or_the_polarity() {
    let usual = measured(&gusts(3), RATE, None);
    for gain in [-1e-6, 3000.0] {
        let sound: Vec<f32> = gusts(3).iter().map(|sample| gain * sample).collect();
        assert_alike(&measured(&sound, RATE, None), &usual, 0..usual[0].len(), 0.01);
    }
}

#[test]
fn a_stretch_has_the_values_of_the_whole_recording_at_any_rate() {
    for rate in [RATE, SampleRate(44_100)] {
        let sound = RateConverter::convert(&gusts(8), RATE, rate).unwrap();
        assert_alike(&measured(&sound, rate, Some(333..400)), &measured(&sound, rate, None), 333..400, 0.02);
    }
}

#[test]
fn silence_an_offset_and_a_single_frame_give_finite_values() {
    let half_silent = [vec![0.0; 6000], gusts(1)].concat();
    for (sound, silent) in
        [(vec![0.0; 9000], 1.0), (vec![0.25; 9000], 1.0), (half_silent, 1.0), (noise(1, FRAME), 0.0)]
    {
        let columns = measured(&sound, RATE, None);
        assert!(columns.iter().flatten().all(|value| value.is_finite()));
        assert_eq!(columns[Context::SILENT.0][0], silent);
    }
}

#[test]
fn a_hum_persists_and_clicks_are_peaky_where_noise_is_neither() {
    let value = |sound: &[f32], name: &str| {
        measured(sound, RATE, None)[NAMES.iter().position(|own| own == name).unwrap()][140]
    };
    let added =
        |part: fn(usize) -> f32| Vec::from_iter(noise(1, 36_000).iter().zip(0..).map(|(x, at)| x + part(at)));
    let hum = added(|at| (1..12).map(|harmonic| (TAU * (at * harmonic % 120) as f32 / 120.0).sin()).sum());
    let clicks = added(|at| if at % 500 == 0 { 20.0 } else { 0.0 });
    for (sound, name, lead) in [
        (&hum, "persistence_375_350ms", 0.5),
        (&hum, "tone_steadiness_281_2740ms", 0.3),
        (&hum, "pitch_below_727_50ms", 0.2),
        (&clicks, "peakiness_3200_1030ms", 2.0),
    ] {
        assert!(value(sound, name) > value(&added(|_| 0.0), name) + lead, "{name}");
    }
}

#[test]
fn every_feature_has_a_name_of_its_own() {
    assert_eq!(BTreeSet::from_iter(Feature::known().map(String::from)).len(), Feature::known().count());
    assert_eq!(Context::SILENT.name(), "silent");
}
