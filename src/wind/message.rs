//! The checksummed messages of wind sensors, whether they come from a port or from a log.

use super::Wind;
use crate::units::SpeedUnit;

/// The byte that begins Gill's frames.
pub const START_OF_TEXT: u8 = 2;
/// What follows the fields of Gill's frames, before the checksum.
pub const END_OF_TEXT: char = '\u{3}';

/// A message that arrived intact.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Message<'a> {
    /// NMEA's talker, or Gill's node.
    pub talker: &'a str,
    /// None if the sensor marked it invalid.
    pub wind: Option<Wind>,
    /// The sensor's status code, if it gives one.
    pub status: Option<u32>,
}

impl<'a> Message<'a> {
    /// An NMEA 0183 sentence about the relative wind: `$<talker>MWV,<angle>,R,<speed>,<unit>,<status>*<checksum>`.
    pub fn mwv(line: &'a [u8], require_checksum: bool) -> Option<Self> {
        let sentence = text_after(b'$', line)?;
        let body = match sentence.split_once('*') {
            Some((body, checksum)) => has_checksum(body, checksum).then_some(body)?,
            None => (!require_checksum).then_some(sentence)?,
        };
        let mut fields = body.split(',').map(str::trim);
        let talker = fields.next()?.strip_suffix("MWV").filter(|talker| talker.len() == 2)?;
        let [angle, reference, speed, unit, status] =
            std::array::from_fn(|_| fields.next().unwrap_or_default());
        // A sensor with no measurement may leave out even the reference.
        if reference != "R" && !(reference.is_empty() && speed.is_empty()) {
            return None;
        }
        let unit = match unit {
            "M" => Some(SpeedUnit::MetresPerSecond),
            "N" => Some(SpeedUnit::Knots),
            "K" => Some(SpeedUnit::KilometresPerHour),
            "S" => Some(SpeedUnit::MilesPerHour),
            _ => None,
        };
        let code = status.parse().ok();
        let valid = matches!(status, "A" | "") || code.is_some_and(is_good);
        Some(Self { talker, wind: wind(angle, speed, unit).filter(|_| valid), status: code })
    }

    /// Gill's polar frame: `<STX><node>,<direction>,<speed>,<unit>,...,<status>,<ETX><checksum>`.
    pub fn gill(line: &'a [u8]) -> Option<Self> {
        let (body, checksum) = text_after(START_OF_TEXT, line)?.split_once(END_OF_TEXT)?;
        let fields: Vec<&str> = body.strip_suffix(',')?.split(',').collect();
        // A WindObserver puts the speed of sound and the temperature before the status.
        let [talker, direction, speed, unit, .., status] = fields[..] else { return None };
        // UV mode has two signed speeds in place of direction and speed.
        if !has_checksum(body, checksum) || direction.starts_with(['+', '-']) {
            return None;
        }
        let unit = match unit {
            "M" => Some(SpeedUnit::MetresPerSecond),
            "N" => Some(SpeedUnit::Knots),
            "P" => Some(SpeedUnit::MilesPerHour),
            "K" => Some(SpeedUnit::KilometresPerHour),
            "F" => Some(SpeedUnit::FeetPerMinute),
            _ => None,
        };
        let status = status.parse().ok();
        let wind = wind(direction, speed, unit).filter(|_| status.is_some_and(is_good));
        Some(Self { talker, wind, status })
    }
}

/// Whether Gill's status code means a good measurement; 60 adds that the heating is on. A WindObserver
/// warns with 50 of a marginal gain, and with 62, 63 and 65 of its heater, and goes on measuring.
fn is_good(status: u32) -> bool {
    matches!(status, 0 | 50 | 60 | 62 | 63 | 65)
}

fn wind(direction: &str, speed: &str, unit: Option<SpeedUnit>) -> Option<Wind> {
    // The direction is left empty in still air.
    let from_deg = if direction.is_empty() { None } else { Some(decimal(direction)?) };
    Wind::checked(unit?.speed(decimal(speed)?), from_deg)
}

/// The text after the last `start` byte. What lies before is noise, a tag block or a logger's stamp.
pub fn text_after(start: u8, line: &[u8]) -> Option<&str> {
    let message = &line[line.iter().rposition(|&byte| byte == start)? + 1..];
    Some(str::from_utf8(message).ok()?.trim_end_matches([' ', '\t', '\0']))
}

/// A plain decimal number. `nan`, `inf` and exponents are damage.
pub fn decimal(field: &str) -> Option<f64> {
    let field = field.trim();
    let plain = field.bytes().all(|byte| byte.is_ascii_digit() || b"+-.".contains(&byte));
    field.parse().ok().filter(|value: &f64| plain && value.is_finite())
}

/// Whether `digits` are the XOR of the bytes of `text`, as two hexadecimal digits of either case.
pub fn has_checksum(text: &str, digits: &str) -> bool {
    hex::decode(digits).is_ok_and(|given| given == [text.bytes().fold(0, |sum, byte| sum ^ byte)])
}
