//! `denoise`, on the generated programme in made-up gusts, with small dictionaries.

use std::f32::consts::TAU;
use std::fs;
use std::sync::LazyLock;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use windrig::dsp::{RateConverter, mean_square};
use windrig::stimulus::Programme;
use windrig::units::{Dbfs, Frames, SampleRate};

use crate::audio::{read_wav, write_wav};
use crate::support::Desk;

const RATE: usize = 16_000;
const METHODS: [&str; 7] = ["adaptive", "fusion", "acoustic", "contact", "mvdr", "mvdr-wiener", "colour"];
const TRAIN: &str =
    "denoise train --speech talk --noise talk/wind.wav --out dictionary --atoms 100 --rounds 4";

/// Fourteen seconds of one voice.
static SPEECH: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let mut sound = vec![0.0; 14 * 48_000];
    Programme::generated(Dbfs(-40.0)).read_looped(Frames(0), &mut sound);
    RateConverter::convert(&sound, SampleRate::STANDARD, SampleRate(16_000)).unwrap()
});

static DICTIONARY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let desk = training_desk();
    desk.expect(0, TRAIN);
    fs::read(desk.path("dictionary")).unwrap()
});

fn training_desk() -> Desk {
    let desk = Desk::new();
    fs::create_dir_all(desk.path("talk/first")).unwrap();
    write_wav(&desk.path("talk/first/VOICE.WAV"), 16_000, 1, SPEECH[3 * RATE..].iter().copied());
    fs::write(desk.path("talk/first/._VOICE.WAV"), "not sound").unwrap();
    write_wav(&desk.path("talk/wind.wav"), 16_000, 2, in_wind(&[0.0; 6 * RATE], 1.0, 1));
    desk
}

/// Interleaved (acoustic, contact). The contact microphone hears muffled speech, and a little hiss.
/// At a `strength` of 1, the wind is about 5 dB above the speech.
fn in_wind(speech: &[f32], strength: f32, seed: u64) -> Vec<f32> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let (mut rumble, mut muffled) = (0.0, 0.0);
    let pair = |(n, &voice): (usize, &f32)| {
        let gust = strength * (1.0 + 0.6 * (TAU * 0.7 * n as f32 / RATE as f32).sin());
        rumble = 0.95 * rumble + random.random_range(-0.009..0.009);
        muffled = 0.7 * muffled + 0.3 * voice;
        [voice + gust * rumble, muffled + strength * random.random_range(-0.001..0.001)]
    };
    speech.iter().enumerate().flat_map(pair).collect()
}

/// Has `dictionary`, and `pair.wav` with the speech that is returned.
fn desk(strength: f32) -> (Desk, &'static [f32]) {
    let (desk, speech) = (Desk::new(), &SPEECH[..3 * RATE - 37]);
    fs::write(desk.path("dictionary"), &*DICTIONARY).unwrap();
    write_wav(&desk.path("pair.wav"), 16_000, 2, in_wind(speech, strength, 2));
    (desk, speech)
}

fn cleaned(desk: &Desk, flags: &str) -> Vec<f32> {
    desk.expect(0, &format!("denoise run pair.wav --dictionary dictionary --out out.wav {flags}"));
    read_wav(&desk.path("out.wav")).1
}

/// Not scale-invariant, so that a wrong level or delay counts too.
fn snr_db(speech: &[f32], heard: &[f32]) -> f64 {
    assert_eq!(speech.len(), heard.len());
    let error: Vec<_> = speech.iter().zip(heard).map(|(a, b)| a - b).collect();
    10.0 * (mean_square(speech) / mean_square(&error)).log10()
}

#[test]
fn every_method_removes_wind() {
    let (desk, speech) = desk(1.0);
    let snrs = METHODS.map(|method| snr_db(speech, &cleaned(&desk, &format!("--method {method}"))));
    assert!(snrs.iter().all(|&snr| snr > 0.0), "from -5 dB to {snrs:?}");
}

