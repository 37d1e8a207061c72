//! Smoothing measurements of how far one clock is ahead of another.
//!
//! The lead has a rate and an acceleration that wanders at random; it may also jump, and its rate may
//! step, which bends it. What is measured is the lead, plus an error that lasts about a second (moving
//! air, a swaying talker), plus white noise. The smoother is that of Durbin and Koopman; the tests for
//! jumps, bends and outliers are those of de Jong and Penzer (1998).
//! Time is in seconds and the lead in samples.

/// Lead, rate, acceleration and air.
const STATES: usize = 4;
type Vector = [f64; STATES];
type Matrix = [Vector; STATES];

const MEASURED: Vector = [1.0, 0.0, 0.0, 1.0];
const AIR_MEMORY_S: f64 = 1.0;
/// Wide enough to leave a lead or a jump to the data, once its rough size has been taken off.
const FREE_VARIANCE: f64 = 1e4;
/// The size of a bend, before it is measured: 50 ppm.
pub const USUAL_BEND: f64 = 2.4;
/// The rate is known to about 100 ppm beforehand, and changes by less than 0.2 ppm a second.
const PRIOR_VARIANCES: [f64; 3] = [FREE_VARIANCE, 25.0, 1e-4];

/// How unsteady the clocks and the air are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClockNoise {
    /// Spectral density of the lead's third derivative.
    wander: f64,
    /// Variance of the air's error.
    air: f64,
}

impl ClockNoise {
    /// Cheap crystals that are warming up, in a fresh breeze: safe until the data say better.
    pub const TYPICAL: Self = Self { wander: 1e-7, air: 1e-2 };

    /// The RMS of the error that lasts about a second, if that is more than moving air makes.
    pub fn sway(self) -> Option<f64> {
        (self.air > 10.0 * Self::TYPICAL.air).then(|| self.air.sqrt())
    }

    /// Whether the path is as steady as in a closed room.
    pub fn is_still(self) -> bool {
        self.air < Self::TYPICAL.air / 10.0
    }

    /// The noise under which `epochs` are likeliest. Even steady clocks are allowed some wander,
    /// so that a long stretch without measurements is never taken on trust.
    pub fn likeliest(epochs: &[Epoch]) -> Self {
        let best = |options: &mut dyn Iterator<Item = Self>| {
            let rated = options
                .map(|noise| (noise, filter(epochs, noise).iter().map(Step::log_likelihood).sum::<f64>()));
            rated.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(Self::TYPICAL, |(noise, _)| noise)
        };
        let mut noise = Self::TYPICAL;
        for _ in 0..2 {
            noise = best(&mut (0..12).map(|power| Self { air: 1e-5 * 3.5f64.powi(power), ..noise }));
            noise = best(&mut (0..7).map(|power| Self { wander: 1e-9 * 5f64.powi(power), ..noise }));
        }
        noise
    }
}

/// A value and its standard error.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub value: f64,
    /// Its standard error.
    pub error: f64,
}

impl Estimate {
    /// The value's size in standard errors.
    pub fn significance(self) -> f64 {
        self.value.abs() / self.error
    }
}

/// A time at which the lead was measured, or is wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Epoch {
    /// Not earlier than the epoch before.
    pub time: f64,
    /// Near zero at the first measurement.
    pub measured: Option<Estimate>,
    /// Whether the lead may have jumped since the epoch before.
    pub after_jump: bool,
    /// Whether its rate may have stepped since then.
    pub after_bend: bool,
}

/// What all the measurements together say of one epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Smoothed {
    pub lead: Estimate,
    /// How fast it grows, in samples a second.
    pub rate: f64,
    /// How far the lead jumped since the epoch before, on the supposition that it did.
    pub jump: Estimate,
    /// The same for a step of its rate.
    pub bend: Estimate,
    /// How far the measurement is from what the others foretell, in standard errors.
    pub outlier: f64,
}

/// The Kalman filter at one epoch, before its measurement.
struct Step {
    transition: Matrix,
    mean: Vector,
    covariance: Matrix,
    /// The measurement's departure from its forecast, and the variance of that.
    surprise: Option<(f64, f64)>,
}

impl Step {
    /// Capped at four standard errors, so that jumps yet to be found do not pass for noise.
    fn log_likelihood(&self) -> f64 {
        self.surprise
            .map_or(0.0, |(miss, variance)| -0.5 * (variance.ln() + (miss * miss / variance).min(16.0)))
    }
}

