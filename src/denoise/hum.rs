//! Taking mains hum and an offset out of the contact channel, where they would hide the voice.
//!
//! Each tone is measured mostly in the pauses nearby. Where there is no hum, what is subtracted
//! is therefore fainter than the pauses, and nothing has to decide whether there is any.

use std::f64::consts::TAU;
use std::iter::successors;

use realfft::num_complex::{Complex32, Complex64};

use super::grid::{Grid, mean};
use crate::denoise::covariance::{narrow, widen};
use crate::denoise::spectrum::{Analyser, HOP, RATE, Spectrum, bin_at, energy};

const MAINS_HZ: [u32; 2] = [50, 60];
/// Above this a contact microphone hears little of the voice.
const HIGHEST_HZ: u32 = 2000;
/// A tone is measured in this many bins on each side, and leaks into no more than the second number.
const LOBE_BINS: usize = 2;
const LEAK_BINS: usize = 24;
/// A second on either side holds a gap between words, and the mains keep their phase that long.
const REACH_FRAMES: usize = 62;
/// The mains stray from their frequency. Over so many frames that shows, up to 4 Hz in a harmonic.
const STRAY_FRAMES: usize = 8;
/// Under loud hum the pauses show only once most of it is gone.
const ROUNDS: usize = 3;

struct Tone {
    bin: usize,
    turns_per_frame: f64,
    /// The spectra of its cosine and its sine.
    parts: [Spectrum; 2],
}

impl Tone {
    fn new(hz: u32) -> Self {
        let turns_per_sample = f64::from(hz) / RATE.hz();
        let parts = [f64::cos, f64::sin].map(|wave| {
            let samples: Vec<_> =
                (0..2 * HOP).map(|n| wave(TAU * turns_per_sample * n as f64) as f32).collect();
            let mut spectra = Vec::new();
            Analyser::new().push(&samples, &mut spectra);
            // The first frame is half padding.
            spectra[1]
        });
        Self { bin: bin_at(hz.into()), turns_per_frame: turns_per_sample * HOP as f64, parts }
    }

    /// For each frame, the rotation that makes the `measured` values of the tone stand still.
    fn turns(&self, measured: &[(Complex32, f32)]) -> Vec<Complex32> {
        let later = measured.iter().skip(STRAY_FRAMES);
        let turned: Complex64 = measured.iter().zip(later).map(|(a, b)| widen(a.0) * widen(b.0).conj()).sum();
        let (nominal, frames) = (TAU * self.turns_per_frame, STRAY_FRAMES as f64);
        let step = Complex64::cis(nominal + (turned * Complex64::cis(-nominal * frames)).arg() / frames);
        successors(Some(Complex64::ONE), |turn| Some(turn * step)).take(measured.len()).map(narrow).collect()
    }

    fn remove(&self, spectra: &mut [Spectrum]) {
        let around = |reach: usize| self.bin.saturating_sub(reach)..self.bin + reach + 1;
        let lobes = self.parts.each_ref().map(|part| &part[around(LOBE_BINS)]);
        // An offset has no sine.
        let scales = lobes.map(|lobe| (energy(lobe) as f32).max(1.0).recip());

        let powers: Grid<f32, 1> =
            spectra.iter().map(|own| [energy(&own[around(LOBE_BINS)]) as f32]).collect();
        let measure = |(spectrum, [power]): (&Spectrum, [f32; 1])| {
            let [cosine, sine] = [0, 1].map(|part| {
                let products = spectrum[around(LOBE_BINS)].iter().zip(lobes[part]);
                products.map(|(own, tone)| (own * tone.conj()).re).sum::<f32>() * scales[part]
            });
            // Digital silence tells nothing.
            let weight = if power > 1e-18 { power.recip() } else { 0.0 };
            (Complex32::new(cosine, sine) * weight, weight)
        };
        let measured: Vec<_> = spectra.iter().zip(mean(&powers, 2)).map(measure).collect();
        let turns = self.turns(&measured);
        let steadied = |(&(value, weight), turn): (&(Complex32, f32), &Complex32)| {
            let steady = value * turn;
            [steady.re, steady.im, weight]
        };

        let usual = mean(&measured.iter().zip(&turns).map(steadied).collect::<Vec<_>>(), REACH_FRAMES);
        for (frame, spectrum) in spectra.iter_mut().enumerate().filter(|&(frame, _)| powers[frame][0] > 0.0) {
            let [re, im, weight] = usual[frame];
            let now = Complex32::new(re, im) / (weight + f32::MIN_POSITIVE) * turns[frame].conj();
            let [cosine, sine] = self.parts.each_ref().map(|part| &part[around(LEAK_BINS)]);
            for (own, (cosine, sine)) in spectrum[around(LEAK_BINS)].iter_mut().zip(cosine.iter().zip(sine)) {
                *own -= cosine * now.re + sine * now.im;
            }
        }
    }
}

/// The harmonics of either mains frequency.
pub(super) struct Hum(Vec<Tone>);

impl Hum {
    pub fn new() -> Self {
        let is_harmonic = |hz: &u32| MAINS_HZ.iter().any(|&mains| hz.is_multiple_of(mains));
        Self((0..=HIGHEST_HZ).filter(is_harmonic).map(Tone::new).collect())
    }

    pub fn removed_from(&self, spectra: &[Spectrum]) -> Vec<Spectrum> {
        let mut spectra = spectra.to_vec();
        (0..ROUNDS).flat_map(|_| &self.0).for_each(|tone| tone.remove(&mut spectra));
        spectra
    }
}