#[test]
fn fusion_beats_either_microphone_when_both_are_noisy() {
    let (desk, speech) = desk(0.0);
    let (mut pair, mut random) = (in_wind(speech, 0.5, 2), ChaCha8Rng::seed_from_u64(3));
    pair.iter_mut().skip(1).step_by(2).for_each(|contact| *contact += random.random_range(-0.008f32..0.008));
    write_wav(&desk.path("pair.wav"), 16_000, 2, pair);
    let snrs = ["fusion", "acoustic", "contact"]
        .map(|method| snr_db(speech, &cleaned(&desk, &format!("--method {method}"))));
    assert!(snrs[0] > snrs[1].max(snrs[2]), "{snrs:?}");
}

#[test]
fn the_default_keeps_the_voice_in_still_air_although_the_contact_path_is_not_linear() {
    let (desk, speech) = desk(0.0);
    let mut pair = in_wind(speech, 0.02, 2);
    pair.iter_mut().skip(1).step_by(2).for_each(|contact| *contact += 0.7 * contact.abs());
    write_wav(&desk.path("pair.wav"), 16_000, 2, pair);
    desk.expect(0, "denoise run pair.wav --out out.wav");
    let snr = snr_db(speech, &read_wav(&desk.path("out.wav")).1);
    let linear = snr_db(speech, &cleaned(&desk, "--method mvdr-wiener"));
    assert!(snr > 20.0 && snr > linear + 6.0, "{snr} dB against {linear} dB");
}

#[test]
fn wind_that_blows_for_only_part_of_a_file_is_removed_as_well() {
    let (desk, calm, windy) = (Desk::new(), SPEECH.repeat(2), &SPEECH[..8 * RATE]);
    let snr_after = |lead: &[f32]| {
        write_wav(
            &desk.path("pair.wav"),
            16_000,
            2,
            [in_wind(lead, 0.02, 1), in_wind(windy, 1.0, 2)].concat(),
        );
        desk.expect(0, "denoise run pair.wav --out out.wav");
        snr_db(&windy[3 * RATE..], &read_wav(&desk.path("out.wav")).1[lead.len() + 3 * RATE..])
    };
    let (alone, after_calm) = (snr_after(&[]), snr_after(&calm));
    assert!(alone > 5.0 && after_calm > alone - 1.0, "{after_calm} dB against {alone} dB");
}

/// What the default method makes of an interleaved pair, and its report.
fn by_default(pair: &[f32], rate: u32, flags: &str) -> (Vec<f32>, serde_json::Value) {
    let desk = Desk::new();
    write_wav(&desk.path("pair.wav"), rate, 2, pair.iter().copied());
    let report = desk.expect(0, &format!("denoise run pair.wav --out out.wav --json {flags}")).json();
    (read_wav(&desk.path("out.wav")).1, report)
}

fn channel(pair: &[f32], index: usize) -> Vec<f32> {
    pair.iter().skip(index).step_by(2).copied().collect()
}

fn interleaved(first: &[f32], second: &[f32]) -> Vec<f32> {
    first.iter().zip(second).flat_map(|(&first, &second)| [first, second]).collect()
}

#[test]
fn light_wind_is_lessened_and_still_air_is_left_alone() {
    let speech = &SPEECH[..6 * RATE];
    for (strength, least_gain_db) in [(0.2, 4.0), (0.03, 0.0), (0.005, -2.0)] {
        let pair = in_wind(speech, strength, 2);
        let [before, after] =
            [channel(&pair, 0), by_default(&pair, 16_000, "").0].map(|out| snr_db(speech, &out));
        assert!(after > before + least_gain_db, "from {before} to {after} dB");
    }
}