fn dot(a: &Vector, b: &Vector) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn apply(matrix: &Matrix, vector: &Vector) -> Vector {
    matrix.map(|row| dot(&row, vector))
}

fn matrix(entry: impl Fn(usize, usize) -> f64) -> Matrix {
    std::array::from_fn(|row| std::array::from_fn(|column| entry(row, column)))
}

/// `outer × inner × outerᵀ`, for a symmetric `inner`.
fn sandwich(outer: &Matrix, inner: &Matrix) -> Matrix {
    let half = outer.map(|row| apply(inner, &row));
    matrix(|row, column| dot(&half[row.min(column)], &outer[row.max(column)]))
}

/// The transition over `dt`, and the covariance that it adds.
fn motion(dt: f64, noise: ClockNoise) -> (Matrix, Matrix) {
    let kept = (-dt / AIR_MEMORY_S).exp();
    let transition =
        [[1.0, dt, dt * dt / 2.0, 0.0], [0.0, 1.0, dt, 0.0], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, kept]];
    let reach = [dt * dt / 2.0, dt, 1.0];
    let added = matrix(|row, column| match (row, column) {
        (3, 3) => noise.air * (1.0 - kept * kept),
        (3, _) | (_, 3) => 0.0,
        _ => noise.wander * reach[row] * reach[column] * dt / (5 - row - column) as f64,
    });
    (transition, added)
}

/// What a bend of size one in the middle of `dt` has done by its end.
fn bend_over(dt: f64) -> Vector {
    [dt / 2.0, 1.0, 0.0, 0.0]
}

fn filter(epochs: &[Epoch], noise: ClockNoise) -> Vec<Step> {
    let mut mean = [0.0; STATES];
    let mut covariance =
        matrix(
            |row, column| if row == column { *PRIOR_VARIANCES.get(row).unwrap_or(&noise.air) } else { 0.0 },
        );
    let mut time = epochs.first().map_or(0.0, |epoch| epoch.time);
    let advance = |epoch: &Epoch| {
        let dt = epoch.time - std::mem::replace(&mut time, epoch.time);
        let (transition, mut added) = motion(dt, noise);
        if epoch.after_bend {
            let bend = bend_over(dt);
            added = matrix(|row, column| added[row][column] + USUAL_BEND.powi(2) * bend[row] * bend[column]);
            // It may have come at any time within `dt`, and what that leaves open must not pass for a jump.
            added[0][0] += (USUAL_BEND * dt).powi(2) / 12.0;
        }
        let moved = sandwich(&transition, &covariance);
        mean = apply(&transition, &mean);
        covariance = matrix(|row, column| moved[row][column] + added[row][column]);
        covariance[0][0] += if epoch.after_jump { FREE_VARIANCE } else { 0.0 };
        let shared = apply(&covariance, &MEASURED);
        let surprise = (epoch.measured).map(|measured| {
            (measured.value - dot(&MEASURED, &mean), dot(&MEASURED, &shared).abs() + measured.error.powi(2))
        });
        let step = Step { transition, mean, covariance, surprise };
        if let Some((miss, variance)) = surprise {
            mean = std::array::from_fn(|state| mean[state] + shared[state] * miss / variance);
            covariance =
                matrix(|row, column| covariance[row][column] - shared[row] * shared[column] / variance);
        }
        step
    };
    epochs.iter().map(advance).collect()
}

