//! `mix`, and `denoise score` on what it writes.

mod folders;
mod sessions;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::Desk;

const RATE: usize = 8000;
const SPLITS: [&str; 3] = ["train", "validation", "test"];

/// White noise whose level in dBFS is a function of time.
fn noise(seed: u64, seconds: f64, dbfs: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let gain = |at: usize| 10f64.powf(dbfs(at as f64 / RATE as f64) / 20.0);
    (0..(seconds * RATE as f64) as usize)
        .map(|at| random.random_range(-1.0..1.0) * 3f64.sqrt() * gain(at))
        .collect()
}

fn write_wav(path: PathBuf, rate: usize, channels: &[Vec<f64>]) {
    let spec = hound::WavSpec {
        channels: channels.len() as u16,
        sample_rate: rate as u32,
        bits_per_sample: 32,
        sample_format: hound::SampleFormat::Float,
    };
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut file = hound::WavWriter::create(path, spec).unwrap();
    for at in 0..channels[0].len() {
        channels.iter().for_each(|channel| file.write_sample(channel[at] as f32).unwrap());
    }
    file.finalize().unwrap();
}

/// The channels of a file that `mix` wrote.
fn read_wav(path: &Path) -> Vec<Vec<f64>> {
    let mut file = hound::WavReader::open(path).unwrap();
    let width = usize::from(file.spec().channels);
    let samples: Vec<f64> = file.samples::<i32>().map(|own| f64::from(own.unwrap()) / 8_388_608.0).collect();
    (0..width).map(|channel| samples.iter().skip(channel).step_by(width).copied().collect()).collect()
}

/// Files of noise that pauses like speech.
fn write_speech(desk: &Desk, names: impl IntoIterator<Item = String>) {
    for (name, seed) in names.into_iter().zip(100..) {
        let sound = noise(seed, 3.0, |time| if time % 0.7 < 0.5 { -20.0 } else { -60.0 });
        write_wav(desk.path(name), RATE, &[sound]);
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn correlation(a: &[f64], b: &[f64]) -> f64 {
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

/// How far `got` is from any multiple of the part of `truth` that starts at `start_s`.
fn purity_db(truth: &[f64], start_s: f64, got: &[f64]) -> f64 {
    let share = correlation(&truth[(start_s * RATE as f64).round() as usize..][..got.len()], got).powi(2);
    10.0 * (share / (1.0 - share)).log10()
}

/// One row of a split's table.
#[derive(Debug)]
struct Row {
    split: &'static str,
    folder: PathBuf,
    fields: BTreeMap<String, Field>,
}

impl Row {
    fn all(desk: &Desk, out: &str) -> Vec<Self> {
        let mut rows = Vec::new();
        for split in SPLITS.into_iter().filter(|split| desk.path(out).join(split).exists()) {
            let folder = desk.path(out).join(split);
            let table =
                SerializedFileReader::new(File::open(folder.join("metadata.parquet")).unwrap()).unwrap();
            rows.extend(table.get_row_iter(None).unwrap().map(|row| Self {
                split,
                folder: folder.clone(),
                fields: row.unwrap().into_columns().into_iter().collect(),
            }));
        }
        rows
    }

    fn number(&self, column: &str) -> f64 {
        match self.fields[column] {
            Field::Double(number) => number,
            Field::Short(number) => number.into(),
            _ => panic!("{column} is no number in {self:?}"),
        }
    }

    fn text(&self, column: &str) -> &str {
        let Field::Str(text) = &self.fields[column] else { panic!("{column} is no text in {self:?}") };
        text
    }

    fn labels(&self) -> Vec<bool> {
        let Field::ListInternal(list) = &self.fields["labels"] else { panic!("no labels in {self:?}") };
        list.elements().iter().map(|label| *label == Field::Byte(1)).collect()
    }

    fn sound(&self, part: &str) -> Vec<Vec<f64>> {
        read_wav(&self.folder.join(self.text(&format!("{part}_file_name"))))
    }
}

/// Every split is there, and nothing that `key` names is in two.
#[track_caller]
fn assert_kept_apart(rows: &[Row], key: impl Fn(&Row) -> String) {
    let mut splits = BTreeMap::new();
    for row in rows {
        assert_eq!(*splits.entry(key(row)).or_insert(row.split), row.split, "{}", key(row));
    }
    assert_eq!(BTreeSet::from_iter(splits.into_values()).len(), SPLITS.len());
}

/// The wind of two splits lies at least 2 s apart in each recording.
#[track_caller]
fn assert_gusts_apart(rows: &[Row], length_s: f64) {
    for (a, b) in rows.iter().flat_map(|a| rows.iter().map(move |b| (a, b))) {
        let gap = (a.number("start_s") - b.number("start_s")).abs() - length_s;
        assert!(a.split == b.split || a.text("session") != b.text("session") || gap > 1.999, "{a:?} {b:?}");
    }
}
