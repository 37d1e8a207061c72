//! The limit on connections. A newcomer is never turned away: it takes the seat of an older one of
//! its own class. So clients that stall or have died cannot shut the operator out, and nobody
//! without the link can unseat somebody who has it.

use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// It has not shown the link.
    Stranger,
    /// It asks for files or the state, or gives commands.
    Caller,
    /// It follows the events.
    Watcher,
    /// It follows a microphone.
    Listener,
}

impl Class {
    /// Together they leave the recorder half of the 256 files that macOS lets a process open.
    fn seats(self) -> usize {
        match self {
            Self::Stranger => 48,
            Self::Caller | Self::Watcher => 32,
            Self::Listener => 16,
        }
    }
}

/// One connection.
pub(super) struct Guest {
    peer: IpAddr,
    /// Told when it has lost its seat.
    pub unseated: Notify,
}

/// In the order in which they last asked for something.
#[derive(Default)]
pub(super) struct Seats(Mutex<Vec<(Class, Arc<Guest>)>>);

impl Seats {
    fn lock(&self) -> MutexGuard<'_, Vec<(Class, Arc<Guest>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn admit(&self, peer: IpAddr) -> Arc<Guest> {
        let guest = Arc::new(Guest { peer, unseated: Notify::new() });
        self.seat(&guest, Class::Stranger);
        guest
    }

    /// If the class is full, the device that has most of its seats loses its oldest.
    pub fn seat(&self, guest: &Arc<Guest>, class: Class) {
        self.leave(guest);
        let mut seats = self.lock();
        let alike = || seats.iter().enumerate().filter(|(_, seat)| seat.0 == class);
        let held_by = |peer| alike().filter(|(_, seat)| seat.1.peer == peer).count();
        if alike().count() >= class.seats()
            && let Some((place, _)) = alike().rev().max_by_key(|(_, seat)| held_by(seat.1.peer))
        {
            seats.remove(place).1.unseated.notify_one();
        }
        seats.push((class, guest.clone()));
    }

    pub fn leave(&self, guest: &Arc<Guest>) {
        self.lock().retain(|seat| !Arc::ptr_eq(&seat.1, guest));
    }

    pub fn has_streams(&self) -> bool {
        self.lock().iter().any(|seat| seat.0 == Class::Watcher)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_crowd_unseats_only_its_own() {
        let (seats, phone, crowd) =
            (Seats::default(), IpAddr::from([10, 0, 0, 2]), IpAddr::from([10, 0, 0, 3]));
        let (watching, connecting) = (seats.admit(phone), seats.admit(phone));
        seats.seat(&watching, Class::Watcher);
        let strangers: Vec<_> = (0..500).map(|_| seats.admit(crowd)).collect();
        (0..500).for_each(|_| seats.seat(&seats.admit(crowd), Class::Watcher));
        let is_unseated = |guest: &Guest| guest.unseated.notified().now_or_never().is_some();
        assert!(!is_unseated(&watching) && !is_unseated(&connecting) && !is_unseated(&strangers[499]));
        assert!(is_unseated(&strangers[0]));
        assert!(seats.lock().len() <= Class::Stranger.seats() + Class::Watcher.seats());
    }
}
