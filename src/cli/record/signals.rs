//! Ctrl-C and SIGTERM end a trip cleanly, and a closed terminal does not end it at all.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};

use windrig::control::Command;

static LISTENING: AtomicBool = AtomicBool::new(false);
static TRIP: Mutex<Option<Sender<Command>>> = Mutex::new(None);

/// Takes over the signals. That cannot be undone, so outside a trip this ends the process as the
/// signal would have.
pub(super) fn listen() -> Result<()> {
    if LISTENING.swap(true, Ordering::Relaxed) {
        return Ok(());
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let [interrupt, terminate, hangup] = runtime.block_on(async {
        [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal)
    });
    let (mut interrupt, mut terminate, mut hangup) = (interrupt?, terminate?, hangup?);
    let serve = async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => end(SignalKind::interrupt()),
                _ = terminate.recv() => end(SignalKind::terminate()),
                _ = hangup.recv() => {}
            }
        }
    };
    std::thread::Builder::new().name("signals".into()).spawn(move || runtime.block_on(serve))?;
    Ok(())
}

fn end(signal: SignalKind) {
    match TRIP.lock().ok().and_then(|trip| trip.clone()) {
        // A trip that no longer listens is taking its checksums, and is left to finish.
        Some(trip) => drop(trip.send(Command::End)),
        None => std::process::exit(128 + signal.as_raw_value()),
    }
}

/// While this lives, signals go to a trip.
pub(super) struct Forwarding(());

pub(super) fn forward_to(trip: Sender<Command>) -> Forwarding {
    set_trip(Some(trip));
    Forwarding(())
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        set_trip(None);
    }
}

fn set_trip(trip: Option<Sender<Command>>) {
    if let Ok(mut slot) = TRIP.lock() {
        *slot = trip;
    }
}
