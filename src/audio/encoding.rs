//! How samples lie in bytes.

use anyhow::{Result, ensure};

pub(super) mod vector;

use crate::units::SampleRate;

const MAX_CHANNELS: usize = 256;
const RATES_HZ: std::ops::RangeInclusive<u32> = 1000..=768_000;
const INTEGER_SCALE: f32 = 1.0 / (1u64 << 31) as f32;

/// A little-endian sample type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// Unsigned 8-bit PCM.
    U8,
    /// 16-bit PCM.
    I16,
    /// Packed 24-bit PCM.
    I24,
    /// 32-bit PCM.
    I32,
    /// 32-bit float.
    F32,
    /// 64-bit float.
    F64,
}

/// The shape of a file's frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// Frames per second.
    pub rate: SampleRate,
    /// Samples per frame.
    pub channels: usize,
    /// For a compressed file, the plain encoding that holds it without loss.
    pub encoding: Encoding,
}

impl Format {
    /// The size of one frame.
    pub fn frame_bytes(self) -> usize {
        self.channels * self.encoding.bytes()
    }

    pub(super) fn within_limits(self) -> Result<Self> {
        ensure!(
            (1..=MAX_CHANNELS).contains(&self.channels),
            "it has {} channels, and 1 to {MAX_CHANNELS} can be read",
            self.channels
        );
        ensure!(
            RATES_HZ.contains(&self.rate.0),
            "its rate is {}, and {} to {} Hz can be read",
            self.rate,
            RATES_HZ.start(),
            RATES_HZ.end()
        );
        Ok(self)
    }
}

fn from_integer(bytes: [u8; 4]) -> f32 {
    i32::from_le_bytes(bytes) as f32 * INTEGER_SCALE
}

/// One NaN would spread through every transform that touches it.
fn finite(sample: f32) -> f32 {
    if sample.is_finite() { sample } else { 0.0 }
}

fn decode_all<const SIZE: usize>(bytes: &[u8], out: &mut [f32], decode: impl Fn([u8; SIZE]) -> f32) {
    for (sample, bytes) in out.iter_mut().zip(bytes.as_chunks().0) {
        *sample = decode(*bytes);
    }
}

fn encode_all<const SIZE: usize>(samples: &[f32], out: &mut [u8], encode: impl Fn(f32) -> [u8; SIZE]) {
    for (bytes, sample) in out.as_chunks_mut().0.iter_mut().zip(samples) {
        *bytes = encode(*sample);
    }
}

impl Encoding {
    /// The size of one sample.
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::I16 => 2,
            Self::I24 => 3,
            Self::I32 | Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// Whether it can hold values beyond full scale, and ones that are not numbers.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The first sample in `bytes` that is NaN or infinite.
    pub(super) fn first_non_number(self, bytes: &[u8]) -> Option<usize> {
        fn find<const SIZE: usize>(bytes: &[u8], is_number: impl Fn([u8; SIZE]) -> bool) -> Option<usize> {
            let samples = bytes.as_chunks().0;
            // A scan with no early exit vectorises, and nearly always settles it.
            let all = samples.iter().fold(true, |all, &sample| all & is_number(sample));
            if all { None } else { samples.iter().position(|&sample| !is_number(sample)) }
        }
        match self {
            Self::F32 => find(bytes, |bytes| f32::from_le_bytes(bytes).is_finite()),
            Self::F64 => find(bytes, |bytes| f64::from_le_bytes(bytes).is_finite()),
            _ => None,
        }
    }

    /// Fills `out` from `bytes`, sample for sample.
    pub fn decode(self, bytes: &[u8], out: &mut [f32]) {
        match self {
            Self::U8 => decode_all(bytes, out, |[byte]| (f32::from(byte) - 128.0) / 128.0),
            Self::I16 => decode_all(bytes, out, |bytes| f32::from(i16::from_le_bytes(bytes)) / 32768.0),
            Self::I24 => {
                let done = vector::decode_24(bytes, out);
                decode_all(&bytes[3 * done..], &mut out[done..], |[a, b, c]| from_integer([0, a, b, c]));
            }
            Self::I32 => decode_all(bytes, out, from_integer),
            Self::F32 => decode_all(bytes, out, |bytes| finite(f32::from_le_bytes(bytes))),
            Self::F64 => decode_all(bytes, out, |bytes| finite(f64::from_le_bytes(bytes) as f32)),
        }
    }

    /// Fills `out` from `samples`, rounding to the nearest step. Integers clip at full scale.
    pub fn encode(self, samples: &[f32], out: &mut [u8]) {
        match self {
            Self::U8 => encode_all(samples, out, |x| [(x * 128.0 + 128.0).round_ties_even() as u8]),
            Self::I16 => encode_all(samples, out, |x| ((x * 32768.0).round_ties_even() as i16).to_le_bytes()),
            Self::I24 => {
                let done = vector::encode_24(samples, out);
                encode_all(&samples[done..], &mut out[3 * done..], |x| {
                    let whole = (x * 8_388_608.0).clamp(-8_388_608.0, 8_388_607.0).round_ties_even() as i32;
                    let [a, b, c, _] = whole.to_le_bytes();
                    [a, b, c]
                });
            }
            Self::I32 => {
                encode_all(samples, out, |x| ((x / INTEGER_SCALE).round_ties_even() as i32).to_le_bytes())
            }
            Self::F32 => encode_all(samples, out, f32::to_le_bytes),
            Self::F64 => encode_all(samples, out, |x| f64::from(x).to_le_bytes()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(64))]
        #[test]
        fn integers_up_to_24_bits_survive_the_trip_through_floats(bytes in prop::collection::vec(any::<u8>(), 0..600)) {
            for encoding in [Encoding::U8, Encoding::I16, Encoding::I24] {
                let mut samples = vec![0.0; bytes.len() / encoding.bytes()];
                let mut back = vec![0; samples.len() * encoding.bytes()];
                encoding.decode(&bytes, &mut samples);
                encoding.encode(&samples, &mut back);
                prop_assert_eq!(&back, &bytes[..back.len()]);
            }
        }
    }

    #[test]
    fn samples_past_full_scale_clip_instead_of_wrapping() {
        let samples: Vec<f32> = [1.5, -1.5].repeat(20);
        let mut bytes = [0; 120];
        Encoding::I24.encode(&samples, &mut bytes);
        assert_eq!(bytes[..], [0xff, 0xff, 0x7f, 0, 0, 0x80].repeat(20));
    }
}