#[test]
fn a_whisper_that_the_contact_microphone_misses_is_kept() {
    let (mut random, mut last) = (ChaCha8Rng::seed_from_u64(3), [0.0; 2]);
    // Noise through one formant near 1.5 kHz, in syllables.
    let mut breath = |n: usize| {
        last = [1.5 * last[0] - 0.81 * last[1] + random.random_range(-0.004f32..0.004), last[0]];
        (last[0] - last[1]) * (TAU * 3.0 * n as f32 / RATE as f32).sin().max(0.0)
    };
    let whisper: Vec<f32> = (0..6 * RATE).map(&mut breath).collect();
    let mut pair = in_wind(&[&SPEECH[..4 * RATE], &vec![0.0; whisper.len()]].concat(), 0.1, 2);
    pair.iter_mut().step_by(2).skip(4 * RATE).zip(&whisper).for_each(|(air, whisper)| *air += whisper);
    let [before, after] =
        [channel(&pair, 0), by_default(&pair, 16_000, "").0].map(|out| snr_db(&whisper, &out[4 * RATE..]));
    assert!(after > before + 5.0, "from {before} to {after} dB");
}

/// With the contact channel as dull as a real one.
fn through_a_throat(mut pair: Vec<f32>) -> Vec<f32> {
    let mut muffled = 0.0;
    for contact in pair.iter_mut().skip(1).step_by(2) {
        muffled = 0.7 * muffled + 0.3 * *contact;
        *contact = muffled;
    }
    pair
}

#[test]
fn swapped_channels_are_put_right_in_wind_and_in_still_air_unless_that_is_forbidden() {
    // The voice's brightness shows against the pauses, of which the programme has few.
    let speech = [&SPEECH[..5 * RATE], &[0.0; 3 * RATE]].concat();
    for strength in [0.1, 0.005] {
        let pair = through_a_throat(in_wind(&speech, strength, 2));
        let swapped = interleaved(&channel(&pair, 1), &channel(&pair, 0));
        let ((right, plain), (mended, report)) =
            (by_default(&pair, 16_000, ""), by_default(&swapped, 16_000, ""));
        assert!(mended == right && report["acoustic_channel"] == 2 && plain["acoustic_channel"] == 1);
        assert!(
            report["warnings"][0].as_str().unwrap().contains("swapped") && plain["warnings"][0].is_null()
        );
        assert_eq!(by_default(&swapped, 16_000, "--keep-channels").1["acoustic_channel"], 1);
    }
}

#[test]
fn rubbing_on_the_contact_microphone_is_not_taken_for_a_swap() {
    let (speech, mut random) = (&SPEECH[..6 * RATE], ChaCha8Rng::seed_from_u64(4));
    let mut pair = through_a_throat(in_wind(speech, 0.1, 2));
    for scratch in pair.chunks_mut(RATE / 8).step_by(11) {
        scratch
            .iter_mut()
            .skip(1)
            .step_by(2)
            .for_each(|contact| *contact += random.random_range(-0.04f32..0.04));
    }
    let (out, report) = by_default(&pair, 16_000, "");
    assert!(report["acoustic_channel"] == 1 && snr_db(speech, &out) > snr_db(speech, &channel(&pair, 0)));
}

#[test]
fn a_brighter_contact_channel_that_the_voice_does_not_explain_is_refused() {
    // Both channels hear the voice alike, so only the scratches tell them apart.
    let (desk, mut random) = (Desk::new(), ChaCha8Rng::seed_from_u64(4));
    let air = channel(&in_wind(&SPEECH[..6 * RATE], 0.1, 2), 0);
    let mut body = SPEECH[..6 * RATE].to_vec();
    for scratch in body.chunks_mut(RATE / 16).step_by(11) {
        scratch.iter_mut().for_each(|contact| *contact += random.random_range(-0.1f32..0.1));
    }
    write_wav(&desk.path("pair.wav"), 16_000, 2, interleaved(&air, &body));
    assert!(desk.expect(1, "denoise run pair.wav --out out.wav").err.contains("--keep-channels"));
    assert!(!desk.path("out.wav").exists());
    desk.expect(0, "denoise run pair.wav --out out.wav --keep-channels");
}

