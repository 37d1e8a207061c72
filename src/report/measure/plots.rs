//! The plots, each with all designs on the same axes.

use std::ops::Range;

use super::Scale;
use crate::measure::{Band, Certainty, Design, Level, Measurement};
use crate::report::plot::{Axis, Chart, Polar};

/// A spectrum is shown down to so far under the loudest band of any.
const SPECTRUM_RANGE_DB: f64 = 110.0;
const POLAR_RANGE_DB: f64 = 30.0;

fn frequency() -> Axis {
    let ticks = [(31.5, "31.5"), (125.0, "125"), (500.0, "500"), (2e3, "2k"), (8e3, "8k")];
    Axis::new("Third octave (Hz)").log().range(22.0, 22_400.0).ticks(ticks)
}

fn thirds() -> impl Iterator<Item = (Band, f64)> {
    Band::thirds().filter_map(|band| Some((band, band.nominal_hz()?)))
}

/// From a multiple of `step` under all `values` to one above them.
fn round_range(values: impl Iterator<Item = f64>, step: f64) -> Range<f64> {
    let (low, high) =
        values.fold((f64::NAN, f64::NAN), |(low, high), value| (low.min(value), high.max(value)));
    (low / step).floor() * step..(high / step).floor() * step + step
}

/// A line with its interval through what is measured, and arrowheads for the ceilings.
fn with_levels(chart: Chart, name: &str, points: &[(f64, f64, Option<f64>)]) -> Chart {
    let half = |point: &(f64, f64, Option<f64>)| point.2.unwrap_or(f64::NAN);
    chart
        .band(name, points.iter().map(|point| (point.0, point.1 - half(point), point.1 + half(point))))
        .line(name, points.iter().map(|point| (point.0, point.2.map_or(f64::NAN, |_| point.1))))
        .ceilings(name, points.iter().filter(|point| point.2.is_none()).map(|point| (point.0, point.1)))
}

pub(super) struct Plots<'a> {
    pub measurement: &'a Measurement,
    pub scale: Scale,
    /// The speed bins that have any level.
    pub bins: Vec<Option<usize>>,
}

