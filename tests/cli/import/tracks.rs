//! Several files for one prototype: tracks side by side, and parts in time.

use std::fs;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use windrig::audio::Take;

use super::{clocks, open};
use crate::audio::{plain_wav, write_wav};
use crate::support::Desk;

const RATE: u64 = 8000;

/// A mono file whose every sample is `value`, with a recorder's stamp if it has a `start_s`.
fn save(desk: &Desk, name: &str, value: u8, seconds: u64, start_s: Option<u64>) {
    let body = [0, value].repeat((seconds * RATE) as usize);
    let mut bytes = plain_wav(body.len() as u32, &body);
    if let Some(start_s) = start_s {
        let stamp = [&[0; 338][..], &(start_s * RATE).to_le_bytes(), &[0; 256]].concat();
        bytes.splice(12..12, [&b"bext"[..], &602u32.to_le_bytes(), &stamp].concat());
        let size = bytes.len() as u32 - 8;
        bytes[4..8].copy_from_slice(&size.to_le_bytes());
    }
    fs::write(desk.path(name), bytes).unwrap();
}

fn import(desk: &Desk, code: i32, files: &str, options: &str) -> String {
    let audio: String = files.split(' ').map(|file| format!(" exposed={file}")).collect();
    desk.expect(code, &format!("import trip {options} --audio{audio}")).err
}

/// The channels' values, for each second of the imported take.
fn seconds(desk: &Desk) -> Vec<Vec<u8>> {
    let take = Take::open(&open(desk).recordings()[0].parts, &desk.path("")).unwrap();
    let frame = |second: u64| {
        let mut samples = vec![0.0; take.format().channels];
        take.read_interleaved((second * RATE) as i64, &mut samples).unwrap();
        samples.iter().map(|sample| (sample * 128.0) as u8).collect()
    };
    (0..take.frames().0 / RATE).map(frame).collect()
}

#[test]
fn a_recorders_tracks_and_parts_are_arranged_whatever_their_order() {
    for stamps in [[Some(36_000), Some(36_002)], [Some(86_398), Some(0)], [None, None]] {
        let desk = Desk::new();
        save(&desk, "T7_Tr2-0001.WAV", 1, 2, stamps[0]);
        save(&desk, "T7_Tr10-0001.WAV", 2, 2, stamps[0]);
        save(&desk, "T7_Tr2-0002.WAV", 3, 1, stamps[1]);
        save(&desk, "T7_Tr10-0002.WAV", 4, 1, stamps[1]);
        let said = import(&desk, 0, "T7_Tr10-0002.WAV T7_Tr2-0002.WAV T7_Tr10-0001.WAV T7_Tr2-0001.WAV", "");
        assert!(said.contains("put in the order of"), "{said}");
        assert_eq!(seconds(&desk), [[1, 2], [1, 2], [3, 4]], "{stamps:?}");
        assert_eq!(open(&desk).profile.prototypes[0].channels.len(), 2);
    }
}

#[test]
fn files_with_one_stamp_are_tracks_and_files_with_successive_stamps_are_parts() {
    for (second_start, take) in [(600, vec![vec![1, 2]]), (601, vec![vec![1], vec![2]])] {
        let desk = Desk::new();
        save(&desk, "front.wav", 1, 1, Some(600));
        save(&desk, "back.wav", 2, 1, Some(second_start));
        import(&desk, 0, "front.wav back.wav", "");
        assert_eq!(seconds(&desk), take);
    }
}

#[test]
fn equally_long_files_without_stamps_are_tracks_if_they_heard_the_same_sound() {
    let noise = |seed| ChaCha8Rng::seed_from_u64(seed).random_iter::<f32>().map(|sample| sample - 0.5);
    for (seed, channels) in [(1, 2), (2, 1)] {
        let desk = Desk::new();
        write_wav(&desk.path("front.wav"), 8000, 1, noise(1).take(16_000));
        write_wav(&desk.path("back.wav"), 8000, 1, noise(seed).skip(3).take(16_000));
        let said = import(&desk, 0, "front.wav back.wav", "");
        assert_eq!((seconds(&desk)[0].len(), said.contains("--join tracks")), (channels, channels == 1));
    }
}

#[test]
fn join_overrules_what_the_files_suggest() {
    for (join, take) in [("parts", vec![vec![2], vec![1]]), ("tracks", vec![vec![1, 2]])] {
        let desk = Desk::new();
        save(&desk, "Tr1.wav", 1, 1, Some(600));
        save(&desk, "Tr2.wav", 2, 1, Some(600));
        import(&desk, 0, "Tr2.wav Tr1.wav", &format!("--join {join}"));
        assert_eq!(seconds(&desk), take);
    }
}

#[test]
fn a_file_that_cannot_follow_the_sessions_take_is_refused_by_name() {
    let desk = Desk::new();
    save(&desk, "b_Tr1.wav", 1, 10, Some(600));
    save(&desk, "b_Tr2.wav", 2, 10, Some(600));
    save(&desk, "a_Tr1.wav", 3, 10, Some(590));
    save(&desk, "d_Tr1.wav", 4, 10, Some(620));
    import(&desk, 0, "b_Tr1.wav", "");
    assert!(import(&desk, 1, "b_Tr2.wav", "").contains("another track"));
    assert!(import(&desk, 1, "a_Tr1.wav", "").contains("come before"));
    assert!(import(&desk, 0, "d_Tr1.wav", "").contains("10.0 s lie between"));
    assert_eq!(clocks(&open(&desk)), ["exposed: b_Tr1.wav d_Tr1.wav"]);
}

#[test]
fn a_track_that_ends_early_is_still_a_microphone_and_doubtful_parts_are_named() {
    let noise = |seed| ChaCha8Rng::seed_from_u64(seed).random_iter::<f32>().map(|sample| sample - 0.5);
    for (files, seed, channels, warning) in [
        (["T7_2.wav", "T7_1.wav"], 1, 2, "differ in length"),
        (["take_b.wav", "take_a.wav"], 2, 1, "the first is the shorter"),
        (["b1.wav", "b3.wav"], 2, 1, "may be missing"),
    ] {
        let desk = Desk::new();
        write_wav(&desk.path(files[0]), 8000, 1, noise(1).take(20_000));
        write_wav(&desk.path(files[1]), 8000, 1, noise(seed).take(24_000));
        let said = import(&desk, 0, &files.join(" "), "");
        assert!(said.contains(warning) && seconds(&desk)[0].len() == channels, "{said}");
    }
}