#[test]
fn hum_an_offset_or_hiss_on_the_contact_channel_is_no_swap_and_costs_little() {
    let speech = &SPEECH[..6 * RATE];
    let pair = in_wind(speech, 0.3, 2);
    let best = snr_db(speech, &by_default(&pair, 16_000, "").0);
    let hum = |hz: f32, n: usize| {
        (1..8u8).map(|k| 0.02 * (TAU * hz * f32::from(k) * n as f32 / RATE as f32).sin() / f32::from(k)).sum()
    };
    let hiss = in_wind(&vec![0.0; speech.len()], 3.0, 3);
    let faults: [(&dyn Fn(usize) -> f32, f64); 4] =
        [(&|n| hum(50.15, n), 2.0), (&|n| hum(59.98, n), 2.0), (&|_| 0.2, 1.0), (&|n| hiss[2 * n + 1], 5.0)];
    for (fault, most_cost_db) in faults {
        let contact: Vec<_> = channel(&pair, 1).iter().enumerate().map(|(n, own)| own + fault(n)).collect();
        let (out, report) = by_default(&interleaved(&channel(&pair, 0), &contact), 16_000, "");
        let snr = snr_db(speech, &out);
        assert!(snr > best - most_cost_db && report["warnings"][0].is_null(), "{snr} of {best} dB: {report}");
    }
}

#[test]
fn a_late_or_early_contact_channel_is_put_in_step_at_any_rate() {
    // Longer than a block, at whose end one channel is ahead of the other.
    let pair = in_wind(&SPEECH[..10 * RATE], 1.0, 2);
    for (rate, lag_s) in [(16_000, 0.02), (48_000, -0.02), (44_100, 0.3), (8000, -0.3)] {
        let convert =
            |own: &[f32]| RateConverter::convert(own, SampleRate(16_000), SampleRate(rate)).unwrap();
        let (speech, air, mut body) =
            (convert(&SPEECH[..10 * RATE]), convert(&channel(&pair, 0)), convert(&channel(&pair, 1)));
        let best = snr_db(&speech, &by_default(&interleaved(&air, &body), rate, "").0);
        let shift = ((lag_s * f64::from(rate)) as isize).rem_euclid(body.len() as isize);
        body.rotate_right(shift as usize);
        let (out, report) = by_default(&interleaved(&air, &body), rate, "");
        assert!((report["contact_lag_s"].as_f64().unwrap() - lag_s).abs() < 0.001, "{report}");
        // At one end there is no contact channel to put in step.
        assert!(snr_db(&speech, &out) > best - 3.0 && report["warnings"][0].is_null(), "{report}");
    }
}

#[test]
fn a_result_past_full_scale_is_stored_as_floating_point() {
    let desk = Desk::new();
    let stored = |gain: f32| {
        let spec = hound::WavSpec {
            channels: 2,
            sample_rate: 16_000,
            bits_per_sample: 16,
            sample_format: hound::SampleFormat::Int,
        };
        let mut writer = hound::WavWriter::create(desk.path("pair.wav"), spec).unwrap();
        // Casting clips, and so a gust's crest takes the top off the speech that rides on it.
        let pair = in_wind(&SPEECH[..4 * RATE], 1.0, 2);
        pair.iter().for_each(|sample| writer.write_sample((gain * 32768.0 * sample) as i16).unwrap());
        writer.finalize().unwrap();
        let said = desk.expect(0, "denoise run pair.wav --out out.wav").err;
        (hound::WavReader::open(desk.path("out.wav")).unwrap(), said)
    };
    let (quiet, said) = stored(1.0);
    assert!(quiet.spec().bits_per_sample == 24 && quiet.len() as usize == 4 * RATE && said.is_empty());
    drop(quiet);
    let (mut loud, said) = stored(40.0);
    assert!(loud.samples::<f32>().any(|sample| sample.unwrap().abs() > 1.0) && said.contains("full scale"));
}

