//! What makes an exposed microphone's level equal its shielded twin's in calm air, band by band.

mod borrowing;
mod calm;
mod file;
mod noise_floor;
mod screen;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub(super) use borrowing::{Lender, choose_lender};
pub(super) use file::{read, write};
pub use noise_floor::NoiseFloor;
pub(super) use screen::Screen;
pub(crate) use screen::excess_db;

use super::settings::{BandRange, Settings};
use crate::dataset::levels::scratch::Measured;
use crate::dataset::sources::conditions::Conditions;
use crate::limits::CALM_NEEDED;
use crate::units::{Decibels, Mic, Seconds, Speed};
use calm::Calm;
use noise_floor::Search;

/// A microphone that missed some of the calm that a session needs is still calibrated if it has this much.
const CALM_NEEDED_BY_EACH: Seconds = Seconds(15.0);
/// How far a borrower's quietest levels may be from the lender's balance and still be self-noise.
const FLOOR_TOLERANCE: Decibels = Decibels(3.0);

/// The calibration that one session's calm gave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub session: String,
    pub id: String,
    /// Whether the session was simulated.
    pub simulated: bool,
    /// The frame length, on which the bands' bins depend.
    pub frame: usize,
    /// The bands in which the noise floors were measured.
    pub label_bands: BandRange,
    /// What counted as calm.
    pub calm_below_mps: Speed,
    /// One for each exposed microphone, in order.
    pub mics: Vec<MicCalibration>,
}

/// The calibration of one exposed microphone against the shielded one of its number.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MicCalibration {
    pub mic: Mic,
    /// The calm, unexcluded time that it rests on.
    pub calm_s: Seconds,
    /// The time that was calm by the readings, but was left out because it plainly held wind.
    pub gusts_s: Seconds,
    /// How much louder the exposed microphone heard the bursts.
    pub burst_ratio_db: Option<Decibels>,
    /// None if the microphones never heard only themselves.
    pub noise_floor: Option<NoiseFloor>,
    /// For each band that the sample rate holds, the mean shielded amplitude over the mean exposed
    /// one. Empty if there was too little calm.
    pub gains: Vec<f64>,
}

impl Calibration {
    /// The session's own calibration, which is fit for use only if it [`has_enough_calm`](Self::has_enough_calm).
    pub(super) fn estimate(
        conditions: &Conditions,
        measured: &Measured,
        settings: &Settings,
    ) -> Result<Self> {
        let (input, bands) = (conditions.input, settings.labels.bands);
        let search = Search {
            conditions,
            measured,
            bands: bands.indices(),
            suits: |now| now.calm || now.wind.is_none(),
        };
        let floors = search.run()?;
        let screen = Screen::new(conditions, bands, &floors);
        let totals = Calm { conditions, measured, screen, bands: bands.indices() }.amplitudes()?;
        let mut mics = Vec::new();
        for ((mic, (total, gusts)), noise_floor) in input.exposed.mics().zip(totals).zip(floors) {
            let calm_s = settings.frames.duration(total.frames);
            let bands = if calm_s >= CALM_NEEDED_BY_EACH { input.recorded_bands() } else { 0 };
            let gains = (0..bands).map(|band| total.gain(band, mic, input.name())).collect::<Result<_>>()?;
            mics.push(MicCalibration {
                mic,
                calm_s,
                gusts_s: settings.frames.duration(gusts),
                burst_ratio_db: input.burst_ratios[mic.index()],
                noise_floor,
                gains,
            });
        }
        Ok(Self {
            session: input.name().to_owned(),
            id: input.provenance.id.clone(),
            simulated: input.provenance.simulated,
            frame: settings.frames.frame,
            label_bands: bands,
            calm_below_mps: settings.labels.calm_below_mps,
            mics,
        })
    }

    /// The calm of the microphone that had most.
    pub fn calm(&self) -> Seconds {
        Seconds(self.mics.iter().map(|mic| mic.calm_s.0).fold(0.0, f64::max))
    }

    /// The longest time that a microphone left out as gusts.
    pub(super) fn gusts(&self) -> Seconds {
        Seconds(self.mics.iter().map(|mic| mic.gusts_s.0).fold(0.0, f64::max))
    }

    pub(super) fn has_enough_calm(&self) -> bool {
        self.calm() >= CALM_NEEDED
    }

    /// The noise floors of a session that borrows this calibration. Its gain may differ on both
    /// sides alike, so it is searched itself. But with no calm its quietest exposed frames may be
    /// weak wind, so they count only if they stand to the shielded ones as self-noise did here.
    pub(super) fn floors_of_borrower(
        &self,
        conditions: &Conditions,
        measured: &Measured,
        bands: BandRange,
    ) -> Result<Vec<Option<NoiseFloor>>> {
        let found = Search { conditions, measured, bands: bands.indices(), suits: |_| true }.run()?;
        let balance = |floor: NoiseFloor| (floor.exposed_dbfs - floor.shielded_dbfs).0;
        let confirm = |(floor, own): (Option<NoiseFloor>, &MicCalibration)| {
            let gains = own.gains.get(bands.indices())?;
            let by_gain = gains.iter().map(|gain| -20.0 * gain.log10()).sum::<f64>() / gains.len() as f64;
            let expected = own.noise_floor.filter(|_| self.label_bands == bands).map_or(by_gain, balance);
            floor.filter(|&floor| balance(floor) <= expected + FLOOR_TOLERANCE.0)
        };
        Ok(found.into_iter().zip(&self.mics).map(confirm).collect())
    }
}
