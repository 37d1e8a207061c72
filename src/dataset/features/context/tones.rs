//! Lines in a spectrum fine enough to part the harmonics of engines, rotors and bass notes.

use std::sync::LazyLock;

use super::spectrum::{PowerSpectrum, fine_structure, level};
use super::{FRAME, HOP, frame_count, sum_of_products};

/// A third of a second, for bins of 2.9 Hz.
const LONG_FRAME: usize = 4096;
/// One long frame serves so many frames.
pub const STEP: usize = 8;
/// Edges in the bins of a standard frame.
pub const BANDS: [usize; 4] = [1, 4, 12, 31];
const SCALE: usize = LONG_FRAME / FRAME;
const BINS: usize = SCALE * BANDS[BANDS.len() - 1];
const NEIGHBOURS: usize = 6;

static TRANSFORM: LazyLock<PowerSpectrum> = LazyLock::new(|| PowerSpectrum::new(LONG_FRAME));

/// One band's tracks, with a value for each frame.
#[derive(Default)]
pub struct Tones {
    /// The root mean square of the fine structure, in decibels.
    pub depth: Vec<f32>,
    /// Its correlation between the long frames before and after, which share no sample.
    pub steadiness: Vec<f32>,
}

#[inline(always)]
pub fn of(sound: &[f32]) -> [Tones; BANDS.len() - 1] {
    let (frames, mut work) = (frame_count(sound), TRANSFORM.workspace());
    let (mut levels, mut fine) = ([0.0; BINS + NEIGHBOURS], vec![[0.0; BINS]; frames.div_ceil(STEP)]);
    for (step, fine) in fine.iter_mut().enumerate() {
        let centre = (step * STEP + STEP / 2) * HOP + FRAME / 2;
        let start = centre.saturating_sub(LONG_FRAME / 2).min(sound.len().saturating_sub(LONG_FRAME));
        work.powers(&sound[start..sound.len().min(start + LONG_FRAME)], &mut levels);
        let rounding = 1e-10 * levels.iter().sum::<f32>();
        levels.iter_mut().for_each(|power| *power = level(*power + rounding));
        fine_structure(&levels, NEIGHBOURS, fine);
    }
    let (mut bands, apart) = (<[Tones; BANDS.len() - 1]>::default(), LONG_FRAME / HOP / STEP / 2);
    for (tones, edges) in bands.iter_mut().zip(BANDS.windows(2)) {
        for step in 0..fine.len() {
            let [before, now, after] = [step.saturating_sub(apart), step, (step + apart).min(fine.len() - 1)]
                .map(|at| &fine[at][SCALE * edges[0]..SCALE * edges[1]]);
            let energies = sum_of_products(before, before) * sum_of_products(after, after);
            tones.depth.extend([(sum_of_products(now, now) / now.len() as f32).sqrt(); STEP]);
            tones.steadiness.extend([sum_of_products(before, after) / (energies + 1e-4).sqrt(); STEP]);
        }
        tones.depth.truncate(frames);
        tones.steadiness.truncate(frames);
    }
    bands
}
