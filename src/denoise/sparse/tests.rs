//! The solvers against each other, and against the conditions that a minimum must meet.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::denoise::spectrum::energy;

const BINS: usize = 40;
const LAMBDA: f32 = 0.002;

/// Columns of unit norm whose power falls with frequency, as that of speech and wind does. That
/// is what makes the problem badly conditioned.
fn sloping(random: &mut ChaCha8Rng, columns: usize, slope: f32) -> Mat<Complex32> {
    let mut value = || Complex32::new(random.random_range(-1.0..1.0), random.random_range(-1.0..1.0));
    let mut matrix = Mat::from_fn(BINS, columns, |bin, _| value() * (1.0 + bin as f32).powf(-slope));
    for column in 0..columns {
        let norm = energy(matrix.col_as_slice(column)).sqrt() as f32;
        matrix.col_as_slice_mut(column).iter_mut().for_each(|value| *value /= norm);
    }
    matrix
}

fn problem(seed: u64) -> (System, Mat<Complex32>) {
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let noises = [sloping(random, 140, 1.5), sloping(random, 150, 0.5)];
    let mut system = System::new(&sloping(random, 160, 1.0), &[(0.63, &noises[0]), (0.77, &noises[1])]);
    system.transfers[1] =
        (0..BINS).map(|bin| Complex32::from_polar(6.0 / (1.0 + bin as f32), bin as f32)).collect();
    let heard = [sloping(random, 6, 1.0), sloping(random, 6, 1.0)];
    let observed = system.observe(6, |frame, microphone, bin| heard[microphone][(bin, frame)]);
    (system, observed)
}

fn solve(solver: Solver, system: &System, observed: &Mat<Complex32>, count: usize) -> Mat<Complex32> {
    let mut state = Mat::zeros(system.atoms(), observed.ncols());
    let round = |index| {
        Coder::new(solver, system, LAMBDA, Round { index, count }).unwrap().solve(observed, &mut state)
    };
    (0..count).map(round).reduce(|_, last| last).unwrap()
}

#[test]
fn admm_reaches_the_objective_of_the_published_solver() {
    for seed in 0..3 {
        let (system, observed) = problem(seed);
        let objective = |solver| system.objective(&observed, &solve(solver, &system, &observed, 1), LAMBDA);
        let (fast, published) = (objective(Solver::Admm), objective(Solver::Proximal));
        assert!(fast <= published, "seed {seed}: {fast} against {published}");
    }
}

#[test]
fn admm_settles_where_no_coefficient_can_do_better() {
    let (system, observed) = problem(7);
    let codes = solve(Solver::Admm, &system, &observed, 150);
    let mut pull = Mat::zeros(codes.nrows(), codes.ncols());
    system.add_adjoint(&mut pull, 2.0 / LAMBDA, &(&observed - system.mix(&system.sources(&codes))));
    for (&code, &pull) in codes.col_as_slice(0).iter().zip(pull.col_as_slice(0)) {
        let excess =
            if code == Complex32::ZERO { pull.norm() - 1.0 } else { (pull - code / code.norm()).norm() };
        assert!(excess < 0.05, "{code} is pulled by {pull}");
    }
}

#[test]
fn the_sparse_product_is_the_dense_one() {
    let (system, observed) = problem(3);
    let codes = solve(Solver::Admm, &system, &observed, 2);
    assert!((system.sources_of_sparse(&codes) - system.sources(&codes)).norm_max() < 1e-5);
}

#[test]
fn shrinking_acts_on_the_modulus() {
    assert!((shrink(Complex32::new(3.0, -4.0), 2.5) - Complex32::new(1.5, -2.0)).norm() < 1e-6);
    assert_eq!(shrink(Complex32::ZERO, 0.0), Complex32::ZERO);
}
