//! Ctrl-C and SIGTERM leave no draft behind.

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};

/// From now on those signals remove this process's drafts, and then end it.
pub(super) fn watch() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let kinds = [SignalKind::interrupt(), SignalKind::terminate()];
    let [interrupt, terminate] = runtime.block_on(async { kinds.map(signal) });
    let (mut interrupt, mut terminate) = (interrupt?, terminate?);
    let serve = async move {
        let kind = tokio::select! {
            _ = interrupt.recv() => kinds[0],
            _ = terminate.recv() => kinds[1],
        };
        windrig::store::discard_drafts();
        std::process::exit(128 + kind.as_raw_value())
    };
    std::thread::Builder::new().name("interrupt".into()).spawn(move || runtime.block_on(serve))?;
    Ok(())
}
