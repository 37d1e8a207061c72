//! Training rows with each feature cut into a few bins of about equal counts.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::dataset::features::Feature;
use crate::models::samples::Tile;

pub const BINS: usize = 64;
/// About so many rows decide where the cuts lie.
const SAMPLED_ROWS: usize = 20_000;
/// The share of rows that get another row's pair features.
const SHUFFLED_PAIRS: f64 = 0.5;

/// One feature.
pub struct Binned {
    /// In rising order.
    pub cuts: Vec<f32>,
    /// For each row, how many cuts its value lies above.
    pub bins: Vec<u8>,
}

pub fn of(tiles: &[Tile], features: usize) -> Vec<Binned> {
    let rows: usize = tiles.iter().map(|tile| tile.rows).sum();
    let binned = |feature: usize| {
        let values = tiles.iter().flat_map(|tile| tile.feature(feature));
        let cuts = cuts(values.copied().step_by((rows / SAMPLED_ROWS) | 1).collect());
        let mut bins = Vec::with_capacity(rows);
        for tile in tiles {
            bins.extend(
                tile.feature(feature).iter().map(|value| cuts.partition_point(|cut| cut < value) as u8),
            );
        }
        Binned { cuts, bins }
    };
    (0..features).into_par_iter().map(binned).collect()
}

/// Quantiles, rounded so that they are short in a model's file.
fn cuts(mut values: Vec<f32>) -> Vec<f32> {
    values.sort_by(f32::total_cmp);
    let quantile = |bin: usize| f64::from(values[bin * values.len() / BINS]);
    let range = quantile(BINS - 1) - quantile(1);
    let scale = if range > 0.0 { 10f64.powi((200.0 / range).log10().ceil() as i32) } else { 1.0 };
    let mut cuts: Vec<f32> = (1..BINS).map(|bin| ((quantile(bin) * scale).round() / scale) as f32).collect();
    cuts.dedup();
    cuts
}

/// On one rig, incoherence alone tells wind from the programme. Elsewhere it does not: a hall's sound
/// is incoherent, and two close microphones share their wind. So some rows get the pair features of
/// a row of either class. That bounds what the pair can say to odds of 3 to 1.
pub fn shuffle_pairs(columns: &mut [Binned], features: &[Feature], labels: &[f32], random: &mut ChaCha8Rng) {
    if !features.iter().any(|feature| feature.needs_partner()) {
        return;
    }
    let classes =
        [0.0, 1.0].map(|class| Vec::from_iter((0..labels.len()).filter(|&row| labels[row] == class)));
    let source = |row: usize| {
        let class = &classes[random.random_range(0..2u32) as usize];
        let other = class[random.random_range(0..class.len() as u32) as usize];
        if random.random_bool(SHUFFLED_PAIRS) { other } else { row }
    };
    let sources: Vec<usize> = (0..labels.len()).map(source).collect();
    for (column, _) in columns.iter_mut().zip(features).filter(|(_, feature)| feature.needs_partner()) {
        column.bins = sources.iter().map(|&row| column.bins[row]).collect();
    }
}
