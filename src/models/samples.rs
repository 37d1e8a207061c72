//! Training rows in memory, standardised, in tiles that stay in the processor's cache.

use anyhow::{Result, ensure};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::Labelled;
use super::labelled::Batch;
use crate::dataset::Selection;
use crate::dataset::features::Feature;
use crate::dsp::lanes::{LANES, Vector};
use crate::dsp::tally::Moments;
use crate::progress::Progress;

/// Few enough that a tile's sums are exact to single precision.
pub const TILE_ROWS: usize = 1024;
const TILES_PER_TASK: usize = 32;
/// 2 GiB. A larger table is thinned evenly, which costs little, since neighbouring frames overlap.
const MAX_VALUES: u64 = 1 << 29;
/// Context features change so little between frames that overlap that only every fourth is taken,
/// as long as that leaves so many.
const CONTEXT_THINNING: u64 = 4;
const PLENTY_OF_ROWS: u64 = 10_000;
const FEWEST_OF_A_CLASS: u64 = 20;

/// Up to [`TILE_ROWS`] rows, column by column: the labels, and then each feature.
pub struct Tile {
    pub rows: usize,
    values: Vec<f32>,
}

impl Tile {
    #[inline(always)]
    pub fn labels(&self) -> &[f32] {
        &self.values[..self.rows]
    }

    #[inline(always)]
    pub fn feature(&self, index: usize) -> &[f32] {
        &self.values[(index + 1) * self.rows..][..self.rows]
    }
}

/// Sums over all rows, which one step of a fit needs.
pub trait SumOverRows: Sync {
    /// How many sums.
    fn width(&self) -> usize;
    /// Adds a tile's part. It must be `#[inline(always)]`, to be compiled for the processor at hand.
    fn add<S: Simd>(&self, simd: S, tile: &Tile, sums: &mut [f64]);
}

pub struct TrainingRows {
    tiles: Vec<Tile>,
    pub rows: u64,
    pub windy: u64,
    /// Each feature's mean before standardising.
    pub means: Vec<f64>,
    /// Each feature's standard deviation before standardising.
    pub scales: Vec<f64>,
}

/// Tiles before standardising, with the moments of each column.
pub struct Gathered {
    pub tiles: Vec<Tile>,
    moments: Vec<Moments>,
    /// Labelled rows that lack a feature, and were left out.
    pub incomplete: u64,
}

impl Gathered {
    /// The rows that have a label and every feature. `columns` begins with the labels.
    pub fn new(columns: &[Vec<f32>]) -> Self {
        let mut complete = vec![true; columns[0].len()];
        for column in columns {
            complete.iter_mut().zip(column).for_each(|(complete, value)| *complete &= value.is_finite());
        }
        let rows: Vec<usize> = (0..complete.len()).filter(|&row| complete[row]).collect();
        let mut moments = vec![Moments::default(); columns.len()];
        let tile = |rows: &[usize]| {
            let mut values = Vec::with_capacity(rows.len() * columns.len());
            for (column, moments) in columns.iter().zip(&mut moments) {
                values.extend(rows.iter().map(|&row| column[row]));
                let mut part = Moments::default();
                values[values.len() - rows.len()..].iter().for_each(|&value| part.add(value.into()));
                *moments += part;
            }
            Tile { rows: rows.len(), values }
        };
        let tiles = rows.chunks(TILE_ROWS).map(tile).collect();
        let labelled = columns[0].iter().filter(|label| label.is_finite()).count();
        Self { tiles, moments, incomplete: (labelled - rows.len()) as u64 }
    }

    /// The train split of `data`, and one frame in how many was taken.
    pub fn read(data: &Labelled, features: &[Feature], progress: &dyn Progress) -> Result<(Self, usize)> {
        let least = if features.iter().any(|feature| feature.is_context()) {
            (data.training_rows() / PLENTY_OF_ROWS).clamp(1, CONTEXT_THINNING)
        } else {
            1
        };
        let values = data.training_rows().saturating_mul(features.len() as u64 + 1);
        let thinning = values.div_ceil(MAX_VALUES).max(least) as usize;
        let read = |mut batch: Batch| {
            batch.thin(thinning)?;
            let mut columns = batch.columns(features)?;
            columns.insert(0, batch.labels);
            Ok(Self::new(&columns))
        };
        let mut all = Self::new(&vec![Vec::new(); features.len() + 1]);
        data.scan(Selection::Train, progress, read, |part| {
            all.tiles.extend(part.tiles);
            all.moments.iter_mut().zip(part.moments).for_each(|(all, part)| *all += part);
            all.incomplete += part.incomplete;
            Ok(())
        })?;
        Ok((all, thinning))
    }

