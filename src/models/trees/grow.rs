//! Growing one tree after another, each on what those before it got wrong.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::Serialize;

use super::bins::{self, BINS, Binned};
use super::{DEPTH, LEAVES, Tree, Trees};
use crate::dataset::features::Feature;
use crate::dsp::lanes::decay;
use crate::models::samples::{Gathered, Tile};
use crate::progress::Progress;

/// The share of its Newton step that a leaf takes.
const LEARNING_RATE: f64 = 0.1;
/// Each tree may ask about this share of the features, so that the model leans on no few of them.
const FEATURE_SHARE: f64 = 0.25;
const FEWEST_FEATURES: usize = 8;
/// A row helps to grow a tree with the chance of its error plus this, and is weighted to make up for it.
const LEAST_CHANCE: f32 = 0.03;
/// Added to a leaf's curvature, for each training row.
const RIDGE: f64 = 1e-4;
/// The same when a model is trained further. It then changes only where many frames say that it is wrong.
const FURTHER_RIDGE: f64 = 2e-2;
/// Context features change slowly, and the mean of so many frames' log-odds is steadier than one's.
const SMOOTH_FRAMES: usize = 5;
/// The cut of a node that does not divide its rows.
const NO_CUT: f32 = 1e30;
const ROWS_PER_TASK: usize = 1 << 14;

/// How much the new trees gained by asking about a feature.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct FeatureGain {
    pub feature: Feature,
    /// Its share of all gain in log-likelihood.
    pub share: f64,
}

/// Sums of the loss's gradient and curvature.
type Sums = [f64; 2];
type Histogram = [Sums; BINS];

#[derive(Clone, Copy)]
struct Sample {
    row: u32,
    /// Its node's place within the level that is being grown.
    node: u32,
    gradient: f32,
    curvature: f32,
}

/// Rows whose bin lies above `bin` go right.
#[derive(Clone, Copy)]
struct Question {
    feature: usize,
    bin: u8,
    gain: f64,
}

impl Question {
    const NONE: Self = Self { feature: 0, bin: u8::MAX, gain: 0.0 };

    fn side(self, columns: &[Binned], row: usize) -> usize {
        usize::from(columns[self.feature].bins[row] > self.bin)
    }
}

/// Adds `count` trees to those of `start`, or to none. `rows` must hold both classes.
pub fn boost(
    rows: Gathered,
    features: &[Feature],
    start: Option<Trees>,
    count: usize,
    progress: &dyn Progress,
) -> (Trees, Vec<FeatureGain>) {
    let labels: Vec<f32> = rows.tiles.iter().flat_map(Tile::labels).copied().collect();
    let ridge = 1.0 + labels.len() as f64 * if start.is_some() { FURTHER_RIDGE } else { RIDGE };
    let mut model = start.unwrap_or_else(|| {
        let windy = labels.iter().filter(|&&label| label == 1.0).count();
        let smooth = if features.iter().any(|feature| feature.is_context()) { SMOOTH_FRAMES } else { 1 };
        Trees {
            intercept: rounded(libm::log(windy as f64 / (labels.len() - windy) as f64)),
            smooth,
            trees: Vec::new(),
        }
    });
    let of_tile =
        |tile: &Tile| model.log_odds(&Vec::from_iter((0..features.len()).map(|own| tile.feature(own))));
    let mut odds: Vec<f32> = rows.tiles.par_iter().flat_map_iter(of_tile).collect();
    let (mut columns, mut random) = (bins::of(&rows.tiles, features.len()), ChaCha8Rng::seed_from_u64(0));
    drop(rows);
    bins::shuffle_pairs(&mut columns, features, &labels, &mut random);

    let asked = ((FEATURE_SHARE * features.len() as f64) as usize).max(FEWEST_FEATURES).min(features.len());
    let (mut order, mut gains) = (Vec::from_iter(0..features.len()), vec![0.0; features.len()]);
    progress.begin(count as u64);
    for _ in 0..count {
        order.shuffle(&mut random);
        let (questions, leaves) = grow(&columns, &order[..asked], draw(&odds, &labels, &mut random), ridge);
        add_leaves(&columns, &questions, &leaves, &mut odds);
        questions.iter().for_each(|question| gains[question.feature] += question.gain);
        let cut =
            |own: &Question| columns[own.feature].cuts.get(usize::from(own.bin)).copied().unwrap_or(NO_CUT);
        let features = questions.iter().map(|question| question.feature as u16).collect();
        model.trees.push(Tree { features, cuts: questions.iter().map(cut).collect(), leaves });
        progress.advance(1);
    }
    let total = gains.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    (
        model,
        features
            .iter()
            .zip(gains)
            .map(|(&feature, gain)| FeatureGain { feature, share: gain / total })
            .collect(),
    )
}

/// To a thousandth, which keeps a model's file small.
fn rounded(odds: f64) -> f32 {
    (odds * 1e3).round() as f32 / 1e3 + 0.0
}

