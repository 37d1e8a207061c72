//! A serial logger's file: each line has a stamp, and a message as the sensor sent it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use chrono::{Month, Weekday};

use super::date::{Stamps, ends_with_year};
use super::tears::{TORN_END, TORN_START};
use super::words::is_among;
use super::{Entry, Tally, Values, WindOptions, Zone, zone};
use crate::store::printable;
use crate::wind::Wind;
use crate::wind::message::{END_OF_TEXT, Message, START_OF_TEXT};

const MAX_SENSORS: usize = 20;
const MAX_LINE_BYTES: usize = 1024;
const GILL_UNITS: &str = "M N P K F";
const FRAME_START: char = START_OF_TEXT as char;

pub(super) struct MessageLog<'a> {
    text: &'a str,
    pub sensor: String,
    require_checksum: bool,
}

/// A line with a reading.
struct Line<'a> {
    /// What lies before and after the message.
    margins: [&'a str; 2],
    talker: String,
    wind: Option<Wind>,
    has_checksum: bool,
}

impl<'a> MessageLog<'a> {
    /// Whether any of the first `lines` of the `text` holds a wind sensor's message.
    pub fn is_in(text: &str, lines: usize) -> bool {
        numbered(text).take(lines).any(|(_, line)| has_wind_mark(line) || Line::parse(line).is_some())
    }

    pub fn open(text: &'a str, options: &WindOptions) -> Result<Self> {
        ensure!(
            options.columns.is_empty() && options.unit.is_none(),
            "it holds NMEA or Gill messages, which have no columns and state their own unit; leave out \
             --wind-column and --wind-unit"
        );
        let (mut sensors, mut stamps) = (BTreeMap::<String, (usize, bool)>::new(), Stamps::default());
        let mut unstamped = None;
        for (number, line) in numbered(text).filter_map(|(number, line)| Some((number, Line::parse(line)?))) {
            match line.stamp_and_sensor(&mut stamps) {
                Some((_, sensor)) if sensors.len() < MAX_SENSORS || sensors.contains_key(&sensor) => {
                    let (count, has_checksums) = sensors.entry(sensor).or_default();
                    (*count, *has_checksums) = (*count + 1, *has_checksums || line.has_checksum);
                }
                _ => unstamped = unstamped.or(Some(number)),
            }
        }
        match unstamped {
            Some(number) if sensors.is_empty() => bail!(
                "its messages, as on line {number}, have no stamp with a date and a time, so they cannot be placed; \
                 set the logger to begin each line with one, such as 2024-05-17T10:30:00.25Z"
            ),
            _ => ensure!(
                !sensors.is_empty(),
                "it has no intact MWV sentence with reference R, and no frame in Gill's polar format; true wind (T) \
                 and Gill's UV format are not read"
            ),
        }
        let is_meant = |name: &str| {
            let is_named =
                |wanted: &String| name.split(' ').chain([name]).any(|word| word.eq_ignore_ascii_case(wanted));
            options.sensor.as_ref().is_none_or(is_named)
        };
        let meant: Vec<_> = sensors.iter().filter(|(name, _)| is_meant(name)).collect();
        let [(sensor, &(_, require_checksum))] = meant[..] else {
            let found: Vec<_> =
                sensors.iter().map(|(name, (count, _))| format!("`{name}` ({count} readings)")).collect();
            bail!("it has the sensors {}; choose one with --wind-sensor NAME", found.join(", "));
        };
        Ok(Self { text, sensor: sensor.clone(), require_checksum })
    }

    /// The zone that a line above the first message names.
    pub fn stated_zone(&self) -> Result<Option<Zone>> {
        Zone::stated_among(self.text.lines().take_while(|line| !Self::is_in(line, usize::MAX)))
    }

    pub fn for_each_row(
        &self,
        remarks: &mut Vec<String>,
        mut visit: impl FnMut(Entry) -> Result<()>,
    ) -> Result<()> {
        let (mut stamps, mut damaged) = (Stamps::default(), Tally::default());
        for (number, text) in numbered(self.text) {
            let parsed = Line::parse(text);
            let is_true_wind = parsed.is_none() && text.contains(",T,");
            let line = parsed
                .filter(|line| line.has_checksum || !(self.require_checksum || text.contains(TORN_END)));
            match line.and_then(|line| Some((line.stamp_and_sensor(&mut stamps)?, line.wind))) {
                Some(((stamp, sensor), wind)) if sensor == self.sensor => {
                    visit(Entry { line: number, stamp: &stamp, values: Values::Wind(wind) })?;
                }
                None if has_wind_mark(text) && !is_true_wind => damaged.add(number),
                _ => {}
            }
        }
        remarks.extend(
            damaged
                .remark("message(s) are cut short, fail their checksum or have no stamp, and are left out"),
        );
        Ok(())
    }
}

fn numbered(text: &str) -> impl Iterator<Item = (u64, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    lines.scan(1, |next, line| {
        let number = *next;
        *next += u64::from(!line.contains(TORN_END));
        Some((number, line.trim_end()))
    })
}

