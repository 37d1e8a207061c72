//! Puts all recordings of a scene on one timeline. `docs/align.md` explains the method.
//!
//! Each clock is a `tape`. Its bursts are found (`survey`), or failing that `probes` of its sound,
//! which give anchors on the reference. From those the `tracker` measures the delay every half
//! second; the `fit` tells the smooth clock from its jumps; the jumps become `losses` on one tape
//! or the other; and what is left is the `time_map` that `render` follows.

mod clock;
mod clock_test;
mod destination;
mod dropouts;
mod files;
mod findings;
mod fit;
mod follow;
mod health;
mod host;
mod junction;
mod lapses;
mod logs;
mod losses;
mod mask;
mod pairing;
mod parting;
mod probes;
mod render;
mod sessions;
mod solution;
mod speaker;
mod splice;
mod strays;
mod summary;
mod survey;
mod tape;
mod ties;
mod time_map;
mod tracker;

pub use clock_test::{ClockPair, ClockTest, ClockVerdict, OtherClock};
pub use files::align_files;
pub use sessions::{align_session, ensure_aligned};
pub use summary::Summary;

/// Sets up `progress` for so many passes over the length of the reference.
fn begin(progress: &dyn crate::progress::Progress, reference: &clock::Clock, passes: usize) {
    progress.begin(((reference.tape.length().0 * 1e3) as u64 * passes as u64).max(1));
    progress.stage("measuring");
}
