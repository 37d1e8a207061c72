//! Complex sparse coding: for each frame `y`, the code `c` that minimises `|y - M c|² + λ Σ|c|`.

mod admm;
mod proximal;
mod system;
#[cfg(test)]
mod tests;

use anyhow::Result;
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use pulp::{Arch, Simd, WithSimd};
use realfft::num_complex::Complex32;

use admm::Admm;
use proximal::Proximal;
pub(super) use system::System;

/// How the sparse codes are found. Both approach the same minimum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Solver {
    /// The alternating direction method of multipliers
    Admm,
    /// Accelerated proximal gradient, 1000 iterations a round, as published; very slow
    Proximal,
}

/// How much work a call of [`Coder::solve`] has before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stage {
    /// The first of several rounds.
    Opening,
    /// The system has changed a little since the state was left.
    Following,
    /// The only round.
    Single,
}

/// A solver that is ready for one system.
pub(super) enum Coder<'a> {
    Admm(Admm<'a>),
    Proximal(Proximal<'a>),
}

impl<'a> Coder<'a> {
    pub fn new(solver: Solver, system: &'a System, lambda: f32) -> Result<Self> {
        Ok(match solver {
            Solver::Admm => Self::Admm(Admm::new(system, lambda)?),
            Solver::Proximal => Self::Proximal(Proximal::new(system, lambda)),
        })
    }

    /// The codes of the columns of `observed`. `state` starts as zeros, of the codes' shape, and
    /// lets a later call go on from here.
    pub fn solve(
        &self,
        observed: &Mat<Complex32>,
        state: &mut Mat<Complex32>,
        stage: Stage,
    ) -> Mat<Complex32> {
        match self {
            Self::Admm(admm) => admm.solve(observed, state, stage),
            Self::Proximal(proximal) => proximal.solve(observed, state),
        }
    }
}

/// Shortens `value` by `threshold`, or to nothing. The phase stays.
#[inline]
pub(super) fn shrink(value: Complex32, threshold: f32) -> Complex32 {
    let power = value.norm_sqr();
    if power > threshold * threshold { value * (1.0 - threshold / power.sqrt()) } else { Complex32::ZERO }
}

/// `sum += scale × left × right`, on one thread: callers share out the frames instead.
pub(super) fn add_product(
    sum: MatMut<Complex32>,
    scale: f32,
    left: MatRef<Complex32>,
    right: MatRef<Complex32>,
) {
    matmul(sum, Accum::Add, left, right, Complex32::from(scale), Par::Seq);
}

/// `left × right`, on one thread.
pub(super) fn product(left: MatRef<Complex32>, right: MatRef<Complex32>) -> Mat<Complex32> {
    let mut result = Mat::zeros(left.nrows(), right.ncols());
    add_product(result.as_mut(), 1.0, left, right);
    result
}

/// `sum += scale × values`, with the widest vector instructions that the processor has.
pub(super) fn add_scaled(sum: &mut [Complex32], scale: Complex32, values: &[Complex32]) {
    struct Kernel<'a>(&'a mut [Complex32], Complex32, &'a [Complex32]);

    impl WithSimd for Kernel<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let ((sums, last_sums), (values, last_values)) =
                (S::as_mut_simd_c32s(self.0), S::as_simd_c32s(self.2));
            let scale = simd.splat_c32s(self.1);
            for (sum, &value) in sums.iter_mut().zip(values) {
                *sum = simd.mul_add_c32s(scale, value, *sum);
            }
            for (sum, value) in last_sums.iter_mut().zip(last_values) {
                *sum += self.1 * value;
            }
        }
    }

    Arch::new().dispatch(Kernel(sum, scale, values));
}