fn has_wind_mark(line: &str) -> bool {
    (line.contains('$') && line.contains("MWV,"))
        || (line.contains(FRAME_START) && line.len() < MAX_LINE_BYTES && line.contains(",M,"))
}

impl<'a> Line<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        (line.len() <= MAX_LINE_BYTES).then_some(())?;
        let of = |message: Message, start: usize, end: usize, has_checksum| Self {
            margins: [&line[..start], &line[end..]],
            talker: printable(message.talker),
            wind: message.wind,
            has_checksum,
        };
        // Both kinds end in a mark and two digits of checksum.
        let end_after = |start: usize, mark| {
            Some(start + line[start..].find(mark)? + 3).filter(|&end| line.is_char_boundary(end))
        };
        if let Some(start) = line.rfind('$') {
            let checked = end_after(start, '*');
            let end = checked.unwrap_or(line.len());
            let message = Message::mwv(line[start..end].trim_end_matches('"').as_bytes(), false)?;
            return Some(of(message, start, end, checked.is_some()));
        }
        if let Some(start) = line.rfind(FRAME_START) {
            let end = end_after(start, END_OF_TEXT)?;
            return Some(of(Message::gill(&line.as_bytes()[start..end])?, start, end, true));
        }
        // Terminal programs drop the control characters. A frame's node is one capital, and so is its unit.
        let commas = || line.match_indices(',').map(|(comma, _)| comma);
        let is_node = |&place: &usize| {
            line.as_bytes()[place].is_ascii_uppercase() && !line[..place].ends_with(char::is_alphanumeric)
        };
        let start = commas().filter_map(|comma| comma.checked_sub(1)).find(is_node)?;
        line[start..].split(',').nth(3).filter(|unit| is_among(unit, GILL_UNITS))?;
        // From the end, since a field may match the checksum of those before it by chance.
        commas().rev().filter(|&comma| comma > start).find_map(|comma| {
            let (fields, checksum) = (&line[start..=comma], line.get(comma + 1..comma + 3)?);
            let frame = format!("{FRAME_START}{fields}{END_OF_TEXT}{checksum}");
            Some(of(Message::gill(frame.as_bytes())?, start, comma + 3, true))
        })
    }

    /// The sensor is known by its talker, and by any label that the logger gave it.
    fn stamp_and_sensor(&self, stamps: &mut Stamps) -> Option<(String, String)> {
        // What is left of a torn message would lend this one its stamp.
        let whole = self.margins.into_iter().filter(|margin| !margin.contains(['$', FRAME_START, TORN_END]));
        let (stamp, labels) = whole.map(stamp_and_labels).find(|(stamp, _)| stamps.read(stamp).is_some())?;
        let is_cut = self.margins[0].starts_with(TORN_START)
            && stamp.find(|letter: char| !letter.is_ascii_digit()) < Some(4);
        let sensor = labels.into_iter().chain([Cow::from(&self.talker)]).collect::<Vec<_>>().join(" ");
        (!is_cut || !stamp.contains('-')).then_some((stamp, printable(&sensor)))
    }
}

fn stamp_and_labels(margin: &str) -> (String, Vec<Cow<'_, str>>) {
    // NMEA's own tag block, as in `\s:mast,c:1718357400*5B\`.
    if let Some((_, tags)) = margin.split_once('\\') {
        let tag = |key| tags.split([',', '*']).find_map(|tag| tag.strip_prefix(key));
        if let Some(time) = tag("c:") {
            return (time.to_owned(), tag("s:").map(Cow::from).into_iter().collect());
        }
    }
    let is_gap =
        |letter: char| letter.is_whitespace() || letter.is_control() || ",;|[]()<>\"".contains(letter);
    let (mut stamp, mut labels, mut follows_seconds) = (String::new(), Vec::new(), false);
    for piece in margin.split_inclusive(is_gap) {
        let word = piece.trim_end_matches(is_gap).trim_end_matches(':');
        let is_number = word.starts_with(|letter: char| letter.is_ascii_digit());
        // What stood before a date was the record's number.
        if is_number && word.contains(['-', '/']) && stamp.len() < 8 && stamp.parse::<u32>().is_ok() {
            stamp.clear();
        }
        // A count of seconds is a whole stamp, and so is a date with its time.
        let (has_clock, is_count) = (stamp.contains(':'), stamp.len() > 8 && stamp.parse::<f64>().is_ok());
        // After `09:30:00,` a number is the second's fraction, unless it is a cell such as a record's number.
        if is_number && follows_seconds && !piece.ends_with(',') {
            stamp.extend([".", word]);
        } else if match (has_clock, is_count) {
            (true, _) => {
                matches!(word, "AM" | "PM" | "am" | "pm")
                    || zone::offset(word).is_some()
                    || ends_with_year(&stamp, word)
            }
            (false, true) => false,
            (false, false) => is_number || word.parse::<Month>().is_ok() || word.parse::<Weekday>().is_ok(),
        } {
            stamp.extend([if stamp.is_empty() { "" } else { " " }, word]);
        } else if word.starts_with(char::is_alphabetic) {
            labels.push(word.into());
        }
        follows_seconds = piece.ends_with(',') && word.matches(':').count() == 2 && !word.contains('.');
    }
    (stamp, labels)
}
