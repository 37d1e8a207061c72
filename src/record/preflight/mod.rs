//! Tries the whole rig for a few seconds, and says of each part whether a trip can rely on it.

mod host;
mod instruments;
mod microphones;
mod sound;

use std::fmt;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::Rig;
use super::rig::TICK;
use crate::control::Event;
use crate::device::host::Backlog;
use crate::profile::Profile;
use crate::units::Seconds;
pub use host::{nearest_folder, recordable_in};
use instruments::InstrumentTrial;
use sound::SoundTrial;

/// How an item fared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    /// It can be relied on.
    Pass,
    /// The operator should know, but the trip can go ahead.
    Warn,
    /// The trip would be spoilt.
    Fail,
}

/// One line of the preflight.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub grade: Grade,
    pub item: String,
    /// What was found and, unless it passed, what to do.
    pub message: String,
}

impl Grade {
    /// A finding of this grade.
    pub fn of(self, item: impl Into<String>, message: impl Into<String>) -> Finding {
        Finding { grade: self, item: item.into(), message: message.into() }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let grade = match self.grade {
            Grade::Pass => "pass",
            Grade::Warn => "WARN",
            Grade::Fail => "FAIL",
        };
        write!(f, "{grade}  {:<12}  {}", self.item, self.message)
    }
}

/// What a preflight found.
pub struct Preflight {
    /// One for each item.
    pub findings: Vec<Finding>,
    /// What devices said that still holds, for the trip that follows.
    pub standing: Vec<Event>,
}

/// Plays a burst, turns the head a little and back, and weighs the host against a trip of
/// `duration` into the folder `out`, which need not exist.
pub fn run(rig: &mut Rig, profile: &Profile, out: &Path, duration: Option<Seconds>) -> Result<Preflight> {
    // These may block, so they go before the part that must keep up with the devices.
    let of_the_host = host::findings(rig, profile, out, duration);
    let began = rig.host.now();
    let (mut sound, mut instruments) =
        (SoundTrial::new(profile, began), InstrumentTrial::new(profile, began));
    loop {
        let now = rig.host.now();
        // Both must be stepped, whichever is done first.
        if sound.step(rig, now) & instruments.step(rig, now) {
            break;
        }
        rig.host.wait(TICK, Backlog::default())?;
    }
    let mut findings = sound.findings(rig, instruments.median_speed());
    findings.extend(instruments.findings(rig.host.utc(), rig.host.now()));
    findings.extend(of_the_host);
    Ok(Preflight { findings, standing: sound.standing().chain(instruments.standing()).collect() })
}
