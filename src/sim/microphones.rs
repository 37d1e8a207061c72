//! What the microphones on one card hear: the speaker, the wind and their own noise.
//!
//! The figures are plausible, not measured. The acoustics do not depend on the seed, so trips in
//! different weather are trips of the same rig and can share a calibration.

use std::f64::consts::TAU;

use super::World;
use super::weather::{noise, scramble, smooth_noise};
use crate::profile::{Card, Fault, Mishap, Role, SimulatedPrototype};
use crate::units::{Dbfs, Decibels, HostTime, Mic, RelativeAngle, SampleRate, Seconds};
use crate::wind::wind_angle;

/// 40 cm of air, from the speaker to microphone 1.
const NEAREST_PATH: Seconds = Seconds(0.4 / 343.0);
/// How much later each microphone hears the speaker than microphone 1, in frames at 48 kHz.
const EXTRA_PATHS: [f64; 8] = [0.0, 2.0, 7.0, 9.0, 16.0, 14.0, 8.0, 5.0];
/// Room for the longest path and the echo at any rate.
const HISTORY_FRAMES: usize = 1024;
const SPEAKER_TO_MIC: Decibels = Decibels(-28.0);
const ECHO: Decibels = Decibels(-22.0);
const SELF_NOISE: Dbfs = Dbfs(-106.0);
/// Wind noise goes with the square of the speed above this.
const ONSET_MPS: f64 = 0.7;
/// Its level at 1 m/s above the onset, side-on.
const WIND_NOISE: Dbfs = Dbfs(-56.0);
const HEAD_ON_DB: f64 = 4.0;
const TURBULENCE_DB: f64 = 3.0;
const TURBULENCE_PERIOD_S: f64 = 0.15;
const WINDSHIELD: Decibels = Decibels(-60.0);
/// The wind's level is held for this many frames.
const STEP_FRAMES: usize = 600;
/// Channels are worked out this many at a time, so that the compiler can vectorise their filters.
const LANES: usize = 8;

struct Microphone {
    prototype: String,
    mic: Mic,
    role: Role,
    azimuth: RelativeAngle,
    delay: usize,
    gain: f32,
    /// Against a bare device.
    wind_gain: Decibels,
    /// Its place among the card's `paths`.
    path: usize,
}

/// The way from the speaker to a prototype.
#[derive(Clone, Copy)]
struct SoundPath {
    echo_delay: Seconds,
    treble_corner_hz: Option<f64>,
}

impl SoundPath {
    fn carry(self, direct: &[f32], rate: SampleRate) -> Vec<f32> {
        let (mut sound, gain) = (direct.to_vec(), ECHO.gain() as f32);
        let delayed = sound[rate.frames(self.echo_delay).0 as usize..].iter_mut();
        delayed.zip(direct).for_each(|(sample, earlier)| *sample += gain * earlier);
        if let Some(corner_hz) = self.treble_corner_hz {
            // The filter starts afresh for each block, and has settled by the end of the history.
            let (smoothing, mut dulled) = (one_pole(corner_hz, rate), 0.0);
            for sample in &mut sound {
                // The offset keeps silence from decaying into slow subnormal numbers.
                dulled += smoothing * (*sample + 1e-20 - dulled);
                *sample = dulled;
            }
        }
        sound
    }
}

/// The coefficient of a one-pole low-pass filter.
fn one_pole(corner_hz: f64, rate: SampleRate) -> f32 {
    (1.0 - (-TAU * corner_hz / rate.hz()).exp()) as f32
}

/// Noise generators and their two one-pole low-pass filters.
#[derive(Clone, Copy)]
struct NoiseBank {
    random: [u32; LANES],
    once: [f32; LANES],
    twice: [f32; LANES],
}

