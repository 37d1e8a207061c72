//! Finding a table's header, its separator and its rows of readings.

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord};

use super::columns::{self, Columns, Heading};
use super::options::{Role, WindOptions};
use super::tears::{Style, TORN_END, TORN_START};
use super::unit::Unit;
use super::values::Cells;
use super::words::Words;
use super::{Entry, Tally, Values, Zone, line_ends, number};

/// Of two that fit equally, the first counts: names hold commas more often than tabs.
const SEPARATORS: [u8; 4] = *b"\t;|,";
/// Room for a logger's preamble.
const MAX_LINES_ABOVE_HEADER: usize = 1000;
const MAX_HEADER_BYTES: usize = 1 << 16;
/// Campbell's tables have two: the units, and how each column was computed.
const MAX_ROWS_OF_UNITS: usize = 4;
/// Power cuts are rare. If more than one row in so many has too many cells, the cause is another.
const ROWS_PER_TEAR: usize = 10;
const WIND_ROLES: [Role; 4] = [Role::Speed, Role::Direction, Role::U, Role::V];

pub(super) struct Layout<'a> {
    pub columns: Columns,
    separator: u8,
    header: StringRecord,
    /// The text above the header.
    preamble: &'a str,
    /// The text from the header on.
    body: &'a str,
    /// The header and the rows of units.
    heading_rows: usize,
}

impl<'a> Layout<'a> {
    /// The header is the line that names the most columns, under the separator that shows the most.
    /// None if no line names any.
    pub fn find(text: &'a str, options: &WindOptions, remarks: &mut Vec<String>) -> Result<Option<Self>> {
        let (mut best, mut offset) = (((0, 0), 0, SEPARATORS[0]), 0);
        for line in text.split_inclusive(['\n', '\r']).take(MAX_LINES_ABOVE_HEADER) {
            // The first line of a Campbell table names the program and the table, in words like a header's.
            let may_be_header = line.len() <= MAX_HEADER_BYTES
                && line.contains(char::is_alphabetic)
                && !line.trim_start_matches('"').starts_with("TOA5");
            for separator in
                SEPARATORS.into_iter().filter(|&own| may_be_header && line.as_bytes().contains(&own))
            {
                let record = reader(line, separator).into_records().next().and_then(Result::ok);
                let headings: Vec<_> =
                    record.iter().flatten().map(|name| Heading::new(unquoted(name), String::new())).collect();
                let score = columns::score(&headings, options);
                if score > best.0 {
                    best = (score, offset, separator);
                }
            }
            offset += line.len();
        }
        let ((1.., _), offset, separator) = best else { return Ok(None) };
        let (preamble, body) = text.split_at(offset);
        let mut records = reader(body, separator).into_records().map_while(Result::ok);
        let header = records.next().unwrap_or_default();
        let is_data = |cell: &str| {
            number::parse(cell).is_some()
                || (cell.contains(':') && cell.starts_with(|c: char| c.is_ascii_digit()))
        };
        let is_units = |record: &StringRecord| !record.iter().map(unquoted).any(is_data);
        let units: Vec<_> = records.take(MAX_ROWS_OF_UNITS).take_while(is_units).collect();
        let width = units.iter().map(StringRecord::len).fold(header.len(), usize::max).min(MAX_HEADER_BYTES);
        let heading = |place| {
            let below: Vec<_> = units.iter().filter_map(|row| row.get(place)).map(unquoted).collect();
            Heading::new(header.get(place).map_or("", unquoted), below.join(" "))
        };
        let columns = Columns::choose((0..width).map(heading).collect(), options, remarks)
            .with_context(|| format!("line {}", 1 + line_ends(preamble)))?;
        Ok(Some(Self { columns, separator, header, preamble, body, heading_rows: 1 + units.len() }))
    }

    /// The zone that the heading of the times names, or else a line above the header.
    pub fn stated_zone(&self) -> Result<Option<Zone>> {
        let headings = [Role::Time, Role::Date].into_iter().filter_map(|role| self.columns.heading(role));
        let statements = headings.flat_map(|heading| [heading.name.as_str(), &heading.below]);
        let own = statements.map(Zone::stated_in).find_map(Result::transpose);
        own.map_or_else(|| Zone::stated_among(self.preamble.split(['\r', '\n'])), |zone| zone.map(Some))
    }

