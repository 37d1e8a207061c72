//! Reading the level of a calibrator's tone.

use std::path::Path;

use anyhow::{Result, bail};
use serde::Serialize;

use crate::audio::{CLIP_LEVEL, SoundReader, clip_level};
use crate::dsp::{Products, ShortTime, median};
use crate::units::{Dbfs, Decibels, Frames, SampleRate, Seconds};

const FRAME: Seconds = Seconds(0.17);
/// Calibrators sound at 1 kHz, and pistonphones at 250 Hz.
const TONE_HZ: [f64; 2] = [1000.0, 250.0];
const TUNING_SHARE: f64 = 0.05;
/// A Hann window spreads a tone over so many bins to each side.
const SPREAD_BINS: usize = 3;
/// The share of the power from `RUMBLE_HZ` up that the tone must have. Noise under it then adds nothing.
const PURITY: f32 = 0.9;
const RUMBLE_HZ: f64 = 150.0;
/// A calibrator that sits well holds its level to this, and for so long.
const STEADY: Decibels = Decibels(0.2);
const LEAST_TIME: Seconds = Seconds(1.0);

/// The microphones of one prototype differ by less than this.
const FAINT: Decibels = Decibels(20.0);

/// A steady tone on one channel.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Tone {
    pub level_dbfs: Dbfs,
    pub frequency_hz: f64,
    pub steady_s: Seconds,
}

/// Why a channel gives no level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoTone {
    #[error("no clear tone at 1 kHz or 250 Hz; switch the calibrator on, and seat it on the microphone")]
    Absent,
    #[error("the tone clips; lower the gain, calibrate again, and record at that gain")]
    Clipped,
    #[error(
        "the tone is not steady for a second; hold the calibrator still, and switch off any automatic gain"
    )]
    Unsteady,
    #[error("the tone is far fainter than on another microphone, so the calibrator was not on this one")]
    Faint,
}

/// The best tone so far on each microphone, while a calibrator goes from one to the next.
pub struct Round(Vec<Result<Tone, NoTone>>);

impl Round {
    pub fn new(mics: usize) -> Self {
        Self(vec![Err(NoTone::Absent); mics])
    }

    pub fn add(&mut self, mic: usize, heard: Result<Tone, NoTone>) {
        let merit = |tone: &Result<Tone, NoTone>| match tone {
            Ok(tone) => tone.level_dbfs.0,
            Err(NoTone::Clipped) => f64::INFINITY,
            Err(NoTone::Unsteady) => f64::MIN,
            Err(_) => f64::NEG_INFINITY,
        };
        if merit(&heard) > merit(&self.0[mic]) {
            self.0[mic] = heard;
        }
    }

    pub fn tones(&self) -> Vec<Result<Tone, NoTone>> {
        let loudest = self.0.iter().flatten().map(|tone| tone.level_dbfs.0).fold(f64::MIN, f64::max);
        let unless_faint =
            |tone: Tone| if tone.level_dbfs.0 < loudest - FAINT.0 { Err(NoTone::Faint) } else { Ok(tone) };
        self.0.iter().map(|tone| tone.and_then(unless_faint)).collect()
    }
}

/// Listens to one channel of any length.
pub struct ToneMeter {
    rate: SampleRate,
    transform: ShortTime,
    /// The size from which a sample has clipped.
    ceiling: f32,
    waiting: Vec<f32>,
    /// Of the frames that hold a tone: the level in dBFS, the frequency, and whether it clips.
    frames: Vec<Option<(f64, f64, bool)>>,
}

impl ToneMeter {
    pub fn new(rate: SampleRate) -> Self {
        let transform = ShortTime::new((rate.frames(FRAME).0 as usize).next_power_of_two().max(16), rate);
        Self { rate, transform, ceiling: CLIP_LEVEL, waiting: Vec::new(), frames: Vec::new() }
    }

    pub fn hear(&mut self, samples: impl IntoIterator<Item = f32>) {
        for sample in samples {
            self.waiting.push(sample);
            if self.waiting.len() == self.transform.size() {
                let frame = self.frame();
                self.frames.push(frame);
                self.waiting.clear();
            }
        }
    }

