//! The built-in programme: a source-filter imitation of speech, then plucked chords.
//!
//! It stands in for recordings that may not be redistributed. It has the pauses, pitch and spectrum
//! of a talker and the sustained partials of music, but no words.

use std::f32::consts::{PI, TAU};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const RATE: f32 = 48_000.0;
/// Together they last a prime number of seconds, so bursts meet a different part on each loop.
const SPEECH_SECONDS: f32 = 14.0;
const MUSIC_SECONDS: f32 = 13.0;
/// The first three formants of five vowels, in hertz.
const VOWELS: [[f32; 3]; 5] = [
    [730.0, 1090.0, 2440.0],
    [530.0, 1840.0, 2480.0],
    [300.0, 2250.0, 3000.0],
    [570.0, 840.0, 2410.0],
    [330.0, 900.0, 2240.0],
];
/// Four chords, in semitones above the A at 110 Hz.
const CHORDS: [[i32; 4]; 4] = [[0, 12, 15, 19], [-4, 12, 15, 20], [3, 10, 15, 19], [-2, 10, 14, 17]];

/// A low voice, a high voice and music, each at a level of its own.
pub(super) fn pieces() -> [Vec<f32>; 3] {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    [speech(&mut random, 115.0), speech(&mut random, 205.0), music(&mut random)]
}

fn frames(seconds: f32) -> usize {
    (seconds * RATE) as usize
}

/// A two-pole band-pass with a gain of about one at its centre.
struct Resonator {
    gain: f32,
    feedback: [f32; 2],
    past: [f32; 2],
}

impl Resonator {
    fn new(centre_hz: f32, width_hz: f32) -> Self {
        let (radius, angle) = ((-PI * width_hz / RATE).exp(), TAU * centre_hz / RATE);
        let gain = 2.0 * (1.0 - radius) * angle.sin();
        Self { gain, feedback: [2.0 * radius * angle.cos(), -radius * radius], past: [0.0; 2] }
    }

    fn next(&mut self, input: f32) -> f32 {
        let output = self.gain * input + self.feedback[0] * self.past[0] + self.feedback[1] * self.past[1];
        self.past = [output, self.past[0]];
        output
    }
}

fn speech(random: &mut ChaCha8Rng, pitch_hz: f32) -> Vec<f32> {
    let mut sound = Vec::new();
    while sound.len() < frames(SPEECH_SECONDS - 0.4) {
        if random.random_bool(0.45) {
            add_consonant(random, &mut sound);
        }
        add_vowel(random, pitch_hz, &mut sound);
        if random.random_bool(0.18) {
            sound.resize(sound.len() + frames(random.random_range(0.05..0.3)), 0.0);
        }
    }
    sound.resize(frames(SPEECH_SECONDS), 0.0);
    sound
}

/// Rises and falls quickly, and holds in between.
fn swell(n: usize, length: usize) -> f32 {
    (PI * n as f32 / length as f32).sin().max(0.0).sqrt()
}

fn add_consonant(random: &mut ChaCha8Rng, sound: &mut Vec<f32>) {
    let length = frames(random.random_range(0.04..0.11));
    let mut hiss = Resonator::new(random.random_range(2500.0..7000.0), 2500.0);
    sound.extend((0..length).map(|n| 0.25 * swell(n, length) * hiss.next(random.random_range(-1.0..1.0))));
}

fn add_vowel(random: &mut ChaCha8Rng, pitch_hz: f32, sound: &mut Vec<f32>) {
    let length = frames(random.random_range(0.1..0.26));
    let formants = VOWELS[random.random_range(0..VOWELS.len())];
    let mut tract = formants.map(|hz| Resonator::new(hz * random.random_range(0.94..1.06), 70.0 + 0.04 * hz));
    let (start_hz, glide) = (pitch_hz * random.random_range(0.85..1.2), random.random_range(-0.2..0.12));
    let (loudness, mut phase) = (random.random_range(0.5..1.0), 0.0);
    sound.extend((0..length).map(|n| {
        phase = (phase + start_hz * (1.0 + glide * n as f32 / length as f32) / RATE) % 1.0;
        let source = 2.0 * phase - 1.0 + random.random_range(-0.15..0.15);
        let voiced: f32 = tract.iter_mut().map(|formant| formant.next(source)).sum();
        loudness * swell(n, length) * (voiced + 0.08 * source)
    }));
}

fn music(random: &mut ChaCha8Rng) -> Vec<f32> {
    const BEAT_SECONDS: f32 = 0.2;
    let mut sound = vec![0.0; frames(MUSIC_SECONDS)];
    for (beat, start) in
        (0..sound.len() - frames(2.0 * BEAT_SECONDS)).step_by(frames(BEAT_SECONDS)).enumerate()
    {
        let chord = CHORDS[beat / 8 % CHORDS.len()];
        let melody = chord[random.random_range(1..chord.len())] + 12 * random.random_range(0..2);
        let notes: &[i32] = if beat % 4 == 0 { &chord } else { &[melody] };
        for &note in notes {
            add_pluck(random, 110.0 * 2f32.powf(note as f32 / 12.0), &mut sound[start..]);
        }
    }
    // The loop starts again in silence, so it must end in silence too.
    let fade = frames(BEAT_SECONDS);
    sound.iter_mut().rev().take(fade).enumerate().for_each(|(n, x)| *x *= n as f32 / fade as f32);
    sound
}

/// A plucked string, by the method of Karplus and Strong (1983).
fn add_pluck(random: &mut ChaCha8Rng, pitch_hz: f32, sound: &mut [f32]) {
    let mut smooth = 0.0;
    let mut string: Vec<f32> = (0..(RATE / pitch_hz) as usize)
        .map(|_| {
            smooth = 0.85 * smooth + random.random_range(-1.0..1.0);
            smooth
        })
        .collect();
    let offset = string.iter().sum::<f32>() / string.len() as f32;
    string.iter_mut().for_each(|x| *x -= offset);
    let length = frames(1.2);
    for (n, out) in sound.iter_mut().take(length).enumerate() {
        let (here, next) = (n % string.len(), (n + 1) % string.len());
        *out += string[here] * (1.0 - n as f32 / length as f32);
        string[here] = 0.498 * (string[here] + string[next]);
    }
}