impl NoiseBank {
    /// Fills `out` with wind at the `levels`, and self-noise.
    fn run(&mut self, levels: [f32; LANES], smoothing: f32, out: &mut [[f32; LANES]]) {
        // Each half of a random word is uniform noise with a deviation of 2^15 / sqrt(3).
        let unit = 3f32.sqrt() / 32_768.0;
        let floor = SELF_NOISE.amplitude() as f32 * unit;
        // The two filters leave a quarter of `smoothing` of the power.
        let drive = levels.map(|level| level * unit * 2.0 / smoothing.sqrt());
        let Self { mut random, mut once, mut twice } = *self;
        for frame in out {
            for lane in 0..LANES {
                // Marsaglia's xorshift32.
                let mut word = random[lane];
                word ^= word << 13;
                word ^= word >> 17;
                word ^= word << 5;
                random[lane] = word;
                let (upper, lower) = ((word as i32 >> 16) as f32, ((word << 16) as i32 >> 16) as f32);
                once[lane] += smoothing * (drive[lane] * upper - once[lane]);
                twice[lane] += smoothing * (once[lane] - twice[lane]);
                frame[lane] = twice[lane] + floor * lower;
            }
        }
        *self = Self { random, once, twice };
    }
}

/// The inputs of one card.
pub(super) struct Microphones {
    rate: SampleRate,
    stream: u64,
    /// By channel; none where nothing is plugged in.
    inputs: Vec<Option<Microphone>>,
    banks: Vec<NoiseBank>,
    paths: Vec<SoundPath>,
}

impl Microphones {
    pub fn new(world: &World, card: &Card, stream: u64) -> Self {
        let mut inputs: Vec<_> = (0..card.channels).map(|_| None).collect();
        let mut paths = Vec::new();
        for prototype in world.profile.prototypes_on(&card.name) {
            let SimulatedPrototype { wind_attenuation_db, gain_db, treble_corner_hz } =
                world.settings.prototypes.get(&prototype.name).copied().unwrap_or_default();
            let echo_delay = Seconds(if prototype.role == Role::Shielded { 0.0031 } else { 0.0043 });
            paths.push(SoundPath { echo_delay, treble_corner_hz });
            for (mic, channel) in prototype.mics().zip(&prototype.channels) {
                let tolerance = Decibels(0.6 * noise(prototype.role as u64, mic.index() as u64));
                let extra_path = EXTRA_PATHS[mic.index() % EXTRA_PATHS.len()] / SampleRate::STANDARD.hz();
                inputs[channel.index()] = Some(Microphone {
                    prototype: prototype.name.clone(),
                    mic,
                    role: prototype.role,
                    azimuth: prototype.azimuth(mic).unwrap_or_default(),
                    delay: card.rate_hz.frames(Seconds(extra_path)).0 as usize,
                    gain: (SPEAKER_TO_MIC.gain() * tolerance.gain() * gain_db.gain()) as f32,
                    wind_gain: Decibels(gain_db.0 - wind_attenuation_db.0),
                    path: paths.len() - 1,
                });
            }
        }
        let bank = |bank: usize| NoiseBank {
            random: std::array::from_fn(|lane| scramble(stream ^ (bank * LANES + lane) as u64) as u32 | 1),
            once: [0.0; LANES],
            twice: [0.0; LANES],
        };
        Self {
            rate: card.rate_hz,
            stream,
            banks: (0..inputs.len().div_ceil(LANES)).map(bank).collect(),
            inputs,
            paths,
        }
    }

