//! When sounds begin: the rises of band levels. They survive a room that leaves two microphones no
//! waveform in common, and they hardly care how fast a clock runs.

use anyhow::Result;
use rayon::prelude::*;

use super::lanes::ln;
use super::{ANALYSIS_RATE, Fourier, Sampler, analysis_seconds, hann};
use crate::units::{Channel, Seconds};

pub const ONSET_BANDS: usize = 16;
/// The bins at which the bands meet: 140 Hz to 10 kHz, in steps of about a third of an octave.
const EDGES: [usize; ONSET_BANDS + 1] = [3, 5, 7, 9, 12, 16, 20, 26, 33, 42, 54, 69, 88, 112, 140, 175, 220];
const WINDOW: usize = 512;
/// 5.3 ms.
const HOP: usize = 128;
/// Exact to a step, where two recordings share their waveform. The two windows barely overlap.
const SHARP: Rise = Rise { before: 1, gap: 2, after: 1 };
/// A room draws an onset out over tens of milliseconds, and gives each microphone a flutter of its own.
const BROAD: Rise = Rise { before: 16, gap: 1, after: 8 };
const LEAD_STEPS: usize = BROAD.before + BROAD.gap;
/// No rise counts for more, so that one bang does not outvote a scene.
const STEEPEST_DB: f32 = 20.0;
/// Sound this far under a band's loudest counts less and less. Two files can share their very dither.
const RANGE_DB: f32 = 30.0;
/// Far under any converter's noise, and what a stored level of zero stands for.
const SILENCE_DB: f32 = -150.0;
/// The rises of so many steps are made to sum to zero, so that unrelated sound does not correlate.
const CENTRED_STEPS: usize = 96;
const CHUNK_STEPS: usize = 8 * CENTRED_STEPS;

/// The steps whose mean powers are compared.
#[derive(Clone, Copy)]
struct Rise {
    before: usize,
    gap: usize,
    after: usize,
}

/// The rises of one step, band by band.
pub type Rises = [i8; ONSET_BANDS];

/// In decibels above silence.
type Levels = [u8; ONSET_BANDS];
type Powers = [f32; ONSET_BANDS];

/// A whole recording's rises, which take 11 MB an hour.
pub struct Onsets(pub Vec<Rises>);

impl Onsets {
    /// The sharp rises and the broad ones. All `channels` count, so it does not matter which of
    /// them hold the sound.
    pub fn of(sampler: &Sampler, channels: &[Channel], bandwidth_hz: f64) -> Result<[Self; 2]> {
        let steps = (sampler.length().0 / Self::time(1.0).0) as usize;
        let bands = EDGES[1..]
            .partition_point(|&bin| bin as f64 * ANALYSIS_RATE.hz() / WINDOW as f64 <= bandwidth_hz);
        let (fourier, window) = (Fourier::new(WINDOW), hann(WINDOW));
        let chunk = |first: usize| -> Result<[(Vec<Rises>, Vec<Levels>); 2]> {
            let start = Self::time(first as f64 - LEAD_STEPS as f64) - analysis_seconds((WINDOW / 2) as f64);
            let count = CHUNK_STEPS.min(steps - first);
            let rows =
                sampler.rows(channels, start, 1.0, (LEAD_STEPS + count + BROAD.after) * HOP + WINDOW)?;
            let mut fourier = fourier.clone();
            let powers: Vec<_> = rows.iter().map(|row| band_powers(row, &mut fourier, &window)).collect();
            Ok([SHARP, BROAD]
                .map(|rise| (0..count).map(|step| rise.at(&powers, LEAD_STEPS + step, bands)).unzip()))
        };
        let chunks: Vec<_> =
            (0..steps).into_par_iter().step_by(CHUNK_STEPS).map(chunk).collect::<Result<_>>()?;
        Ok([0, 1].map(|kind| {
            let mut rises: Vec<Rises> = chunks.iter().flat_map(|chunk| &chunk[kind].0).copied().collect();
            let levels: Vec<Levels> = chunks.iter().flat_map(|chunk| &chunk[kind].1).copied().collect();
            // That the recording begins is no sound.
            rises.iter_mut().take(LEAD_STEPS + WINDOW / HOP).for_each(|rises| *rises = [0; ONSET_BANDS]);
            weigh_and_centre(&mut rises, &levels);
            Self(rises)
        }))
    }

    /// How long so many steps last.
    pub fn time(steps: f64) -> Seconds {
        analysis_seconds(steps * HOP as f64)
    }

    /// The rises as a clock of that `pace` would have timed them.
    pub fn at_pace(&self, pace: f64) -> Self {
        let steps = (0..).map(|step| (f64::from(step) / pace).round() as usize);
        Self(steps.map_while(|step| self.0.get(step).copied()).collect())
    }