#[test]
fn a_held_note_is_not_taken_for_noise() {
    let harmonic = |n: usize, k: u8| (TAU * f32::from(k) * (n % 80) as f32 / 80.0).sin() / f32::from(k);
    let note: Vec<f32> = (0..7 * RATE).map(|n| 0.01 * (1..20).map(|k| harmonic(n, k)).sum::<f32>()).collect();
    let (desk, sound) = (Desk::new(), [&note, &SPEECH[..6 * RATE], &note].concat());
    write_wav(&desk.path("pair.wav"), 16_000, 2, in_wind(&sound, 0.05, 2));
    desk.expect(0, "denoise run pair.wav --out out.wav");
    let snr = snr_db(&sound, &read_wav(&desk.path("out.wav")).1);
    assert!(snr > 20.0, "{snr} dB");
}

#[test]
fn refining_the_transfer_function_lowers_the_objective() {
    let (desk, _) = desk(1.0);
    let objective = |rounds: u8| {
        let line = format!(
            "denoise run pair.wav --dictionary dictionary --out out.wav --method fusion --json --rounds {rounds}"
        );
        desk.expect(0, &line).json()["objective"].as_f64().unwrap()
    };
    assert!(objective(5) < 0.995 * objective(1));
}

#[test]
fn a_long_file_is_cleaned_evenly_across_its_blocks() {
    let (desk, _) = desk(0.0);
    // A repeat is a whole number of hops, so all but those near the ends must come out the same.
    let speech = &SPEECH[..256 * 125];
    write_wav(&desk.path("pair.wav"), 16_000, 2, in_wind(speech, 1.0, 2).repeat(13));
    for flags in ["", "--method fusion --rounds 2"] {
        let out = cleaned(&desk, flags);
        let repeats: Vec<_> = out.chunks(speech.len()).collect();
        assert!(snr_db(speech, repeats[2]) > 5.0 && repeats.len() == 13, "{flags}");
        assert!(repeats[5..10].iter().all(|repeat| snr_db(repeats[4], repeat) > 40.0), "{flags}");
    }
}

#[test]
fn any_rate_and_any_two_channels_will_do_and_the_top_band_passes() {
    let (desk, speech) = desk(0.0);
    for rate in [8000, 44_100] {
        let convert =
            |samples: &[f32]| RateConverter::convert(samples, SampleRate(16_000), SampleRate(rate)).unwrap();
        let pair = in_wind(speech, 1.0, 2);
        let channel = |first| convert(&pair.iter().skip(first).step_by(2).copied().collect::<Vec<_>>());
        let level = if rate > 24_000 { 0.02 } else { 0.0 };
        let whistle = |n: usize| level * (TAU * (n % 4) as f32 / 4.0).sin();
        let frames = channel(0).into_iter().zip(channel(1)).enumerate();
        write_wav(
            &desk.path("pair.wav"),
            rate,
            3,
            frames.flat_map(|(n, (air, body))| [body, 0.0, air + whistle(n)]),
        );
        let wanted: Vec<_> =
            convert(speech).iter().enumerate().map(|(n, sample)| sample + whistle(n)).collect();
        let snr = snr_db(&wanted, &cleaned(&desk, "--acoustic-channel 3 --contact-channel 1"));
        assert!(snr > 5.0, "{snr} dB at {rate} Hz");
        assert_eq!(read_wav(&desk.path("out.wav")).0.sample_rate, rate);
    }
}

