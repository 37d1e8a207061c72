//! Plain recordings, whose truth is exact.

use super::scene::{
    Pips, RATE, align_two, assert_in_step_or_excluded, excluded, figure, findings, gaps, lateness, read,
    write,
};
use crate::support::Desk;

/// Every second of the aligned file from `from_s` on, but for those `skipped`, is the true sound.
#[track_caller]
fn assert_in_step(aligned: &[f32], truth: &[f32], from_s: usize, skipped: &[usize]) {
    assert_eq!(aligned.len(), truth.len());
    for (second, (got, wanted)) in
        aligned.chunks_exact(48_000).zip(truth.chunks(48_000)).enumerate().skip(from_s)
    {
        let (late, unexplained) = lateness(got, wanted);
        assert!(
            skipped.contains(&second) || (late.abs() < 0.03 && unexplained < 1e-3),
            "{late} late, {unexplained} at {second} s"
        );
    }
}

#[test]
fn a_late_recorder_at_another_rate_is_brought_into_step_and_keeps_its_own_delays() {
    let (desk, sound) = (Desk::new(), Pips::new(1, 25.0));
    let (near, far) = (sound.sampled(0.0, RATE, 20.0), sound.sampled(-0.000_21, RATE, 20.0));
    write(&desk.path("a.wav"), 48_000, &[&near, &far]);
    let rate = 44_100.0 * (1.0 - 430e-6);
    write(
        &desk.path("b.wav"),
        44_100,
        &[&sound.sampled(2.345_678, rate, 20.0), &sound.sampled(2.345_468, rate, 20.0)],
    );

    desk.expect(3, "align a.wav b.wav --out out");
    assert_eq!(read(&desk.path("out/a.wav"), 1), read(&desk.path("a.wav"), 1));
    assert_in_step(&read(&desk.path("out/b.wav"), 0), &near, 3, &[]);
    assert_in_step(&read(&desk.path("out/b.wav"), 1), &far, 3, &[]);
    let b = &findings(&desk.path("out"))["prototypes"]["b"];
    assert!((b["drift_ppm"].as_f64().unwrap() + 430.0).abs() < 0.05, "{}", b["drift_ppm"]);
    assert!((b["offset_s"].as_f64().unwrap() - 2.345_678).abs() < 1e-5);
    let lost = excluded(&desk.path("out"), "b,,lost_audio");
    assert!(lost.len() == 1 && lost[0].0 == 0.0 && (lost[0].1 - 2.3457).abs() < 1e-3, "{lost:?}");
}

#[test]
fn frames_lost_by_either_recorder_become_silence_of_the_exact_length() {
    let (desk, sound) = (Desk::new(), Pips::new(2, 45.0));
    let truth = sound.sampled(0.0, RATE, 40.0);
    let (mut a, mut b) = (truth.clone(), sound.sampled(-1.0, RATE * (1.0 + 80e-6), 42.0));
    a.drain(744_000..744_300);
    b.drain(1_560_000..1_680_000);
    b.drain(1_176_000..1_176_001);
    b.drain(408_000..409_400);
    write(&desk.path("a.wav"), 48_000, &[&a]);
    write(&desk.path("b.wav"), 48_000, &[&b]);

    desk.expect(3, "align a.wav b.wav --out out");
    let found = findings(&desk.path("out"));
    for (name, wanted) in [("a", &[(15.5, 300)][..]), ("b", &[(7.5, 1400), (23.5, 1), (31.5, 120_000)])] {
        let gaps = gaps(&found, name);
        let is_right =
            |(got, wanted): (&(f64, u64), &(f64, u64))| (got.0 - wanted.0).abs() < 0.1 && got.1 == wanted.1;
        assert!(gaps.len() == wanted.len() && gaps.iter().zip(wanted).all(is_right), "{name}: {gaps:?}");
    }
    let aligned = read(&desk.path("out/b.wav"), 0);
    assert_in_step(&aligned, &truth, 0, &[7, 23, 31, 32, 33, 34]);
    assert!(aligned[32 * 48_000..33 * 48_000].iter().all(|&sample| sample == 0.0));
    assert_in_step(&read(&desk.path("out/a.wav"), 0), &truth, 0, &[15]);
}