impl Plots<'_> {
    fn designs(&self) -> impl Iterator<Item = &Design> {
        self.measurement.designs.iter()
    }

    fn point(&self, x: f64, level: Level) -> (f64, f64, Option<f64>) {
        (x, self.scale.of(level), level.uncertainty.map(|half| half.0))
    }

    pub fn spectrum(&self, bin: Option<usize>) -> Chart {
        let spectrum = |design: &Design, bin| -> Vec<_> {
            thirds()
                .filter_map(|(band, hz)| Some(self.point(hz, design.mean_level(bin, None, band)?)))
                .collect()
        };
        let all =
            self.designs().flat_map(|design| self.bins.iter().flat_map(move |&bin| spectrum(design, bin)));
        let Range { start, end } = round_range(all.map(|point| point.1), 10.0);
        let levels = Axis::new(self.scale.label()).range(start.max(end - SPECTRUM_RANGE_DB), end);
        let chart = Chart::new(frequency(), levels).height(320);
        self.designs().fold(chart, |chart, design| with_levels(chart, &design.name, &spectrum(design, bin)))
    }

    /// Each design less the first, where the wind noise of both is measured.
    pub fn difference(&self, bin: Option<usize>) -> Option<Chart> {
        let first = self.designs().next()?;
        let mut chart = Chart::new(
            frequency(),
            Axis::new(format!("As recorded, less {} (dB)", first.name)).including(0.0),
        );
        let mut has_any = false;
        for (index, design) in self.designs().enumerate() {
            let comparison = self.measurement.comparisons.iter().find(|own| (own.a, own.b) == (0, index));
            let point = |(band, hz): (Band, f64)| {
                let difference = comparison.and_then(|own| own.over_mics(bin, band));
                match difference.map(|own| (own.recorded.0, own.certainty)) {
                    _ if index == 0 => (hz, 0.0, Some(0.0)),
                    Some((db, Certainty::Within(half))) => (hz, db, Some(half.0)),
                    Some((db, Certainty::AtMost)) => (hz, db, None),
                    _ => (hz, f64::NAN, None),
                }
            };
            let points: Vec<_> = thirds().map(point).collect();
            has_any |= index > 0 && points.iter().any(|point| point.2.is_some());
            chart = with_levels(chart, &design.name, &points);
        }
        has_any.then_some(chart)
    }

    pub fn by_speed(&self, band: Band) -> Chart {
        let points = |design: &Design| -> Vec<_> {
            let point = |&bin: &Option<usize>| {
                Some(self.point(design.mean_speed(bin?)?.0, design.mean_level(bin, None, band)?))
            };
            self.bins.iter().filter_map(point).collect()
        };
        let ticks = [0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.0, 10.0, 15.0, 20.0, 30.0, 50.0]
            .map(|speed| (speed, speed));
        let chart = Chart::new(Axis::new("Wind speed (m/s)").log().ticks(ticks), self.scale.label());
        self.designs().fold(chart, |chart, design| with_levels(chart, &design.name, &points(design)))
    }

    /// None if no design has two sectors at that speed.
    pub fn polar(&self, bin: Option<usize>, band: Band) -> Option<Polar> {
        let grid = &self.measurement.grid;
        let around = |design: &Design| -> Vec<_> {
            let point = |sector: usize| {
                let level = design.mean_level(bin, Some(sector), band);
                let value = level.map_or(f64::NAN, |level| self.scale.of(level));
                (grid.sector_centre(sector).degrees(), value, level.is_some_and(Level::is_ceiling))
            };
            (0..grid.sectors()).map(point).collect()
        };
        let series: Vec<_> = self.designs().map(|design| (design.name.clone(), around(design))).collect();
        let has_shape =
            series.iter().any(|(_, own)| own.iter().filter(|point| point.1.is_finite()).count() > 1);
        let Range { start, end } =
            round_range(series.iter().flat_map(|own| &own.1).map(|point| point.1), 5.0);
        let levels = (start - 10.0).min(end - POLAR_RANGE_DB)..end;
        has_shape.then(|| Polar { levels, unit: self.scale.unit().to_string(), series })
    }

    /// None if no design's is known.
    pub fn responses(&self) -> Option<Chart> {
        let gains = |design: &Design| -> Vec<_> {
            thirds()
                .map(|(band, hz)| (hz, design.setup.mean_gain(band).map_or(f64::NAN, |gain| gain.0)))
                .collect()
        };
        let chart =
            Chart::new(frequency(), Axis::new("Against the twin (dB)").including(-6.0).including(3.0));
        (self.designs().flat_map(gains).any(|point| point.1.is_finite()))
            .then(|| self.designs().fold(chart, |chart, design| chart.line(&design.name, gains(design))))
    }

    /// A title and a chart for each pair of microphones that any design has.
    pub fn coherences(&self) -> Vec<(String, Chart)> {
        let all = self.designs().flat_map(|design| &design.coherences);
        let mut pairs: Vec<_> =
            all.filter(|own| thirds().any(|(band, _)| own.at(band).is_some())).map(|own| own.pair).collect();
        pairs.sort();
        pairs.dedup();
        let chart = |pair| {
            self.designs().fold(
                Chart::new(frequency(), Axis::new("Coherence").range(0.0, 1.0)).height(220),
                |chart, design| {
                    let own = design.coherences.iter().find(|own| own.pair == pair);
                    chart.line(
                        &design.name,
                        thirds().map(|(band, hz)| (hz, own.and_then(|own| own.at(band)).unwrap_or(f64::NAN))),
                    )
                },
            )
        };
        pairs
            .into_iter()
            .map(|pair| (format!("Microphones {} and {}", pair[0], pair[1]), chart(pair)))
            .collect()
    }
}
