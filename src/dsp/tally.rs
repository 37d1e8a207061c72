//! Running summaries whose size does not grow with what they have seen.

use std::ops::{AddAssign, Range};

/// The count, mean and variance of some numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    /// How many there were.
    pub count: u64,
    sum: f64,
    squares: f64,
}

impl Moments {
    #[inline]
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        self.sum += value;
        self.squares += value * value;
    }

    /// Zero if there were none.
    pub fn mean(self) -> f64 {
        self.sum / self.count.max(1) as f64
    }

    /// The mean squared distance from the mean; zero if there were none.
    pub fn variance(self) -> f64 {
        (self.squares / self.count.max(1) as f64 - self.mean().powi(2)).max(0.0)
    }
}

impl AddAssign for Moments {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares += other.squares;
    }
}

/// Counts in equal bins. Values beyond the range count in the first or the last.
#[derive(Clone, Debug, PartialEq)]
pub struct Histogram {
    start: f32,
    bins_per_unit: f32,
    counts: Vec<u64>,
}

impl Histogram {
    /// An empty one.
    pub fn new(range: Range<f32>, bins: usize) -> Self {
        Self {
            start: range.start,
            bins_per_unit: bins as f32 / (range.end - range.start),
            counts: vec![0; bins],
        }
    }

    /// Counts `value`, unless it is NaN.
    #[inline]
    pub fn add(&mut self, value: f32) {
        let bin = (((value - self.start) * self.bins_per_unit) as i32).clamp(0, self.counts.len() as i32 - 1);
        self.counts[bin as usize] += u64::from(!value.is_nan());
    }

    /// Counts each value in the histogram of its class, 0 or 1. Other classes count nowhere.
    pub fn add_by_class(histograms: &mut [Self; 2], values: &[f32], classes: &[u8]) {
        for (&value, &class) in values.iter().zip(classes) {
            if let Some(histogram) = histograms.get_mut(usize::from(class)) {
                histogram.add(value);
            }
        }
    }

    /// Adds the counts of one with the same bins.
    pub fn merge(&mut self, other: &Self) {
        self.counts.iter_mut().zip(&other.counts).for_each(|(count, more)| *count += more);
    }

    /// Each bin with its count, from the lowest up.
    pub fn bins(&self) -> impl DoubleEndedIterator<Item = (Range<f32>, u64)> {
        let edge = |bin: usize| self.start + bin as f32 / self.bins_per_unit;
        self.counts.iter().enumerate().map(move |(bin, &count)| (edge(bin)..edge(bin + 1), count))
    }

    /// How many values were counted.
    pub fn total(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Of the values below `limit`, the one that `share` of them lie below, to the nearest bin.
    pub fn quantile_below(&self, limit: f32, share: f64) -> Option<f32> {
        let below = || self.bins().take_while(|(bin, _)| bin.start < limit);
        let (wanted, mut seen) = (share * below().map(|(_, count)| count).sum::<u64>() as f64, 0);
        below().find_map(|(bin, count)| {
            seen += count;
            (seen as f64 > wanted).then_some(bin.start.midpoint(bin.end))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outliers_count_at_the_ends_and_missing_values_nowhere() {
        let mut histogram = Histogram::new(0.0..4.0, 4);
        [-9.0, 1.2, 1.7, 99.0, f32::NAN].into_iter().for_each(|value| histogram.add(value));
        assert_eq!(histogram.counts, [1, 2, 0, 1]);
        assert_eq!(histogram.quantile_below(3.0, 0.5), Some(1.5));
        assert_eq!(Histogram::new(0.0..4.0, 4).quantile_below(9.0, 0.5), None);
    }
}
