//! The controller: events in, actions out. It does no I/O and reads no clock.

mod bursts;
mod continuity;
mod controller;
mod events;
mod ledger;
pub mod motion;
mod resources;
mod sensors;
mod speaker;

pub use bursts::{BurstSummary, Reception};
pub use controller::{Controller, Phase, Setup};
pub use events::{Action, CardHearing, Command, Event, Heard, MicSound, Power};
pub use ledger::Alarm;
pub use resources::{LOW_BATTERY_PERCENT, recordable};
pub use speaker::listening_window;
