//! Why a recording could not be placed on the reference.

use crate::units::Seconds;

/// Each message ends with its remedy.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unplaced {
    #[error(
        "no stretch of the same sound was found in both; check that they are of one scene and overlap by several seconds"
    )]
    Unrelated,
    #[error(
        "the sound repeats, so it fits equally well at {:.3} s and at {:.3} s; if `windrig stimulus` was playing, \
         `windrig import` the recordings with its `--seed`, so that its bursts tell the repeats apart; \
         otherwise record some sound that does not repeat",
        .0.0, .1.0
    )]
    Ambiguous(Seconds, Seconds),
    #[error(
        "the sound repeats, so it fits equally well at {:.3} s and at {:.3} s, and the two heard no burst in common; \
         check that `--seed` is the one that was played, and that both recorders can hear the bursts",
        .0.0, .1.0
    )]
    AmbiguousWithoutBursts(Seconds, Seconds),
    #[error(
        "its bursts are of another seed than the session's, so it is a take of another trip; \
         import the takes of one trip into a new session, with the `--seed` that was played"
    )]
    OfAnotherTrip,
    #[error(
        "the reference's bursts are of another seed than the session's, so the reference is a take of another trip; \
         import the takes of one trip into a new session, with the `--seed` that was played"
    )]
    ReferenceOfAnotherTrip,
}
