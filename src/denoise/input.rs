//! Streaming chosen channels of a sound file at any rate as spectra.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use realfft::num_complex::Complex32;

use super::lag::Lag;
use super::spectrum::{Analyser, BINS, RATE, Spectrum};
use crate::audio::{Format, LengthFault, SoundReader};
use crate::dsp::RateConverter;
use crate::progress::Progress;
use crate::units::{Channel, Dbfs, Frames, SampleRate};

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

impl<T> Pair<T> {
    pub(super) fn exchanged(self) -> Self {
        Self { acoustic: self.contact, contact: self.acoustic }
    }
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
    pub is_last: bool,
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
    /// How many converted samples are still to be dropped, to bring a late channel forward.
    surplus: usize,
    spectra: Vec<Spectrum>,
    sum: f64,
    sum_of_squares: f64,
}

impl Lane {
    fn new(rate: SampleRate, lag: Lag) -> Result<Self> {
        let (mut analyser, mut spectra) = (Analyser::new(), Vec::new());
        analyser.push(&vec![0.0; lag.0.min(0).unsigned_abs()], &mut spectra);
        let (converter, surplus) = (RateConverter::new(rate, RATE, 1)?, lag.0.max(0).unsigned_abs());
        Ok(Self { converter, analyser, surplus, spectra, sum: 0.0, sum_of_squares: 0.0 })
    }

    fn push(&mut self, samples: &[f32]) -> Result<()> {
        for sample in samples.iter().copied().map(f64::from) {
            self.sum += sample;
            self.sum_of_squares += sample * sample;
        }
        let mut converted = Vec::new();
        self.converter.push(samples, &mut converted)?;
        let dropped = self.surplus.min(converted.len());
        self.surplus -= dropped;
        self.analyser.push(&converted[dropped..], &mut self.spectra);
        Ok(())
    }

    /// Returns the last spectra, and whether the channel was silent.
    fn finish(mut self, frames: Frames) -> Result<(Vec<Spectrum>, bool)> {
        let mut converted = Vec::new();
        self.converter.finish(&mut converted)?;
        self.analyser.push(converted.get(self.surplus..).unwrap_or_default(), &mut self.spectra);
        self.analyser.finish(&mut self.spectra);
        let count = frames.0.max(1) as f64;
        let level = Dbfs::from_power(self.sum_of_squares / count - (self.sum / count).powi(2));
        Ok((self.spectra, level < SILENCE))
    }
}

/// Hands all of the file's `channels` to `visit`, block by block, each with its lag taken out.
/// The first sets the length. `progress` counts the file's frames.
pub(super) fn read(
    path: &Path,
    channels: &[(Channel, Lag)],
    progress: &dyn Progress,
    mut visit: impl FnMut(&Block) -> Result<()>,
) -> Result<Facts> {
    let mut reader = SoundReader::open(path)?;
    let format = reader.format();
    if let Some((absent, _)) = channels.iter().find(|(channel, _)| channel.index() >= format.channels) {
        let found =
            if format.channels == 1 { "is mono".into() } else { format!("has {} channels", format.channels) };
        bail!(
            "{} {found}, so it has no channel {absent}; give a file with the acoustic microphone on channel 1 \
             and the contact microphone on channel 2, or set --acoustic-channel and --contact-channel",
            path.display()
        );
    }
    progress.begin(reader.expected_frames().unwrap_or_default().0);
    let mut lanes: Vec<Lane> =
        channels.iter().map(|&(_, lag)| Lane::new(format.rate, lag)).collect::<Result<_>>()?;
    let mut block = Block { spectra: Vec::new(), samples: vec![Vec::new(); lanes.len()], is_last: false };
    let (mut interleaved, mut frames) = (Vec::new(), Frames(0));
    while let count @ 1.. = reader.read(READ_FRAMES, &mut interleaved)? {
        frames += Frames(count as u64);
        for (index, lane) in lanes.iter_mut().enumerate() {
            let samples = &mut block.samples[index];
            let own = interleaved.iter().skip(channels[index].0.index()).step_by(format.channels);
            samples.extend(own.map(|sample| sample.clamp(-MAX_SAMPLE, MAX_SAMPLE)));
            lane.push(&samples[samples.len() - count..])?;
        }
        if let ready @ BLOCK_SPECTRA.. = lanes.iter().map(|lane| lane.spectra.len()).min().unwrap_or(0) {
            block.spectra = lanes.iter_mut().map(|lane| lane.spectra.drain(..ready).collect()).collect();
            visit(&block)?;
            block.samples.iter_mut().for_each(Vec::clear);
            progress.reach(frames.0);
        }
    }
    let (mut spectra, silent): (Vec<_>, _) =
        lanes.into_iter().map(|lane| lane.finish(frames)).collect::<Result<_>>()?;
    let length = spectra[0].len();
    spectra.iter_mut().for_each(|own| own.resize(length, [Complex32::ZERO; BINS]));
    visit(&Block { spectra, is_last: true, ..block })?;
    Ok(Facts { format, frames, length_fault: reader.length_fault(), silent })
}

impl PairFile {
    /// As [`read`], with the acoustic channel first. `lag` is that of the contact channel.
    pub(super) fn read(
        &self,
        lag: Lag,
        progress: &dyn Progress,
        visit: impl FnMut(&Block) -> Result<()>,
    ) -> Result<Facts> {
        read(&self.path, &[(self.channels.acoustic, Lag(0)), (self.channels.contact, lag)], progress, visit)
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
