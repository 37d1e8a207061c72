//! Finding the header, the separator and the rows of readings.

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};

use super::{Clock, number};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// Room for a logger's preamble.
const MAX_LINES_ABOVE_HEADER: usize = 1000;
const COLUMNS: [&str; 7] = ["time_s", "utc", "start_s", "end_s", "speed_mps", "wind_from_deg", "head_deg"];
const EXPECTED: &str = "it needs the columns time_s or utc, speed_mps and wind_from_deg; or for steps start_s, end_s and speed_mps";
/// A row of units that has one of these words is not in metres per second and degrees.
const OTHER_UNITS: &str = "kn kt kts knot knots knoten km kmh kph kmph kilometers kilometres h hr hour mph mi miles \
                           ft feet fpm fps cm mm bft beaufort rad radian radians mrad gon";

/// One row's text in the columns that matter.
pub(super) struct Cells<'a> {
    pub time: &'a str,
    pub speed: &'a str,
    pub from: &'a str,
    pub head: &'a str,
    /// Of a step, whose start is its `time`.
    pub end: &'a str,
}

pub(super) struct Layout<'a> {
    pub clock: Clock,
    separator: u8,
    header: Vec<String>,
    /// Of time, speed, direction, head angle and a step's end.
    places: [Option<usize>; 5],
    /// The text from the header on, and the header's line number.
    body: &'a str,
    first_line: u64,
}

impl<'a> Layout<'a> {
    /// The header is the line that names the most columns, under the separator that shows the most.
    pub fn find(text: &'a str) -> Result<Self> {
        let mut best = (0, 0, SEPARATORS[0], Vec::new());
        let mut offset = 0;
        for line in text.split_inclusive(['\n', '\r']).take(MAX_LINES_ABOVE_HEADER) {
            for separator in SEPARATORS {
                let record = reader(line, separator).into_records().next().and_then(Result::ok);
                let names: Vec<_> = record.iter().flatten().map(column_name).collect();
                let known = COLUMNS.iter().filter(|column| names.iter().any(|name| name == *column)).count();
                if known > best.0 {
                    best = (known, offset, separator, names);
                }
            }
            offset += line.len();
        }
        let (known, offset, separator, header) = best;
        ensure!(known > 0, "{EXPECTED}, separated by commas, semicolons or tabs, and no line names them");
        let first_line = 1 + line_ends(&text[..offset]);
        let (clock, places) = places(&header).with_context(|| format!("line {first_line}"))?;
        Ok(Self { clock, separator, header, places, body: &text[offset..], first_line })
    }

    /// Whether each row is a stretch of steady wind, and not a reading.
    pub fn is_steps(&self) -> bool {
        matches!(self.places, [.., Some(_)])
    }

    /// Calls `visit` with the line number and cells of each row of readings. Empty rows, comments,
    /// repeated headers, a row of units and text under the table are passed over.
    pub fn for_each_row(
        &self,
        remarks: &mut Vec<String>,
        mut visit: impl FnMut(u64, Cells) -> Result<()>,
    ) -> Result<()> {
        let (mut reader, mut record) = (reader(self.body, self.separator), StringRecord::new());
        let (mut line, mut counted) = (self.first_line, 0);
        let (mut began, mut timeless) = (false, None);
        while reader.read_record(&mut record)? {
            // The reader counts no bare CR as a line, and starts a record at the empty lines above it.
            let rest = &self.body[record.position().map_or(counted, |position| position.byte() as usize)..];
            let start = self.body.len() - rest.trim_start_matches(['\r', '\n']).len();
            line += line_ends(&self.body[counted..start]);
            counted = start;

            let [time, speed, from, head, end] =
                self.places.map(|place| place.and_then(|place| record.get(place)).map_or("", unquoted));
            self.check_shape(&record).with_context(|| format!("line {line}"))?;
            let is_empty = [time, speed, from, head].iter().all(|cell| cell.is_empty());
            let is_comment =
                record.get(0).is_some_and(|cell| cell.starts_with('#')) && number::parse(speed).is_none();
            if is_empty || is_comment || column_name(speed) == "speed_mps" {
                continue;
            }
            let has_digits = |cell: &str| cell.contains(|letter: char| letter.is_ascii_digit());
            let is_remark = speed.is_empty() && from.is_empty() && time.starts_with(char::is_alphabetic);
            if has_digits(time) && !is_remark {
                if let Some(line) = timeless {
                    bail!("line {line} has a reading but no time; fill it in, or delete the row");
                }
                began = true;
                visit(line, Cells { time, speed, from, head, end })?;
            } else if [speed, from]
                .iter()
                .any(|cell| has_digits(cell) && !cell.starts_with(char::is_alphabetic))
            {
                timeless = timeless.or(Some(line));
            } else if !began {
                for (unit, column, wanted) in [
                    (speed, "speed_mps", "metres per second"),
                    (from, "wind_from_deg", "degrees"),
                    (head, "head_deg", "degrees"),
                ] {
                    let words = column_name(unit);
                    let is_other = |word: &str| OTHER_UNITS.split(' ').any(|other| other == word);
                    ensure!(
                        words.starts_with("mps")
                            || !(words.split('_').any(is_other) || words.contains("m_min")),
                        "line {line} gives {column} in {}; convert it to {wanted}",
                        unit.trim_matches(['(', ')', '[', ']']).to_lowercase()
                    );
                }
            }
        }
        remarks.extend(
            timeless.map(|line| format!("the rows from line {line} on have no time, and are left out")),
        );
        Ok(())
    }

