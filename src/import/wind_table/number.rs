//! Numbers with a decimal point or comma, and the ways of saying that there is none.

use super::options::Role;
use super::values::Cells;
use crate::units::Seconds;

/// Loggers write infinity for a value out of range.
const MISSING: [&str; 12] =
    ["na", "n/a", "#n/a", "#nv", "nan", "null", "none", "nil", "inf", "infinity", "∞", "1.#inf"];

pub(super) fn is_missing(cell: &str) -> bool {
    let unsigned = cell.trim_start_matches(['+', '-']);
    cell.chars().all(|letter| "-–—/*?.".contains(letter))
        || MISSING.iter().any(|word| unsigned.eq_ignore_ascii_case(word))
}

/// A number whose last point or comma is its decimal mark. The other one may group thousands.
pub(super) fn parse(cell: &str) -> Option<f64> {
    let plain = cell.parse().ok().or_else(|| {
        let grouping = if decimal_mark(cell) == Some(',') { '.' } else { ',' };
        let groups = cell.split([grouping, '\'', '’', ' ', '\u{a0}', '\u{202f}']);
        let is_group = |group: &str| group.bytes().take_while(u8::is_ascii_digit).count() == 3;
        groups.clone().skip(1).all(is_group).then_some(())?;
        groups.collect::<String>().replace(',', ".").replace('−', "-").parse().ok()
    });
    plain.filter(|number: &f64| number.is_finite())
}

fn decimal_mark(cell: &str) -> Option<char> {
    cell.chars().rfind(|letter| ".,".contains(*letter))
}

/// What a table shows of its decimal mark. Only times reach thousands, where `1,250` has two readings.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    in_times: Option<char>,
    in_values: Option<char>,
}

impl Marks {
    pub fn note(&mut self, time: &str, cells: &Cells) {
        let values = [Role::Speed, Role::Direction, Role::U, Role::V].map(|role| cells.get(role));
        self.in_times = self.in_times.or(decimal_mark(time).filter(|_| !may_be_grouped(time)));
        self.in_values =
            self.in_values.or(values.into_iter().filter(|cell| !is_missing(cell)).find_map(decimal_mark));
    }

    /// Seconds, as a number or as `h:mm:ss`.
    pub fn seconds(self, cell: &str) -> Option<Seconds> {
        let cell = cell.strip_suffix('s').unwrap_or(cell).trim_end();
        if let Some((hours, rest)) = cell.split_once(':') {
            let (minutes, seconds) = rest.split_once(':')?;
            let whole = |part: &str| part.parse::<u16>().ok().map(f64::from);
            return Some(Seconds(3600.0 * whole(hours)? + 60.0 * whole(minutes)? + parse(seconds)?));
        }
        let is_grouped =
            may_be_grouped(cell) && self.in_times.or(self.in_values).is_some_and(|mark| !cell.contains(mark));
        if is_grouped { parse(&cell.replace([',', '.'], "")) } else { parse(cell) }.map(Seconds)
    }
}

fn may_be_grouped(cell: &str) -> bool {
    cell.trim_start_matches('-').split_once([',', '.']).is_some_and(|(whole, rest)| {
        (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3
    })
}
