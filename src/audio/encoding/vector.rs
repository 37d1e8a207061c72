//! AVX2 versions of the loops that every sample of a 24-bit recording passes through.
//!
//! Each does as much as it can in whole registers and returns how much that was. The plain loops
//! do the rest, which on other processors is everything.

#[cfg(not(target_arch = "x86_64"))]
pub(in crate::audio) use other::*;
#[cfg(target_arch = "x86_64")]
pub(in crate::audio) use x86::*;

#[cfg(not(target_arch = "x86_64"))]
mod other {
    pub fn decode_24(_: &[u8], _: &mut [f32]) -> usize {
        0
    }

    pub fn encode_24(_: &[f32], _: &mut [u8]) -> usize {
        0
    }

    pub fn split_eight(_: &[f32], _: usize, _: &mut [f32], _: usize) -> usize {
        0
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256, __m256i};

    use bytemuck::{bytes_of, cast, cast_slice, pod_read_unaligned};
    use pulp::x86::V3;

    /// Eight samples take 24 bytes, but the second half-register reaches 4 bytes further.
    fn whole_groups(bytes: usize, samples: usize) -> usize {
        (bytes.saturating_sub(4) / 24).min(samples / 8)
    }

    /// Returns how many samples were decoded.
    pub fn decode_24(bytes: &[u8], out: &mut [f32]) -> usize {
        let Some(simd) = V3::try_new() else { return 0 };
        let groups = whole_groups(bytes.len(), out.len());
        let widen: __m256i = cast([[-1i8, 0, 1, 2, -1, 3, 4, 5, -1, 6, 7, 8, -1, 9, 10, 11]; 2]);
        simd.vectorize(
            #[inline(always)]
            move || {
                let scale = simd.avx._mm256_set1_ps(1.0 / (1u64 << 31) as f32);
                for (index, out) in out.as_chunks_mut::<8>().0[..groups].iter_mut().enumerate() {
                    let bytes = &bytes[24 * index..][..28];
                    let packed = simd
                        .avx
                        ._mm256_set_m128i(pod_read_unaligned(&bytes[12..]), pod_read_unaligned(&bytes[..16]));
                    let whole = simd.avx2._mm256_shuffle_epi8(packed, widen);
                    *out = cast(simd.avx._mm256_mul_ps(simd.avx._mm256_cvtepi32_ps(whole), scale));
                }
            },
        );
        8 * groups
    }

    /// Returns how many samples were encoded.
    pub fn encode_24(samples: &[f32], out: &mut [u8]) -> usize {
        let Some(simd) = V3::try_new() else { return 0 };
        let groups = whole_groups(out.len(), samples.len());
        let narrow: __m256i = cast([[0i8, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1]; 2]);
        simd.vectorize(
            #[inline(always)]
            move || {
                let avx = simd.avx;
                let (scale, lowest, highest) = (
                    avx._mm256_set1_ps(8_388_608.0),
                    avx._mm256_set1_ps(-8_388_608.0),
                    avx._mm256_set1_ps(8_388_607.0),
                );
                for (index, samples) in samples.as_chunks::<8>().0[..groups].iter().enumerate() {
                    let scaled = avx._mm256_mul_ps(cast(*samples), scale);
                    let whole =
                        avx._mm256_cvtps_epi32(avx._mm256_min_ps(avx._mm256_max_ps(scaled, lowest), highest));
                    let packed = simd.avx2._mm256_shuffle_epi8(whole, narrow);
                    let out = &mut out[24 * index..][..28];
                    out[..16].copy_from_slice(&bytes_of(&packed)[..16]);
                    out[12..].copy_from_slice(&bytes_of(&packed)[16..]);
                }
            },
        );
        8 * groups
    }

    /// Copies the first eight samples of each frame, `width` apart, into eight `rows` that are
    /// `length` apart. Returns how many frames were copied.
    pub fn split_eight(frames: &[f32], width: usize, rows: &mut [f32], length: usize) -> usize {
        let Some(simd) = V3::try_new() else { return 0 };
        let count = (frames.len() + width).saturating_sub(8) / width / 8 * 8;
        simd.vectorize(
            #[inline(always)]
            move || {
                let avx = simd.avx;
                for first in (0..count).step_by(8) {
                    let block = &frames[first * width..][..7 * width + 8];
                    for half in [0, 4] {
                        // Four channels of frames n and n + 4 share a register, which leaves two 4 × 4 transposes.
                        let mut loaded: [__m256; 4] = cast([0f32; 32]);
                        for (n, register) in loaded.iter_mut().enumerate() {
                            let low = pod_read_unaligned(cast_slice(&block[n * width + half..][..4]));
                            let high = pod_read_unaligned(cast_slice(&block[(n + 4) * width + half..][..4]));
                            *register = avx._mm256_set_m128(high, low);
                        }
                        let [a, b, c, d] = loaded;
                        let (ac_low, ac_high) = (avx._mm256_unpacklo_ps(a, c), avx._mm256_unpackhi_ps(a, c));
                        let (bd_low, bd_high) = (avx._mm256_unpacklo_ps(b, d), avx._mm256_unpackhi_ps(b, d));
                        let turned = [
                            avx._mm256_unpacklo_ps(ac_low, bd_low),
                            avx._mm256_unpackhi_ps(ac_low, bd_low),
                            avx._mm256_unpacklo_ps(ac_high, bd_high),
                            avx._mm256_unpackhi_ps(ac_high, bd_high),
                        ];
                        for (row, samples) in turned.into_iter().enumerate() {
                            rows[(half + row) * length + first..][..8]
                                .copy_from_slice(&cast::<_, [f32; 8]>(samples));
                        }
                    }
                }
            },
        );
        count
    }
}
