//! Linux, with ALSA and systemd.

mod card;
mod sleep;

use rustix::time::{ClockId, clock_gettime};

pub use card::{DirectCard, lasting_id};
pub use sleep::SleepLock;

use super::Advice;
use crate::units::{Frames, HostTime, Seconds};

/// What to tell the user on this system.
pub const ADVICE: Advice = Advice {
    exact_format: "prefer the card's `plughw` id from `windrig devices`, if it has one",
    sound_access: "add this user to the group `audio`",
    port_access: "join the port's group (`sudo adduser $USER dialout`) and log in again",
};
/// A sound server does not say how many inputs its card has.
pub const OPENS_ALL_INPUTS: bool = false;
/// A folder of links named for each serial adapter's maker and number, which outlast replugging.
pub const STABLE_PORT_NAMES: Option<&str> = Some("/dev/serial/by-id");

fn read_clock(clock: ClockId) -> f64 {
    let time = clock_gettime(clock);
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

/// Host time, which unlike `Instant` runs on while the host sleeps.
pub fn time() -> HostTime {
    HostTime(read_clock(ClockId::Boottime))
}

/// How much of host time has been spent suspended.
pub fn asleep() -> Seconds {
    // In this order a delay between the two readings cannot pass for sleep.
    Seconds(read_clock(ClockId::Boottime) - read_clock(ClockId::Monotonic))
}

/// How long a cpal stream can be left alone, if it was `asked` for a size and reports its `period`.
pub fn slack(_asked: Frames, period: Frames) -> Frames {
    period
}
