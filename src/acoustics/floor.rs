//! What separation leaves in one band when there is no wind.

use std::collections::BTreeMap;

use crate::units::{Decibels, Seconds};

/// The decay of a small room. Outdoors sound dies faster, so this errs on the safe side.
const DECAY_DB_PER_S: f64 = 100.0;
/// The share of still frames, those with the least programme, that shows the steady part.
const QUIET_SHARE: f64 = 0.25;

/// The programme's power in a band, held as it would ring on in a room.
#[derive(Clone, Copy, Debug)]
pub struct Lingering {
    kept_share: f32,
    power: f32,
}

impl Lingering {
    /// For frames that follow each other at intervals of `hop`.
    pub fn new(hop: Seconds) -> Self {
        Self { kept_share: Decibels(-DECAY_DB_PER_S * hop.0).gain().powi(2) as f32, power: 0.0 }
    }

    pub fn next(&mut self, programme: f32) -> f32 {
        self.power = programme.max(self.power * self.kept_share);
        self.power
    }
}

/// The mean power that is left without wind.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Floor {
    /// Both microphones' own noise, and background that they do not share.
    pub steady: f64,
    /// The share of the [`Lingering`] programme that is not cancelled: reverberation, a codec's noise.
    pub uncancelled: f64,
}

impl Floor {
    pub fn under(self, lingering: f64) -> f64 {
        self.steady + self.uncancelled * lingering
    }
}

/// Sums over frames of still air, from which a [`Floor`] follows. Its size does not grow with them.
#[derive(Clone, Debug, Default)]
pub struct FloorTally {
    /// By the programme's level in steps of 3 dB: frames, their programme, and what was left of them.
    steps: BTreeMap<u32, [f64; 3]>,
}

impl FloorTally {
    pub fn add(&mut self, left: f32, lingering: f32) {
        if (left + lingering).is_finite() {
            accumulate(
                self.steps.entry(step_of(lingering)).or_default(),
                [1.0, lingering.into(), left.into()],
            );
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.steps.iter().for_each(|(&step, &sums)| accumulate(self.steps.entry(step).or_default(), sums));
    }

    /// The floor at each level of the programme, for judging single frames: a codec's noise follows
    /// no straight line. It is zero without frames.
    pub fn curve(&self) -> FloorCurve {
        const FEWEST_FRAMES: f64 = 50.0;
        let (mut curve, mut pooled, mut known, mut next) = ([0.0; STEPS], [0.0; 3], (0, 0f32), 0);
        for (&step, &sums) in &self.steps {
            accumulate(&mut pooled, sums);
            if pooled[0] >= FEWEST_FRAMES {
                // A louder programme never leaves less.
                known = (step as usize, known.1.max((pooled[2] / pooled[0]) as f32));
                curve[next..=known.0].fill(known.1);
                (pooled, next) = ([0.0; 3], known.0 + 1);
            }
        }
        (next..STEPS).for_each(|step| curve[step] = known.1 * 2f32.powi((step - known.0).min(60) as i32));
        FloorCurve(curve)
    }

    /// The line through the means of the quietest frames and of all; none without frames.
    pub fn floor(&self) -> Option<Floor> {
        let frames: f64 = self.steps.values().map(|sums| sums[0]).sum();
        let (mut quiet, mut all) = ([0.0; 3], [0.0; 3]);
        for &sums in self.steps.values() {
            if all[0] < QUIET_SHARE * frames {
                accumulate(&mut quiet, sums);
            }
            accumulate(&mut all, sums);
        }
        let [quiet, all] = [quiet, all].map(|[frames, programme, left]| (programme / frames, left / frames));
        let slope = ((all.1 - quiet.1) / (all.0 - quiet.0)).max(0.0).min(all.1 / all.0);
        let uncancelled = if slope.is_finite() { slope } else { 0.0 };
        (frames > 0.0).then(|| Floor { steady: (all.1 - uncancelled * all.0).max(0.0), uncancelled })
    }
}

/// One for each exponent of a float.
const STEPS: usize = 256;

fn step_of(power: f32) -> u32 {
    power.abs().to_bits() >> (f32::MANTISSA_DIGITS - 1)
}

/// See [`FloorTally::curve`].
pub struct FloorCurve([f32; STEPS]);

impl FloorCurve {
    pub fn under(&self, lingering: f32) -> f32 {
        self.0[step_of(lingering) as usize]
    }
}

fn accumulate(total: &mut [f64; 3], more: [f64; 3]) {
    total.iter_mut().zip(more).for_each(|(total, more)| *total += more);
}