#[test]
fn silence_stays_silence_and_the_shortest_files_keep_their_length() {
    let (desk, speech) = desk(0.0);
    let gap = [in_wind(&speech[..RATE], 1.0, 2), vec![0.0; 2 * RATE]].concat();
    for (pair, silent_from) in
        [(vec![0.0; 2000], 0), (gap, RATE + 512), (in_wind(&speech[..9], 1.0, 2), 9), (vec![], 0)]
    {
        write_wav(&desk.path("pair.wav"), 16_000, 2, pair.iter().copied());
        for method in METHODS {
            let out = cleaned(&desk, &format!("--method {method}"));
            assert!(out.len() == pair.len() / 2 && out.iter().all(|sample| sample.is_finite()), "{method}");
            assert!(out[silent_from..].iter().all(|&sample| sample == 0.0), "{method}");
        }
    }
}

#[test]
fn unusable_input_is_named_and_nothing_is_written() {
    let (desk, speech) = desk(1.0);
    write_wav(&desk.path("mono.wav"), 16_000, 1, speech.iter().copied());
    write_wav(&desk.path("dead.wav"), 16_000, 2, speech.iter().flat_map(|&sample| [sample, 0.01]));
    write_wav(&desk.path("twice.wav"), 16_000, 2, speech.iter().flat_map(|&sample| [sample; 2]));
    fs::write(desk.path("cut"), &DICTIONARY[..9000]).unwrap();
    for (code, line, words) in [
        (1, "run mono.wav", "is mono"),
        (1, "run dead.wav", "contact microphone is dead"),
        (1, "run twice.wav", "same mono signal"),
        (1, "run pair.wav --dictionary pair.wav", "as a dictionary"),
        (1, "run pair.wav --dictionary cut", "cut short"),
        (2, "run pair.wav --method fusion", "--dictionary"),
        (2, "run pair.wav --eta 0.3", "--method fusion"),
        (2, "run pair.wav --acoustic-channel 2", "both microphones"),
        (1, "train --speech mono.wav --noise dead.wav", "dead"),
    ] {
        let said = desk.expect(code, &format!("denoise {line} --out out.wav")).err;
        assert!(said.contains(words) && !desk.path("out.wav").exists(), "{line}: {said}");
    }
    assert!(desk.expect(1, "denoise run pair.wav --out pair.wav").err.contains("left alone"));
    assert!(desk.expect(2, "denoise run pair.wav --out out.flac").err.contains(".wav"));
    write_wav(&desk.path("unplugged.wav"), 16_000, 2, speech.iter().flat_map(|&sample| [sample, 0.0]));
    let [dead, mono] = ["unplugged", "mono"].map(|name| {
        desk.expect(
            0,
            &format!("denoise run {name}.wav --dictionary dictionary --method acoustic --out out.wav"),
        );
        read_wav(&desk.path("out.wav")).1
    });
    assert!(snr_db(&dead, &mono) > 60.0);
}

#[test]
fn a_contact_microphone_that_gives_only_hiss_gets_a_warning() {
    let (desk, speech) = desk(1.0);
    assert_eq!(desk.expect(0, "denoise run pair.wav --out out.wav").err, "");
    let noise = in_wind(&vec![0.0; speech.len()], 1.0, 2);
    write_wav(
        &desk.path("pair.wav"),
        16_000,
        2,
        noise.chunks(2).zip(speech).flat_map(|(n, voice)| [n[0] + voice, n[1]]),
    );
    assert!(desk.expect(0, "denoise run pair.wav --out out.wav").err.contains("may be dead"));
}

#[test]
fn training_is_repeatable_and_takes_no_wind_for_speech() {
    let desk = training_desk();
    let learned = desk.expect(0, &format!("{TRAIN} --json")).json();
    assert!(fs::read(desk.path("dictionary")).unwrap() == *DICTIONARY);
    assert!(learned["dictionaries"][0]["examples_s"].as_f64().unwrap() < 11.1);
}

