//! A sensor that sends Gill's polar frames.

use super::AnemometerReport;
use super::talker::OneTalker;
use crate::device::serial::Protocol;
use crate::profile;
use crate::wind::message::Message;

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
        self.0.filter(Message::gill(line)?)
    }
}
