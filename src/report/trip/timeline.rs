//! Wind, head, levels, exclusions, faults and notes, on one time axis.

use maud::{Markup, html};

use super::{Trip, mean, number, time_axis};
use crate::assess::Timeline;
use crate::report::page::{table, wide_figure};
use crate::report::plot::{Axis, Chart};
use crate::session::Reason;
use crate::units::clock;
use crate::units::{Bearing, Dbfs, Mic, RelativeAngle, Seconds, Span};
use crate::wind::{CALM, MAX_READING_GAP, wind_angle};

/// A curve has about as many points as a wide chart has room for.
const MOST_STEPS: f64 = 400.0;
/// Room for the longest name of a lane, which all the charts leave, so that they line up.
const INDENT: u32 = 82;
const MOST_ROWS: usize = 200;

pub(super) fn section(trip: &Trip) -> Markup {
    let Trip { timeline, .. } = trip;
    let has_wind = timeline.wind.intervals().next().is_some();
    let strips = [
        ("Wind speed", has_wind.then(|| speed(timeline))),
        ("Wind direction", has_wind.then(|| direction(timeline))),
        ("Head angle", head(timeline)),
        ("Wind angle at the prototypes' front", has_wind.then(|| front_angle(timeline)).flatten()),
        ("Level, mean of each prototype's microphones", levels(trip)),
    ];
    let lanes = lanes(trip).indent(INDENT);
    html! {
        @for (title, chart) in strips {
            @if let Some(chart) = chart { (wide_figure(title, "", &chart.height(140).indent(INDENT))) }
        }
        (wide_figure("Excluded time, findings and notes", "Times are those of the files in aligned/, for listening.", &lanes))
        (notes(trip))
        (excluded(trip))
    }
}

/// `values` in equal steps of time, with the middle of each step. A step is never so short that
/// the pause between two readings would show as a gap.
fn in_steps<V>(span: Span, values: impl Iterator<Item = (Seconds, V)>) -> Vec<(f64, Vec<V>)> {
    let values: Vec<_> = values.filter(|(time, _)| span.contains(*time)).collect();
    let pauses = values.windows(2).map(|pair| (pair[1].0 - pair[0].0).0);
    let shortest = pauses.filter(|&pause| pause <= MAX_READING_GAP.0).fold(0.25, f64::max) * 1.05;
    let count = (span.length().0 / shortest).clamp(1.0, MOST_STEPS) as usize;
    let step = span.length().0 / count as f64;
    let mut steps: Vec<_> =
        (0..count).map(|index| (span.start.0 + (index as f64 + 0.5) * step, Vec::new())).collect();
    for (time, value) in values {
        steps[(((time - span.start).0 / step) as usize).min(count - 1)].1.push(value);
    }
    steps
}

fn speed(timeline: &Timeline) -> Chart {
    let readings = timeline.wind.readings().iter().filter_map(|&(time, wind)| Some((time, wind?.speed.0)));
    let steps = in_steps(timeline.span, readings);
    let extreme = |speeds: &[f64], pick: fn(f64, f64) -> f64| speeds.iter().copied().fold(f64::NAN, pick);
    let range =
        steps.iter().map(|(time, speeds)| (*time, extreme(speeds, f64::min), extreme(speeds, f64::max)));
    Chart::new(time_axis::bare(timeline.span), Axis::new("Speed (m/s)").including(0.0))
        .band("mean and range", range)
        .line("mean and range", steps.iter().map(|(time, speeds)| (*time, mean(speeds.iter().copied()))))
        .guide("limit of calm", [(0.0, CALM.0), (timeline.span.end.0, CALM.0)])
}

fn mean_bearing(bearings: impl IntoIterator<Item = Bearing>) -> Option<Bearing> {
    let vectors = bearings.into_iter().map(Bearing::vector);
    let (east, north) = vectors.fold((0.0, 0.0), |sum, own| (sum.0 + own.0, sum.1 + own.1));
    Bearing::from_vector(east, north)
}

fn direction(timeline: &Timeline) -> Chart {
    let readings = timeline.wind.readings().iter().filter_map(|&(time, wind)| Some((time, wind?.from?)));
    round_the_compass(timeline.span, &readings.collect::<Vec<_>>(), "From (°)", |degrees| {
        Bearing::from_degrees(degrees).degrees()
    })
}

/// What a plan steers, and coverage counts. None for a rig that cannot turn.
fn front_angle(timeline: &Timeline) -> Option<Chart> {
    let head = timeline.head.as_ref()?;
    let readings = timeline.wind.readings().iter().filter_map(|&(time, wind)| {
        let from = wind.filter(|wind| wind.speed >= CALM)?.from?;
        let angle = wind_angle(from, timeline.session.zero(), head.at(time)?, RelativeAngle::default());
        Some((time, Bearing::from_degrees(angle.degrees())))
    });
    Some(round_the_compass(timeline.span, &readings.collect::<Vec<_>>(), "Angle (°)", |degrees| {
        RelativeAngle::from_degrees(degrees).degrees()
    }))
}

