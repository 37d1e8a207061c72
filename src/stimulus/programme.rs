//! One loop of the speech and music that is played.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::phases::Phases;
use crate::audio::{Encoding, Format, SoundReader, WavWriter};
use crate::dsp::{RateConverter, mean_square};
use crate::profile::Playback;
use crate::units::{Dbfs, Frames, SampleRate};

/// The loop is held in memory, at 5.8 MB a minute, so that a stalled disk cannot stop it.
const MAX_MINUTES: usize = 60;
const MAX_FRAMES: usize = MAX_MINUTES * 60 * 48_000;
/// A few clipped peaks of speech are inaudible; more would be distortion.
const MAX_CLIPPED_SHARE: f64 = 1e-3;
/// A file quieter than this holds only dither, which must not be raised to playing level.
const SILENCE: Dbfs = Dbfs(-90.0);
const FULL_SCALE: f32 = 32_768.0;

/// A mono loop at 48 kHz. It has 16 bits, as a Bluetooth link does. Clones share the samples.
#[derive(Clone, Debug)]
pub struct Programme {
    samples: Arc<Vec<i16>>,
}

impl Programme {
    /// The profile's files in order, each mixed to mono and set to the level; or, if it names
    /// none, the generated programme.
    pub fn load(playback: &Playback) -> Result<Self> {
        if playback.stimulus.is_empty() {
            return Ok(Self::generated(playback.level_dbfs));
        }
        let mut samples = Vec::new();
        for path in &playback.stimulus {
            let sound = read_mono(path, MAX_FRAMES - samples.len()).context("[playback] stimulus")?;
            if Dbfs::from_power(mean_square(&sound)) < SILENCE {
                tracing::warn!("the stimulus file {} is silent, and is played as a pause", path.display());
            }
            let clipped = append_at_level(&mut samples, &sound, playback.level_dbfs);
            ensure!(
                clipped as f64 <= MAX_CLIPPED_SHARE * sound.len() as f64,
                "{} would clip at a level of {} dBFS; lower `level_dbfs` and turn the speaker up",
                path.display(),
                playback.level_dbfs.0
            );
        }
        Ok(Self { samples: Arc::new(samples) })
    }

    /// Speech-like and music-like sound that is free to redistribute, and the same every time.
    pub fn generated(level: Dbfs) -> Self {
        let mut samples = Vec::new();
        for piece in super::generated::pieces() {
            append_at_level(&mut samples, &piece, level);
        }
        Self { samples: Arc::new(samples) }
    }

    /// The length of one loop.
    pub fn frames(&self) -> Frames {
        Frames(self.samples.len() as u64)
    }

    /// Fills `out` from `position` in the endless loop.
    pub fn read_looped(&self, position: Frames, out: &mut [f32]) {
        let start = (position.0 % self.frames().0) as usize;
        for (out, &sample) in
            out.iter_mut().zip(self.samples[start..].iter().chain(self.samples.iter().cycle()))
        {
            *out = f32::from(sample) / FULL_SCALE;
        }
    }

    /// Writes one loop as a WAV file, through to the disk.
    pub fn save(&self, path: &Path) -> Result<()> {
        let format = Format { rate: SampleRate::STANDARD, channels: 1, encoding: Encoding::I16 };
        let mut writer = WavWriter::create(path, format, Some(self.frames()), "programme")?;
        for block in self.samples.chunks(1 << 16) {
            writer.write_bytes(&block.iter().flat_map(|sample| sample.to_le_bytes()).collect::<Vec<_>>())?;
        }
        Ok(writer.finish()?.sync_all()?)
    }
}

/// Returns how many samples clipped.
fn append_at_level(samples: &mut Vec<i16>, sound: &[f32], level: Dbfs) -> usize {
    let own = Dbfs::from_power(mean_square(sound));
    let gain = if own < SILENCE { 0.0 } else { (level - own).gain() as f32 };
    samples.extend(sound.iter().map(|x| (x * gain * FULL_SCALE).round() as i16));
    sound.iter().filter(|x| (*x * gain).abs() > 1.0).count()
}

/// The channels mixed, or the loudest alone if they would cancel and leave only their noise.
fn read_mono(path: &Path, room: usize) -> Result<Vec<f32>> {
    let mut phases = Phases::default();
    let sound = read_as(path, room, |frame| {
        phases.add(frame);
        frame.iter().sum::<f32>() / frame.len() as f32
    })?;
    let Some(loudest) = phases.loudest_if_cancelling() else { return Ok(sound) };
    drop(sound);
    tracing::warn!(
        "the channels of the stimulus file {} are in antiphase and would cancel, so only channel {} is played",
        path.display(),
        loudest + 1
    );
    read_as(path, room, |frame| frame[loudest])
}

/// At 48 kHz, with each frame made one sample by `mix`.
fn read_as(path: &Path, room: usize, mut mix: impl FnMut(&[f32]) -> f32) -> Result<Vec<f32>> {
    let mut reader = SoundReader::open(path)?;
    let Format { rate, channels, .. } = reader.format();
    let fits = |frames: u64| {
        ensure!(
            frames <= room as u64,
            "with {} the programme passes its limit of {MAX_MINUTES} minutes; shorten it, since it loops anyway",
            path.display()
        );
        Ok(())
    };
    fits(SampleRate::STANDARD.frames(rate.seconds(reader.expected_frames().unwrap_or_default())).0)?;
    let mut converter = RateConverter::new(rate, SampleRate::STANDARD, 1)?;
    let (mut frames, mut sound) = (Vec::new(), Vec::new());
    while reader.read(1 << 15, &mut frames)? > 0 {
        let mono: Vec<f32> = frames.chunks_exact(channels).map(&mut mix).collect();
        converter.push(&mono, &mut sound)?;
        fits(sound.len() as u64)?;
    }
    converter.finish(&mut sound)?;
    fits(sound.len() as u64)?;
    ensure!(!sound.is_empty(), "{} holds no audio; take it off the list", path.display());
    if let Some(fault) = reader.length_fault() {
        tracing::warn!("{}: {fault}", path.display());
    }
    Ok(sound)
}
