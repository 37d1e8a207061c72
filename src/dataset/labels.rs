//! From band powers to excess levels, exclusions and labels.

use std::ops::Range;

use anyhow::Result;

use super::calibration::{Calibration, NoiseFloor};
use super::features::POWER_FLOOR;
use super::measured::{Measured, Side, Stored, Stretch};
use super::settings::{BandRange, LabelRule};
use super::split::{Shares, Split};
use super::timeline::{Excluded, Timeline, within};
use super::wind_evidence::{Residues, SHARE_OF_THRESHOLD, WindLevels};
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
    pub wind: WindLevels,
    pub verdicts: Vec<Verdict>,
}

pub struct Labeller<'a> {
    pub screen: Screen<'a>,
    pub calibration: &'a Calibration,
    pub rule: LabelRule,
    pub shares: &'a Shares,
    pub residues: &'a Residues,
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

    /// The published quantity.
    fn n_tot(&self, stretch: &Stretch) -> Result<Vec<f32>> {
        let mut n_tot = vec![0.0; stretch.rows()];
        for band in self.rule.bands.indices() {
            n_tot.iter_mut().zip(self.excess(stretch, band)?).for_each(|(sum, excess)| *sum += excess);
        }
        Ok(n_tot)
    }

    /// Fits them to the rows that are calm both by the anemometer and by N_tot.
    pub fn fit_residues(&self, measured: &Measured) -> Result<Residues> {
        Residues::fit(measured, |stretch| {
            let weather = self.screen.timeline.weather(stretch.frames);
            if !weather.iter().any(|now| now.calm) {
                return Ok(Vec::new());
            }
            let (masked, n_tot) = (self.screen.timeline.masked(stretch.frames), self.n_tot(stretch)?);
            let is_still = |&row: &usize| {
                weather[row / measured.mics].calm
                    && masked[row].is_none()
                    && f64::from(n_tot[row]) < self.rule.threshold_db.0
            };
            Ok((0..stretch.rows()).filter(is_still).collect())
        })
    }

    pub fn label(&self, stretch: &Stretch) -> Result<Labels> {
        let (excluded, n_tot, wind) =
            (self.screen.excluded(stretch)?, self.n_tot(stretch)?, self.residues.wind(stretch)?);
        let (mics, mut splits) = (self.calibration.mics.len(), vec![None; excluded.len()]);
        for (frames, split) in self.shares {
            let frames = within(frames.clone(), stretch.frames);
            splits[frames.start * mics..frames.end * mics].fill(Some(*split));
        }
        let threshold = self.rule.threshold_db.0;
        let judge = |(row, (excluded, split)): (usize, (Option<Excluded>, _))| match excluded {
            Some(reason) => Verdict::Excluded(reason),
            None if n_tot[row].is_nan() => Verdict::Excluded(Excluded::NoCalibration),
            None => {
                let is_the_cause = wind.excess_db[row] >= SHARE_OF_THRESHOLD * threshold as f32;
                Verdict::Labelled { windy: f64::from(n_tot[row]) >= threshold && is_the_cause, split }
            }
        };
        Ok(Labels {
            verdicts: excluded.into_iter().zip(splits).enumerate().map(judge).collect(),
            n_tot,
            wind,
        })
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