    fn frame(&mut self) -> Option<(f64, f64, bool)> {
        let mut bins = Vec::new();
        self.transform.of(&self.waiting, &mut bins);
        let power = |range: std::ops::Range<usize>| Products::of(&bins[range.clone()], &bins[range]).first;
        let above_rumble = self.transform.bins(RUMBLE_HZ..self.rate.hz());
        let peak = above_rumble.clone().max_by(|&a, &b| bins[a].norm_sqr().total_cmp(&bins[b].norm_sqr()))?;
        let tone = power(peak.saturating_sub(SPREAD_BINS)..bins.len().min(peak + SPREAD_BINS + 1));
        let hz = peak as f64 * self.transform.bin_hz();
        let nominal_hz = TONE_HZ.into_iter().find(|nominal| (hz / nominal - 1.0).abs() < TUNING_SHARE)?;
        let clips = self.waiting.iter().any(|sample| sample.abs() >= self.ceiling);
        // Even a square wave has four fifths of its power in its fundamental.
        let purity = if clips { 0.75 } else { PURITY };
        (tone > purity * power(above_rumble)).then(|| (Dbfs::from_power(tone.into()).0, nominal_hz, clips))
    }

    /// The loudest steady stretch, since a calibrator on a neighbouring microphone is heard faintly too.
    pub fn tone(&self) -> Result<Tone, NoTone> {
        let frame_time = self.rate.seconds(Frames(self.transform.size() as u64));
        let least = (LEAST_TIME.0 / frame_time.0).ceil() as usize;
        let steady_level = |run: &[Option<(f64, f64, bool)>]| {
            let levels: Vec<f64> =
                run.iter().map(|frame| frame.map(|frame| frame.0)).collect::<Option<_>>()?;
            let middle = median(levels.iter().copied())?;
            levels.iter().all(|level| (level - middle).abs() <= STEADY.0).then_some(middle)
        };
        let tones = || self.frames.iter().flatten();
        let Some(loudest) = self.frames.windows(least).filter_map(steady_level).reduce(f64::max) else {
            return Err(if tones().count() < least / 2 { NoTone::Absent } else { NoTone::Unsteady });
        };
        let alike: Vec<_> = tones().filter(|frame| (frame.0 - loudest).abs() <= 2.0 * STEADY.0).collect();
        if 2 * alike.iter().filter(|frame| frame.2).count() >= alike.len() {
            return Err(NoTone::Clipped);
        }
        Ok(Tone {
            level_dbfs: Dbfs(median(alike.iter().map(|frame| frame.0)).unwrap_or(loudest)),
            frequency_hz: alike[0].1,
            steady_s: Seconds(alike.len() as f64 * frame_time.0),
        })
    }

    /// A meter for each channel of a file, which has heard all of it.
    pub fn of_file(path: &Path) -> Result<Vec<Self>> {
        let mut reader = SoundReader::open(path)?;
        let format = reader.format();
        if format.rate.hz() < 4.0 * TONE_HZ[0] {
            bail!("{} is at {}, which is too slow for a calibrator's tone", path.display(), format.rate);
        }
        let ceiling = clip_level(&[path.into()]);
        let (mut meters, mut samples): (Vec<_>, _) =
            ((0..format.channels).map(|_| Self { ceiling, ..Self::new(format.rate) }).collect(), Vec::new());
        while reader.read(1 << 14, &mut samples)? > 0 {
            for (channel, meter) in meters.iter_mut().enumerate() {
                meter.hear(samples.iter().skip(channel).step_by(format.channels).copied());
            }
        }
        Ok(meters)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(hz: f64, amplitude: impl Fn(f64) -> f64) -> Result<Tone, NoTone> {
        let mut meter = ToneMeter::new(SampleRate(44_100));
        let sine = |hz: f64, time: f64| (std::f64::consts::TAU * hz * time).sin();
        let times = (0..6 * 44_100).map(|sample| f64::from(sample) / 44_100.0);
        meter.hear(times.map(|time| {
            (amplitude(time) * sine(hz, time) + 0.05 * sine(50.0, time)).clamp(-1.0, 1.0) as f32
        }));
        meter.tone()
    }

    #[test]
    fn the_level_is_that_of_the_seated_calibrator_whatever_the_hum() {
        let tone = read(1003.0, |time| if time < 3.5 { 0.004 } else { 0.1 }).unwrap();
        assert!((tone.level_dbfs.0 + 23.01).abs() < 0.02, "{tone:?}");
    }

    #[test]
    fn a_tone_that_cannot_be_trusted_gives_no_level() {
        assert_eq!(read(1000.0, |_| 1.5).unwrap_err(), NoTone::Clipped);
        assert_eq!(read(1000.0, |time| 0.02 * time.exp2().sqrt()).unwrap_err(), NoTone::Unsteady);
        assert_eq!(read(440.0, |_| 0.1).unwrap_err(), NoTone::Absent);
    }
}
