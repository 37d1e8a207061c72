//! How close processed speech is to the clean speech. Files of any length are streamed.

mod by_ratio;
mod stoi;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

pub use by_ratio::{Group, Means, Scored, Scoring, score_mixtures};

use crate::audio::SoundReader;
use crate::dsp::RateConverter;
use crate::progress::Progress;
use crate::units::Decibels;

/// SI-SDR is kept within ±120 dB, so that a perfect copy has a number too.
const LEAST_SHARE: f64 = 1e-12;

/// Two measures of processed speech; higher is better.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Scores {
    /// Short-time objective intelligibility, up to 1.
    pub stoi: f64,
    /// Scale-invariant signal-to-distortion ratio (Le Roux and others, 2019).
    pub si_sdr_db: Decibels,
}

/// Scores the first channel of `processed` against that of `clean`.
pub fn score(clean: &Path, processed: &Path, progress: &dyn Progress) -> Result<Scores> {
    let (stoi, si_sdr_db) = measure(clean, processed, progress)?;
    let stoi = stoi
        .with_context(|| format!("{} has too little speech; STOI needs at least 0.4 s", clean.display()))?;
    Ok(Scores { stoi, si_sdr_db })
}

/// STOI, unless there is too little speech for it, and SI-SDR.
fn measure(clean: &Path, processed: &Path, progress: &dyn Progress) -> Result<(Option<f64>, Decibels)> {
    let (mut products, mut loudest) = (Products::default(), stoi::Loudest::default());
    read_both(clean, processed, progress, |own_rate, converted| {
        own_rate.iter().for_each(|&samples| products.add(samples));
        loudest.push(converted);
    })?;
    ensure!(products.clean > 0.0, "{} is silent, so nothing can be scored against it", clean.display());
    let mut intelligibility = stoi::Stoi::new(&loudest);
    read_both(clean, processed, progress, |_, converted| intelligibility.push(converted))?;
    Ok((intelligibility.finish(), products.si_sdr()))
}

#[derive(Default)]
struct Products {
    clean: f64,
    cross: f64,
    processed: f64,
}

impl Products {
    fn add(&mut self, samples: [f32; 2]) {
        let [clean, processed] = samples.map(f64::from);
        self.clean += clean * clean;
        self.cross += clean * processed;
        self.processed += processed * processed;
    }

    fn si_sdr(&self) -> Decibels {
        let share =
            if self.processed > 0.0 { self.cross.powi(2) / (self.clean * self.processed) } else { 0.0 };
        Decibels::from_power_ratio(share.max(LEAST_SHARE) / (1.0 - share).max(LEAST_SHARE))
    }
}

/// Hands (clean, processed) samples to `visit`, at the files' own rate and at STOI's.
fn read_both(
    clean: &Path,
    processed: &Path,
    progress: &dyn Progress,
    mut visit: impl FnMut(&[[f32; 2]], &[[f32; 2]]),
) -> Result<()> {
    const READ_FRAMES: usize = 1 << 14;
    let mut readers = [SoundReader::open(clean)?, SoundReader::open(processed)?];
    let formats = readers.each_ref().map(SoundReader::format);
    let names = (clean.display(), processed.display());
    ensure!(
        formats[0].rate == formats[1].rate,
        "{} is at {} and {} at {}; convert one to the other's rate",
        names.0,
        formats[0].rate,
        names.1,
        formats[1].rate
    );
    progress.begin(readers[0].expected_frames().unwrap_or_default().0);
    let mut converter = RateConverter::new(formats[0].rate, stoi::RATE, 2)?;
    let (mut blocks, mut converted) = ([Vec::new(), Vec::new()], Vec::new());
    loop {
        let count = readers[0].read(READ_FRAMES, &mut blocks[0])?;
        if readers[1].read(READ_FRAMES, &mut blocks[1])? != count {
            let [first, second] = [readers[0].measure(progress)?.0, readers[1].measure(progress)?.0];
            anyhow::bail!(
                "{} has {first} samples and {} has {second}; they must be in step and of one length",
                names.0,
                names.1
            );
        }
        if count == 0 {
            converter.finish(&mut converted)?;
            visit(&[], converted.as_chunks().0);
            return Ok(());
        }
        let both: Vec<_> =
            (0..count).map(|n| [0, 1].map(|file| blocks[file][n * formats[file].channels])).collect();
        converter.push(both.as_flattened(), &mut converted)?;
        visit(&both, converted.as_chunks().0);
        converted.clear();
        progress.advance(count as u64);
    }
}
