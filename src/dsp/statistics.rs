//! Summaries of a set of numbers.

/// The value that the `share` of `values` (0 to 1) lie below; none if there are no values.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let rank = share.clamp(0.0, 1.0) * values.len().checked_sub(1)? as f64;
    let (_, &mut below, rest) = values.select_nth_unstable_by(rank as usize, f64::total_cmp);
    let above = rest.iter().copied().min_by(f64::total_cmp).unwrap_or(below);
    Some(if rank.fract() > 0.0 { below + rank.fract() * (above - below) } else { below })
}

/// The middle value; none if there are no values.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

/// The standard deviation that the middle half of the values implies, whatever the outliers.
pub fn robust_deviation(values: &[f64]) -> Option<f64> {
    let middle = median(values.iter().copied())?;
    Some(1.4826 * median(values.iter().map(|value| (value - middle).abs()))?)
}

/// A least-squares line through points.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    pub slope: f64,
    /// The standard error of the slope, from the points' scatter.
    pub slope_error: f64,
}

impl Line {
    /// None for fewer than three points, or if all have the same x.
    pub fn fit(points: &[(f64, f64)]) -> Option<Self> {
        let count = points.len() as f64;
        let mean =
            points.iter().fold((0.0, 0.0), |sum, point| (sum.0 + point.0 / count, sum.1 + point.1 / count));
        let centred = || points.iter().map(|point| (point.0 - mean.0, point.1 - mean.1));
        let spread: f64 = centred().map(|(x, _)| x * x).sum();
        let slope = centred().map(|(x, y)| x * y).sum::<f64>() / spread;
        let scatter: f64 = centred().map(|(x, y)| (y - slope * x).powi(2)).sum();
        (count > 2.0 && spread > 0.0)
            .then(|| Self { slope, slope_error: (scatter / (count - 2.0) / spread).sqrt() })
    }
}

/// The mean of the squares; zero if there are no samples.
pub fn mean_square(samples: &[f32]) -> f64 {
    // Short sums in separate lanes vectorise, and keep single precision from losing small terms.
    let sum_of = |block: &[f32]| {
        let (groups, rest) = block.as_chunks::<8>();
        let mut lanes = [0f32; 8];
        for group in groups {
            lanes.iter_mut().zip(group).for_each(|(lane, x)| *lane += x * x);
        }
        f64::from(lanes.iter().sum::<f32>() + rest.iter().map(|x| x * x).sum::<f32>())
    };
    samples.chunks(1024).map(sum_of).sum::<f64>() / samples.len().max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_interpolate_between_neighbours() {
        assert_eq!(median([4.0, 1.0, 3.0, 2.0]), Some(2.5));
        assert_eq!(quantile([4.0, 1.0, 3.0], 1.0), Some(4.0));
        assert_eq!(median([]), None);
    }
}
