//! Puts all recordings of a scene on one timeline. `docs/align.md` explains the method.
//!
//! The folders are the steps, and each uses only those before it:
//!
//! 1. `recording` opens each recorder's audio and finds its bursts.
//! 2. `anchors` links it roughly to the reference.
//! 3. `delay` measures the delay between the two every half second.
//! 4. `drift` tells the smooth clock from its jumps, and makes the time map.
//! 5. `losses` charges each jump to the recorder that lost audio.
//! 6. `output` writes the result.
//!
//! `comparison` takes one recorder through steps 2 to 5, and `solution` takes all of them.

mod anchors;
mod clock_test;
mod comparison;
mod delay;
mod drift;
mod files;
mod losses;
mod output;
mod placement;
mod recording;
mod remarks;
mod sessions;
mod solution;

pub use anchors::Unplaced;
pub use clock_test::{ClockPair, ClockTest, ClockVerdict, OtherClock, Unrecorded};
pub use files::align_files;
pub use output::burst_trials::{BurstLevel, BurstTrials};
pub use output::shared_file::REMEDY as ONE_CLOCK_REMEDY;
pub use placement::Placement;
pub use remarks::{Remark, Silence};
pub(crate) use sessions::align_session;
