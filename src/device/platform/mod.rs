//! All that the field side does differently on each operating system.
//!
//! Another system needs a folder beside `linux` with the same names. Sound goes through cpal unless
//! [`DirectCard::open`] takes the device.

#[cfg(target_os = "linux")]
mod linux;

#[cfg(target_os = "linux")]
pub use linux::*;

use super::SoundTrouble;
use crate::units::{HostTime, SampleRate};

/// The format that a card's own driver delivers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HardwareFormat {
    pub rate: SampleRate,
    pub channels: u16,
    /// In a sample.
    pub bits: u16,
    pub float: bool,
}

/// Why a card cannot be opened.
#[derive(Debug)]
pub enum CardError {
    Busy,
    Forbidden,
    Absent,
    Unfit(SoundTrouble),
    /// In the system's own words.
    Other(String),
}

/// What came of waiting on a [`DirectCard`].
pub enum CardReading<'a> {
    /// Whole frames of left-justified integers or the bits of floats, and when the first was captured.
    Audio(&'a [i32], HostTime),
    NothingYet,
    /// Audio was lost, and capture has begun again.
    Overrun,
    Gone,
}

/// How well the host is kept awake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wakefulness {
    Assured,
    /// Closing the lid does nothing, but a desktop's own timer may still put the host to sleep.
    LidOnly,
}
