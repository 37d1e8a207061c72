//! The power law of wind noise against speed.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::bands::Band;
use super::cells::Place;
use super::ratio::t_95;
use super::tally::Cell;
use crate::units::{Dbfs, Mic, Speed};

/// The speed at which a law's level is given.
pub const LAW_SPEED: Speed = Speed(5.0);
/// No cell follows a power law more closely than this, however well it is measured.
const MISFIT_DB: f64 = 0.5;
/// Speeds that are closer together than this ratio give no slope.
const LEAST_RANGE: f64 = 1.2;

/// Pressure goes with speed to the power of `exponent`.
#[derive(Clone, Debug)]
pub struct Law {
    pub exponent: f64,
    /// Half its 95 % interval.
    pub uncertainty: f64,
    /// At [`LAW_SPEED`], over the angles that were met.
    pub level: Dbfs,
    pub equivalent_db: Option<f64>,
    /// The mean speeds of the slowest and the fastest cell that it rests on.
    pub speeds: RangeInclusive<Speed>,
}

struct Point<'a> {
    sector: Option<usize>,
    cell: &'a Cell,
    level_db: f64,
    to_equivalent_db: Option<f64>,
    weight: f64,
}

impl Point<'_> {
    /// The decibels by which an exponent of 1 would put it above [`LAW_SPEED`].
    fn speed_db(&self, exponent: f64) -> f64 {
        20.0 * (self.cell.steady_speed(exponent).unwrap_or(f64::NAN) / LAW_SPEED.0).log10()
    }
}

fn weighted_mean(points: &[Point], value: impl Fn(&Point) -> f64) -> f64 {
    points.iter().map(|point| point.weight * value(point)).sum::<f64>()
        / points.iter().map(|point| point.weight).sum::<f64>()
}

impl Law {
    /// From the measured, unclipped cells of `mic`. Each sector has a level of its own where that
    /// works, since a trip meets different angles at different speeds.
    pub(super) fn fit(cells: &BTreeMap<Place, Cell>, mic: Mic, band: Band) -> Option<Self> {
        let own = cells.iter().filter(|(place, cell)| place.mic == mic && !cell.is_clipped());
        let points = own.filter_map(|(place, cell)| {
            let level = cell.steady_speed(1.0).and(cell.level(band))?;
            let weight = level.uncertainty?.0.hypot(MISFIT_DB).powi(-2);
            let to_equivalent_db = level.to_equivalent_db();
            Some(Point { sector: place.sector, cell, level_db: level.dbfs.0, to_equivalent_db, weight })
        });
        let (mut by_sector, together): (Vec<_>, Vec<_>) = points.partition(|point| point.sector.is_some());
        by_sector.sort_by_key(|point| point.sector);
        let speeds = together.first()?.cell.speed?..=together.last()?.cell.speed?;
        let fit = |points: &[Point]| slope(points, slope(points, 2.0)?.0);
        let (pooled, within) = (fit(&together)?, fit(&by_sector));
        let (exponent, uncertainty) = within.filter(|within| within.1 < 2.0 * pooled.1).unwrap_or(pooled);
        let level_db = weighted_mean(&together, |point| point.level_db - exponent * point.speed_db(exponent));
        let nearest =
            together.iter().min_by(|a, b| a.speed_db(1.0).abs().total_cmp(&b.speed_db(1.0).abs()))?;
        let equivalent_db = nearest.to_equivalent_db.map(|offset| level_db + offset);
        (speeds.end().0 >= LEAST_RANGE * speeds.start().0).then_some(Self {
            exponent,
            uncertainty,
            level: Dbfs(level_db),
            equivalent_db,
            speeds,
        })
    }
}

/// The slope that all sectors share, and half its 95 % interval. A `guess` at it weighs the gusts.
fn slope(points: &[Point], guess: f64) -> Option<(f64, f64)> {
    let (mut xx, mut xy, mut yy, mut freedom) = (0.0, 0.0, 0.0, -1.0);
    for sector in points.chunk_by(|a, b| a.sector == b.sector) {
        let middle = (
            weighted_mean(sector, |point| point.speed_db(guess)),
            weighted_mean(sector, |point| point.level_db),
        );
        for point in sector {
            let (x, y) = (point.speed_db(guess) - middle.0, point.level_db - middle.1);
            (xx, xy, yy) = (xx + point.weight * x * x, xy + point.weight * x * y, yy + point.weight * y * y);
        }
        freedom += sector.len() as f64 - 1.0;
    }
    // The weights are from 95 % intervals, so they give one by themselves. A bad fit widens it.
    let misfit = if freedom > 0.0 { t_95(freedom) * ((yy - xy * xy / xx) / freedom).sqrt() } else { 0.0 };
    (freedom >= 0.0 && xx > 0.0).then(|| (xy / xx, misfit.max(1.0) / xx.sqrt()))
}
