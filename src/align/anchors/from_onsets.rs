//! Placing one recording on another by its onsets: straight lines through the passages' hits, each
//! judged by all the onsets that it brings together, and the best against its rivals.

use std::ops::Range;

use super::onset_search::{self, OnsetHit, passage};
use super::unplaced::Unplaced;
use crate::align::recording::{Link, RoughLink};
use crate::dsp::{Onsets, mean_square, quantile};
use crate::units::{Seconds, Span};

/// A passage is smeared at any steeper slope, and is then sought at another pace.
const STEEPEST: f64 = 0.007;
/// Hits this near a line are on it: sources in a hall differ by as much.
const NEAR_STEPS: f64 = 6.0;
/// Lines that come this near are one placement.
const SAME_STEPS: f64 = 28.0;
const MAX_LINES: usize = 24;
/// Half a second, which holds one event.
const CELL_STEPS: usize = 96;
/// Of the many slopes, one fits a little better by chance.
const SLOPE_HANDICAP: f64 = 0.9;
/// Unrelated sound stays under this at every offset, unless it consists of a few events.
const LEAST_SCORE: f64 = 4.5;
/// The best of unrelated sound's offsets has rivals that are nearer than this.
const LEAD: f64 = 1.9;
/// The same for the best of many paces, against the usual one.
const PACE_LEAD: f64 = 1.3;
/// Any bang fits any other, so one event must not be all the evidence.
const ONE_EVENT_SHARE: f64 = 0.7;
/// A coefficient of correlation that no unrelated sound reaches.
const PLAIN_FIT: f64 = 0.5;
/// Recorders that share no waveform stand many metres apart, and the sound reached one of them first.
const UNKNOWN_PATH: Seconds = Seconds(0.02);
/// How far a card's timestamps may misplace a passage.
const HINT_SLACK: Seconds = Seconds(2.0);

/// One way to place the short recording on the long, in steps.
#[derive(Clone, Debug)]
struct Line {
    through: OnsetHit,
    slope: f64,
    /// Nearly the coefficient of correlation.
    fit: f64,
    /// That, times the root of the number of steps.
    score: f64,
    /// What each cell adds to that, with its middle.
    cells: Vec<(f64, f64)>,
}

impl Line {
    fn lag_at(&self, step: f64) -> f64 {
        self.through.lag + self.slope * (step - self.through.middle)
    }

    fn total(&self) -> f64 {
        self.cells.iter().map(|cell| cell.1).sum()
    }

    fn is_one_event(&self) -> bool {
        self.cells.windows(2).any(|near| near[0].1 + near[1].1 > ONE_EVENT_SHARE * self.total())
    }

    /// The steps that hold most of its evidence.
    fn support(&self) -> Span<f64> {
        let strongest = self.cells.iter().map(|cell| cell.1).fold(0.0, f64::max);
        let strong = || self.cells.iter().filter(|cell| cell.1 > 0.25 * strongest).map(|cell| cell.0);
        Span::new(0.1, 0.9).map(|share| quantile(strong(), share).unwrap_or(0.0))
    }

    /// Whether the two place different audio, in one order on both recordings, as around a long loss.
    fn goes_with(&self, other: &Self) -> bool {
        let precedes = |early: &Self, late: &Self| {
            let (end, start) = (early.support().end, late.support().start);
            end < start && end + early.lag_at(end) < start + late.lag_at(start)
        };
        precedes(self, other) || precedes(other, self)
    }
}

/// What the onsets say of two recordings. Its links have the short one first.
pub struct OnsetFit<'a> {
    short: Onsets,
    long: &'a Onsets,
    /// At which `short` was timed.
    pace: f64,
    slots: Vec<Range<usize>>,
    hits: Vec<OnsetHit>,
    /// Best first.
    lines: Vec<Line>,
}

impl<'a> OnsetFit<'a> {
    /// Searches near `pace`, and near the `hint` if there is one.
    pub fn new(short: &Onsets, long: &'a Onsets, pace: f64, hint: Option<Link>) -> Self {
        let short = short.at_pace(pace);
        let slots = onset_search::slots(&short);
        let mut fit = Self { short, long, pace, slots, hits: Vec::new(), lines: Vec::new() };
        let is_possible = |hit: &OnsetHit| {
            hint.is_none_or(|hint| hint.step_to(&fit.link(hit.middle, hit.lag, 0.0)).0.abs() < HINT_SLACK.0)
        };
        fit.hits = onset_search::hits(&fit.short, &fit.slots, long, is_possible);
        fit.lines = fit.best_lines();
        fit
    }

    /// The paces at which to search so that none within 10 % is missed.
    pub fn other_paces() -> impl Iterator<Item = f64> {
        (-9..=9).filter(|&step| step != 0).map(|step| (1.0 + 1.5 * STEEPEST).powi(step))
    }

    /// The best line's.
    pub fn score(&self) -> f64 {
        self.lines.first().map_or(0.0, |line| line.score)
    }

