//! The Hann-windowed Fourier transform of eight channels at once, up to a highest wanted bin.
//!
//! A library transform takes one channel at a time, and spends much of it shuffling numbers within
//! vectors. With a channel in each lane there is nothing to shuffle, and interleaved audio is
//! already in that order.

use std::f64::consts::TAU;
use std::ops::{Add, Sub};

use pulp::Simd;

use crate::dsp::hann;
use crate::dsp::lanes::{LaneBuffer, Lanes, Vector};

/// The real and the imaginary part of one bin.
pub type Bin = [Lanes; 2];

/// Pieces of this many points (16 KiB) are finished while they are in the fastest cache.
const CACHED_POINTS: usize = 256;

/// Eight complex numbers.
#[derive(Clone, Copy)]
pub struct Complex<S> {
    pub re: Vector<S>,
    pub im: Vector<S>,
}

impl<S: Simd> Complex<S> {
    #[inline(always)]
    pub fn new(simd: S, bin: &Bin) -> Self {
        Self { re: Vector::new(simd, bin[0]), im: Vector::new(simd, bin[1]) }
    }

    #[inline(always)]
    pub fn bin(self) -> Bin {
        [self.re.lanes, self.im.lanes]
    }

    #[inline(always)]
    pub fn power(self) -> Vector<S> {
        self.re * self.re + self.im * self.im
    }

    /// Each lane times the conjugate of its partner's.
    #[inline(always)]
    pub fn cross(self) -> Self {
        let (re, im) = (self.re.partners(), self.im.partners());
        Self { re: self.re * re + self.im * im, im: self.im * re - self.re * im }
    }

    #[inline(always)]
    fn turned(self, [cos, sin]: [f32; 2]) -> Self {
        Self { re: self.re.scaled(cos) - self.im.scaled(sin), im: self.re.scaled(sin) + self.im.scaled(cos) }
    }
}

impl<S: Simd> Add for Complex<S> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<S: Simd> Sub for Complex<S> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

/// Even and odd samples are taken as the parts of half as many complex points, which are
/// transformed by radix-4 decimation in time and then separated.
pub struct Transform {
    /// Halved, which is the factor that the separation needs.
    window: Vec<f32>,
    /// The size of the first, twiddle-free transforms: 4, or 2 if the points are no power of 4.
    leaf: usize,
    /// The first point of each of those.
    leaf_starts: Vec<usize>,
    /// For each later stage, the three twiddle factors of each butterfly.
    stages: Vec<Vec<[[f32; 2]; 3]>>,
    separators: Vec<[f32; 2]>,
    points: LaneBuffer,
    spectrum: LaneBuffer,
}

impl Transform {
    /// For frames of `size` samples, a power of two from 16 up, and bins below `bins`.
    pub fn new(size: usize, bins: usize) -> Self {
        let points = size / 2;
        let leaf = if points.ilog2().is_multiple_of(2) { 4 } else { 2 };
        let digits = (points / leaf).ilog2() / 2;
        let reversed = |index: usize| (0..digits).fold(0, |sum, digit| sum * 4 + (index >> (2 * digit)) % 4);
        let turn = |step: usize, steps: usize| {
            let (sin, cos) = libm::sincos(-TAU * step as f64 / steps as f64);
            [cos as f32, sin as f32]
        };
        let stage = |quarter: usize| {
            (0..quarter).map(|step| [1, 2, 3].map(|times| turn(times * step, 4 * quarter))).collect()
        };
        Self {
            window: hann(size).iter().map(|weight| weight / 2.0).collect(),
            leaf,
            leaf_starts: (0..points / leaf).map(reversed).collect(),
            stages: (0..digits).map(|digit| stage(leaf << (2 * digit))).collect(),
            separators: (0..bins).map(|bin| turn(bin, size)).collect(),
            points: LaneBuffer::new(size),
            spectrum: LaneBuffer::new(2 * bins),
        }
    }

    /// The unscaled spectrum of one frame.
    #[inline(always)]
    pub fn of<S: Simd>(&mut self, simd: S, frame: &[Lanes]) -> &[Bin] {
        let points: &mut [Bin] = self.points.rows().as_chunks_mut().0;
        let (count, bins) = (points.len(), self.separators.len());
        let input =
            Windowed { samples: &frame.as_chunks().0[..count], window: &self.window.as_chunks().0[..count] };
        let cached = self.stages.partition_point(|stage| 4 * stage.len() <= CACHED_POINTS);
        let piece = self.leaf << (2 * cached);
        for (points, starts) in points.chunks_exact_mut(piece).zip(self.leaf_starts.chunks(piece / self.leaf))
        {
            if self.leaf == 4 {
                input.leaves_of_four(simd, starts, points);
            } else {
                input.leaves_of_two(simd, starts, points);
            }
            for twiddles in &self.stages[..cached] {
                combine(simd, twiddles, bins, points);
            }
        }
        for twiddles in &self.stages[cached..] {
            combine(simd, twiddles, bins, points);
        }
        let spectrum: &mut [Bin] = self.spectrum.rows().as_chunks_mut().0;
        for (index, (bin, &separator)) in spectrum.iter_mut().zip(&self.separators).enumerate() {
            let own = Complex::new(simd, &points[index]);
            let mirror = Complex::new(simd, &points[(count - index) & (count - 1)]);
            let even = Complex { re: own.re + mirror.re, im: own.im - mirror.im };
            let odd = Complex { re: own.im + mirror.im, im: mirror.re - own.re };
            *bin = (even + odd.turned(separator)).bin();
        }
        spectrum
    }
}

