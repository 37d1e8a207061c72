//! Notices when the anemometer or the GNSS receiver falls silent.

use super::ledger::Ledger;
use crate::session::{Event, FaultKind};
use crate::units::{HostTime, Seconds};
use crate::wind::{MAX_READING_GAP, Wind};

/// The rig does not travel, so more fixes would only fill the journal.
const FIX_EVERY: Seconds = Seconds(60.0);

pub(super) struct WindWatch {
    valid_at: HostTime,
    trouble: Option<String>,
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
            ledger.clear(time, FaultKind::AnemometerLost, None);
        } else {
            self.trouble = Some("its readings are invalid; clear its paths of water, ice and dirt".into());
        }
    }

    pub fn trouble(&mut self, message: String) {
        self.trouble = Some(message);
    }

    pub fn tick(&mut self, now: HostTime, ledger: &mut Ledger) {
        if now - self.valid_at > MAX_READING_GAP {
            self.latest = None;
            let cause = self.trouble.as_deref().unwrap_or("it is silent; check its power and cable");
            ledger.raise(
                self.valid_at,
                FaultKind::AnemometerLost,
                None,
                format!("no wind from the anemometer: {cause}"),
            );
        }
    }
}

#[derive(Default)]
pub(super) struct FixWatch {
    journaled_at: Option<HostTime>,
}

impl FixWatch {
    pub fn fix(&mut self, time: HostTime, position: Event, ledger: &mut Ledger) {
        ledger.clear(time, FaultKind::GnssLost, None);
        if self.journaled_at.is_none_or(|last| time - last >= FIX_EVERY) {
            self.journaled_at = Some(time);
            ledger.log(time, position);
        }
    }
}