#[test]
fn a_stronger_sound_from_elsewhere_is_not_taken_for_lost_frames() {
    let (desk, sound, passer_by) = (Desk::new(), Pips::new(7, 45.0), Pips::new(8, 8.0));
    let mixed = |start_s: f64, delay_s: f64| -> Vec<f32> {
        let other = passer_by.sampled(start_s - 14.0 - delay_s, RATE, 40.0);
        sound.sampled(start_s, RATE, 40.0).iter().zip(other).map(|(own, other)| own + 1.3 * other).collect()
    };
    write(&desk.path("a.wav"), 48_000, &[&mixed(0.0, 0.0)[..38 * 48_000]]);
    write(&desk.path("b.wav"), 48_000, &[&mixed(-1.0, 0.000_4)]);
    assert!([0, 3].contains(&desk.run(["align", "a.wav", "b.wav", "--out", "out"]).code));
    let found = findings(&desk.path("out"));
    assert_eq!((gaps(&found, "a"), gaps(&found, "b")), (vec![], vec![]));
    assert!((found["prototypes"]["b"]["offset_s"].as_f64().unwrap() + 1.0).abs() < 1e-5);
}

#[test]
fn an_inverted_recording_with_a_dead_first_microphone_is_still_placed() {
    let (desk, sound) = (Desk::new(), Pips::new(3, 12.0));
    let truth = sound.sampled(0.0, RATE, 8.0);
    let inverted: Vec<f32> =
        sound.sampled(-0.5, RATE * (1.0 + 20e-6), 9.0).iter().map(|sample| -sample).collect();
    write(&desk.path("a.wav"), 48_000, &[&truth, &truth]);
    write(&desk.path("b.wav"), 48_000, &[&vec![0.0; inverted.len()], &inverted]);
    desk.expect(0, "align a.wav b.wav --out out");
    let upright: Vec<f32> = read(&desk.path("out/b.wav"), 1).iter().map(|sample| -sample).collect();
    assert_in_step(&upright, &truth, 0, &[]);
}

#[test]
fn unrelated_or_looped_recordings_are_refused_and_nothing_is_written() {
    let (desk, looped) = (Desk::new(), Pips::new(4, 4.0).looped(4.0, 6));
    write(&desk.path("a.wav"), 48_000, &[&looped.sampled(0.0, RATE, 20.0)]);
    write(&desk.path("again.wav"), 48_000, &[&looped.sampled(5.0, RATE, 8.0)]);
    write(&desk.path("other.wav"), 48_000, &[&Pips::new(5, 8.0).sampled(0.0, RATE, 8.0)]);
    write(&desk.path("empty.wav"), 48_000, &[&[]]);
    let refusal = desk.expect(1, "align a.wav again.wav --out out").err;
    assert!(["repeats", "windrig import", "--seed"].iter().all(|word| refusal.contains(word)), "{refusal}");
    assert!(desk.expect(1, "align a.wav other.wav --out out").err.contains("same sound"));
    desk.expect(1, "align a.wav empty.wav --out out");
    desk.expect(1, "align empty.wav a.wav --out out");
    assert!(!desk.path("out").exists());
}

#[test]
fn only_an_earlier_result_is_replaced_in_the_output_folder() {
    let (desk, sound) = (Desk::new(), Pips::new(6, 6.0));
    write(&desk.path("a.wav"), 48_000, &[&sound.sampled(0.5, RATE, 4.0)]);
    write(&desk.path("b.wav"), 48_000, &[&sound.sampled(0.0, RATE, 5.0)]);
    assert!(desk.expect(1, "align a.wav b.wav --out .").err.contains("overwritten"));
    desk.expect(0, "align a.wav b.wav --out out");
    std::fs::write(desk.path("out/notes.txt"), "mine").unwrap();
    desk.expect(0, "align a.wav b.wav --out out");
    assert!(desk.path("out/notes.txt").exists());
    std::fs::write(desk.path("out/b.wav"), "mine").unwrap();
    desk.expect(1, "align a.wav b.wav --out out");
    assert_eq!(std::fs::read(desk.path("out/b.wav")).unwrap(), b"mine");
}

