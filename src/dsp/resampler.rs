//! Reading audio between its samples, by position: a Kaiser-windowed sinc over eight channels at once.

use std::f64::consts::{PI, TAU};

use super::{LANES, Lanes, vectorised};
use crate::units::SampleRate;

/// Positions are stepped in fixed point; this leaves room for 16 million frames in one call.
const FRACTION_BITS: u32 = 40;
/// Weights are made for this many frames, then applied, so that they are broadcast from memory.
const BATCH: usize = 16;
/// So many outputs' sums fit the registers.
const SHARING: usize = 8;

/// An interpolating low-pass filter with no delay.
pub struct Resampler {
    /// Taps, in eights.
    groups: usize,
    phase_bits: u32,
    /// For each phase and group: the weights, and their change to the next phase.
    table: Vec<[Lanes; 2]>,
}

impl Resampler {
    /// For audio that people will use: its error is below -110 dB up to 18 kHz, or to 42 % of the
    /// lower rate where that is less.
    pub fn faithful(from: SampleRate, to: SampleRate) -> Self {
        let lower = from.min(to).hz();
        let pass_hz = (0.375 * lower).max((0.42 * lower).min(18_000.0));
        Self::design(lower / 2.0 / from.hz(), (lower - 2.0 * pass_hz) / from.hz(), 120.0, 10)
    }

    /// For measuring delays, where droop and a little aliasing cost nothing and speed matters.
    pub fn for_analysis(from: SampleRate, to: SampleRate) -> Self {
        let lower = from.min(to).hz();
        Self::design(lower / 2.0 / from.hz(), lower / 3.0 / from.hz(), 46.0, 6)
    }

    /// Kaiser's formulas; `cutoff` and the transition's `width` are in cycles per input frame.
    fn design(cutoff: f64, width: f64, attenuation_db: f64, phase_bits: u32) -> Self {
        let groups = ((attenuation_db - 8.0) / (2.285 * TAU * width) / LANES as f64).ceil() as usize;
        let (half, beta) = ((groups * LANES / 2) as f64, 0.1102 * (attenuation_db - 8.7));
        let gain = 2.0 * cutoff / bessel_i0(beta);
        let weight = |distance: f64| {
            let turn = 2.0 * PI * cutoff * distance;
            let sinc = if turn.abs() < 1e-9 { 1.0 } else { turn.sin() / turn };
            gain * sinc * bessel_i0(beta * (1.0 - (distance / half).powi(2)).max(0.0).sqrt())
        };
        let phases = 1usize << phase_bits;
        let row = |phase: usize| -> Vec<f64> {
            (0..groups * LANES)
                .map(|tap| weight(tap as f64 + 1.0 - half - phase as f64 / phases as f64))
                .collect()
        };
        let mut table = Vec::with_capacity(phases * groups);
        let mut here = row(0);
        for phase in 1..=phases {
            let next = row(phase);
            for (here, next) in here.as_chunks::<LANES>().0.iter().zip(next.as_chunks::<LANES>().0) {
                table.push([
                    here.map(|weight| weight as f32),
                    std::array::from_fn(|tap| (next[tap] - here[tap]) as f32),
                ]);
            }
            here = next;
        }
        Self { groups, phase_bits, table }
    }

    /// The first frame and the number of frames that [`Self::read`] needs for `count` outputs at
    /// `start`, `start + step` and so on.
    pub fn input_for(&self, start: f64, step: f64, count: usize) -> (i64, usize) {
        let taps = self.groups * LANES;
        (start.floor() as i64 + 1 - (taps / 2) as i64, (step * count as f64) as usize + taps + 2)
    }

    /// Fills `out` from `input`, which holds the frames that [`Self::input_for`] names.
    pub fn read(&self, input: &[Lanes], start: f64, step: f64, out: &mut [Lanes]) {
        let fixed = |value: f64| (value * (1u64 << FRACTION_BITS) as f64).round() as u64;
        let (position, step) = (fixed(start - start.floor()), fixed(step));
        vectorised(
            #[inline(always)]
            || match self.groups {
                _ if step.is_multiple_of(1 << FRACTION_BITS) => self.decimate(input, position, step, out),
                // The lengths for 48 kHz are spelled out, so that their loops are unrolled.
                2 => self.convolve(2, input, position, step, out),
                4 => self.convolve(4, input, position, step, out),
                groups => self.convolve(groups, input, position, step, out),
            },
        );
    }

    #[inline(always)]
    fn weigh(&self, position: u64, weights: &mut [Lanes]) {
        let (share_bits, fraction) = (FRACTION_BITS - self.phase_bits, position & ((1 << FRACTION_BITS) - 1));
        let share = (fraction & ((1 << share_bits) - 1)) as i64 as f32 * (1.0 / (1u64 << share_bits) as f32);
        let row = &self.table[(fraction >> share_bits) as usize * weights.len()..][..weights.len()];
        for (weights, [base, change]) in weights.iter_mut().zip(row) {
            *weights = add_scaled(*base, share, change);
        }
    }

