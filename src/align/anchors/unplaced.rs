//! Why a recording could not be placed on the reference.

use crate::units::{Ppm, Seconds};

/// Clocks that differ by more are not two crystals, nor film's pull-down, but a wrong sample rate.
pub const FASTEST: Ppm = Ppm(2000.0);

/// Each message ends with its remedy.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unplaced {
    #[error(
        "no stretch of the same sound was found in both; check that they are of one scene and overlap by several seconds"
    )]
    Unrelated,
    #[error(
        "they have a single sound in common, and any bang fits any other; \
         record a scene with several, such as a few claps at uneven intervals"
    )]
    OneSound,
    #[error(
        "they hold the same sound, but its clock's rate is {:+.0} ppm ({:+.2} %) from the reference's, and rates \
         are followed only up to {} ppm apart; unless it has lost much audio, correct the sample rate that its \
         file states, or undo its change of speed, as with `sox IN OUT speed {:.4}`",
        .0.0, .0.0 / 1e4, FASTEST.0, .0.ratio()
    )]
    RateTooFar(Ppm),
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

impl Unplaced {
    /// With other times for those at which the recording might start.
    pub(super) fn with_starts(self, start: impl Fn(Seconds) -> Seconds) -> Self {
        match self {
            Self::Ambiguous(one, another) => Self::Ambiguous(start(one), start(another)),
            cause => cause,
        }
    }

    /// With the rate of the one recording against the other's turned round.
    pub(super) fn with_pace_inverted(self) -> Self {
        match self {
            Self::RateTooFar(drift) => Self::RateTooFar(Ppm::from_ratio(drift.ratio().recip())),
            cause => cause,
        }
    }
}
