//! Tries the whole rig for a few seconds, and says of each part whether a trip can rely on it.

mod host;
mod instruments;
mod microphones;
mod sound;

use std::fmt;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::rig::{Rig, TICK};
use crate::control::Event;
use crate::device::host::Backlog;
use crate::profile::Profile;
use crate::store::printable;
use crate::units::Seconds;
pub(super) use host::{nearest_folder, recordable_in};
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
pub struct Item {
    pub grade: Grade,
    #[serde(rename = "item")]
    pub name: String,
    /// What was found and, unless it passed, what to do.
    pub message: String,
}

impl Grade {
    /// An item of this grade.
    pub fn of(self, name: impl Into<String>, message: impl Into<String>) -> Item {
        Item { grade: self, name: name.into(), message: message.into() }
    }
}

impl Item {
    /// Without its grade, and on one line, though its message may list commands one below the other.
    pub fn on_one_line(&self) -> String {
        let lines: Vec<_> = self.message.lines().map(str::trim).collect();
        printable(&format!("{}: {}", self.name, lines.join("  ")))
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let grade = match self.grade {
            Grade::Pass => "pass",
            Grade::Warn => "WARN",
            Grade::Fail => "FAIL",
        };
        write!(f, "{grade}  {:<12}  {}", self.name, self.message)
    }
}

/// What a trip is for, and so what it would be a pity to lack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Wind,
    /// Only to compare the cards' clocks.
    Clocks,
}

/// What a preflight found.
pub(super) struct Preflight {
    pub items: Vec<Item>,
    /// What devices said that still holds, for the trip that follows.
    pub standing: Vec<Event>,
    /// For each card, whether its audio is what it claims to be.
    pub sound_cards: Vec<bool>,
}

/// Plays a burst, turns the head a little and back, and weighs the host against a trip of
/// `duration` into the folder `out`, which need not exist.
pub(super) fn run(
    rig: &mut Rig,
    profile: &Profile,
    out: &Path,
    duration: Option<Seconds>,
    purpose: Purpose,
) -> Result<Preflight> {
    // These may block, so they go before the part that must keep up with the devices.
    let of_the_host = host::items(rig, profile, out, duration);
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
    let (mut items, sound_cards) = sound.items(rig, instruments.median_speed(), purpose);
    if purpose == Purpose::Wind {
        items.extend(instruments.items(rig.host.utc(), rig.host.now()));
    }
    items.extend(of_the_host);
    Ok(Preflight { items, sound_cards, standing: sound.standing().chain(instruments.standing()).collect() })
}