    /// Calls `visit` with each whole row of readings. Empty rows, comments, repeated headers, a
    /// logger's notes of events and text under the table are passed over.
    pub fn for_each_row(
        &self,
        remarks: &mut Vec<String>,
        mut visit: impl FnMut(Entry) -> Result<()>,
    ) -> Result<()> {
        let (mut reader, mut record) = (reader(self.body, self.separator), StringRecord::new());
        let (mut line, mut counted) = (1 + line_ends(self.preamble), 0);
        let (mut seen, mut torn, mut timeless, mut joined) =
            (Seen::default(), Tally::default(), None, String::new());
        let (mut overlong, mut readings, mut last_width) = (Tally::default(), 0, usize::MAX);
        for _ in 0..self.heading_rows {
            reader.read_record(&mut record)?;
        }
        while reader.read_record(&mut record)? {
            // The reader counts no bare CR as a line, and starts a record at the empty lines above it.
            let rest = &self.body[record.position().map_or(counted, |position| position.byte() as usize)..];
            let start = self.body.len() - rest.trim_start_matches(['\r', '\n']).len();
            line += line_ends(&self.body[counted..start]);
            counted = start;
            let raw = &self.body[start..start.max(reader.position().byte() as usize)];

            let mut texts = [""; Role::COUNT];
            for role in Role::CHOOSABLE.into_iter().chain([Role::End]) {
                texts[role as usize] =
                    self.columns.place(role).and_then(|place| record.get(place)).map_or("", unquoted);
            }
            let cells = Cells { columns: &self.columns, texts };
            self.check_quotes(&record).with_context(|| format!("line {line}"))?;
            let stamp = stamp(&cells, &mut joined);
            // Unnamed columns at the end are harmless, unless their cells may be split numbers.
            let has_grown = std::mem::replace(&mut last_width, record.len()) < record.len();
            let is_overlong = (has_grown || self.separator == b',') && self.spills(&record);
            match self.kind_of(&record, &cells, stamp) {
                Kind::Other => {
                    self.check_is_no_new_header(&record, &cells).with_context(|| format!("line {line}"))?
                }
                _ if is_overlong => overlong.add(line),
                _ if seen.is_torn(self, raw, &record, start + raw.len() == self.body.len()) => torn.add(line),
                Kind::Timeless => timeless = timeless.or(Some(line)),
                Kind::Reading => {
                    if let Some(line) = timeless {
                        bail!("line {line} has a reading but no time; fill it in, or delete the row");
                    }
                    seen.note(&record, &cells);
                    readings += 1;
                    visit(Entry { line, stamp, values: Values::Cells(cells) })?;
                }
            }
        }
        if let Some(line) = overlong.first_line.filter(|_| self.separator == b',') {
            ensure!(
                overlong.count * ROWS_PER_TEAR <= readings,
                "line {line} has more cells than the header's {}; if the commas are decimal commas too, save the \
                 table with semicolons, and if two rows ran together, put the second on its own line",
                self.columns.headings.len()
            );
        }
        remarks.extend(
            overlong.remark("row(s) have too many cells, as when two ran together, and are left out"),
        );
        remarks.extend(
            timeless.map(|line| format!("the rows from line {line} on have no time, and are left out")),
        );
        remarks.extend(torn.remark(
            "row(s) may have been cut short, as by a power cut, and are left out (a whole row has all its cells and a \
             line end)",
        ));
        Ok(())
    }

    fn kind_of(&self, record: &StringRecord, cells: &Cells, stamp: &str) -> Kind {
        let has_digits = |cell: &str| cell.contains(|letter: char| letter.is_ascii_digit());
        let mut wind = WIND_ROLES.into_iter().map(|role| cells.get(role));
        let is_windless = wind.clone().all(str::is_empty);
        let has_number = wind.any(|cell| has_digits(cell) && !cell.starts_with(char::is_alphabetic));
        let is_comment = !has_number && record.get(0).is_some_and(|cell| unquoted(cell).starts_with('#'));
        // HOBO gives a row to each event, such as a button being pressed.
        let is_note = is_windless
            && (stamp.starts_with(char::is_alphabetic) || record.iter().any(|cell| cell == "Logged"));
        let is_heading =
            !has_number && stamp.starts_with(char::is_alphabetic) && stamp.parse::<f64>().is_err() && {
                let is_wind = |role: &Role| {
                    self.columns.place(*role).is_some() && !number::is_missing(cells.get(*role))
                };
                WIND_ROLES.iter().any(is_wind)
            };
        match has_digits(stamp) {
            _ if is_comment || is_note || is_heading => Kind::Other,
            true => Kind::Reading,
            false if has_number => Kind::Timeless,
            false => Kind::Other,
        }
    }

