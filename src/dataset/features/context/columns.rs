//! The list of context features. A name is a family, the lowest frequency of each band in hertz, and
//! any window in milliseconds, such as `spread_188_350ms`.

use std::fmt::{self, Arguments};
use std::ops::Range;

use super::moving::{change, combined, least, less, likeness, mean, most, shifted, spread, times};
use super::spectrum::{NARROW, PITCH_BINS, Spectra, WIDE};
use super::{HOP, RATE, hertz, sum_of_products, tones, waveform};
use crate::dsp::vectorised;

/// So many frames to either side.
#[derive(Clone, Copy)]
struct Reach(usize);

const NOW: Reach = Reach(2);
const BRIEF: Reach = Reach(5);
const SHORT: Reach = Reach(16);
const MEDIUM: Reach = Reach(48);
const LONG: Reach = Reach(128);

/// The wide bands that are compared, by their places.
const COMPARED: [[usize; 2]; 9] = [[0, 1], [1, 2], [2, 3], [3, 4], [4, 5], [5, 6], [1, 3], [2, 4], [2, 5]];
/// The label's bands among the narrow ones.
const LABEL_BANDS: Range<usize> = 3..9;
/// Edges in bins, for the fine structure.
const FINE_BANDS: [usize; 6] = [2, 8, 16, 31, 64, 128];
/// The periods in frames at which a level may repeat: a rotor's 23 Hz down to a beat's 2 Hz.
const RHYTHMS: Range<isize> = 4..48;
/// No level lies further below the loudest frame nearby, so that digital silence is no abyss.
const RANGE_DB: f32 = 90.0;
/// What lies this far below a louder frame nearby, or below an offset, is only the resampler's rounding.
const SILENT_DB: f32 = 105.0;
/// The level of a frame of zeros, and a little more.
const NOTHING_DB: f32 = -350.0;

impl fmt::Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}ms", (2 * self.0 + 1) * HOP * 100 / RATE.0 as usize * 10)
    }
}

type Emit<'a> = &'a mut dyn FnMut(Arguments, Vec<f32>);

/// Hands `emit` the name and the column of every feature of `sound`, always in one order.
pub fn measure(sound: &[f32], mut emit: impl FnMut(Arguments, Vec<f32>)) {
    let (mut spectra, tones, shapes) = vectorised(
        #[inline(always)]
        || (Spectra::of(sound), tones::of(sound), waveform::of(sound)),
    );
    let loudest = most(&combined(&spectra.total, &spectra.offset, f32::max), MEDIUM.0);
    let is_silent = |own: f32, loudest: f32| f32::from(own < NOTHING_DB.max(loudest - SILENT_DB));
    emit(format_args!("silent"), combined(&spectra.total, &loudest, is_silent));
    let Spectra { total, narrow, wide, valleys, .. } = &mut spectra;
    for track in narrow.iter_mut().chain(wide).chain(valleys).chain([total]) {
        *track = combined(track, &loudest, |own, loudest| own.max(loudest - RANGE_DB));
    }
    colour(&spectra, &mut emit);
    dynamics(&spectra, &mut emit);
    texture(&spectra, &mut emit);
    harmonics(&spectra, &mut emit);
    for (band, bin) in tones.iter().zip(tones::BANDS) {
        let hz = hertz(bin);
        emit(format_args!("tone_depth_{hz}_{SHORT}"), mean(&band.depth, SHORT.0));
        for reach in [SHORT, LONG] {
            emit(format_args!("tone_steadiness_{hz}_{reach}"), mean(&band.steadiness, reach.0));
        }
    }
    for (shape, hz) in shapes.iter().zip(waveform::CENTRES_HZ) {
        for reach in [BRIEF, MEDIUM, LONG] {
            emit(format_args!("peakiness_{hz}_{reach}"), mean(&shape.peakiness, reach.0));
        }
        emit(format_args!("peakiest_{hz}_{LONG}"), most(&shape.peakiness, LONG.0));
        // Its sign is only the microphone's polarity.
        emit(format_args!("skew_{hz}_{MEDIUM}"), magnitudes(mean(&shape.skew, MEDIUM.0)));
    }
}

fn magnitudes(mut track: Vec<f32>) -> Vec<f32> {
    track.iter_mut().for_each(|value| *value = value.abs());
    track
}

/// The level that remains between syllables and notes.
fn floor(levels: &[f32], reach: Reach) -> Vec<f32> {
    least(&mean(levels, NOW.0), reach.0)
}

/// The shape of the spectrum: now, on average, in its lulls and at its peaks.
fn colour(spectra: &Spectra, emit: Emit) {
    for (levels, bin) in spectra.narrow.iter().zip(NARROW) {
        let (share, hz) = (less(levels, &spectra.total), hertz(bin));
        emit(format_args!("share_{hz}_{SHORT}"), mean(&share, SHORT.0));
        emit(format_args!("share_{hz}"), share);
    }
    let wide = &spectra.wide;
    let views = [
        ("tilt", NOW, wide.each_ref().map(|levels| mean(levels, NOW.0))),
        ("valley_tilt", NOW, spectra.valleys.each_ref().map(|levels| mean(levels, NOW.0))),
        ("tilt", SHORT, wide.each_ref().map(|levels| mean(levels, SHORT.0))),
        ("floor_tilt", SHORT, wide.each_ref().map(|levels| floor(levels, SHORT))),
        ("peak_tilt", MEDIUM, wide.each_ref().map(|levels| most(levels, MEDIUM.0))),
    ];
    for (family, reach, levels) in views {
        for [low, high] in COMPARED {
            let [from, to] = [low, high].map(|band| hertz(WIDE[band]));
            emit(format_args!("{family}_{from}_{to}_{reach}"), less(&levels[low], &levels[high]));
        }
    }
}

