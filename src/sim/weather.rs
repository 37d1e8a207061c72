//! The wind, as a seeded function of time.

use crate::profile::SimulatedWind;
use crate::units::{Bearing, Seconds, Speed};

/// How long the wind takes to rise out of a calm, and to fall into the next.
const RAMP_S: f64 = 2.0;
const CALM_MPS: f64 = 0.35;
const MAX_MPS: f64 = 60.0;

pub(super) struct Weather {
    settings: SimulatedWind,
    seed: u64,
}

impl Weather {
    pub fn new(settings: SimulatedWind, seed: u64) -> Self {
        Self { settings, seed }
    }

    pub fn at(&self, time: Seconds) -> (Speed, Bearing) {
        let SimulatedWind { speed_mps, gustiness, from_deg, veer_deg, .. } = self.settings;
        let swing =
            |stream: u64, period_s: f64| smooth_noise(scramble(self.seed) ^ stream, time.0 / period_s);
        let gust = 0.5 * swing(1, 40.0) + 0.75 * swing(2, 4.0) + 0.43 * swing(3, 1.0);
        let blowing = (speed_mps.0 * (gustiness * gust).exp()).min(MAX_MPS);
        let still = CALM_MPS + 0.1 * swing(4, 3.0);
        let veer = 0.8 * swing(5, 60.0) + 0.55 * swing(6, 7.0) + 0.24 * swing(7, 1.0);
        (
            Speed(still + self.strength(time) * (blowing - still)),
            Bearing::from_degrees(from_deg.degrees() + veer_deg * veer),
        )
    }

    /// 1 while it blows and 0 in a calm. The first spell is already under way at time 0.
    fn strength(&self, time: Seconds) -> f64 {
        let (blows, calm) = (self.settings.blows.as_secs_f64(), self.settings.calm.as_secs_f64());
        if calm == 0.0 {
            return 1.0;
        }
        let phase = time.0.max(0.0) % (blows + calm);
        let risen = if time.0 < blows { RAMP_S } else { phase };
        (risen.min(blows - phase) / RAMP_S).clamp(0.0, 1.0)
    }
}

/// The output function of SplitMix64 (Steele, Lea and Flood, 2014).
pub(super) fn scramble(value: u64) -> u64 {
    let mixed = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}

/// A value with mean 0 and variance 1, uniformly distributed, that depends only on its arguments.
pub(super) fn noise(stream: u64, index: u64) -> f64 {
    let share = (scramble(scramble(stream).wrapping_add(index)) >> 11) as f64 / (1u64 << 53) as f64;
    (share - 0.5) * 12f64.sqrt()
}

/// [`noise`] at whole positions, and a smooth curve between them, with a variance of about 1.
pub(super) fn smooth_noise(stream: u64, position: f64) -> f64 {
    let (index, share) = (position.floor() as i64 as u64, position - position.floor());
    let weight = share * share * (3.0 - 2.0 * share);
    1.16 * ((1.0 - weight) * noise(stream, index) + weight * noise(stream, index.wrapping_add(1)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wind::CALM;

    #[test]
    fn whatever_the_seed_ninety_seconds_hold_both_calm_and_gusts() {
        for seed in 0..20 {
            let weather = Weather::new(SimulatedWind::default(), seed);
            let speeds: Vec<Speed> =
                (0..360).map(|step| weather.at(Seconds(f64::from(step) / 4.0)).0).collect();
            assert!(speeds.iter().filter(|&&speed| speed < CALM).count() >= 4 * 46);
            assert!(speeds.iter().filter(|speed| speed.0 > 2.5).count() >= 4 * 20);
            assert!(speeds.iter().all(|speed| speed.0 > 0.0));
        }
    }
}