#[test]
fn scores_match_known_answers() {
    let desk = Desk::new();
    // A voice of twenty harmonics in syllables, and a steady chord that is unrelated to it.
    let wave = |hz: f64, n: u32| (std::f64::consts::TAU * hz * f64::from(n) / 16_000.0).sin();
    let harmonics = |hz: f64, n| (1..=20).map(|k| wave(hz * f64::from(k), n) / f64::from(k)).sum::<f64>();
    let voice = |n| 0.1 * wave(3.0, n).max(0.0) * harmonics(210.0, n);
    write_wav(&desk.path("clean.wav"), 16_000, 1, (0..32_000).map(|n| voice(n) as f32));
    write_wav(
        &desk.path("noisy.wav"),
        16_000,
        1,
        (0..32_000).map(|n| (voice(n) + 0.05 * harmonics(173.0, n)) as f32),
    );
    write_wav(&desk.path("short.wav"), 16_000, 1, (0..4000).map(|n| voice(n) as f32));
    let scores = |other: &str| {
        let scores = desk.expect(0, &format!("denoise score clean.wav {other} --json")).json();
        ["stoi", "si_sdr_db"].map(|name| scores[name].as_f64().unwrap())
    };
    // By pystoi 0.4.1, and by the definition.
    let [stoi, si_sdr] = scores("noisy.wav");
    assert!((stoi - 0.8555).abs() < 0.002 && (si_sdr + 0.008).abs() < 0.01, "{stoi}, {si_sdr}");
    let [stoi, si_sdr] = scores("clean.wav");
    assert!(stoi > 0.9999 && si_sdr > 100.0);
    assert!(desk.expect(1, "denoise score clean.wav short.wav").err.contains("32000 samples"));
    assert!(desk.expect(1, "denoise score short.wav short.wav").err.contains("too little speech"));
}

#[test]
fn an_acoustic_microphone_that_only_hisses_or_is_out_of_step_gets_a_warning() {
    let (desk, _) = desk(0.0);
    let (pair, hiss) = (in_wind(&SPEECH, 1.0, 2), in_wind(&vec![0.0; SPEECH.len()], 1.0, 3));
    // The hiss is the other pair's contact channel, and the late one is this pair's acoustic channel.
    for acoustic in [&hiss[1..], &pair[2 * RATE..]] {
        let frames = acoustic.chunks(2).zip(pair.chunks(2));
        write_wav(&desk.path("pair.wav"), 16_000, 2, frames.flat_map(|(air, body)| [air[0], body[1]]));
        assert!(
            desk.expect(0, "denoise run pair.wav --out out.wav --keep-channels")
                .err
                .contains("share hardly any speech")
        );
    }
}

#[test]
fn wind_is_still_lessened_where_the_contact_microphone_drops_out_or_comes_loose() {
    let (lost, firm) = (5 * RATE..10 * RATE, ..3 * RATE);
    for (strength, least_gain_db) in [(0.5, 2.0), (0.01, -2.0)] {
        let (pair, hiss) = (in_wind(&SPEECH, strength, 2), in_wind(&vec![0.0; SPEECH.len()], strength, 2));
        let best = snr_db(&SPEECH[firm], &by_default(&pair, 16_000, "").0[firm]);
        let before = snr_db(&SPEECH[lost.clone()], &channel(&pair, 0)[lost.clone()]);
        for is_cut in [true, false] {
            let mut pair = pair.clone();
            lost.clone().for_each(|n| pair[2 * n + 1] = if is_cut { 0.0 } else { hiss[2 * n + 1] });
            let (out, report) = by_default(&pair, 16_000, "");
            assert_eq!(report["warnings"].to_string().contains("drops out for"), is_cut);
            let after = snr_db(&SPEECH[lost.clone()], &out[lost.clone()]);
            assert!(after > before + least_gain_db, "from {before} to {after} dB");
            // Nor does that stretch spoil the rest.
            assert!(snr_db(&SPEECH[firm], &out[firm]) > best - 1.0);
        }
    }
}
