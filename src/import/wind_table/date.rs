//! Dates and times in the spellings that spreadsheets and loggers give them.

use std::borrow::Cow;

use chrono::{DateTime, FixedOffset, Month, NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeDelta, Utc};

use super::{number, zone};

/// The years 1990 to 2100, as Unix time and as a spreadsheet's count of days.
const UNIX_SECONDS: std::ops::Range<f64> = 6.3e8..4.1e9;
const SERIAL_DAYS: std::ops::Range<f64> = 32_874.0..73_051.0;
const SERIAL_DAY_OF_1970: f64 = 25_569.0;

/// The order of a date's numbers, where neither a month's name nor a leading full year shows it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    Day,
    Month,
    Year,
}

impl Order {
    pub const ALL: [Self; 3] = [Self::Day, Self::Month, Self::Year];
}

/// A date and time that can be read in only one way. It is in UTC unless it names an offset.
pub fn parse_time(text: &str) -> Result<DateTime<FixedOffset>, &'static str> {
    let stamp = Stamps::default().read(text.trim());
    let moment = |order| {
        let stamp = stamp.as_ref()?;
        stamp.local(order)?.and_local_timezone(stamp.offset.unwrap_or(Utc.fix())).single()
    };
    let mut readings: Vec<_> = Order::ALL.into_iter().filter_map(moment).collect();
    readings.dedup();
    match readings[..] {
        [only] => Ok(only),
        [] => Err("give a date and a time, such as 2024-05-17T10:30:00Z"),
        _ => Err("its day and month could be either way round; write it like 2024-05-17T10:30:00Z"),
    }
}

/// As [`parse_time`], without the offset in which it was written.
pub fn parse_utc(text: &str) -> Result<DateTime<Utc>, &'static str> {
    parse_time(text).map(|time| time.to_utc())
}

/// What a clock showed.
pub(super) struct Stamp {
    /// In each [`Order`].
    dates: [Option<NaiveDate>; 3],
    since_midnight: TimeDelta,
    pub offset: Option<FixedOffset>,
}

impl Stamp {
    pub fn local(&self, order: Order) -> Option<NaiveDateTime> {
        self.dates[order as usize]?.and_time(NaiveTime::MIN).checked_add_signed(self.since_midnight)
    }
}

/// Reads stamps, and keeps the last date, which the next one nearly always shares.
#[derive(Default)]
pub(super) struct Stamps {
    date: String,
    dates: [Option<NaiveDate>; 3],
}

impl Stamps {
    pub fn read(&mut self, text: &str) -> Option<Stamp> {
        let text = &*in_usual_form(text);
        let Some(colon) = text.find(':') else { return from_count(number::parse(text)?) };
        let date = text[..colon].trim_end_matches(|letter: char| letter.is_ascii_digit());
        let (since_midnight, offset) = time_of_day(&text[date.len()..])?;
        if date != self.date {
            self.dates =
                Order::ALL.map(|order| calendar_date(date.strip_suffix(['T', 't']).unwrap_or(date), order));
            date.clone_into(&mut self.date);
        }
        self.dates.iter().any(Option::is_some).then_some(Stamp { dates: self.dates, since_midnight, offset })
    }
}

/// Respells ISO 8601's basic form, `20240517T103000Z`, and C's, `Fri May 17 10:30:00 2024`.
fn in_usual_form(text: &str) -> Cow<'_, str> {
    let basic = || {
        let (date, clock) =
            text.split_once('T').filter(|(date, _)| date.len() == 8 && !text.contains(':'))?;
        Some(format!("{date}T{}:{}:{}", clock.get(..2)?, clock.get(2..4)?, clock.get(4..)?))
    };
    let year_last = || {
        let (rest, year) = text.rsplit_once(' ').filter(|(rest, year)| ends_with_year(rest, year))?;
        Some(format!("{year} {rest}"))
    };
    basic().or_else(year_last).map_or(text.into(), Cow::from)
}

/// Whether `word` is the year that C puts after a `stamp` that begins with the day's name.
pub(super) fn ends_with_year(stamp: &str, word: &str) -> bool {
    stamp.starts_with(char::is_alphabetic) && word.len() == 4 && word.starts_with("20")
}

/// Unix time is in UTC, in seconds or a thousandth part; a spreadsheet's days name no zone.
fn from_count(count: f64) -> Option<Stamp> {
    let unix =
        [1.0, 1e3, 1e6, 1e9].into_iter().map(|parts| count / parts).find(|own| UNIX_SECONDS.contains(own));
    let seconds = unix.or(SERIAL_DAYS.contains(&count).then_some((count - SERIAL_DAY_OF_1970) * 86_400.0))?;
    let moment = DateTime::from_timestamp_millis((seconds * 1e3).round() as i64)?.naive_utc();
    let since_midnight = moment.time() - NaiveTime::MIN;
    Some(Stamp { dates: [Some(moment.date()); 3], since_midnight, offset: unix.map(|_| Utc.fix()) })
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
        (&[days], None, _) if SERIAL_DAYS.contains(&days.into()) => {
            return from_count(days.into())?.dates[order as usize];
        }
        (&[all @ (10_000_000..)], None, _) => (all / 10_000, all / 100 % 100, all % 100),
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

/// The time on the clock, and how far that clock says it is ahead of UTC.
fn time_of_day(text: &str) -> Option<(TimeDelta, Option<FixedOffset>)> {
    let end = text.find(|letter: char| !letter.is_ascii_digit() && !":.,".contains(letter));
    let (clock, rest) = text.split_at(end.unwrap_or(text.len()));
    let (whole, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, ""));
    let mut parts = whole.split(':').map(|part| part.parse::<u8>().ok().map(i64::from));
    let (hour, minute, second) = (parts.next()??, parts.next()??, parts.next());
    // Minutes and seconds with a fraction are what a spreadsheet shows of a time, not hours and minutes.
    let second = second.unwrap_or(fraction.is_empty().then_some(0)).filter(|_| parts.next().is_none())?;
    let digit = |index| char::from(*fraction.as_bytes().get(index).unwrap_or(&b'0')).to_digit(10);
    let nanoseconds = (0..9).try_fold(0, |sum, index| Some(10 * sum + digit(index)?))?;

    let rest = if rest.is_empty() { String::new() } else { rest.trim().to_uppercase().replace('.', "") };
    let (hour, zone) = match rest.split_at_checked(2) {
        Some((half @ ("AM" | "PM"), zone)) if (1..=12).contains(&hour) => {
            (hour % 12 + if half == "PM" { 12 } else { 0 }, zone.trim())
        }
        _ => (hour, rest.as_str()),
    };
    // Campbell's loggers may call midnight 24:00:00.
    (minute < 60 && second <= 60 && (hour < 24 || (hour, minute, second) == (24, 0, 0))).then_some(())?;
    let offset = if zone.is_empty() { None } else { Some(zone::offset(zone)?) };
    Some((TimeDelta::new(3600 * hour + 60 * minute + second, nanoseconds)?, offset))
}
