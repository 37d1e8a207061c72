//! From band powers to excess levels, exclusions and labels.

pub mod balance;
pub mod counts;
pub mod wind_evidence;

use anyhow::Result;

use crate::dataset::calibration::{Calibration, Screen, excess_db};
use crate::dataset::labels::wind_evidence::{Residues, SHARE_OF_THRESHOLD, WindLevels};
use crate::dataset::levels::scratch::{Measured, Side, Stored, Stretch};
use crate::dataset::settings::LabelRule;
use crate::dataset::sources::conditions::{Excluded, within};
use crate::dataset::split::{Shares, Split};

/// The verdict on one frame of one microphone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RowLabel {
    Excluded(Excluded),
    Labelled {
        windy: bool,
        /// None in the guard between two splits.
        split: Option<Split>,
    },
}

impl RowLabel {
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

impl LabelRule {
    /// The label of a frame with this N_tot, to which the wind alone would add `winds_own_db`.
    pub fn is_windy(self, n_tot_db: f32, winds_own_db: f32) -> bool {
        let threshold = self.threshold_db.0;
        f64::from(n_tot_db) >= threshold && winds_own_db >= SHARE_OF_THRESHOLD * threshold as f32
    }
}

/// The labels of a stretch, row by row.
pub struct Labels {
    pub n_tot: Vec<f32>,
    pub wind: WindLevels,
    pub verdicts: Vec<RowLabel>,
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
        let recorded = band < self.screen.conditions.input.recorded_bands();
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
            let weather = self.screen.conditions.weather(stretch.frames);
            if !weather.iter().any(|now| now.calm) {
                return Ok(Vec::new());
            }
            let (masked, n_tot) = (self.screen.conditions.masked(stretch.frames), self.n_tot(stretch)?);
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
        let judge = |(row, (excluded, split)): (usize, (Option<Excluded>, _))| match excluded {
            Some(reason) => RowLabel::Excluded(reason),
            None if n_tot[row].is_nan() => RowLabel::Excluded(Excluded::NoCalibration),
            None => RowLabel::Labelled { windy: self.rule.is_windy(n_tot[row], wind.excess_db[row]), split },
        };
        Ok(Labels {
            verdicts: excluded.into_iter().zip(splits).enumerate().map(judge).collect(),
            n_tot,
            wind,
        })
    }
}
