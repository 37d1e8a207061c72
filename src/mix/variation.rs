//! What makes the same sources sound different, for a model that must not learn them by heart.

use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};

use super::chance::Chance;
use crate::dsp::mean_square;
use crate::units::{Decibels, SampleRate};

/// The slowest and the fastest that a source is played.
pub const SPEEDS: [f64; 2] = [0.8, 1.25];
/// Speeds are whole multiples of one over this, which keeps the conversion quick.
pub const SPEED_STEPS: u32 = 20;
/// A source gets one broad bump or dip in each of these ranges.
const BUMPS_HZ: [[f64; 2]; 3] = [[60.0, 250.0], [250.0, 1000.0], [1000.0, 3500.0]];
const MOST_BUMP: Decibels = Decibels(5.0);
const LOW_CUT_HZ: [f64; 2] = [15.0, 150.0];
/// The share of a mixture that a spell of wind lasts.
const SPELL_SHARES: [f64; 2] = [0.25, 0.75];
/// The share of a spell in which it rises, and that in which it falls.
const RAMP_SHARES: [f64; 2] = [0.03, 0.3];

/// How one source is changed.
pub struct Variation {
    /// In [`SPEED_STEPS`].
    pub speed: u32,
    filters: Vec<Biquad>,
}

impl Variation {
    pub const NONE: Self = Self { speed: SPEED_STEPS, filters: Vec::new() };

    /// The low cut is the recorder's, so every `source` of a `mixture` gets the same.
    pub fn draw(mixture: &Chance, source: &str, rate: SampleRate) -> Self {
        let own = mixture.of(source);
        let by_ratio =
            |chance: &Chance, name: &str, range: [f64; 2]| chance.between(name, range.map(f64::ln)).exp();
        let bump = |(index, &range): (usize, &[f64; 2])| {
            let height = Decibels(own.of(index).between("height", [-MOST_BUMP.0, MOST_BUMP.0]));
            Biquad::bump(by_ratio(&own.of(index), "bump", range) / rate.hz(), height)
        };
        let cut = Biquad::high_pass(by_ratio(mixture, "low cut", LOW_CUT_HZ) / rate.hz());
        Self {
            speed: (by_ratio(&own, "speed", SPEEDS) * f64::from(SPEED_STEPS)).round() as u32,
            filters: BUMPS_HZ.iter().enumerate().map(bump).chain([cut]).collect(),
        }
    }

    pub fn colour(&self, samples: &mut [f32]) {
        let mut states = vec![[0.0; 2]; self.filters.len()];
        for sample in samples.iter_mut().filter(|_| !self.filters.is_empty()) {
            let stages = self.filters.iter().zip(&mut states);
            *sample =
                stages.fold(f64::from(*sample), |sample, (filter, state)| filter.next(sample, state)) as f32;
        }
    }
}

/// The share of the power at `hz` that the highest low cut leaves.
pub fn least_passed(hz: f64) -> f64 {
    1.0 / (1.0 + (LOW_CUT_HZ[1] / hz).powi(4))
}

/// A second-order filter, by the formulae of Bristow-Johnson's cookbook. Frequencies are in cycles per sample.
struct Biquad {
    zeros: [f64; 3],
    poles: [f64; 3],
}

impl Biquad {
    fn bump(frequency: f64, height: Decibels) -> Self {
        let ((sin, cos), lift) = ((TAU * frequency).sin_cos(), height.gain().sqrt());
        let terms = |width: f64| [1.0 + width, -2.0 * cos, 1.0 - width];
        Self::new(terms(sin * FRAC_1_SQRT_2 * lift), terms(sin * FRAC_1_SQRT_2 / lift))
    }

    fn high_pass(frequency: f64) -> Self {
        let (sin, cos) = (TAU * frequency).sin_cos();
        let width = sin * FRAC_1_SQRT_2;
        Self::new([0.5, -1.0, 0.5].map(|term| term * (1.0 + cos)), [1.0 + width, -2.0 * cos, 1.0 - width])
    }

    fn new(zeros: [f64; 3], poles: [f64; 3]) -> Self {
        Self { zeros: zeros.map(|term| term / poles[0]), poles: poles.map(|term| term / poles[0]) }
    }

    fn next(&self, sample: f64, state: &mut [f64; 2]) -> f64 {
        // In digital silence the state would decay into subnormal numbers, which are slow.
        let out = self.zeros[0] * sample + state[0] + 1e-30;
        *state = [
            self.zeros[1] * sample - self.poles[1] * out + state[1],
            self.zeros[2] * sample - self.poles[2] * out,
        ];
        out
    }
}

/// Lets the wind of all `channels` set in, die away, or both. The strongest gust stays, since a lull
/// that is brought up to the ratio would be less pure than the whole was judged to be.
pub fn make_spell(channels: &mut [Vec<f32>], chance: &Chance) {
    let frames = channels[0].len() as f64;
    let length = frames * chance.between("spell", SPELL_SHARES);
    let ramp = length * chance.between("ramp", RAMP_SHARES);
    let powers = channels[0].chunks(ramp as usize + 1).map(mean_square).enumerate();
    let strongest = powers.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |own| own.0);
    let gust = ((strongest as f64 + 0.5) * (ramp.floor() + 1.0)).min(frames);
    let start = gust - chance.between("onset", [1.5 * ramp, length - 1.5 * ramp]);
    for channel in channels {
        for (index, sample) in channel.iter_mut().enumerate() {
            let inside = (index as f64 - start).min(start + length - index as f64) / ramp;
            *sample *= match inside {
                ..=0.0 => 0.0,
                1.0.. => 1.0,
                _ => (0.5 - 0.5 * (PI * inside).cos()) as f32,
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Seed;

    fn gain_db(filter: Biquad, frequency: f64) -> f64 {
        let mut tone: Vec<f32> = (0..20_000).map(|n| (TAU * frequency * f64::from(n)).sin() as f32).collect();
        Variation { filters: vec![filter], ..Variation::NONE }.colour(&mut tone);
        Decibels::from_power_ratio(2.0 * mean_square(&tone[10_000..])).0
    }

    #[test]
    fn a_spell_keeps_the_strongest_gust_and_leaves_some_time_without_wind() {
        for (seed, gust) in (0..50).zip((0..10_000).step_by(201)) {
            let mut wind = vec![vec![0.001; 10_000]];
            wind[0][gust] = 1.0;
            make_spell(&mut wind, &Chance::new(Seed(seed)));
            assert!(wind[0][gust] > 0.99, "seed {seed}");
            assert!(wind[0].iter().filter(|&&sample| sample == 0.0).count() >= 2500);
        }
    }

    #[test]
    fn the_filters_have_the_gains_that_they_are_made_for() {
        assert!((gain_db(Biquad::bump(0.01, Decibels(-5.0)), 0.01) + 5.0).abs() < 0.01);
        assert!(gain_db(Biquad::bump(0.01, Decibels(5.0)), 0.3).abs() < 0.05);
        assert!((gain_db(Biquad::high_pass(0.01), 0.01) + 3.01).abs() < 0.01);
    }
}
