//! Ctrl-C and SIGTERM leave no draft behind.

use anyhow::Result;
use windrig::device::platform::{catch_interrupts, die_by};

/// From now on those signals [`end`] the process.
pub(super) fn watch() -> Result<()> {
    catch_interrupts(end)
}

/// Removes the drafts and dies by `signal`, which tells a shell to stop its loop too.
pub(super) fn end(signal: i32) {
    windrig::store::discard_drafts();
    die_by(signal)
}
