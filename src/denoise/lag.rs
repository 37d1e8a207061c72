//! How late the contact channel is, as it will be after a wireless link or a second converter.
//!
//! This is cross-correlation of the phases alone (Knapp and Carter, 1976), in which a gust counts
//! for no more than a quiet moment. A throat's own phase is unknown, so only its envelope is used.

use std::collections::VecDeque;
use std::f32::consts::PI;

use anyhow::Result;
use realfft::num_complex::Complex32;

use super::PairFile;
use super::hum::Hum;
use super::spectrum::{HOP, RATE, Spectrum};
use crate::progress::Progress;
use crate::units::Seconds;

/// From 125 to 2000 Hz, both microphones hear the voice.
const FIRST_BIN: usize = 4;
const SHARED_BINS: usize = 60;
/// Half a second either way.
const REACH_FRAMES: usize = 32;
/// In standard deviations. Unrelated sounds reach 4, and a real throat in gusts 15 dB above the speech 8.
const LEAST_PEAK: f32 = 5.0;
/// Hum and held notes match at many lags. Speech stands this far above all that are over two hops away.
const LEAST_LEAD: f32 = 1.4;
/// 2 ms. Less is the way from the throat to the air, and part of the transfer function.
const LEAST_LAG: usize = 32;

type Phases = [Complex32; SHARED_BINS];

/// In samples at the methods' own rate; negative if the contact channel is early.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Lag(pub isize);

impl Lag {
    pub fn seconds(self) -> Seconds {
        Seconds(self.0 as f64 / RATE.hz())
    }

    /// None if the channels share no sound at any lag.
    pub fn of(file: &PairFile, progress: &dyn Progress) -> Result<Option<Self>> {
        let (mut search, hum) = (Search::new(), Hum::new());
        file.read(Self(0), progress, |block| {
            // Either channel may be the contact microphone's.
            let (air, body) =
                rayon::join(|| hum.removed_from(&block.spectra[0]), || hum.removed_from(&block.spectra[1]));
            air.iter().zip(&body).for_each(|(air, body)| search.add(air, body));
            Ok(())
        })?;
        Ok(search.finish())
    }
}

struct Search {
    /// The conjugate of the air and the body, newest first.
    recent: VecDeque<(Phases, Phases)>,
    /// The cross-spectrum at each lag of whole frames, from the earliest.
    sums: Vec<Phases>,
}

impl Search {
    fn new() -> Self {
        Self { recent: VecDeque::new(), sums: vec![[Complex32::ZERO; SHARED_BINS]; 2 * REACH_FRAMES + 1] }
    }

    fn add(&mut self, air: &Spectrum, body: &Spectrum) {
        let phases = |spectrum: &Spectrum| -> Phases {
            let phase = |value: Complex32| value / (value.norm_sqr() + f32::MIN_POSITIVE).sqrt();
            std::array::from_fn(|bin| phase(spectrum[FIRST_BIN + bin]))
        };
        let (air, body) = (phases(air).map(|phase| phase.conj()), phases(body));
        self.recent.truncate(REACH_FRAMES);
        self.recent.push_front((air, body));
        let add = |sums: &mut Phases, air: &Phases, body: &Phases| {
            sums.iter_mut().zip(air.iter().zip(body)).for_each(|(sum, (air, body))| *sum += air * body);
        };
        for (age, (past_air, past_body)) in self.recent.iter().enumerate() {
            add(&mut self.sums[REACH_FRAMES + age], past_air, &body);
            if age > 0 {
                add(&mut self.sums[REACH_FRAMES - age], &air, past_body);
            }
        }
    }

    fn finish(self) -> Option<Lag> {
        // A tone is as strong at every lag, so dividing by a bin's spread leaves it no more say than noise.
        let spreads: [f32; SHARED_BINS] = std::array::from_fn(|bin| {
            let power =
                self.sums.iter().map(|sums| sums[bin].norm_sqr()).sum::<f32>() / self.sums.len() as f32;
            (power * SHARED_BINS as f32 + f32::MIN_POSITIVE).sqrt()
        });
        let turn = |place: usize| -> Phases {
            let angle = PI * (place as f32 / HOP as f32 - 0.5);
            std::array::from_fn(|bin| Complex32::cis(angle * (FIRST_BIN + bin) as f32) / spreads[bin])
        };
        let turns: Vec<Phases> = (0..HOP).map(turn).collect();
        let height = |sums: &Phases, turns: &Phases| {
            sums.iter().zip(turns).map(|(sum, turn)| sum * turn).sum::<Complex32>().norm()
        };
        let heights: Vec<f32> =
            self.sums.iter().flat_map(|sums| turns.iter().map(move |turns| height(sums, turns))).collect();

        let (best, &peak) = heights.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))?;
        let is_rival =
            |(place, &height): (usize, &f32)| place.abs_diff(best) > 2 * HOP && height * LEAST_LEAD > peak;
        let lag = best as isize - (REACH_FRAMES * HOP + HOP / 2) as isize;
        let is_out_of_step = lag.unsigned_abs() > LEAST_LAG && !heights.iter().enumerate().any(is_rival);
        (peak > LEAST_PEAK).then_some(Lag(if is_out_of_step { lag } else { 0 }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::denoise::spectrum::Analyser;
    use proptest::prelude::*;
    use rand::{RngExt, SeedableRng};

    fn noise(seed: u64) -> Vec<f32> {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        (0..50_000).map(|_| random.random_range(-1.0..1.0)).collect()
    }

    fn lag_of(air: &[f32], body: &[f32]) -> Option<Lag> {
        let [air, body] = [air, body].map(|samples| {
            let mut spectra = Vec::new();
            Analyser::new().push(samples, &mut spectra);
            spectra
        });
        let mut search = Search::new();
        air.iter().zip(&body).for_each(|(air, body)| search.add(air, body));
        search.finish()
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(16))]
        #[test]
        fn a_lag_either_way_is_found_whatever_the_polarity(size in 40isize..8000, sign in prop_oneof![Just(-1), Just(1)]) {
            let (sound, lag) = (noise(1), sign * size);
            let body: Vec<f32> = sound[(8000 - lag) as usize..].iter().zip(noise(2)).map(|(own, hiss)| hiss - own).collect();
            let found = lag_of(&sound[8000..], &body).unwrap();
            prop_assert!(found.0.abs_diff(lag) <= 1, "{found:?}");
        }

        #[test]
        fn unrelated_sounds_have_no_lag(seed in 2u64..1000) {
            prop_assert_eq!(lag_of(&noise(1), &noise(seed)), None);
        }
    }

    #[test]
    fn a_buzz_on_both_channels_moves_nothing() {
        let buzz: Vec<f32> = noise(1)[..320].repeat(150);
        assert_eq!(lag_of(&buzz, &buzz[100..]).unwrap_or_default(), Lag(0));
    }
}
