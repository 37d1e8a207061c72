//! The zone of a logger's clock.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, bail};
use chrono::{DateTime, FixedOffset, NaiveDateTime, Offset, TimeZone, Utc};
use chrono_tz::Tz;

use super::words::{Words, is_among};

/// Hours ahead of UTC. Abbreviations with several common meanings, such as CST and IST, are left out.
const ABBREVIATIONS: [(&str, i32); 14] = [
    ("HST", -10),
    ("AKST", -9),
    ("PST AKDT", -8),
    ("MST PDT", -7),
    ("MDT", -6),
    ("EST CDT", -5),
    ("EDT", -4),
    ("Z UTC GMT WET", 0),
    ("CET BST WEST MEZ", 1),
    ("CEST EET MESZ", 2),
    ("EEST", 3),
    ("JST KST", 9),
    ("AEST", 10),
    ("AEDT", 11),
];
/// How HOBO's app names a clock that keeps summer time.
const SEASONAL: [(&str, Tz); 7] = [
    ("PST/PDT", Tz::America__Los_Angeles),
    ("MST/MDT", Tz::America__Denver),
    ("CST/CDT", Tz::America__Chicago),
    ("EST/EDT", Tz::America__New_York),
    ("GMT/BST", Tz::Europe__London),
    ("CET/CEST", Tz::Europe__Berlin),
    ("EET/EEST", Tz::Europe__Helsinki),
];
const MAX_OFFSET_HOURS: u32 = 14;

/// How a clock stands to UTC.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Zone {
    /// The same all year.
    Fixed(FixedOffset),
    /// A place's clock, with its summer time.
    Named(Tz),
}

impl Zone {
    pub(super) fn utc() -> Self {
        Self::Fixed(Utc.fix())
    }

    /// The zone that one of the `lines` above the readings gives for them.
    pub(super) fn stated_among<'a>(lines: impl Iterator<Item = &'a str>) -> Result<Option<Self>> {
        let is_about_zone = |line: &&str| {
            let words = Words::of(line);
            // Campbell's first line has the station's name, and a line with a year tells of the export.
            let has_year = words.0.iter().any(|word| word.len() == 4 && word.starts_with("20"));
            let is_of_times = words.any("time times timestamps offset") && words.any("utc gmt") && !has_year;
            !words.any("toa") && (words.any("zone timezone tz") || is_of_times)
        };
        lines.filter(is_about_zone).map(Self::stated_in).find_map(Result::transpose).transpose()
    }

    /// The zone that a heading or a line names.
    pub(super) fn stated_in(text: &str) -> Result<Option<Self>> {
        let words = || text.split(|letter: char| letter.is_whitespace() || "()[],;=\"".contains(letter));
        // First, since `Etc/GMT-2` is two hours ahead.
        if let Some(zone) = words().filter(|word| word.contains('/')).find_map(|word| word.parse().ok()) {
            return Ok(Some(Self::Named(zone)));
        }
        let upper = text.to_uppercase().replace('−', "-");
        if let Some(&(_, zone)) =
            SEASONAL.iter().find(|(names, _)| upper.split(['(', ')', ' ']).any(|word| word == *names))
        {
            return Ok(Some(Self::Named(zone)));
        }
        if let Some((_, rest)) = upper.split_once("UTC").or_else(|| upper.split_once("GMT")) {
            let rest = rest.trim_start_matches("OFFSET").trim_start_matches([' ', ':', ',', '=']);
            let end = rest.find(|letter: char| !letter.is_ascii_digit() && !"+-: ".contains(letter));
            let (number, after) = rest.split_at(end.unwrap_or(rest.len()));
            let has_fraction = after.strip_prefix('.').is_some_and(|own| own.starts_with(char::is_numeric));
            let is_offset =
                upper.contains("OFFSET") || (number.starts_with(['+', '-']) && number.trim().len() > 1);
            return match offset(number.trim()).filter(|_| !has_fraction) {
                None if is_offset => {
                    bail!("{text:?} is no plain offset from UTC; give the zone with --wind-zone")
                }
                found => Ok(Some(found.map_or(Self::utc(), Self::Fixed))),
            };
        }
        for word in words() {
            let is_abbreviation = |word: &str| {
                (3..=4).contains(&word.len())
                    && word.ends_with('T')
                    && word.bytes().all(|byte| byte.is_ascii_uppercase())
            };
            match offset(word) {
                Some(offset) if word.len() > 2 => return Ok(Some(Self::Fixed(offset))),
                _ if word.split('/').all(is_abbreviation) => {
                    bail!(
                        "the zone {word} could be one of several; give it with --wind-zone, such as --wind-zone -06:00"
                    )
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// The moment at which such a clock shows `local`. Of the two in the hour when summer time
    /// ends, it is the one nearer to `near`.
    pub(super) fn moment(self, local: NaiveDateTime, near: DateTime<Utc>) -> Option<DateTime<Utc>> {
        match self {
            Self::Fixed(offset) => Some(local.checked_sub_offset(offset)?.and_utc()),
            Self::Named(zone) => {
                let both = zone.from_local_datetime(&local).map(|moment| moment.to_utc());
                [both.earliest()?, both.latest()?].into_iter().min_by_key(|&moment| (moment - near).abs())
            }
        }
    }
}

impl FromStr for Zone {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = || text.parse().ok().map(Self::Named);
        offset(text)
            .map(Self::Fixed)
            .or_else(named)
            .ok_or("give an offset such as +02:00, or a place such as Europe/Helsinki")
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            _ if *self == Self::utc() => f.write_str("UTC"),
            Self::Fixed(offset) => write!(f, "UTC{offset}"),
            Self::Named(zone) => zone.fmt(f),
        }
    }
}

/// `Z`, `CEST`, `+02:00`, `-0530` or `GMT+2`.
pub(super) fn offset(text: &str) -> Option<FixedOffset> {
    let upper = text.to_uppercase();
    if let Some((_, hours)) = ABBREVIATIONS.iter().rfind(|(names, _)| is_among(&upper, names)) {
        return FixedOffset::east_opt(3600 * hours);
    }
    let signed = upper.trim_start_matches("UTC").trim_start_matches("GMT").trim_end_matches("UTC").trim();
    let digits = signed.strip_prefix(['+', '-'])?.trim_start().replace(':', "");
    let number = digits.parse::<u32>().ok()?;
    let (hours, minutes) = if digits.len() <= 2 { (number, 0) } else { (number / 100, number % 100) };
    (hours <= MAX_OFFSET_HOURS && minutes < 60).then_some(())?;
    let seconds = 60 * (60 * hours + minutes) as i32;
    FixedOffset::east_opt(if signed.starts_with('-') { -seconds } else { seconds })
}
