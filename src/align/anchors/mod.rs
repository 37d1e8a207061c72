//! The first rough links between two recordings, from their bursts or else from their sound.

mod from_bursts;
mod from_onsets;
mod from_sound;
mod onset_search;
mod pairing;
mod unplaced;

pub use from_bursts::{burst_anchors, trip_mismatch};
pub use from_sound::{Ties, tie_by_sound};
pub use pairing::{Comparer, Pairing};
pub use unplaced::Unplaced;
