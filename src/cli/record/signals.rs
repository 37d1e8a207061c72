//! Ctrl-C and SIGTERM end a trip cleanly, and a closed terminal does not end it at all.

use std::sync::mpsc::Sender;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use crate::cli::interrupt;
use windrig::control::Command;
use windrig::device::platform::catch_end_requests;

/// Where a request to end goes.
enum Route {
    Uncaught,
    /// There is no trip, so it ends the process as it would have. Catching cannot be undone.
    Exit,
    /// The session is being made, which must not be broken off.
    Held {
        asked: bool,
    },
    Trip(Sender<Command>),
}

fn route() -> MutexGuard<'static, Route> {
    static ROUTE: Mutex<Route> = Mutex::new(Route::Uncaught);
    ROUTE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn listen() -> Result<()> {
    let mut route = route();
    if let Route::Uncaught = *route {
        catch_end_requests(end)?;
        *route = Route::Exit;
    }
    Ok(())
}

fn end(signal: i32) {
    match &mut *route() {
        Route::Uncaught | Route::Exit => interrupt::end(signal),
        Route::Held { asked } => *asked = true,
        // A trip that no longer listens is taking its checksums, and is left to finish.
        Route::Trip(trip) => drop(trip.send(Command::End)),
    }
}

/// While this lives, signals are kept for a trip, or go to it.
pub(super) struct Forwarding(());

impl Forwarding {
    pub fn hold() -> Self {
        *route() = Route::Held { asked: false };
        Self(())
    }

    pub fn to(&self, trip: Sender<Command>) {
        if let Route::Held { asked: true } = std::mem::replace(&mut *route(), Route::Trip(trip.clone())) {
            drop(trip.send(Command::End));
        }
    }
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        *route() = Route::Exit;
    }
}