    fn check_shape(&self, record: &StringRecord) -> Result<()> {
        let spills = record.iter().skip(self.header.len()).any(|cell| cell.parse::<f64>().is_ok());
        ensure!(
            !(spills && self.separator == b','),
            "it has {} cells under a header of {}; if the commas are decimal commas too, save the table with semicolons",
            record.len(),
            self.header.len()
        );
        let swallows_rows = |cell: &str| {
            cell.split(['\r', '\n']).skip(1).any(|line| {
                line.split(char::from(self.separator)).filter(|cell| number::parse(cell).is_some()).count()
                    > 1
            })
        };
        ensure!(!record.iter().any(swallows_rows), "a quotation mark is not closed; remove it");
        Ok(())
    }
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes())
}

fn line_ends(text: &str) -> u64 {
    (text.matches(['\r', '\n']).count() - text.matches("\r\n").count()) as u64
}

/// Quotes survive after a space, and spreadsheets mark text with an apostrophe or as `="text"`.
fn unquoted(cell: &str) -> &str {
    cell.trim_start_matches('=').trim_matches(['"', '\'']).trim()
}

/// `Wind From (deg)` is `wind_from_deg`.
fn column_name(cell: &str) -> String {
    let lower = cell.to_lowercase().replace("m/s", "mps").replace('°', "deg");
    lower
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("_")
}

fn places(header: &[String]) -> Result<(Clock, [Option<usize>; 5])> {
    for column in COLUMNS {
        let count = header.iter().filter(|name| *name == column).count();
        ensure!(count <= 1, "{count} columns are named {column}; keep one");
    }
    let [seconds, utc, start, end, speed, from, head] =
        COLUMNS.map(|column| header.iter().position(|name| name == column));
    ensure!(
        seconds.is_none() || utc.is_none(),
        "it has both time_s and utc, which may disagree; rename or delete the one that is not to be used"
    );
    let is_steps = seconds.or(utc).is_none() && start.or(end).is_some();
    let needed = if is_steps {
        [(start, "start_s"), (end, "end_s"), (speed, "speed_mps")]
    } else {
        [(seconds.or(utc), "time_s or utc"), (speed, "speed_mps"), (from, "wind_from_deg")]
    };
    for (place, column) in needed {
        let found =
            || header.iter().filter(|name| !name.is_empty()).take(20).cloned().collect::<Vec<_>>().join(", ");
        ensure!(place.is_some(), "there is no column {column} among {}; {EXPECTED}", found());
    }
    if let Some(near) = header.iter().find(|name| head.is_none() && name.split('_').next() == Some("head")) {
        bail!(
            "is the column {near} the head's angle? Name it head_deg if so, and something without `head` if not"
        );
    }
    Ok((
        if utc.is_some() { Clock::Utc } else { Clock::Recording },
        [needed[0].0, speed, from, head, end.filter(|_| is_steps)],
    ))
}
