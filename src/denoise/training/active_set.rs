//! Sparse coding for training, where a code has a few dozen atoms out of a thousand.
//!
//! Coordinate descent runs over the active atoms only. The atoms that most want to join are then
//! let in, until none does. Everything is done on the dictionary's Gram matrix, so a frame costs
//! little more than one product with the dictionary, where ADMM would take dozens.

use faer::Mat;
use realfft::num_complex::Complex32;

use crate::denoise::sparse::{add_scaled, shrink};

const MAX_ADMISSIONS: usize = 30;
const ADMITTED_AT_ONCE: usize = 12;
const MAX_SWEEPS: usize = 20;
/// A share of the threshold: changes and violations below it are not worth pursuing.
const TOLERANCE: f32 = 0.02;

/// The atoms in use, each with its coefficient.
pub(super) type Code = Vec<(usize, Complex32)>;

/// Takes `code` from where it is to the minimum of `|x - D c|² + λ Σ|c|`, for atoms of unit norm,
/// given `gram = Dᴴ D` and `matches = Dᴴ x`. Returns that minimum less `|x|²`.
pub(super) fn improve(code: &mut Code, gram: &Mat<Complex32>, matches: &[Complex32], lambda: f32) -> f64 {
    let threshold = 0.5 * lambda;
    let mut pulls = matches.to_vec();
    for admission in 0..=MAX_ADMISSIONS {
        descend(code, gram, matches, threshold);
        pulls.copy_from_slice(matches);
        for &(atom, value) in code.iter() {
            add_scaled(&mut pulls, -value, gram.col_as_slice(atom));
        }
        if admission == MAX_ADMISSIONS || !admit(code, &pulls, threshold) {
            break;
        }
    }
    let cost = |&(atom, value): &(usize, Complex32)| {
        f64::from(lambda * value.norm() - (value.conj() * (matches[atom] + pulls[atom])).re)
    };
    code.iter().map(cost).sum()
}

/// Adds the unused atoms that match the residual best, and returns whether there were any.
fn admit(code: &mut Code, pulls: &[Complex32], threshold: f32) -> bool {
    let bar = (threshold * (1.0 + TOLERANCE)).powi(2);
    let mut waiting: Vec<_> =
        pulls.iter().map(|pull| pull.norm_sqr()).enumerate().filter(|one| one.1 > bar).collect();
    waiting.retain(|one| code.iter().all(|used| used.0 != one.0));
    let strongest_first = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1);
    if waiting.len() > ADMITTED_AT_ONCE {
        waiting.select_nth_unstable_by(ADMITTED_AT_ONCE, strongest_first);
        waiting.truncate(ADMITTED_AT_ONCE);
    }
    waiting.sort_by(strongest_first);
    code.extend(waiting.iter().map(|one| (one.0, Complex32::ZERO)));
    !waiting.is_empty()
}

fn descend(code: &mut Code, gram: &Mat<Complex32>, matches: &[Complex32], threshold: f32) {
    let size = code.len();
    let mut among = Vec::with_capacity(size * size);
    for &(atom, _) in code.iter() {
        let column = gram.col_as_slice(atom);
        among.extend(code.iter().map(|other| column[other.0]));
    }
    let mut pulls: Vec<_> = code.iter().map(|used| matches[used.0]).collect();
    for (index, used) in code.iter().enumerate() {
        add_scaled(&mut pulls, -used.1, &among[index * size..][..size]);
    }
    for _ in 0..MAX_SWEEPS {
        let mut largest = 0.0f32;
        for (index, (_, value)) in code.iter_mut().enumerate() {
            let next = shrink(*value + pulls[index], threshold);
            let change = std::mem::replace(value, next) - next;
            if change != Complex32::ZERO {
                add_scaled(&mut pulls, change, &among[index * size..][..size]);
                largest = largest.max(change.norm_sqr());
            }
        }
        if largest < (TOLERANCE * threshold).powi(2) {
            break;
        }
    }
    code.retain(|used| used.1 != Complex32::ZERO);
}