/// Where each band's level stands among those before and after.
fn dynamics(spectra: &Spectra, emit: Emit) {
    for (levels, bin) in spectra.wide.iter().zip(WIDE) {
        let (hz, near, far) = (hertz(bin), floor(levels, SHORT), floor(levels, LONG));
        emit(format_args!("above_floor_{hz}_{SHORT}"), less(levels, &near));
        emit(format_args!("above_floor_{hz}_{LONG}"), less(levels, &far));
        emit(format_args!("floor_rise_{hz}_{LONG}"), less(&near, &far));
        emit(format_args!("below_peak_{hz}_{MEDIUM}"), less(&most(levels, MEDIUM.0), levels));
        emit(format_args!("trend_{hz}_{SHORT}"), change(&mean(levels, SHORT.0), SHORT.0 as isize));
    }
    let mut excess = vec![0.0; spectra.total.len()];
    for levels in &spectra.narrow[LABEL_BANDS] {
        excess = combined(&excess, &less(levels, &floor(levels, MEDIUM)), |sum, more| sum + more);
    }
    emit(format_args!("label_above_floor_{MEDIUM}"), excess);
}

/// How levels move. Turbulence shakes all bands at once, rises as fast as it falls, and keeps no beat.
fn texture(spectra: &Spectra, emit: Emit) {
    let [fast, slow] = [1, 4].map(|reach| spectra.wide.each_ref().map(|levels| change(levels, reach)));
    let swells = spectra.wide.each_ref().map(|levels| change(&mean(levels, BRIEF.0), SHORT.0 as isize));
    for (band, levels) in spectra.wide.iter().enumerate() {
        let (hz, flutter) = (hertz(WIDE[band]), magnitudes(fast[band].clone()));
        for reach in [SHORT, LONG] {
            emit(format_args!("flutter_{hz}_{reach}"), mean(&flutter, reach.0));
        }
        emit(format_args!("sway_{hz}_{MEDIUM}"), mean(&magnitudes(slow[band].clone()), MEDIUM.0));
        for reach in [BRIEF, SHORT, LONG] {
            emit(format_args!("spread_{hz}_{reach}"), spread(levels, reach.0));
        }
        let step = change(levels, 2);
        let squares = times(&step, &step);
        let skew = |cubes: f32, squares: f32| cubes / ((squares + 0.01) * (squares + 0.01).sqrt());
        let attack = combined(&mean(&times(&squares, &step), LONG.0), &mean(&squares, LONG.0), skew);
        emit(format_args!("attack_{hz}_{LONG}"), attack);
    }
    for [low, high] in COMPARED {
        let [from, to] = [low, high].map(|band| hertz(WIDE[band]));
        emit(
            format_args!("flutter_together_{from}_{to}_{MEDIUM}"),
            likeness(&fast[low], &fast[high], MEDIUM.0),
        );
        for reach in [SHORT, LONG] {
            emit(
                format_args!("sway_together_{from}_{to}_{reach}"),
                likeness(&slow[low], &slow[high], reach.0),
            );
        }
        emit(
            format_args!("swell_together_{from}_{to}_{LONG}"),
            likeness(&swells[low], &swells[high], LONG.0),
        );
    }
    for band in [2, 4] {
        let (steps, mut best) = (&fast[band], vec![0.0; spectra.total.len()]);
        for period in RHYTHMS {
            let products = times(&shifted(steps, period / 2), &shifted(steps, period / 2 - period));
            best = combined(&best, &mean(&products, LONG.0), f32::max);
        }
        let rhythm =
            combined(&best, &mean(&times(steps, steps), LONG.0), |best, energy| best / (energy + 0.01));
        emit(format_args!("rhythm_{}_{LONG}", hertz(WIDE[band])), rhythm);
    }
}

/// Voices, notes and resonances keep their fine structure from one frame to the next, and turbulence does not.
fn harmonics(spectra: &Spectra, emit: Emit) {
    for ((levels, valleys), bin) in spectra.wide.iter().zip(&spectra.valleys).zip(WIDE).skip(1) {
        let (contrast, hz) = (less(levels, valleys), hertz(bin));
        emit(format_args!("contrast_{hz}_{SHORT}"), mean(&contrast, SHORT.0));
        emit(format_args!("contrast_{hz}"), contrast);
    }
    for (pitch, bins) in spectra.pitch.iter().zip(PITCH_BINS) {
        for reach in [NOW, MEDIUM] {
            emit(format_args!("pitch_below_{}_{reach}", hertz(bins.end)), mean(pitch, reach.0));
        }
    }
    let fine = &spectra.fine;
    for edges in FINE_BANDS.windows(2) {
        let products = |apart: usize| -> Vec<f32> {
            let part = |frame: usize| &fine[frame.min(fine.len() - 1)][edges[0]..edges[1]];
            (0..fine.len())
                .map(|at| sum_of_products(part(at.saturating_sub(apart)), part(at + apart)))
                .collect()
        };
        let (hz, energy) = (hertz(edges[0]), products(0));
        for (family, apart, reaches) in
            [("persistence", 2, &[NOW, SHORT, LONG][..]), ("sustain", 8, &[MEDIUM])]
        {
            let products = products(apart);
            for reach in reaches {
                let share = |product: f32, energy: f32| product / (energy + 0.01);
                let column = combined(&mean(&products, reach.0), &mean(&energy, reach.0 + apart), share);
                emit(format_args!("{family}_{hz}_{reach}"), column);
            }
        }
    }
}
