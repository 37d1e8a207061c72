//! Third octaves and their totals.

use std::fmt;
use std::ops::Range;

use realfft::num_complex::Complex32;

use crate::dsp::{Products, ShortTime};
use crate::units::SampleRate;

pub(super) const THIRDS: usize = 30;
pub(super) const BANDS: usize = THIRDS + 2;

const NOMINAL_HZ: [f64; THIRDS] = [
    25., 31.5, 40., 50., 63., 80., 100., 125., 160., 200., 250., 315., 400., 500., 630., 800., 1000., 1250.,
    1600., 2000., 2500., 3150., 4000., 5000., 6300., 8000., 10000., 12500., 16000., 20000.,
];
const THIRD_AT_1_KHZ: f64 = 16.0;
/// Above this share of the sample rate, a converter's filter sets in.
const PASSED_SHARE: f64 = 0.46;

/// A base-10 third octave from 25 Hz to 20 kHz, or a total of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Band(pub(super) usize);

impl Band {
    /// The unweighted total.
    pub const Z: Self = Self(THIRDS);
    /// The A-weighted total.
    pub const A: Self = Self(THIRDS + 1);

    pub fn thirds() -> impl Iterator<Item = Self> {
        (0..THIRDS).map(Self)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..BANDS).map(Self)
    }

    /// The frequency by which a third octave is known; none for a total.
    pub fn nominal_hz(self) -> Option<f64> {
        NOMINAL_HZ.get(self.0).copied()
    }

    /// The third octave that holds `hz`, or else the nearest.
    pub fn at(hz: f64) -> Self {
        Self(((10.0 * (hz / 1000.0).log10() + THIRD_AT_1_KHZ).round() as usize).min(THIRDS - 1))
    }

    /// The factor on each third octave's power in this band.
    pub(super) fn weights(self) -> [f64; THIRDS] {
        std::array::from_fn(|third| match self {
            Self::Z => 1.0,
            Self::A => a_weight(frequency(third as f64)),
            _ => f64::from(u8::from(third == self.0)),
        })
    }
}

impl fmt::Display for Band {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.nominal_hz() {
            Some(hz) => hz.fmt(f),
            None => f.pad(if *self == Self::Z { "Z" } else { "A" }),
        }
    }
}

fn frequency(third: f64) -> f64 {
    1000.0 * 10f64.powf((third - THIRD_AT_1_KHZ) / 10.0)
}

pub(super) fn edges_hz(third: usize) -> Range<f64> {
    frequency(third as f64 - 0.5)..frequency(third as f64 + 0.5)
}

/// How many third octaves audio at this rate holds.
pub(super) fn thirds_at(rate: SampleRate) -> usize {
    (0..THIRDS).take_while(|&third| frequency(third as f64) <= PASSED_SHARE * rate.hz()).count()
}

/// IEC 61672's A-weighting, as a factor on power.
fn a_weight(hz: f64) -> f64 {
    let pole = |corner: f64| hz * hz + corner * corner;
    let amplitude =
        (12194.0 * hz * hz).powi(2) / (pole(20.6) * (pole(107.7) * pole(737.9)).sqrt() * pole(12194.0));
    amplitude.powi(2) * 10f64.powf(0.2)
}

/// The powers of third octaves, followed by their totals.
pub(super) fn with_totals(thirds: [f64; THIRDS]) -> [f64; BANDS] {
    static A_WEIGHTS: std::sync::LazyLock<[f64; THIRDS]> = std::sync::LazyLock::new(|| Band::A.weights());
    let mut bands = [0.0; BANDS];
    bands[..THIRDS].copy_from_slice(&thirds);
    bands[Band::Z.0] = thirds.iter().sum();
    bands[Band::A.0] = thirds.iter().zip(&*A_WEIGHTS).map(|(power, weight)| power * weight).sum();
    bands
}

/// The bins of a spectrum that make one third octave.
pub(super) struct BinRun {
    whole: Range<usize>,
    /// The bins on its edges, each with the share of it that lies inside.
    cut: [(usize, f32); 2],
    /// Its width in bins.
    pub width: f32,
}

impl BinRun {
    pub fn of(third: usize, transform: &ShortTime) -> Self {
        // In these units bin `k` covers `k` up to `k + 1`.
        let place = |hz: f64| (hz / transform.bin_hz() + 0.5).min((transform.size() / 2) as f64);
        let (low, high) = (place(edges_hz(third).start), place(edges_hz(third).end));
        let (first, last) = (low as usize, high as usize);
        let shares = if first == last { [high - low, 0.0] } else { [1.0 - low.fract(), high.fract()] };
        Self {
            whole: (first + 1).min(last)..last,
            cut: [(first, shares[0] as f32), (last, shares[1] as f32)],
            width: (high - low) as f32,
        }
    }

    #[inline(always)]
    pub fn products(&self, first: &[Complex32], second: &[Complex32]) -> Products {
        let mut sums = Products::of(&first[self.whole.clone()], &second[self.whole.clone()]);
        for (bin, share) in self.cut {
            sums.first += share * first[bin].norm_sqr();
            sums.second += share * second[bin].norm_sqr();
            sums.cross += first[bin] * second[bin].conj() * share;
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_a_weighting_is_that_of_the_standards_table() {
        for (hz, wanted_db) in [(25.0, -44.7), (100.0, -19.1), (1000.0, 0.0), (4000.0, 1.0), (20000.0, -9.3)]
        {
            assert!((10.0 * Band::A.weights()[Band::at(hz).0].log10() - wanted_db).abs() < 0.06, "{hz}");
        }
    }

    #[test]
    fn a_flat_spectrum_gives_each_third_octave_its_width() {
        let (transform, flat) = (ShortTime::new(8192, SampleRate::STANDARD), vec![Complex32::ONE; 4097]);
        for third in 0..THIRDS {
            let hz =
                f64::from(BinRun::of(third, &transform).products(&flat, &flat).first) * transform.bin_hz();
            assert!((hz / (edges_hz(third).end - edges_hz(third).start) - 1.0).abs() < 1e-4, "{third}");
        }
    }
}
