//! The ratio of two sums over frames, and its 95 % interval.
//!
//! Frames overlap and gusts last seconds, so the interval comes from the scatter between blocks of
//! time. Only running moments are kept, so memory does not grow with a session.

use super::bands::BANDS;

/// Two or three blocks say little of their own scatter, so that of the frames joins in, with the
/// weight of this many blocks.
const PRIOR_BLOCKS: f64 = 2.0;
/// So many neighbouring frames count as one, in that estimate.
const FRAMES_ALIKE: f64 = 2.0;

/// Student's t for a two-sided 95 % interval, within 1 % (Hill's expansion, and exact below 3).
pub(super) fn t_95(freedom: f64) -> f64 {
    match freedom {
        ..2.0 => 12.71,
        ..3.0 => 4.30,
        _ => 1.96 + 2.372 / freedom + 2.823 / freedom.powi(2) + 2.556 / freedom.powi(3),
    }
}

type PerBand = [f64; BANDS];

#[derive(Clone, Default)]
struct Moments {
    count: f64,
    above_squared: PerBand,
    product: PerBand,
    below_squared: PerBand,
}

impl Moments {
    fn add(&mut self, above: &PerBand, below: &PerBand) {
        self.count += 1.0;
        for band in 0..BANDS {
            self.above_squared[band] += above[band] * above[band];
            self.product[band] += above[band] * below[band];
            self.below_squared[band] += below[band] * below[band];
        }
    }

    /// The sum of the squares of `above - ratio × below`.
    fn misfit(&self, band: usize, ratio: f64) -> f64 {
        self.above_squared[band] - ratio * (2.0 * self.product[band] - ratio * self.below_squared[band])
    }
}

/// A ratio in each band. A mean is the ratio to a count.
#[derive(Clone, Default)]
pub(super) struct Ratios {
    sums: [PerBand; 2],
    frames: Moments,
    closed_blocks: Moments,
    open_block: Option<u64>,
    open_sums: [PerBand; 2],
}

/// A value, and half its 95 % interval.
#[derive(Clone, Copy, Debug)]
pub(super) struct Interval {
    pub value: f64,
    pub half: f64,
}

impl Ratios {
    /// The frames of one `block` come one after the other.
    pub fn add(&mut self, block: u64, above: &PerBand, below: &PerBand) {
        if self.open_block.replace(block).is_some_and(|open| open != block) {
            let [above, below] = std::mem::take(&mut self.open_sums);
            self.closed_blocks.add(&above, &below);
        }
        self.frames.add(above, below);
        for sums in [&mut self.sums, &mut self.open_sums] {
            for band in 0..BANDS {
                sums[0][band] += above[band];
                sums[1][band] += below[band];
            }
        }
    }

    pub fn add_to_mean(&mut self, block: u64, values: &PerBand) {
        self.add(block, values, &[1.0; BANDS]);
    }

    pub fn frames(&self) -> f64 {
        self.frames.count
    }

    /// Not a number without frames.
    pub fn ratio(&self, band: usize) -> Interval {
        let below = self.sums[1][band];
        let value = self.sums[0][band] / below;
        let open = (self.open_sums[0][band] - value * self.open_sums[1][band]).powi(2);
        let (blocks, freedom) = (self.closed_blocks.count + 1.0, self.closed_blocks.count + PRIOR_BLOCKS);
        let by_blocks = blocks * (self.closed_blocks.misfit(band, value) + open);
        let by_frames = PRIOR_BLOCKS * FRAMES_ALIKE * self.frames.misfit(band, value);
        Interval {
            value,
            half: t_95(freedom) * ((by_blocks + by_frames).max(0.0) / freedom).sqrt() / below.abs(),
        }
    }
}

pub(super) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// The decibels that a small `share` of a power makes.
pub(super) fn share_db(share: f64) -> f64 {
    10.0 * std::f64::consts::LOG10_E * share
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_interval_holds_although_gusts_make_neighbouring_frames_alike() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut held = 0;
        for _ in 0..20 {
            let mut mean = Ratios::default();
            for block in 0..12 {
                let gusts = [(); BANDS].map(|()| random.random_range(0.5..1.5));
                (0..30).for_each(|_| {
                    mean.add_to_mean(block, &gusts.map(|gust| gust * random.random_range(0.0..2.0)))
                });
            }
            held += (0..BANDS)
                .map(|band| mean.ratio(band))
                .filter(|mean| (mean.value - 1.0).abs() < mean.half)
                .count();
        }
        assert!((0.9..0.98).contains(&(held as f64 / (20 * BANDS) as f64)), "{held}");
    }
}
