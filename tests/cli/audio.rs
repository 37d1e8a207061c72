//! Sound files, checked against hound as an independent reader and writer; and `stimulus`.

use std::f64::consts::TAU;
use std::fs;
use std::path::Path;

use hound::{SampleFormat, WavReader, WavSpec};
use windrig::audio::{Encoding, Format, LengthFault, SoundReader, WavWriter};
use windrig::units::{Frames, SampleRate, Seconds};

use crate::support::Desk;

/// Writes interleaved 32-bit float samples.
pub fn write_wav(path: &Path, rate: u32, channels: u16, samples: impl IntoIterator<Item = f32>) {
    let spec =
        WavSpec { channels, sample_rate: rate, bits_per_sample: 32, sample_format: SampleFormat::Float };
    let mut writer = hound::WavWriter::create(path, spec).unwrap();
    samples.into_iter().for_each(|sample| writer.write_sample(sample).unwrap());
    writer.finalize().unwrap();
}

/// A file's shape and interleaved samples, by hound.
pub fn read_wav(path: &Path) -> (WavSpec, Vec<f32>) {
    let reader = WavReader::open(path).unwrap();
    let spec = reader.spec();
    let full_scale = 2f32.powi(i32::from(spec.bits_per_sample) - 1);
    let samples = match spec.sample_format {
        SampleFormat::Float => reader.into_samples().map(Result::unwrap).collect(),
        SampleFormat::Int => reader.into_samples::<i32>().map(|x| x.unwrap() as f32 / full_scale).collect(),
    };
    (spec, samples)
}

fn read(path: &Path) -> anyhow::Result<(Vec<f32>, Option<LengthFault>)> {
    let (mut reader, mut block, mut samples) = (SoundReader::open(path)?, Vec::new(), Vec::new());
    while reader.read(1000, &mut block)? > 0 {
        samples.extend(&block);
    }
    Ok((samples, reader.length_fault()))
}

fn read_bytes(bytes: &[u8]) -> anyhow::Result<(Vec<f32>, Option<LengthFault>)> {
    let desk = Desk::new();
    fs::write(desk.path("take"), bytes).unwrap();
    read(&desk.path("take"))
}

