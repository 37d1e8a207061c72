//! A sensor that sends NMEA 0183 MWV sentences.

use std::time::Duration;

use super::talker::OneTalker;
use super::{AnemometerReport, poll_interval};
use crate::device::serial::Protocol;
use crate::profile;
use crate::wind::message::Message;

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
        self.talker.filter(Message::mwv(line, self.require_checksum)?)
    }

    fn poll_interval(&self) -> Option<Duration> {
        self.poll_interval
    }

    fn poll(&mut self) -> String {
        self.poll.clone()
    }
}
