//! The sums of a stretch of frames, and the columns that follow from them.

use std::ops::Range;

use super::analyser::{Sums, Wanted, place};
use super::{Feature, Framing};
use crate::dsp::lanes::{LANES, ln};

/// How many frames before and after its own a feature may depend on.
pub const CONTEXT_FRAMES: usize = 4;
/// Added to powers before they are compared, so that a silent band has a finite level.
pub const POWER_FLOOR: f32 = 1e-20;

/// What [`Extractor::measure`](super::Extractor::measure) found. Ask only for what was wanted.
pub struct Measurements {
    framing: Framing,
    paired: Vec<bool>,
    context: usize,
    /// Without the context.
    rows: usize,
    places: Range<usize>,
    /// With the context.
    columns: Vec<Vec<f32>>,
}

impl Measurements {
    pub(super) fn new(
        framing: Framing,
        paired: &[bool],
        frames: usize,
        context: usize,
        wanted: Wanted,
    ) -> Self {
        let (places, length) = (wanted.places(), (frames + 2 * context) * paired.len());
        let column = |place| vec![0.0; if places.contains(&place) { length } else { 0 }];
        let columns = (0..place::COUNT).map(column).collect();
        Self { framing, paired: paired.to_vec(), context, rows: frames * paired.len(), places, columns }
    }

    /// Takes consecutive frames from `first` on, which counts from the start of the context.
    pub(super) fn store(&mut self, first: usize, mics: &[usize], frames: &[Sums]) {
        let width = self.paired.len();
        let in_order = mics.iter().copied().eq(0..LANES);
        for place in self.places.clone() {
            for (row, sums) in self.columns[place][first * width..].chunks_exact_mut(width).zip(frames) {
                if in_order {
                    row[..LANES].copy_from_slice(&sums[place]);
                } else {
                    mics.iter().zip(sums[place]).for_each(|(&mic, sum)| row[mic] = sum);
                }
            }
        }
    }

    /// At the ends of a recording, the first or last frame stands in for the context.
    pub(super) fn repeat_ends(&mut self, held: Range<usize>) {
        let width = self.paired.len();
        for column in &mut self.columns[self.places.clone()] {
            for frame in (0..held.start).chain(held.end..column.len() / width) {
                let nearest = frame.clamp(held.start, held.end - 1);
                column.copy_within(nearest * width..(nearest + 1) * width, frame * width);
            }
        }
    }

    /// The largest magnitude of a sample.
    pub fn peak(&self) -> &[f32] {
        self.column(place::PEAK)
    }

    /// Above zero where an odd number of centred `frames` hold a stretch of digital silence. One of
    /// a whole coherence segment always counts, and one under half of that never.
    pub fn silence(&self, frames: usize) -> Vec<f32> {
        self.summed(place::SILENT_BLOCKS, frames)
    }

    /// The power in a third-octave band, averaged over an odd number of `frames`.
    pub fn band_power(&self, band: usize, frames: usize) -> Vec<f32> {
        let mut power = self.summed(place::BAND_POWER + band, frames);
        power.iter_mut().for_each(|power| *power *= 1.0 / frames as f32);
        power
    }

    /// A feature's column. One that needs a partner is NaN if there is none, or if either
    /// microphone is digitally silent. Context features are not measured here, and are NaN too.
    pub fn feature(&self, feature: Feature) -> Vec<f32> {
        let logarithm = |place, offset: f32| self.column(place).iter().map(|x| ln(x + offset)).collect();
        let mut values = match feature {
            Feature::Zcr => self.column(place::ZCR).to_vec(),
            Feature::Rms => self.column(place::RMS).to_vec(),
            Feature::Ssc => self.column(place::SSC).to_vec(),
            Feature::Msc => self.column(place::MSC).to_vec(),
            Feature::LogZcr => logarithm(place::ZCR, 1.0 / self.framing.frame as f32),
            Feature::LogSsc => logarithm(place::SSC, 1.0),
            Feature::Incoherence3(band) => self.incoherence(band, 3),
            Feature::Incoherence9(band) => self.incoherence(band, 9),
            Feature::PairLevel(band) => {
                log_ratio(self.column(place::LOW_POWER + band), self.column(place::PARTNER_POWER + band))
            }
            Feature::BandShare(band) => {
                log_ratio(self.column(place::LOW_POWER + band), self.column(place::WIDE_POWER))
            }
            Feature::Context(_) => vec![f32::NAN; self.rows],
        };
        if feature.needs_partner() {
            self.blank_without_partner(&mut values);
        }
        values
    }

    fn blank_without_partner(&self, values: &mut [f32]) {
        let powers = self.column(place::LOW_POWER).iter().zip(self.column(place::PARTNER_POWER));
        for (value, (&own, &partner)) in values.iter_mut().zip(powers) {
            *value = if (own > 0.0) & (partner > 0.0) { *value } else { f32::NAN };
        }
        for mic in (0..self.paired.len()).filter(|&mic| !self.paired[mic]) {
            values[mic..].iter_mut().step_by(self.paired.len()).for_each(|value| *value = f32::NAN);
        }
    }

    fn incoherence(&self, band: usize, frames: usize) -> Vec<f32> {
        let [mut values, im, own, partner] =
            [place::CROSS_RE, place::CROSS_IM, place::LOW_POWER, place::PARTNER_POWER]
                .map(|family| self.summed(family + band, frames));
        for (((re, im), own), partner) in values.iter_mut().zip(im).zip(own).zip(partner) {
            let coherence = (*re * *re + im * im) / (own * partner + f32::MIN_POSITIVE);
            *re = ln(1.001 - coherence.min(1.0));
        }
        values
    }

    fn column(&self, place: usize) -> &[f32] {
        &self.columns[place][self.context * self.paired.len()..][..self.rows]
    }

    /// Sums over an odd number of centred `frames`.
    fn summed(&self, place: usize, frames: usize) -> Vec<f32> {
        let shifted = |step| &self.columns[place][(self.context - frames / 2 + step) * self.paired.len()..];
        let mut sums = shifted(0)[..self.rows].to_vec();
        for step in 1..frames {
            sums.iter_mut().zip(shifted(step)).for_each(|(sum, value)| *sum += value);
        }
        sums
    }
}

fn log_ratio(over: &[f32], under: &[f32]) -> Vec<f32> {
    over.iter().zip(under).map(|(over, under)| ln((over + POWER_FLOOR) / (under + POWER_FLOOR))).collect()
}
