//! A running stream of sound, whichever way it was opened.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::device::SoundTrouble;
use crate::device::platform::{ADVICE, CardError, HardwareFormat};
use crate::units::Seconds;

/// Signs of life from a stream. Errors only set flags, since they can come in floods.
#[derive(Default)]
pub(super) struct Pulse {
    pub callbacks: AtomicU64,
    pub gone: AtomicBool,
    pub overrun: AtomicBool,
}

/// What is known of a stream once it runs.
#[derive(Clone)]
pub(super) struct Facts {
    pub id: String,
    pub hardware: Option<HardwareFormat>,
    pub slack: Seconds,
}

pub(super) struct Stream {
    /// The stream stops when this is dropped.
    pub _running: Box<dyn Send>,
    pub facts: Facts,
    pub pulse: Arc<Pulse>,
}

/// Why a sound device cannot be opened.
#[derive(Debug)]
pub enum OpenError {
    /// It is there, but would give other audio than the profile asks for.
    Unfit(SoundTrouble),
    Failed(anyhow::Error),
}

impl From<anyhow::Error> for OpenError {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

impl OpenError {
    pub(super) fn of(error: CardError, id: &str) -> Self {
        Self::Failed(anyhow::Error::msg(match error {
            CardError::Unfit(trouble) => return Self::Unfit(trouble),
            CardError::Busy => format!(
                "{id} is in use; close the other recorder, or switch the card off in the desktop's sound settings"
            ),
            CardError::Forbidden => format!("{id} may not be opened; {}", ADVICE.sound_access),
            CardError::Absent => format!("{id} is not there; plug it in and switch it on"),
            CardError::Other(cause) => format!(
                "cannot open {id} ({cause}); check that it is connected, or choose another from `windrig devices`"
            ),
        }))
    }
}