    /// Whether it fits better than `other` by more than the best of many paces does by chance.
    pub fn outdoes(&self, other: &Self) -> bool {
        self.score() > PACE_LEAD * other.score()
    }

    /// For each slot: the stretch of `length` in it that has the most onsets, and where that may lie.
    pub fn suggestions(&self, length: Seconds) -> Vec<(Seconds, Vec<Link>)> {
        let steps = (length.0 / Onsets::time(1.0).0) as usize;
        let suggest = |(index, slot): (usize, &Range<usize>)| {
            // Onsets in the middle count twice, so that a lone one is not at an edge.
            let energy = |start: usize| {
                self.short.energy(start..start + steps)
                    + self.short.energy(start + steps / 4..start + steps / 2)
            };
            let starts =
                slot.start.saturating_sub(steps / 4)..slot.end.saturating_sub(steps).max(slot.start + 1);
            let start =
                starts.step_by(8).max_by(|&a, &b| energy(a).total_cmp(&energy(b))).unwrap_or(0) as f64;
            let own: Vec<&OnsetHit> = self.hits.iter().filter(|hit| hit.passage == index).collect();
            let lines = self.lines.iter().take(4).filter(|line| line.score > 0.6 * self.score());
            let mut lags: Vec<f64> = Vec::new();
            for lag in (own.iter().filter(|hit| hit.fit > 0.6 * own[0].fit).map(|hit| hit.lag))
                .chain(lines.map(|line| line.lag_at(start)))
            {
                if lags.iter().all(|other| (other - lag).abs() > 1.0) {
                    lags.push(lag);
                }
            }
            let slope = self.lines.first().map_or(0.0, |line| line.slope);
            (
                Onsets::time(start / self.pace),
                lags.into_iter().map(|lag| self.link(start, lag, slope)).collect(),
            )
        };
        self.slots.iter().enumerate().map(suggest).collect()
    }

    /// Each passage that clearly fits the best line, at its own best lag.
    pub fn matches(&self) -> Vec<Link> {
        self.matches_of(&self.lines[..self.lines.len().min(1)])
    }

    /// Whether the best line has evidence that its rivals lack, if only that of one event.
    pub fn stands_out(&self) -> bool {
        !self.winners().is_empty()
    }

    /// The placement, if the onsets alone are enough for one.
    pub fn rough(&self) -> Result<RoughLink, Unplaced> {
        let winners = self.winners();
        let Some(best) = winners.first() else {
            let start = |line: &Line| self.link(0.0, line.lag_at(0.0), 0.0).second;
            return Err(match &self.lines[..] {
                [best, rival, ..] if rival.fit > PLAIN_FIT && !rival.is_one_event() => {
                    Unplaced::Ambiguous(start(best), start(rival))
                }
                _ => Unplaced::Unrelated,
            });
        };
        if best.is_one_event() {
            return Err(Unplaced::OneSound);
        }
        self.rough_by(self.story()).ok_or(Unplaced::Unrelated)
    }

    /// The best line as a placement, whatever its rivals.
    pub fn likeliest(&self) -> Option<RoughLink> {
        self.rough_by(self.lines.get(..1)?)
    }

    fn rough_by(&self, lines: &[Line]) -> Option<RoughLink> {
        let rough = RoughLink::through(&self.matches(), Onsets::time(1.0))?;
        // What lies beyond a long loss is out by all of it.
        let misses: Vec<f32> =
            self.matches_of(lines).iter().map(|link| rough.link.step_to(link).0 as f32).collect();
        Some(RoughLink { error: Some(Seconds(mean_square(&misses).sqrt().hypot(UNKNOWN_PATH.0))), ..rough })
    }

    /// The best lines, as far as they go with each other.
    fn story(&self) -> &[Line] {
        let goes_on = |index: &usize| {
            let line = &self.lines[*index];
            line.score > LEAST_SCORE && self.lines[..*index].iter().all(|better| better.goes_with(line))
        };
        &self.lines[..(0..self.lines.len()).take_while(goes_on).count()]
    }

    /// Those of them that are well ahead of every other.
    fn winners(&self) -> &[Line] {
        let count = self.story().len();
        let bar = LEAD * self.lines.get(count).map_or(0.0, |rival| rival.score);
        &self.lines[..self.lines[..count].partition_point(|line| line.score > bar)]
    }

    fn matches_of(&self, lines: &[Line]) -> Vec<Link> {
        let best_near = |slot: &Range<usize>| {
            let steps = passage(slot, &self.short);
            let middle = (steps.start + steps.end) as f64 / 2.0;
            let reach = 2 * NEAR_STEPS as i64;
            let lags = lines
                .iter()
                .flat_map(|line| (-reach..=reach).map(move |by| line.lag_at(middle).round() as i64 + by));
            let products = lags.map(|lag| (lag, self.short.product(steps.clone(), self.long, lag)));
            let (lag, product) = products.max_by(|a, b| a.1.total_cmp(&b.1))?;
            Some((self.link(middle, lag as f64, 0.0), product / self.short.energy(steps)))
        };
        let found: Vec<(Link, f64)> = self.slots.iter().filter_map(best_near).collect();
        let good = quantile(found.iter().map(|own| own.1), 0.95).unwrap_or(0.0);
        found.into_iter().filter(|own| own.1 > 0.5 * good).map(|own| own.0).collect()
    }

