//! Wind readings, as spreadsheets and loggers really save them.
//!
//! The text is read twice: first to settle how its times are written, then for the rows. So nothing
//! but the text and the finished rows is ever held.

mod calendar;
mod columns;
mod date;
mod layout;
mod messages;
mod number;
mod options;
mod order;
mod row;
mod steps;
mod tears;
#[cfg(test)]
mod tests;
mod unit;
mod values;
mod words;
mod zone;

use anyhow::{Context, Result, bail, ensure};
use chrono::{DateTime, FixedOffset};

use crate::units::{Bearing, Seconds, Span};
use crate::wind::Wind;
use calendar::{Reading, Survey};
use date::Stamps;
use layout::Layout;
use messages::MessageLog;
use number::Marks;
use options::Role;
use values::Cells;

pub use date::{parse_time, parse_utc};
pub use options::{ColumnChoice, WindOptions};
pub(super) use row::Row;
pub use unit::Unit;
pub use zone::Zone;

/// A logger's file may hold months. Past this many rows, only those near the recording are kept.
const UNSIFTED_ROWS: usize = 200_000;
/// Leaves room for the later parts of a take.
const NEAR: Seconds = Seconds(12.0 * 3600.0);
/// A day at 32 Hz.
const MAX_ROWS: usize = 3_000_000;
/// A message within so many lines makes the file a log of messages, whatever header it has.
const FIRST_LINES: usize = 1000;

/// By which clock a table counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Clock {
    /// Seconds from its first sample.
    Recording,
    /// Dates and times.
    Utc,
}

#[derive(Debug)]
pub(super) struct WindTable {
    pub clock: Clock,
    /// Whether it was typed as steps, between which the wind is meant to be unknown.
    pub is_steps: bool,
    /// In order of time.
    pub rows: Vec<Row>,
    /// Which columns or messages were read.
    pub read_from: String,
    /// What was assumed or left out.
    pub remarks: Vec<String>,
}

/// One reading as the file has it.
struct Entry<'a> {
    line: u64,
    stamp: &'a str,
    values: Values<'a>,
}

enum Values<'a> {
    Cells(Cells<'a>),
    Wind(Option<Wind>),
}

