//! The first rough links between two recordings, from their bursts or else from their sound.

mod from_bursts;
mod from_sound;
mod pairing;
mod unplaced;

pub use from_bursts::{burst_anchors, trip_mismatch};
pub use from_sound::sound_anchors;
pub use pairing::{Comparer, Pairing};
pub use unplaced::Unplaced;
