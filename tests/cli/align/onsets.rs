//! Recorders that share no waveform, only the times at which sounds begin.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::scene::{RATE, align_two, excluded, figure, gaps, write};
use crate::support::Desk;

const CLAPS_S: [f64; 8] = [1.5, 2.6, 4.4, 5.2, 7.3, 8.7, 9.4, 11.1];

/// Thirteen seconds of claps that ring for half a second, each with a waveform of its own, and up
/// to 15 ms early or late.
fn hall(seed: u64, start_s: f64, claps_s: &[f64]) -> Vec<f32> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut sound: Vec<f32> = (0..13 * 48_000).map(|_| random.random_range(-1e-3..1e-3)).collect();
    for clap_s in claps_s {
        let first = ((clap_s - start_s + random.random_range(-0.015..0.015)) * RATE) as usize;
        for (age, sample) in sound[first..].iter_mut().take(24_000).enumerate() {
            *sample += random.random_range(-0.3..0.3) * (age as f32 / -4000.0).exp();
        }
    }
    sound
}

#[test]
fn recorders_far_apart_are_placed_roughly_in_either_order_and_say_how_roughly() {
    let (desk, early, late) = (Desk::new(), hall(1, 0.0, &CLAPS_S), hall(2, 0.6, &CLAPS_S));
    for (a, b, offset_s) in [(&early, &late, 0.6), (&late, &early, -0.6)] {
        let found = align_two(&desk, 3, a, b);
        let (error_s, stated_s) =
            (figure(&found, "b", "offset_s") - offset_s, figure(&found, "b", "uncertainty_samples") / RATE);
        assert!(error_s.abs() < stated_s && (0.01..0.05).contains(&stated_s), "{error_s} against {stated_s}");
        assert_eq!((gaps(&found, "a"), gaps(&found, "b")), (vec![], vec![]));
        let marked = excluded(&desk.path("out"), "b,,unaligned");
        assert!(matches!(marked[..], [(start, end)] if end - start > 12.3), "{marked:?}");
    }
}

#[test]
fn other_claps_one_clap_and_an_even_beat_place_nothing() {
    let desk = Desk::new();
    let others = [0.7, 1.9, 2.4, 4.9, 6.6, 9.5, 10.3, 12.0];
    let beat: Vec<f64> = (1..13).map(f64::from).collect();
    for (at_a, at_b) in [(&CLAPS_S[..], &others[..]), (&[3.0], &[7.0]), (&beat, &beat[3..8])] {
        write(&desk.path("a.wav"), 48_000, &[&hall(3, 0.0, at_a)]);
        write(&desk.path("b.wav"), 48_000, &[&hall(4, 0.0, at_b)]);
        desk.expect(1, "align a.wav b.wav --out out");
    }
}

#[test]
fn a_click_is_placed_on_the_click_though_the_files_share_their_dither() {
    let (desk, dither) = (Desk::new(), hall(5, 0.0, &[]));
    let with_click = |frame: usize| {
        let mut sound: Vec<f32> = dither.iter().map(|sample| sample / 30.0).collect();
        sound[frame] = 0.9;
        sound
    };
    let found = align_two(&desk, 3, &with_click(200_000), &with_click(272_000));
    assert!((figure(&found, "b", "offset_s") + 1.5).abs() < 1e-3, "{found}");
}
