//! Ctrl-C and SIGTERM leave no draft behind.

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// From now on those signals [`end`] the process.
pub(super) fn watch() -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    std::thread::Builder::new().name("interrupt".into()).spawn(move || signals.forever().for_each(end))?;
    Ok(())
}

/// Removes the drafts and dies by `signal`, which tells a shell to stop its loop too.
pub(super) fn end(signal: i32) {
    windrig::store::discard_drafts();
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    std::process::exit(128 + signal)
}
