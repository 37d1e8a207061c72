//! The two detectors of Honkakunnas (2021), for comparison.

use super::{Component, Detector, Logistic, Mixture};

/// The names by which the command line knows them.
pub const NAMES: [&str; 2] = ["published-logistic", "published-gmm"];

/// Both take ZCR, RMS, SSC in hertz and MSC, in that order.
pub fn detector(name: &str) -> Option<Detector> {
    let detectors = [Detector::Logistic(logistic()), Detector::Gmm(mixture())];
    NAMES.into_iter().zip(detectors).find_map(|(own, detector)| (own == name).then_some(detector))
}

/// Table 5.1. As printed, its first three weights stand under the wrong features and call every
/// frame windy; this is the one order that separates the two classes of Table 5.2.
fn logistic() -> Logistic {
    let coefficients = vec![-27.6467, 8.2299, -0.0008, -4.6727];
    Logistic { means: vec![0.0; 4], scales: vec![1.0; 4], coefficients, intercept: 3.3458 }
}

/// Table 5.2.
pub fn mixture() -> Mixture {
    Mixture {
        calm: Component {
            weight: 0.57778,
            means: vec![0.097, 0.004, 720.0, 0.566],
            variances: vec![0.004, 7.6e-6, 131_900.0, 0.062],
        },
        wind: Component {
            weight: 0.4222,
            means: vec![0.018, 0.021, 334.0, 0.150],
            variances: vec![0.0001, 0.0004, 21_630.0, 0.009],
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_detectors_tell_the_published_class_means_apart() {
        let Mixture { calm, wind } = mixture();
        let columns: Vec<_> =
            calm.means.iter().zip(wind.means).map(|(&calm, wind)| vec![calm as f32, wind as f32]).collect();
        let odds = logistic().log_odds(&columns);
        assert!((odds[0] + 2.52).abs() < 0.01 && (odds[1] - 2.05).abs() < 0.01);
        let odds = mixture().log_odds(&columns);
        assert!(odds[0] < -10.0 && odds[1] > 10.0);
    }
}
