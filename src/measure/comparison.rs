//! How much quieter one design is than another.

use std::collections::BTreeMap;

use super::bands::{BANDS, Band};
use super::cells::Place;
use super::design::Design;
use super::pool::SideBySide;
use super::ratio::share_db;
use super::tally::{Cell, LEAST_TIME, Level};
use crate::units::{Decibels, Seconds};

/// Speeds that differ by a smaller share than this need no power law between them.
const SAME_SPEED: f64 = 0.01;

/// What a difference rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    /// The designs stood side by side, in the same gusts.
    SameFrames,
    /// They met like wind at different times, and their levels were brought to one speed.
    SameCells,
}

/// How well a difference is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Certainty {
    /// Half its 95 % interval.
    Within(Decibels),
    /// The second design's level is a ceiling.
    AtMost,
    /// The first design's level is a ceiling.
    AtLeast,
}

/// The second design's level less the first's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    pub recorded: Decibels,
    /// The same for their equivalent levels; none if nothing shows how sensitive each is.
    pub net: Option<Decibels>,
    pub certainty: Certainty,
}

/// Two designs in one cell.
pub struct Contrast {
    pub basis: Basis,
    /// That of the design with less.
    pub time: Seconds,
    /// That of the design with more.
    pub clipped_share: f64,
    pub(super) is_clipped: bool,
    differences: [Option<Difference>; BANDS],
}

impl Contrast {
    /// None where both levels are ceilings.
    pub fn difference(&self, band: Band) -> Option<Difference> {
        self.differences[band.0]
    }
}

/// Two designs, by their numbers, in each cell that both have.
pub struct Comparison {
    pub a: usize,
    pub b: usize,
    pub cells: BTreeMap<Place, Contrast>,
}

struct Sides<'a>([&'a Design; 2]);

impl Comparison {
    pub(super) fn of(
        designs: &[Design],
        a: usize,
        b: usize,
        side_by_side: &BTreeMap<(usize, usize, Place), Box<SideBySide>>,
    ) -> Self {
        let sides = Sides([&designs[a], &designs[b]]);
        let contrast = |&place: &Place| {
            let cells = sides.cells(place)?;
            // A scrap of shared time must not stand in for hours of each.
            let least = LEAST_TIME.0.max(0.25 * cells[0].time.0.min(cells[1].time.0));
            let both = side_by_side.get(&(a, b, place)).filter(|both| both.time.0 >= least);
            let difference = |band| match both {
                Some(both) => sides.on_same_frames(cells, both, Band(band)),
                None => sides.by_cells(place, Band(band)),
            };
            let contrast = Contrast {
                basis: if both.is_some() { Basis::SameFrames } else { Basis::SameCells },
                time: both.map_or(Seconds(cells[0].time.0.min(cells[1].time.0)), |both| both.time),
                clipped_share: cells[0].clipped_share.max(cells[1].clipped_share),
                is_clipped: cells.iter().any(|cell| cell.is_clipped()),
                differences: std::array::from_fn(difference),
            };
            // Without readings, nothing says that two days had like wind.
            (both.is_some() || (place.bin.is_some() && designs[a].setup.is_comparable(&designs[b].setup)))
                .then_some((place, contrast))
        };
        Self { a, b, cells: designs[a].cells.keys().filter_map(contrast).collect() }
    }

    /// Each microphone's cell of all angles.
    pub(super) fn cells_at(&self, bin: Option<usize>) -> impl Iterator<Item = &Contrast> {
        self.cells
            .iter()
            .filter(move |(place, _)| place.bin == bin && place.sector.is_none())
            .map(|(_, cell)| cell)
    }

    /// The mean over the microphones, at all angles.
    pub fn over_mics(&self, bin: Option<usize>, band: Band) -> Option<Difference> {
        Difference::mean(
            self.cells_at(bin).filter_map(|cell| Some((1.0, cell.difference(band)?))),
            Errors::Shared,
        )
    }
}

