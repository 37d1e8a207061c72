//! Numbers for each frame of a stretch, and how they are pooled over neighbouring frames.

use bytemuck::Pod;

use crate::dsp::vectorised;

/// A row of `N` values for each frame.
pub(super) type Grid<T, const N: usize> = Vec<[T; N]>;

/// Joins two grids cell by cell.
pub(super) fn zip<A: Copy, B: Copy, T, const N: usize>(
    left: &[[A; N]],
    right: &[[B; N]],
    join: impl Fn(A, B) -> T,
) -> Grid<T, N> {
    left.iter().zip(right).map(|(a, b)| std::array::from_fn(|at| join(a[at], b[at]))).collect()
}

/// The mean of the frames within `reach` that exist. `T` is made of `f32`.
pub(super) fn mean<T: Pod, const N: usize>(rows: &[[T; N]], reach: usize) -> Grid<T, N> {
    let mut sums = pooled(rows, reach, 0.0, |sum, value| sum + value);
    for (frame, row) in sums.iter_mut().enumerate() {
        let share = 1.0 / ((frame + reach + 1).min(rows.len()) - frame.saturating_sub(reach)) as f32;
        bytemuck::cast_slice_mut::<T, f32>(row).iter_mut().for_each(|sum| *sum *= share);
    }
    sums
}

/// The least of the frames within `reach`.
pub(super) fn least<const N: usize>(rows: &[[f32; N]], reach: usize) -> Grid<f32, N> {
    pooled(rows, reach, f32::INFINITY, f32::min)
}

/// Any window is the end of one block of its own length and the start of the next (van Herk, 1992).
/// Unlike a running sum, that keeps no rounding error from a loud sound that has passed.
fn pooled<T: Pod, const N: usize>(
    rows: &[[T; N]],
    reach: usize,
    neutral: f32,
    join: impl Fn(f32, f32) -> f32,
) -> Grid<T, N> {
    let (length, mut out) = (2 * reach + 1, vec![[T::zeroed(); N]; rows.len()]);
    let mut pool = vec![neutral; size_of::<[T; N]>() / size_of::<f32>()];
    let add = |pool: &mut [f32], row: &[f32]| {
        vectorised(
            #[inline(always)]
            || pool.iter_mut().zip(row).for_each(|(pool, &value)| *pool = join(*pool, value)),
        );
    };
    // The first row in the window of a frame, if it exists.
    let opening = |frame: usize| rows.get(frame.checked_sub(reach)?).map(|row| bytemuck::cast_slice(row));
    for (start, block) in (0..).step_by(length).zip(out.chunks_mut(length)) {
        pool.fill(neutral);
        for place in (0..length).rev() {
            add(&mut pool, opening(start + place).unwrap_or_default());
            if let Some(row) = block.get_mut(place) {
                row.copy_from_slice(bytemuck::cast_slice(&pool));
            }
        }
        pool.fill(neutral);
        for (place, row) in block.iter_mut().enumerate().skip(1) {
            add(&mut pool, opening(start + place + length - 1).unwrap_or_default());
            add(bytemuck::cast_slice_mut(row), &pool);
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(200))]
        #[test]
        fn pooling_gives_the_mean_and_the_least_of_each_window(
            values in prop::collection::vec(prop_oneof![Just(0f32), 0f32..1.0, 0f32..1e12], 0..40),
            reach in 0usize..25,
        ) {
            let rows: Grid<f32, 1> = values.iter().map(|&value| [value]).collect();
            let (means, leasts) = (mean(&rows, reach), least(&rows, reach));
            for frame in 0..values.len() {
                let window = &values[frame.saturating_sub(reach)..values.len().min(frame + reach + 1)];
                let wanted = window.iter().sum::<f32>() / window.len() as f32;
                prop_assert!((means[frame][0] - wanted).abs() <= 1e-5 * wanted);
                prop_assert_eq!(leasts[frame][0], window.iter().copied().fold(f32::INFINITY, f32::min));
            }
        }
    }
}
