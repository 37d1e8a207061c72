//! The wind and the head's angle in one row's cells.

use anyhow::{Context, Result};

use super::columns::Columns;
use super::options::Role;
use super::unit::Unit;
use super::words::{Words, is_among};
use super::{Row, number};
use crate::units::{Bearing, Speed};

const COMPASS_POINTS: [&str; 16] =
    ["n", "nne", "ne", "ene", "e", "ese", "se", "sse", "s", "ssw", "sw", "wsw", "w", "wnw", "nw", "nnw"];
const NO_DIRECTION: &str = "calm vrb var variable";
/// They mean "missing", though in a smaller unit than m/s they could be wind.
const SPEED_MARKERS: [f64; 7] = [99.9, 99.99, 999.9, 999.99, 6999.0, 7999.0, 9999.0];
/// Three turns; beyond that a number is a marker for a missing value, such as 9999.
const MAX_HEAD_DEG: f64 = 1080.0;

/// One row's text in the columns that are read.
pub(super) struct Cells<'a> {
    pub columns: &'a Columns,
    pub texts: [&'a str; Role::COUNT],
}

impl Cells<'_> {
    pub fn get(&self, role: Role) -> &str {
        self.texts[role as usize]
    }

    /// A row that has no time yet, and whether all of its numbers could be true.
    pub fn read(&self) -> Result<(Row, bool)> {
        let (speed, from) = if self.columns.place(Role::U).is_some() {
            let vector = self.speed(Role::U)?.zip(self.speed(Role::V)?);
            let from = vector.and_then(|(east, north)| Bearing::from_vector(-east.0, -north.0));
            (vector.map(|(east, north)| Speed(east.0.hypot(north.0))), from.map(Bearing::degrees))
        } else {
            (self.speed(Role::Speed)?, self.direction()?)
        };
        let head = self.angle(Role::Head, self.columns.degrees[1])?;
        let row = Row::new(
            speed,
            from,
            head.filter(|head| head.abs() <= MAX_HEAD_DEG && head.abs().trunc() != 999.0),
        );
        Ok((row, row.wind().is_some() == speed.is_some() && row.head().is_some() == head.is_some()))
    }

    fn speed(&self, role: Role) -> Result<Option<Speed>> {
        let cell = self.get(role);
        if number::is_missing(cell) {
            return Ok(None);
        }
        let with_own_unit = || {
            let (number, unit) = cell.split_at(cell.find(char::is_alphabetic)?);
            Some((number::parse(number.trim_end())?, Some(Unit::among(&Words::of(unit))?)))
        };
        let read = number::parse(cell).map(|number| (number, self.columns.unit)).or_else(with_own_unit);
        let (number, unit) = read.with_context(|| self.misread(role, "a number"))?;
        let unit = unit.with_context(|| {
            format!(
                "nothing states the unit of `{}`; give it with --wind-unit, such as m/s",
                self.columns.name(role)
            )
        })?;
        let unit = if SPEED_MARKERS.contains(&number.abs()) { Unit::STANDARD } else { unit };
        Ok(Some(unit.speed(number)))
    }

    fn direction(&self) -> Result<Option<f64>> {
        let cell = self.get(Role::Direction);
        if !cell.starts_with(char::is_alphabetic) {
            return self.angle(Role::Direction, self.columns.degrees[0]);
        }
        let letters: String = cell.to_lowercase().chars().filter(|letter| !" -".contains(*letter)).collect();
        let point = ["north", "east", "south", "west"]
            .iter()
            .fold(letters, |text, name| text.replace(name, &name[..1]));
        match COMPASS_POINTS.iter().position(|&own| own == point) {
            Some(index) => Ok(Some(22.5 * index as f64)),
            None if is_among(&point, NO_DIRECTION) => Ok(None),
            None => self.angle(Role::Direction, 1.0),
        }
    }

    /// In degrees, of which the column's unit has `degrees`.
    fn angle(&self, role: Role, degrees: f64) -> Result<Option<f64>> {
        let cell = self.get(role);
        if number::is_missing(cell) {
            return Ok(None);
        }
        let bare = ["°", "deg"].iter().find_map(|unit| cell.strip_suffix(unit)).unwrap_or(cell).trim_end();
        let wanted =
            if role == Role::Direction { "degrees or a compass point such as NNE" } else { "degrees" };
        Ok(Some(degrees * number::parse(bare).with_context(|| self.misread(role, wanted))?))
    }

    fn misread(&self, role: Role, wanted: &str) -> String {
        let shown: String = self.get(role).chars().take(40).collect();
        format!("{} is {shown:?}; give {wanted}, or leave it empty", self.columns.name(role))
    }
}
