//! All that the field side does differently on each operating system.
//!
//! Each system takes the same names from two of the modules. Sound goes through cpal unless
//! [`DirectCard::open`] takes the device. How files and folders differ is in [`crate::system`].

#[cfg(not(target_os = "linux"))]
mod indirect;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "macos")]
pub use {indirect::*, macos::*, unix::*};
#[cfg(windows)]
pub use {indirect::*, windows::*};
#[cfg(target_os = "linux")]
pub use {linux::*, unix::*};

use super::SoundTrouble;
use crate::units::{HostTime, SampleRate};

/// Remedies that name a system's own settings.
pub struct Advice {
    /// For audio that the system may be converting.
    pub exact_format: &'static str,
    /// For a card that may not be opened.
    pub sound_access: &'static str,
    /// For a serial port that may not be opened.
    pub port_access: &'static str,
}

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
    /// No timer puts the host to sleep, but closing the lid may.
    TimerOnly,
}
