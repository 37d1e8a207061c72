//! Transforms of real signals, by complex ones of half the length.
//!
//! Even and odd samples are taken as the parts of complex points. What is wanted of their transform
//! is then, at each bin, one factor on that bin and another on the conjugate of its mirror image. The
//! library for real signals takes as long over that step as over the transform; here it is vectorised.

use std::f64::consts::TAU;
use std::sync::Arc;

use pulp::{Simd, WithSimd};
use rustfft::num_complex::{Complex32, Complex64};
use rustfft::{Fft, FftPlanner};

/// Bins are mirrored in pieces that stay in the fastest cache.
const PIECE: usize = 256;

/// The two factors of each bin.
struct Mirror {
    own: Vec<Complex32>,
    image: Vec<Complex32>,
}

struct Mirroring<'a> {
    mirror: &'a Mirror,
    points: &'a [Complex32],
    out: &'a mut [Complex32],
}

impl WithSimd for Mirroring<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { mirror, points, out } = self;
        out[0] = mirror.own[0] * points[0] + mirror.image[0] * points[0].conj();
        let mut reversed = [Complex32::ZERO; PIECE];
        for (start, images) in (1..).step_by(PIECE).zip(points[1..].rchunks(PIECE)) {
            let (bins, reversed) = (start..start + images.len(), &mut reversed[..images.len()]);
            let whole: (&mut [[u8; 8]], &[[u8; 8]]) =
                (bytemuck::cast_slice_mut(reversed), bytemuck::cast_slice(images));
            whole.0.iter_mut().zip(whole.1.iter().rev()).for_each(|(out, image)| *out = *image);
            let [own, point, factor, image] =
                [&mirror.own[bins.clone()], &points[bins.clone()], &mirror.image[bins.clone()], reversed]
                    .map(S::as_simd_c32s);
            let (vectors, rest) = S::as_mut_simd_c32s(&mut out[bins]);
            for (at, out) in vectors.iter_mut().enumerate() {
                *out =
                    simd.mul_add_c32s(own.0[at], point.0[at], simd.conj_mul_c32s(image.0[at], factor.0[at]));
            }
            for (at, out) in rest.iter_mut().enumerate() {
                *out = own.1[at] * point.1[at] + factor.1[at] * image.1[at].conj();
            }
        }
    }
}

impl Mirror {
    fn apply(&self, points: &[Complex32], out: &mut [Complex32]) {
        pulp::Arch::new().dispatch(Mirroring { mirror: self, points, out });
    }
}

/// A plan for signals of one even length. Each thread needs a clone of its own.
#[derive(Clone)]
pub struct Fourier {
    forward: Arc<dyn Fft<f32>>,
    inverse: Arc<dyn Fft<f32>>,
    /// `exp(-2πi × bin / size)`, and the factors that give the spectrum.
    turns: Arc<[Complex32]>,
    untangling: Arc<Mirror>,
    points: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

/// An impulse response, ready for [`Fourier::filter`].
pub struct Filter(Mirror);

impl Fourier {
    pub fn new(size: usize) -> Self {
        let (half, mut planner) = (size / 2, FftPlanner::new());
        let (forward, inverse) = (planner.plan_fft_forward(half), planner.plan_fft_inverse(half));
        let turn = |bin: usize| Complex64::cis(-TAU * bin as f64 / size as f64);
        let turns: Arc<[_]> =
            (0..half).map(turn).map(|turn| Complex32::new(turn.re as f32, turn.im as f32)).collect();
        let factors = |sign: f32| turns.iter().map(|turn| (1.0 + sign * Complex32::I * turn) / 2.0).collect();
        let untangling = Arc::new(Mirror { own: factors(-1.0), image: factors(1.0) });
        Self { forward, inverse, turns, untangling, points: Vec::new(), scratch: Vec::new() }
    }

    pub fn size(&self) -> usize {
        2 * self.turns.len()
    }

    /// The place for the next signal. It is made on first use, so that a plan is cheap to clone.
    pub fn input(&mut self) -> &mut [f32] {
        let room = self.forward.get_inplace_scratch_len().max(self.inverse.get_inplace_scratch_len());
        self.scratch.resize(room.max(self.turns.len()), Complex32::ZERO);
        self.points.resize(self.turns.len(), Complex32::ZERO);
        bytemuck::cast_slice_mut(&mut self.points)
    }

    /// Uses up the input, and puts its unscaled spectrum into `bins`.
    pub fn spectrum(&mut self, bins: &mut Vec<Complex32>) {
        self.forward.process_with_scratch(&mut self.points, &mut self.scratch);
        bins.resize(self.points.len() + 1, Complex32::ZERO);
        self.untangling.apply(&self.points, bins);
        bins[self.points.len()] = (self.points[0].re - self.points[0].im).into();
    }

    /// Uses up the input, which is the filter's impulse response.
    pub fn make_filter(&mut self) -> Filter {
        self.forward.process_with_scratch(&mut self.points, &mut self.scratch);
        let half = self.points.len();
        let factors = |bin: usize| {
            let (point, image) = (self.points[bin], self.points[(half - bin) % half].conj());
            // The spectra of the even taps and, times i, of the odd ones.
            let (even, odd) = ((point + image) / (2 * half) as f32, (point - image) / (2 * half) as f32);
            let delay = self.turns[bin] * self.turns[bin];
            (even + odd * (1.0 - delay) / 2.0, odd * (1.0 + delay) / 2.0)
        };
        let (own, image) = (0..half).map(factors).unzip();
        Filter(Mirror { own, image })
    }

    /// Uses up the input, and returns its circular convolution with the filter.
    pub fn filter(&mut self, filter: &Filter) -> &[f32] {
        self.forward.process_with_scratch(&mut self.points, &mut self.scratch);
        filter.0.apply(&self.points, &mut self.scratch);
        let half = self.points.len();
        self.points.resize(self.scratch.len(), Complex32::ZERO);
        self.inverse.process_with_scratch(&mut self.scratch[..half], &mut self.points);
        bytemuck::cast_slice(&self.scratch[..half])
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn signal() -> impl Strategy<Value = Vec<f32>> {
        (1usize..400).prop_flat_map(|half| prop::collection::vec(-1f32..1.0, 2 * half))
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(30))]
        #[test]
        fn the_spectrum_is_that_of_the_library_for_real_signals(mut signal in signal()) {
            let (mut fourier, mut bins) = (Fourier::new(signal.len()), Vec::new());
            fourier.input().copy_from_slice(&signal);
            fourier.spectrum(&mut bins);
            let library = realfft::RealFftPlanner::new().plan_fft_forward(signal.len());
            let mut wanted = library.make_output_vec();
            library.process(&mut signal, &mut wanted).unwrap();
            prop_assert!(bins.len() == wanted.len() && bins.iter().zip(wanted).all(|(a, b)| (a - b).norm() < 1e-4));
        }

        #[test]
        fn filtering_is_circular_convolution(signal in signal()) {
            let (size, mut fourier) = (signal.len(), Fourier::new(signal.len()));
            let taps: Vec<f32> = (0..size).map(|tap| (tap as f32).cos() / (1 + tap) as f32).collect();
            fourier.input().copy_from_slice(&taps);
            let filter = fourier.make_filter();
            fourier.input().copy_from_slice(&signal);
            for (at, found) in fourier.filter(&filter).iter().enumerate() {
                let wanted: f32 = (0..size).map(|tap| taps[tap] * signal[(at + size - tap) % size]).sum();
                prop_assert!((found - wanted).abs() < 1e-4);
            }
        }
    }
}
