//! Accelerated proximal gradient (FISTA; Beck and Teboulle, 2009): the published solver, and the
//! reference that the fast one is held to.

use faer::Mat;
use realfft::num_complex::Complex32;

use super::{System, product, shrink};
use crate::denoise::covariance::narrow;
use crate::denoise::spectrum::energy;

const ITERATIONS: usize = 1000;
const POWER_ITERATIONS: usize = 200;
/// The power method approaches the largest eigenvalue from below, and too long a step diverges.
const EIGENVALUE_MARGIN: f32 = 1.01;

pub(in crate::denoise) struct Proximal<'a> {
    system: &'a System,
    step: f32,
    lambda: f32,
}

impl<'a> Proximal<'a> {
    pub fn new(system: &'a System, lambda: f32) -> Self {
        Self { system, step: 1.0 / (EIGENVALUE_MARGIN * largest_eigenvalue(system)), lambda }
    }

    pub fn solve(&self, observed: &Mat<Complex32>, codes: &mut Mat<Complex32>) -> Mat<Complex32> {
        let (mut ahead, mut pace) = (codes.clone(), 1.0f32);
        let threshold = 0.5 * self.lambda * self.step;
        for _ in 0..ITERATIONS {
            let residual = observed - self.system.mix(&self.system.sources(&ahead));
            self.system.add_adjoint(&mut ahead, self.step, &residual);
            let next_pace = 0.5 + (0.25 + pace * pace).sqrt();
            let momentum = (pace - 1.0) / next_pace;
            for frame in 0..codes.ncols() {
                for (code, ahead) in
                    codes.col_as_slice_mut(frame).iter_mut().zip(ahead.col_as_slice_mut(frame))
                {
                    let next = shrink(*ahead, threshold);
                    (*ahead, *code) = (next + (next - *code) * momentum, next);
                }
            }
            pace = next_pace;
        }
        codes.clone()
    }
}

/// Of `M Mᴴ`.
fn largest_eigenvalue(system: &System) -> f32 {
    let outer = system.outer();
    let outer = Mat::from_fn(outer.nrows(), outer.ncols(), |row, column| narrow(outer[(row, column)]));
    let mut vector = Mat::from_fn(outer.nrows(), 1, |row, _| Complex32::cis((row * row) as f32));
    let mut length = 0.0;
    for _ in 0..POWER_ITERATIONS {
        vector = product(outer.as_ref(), vector.as_ref());
        length = (energy(vector.col_as_slice(0)).sqrt() as f32).max(f32::EPSILON);
        vector.col_as_slice_mut(0).iter_mut().for_each(|value| *value /= length);
    }
    length
}
