//! A table of wind readings, as spreadsheets and loggers really save it.

mod date;
mod layout;
mod number;
mod steps;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail, ensure};
use chrono::{DateTime, Utc};

use crate::units::{HeadAngle, Seconds, Speed};
use crate::wind::Wind;
use layout::{Cells, Layout};

pub use date::parse_utc;

/// Several readings may share a stamp of whole seconds. A coarser stamp cannot place them.
const COARSEST_SHARED_STAMP: Seconds = Seconds(1.001);
const DEGREES: [&str; 2] = ["°", "deg"];
/// Three turns; beyond that a number is a marker for a missing value, such as 9999.
const MAX_HEAD_DEG: f64 = 1080.0;
/// Directions that mean "missing", in a table that has no other negative ones.
const DIRECTION_MARKERS: [f64; 6] = [-1.0, -9.0, -9.9, -99.0, -99.9, -99.99];
/// A table with more steps back in time than this is sorted by something else.
const MAX_JOINED_LOGS: usize = 10;
/// Logs that take turns this often, for each of them, cover the same time.
const TURNS_PER_LOG: usize = 8;
/// A logger's file may hold months. Past this many rows, only those near the recording are kept.
const UNSIFTED_ROWS: usize = 200_000;
/// Leaves room for the later parts of a take.
const NEAR: Seconds = Seconds(12.0 * 3600.0);
/// A day at 32 Hz.
const MAX_ROWS: usize = 3_000_000;

/// By which clock a table counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Clock {
    /// `time_s`.
    Recording,
    /// `utc`.
    Utc,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Row {
    /// Since the reference recording's first sample.
    pub time: Seconds,
    pub wind: Option<Wind>,
    pub head: Option<HeadAngle>,
}

#[derive(Debug)]
pub(super) struct WindTable {
    pub clock: Clock,
    /// Whether it was typed as steps, between which the wind is meant to be unknown.
    pub is_steps: bool,
    /// In order of time.
    pub rows: Vec<Row>,
    /// What was assumed or left out.
    pub remarks: Vec<String>,
}

impl WindTable {
    /// Reads the table that goes with a recording of this `length`, begun at `start`.
    pub fn parse(text: &str, start: Option<DateTime<Utc>>, length: Seconds) -> Result<Self> {
        let layout = Layout::find(text)?;
        let mut remarks = Vec::new();
        if layout.is_steps() {
            let rows = steps::rows(&layout, length, &mut remarks)?;
            return Ok(Self { clock: layout.clock, is_steps: true, rows, remarks });
        }
        let (mut rows, mut stamps, mut implausible) = (Vec::new(), Vec::new(), 0);
        let (mut marks, mut negatives) = (number::Marks::default(), Vec::new());
        let (near, mut distant) = (-NEAR.0..=(length + NEAR).0, 0);
        layout.for_each_row(&mut remarks, |line, cells| {
            if rows.len() >= UNSIFTED_ROWS && is_outside(&near, cells.time, layout.clock, start) {
                distant += 1;
                return Ok(());
            }
            ensure!(
                rows.len() < MAX_ROWS,
                "it has more than {MAX_ROWS} rows near the recording, which is the limit; cut it to the \
                 recording's time, or average it to 32 readings a second"
            );
            let (row, plausible, from) = read_values(&cells).with_context(|| format!("line {line}"))?;
            marks.note(cells.time, [cells.speed, cells.from]);
            implausible += usize::from(!plausible);
            negatives
                .extend(from.filter(|&from| from < 0.0 && row.wind.is_some()).map(|from| (rows.len(), from)));
            rows.push(row);
            stamps.push((line, cells.time.to_owned()));
            Ok(())
        })?;
        if distant > 0 {
            remarks
                .push(format!("{distant} row(s) that lie more than {NEAR} from the recording are left out"));
        }
        if let Some((_, marker)) = negatives.first()
            && negatives.iter().all(|(_, from)| DIRECTION_MARKERS.contains(from))
        {
            // Sensors give no direction in calm, whose speed the calibration needs.
            for &(row, _) in &negatives {
                rows[row].wind = rows[row].wind.map(|wind| Wind { from: None, ..wind });
            }
            remarks.push(format!("a direction of {marker} counts as missing, in {} row(s)", negatives.len()));
        }
        ensure!(rows.iter().any(|row| row.wind.is_some()), "it has no valid reading of speed_mps");
        if implausible > 0 {
            remarks.push(format!(
                "{implausible} row(s) with an impossible value, such as 999, count as missing"
            ));
        }
        let times = match layout.clock {
            Clock::Recording => seconds(&stamps, marks, length)?,
            Clock::Utc => {
                let start = start.context(
                    "its times are in UTC; give --start, the UTC of the reference recording's first sample",
                )?;
                date::seconds_since(&stamps, start, length)?
            }
        };
        rows.iter_mut().zip(times).for_each(|(row, time)| row.time = time);
        if let Some(row) = restart(&rows) {
            bail!(
                "at line {} the time goes back, and what follows overlaps the readings before; if the logger was \
                 restarted, add the time that had passed, and if two logs were joined, keep one",
                stamps[row].0
            );
        }
        put_in_order(&mut rows, &mut remarks)?;
        Ok(Self { clock: layout.clock, is_steps: false, rows, remarks })
    }
}