    fn link(&self, step: f64, lag: f64, slope: f64) -> Link {
        let (first, second) = (Onsets::time(step / self.pace), Onsets::time(step + lag));
        Link { first, second, pace: self.pace * (1.0 + slope) }
    }

    fn best_lines(&self) -> Vec<Line> {
        let mut voted: Vec<(OnsetHit, f64, f64)> = self.hits.iter().map(|&hit| self.vote(hit)).collect();
        voted.sort_by(|a, b| b.2.total_cmp(&a.2));
        let mut cells: Vec<usize> = (self.slots.iter())
            .flat_map(|slot| slot.start / CELL_STEPS..slot.end.div_ceil(CELL_STEPS))
            .collect();
        cells.dedup();
        let usual =
            [&self.short, self.long].map(|own| own.energy(0..own.0.len()) / own.0.len().max(1) as f64);
        let mut lines: Vec<Line> = Vec::new();
        for (hit, slope, _) in voted {
            let is_new = |line: &Line| (line.lag_at(hit.middle) - hit.lag).abs() > SAME_STEPS;
            if lines.len() < MAX_LINES && lines.iter().all(is_new) {
                let tried = [0.0, slope].into_iter().flat_map(|slope| {
                    (-2..=2).map(move |by| (OnsetHit { lag: hit.lag + f64::from(by), ..hit }, slope))
                });
                let judged = tried.map(|(through, slope)| self.judge(through, slope, &cells, usual));
                lines.extend(judged.max_by(|a, b| a.score.total_cmp(&b.score)));
            }
        }
        lines.sort_by(|a, b| b.score.total_cmp(&a.score));
        // A slanted line that crosses a better one borrows its evidence.
        let mut distinct: Vec<Line> = Vec::new();
        for line in lines {
            let support = line.support();
            let is_apart = |better: &Line| {
                let apart = support.map(|step| line.lag_at(step) - better.lag_at(step));
                apart.start.min(apart.end) > SAME_STEPS || apart.start.max(apart.end) < -SAME_STEPS
            };
            if distinct.iter().all(is_apart) {
                distinct.push(line);
            }
        }
        distinct
    }

    /// The slope through `hit` that has the most of the other hits on it, and their weight.
    fn vote(&self, hit: OnsetHit) -> (OnsetHit, f64, f64) {
        let apart = |other: &OnsetHit| (other.middle - hit.middle, other.lag - hit.lag, other.fit);
        let near: Vec<_> = self
            .hits
            .iter()
            .map(apart)
            .filter(|(run, rise, _)| rise.abs() <= NEAR_STEPS + STEEPEST * run.abs())
            .collect();
        let weigh = |slope: f64| {
            let closeness =
                |run: f64, rise: f64| (1.0 - ((rise - slope * run) / NEAR_STEPS).powi(2)).max(0.0);
            (hit, slope, near.iter().map(|&(run, rise, fit)| fit * fit * closeness(run, rise)).sum::<f64>())
        };
        let slopes = near.iter().map(|(run, rise, _)| rise / run).filter(|slope| slope.abs() <= STEEPEST);
        slopes.map(weigh).fold(weigh(0.0), |best, own| if own.2 > best.2 { own } else { best })
    }

    /// `usual` is the energy of a step in each recording.
    fn judge(&self, through: OnsetHit, slope: f64, cells: &[usize], usual: [f64; 2]) -> Line {
        let mut line = Line { through, slope, fit: 0.0, score: 0.0, cells: Vec::new() };
        let (mut energies, mut count) = ([0.0; 2], 0.0);
        for &cell in cells {
            let middle = (cell as f64 + 0.5) * CELL_STEPS as f64;
            let lag = line.lag_at(middle).round() as i64;
            let own = Span::new(cell, cell + 1).map(|cell| (cell * CELL_STEPS) as i64);
            let Some(shared) = own.intersect(Span::new(-lag, self.long.0.len() as i64 - lag)) else {
                continue;
            };
            let steps = |by: i64| (shared.start + by) as usize..(shared.end + by) as usize;
            let length = steps(0).len() as f64;
            line.cells.push((middle, self.short.product(steps(0), self.long, lag)));
            energies[0] += self.short.energy(steps(0)) + 0.3 * usual[0] * length;
            energies[1] += self.long.energy(steps(lag)) + 0.3 * usual[1] * length;
            count += length;
        }
        let handicap = if slope == 0.0 { 1.0 } else { SLOPE_HANDICAP };
        line.fit = 1.3 * line.total() / (energies[0] * energies[1] + 1.0).sqrt();
        line.score = handicap * line.fit * f64::sqrt(count);
        line
    }
}
