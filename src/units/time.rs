//! Frames, rates and the clocks that count them.

use std::fmt;
use std::ops::{Add, AddAssign, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A count of audio frames, or a position counted in them. 32 bits would wrap within a day.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Frames(pub u64);

impl Add for Frames {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Frames {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

/// Nominal frames per second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SampleRate(pub u32);

impl SampleRate {
    /// The rate of the stimulus, and the one at which features are defined.
    pub const STANDARD: Self = Self(48_000);

    /// The rate in hertz.
    pub fn hz(self) -> f64 {
        f64::from(self.0)
    }

    /// How long `frames` last at this rate.
    pub fn seconds(self, frames: Frames) -> Seconds {
        Seconds(frames.0 as f64 / self.hz())
    }

    /// The nearest whole number of frames; none for a negative time.
    pub fn frames(self, time: impl Into<Seconds>) -> Frames {
        Frames((time.into().0 * self.hz()).round() as u64)
    }
}

impl fmt::Display for SampleRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} Hz", self.0)
    }
}

/// A signed length of time, or a position on an audio timeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Seconds(pub f64);

impl From<Duration> for Seconds {
    fn from(duration: Duration) -> Self {
        Self(duration.as_secs_f64())
    }
}

impl Add for Seconds {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Seconds {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Sub for Seconds {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl fmt::Display for Seconds {
    /// In the unit that a person would use: `4.2 s`, `12.5 min`, `3.1 h`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self.0.abs() {
            0.0 => "0 s".to_owned(),
            ..0.1 => format!("{:.2} ms", self.0 * 1e3),
            ..120.0 => format!("{:.1} s", self.0),
            ..7200.0 => format!("{:.1} min", self.0 / 60.0),
            _ => format!("{:.1} h", self.0 / 3600.0),
        })
    }
}

/// A position on the timeline, as an audio editor shows it: `4:07` or `1:04:07`.
pub fn clock(time: Seconds) -> String {
    match time.0.max(0.0) as u64 {
        whole @ ..3600 => format!("{}:{:02}", whole / 60, whole % 60),
        whole => format!("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60),
    }
}

/// The reverse of [`clock`]. Seconds may have a fraction, and may stand alone.
pub fn parse_clock(text: &str) -> Option<Seconds> {
    let parts: Vec<f64> = text.split(':').map(|part| part.trim().parse().ok()).collect::<Option<_>>()?;
    let (first, rest) = parts.split_first()?;
    let is_time = *first >= 0.0
        && first.is_sign_positive()
        && rest.len() <= 2
        && rest.iter().all(|part| (0.0..60.0).contains(part));
    is_time.then(|| Seconds(parts.iter().fold(0.0, |sum, part| sum * 60.0 + part)))
}

/// Seconds on the host's monotonic clock, which runs on through suspend. Its zero is arbitrary.
///
/// Host time and audio time do not mix:
///
/// ```compile_fail
/// use windrig::units::{HostTime, Seconds};
/// let _ = HostTime(2.0) < Seconds(1.0);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct HostTime(pub f64);

impl<T: Into<Seconds>> Add<T> for HostTime {
    type Output = Self;
    fn add(self, later: T) -> Self {
        Self(self.0 + later.into().0)
    }
}

impl Sub for HostTime {
    type Output = Seconds;
    fn sub(self, earlier: Self) -> Seconds {
        Seconds(self.0 - earlier.0)
    }
}

impl Sub<Seconds> for HostTime {
    type Output = Self;
    fn sub(self, earlier: Seconds) -> Self {
        Self(self.0 - earlier.0)
    }
}

/// A stretch from `start` up to `end`, on the clock `T`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span<T = Seconds> {
    /// The first instant inside.
    pub start: T,
    /// The first instant outside.
    pub end: T,
}

impl<T: Copy + PartialOrd> Span<T> {
    /// The stretch from `start` up to `end`.
    pub fn new(start: T, end: T) -> Self {
        Self { start, end }
    }

