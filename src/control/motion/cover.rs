//! Plan `cover`: turns to where the present wind is worth most to the coverage.

use super::plan::Situation;
use super::reach::{Reach, apart_deg};
use crate::profile;
use crate::units::{HeadAngle, HostTime, Seconds};
use crate::wind::Cell;

/// The wind's means change little in this time, so choosing more often would only cost battery.
const CHOICE_INTERVAL: Seconds = Seconds(1.0);
/// How long a new angle is expected to pay, against which the time to reach it is weighed.
const EXPECTED_STAY: Seconds = Seconds(12.0);
/// How many times better than staying a move must be.
const HYSTERESIS: f64 = 1.25;
/// A bin that has hardly blown is taken to blow this share of the time.
const RAREST_SHARE: f64 = 0.05;
/// A bin that is less likely than this is not blowing, and not worth a move.
const LEAST_CHANCE: f64 = 0.012;
/// Emptier cells are preferred only slightly: leaving one nearly full costs a second visit.
const EMPTINESS_EXPONENT: f64 = 0.125;
/// The mean direction is never known better than this.
const LEAST_SPREAD_DEG: f64 = 8.0;

#[derive(Debug)]
pub struct Cover {
    reach: Reach,
    settle: Seconds,
    stay: Seconds,
    chosen_at: Option<HostTime>,
}

impl Cover {
    pub fn new(motion: &profile::Motion, reach: Reach) -> Self {
        let stay = Seconds(motion.dwell().as_secs_f64().max(EXPECTED_STAY.0));
        Self { reach, settle: motion.settle.into(), stay, chosen_at: None }
    }

    pub fn next(&mut self, situation: &Situation) -> Option<HeadAngle> {
        if self.chosen_at.is_some_and(|time| situation.now - time < CHOICE_INTERVAL) {
            return None;
        }
        let outlook = Outlook::new(situation)?;
        self.chosen_at = Some(situation.now);
        let net_worth = |angle: HeadAngle| {
            let lost_s = (angle.0 - situation.head.0).abs() / situation.turning_deg_per_s + self.settle.0;
            outlook.worth(angle) * self.stay.0 / (self.stay.0 + lost_s)
        };
        let options = self.options(&outlook).into_iter().map(|angle| (angle, net_worth(angle)));
        let (best, worth) = options.max_by(|a, b| a.1.total_cmp(&b.1))?;
        let to_beat = if situation.held.is_some() { HYSTERESIS * outlook.worth(situation.head) } else { 0.0 };
        (worth > to_beat).then_some(best)
    }

    /// Whether the wind blows, but would fill nothing at any angle that the head can reach.
    pub fn is_sated(&self, situation: &Situation) -> bool {
        Outlook::new(situation).is_some_and(|outlook| {
            self.options(&outlook).into_iter().all(|angle| outlook.worth(angle) <= 0.0)
        })
    }

    /// The angles that put the mean wind in a sector that still lacks some: in its middle, or to one
    /// side, where the flutter falls into a neighbour that may lack some too.
    fn options(&self, outlook: &Outlook) -> Vec<HeadAngle> {
        if let Reach::Stations(stations) = &self.reach {
            return stations.clone();
        }
        let aside_deg = outlook.spread_deg.min(outlook.sector_deg / 3.0);
        let headings = |sector: &Sector| [-aside_deg, aside_deg, 0.0].map(|aside| sector.heading_deg + aside);
        outlook.sectors.iter().flat_map(headings).flat_map(|heading| self.reach.towards(heading)).collect()
    }
}

/// A sector that the present wind could add to.
struct Sector {
    /// The head angle, give or take whole turns, that puts the mean wind in its middle.
    heading_deg: f64,
    /// Of a second spent in it.
    worth: f64,
}

/// What each heading promises in the present wind.
struct Outlook {
    sectors: Vec<Sector>,
    sector_deg: f64,
    spread_deg: f64,
}

impl Outlook {
    fn new(situation: &Situation) -> Option<Self> {
        let upwind_deg = situation.upwind_deg()?;
        let grid = situation.coverage.grid();
        let mut worths = vec![0.0; grid.sectors()];
        for bin in 0..grid.bins() {
            for (worth, cell_worth) in worths.iter_mut().zip(cell_worths(situation, bin)) {
                *worth += cell_worth;
            }
        }
        let sectors =
            worths.into_iter().enumerate().filter(|&(_, worth)| worth > 0.0).map(|(sector, worth)| Sector {
                heading_deg: upwind_deg - grid.sector_centre(sector).degrees(),
                worth,
            });
        Some(Self {
            sectors: sectors.collect(),
            sector_deg: grid.sector_deg,
            spread_deg: situation.wind.spread_deg().max(LEAST_SPREAD_DEG),
        })
    }

    /// Of a second at `angle`, where the wind's flutter shares it among neighbouring sectors.
    fn worth(&self, angle: HeadAngle) -> f64 {
        let share_below = |offset_deg: f64| {
            // The distribution function of a parabola with the wind's spread: a bell that ends.
            let x = (offset_deg / (self.spread_deg * 5f64.sqrt())).clamp(-1.0, 1.0);
            0.5 + 0.75 * x - 0.25 * x.powi(3)
        };
        let share = |sector: &Sector| {
            let offset_deg = apart_deg(angle.0, sector.heading_deg);
            share_below(offset_deg + self.sector_deg / 2.0) - share_below(offset_deg - self.sector_deg / 2.0)
        };
        self.sectors.iter().map(|sector| sector.worth * share(sector)).sum()
    }
}

/// What a second is worth in each sector, from one speed bin.
///
/// The campaign ends when its slowest bin is full, so a bin counts by how long it would take to
/// fill at the rate at which it usually blows.
fn cell_worths<'a>(situation: &'a Situation, bin: usize) -> impl Iterator<Item = f64> + 'a {
    let Situation { coverage, wind, .. } = situation;
    let missing = (0..coverage.grid().sectors()).map(move |sector| coverage.missing(Cell { bin, sector }).0);
    let time_to_fill = missing.clone().sum::<f64>() / wind.usual_share(bin).max(RAREST_SHARE);
    let most = missing.clone().fold(f64::EPSILON, f64::max);
    let chance = Some(wind.chance(bin)).filter(|&chance| chance >= LEAST_CHANCE).unwrap_or(0.0);
    missing.map(move |missing| chance * time_to_fill * (missing / most).powf(EMPTINESS_EXPONENT))
}