    /// At a whole step all outputs have the same weights, so several share the loading of each.
    #[inline(always)]
    fn decimate(&self, input: &[Lanes], position: u64, step: u64, out: &mut [Lanes]) {
        let mut weights = vec![[0.0; LANES]; self.groups];
        self.weigh(position, &mut weights);
        let (weights, step) = (weights.as_flattened(), (step >> FRACTION_BITS) as usize);
        let (input, last) = (&input[(position >> FRACTION_BITS) as usize..], out.len().saturating_sub(1));
        for (first, out) in (0..).step_by(SHARING).zip(out.chunks_mut(SHARING)) {
            let mut frames = [input; SHARING];
            for (index, frames) in frames.iter_mut().enumerate() {
                *frames = &input[(first + index).min(last) * step..][..weights.len()];
            }
            let mut sums = [[0.0; LANES]; SHARING];
            for tap in 0..weights.len() {
                for (sum, frames) in sums.iter_mut().zip(frames) {
                    *sum = add_scaled(*sum, weights[tap], &frames[tap]);
                }
            }
            out.iter_mut().zip(sums).for_each(|(out, sum)| *out = sum);
        }
    }

    #[inline(always)]
    fn convolve(&self, groups: usize, input: &[Lanes], mut position: u64, step: u64, out: &mut [Lanes]) {
        let mut batch_weights = vec![[0.0; LANES]; BATCH * groups];
        for batch in out.chunks_mut(BATCH) {
            for (index, weights) in batch_weights.chunks_exact_mut(groups).enumerate() {
                self.weigh(position + index as u64 * step, weights);
            }
            for (out, weights) in batch.iter_mut().zip(batch_weights.chunks_exact(groups)) {
                let frames =
                    input[(position >> FRACTION_BITS) as usize..][..groups * LANES].as_chunks::<LANES>().0;
                // Four sums, so that no addition waits for the one before.
                let mut sums = [[0.0; LANES]; 4];
                for (weights, frames) in weights.iter().zip(frames) {
                    for tap in 0..LANES {
                        sums[tap % 4] = add_scaled(sums[tap % 4], weights[tap], &frames[tap]);
                    }
                }
                *out =
                    add_scaled(add_scaled(sums[0], 1.0, &sums[1]), 1.0, &add_scaled(sums[2], 1.0, &sums[3]));
                position += step;
            }
        }
    }
}

#[inline(always)]
fn add_scaled(mut sum: Lanes, scale: f32, values: &Lanes) -> Lanes {
    for lane in 0..LANES {
        sum[lane] += scale * values[lane];
    }
    sum
}

fn bessel_i0(x: f64) -> f64 {
    let terms = (1..).scan(1.0, |term, k| {
        *term *= (x / 2.0 / f64::from(k)).powi(2);
        Some(*term)
    });
    1.0 + terms.take_while(|&term| term > 1e-12).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// The worst sample's error against the ideal tone, in dB, with a different tone in each lane.
    fn worst_error_db(from: u32, to: u32, start: f64, ppm: f64, top_hz: f64) -> f64 {
        let resampler = Resampler::faithful(SampleRate(from), SampleRate(to));
        let step = f64::from(from) / f64::from(to) * (1.0 + ppm * 1e-6);
        let tones = |frame: f64| -> [f64; LANES] {
            std::array::from_fn(|lane| {
                (TAU * top_hz * (1.0 - lane as f64 / 7.5) * frame / f64::from(from)).sin()
            })
        };
        let mut out = vec![[0.0; LANES]; 5003];
        let (first, count) = resampler.input_for(start, step, out.len());
        let input: Vec<Lanes> =
            (0..count as i64).map(|n| tones((first + n) as f64).map(|x| x as f32)).collect();
        resampler.read(&input, start, step, &mut out);
        let errors = out.iter().enumerate().flat_map(|(n, got)| {
            tones(start + step * n as f64)
                .into_iter()
                .zip(got)
                .map(|(ideal, got)| (ideal - f64::from(*got)).abs())
        });
        20.0 * errors.fold(0.0, f64::max).log10()
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(8))]
        #[test]
        fn tones_to_18_khz_are_read_at_any_position_with_an_error_below_110_db(
            start in -1e3..1e7f64,
            ppm in -500.0..500.0f64,
        ) {
            for (from, to) in [(48_000, 48_000), (44_100, 48_000), (48_000, 44_100), (96_000, 48_000)] {
                for ppm in [ppm, 0.0] {
                    let error = worst_error_db(from, to, start, ppm, 18_000.0);
                    prop_assert!(error < -110.0, "{from} to {to} Hz at {ppm} ppm: {error:.1} dB");
                }
            }
        }
    }
}
