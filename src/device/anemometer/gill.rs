//! Gill's polar format: `<STX><node>,<direction>,<speed>,<unit>,...,<status>,<ETX><checksum>`.

use super::talker::OneTalker;
use super::{AnemometerReport, text_after};
use crate::device::serial::{Protocol, decimal, has_checksum};
use crate::profile;
use crate::units::SpeedUnit;
use crate::wind::Wind;

const START_OF_TEXT: u8 = 2;
const END_OF_TEXT: char = '\u{3}';

pub struct Gill(OneTalker);

impl Gill {
    pub fn new(settings: &profile::Anemometer) -> Self {
        Self(OneTalker::new(settings.talker.clone()))
    }
}

impl Protocol for Gill {
    type Report = AnemometerReport;

    fn expected(&self) -> &'static str {
        "Gill's continuous polar output (not UV or NMEA)"
    }

    fn decode(&mut self, line: &[u8]) -> Option<AnemometerReport> {
        let (node, report) = parse(line)?;
        self.0.filter(node, report)
    }
}

/// Whether a status code means a good measurement; 60 adds that the heating is on. A WindObserver
/// warns with 50 of a marginal gain, and with 62, 63 and 65 of its heater, and goes on measuring.
pub fn is_good(status: u32) -> bool {
    matches!(status, 0 | 50 | 60 | 62 | 63 | 65)
}

/// The node and the reading of an intact polar frame.
fn parse(line: &[u8]) -> Option<(&str, AnemometerReport)> {
    let (body, checksum) = text_after(START_OF_TEXT, line)?.split_once(END_OF_TEXT)?;
    let fields: Vec<&str> = body.strip_suffix(',')?.split(',').collect();
    // A WindObserver puts the speed of sound and the temperature before the status.
    let [node, direction, speed, unit, .., status] = fields[..] else { return None };
    // UV mode has two signed speeds in place of direction and speed.
    if !has_checksum(body, checksum) || direction.starts_with(['+', '-']) {
        return None;
    }
    let status = status.parse().ok();
    let wind = wind(direction, speed, unit).filter(|_| status.is_some_and(is_good));
    Some((node, AnemometerReport::Reading { wind, status }))
}

fn wind(direction: &str, speed: &str, unit: &str) -> Option<Wind> {
    let unit = match unit {
        "M" => SpeedUnit::MetresPerSecond,
        "N" => SpeedUnit::Knots,
        "P" => SpeedUnit::MilesPerHour,
        "K" => SpeedUnit::KilometresPerHour,
        "F" => SpeedUnit::FeetPerMinute,
        _ => return None,
    };
    // The direction is left empty in still air.
    let from_deg = if direction.is_empty() { None } else { Some(decimal(direction)?) };
    Wind::checked(unit.speed(decimal(speed)?), from_deg)
}
