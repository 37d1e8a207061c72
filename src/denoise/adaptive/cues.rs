//! The evidence for wind in each band and frame.
//!
//! Every cue is a ratio of powers, so the microphones' gains do not matter, nor the contact
//! microphone's colour. The network learned from `scripts/denoiser/cues.py`: change both or neither.

use std::array::from_fn;
use std::ops::Range;

use realfft::num_complex::Complex32;

use crate::denoise::covariance::widen;
use crate::denoise::grid::{Grid, least, mean, zip};
use crate::denoise::spectrum::{BINS, Spectrum};
use crate::dsp::lanes::ln;

pub(super) const BANDS: usize = 48;
pub(super) const CUES: usize = 11;
/// Single bins up to 750 Hz, where wind lies between the harmonics; then each starts 10 % higher.
const EDGES: [usize; BANDS + 1] = [
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 29, 32, 36,
    39, 43, 48, 53, 58, 64, 71, 79, 87, 96, 106, 117, 129, 142, 157, 173, 191, 211, 233, 257,
];
/// Four seconds on either side: many syllables, and several gusts.
pub(super) const USUAL_REACH: usize = 250;
/// A second on either side holds a gap between words.
const FLOOR_REACH: usize = 62;
/// Within one sound of speech.
const NEAR_REACH: usize = 2;
/// Stands in for the power of digital silence.
const TINY: f32 = 1e-18;
/// The natural logarithm of a ratio beyond which nothing changes: 52 dB.
const WIDEST: f32 = 12.0;

type Bands = Grid<f32, BANDS>;

pub(super) fn bins_of(band: usize) -> Range<usize> {
    EDGES[band]..EDGES[band + 1]
}

/// What a stretch of both microphones shows, frame by frame.
pub(super) struct Evidence {
    pub cues: Grid<[f32; CUES], BANDS>,
    /// The speech in the air, as the contact microphone tells it by the path of these seconds.
    pub usual: Vec<Spectrum>,
    /// The same by the path of this moment, which follows the mouth but takes in more wind.
    pub momentary: Vec<Spectrum>,
}

impl Evidence {
    pub fn of(air: &[Spectrum], body: &[Spectrum]) -> Self {
        let (air_bands, body_bands) = (powers(air), powers(body));
        let (air_near, body_near) = (mean(&air_bands, NEAR_REACH), mean(&body_bands, NEAR_REACH));
        let (air_floor, body_floor) = (least(&air_near, FLOOR_REACH), least(&body_near, FLOOR_REACH));
        let (air_usual, body_usual) = (mean(&air_bands, USUAL_REACH), mean(&body_bands, USUAL_REACH));
        let level: Bands =
            air_usual.iter().map(|row| [row.iter().sum::<f32>() / BANDS as f32; BANDS]).collect();

        // The path shows best where the body is above its own hiss or hum, and no gust is blowing.
        let speaking = zip(&body_near, &body_floor, |near, floor| near / (near + 4.0 * floor + TINY));
        let loudness = zip(&air_near, &air_usual, |near, usual| near + 0.1 * usual + TINY);
        let weights = zip(&speaking, &loudness, |speaking, loudness| speaking * speaking / loudness);
        let all_products = || zip(air, body, products);
        let usual = predicted(body, &mean(&weighted(all_products(), &weights), USUAL_REACH));
        let momentary = predicted(body, &mean(&mean(&all_products(), 1), 1));

        let (usual_bands, steadiness) = (powers(&usual), steadiness(air));
        let unexplained = |prediction: &[Spectrum]| powers(&zip(air, prediction, |air, told| air - told));
        let ratios: [(&Bands, &Bands); CUES] = [
            (&air_bands, &level),
            (&air_floor, &level),
            (&air_usual, &level),
            (&steadiness, &air_near),
            (&body_bands, &body_floor),
            (&body_bands, &body_usual),
            (&usual_bands, &air_bands),
            (&unexplained(&usual), &air_bands),
            (&powers(&momentary), &air_bands),
            (&unexplained(&momentary), &air_bands),
            (&mean(&usual_bands, USUAL_REACH), &air_usual),
        ];
        let logs = ratios.map(|(one, other)| {
            zip(one, other, |one, other| (ln(one + TINY) - ln(other + TINY)).clamp(-WIDEST, WIDEST))
        });
        let cues =
            (0..air.len()).map(|frame| from_fn(|band| from_fn(|cue| logs[cue][frame][band]))).collect();
        Self { cues, usual, momentary }
    }
}

