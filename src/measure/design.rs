//! All that was measured of one design.

use std::collections::BTreeMap;

use super::bands::{Band, THIRDS};
use super::cells::Place;
use super::law::Law;
use super::pool::{PairSums, Pool};
use super::ratio::{mean, share_db};
use super::setup::Setup;
use super::tally::{Cell, Leaks, Level, Tally};
use crate::profile::Prototype;
use crate::units::{Dbfs, Decibels, Mic, Speed};

/// A mean over microphones is a ceiling once ceilings make up this share of its power.
const MOST_IN_CEILINGS: f64 = 0.2;

/// An exposed prototype, over all the trips on which it was recorded alike.
pub struct Design {
    pub name: String,
    /// Its layout.
    pub prototype: Prototype,
    pub trips: Vec<String>,
    pub setup: Setup,
    pub cells: BTreeMap<Place, Cell>,
    pub laws: BTreeMap<(Mic, Band), Law>,
    pub coherences: Vec<Coherence>,
}

/// How alike the wind noise at two microphones is.
pub struct Coherence {
    pub pair: [Mic; 2],
    squared: [Option<f64>; THIRDS],
}

impl Coherence {
    /// The magnitude-squared coherence; none where the wind is too weak to measure.
    pub fn at(&self, band: Band) -> Option<f64> {
        *self.squared.get(band.0)?
    }
}

impl Design {
    pub(super) fn of(pool: Pool) -> Self {
        let Pool { name, prototype, trips, setup, tallies, pairs, .. } = pool;
        let all_angles =
            |mic: Mic| tallies.iter().filter(move |(place, _)| place.mic == mic && place.sector.is_none());
        let leaks: Vec<_> = prototype.mics().map(|mic| Leaks::of(all_angles(mic).map(|own| own.1))).collect();
        let cell = |(&place, tally): (&Place, &Tally)| {
            Some((place, tally.cell(&setup.widths, &leaks[place.mic.index()])?))
        };
        let mut cells: BTreeMap<_, _> = tallies.iter().filter_map(cell).collect();
        cells.iter_mut().for_each(|(place, cell)| setup.refer(place.mic, cell));
        let keys = prototype.mics().flat_map(|mic| Band::all().map(move |band| (mic, band)));
        let laws = keys.filter_map(|(mic, band)| Some(((mic, band), Law::fit(&cells, mic, band)?))).collect();

        let is_mostly_wind = |mic: Mic, third: usize| {
            let own = cells.iter().filter(|(place, _)| place.mic == mic && place.sector.is_none());
            power_mean(own.filter_map(|(_, cell)| Some((cell.time.0, cell.level(Band(third))?))))
                .is_some_and(|level| !level.is_ceiling())
        };
        let coherence = |(pair, sums): ([Mic; 2], PairSums)| {
            let squared = |third: usize| {
                let (first, second, cross) = sums[third];
                let is_known = first * second > 0.0 && pair.iter().all(|&mic| is_mostly_wind(mic, third));
                is_known.then(|| cross.norm_sqr() / (first * second))
            };
            Coherence { pair, squared: std::array::from_fn(squared) }
        };
        let coherences = prototype.pairs().into_iter().zip(pairs).map(coherence).collect();
        Self { name, prototype, trips, setup, cells, laws, coherences }
    }

    /// The cell of each microphone that has one.
    pub fn cells_at(&self, bin: Option<usize>, sector: Option<usize>) -> impl Iterator<Item = &Cell> {
        self.prototype.mics().filter_map(move |mic| self.cells.get(&Place { mic, bin, sector }))
    }

    /// The mean power of the microphones.
    pub fn mean_level(&self, bin: Option<usize>, sector: Option<usize>, band: Band) -> Option<Level> {
        power_mean(self.cells_at(bin, sector).filter_map(|cell| Some((1.0, cell.level(band)?))))
    }

    pub fn mean_speed(&self, bin: usize) -> Option<Speed> {
        mean(self.cells_at(Some(bin), None).filter_map(|cell| Some(cell.speed?.0))).map(Speed)
    }
}

/// The weighted mean of levels. They share their gusts, so their uncertainties do not average out.
fn power_mean(levels: impl Iterator<Item = (f64, Level)>) -> Option<Level> {
    let (mut weights, mut power, mut equivalent, mut ceilings, mut spread) = (0.0, 0.0, Some(0.0), 0.0, 0.0);
    let mut last = None;
    for (weight, level) in levels {
        let own = weight * level.dbfs.amplitude().powi(2);
        (weights, power, last) = (weights + weight, power + own, Some(level));
        equivalent =
            equivalent.zip(level.equivalent_db).map(|(sum, db)| sum + weight * Decibels(db).gain().powi(2));
        match level.uncertainty {
            Some(uncertainty) => spread += own * uncertainty.0,
            None => ceilings += own,
        }
    }
    let uncertainty = Decibels(spread / (power - ceilings) + share_db(ceilings / power));
    Some(Level {
        dbfs: Dbfs::from_power(power / weights),
        uncertainty: (ceilings < MOST_IN_CEILINGS * power).then_some(uncertainty),
        equivalent_db: equivalent.map(|sum| Decibels::from_power_ratio(sum / weights).0),
        ..last?
    })
}
