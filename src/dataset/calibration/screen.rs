//! Which rows are fit to compare at all, and the comparison itself.

use std::ops::Range;

use anyhow::Result;

use super::NoiseFloor;
use crate::dataset::features::POWER_FLOOR;
use crate::dataset::levels::scratch::{Side, Stored, Stretch};
use crate::dataset::settings::BandRange;
use crate::dataset::sources::conditions::{Conditions, Excluded};
use crate::dsp::lanes::ln;
use crate::session::Reason;

/// Adds to the session's mask what only the levels show.
pub struct Screen<'a> {
    pub conditions: &'a Conditions<'a>,
    bands: Range<usize>,
    ceilings: Vec<[f32; 2]>,
}

impl<'a> Screen<'a> {
    pub fn new(conditions: &'a Conditions, bands: BandRange, floors: &[Option<NoiseFloor>]) -> Self {
        let ceilings = floors.iter().map(|&floor| NoiseFloor::ceilings(floor, conditions.framing)).collect();
        Self { conditions, bands: bands.indices(), ceilings }
    }

    pub fn excluded(&self, stretch: &Stretch) -> Result<Vec<Option<Excluded>>> {
        let mut excluded = self.conditions.masked(stretch.frames);
        let shielded = stretch.total_power(Side::Shielded, self.bands.clone())?;
        let exposed = stretch.total_power(Side::Exposed, self.bands.clone())?;
        let levels = shielded.into_iter().zip(exposed).zip(self.ceilings.iter().cycle());
        let rows = excluded.iter_mut().zip(stretch.read(Stored::Silence)?);
        for ((reason, silence), ((shielded, exposed), ceilings)) in rows.zip(levels) {
            let at_floor = shielded <= ceilings[0] && exposed <= ceilings[1];
            // An input dropped out or is stuck, or a float file holds numbers that are no sound.
            let dead =
                silence > 0.0 || shielded.min(exposed) <= POWER_FLOOR || !(shielded + exposed).is_finite();
            *reason = reason
                .or(at_floor.then_some(Excluded::NoiseFloor))
                .or(dead.then_some(Excluded::Masked(Reason::DeadMic)));
        }
        Ok(excluded)
    }
}

/// 10 log10((A² × exposed + e) / (shielded + e)), with one A² for each microphone.
pub fn excess_db(shielded: &[f32], mut exposed: Vec<f32>, squared_gains: &[f32]) -> Vec<f32> {
    for frame in exposed.chunks_exact_mut(squared_gains.len()) {
        frame.iter_mut().zip(squared_gains).for_each(|(power, gain)| *power *= gain);
    }
    for (level, shielded) in exposed.iter_mut().zip(shielded) {
        *level = ln((*level + POWER_FLOOR) / (shielded + POWER_FLOOR)) * (10.0 / std::f32::consts::LN_10);
    }
    exposed
}