    /// Interleaved, left-justified samples of `frames` frames, taken every `period` from `start`.
    pub fn hear(
        &mut self,
        world: &World,
        start: HostTime,
        period: Seconds,
        frames: usize,
        faults: &[&Fault],
    ) -> Vec<i32> {
        let mut direct = vec![0.0; HISTORY_FRAMES + frames];
        let earliest = start - NEAREST_PATH - Seconds(HISTORY_FRAMES as f64 * period.0);
        world.speaker.borrow().radiated(earliest, period, &mut direct);
        let sounds: Vec<_> = self.paths.iter().map(|path| path.carry(&direct, self.rate)).collect();

        let channels = self.inputs.len();
        let mut samples = vec![0; frames * channels];
        let mut mixed = [[0.0; LANES]; STEP_FRAMES];
        for (step, out) in samples.chunks_mut(STEP_FRAMES * channels).enumerate() {
            let first = step * STEP_FRAMES;
            let wind = Gust::at(world, start + Seconds(first as f64 * period.0), self.rate);
            let mixed = &mut mixed[..out.len() / channels];
            for (number, (bank, inputs)) in self.banks.iter_mut().zip(self.inputs.chunks(LANES)).enumerate() {
                let live = |lane: usize| inputs.get(lane)?.as_ref().filter(|input| !input.is_dead(faults));
                let stream = |lane: usize| self.stream ^ (number * LANES + lane) as u64;
                let level = |lane| live(lane).map_or(0.0, |input| wind.level(input, stream(lane), faults));
                // A level of exactly zero would let the filters decay into slow subnormal numbers.
                bank.run(std::array::from_fn(|lane| level(lane).max(1e-9)), wind.smoothing, mixed);
                for (lane, input) in (0..LANES).filter_map(|lane| Some((lane, live(lane)?))) {
                    let sound = &sounds[input.path];
                    for (frame, sample) in
                        mixed.iter_mut().zip(&sound[HISTORY_FRAMES + first - input.delay..])
                    {
                        frame[lane] += input.gain * sample;
                    }
                }
                for (frame, mixed) in out.chunks_exact_mut(channels).zip(&*mixed) {
                    let converted = mixed.map(convert);
                    frame[number * LANES..].iter_mut().zip(converted).for_each(|(out, sample)| *out = sample);
                }
            }
        }
        samples
    }
}

/// The converter, which clips at full scale.
fn convert(sample: f32) -> i32 {
    (sample * 2_147_483_648.0) as i32
}

impl Microphone {
    fn is_dead(&self, faults: &[&Fault]) -> bool {
        faults.iter().any(|fault| {
            fault.kind == Mishap::DeadMic
                && fault.prototype.as_ref() == Some(&self.prototype)
                && fault.mic.is_none_or(|mic| mic == self.mic)
        })
    }
}

/// The wind at the prototypes at one moment.
struct Gust {
    time: Seconds,
    amplitude: f64,
    /// From the prototypes' front.
    angle: RelativeAngle,
    /// The filters' coefficient: faster wind reaches higher frequencies.
    smoothing: f32,
}

impl Gust {
    fn at(world: &World, time: HostTime, rate: SampleRate) -> Self {
        let time = world.script.elapsed(time);
        let (speed, from) = world.weather.at(time);
        let head = world.turntable.borrow().angle;
        Self {
            time,
            amplitude: WIND_NOISE.amplitude() * (speed.0 - ONSET_MPS).max(0.0).powi(2),
            angle: wind_angle(from, world.profile.zero(), head, RelativeAngle::default()),
            smoothing: one_pole(80.0 + 35.0 * speed.0, rate),
        }
    }

    fn level(&self, input: &Microphone, stream: u64, faults: &[&Fault]) -> f32 {
        let swapped = faults.iter().any(|fault| {
            fault.kind == Mishap::SwappedPrototypes
                && (input.role == Role::Shielded
                    || fault.prototype.as_ref().is_none_or(|name| *name == input.prototype))
        });
        let shelter = if (input.role == Role::Shielded) == swapped { 0.0 } else { WINDSHIELD.0 };
        let facing = (self.angle.degrees() - input.azimuth.degrees()).to_radians().cos();
        let eddy = smooth_noise(stream, self.time.0 / TURBULENCE_PERIOD_S);
        let gain = Decibels(shelter + HEAD_ON_DB * facing + TURBULENCE_DB * eddy + input.wind_gain.0);
        (self.amplitude * gain.gain()) as f32
    }
}
