//! A mixture of two Gaussians with diagonal covariance: k-means, then expectation-maximisation.
//! The labels play no part in the fit. The component with the lower spectral centroid is called
//! wind, unless they say that it is the other, as under music that is heavy in bass.

use anyhow::{Context, Result, bail, ensure};
use pulp::Simd;
use serde::{Deserialize, Serialize};

use super::samples::{SumOverRows, TILE_ROWS, Tile, TrainingRows, dot, total};
use crate::dataset::features::Feature;
use crate::dsp::lanes::{decay, ln};
use crate::progress::Progress;

/// Added to every variance, in the feature's own unit, as scikit-learn does.
const VARIANCE_FLOOR: f64 = 1e-6;
/// EM stops when the mean log-likelihood changes by less.
const CONVERGED: f64 = 1e-3;
/// k-means stops when its centres move by less than this share of the mean variance, squared.
const CENTRES_SETTLED: f64 = 1e-4;
const MAX_STEPS: usize = 300;
/// The labels rename the components if their shares of windy rows are this far the wrong way round.
const CONTRADICTION: f64 = 0.05;

/// One Gaussian, in the features' own units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Component {
    /// Its share of the frames.
    pub weight: f64,
    /// One for each feature.
    pub means: Vec<f64>,
    /// One for each feature.
    pub variances: Vec<f64>,
}

/// Both Gaussians.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mixture {
    /// The one that stands for frames without wind.
    pub calm: Component,
    pub wind: Component,
}

impl Component {
    /// The logarithm of its weighted density at its mean, but for the constant that all share.
    fn peak(&self) -> f64 {
        self.weight.ln() - self.variances.iter().map(|variance| variance.ln()).sum::<f64>() / 2.0
    }

    #[inline(always)]
    fn subtract_distance(&self, feature: usize, column: &[f32], densities: &mut [f32]) {
        let (mean, factor) = (self.means[feature] as f32, (0.5 / self.variances[feature]) as f32);
        for (density, value) in densities.iter_mut().zip(column) {
            *density -= (value - mean) * (value - mean) * factor;
        }
    }
}

impl Mixture {
    pub(super) fn log_odds(&self, columns: &[Vec<f32>]) -> Vec<f32> {
        let [calm, wind] = [&self.calm, &self.wind].map(|component| {
            let mut densities = vec![component.peak() as f32; columns.first().map_or(0, Vec::len)];
            (0..columns.len())
                .for_each(|feature| component.subtract_distance(feature, &columns[feature], &mut densities));
            densities
        });
        wind.into_iter().zip(calm).map(|(wind, calm)| wind - calm).collect()
    }

    pub(super) fn is_sound(&self, features: usize) -> bool {
        [&self.calm, &self.wind].iter().all(|own| {
            [own.means.len(), own.variances.len()] == [features; 2]
                && own.variances.iter().chain([&own.weight]).all(|&value| value > 0.0)
        })
    }

    /// The model, the number of EM steps that it took, and the share of rows that it calls as labelled.
    pub(super) fn fit(
        samples: &TrainingRows,
        features: &[Feature],
        progress: &dyn Progress,
    ) -> Result<(Self, usize, f64)> {
        let is_centroid = |feature: &Feature| matches!(feature, Feature::Ssc | Feature::LogSsc);
        let centroid =
            features.iter().position(is_centroid).context("a mixture needs the spectral centroid")?;
        let (mut components, mut before) = (k_means(samples, centroid)?, f64::NEG_INFINITY);
        for steps in 1..=MAX_STEPS {
            progress.advance(0);
            let likelihood;
            (components, likelihood) = EmStep { components: &components, hard: false }.take(samples)?;
            if (likelihood - before).abs() < CONVERGED {
                components.sort_by(|a, b| a.means[centroid].total_cmp(&b.means[centroid]));
                let agreement = put_wind_first(&mut components, samples);
                let [wind, calm] = components.map(|component| in_own_units(component, samples));
                return Ok((Self { calm, wind }, steps, agreement));
            }
            before = likelihood;
        }
        bail!("the mixture did not settle in {MAX_STEPS} steps; try --model logistic")
    }
}

