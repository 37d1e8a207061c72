//! An axis as it is asked for, and as it comes out once the data is known.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

/// Free room beyond the data, as a share of its range.
const MARGIN: f64 = 0.04;

/// What an axis shows. Unless told otherwise it is linear, and fits the data.
#[derive(Clone, Debug, Default)]
pub struct Axis {
    label: String,
    range: Option<(f64, f64)>,
    included: Vec<f64>,
    log: bool,
    ticks: Option<Vec<(f64, String)>>,
}

impl Axis {
    /// The label names the quantity and its unit, as in `Time (s)`.
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    /// An axis with the name of index `i` at the value `i`.
    pub fn categories(label: impl Into<String>, names: impl IntoIterator<Item = impl ToString>) -> Self {
        let ticks: Vec<_> = (0..).zip(names).map(|(place, name)| (f64::from(place), name)).collect();
        Self::new(label).range(-0.5, ticks.len() as f64 - 0.5).ticks(ticks)
    }

    /// Fixes both ends; `start` may be the greater. Values beyond them are drawn at the edge.
    pub fn range(self, start: f64, end: f64) -> Self {
        Self { range: Some((start, end)), ..self }
    }

    /// Runs the other way, so that categories read from the top. Call it once the range is fixed.
    pub fn reversed(self) -> Self {
        Self { range: self.range.map(|(start, end)| (end, start)), ..self }
    }

    /// Reaches `value` even if the data does not.
    pub fn including(mut self, value: f64) -> Self {
        self.included.push(value);
        self
    }

    /// Makes it logarithmic.
    pub fn log(self) -> Self {
        Self { log: true, ..self }
    }

    /// Puts ticks at these values, in place of round numbers.
    pub fn ticks(self, ticks: impl IntoIterator<Item = (f64, impl ToString)>) -> Self {
        Self { ticks: Some(ticks.into_iter().map(|(at, text)| (at, text.to_string())).collect()), ..self }
    }

    /// The axis fitted to `values`, with at most about `tick_count` ticks of its own choosing.
    pub(super) fn fit(&self, values: impl Iterator<Item = f64>, tick_count: u32) -> Scale {
        let warp = |value: f64| if self.log { value.log10() } else { value };
        let fixed = self.range.map(|(start, end)| (warp(start), warp(end)));
        let (start, end) = fixed
            .filter(|(start, end)| (end - start).is_normal())
            .unwrap_or_else(|| padded(values.chain(self.included.iter().copied()).map(warp)));
        let (low, high) = (start.min(end), start.max(end));
        let mut ticks = self.ticks.clone().unwrap_or_else(|| {
            if self.log { log_ticks(low, high, tick_count) } else { round_ticks(low, high, tick_count) }
        });
        let slack = (high - low) * 1e-9;
        ticks.retain(|tick| (low - slack..=high + slack).contains(&warp(tick.0)));
        Scale { label: self.label.clone(), start, end, log: self.log, ticks }
    }
}

impl<T: Into<String>> From<T> for Axis {
    fn from(label: T) -> Self {
        Self::new(label)
    }
}

fn padded(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let (low, high) = (values.filter(|value| value.abs() < 1e100))
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)));
    if low > high {
        return (0.0, 1.0);
    }
    let flat = high - low <= 1e-9 * high.abs().max(1e-3);
    let margin = if flat { (high.abs() * MARGIN).max(1.0) } else { (high - low) * MARGIN };
    // Bars and counts stand on the axis.
    (if low == 0.0 && !flat { low } else { low - margin }, high + margin)
}

/// Multiples of 1, 2 or 5 times a power of ten: at most `count`, unless that leaves too few to read a scale by.
pub(super) fn round_ticks(low: f64, high: f64, count: u32) -> Vec<(f64, String)> {
    let mut finer = (count..count + 8).map(|count| multiples(low, high, count));
    finer.find(|ticks| ticks.len() >= 3).unwrap_or_default()
}

fn multiples(low: f64, high: f64, count: u32) -> Vec<(f64, String)> {
    let least = (high - low) / f64::from(count.max(2));
    let decade = 10f64.powf(least.log10().floor());
    let step = [1.0, 2.0, 5.0].map(|factor| factor * decade).into_iter().find(|&step| step >= least);
    let step = step.unwrap_or(10.0 * decade);
    let first = (low / step - 1e-9).ceil();
    let values = (0..=count.max(2)).map(|index| (first + f64::from(index)) * step + 0.0);
    values.filter(|&value| value <= high + step * 1e-9).map(|value| (value, spell(value, step))).collect()
}

fn log_ticks(low: f64, high: f64, count: u32) -> Vec<(f64, String)> {
    let factors: &[f64] = if (high - low) * 3.0 <= f64::from(count) { &[1.0, 2.0, 5.0] } else { &[1.0] };
    let stride = ((high - low) / f64::from(count.max(2))).ceil().max(1.0) as usize;
    let decades = (low.floor() as i32..=high.ceil() as i32).step_by(stride).map(|power| 10f64.powi(power));
    decades
        .flat_map(|decade| factors.iter().map(move |factor| factor * decade))
        .map(|value| (value, spell(value, value)))
        .collect()
}

fn spell(value: f64, step: f64) -> String {
    let decimals = (-step.log10() - 1e-9).ceil().clamp(0.0, 12.0) as usize;
    format!("{value:.decimals$}").replace('-', "−")
}

/// An axis with its ends and ticks settled.
#[derive(Clone, Debug)]
pub(super) struct Scale {
    pub label: String,
    pub ticks: Vec<(f64, String)>,
    /// Logarithms, on a logarithmic axis.
    start: f64,
    end: f64,
    log: bool,
}

impl Scale {
    /// How far along the axis `value` lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let value = if self.log { value.max(0.0).log10() } else { value };
        ((value - self.start) / (self.end - self.start)).clamp(0.0, 1.0)
    }
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (first, last): (i32, i32)) -> i32 {
        first + (self.share(*value) * f64::from(last - first)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        self.ticks.iter().map(|tick| tick.0).filter(|_| !hint.weight().allow_light_points()).collect()
    }

    fn range(&self) -> Range<f64> {
        if self.log { 10f64.powf(self.start)..10f64.powf(self.end) } else { self.start..self.end }
    }
}

impl ValueFormatter<f64> for Scale {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks.iter().find(|tick| tick.0 == *value).map(|tick| tick.1.clone()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis, values: &[f64]) -> Vec<String> {
        axis.fit(values.iter().copied(), 6).ticks.into_iter().map(|tick| tick.1).collect()
    }

    #[test]
    fn ticks_are_round_numbers_with_the_digits_that_they_need() {
        assert_eq!(labels(Axis::new(""), &[-0.021, f64::NAN, 0.05]), ["−0.02", "0.00", "0.02", "0.04"]);
        assert_eq!(labels(Axis::new("").log(), &[0.0, 90.0, 11_000.0]), ["100", "1000", "10000"]);
    }
}
