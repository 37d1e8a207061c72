//! Complex sparse coding: for each frame `y`, the code `c` that minimises `|y - M c|² + λ Σ|c|`.

mod admm;
mod kernels;
mod proximal;
mod shortlist;
mod system;
#[cfg(test)]
mod tests;

use anyhow::Result;
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use realfft::num_complex::Complex32;

use admm::Admm;
pub(super) use kernels::add_scaled;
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

/// One of several codings of the same frames, between which the system changes a little.
#[derive(Clone, Copy, Debug)]
pub(super) struct Round {
    /// From 0.
    pub index: usize,
    pub count: usize,
}

impl Round {
    pub const ONLY: Self = Self { index: 0, count: 1 };
}

/// A solver that is ready for one system.
pub(super) enum Coder<'a> {
    Admm(Admm<'a>),
    Proximal(Proximal<'a>),
}

impl<'a> Coder<'a> {
    pub fn new(solver: Solver, system: &'a System, lambda: f32, round: Round) -> Result<Self> {
        Ok(match solver {
            Solver::Admm => Self::Admm(Admm::new(system, lambda, round)?),
            Solver::Proximal => Self::Proximal(Proximal::new(system, lambda)),
        })
    }

    /// The codes of the columns of `observed`. `state` starts as zeros, of the codes' shape, and
    /// lets a later call go on from here.
    pub fn solve(&self, observed: &Mat<Complex32>, state: &mut Mat<Complex32>) -> Mat<Complex32> {
        match self {
            Self::Admm(admm) => admm.solve(observed, state),
            Self::Proximal(proximal) => proximal.solve(observed, state),
        }
    }
}

/// Shortens `value` by `threshold`, or to nothing. The phase stays.
#[inline(always)]
pub(super) fn shrink(value: Complex32, threshold: f32) -> Complex32 {
    // With no branch, a loop over this is vectorised.
    let kept = 1.0 - threshold / value.norm_sqr().sqrt();
    value * if kept > 0.0 { kept } else { 0.0 }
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