/// Returns the share of the rows that then fall to the component of their label.
fn put_wind_first(components: &mut [Component; 2], samples: &TrainingRows) -> f64 {
    let (sums, rows, windy) =
        (samples.sum(&FirstShare(components)), samples.rows as f64, samples.windy as f64);
    let (called, rightly) = (sums[0], sums[1]);
    let agreement = (rows - called - windy + 2.0 * rightly) / rows;
    if (windy - rightly) / (rows - called) - rightly / called > CONTRADICTION {
        components.reverse();
        return 1.0 - agreement;
    }
    agreement
}

/// Counts the rows that fall to the first component, and the windy ones among them.
struct FirstShare<'a>(&'a [Component; 2]);

impl SumOverRows for FirstShare<'_> {
    fn width(&self) -> usize {
        2
    }

    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, tile: &Tile, sums: &mut [f64]) {
        let [mut first, mut second] = self.0.each_ref().map(|own| [own.peak() as f32; TILE_ROWS]);
        for feature in 0..self.0[0].means.len() {
            self.0[0].subtract_distance(feature, tile.feature(feature), &mut first);
            self.0[1].subtract_distance(feature, tile.feature(feature), &mut second);
        }
        first.iter_mut().zip(second).for_each(|(first, second)| *first = f32::from(*first >= second));
        sums[0] += total(simd, &first[..tile.rows]);
        sums[1] += dot(simd, &first[..tile.rows], tile.labels());
    }
}

/// Lloyd's algorithm on the features in their own units. It starts from a cut at the mean centroid
/// instead of from random rows, so that the same rows always give the same model.
fn k_means(samples: &TrainingRows, centroid: usize) -> Result<[Component; 2]> {
    let own_units: Vec<f64> = samples.scales.iter().map(|scale| scale.powi(-2)).collect();
    let centre = |means: Vec<f64>| Component { weight: 0.5, means, variances: own_units.clone() };
    let side =
        |sign: f64| (0..own_units.len()).map(|feature| sign * f64::from(feature == centroid)).collect();
    let mut centres = [centre(side(-1.0)), centre(side(1.0))];
    let settled =
        CENTRES_SETTLED * own_units.iter().map(|unit| unit.recip()).sum::<f64>() / own_units.len() as f64;
    let mut steps = 0;
    loop {
        let (clusters, _) = EmStep { components: &centres, hard: true }.take(samples)?;
        let moves = clusters
            .iter()
            .zip(&centres)
            .flat_map(|(new, old)| new.means.iter().zip(&old.means).zip(&own_units));
        steps += 1;
        if moves.map(|((new, old), unit)| (new - old).powi(2) / unit).sum::<f64>() <= settled
            || steps == MAX_STEPS
        {
            return Ok(clusters);
        }
        centres = clusters.map(|cluster| centre(cluster.means));
    }
}

fn in_own_units(mut component: Component, samples: &TrainingRows) -> Component {
    for (feature, scale) in samples.scales.iter().enumerate() {
        component.means[feature] = component.means[feature] * scale + samples.means[feature];
        component.variances[feature] *= scale * scale;
    }
    component
}

/// Shares the standardised rows between two components, and describes each share.
struct EmStep<'a> {
    components: &'a [Component; 2],
    /// Whether a row goes whole to the nearer one, as in k-means.
    hard: bool,
}

impl EmStep<'_> {
    /// The new components, and the mean log-likelihood under the old.
    fn take(&self, samples: &TrainingRows) -> Result<([Component; 2], f64)> {
        let (sums, rows) = (samples.sum(self), samples.rows as f64);
        let parts: Vec<&[f64]> = sums[1..].chunks(sums.len() / 2).collect();
        ensure!(
            parts.iter().all(|part| part[0] >= 1.0) && sums.iter().all(|sum| sum.is_finite()),
            "the rows do not fall into two groups, so there is no mixture to fit; try --model logistic"
        );
        let renewed = [0, 1].map(|which| {
            let (count, mut component) = (parts[which][0], self.components[which].clone());
            for (feature, moments) in parts[which][1..].chunks(2).enumerate() {
                let shift = moments[0] / count;
                component.means[feature] += shift;
                component.variances[feature] = (moments[1] / count - shift * shift).max(0.0)
                    + VARIANCE_FLOOR / samples.scales[feature].powi(2);
            }
            Component { weight: count / rows, ..component }
        });
        Ok((renewed, sums[0] / rows))
    }
}

