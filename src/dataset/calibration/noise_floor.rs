//! The level at which both prototypes hear only their own noise.
//!
//! The quietest frames are not always that: the programme may never pause, or both may hear the
//! same distant traffic. They are self-noise only if the level difference between the prototypes
//! scatters as that of two independent noises does.

use std::ops::Range;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::dataset::features::{Framing, POWER_FLOOR};
use crate::dataset::levels::scratch::{Measured, Side, Stored, Stretch};
use crate::dataset::sources::conditions::{Conditions, Weather};
use crate::dsp::lanes::ln;
use crate::dsp::tally::{Histogram, Moments};
use crate::units::{Dbfs, Decibels};

/// The quiet end of a microphone's levels is where this share of its frames lies below.
const QUIET_SHARE: f64 = 0.002;
/// Steady noise stays within this of its quiet end; the floor is the median of that range.
const NOISE_SPREAD: f32 = 6.0;
/// Up to this far above its floor, a microphone hears nothing else: three standard deviations.
const MARGIN: Decibels = Decibels(4.0);
/// Louder than any working microphone's own noise.
const LOUDEST_FLOOR: Dbfs = Dbfs(-45.0);
/// The share of independent noises' scatter above which quiet frames are self-noise.
const INDEPENDENCE: f64 = 0.5;
const FEWEST_FRAMES: u64 = 10;

/// Both microphones' own noise in the label bands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct NoiseFloor {
    pub shielded_dbfs: Dbfs,
    pub exposed_dbfs: Dbfs,
}

impl NoiseFloor {
    /// The powers in the label bands, shielded and exposed, up to which a frame is at the floor.
    /// Without a floor, that is digital silence.
    pub(in crate::dataset) fn ceilings(floor: Option<Self>, framing: Framing) -> [f32; 2] {
        let ceiling =
            |level: Dbfs| (Dbfs(level.0 + MARGIN.0).amplitude().powi(2) * full_scale(framing)) as f32;
        floor.map_or([POWER_FLOOR; 2], |floor| [floor.shielded_dbfs, floor.exposed_dbfs].map(ceiling))
    }
}

/// The summed power of the bins of a signal whose mean square is 1, under a Hann window.
fn full_scale(framing: Framing) -> f64 {
    (framing.frame as f64).powi(2) * 3.0 / 16.0
}

/// The search among one session's frames.
pub struct Search<'a> {
    pub conditions: &'a Conditions<'a>,
    pub measured: &'a Measured,
    pub bands: Range<usize>,
    /// Which frames to search.
    pub suits: fn(&Weather) -> bool,
}

