//! NMEA 0183 MWV sentences: `$<talker>MWV,<angle>,<R|T>,<speed>,<unit>,<status>*<checksum>`.

use std::time::Duration;

use super::talker::OneTalker;
use super::{AnemometerReport, gill, poll_interval, text_after};
use crate::device::serial::{Protocol, decimal, has_checksum};
use crate::profile;
use crate::units::SpeedUnit;
use crate::wind::Wind;

/// The standard query, from an instrument (II) to a weather sensor (WI).
const USUAL_POLL: &str = "$IIWIQ,MWV*2F";

pub struct Mwv {
    talker: OneTalker,
    require_checksum: bool,
    poll: String,
    poll_interval: Option<Duration>,
}

impl Mwv {
    pub fn new(settings: &profile::Anemometer) -> Self {
        Self {
            talker: OneTalker::new(settings.talker.clone()),
            require_checksum: settings.require_checksum.unwrap_or(true),
            poll: format!("{}\r\n", settings.poll.as_deref().unwrap_or(USUAL_POLL)),
            poll_interval: poll_interval(settings),
        }
    }
}

impl Protocol for Mwv {
    type Report = AnemometerReport;

    fn expected(&self) -> &'static str {
        match self.require_checksum {
            true => "an MWV sentence with reference R and a checksum (see `require_checksum`)",
            false => "an MWV sentence with reference R",
        }
    }

    fn decode(&mut self, line: &[u8]) -> Option<AnemometerReport> {
        let (talker, report) = parse(line, self.require_checksum)?;
        self.talker.filter(talker, report)
    }

    fn poll_interval(&self) -> Option<Duration> {
        self.poll_interval
    }

    fn poll(&mut self) -> String {
        self.poll.clone()
    }
}

/// The talker and the reading of an intact sentence about the relative wind.
fn parse(line: &[u8], require_checksum: bool) -> Option<(&str, AnemometerReport)> {
    let sentence = text_after(b'$', line)?;
    let body = match sentence.split_once('*') {
        Some((body, checksum)) => has_checksum(body, checksum).then_some(body)?,
        None => (!require_checksum).then_some(sentence)?,
    };
    let mut fields = body.split(',').map(str::trim);
    let talker = fields.next()?.strip_suffix("MWV").filter(|talker| talker.len() == 2)?;
    let [angle, reference, speed, unit, status] = std::array::from_fn(|_| fields.next().unwrap_or_default());
    // A sensor with no measurement may leave out even the reference.
    if reference != "R" && !(reference.is_empty() && speed.is_empty()) {
        return None;
    }
    let code = status.parse().ok();
    let valid = matches!(status, "A" | "") || code.is_some_and(gill::is_good);
    Some((
        talker,
        AnemometerReport::Reading { wind: wind(angle, speed, unit).filter(|_| valid), status: code },
    ))
}

fn wind(angle: &str, speed: &str, unit: &str) -> Option<Wind> {
    let unit = match unit {
        "M" => SpeedUnit::MetresPerSecond,
        "N" => SpeedUnit::Knots,
        "K" => SpeedUnit::KilometresPerHour,
        "S" => SpeedUnit::MilesPerHour,
        _ => return None,
    };
    let from_deg = if angle.is_empty() { None } else { Some(decimal(angle)?) };
    Wind::checked(unit.speed(decimal(speed)?), from_deg)
}
