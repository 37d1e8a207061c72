//! Logistic regression by Newton's method, and each feature's likelihood-ratio test.

use anyhow::{Context, Result, bail};
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};
use pulp::Simd;
use serde::{Deserialize, Serialize};

use super::samples::{SumOverRows, TILE_ROWS, Tile, TrainingRows, dot, total};
use crate::dataset::features::Feature;
use crate::dsp::lanes::{decay, ln};
use crate::progress::Progress;

/// Keeps the coefficients finite when the classes do not overlap. It is scikit-learn's C = 10,000.
const RIDGE: f64 = 1e-4;
/// Added to the curvature, as a share of it, so that rounding cannot make that of nearly collinear
/// features negative. It shortens steps, but does not move the optimum.
const DAMPING: f64 = 1e-6;
/// A fit has converged when the next step would gain less log-likelihood than this for each row.
const CONVERGED: f64 = 1e-10;
const MAX_STEPS: usize = 200;

/// The log-odds of wind are `intercept` plus each standardised feature times its coefficient.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Logistic {
    /// What is subtracted from each feature.
    pub means: Vec<f64>,
    /// What it is then divided by.
    pub scales: Vec<f64>,
    /// One for each feature.
    pub coefficients: Vec<f64>,
    /// The log-odds at the means.
    pub intercept: f64,
}

/// How much worse the model fits without one feature.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct FeatureTest {
    pub feature: Feature,
    /// Its standardised coefficient in the full model.
    pub coefficient: f64,
    /// Twice the log-likelihood that is lost when the model is fitted again without it.
    pub likelihood_ratio: f64,
    /// From χ² with one degree of freedom, as if frames were independent.
    pub p_value: f64,
}

impl Logistic {
    pub(super) fn log_odds(&self, columns: &[Vec<f32>]) -> Vec<f32> {
        let mut sums = vec![self.intercept as f32; columns.first().map_or(0, Vec::len)];
        for (index, column) in columns.iter().enumerate() {
            let (mean, weight) =
                (self.means[index] as f32, (self.coefficients[index] / self.scales[index]) as f32);
            sums.iter_mut().zip(column).for_each(|(sum, value)| *sum += (value - mean) * weight);
        }
        sums
    }

    pub(super) fn is_sound(&self, features: usize) -> bool {
        [&self.means, &self.scales, &self.coefficients].iter().all(|list| list.len() == features)
            && self.scales.iter().all(|&scale| scale > 0.0)
    }

    /// The model, the number of Newton steps that it took, and the tests.
    pub(super) fn fit(
        samples: &TrainingRows,
        features: &[Feature],
        progress: &dyn Progress,
    ) -> Result<(Self, usize, Vec<FeatureTest>)> {
        progress.begin(features.len() as u64 + 1);
        let all: Vec<usize> = (0..features.len()).collect();
        let base_odds = (samples.windy as f64 / (samples.rows - samples.windy) as f64).ln();
        let start = Col::from_fn(all.len() + 1, |index| if index == 0 { base_odds } else { 0.0 });
        let (full, steps) =
            minimise(samples, Objective::at(samples, &all, start), |_| CONVERGED * samples.rows as f64)?;
        let test = |(index, &feature): (usize, &Feature)| {
            progress.advance(1);
            let likelihood_ratio = 2.0 * (loss_without(samples, &full, index)? - full.loss).max(0.0);
            let p_value = libm::erfc((likelihood_ratio / 2.0).sqrt());
            Ok(FeatureTest { feature, coefficient: full.weights[index + 1], likelihood_ratio, p_value })
        };
        let tests = features.iter().enumerate().map(test).collect::<Result<_>>()?;
        let coefficients = full.weights.iter().skip(1).copied().collect();
        let (means, scales) = (samples.means.clone(), samples.scales.clone());
        Ok((Self { means, scales, coefficients, intercept: full.weights[0] }, steps, tests))
    }
}

/// The penalised negative log-likelihood at some weights: the intercept, then one for each of `features`.
struct Objective<'a> {
    features: &'a [usize],
    weights: Col<f64>,
    loss: f64,
    gradient: Col<f64>,
    curvature: Mat<f64>,
}

