//! Dates and times in the spellings that spreadsheets give them.

use anyhow::{Context, Result, bail};
use chrono::{DateTime, Month, NaiveDate, NaiveTime, TimeDelta, Utc};

use super::{extent, meets_recording, number};
use crate::units::Seconds;

/// The years 1990 to 2100, as Unix time and as a spreadsheet's count of days.
const UNIX_SECONDS: std::ops::Range<f64> = 6.3e8..4.1e9;
const SERIAL_DAYS: std::ops::Range<f64> = 32_874.0..73_051.0;
const SERIAL_DAY_OF_1970: f64 = 25_569.0;

/// The order of a date's numbers, where neither a month's name nor a leading full year shows it.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    Day,
    Month,
    Year,
}

const ORDERS: [Order; 3] = [Order::Day, Order::Month, Order::Year];

/// A date and time that can be read in only one way. It is in UTC unless it names an offset.
pub fn parse_utc(text: &str) -> Result<DateTime<Utc>, &'static str> {
    let mut readings: Vec<_> = ORDERS.iter().filter_map(|&order| parse(text.trim(), order)).collect();
    readings.dedup();
    match readings[..] {
        [only] => Ok(only),
        [] => Err("give a date and a time, such as 2024-05-17T10:30:00Z"),
        _ => Err("its day and month could be either way round; write it like 2024-05-17T10:30:00Z"),
    }
}

/// Each time since `start` that one stamp could mean.
pub(super) fn readings_since(stamp: &str, start: DateTime<Utc>) -> Vec<Seconds> {
    ORDERS
        .into_iter()
        .filter_map(|order| Some(Seconds((parse(stamp, order)? - start).as_seconds_f64())))
        .collect()
}

/// The stamps as time since `start`. Whether 05/06 is in May or June is settled for the whole
/// column: by which reading fits every row, and then by which meets the recording.
pub(super) fn seconds_since(
    stamps: &[(u64, String)],
    start: DateTime<Utc>,
    length: Seconds,
) -> Result<Vec<Seconds>> {
    let since_start = |cell: &str, order| Some(Seconds((parse(cell, order)? - start).as_seconds_f64()));
    let read_all = |order| stamps.iter().map_while(|stamp| since_start(&stamp.1, order)).collect::<Vec<_>>();
    let mut readings = ORDERS.map(read_all).to_vec();
    let furthest = readings.iter().map(Vec::len).max().unwrap_or(0);
    if let Some((line, cell)) = stamps.get(furthest) {
        bail!(
            "line {line}: utc is {cell:?}; give a date and a time, such as 2024-05-17 10:30:00.25 \
             (in a spreadsheet, format the column as yyyy-mm-dd hh:mm:ss.00)"
        );
    }
    readings.retain(|times| times.len() == furthest);
    readings.dedup();
    let distance = |times: &&Vec<Seconds>| extent(times).0.0.abs() as u64;
    let (first, last) = extent(readings.iter().min_by_key(distance).context("it has no rows")?);
    readings.retain(|times| meets_recording(times, length));
    // Readings that differ only on other days, outside the recording, give the same session.
    let during =
        |times: &[Seconds]| times.iter().map(|time| meets_recording(&[*time], length)).collect::<Vec<_>>();
    if readings.windows(2).any(|pair| during(&pair[0]) != during(&pair[1])) {
        bail!("its dates could be day first or month first; write them like 2024-05-17");
    }
    let utc = |time: Seconds| start + TimeDelta::milliseconds((time.0 * 1e3).round() as i64);
    readings.into_iter().next().with_context(|| {
        format!(
            "it runs from {} to {}, but the recording began at {start} and lasts {length}; \
             check --start, and that neither is in local time",
            utc(first),
            utc(last)
        )
    })
}

