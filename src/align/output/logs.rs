//! The wind and the head, brought on to the audio timeline.

use crate::align::recording::HostClock;
use crate::align::solution::Solution;
use crate::session::{Alignment, Event, Origin, Session, WindRow};
use crate::units::{HostTime, Seconds};
use crate::wind::{MAX_READING_GAP, Series};

/// An imported log is tied to its recording this often, which follows any drift closely enough.
const IMPORT_KNOT_SPACING_S: f64 = 10.0;
/// Where the anemometer is silent, rows this far apart still carry the head's angle.
const FILLER_SPACING_S: f64 = 0.25;
/// Times are rounded to this in the table, which must not put the last row past the end.
const TIME_RESOLUTION: Seconds = Seconds(1e-4);

/// Pairs of the logs' time and aligned time; none if nothing ties them together.
pub fn host_times(session: &Session, solution: &Solution) -> Vec<(HostTime, Seconds)> {
    if session.header.origin == Origin::Imported {
        return imported_times(session, solution);
    }
    let knots = HostClock::of(&solution.reference).knots();
    if !knots.is_empty() {
        return knots.into_iter().map(|(host, time)| (host, solution.aligned(time))).collect();
    }
    // With no card, only the bursts tie the host to the audio, and they are late by the speaker's latency.
    let reference = &solution.reference;
    let played = session.journal.iter().filter_map(|entry| match entry.event {
        Event::BurstPlayed { number, .. } => Some((entry.host_s, reference.bursts.sighting(number)?)),
        _ => None,
    });
    played.map(|(host, sighting)| (host, solution.aligned(reference.audio.time_of(sighting.start)))).collect()
}

fn imported_times(session: &Session, solution: &Solution) -> Vec<(HostTime, Seconds)> {
    let counted_from = session.journal.iter().find_map(|entry| match &entry.event {
        Event::WindImported { counted_from } => counted_from.as_ref(),
        _ => None,
    });
    let is_meant = |name: &String| counted_from.is_none_or(|meant| meant == name);
    let placed = solution
        .recorders()
        .find(|placed| placed.recorder.prototypes.iter().any(|prototype| is_meant(&prototype.name)));
    let Some(placed) = placed else { return Vec::new() };
    let times = (0..=(placed.recorder.audio.length().0 / IMPORT_KNOT_SPACING_S) as u32)
        .map(|knot| f64::from(knot) * IMPORT_KNOT_SPACING_S);
    times.filter_map(|time| Some((HostTime(time), placed.aligned(Seconds(time))?))).collect()
}

/// A row for each reading within the timeline, and one at each end of it.
pub fn wind_rows(session: &Session, alignment: &Alignment) -> Vec<WindRow> {
    let Some(whole) = alignment.host_span() else { return Vec::new() };
    let readings = session.wind.readings().iter().copied().filter(|reading| whole.contains(reading.0));
    let row = |host: HostTime, wind| WindRow {
        time: alignment.time_of(host).unwrap_or_default(),
        wind,
        head: session.head_at(host),
    };
    let (mut rows, mut previous) = (Vec::new(), whole.start - MAX_READING_GAP);
    for (host, wind) in readings.chain([(whole.end + MAX_READING_GAP, None)]) {
        if host - previous > MAX_READING_GAP {
            let fillers = (1..).map(|step| previous + Seconds(f64::from(step) * FILLER_SPACING_S));
            rows.extend(
                fillers
                    .take_while(|&filler| filler + Seconds(FILLER_SPACING_S / 2.0) < host)
                    .map(|filler| row(filler, None)),
            );
        }
        rows.push(row(host, wind));
        previous = host;
    }
    let wind = Series::new(rows.iter().map(|row| (row.time, row.wind)).collect());
    let head = Series::new(rows.iter().map(|row| (row.time, row.head)).collect());
    let at = |time: Seconds| WindRow { time, wind: wind.at(time), head: head.at(time) };
    let (start, end) = (Seconds(0.0), alignment.span().end - TIME_RESOLUTION);
    rows.retain(|row| start < row.time && row.time < end);
    [vec![at(start)], rows, vec![at(end)]].concat()
}
