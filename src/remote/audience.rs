//! Who is still owed the verdict. A phone may be asleep in a pocket when the trip ends.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const MAX_PAGES: usize = 64;
/// A program that asked for the state this lately is expected to ask again.
const POLLING: Duration = Duration::from_secs(3);

#[derive(Default)]
struct Readers {
    /// By the number that each browser has drawn for itself: whether it has shown the verdict.
    pages: HashMap<u64, bool>,
    polled_in_vain: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Audience(Mutex<Readers>);

impl Audience {
    fn lock(&self) -> MutexGuard<'_, Readers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn page_opened(&self, page: u64) {
        let pages = &mut self.lock().pages;
        if pages.len() < MAX_PAGES {
            pages.insert(page, false);
        }
    }

    /// It has shown the verdict, or has been closed.
    pub fn page_done(&self, page: u64) {
        self.lock().pages.entry(page).and_modify(|is_done| *is_done = true);
    }

    pub fn polled(&self, got_verdict: bool) {
        self.lock().polled_in_vain = (!got_verdict).then(Instant::now);
    }

    pub fn has_had_pages(&self) -> bool {
        !self.lock().pages.is_empty()
    }

    pub fn pages_waiting(&self) -> usize {
        self.lock().pages.values().filter(|is_done| !**is_done).count()
    }

    pub fn is_polling(&self) -> bool {
        self.lock().polled_in_vain.is_some_and(|time| time.elapsed() < POLLING)
    }
}
