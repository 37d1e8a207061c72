//! Imported sessions whose wind, pauses and gains are known.

use std::fmt::Write;
use std::ops::Range;
use std::sync::LazyLock;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int8Type, Int16Type};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use rand::{RngExt, SeedableRng};

use crate::support::Desk;

const RATE: usize = 48_000;
const SECONDS: usize = 70;
/// The recorders start this long before the playback does.
const LEAD_S: f64 = 0.5;

/// The playback with steady noise mixed in, so that the microphones hear sound throughout.
static SOUND: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let desk = Desk::new();
    std::fs::write(desk.path("rig.toml"), Scene::default().profile()).unwrap();
    desk.expect(0, &format!("stimulus rig.toml --duration {SECONDS}s --out played.wav"));
    let mut file = windrig::audio::SoundReader::open(&desk.path("played.wav")).unwrap();
    let (mut played, mut random) = (Vec::new(), rand_chacha::ChaCha8Rng::seed_from_u64(0));
    file.read(2 * SECONDS * RATE, &mut played).unwrap();
    let silence = std::iter::repeat_n(0.0, (LEAD_S * RATE as f64) as usize);
    let heard = played.into_iter().map(|sample| 0.1 * sample + random.random_range(-0.004..0.004));
    silence.clone().chain(heard).chain(silence).collect()
});

/// Times are aligned seconds.
#[derive(Clone)]
pub struct Scene {
    pub mics: usize,
    /// Gusts blow for the last three seconds of every ten, or else all the time.
    pub lulls: bool,
    pub exposed_gain_db: f32,
    /// The exposed prototype's gain is 4 dB higher still.
    pub turned_up: Range<f64>,
    /// The exposed prototype's gain is 12 dB lower.
    pub ducked: Range<f64>,
    /// Each microphone hears a hiss of its own, softer than the programme.
    pub draught: Range<f64>,
    /// The share of the wind that gets through the windshield.
    pub leak: f32,
    /// The speaker is silent.
    pub pause: Range<f64>,
    /// The shielded prototype gives digital silence.
    pub dropout: Range<f64>,
    /// The shielded prototype gives only faint hiss.
    pub unplugged: Range<f64>,
    /// The shielded prototype's low-cut filter is on.
    pub low_cut: Range<f64>,
    /// Each microphone hears echoes of its own, about as loud as the direct sound.
    pub in_a_room: bool,
    /// The anemometer is silent.
    pub unread: Range<f64>,
    /// The anemometer reads calm, whatever blows.
    pub stuck: Range<f64>,
}

impl Default for Scene {
    fn default() -> Self {
        Self {
            mics: 2,
            lulls: true,
            exposed_gain_db: 3.0,
            turned_up: 0.0..0.0,
            ducked: 0.0..0.0,
            draught: 0.0..0.0,
            leak: 0.0,
            pause: 0.0..0.0,
            dropout: 0.0..0.0,
            unplugged: 0.0..0.0,
            low_cut: 0.0..0.0,
            in_a_room: false,
            unread: 0.0..0.0,
            stuck: 0.0..0.0,
        }
    }
}

impl Scene {
    pub fn blows(&self, time: f64) -> bool {
        !self.lulls || time.rem_euclid(10.0) >= 7.0
    }

    fn profile(&self) -> String {
        let channels: Vec<_> = (1..=self.mics).collect();
        let azimuths: Vec<_> = (0..self.mics).map(|mic| 90 * mic).collect();
        format!(
            "name = 'bench'\n[playback]\n[sync]\nevery = '20s'\nseed = 5\n\
             [[prototype]]\nname = 'shielded'\nrole = 'shielded'\nchannels = {channels:?}\n\
             [[prototype]]\nname = 'exposed'\nrole = 'exposed'\nchannels = {channels:?}\nmic_azimuth_deg = {azimuths:?}\n"
        )
    }

    /// Imports it as the session `name`, which is not aligned yet.
    pub fn import(&self, desk: &Desk, name: &str) {
        std::fs::write(desk.path("rig.toml"), self.profile()).unwrap();
        let fault_db = |time| match time {
            _ if self.dropout.contains(&time) => f32::NEG_INFINITY,
            _ if self.unplugged.contains(&time) => -50.0,
            _ => 0.0,
        };
        self.record(desk, "shielded.wav", fault_db, self.leak);
        let gain_db = |time| {
            self.exposed_gain_db + 4.0 * f32::from(self.turned_up.contains(&time))
                - 12.0 * f32::from(self.ducked.contains(&time))
        };
        self.record(desk, "exposed.wav", gain_db, 1.0);
        let mut log = "time_s,speed_mps,wind_from_deg\n".to_owned();
        for time in (0..4 * (SECONDS + 2)).map(|reading| reading as f64 / 4.0 - LEAD_S) {
            let blows = self.blows(time) || self.blows(time - 0.25);
            let speed = if blows && !self.stuck.contains(&time) { 3.5 } else { 0.3 };
            if !self.unread.contains(&time) {
                writeln!(log, "{},{speed},30", time + LEAD_S).unwrap();
            }
        }
        std::fs::write(desk.path("wind.csv"), log).unwrap();
        let sources =
            "--profile rig.toml --audio shielded=shielded.wav --audio exposed=exposed.wav --wind wind.csv";
        let run = desk.run(["import", name, "--site", "Secret Roof"].into_iter().chain(sources.split(' ')));
        assert_eq!(run.code, 0, "{}", run.err);
    }