    /// How many rows there are, and how many of them are windy. Refuses too few of a class.
    pub fn classes(&self) -> Result<(u64, u64)> {
        let (moments, incomplete) = (&self.moments, self.incomplete);
        let rows = moments[0].count;
        ensure!(
            rows > 0 || incomplete == 0,
            "no row of the train split has all the features, as when the microphones have no partners; add --mono"
        );
        ensure!(
            rows > 0,
            "the train split is empty; make the dataset from more sessions, or with --split-by block"
        );
        let windy = (moments[0].mean() * rows as f64).round() as u64;
        ensure!(
            windy.min(rows - windy) >= FEWEST_OF_A_CLASS,
            "the train split has {} calm and {windy} windy rows, and a detector needs at least {FEWEST_OF_A_CLASS} of \
             each class; add recordings with {}",
            rows - windy,
            if windy < rows - windy { "wind" } else { "calm" }
        );
        Ok((rows, windy))
    }
}

impl TrainingRows {
    /// Refuses rows from which nothing can be learnt.
    pub fn standardise(gathered: Gathered, features: &[Feature]) -> Result<Self> {
        let ((rows, windy), Gathered { mut tiles, moments, .. }) = (gathered.classes()?, gathered);
        let means: Vec<f64> = moments[1..].iter().map(|column| column.mean()).collect();
        let scales: Vec<f64> = moments[1..].iter().map(|column| column.variance().sqrt()).collect();
        for ((feature, mean), scale) in features.iter().zip(&means).zip(&scales) {
            ensure!(
                *scale > 1e-5 * mean.abs() + 1e-30,
                "`{feature}` is constant ({mean:.6}) throughout the train split, so nothing can be learnt from it; {}",
                if feature.needs_partner() {
                    "if a pair's channels are copies of one microphone, add --mono"
                } else {
                    "check that the sessions hold sound"
                }
            );
        }
        tiles.par_iter_mut().for_each(|tile| {
            for ((column, &mean), scale) in tile.values.chunks_mut(tile.rows).skip(1).zip(&means).zip(&scales)
            {
                let (mean, factor) = (mean as f32, scale.recip() as f32);
                column.iter_mut().for_each(|value| *value = (*value - mean) * factor);
            }
        });
        Ok(Self { tiles, rows, windy, means, scales })
    }

    /// The result does not depend on the number of processors.
    pub fn sum<P: SumOverRows>(&self, pass: &P) -> Vec<f64> {
        let parts: Vec<Vec<f64>> = self
            .tiles
            .par_chunks(TILES_PER_TASK)
            .map(|tiles| Arch::new().dispatch(TileTask { pass, tiles }))
            .collect();
        (0..pass.width()).map(|index| parts.iter().map(|part| part[index]).sum()).collect()
    }
}

struct TileTask<'a, P> {
    pass: &'a P,
    tiles: &'a [Tile],
}

impl<P: SumOverRows> WithSimd for TileTask<'_, P> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
        let mut sums = vec![0.0; self.pass.width()];
        for tile in self.tiles {
            self.pass.add(simd, tile, &mut sums);
        }
        sums
    }
}

/// The sum of the products of two equally long columns.
#[inline(always)]
pub fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<{ 4 * LANES }>(), b.as_chunks::<{ 4 * LANES }>());
    // Four sums, so that no addition waits for the one before.
    let mut sums = [Vector::splat(simd, 0.0); 4];
    for (a, b) in a.iter().zip(b) {
        for (part, sum) in sums.iter_mut().enumerate() {
            *sum = *sum + Vector::new(simd, a.as_chunks().0[part]) * Vector::new(simd, b.as_chunks().0[part]);
        }
    }
    let rest: f32 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).total() + f64::from(rest)
}

/// The sum of a column.
#[inline(always)]
pub fn total<S: Simd>(simd: S, column: &[f32]) -> f64 {
    static ONES: [f32; TILE_ROWS] = [1.0; TILE_ROWS];
    dot(simd, column, &ONES[..column.len()])
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// Rows of (label, features), under the names of the first features.
    pub fn samples<const N: usize>(rows: impl IntoIterator<Item = (bool, [f64; N])>) -> Result<TrainingRows> {
        let mut columns = vec![Vec::new(); N + 1];
        for (label, features) in rows {
            columns[0].push(u8::from(label).into());
            columns[1..].iter_mut().zip(features).for_each(|(column, value)| column.push(value as f32));
        }
        TrainingRows::standardise(Gathered::new(&columns), &Feature::all().take(N).collect::<Vec<_>>())
    }

    #[test]
    fn rows_that_teach_nothing_are_refused_with_the_reason() {
        let refusal = |count: u32, row: fn(u32) -> (bool, [f64; 2])| {
            samples((0..count).map(row)).err().unwrap().to_string()
        };
        assert!(refusal(0, |_| (true, [0.0; 2])).contains("empty"));
        assert!(refusal(500, |n| (true, [n.into(); 2])).contains("0 calm and 500 windy"));
        assert!(refusal(50_000, |n| (n < 99, [n.into(), 0.1234])).contains("`rms` is constant"));
        assert!(refusal(500, |n| (n < 99, [n.into(), f64::NAN])).contains("--mono"));
    }
}
