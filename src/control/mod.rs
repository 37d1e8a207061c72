//! The controller: events in, actions out. It does no I/O and reads no clock.

mod alarm;
mod bursts;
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
pub use controller::{Controller, Phase, Setup};
pub use events::{Action, CardHearing, Command, Event, Heard, MicSound, Power};
pub use ledger::RaisedAlarm;
pub use resources::{LOW_BATTERY_PERCENT, recordable};
pub use speaker::listening_window;
