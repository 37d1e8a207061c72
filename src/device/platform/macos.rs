//! macOS, with Core Audio.

use super::Advice;
use crate::units::Frames;

/// What to tell the user on this system.
pub const ADVICE: Advice = Advice {
    exact_format: "set the card to the profile's rate and to 24 bits in Audio MIDI Setup",
    sound_access: "allow this terminal to use the microphone, in System Settings under Privacy & Security",
    port_access: "close any other program that has the port open",
};

/// How long a cpal stream can be left alone, if it was `asked` for a size and reports its `period`.
pub fn slack(_asked: Frames, period: Frames) -> Frames {
    period
}
