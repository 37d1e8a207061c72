//! The sums that a survey leaves, from which designs and comparisons follow.

use std::collections::BTreeMap;

use realfft::num_complex::Complex64;

use super::bands::THIRDS;
use super::cells::Place;
use super::ratio::Ratios;
use super::setup::Setup;
use super::tally::Tally;
use crate::profile::Prototype;
use crate::units::Seconds;

/// The powers of the wind at a pair of microphones, and its cross-power.
pub(super) type PairSums = [(f64, f64, Complex64); THIRDS];

/// The sums of one design, over the trips on which it was recorded alike.
pub(super) struct Pool {
    pub name: String,
    pub prototype: Prototype,
    pub trips: Vec<String>,
    pub setup: Setup,
    pub tallies: BTreeMap<Place, Tally>,
    pub pairs: Vec<PairSums>,
}

/// Two designs' wind on the same frames: the later design's over the earlier's.
#[derive(Default)]
pub(super) struct SideBySide {
    pub time: Seconds,
    pub winds: Ratios,
}
