//! Streaming chosen channels of a sound file at any rate as spectra.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::spectrum::{Analyser, RATE, Spectrum};
use crate::audio::{Format, LengthFault, SoundReader};
use crate::dsp::RateConverter;
use crate::progress::Progress;
use crate::units::{Channel, Dbfs, Frames};

/// Eight seconds: enough to keep several cores busy, and little memory.
const BLOCK_SPECTRA: usize = 500;
const READ_FRAMES: usize = 4096;
/// Below the noise of any working input.
const SILENCE: Dbfs = Dbfs(-130.0);
/// Keeps the squares of a damaged float file's samples finite.
const MAX_SAMPLE: f32 = 1e5;

/// One of something for each microphone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pair<T> {
    /// The microphone in the air.
    pub acoustic: T,
    /// The microphone on the body.
    pub contact: T,
}

/// A recording of both microphones.
#[derive(Clone, Debug)]
pub struct PairFile {
    pub path: PathBuf,
    /// Where in it the microphones are.
    pub channels: Pair<Channel>,
}

/// A stretch of a file.
pub(super) struct Block {
    /// By channel.
    pub spectra: Vec<Vec<Spectrum>>,
    /// By channel, at the file's own rate. They run a little ahead of the spectra.
    pub samples: Vec<Vec<f32>>,
}

impl Block {
    /// The frames of a block from [`PairFile::read`].
    pub fn pairs(&self) -> Vec<Pair<Spectrum>> {
        (self.spectra[0].iter().zip(&self.spectra[1]))
            .map(|(&acoustic, &contact)| Pair { acoustic, contact })
            .collect()
    }
}

/// What reading a file to its end showed.
pub(super) struct Facts {
    pub format: Format,
    pub frames: Frames,
    pub length_fault: Option<LengthFault>,
    /// By channel. A constant offset is silence too.
    pub silent: Vec<bool>,
}

struct Lane {
    converter: RateConverter,
    analyser: Analyser,
    sum: f64,
    sum_of_squares: f64,
}

impl Lane {
    fn push(&mut self, samples: &[f32], out: &mut Vec<Spectrum>) -> Result<()> {
        for sample in samples.iter().copied().map(f64::from) {
            self.sum += sample;
            self.sum_of_squares += sample * sample;
        }
        let mut converted = Vec::new();
        self.converter.push(samples, &mut converted)?;
        self.analyser.push(&converted, out);
        Ok(())
    }

    /// Returns whether the channel was silent.
    fn finish(mut self, frames: Frames, out: &mut Vec<Spectrum>) -> Result<bool> {
        let mut converted = Vec::new();
        self.converter.finish(&mut converted)?;
        self.analyser.push(&converted, out);
        self.analyser.finish(out);
        let count = frames.0.max(1) as f64;
        Ok(Dbfs::from_power(self.sum_of_squares / count - (self.sum / count).powi(2)) < SILENCE)
    }
}

/// Hands all of the file's `channels` to `visit`, block by block. `progress` counts its frames.
pub(super) fn read(
    path: &Path,
    channels: &[Channel],
    progress: &dyn Progress,
    mut visit: impl FnMut(&Block) -> Result<()>,
) -> Result<Facts> {
    let mut reader = SoundReader::open(path)?;
    let format = reader.format();
    if let Some(absent) = channels.iter().find(|channel| channel.index() >= format.channels) {
        let found =
            if format.channels == 1 { "is mono".into() } else { format!("has {} channels", format.channels) };
        bail!(
            "{} {found}, so it has no channel {absent}; give a file with the acoustic microphone on channel 1 \
             and the contact microphone on channel 2, or set --acoustic-channel and --contact-channel",
            path.display()
        );
    }
    progress.begin(reader.expected_frames().unwrap_or_default().0);
    let lane = |_| {
        let converter = RateConverter::new(format.rate, RATE, 1)?;
        Ok(Lane { converter, analyser: Analyser::new(), sum: 0.0, sum_of_squares: 0.0 })
    };
    let mut lanes: Vec<Lane> = channels.iter().map(lane).collect::<Result<_>>()?;
    let mut block = Block { spectra: vec![Vec::new(); lanes.len()], samples: vec![Vec::new(); lanes.len()] };
    let (mut interleaved, mut frames) = (Vec::new(), Frames(0));
    while let count @ 1.. = reader.read(READ_FRAMES, &mut interleaved)? {
        frames += Frames(count as u64);
        for (index, lane) in lanes.iter_mut().enumerate() {
            let samples = &mut block.samples[index];
            let own = interleaved.iter().skip(channels[index].index()).step_by(format.channels);
            samples.extend(own.map(|sample| sample.clamp(-MAX_SAMPLE, MAX_SAMPLE)));
            lane.push(&samples[samples.len() - count..], &mut block.spectra[index])?;
        }
        if block.spectra[0].len() >= BLOCK_SPECTRA {
            visit(&block)?;
            block.spectra.iter_mut().for_each(Vec::clear);
            block.samples.iter_mut().for_each(Vec::clear);
            progress.reach(frames.0);
        }
    }
    let silent = lanes.into_iter().zip(&mut block.spectra).map(|(lane, out)| lane.finish(frames, out));
    let silent = silent.collect::<Result<_>>()?;
    visit(&block)?;
    Ok(Facts { format, frames, length_fault: reader.length_fault(), silent })
}

impl PairFile {
    /// As [`read`], with the acoustic channel first.
    pub(super) fn read(
        &self,
        progress: &dyn Progress,
        visit: impl FnMut(&Block) -> Result<()>,
    ) -> Result<Facts> {
        read(&self.path, &[self.channels.acoustic, self.channels.contact], progress, visit)
    }

    /// Refuses a file in which a microphone that is `needed` gave nothing.
    pub(super) fn check_alive(&self, facts: &Facts, needed: Pair<bool>, remedy: &str) -> Result<()> {
        let microphones = [
            ("acoustic", self.channels.acoustic, needed.acoustic),
            ("contact", self.channels.contact, needed.contact),
        ];
        for ((name, channel, needed), &silent) in microphones.into_iter().zip(&facts.silent) {
            ensure!(
                !(needed && silent),
                "channel {channel} of {} is silent: the {name} microphone is dead, or on another channel \
                 (set --{name}-channel){remedy}",
                self.path.display()
            );
        }
        Ok(())
    }
}
