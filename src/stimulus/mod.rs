//! What the speaker plays: a looped programme with numbered sync bursts, and how to find those again.

mod burst;
mod find;
mod generated;
mod phases;
mod playback;
mod programme;

pub use burst::{
    BURST_BAND_HZ, BURST_FRAMES, BURST_LENGTH, BURST_VERSION, BurstNumber, PILOT_FRAMES, Schedule,
};
pub use find::{Arrival, BurstFinder, Hearing, Pattern, Placement, TagSample, Template};
pub use playback::{Cue, Player};
pub use programme::Programme;