    /// Whether `time` lies inside.
    pub fn contains(self, time: T) -> bool {
        self.start <= time && time < self.end
    }

    /// The part that lies inside `other` too, if there is one.
    pub fn intersect(self, other: Self) -> Option<Self> {
        let start = if self.start < other.start { other.start } else { self.start };
        let end = if self.end < other.end { self.end } else { other.end };
        (start < end).then_some(Self { start, end })
    }

    /// The same stretch on another clock.
    pub fn map<U>(self, convert: impl Fn(T) -> U) -> Span<U> {
        Span { start: convert(self.start), end: convert(self.end) }
    }

    /// The fewest spans, in order, that cover the same time. Empty ones are dropped.
    pub fn union(spans: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut spans: Vec<Self> = spans.into_iter().filter(|span| span.start < span.end).collect();
        spans.sort_by(|a, b| a.start.partial_cmp(&b.start).unwrap_or(std::cmp::Ordering::Equal));
        spans.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches && next.end > kept.end {
                kept.end = next.end;
            }
            touches
        });
        spans
    }

    /// Whether all of it lies in one of `spans`, which are in order and do not overlap.
    pub fn lies_in(self, spans: &[Self]) -> bool {
        spans
            .get(spans.partition_point(|span| span.end < self.end))
            .is_some_and(|span| span.start <= self.start)
    }

    /// What is left of `spans`, which are in order, when `holes` are taken out.
    pub fn difference(spans: &[Self], holes: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let Some((first, last)) = spans.first().zip(spans.last()) else { return Vec::new() };
        let whole = Self::new(first.start, last.end);
        whole.without(whole.without(spans.iter().copied()).into_iter().chain(holes))
    }

    /// What is left of this span, in order, when `holes` are taken out.
    pub fn without(self, holes: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut left = Vec::new();
        let mut start = self.start;
        for hole in Self::union(holes.into_iter().filter_map(|hole| hole.intersect(self))) {
            left.push(Self::new(start, hole.start));
            start = hole.end;
        }
        left.push(Self::new(start, self.end));
        left.retain(|span| span.start < span.end);
        left
    }
}

impl<T: Copy + PartialOrd + Sub<Output = Seconds>> Span<T> {
    /// How long it lasts.
    pub fn length(self) -> Seconds {
        self.end - self.start
    }

    /// The time that `spans` cover, counting overlaps once.
    pub fn covered(spans: impl IntoIterator<Item = Self>) -> Seconds {
        Self::union(spans).into_iter().fold(Seconds(0.0), |sum, span| sum + span.length())
    }
}

/// A clock's rate against another's, in parts per million; positive when it runs faster.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Ppm(pub f64);

impl Ppm {
    /// The drift of a clock that ticks `ratio` times for each tick of the other.
    pub fn from_ratio(ratio: f64) -> Self {
        Self((ratio - 1.0) * 1e6)
    }

    /// Ticks of this clock for each tick of the other.
    pub fn ratio(self) -> f64 {
        1.0 + self.0 * 1e-6
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(start: f64, end: f64) -> Span {
        Span::new(Seconds(start), Seconds(end))
    }

    #[test]
    fn overlapping_spans_are_counted_once() {
        let spans = [span(5.0, 6.0), span(0.0, 2.0), span(1.0, 3.0), span(1.5, 2.0)];
        assert_eq!(Span::union(spans), [span(0.0, 3.0), span(5.0, 6.0)]);
        assert_eq!(Span::covered(spans), Seconds(4.0));
    }

    #[test]
    fn holes_at_the_ends_leave_no_empty_spans() {
        let holes = [span(-1.0, 1.0), span(4.0, 5.0), span(9.0, 12.0)];
        assert_eq!(span(0.0, 10.0).without(holes), [span(1.0, 4.0), span(5.0, 9.0)]);
    }
}
