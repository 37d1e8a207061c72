//! Delays that change although no frame was lost: talkers, moves, and steps of a clock's rate.

use serde_json::Value;

use super::scene::{
    Pips, RATE, align_two, assert_in_step_or_excluded, excluded, figure, findings, gaps, write,
};
use crate::support::Desk;

const SECONDS: f64 = 24.0;
const DRIFT_PPM: f64 = 40.0;

/// Aligns what two recorders hear, and requires the clock to be right and both recordings whole.
#[track_caller]
fn follow(desk: &Desk, at_a: &Pips, at_b: &Pips) -> Value {
    write(&desk.path("a.wav"), 48_000, &[&at_a.sampled(0.0, RATE, SECONDS)]);
    write(
        &desk.path("b.wav"),
        48_000,
        &[&at_b.sampled(-0.5, RATE * (1.0 + DRIFT_PPM * 1e-6), SECONDS + 1.0)],
    );
    assert!([0, 3].contains(&desk.run(["align", "a.wav", "b.wav", "--out", "out"]).code));
    let found = findings(&desk.path("out"));
    assert_eq!((gaps(&found, "a"), gaps(&found, "b")), (vec![], vec![]));
    assert_eq!(found["frames"], (SECONDS * RATE) as u64);
    assert!((figure(&found, "b", "drift_ppm") - DRIFT_PPM).abs() < 0.5, "{found}");
    found
}

#[test]
fn talkers_who_take_turns_lose_no_frames_and_their_distance_is_the_uncertainty() {
    let (desk, sound) = (Desk::new(), Pips::new(20, SECONDS));
    let is_near_a = |time: f64| time % 8.0 < 4.5;
    let at = |is_a: bool| {
        let is_far = move |time| is_near_a(time) != is_a;
        let fainter = sound.scaled(|time| if is_far(time) { 0.25 } else { 1.0 });
        fainter.delayed(|time| if is_far(time) { 140.0 / RATE } else { 0.0 })
    };
    let found = follow(&desk, &at(true), &at(false));
    assert!((100.0..280.0).contains(&figure(&found, "b", "uncertainty_samples")), "{found}");
}

#[test]
fn a_source_that_moves_is_neither_a_loss_nor_a_drift() {
    let (desk, sound) = (Desk::new(), Pips::new(21, SECONDS));
    for (samples, took_s) in [(14.0, 1.0), (-70.0, 2.0), (280.0, 6.0)] {
        follow(
            &desk,
            &sound,
            &sound.delayed(|time| samples / RATE * ((time - 9.0) / took_s).clamp(0.0, 1.0)),
        );
    }
}

#[test]
fn a_jump_in_a_pause_that_could_be_a_step_aside_is_excluded_and_not_mended() {
    let sound = Pips::new(22, SECONDS).scaled(|time| if (15.0..17.0).contains(&time) { 0.0 } else { 1.0 });
    let desk = Desk::new();
    follow(&desk, &sound, &sound.delayed(|time| if time < 16.0 { 0.0 } else { -64.0 / RATE }));
    let marked = excluded(&desk.path("out"), "b,,unaligned");
    assert!(
        matches!(marked[..], [(start, end)] if (14.0..17.0).contains(&start) && end >= SECONDS),
        "{marked:?}"
    );
}

#[test]
fn a_rate_that_steps_by_25_ppm_is_followed_to_half_a_sample() {
    let (desk, sound) = (Desk::new(), Pips::new(23, 36.0));
    let bent = sound.delayed(|time| 0.5 + 25e-6 * time.clamp(12.0, 24.0));
    let found = align_two(&desk, 0, &sound.sampled(0.0, RATE, 35.0), &bent.sampled(0.0, RATE, 36.0));
    assert_eq!((gaps(&found, "a"), gaps(&found, "b")), (vec![], vec![]));
    assert_eq!(assert_in_step_or_excluded(&desk.path("out")), 0.0);
}
