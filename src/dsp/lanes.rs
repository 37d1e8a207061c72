//! Eight numbers computed side by side, with the vector instructions that the processor has.
//!
//! Nothing here fuses a multiplication with an addition or reorders a sum, so the choice of
//! instructions does not change a result. Callers must be inlined into `pulp::Arch::dispatch`.

use std::ops::{Add, Mul, Sub};

use pulp::Simd;

/// How many numbers go side by side.
pub const LANES: usize = 8;

/// Eight numbers in memory.
pub type Lanes = [f32; LANES];

/// Eight numbers in registers.
#[derive(Clone, Copy)]
pub struct Vector<S> {
    simd: S,
    pub lanes: Lanes,
}

/// Applies an operation on native vectors to as many of them as make eight lanes.
macro_rules! lanewise {
    ($left:expr, $right:expr, |$simd:ident, $a:ident, $b:ident| $operation:expr) => {{
        const { assert!(LANES.is_multiple_of(S::F32_LANES)) };
        let (mut out, right) = ($left, $right);
        let $simd = out.simd;
        let (lefts, rights) = (S::as_mut_simd_f32s(&mut out.lanes).0, S::as_simd_f32s(&right.lanes).0);
        for part in 0..lefts.len() {
            let ($a, $b) = (lefts[part], rights[part]);
            lefts[part] = $operation;
        }
        out
    }};
}

macro_rules! operator {
    ($name:ident, $method:ident, $native:ident) => {
        impl<S: Simd> $name for Vector<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                lanewise!(self, other, |simd, a, b| simd.$native(a, b))
            }
        }
    };
}

operator!(Add, add, add_f32s);
operator!(Sub, sub, sub_f32s);
operator!(Mul, mul, mul_f32s);

impl<S: Simd> Vector<S> {
    /// Loads `lanes`.
    #[inline(always)]
    pub fn new(simd: S, lanes: Lanes) -> Self {
        Self { simd, lanes }
    }

    /// `value` in every lane.
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self::new(simd, [value; LANES])
    }

    /// Each lane times `factor`.
    #[inline(always)]
    pub fn scaled(self, factor: f32) -> Self {
        self * Self::splat(self.simd, factor)
    }

    /// The larger of each two lanes.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        lanewise!(self, other, |simd, a, b| simd.max_f32s(a, b))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        lanewise!(self, self, |simd, a, _b| simd.abs_f32s(a))
    }

    /// Each lane's square root.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        lanewise!(self, self, |simd, a, _b| simd.sqrt_f32s(a))
    }

    /// 1 where a lane is below zero, else 0.
    #[inline(always)]
    pub fn is_negative(self) -> Self {
        lanewise!(self, Self::splat(self.simd, 0.0), |simd, a, zero| {
            simd.select_f32s(simd.less_than_f32s(a, zero), simd.splat_f32s(1.0), zero)
        })
    }

    /// Each lane over the same lane of `divisor`, or 0 where that is not above zero.
    #[inline(always)]
    pub fn over(self, divisor: Self) -> Self {
        lanewise!(self, divisor, |simd, a, b| {
            let zero = simd.splat_f32s(0.0);
            simd.select_f32s(simd.less_than_f32s(zero, b), simd.div_f32s(a, b), zero)
        })
    }

    /// Lanes 0 and 1 change places, as do 2 and 3, and so on.
    #[inline(always)]
    pub fn partners(self) -> Self {
        let [a, b, c, d, e, f, g, h] = self.lanes;
        Self::new(self.simd, [b, a, d, c, f, e, h, g])
    }

    /// The sum of the lanes.
    #[inline(always)]
    pub fn total(self) -> f64 {
        self.lanes.iter().map(|&lane| f64::from(lane)).sum()
    }
}

/// Rows of lanes that begin on a cache line, so that no load straddles two.
pub struct LaneBuffer {
    numbers: Vec<f32>,
    start: usize,
    rows: usize,
}

impl LaneBuffer {
    const CACHE_LINE_BYTES: usize = 64;

    /// `rows` of zeros.
    pub fn new(rows: usize) -> Self {
        let numbers = vec![0.0; rows * LANES + Self::CACHE_LINE_BYTES];
        let start = numbers.as_ptr().addr().wrapping_neg() % Self::CACHE_LINE_BYTES / size_of::<f32>();
        Self { numbers, start, rows }
    }

    #[inline(always)]
    pub fn rows(&mut self) -> &mut [Lanes] {
        &mut self.numbers[self.start..].as_chunks_mut().0[..self.rows]
    }

    /// So many rows, to be written over. It grows if it must.
    pub fn room_for(&mut self, rows: usize) -> &mut [Lanes] {
        if rows > self.rows {
            *self = Self::new(rows);
        }
        &mut self.rows()[..rows]
    }
}

/// The natural logarithm of a positive, normal number; not a number if `x` is not finite. It has
/// no branch and no table, so that loops over it are vectorised.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    // x = m × 2^e with m between √½ and √2, and ln m = 2 artanh((m - 1)/(m + 1)).
    let exponent = x.to_bits().wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let mantissa = f32::from_bits(x.to_bits().wrapping_sub((exponent << 23) as u32));
    let t = (mantissa - 1.0) / (mantissa + 1.0);
    let u = t * t;
    let series = 2.0 + u * (2.0 / 3.0 + u * (2.0 / 5.0 + u * (2.0 / 7.0 + u * (2.0 / 9.0))));
    exponent as f32 * std::f32::consts::LN_2 + t * series + x * 0.0
}

/// e to the power of `-|x|`, and no less than about 1e-26. Like [`ln`], it is vectorised.
#[inline(always)]
pub fn decay(x: f32) -> f32 {
    // Adding this leaves the nearest whole number in the low bits of the sum.
    const ROUNDER: f32 = 12_582_912.0;
    let x = if x.abs() < 60.0 { -x.abs() } else { -60.0 };
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let r = x - (shifted - ROUNDER) * std::f32::consts::LN_2;
    let tail = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0));
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * tail)));
    f32::from_bits(series.to_bits().wrapping_add(shifted.to_bits() << 23))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(2000))]
        #[test]
        fn the_logarithm_is_exact_to_single_precision(power in -80f64..80.0) {
            let x = power.exp() as f32;
            prop_assert!((f64::from(ln(x)) - f64::from(x).ln()).abs() < 2e-7 * power.abs().max(1.0));
        }

        #[test]
        fn the_decay_is_exact_to_single_precision(x in -59f32..59.0) {
            let error = f64::from(decay(x)) / f64::from(-x.abs()).exp() - 1.0;
            prop_assert!(error.abs() < 4e-7 * f64::from(x.abs().max(1.0)));
        }
    }

    #[test]
    fn a_missing_value_stays_missing_through_the_logarithm() {
        assert!(ln(f32::NAN).is_nan() && ln(f32::INFINITY).is_nan());
    }
}
