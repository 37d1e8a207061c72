//! Ctrl-C and SIGTERM end a trip cleanly, and a closed terminal does not end it at all.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use crate::cli::interrupt;
use windrig::device::platform::catch_end_requests;

/// Where a request to end goes.
enum Route {
    Uncaught,
    /// There is no trip, so it ends the process as it would have. Catching cannot be undone.
    Exit,
    Forwarded {
        to: Box<dyn Fn() + Send>,
        has_come: bool,
    },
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
        Route::Forwarded { to, has_come } => {
            *has_come = true;
            to();
        }
    }
}

/// While this lives, signals do not end the process.
pub(super) struct Forwarding(());

impl Forwarding {
    pub fn to(take: impl Fn() + Send + 'static) -> Self {
        *route() = Route::Forwarded { to: Box::new(take), has_come: false };
        Self(())
    }

    pub fn has_come(&self) -> bool {
        matches!(*route(), Route::Forwarded { has_come: true, .. })
    }
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        *route() = Route::Exit;
    }
}