impl SumOverRows for EmStep<'_> {
    /// The log-likelihood; then for each component its count, and two moments about each old mean.
    fn width(&self) -> usize {
        1 + 2 * (1 + 2 * self.components[0].means.len())
    }

    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, tile: &Tile, sums: &mut [f64]) {
        let mut buffers = [[0.0; TILE_ROWS]; 4];
        let [first, second, offsets, weighted] = buffers.each_mut().map(|buffer| &mut buffer[..tile.rows]);
        let features = self.components[0].means.len();
        for (component, densities) in self.components.iter().zip([&mut *first, &mut *second]) {
            densities.fill(if self.hard { 0.0 } else { component.peak() as f32 });
            for feature in 0..features {
                component.subtract_distance(feature, tile.feature(feature), densities);
            }
        }
        let softness = f32::from(!self.hard);
        for ((first, second), likelihood) in first.iter_mut().zip(&mut *second).zip(&mut *weighted) {
            let (small, first_leads) = (decay(*first - *second) * softness, *first >= *second);
            *likelihood = (if first_leads { *first } else { *second }) + ln(1.0 + small);
            let (more, less) = (1.0 / (1.0 + small), small / (1.0 + small));
            (*first, *second) = if first_leads { (more, less) } else { (less, more) };
        }
        sums[0] += total(simd, weighted);
        for ((component, shares), sums) in
            self.components.iter().zip([first, second]).zip(sums[1..].chunks_mut(1 + 2 * features))
        {
            sums[0] += total(simd, shares);
            for feature in 0..features {
                let (mean, values) = (component.means[feature] as f32, tile.feature(feature));
                for (((offset, weighted), value), share) in
                    offsets.iter_mut().zip(&mut *weighted).zip(values).zip(&*shares)
                {
                    *offset = value - mean;
                    *weighted = *offset * share;
                }
                sums[1 + 2 * feature] += total(simd, weighted);
                sums[2 + 2 * feature] += dot(simd, weighted, offsets);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dataset::features::FeatureSet;
    use crate::models::published;
    use crate::models::samples::tests::samples;
    use crate::progress::Silent;
    use rand::{RngExt, SeedableRng};

    #[test]
    fn the_published_mixture_is_recovered_from_its_own_samples_whatever_their_labels() {
        let (truth, mut random) = (published::mixture(), rand_chacha::ChaCha8Rng::seed_from_u64(1));
        let row = |number: u32| {
            let own = if random.random_bool(truth.wind.weight) { &truth.wind } else { &truth.calm };
            let draw = |at: usize| {
                own.means[at] + own.variances[at].sqrt() * random.sample::<f64, _>(rand_distr::StandardNormal)
            };
            (number.is_multiple_of(2), [0, 1, 2, 3].map(draw))
        };
        let samples = samples((0..100_000).map(row)).unwrap();
        let (fitted, ..) = Mixture::fit(&samples, &FeatureSet::Published.features(false), &Silent).unwrap();
        for (fitted, truth) in [(&fitted.calm, &truth.calm), (&fitted.wind, &truth.wind)] {
            assert!((fitted.weight - truth.weight).abs() < 0.01);
            for feature in 0..4 {
                let variance = truth.variances[feature] + VARIANCE_FLOOR;
                assert!((fitted.means[feature] - truth.means[feature]).abs() < 0.03 * variance.sqrt());
                assert!((fitted.variances[feature] / variance - 1.0).abs() < 0.05);
            }
        }
    }

    #[test]
    fn wind_that_is_brighter_than_the_programme_is_still_named_wind() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(2);
        let row = |number: u32| {
            let windy = number.is_multiple_of(3);
            let means = if windy { [0.02, 0.1, 400.0, 0.2] } else { [0.01, 0.05, 200.0, 0.9] };
            (windy, means.map(|mean| mean * random.random_range(0.9..1.1)))
        };
        let samples = samples((0..3000).map(row)).unwrap();
        let (fitted, _, agreement) =
            Mixture::fit(&samples, &FeatureSet::Published.features(false), &Silent).unwrap();
        assert!(fitted.wind.means[2] > 390.0 && agreement > 0.999, "{fitted:?}, {agreement}");
    }
}
