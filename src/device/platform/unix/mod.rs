//! What Linux and macOS share: signals, process groups and terminals.

mod terminal;

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tokio::signal::unix::{SignalKind, signal};

pub use terminal::{Keyboard, is_in_foreground};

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

/// As [`catch_end_requests`], but a terminal that closes still ends the process.
pub fn catch_interrupts(end: fn(i32)) -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    std::thread::Builder::new().name("interrupt".into()).spawn(move || signals.forever().for_each(end))?;
    Ok(())
}

/// Ends the process as `signal` would have, had it not been caught.
pub fn die_by(signal: i32) -> ! {
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    std::process::exit(128 + signal)
}