impl Search<'_> {
    /// Each microphone's floor; none if it is never heard.
    pub fn run(&self) -> Result<Vec<Option<NoiseFloor>>> {
        let candidates = self.quietest_levels()?;
        let independence = self.independence(&candidates)?;
        Ok(candidates
            .into_iter()
            .zip(independence)
            .map(|(floor, share)| floor.filter(|_| share > INDEPENDENCE))
            .collect())
    }

    /// The rows to search, each with its shielded and exposed power.
    fn rows(&self, stretch: &Stretch) -> Result<Vec<(usize, [f32; 2])>> {
        let (masked, weather) =
            (self.conditions.masked(stretch.frames), self.conditions.weather(stretch.frames));
        let mics = self.conditions.input.mics();
        let shielded = stretch.total_power(Side::Shielded, self.bands.clone())?;
        let exposed = stretch.total_power(Side::Exposed, self.bands.clone())?;
        let suited = weather.iter().enumerate().filter(|(_, now)| (self.suits)(now));
        Ok((suited.flat_map(|(frame, _)| frame * mics..(frame + 1) * mics))
            .filter(|&row| masked[row].is_none() && shielded[row].min(exposed[row]) > POWER_FLOOR)
            .map(|row| (row, [shielded[row], exposed[row]]))
            .collect())
    }

    fn quietest_levels(&self) -> Result<Vec<Option<NoiseFloor>>> {
        let (mics, full_scale) = (self.conditions.input.mics(), full_scale(self.conditions.framing) as f32);
        let mut levels = vec![[(); 2].map(|()| Histogram::new(-200.0..0.0, 800)); mics];
        self.measured.visit(
            |stretch| self.rows(&stretch),
            |rows| {
                for (row, powers) in rows {
                    for (levels, power) in levels[row % mics].iter_mut().zip(powers) {
                        levels.add(ln(power / full_scale) * (10.0 / std::f32::consts::LN_10));
                    }
                }
                Ok(())
            },
        )?;
        let floor = |levels: &Histogram| {
            let quiet_end = levels.quantile_below(f32::INFINITY, QUIET_SHARE)?;
            let floor = Dbfs(levels.quantile_below(quiet_end + NOISE_SPREAD, 0.5)?.into());
            (floor < LOUDEST_FLOOR).then_some(floor)
        };
        let both = |[shielded, exposed]: &[Histogram; 2]| {
            Some(NoiseFloor { shielded_dbfs: floor(shielded)?, exposed_dbfs: floor(exposed)? })
        };
        Ok(levels.iter().map(both).collect())
    }

    /// For each microphone, the variance of the band level differences at its candidate floor, as a
    /// share of what independent noises give.
    fn independence(&self, candidates: &[Option<NoiseFloor>]) -> Result<Vec<f64>> {
        let (mics, framing) = (candidates.len(), self.conditions.framing);
        let ceilings: Vec<_> = candidates.iter().map(|&floor| NoiseFloor::ceilings(floor, framing)).collect();
        let empty = vec![Moments::default(); mics * self.bands.len()];
        let scatter = |stretch: Stretch| {
            let (mut rows, mut moments) = (self.rows(&stretch)?, empty.clone());
            rows.retain(|(row, powers)| {
                powers.iter().zip(ceilings[row % mics]).all(|(&power, most)| power <= most)
            });
            for (band, moments) in self.bands.clone().zip(moments.chunks_mut(mics)) {
                let shielded = stretch.read(Stored::Power(Side::Shielded, band))?;
                let exposed = stretch.read(Stored::Power(Side::Exposed, band))?;
                for &(row, _) in &rows {
                    moments[row % mics]
                        .add(ln((exposed[row] + POWER_FLOOR) / (shielded[row] + POWER_FLOOR)).into());
                }
            }
            Ok(moments)
        };
        let mut total = empty.clone();
        self.measured.visit(scatter, |moments| {
            total.iter_mut().zip(moments).for_each(|(total, part)| *total += part);
            Ok(())
        })?;
        let share = |mic: usize| {
            let bands =
                self.bands.clone().zip(total.chunks(mics)).filter(|(_, all)| all[mic].count >= FEWEST_FRAMES);
            let shares = bands
                .map(|(band, all)| all[mic].variance() / independent_variance(framing.band_bins(band).len()));
            shares.sum::<f64>() / self.bands.len() as f64
        };
        Ok((0..mics).map(share).collect())
    }
}

/// The variance of ln(P/P') for independent noises in a band of so many bins. Each power is close
/// to a gamma variable, the variance of whose logarithm is the trigamma function of its shape.
fn independent_variance(bins: usize) -> f64 {
    // Under a Hann window, the powers of bins one and two apart correlate by 4/9 and 1/36.
    let bins = bins as f64;
    let shape = bins * bins / (bins + (bins - 1.0) * 8.0 / 9.0 + (bins - 2.0).max(0.0) / 18.0);
    2.0 * (1.0 / shape + 1.0 / (2.0 * shape.powi(2)) + 1.0 / (6.0 * shape.powi(3)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dataset::features::RATE;
    use crate::dataset::features::tests::{extractor, measure_all, noise};

    #[test]
    fn independent_noises_scatter_as_predicted() {
        let framing = Framing::default();
        let measured = measure_all(&extractor(&[noise(1, 1 << 20), noise(2, 1 << 20)], &[], RATE, framing));
        for band in [0, 5, 12] {
            let mut moments = Moments::default();
            measured.band_power(band, 1).chunks(2).for_each(|pair| moments.add(ln(pair[0] / pair[1]).into()));
            let share = moments.variance() / independent_variance(framing.band_bins(band).len());
            assert!((0.7..1.2).contains(&share), "band {band}: {share}");
        }
    }
}