/// Whether a stamp is a time, and lies outside `seconds` however it is read.
fn is_outside(
    seconds: &RangeInclusive<f64>,
    stamp: &str,
    clock: Clock,
    start: Option<DateTime<Utc>>,
) -> bool {
    let readings = match (clock, start) {
        (Clock::Recording, _) => Vec::from_iter(number::Marks::default().seconds(stamp)),
        (Clock::Utc, Some(start)) => date::readings_since(stamp, start),
        // The table is about to be refused for the lack of a start.
        (Clock::Utc, None) => return true,
    };
    !readings.is_empty() && !readings.iter().any(|time| seconds.contains(&time.0))
}

/// A row that has no time yet, whether all of its numbers could be true, and its direction as written.
fn read_values(cells: &Cells) -> Result<(Row, bool, Option<f64>)> {
    let speed = number::value(cells.speed, "speed_mps", &["m/s"])?;
    let from = number::value(cells.from, "wind_from_deg", &DEGREES)?;
    let head = number::value(cells.head, "head_deg", &DEGREES)?;
    let row = Row {
        time: Seconds(0.0),
        wind: speed.and_then(|speed| Wind::checked(Speed(speed), from)),
        head: head.filter(|head| head.abs() <= MAX_HEAD_DEG && head.abs().trunc() != 999.0).map(HeadAngle),
    };
    Ok((row, row.wind.is_some() == speed.is_some() && row.head.is_some() == head.is_some(), from))
}

fn seconds(stamps: &[(u64, String)], marks: number::Marks, length: Seconds) -> Result<Vec<Seconds>> {
    let read = |(line, cell): &(u64, String)| {
        marks.seconds(cell).with_context(|| {
            format!(
                "line {line}: time_s is {cell:?}; give seconds, or name a column of dates and times `utc`"
            )
        })
    };
    let times: Vec<_> = stamps.iter().map(read).collect::<Result<_>>()?;
    let (first, last) = extent(&times);
    ensure!(
        meets_recording(&times, length),
        "time_s runs from {} to {}, outside the recording's {:.1} s; count it from the reference recording's first sample",
        first.0,
        last.0,
        length.0
    );
    Ok(times)
}

fn extent(times: &[Seconds]) -> (Seconds, Seconds) {
    let pick = |choose: fn(f64, f64) -> f64| Seconds(times.iter().map(|time| time.0).fold(f64::NAN, choose));
    (pick(f64::min), pick(f64::max))
}

fn meets_recording(times: &[Seconds], length: Seconds) -> bool {
    times.iter().any(|time| (0.0..=length.0).contains(&time.0))
}

/// The first row of a second log that covers the same time as another, with other readings.
fn restart(rows: &[Row]) -> Option<usize> {
    let logs: Vec<&[Row]> = rows.chunk_by(|a, b| a.time <= b.time).collect();
    (2..=MAX_JOINED_LOGS).contains(&logs.len()).then_some(())?;
    let mut merged: Vec<(Row, usize)> =
        logs.iter().enumerate().flat_map(|(log, rows)| rows.iter().map(move |&row| (row, log))).collect();
    merged.sort_by(|a, b| a.0.time.0.total_cmp(&b.0.time.0));
    merged.dedup_by_key(|(row, _)| *row);
    let turns = merged.windows(2).filter(|pair| pair[0].1 != pair[1].1).count();
    (turns > TURNS_PER_LOG * logs.len()).then_some(logs[0].len())
}

/// Sorts the rows, and settles those that share a time.
fn put_in_order(rows: &mut Vec<Row>, remarks: &mut Vec<String>) -> Result<()> {
    if rows.is_sorted_by(|a, b| a.time >= b.time) {
        rows.reverse();
    }
    let was_in_order = rows.is_sorted_by(|a, b| a.time <= b.time);
    rows.sort_by(|a, b| a.time.0.total_cmp(&b.time.0));
    let Some(clash) = rows.windows(2).find(|pair| pair[0].time == pair[1].time && pair[0] != pair[1]) else {
        rows.dedup();
        return Ok(());
    };
    let steps = rows.windows(2).map(|pair| (pair[1].time - pair[0].time).0).filter(|&step| step > 0.0);
    let resolution = steps.fold(f64::INFINITY, f64::min);
    if !was_in_order || resolution > COARSEST_SHARED_STAMP.0 {
        bail!(
            "different readings share one time, {} s into the recording; if a spreadsheet dropped the seconds, \
             format the column to show them and save it again; if two logs were joined, keep one",
            clash[0].time.0
        );
    }
    for group in rows.chunk_by_mut(|a, b| a.time == b.time) {
        let step = resolution / group.len() as f64;
        group.iter_mut().enumerate().for_each(|(index, row)| row.time += Seconds(index as f64 * step));
    }
    remarks.push(format!("readings that share a time are spread evenly over {}", Seconds(resolution)));
    Ok(())
}
