//! The rows of `wind.csv` and `head.csv`. An empty cell is a missing value.

use crate::units::{HeadAngle, HostTime, Speed};
use crate::wind::Wind;

pub(super) const WIND_COLUMNS: &str = "host_s,speed_mps,wind_from_deg,status";
pub(super) const HEAD_COLUMNS: &str = "host_s,head_deg,measured";

/// Where the head was.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HeadReading {
    pub angle: HeadAngle,
    /// False if it is only what the operator was asked to set.
    pub measured: bool,
}

/// A number to `decimals` places, or an empty cell.
pub(super) fn cell(value: Option<f64>, decimals: usize) -> String {
    value.map(|value| format!("{value:.decimals$}")).unwrap_or_default()
}

/// The outer `None` is a cell that is neither empty nor a number.
pub(super) fn parse_cell(cell: &str) -> Option<Option<f64>> {
    if cell.is_empty() {
        Some(None)
    } else {
        cell.parse().ok().filter(|value: &f64| value.is_finite()).map(Some)
    }
}

pub(super) fn wind_row(time: HostTime, wind: Option<Wind>, status: Option<u32>) -> String {
    let speed = cell(wind.map(|wind| wind.speed.0), 4);
    let from = cell(wind.and_then(|wind| wind.from).map(|from| from.degrees()), 2);
    format!("{:.4},{speed},{from},{}", time.0, cell(status.map(f64::from), 0))
}

pub(super) fn parse_wind_row(row: &str) -> Option<(HostTime, Option<Wind>)> {
    let [time, speed, from, _status] =
        row.split(',').map(parse_cell).collect::<Option<Vec<_>>>()?.try_into().ok()?;
    Some((HostTime(time?), speed.and_then(|speed| Wind::checked(Speed(speed), from))))
}

pub(super) fn head_row(time: HostTime, reading: Option<HeadReading>) -> String {
    let measured = reading.map(|reading| reading.measured.to_string()).unwrap_or_default();
    format!("{:.4},{},{measured}", time.0, cell(reading.map(|reading| reading.angle.0), 2))
}

pub(super) fn parse_head_row(row: &str) -> Option<(HostTime, Option<HeadReading>)> {
    let [time, angle, measured] = row.split(',').collect::<Vec<_>>().try_into().ok()?;
    let reading = match parse_cell(angle)? {
        Some(angle) => Some(HeadReading { angle: HeadAngle(angle), measured: measured.parse().ok()? }),
        None => None,
    };
    Some((HostTime(parse_cell(time)??), reading))
}
