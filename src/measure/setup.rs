//! How an exposed prototype was recorded on one trip: its response, its calibration and its gain.

use std::fmt;

use super::bands::{Band, THIRDS};
use super::ratio::mean;
use super::tally::Cell;
use crate::assess::Timeline;
use crate::dsp::median;
use crate::profile::Prototype;
use crate::units::{Dbfs, Decibels, Mic};

/// The sound pressure of a calibrator.
pub const CALIBRATOR_DB_SPL: f64 = 94.0;
/// Setting the rig up anew changes what a microphone makes of the speaker by less than this.
const CLEAR_CHANGE: Decibels = Decibels(3.0);
/// Two calibrations at one gain agree more closely than this.
const SAME_CALIBRATION: Decibels = Decibels(0.5);
/// Where speech is, and so where a design's sensitivity is judged.
const SPEECH_HZ: [f64; 2] = [250.0, 1000.0];

/// What an equivalent level counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    SoundPressure,
    /// Full scale of the twin, or of a lone microphone itself.
    FullScale,
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::SoundPressure { "dB SPL" } else { "dBFS" })
    }
}

/// One microphone's response against its twin, where the programme shows it.
pub(super) type Gains = [Option<Decibels>; THIRDS];

#[derive(Clone, Debug)]
pub struct Setup {
    /// For each microphone; none without a twin.
    pub(super) gains: Option<Vec<Gains>>,
    /// For each microphone, its twin's level at 94 dB SPL, or without a twin its own.
    pub(super) calibration: Option<Vec<Dbfs>>,
    /// The width in bins of each third octave that the sample rate holds.
    pub(super) widths: Vec<f32>,
    /// See [`loop_gain_db`]: of the twin, or without one of the prototype itself.
    pub(super) loop_gain_db: Option<f64>,
}

/// From the level at which the bursts were played to that at which `prototype` heard them.
pub(super) fn loop_gain_db(timeline: &Timeline, prototype: &Prototype) -> Option<f64> {
    let own = timeline.aligned.as_ref()?.alignment.prototypes.get(&prototype.name)?;
    let heard = median(own.mics.iter().filter_map(|mic| Some(mic.burst_level_dbfs?.0)))?;
    Some(heard - timeline.session.profile.playback.as_ref()?.level_dbfs.0)
}

fn agree(a: Option<f64>, b: Option<f64>) -> bool {
    a.zip(b).is_none_or(|(a, b)| (a - b).abs() < CLEAR_CHANGE.0)
}

impl Setup {
    pub fn unit(&self) -> Unit {
        if self.calibration.is_some() { Unit::SoundPressure } else { Unit::FullScale }
    }

    pub fn has_twin(&self) -> bool {
        self.gains.is_some()
    }

    /// How much louder `mic` hears the programme than its twin does, if the programme shows that.
    pub fn gain(&self, mic: Mic, band: Band) -> Option<Decibels> {
        *self.gains.as_ref()?.get(mic.index())?.get(band.0)?
    }

    /// The mean of that over the microphones.
    pub fn mean_gain(&self, band: Band) -> Option<Decibels> {
        mean(self.gains.iter().flatten().filter_map(|gains| Some((*gains.get(band.0)?)?.0))).map(Decibels)
    }

    /// The mean of that over the middle of speech.
    pub fn sensitivity(&self) -> Option<Decibels> {
        let [low, high] = SPEECH_HZ.map(Band::at);
        mean((low.0..=high.0).filter_map(|third| Some(self.mean_gain(Band(third))?.0))).map(Decibels)
    }

    /// The gain in the nearest third octave that shows one: a speaker has no deep bass.
    pub(super) fn nearest_gain(&self, mic: Mic, band: Band) -> Option<Decibels> {
        let known =
            Band::thirds().filter_map(|other| Some((other.0.abs_diff(band.0), self.gain(mic, other)?)));
        if self.has_twin() {
            known.min_by_key(|known| known.0).map(|known| known.1)
        } else {
            Some(Decibels(0.0))
        }
    }

    /// Whether levels as recorded mean the same with both, and so may be pooled.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let sensitivity = |setup: &Self| setup.sensitivity().map(|gain| gain.0);
        let calibrations = self.calibration.iter().flatten().zip(other.calibration.iter().flatten());
        (self.has_twin(), self.widths.len()) == (other.has_twin(), other.widths.len())
            && agree(self.loop_gain_db, other.loop_gain_db)
            && agree(sensitivity(self), sensitivity(other))
            && calibrations.into_iter().all(|(&a, &b)| (a - b).0.abs() < SAME_CALIBRATION.0)
    }

    /// Whether equivalent levels mean the same with both, and so may be compared between trips.
    pub(super) fn is_comparable(&self, other: &Self) -> bool {
        let are_calibrated = self.calibration.is_some() && other.calibration.is_some();
        are_calibrated
            || (self.has_twin() == other.has_twin() && agree(self.loop_gain_db, other.loop_gain_db))
    }

    /// Takes in a like one, which makes `trips` in all.
    pub(super) fn pool(&mut self, other: &Self, trips: usize) {
        let theirs = other.gains.iter().flatten().flatten();
        for (own, theirs) in self.gains.iter_mut().flatten().flatten().zip(theirs) {
            let blend =
                own.zip(*theirs).map(|(own, theirs)| Decibels(own.0 + (theirs.0 - own.0) / trips as f64));
            *own = blend.or(*own).or(*theirs);
        }
        self.calibration = self.calibration.take().or(other.calibration.clone());
        self.loop_gain_db = self.loop_gain_db.or(other.loop_gain_db);
    }

    /// Fills in the equivalent levels of a cell of `mic`.
    pub(super) fn refer(&self, mic: Mic, cell: &mut Cell) {
        let calibration =
            self.calibration.as_ref().map_or(0.0, |levels| CALIBRATOR_DB_SPL - levels[mic.index()].0);
        for band in Band::thirds() {
            if let Some((level, gain)) = cell.levels[band.0].as_mut().zip(self.nearest_gain(mic, band)) {
                level.equivalent_db = Some(level.dbfs.0 - gain.0 + calibration);
            }
        }
        // A ceiling where the design is deaf would swamp the total, so the measured bands give its shape.
        let all_ceilings = Band::thirds().filter_map(|band| cell.level(band)).all(|level| level.is_ceiling());
        for total in [Band::Z, Band::A] {
            let (mut recorded, mut equivalent) = (0.0, 0.0);
            for (level, weight) in cell.levels.iter().zip(total.weights()) {
                let Some(level) = level.filter(|level| all_ceilings || !level.is_ceiling()) else { continue };
                recorded += weight * level.dbfs.amplitude().powi(2);
                equivalent += weight * level.equivalent_db.map_or(0.0, |db| Decibels(db).gain().powi(2));
            }
            if let Some(level) = cell.levels[total.0].as_mut().filter(|_| equivalent > 0.0) {
                level.equivalent_db =
                    Some(level.dbfs.0 + Decibels::from_power_ratio(equivalent / recorded).0);
            }
        }
    }
}
