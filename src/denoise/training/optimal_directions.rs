//! The method of optimal directions (Engan, Aase and Husøy, 2000): sparse coding alternates with
//! the least-squares dictionary for those codes.

use anyhow::{Context, Result};
use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use realfft::num_complex::{Complex32, Complex64};

use super::active_set::{Code, improve};
use super::{Fit, Training};
use crate::denoise::covariance::{narrow, widen};
use crate::denoise::sparse::{add_scaled, product};
use crate::denoise::spectrum::{duration_of, energy};
use crate::progress::Progress;

/// The weight of sparsity, for examples with a mean energy of 1.
const LAMBDA: f32 = 0.1;
/// A share of the mean diagonal, which keeps the normal equations solvable.
const RIDGE: f64 = 1e-6;
const BATCH_EXAMPLES: usize = 128;

/// A dictionary for the columns of `examples`, with no more atoms than there are of those.
pub(super) fn learn(
    name: &'static str,
    examples: &Mat<Complex32>,
    training: &Training,
    random: &mut ChaCha8Rng,
    progress: &dyn Progress,
) -> Result<(Mat<Complex32>, Fit)> {
    let count = examples.ncols();
    let first = rand::seq::index::sample(random, count, training.atoms.min(count)).into_vec();
    let mut atoms = Mat::from_fn(examples.nrows(), first.len(), |bin, atom| examples[(bin, first[atom])]);
    (0..first.len()).for_each(|atom| _ = normalise(atoms.col_as_slice_mut(atom)));

    let (mut codes, mut objectives) = (vec![Code::new(); count], Vec::new());
    for _ in 0..training.rounds {
        objectives.push(code_all(examples, &atoms, &mut codes, progress) / count as f64);
        atoms = best_atoms(examples, &codes, atoms.ncols())?;
        let mut norms = Vec::new();
        for atom in 0..atoms.ncols() {
            let atom = atoms.col_as_slice_mut(atom);
            norms.push(normalise(atom));
            if energy(atom) == 0.0 {
                atom.copy_from_slice(examples.col_as_slice(random.random_range(0..count)));
                normalise(atom);
            }
        }
        // The codes then describe the same sound as before, and are a warm start for the next round.
        codes.iter_mut().flatten().for_each(|(atom, value)| *value *= norms[*atom]);
    }
    let active_atoms = codes.iter().map(Vec::len).sum::<usize>() as f64 / count as f64;
    Ok((atoms, Fit { name, atoms: first.len(), examples_s: duration_of(count), active_atoms, objectives }))
}

/// Returns the norm that the atom had. One that had next to none is left at zero.
fn normalise(atom: &mut [Complex32]) -> f32 {
    let norm = energy(atom).sqrt() as f32;
    let scale = if norm > f32::EPSILON { norm.recip() } else { 0.0 };
    atom.iter_mut().for_each(|value| *value *= scale);
    norm
}

/// Returns the objective, summed over the examples.
fn code_all(
    examples: &Mat<Complex32>,
    atoms: &Mat<Complex32>,
    codes: &mut [Code],
    progress: &dyn Progress,
) -> f64 {
    let adjoint = atoms.adjoint().to_owned();
    let gram = &adjoint * atoms;
    let code_batch = |(batch, codes): (usize, &mut [Code])| {
        let first = batch * BATCH_EXAMPLES;
        let matches = product(adjoint.as_ref(), examples.subcols(first, codes.len()));
        progress.advance(codes.len() as u64);
        let cost = |(index, code)| {
            energy(examples.col_as_slice(first + index))
                + improve(code, &gram, matches.col_as_slice(index), LAMBDA)
        };
        codes.iter_mut().enumerate().map(cost).sum::<f64>()
    };
    // Summed in order, so that the result does not depend on the threads.
    codes.par_chunks_mut(BATCH_EXAMPLES).enumerate().map(code_batch).collect::<Vec<_>>().iter().sum()
}

