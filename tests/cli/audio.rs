//! Sound files, checked against hound as an independent reader and writer; and `stimulus`.

use std::f64::consts::TAU;
use std::fs;
use std::path::Path;

use hound::{SampleFormat, WavReader, WavSpec};
use windrig::audio::{CLIP_LEVEL, Encoding, Format, LengthFault, SoundReader, WavWriter, clip_level};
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

/// The rate and samples of a fixture, which must have no fault.
fn decoded(name: &str) -> (f64, Vec<f32>) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
    let (samples, fault) = read(&path).unwrap();
    assert_eq!(fault, None, "{name}");
    (SoundReader::open(&path).unwrap().format().rate.hz(), samples)
}

/// The mean square of what `samples` differ by from the `sound`, which is a function of seconds.
fn error(samples: impl ExactSizeIterator<Item = f32>, rate: f64, sound: impl Fn(f64) -> f64) -> f64 {
    let count = samples.len() as f64;
    samples.zip(0..).map(|(sample, n)| (f64::from(sample) - sound(f64::from(n) / rate)).powi(2)).sum::<f64>()
        / count
}

fn sweep(time: f64) -> f64 {
    if time < 0.0 { 0.0 } else { 0.3 * (TAU * (200.0 + 100.0 * time) * time).sin() }
}

#[test]
fn compressed_files_decode_to_the_sound_that_was_encoded() {
    // AAC and WebM keep the padding that fills their last block.
    for (kind, padding) in [("flac", 0), ("mp3", 0), ("ogg", 0), ("opus", 0), ("m4a", 1024), ("webm", 960)] {
        let (rate, samples) = decoded(&format!("sweep.{kind}"));
        let frames = 4 * rate as usize;
        let error = error(samples[..frames].iter().copied(), rate, sweep);
        assert!(error < 3e-3, "{kind}: error {error}");
        assert!(samples.len() <= frames + padding, "{kind} has {} frames", samples.len());
    }
}

#[test]
fn a_videos_sound_starts_where_a_player_starts_it() {
    for name in ["late.mp4", "stretched.mp4", "late.webm"] {
        let (rate, samples) = decoded(name);
        // Pauses are stored in whole milliseconds.
        let error_at =
            |start: f64| error(samples[..rate as usize].iter().copied(), rate, |time| sweep(time - start));
        let least = (-10..=10).map(|step| error_at(0.5 + f64::from(step) * 1e-4)).fold(1.0, f64::min);
        assert!(least < 1e-3, "{name}: error {least}");
    }
}

#[test]
fn each_of_many_channels_keeps_its_place_and_a_possible_permutation_is_told() {
    for kind in ["mov", "mp4", "aiff", "caf", "ogg", "opus"] {
        let (name, is_lossy) = (format!("tones.{kind}"), kind.starts_with('o'));
        let (rate, samples) = decoded(&name);
        assert_eq!(samples.len(), 6 * rate as usize / 20, "{name}");
        for (channel, hz) in [400.0, 500.0, 600.0, 100.0, 700.0, 800.0].into_iter().enumerate() {
            let own = samples[channel..].iter().step_by(6).copied();
            let error = error(own, rate, |time| 0.3 * (TAU * hz * time).sin());
            assert!(error < if is_lossy { 0.01 } else { 1e-9 }, "{name}, channel {channel}: error {error}");
        }
        let desk = Desk::new();
        fs::write(desk.path(&name), fixture(&name)).unwrap();
        let said = desk.expect(0, &format!("import trip --audio exposed={name}")).err;
        assert_eq!(said.contains("[1, 3, 2, 5, 6, 4]"), is_lossy, "{said}");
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
    let sweeps = ["flac", "mp3", "ogg", "m4a", "opus", "webm"].map(|kind| format!("sweep.{kind}"));
    for name in sweeps.iter().map(String::as_str).chain(["tones.mov", "tones.aiff", "tones.caf"]) {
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
    for name in ["sweep.flac", "sweep.mp3", "sweep.ogg", "sweep.m4a", "sweep.opus", "sweep.webm"] {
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
    let mut adpcm = fixture("tones.mp4");
    let code = adpcm.windows(4).rposition(|bytes| bytes == b"twos").unwrap();
    adpcm[code..code + 4].copy_from_slice(b"ima4");
    for (bytes, name) in [(mu_law, "mu-law"), (adpcm, "ADPCM"), (b"#!AMR\n".to_vec(), "AMR")] {
        let said = format!("{:#}", read_bytes(&bytes).unwrap_err());
        assert!(said.contains(name) && said.contains("ffmpeg -i"), "{said}");
    }
}

#[test]
fn a_caf_file_is_read_past_its_padding_and_with_an_open_length() {
    let whole = fixture("tones.caf");
    let (mut open, size) = (whole.clone(), whole.windows(4).position(|bytes| bytes == b"data").unwrap() + 4);
    open[size..size + 8].fill(0xff);
    for bytes in [open, [&whole[..], &[0]].concat()] {
        assert_eq!(read_bytes(&bytes).unwrap(), read_bytes(&whole).unwrap());
    }
}

#[test]
fn an_aiff_file_that_holds_more_than_it_states_is_not_cut_silently() {
    let error = read_bytes(&[fixture("tones.aiff"), vec![7; 12_000]].concat()).unwrap_err();
    assert!(format!("{error:#}").contains("leaves out the last 12000 bytes"), "{error:#}");
}

#[test]
fn float_audio_has_no_ceiling_once_it_passes_full_scale() {
    let desk = Desk::new();
    let level = |peak: f32| {
        write_wav(&desk.path("a.wav"), 8000, 1, [0.1, -peak, 0.1]);
        assert_eq!(read(&desk.path("a.wav")).unwrap().0[1], -peak);
        clip_level(&[desk.path("a.wav").as_path().into()])
    };
    assert_eq!([level(1.0), level(30.0)], [CLIP_LEVEL, f32::INFINITY]);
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

#[test]
fn a_stimulus_in_antiphase_plays_like_one_of_its_channels() {
    let played = ["both.wav", "left.wav"].map(|name| {
        let desk = desk_that_plays(&format!("stimulus = ['{name}']"));
        let tone = || (0..48_000).map(|n| 0.5 * (TAU * 440.0 * f64::from(n) / 48_000.0).sin() as f32);
        write_wav(
            &desk.path("both.wav"),
            48_000,
            2,
            tone().flat_map(|sample| [sample, -0.99 * sample + 1e-4]),
        );
        write_wav(&desk.path("left.wav"), 48_000, 1, tone());
        let said = desk.expect(0, "stimulus rig.toml --duration 5s --seed 1 --out played.wav").err;
        (said.contains("antiphase"), read_wav(&desk.path("played.wav")).1)
    });
    assert!(played[0].0 && !played[1].0 && played[0].1 == played[1].1);
}
