//! Times as people type them for `note`, `mark` and `listen`.

use windrig::units::{Seconds, parse_clock};

/// A place in a session: as `status` shows it, in seconds, or with units.
pub(super) fn parse_place(text: &str) -> Result<Seconds, &'static str> {
    let time = parse_clock(text).or_else(|| humantime::parse_duration(text).ok().map(Seconds::from));
    time.filter(|time| time.0.is_finite()).ok_or("give a time such as 1:38, 1:04:07.5 or 98s")
}

/// A length, which needs its unit.
pub(super) fn parse_length(text: &str) -> Result<Seconds, &'static str> {
    let length = humantime::parse_duration(text).ok().filter(|length| !length.is_zero());
    length.map(Seconds::from).ok_or("give a length with its unit, such as 30s or 2m")
}
