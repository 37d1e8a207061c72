//! How many processors may go through a session's pieces at once.

use anyhow::Result;

use crate::assess::Timeline;

/// A worker's memory for each microphone of a prototype, and what all workers may have together.
const MIB_PER_MIC: usize = 4;
const WORKERS_MIB: usize = 96;

/// Workers free and ask for megabytes with each piece. The GNU allocator hands those back to the
/// system, which costs a quarter of the time, until it has once seen a larger block freed (mallopt(3)).
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(24 << 20)));
}

/// Does `work` with as many workers as the session's widest prototype leaves memory for.
pub(super) fn within_memory<T: Send>(
    timeline: &Timeline,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    keep_freed_memory();
    let widest = timeline.session.profile.prototypes.iter().map(|own| own.channels.len()).max().unwrap_or(1);
    let workers = (WORKERS_MIB / (MIB_PER_MIC * widest)).clamp(1, rayon::current_num_threads());
    rayon::ThreadPoolBuilder::new().num_threads(workers).build()?.install(work)
}