#[test]
fn the_audio_between_two_losses_that_pass_for_one_is_not_vouched_for() {
    let (desk, sound) = (Desk::new(), Pips::new(9, 25.0));
    let truth = sound.sampled(0.0, RATE, 20.0);
    let mut b = sound.sampled(-1.0, RATE, 22.0);
    b.drain(561_600..564_600);
    b.drain(528_000..530_000);
    align_two(&desk, 3, &truth, &b);
    assert!(assert_in_step_or_excluded(&desk.path("out")) < 2.4);
}

#[test]
fn sound_on_the_right_channel_alone_is_matched_with_a_mono_file() {
    let (desk, sound) = (Desk::new(), Pips::new(10, 10.0));
    let truth = sound.sampled(0.0, RATE, 6.0);
    write(&desk.path("a.wav"), 48_000, &[&vec![0.0; truth.len()], &truth]);
    write(&desk.path("b.wav"), 48_000, &[&sound.sampled(-0.5, RATE, 7.0)]);
    desk.expect(0, "align a.wav b.wav --out out");
    assert_in_step(&read(&desk.path("out/b.wav"), 0), &truth, 0, &[]);
}

#[test]
fn a_long_gap_in_music_that_repeats_its_beat_is_one_gap() {
    let (desk, beat) = (Desk::new(), Pips::new(3, 1.0).looped(0.46, 90).sampled(0.0, RATE, 40.0));
    let tune = Pips::new(4, 40.0).sampled(0.0, RATE, 40.0);
    let truth: Vec<f32> = beat.iter().zip(tune).map(|(beat, tune)| 0.6 * beat + tune).collect();
    write(&desk.path("a.wav"), 48_000, &[&truth]);
    for lost in [144_000, 221_000, 336_000] {
        write(&desk.path("b.wav"), 48_000, &[&[&truth[..720_000], &truth[720_000 + lost..]].concat()]);
        desk.expect(3, "align a.wav b.wav --out out");
        let found = gaps(&findings(&desk.path("out")), "b");
        assert!(
            matches!(found[..], [(at, size)] if (at - 15.0).abs() < 0.1 && size == lost as u64),
            "{found:?}"
        );
    }
}

#[test]
fn nothing_is_vouched_for_past_the_point_where_two_recordings_stop_agreeing() {
    let (desk, truth) = (Desk::new(), Pips::new(5, 20.0).sampled(0.0, RATE, 20.0));
    let other = Pips::new(6, 6.0).sampled(0.0, RATE, 6.0);
    write(&desk.path("a.wav"), 48_000, &[&truth]);
    write(&desk.path("b.wav"), 48_000, &[&[&truth[..14 * 48_000], &other].concat()]);
    desk.expect(3, "align a.wav b.wav --out out");
    let marked = excluded(&desk.path("out"), "b,,unaligned");
    assert!(
        matches!(marked[..], [(start, end)] if (13.0..14.05).contains(&start) && end > 19.9),
        "{marked:?}"
    );
}

#[test]
fn equal_losses_on_both_recorders_leave_nothing_out_of_step() {
    let (desk, truth) = (Desk::new(), Pips::new(11, 20.0).sampled(0.0, RATE, 20.0));
    let without = |at: usize, lost: usize| [&truth[..at], &truth[at + lost..]].concat();
    for (lost, later) in [(64, 600_000), (4800, 400_000), (24_000, 600_000)] {
        align_two(&desk, 3, &without(300_000, lost), &without(later, lost));
        assert!(assert_in_step_or_excluded(&desk.path("out")) < 8.0, "{lost}");
    }
}

#[test]
fn losses_near_the_ends_leave_nothing_out_of_step() {
    let (desk, truth) = (Desk::new(), Pips::new(12, 14.0).sampled(0.0, RATE, 14.0));
    for (from_the_end, lost) in [(15_000, 100), (60_000, 4800)] {
        let mut b = truth.clone();
        b.drain(b.len() - from_the_end..b.len() - from_the_end + lost);
        b.drain(from_the_end..from_the_end + lost);
        align_two(&desk, 3, &truth, &b);
        assert!(assert_in_step_or_excluded(&desk.path("out")) < 4.5, "{lost}");
    }
}