impl<'a> Objective<'a> {
    fn at(samples: &TrainingRows, features: &'a [usize], weights: Col<f64>) -> Self {
        let size = weights.nrows();
        let sums = samples
            .sum(&Derivatives { features, weights: weights.iter().map(|&weight| weight as f32).collect() });
        let ridge = |index: usize| if index == 0 { 0.0 } else { RIDGE };
        let curvature = Mat::from_fn(size, size, |row, column| {
            let sum = sums[1 + size + row.max(column) * size + row.min(column)];
            if row == column { sum * (1.0 + DAMPING) + RIDGE } else { sum }
        });
        Self {
            features,
            loss: sums[0] + (0..size).map(|index| ridge(index) * weights[index].powi(2) / 2.0).sum::<f64>(),
            gradient: Col::from_fn(size, |index| sums[1 + index] + ridge(index) * weights[index]),
            curvature,
            weights,
        }
    }

    fn solve(&self, right: &Col<f64>) -> Result<Col<f64>> {
        let factor = self.curvature.llt(Side::Lower).ok();
        Ok(factor
            .context("the features repeat each other too closely to be fitted; try other --features")?
            .solve(right))
    }
}

/// Steps until the gain that is left is below the `tolerance` for the present loss. That last,
/// tiny step is taken on trust.
fn minimise<'a>(
    samples: &TrainingRows,
    mut point: Objective<'a>,
    tolerance: impl Fn(f64) -> f64,
) -> Result<(Objective<'a>, usize)> {
    for steps in 1..=MAX_STEPS {
        let step = point.solve(&point.gradient)?;
        let gain = (point.gradient.transpose() * &step) / 2.0;
        if gain <= tolerance(point.loss) {
            return Ok((
                Objective { weights: &point.weights - step, loss: point.loss - gain, ..point },
                steps,
            ));
        }
        // The loss is summed in single precision, so a rise within its rounding is none.
        let allowed = point.loss * (1.0 + 1e-7);
        let shortened =
            |halvings| Objective::at(samples, point.features, &point.weights - &step * 0.5f64.powi(halvings));
        let Some(next) = (0..40).map(shortened).find(|next| next.loss <= allowed) else { break };
        point = next;
    }
    bail!(
        "logistic regression did not converge; look for extreme values in the dataset card, or try other --features"
    )
}

fn loss_without(samples: &TrainingRows, full: &Objective, left_out: usize) -> Result<f64> {
    let (size, place) = (full.weights.nrows(), left_out + 1);
    let kept: Vec<usize> = (0..size - 1).filter(|&feature| feature != left_out).collect();
    // The quadratic model of the full fit says how the others make up for it: a start close by.
    let response = full.solve(&Col::from_fn(size, |index| f64::from(index == place)))?;
    let moved = &full.weights - &response * (full.weights[place] / response[place]);
    let start = Objective::at(
        samples,
        &kept,
        Col::from_fn(size - 1, |index| moved[index + usize::from(index >= place)]),
    );
    // Where the classes hardly overlap that model is poor, and no weights at all are a better start.
    let blank = samples.rows as f64 * std::f64::consts::LN_2;
    let start = if start.loss <= blank { start } else { Objective::at(samples, &kept, Col::zeros(size - 1)) };
    let tolerance = |loss: f64| (CONVERGED * samples.rows as f64).max(1e-4 * (loss - full.loss));
    Ok(minimise(samples, start, tolerance)?.0.loss)
}

/// Sums the loss, its gradient, and the lower triangle of its curvature.
struct Derivatives<'a> {
    features: &'a [usize],
    weights: Vec<f32>,
}