fn fixture(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

/// Steps that every encoding holds exactly.
fn ramp() -> Vec<f32> {
    (0..3000).map(|n| (n % 256 - 128) as f32 / 128.0).collect()
}

/// A mono 16-bit file at 8000 Hz, whose header states `stated` bytes of audio.
pub fn plain_wav(stated: u32, body: &[u8]) -> Vec<u8> {
    let format = b"WAVEfmt \x10\0\0\0\x01\0\x01\0\x40\x1f\0\0\x80\x3e\0\0\x02\0\x10\0data";
    [b"RIFF", &stated.saturating_add(36).to_le_bytes()[..], format, &stated.to_le_bytes(), body].concat()
}

#[test]
fn what_is_written_is_read_alike_by_hound() {
    let desk = Desk::new();
    let path = desk.path("out.wav");
    for encoding in [Encoding::U8, Encoding::I16, Encoding::I24, Encoding::I32, Encoding::F32] {
        let format = Format { rate: SampleRate(44_100), channels: 3, encoding };
        let mut writer = WavWriter::create(&path, format, Some(Frames(1000)), "test").unwrap();
        writer.write(&ramp()).unwrap();
        writer.finish().unwrap();
        let (spec, samples) = read_wav(&path);
        assert_eq!((spec.sample_rate, spec.channels, samples), (44_100, 3, ramp()), "{encoding:?}");
    }
}

#[test]
fn what_hound_writes_is_read_exactly() {
    let desk = Desk::new();
    for bits_per_sample in [8, 16, 24, 32] {
        let spec =
            WavSpec { channels: 3, sample_rate: 96_000, bits_per_sample, sample_format: SampleFormat::Int };
        let mut writer = hound::WavWriter::create(desk.path("in.wav"), spec).unwrap();
        let full_scale = 2f32.powi(i32::from(bits_per_sample) - 1);
        ramp().iter().for_each(|sample| writer.write_sample((sample * full_scale) as i32).unwrap());
        writer.finalize().unwrap();
        assert_eq!(read(&desk.path("in.wav")).unwrap(), (ramp(), None), "{bits_per_sample} bits");
    }
}

#[test]
fn rf64_is_written_for_an_unknown_length_and_read_even_if_never_finished() {
    let desk = Desk::new();
    let format = Format { rate: SampleRate::STANDARD, channels: 2, encoding: Encoding::I24 };
    let mut writer = WavWriter::create(&desk.path("long.wav"), format, None, "test").unwrap();
    writer.write(&ramp()).unwrap();
    writer.finish().unwrap();
    let mut bytes = fs::read(desk.path("long.wav")).unwrap();
    assert_eq!(
        (&bytes[..4], &bytes[12..16], &bytes[28..36]),
        (&b"RF64"[..], &b"ds64"[..], &9000u64.to_le_bytes()[..])
    );
    assert_eq!(read_bytes(&bytes).unwrap(), (ramp(), None));
    bytes[20..44].fill(0);
    assert_eq!(read_bytes(&bytes).unwrap().0, ramp());
}

#[test]
fn a_file_past_four_gibibytes_whose_length_wrapped_is_whole() {
    let desk = Desk::new();
    fs::write(desk.path("wrapped.wav"), plain_wav(2000, &[])).unwrap();
    let file = fs::File::options().write(true).open(desk.path("wrapped.wav")).unwrap();
    file.set_len(44 + (1 << 32) + 2000).unwrap();
    let reader = SoundReader::open(&desk.path("wrapped.wav")).unwrap();
    assert_eq!(reader.expected_frames(), Some(Frames((1 << 31) + 1000)));
}

#[test]
fn a_wrong_length_neither_loses_nor_invents_audio() {
    let held = Seconds(1.0);
    for (stated, fault) in [
        (0, Some(LengthFault::Understated { stated: Seconds(0.0), held })),
        (8000, Some(LengthFault::Understated { stated: Seconds(0.5), held })),
        (32_000, Some(LengthFault::CutShort { stated: Seconds(2.0), held })),
        (u32::MAX, None),
    ] {
        let (samples, found) = read_bytes(&plain_wav(stated, &[7; 16_000])).unwrap();
        assert_eq!((samples.len(), found), (8000, fault));
    }
}

#[test]
fn what_follows_the_audio_is_told_from_more_audio() {
    let frames_with = |tail: &[u8]| read_bytes(&plain_wav(200, &[&[7; 200], tail].concat())).unwrap().0.len();
    for metadata in
        [&b"LIST\x40\0\0\0cut short"[..], b"odd1\x01\0\0\0x\0mine\x02\0\0\0xy", b"ID3\x03\0\0\0\0", &[0; 300]]
    {
        assert_eq!(frames_with(metadata), 100);
    }
    assert_eq!(frames_with(&[&b"abcd\x04\0\0\0"[..], &[7; 92]].concat()), 150);
}

#[test]
fn compressed_files_decode_to_the_sound_that_was_encoded() {
    let sweep = |n: usize| 0.3 * (TAU * (200.0 + 100.0 * n as f64 / 8000.0) * n as f64 / 8000.0).sin();
    // AAC keeps the padding that fills its last block.
    for (name, padding) in [("sweep.flac", 0), ("sweep.mp3", 0), ("sweep.ogg", 0), ("sweep.m4a", 1024)] {
        let (samples, fault) = read_bytes(&fixture(name)).unwrap();
        let error: f64 = (0..32_000).map(|n| (f64::from(samples[n]) - sweep(n)).powi(2)).sum();
        assert!(fault.is_none() && error / 32_000.0 < 3e-3, "{name}: {fault:?}, error {error}");
        assert!(samples.len() <= 32_000 + padding, "{name} has {} frames", samples.len());
    }
}

#[test]
fn an_mp3_is_read_to_its_end_whatever_length_it_states() {
    let (samples, fault) = read_bytes(&fixture("unsized.mp3")).unwrap();
    assert!(samples.len() >= 12 * 8000 && fault.is_none(), "{} frames, {fault:?}", samples.len());
    let (samples, fault) = read_bytes(&fixture("sweep.mp3").repeat(2)).unwrap();
    assert!(samples.len() >= 8 * 8000 && matches!(fault, Some(LengthFault::Understated { .. })));
}

#[test]
fn a_compressed_file_that_was_cut_says_so() {
    for name in ["sweep.flac", "sweep.mp3", "sweep.ogg", "sweep.m4a"] {
        let bytes = fixture(name);
        match read_bytes(&bytes[..bytes.len() * 2 / 3]) {
            Ok((_, fault)) => assert!(fault.is_some_and(LengthFault::is_loss), "{name}"),
            Err(error) => assert!(format!("{error:#}").contains("cut short"), "{name}: {error:#}"),
        }
    }
}

#[test]
fn a_damaged_stretch_is_never_passed_over_silently() {
    let mp3 = fixture("sweep.mp3");
    let place = mp3.len() * 2 / 3;
    let fault = read_bytes(&[&mp3[..place], &mp3[place + 512..]].concat()).unwrap().1;
    assert!(fault.is_some_and(LengthFault::is_loss));
    for name in ["sweep.flac", "sweep.mp3", "sweep.ogg", "sweep.m4a"] {
        let mut bytes = fixture(name);
        let place = bytes.len() * 2 / 3;
        bytes[place..place + 300].fill(0);
        assert!(format!("{:#}", read_bytes(&bytes).unwrap_err()).contains("damaged"), "{name}");
    }
}

#[test]
fn an_encoding_that_cannot_be_read_is_named() {
    let mut mu_law = plain_wav(200, &[7; 200]);
    (mu_law[20], mu_law[32], mu_law[34]) = (7, 1, 8);
    for (bytes, name) in
        [(mu_law, "mu-law"), (fixture("sweep.opus"), "Opus"), (b"FORM\0\0\0\0AIFF".to_vec(), "AIFF")]
    {
        assert!(format!("{:#}", read_bytes(&bytes).unwrap_err()).contains(name), "{name}");
    }
}

fn desk_that_plays(playback: &str) -> Desk {
    let desk = Desk::new();
    let prototype = "[[prototype]]\nname = 'a'\nrole = 'exposed'\nchannels = [1]";
    fs::write(desk.path("rig.toml"), format!("name = 'rig'\n{prototype}\n[playback]\n{playback}")).unwrap();
    desk
}

#[test]
fn the_seed_that_stimulus_prints_makes_the_same_file_again() {
    let desk = desk_that_plays("");
    let seed = desk.expect(0, "stimulus rig.toml --duration 43s --out a.wav --json").json()["seed"].clone();
    desk.expect(0, &format!("stimulus rig.toml --duration 43s --out b.wav --seed {seed}"));
    let (spec, samples) = read_wav(&desk.path("a.wav"));
    assert_eq!((spec.sample_rate, spec.channels, samples.len()), (48_000, 1, 43 * 48_000));
    assert_eq!(samples, read_wav(&desk.path("b.wav")).1);
    for stretch in [&samples[..48_000], &samples[48_000..]] {
        let level = 10.0 * windrig::dsp::mean_square(stretch).log10();
        assert!((level + 26.0).abs() < 0.3, "{level} dBFS");
    }
    assert!(samples.iter().all(|sample| sample.abs() < 0.99));
}

#[test]
fn stimulus_files_play_at_their_own_pitch_and_are_never_overwritten() {
    let desk = desk_that_plays("stimulus = ['tone.wav']");
    let tone = (0..44_100).map(|n| (TAU * 441.0 * f64::from(n) / 44_100.0).sin() as f32);
    write_wav(&desk.path("tone.wav"), 44_100, 1, tone);
    desk.expect(2, "stimulus rig.toml --duration 5s --out played.mp3");
    desk.expect(0, "stimulus rig.toml --duration 5s --out played.wav");
    let second = &read_wav(&desk.path("played.wav")).1[60_000..108_000];
    assert_eq!(second.windows(2).filter(|pair| pair[0] < 0.0 && pair[1] >= 0.0).count(), 441);
    assert!(desk.expect(1, "stimulus rig.toml --duration 5s --out tone.wav").err.contains("left alone"));
}
