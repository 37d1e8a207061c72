//! The simplest relation between two recordings' times.

use crate::dsp::analysis_seconds;
use crate::units::Seconds;

/// A straight relation between two recordings: `first` on one is `second` on the other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub first: Seconds,
    pub second: Seconds,
    /// The second recording's seconds in one of the first's.
    pub pace: f64,
}

impl Link {
    pub fn second_at(&self, first: Seconds) -> Seconds {
        self.second + Seconds((first - self.first).0 * self.pace)
    }

    pub fn first_at(&self, second: Seconds) -> Seconds {
        self.first + Seconds((second - self.second).0 / self.pace)
    }

    /// How much later `other` puts the second recording, at the time where `other` is tied.
    pub fn step_to(&self, other: &Self) -> Seconds {
        other.second - self.second_at(other.first)
    }

    /// The same relation, tied at another time of the first recording.
    pub fn tied_at(&self, first: Seconds) -> Self {
        Self { first, second: self.second_at(first), pace: self.pace }
    }

    /// The same relation, with the recordings in the other order.
    pub fn inverse(&self) -> Self {
        Self { first: self.second, second: self.first, pace: self.pace.recip() }
    }

    /// The same link with the second recording so many analysis samples later.
    pub fn delayed(self, lag: f64) -> Self {
        Self { second: self.second + analysis_seconds(lag * self.pace), ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(200))]
        #[test]
        fn a_time_comes_back_from_the_other_recording(offset in -1e4..1e4, pace in 0.999..1.001, time in 0.0..1e5) {
            let link = Link { first: Seconds(5.0), second: Seconds(offset), pace };
            prop_assert!((link.first_at(link.second_at(Seconds(time))).0 - time).abs() < 1e-9);
        }
    }

    #[test]
    fn drift_makes_no_step_between_links_but_a_loss_does() {
        let link =
            |first: f64, second: f64| Link { first: Seconds(first), second: Seconds(second), pace: 1.0001 };
        assert!(link(0.0, 2.0).step_to(&link(100.0, 102.01)).0.abs() < 1e-9);
        assert!((link(0.0, 2.0).step_to(&link(100.0, 101.51)).0 + 0.5).abs() < 1e-9);
    }
}
