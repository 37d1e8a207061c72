//! The one pass over a session's audio. Labels need a calibration, which needs all of the session,
//! so what the pass measures waits in a scratch file about as large as the table will be.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use positioned_io::{ReadAt, WriteAt};
use tempfile::TempPath;

use crate::dataset::features::{BANDS, Feature, Wanted};
use crate::dataset::levels::separated::WindGauge;
use crate::dataset::settings::Settings;
use crate::dataset::sources::input::Input;
use crate::dsp::pipeline::in_order;
use crate::progress::Progress;
use crate::units::Decibels;

/// Which prototype.
#[derive(Clone, Copy, Debug)]
pub enum Side {
    Shielded,
    Exposed,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Shielded, Self::Exposed];
}

/// A column of the scratch file.
#[derive(Clone, Copy, Debug)]
pub enum Stored {
    /// Above zero if either prototype has clipped.
    Clipped,
    /// Above zero if either prototype has digital silence in what the label depends on.
    Silence,
    /// The exposed microphone's feature at this place in [`Feature::all`].
    Feature(usize),
    /// The power in a band.
    Power(Side, usize),
    /// The same after any smoothing.
    Smoothed(Side, usize),
    /// The three [`BandParts`](crate::dataset::levels::separated::BandParts) of the label band at this place among them.
    Left(usize),
    Programme(usize),
    Lingering(usize),
}

/// The scratch file, which goes away with this value. It is closed between uses, so that a
/// campaign's sessions do not run out of file handles.
pub struct Measured {
    path: TempPath,
    pub stretches: Vec<Range<usize>>,
    pub mics: usize,
    pub label_bands: usize,
    /// See [`WindGauge::gains`].
    pub gains: Vec<Vec<Option<Decibels>>>,
    smoothed: bool,
    features: usize,
}

impl Measured {
    pub fn take(input: &Input, settings: &Settings, scratch: &Path, progress: &dyn Progress) -> Result<Self> {
        let [shielded, exposed] = input.extractors(settings.frames, scratch)?;
        let gauge = WindGauge::learn(input, &input.aligned()?, settings)?;
        // A row describes the exposed microphone, so it is the twin that is brought into step.
        let extractors = [shielded.delayed(gauge.latency()), exposed];
        ensure!(
            extractors[1].frames() > 0,
            "session {} is shorter than one frame; leave it out",
            input.name()
        );
        let cannot_write = || format!("cannot write in {}; is the disk full?", scratch.display());
        let (file, path) = tempfile::NamedTempFile::new_in(scratch).with_context(cannot_write)?.into_parts();
        let (stretches, smooth) = (extractors[1].stretches(), settings.labels.smooth);
        let measured = Self {
            path,
            stretches,
            mics: input.mics(),
            label_bands: settings.labels.bands.indices().len(),
            gains: gauge.gains(),
            smoothed: smooth > 1,
            features: Feature::all().count(),
        };
        let measure = |index: usize| {
            let frames = &measured.stretches[index];
            let mut file = file.try_clone()?;
            let mut store = |column, values: &[f32]| {
                let offset = measured.offset(frames, column);
                file.write_all_at(offset, bytemuck::cast_slice(values)).with_context(cannot_write)
            };
            let shielded = extractors[0].measure(frames.clone(), smooth / 2, Wanted::Levels)?;
            let exposed = extractors[1].measure(frames.clone(), smooth / 2, Wanted::Everything)?;
            let [shielded_limit, exposed_limit] = input.clip_levels;
            let peaks = shielded.peak().iter().zip(exposed.peak());
            let clipped = peaks.map(|(&a, &b)| f32::from(a >= shielded_limit || b >= exposed_limit));
            store(Stored::Clipped, &clipped.collect::<Vec<_>>())?;
            let silences = shielded.silence(smooth).into_iter().zip(exposed.silence(smooth));
            store(Stored::Silence, &silences.map(|(a, b)| a + b).collect::<Vec<_>>())?;
            for (place, feature) in Feature::all().enumerate() {
                store(Stored::Feature(place), &exposed.feature(feature))?;
            }
            for (side, levels) in Side::BOTH.into_iter().zip([&shielded, &exposed]) {
                for band in 0..BANDS.len() {
                    store(Stored::Power(side, band), &levels.band_power(band, 1))?;
                    if measured.smoothed {
                        store(Stored::Smoothed(side, band), &levels.band_power(band, smooth))?;
                    }
                }
            }
            for (band, parts) in gauge.measure(frames)?.iter().enumerate() {
                store(Stored::Left(band), &parts.left)?;
                store(Stored::Programme(band), &parts.programme)?;
                store(Stored::Lingering(band), &parts.lingering)?;
            }
            Ok(frames.len())
        };
        progress.begin(extractors[1].frames() as u64);
        in_order(measured.stretches.len(), measure, |frames| {
            progress.advance(frames as u64);
            Ok(())
        })?;
        Ok(measured)
    }

    /// Runs `work` on every stretch, and hands the results to `take` in order of time.
    pub fn visit<T: Send>(
        &self,
        work: impl Fn(Stretch) -> Result<T> + Sync,
        take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let file = File::open(&self.path)?;
        let stretch = |index| Stretch { measured: self, file: &file, index, frames: &self.stretches[index] };
        in_order(self.stretches.len(), |index| work(stretch(index)), take)
    }

    fn offset(&self, frames: &Range<usize>, column: Stored) -> u64 {
        let (first_power, powers) = (2 + self.features, 2 * BANDS.len());
        let smoothing = if self.smoothed { powers } else { 0 };
        let first_part = first_power + powers + smoothing;
        let place = match column {
            Stored::Clipped => 0,
            Stored::Silence => 1,
            Stored::Feature(place) => 2 + place,
            Stored::Power(side, band) => first_power + side as usize * BANDS.len() + band,
            Stored::Smoothed(side, band) => first_power + smoothing + side as usize * BANDS.len() + band,
            Stored::Left(band) => first_part + 3 * band,
            Stored::Programme(band) => first_part + 3 * band + 1,
            Stored::Lingering(band) => first_part + 3 * band + 2,
        };
        let columns = first_part + 3 * self.label_bands;
        ((frames.start * columns + frames.len() * place) * self.mics * size_of::<f32>()) as u64
    }
}

/// A few thousand frames of the scratch file.
pub struct Stretch<'a> {
    measured: &'a Measured,
    file: &'a File,
    pub index: usize,
    pub frames: &'a Range<usize>,
}

impl Stretch<'_> {
    pub fn rows(&self) -> usize {
        self.frames.len() * self.measured.mics
    }

    pub fn read(&self, column: Stored) -> Result<Vec<f32>> {
        let mut values = vec![0f32; self.rows()];
        self.file.read_exact_at(
            self.measured.offset(self.frames, column),
            bytemuck::cast_slice_mut(&mut values),
        )?;
        Ok(values)
    }

    /// One prototype's power in several bands together.
    pub fn total_power(&self, side: Side, bands: Range<usize>) -> Result<Vec<f32>> {
        let mut total = vec![0.0; self.rows()];
        for band in bands {
            total
                .iter_mut()
                .zip(self.read(Stored::Power(side, band))?)
                .for_each(|(sum, power)| *sum += power);
        }
        Ok(total)
    }
}
