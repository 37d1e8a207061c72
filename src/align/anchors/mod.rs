//! The first rough links between two recordings, from their bursts or else from their sound.

mod from_bursts;
mod from_sound;
mod pairing;

pub use from_bursts::burst_anchors;
pub use from_sound::{Unplaced, sound_anchors};
pub use pairing::{Comparer, Pairing};
