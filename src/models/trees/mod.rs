//! Gradient-boosted decision trees (Friedman, *Greedy Function Approximation*, 2001), grown on
//! histograms with Newton steps as in Chen and Guestrin, *XGBoost* (2016).

mod bins;
mod grow;

use serde::{Deserialize, Serialize};

pub use grow::FeatureGain;
pub(super) use grow::boost;

/// Every tree asks so many questions.
const DEPTH: usize = 6;
const LEAVES: usize = 1 << DEPTH;
/// So many rows walk a tree side by side, so that none waits for its last step.
const BLOCK_ROWS: usize = 32;
const MAX_SMOOTH_FRAMES: usize = 101;

/// The log-odds of wind are `intercept` plus one leaf of each tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trees {
    pub intercept: f32,
    /// The log-odds are averaged over so many frames, an odd number.
    pub smooth: usize,
    pub trees: Vec<Tree>,
}

/// From node `n`, a row goes to node `2n + 2` if its feature is above the cut, and otherwise to `2n + 1`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tree {
    /// For each node, a place in the model's list of features.
    features: Vec<u16>,
    cuts: Vec<f32>,
    leaves: Vec<f32>,
}

impl Trees {
    /// Before any smoothing. NaN where a row lacks a feature.
    pub(super) fn log_odds(&self, columns: &[impl AsRef<[f32]>]) -> Vec<f32> {
        let rows = columns.first().map_or(0, |column| column.as_ref().len());
        let (mut odds, mut block) = (vec![self.intercept; rows], vec![[0.0; BLOCK_ROWS]; columns.len()]);
        for (first, odds) in (0..).step_by(BLOCK_ROWS).zip(odds.chunks_mut(BLOCK_ROWS)) {
            for (values, column) in block.iter_mut().zip(columns) {
                values[..odds.len()].copy_from_slice(&column.as_ref()[first..][..odds.len()]);
                odds.iter_mut().zip(values).for_each(|(odds, value)| *odds += *value * 0.0);
            }
            self.trees.iter().for_each(|tree| tree.add_leaves(&block, odds));
        }
        odds
    }

    pub(super) fn is_sound(&self, features: usize) -> bool {
        let is_whole = |tree: &Tree| {
            [tree.features.len() + 1, tree.cuts.len() + 1, tree.leaves.len()] == [LEAVES; 3]
                && tree.features.iter().all(|&feature| usize::from(feature) < features)
        };
        self.smooth % 2 == 1 && self.smooth <= MAX_SMOOTH_FRAMES && self.trees.iter().all(is_whole)
    }

    /// The same trees for another list of features, in which each old one has one of `places`.
    pub(super) fn renumbered(mut self, places: &[usize]) -> Self {
        for feature in self.trees.iter_mut().flat_map(|tree| &mut tree.features) {
            *feature = places[usize::from(*feature)] as u16;
        }
        self
    }
}

impl Tree {
    fn add_leaves(&self, block: &[[f32; BLOCK_ROWS]], odds: &mut [f32]) {
        let (features, cuts) = (&self.features[..LEAVES - 1], &self.cuts[..LEAVES - 1]);
        let mut nodes = block[usize::from(features[0])].map(|value| 1 + usize::from(value > cuts[0]));
        for _ in 1..DEPTH {
            for (row, node) in nodes.iter_mut().enumerate() {
                *node = 2 * *node + 1 + usize::from(block[usize::from(features[*node])][row] > cuts[*node]);
            }
        }
        odds.iter_mut().zip(nodes).for_each(|(odds, node)| *odds += self.leaves[node - (LEAVES - 1)]);
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::dataset::features::Feature;
    use crate::models::Probability;
    use crate::models::samples::Gathered;
    use crate::progress::Silent;

    /// Labels, and then two features from -1 to 1.
    fn drawn(seed: u64, chance: fn(f32, f32) -> f32) -> Vec<Vec<f32>> {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        let [a, b] = [(); 2].map(|()| Vec::from_iter((0..20_000).map(|_| random.random_range(-1f32..1.0))));
        let labels =
            a.iter().zip(&b).map(|(&a, &b)| f32::from(random.random::<f32>() < chance(a, b))).collect();
        vec![labels, a, b]
    }

    fn grown(columns: &[Vec<f32>], features: [Feature; 2], start: Option<Trees>) -> Trees {
        boost(Gathered::new(columns), &features, start, 60, &Silent).0
    }

    fn chances(trees: &Trees, columns: &[Vec<f32>]) -> Vec<f32> {
        trees.log_odds(columns).into_iter().map(|odds| Probability::from_log_odds(odds).0 as f32).collect()
    }

    #[test]
    fn they_learn_the_chances_of_a_ring_that_no_line_can_cut() {
        let chance = |a: f32, b: f32| if (0.4..0.8).contains(&a.hypot(b)) { 0.9 } else { 0.1 };
        let (trees, new) = (grown(&drawn(1, chance), [Feature::Zcr, Feature::Rms], None), drawn(2, chance));
        let errors = chances(&trees, &new[1..])
            .into_iter()
            .zip(0..)
            .map(|(got, row)| (got - chance(new[1][row], new[2][row])).abs());
        assert!(errors.sum::<f32>() < 0.08 * 20_000.0);
        assert!(trees.is_sound(2) && !trees.is_sound(1));
        assert!(trees.log_odds(&[[0.5], [f32::NAN]])[0].is_nan());
    }

    #[test]
    fn the_number_of_processors_changes_no_tree() {
        let columns = drawn(1, |a, b| (a * b + 1.0) / 2.0);
        let [alone, shared] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| grown(&columns, [Feature::Zcr, Feature::Rms], None))
        });
        assert_eq!(alone, shared);
    }

    #[test]
    fn a_pair_feature_cannot_overrule_the_microphone_itself() {
        // In training the pair's feature alone would be a perfect guide, as on a simulated rig.
        let mut columns = drawn(1, |a, _| (0.5 + a).clamp(0.02, 0.98));
        columns[2] = columns[0].iter().map(|label| 1.0 - label).collect();
        let trees = grown(&columns, [Feature::Zcr, Feature::Msc], None);
        let got = chances(&trees, &[vec![-0.8, 0.8, 0.0, 0.0], vec![0.0, 1.0, 0.0, 1.0]]);
        assert!(got[0] < 0.3 && got[1] > 0.7 && got[2] > got[3] + 0.25, "{got:?}");
    }

    #[test]
    fn further_trees_keep_what_the_first_knew_of_other_sounds() {
        let features = [Feature::Zcr, Feature::Rms];
        let first = grown(&drawn(1, |a, b| f32::from(a > 0.0 && b < 0.5)), features, None);
        let mut narrow = drawn(2, |a, _| f32::from(a > 0.0));
        narrow[2].iter_mut().for_each(|b| *b = -b.abs());
        let got = chances(&grown(&narrow, features, Some(first)), &[vec![0.5, 0.5], vec![0.9, -0.5]]);
        assert!(got[0] < 0.5 && got[1] > 0.9, "{got:?}");
    }
}
