//! Drift and burst residuals, with their uncertainty.

use maud::{Markup, html};

use super::{Trip, number, time_axis};
use crate::report::page::{figure, table};
use crate::report::plot::{Axis, Chart};
use crate::session::{AlignedPrototype, Alignment, BurstRecord, Rate};
use crate::units::Ppm;

/// More points than this only overlap.
const MOST_POINTS: usize = 360;

pub(super) fn section(trip: &Trip) -> Markup {
    let Some(alignment) = trip.timeline.aligned.as_ref().map(|aligned| &aligned.alignment) else {
        return html! { p { "The session is not aligned." } };
    };
    let rows = rows(alignment);
    let placed = |(_, own): &(&String, &AlignedPrototype)| !own.copied && own.drift_ppm.is_some();
    html! {
        p {
            "The timeline is the clock of " strong { (alignment.reference) } ". A positive drift is a clock that runs faster; "
            "± is one standard error."
            @if alignment.prototypes.values().all(|own| own.copied) {
                " Every microphone is on that clock, so there is no drift between them and no burst residual."
            }
        }
        @if !rows.is_empty() { (table(&["Clock", "Drift (ppm)", "Timing error (samples, RMS)"], rows)) }
        div.figures {
            @for (name, own) in alignment.prototypes.iter().filter(placed) {
                (figure(&format!("Drift of {name}"), "How far its clock ran ahead. The aligned audio is corrected for this.", &drift(alignment, own)))
                @if let Some(chart) = residuals(alignment, name, own) {
                    (figure(&format!("Burst residuals of {name}"), "How much later than the reference it hears each burst, once aligned.", &chart))
                }
            }
            @if let Some(chart) = speaker(alignment) {
                (figure("The speaker", "How late each burst arrives, against the first. A slope is the speaker's clock, and a step is a jump in its latency; neither moves the microphones.", &chart))
            }
            @if let Some(chart) = scores(trip, alignment) {
                (figure("How clearly the bursts were heard", "The correlation peak over the noise. A burst that was missed is at 0.", &chart))
            }
        }
    }
}

fn rows(alignment: &Alignment) -> Vec<Vec<String>> {
    let spell = |drift: Ppm, error: Option<Ppm>| {
        let decimals = error.map_or(2, |error| (1.0 - error.0.log10().floor()).clamp(1.0, 4.0) as usize);
        let error = error.map(|error| format!(" ± {}", number(error.0, decimals)));
        number(drift.0, decimals) + &error.unwrap_or_default()
    };
    let others = alignment.prototypes.iter().filter(|(name, _)| **name != alignment.reference);
    let prototypes = others.map(|(name, own)| match own.drift_ppm {
        _ if own.copied => vec![name.clone(), "same clock".to_owned(), "0: copied bit for bit".to_owned()],
        Some(drift) => {
            let error = own.uncertainty_samples.map(|samples| number(samples, 3)).unwrap_or_default();
            vec![name.clone(), spell(drift, own.uncertainty_ppm), error]
        }
        None => vec![name.clone(), "could not be placed".to_owned(), String::new()],
    });
    let rate = |name: &str, rate: Option<Rate>| {
        rate.map(|rate| {
            vec![name.to_owned(), spell(rate.drift_ppm, Some(rate.uncertainty_ppm)), String::new()]
        })
    };
    let against_host = format!("{}, against the computer", alignment.reference);
    prototypes
        .chain(rate("the speaker", alignment.speaker))
        .chain(rate(&against_host, alignment.reference_against_host))
        .collect()
}

/// At most [`MOST_POINTS`], keeping from each run of neighbours the one that is `worst`.
fn thinned<T: Copy>(points: &[T], worst: impl Fn(&T) -> f64) -> Vec<T> {
    let runs = points.chunks(points.len().div_ceil(MOST_POINTS).max(1));
    runs.filter_map(|run| run.iter().copied().max_by(|a, b| worst(a).total_cmp(&worst(b)))).collect()
}

fn over_time(alignment: &Alignment, y: impl Into<Axis>) -> Chart {
    Chart::new(time_axis::labelled(alignment.span()), y).height(220)
}

fn drift(alignment: &Alignment, own: &AlignedPrototype) -> Chart {
    let band = own.drift.iter().map(|point| {
        (
            point.time_s.0,
            point.ahead_samples - point.uncertainty_samples,
            point.ahead_samples + point.uncertainty_samples,
        )
    });
    let line = own.drift.iter().map(|point| (point.time_s.0, point.ahead_samples));
    over_time(alignment, "Ahead (samples)").band("", band).line("", line)
}

fn residuals(alignment: &Alignment, name: &str, own: &AlignedPrototype) -> Option<Chart> {
    let residuals: Vec<_> = (alignment.bursts.iter())
        .filter_map(|burst| {
            let heard = burst.heard.get(name)?;
            Some((burst.time_s.0, heard.residual_samples?, heard.uncertainty_samples.unwrap_or(f64::NAN)))
        })
        .collect();
    let band =
        own.drift.iter().map(|point| (point.time_s.0, -point.uncertainty_samples, point.uncertainty_samples));
    let chart = over_time(alignment, "Residual (samples)").band("error of the time map", band);
    (!residuals.is_empty()).then(|| chart.error_bars("burst", thinned(&residuals, |point| point.1.abs())))
}

fn speaker(alignment: &Alignment) -> Option<Chart> {
    let heard = alignment.bursts.iter().filter(|burst| burst.heard.contains_key(&alignment.reference));
    let delays: Vec<_> = heard
        .filter_map(|burst| Some((burst.time_s.0, (burst.time_s - burst.playback_s?).0 * 1e3)))
        .collect();
    (delays.len() > 1)
        .then(|| over_time(alignment, "Delay (ms)").points("", thinned(&delays, |point| point.1.abs())))
}

fn scores(trip: &Trip, alignment: &Alignment) -> Option<Chart> {
    let mut chart = over_time(alignment, Axis::new("Score (σ)").including(0.0));
    for name in trip.sound.tracks.iter().map(|track| &track.prototype.name) {
        let score =
            |burst: &BurstRecord| (burst.time_s.0, burst.heard.get(name).map_or(0.0, |heard| heard.score));
        chart = chart
            .points(name, thinned(&alignment.bursts.iter().map(score).collect::<Vec<_>>(), |point| -point.1));
    }
    (!alignment.bursts.is_empty()).then_some(chart)
}
