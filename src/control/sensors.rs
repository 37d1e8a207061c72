//! Notices when the anemometer or the GNSS receiver falls silent.

use super::ledger::Ledger;
use super::{Part, Symptom};
use crate::device::Trouble;
use crate::session::{Event, FaultKind};
use crate::units::{HostTime, Seconds};
use crate::wind::{MAX_READING_GAP, Wind};

/// The rig does not travel, so more fixes would only fill the journal.
const FIX_EVERY: Seconds = Seconds(60.0);

pub(super) struct WindWatch {
    valid_at: HostTime,
    trouble: Option<Trouble>,
    pub latest: Option<Wind>,
}

impl WindWatch {
    pub fn new(started: HostTime) -> Self {
        Self { valid_at: started, trouble: None, latest: None }
    }

    pub fn reading(&mut self, time: HostTime, wind: Option<Wind>, ledger: &mut Ledger) {
        self.latest = wind;
        if wind.is_some() {
            (self.valid_at, self.trouble) = (time, None);
            ledger.clear(time, FaultKind::AnemometerLost, &Part::RIG);
        } else {
            self.trouble = Some(Trouble::InvalidReadings);
        }
    }

    pub fn trouble(&mut self, trouble: Trouble) {
        self.trouble = Some(trouble);
    }

    pub fn tick(&mut self, now: HostTime, ledger: &mut Ledger) {
        if now - self.valid_at > MAX_READING_GAP {
            self.latest = None;
            ledger.raise(self.valid_at, Part::RIG, Symptom::NoWind { why: self.trouble.clone() });
        }
    }
}

#[derive(Default)]
pub(super) struct FixWatch {
    journaled_at: Option<HostTime>,
}

impl FixWatch {
    pub fn fix(&mut self, time: HostTime, position: Event, ledger: &mut Ledger) {
        ledger.clear(time, FaultKind::GnssLost, &Part::RIG);
        if self.journaled_at.is_none_or(|last| time - last >= FIX_EVERY) {
            self.journaled_at = Some(time);
            ledger.log(time, position);
        }
    }
}