fn parse(text: &str, order: Order) -> Option<DateTime<Utc>> {
    let Some(colon) = text.find(':') else { return from_count(number::parse(text)?) };
    let date = text[..colon].trim_end_matches(|letter: char| letter.is_ascii_digit());
    let (time, offset) = time_of_day(&text[date.len()..])?;
    let date = calendar_date(date.strip_suffix(['T', 't']).unwrap_or(date), order)?;
    date.and_time(time).and_utc().checked_sub_signed(offset)
}

fn from_count(count: f64) -> Option<DateTime<Utc>> {
    let seconds =
        [(count, UNIX_SECONDS.contains(&count)), (count / 1e3, UNIX_SECONDS.contains(&(count / 1e3)))]
            .into_iter()
            .chain([((count - SERIAL_DAY_OF_1970) * 86_400.0, SERIAL_DAYS.contains(&count))])
            .find(|reading| reading.1)?
            .0;
    DateTime::from_timestamp_millis((seconds * 1e3).round() as i64)
}

fn calendar_date(text: &str, order: Order) -> Option<NaiveDate> {
    let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let (numbers, names): (Vec<_>, Vec<_>) =
        words.partition(|word| word.starts_with(|letter: char| letter.is_ascii_digit()));
    let named =
        names.iter().find_map(|name| name.parse::<Month>().ok()).map(|month| month.number_from_month());
    let year_leads = numbers.first()?.len() == 4 || (order == Order::Year && numbers.last()?.len() < 4);
    let numbers: Vec<u32> = numbers
        .iter()
        .map(|word| word.trim_end_matches(char::is_alphabetic).parse().ok())
        .collect::<Option<_>>()?;
    let (year, month, day) = match (&numbers[..], named, order) {
        (&[year, month, day], None, _) if year_leads => (year, month, day),
        (&[day, month, year], None, Order::Day) | (&[month, day, year], None, Order::Month) => {
            (year, month, day)
        }
        (&[year, day], Some(month), _) if year_leads => (year, month, day),
        (&[day, year], Some(month), _) => (year, month, day),
        _ => return None,
    };
    let year = if year < 100 { year + 2000 } else { year };
    NaiveDate::from_ymd_opt(i32::try_from(year).ok().filter(|year| *year < 10_000)?, month, day)
}

/// The time on the clock, and how far that clock is ahead of UTC.
fn time_of_day(text: &str) -> Option<(NaiveTime, TimeDelta)> {
    let text = text.to_uppercase().replace(',', ".");
    let end =
        text.find(|letter: char| !letter.is_ascii_digit() && !":.".contains(letter)).unwrap_or(text.len());
    let (clock, rest) = (&text[..end], text[end..].replace('.', ""));
    let rest = rest.trim_start();
    let (time, zone) = match ["AM", "PM"].into_iter().find(|half| rest.starts_with(half)) {
        Some(half) => {
            (clock_time(&format!("{clock}{half}"), ["%I:%M:%S%.f%p", "%I:%M%p"])?, &rest[half.len()..])
        }
        None => (clock_time(clock, ["%H:%M:%S%.f", "%H:%M"])?, rest),
    };
    let zone = zone.trim();
    let zone = ["Z", "UTC", "GMT"].iter().find_map(|name| zone.strip_prefix(name)).unwrap_or(zone);
    Some((time, offset(zone.trim_end_matches("UTC").trim())?))
}

fn clock_time(text: &str, formats: [&str; 2]) -> Option<NaiveTime> {
    formats.iter().find_map(|format| NaiveTime::parse_from_str(text, format).ok())
}

fn offset(zone: &str) -> Option<TimeDelta> {
    if zone.is_empty() {
        return Some(TimeDelta::zero());
    }
    let digits = zone.strip_prefix(['+', '-'])?.replace(':', "");
    let number = i64::from(digits.parse::<u16>().ok()?);
    let minutes = if digits.len() <= 2 { 60 * number } else { 60 * (number / 100) + number % 100 };
    Some(TimeDelta::minutes(if zone.starts_with('-') { -minutes } else { minutes }))
}
