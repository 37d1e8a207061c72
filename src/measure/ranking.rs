//! Which design is quietest, by how much, and at what cost to speech.

use std::ops::Range;

use super::Measurement;
use super::bands::Band;
use super::comparison::{Basis, Certainty, Comparison, Difference, Errors};
use super::design::Design;
use crate::units::{Decibels, Speed};

/// Where a windscreen's cost to speech is judged: the consonants.
pub const TREBLE_HZ: f64 = 4000.0;

/// The verdict leaves out speeds under this share of the fastest.
const FASTER_SHARE: f64 = 0.4;

/// One design against another, over all microphones and angles, in the faster part of the wind that both met.
#[derive(Clone)]
pub struct Standing<'a> {
    pub design: &'a Design,
    pub against: &'a Design,
    /// A-weighted, unless only the unweighted total could be measured.
    pub band: Band,
    /// None without wind readings.
    pub speeds: Option<Range<Speed>>,
    pub basis: Basis,
    pub is_clipped: bool,
    pub difference: Difference,
}

impl<'a> Standing<'a> {
    /// The best that can be said: a measured difference before a bound, and unclipped before clipped.
    fn of(measurement: &'a Measurement, comparison: &Comparison) -> Option<Self> {
        let choices = [(false, false), (true, false), (false, true), (true, true)];
        choices.into_iter().find_map(|(bounds, clipped)| {
            [Band::A, Band::Z]
                .into_iter()
                .find_map(|band| Self::in_band(measurement, comparison, band, bounds, clipped))
        })
    }

    fn in_band(
        all: &'a Measurement,
        comparison: &Comparison,
        band: Band,
        bounds: bool,
        clipped: bool,
    ) -> Option<Self> {
        let of_bin = |bin: Option<usize>| {
            let (cells, difference) = (|| comparison.cells_at(bin), comparison.over_mics(bin, band)?);
            let is_fit = (bounds || matches!(difference.certainty, Certainty::Within(_)))
                && (clipped || cells().all(|cell| !cell.is_clipped));
            let time = cells().map(|cell| cell.time.0).sum::<f64>();
            is_fit.then_some((bin, time, cells().map(|cell| cell.basis).max()?, difference))
        };
        let mut bins: Vec<_> = (0..all.grid.bins()).filter_map(|bin| of_bin(Some(bin))).collect();
        let range = |bin: Option<usize>| bin.map(|bin| all.grid.bin_range(bin));
        let top = bins.last().and_then(|last| range(last.0)).map(|top| top.1);
        bins.retain(|own| {
            range(own.0).zip(top).is_some_and(|((from, to), top)| to == top || from.0 >= FASTER_SHARE * top.0)
        });
        if bins.is_empty() {
            bins.extend(of_bin(None));
        }
        Some(Self {
            design: &all.designs[comparison.b],
            against: &all.designs[comparison.a],
            band,
            speeds: range(bins.first()?.0).zip(top).map(|((from, _), top)| from..top),
            basis: bins.iter().map(|own| own.2).max()?,
            is_clipped: clipped,
            difference: Difference::mean(bins.iter().map(|own| (own.1, own.3)), Errors::Independent)?,
        })
    }

    /// What it is ranked by, so that a deaf microphone wins nothing.
    pub fn merit(&self) -> Decibels {
        self.difference.net.unwrap_or(self.difference.recorded)
    }

    /// How much more of the treble it loses, beyond any loss of sensitivity.
    pub fn treble_cost(&self) -> Option<Decibels> {
        let slope = |Design { setup, .. }: &Design| {
            Some(setup.mean_gain(Band::at(TREBLE_HZ))?.0 - setup.sensitivity()?.0)
        };
        Some(Decibels(slope(self.against)? - slope(self.design)?))
    }

    fn reversed(&self) -> Self {
        Self {
            design: self.against,
            against: self.design,
            difference: self.difference.reversed(),
            ..self.clone()
        }
    }
}

impl Measurement {
    /// Each design against the first that it can be compared with, the quietest first. If none beats
    /// that one, the list begins with that one against the runner-up.
    pub fn standings(&self) -> Vec<Standing<'_>> {
        let standing = |design: usize| {
            let mut own = self.comparisons.iter().filter(|comparison| comparison.b == design);
            own.find_map(|comparison| Some((comparison.a, Standing::of(self, comparison)?)))
        };
        let mut standings: Vec<_> = (0..self.designs.len()).filter_map(standing).collect();
        standings.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.merit().0.total_cmp(&b.1.merit().0)));
        let mut standings: Vec<_> = standings.into_iter().map(|(_, standing)| standing).collect();
        if let Some(best) = standings.first_mut().filter(|best| best.merit().0 > 0.0) {
            *best = best.reversed();
        }
        standings
    }
}
