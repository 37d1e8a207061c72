//! Units of speed and angle, as headings spell them.

use std::fmt;
use std::str::FromStr;

use super::words::{Words, is_among};
use crate::units::{Speed, SpeedUnit};

const LENGTHS: [(&str, &str, f64); 6] = [
    ("m", "m meter meters metre metres", 1.0),
    ("km", "km kilometer kilometers kilometre kilometres", 1000.0),
    ("cm", "cm", 0.01),
    ("mm", "mm", 0.001),
    ("mi", "mi mile miles", 1609.344),
    ("ft", "ft foot feet", 0.3048),
];
const TIMES: [(&str, &str, f64); 3] =
    [("s", "s sec second seconds", 1.0), ("min", "min minute", 60.0), ("h", "h hr hour", 3600.0)];
const ABBREVIATIONS: [(&str, &str); 6] = [
    ("mps ms", "m s"),
    ("kmh kph kmph kmhr", "km h"),
    ("mph", "mi h"),
    ("fpm", "ft min"),
    ("fps", "ft s"),
    ("cms", "cm s"),
];

/// A unit of speed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    name: [&'static str; 2],
    size: Speed,
}

impl Unit {
    pub(super) const STANDARD: Self = Self { name: ["m", "s"], size: Speed(1.0) };

    /// The first that the words name.
    pub(super) fn among(words: &Words) -> Option<Self> {
        let words: Vec<&str> = words.0.iter().map(String::as_str).filter(|&word| word != "per").collect();
        (0..words.len()).find_map(|index| match words[index..] {
            [word, ..] if is_among(word, "kn kt kts knot knots knoten") => {
                Some(Self { name: ["knots", ""], size: SpeedUnit::Knots.speed(1.0) })
            }
            // In Campbell's `WS_10m_S_WVT` these are a height and a kind of mean.
            [_, "s", "wvt", ..] if words[index] == "m" => None,
            [word, ref rest @ ..] => {
                let spelt_out = ABBREVIATIONS.iter().find(|(short, _)| is_among(word, short));
                let (length, time) = match spelt_out {
                    Some((_, long)) => long.split_once(' ')?,
                    None => (word, *rest.first()?),
                };
                let length = LENGTHS.iter().find(|own| is_among(length, own.1))?;
                let time = TIMES.iter().find(|own| is_among(time, own.1))?;
                Some(Self { name: [length.0, time.0], size: Speed(length.2 / time.2) })
            }
            [] => None,
        })
    }

    pub(super) fn speed(self, value: f64) -> Speed {
        Speed(value * self.size.0)
    }
}

impl FromStr for Unit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::among(&Words::of(text)).ok_or("give m/s, km/h, mph, knots, ft/min, ft/s or cm/s")
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            ["mi", "h"] => f.write_str("mph"),
            [name, ""] => f.write_str(name),
            [length, time] => write!(f, "{length}/{time}"),
        }
    }
}

/// How many degrees the unit of angle has that the words name.
pub(super) fn degrees_among(words: &Words) -> Option<f64> {
    let radian = 1f64.to_degrees();
    let units =
        [("rad radian radians", radian), ("mrad", radian / 1e3), ("gon", 0.9), ("deg degree degrees", 1.0)];
    units.into_iter().find(|(names, _)| words.any(names)).map(|(_, size)| size)
}
