//! Where passages of one recording have their onsets in another.

use std::ops::Range;

use rayon::prelude::*;
use realfft::RealFftPlanner;
use realfft::num_complex::Complex32;

use crate::dsp::{ONSET_BANDS, Onsets};

/// Four seconds: enough onsets for a pattern, over which 2,000 ppm is less than a rise's width.
pub const PASSAGE_STEPS: usize = 768;
/// Each passage is sought in the whole of the other recording, so their number bounds the time.
const MAX_PASSAGES: usize = 48;
/// In a short recording, passages begin this far apart.
const SPACING_STEPS: usize = 144;
const WINDOW_STEPS: usize = 4096;
/// Peaks closer than this are one.
const PEAK_STEPS: usize = 24;
const MAX_HITS: usize = 8;
/// A passage with so small a share of the fullest one's onsets holds only the background.
const EMPTY_SHARE: f64 = 0.02;

/// A place at which a passage fits.
#[derive(Clone, Copy, Debug)]
pub struct OnsetHit {
    pub passage: usize,
    /// The step in the middle of the passage.
    pub middle: f64,
    /// How many steps later that lies in the other recording.
    pub lag: f64,
    /// Nearly the coefficient of correlation.
    pub fit: f64,
}

/// The stretches of `onsets` that stand for it all. Passages are centred on them.
pub fn slots(onsets: &Onsets) -> Vec<Range<usize>> {
    let steps = onsets.0.len();
    let count = steps.div_ceil(SPACING_STEPS).min(MAX_PASSAGES);
    let fullest = |index: usize| {
        let share = index * steps / count..(index + 1) * steps / count;
        let length = share.len().min(PASSAGE_STEPS);
        let starts = (share.start..=share.end - length).step_by(PASSAGE_STEPS / 2);
        starts
            .map(|start| (start..start + length, onsets.energy(start..start + length)))
            .max_by(|a, b| a.1.total_cmp(&b.1))
    };
    let slots: Vec<(Range<usize>, f64)> = (0..count).filter_map(fullest).collect();
    let most = slots.iter().map(|slot| slot.1).fold(0.0, f64::max);
    slots.into_iter().filter(|slot| slot.1 > EMPTY_SHARE * most).map(|slot| slot.0).collect()
}

/// The passage around a slot.
pub fn passage(slot: &Range<usize>, onsets: &Onsets) -> Range<usize> {
    let middle = slot.start.midpoint(slot.end);
    middle.saturating_sub(PASSAGE_STEPS / 2)..onsets.0.len().min(middle + PASSAGE_STEPS / 2)
}

/// The best few places in `long` for the passage of each of the `slots` of `short`, best first.
pub fn hits(
    short: &Onsets,
    slots: &[Range<usize>],
    long: &Onsets,
    is_possible: impl Fn(&OnsetHit) -> bool + Sync,
) -> Vec<OnsetHit> {
    let mut planner = RealFftPlanner::<f32>::new();
    let (forward, inverse) = (planner.plan_fft_forward(WINDOW_STEPS), planner.plan_fft_inverse(WINDOW_STEPS));
    let spectra = |onsets: &Onsets, first: i64, count: usize| -> [Vec<Complex32>; ONSET_BANDS] {
        std::array::from_fn(|band| {
            let (mut row, mut bins) = (forward.make_input_vec(), forward.make_output_vec());
            let held = onsets.0.iter().skip(first.max(0) as usize);
            let places = row[..count].iter_mut().skip((-first).max(0) as usize);
            places.zip(held).for_each(|(out, rises)| *out = rises[band].into());
            forward.process(&mut row, &mut bins).expect("the buffers are the transform's own");
            bins
        })
    };
    let passages: Vec<_> = (slots.par_iter().map(|slot| passage(slot, short)))
        .map(|steps| (spectra(short, steps.start as i64, steps.len()), short.energy(steps.clone()), steps))
        .collect();
    // A passage must not fit a silence merely because the silence is so even.
    let usual = long.energy(0..long.0.len()) / long.0.len().max(1) as f64;
    let stride = WINDOW_STEPS - PASSAGE_STEPS;
    let search = |window: usize| {
        let first = (window * stride) as i64 - PASSAGE_STEPS as i64;
        let heard = spectra(long, first, WINDOW_STEPS);
        let mut energies = vec![0.0];
        for step in first..first + WINDOW_STEPS as i64 {
            let own = usize::try_from(step).map_or(0.0, |step| long.energy(step..step + 1));
            energies.push(energies[energies.len() - 1] + own + 0.3 * usual);
        }
        let (mut found, mut products) = (Vec::new(), inverse.make_output_vec());
        for (passage, (pattern, energy, steps)) in passages.iter().enumerate() {
            let mut cross = inverse.make_input_vec();
            for (heard, pattern) in heard.iter().zip(pattern) {
                cross
                    .iter_mut()
                    .zip(heard.iter().zip(pattern))
                    .for_each(|(sum, (a, b))| *sum += a * b.conj());
            }
            inverse.process(&mut cross, &mut products).expect("the spectra are of real rows");
            let fit = |at: usize| {
                let scale = (energy * (energies[at + steps.len()] - energies[at])).sqrt();
                f64::from(products[at]) / WINDOW_STEPS as f64 / (scale + 1.0)
            };
            let hit = |(at, fit): (usize, f64)| OnsetHit {
                passage,
                middle: (steps.start + steps.end) as f64 / 2.0,
                lag: (first + at as i64 - steps.start as i64) as f64,
                fit,
            };
            found.extend(peaks(&(0..stride).map(fit).collect::<Vec<_>>()).map(hit).filter(&is_possible));
        }
        best_few(found)
    };
    let windows = (long.0.len() + PASSAGE_STEPS).div_ceil(stride);
    (0..windows).into_par_iter().map(search).reduce(Vec::new, |a, b| best_few([a, b].concat()))
}

fn peaks(heights: &[f64]) -> impl Iterator<Item = (usize, f64)> {
    let is_top = |&(at, height): &(usize, f64)| {
        let near = &heights[at.saturating_sub(PEAK_STEPS)..heights.len().min(at + PEAK_STEPS)];
        height > 0.0 && near.iter().all(|&other| other <= height)
    };
    let top = |start: usize| {
        heights.iter().copied().enumerate().skip(start).take(PEAK_STEPS).max_by(|a, b| a.1.total_cmp(&b.1))
    };
    (0..heights.len()).step_by(PEAK_STEPS).filter_map(top).filter(is_top)
}

fn best_few(mut hits: Vec<OnsetHit>) -> Vec<OnsetHit> {
    hits.sort_by(|a, b| a.passage.cmp(&b.passage).then(b.fit.total_cmp(&a.fit)));
    hits.chunk_by(|a, b| a.passage == b.passage).flat_map(|own| own.iter().take(MAX_HITS)).copied().collect()
}
