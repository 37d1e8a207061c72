//! Over-relaxed ADMM (Boyd and others, 2011), in its Douglas-Rachford form.
//!
//! The state is one matrix `q`, whose shrunk self `z` is the code. An iteration is
//!
//! ```text
//! w = (M Mᴴ + ρ I)⁻¹ (y - M (2 z - q))
//! q ← q + α (z - q + Mᴴ w)
//! ```
//!
//! Since `M Mᴴ w = y - M (2 z - q) - ρ w`, the image `M q` follows along without a product. That
//! leaves `M z`, which is sparse, and the dense `Mᴴ w`.
//!
//! A small ρ finds the right atoms quickly, and a large one settles their sizes quickly. So ρ climbs a
//! ladder, which takes fewer iterations than a fixed ρ.

use anyhow::{Context, Result};
use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};
use realfft::num_complex::Complex32;

use super::{Round, System, product, shrink};
use crate::denoise::covariance::narrow;
use crate::dsp::vectorised;

/// ρ for each unit of λ, and the iterations at that ρ. The rounds share the ladder out among them.
const LADDER: [(f32, usize); 5] = [(30.0, 16), (50.0, 12), (70.0, 12), (100.0, 12), (150.0, 12)];
/// α.
const RELAXATION: f32 = 1.8;
/// Between rungs, the state is kept as it would be for this threshold.
const RESTING_THRESHOLD: f32 = 0.01;

struct Rung {
    penalty: f32,
    threshold: f32,
    iterations: usize,
    inverse: Mat<Complex32>,
}

pub(in crate::denoise) struct Admm<'a> {
    system: &'a System,
    rungs: Vec<Rung>,
}

impl<'a> Admm<'a> {
    pub fn new(system: &'a System, lambda: f32, round: Round) -> Result<Self> {
        let rung = |&(ratio, iterations): &(f32, usize)| {
            let (penalty, mut outer) = (ratio * lambda, system.outer());
            (0..outer.nrows()).for_each(|row| outer[(row, row)] += f64::from(penalty));
            let factor = (outer.llt(Side::Lower).ok()).context(
                "the two channels have too little in common to be fused; check them, or raise --lambda",
            )?;
            let inverse = factor.inverse();
            let inverse =
                Mat::from_fn(outer.nrows(), outer.ncols(), |row, column| narrow(inverse[(row, column)]));
            Ok(Rung { penalty, threshold: 0.5 / ratio, iterations, inverse })
        };
        let [first, end] = [round.index, round.index + 1].map(|index| index * LADDER.len() / round.count);
        Ok(Self { system, rungs: LADDER[first..end.max(first + 1)].iter().map(rung).collect::<Result<_>>()? })
    }

    pub fn solve(&self, observed: &Mat<Complex32>, state: &mut Mat<Complex32>) -> Mat<Complex32> {
        let (system, mut codes) = (self.system, Mat::zeros(state.nrows(), state.ncols()));
        for &Rung { penalty, threshold, iterations, ref inverse } in &self.rungs {
            // The state less the code is the dual variable over ρ, so it scales with the threshold.
            split(state, &mut codes, RESTING_THRESHOLD, threshold / RESTING_THRESHOLD);
            let mut image = system.mix(&system.sources(state));
            for _ in 0..iterations {
                split(state, &mut codes, threshold, 1.0 - RELAXATION);
                let explained = system.mix(&system.sources_of_sparse(&codes));
                let residual = observed - &explained;
                let step = product(inverse.as_ref(), (&residual - &explained + &image).as_ref());
                system.add_adjoint(state, RELAXATION, &step);
                for frame in 0..image.ncols() {
                    let changes = residual.col_as_slice(frame).iter().zip(step.col_as_slice(frame));
                    for (image, (residual, step)) in image.col_as_slice_mut(frame).iter_mut().zip(changes) {
                        *image += (residual - step * penalty) * RELAXATION;
                    }
                }
            }
            split(state, &mut codes, threshold, RESTING_THRESHOLD / threshold);
        }
        codes
    }
}

/// Puts the shrunk `state` into `codes`, and multiplies what the state has beyond them by `factor`.
fn split(state: &mut Mat<Complex32>, codes: &mut Mat<Complex32>, threshold: f32, factor: f32) {
    for frame in 0..state.ncols() {
        let (values, codes) = (state.col_as_slice_mut(frame), codes.col_as_slice_mut(frame));
        vectorised(
            #[inline(always)]
            move || {
                for (value, code) in values.iter_mut().zip(codes) {
                    let shrunk = shrink(*value, threshold);
                    (*value, *code) = (shrunk + (*value - shrunk) * factor, shrunk);
                }
            },
        );
    }
}