/// A curve of angles on a whole turn, whose ticks `wrap` brings into their usual range.
fn round_the_compass(
    span: Span,
    readings: &[(Seconds, Bearing)],
    label: &str,
    wrap: fn(f64) -> f64,
) -> Chart {
    // The prevailing wind runs along the middle, or a northerly would be split between the edges.
    let prevailing = mean_bearing(readings.iter().map(|reading| reading.1)).unwrap_or_default();
    let middle = (prevailing.degrees() / 90.0).round() * 90.0;
    let mut points: Vec<(f64, f64)> = Vec::new();
    for (time, bearings) in in_steps(span, readings.iter().copied()) {
        let turn = |from: Bearing| RelativeAngle::from_degrees(from.degrees() - middle).degrees();
        let turn = mean_bearing(bearings).map_or(f64::NAN, turn);
        if points.last().is_some_and(|last| (last.1 - turn).abs() > 180.0) {
            points.push((time, f64::NAN));
        }
        points.push((time, turn));
    }
    let at = |turn: f64| {
        Some(wrap(middle + turn)).filter(|&angle| turn <= 0.0 || angle != -180.0).unwrap_or(180.0)
    };
    let ticks = [-180.0, -90.0, 0.0, 90.0, 180.0].map(|turn| (turn, number(at(turn), 0)));
    Chart::new(time_axis::bare(span), Axis::new(label).range(-180.0, 180.0).ticks(ticks)).line("", points)
}

fn head(timeline: &Timeline) -> Option<Chart> {
    let readings =
        timeline.head.as_ref()?.readings().iter().filter_map(|&(time, angle)| Some((time, angle?.0)));
    let points = in_steps(timeline.span, readings).into_iter().map(|(time, angles)| (time, mean(angles)));
    let angles = Axis::new("Angle (°)").including(-10.0).including(10.0);
    Some(Chart::new(time_axis::bare(timeline.span), angles).line("", points))
}

fn levels(Trip { timeline, sound, .. }: &Trip) -> Option<Chart> {
    let mut chart = Chart::new(time_axis::bare(timeline.span), "Level (dBFS)");
    for track in &sound.tracks {
        let name = &track.prototype.name;
        let power =
            |index: usize| (sound.times[index], mean(track.samples[index].iter().map(|mic| mic.power)));
        let steps = in_steps(
            timeline.span,
            sound.recorded(timeline, name, Mic::from_index(0)).into_iter().map(power),
        );
        let level = |power: f64| if power > 0.0 { Dbfs::from_power(power).0 } else { f64::NAN };
        chart = chart.line(name, steps.into_iter().map(|(time, powers)| (time, level(mean(powers)))));
    }
    (!sound.tracks.is_empty()).then_some(chart)
}

/// A name short enough for a lane.
fn lane_name(reason: Reason) -> &'static str {
    match reason {
        Reason::LostAudio => "lost",
        Reason::Unaligned => "unaligned",
        Reason::TimingAmbiguous => "timing",
        Reason::DamagedFile => "damaged",
        Reason::RolesSwapped => "swapped",
        Reason::WindshieldLeaks => "leak",
        Reason::ResponseChanged => "changed",
        Reason::SyncBurst => "burst",
        Reason::HeadMoving => "turning",
        Reason::NoStimulus => "silent",
        Reason::DeadMic => "dead mic",
        Reason::Operator => "by hand",
        Reason::NoWindReading => "no wind",
        Reason::HeadUnknown => "no angle",
    }
}

fn lanes(Trip { timeline, verdict, .. }: &Trip) -> Chart {
    let reasons: Vec<Reason> = verdict.excluded_s.keys().copied().collect();
    let names: Vec<_> =
        reasons.iter().map(|&reason| lane_name(reason)).chain(["findings", "notes"]).collect();
    // Stretches too close to be seen apart are drawn as one, which bounds the size of the page.
    let grain = Seconds(timeline.span.length().0 / 1000.0);
    let boxes = |lane: usize, spans: Vec<Span>| {
        let joined = Span::union(spans.into_iter().map(|span| Span::new(span.start, span.end + grain)));
        joined
            .into_iter()
            .map(move |span| ((span.start.0, (span.end - grain).0), (lane as f64 - 0.3, lane as f64 + 0.3)))
    };
    let excluded = reasons.iter().enumerate().flat_map(|(lane, &reason)| {
        boxes(lane, timeline.mask.iter().filter(|own| own.reason == reason).map(|own| own.span).collect())
    });
    let findings = verdict.findings.iter().filter_map(|finding| finding.span);
    let notes = verdict.notes.iter().take(MOST_ROWS).map(|note| (note.time_s.0, reasons.len() as f64 + 1.0));
    Chart::new(time_axis::labelled(timeline.span), Axis::categories("", &names).reversed())
        .height(50 + 20 * names.len() as u32)
        .boxes("excluded", excluded)
        .boxes("finding", boxes(reasons.len(), findings.collect()))
        .points("note", notes)
}

fn notes(Trip { verdict, .. }: &Trip) -> Markup {
    let notes = verdict.notes.iter().take(MOST_ROWS);
    html! {
        @if !verdict.notes.is_empty() {
            (table(&["At", "Note"], notes.map(|note| vec![clock(note.time_s), note.text.clone()])))
        }
        @if verdict.notes.len() > MOST_ROWS {
            p { "These are the first " (MOST_ROWS) "; " code { "windrig status --json" } " lists them all." }
        }
    }
}

fn excluded(Trip { verdict, .. }: &Trip) -> Markup {
    let row = |(&reason, time): (&Reason, &Seconds)| {
        vec![
            lane_name(reason).to_owned(),
            time.to_string(),
            format!("{} ({reason})", crate::wording::meaning(reason)),
        ]
    };
    html! { @if !verdict.excluded_s.is_empty() { (table(&["Excluded", "Time", "Why"], verdict.excluded_s.iter().map(row))) } }
}
