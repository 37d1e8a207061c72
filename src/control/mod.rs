//! The controller: events in, actions out. It does no I/O and reads no clock.

mod alarm;
mod bursts;
mod command;
mod continuity;
mod controller;
mod events;
mod ledger;
pub mod motion;
mod resources;
pub mod roles;
mod sensors;
mod speaker;

pub use alarm::{Alarm, Part, Symptom};
pub use bursts::{BurstSummary, Reception};
pub use command::{Command, MAX_LOOK_BACK, MAX_NOTE_LETTERS, REACTION, Refusal, check_note};
pub use controller::{Controller, Phase, Setup};
pub use events::{Action, CardHearing, Event, Heard, MicSound, Power};
pub use ledger::RaisedAlarm;
pub use resources::{LOW_BATTERY_PERCENT, recordable};
pub use speaker::listening_window;