/// Most rows are soon called rightly and have little more to teach, so few of them are looked at.
fn draw(odds: &[f32], labels: &[f32], random: &mut ChaCha8Rng) -> Vec<Sample> {
    let mut samples = Vec::new();
    for (row, (&odds, label)) in (0..).zip(odds.iter().zip(labels)) {
        let small = decay(odds);
        let windy = if odds >= 0.0 { 1.0 } else { small } / (1.0 + small);
        let chance = ((windy - label).abs() + LEAST_CHANCE).min(1.0);
        if random.random::<f32>() < chance {
            let (gradient, curvature) = ((windy - label) / chance, windy * (1.0 - windy) / chance);
            samples.push(Sample { row, node: 0, gradient, curvature });
        }
    }
    samples
}

/// The questions level by level, and the leaves.
fn grow(
    columns: &[Binned],
    asked: &[usize],
    mut samples: Vec<Sample>,
    ridge: f64,
) -> (Vec<Question>, Vec<f32>) {
    let mut histograms: Vec<_> =
        asked.par_iter().map(|&feature| count(&columns[feature], &samples, 1)).collect();
    let mut questions = Vec::with_capacity(LEAVES);
    for level in 0..DEPTH {
        let best = |node: usize| {
            let each =
                asked.iter().zip(&histograms).map(|(&feature, own)| best_cut(feature, &own[node], ridge));
            each.fold(Question::NONE, |best, other| if other.gain > best.gain { other } else { best })
        };
        let own: Vec<Question> = (0..1 << level).map(best).collect();
        let mut sizes = vec![[0u32; 2]; own.len()];
        for sample in &mut samples {
            let side = own[sample.node as usize].side(columns, sample.row as usize);
            sizes[sample.node as usize][side] += 1;
            sample.node = 2 * sample.node + side as u32;
        }
        questions.extend(own);
        if level + 1 < DEPTH {
            let smaller: Vec<u32> = sizes.iter().map(|[left, right]| u32::from(right < left)).collect();
            let is_counted = |sample: &&Sample| sample.node % 2 == smaller[sample.node as usize / 2];
            let counted: Vec<Sample> = samples.iter().filter(is_counted).copied().collect();
            histograms.par_iter_mut().zip(asked).for_each(|(parents, &feature)| {
                *parents = children(parents, count(&columns[feature], &counted, 2 * parents.len()), &smaller);
            });
        }
    }
    let mut sums = [[0.0; 2]; LEAVES];
    samples.iter().for_each(|sample| add(&mut sums[sample.node as usize], sample));
    let leaves =
        sums.iter().map(|[gradient, curvature]| rounded(-LEARNING_RATE * gradient / (curvature + ridge)));
    (questions, leaves.collect())
}

fn add(sums: &mut Sums, sample: &Sample) {
    *sums = [sums[0] + f64::from(sample.gradient), sums[1] + f64::from(sample.curvature)];
}

fn count(column: &Binned, samples: &[Sample], nodes: usize) -> Vec<Histogram> {
    let mut histograms = vec![[[0.0; 2]; BINS]; nodes];
    for sample in samples {
        add(
            &mut histograms[sample.node as usize][usize::from(column.bins[sample.row as usize]) % BINS],
            sample,
        );
    }
    histograms
}

/// Only the `smaller` child of each node was counted. The other has the rest of its parent.
fn children(parents: &[Histogram], mut counted: Vec<Histogram>, smaller: &[u32]) -> Vec<Histogram> {
    for ((parent, both), &side) in parents.iter().zip(counted.as_chunks_mut::<2>().0).zip(smaller) {
        let known = both[side as usize];
        both[1 - side as usize] =
            std::array::from_fn(|bin| [0, 1].map(|sum| parent[bin][sum] - known[bin][sum]));
    }
    counted
}

fn best_cut(feature: usize, histogram: &Histogram, ridge: f64) -> Question {
    let worth = |[gradient, curvature]: Sums| gradient * gradient / (curvature + ridge);
    let all = histogram.iter().fold([0.0; 2], |all, bin| [all[0] + bin[0], all[1] + bin[1]]);
    // A smaller gain is only the rounding of an empty side.
    let (mut best, mut left) = (Question { gain: 1e-6, ..Question::NONE }, [0.0; 2]);
    for (bin, sums) in (0..).zip(histogram) {
        left = [left[0] + sums[0], left[1] + sums[1]];
        let gain = worth(left) + worth([all[0] - left[0], all[1] - left[1]]) - worth(all);
        if gain > best.gain {
            best = Question { feature, bin, gain };
        }
    }
    if best.bin == Question::NONE.bin { Question::NONE } else { best }
}

fn add_leaves(columns: &[Binned], questions: &[Question], leaves: &[f32], odds: &mut [f32]) {
    odds.par_chunks_mut(ROWS_PER_TASK).enumerate().for_each(|(task, odds)| {
        let rows = task * ROWS_PER_TASK..task * ROWS_PER_TASK + odds.len();
        let mut nodes = vec![0u8; odds.len()];
        // Asking every row every question is quicker than walking the tree, since it is vectorised.
        for (place, question) in (0u8..).zip(questions) {
            for (node, &bin) in nodes.iter_mut().zip(&columns[question.feature].bins[rows.clone()]) {
                *node = if *node == place { 2 * place + 1 + u8::from(bin > question.bin) } else { *node };
            }
        }
        odds.iter_mut().zip(nodes).for_each(|(odds, node)| *odds += leaves[usize::from(node) - (LEAVES - 1)]);
    });
}
