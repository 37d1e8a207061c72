//! Linux, with ALSA and systemd.

mod card;
mod sleep;
mod terminal;

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::Result;
use rustix::time::{ClockId, clock_gettime};
use tokio::signal::unix::{SignalKind, signal};

pub use card::{DirectCard, lasting_id};
pub use sleep::SleepLock;
pub use terminal::{Keyboard, is_in_foreground};

use crate::units::{HostTime, Seconds};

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

/// Puts a child out of reach of the terminal's Ctrl-C and hang-up.
pub fn detach(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// From now on, Ctrl-C and the system's request to end call `end`, with the number of their
/// signal. A terminal that closes does nothing.
pub fn catch_end_requests(end: impl Fn(i32) + Send + 'static) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let [interrupt, terminate, hangup] = runtime.block_on(async {
        [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal)
    });
    let (mut interrupt, mut terminate, mut hangup) = (interrupt?, terminate?, hangup?);
    let serve = move || {
        runtime.block_on(async {
            loop {
                tokio::select! {
                    _ = interrupt.recv() => end(SignalKind::interrupt().as_raw_value()),
                    _ = terminate.recv() => end(SignalKind::terminate().as_raw_value()),
                    _ = hangup.recv() => {}
                }
            }
        })
    };
    std::thread::Builder::new().name("signals".into()).spawn(serve)?;
    Ok(())
}