enum Log<'a> {
    Table(Box<Layout<'a>>),
    Messages(MessageLog<'a>),
}

/// How a log's stamps become times since the recording began.
enum Timing {
    Seconds(Marks),
    Dates(Stamps, Reading),
}

impl WindTable {
    /// Reads the table that goes with a recording of this `length`, begun at `start`.
    pub fn parse(
        text: String,
        options: &WindOptions,
        start: Option<DateTime<FixedOffset>>,
        length: Seconds,
    ) -> Result<Self> {
        let (has_padding, mut remarks) = (text.contains('\0'), Vec::new());
        let text = tears::marked(text);
        let log = Log::find(&text, options, has_padding, &mut remarks)?;
        let mut read_from = match &log {
            Log::Table(layout) => layout.columns.description(),
            Log::Messages(messages) => format!("the messages of sensor `{}`", messages.sensor),
        };
        let (clock, timing) = match &log {
            Log::Table(layout) if layout.columns.place(Role::End).is_some() => {
                let rows = steps::rows(layout, length, &mut remarks)?;
                return Ok(Self { clock: Clock::Recording, is_steps: true, rows, read_from, remarks });
            }
            Log::Table(layout) if layout.columns.place(Role::Seconds).is_some() => {
                ensure!(
                    options.zone.is_none(),
                    "its times are seconds from the recording's start; leave out --wind-zone"
                );
                (Clock::Recording, Timing::Seconds(log.marks()?))
            }
            _ => {
                let start = start.context(
                    "its times are dates; give --start, the UTC of the reference recording's first sample",
                )?;
                let (reading, zone) = log.survey_dates(options, start, length, &mut remarks)?;
                read_from.extend(zone.map(|zone| format!("; times in {zone}")));
                (Clock::Utc, Timing::Dates(Stamps::default(), reading))
            }
        };
        let mut rows = log.rows(timing, length, &mut remarks)?;
        remarks.extend(row::clear_direction_markers(&mut rows));
        order::put_in_order(&mut rows, &mut remarks)?;
        Ok(Self { clock, is_steps: false, rows, read_from, remarks })
    }
}

impl<'a> Log<'a> {
    fn find(
        text: &'a str,
        options: &WindOptions,
        has_padding: bool,
        remarks: &mut Vec<String>,
    ) -> Result<Self> {
        ensure!(
            !["\"TOB1\"", "\"TOB2\"", "\"TOB3\""].iter().any(|mark| text.starts_with(mark)),
            "it is one of Campbell's binary tables; convert it to TOA5 with CardConvert"
        );
        if !MessageLog::is_in(text, FIRST_LINES) {
            if let Some(layout) = Layout::find(text, options, remarks)? {
                ensure!(
                    options.sensor.is_none(),
                    "it is a table, so choose with --wind-column, not --wind-sensor"
                );
                return Ok(Self::Table(Box::new(layout)));
            }
            if !MessageLog::is_in(text, usize::MAX) {
                ensure!(!has_padding, "it is not a text file; export it as CSV, or save it as UTF-8 text");
                bail!(
                    "no line is a header that names a time and a wind speed, such as time_s,speed_mps,wind_from_deg, \
                     and none is an NMEA MWV sentence or a Gill frame; add a header, with commas, semicolons or tabs"
                );
            }
        }
        MessageLog::open(text, options).map(Self::Messages)
    }

    fn for_each_row(&self, remarks: &mut Vec<String>, visit: impl FnMut(Entry) -> Result<()>) -> Result<()> {
        match self {
            Self::Table(layout) => layout.for_each_row(remarks, visit),
            Self::Messages(messages) => messages.for_each_row(remarks, visit),
        }
    }

    fn time_name(&self) -> &str {
        let Self::Table(layout) = self else { return "the stamp" };
        let heading =
            [Role::Seconds, Role::Time, Role::Date].into_iter().find_map(|role| layout.columns.heading(role));
        heading.map_or("the time", |heading| &heading.name)
    }

    fn marks(&self) -> Result<Marks> {
        let mut marks = Marks::default();
        self.for_each_row(&mut Vec::new(), |Entry { stamp, values, .. }| {
            if let Values::Cells(cells) = values {
                marks.note(stamp, &cells);
            }
            Ok(())
        })?;
        Ok(marks)
    }

    /// How its dates are read, and the zone of any stamps that name none.
    fn survey_dates(
        &self,
        options: &WindOptions,
        start: DateTime<FixedOffset>,
        length: Seconds,
        remarks: &mut Vec<String>,
    ) -> Result<(Reading, Option<Zone>)> {
        let zone = match self {
            _ if options.zone.is_some() => options.zone,
            Self::Table(layout) => layout.stated_zone()?,
            Self::Messages(messages) => messages.stated_zone()?,
        };
        let mut survey = Survey::new(start, length, zone);
        self.for_each_row(&mut Vec::new(), |Entry { line, stamp, .. }| {
            ensure!(
                survey.note(line, stamp),
                "line {line}: {} is {:?}; give a date and a time, such as 2024-05-17 10:30:00.25 (in a spreadsheet, \
                 format the column as yyyy-mm-dd hh:mm:ss.00), or choose with --wind-column date=NAME or seconds=NAME",
                self.time_name(),
                stamp.chars().take(60).collect::<String>()
            );
            Ok(())
        })?;
        let reading = survey.conclude()?;
        if survey.needs_zone && zone.is_none() {
            remarks.push(format!(
                "its times name no zone, and are taken as {}; if the logger kept another, import into a new folder \
                 with --wind-zone",
                reading.zone
            ));
        } else if !survey.needs_zone && options.zone.is_some() {
            remarks.push("every stamp names its own zone, so --wind-zone is not used".to_owned());
        }
        Ok((reading, survey.needs_zone.then_some(reading.zone)))
    }

    /// In the file's order.
    fn rows(&self, mut timing: Timing, length: Seconds, remarks: &mut Vec<String>) -> Result<Vec<Row>> {
        let (mut rows, mut extent, mut distant, mut implausible) =
            (Vec::new(), Extent::default(), 0, Tally::default());
        self.for_each_row(remarks, |Entry { line, stamp, values }| {
            let time = match &mut timing {
                Timing::Seconds(marks) => marks.seconds(stamp),
                Timing::Dates(stamps, reading) => stamps.read(stamp).and_then(|stamp| reading.next(&stamp)),
            };
            let time = time.with_context(|| {
                format!(
                    "line {line}: {} is {stamp:?}; give seconds, or name a column of dates and times `utc`",
                    self.time_name()
                )
            })?;
            extent.include(time);
            if rows.len() >= UNSIFTED_ROWS && !(-NEAR.0..=(length + NEAR).0).contains(&time.0) {
                distant += 1;
                return Ok(());
            }
            ensure!(
                rows.len() < MAX_ROWS,
                "it has more than {MAX_ROWS} rows near the recording, which is the limit; cut it to the \
                 recording's time, or average it to 32 readings a second"
            );
            let (mut row, is_plausible) = match values {
                Values::Cells(cells) => cells.read().with_context(|| format!("line {line}"))?,
                Values::Wind(wind) => (
                    Row::new(
                        wind.map(|wind| wind.speed),
                        wind.and_then(|wind| wind.from).map(Bearing::degrees),
                        None,
                    ),
                    true,
                ),
            };
            if !is_plausible {
                implausible.add(line);
            }
            (row.time, row.line) = (time, line as u32);
            rows.push(row);
            Ok(())
        })?;
        if distant > 0 {
            remarks
                .push(format!("{distant} row(s) that lie more than {NEAR} from the recording are left out"));
        }
        remarks.extend(implausible.remark("row(s) with an impossible value, such as 999, count as missing"));
        let whole = extent.0.filter(|_| rows.iter().any(|row| row.wind().is_some()));
        let whole = whole.context("it has no valid reading of the wind's speed")?;
        ensure!(
            rows.iter().any(|row| (0.0..=length.0).contains(&row.time.0)),
            "{} runs from {} to {}, outside the recording's {:.1} s; count it from the reference recording's first sample",
            self.time_name(),
            whole.start.0,
            whole.end.0,
            length.0
        );
        Ok(rows)
    }
}

/// From the earliest time to the latest.
#[derive(Default)]
struct Extent(Option<Span>);

impl Extent {
    fn include(&mut self, time: Seconds) {
        let Span { start, end } = self.0.unwrap_or(Span::new(time, time));
        self.0 = Some(Span::new(Seconds(start.0.min(time.0)), Seconds(end.0.max(time.0))));
    }
}

/// Lines that share a fault.
#[derive(Default)]
struct Tally {
    count: usize,
    first_line: Option<u64>,
}

impl Tally {
    fn add(&mut self, line: u64) {
        self.count += 1;
        self.first_line.get_or_insert(line);
    }

    fn remark(&self, fault: &str) -> Option<String> {
        Some(format!("{} {fault}; the first is on line {}", self.count, self.first_line?))
    }
}

/// How many of the file's own line ends the marked `text` holds.
fn line_ends(text: &str) -> u64 {
    let bytes = text.as_bytes();
    let is_end = |&place: &usize| {
        bytes[place] == b'\n' || (bytes[place] == b'\r' && bytes.get(place + 1) != Some(&b'\n'))
    };
    let tears = bytes.iter().filter(|&&byte| byte == tears::TORN_END as u8).count();
    (0..bytes.len()).filter(is_end).count().saturating_sub(tears) as u64
}
