//! What the wind has been doing lately, as means that forget exponentially.

use crate::units::{Bearing, HostTime, Seconds, Speed};
use crate::wind::{CALM, Grid, MAX_READING_GAP, Wind};

/// Short, so that the head rests soon after the wind has died.
const CALM_MEMORY: Seconds = Seconds(3.0);
/// The speed of the moment, of the last few gusts, and the time over which gustiness is judged.
const MOMENT_MEMORY: Seconds = Seconds(1.0);
const SPELL_MEMORY: Seconds = Seconds(90.0);
const GUSTINESS_MEMORY: Seconds = Seconds(300.0);
/// How much of the moment's gust or lull is left, on average, over the coming seconds.
const PERSISTENCE: f64 = 0.7;
/// In the logarithm of speed: no forecast is sharper than this.
const LEAST_GUSTINESS: f64 = 0.02;
/// Keeps the logarithm of still air finite.
const LEAST_SPEED: Speed = Speed(0.3);
/// Long enough to tell which speeds are rare today.
const CLIMATE_MEMORY: Seconds = Seconds(3600.0);
/// Fewer readings than this would aim at one eddy.
const LEAST_HISTORY: Seconds = Seconds(5.0);
/// Below this ratio of vector mean to scalar mean, the wind has no direction worth facing.
const LEAST_STEADINESS: f64 = 0.3;

#[derive(Debug)]
pub struct RecentWind {
    grid: Grid,
    direction_memory: Seconds,
    last: Option<HostTime>,
    /// How long there have been readings, since the last long gap.
    history: Seconds,
    /// How long there have been readings in all. A gap makes the gusts stale, but not the climate.
    climate_history: Seconds,
    east: f64,
    north: f64,
    /// With the memory of `east` and `north`.
    mean_speed: f64,
    present_speed: Speed,
    /// Of the logarithm of speed: its value now, its mean, and its variance about that.
    moment_level: f64,
    spell_level: f64,
    gust_variance: f64,
    /// The share of time in each speed bin in the long run.
    usual_shares: Vec<f64>,
}

impl RecentWind {
    pub fn new(grid: Grid, direction_memory: Seconds) -> Self {
        Self {
            last: None,
            history: Seconds(0.0),
            climate_history: Seconds(0.0),
            east: 0.0,
            north: 0.0,
            mean_speed: 0.0,
            present_speed: Speed(0.0),
            moment_level: 0.0,
            spell_level: 0.0,
            gust_variance: 0.0,
            usual_shares: vec![0.0; grid.bins()],
            grid,
            direction_memory,
        }
    }

    pub fn add(&mut self, now: HostTime, wind: Wind) {
        let step = now - self.last.replace(now).unwrap_or(now);
        if step > self.direction_memory {
            self.history = Seconds(0.0);
            return;
        }
        let step = step.0.clamp(0.0, MAX_READING_GAP.0);
        self.history += Seconds(step);
        self.climate_history += Seconds(step);
        let climate_memory = self.climate_history.0.clamp(f64::EPSILON, CLIMATE_MEMORY.0);
        // A plain mean until there is enough history to forget any.
        let history = self.history.0.max(f64::EPSILON);
        let blend = |mean: &mut f64, value: f64, memory: Seconds| {
            *mean += (value - *mean) * (step / memory.0.min(history)).min(1.0)
        };
        let (east, north) = wind.from.map_or((0.0, 0.0), Bearing::vector);
        blend(&mut self.east, wind.speed.0 * east, self.direction_memory);
        blend(&mut self.north, wind.speed.0 * north, self.direction_memory);
        blend(&mut self.mean_speed, wind.speed.0, self.direction_memory);
        blend(&mut self.present_speed.0, wind.speed.0, CALM_MEMORY);
        let level = wind.speed.0.max(LEAST_SPEED.0).ln();
        blend(&mut self.moment_level, level, MOMENT_MEMORY);
        blend(&mut self.spell_level, level, SPELL_MEMORY);
        blend(&mut self.gust_variance, (level - self.spell_level).powi(2), GUSTINESS_MEMORY);
        let blowing = self.grid.bin(wind.speed);
        for bin in 0..self.grid.bins() {
            let share = f64::from(blowing == Some(bin));
            self.usual_shares[bin] += (share - self.usual_shares[bin]) * step / climate_memory;
        }
    }

    /// The vector mean; none in calm, in wind from all sides, or without fresh readings.
    pub fn direction(&self, now: HostTime) -> Option<Bearing> {
        let known = self.history >= LEAST_HISTORY && now - self.last? <= MAX_READING_GAP;
        let blowing = self.present_speed >= CALM && self.steadiness() >= LEAST_STEADINESS;
        Bearing::from_vector(self.east, self.north).filter(|_| known && blowing)
    }

    /// The circular standard deviation of the direction.
    pub fn spread_deg(&self) -> f64 {
        (-2.0 * self.steadiness().clamp(LEAST_STEADINESS, 1.0).ln()).sqrt().to_degrees()
    }

    /// The share of the coming seconds that a speed bin may be expected to get.
    ///
    /// A gust is expected to fade towards the spell's mean, with log-normal scatter. Unlike a count
    /// of recent readings, this sees a rare speed coming while the wind is still just short of it.
    pub fn chance(&self, bin: usize) -> f64 {
        let expected = self.spell_level + PERSISTENCE * (self.moment_level - self.spell_level);
        let scatter = (self.gust_variance * (1.0 - PERSISTENCE.powi(2))).sqrt().max(LEAST_GUSTINESS);
        // The logistic curve that is closest to the normal distribution function.
        let below = |edge: Speed| 1.0 / (1.0 + (1.702 * (expected - edge.0.ln()) / scatter).exp());
        let (lowest, highest) = self.grid.bin_range(bin);
        below(highest) - below(lowest)
    }

    /// The share of the last hour or so that it has had.
    pub fn usual_share(&self, bin: usize) -> f64 {
        self.usual_shares[bin]
    }

    fn steadiness(&self) -> f64 {
        self.east.hypot(self.north) / self.mean_speed.max(f64::EPSILON)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_in_the_readings_forgets_the_direction_but_not_which_speeds_are_usual() {
        let speed_edges = [1.0, 2.0, 4.0].map(Speed).to_vec();
        let grid = Grid { sector_deg: 30.0, speed_edges, per_cell: Seconds(60.0) };
        let mut recent = RecentWind::new(grid, Seconds(12.0));
        for (seconds, speed, from_deg) in [(0..=90, 1.5, 0.0), (200..=210, 3.0, 90.0)] {
            let wind = Wind::checked(Speed(speed), Some(from_deg)).unwrap();
            seconds.for_each(|second: u8| recent.add(HostTime(second.into()), wind));
        }
        assert!((recent.direction(HostTime(210.0)).unwrap().degrees() - 90.0).abs() < 1e-6);
        assert!((recent.usual_share(0) - 0.9).abs() < 1e-9);
    }
}
