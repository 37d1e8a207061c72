//! What a power cut does to a log: it stops in mid-row, and may go on after a run of NULs, or at once.

use super::number;
use super::options::Role;

/// Ends a line that had no line end. The line end after it is not the file's own.
pub(super) const TORN_END: char = '\0';
/// Begins a line that follows padding, and so may have lost its start.
pub(super) const TORN_START: char = '\u{1}';
/// NUL, and the end-of-file mark of DOS.
const PADDING: [char; 2] = ['\0', '\u{1a}'];
const LINE_ENDS: [char; 2] = ['\r', '\n'];
/// Enough of a line to hold a date.
const OPENING_BYTES: usize = 10;

/// The text without padding, with every row on a line of its own, and with the tears marked.
pub(super) fn marked(mut text: String) -> String {
    // An intact log is not copied.
    if text.contains(PADDING) || Lines::default().of(&text).any(|(torn, _)| !torn.is_empty()) {
        text = separated(&text);
    }
    end_torn_line(&mut text);
    text
}

fn separated(text: &str) -> String {
    let (mut out, mut lines) = (String::with_capacity(text.len()), Lines::default());
    for (index, run) in text.split(PADDING).filter(|run| !run.is_empty()).enumerate() {
        if index > 0 {
            end_torn_line(&mut out);
            out.push(TORN_START);
            lines.follows_date = false;
        }
        for (torn, whole) in lines.of(run) {
            if !torn.is_empty() {
                out.push_str(torn);
                end_torn_line(&mut out);
            }
            out.push_str(whole);
        }
    }
    out
}

fn end_torn_line(text: &mut String) {
    let line = text.rsplit(LINE_ENDS).next().unwrap_or_default();
    if !line.is_empty() {
        // An open quotation would swallow the rows that follow.
        let closing = if has_open_quotes(line) { "\"\n" } else { "\n" };
        text.push(TORN_END);
        text.push_str(closing);
    }
}

fn has_open_quotes(line: &str) -> bool {
    line.bytes().filter(|&byte| byte == b'"').count() % 2 == 1
}

/// The first line, and the last that began with a date as the line before it did. A title or the end of
/// a torn row may begin with one too.
#[derive(Default)]
struct Lines<'a> {
    first: &'a str,
    dated: &'a str,
    follows_date: bool,
}

impl<'a> Lines<'a> {
    /// Each line of `text` as what was torn off in it, if anything, and the rest with its line end.
    fn of(&mut self, text: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        let mut rest = text;
        text.split_inclusive(LINE_ENDS).map(move |line| {
            rest = &rest[line.len()..];
            let bare = line.trim_end_matches(LINE_ENDS);
            let place =
                self.restart_in(bare).or_else(|| self.stops_in_quotes(bare, rest).then_some(bare.len()));
            line.split_at(place.unwrap_or(0))
        })
    }

    /// Whether a quotation is still open at the end of `line`, although the next row begins in what `follows`.
    fn stops_in_quotes(&self, line: &str, follows: &str) -> bool {
        let Some(opening) = self.dated.get(..OPENING_BYTES) else { return false };
        has_open_quotes(line) && follows.trim_start_matches(LINE_ENDS).starts_with(opening)
    }

    /// Where in `line` a logger that had been cut off began anew, with its header or with a whole row.
    fn restart_in(&mut self, line: &'a str) -> Option<usize> {
        if self.first.is_empty() {
            self.first = line;
        }
        let cells = |line: &str| line.bytes().filter(|byte| b",;\t|".contains(byte)).count();
        let is_header = self.first.len() > OPENING_BYTES && self.first.contains(char::is_alphabetic);
        let header = line.strip_suffix(self.first).map(str::len).filter(|_| is_header);
        // A column of further stamps, such as the time of a gust, has too few cells after it.
        let row = || {
            let place = line.rfind(self.dated.get(..OPENING_BYTES)?)?;
            (place > 0 && cells(&line[place..]) >= cells(self.dated).max(1)).then_some(place)
        };
        let place = header.or_else(row).filter(|&place| place > 0);
        let whole = &line[place.unwrap_or(0)..];
        let is_dated = whole.as_bytes().get(..OPENING_BYTES).is_some_and(|opening| {
            opening.iter().all(|byte| b"0123456789-/.\"[ ".contains(byte))
                && opening.iter().filter(|byte| b"-/.".contains(byte)).count() == 2
        });
        if !line.is_empty() && std::mem::replace(&mut self.follows_date, is_dated) && is_dated {
            self.dated = whole;
        }
        place
    }
}

/// How a column has been written so far, which tells whether a cell may have lost its end or its start.
#[derive(Clone, Copy, Default)]
pub(super) struct Style {
    longest: usize,
    decimals: usize,
    has_leading_zeros: bool,
    /// In the last cell.
    leading_digits: usize,
    /// In the last cell.
    separators: usize,
}

fn decimals(cell: &str) -> usize {
    cell.rfind(['.', ',']).map_or(0, |mark| cell.len() - mark - 1)
}

fn leading_digits(cell: &str) -> usize {
    cell.bytes().take_while(u8::is_ascii_digit).count()
}

/// Between a stamp's numbers, up to its seconds.
fn separators(cell: &str) -> usize {
    cell[..cell.rfind(':').unwrap_or(cell.len())].bytes().filter(|byte| !byte.is_ascii_digit()).count()
}

impl Style {
    pub fn note(&mut self, cell: &str) {
        self.longest = self.longest.max(cell.len());
        self.decimals = self.decimals.max(decimals(cell));
        (self.leading_digits, self.separators) = (leading_digits(cell), separators(cell));
        self.has_leading_zeros |= self.leading_digits > 1 && cell.starts_with('0');
    }

    /// Whether no longer value in this style begins like `cell`.
    pub fn has_its_end(self, cell: &str, role: Role) -> bool {
        let Some(value) = number::parse(cell) else {
            // A stamp, a compass point, a number with its unit, or a word for a missing value.
            return !cell.is_empty() && cell.len() >= self.longest.max(3);
        };
        match (decimals(cell), self.decimals, role) {
            (0, 0, _) if cell.ends_with(['.', ',']) => false,
            (0, 0, Role::Time) => cell.len() >= self.longest,
            (0, 0, _) if cell == "0" => !self.has_leading_zeros,
            // 99 may be the start of 999, which marks a missing value.
            (0, 0, Role::Direction) => 10.0 * value > 360.0 && value != 99.0,
            (0, 0, Role::Head) => value.abs() >= 100.0,
            (own, usual, _) => own >= usual.max(1),
        }
    }

    /// Whether the cell that begins a row is not the end of a longer one. Only a time can show that.
    pub fn has_its_start(self, cell: &str, role: Role) -> bool {
        leading_digits(cell) >= self.leading_digits
            && match role {
                Role::Seconds => self.decimals == 0 || decimals(cell) > 0,
                Role::Time | Role::Date => separators(cell) >= self.separators,
                _ => false,
            }
    }
}
