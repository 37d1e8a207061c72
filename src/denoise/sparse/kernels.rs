//! Sums and products of whole atoms, with the vector instructions that the processor has.
//!
//! A complex product would shuffle each atom's real and imaginary parts. The solver's kernels take an atom as plain
//! numbers instead, and work on two vectors that are a quarter turn apart.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};
use realfft::num_complex::Complex32;

/// Adds `scale × atom` for each term to a sum that is kept in two parts, as `direct + i turned`.
#[inline(always)]
pub(super) fn add_terms<S: Simd, const N: usize>(
    simd: S,
    [direct, turned]: [&mut [Complex32]; 2],
    terms: [(Complex32, &[Complex32]); N],
) {
    let (direct, last_direct) = S::as_mut_simd_f32s(cast_slice_mut(direct));
    let (turned, last_turned) = S::as_mut_simd_f32s(cast_slice_mut(turned));
    let mut wide = [(simd.splat_f32s(0.0), simd.splat_f32s(0.0), &[][..]); N];
    for (wide, (scale, atom)) in wide.iter_mut().zip(terms) {
        let (atom, last) = S::as_simd_f32s(cast_slice(atom));
        *wide = (simd.splat_f32s(scale.re), simd.splat_f32s(scale.im), &atom[..direct.len()]);
        for ((direct, turned), value) in last_direct.iter_mut().zip(&mut *last_turned).zip(last) {
            (*direct, *turned) = (*direct + scale.re * value, *turned + scale.im * value);
        }
    }
    let turned = &mut turned[..direct.len()];
    for at in 0..direct.len() {
        let mut sums = (direct[at], turned[at]);
        for (re, im, atom) in wide {
            sums = (simd.mul_add_e_f32s(re, atom[at], sums.0), simd.mul_add_e_f32s(im, atom[at], sums.1));
        }
        (direct[at], turned[at]) = sums;
    }
}

/// `atomᴴ direct` for each of `atoms`, where `direct` is `i turned`.
#[inline(always)]
pub(super) fn inner_products<S: Simd, const N: usize>(
    simd: S,
    atoms: [&[Complex32]; N],
    [direct, turned]: [&[Complex32]; 2],
) -> [Complex32; N] {
    let (direct, last_direct) = S::as_simd_f32s(cast_slice(direct));
    let (turned, last_turned) = S::as_simd_f32s(cast_slice(turned));
    let (mut wide, mut products) = ([&[][..]; N], [Complex32::ZERO; N]);
    for ((wide, product), atom) in wide.iter_mut().zip(&mut products).zip(atoms) {
        let (atom, last) = S::as_simd_f32s(cast_slice(atom));
        *wide = &atom[..direct.len()];
        for ((&direct, &turned), value) in last_direct.iter().zip(last_turned).zip(last) {
            *product += Complex32::new(direct, turned) * value;
        }
    }
    let turned = &turned[..direct.len()];
    let mut sums = [(simd.splat_f32s(0.0), simd.splat_f32s(0.0)); N];
    for at in 0..direct.len() {
        for ((re, im), atom) in sums.iter_mut().zip(wide) {
            *re = simd.mul_add_e_f32s(direct[at], atom[at], *re);
            *im = simd.mul_add_e_f32s(turned[at], atom[at], *im);
        }
    }
    for (product, (re, im)) in products.iter_mut().zip(sums) {
        *product += Complex32::new(simd.reduce_sum_f32s(re), simd.reduce_sum_f32s(im));
    }
    products
}

/// `sum += scale × values`.
pub(in crate::denoise) fn add_scaled(sum: &mut [Complex32], scale: Complex32, values: &[Complex32]) {
    struct Kernel<'a>(&'a mut [Complex32], Complex32, &'a [Complex32]);

    impl WithSimd for Kernel<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(sums, scale, values) = self;
            let ((sums, last_sums), (values, last_values)) =
                (S::as_mut_simd_c32s(sums), S::as_simd_c32s(values));
            last_sums.iter_mut().zip(last_values).for_each(|(sum, value)| *sum += scale * value);
            let scale = simd.splat_c32s(scale);
            for (sum, &value) in sums.iter_mut().zip(values) {
                *sum = simd.mul_add_c32s(scale, value, *sum);
            }
        }
    }

    Arch::new().dispatch(Kernel(sum, scale, values));
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    struct Products<'a>([&'a [Complex32]; 2], [&'a [Complex32]; 2]);

    impl WithSimd for Products<'_> {
        type Output = [Complex32; 2];

        fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
            inner_products(simd, self.0, self.1)
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(64))]
        #[test]
        fn inner_products_are_the_plain_sums_at_any_length(
            parts in prop::collection::vec(prop::array::uniform4(-1f32..1.0), 0..70),
        ) {
            let (atom, values): (Vec<_>, Vec<_>) =
                parts.iter().map(|&[a, b, c, d]| (Complex32::new(a, b), Complex32::new(c, d))).unzip();
            let turned: Vec<_> = values.iter().map(|value| value / Complex32::I).collect();
            let found = Arch::new().dispatch(Products([&atom, &values], [&values, &turned]));
            for (found, own) in found.into_iter().zip([&atom, &values]) {
                let wanted: Complex32 = own.iter().zip(&values).map(|(own, value)| own.conj() * value).sum();
                prop_assert!((found - wanted).norm() < 1e-4);
            }
        }
    }
}