struct Windowed<'a> {
    samples: &'a [Bin],
    window: &'a [[f32; 2]],
}

impl Windowed<'_> {
    #[inline(always)]
    fn point<S: Simd>(&self, simd: S, index: usize) -> Complex<S> {
        let (raw, [even, odd]) = (Complex::new(simd, &self.samples[index]), self.window[index]);
        Complex { re: raw.re.scaled(even), im: raw.im.scaled(odd) }
    }

    #[inline(always)]
    fn leaves_of_four<S: Simd>(&self, simd: S, starts: &[usize], points: &mut [Bin]) {
        let step = self.samples.len() / 4;
        for (leaf, &start) in points.as_chunks_mut().0.iter_mut().zip(starts) {
            let (a, b) = (self.point(simd, start), self.point(simd, start + step));
            *leaf = butterfly(a, b, self.point(simd, start + 2 * step), self.point(simd, start + 3 * step));
        }
    }

    #[inline(always)]
    fn leaves_of_two<S: Simd>(&self, simd: S, starts: &[usize], points: &mut [Bin]) {
        for (leaf, &start) in points.as_chunks_mut().0.iter_mut().zip(starts) {
            let (a, b) = (self.point(simd, start), self.point(simd, start + self.samples.len() / 2));
            *leaf = [(a + b).bin(), (a - b).bin()];
        }
    }
}

#[inline(always)]
fn butterfly<S: Simd>(a: Complex<S>, b: Complex<S>, c: Complex<S>, d: Complex<S>) -> [Bin; 4] {
    let (sum, difference, odd_sum, odd) = (a + c, a - c, b + d, b - d);
    [
        (sum + odd_sum).bin(),
        [(difference.re + odd.im).lanes, (difference.im - odd.re).lanes],
        (sum - odd_sum).bin(),
        [(difference.re - odd.im).lanes, (difference.im + odd.re).lanes],
    ]
}

/// Joins each four transforms into one, but for the points that no bin below `bins` depends on.
#[inline(always)]
fn combine<S: Simd>(simd: S, twiddles: &[[[f32; 2]; 3]], bins: usize, points: &mut [Bin]) {
    let quarter = twiddles.len();
    let wanted = [0..bins.min(quarter), bins.max(quarter.saturating_sub(bins))..quarter];
    for group in points.chunks_exact_mut(4 * quarter) {
        let (front, back) = group.split_at_mut(2 * quarter);
        let ((a, b), (c, d)) = (front.split_at_mut(quarter), back.split_at_mut(quarter));
        for steps in wanted.clone() {
            for step in steps {
                let [first, second, third] = twiddles[step];
                [a[step], b[step], c[step], d[step]] = butterfly(
                    Complex::new(simd, &a[step]),
                    Complex::new(simd, &b[step]).turned(first),
                    Complex::new(simd, &c[step]).turned(second),
                    Complex::new(simd, &d[step]).turned(third),
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use rand::{RngExt, SeedableRng};

    proptest! {
        #![proptest_config(crate::seeded_cases(40))]
        #[test]
        fn every_lane_matches_a_library_transform(power in 4u32..15, share in 0f64..1.0, seed: u64) {
            let size = 1usize << power;
            let bins = 1 + (share.powi(3) * (size / 2) as f64) as usize;
            let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
            let frame: Vec<Lanes> = (0..size).map(|_| [(); 8].map(|()| random.random_range(-1.0..1.0))).collect();
            let mut transform = Transform::new(size, bins);
            let spectrum = transform.of(pulp::Scalar::new(), &frame);
            let library = realfft::RealFftPlanner::<f32>::new().plan_fft_forward(size);
            for lane in [0, 5] {
                let mut input: Vec<f32> = frame.iter().zip(hann(size)).map(|(row, w)| row[lane] * w).collect();
                let mut wanted = library.make_output_vec();
                library.process(&mut input, &mut wanted).unwrap();
                for ([re, im], wanted) in spectrum.iter().zip(wanted) {
                    prop_assert!((re[lane] - wanted.re).hypot(im[lane] - wanted.im) < 1e-6 * (size as f32).sqrt());
                }
            }
        }
    }
}
