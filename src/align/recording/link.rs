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

    /// The same link with the second recording so many analysis samples later.
    pub fn delayed(self, lag: f64) -> Self {
        Self { second: self.second + analysis_seconds(lag * self.pace), ..self }
    }
}
