//! The sums over calm frames from which the gains follow.
//!
//! A gain is a ratio of means, so three seconds of gust that the anemometer missed can shift N_tot
//! by 30 dB. Where that shows, the frames that are plainly windy are left out.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::screen::{Screen, excess_db};
use crate::dataset::features::{BANDS, POWER_FLOOR};
use crate::dataset::levels::scratch::{Measured, Side, Stored, Stretch};
use crate::dataset::sources::conditions::Conditions;
use crate::dsp::tally::Histogram;
use crate::units::Mic;

/// Wind only adds to the exposed level, so the lower quartile of the level differences is calm air.
const QUIET_SHARE: f64 = 0.25;
/// In dB for each label band. Sound gains stand about 0.5 above that quartile, and 1 in a quiet programme.
const SPOILED_DB: f64 = 1.5;
/// A frame this far above the quartile, in dB for each label band, holds wind.
const GUST_DB: f32 = 2.5;

/// Sums of one microphone's band amplitudes over calm frames.
#[derive(Clone, Copy, Default)]
pub struct Amplitudes {
    pub frames: u64,
    sums: [[f64; BANDS.len()]; 2],
}

/// The unexcluded frames of one session that are calm by the wind readings.
pub struct Calm<'a> {
    pub conditions: &'a Conditions<'a>,
    pub measured: &'a Measured,
    pub screen: Screen<'a>,
    pub bands: Range<usize>,
}

/// One microphone's sums, and its mean level differences in the label bands.
type Tally = (Amplitudes, Histogram);

impl Calm<'_> {
    /// Each microphone's sums, and how many frames were left out of them as gusts.
    pub fn amplitudes(&self) -> Result<Vec<(Amplitudes, u64)>> {
        let all = self.tally(&vec![f32::INFINITY; self.conditions.input.mics()])?;
        let ceilings: Vec<f32> =
            all.iter().map(|tally| self.gust_level(tally).unwrap_or(f32::INFINITY)).collect();
        if ceilings.iter().all(|ceiling| ceiling.is_infinite()) {
            return Ok(all.iter().map(|(sums, _)| (*sums, 0)).collect());
        }
        let kept = self.tally(&ceilings)?;
        Ok(kept.iter().zip(&all).map(|((kept, _), (all, _))| (*kept, all.frames - kept.frames)).collect())
    }

    /// The level difference above which frames are gusts, if gusts have spoiled the sums.
    fn gust_level(&self, (amplitudes, differences): &Tally) -> Option<f32> {
        let quiet = differences.quantile_below(f32::INFINITY, QUIET_SHARE)?;
        let [shielded, exposed] = &amplitudes.sums;
        let by_sums: f64 =
            self.bands.clone().map(|band| 20.0 * (exposed[band] / shielded[band]).log10()).sum();
        (by_sums / self.bands.len() as f64 - f64::from(quiet) > SPOILED_DB).then_some(quiet + GUST_DB)
    }

    /// Takes the frames whose level difference is at most their microphone's ceiling.
    fn tally(&self, ceilings: &[f32]) -> Result<Vec<Tally>> {
        let mut totals = blank(ceilings.len());
        self.measured.visit(
            |stretch| self.tally_stretch(&stretch, ceilings),
            |parts| {
                for (total, part) in totals.iter_mut().zip(parts) {
                    total.0.merge(part.0);
                    total.1.merge(&part.1);
                }
                Ok(())
            },
        )?;
        Ok(totals)
    }

    fn tally_stretch(&self, stretch: &Stretch, ceilings: &[f32]) -> Result<Vec<Tally>> {
        let (mics, weather) = (ceilings.len(), self.conditions.weather(stretch.frames));
        if !weather.iter().any(|now| now.calm) {
            return Ok(Vec::new());
        }
        let (excluded, differences) = (self.screen.excluded(stretch)?, self.differences(stretch)?);
        let counts = |&(row, mic): &(usize, usize)| {
            weather[row / mics].calm && excluded[row].is_none() && differences[row] <= ceilings[mic]
        };
        let rows: Vec<(usize, usize)> =
            (0..excluded.len()).map(|row| (row, row % mics)).filter(counts).collect();
        let mut tallies = blank(mics);
        for &(row, mic) in &rows {
            tallies[mic].0.frames += 1;
            tallies[mic].1.add(differences[row]);
        }
        for side in Side::BOTH {
            for band in 0..BANDS.len() {
                let power = stretch.read(Stored::Power(side, band))?;
                for &(row, mic) in &rows {
                    tallies[mic].0.sums[side as usize][band] += f64::from(power[row].sqrt());
                }
            }
        }
        Ok(tallies)
    }

    /// For each row, how much louder the exposed microphone is on average over the label bands.
    fn differences(&self, stretch: &Stretch) -> Result<Vec<f32>> {
        let (unit_gains, weight) = (vec![1.0; self.conditions.input.mics()], 1.0 / self.bands.len() as f32);
        let mut means = vec![0.0; stretch.frames.len() * unit_gains.len()];
        for band in self.bands.clone() {
            let shielded = stretch.read(Stored::Power(Side::Shielded, band))?;
            let excess = excess_db(&shielded, stretch.read(Stored::Power(Side::Exposed, band))?, &unit_gains);
            means.iter_mut().zip(excess).for_each(|(mean, excess)| *mean += excess * weight);
        }
        Ok(means)
    }
}

fn blank(mics: usize) -> Vec<Tally> {
    vec![(Amplitudes::default(), Histogram::new(-80.0..80.0, 1600)); mics]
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

    pub fn gain(&self, band: usize, mic: Mic, session: &str) -> Result<f64> {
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
