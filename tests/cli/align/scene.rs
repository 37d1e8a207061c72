//! A sound that is known at every instant, so that any recorder's samples of it are exact.

use std::f64::consts::TAU;
use std::path::Path;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::Desk;

/// Thousands of tone pips, each a few milliseconds long.
pub struct Pips {
    /// Time, frequency and amplitude.
    pips: Vec<(f64, f64, f64)>,
}

const PIP_WIDTH_S: f64 = 0.001;

impl Pips {
    pub fn new(seed: u64, seconds: f64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let pip = |_| {
            (
                random.random_range(0.0..seconds),
                random.random_range(600.0..10_000.0),
                random.random_range(-0.05..0.05),
            )
        };
        Self { pips: (0..(400.0 * seconds) as usize).map(pip).collect() }
    }

    /// The first `period` seconds, over and over.
    pub fn looped(&self, period: f64, turns: u32) -> Self {
        let turn = |turn: u32| {
            let first = self.pips.iter().filter(move |pip| pip.0 < period);
            first.map(move |&(time, hz, size)| (time + f64::from(turn) * period, hz, size))
        };
        Self { pips: (0..turns).flat_map(turn).collect() }
    }

    /// With each pip so many seconds later, by its time.
    pub fn delayed(&self, delay_s: impl Fn(f64) -> f64) -> Self {
        Self { pips: self.pips.iter().map(|&(time, hz, size)| (time + delay_s(time), hz, size)).collect() }
    }

    /// With each pip so many times as strong, by its time.
    pub fn scaled(&self, gain: impl Fn(f64) -> f64) -> Self {
        Self { pips: self.pips.iter().map(|&(time, hz, size)| (time, hz, size * gain(time))).collect() }
    }

    /// What a recorder that starts at `start_s` and takes `rate` samples a second holds.
    pub fn sampled(&self, start_s: f64, rate: f64, seconds: f64) -> Vec<f32> {
        let mut samples = vec![0.0; (seconds * rate) as usize];
        for &(time, hz, size) in &self.pips {
            let frame = |offset: f64| (((time + offset - start_s) * rate) as usize).min(samples.len());
            let near = frame(-5.0 * PIP_WIDTH_S)..frame(5.0 * PIP_WIDTH_S);
            for (n, sample) in near.clone().zip(&mut samples[near]) {
                let t = start_s + n as f64 / rate - time;
                *sample += (size * (-0.5 * (t / PIP_WIDTH_S).powi(2)).exp() * (TAU * hz * t).cos()) as f32;
            }
        }
        samples
    }
}

pub const RATE: f64 = 48_000.0;

/// Aligns the mono recordings `a` and `b` into `out`, and returns `alignment.json`.
#[track_caller]
pub fn align_two(desk: &Desk, code: i32, a: &[f32], b: &[f32]) -> serde_json::Value {
    write(&desk.path("a.wav"), 48_000, &[a]);
    write(&desk.path("b.wav"), 48_000, &[b]);
    desk.expect(code, "align a.wav b.wav --out out");
    findings(&desk.path("out"))
}

/// A figure that `alignment.json` gives for a prototype.
pub fn figure(findings: &serde_json::Value, name: &str, key: &str) -> f64 {
    findings["prototypes"][name][key].as_f64().unwrap()
}

/// Every tenth of a second in which `a.wav` and `b.wav` of `folder` differ is excluded. Returns the
/// seconds that are.
#[track_caller]
pub fn assert_in_step_or_excluded(folder: &Path) -> f64 {
    let marked = [",unaligned", ",lost_audio"].map(|subject| excluded(folder, subject)).concat();
    let [a, b] = ["a.wav", "b.wav"].map(|name| read(&folder.join(name), 0));
    let mut excluded_s = 0.0;
    for (index, (got, wanted)) in b.chunks_exact(4800).zip(a.chunks(4800)).enumerate() {
        let start_s = index as f64 / 10.0;
        let is_marked = marked.iter().any(|span| span.0 < start_s + 0.1 && span.1 > start_s);
        let (late, unexplained) = lateness(got, wanted);
        assert!(
            is_marked || (late.abs() < 0.5 && unexplained < 0.01),
            "{start_s} s is wrong, but not in {marked:?}"
        );
        excluded_s += if is_marked { 0.1 } else { 0.0 };
    }
    excluded_s
}

pub fn write(path: &Path, rate: u32, channels: &[&[f32]]) {
    let (sample_format, count) = (hound::SampleFormat::Int, channels.len() as u16);
    let spec = hound::WavSpec { channels: count, sample_rate: rate, bits_per_sample: 24, sample_format };
    let mut writer = hound::WavWriter::create(path, spec).unwrap();
    for frame in 0..channels[0].len() {
        channels
            .iter()
            .for_each(|channel| writer.write_sample((channel[frame] * 8_388_608.0).round() as i32).unwrap());
    }
    writer.finalize().unwrap();
}

/// One channel of a 24-bit file, counted from 0.
pub fn read(path: &Path, channel: usize) -> Vec<f32> {
    let reader = hound::WavReader::open(path).unwrap();
    let width = usize::from(reader.spec().channels);
    reader
        .into_samples::<i32>()
        .skip(channel)
        .step_by(width)
        .map(|sample| sample.unwrap() as f32 / 8_388_608.0)
        .collect()
}

/// How many samples `got` is later than `wanted`, if that is a small fraction of one, and the
/// share of its power that this does not explain.
pub fn lateness(got: &[f32], wanted: &[f32]) -> (f64, f64) {
    let (mut along, mut steepness, mut error, mut power) = (0.0, 0.0, 0.0, 0.0);
    for n in 2..got.len() - 2 {
        let slope = f64::from(8.0 * (wanted[n + 1] - wanted[n - 1]) - (wanted[n + 2] - wanted[n - 2])) / 12.0;
        let difference = f64::from(wanted[n] - got[n]);
        (along, steepness) = (along + difference * slope, steepness + slope * slope);
        (error, power) = (error + difference * difference, power + f64::from(wanted[n]).powi(2));
    }
    (along / steepness, (error - along * along / steepness) / power)
}

/// The start and end of each row of an `exclusions.csv` that ends in `subject`, such as `exposed,3,dead_mic`.
pub fn excluded(folder: &Path, subject: &str) -> Vec<(f64, f64)> {
    let table = std::fs::read_to_string(folder.join("exclusions.csv")).unwrap();
    let span = |row: &str| {
        let mut cells = row.split(',').map(|cell| cell.parse().unwrap());
        (cells.next().unwrap(), cells.next().unwrap())
    };
    table.lines().filter(|row| row.ends_with(subject)).map(span).collect()
}

pub fn findings(folder: &Path) -> serde_json::Value {
    serde_json::from_str(&std::fs::read_to_string(folder.join("alignment.json")).unwrap()).unwrap()
}

/// The start and size of each gap of a prototype.
pub fn gaps(findings: &serde_json::Value, name: &str) -> Vec<(f64, u64)> {
    let gaps = findings["prototypes"][name]["gaps"].as_array().unwrap();
    gaps.iter().map(|gap| (gap["start_s"].as_f64().unwrap(), gap["lost_frames"].as_u64().unwrap())).collect()
}