impl SumOverRows for Derivatives<'_> {
    fn width(&self) -> usize {
        1 + self.weights.len() * (1 + self.weights.len())
    }

    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, tile: &Tile, sums: &mut [f64]) {
        let mut buffers = [[self.weights[0]; TILE_ROWS]; 3];
        let [odds, residuals, spreads] = buffers.each_mut().map(|buffer| &mut buffer[..tile.rows]);
        for (&feature, weight) in self.features.iter().zip(&self.weights[1..]) {
            for (odds, value) in odds.iter_mut().zip(tile.feature(feature)) {
                *odds += weight * value;
            }
        }
        for (((odds, residual), spread), label) in
            odds.iter_mut().zip(&mut *residuals).zip(&mut *spreads).zip(tile.labels())
        {
            let (small, windy) = (decay(*odds), f32::from(*odds >= 0.0));
            let (likelier, sign) = (1.0 / (1.0 + small), 1.0 - 2.0 * windy);
            *residual = (windy - label) + sign * small * likelier;
            *spread = small * likelier * likelier;
            // 1 + small rounds away the loss of a row that is fitted well, so it is put back.
            *odds = ln(1.0 + small) + (small - ((1.0 + small) - 1.0)) + (windy - label) * *odds;
        }
        let (size, losses) = (self.weights.len(), odds);
        let (first, curvature) = sums.split_at_mut(1 + size);
        first[0] += total(simd, losses);
        first[1] += total(simd, residuals);
        curvature[0] += total(simd, spreads);
        let weighted = losses;
        for (place, &feature) in self.features.iter().enumerate() {
            first[2 + place] += dot(simd, residuals, tile.feature(feature));
            for ((weighted, spread), value) in weighted.iter_mut().zip(&*spreads).zip(tile.feature(feature)) {
                *weighted = spread * value;
            }
            let row = &mut curvature[(place + 1) * size..];
            row[0] += total(simd, weighted);
            for (sum, &other) in row[1..].iter_mut().zip(&self.features[..=place]) {
                *sum += dot(simd, weighted, tile.feature(other));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::samples::tests::samples;
    use crate::progress::Silent;
    use rand::{RngExt, SeedableRng};

    fn fit(samples: &TrainingRows) -> (Logistic, Vec<FeatureTest>) {
        let features: Vec<_> = Feature::all().take(samples.means.len()).collect();
        let (model, _, tests) = Logistic::fit(samples, &features, &Silent).unwrap();
        (model, tests)
    }

    #[test]
    fn a_two_by_two_table_gives_its_odds_ratio_and_its_g_statistic() {
        let cells = [(false, 0.0, 300), (true, 0.0, 100), (false, 1.0, 150), (true, 1.0, 450)];
        let rows = cells.into_iter().flat_map(|(label, x, count)| std::iter::repeat_n((label, [x]), count));
        let (model, tests) = fit(&samples(rows).unwrap());
        assert!((model.coefficients[0] / model.scales[0] - 9f64.ln()).abs() < 1e-5);
        let observed_expected = [(300.0, 180.0), (100.0, 220.0), (150.0, 270.0), (450.0, 330.0)];
        let g: f64 =
            observed_expected.iter().map(|(seen, due): &(f64, f64)| 2.0 * seen * (seen / due).ln()).sum();
        assert!((tests[0].likelihood_ratio - g).abs() < 0.01, "{tests:?} against {g}");
    }

    #[test]
    fn known_weights_are_recovered_and_an_idle_feature_fails_its_test() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let row = |_| {
            let x: [f64; 3] =
                [random.random_range(0.0..0.01), random.random_range(0.0..2000.0), random.random()];
            (random.random_bool(1.0 / (1.0 + (-(400.0 * x[0] - 0.002 * x[1])).exp())), x)
        };
        let (model, tests) = fit(&samples((0..100_000).map(row)).unwrap());
        for (index, wanted) in [(0, 400.0), (1, -0.002)] {
            assert!((model.coefficients[index] / model.scales[index] / wanted - 1.0).abs() < 0.03);
            assert!(tests[index].p_value < 1e-100);
        }
        assert!(tests[2].p_value > 0.01);
    }

    #[test]
    fn separable_classes_and_repeated_features_give_a_finite_model() {
        let rows = (0..20_000).map(|n| (n >= 9000, [n.into(), n.into(), (n % 7).into()]));
        let (model, tests) = fit(&samples(rows).unwrap());
        let odds = model.log_odds(&[vec![8990.0, 9010.0], vec![8990.0, 9010.0], vec![3.0; 2]]);
        assert!(odds[0] < 0.0 && odds[1] > 0.0 && tests.iter().all(|test| test.p_value.is_finite()));
    }
}
