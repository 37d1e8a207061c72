//! The controller: events in, actions out. It does no I/O and reads no clock.

pub mod motion;
