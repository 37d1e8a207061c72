//! Windows, with WASAPI in its shared mode.

mod console;

use std::os::windows::process::CommandExt;
use std::process::Command;

use anyhow::Result;
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};

pub use console::{Keyboard, is_in_foreground};

use super::Advice;
use crate::units::Frames;

/// A console of its own that is never shown.
const CREATE_NO_WINDOW: u32 = 0x0800_0000;
/// The exit status of a program that Ctrl-C has ended.
const STATUS_CONTROL_C_EXIT: i32 = 0xC000_013A_u32.cast_signed();

/// What to tell the user on this system.
pub const ADVICE: Advice = Advice {
    exact_format: "set the card to the profile's rate and to 24 bits in the Sound settings, with its enhancements off",
    sound_access: "let desktop apps use the microphone, in the Privacy settings",
    port_access: "close any other program that has the port open",
};

/// How long a cpal stream can be left alone, if it was `asked` for a size and reports its `period`.
pub fn slack(asked: Frames, period: Frames) -> Frames {
    // The size that is asked for is that of the whole buffer, and the period is the system's own.
    Frames(asked.0.saturating_sub(period.0))
}

/// Puts a child out of reach of the console's Ctrl-C and closing.
pub fn detach(command: &mut Command) -> &mut Command {
    command.creation_flags(CREATE_NO_WINDOW)
}

/// From now on, Ctrl-C and the system's request to end call `end`, with the exit status that they
/// would have given. So does a console that closes, which leaves its programs a few seconds.
pub fn catch_end_requests(end: impl Fn(i32) + Send + 'static) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let (mut interrupt, mut broken, mut closed, mut shutdown) = runtime
        .block_on(async { anyhow::Ok((ctrl_c()?, ctrl_break()?, ctrl_close()?, ctrl_shutdown()?)) })?;
    let serve = move || {
        runtime.block_on(async {
            loop {
                tokio::select! {
                    _ = interrupt.recv() => {}
                    _ = broken.recv() => {}
                    _ = closed.recv() => {}
                    _ = shutdown.recv() => {}
                }
                end(STATUS_CONTROL_C_EXIT);
            }
        })
    };
    std::thread::Builder::new().name("signals".into()).spawn(serve)?;
    Ok(())
}

/// The same as [`catch_end_requests`], since no program outlives its console.
pub fn catch_interrupts(end: fn(i32)) -> Result<()> {
    catch_end_requests(end)
}

/// Ends the process as the request that was caught would have.
pub fn die_by(status: i32) -> ! {
    std::process::exit(status)
}
