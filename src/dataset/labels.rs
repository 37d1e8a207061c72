//! From band powers to excess levels, exclusions and labels.

use std::ops::Range;

use anyhow::Result;

use super::calibration::{Calibration, NoiseFloor};
use super::features::POWER_FLOOR;
use super::measured::{Side, Stored, Stretch};
use super::misfit::Misfit;
use super::settings::{BandRange, LabelRule};
use super::split::{Shares, Split};
use super::timeline::{Excluded, Timeline, within};
use crate::dsp::lanes::ln;
use crate::session::Reason;

/// Adds to the session's mask what only the levels show.
pub struct Screen<'a> {
    timeline: &'a Timeline<'a>,
    bands: Range<usize>,
    ceilings: Vec<[f32; 2]>,
}

impl<'a> Screen<'a> {
    pub fn new(timeline: &'a Timeline, bands: BandRange, floors: &[Option<NoiseFloor>]) -> Self {
        let ceilings = floors.iter().map(|&floor| NoiseFloor::ceilings(floor, timeline.framing)).collect();
        Self { timeline, bands: bands.indices(), ceilings }
    }

    pub fn excluded(&self, stretch: &Stretch) -> Result<Vec<Option<Excluded>>> {
        let mut excluded = self.timeline.masked(stretch.frames);
        let shielded = stretch.total_power(Side::Shielded, self.bands.clone())?;
        let exposed = stretch.total_power(Side::Exposed, self.bands.clone())?;
        let levels = shielded.into_iter().zip(exposed).zip(self.ceilings.iter().cycle());
        let rows = excluded.iter_mut().zip(stretch.read(Stored::Silence)?);
        for ((reason, silence), ((shielded, exposed), ceilings)) in rows.zip(levels) {
            let at_floor = shielded <= ceilings[0] && exposed <= ceilings[1];
            // An input dropped out or is stuck, or a float file holds numbers that are no sound.
            let dead =
                silence > 0.0 || shielded.min(exposed) <= POWER_FLOOR || !(shielded + exposed).is_finite();
            *reason = reason
                .or(at_floor.then_some(Excluded::NoiseFloor))
                .or(dead.then_some(Excluded::Masked(Reason::DeadMic)));
        }
        Ok(excluded)
    }
}

/// The verdict on one frame of one microphone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Excluded(Excluded),
    Labelled {
        windy: bool,
        /// None in the guard between two splits.
        split: Option<Split>,
    },
}

impl Verdict {
    pub fn windy(self) -> Option<bool> {
        if let Self::Labelled { windy, .. } = self { Some(windy) } else { None }
    }

    pub fn split(self) -> Option<Split> {
        if let Self::Labelled { split, .. } = self { split } else { None }
    }

    pub fn excluded(self) -> Option<Excluded> {
        if let Self::Excluded(reason) = self { Some(reason) } else { None }
    }
}

/// The labels of a stretch, row by row.
pub struct Labels {
    pub n_tot: Vec<f32>,
    pub verdicts: Vec<Verdict>,
}

pub struct Labeller<'a> {
    pub screen: Screen<'a>,
    pub calibration: &'a Calibration,
    pub rule: LabelRule,
    pub shares: &'a Shares,
    pub misfits: &'a [Misfit],
}

impl Labeller<'_> {
    /// How much louder the calibrated exposed microphone is in one band; NaN where it has no gain.
    pub fn excess(&self, stretch: &Stretch, band: usize) -> Result<Vec<f32>> {
        let recorded = band < self.screen.timeline.input.recorded_bands();
        let squared_gains: Vec<f32> = (self.calibration.mics.iter())
            .map(|mic| mic.gains.get(band).filter(|_| recorded).map_or(f32::NAN, |gain| gain.powi(2) as f32))
            .collect();
        let shielded = stretch.read(Stored::Smoothed(Side::Shielded, band))?;
        Ok(excess_db(&shielded, stretch.read(Stored::Smoothed(Side::Exposed, band))?, &squared_gains))
    }

    pub fn label(&self, stretch: &Stretch) -> Result<Labels> {
        let mut excluded = self.screen.excluded(stretch)?;
        let mut n_tot = vec![0.0; excluded.len()];
        for band in self.rule.bands.indices() {
            n_tot.iter_mut().zip(self.excess(stretch, band)?).for_each(|(sum, excess)| *sum += excess);
        }
        let (mics, mut splits) = (self.calibration.mics.len(), vec![None; excluded.len()]);
        for (frames, split) in self.shares {
            let frames = within(frames.clone(), stretch.frames);
            splits[frames.start * mics..frames.end * mics].fill(Some(*split));
        }
        for Misfit { mic, span, .. } in self.misfits {
            for frame in within(self.screen.timeline.framing.touching(*span), stretch.frames) {
                excluded[frame * mics + mic.index()].get_or_insert(Excluded::NoCalibration);
            }
        }
        let judge = |((excluded, &n_tot), split): ((Option<Excluded>, &f32), _)| match excluded {
            Some(reason) => Verdict::Excluded(reason),
            None if n_tot.is_nan() => Verdict::Excluded(Excluded::NoCalibration),
            None => Verdict::Labelled { windy: f64::from(n_tot) >= self.rule.threshold_db.0, split },
        };
        Ok(Labels { verdicts: excluded.into_iter().zip(&n_tot).zip(splits).map(judge).collect(), n_tot })
    }
}

/// 10 log10((A² × exposed + e) / (shielded + e)), with one A² for each microphone.
pub fn excess_db(shielded: &[f32], mut exposed: Vec<f32>, squared_gains: &[f32]) -> Vec<f32> {
    for frame in exposed.chunks_exact_mut(squared_gains.len()) {
        frame.iter_mut().zip(squared_gains).for_each(|(power, gain)| *power *= gain);
    }
    for (level, shielded) in exposed.iter_mut().zip(shielded) {
        *level = ln((*level + POWER_FLOOR) / (shielded + POWER_FLOOR)) * (10.0 / std::f32::consts::LN_10);
    }
    exposed
}
