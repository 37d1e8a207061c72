//! The sums that a survey leaves, from which designs and comparisons follow.

use std::collections::BTreeMap;

use realfft::num_complex::Complex64;

use super::bands::{Band, THIRDS};
use super::cells::Place;
use super::ratio::Ratios;
use super::setup::Setup;
use super::tally::{Heard, Tally};
use crate::dsp::median;
use crate::profile::Prototype;
use crate::units::{Decibels, Seconds, Speed};

/// One design's wind noise at one speed and angle differs by less than this from day to day.
const OTHER_DESIGN: Decibels = Decibels(6.0);
/// Mean speeds that differ by this share make about 2 dB.
const LIKE_SPEED: f64 = 0.1;
/// About 3 s; fewer frames may be one gust.
const LEAST_FRAMES: f64 = 35.0;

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
    /// By cell and by the trip's number.
    pub by_trip: BTreeMap<Place, BTreeMap<usize, TripSums>>,
}

/// What one trip put into one cell.
#[derive(Clone, Copy, Default)]
pub(super) struct TripSums {
    frames: f64,
    speed: f64,
    wind: f64,
}

impl TripSums {
    pub fn add(&mut self, speed: Option<Speed>, heard: &Heard) {
        self.frames += 1.0;
        self.speed += speed.map_or(0.0, |speed| speed.0);
        self.wind += heard.winds[Band::Z.0];
    }

    /// How much louder it is than `other`, if both had enough of like wind.
    fn over(self, other: Self) -> Option<Decibels> {
        let (speed, others) = (self.speed / self.frames, other.speed / other.frames);
        let is_telling = [self, other].iter().all(|own| own.frames >= LEAST_FRAMES && own.wind > 0.0);
        (is_telling && (speed - others).abs() <= LIKE_SPEED * speed)
            .then(|| Decibels::from_power_ratio(self.wind / self.frames / (other.wind / other.frames)))
    }
}

impl Pool {
    /// Whether a trip is so unlike those before it that one name may stand for two designs.
    pub fn is_mixed(&self) -> bool {
        let mut excesses: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
        for trips in self.by_trip.values() {
            for (trip, own) in trips {
                let excess = trips.range(..trip).find_map(|(_, earlier)| own.over(*earlier));
                excesses.entry(*trip).or_default().extend(excess.map(|excess| excess.0));
            }
        }
        excesses.into_values().filter_map(median).any(|excess| excess.abs() >= OTHER_DESIGN.0)
    }
}

/// Two designs' wind on the same frames: the later design's over the earlier's.
#[derive(Default)]
pub(super) struct SideBySide {
    pub time: Seconds,
    pub winds: Ratios,
}