impl Sides<'_> {
    fn cells(&self, place: Place) -> Option<[&Cell; 2]> {
        Some([self.0[0].cells.get(&place)?, self.0[1].cells.get(&place)?])
    }

    /// The difference of two levels as they stand.
    fn between(&self, cells: [&Cell; 2], band: Band) -> Option<([Level; 2], Difference)> {
        let (a, b) = (cells[0].level(band)?, cells[1].level(band)?);
        let certainty = match (a.uncertainty, b.uncertainty) {
            (Some(a), Some(b)) => Certainty::Within(Decibels(a.0.hypot(b.0))),
            (Some(_), None) => Certainty::AtMost,
            (None, Some(_)) => Certainty::AtLeast,
            (None, None) => return None,
        };
        let [first, second] = self.0.map(|design| &design.setup);
        let has_reference =
            first.unit() == second.unit() && (first.has_twin() || first.calibration.is_some());
        let net =
            a.equivalent_db.zip(b.equivalent_db).filter(|_| has_reference).map(|(a, b)| Decibels(b - a));
        Some(([a, b], Difference { recorded: b.dbfs - a.dbfs, net, certainty }))
    }

    fn on_same_frames(&self, cells: [&Cell; 2], both: &SideBySide, band: Band) -> Option<Difference> {
        let ([a, b], difference) = self.between(cells, band)?;
        let ratio = both.winds.ratio(band.0);
        if a.is_ceiling() || b.is_ceiling() || ratio.value <= 0.0 {
            return Some(difference);
        }
        let recorded_db = Decibels::from_power_ratio(ratio.value).0 - b.leak.0 + a.leak.0;
        let uncertainty = share_db(ratio.half / ratio.value).hypot(a.systematic.0.hypot(b.systematic.0));
        Some(difference.moved_by(recorded_db - difference.recorded.0, |_| uncertainty))
    }

    /// For all angles, the sectors that both met count, so that a kinder wind direction wins nothing.
    fn by_cells(&self, place: Place, band: Band) -> Option<Difference> {
        let sectors = |design: &Design| -> Vec<Place> {
            let all = design.cells.range(place..).map(|(&own, _)| own);
            all.take_while(|own| (own.mic, own.bin) == (place.mic, place.bin))
                .filter(|own| own.sector.is_some())
                .collect()
        };
        if place.sector.is_some() || self.0.iter().any(|design| sectors(design).is_empty()) {
            return self.at_one_speed(place, band);
        }
        let weighted = |place: Place| {
            let [a, b] = self.cells(place)?;
            Some((1.0 / (a.time.0.recip() + b.time.0.recip()), self.at_one_speed(place, band)?))
        };
        Difference::mean(sectors(self.0[0]).into_iter().filter_map(weighted), Errors::Independent)
    }

    fn at_one_speed(&self, place: Place, band: Band) -> Option<Difference> {
        let cells = self.cells(place)?;
        let (_, difference) = self.between(cells, band)?;
        let laws =
            [band, Band::Z].into_iter().flat_map(|band| self.0.map(|own| own.laws.get(&(place.mic, band))));
        let law = laws.flatten().next();
        let [a, b] = cells.map(|cell| cell.steady_speed(law.map_or(2.0, |law| law.exponent)));
        let ratio = a? / b?;
        let Some(law) = law else { return ((ratio - 1.0).abs() < SAME_SPEED).then_some(difference) };
        let speed_db = 20.0 * ratio.log10();
        Some(difference.moved_by(law.exponent * speed_db, |own| own.hypot(law.uncertainty * speed_db)))
    }
}

/// Whether the errors of several differences average out.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Errors {
    Independent,
    Shared,
}

impl Difference {
    fn moved_by(self, db: f64, uncertainty: impl FnOnce(f64) -> f64) -> Self {
        Self {
            recorded: Decibels(self.recorded.0 + db),
            net: self.net.map(|net| Decibels(net.0 + db)),
            certainty: match self.certainty {
                Certainty::Within(own) => Certainty::Within(Decibels(uncertainty(own.0))),
                bound => bound,
            },
        }
    }

    /// The first design's level less the second's.
    pub(super) fn reversed(self) -> Self {
        let certainty = match self.certainty {
            Certainty::AtMost => Certainty::AtLeast,
            Certainty::AtLeast => Certainty::AtMost,
            within => within,
        };
        Self { recorded: Decibels(-self.recorded.0), net: self.net.map(|net| Decibels(-net.0)), certainty }
    }

    /// The weighted mean, which is a bound if any part is one. None if bounds point both ways.
    pub(super) fn mean(parts: impl Iterator<Item = (f64, Self)>, errors: Errors) -> Option<Self> {
        let (mut weights, mut recorded, mut net, mut spread, mut bound) = (0.0, 0.0, Some(0.0), 0.0, None);
        for (weight, part) in parts {
            (weights, recorded) = (weights + weight, recorded + weight * part.recorded.0);
            net = net.zip(part.net).map(|(sum, own)| sum + weight * own.0);
            match part.certainty {
                Certainty::Within(own) if errors == Errors::Shared => spread += weight * own.0,
                Certainty::Within(own) => spread = f64::hypot(spread, weight * own.0),
                own if *bound.get_or_insert(own) != own => return None,
                _ => {}
            }
        }
        (weights > 0.0).then(|| Self {
            recorded: Decibels(recorded / weights),
            net: net.map(|sum| Decibels(sum / weights)),
            certainty: bound.unwrap_or(Certainty::Within(Decibels(spread / weights))),
        })
    }
}