#[test]
fn the_recorder_that_gained_frames_is_the_one_that_is_mended() {
    let (desk, truth) = (Desk::new(), Pips::new(13, 18.0).sampled(0.0, RATE, 18.0));
    let pieces = [&truth[..288_000], &[0.0; 1600], &truth[288_000..576_000], &truth[574_976..]];
    let joined = pieces.concat();
    for (a, b, gainer) in [(&truth, &joined, "b"), (&joined, &truth, "a")] {
        let found = align_two(&desk, 3, a, b);
        assert_eq!((gaps(&found, "a"), gaps(&found, "b")), (vec![], vec![]));
        let gains = found["prototypes"][gainer]["gains"].as_array().unwrap();
        assert_eq!(Vec::from_iter(gains.iter().map(|gain| &gain["gained_frames"])), [1600, 1024]);
        assert_eq!(found["frames"], truth.len());
        assert!(assert_in_step_or_excluded(&desk.path("out")) < 1.0);
    }
}

#[test]
fn rates_up_to_2000_ppm_apart_are_followed_and_a_farther_one_is_named() {
    let (desk, sound) = (Desk::new(), Pips::new(14, 14.0));
    let at = |ppm: f64| sound.sampled(0.0, RATE * (1.0 + ppm * 1e-6), 13.0);
    let truth = sound.sampled(0.5, RATE, 12.0);
    for ppm in [1001.0, -2000.0] {
        let found = align_two(&desk, 0, &truth, &at(ppm));
        assert!((figure(&found, "b", "drift_ppm") - ppm).abs() < 0.1, "{found}");
        assert_in_step(&read(&desk.path("out/b.wav"), 0), &truth, 0, &[]);
    }
    for (ppm, share) in [(3000.0, "+0.3"), (41_667.0, "+4.1")] {
        write(&desk.path("b.wav"), 48_000, &[&at(ppm)]);
        let refusal = desk.expect(1, "align a.wav b.wav --out out").err;
        assert!(refusal.contains("rate") && refusal.contains(share), "{refusal}");
    }
}

#[test]
fn a_recorder_whose_polarity_is_switched_halfway_stays_in_step() {
    let (desk, truth) = (Desk::new(), Pips::new(15, 14.0).sampled(0.0, RATE, 14.0));
    let switch = |sound: &[f32]| -> Vec<f32> {
        sound
            .iter()
            .enumerate()
            .map(|(frame, &sample)| if frame < 360_000 { sample } else { -sample })
            .collect()
    };
    let found = align_two(&desk, 0, &truth, &switch(&truth));
    assert_eq!((gaps(&found, "a"), gaps(&found, "b")), (vec![], vec![]));
    assert_in_step(&switch(&read(&desk.path("out/b.wav"), 0)), &truth, 0, &[7]);
}

#[test]
fn the_clocks_of_plain_files_are_tested_pair_by_pair() {
    let (desk, sound) = (Desk::new(), Pips::new(16, 20.0));
    for (name, start_s, ppm) in [("a.wav", 0.0, 0.0), ("b.wav", 0.3, 37.5), ("c.wav", 0.7, 0.0)] {
        write(&desk.path(name), 48_000, &[&sound.sampled(start_s, RATE * (1.0 + ppm * 1e-6), 19.0)]);
    }
    let result = desk.expect(0, "clock-test a.wav b.wav c.wav --json").json();
    let pairs = result["pairs"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(pairs.iter().map(|pair| &pair["verdict"])),
        ["drifting", "same_clock", "drifting"]
    );
    assert!((pairs[0]["drift_ppm"].as_f64().unwrap() - 37.5).abs() < 0.05, "{result}");
    assert!(desk.path("clock-test.html").exists());
    assert!(desk.expect(2, "clock-test a.wav").err.contains("two or more"));
}
