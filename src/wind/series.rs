//! Readings over time, and the rule for what is known between them.

use std::ops::Sub;

use super::Wind;
use crate::units::{Bearing, HeadAngle, Seconds, Span, Speed};

/// Longer than this without a reading is a gap, across which nothing is interpolated.
pub const MAX_READING_GAP: Seconds = Seconds(2.0);

/// A quantity that has values between its readings.
pub trait Blend: Copy {
    /// The value at `share` (0 to 1) of the way to `next`.
    fn blend(self, next: Self, share: f64) -> Self;
}

impl Blend for HeadAngle {
    fn blend(self, next: Self, share: f64) -> Self {
        Self(self.0 + share * (next.0 - self.0))
    }
}

impl Blend for Wind {
    fn blend(self, next: Self, share: f64) -> Self {
        let mix = |a: f64, b: f64| a + share * (b - a);
        let from = self.from.zip(next.from).and_then(|(a, b)| {
            let (a, b) = (a.vector(), b.vector());
            Bearing::from_vector(mix(a.0, b.0), mix(a.1, b.1))
        });
        Self { speed: Speed(mix(self.speed.0, next.speed.0)), from }
    }
}

impl Series<Seconds, Wind> {
    /// The stretches, in order, in which the wind is known to be under `limit`.
    pub fn slower_than(&self, limit: Speed) -> Vec<Span> {
        Span::union(self.intervals().filter_map(|(span, first, second)| {
            let share = (limit.0 - first.speed.0) / (second.speed.0 - first.speed.0);
            let crossing = span.start + Seconds(span.length().0 * share);
            match (first.speed < limit, second.speed < limit) {
                (true, true) => Some(span),
                (true, false) => Some(Span::new(span.start, crossing)),
                (false, true) => Some(Span::new(crossing, span.end)),
                (false, false) => None,
            }
        }))
    }
}

/// Readings of `V` in order of the clock `T`, with `None` for an invalid one.
#[derive(Clone, Debug, PartialEq)]
pub struct Series<T, V> {
    readings: Vec<(T, Option<V>)>,
}

impl<T: Copy + PartialOrd + Sub<Output = Seconds>, V: Blend> Series<T, V> {
    /// Sorts the readings by time.
    pub fn new(mut readings: Vec<(T, Option<V>)>) -> Self {
        readings.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(std::cmp::Ordering::Equal));
        Self { readings }
    }

    /// All readings, in order.
    pub fn readings(&self) -> &[(T, Option<V>)] {
        &self.readings
    }

    /// The value at `time`: known at a valid reading, and between two valid ones that are close.
    pub fn at(&self, time: T) -> Option<V> {
        let next = self.readings.partition_point(|reading| reading.0 <= time);
        let before = self.readings[next.checked_sub(1)?];
        if before.0 == time {
            return before.1;
        }
        let (span, first, second) = Self::bridge(before, *self.readings.get(next)?)?;
        Some(first.blend(second, (time - span.start).0 / span.length().0))
    }

    /// Each stretch between neighbouring readings in which the value is known, with both values.
    pub fn intervals(&self) -> impl Iterator<Item = (Span<T>, V, V)> {
        self.readings.windows(2).filter_map(|pair| Self::bridge(pair[0], pair[1]))
    }

    /// The parts of `whole` in which the value is not known.
    pub fn gaps(&self, whole: Span<T>) -> Vec<Span<T>> {
        whole.without(self.intervals().map(|interval| interval.0))
    }

    fn bridge(first: (T, Option<V>), second: (T, Option<V>)) -> Option<(Span<T>, V, V)> {
        let span = Span::new(first.0, second.0);
        (span.length() <= MAX_READING_GAP).then_some((span, first.1?, second.1?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn series(readings: &[(f64, Option<f64>)]) -> Series<Seconds, Wind> {
        let wind = |from: f64| Wind::checked(Speed(3.0), Some(from));
        Series::new(readings.iter().map(|&(time, from)| (Seconds(time), from.and_then(wind))).collect())
    }

    #[test]
    fn directions_are_interpolated_through_north() {
        let from = series(&[(0.0, Some(350.0)), (1.0, Some(20.0))]).at(Seconds(0.5)).unwrap().from.unwrap();
        assert!((from.degrees() - 5.0).abs() < 1e-9);
    }

    #[test]
    fn nothing_is_known_across_a_silence_or_an_invalid_reading() {
        let log =
            series(&[(0.0, Some(1.0)), (1.0, Some(1.0)), (4.0, Some(1.0)), (5.0, None), (6.0, Some(1.0))]);
        assert!(log.at(Seconds(0.5)).is_some());
        assert!([-1.0, 2.0, 4.5, 5.5, 6.5].iter().all(|&time| log.at(Seconds(time)).is_none()));
        assert_eq!(log.gaps(Span::new(Seconds(0.0), Seconds(7.0))), [Span::new(Seconds(1.0), Seconds(7.0))]);
    }
}
