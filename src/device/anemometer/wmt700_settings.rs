//! Reads a WMT700's settings, and says which would spoil the readings. It never changes one.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serialport::SerialPort;

use crate::device::serial::{Lines, open_port, read_some};
use crate::profile::{self, AnemometerMode};
use crate::units::SpeedUnit;
use crate::wind::message::decimal;

const NAMES: [&str; 8] =
    ["wndAvg", "wndCover", "wndUnit", "wndCoast", "wndDirOffset", "wndOrientation", "autoSend", "autoInt"];
/// By the value of `wndUnit`.
const UNITS: [(SpeedUnit, &str); 4] = [
    (SpeedUnit::MetresPerSecond, "m/s"),
    (SpeedUnit::MilesPerHour, "mph"),
    (SpeedUnit::KilometresPerHour, "km/h"),
    (SpeedUnit::Knots, "knots"),
];
/// The sensor's times come in steps of this.
const TIME_STEP_S: f64 = 0.25;
const ANSWER_WAIT: Duration = Duration::from_millis(700);

/// What a sensor's settings mean for a trip.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SettingsReview {
    /// Each setting that would spoil the readings.
    pub objections: Vec<String>,
    /// What to type in a serial terminal, line by line, to meet them all.
    pub commands: Vec<String>,
    /// What is worth knowing, but may be meant.
    pub remarks: Vec<String>,
}

/// Asks the sensor, whose port must be free. Gives up within two seconds if it does not answer.
pub fn review_wmt700(settings: &profile::Anemometer) -> Result<SettingsReview> {
    let path = settings.port.as_deref().unwrap_or_default();
    let mut dialogue = Dialogue(
        open_port(path, settings.baud())
            .ok()
            .context("its settings are not read, since its port cannot be opened")?,
    );
    let values = dialogue.read_settings(settings.address()).with_context(|| {
        format!(
            "cannot read the WMT700's settings on {path}; see in a serial terminal that `wndAvg` is {}, \
             `wndCover` is 0 and `wndUnit` is the profile's `unit`",
            reading_interval_s(settings)
        )
    })?;
    Ok(review(&values, settings))
}

/// A port on which the sensor may be in configuration mode, until this is dropped.
struct Dialogue(Box<dyn SerialPort>);

impl Dialogue {
    fn read_settings(&mut self, address: &str) -> Result<BTreeMap<&'static str, f64>> {
        self.exchange(&format!(" ${address}OPEN\r\n"), |bytes| bytes.contains(&b'>').then_some(()))?;
        let mut values = BTreeMap::new();
        for name in NAMES {
            let mut lines = Lines::default();
            let find = |bytes: &[u8]| lines.push(bytes).iter().find_map(|line| parse_value(line, name));
            values.extend(self.exchange(&format!("G {name}\r\n"), find)?.map(|value| (name, value)));
            ensure!(!values.is_empty(), "it does not answer in configuration mode");
        }
        Ok(values)
    }

    fn exchange<T>(&mut self, command: &str, mut find: impl FnMut(&[u8]) -> Option<T>) -> Result<Option<T>> {
        self.0.write_all(command.as_bytes())?;
        let asked = Instant::now();
        while asked.elapsed() < ANSWER_WAIT {
            if let Some(answer) = find(&read_some(self.0.as_mut())?) {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        // If the port has failed, the sensor leaves the mode by itself after two minutes.
        self.0.write_all(b"CLOSE\r\n").and_then(|()| self.0.flush()).ok();
    }
}

/// The value in a reply such as `s wndAvg    ,0.25`.
fn parse_value(line: &[u8], name: &str) -> Option<f64> {
    let (before, value) = str::from_utf8(line).ok()?.split_once(',')?;
    let named = before.trim_end().rsplit([' ', '>']).next()?;
    decimal(value).filter(|_| named.eq_ignore_ascii_case(name))
}

fn reading_interval_s(settings: &profile::Anemometer) -> f64 {
    (settings.rate_hz.recip() / TIME_STEP_S).floor().max(1.0) * TIME_STEP_S
}

fn review(values: &BTreeMap<&str, f64>, settings: &profile::Anemometer) -> SettingsReview {
    let mut review = SettingsReview::default();
    let interval = reading_interval_s(settings);
    let mut insist = |name: &str, is_good: &dyn Fn(f64) -> bool, wanted: f64, harm: &str| {
        if let Some(value) = values.get(name).filter(|&&value| !is_good(value)) {
            review.objections.push(format!("`{name}` is {value}, not {wanted}: {harm}"));
            review.commands.push(format!("S {name},{wanted}"));
        }
    };
    insist("wndAvg", &|value| value <= interval, interval, "the averaging would smooth the gusts away");
    insist("wndCover", &|value| value == 0.0, 0.0, "a failed measurement would repeat the last good one");
    insist("wndCoast", &|value| value == 0.0, 0.0, "the direction would freeze in light wind");
    if let Some(code) = UNITS.iter().position(|unit| Some(unit.0) == settings.unit) {
        let sent = values
            .get("wndUnit")
            .and_then(|&code| UNITS.get(code as usize))
            .map_or("another unit", |unit| unit.1);
        let harm = format!("it sends {sent}, but the profile's `unit` is {}", UNITS[code].1);
        insist("wndUnit", &|value| value == code as f64, code as f64, &harm);
    }
    if settings.mode() == AnemometerMode::Listen {
        let readable = |message| [21.0, 23.0, 24.0, 25.0].contains(&message);
        insist("autoSend", &readable, 25.0, "it does not stream a message with speed and direction");
        insist("autoInt", &|value| value <= interval, interval, "it streams more slowly than `rate_hz`");
    } else {
        insist("autoSend", &|value| value == 0.0, 0.0, "it streams, which would collide with the polls");
    }
    if !review.commands.is_empty() {
        review.commands.insert(0, format!("${}OPEN", settings.address()));
        review.commands.push("CLOSE".to_owned());
    }
    review.remarks = remarks(values);
    review
}

fn remarks(values: &BTreeMap<&str, f64>) -> Vec<String> {
    let set = |name| values.get(name).filter(|&&value| value != 0.0);
    let unread: Vec<&str> = NAMES.into_iter().filter(|name| !values.contains_key(name)).collect();
    let remarks = [
        set("wndDirOffset").map(|offset| {
            format!("`wndDirOffset` already turns the directions by {offset}°; do not count that again in `zero_deg`")
        }),
        set("wndOrientation").map(|_| "`wndOrientation` says that the sensor is mounted upside down".to_owned()),
        (!unread.is_empty()).then(|| format!("the sensor did not tell {}; check by hand", unread.join(", "))),
    ];
    remarks.into_iter().flatten().collect()
}
