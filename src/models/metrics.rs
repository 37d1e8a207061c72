//! Scores of a detector against the labels.

use std::ops::AddAssign;
use std::str::FromStr;

use serde::Serialize;

use crate::dsp::tally::Histogram;

/// Beyond these log-odds, a probability cannot be told from 0 or 1 when it is typed.
const ODDS_LIMIT: f32 = 32.0;
/// Steps of 1/256, whose edges are exact in binary.
const ODDS_BINS: usize = 16_384;

/// A number from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
pub struct Probability(pub f64);

impl Probability {
    /// The threshold at which a frame is called what it more likely is.
    pub const EVEN: Self = Self(0.5);

    /// The logistic function.
    pub fn from_log_odds(odds: f32) -> Self {
        Self(1.0 / (1.0 + f64::from(-odds).exp()))
    }

    /// Its inverse.
    pub fn log_odds(self) -> f32 {
        (self.0 / (1.0 - self.0)).ln() as f32
    }
}

impl FromStr for Probability {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.parse().ok().filter(|number| (0.0..=1.0).contains(number));
        number.map(Self).ok_or("give a number from 0 to 1, such as 0.9")
    }
}

impl std::fmt::Display for Probability {
    /// With four digits of its distance from 0 or from 1, whichever is nearer.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let distance = self.0.min(1.0 - self.0);
        let decimals = if distance > 0.0 { (4.0 - distance.log10()) as usize } else { 1 };
        f.pad(format!("{:.decimals$}", self.0).trim_end_matches('0').trim_end_matches('.'))
    }
}

/// `[[tn, fp], [fn, tp]]`: the label down the rows, and the detector's word across.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Confusion(pub [[u64; 2]; 2]);

impl Confusion {
    /// How many frames were scored.
    pub fn frames(self) -> u64 {
        self.0.as_flattened().iter().sum()
    }

    /// The share of frames that are right. Like the other shares, it is 0 if there are none to count.
    pub fn accuracy(self) -> f64 {
        share(self.0[0][0] + self.0[1][1], self.frames())
    }

    /// The share of detections that are labelled windy.
    pub fn precision(self) -> f64 {
        share(self.0[1][1], self.0[0][1] + self.0[1][1])
    }

    /// The share of windy frames that are detected.
    pub fn recall(self) -> f64 {
        share(self.0[1][1], self.0[1][0] + self.0[1][1])
    }

    /// The share of calm frames that are called windy.
    pub fn false_alarms(self) -> f64 {
        share(self.0[0][1], self.0[0][0] + self.0[0][1])
    }

    /// The share of frames that are labelled windy.
    pub fn windy_share(self) -> f64 {
        share(self.0[1][0] + self.0[1][1], self.frames())
    }

    /// Matthews' correlation coefficient.
    pub fn correlation(self) -> f64 {
        let [[tn, fp], [missed, tp]] = self.0.map(|row| row.map(|count| count as f64));
        (tp * tn - fp * missed) / ((tp + fp) * (tp + missed) * (tn + fp) * (tn + missed)).sqrt().max(1.0)
    }
}

impl AddAssign for Confusion {
    fn add_assign(&mut self, other: Self) {
        self.0
            .as_flattened_mut()
            .iter_mut()
            .zip(other.0.as_flattened())
            .for_each(|(count, more)| *count += more);
    }
}

fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// What a detector does at one threshold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct OperatingPoint {
    /// Wind is called from this probability up.
    pub threshold: Probability,
    /// The share of detections that are labelled windy.
    pub precision: f64,
    /// The share of windy frames that are detected.
    pub recall: f64,
}

/// The log-odds of calm and of windy frames, finely binned, so that memory does not grow with them.
pub struct Ranking([Histogram; 2]);

impl Ranking {
    pub fn new() -> Self {
        Self([(); 2].map(|()| Histogram::new(-ODDS_LIMIT..ODDS_LIMIT, ODDS_BINS)))
    }

    pub fn add(&mut self, windy: bool, odds: f32) {
        self.0[usize::from(windy)].add(odds);
    }

    /// The chance that a windy frame ranks above a calm one, with ties as half; none if a class is empty.
    pub fn area_under_roc(&self) -> Option<f64> {
        let (mut calm_below, mut wins) = (0.0, 0.0);
        for ((_, calm), (_, windy)) in self.0[0].bins().zip(self.0[1].bins()) {
            wins += windy as f64 * (calm_below + calm as f64 / 2.0);
            calm_below += calm as f64;
        }
        let pairs = calm_below * self.0[1].total() as f64;
        (pairs > 0.0).then(|| wins / pairs)
    }

    /// A point for each threshold that finds more wind than the one above it, from the highest down.
    pub fn curve(&self) -> Vec<OperatingPoint> {
        let (all_windy, mut calm, mut windy) = (self.0[1].total(), 0, 0);
        let point = |((bin, more_calm), (_, more_windy)): ((std::ops::Range<f32>, u64), (_, u64))| {
            (calm, windy) = (calm + more_calm, windy + more_windy);
            // The lowest bin also holds all that lies below it.
            let threshold = Probability::from_log_odds(if bin.start > -ODDS_LIMIT {
                bin.start
            } else {
                f32::NEG_INFINITY
            });
            (more_windy > 0).then(|| OperatingPoint {
                threshold,
                precision: share(windy, calm + windy),
                recall: share(windy, all_windy),
            })
        };
        self.0[0].bins().rev().zip(self.0[1].bins().rev()).filter_map(point).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_published_confusion_matrices_give_the_published_scores() {
        let tables = [
            ([[156_254, 14_004], [20_890, 123_108]], [0.8890, 0.8979, 0.8549, 0.7763]),
            ([[157_441, 12_817], [36_515, 107_483]], [0.8430, 0.8935, 0.7464, 0.6880]),
        ];
        for (counts, wanted) in tables {
            let table = Confusion(counts);
            let scores = [table.accuracy(), table.precision(), table.recall(), table.correlation()];
            assert!(
                scores.iter().zip(wanted).all(|(score, wanted)| (score - wanted).abs() < 5e-5),
                "{scores:?}"
            );
        }
    }

    #[test]
    fn each_threshold_of_the_curve_reaches_its_recall() {
        let frames = [(true, 90.0), (false, 3.0), (true, 1.3), (false, -2.0), (true, -400.0)];
        let mut ranking = Ranking::new();
        frames.iter().for_each(|&(windy, odds)| ranking.add(windy, odds));
        assert_eq!(ranking.area_under_roc(), Some(3.0 / 6.0));
        let curve = ranking.curve();
        assert_eq!(curve.iter().map(|point| point.precision).collect::<Vec<_>>(), [1.0, 2.0 / 3.0, 0.6]);
        for point in curve {
            let typed: Probability = point.threshold.to_string().parse().unwrap();
            let found = frames.iter().filter(|&&(windy, odds)| windy && odds >= typed.log_odds()).count();
            assert_eq!(found as f64 / 3.0, point.recall);
        }
    }
}