    fn record(&self, desk: &Desk, file: &str, gain_db: impl Fn(f64) -> f32, exposure: f32) {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(file.len() as u64);
        let (mut eddies, mut samples) = (vec![0.0f32; self.mics], Vec::new());
        let mut bass = 0.0;
        let mut echo = || (random.random_range(200..3000usize), random.random_range(-0.3..0.3));
        let echoes = Vec::from_iter((0..if self.in_a_room { 12 } else { 0 }).map(|_| echo()));
        for at in 0..SOUND.len() {
            let sound: f32 = echoes
                .iter()
                .chain(&[(0, 1.0)])
                .map(|&(late, gain)| gain * SOUND[at.saturating_sub(late)])
                .sum();
            let time = at as f64 / RATE as f64 - LEAD_S;
            bass += 0.04 * (sound - bass);
            let is_cut = file == "shielded.wav" && self.low_cut.contains(&time);
            let sound = if is_cut { (sound - bass) / 0.98 } else { sound };
            let (sound, wind) =
                (sound * f32::from(!self.pause.contains(&time)), exposure * f32::from(self.blows(time)));
            let gain = 10f32.powf(gain_db(time) / 20.0);
            let hiss = if self.draught.contains(&time) { 0.0035 } else { 1e-4 };
            for eddy in &mut eddies {
                *eddy = 0.98 * *eddy + random.random_range(-0.012..0.012);
                samples.push(gain * (sound + wind * *eddy + random.random_range(-hiss..hiss)));
            }
        }
        write_sound(desk, file, RATE as u32, self.mics, samples);
    }
}

pub fn write_sound(
    desk: &Desk,
    name: &str,
    rate: u32,
    channels: usize,
    samples: impl IntoIterator<Item = f32>,
) {
    let (channels, sample_format) = (channels as u16, hound::SampleFormat::Int);
    let spec = hound::WavSpec { channels, sample_rate: rate, bits_per_sample: 24, sample_format };
    let mut file = hound::WavWriter::create(desk.path(name), spec).unwrap();
    samples.into_iter().for_each(|sample| file.write_sample((sample * 8_388_608.0) as i32).unwrap());
    file.finalize().unwrap();
}

/// Some of a row's columns, as Arrow's reader gives them.
#[derive(Debug)]
pub struct Row {
    pub session: String,
    pub mic: i16,
    pub time: f64,
    pub split: Option<String>,
    pub excluded: Option<String>,
    pub balanced: bool,
    pub windy: Option<bool>,
    pub n_tot: Option<f32>,
    pub wind_dbfs: Option<f32>,
    pub msc: Option<f32>,
    pub speed: Option<f32>,
    pub angle: Option<f32>,
}

pub fn batches(path: &std::path::Path) -> Vec<arrow_array::RecordBatch> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(std::fs::File::open(path).unwrap()).unwrap();
    reader.build().unwrap().map(Result::unwrap).collect()
}

pub fn rows(desk: &Desk, dataset: &str) -> Vec<Row> {
    let mut rows = Vec::new();
    for entry in std::fs::read_dir(desk.path(dataset).join("frames")).unwrap() {
        for batch in batches(&entry.unwrap().path()) {
            let text = |name: &str, row| {
                batch[name].is_valid(row).then(|| batch[name].as_string::<i32>().value(row).to_owned())
            };
            let number = |name: &str, row| {
                batch[name].is_valid(row).then(|| batch[name].as_primitive::<Float32Type>().value(row))
            };
            rows.extend((0..batch.num_rows()).map(|row| {
                Row {
                    session: text("session", row).unwrap(),
                    mic: batch["mic"].as_primitive::<Int16Type>().value(row),
                    time: batch["time_s"].as_primitive::<Float64Type>().value(row),
                    split: text("split", row),
                    excluded: text("excluded", row),
                    balanced: batch["balanced"].as_boolean().value(row),
                    windy: batch["label"]
                        .is_valid(row)
                        .then(|| batch["label"].as_primitive::<Int8Type>().value(row) == 1),
                    n_tot: number("n_tot_db", row),
                    wind_dbfs: number("wind_dbfs", row),
                    msc: number("msc", row),
                    speed: number("wind_speed_mps", row),
                    angle: number("mic_angle_deg", row),
                }
            }));
        }
    }
    rows
}

/// The share of `rows` of which something is true.
#[track_caller]
pub fn share<'a>(rows: impl IntoIterator<Item = &'a Row>, holds: impl Fn(&Row) -> bool) -> f64 {
    let verdicts: Vec<bool> = rows.into_iter().map(holds).collect();
    assert!(!verdicts.is_empty());
    verdicts.iter().filter(|&&holds| holds).count() as f64 / verdicts.len() as f64
}