/// The best estimate at each epoch.
pub fn smooth(epochs: &[Epoch], noise: ClockNoise) -> Vec<Smoothed> {
    // The gradient and the curvature of the later measurements' log-likelihood.
    let (mut pull, mut stiffness) = ([0.0; STATES], [[0.0; STATES]; STATES]);
    let mut smoothed = vec![Smoothed::default(); epochs.len()];
    for ((step, epoch), out) in filter(epochs, noise).iter().zip(epochs).zip(&mut smoothed).rev() {
        if let Some((miss, variance)) = step.surprise {
            let gain = apply(&step.covariance, &MEASURED).map(|shared| shared / variance);
            let residual = miss / variance - dot(&gain, &pull);
            out.outlier = residual.abs() / (1.0 / variance + dot(&gain, &apply(&stiffness, &gain))).sqrt();
            pull = std::array::from_fn(|state| pull[state] + MEASURED[state] * residual);
            let kept = sandwich(
                &matrix(|row, column| f64::from(row == column) - MEASURED[row] * gain[column]),
                &stiffness,
            );
            stiffness = matrix(|row, column| kept[row][column] + MEASURED[row] * MEASURED[column] / variance);
        }
        let shared = &step.covariance[0];
        let variance = shared[0] - dot(shared, &apply(&stiffness, shared));
        out.lead = Estimate { value: step.mean[0] + dot(shared, &pull), error: variance.abs().sqrt() };
        out.rate = step.mean[1] + dot(&step.covariance[1], &pull);
        out.jump = if epoch.after_jump {
            let variance = FREE_VARIANCE * (1.0 - FREE_VARIANCE * stiffness[0][0]);
            Estimate { value: FREE_VARIANCE * pull[0], error: variance.abs().sqrt() }
        } else {
            let information = stiffness[0][0].max(1e-12);
            Estimate { value: pull[0] / information, error: information.sqrt().recip() }
        };
        let along = bend_over(step.transition[0][1]);
        let information = dot(&along, &apply(&stiffness, &along)).max(1e-12);
        let unexplained = if epoch.after_bend { 1.0 - USUAL_BEND.powi(2) * information } else { 1.0 };
        out.bend = Estimate {
            value: dot(&along, &pull) / information,
            error: (unexplained.abs() / information).sqrt(),
        };
        let back = matrix(|row, column| step.transition[column][row]);
        (pull, stiffness) = (apply(&back, &pull), sandwich(&back, &stiffness));
    }
    smoothed
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use rand::SeedableRng;
    use rand_distr::{Distribution, Normal};

    /// A wander of 1 ppm over five minutes, on a drift of 10 ppm.
    fn lead(time: f64) -> f64 {
        0.48 * time + 2.3 * (time / 48.0).sin()
    }

    fn measured(seed: u64, truth: impl Fn(f64) -> f64) -> Vec<Epoch> {
        let (mut random, noise) =
            (rand_chacha::ChaCha8Rng::seed_from_u64(seed), Normal::new(0.0, 0.1).unwrap());
        let epoch = |time: f64| {
            let measured = Some(Estimate { value: truth(time) + noise.sample(&mut random), error: 0.1 });
            Epoch { time, measured, after_jump: false, after_bend: false }
        };
        (0..600).map(|index| f64::from(index) / 2.0).map(epoch).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(8))]
        #[test]
        fn a_wandering_clock_is_followed_within_its_stated_error(seed: u64) {
            let epochs = measured(seed, lead);
            for (epoch, smoothed) in epochs.iter().zip(smooth(&epochs, ClockNoise::likeliest(&epochs))) {
                let error = (smoothed.lead.value - lead(epoch.time)).abs();
                prop_assert!(error < 4.5 * smoothed.lead.error && smoothed.lead.error < 0.06, "{smoothed:?}");
            }
        }

        #[test]
        fn a_step_of_the_rate_is_placed_and_sized(seed: u64, at in 50..550usize) {
            let mut epochs = measured(seed, |time| lead(time) + 1.2 * (time - at as f64 / 2.0 + 0.25).max(0.0));
            let smoothed = smooth(&epochs, ClockNoise::TYPICAL);
            let found = (1..600).max_by(|&a, &b| smoothed[a].bend.significance().total_cmp(&smoothed[b].bend.significance()));
            prop_assert_eq!(found, Some(at));
            epochs[at].after_bend = true;
            let bend = smooth(&epochs, ClockNoise::TYPICAL)[at].bend;
            prop_assert!((bend.value - 1.2).abs() < 0.1 && bend.error < 0.05, "{bend:?}");
        }

        #[test]
        fn a_jump_of_one_sample_is_placed_and_sized(seed: u64, at in 50..550usize) {
            let mut epochs = measured(seed, |time| lead(time) - f64::from(time >= at as f64 / 2.0));
            let smoothed = smooth(&epochs, ClockNoise::TYPICAL);
            let found = (1..600).max_by(|&a, &b| smoothed[a].jump.significance().total_cmp(&smoothed[b].jump.significance()));
            prop_assert_eq!(found, Some(at));
            epochs[at].after_jump = true;
            let jump = smooth(&epochs, ClockNoise::TYPICAL)[at].jump;
            prop_assert!((jump.value + 1.0).abs() < 0.25 && jump.error < 0.12, "{jump:?}");
        }
    }
}
