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
//! leaves `M z`, which is sparse, and `Mᴴ w`.
//!
//! Only about one atom in seven is in use, and the others matter only once they near the threshold. So
//! a *run* of iterations follows a shortlist, and keeps `q` as `s + Mᴴ p`:
//!
//! ```text
//! s ← s + α (z - s)        p ← p + α (w - p)
//! ```
//!
//! Off the list `s` merely decays, and one dense product at the end of the run brings every atom up to date.
//!
//! A small ρ finds the right atoms quickly, and a large one settles their sizes quickly. So ρ climbs a
//! ladder, which takes fewer iterations than a fixed ρ.

use anyhow::{Context, Result};
use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side, unzip, zip};
use realfft::num_complex::Complex32;

use super::shortlist::Shortlist;
use super::{Round, System, product, shrink};
use crate::denoise::covariance::narrow;
use crate::dsp::vectorised;

/// ρ for each unit of λ, and the lengths of the runs at that ρ. The rounds share the ladder out among them.
/// The first rung is long, since rough codes would lead the transfer function astray.
const LADDER: [(f32, &[i32]); 5] =
    [(35.0, &[1, 1, 1, 2, 3, 4, 4, 4]), (55.0, &[3, 4]), (80.0, &[3, 4]), (120.0, &[3, 4]), (180.0, &[4, 4])];
/// The ladder suits so many atoms. Fewer settle more slowly, but cost less, so their runs are repeated.
const FULL_ATOMS: usize = 3000;
const MOST_REPEATS: usize = 3;
/// α.
const RELAXATION: f32 = 1.9;
/// An atom is shortlisted from this share of the threshold.
const NEAR: f32 = 0.9;
/// Between rungs, the state is kept as it would be for this threshold.
const RESTING_THRESHOLD: f32 = 0.01;

struct Rung {
    penalty: f32,
    threshold: f32,
    runs: &'static [i32],
    inverse: Mat<Complex32>,
}

pub(in crate::denoise) struct Admm<'a> {
    system: &'a System,
    rungs: Vec<Rung>,
}

impl<'a> Admm<'a> {
    pub fn new(system: &'a System, lambda: f32, round: Round) -> Result<Self> {
        let rung = |&(ratio, runs): &(f32, &'static [i32])| {
            let (penalty, mut outer) = (ratio * lambda, system.outer());
            (0..outer.nrows()).for_each(|row| outer[(row, row)] += f64::from(penalty));
            let factor = (outer.llt(Side::Lower).ok()).context(
                "the two channels have too little in common to be fused; check them, or raise --lambda",
            )?;
            let inverse = factor.inverse();
            let inverse =
                Mat::from_fn(outer.nrows(), outer.ncols(), |row, column| narrow(inverse[(row, column)]));
            Ok(Rung { penalty, threshold: 0.5 / ratio, runs, inverse })
        };
        let [first, end] = [round.index, round.index + 1].map(|index| index * LADDER.len() / round.count);
        Ok(Self { system, rungs: LADDER[first..end.max(first + 1)].iter().map(rung).collect::<Result<_>>()? })
    }

    pub fn solve(&self, observed: &Mat<Complex32>, state: &mut Mat<Complex32>) -> Mat<Complex32> {
        let repeats = (FULL_ATOMS / self.system.atoms().max(1)).clamp(1, MOST_REPEATS);
        for rung in &self.rungs {
            change_threshold(state, RESTING_THRESHOLD, rung.threshold);
            let mut image = self.system.mix(&self.system.sources(state));
            for &length in std::iter::repeat_n(rung.runs, repeats).flatten() {
                self.run(rung, length, observed, state, &mut image);
            }
            change_threshold(state, rung.threshold, RESTING_THRESHOLD);
        }
        let mut codes = state.clone();
        change_each(&mut codes, |value| shrink(value, RESTING_THRESHOLD));
        codes
    }

    /// `image` is `M state`, before and after.
    fn run(
        &self,
        rung: &Rung,
        length: i32,
        observed: &Mat<Complex32>,
        state: &mut Mat<Complex32>,
        image: &mut Mat<Complex32>,
    ) {
        let mut shortlist = Shortlist::of(self.system, state, NEAR * rung.threshold, rung.threshold);
        let mut pending = Mat::zeros(observed.nrows(), observed.ncols());
        for iteration in 0..length {
            if iteration > 0 {
                shortlist.recode(&pending);
            }
            let explained = self.system.mix(&shortlist.sources());
            let residual = observed - &explained;
            let step = product(rung.inverse.as_ref(), (&residual - &explained + &*image).as_ref());
            shortlist.relax(RELAXATION);
            zip!(&mut *image, &mut pending, &residual, &step).for_each(
                |unzip!(image, pending, residual, step)| {
                    *image += (*residual - *step * rung.penalty) * RELAXATION;
                    *pending += (*step - *pending) * RELAXATION;
                },
            );
        }
        let decay = (1.0 - RELAXATION).powi(length);
        change_each(state, |value| value * decay);
        shortlist.store(state);
        self.system.add_adjoint(state, 1.0, &pending);
    }
}

/// The state less the code is the dual variable over ρ, so it scales with the threshold.
fn change_threshold(state: &mut Mat<Complex32>, from: f32, to: f32) {
    change_each(state, |value| {
        let code = shrink(value, from);
        code + (value - code) * (to / from)
    });
}

fn change_each(matrix: &mut Mat<Complex32>, change: impl Fn(Complex32) -> Complex32) {
    for frame in 0..matrix.ncols() {
        let values = matrix.col_as_slice_mut(frame);
        vectorised(
            #[inline(always)]
            || values.iter_mut().for_each(|value| *value = change(*value)),
        );
    }
}
