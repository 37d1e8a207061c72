//! What makes an exposed microphone's level equal its shielded twin's in calm air, band by band.

mod borrowing;
mod file;
mod noise_floor;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub(super) use borrowing::{Lender, choose_lender};
pub(super) use file::{read, write};
pub use noise_floor::NoiseFloor;

use super::features::{BANDS, POWER_FLOOR};
use super::labels::Screen;
use super::measured::{Measured, Side, Stored, Stretch};
use super::settings::{BandRange, Settings};
use super::timeline::Timeline;
use crate::units::{Decibels, Mic, Seconds, Speed};
use noise_floor::Search;

/// The calm that a session needs to calibrate itself.
pub const CALM_NEEDED: Seconds = Seconds(30.0);
/// A microphone that missed some of that calm is still calibrated if it has this much.
const CALM_NEEDED_BY_EACH: Seconds = Seconds(15.0);
/// How far a borrower's quietest levels may be from the lender's balance and still be self-noise.
const FLOOR_TOLERANCE: Decibels = Decibels(3.0);

/// The calibration that one session's calm gave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// The session's name.
    pub session: String,
    /// The session's id.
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
    /// Which.
    pub mic: Mic,
    /// The calm, unexcluded time that it rests on.
    pub calm_s: Seconds,
    /// How much louder the exposed microphone heard the bursts.
    pub burst_ratio_db: Option<Decibels>,
    /// None if the microphones never heard only themselves.
    pub noise_floor: Option<NoiseFloor>,
    /// For each band that the sample rate holds, the mean shielded amplitude over the mean exposed
    /// one. Empty if there was too little calm.
    pub gains: Vec<f64>,
}

/// Sums of one microphone's band amplitudes over calm frames.
#[derive(Clone, Copy, Default)]
struct Amplitudes {
    frames: u64,
    sums: [[f64; BANDS.len()]; 2],
}

impl Calibration {
    /// The session's own calibration, which is fit for use only if it [`has_enough_calm`](Self::has_enough_calm).
    pub(super) fn estimate(timeline: &Timeline, measured: &Measured, settings: &Settings) -> Result<Self> {
        let (input, bands) = (timeline.input, settings.labels.bands);
        let search = Search {
            timeline,
            measured,
            bands: bands.indices(),
            suits: |now| now.calm || now.wind.is_none(),
        };
        let floors = search.run()?;
        let screen = Screen::new(timeline, bands, &floors);
        let mut totals = vec![Amplitudes::default(); input.mics()];
        measured.visit(
            |stretch| calm_amplitudes(timeline, &screen, &stretch),
            |parts| {
                totals.iter_mut().zip(parts).for_each(|(total, part)| total.merge(part));
                Ok(())
            },
        )?;
        let mut mics = Vec::new();
        for ((mic, total), noise_floor) in input.exposed.mics().zip(totals).zip(floors) {
            let calm_s = settings.frames.duration(total.frames);
            let bands = if calm_s >= CALM_NEEDED_BY_EACH { input.recorded_bands() } else { 0 };
            let gains = (0..bands).map(|band| total.gain(band, mic, input.name())).collect::<Result<_>>()?;
            mics.push(MicCalibration {
                mic,
                calm_s,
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

    pub(super) fn has_enough_calm(&self) -> bool {
        self.calm() >= CALM_NEEDED
    }

    /// The noise floors of a session that borrows this calibration. Its gain may differ on both
    /// sides alike, so it is searched itself. But with no calm its quietest exposed frames may be
    /// weak wind, so they count only if they stand to the shielded ones as self-noise did here.
    pub(super) fn floors_of_borrower(
        &self,
        timeline: &Timeline,
        measured: &Measured,
        bands: BandRange,
    ) -> Result<Vec<Option<NoiseFloor>>> {
        let found = Search { timeline, measured, bands: bands.indices(), suits: |_| true }.run()?;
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

fn calm_amplitudes(timeline: &Timeline, screen: &Screen, stretch: &Stretch) -> Result<Vec<Amplitudes>> {
    let (mics, weather) = (timeline.input.mics(), timeline.weather(stretch.frames));
    let mut amplitudes = vec![Amplitudes::default(); mics];
    if !weather.iter().any(|now| now.calm) {
        return Ok(amplitudes);
    }
    let excluded = screen.excluded(stretch)?;
    let counts = |row: &usize| weather[row / mics].calm && excluded[*row].is_none();
    let rows: Vec<(usize, usize)> = (0..excluded.len()).filter(counts).map(|row| (row, row % mics)).collect();
    rows.iter().for_each(|&(_, mic)| amplitudes[mic].frames += 1);
    for side in Side::BOTH {
        for band in 0..BANDS.len() {
            let power = stretch.read(Stored::Power(side, band))?;
            for &(row, mic) in &rows {
                amplitudes[mic].sums[side as usize][band] += f64::from(power[row].sqrt());
            }
        }
    }
    Ok(amplitudes)
}

impl Amplitudes {
    fn merge(&mut self, other: Self) {
        self.frames += other.frames;
        self.sums
            .as_flattened_mut()
            .iter_mut()
            .zip(other.sums.as_flattened())
            .for_each(|(sum, part)| *sum += part);
    }

    fn gain(&self, band: usize, mic: Mic, session: &str) -> Result<f64> {
        let [shielded, exposed] = self.sums.map(|sums| sums[band] / self.frames as f64);
        ensure!(
            shielded.min(exposed) > f64::from(POWER_FLOOR.sqrt()) && (shielded / exposed).is_normal(),
            "microphone {mic} of session {session} is silent in the {} Hz band during calm, so it cannot be \
             calibrated; exclude that microphone in the session's corrections.toml",
            BANDS[band]
        );
        Ok(shielded / exposed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dataset::features::tests::{assert_close, extractor, known_signals, measure_all};
    use crate::dataset::features::{Framing, RATE};
    use crate::dataset::labels::excess_db;

    #[test]
    fn gains_and_total_excess_have_their_known_values() {
        let [shielded, exposed] = known_signals(4096)
            .map(|signal| measure_all(&extractor(&[signal], &[], RATE, Framing::default())));
        let known_gains = [0.510545109, 0.785929952, 0.768517723, 0.662464780, 0.709001920, 0.711265362];
        let (mut amplitudes, mut n_tot) = (Amplitudes { frames: 5, ..Default::default() }, [0.0; 5]);
        for (band, known) in known_gains.into_iter().enumerate() {
            let powers = [shielded.band_power(band, 1), exposed.band_power(band, 1)];
            for (sums, powers) in amplitudes.sums.iter_mut().zip(&powers) {
                sums[band] = powers.iter().map(|power| f64::from(power.sqrt())).sum();
            }
            let gain = amplitudes.gain(band, Mic::from_index(0), "known").unwrap();
            assert_close(gain as f32, known, 1e-6);
            let excess = excess_db(&powers[0], powers[1].clone(), &[gain.powi(2) as f32]);
            n_tot.iter_mut().zip(excess).for_each(|(sum, excess)| *sum += excess);
        }
        for (got, known) in
            n_tot.into_iter().zip([6.740406566, 7.024325407, 2.314427455, -8.437095722, -5.941526482])
        {
            assert_close(got, known, 1e-5);
        }
    }

    #[test]
    fn a_silent_band_is_an_error_rather_than_a_gain() {
        let amplitudes = Amplitudes { frames: 3000, sums: [[1.0; 17], [0.0; 17]] };
        assert!(amplitudes.gain(2, Mic::from_index(0), "roof").unwrap_err().to_string().contains("315 Hz"));
    }
}
