//! Counting a session's labels before they are written.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use crate::dataset::labels::balance::Cells;
use crate::dataset::labels::{Labeller, Labels, RowLabel};
use crate::dataset::levels::scratch::{Measured, Stretch};
use crate::dataset::sources::conditions::{Conditions, Excluded, Weather};
use crate::dsp::tally::Moments;
use crate::units::Decibels;

/// What calibration leaves of N_tot in one microphone's calm frames.
#[derive(Clone, Copy, Debug, Default)]
pub struct CalmFrames {
    pub n_tot: Moments,
    pub windy: u64,
}

/// How well a calibration cancels in calm air.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Residual {
    /// The mean of N_tot; ideally 0.
    pub mean_db: Decibels,
    /// Its standard deviation.
    pub deviation_db: Decibels,
    /// The share of calm frames that are labelled windy.
    pub labelled_windy: f64,
}

impl Residual {
    /// Over all of `mics`; none if they had no calm.
    pub(in crate::dataset) fn of(mics: &[CalmFrames]) -> Option<Self> {
        let mut n_tot = Moments::default();
        mics.iter().for_each(|mic| n_tot += mic.n_tot);
        (n_tot.count > 0).then(|| Self {
            mean_db: Decibels(n_tot.mean()),
            deviation_db: Decibels(n_tot.variance().sqrt()),
            labelled_windy: mics.iter().map(|mic| mic.windy).sum::<u64>() as f64 / n_tot.count as f64,
        })
    }
}

pub struct LabelCounts {
    pub cells: Cells,
    /// The counts before each stretch.
    pub before: Vec<Cells>,
    /// Calm and windy rows between splits.
    pub guard: [u64; 2],
    pub excluded: BTreeMap<Excluded, u64>,
    pub calm: Vec<CalmFrames>,
}

impl LabelCounts {
    pub fn take(conditions: &Conditions, measured: &Measured, labeller: &Labeller) -> Result<Self> {
        let mics = conditions.input.mics();
        let (cells, calm) = (Cells::new(mics), vec![CalmFrames::default(); mics]);
        let mut tally = Self { cells, before: Vec::new(), guard: [0; 2], excluded: BTreeMap::new(), calm };
        let label = |stretch: Stretch| Ok((labeller.label(&stretch)?, conditions.weather(stretch.frames)));
        measured.visit(label, |(labels, weather)| {
            tally.count(&labels, &weather);
            Ok(())
        })?;
        Ok(tally)
    }

    fn count(&mut self, labels: &Labels, weather: &[Weather]) {
        self.before.push(self.cells.clone());
        self.cells.count(&labels.verdicts);
        let mics = self.calm.len();
        for ((verdicts, n_tot), now) in
            labels.verdicts.chunks(mics).zip(labels.n_tot.chunks(mics)).zip(weather)
        {
            for ((&verdict, &n_tot), calm) in verdicts.iter().zip(n_tot).zip(&mut self.calm) {
                match verdict {
                    RowLabel::Excluded(reason) => *self.excluded.entry(reason).or_default() += 1,
                    RowLabel::Labelled { windy, split } => {
                        self.guard[usize::from(windy)] += u64::from(split.is_none());
                        if now.calm {
                            calm.n_tot.add(n_tot.into());
                            calm.windy += u64::from(windy);
                        }
                    }
                }
            }
        }
    }
}
