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

use anyhow::{Context, Result};
use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};
use realfft::num_complex::Complex32;

use super::{Stage, System, product, shrink};
use crate::denoise::covariance::narrow;

/// ρ for each unit of λ. Their ratio is the threshold, which should suit the size of a coefficient.
const PENALTY_PER_LAMBDA: f32 = 50.0;
/// α.
const RELAXATION: f32 = 1.8;

pub(in crate::denoise) struct Admm<'a> {
    system: &'a System,
    penalty: f32,
    threshold: f32,
    inverse: Mat<Complex32>,
}

impl<'a> Admm<'a> {
    pub fn new(system: &'a System, lambda: f32) -> Result<Self> {
        let penalty = PENALTY_PER_LAMBDA * lambda;
        let mut outer = system.outer();
        (0..outer.nrows()).for_each(|row| outer[(row, row)] += f64::from(penalty));
        let factor = (outer.llt(Side::Lower).ok()).context(
            "the two channels have too little in common to be fused; check them, or raise --lambda",
        )?;
        let inverse = factor.inverse();
        let inverse =
            Mat::from_fn(outer.nrows(), outer.ncols(), |row, column| narrow(inverse[(row, column)]));
        Ok(Self { system, penalty, threshold: lambda / (2.0 * penalty), inverse })
    }

    pub fn solve(
        &self,
        observed: &Mat<Complex32>,
        state: &mut Mat<Complex32>,
        stage: Stage,
    ) -> Mat<Complex32> {
        // A following round starts from the last one's codes, and a single one has no later round to finish it.
        let iterations = match stage {
            Stage::Opening => 40,
            Stage::Following => 15,
            Stage::Single => 60,
        };
        let system = self.system;
        let mut image = system.mix(&system.sources(state));
        for _ in 0..iterations {
            let relax = |value, shrunk| value + (shrunk - value) * RELAXATION;
            let explained = system.mix(&system.sources_of_shrunk(state, self.threshold, relax));
            let residual = observed - &explained;
            let step = product(self.inverse.as_ref(), (&residual - &explained + &image).as_ref());
            system.add_adjoint(state, RELAXATION, &step);
            for frame in 0..image.ncols() {
                let changes = residual.col_as_slice(frame).iter().zip(step.col_as_slice(frame));
                for (image, (residual, step)) in image.col_as_slice_mut(frame).iter_mut().zip(changes) {
                    *image += (residual - step * self.penalty) * RELAXATION;
                }
            }
        }
        Mat::from_fn(state.nrows(), state.ncols(), |atom, frame| shrink(state[(atom, frame)], self.threshold))
    }
}
