//! The bounded queue from a driver's thread to the event loop.

use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};

use crate::device::{HostClock, Trouble};
use crate::units::HostTime;

/// A quarter of an hour of readings at 4 Hz.
const CAPACITY: usize = 4096;

/// A queue whose reports are stamped by `clock`.
pub fn report_queue<R>(clock: HostClock) -> (Reporter<R>, Reports<R>) {
    let (sender, receiver) = sync_channel(CAPACITY);
    (Reporter { sender, clock, complaint: None, dropped: 0 }, Reports { receiver, early: None })
}

/// The driver's end, which never waits.
pub struct Reporter<R> {
    sender: SyncSender<(HostTime, R)>,
    clock: HostClock,
    complaint: Option<Trouble>,
    dropped: u64,
}

impl<R: From<Trouble>> Reporter<R> {
    /// Reports something that has just arrived.
    pub fn send(&mut self, report: R) {
        self.complaint = None;
        if self.dropped > 0 {
            let trouble = Trouble::Backlog { dropped: self.dropped };
            if self.sender.try_send(((self.clock)(), trouble.into())).is_ok() {
                self.dropped = 0;
            }
        }
        if let Err(TrySendError::Full(_)) = self.sender.try_send(((self.clock)(), report)) {
            self.dropped += 1;
        }
    }

    /// Says what is wrong, unless that was the last thing said.
    pub fn complain(&mut self, trouble: Trouble) {
        if self.complaint.as_ref() != Some(&trouble) {
            self.send(trouble.clone().into());
            self.complaint = Some(trouble);
        }
    }
}

/// The event loop's end.
pub struct Reports<R> {
    receiver: Receiver<(HostTime, R)>,
    /// One that arrived after the time that was asked for.
    early: Option<(HostTime, R)>,
}

impl<R> Reports<R> {
    /// The next report up to `now`.
    pub fn next(&mut self, now: HostTime) -> Option<(HostTime, R)> {
        self.early = self.early.take().or_else(|| self.receiver.try_recv().ok());
        self.early.take_if(|(time, _)| *time <= now)
    }
}
