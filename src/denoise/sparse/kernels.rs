//! Sums and products of whole atoms, with the widest vector instructions that the processor has.

use pulp::{Arch, Simd, WithSimd};
use realfft::num_complex::Complex32;

/// `sum += scale × values`.
pub(in crate::denoise) fn add_scaled(sum: &mut [Complex32], scale: Complex32, values: &[Complex32]) {
    add_all_scaled(sum, [(scale, values)]);
}

/// The same for several terms in one sweep.
pub(super) fn add_all_scaled<const N: usize>(sum: &mut [Complex32], terms: [(Complex32, &[Complex32]); N]) {
    struct Kernel<'a, const N: usize>(&'a mut [Complex32], [(Complex32, &'a [Complex32]); N]);

    impl<const N: usize> WithSimd for Kernel<'_, N> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let (sums, last_sums) = S::as_mut_simd_c32s(self.0);
            let mut terms = [(simd.splat_c32s(Complex32::ZERO), &[][..]); N];
            for (term, (scale, values)) in terms.iter_mut().zip(self.1) {
                let (values, last_values) = S::as_simd_c32s(values);
                *term = (simd.splat_c32s(scale), &values[..sums.len()]);
                last_sums.iter_mut().zip(last_values).for_each(|(sum, value)| *sum += scale * value);
            }
            for (at, sum) in sums.iter_mut().enumerate() {
                let mut total = *sum;
                for (scale, values) in terms {
                    total = simd.mul_add_c32s(scale, values[at], total);
                }
                *sum = total;
            }
        }
    }

    Arch::new().dispatch(Kernel(sum, terms));
}

/// `atomᴴ values` for each of `atoms`, in one sweep.
pub(super) fn inner_products<const N: usize>(
    atoms: [&[Complex32]; N],
    values: &[Complex32],
) -> [Complex32; N] {
    struct Kernel<'a, const N: usize>([&'a [Complex32]; N], &'a [Complex32]);

    impl<const N: usize> WithSimd for Kernel<'_, N> {
        type Output = [Complex32; N];

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
            let (values, last_values) = S::as_simd_c32s(self.1);
            let (mut atoms, mut products) = ([&[][..]; N], [Complex32::ZERO; N]);
            for ((atom, product), whole) in atoms.iter_mut().zip(&mut products).zip(self.0) {
                let (head, last) = S::as_simd_c32s(whole);
                *atom = &head[..values.len()];
                *product = last.iter().zip(last_values).map(|(own, value)| own.conj() * value).sum();
            }
            // Conjugating the values instead lets all atoms share that work.
            let mut sums = [simd.splat_c32s(Complex32::ZERO); N];
            for (at, &value) in values.iter().enumerate() {
                for (sum, atom) in sums.iter_mut().zip(atoms) {
                    *sum = simd.conj_mul_add_c32s(value, atom[at], *sum);
                }
            }
            for (product, sum) in products.iter_mut().zip(sums) {
                *product += simd.reduce_sum_c32s(sum).conj();
            }
            products
        }
    }

    Arch::new().dispatch(Kernel(atoms, values))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(64))]
        #[test]
        fn inner_products_are_the_plain_sums_at_any_length(
            parts in prop::collection::vec(prop::array::uniform4(-1f32..1.0), 0..70),
        ) {
            let (atom, values): (Vec<_>, Vec<_>) =
                parts.iter().map(|&[a, b, c, d]| (Complex32::new(a, b), Complex32::new(c, d))).unzip();
            for (found, own) in inner_products([&atom, &values], &values).into_iter().zip([&atom, &values]) {
                let wanted: Complex32 = own.iter().zip(&values).map(|(own, value)| own.conj() * value).sum();
                prop_assert!((found - wanted).norm() < 1e-4);
            }
        }
    }
}