/// The parts of the air times the body's conjugate, and the body's power.
type Products = [f32; 3];

fn products(air: Complex32, body: Complex32) -> Products {
    let cross = air * body.conj();
    [cross.re, cross.im, body.norm_sqr()]
}

fn weighted(mut products: Grid<Products, BINS>, weights: &Bands) -> Grid<Products, BINS> {
    for (row, weights) in products.iter_mut().zip(weights) {
        for (band, weight) in weights.iter().enumerate() {
            row[bins_of(band)].as_flattened_mut().iter_mut().for_each(|part| *part *= weight);
        }
    }
    products
}

/// The least-squares prediction of the air from the body. A bin's neighbours count half.
fn predicted(body: &[Spectrum], products: &Grid<Products, BINS>) -> Vec<Spectrum> {
    let frame = |(body, row): (&Spectrum, &[Products; BINS])| {
        from_fn(|bin| {
            let [below, above] = [bin.wrapping_sub(1), bin + 1].map(|at| row.get(at).unwrap_or(&[0.0; 3]));
            let [re, im, power] = from_fn(|part| 2.0 * row[bin][part] + below[part] + above[part]);
            body[bin] * (Complex32::new(re, im) * (power + TINY).recip())
        })
    };
    body.iter().zip(products).map(frame).collect()
}

/// The power whose phase advances evenly from frame to frame. A tone's does, and that of wind does not.
fn steadiness(air: &[Spectrum]) -> Bands {
    let mut turns = vec![[Complex32::ZERO; BINS]];
    turns.extend(air.windows(2).map(|two| from_fn(|bin| two[1][bin] * two[0][bin].conj())));
    // The square of a product of two spectra can pass the range of 32 bits.
    in_bands(&mean(&turns, NEAR_REACH), |turn| widen(turn).norm_sqr().sqrt() as f32)
}

fn powers(spectra: &[Spectrum]) -> Bands {
    in_bands(spectra, |value| value.norm_sqr())
}

fn in_bands(spectra: &[Spectrum], measure: impl Fn(Complex32) -> f32) -> Bands {
    let frame = |spectrum: &Spectrum| {
        let bins = spectrum.map(&measure);
        from_fn(|band| bins[bins_of(band)].iter().sum::<f32>() / bins_of(band).len() as f32)
    };
    spectra.iter().map(frame).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cues_are_those_that_the_network_learned_from() {
        let sound = |seed: usize| -> Vec<Spectrum> {
            let part = |frame: usize, bin: usize, seed: usize| {
                ((frame * frame * seed + bin * bin * 7 + frame * bin) % 101) as f32 / 50.0 - 1.0
            };
            let value = |frame, bin| {
                Complex32::new(part(frame, bin, seed), part(frame, bin, 5)) * (1 + frame % 40) as f32
            };
            (0..600).map(|frame| from_fn(|bin| value(frame, bin) / (1 + bin) as f32)).collect()
        };
        let cues = Evidence::of(&sound(3), &sound(11)).cues;
        // From `cues_of` in scripts/denoiser/cues.py.
        for (frame, band, wanted) in [
            (0, 0, [-1.774, -0.820, 3.355, -0.427, -0.610, -5.156, -1.514, -1.263, 0.199, -2.902, -1.479]),
            (300, 9, [-1.915, -5.753, -1.222, -1.361, 5.000, -0.515, -1.465, -0.409, -1.210, -0.214, -1.619]),
            (
                590,
                47,
                [-6.941, -11.451, -7.648, -1.037, 4.684, 0.714, -1.531, -0.007, -1.251, -0.394, -1.546],
            ),
        ] {
            let found: [f32; CUES] = cues[frame][band];
            assert!(
                found.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 0.005),
                "{found:?}"
            );
        }
    }
}
