//! Statistics over a window that moves along a track of frames. A `reach` counts frames to either
//! side, and at the ends of the track the window holds what there is.

/// `operation` on the two values of each frame.
pub fn combined(a: &[f32], b: &[f32], operation: impl Fn(f32, f32) -> f32) -> Vec<f32> {
    a.iter().zip(b).map(|(&a, &b)| operation(a, b)).collect()
}

pub fn less(a: &[f32], b: &[f32]) -> Vec<f32> {
    combined(a, b, |a, b| a - b)
}

pub fn times(a: &[f32], b: &[f32]) -> Vec<f32> {
    combined(a, b, |a, b| a * b)
}

/// The value so many frames later, or earlier if `by` is negative.
pub fn shifted(track: &[f32], by: isize) -> Vec<f32> {
    let (length, steps) = (track.len(), by.unsigned_abs().min(track.len()));
    if by < 0 {
        [&vec![track[0]; steps], &track[..length - steps]].concat()
    } else {
        [&track[steps..], &vec![track[length - 1]; steps]].concat()
    }
}

/// The rise from `reach` frames before to as many after.
pub fn change(track: &[f32], reach: isize) -> Vec<f32> {
    less(&shifted(track, reach), &shifted(track, -reach))
}

pub fn mean(track: &[f32], reach: usize) -> Vec<f32> {
    // Running totals in double precision, which go on unchanged for `reach` frames past each end.
    let (mut totals, mut total) = (vec![0.0; reach + 1], 0.0);
    totals.extend(track.iter().map(|&value| {
        total += f64::from(value);
        total
    }));
    totals.resize(track.len() + 2 * reach + 1, total);
    let (length, side) = (track.len() as i32, reach as i32);
    (totals[2 * reach + 1..].iter().zip(&totals).zip(0..length))
        .map(|((end, start), at)| {
            (end - start) as f32 / ((at + side + 1).min(length) - (at - side).max(0)) as f32
        })
        .collect()
}

/// The standard deviation.
pub fn spread(track: &[f32], reach: usize) -> Vec<f32> {
    let length = track.len();
    let (mut totals, mut total) = (vec![[0.0; 2]], [0.0; 2]);
    totals.extend(track.iter().map(|&value| {
        total = [total[0] + f64::from(value), total[1] + f64::from(value).powi(2)];
        total
    }));
    let around = |at: usize| {
        let (start, end) = (at.saturating_sub(reach), length.min(at + reach + 1));
        let [sum, squares] = [0, 1].map(|power| totals[end][power] - totals[start][power]);
        let count = (end - start) as f64;
        ((squares * count - sum * sum).max(0.0) as f32).sqrt() / count as f32
    };
    (0..length).map(around).collect()
}

pub fn least(track: &[f32], reach: usize) -> Vec<f32> {
    extreme(track, reach, |a, b| if a < b { a } else { b })
}

pub fn most(track: &[f32], reach: usize) -> Vec<f32> {
    extreme(track, reach, |a, b| if a > b { a } else { b })
}

/// Each pass doubles the width that a value stands for.
fn extreme(track: &[f32], reach: usize, choose: impl Fn(f32, f32) -> f32 + Copy) -> Vec<f32> {
    let mut values = [&vec![track[0]; reach], track, &vec![track[track.len() - 1]; reach]].concat();
    let mut width = 1;
    while width < 2 * reach + 1 {
        let step = width.min(2 * reach + 1 - width);
        values = combined(&values, &values[step..], choose);
        width += step;
    }
    values
}

/// The correlation of two tracks that swing about zero.
pub fn likeness(a: &[f32], b: &[f32], reach: usize) -> Vec<f32> {
    let energies = times(&mean(&times(a, a), reach), &mean(&times(b, b), reach));
    combined(&mean(&times(a, b), reach), &energies, |product, energy| product / (energy.abs() + 1e-4).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(200))]
        #[test]
        fn each_statistic_is_that_of_the_frames_within_reach(
            track in prop::collection::vec(-90f32..20.0, 1..60),
            reach in 0usize..40,
        ) {
            let got = [mean, spread, least, most].map(|statistic| statistic(&track, reach));
            for at in 0..track.len() {
                let window = &track[at.saturating_sub(reach)..track.len().min(at + reach + 1)];
                let average = window.iter().sum::<f32>() / window.len() as f32;
                let variance = window.iter().map(|x| (x - average).powi(2)).sum::<f32>() / window.len() as f32;
                let ends = [f32::min, f32::max].map(|end| window.iter().copied().reduce(end).unwrap());
                for (got, wanted) in got.iter().zip([average, variance.sqrt(), ends[0], ends[1]]) {
                    prop_assert!((got[at] - wanted).abs() < 1e-3);
                }
                prop_assert_eq!(shifted(&track, -(reach as isize))[at], window[0]);
                prop_assert_eq!(shifted(&track, reach as isize)[at], window[window.len() - 1]);
            }
        }
    }
}
