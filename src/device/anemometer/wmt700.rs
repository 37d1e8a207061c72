//! Vaisala WMT700 native messages 21, 23, 24 and 25, which all begin `$<speed>,<direction>`.

use std::time::Duration;

use super::{AnemometerReport, poll_interval};
use crate::device::serial::Protocol;
use crate::profile;
use crate::units::SpeedUnit;
use crate::wind::Wind;
use crate::wind::message::{decimal, has_checksum, text_after};

pub struct Wmt700 {
    unit: SpeedUnit,
    address: String,
    poll_interval: Option<Duration>,
    answered: bool,
    /// A message that is cut short can look like 21 or 23, which have no checksum. So those are
    /// believed only from a sensor that was not asked for one and has never sent one.
    require_checksum: bool,
}

impl Wmt700 {
    pub fn new(settings: &profile::Anemometer) -> Self {
        let poll_interval = poll_interval(settings);
        Self {
            unit: settings.unit.unwrap_or(SpeedUnit::MetresPerSecond),
            address: settings.address().to_owned(),
            poll_interval,
            answered: false,
            require_checksum: poll_interval.is_some(),
        }
    }
}

impl Protocol for Wmt700 {
    type Report = AnemometerReport;

    fn expected(&self) -> &'static str {
        match self.poll_interval {
            Some(_) => "WMT700 message 25 when polled",
            None => "WMT700 message 21, 23, 24 or 25 by itself (`autoSend`)",
        }
    }

    fn decode(&mut self, line: &[u8]) -> Option<AnemometerReport> {
        let message = parse(line)?;
        // Only message 22, which has the shape of 21 but holds x and y, can be negative.
        self.require_checksum |= message.checked || message.speed < 0.0 || message.from_deg < 0.0;
        if self.require_checksum && !message.checked {
            return None;
        }
        self.answered = true;
        // The status is only kept: the sensor marks a failed measurement by 999, not by a status bit.
        let wind = Wind::checked(self.unit.speed(message.speed), Some(message.from_deg));
        Some(AnemometerReport::Reading { wind, status: message.status })
    }

    fn poll_interval(&self) -> Option<Duration> {
        self.poll_interval
    }

    fn poll(&mut self) -> String {
        // A sleeping sensor loses the byte that wakes it.
        let wake = if std::mem::take(&mut self.answered) { "" } else { " " };
        format!("{wake}${}POLL,25\r\n", self.address)
    }
}

struct Message {
    /// In the sensor's unit.
    speed: f64,
    from_deg: f64,
    status: Option<u32>,
    checked: bool,
}

fn parse(line: &[u8]) -> Option<Message> {
    let text = text_after(b'$', line)?;
    let fields: Vec<&str> = text.split(',').collect();
    let (values, checked) = match fields.len() {
        2 | 9 => (&fields[..], false),
        7 | 10 => {
            // Unlike NMEA's, this checksum takes in the `$` and the last comma.
            let (summed, checksum) = text.rsplit_once(',')?;
            has_checksum(&format!("${summed},"), checksum).then_some((&fields[..fields.len() - 1], true))?
        }
        _ => return None,
    };
    Some(Message {
        speed: decimal(values[0])?,
        from_deg: decimal(values[1])?,
        status: values[2..].last().and_then(|status| status.trim().parse().ok()),
        checked,
    })
}