    /// The sum of the products of `steps` here with as many of `other`, from so many steps later.
    pub fn product(&self, steps: std::ops::Range<usize>, other: &Self, lag: i64) -> f64 {
        let first = (steps.start as i64).max(-lag) as usize;
        let own = self.0.get(first..steps.end.min(self.0.len())).unwrap_or_default().as_flattened();
        let theirs = other.0.get((first as i64 + lag) as usize..).unwrap_or_default().as_flattened();
        let sum = |(own, theirs): (&[i8], &[i8])| {
            f64::from(own.iter().zip(theirs).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum::<i32>())
        };
        own.chunks(1 << 16).zip(theirs.chunks(1 << 16)).map(sum).sum()
    }

    /// The sum of the squares within `steps`.
    pub fn energy(&self, steps: std::ops::Range<usize>) -> f64 {
        self.product(steps, self, 0)
    }
}

impl Rise {
    /// Of all the channels' `powers` at a `step`, in the lowest `bands`: the rises, and the levels reached.
    fn at(self, powers: &[Vec<Powers>], step: usize, bands: usize) -> (Rises, Levels) {
        let (mut squares, mut levels) = ([0f32; ONSET_BANDS], [0; ONSET_BANDS]);
        for own in powers {
            let before = mean_db(&own[step - self.gap - self.before..step - self.gap]);
            let after = mean_db(&own[step..step + self.after]);
            for band in 0..bands {
                squares[band] += (after[band] - before[band]).max(0.0).powi(2);
                levels[band] = u8::max(levels[band], (after[band] - SILENCE_DB) as u8);
            }
        }
        (squares.map(|square| (square.sqrt() / STEEPEST_DB * f32::from(i8::MAX)) as i8), levels)
    }
}

fn mean_db(steps: &[Powers]) -> [f32; ONSET_BANDS] {
    let mut sums = [0.0; ONSET_BANDS];
    for powers in steps {
        for band in 0..ONSET_BANDS {
            sums[band] += powers[band];
        }
    }
    for sum in &mut sums {
        *sum = 10.0 / std::f32::consts::LN_10 * ln(*sum / steps.len() as f32);
    }
    sums
}

/// At every step of `row`.
fn band_powers(row: &[f32], fourier: &mut Fourier, window: &[f32]) -> Vec<Powers> {
    let (mut bins, silence) = (Vec::new(), 10f32.powf(SILENCE_DB / 10.0));
    let powers = |frame: &[f32]| -> Powers {
        fourier.input().iter_mut().zip(frame.iter().zip(window)).for_each(|(out, (x, w))| *out = x * w);
        fourier.spectrum(&mut bins);
        std::array::from_fn(|band| {
            silence + bins[EDGES[band]..EDGES[band + 1]].iter().map(|bin| bin.norm_sqr()).sum::<f32>()
        })
    };
    row.windows(WINDOW).step_by(HOP).map(powers).collect()
}

fn weigh_and_centre(rises: &mut [Rises], levels: &[Levels]) {
    let weights: Vec<f32> =
        (0..=u8::MAX).map(|under_db| 10f32.powf((RANGE_DB - f32::from(under_db)) / 20.0).min(1.0)).collect();
    for band in 0..ONSET_BANDS {
        let loudest = levels.iter().map(|levels| levels[band]).max().unwrap_or(0);
        for (rises, levels) in rises.chunks_mut(CENTRED_STEPS).zip(levels.chunks(CENTRED_STEPS)) {
            let mut weighed = [0.0; CENTRED_STEPS];
            for (out, (rises, levels)) in weighed.iter_mut().zip(rises.iter().zip(levels)) {
                *out = f32::from(rises[band]) * weights[usize::from(loudest - levels[band])];
            }
            let mean = weighed.iter().sum::<f32>() / rises.len() as f32;
            rises.iter_mut().zip(weighed).for_each(|(rises, rise)| rises[band] = (rise - mean).round() as i8);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::Samples;
    use crate::units::SampleRate;
    use rand::{RngExt, SeedableRng};

    #[test]
    fn a_sound_on_any_channel_rises_where_it_begins_and_faint_noise_does_not() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let level = |frame: usize| if (48_000..52_000).contains(&frame) { 0.3 } else { 1e-5 };
        let sound: Vec<f32> =
            (0..96_000).map(|frame| level(frame) * random.random_range(-1.0..1.0)).collect();
        let signal = Samples { rows: &[&[], &sound], rate: SampleRate::STANDARD };
        let [onsets, _] =
            Onsets::of(&Sampler::new(&signal), &[0, 1].map(Channel::from_index), 12_000.0).unwrap();
        let step = (1.0 / Onsets::time(1.0).0) as usize;
        assert!(onsets.energy(step - 2..step + 6) > 0.9 * onsets.energy(0..onsets.0.len()));
    }
}