/// `X Cᴴ (C Cᴴ + r I)⁻¹`. An atom that no code uses comes out as zero.
fn best_atoms(examples: &Mat<Complex32>, codes: &[Code], count: usize) -> Result<Mat<Complex32>> {
    let mut usage = Mat::<Complex64>::zeros(count, count);
    let mut targets = Mat::<Complex32>::zeros(examples.nrows(), count);
    for (index, code) in codes.iter().enumerate() {
        for &(atom, value) in code {
            add_scaled(targets.col_as_slice_mut(atom), value.conj(), examples.col_as_slice(index));
            let column = usage.col_as_slice_mut(atom);
            for &(other, other_value) in code.iter().filter(|other| other.0 >= atom) {
                column[other] += widen(other_value) * widen(value).conj();
            }
        }
    }
    let ridge = RIDGE * (0..count).map(|atom| usage[(atom, atom)].re).sum::<f64>() / count as f64;
    (0..count).for_each(|atom| usage[(atom, atom)] += ridge);
    let factor =
        usage.llt(Side::Lower).ok().context("nothing can be learned from this sound; give more of it")?;
    let adjoint =
        factor.solve(Mat::from_fn(count, examples.nrows(), |atom, bin| widen(targets[(bin, atom)].conj())));
    Ok(Mat::from_fn(examples.nrows(), count, |bin, atom| narrow(adjoint[(atom, bin)].conj())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::denoise::sparse::{Coder, Round, Solver, System};
    use crate::denoise::{Pair, PairFile};
    use crate::progress::Silent;
    use crate::units::Channel;
    use rand::SeedableRng;

    /// Sixteen hidden atoms, and examples that each mix two of them.
    fn hidden(random: &mut ChaCha8Rng) -> (Mat<Complex32>, Mat<Complex32>) {
        let mut atoms = Mat::from_fn(24, 16, |_, _| Complex32::cis(random.random_range(0.0..7.0)));
        (0..16).for_each(|atom| _ = normalise(atoms.col_as_slice_mut(atom)));
        let mut codes = Mat::zeros(16, 600);
        for example in (0..600).chain(0..600) {
            codes[(random.random_range(0..16), example)] =
                Complex32::from_polar(0.7, random.random_range(0.0..7.0));
        }
        let examples = &atoms * codes;
        (atoms, examples)
    }

    #[test]
    fn training_recovers_the_atoms_that_made_the_examples() {
        let random = &mut ChaCha8Rng::seed_from_u64(1);
        let (truth, examples) = hidden(random);
        let channels = Pair { acoustic: Channel::from_index(0), contact: Channel::from_index(1) };
        let noise = PairFile { path: "unused".into(), channels };
        let training = Training { speech: Vec::new(), noise, atoms: 20, rounds: 40, seed: 0 };
        let (atoms, fit) = learn("test", &examples, &training, random, &Silent).unwrap();
        let likeness = atoms.adjoint().to_owned() * truth;
        let found =
            (0..16).filter(|&atom| likeness.col_as_slice(atom).iter().any(|value| value.norm() > 0.98));
        assert_eq!(found.count(), 16);
        assert!(fit.objectives[39] < 0.7 * fit.objectives[0], "{:?}", fit.objectives);
    }

    #[test]
    fn the_active_set_comes_within_half_a_percent_of_the_published_solver() {
        let random = &mut ChaCha8Rng::seed_from_u64(2);
        let pool = hidden(random).1;
        let mut atoms = pool.subcols(0, 100).to_owned();
        (0..100).for_each(|atom| _ = normalise(atoms.col_as_slice_mut(atom)));
        let examples = pool.subcols(100, 20).to_owned();
        let reached = code_all(&examples, &atoms, &mut vec![Code::new(); 20], &Silent);

        let system = System::new(&atoms, &[(1.0, &Mat::zeros(24, 1))]);
        let coder = Coder::new(Solver::Proximal, &system, LAMBDA, Round::ONLY).unwrap();
        let codes = coder.solve(&examples, &mut Mat::zeros(101, 20));
        let published = system.objective(&examples, &codes, LAMBDA);
        assert!((reached / published - 1.0).abs() < 0.005, "{reached} against {published}");
    }
}
