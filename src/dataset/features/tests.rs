//! Known answers from an independent float64 reference, and the definitions written out plainly.

use std::f64::consts::TAU;

use super::*;
use crate::audio::{Encoding, Format, WavWriter};
use crate::dsp::RateConverter;
use crate::units::SampleRate;

/// The noise that the known answers were computed from.
pub fn noise(mut state: u32, length: usize) -> Vec<f32> {
    let next = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (f64::from(state) / 2f64.powi(32) - 0.5) as f32
    };
    std::iter::repeat_with(next).take(length).collect()
}

/// The signals u and u + v of the known answers.
pub fn known_signals(length: usize) -> [Vec<f32>; 2] {
    let sum = noise(1, length).iter().zip(noise(2, length)).map(|(u, v)| u + v).collect();
    [noise(1, length), sum]
}

pub fn extractor(
    channels: &[Vec<f32>],
    pairs: &[[usize; 2]],
    rate: SampleRate,
    framing: Framing,
) -> Extractor {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("test.wav");
    let format = Format { rate, channels: channels.len(), encoding: Encoding::F32 };
    let mut writer = WavWriter::create(&path, format, None, "test").unwrap();
    let frames = (0..channels[0].len()).flat_map(|at| channels.iter().map(move |channel| channel[at]));
    writer.write(&frames.collect::<Vec<_>>()).unwrap();
    writer.finish().unwrap();
    let pairs: Vec<_> = pairs.iter().map(|pair| pair.map(Mic::from_index)).collect();
    Extractor::new(Take::open_file(&path, folder.path()).unwrap(), channels.len(), &pairs, framing)
}

pub fn measure_all(extractor: &Extractor) -> Measurements {
    extractor.measure(0..extractor.frames(), 0, Wanted::Everything).unwrap()
}

fn measure_pair(channels: &[Vec<f32>], framing: Framing) -> Measurements {
    measure_all(&extractor(channels, &[[0, 1]], RATE, framing))
}

#[track_caller]
pub fn assert_close(got: f32, wanted: f64, tolerance: f64) {
    assert!((f64::from(got) - wanted).abs() <= tolerance * wanted.abs().max(1.0), "{got} is not {wanted}");
}

#[test]
fn the_classic_features_have_their_known_values() {
    let measured = measure_pair(&known_signals(4096), Framing::default());
    let known = [
        (Feature::Zcr, 0.510253906, 0.496093750),
        (Feature::Rms, 0.290640686, 0.288102949),
        (Feature::Ssc, 1457.336085299, 1455.666386593),
        (Feature::Msc, 0.540497159, 0.561383403),
    ];
    for (feature, first, fifth) in known {
        let column = measured.feature(feature);
        assert_eq!(column.len(), 10);
        assert_close(column[0], first, 2e-6);
        assert_close(column[8], fifth, 2e-6);
    }
}

#[test]
fn the_level_free_features_follow_their_definitions_to_both_ends() {
    let (signals, framing) = (known_signals(2048 + 11 * 512), Framing::default());
    let bin = |mic: usize, frame: usize, bin: usize| {
        signals[mic][frame * 512..][..2048].iter().enumerate().fold((0.0, 0.0), |(re, im), (at, &x)| {
            let angle = TAU * at as f64 / 2048.0;
            let x = f64::from(x) * (0.5 - 0.5 * angle.cos());
            (re + x * (angle * bin as f64).cos(), im - x * (angle * bin as f64).sin())
        })
    };
    let sums = |centre: usize, reach: usize| {
        let mut sums = [0.0; 4];
        for frame in (0..=2 * reach).map(|step| (centre + step).saturating_sub(reach).min(11)) {
            for ((a, b), (c, d)) in (10..13).map(|index| (bin(0, frame, index), bin(1, frame, index))) {
                let terms = [a * a + b * b, c * c + d * d, a * c + b * d, b * c - a * d];
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            }
        }
        sums
    };
    let measured = measure_pair(&signals, framing);
    for frame in [0, 5, 11] {
        for (feature, reach) in [(Feature::Incoherence3(3), 1), (Feature::Incoherence9(3), 4)] {
            let [own, partner, re, im] = sums(frame, reach);
            let wanted = (1.001 - (re * re + im * im) / (own * partner)).ln();
            assert_close(measured.feature(feature)[2 * frame], wanted, 1e-5);
        }
        let [own, partner, ..] = sums(frame, 0);
        assert_close(measured.feature(Feature::PairLevel(3))[2 * frame], (own / partner).ln(), 1e-5);
    }
}

#[test]
fn the_robust_features_do_not_change_with_gain() {
    let loud = known_signals(8192);
    let quiet = loud.clone().map(|signal| signal.iter().map(|x| x * 1e-3).collect());
    let [loud, quiet] = [loud, quiet].map(|signals| measure_pair(&signals, Framing::default()));
    for feature in [false, true].into_iter().flat_map(|mono| FeatureSet::Robust.features(mono)) {
        for (quiet, loud) in quiet.feature(feature).into_iter().zip(loud.feature(feature)) {
            assert_close(quiet, loud.into(), 1e-4);
        }
    }
}

#[test]
fn stretches_lanes_and_instruction_sets_change_no_bit() {
    let pair = known_signals(20_000);
    let whole = measure_pair(&pair, Framing::default());
    let mut channels: Vec<_> = (3..14).map(|seed| noise(seed, 20_000)).collect();
    [channels[9], channels[2]] = pair;
    let many = extractor(&channels, &[[0, 1], [3, 4], [5, 6], [7, 8], [2, 9]], RATE, Framing::default());
    let part = many.measure_with(Arch::Scalar, 7..20, 0, Wanted::Features).unwrap();
    for feature in Feature::all() {
        let wanted: Vec<_> = whole.feature(feature)[14..40].iter().copied().step_by(2).collect();
        assert_eq!(part.feature(feature)[9..].iter().copied().step_by(11).collect::<Vec<_>>(), wanted);
        assert_eq!(part.feature(feature)[10].is_nan(), feature.needs_partner());
    }
}

#[test]
fn a_hop_that_shares_no_segments_gives_the_same_frames() {
    let signals = known_signals(12_000);
    let [shared, odd] = [768, 96].map(|hop| measure_pair(&signals, Framing { hop, ..Framing::default() }));
    for feature in FeatureSet::Published.features(false) {
        assert_eq!(shared.feature(feature)[2 * 3], odd.feature(feature)[2 * 24]);
    }
}

#[test]
fn a_silent_partner_leaves_pair_features_missing_and_the_others_finite() {
    let measured = measure_pair(&[noise(1, 4096), vec![0.0; 4096]], Framing::default());
    for feature in Feature::all() {
        assert!(measured.feature(feature).iter().all(|value| value.is_finite() != feature.needs_partner()));
    }
}

#[test]
fn another_rate_is_converted_alike_wherever_a_stretch_begins() {
    let (signals, rate) = (known_signals(44_100), SampleRate(44_100));
    let converted = signals.clone().map(|signal| RateConverter::convert(&signal, rate, RATE).unwrap());
    let whole = measure_pair(&converted, Framing::default());
    let native = extractor(&signals, &[[0, 1]], rate, Framing::default());
    assert_eq!(native.frames(), 90);
    let part = native.measure(41..90, 0, Wanted::Features).unwrap();
    for feature in [Feature::Rms, Feature::Ssc, Feature::Msc, Feature::Incoherence9(0)] {
        for (got, wanted) in part.feature(feature).into_iter().zip(&whole.feature(feature)[82..]) {
            assert_close(got, f64::from(*wanted), 1e-3);
        }
    }
}