    /// Logs that were joined, or a logger that was set up anew, must not change what the columns mean.
    fn check_is_no_new_header(&self, record: &StringRecord, cells: &Cells) -> Result<()> {
        let advice = "keep only the part of the file that covers the recording";
        let name = |role| self.columns.place(role).and_then(|place| self.header.get(place)).map(unquoted);
        let mut names = Role::CHOOSABLE.into_iter().filter_map(|role| Some((name(role)?, cells.get(role))));
        let is_named = |name: &str| !name.is_empty() && record.iter().any(|cell| unquoted(cell) == name);
        if names.clone().any(|(name, _)| is_named(name)) && record.len() > 1 {
            ensure!(
                names.all(|(name, cell)| name == cell),
                "a second header has other columns than the first; {advice}"
            );
            return Ok(());
        }
        for role in [Role::Speed, Role::U, Role::V] {
            let usual =
                self.columns.heading(role).and_then(|heading| Unit::among(&Words::of(&heading.below)));
            if let Some((own, usual)) =
                Unit::among(&Words::of(cells.get(role))).zip(usual.or(self.columns.unit))
            {
                ensure!(own == usual, "the unit changes from {usual} to {own}; {advice}");
            }
        }
        Ok(())
    }

    /// Whether there are numbers past the header's last column.
    fn spills(&self, record: &StringRecord) -> bool {
        record.iter().skip(self.columns.headings.len()).any(|cell| number::parse(unquoted(cell)).is_some())
    }

    fn check_quotes(&self, record: &StringRecord) -> Result<()> {
        let swallows_rows = |cell: &str| {
            cell.split(['\r', '\n']).skip(1).any(|line| {
                line.split(char::from(self.separator)).filter(|cell| number::parse(cell).is_some()).count()
                    > 1
            })
        };
        ensure!(
            !(record.as_slice().contains(['\r', '\n']) && record.iter().any(swallows_rows)),
            "a quotation mark is not closed; remove it"
        );
        Ok(())
    }
}

enum Kind {
    Reading,
    Timeless,
    Other,
}

/// What the whole rows so far were like.
#[derive(Default)]
struct Seen {
    fewest_cells: Option<usize>,
    styles: [Style; Role::COUNT],
}

impl Seen {
    fn note(&mut self, record: &StringRecord, cells: &Cells) {
        self.fewest_cells = Some(self.fewest_cells.map_or(record.len(), |fewest| fewest.min(record.len())));
        self.styles.iter_mut().zip(cells.texts).for_each(|(style, cell)| style.note(cell));
    }

    /// Whether a value that is read may lack its start or its end. Steps are typed, and never torn.
    fn is_torn(&self, layout: &Layout, raw: &str, record: &StringRecord, is_last: bool) -> bool {
        let (columns, last) = (&layout.columns, record.len() - 1);
        if columns.place(Role::End).is_some() {
            return false;
        }
        // Nothing shows yet what a whole row is like.
        let Some(fewest) = self.fewest_cells else {
            let lacks_its_start = raw.starts_with(TORN_START) && last < columns.last_place();
            return lacks_its_start || (!is_last && raw.contains(TORN_END));
        };
        let holds = |place: usize, test: fn(Style, &str, Role) -> bool| {
            columns
                .role_at(place)
                .is_none_or(|role| test(self.styles[role as usize], unquoted(&record[place]), role))
        };
        let is_short = record.len() < fewest;
        if raw.starts_with(TORN_START) && (is_short || !holds(0, Style::has_its_start)) {
            return true;
        }
        match raw.trim_end_matches(['\r', '\n', '"']).strip_suffix(TORN_END) {
            Some(_) if last < columns.last_place() => true,
            Some(before) if before.ends_with('"') && !unquoted(&record[last]).is_empty() => false,
            Some(_) => !holds(last, Style::has_its_end),
            // A time alone is how some mark a missing reading.
            None => {
                is_short && columns.role_at(last) != Some(Role::Seconds) && !holds(last, Style::has_its_end)
            }
        }
    }
}

/// The row's time, with its date if that has a column of its own.
fn stamp<'a>(cells: &Cells<'a>, joined: &'a mut String) -> &'a str {
    let [seconds, time, date] =
        [Role::Seconds, Role::Time, Role::Date].map(|role| cells.texts[role as usize]);
    match time.split_once(':') {
        Some((hour, _)) if hour.len() <= 2 && !date.is_empty() => {
            // Spreadsheets add midnight to a date.
            let midnight = date.find(':').and_then(|colon| date[..colon].rfind([' ', 'T']));
            joined.clear();
            joined.extend([&date[..midnight.unwrap_or(date.len())], " ", time]);
            joined
        }
        _ => [seconds, time, date].into_iter().find(|cell| !cell.is_empty()).unwrap_or_default(),
    }
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// Quotes survive after a space, and spreadsheets mark text with an apostrophe or as `="text"`.
fn unquoted(cell: &str) -> &str {
    cell.trim().trim_start_matches('=').trim_matches(['"', '\'', TORN_START, TORN_END]).trim()
}
