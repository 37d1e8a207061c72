//! Whether the separated wind of a frame is strong enough to be the cause of its N_tot.
//!
//! N_tot compares magnitudes, so echoes, a latency or a codec raise it too.

use std::f32::consts::LN_10;

use anyhow::Result;

use crate::acoustics::{FloorCurve, FloorTally};
use crate::dataset::levels::scratch::{Measured, Stored, Stretch};
use crate::dsp::lanes::ln;

/// A band of one frame has few independent values, so without wind it often holds a few times its mean.
const CLEAR_OF_FLOOR: f32 = 6.0;
/// The wind alone must add this share of the threshold. The rest may come from its falling in phase
/// with the programme, which is how the published label sees weak wind.
pub const SHARE_OF_THRESHOLD: f32 = 1.0 / 3.0;
/// Stands in for zero power.
const LEAST_POWER: f32 = 1e-20;

/// The separated wind in the label bands, row by row.
pub struct WindLevels {
    /// NaN where the wind cannot be told from the floor.
    pub level_dbfs: Vec<f32>,
    /// Against the programme, as the same microphone heard it; NaN likewise.
    pub ratio_db: Vec<f32>,
    /// What it adds to N_tot at the least.
    pub excess_db: Vec<f32>,
}

/// What separation leaves without wind, for each label band and microphone.
#[derive(Default)]
pub struct Residues(Vec<Vec<FloorCurve>>);

impl Residues {
    /// From the rows that `still` picks. A microphone that has none is taken to have no floor.
    pub fn fit(measured: &Measured, still: impl Fn(&Stretch) -> Result<Vec<usize>> + Sync) -> Result<Self> {
        let blank = vec![vec![FloorTally::default(); measured.mics]; measured.label_bands];
        let tally = |stretch: Stretch| {
            let (rows, mut tallies) = (still(&stretch)?, blank.clone());
            for (band, tallies) in tallies.iter_mut().enumerate().filter(|_| !rows.is_empty()) {
                let (left, lingering) =
                    (stretch.read(Stored::Left(band))?, stretch.read(Stored::Lingering(band))?);
                rows.iter().for_each(|&row| tallies[row % measured.mics].add(left[row], lingering[row]));
            }
            Ok(tallies)
        };
        let mut totals = blank.clone();
        measured.visit(tally, |parts| {
            totals
                .iter_mut()
                .flatten()
                .zip(parts.iter().flatten())
                .for_each(|(total, part)| total.merge(part));
            Ok(())
        })?;
        Ok(Self(totals.iter().map(|mics| mics.iter().map(FloorTally::curve).collect()).collect()))
    }

    pub fn wind(&self, stretch: &Stretch) -> Result<WindLevels> {
        let [mut left, mut programme, mut floor, mut excess_db] = [(); 4].map(|()| vec![0.0; stretch.rows()]);
        for (band, floors) in self.0.iter().enumerate() {
            let [own_left, own_programme, lingering] =
                [Stored::Left, Stored::Programme, Stored::Lingering].map(|part| stretch.read(part(band)));
            let (own_left, own_programme, lingering) = (own_left?, own_programme?, lingering?);
            for (row, curve) in (0..left.len()).zip(floors.iter().cycle()) {
                let own_floor = curve.under(lingering[row]);
                let sure = (own_left[row] - CLEAR_OF_FLOOR * own_floor).max(0.0);
                excess_db[row] += decibels(1.0 + sure / (own_programme[row] + own_floor + LEAST_POWER));
                left[row] += own_left[row];
                programme[row] += own_programme[row];
                floor[row] += own_floor;
            }
        }
        let level = |(left, floor): (&f32, &f32)| {
            if *left > CLEAR_OF_FLOOR * floor + LEAST_POWER { decibels(left - floor) } else { f32::NAN }
        };
        let level_dbfs: Vec<f32> = left.iter().zip(&floor).map(level).collect();
        let ratio_db = level_dbfs
            .iter()
            .zip(programme)
            .map(|(level, power)| level - decibels(power + LEAST_POWER))
            .collect();
        Ok(WindLevels { level_dbfs, ratio_db, excess_db })
    }
}

fn decibels(ratio: f32) -> f32 {
    ln(ratio) * (10.0 / LN_10)
}
