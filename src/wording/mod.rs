//! The one place where what went wrong is put into words.

#[cfg(feature = "field")]
mod alarms;
mod digest;
mod findings;
mod json;
mod verdicts;

use std::fmt;

#[cfg(feature = "field")]
pub use alarms::{alarm, alarm_of_mics, sound_trouble, trouble};
pub use digest::{Alike, lines, pressing};
pub use findings::{fault_title, meaning};

/// What happened, and what to do about it. Neither ends with a full stop.
#[derive(Clone, Debug, PartialEq)]
pub struct Phrase {
    pub what: String,
    /// None if there is nothing to do.
    pub remedy: Option<String>,
}

impl fmt::Display for Phrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.what)?;
        self.remedy.iter().try_for_each(|remedy| write!(f, "; {remedy}"))
    }
}
