//! The sync burst: a second of noise from 1 to 12 kHz, above most of the wind.
//!
//! A quarter-second pilot, the same in every burst, is short enough to be found whatever the
//! clocks' rates. The tag that follows is unique to (seed, number), and names the burst.
//!
//! Stored sessions are aligned against these exact waveforms. Any change needs a new
//! [`BURST_VERSION`], with the old waveforms kept.

use std::f32::consts::PI;
use std::sync::LazyLock;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use realfft::num_complex::Complex32;
use realfft::{ComplexToReal, RealFftPlanner};
use serde::{Deserialize, Serialize};

use crate::profile::{Profile, Seed};
use crate::units::{Frames, SampleRate, Seconds};

/// The version of the waveforms, which each session records.
pub const BURST_VERSION: u32 = 1;
/// How long a burst lasts.
pub const BURST_LENGTH: Seconds = Seconds(1.0);
/// The length of a burst at 48 kHz.
pub const BURST_FRAMES: usize = 48_000;
/// The length of the pilot at 48 kHz.
pub const PILOT_FRAMES: usize = 12_000;
/// The band that a burst fills.
pub const BURST_BAND_HZ: std::ops::Range<f64> = 1000.0..12_000.0;

const TAG_FRAMES: usize = BURST_FRAMES - PILOT_FRAMES;
/// A hard edge would click outside the band.
const FADE_FRAMES: usize = 96;

type Inverse = std::sync::Arc<dyn ComplexToReal<f32>>;
static TAG_TRANSFORM: LazyLock<Inverse> =
    LazyLock::new(|| RealFftPlanner::new().plan_fft_inverse(TAG_FRAMES));
static PILOT: LazyLock<Vec<f32>> = LazyLock::new(|| {
    flat_noise(generator(*b"pilot   ", 0, 0), &RealFftPlanner::new().plan_fft_inverse(PILOT_FRAMES))
});

/// A burst's place in the trip, counted from 0. It does not restart when the programme loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BurstNumber(pub u32);

impl BurstNumber {
    /// Reserved for the burst that ends the playback.
    pub const CLOSING: Self = Self(u32::MAX);
}

impl std::fmt::Display for BurstNumber {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if *self == Self::CLOSING { f.write_str("closing burst") } else { write!(f, "burst {}", self.0) }
    }
}

/// Which bursts a trip has, and when.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Schedule {
    /// Decides the tags.
    pub seed: Seed,
    /// From the start of one burst to the next, at 48 kHz.
    pub every: Frames,
}

impl Schedule {
    /// The profile's bursts; none unless it has playback and a seed.
    pub fn of(profile: &Profile) -> Option<Self> {
        profile.playback.as_ref()?;
        Some(Self { seed: profile.sync.seed?, every: SampleRate::STANDARD.frames(profile.sync.every) })
    }

    /// Where a burst starts in the playback. The closing one has no fixed place.
    pub fn start(self, number: BurstNumber) -> Option<Frames> {
        (number != BurstNumber::CLOSING).then(|| Frames(u64::from(number.0) * self.every.0))
    }

    /// The pilot alone, at 48 kHz with an RMS of 1.
    pub fn pilot() -> &'static [f32] {
        &PILOT
    }

    /// The whole burst, at 48 kHz with an RMS of 1.
    pub fn burst(self, number: BurstNumber) -> Vec<f32> {
        let tag = flat_noise(generator(*b"tag     ", self.seed.0, number.0), &TAG_TRANSFORM);
        [Self::pilot(), &tag].concat()
    }
}

/// ChaCha's output for a given key is fixed by its specification, whatever the library's version.
fn generator(purpose: [u8; 8], seed: u64, number: u32) -> ChaCha8Rng {
    let mut key = [0; 32];
    key[..8].copy_from_slice(&purpose);
    key[8..16].copy_from_slice(&seed.to_le_bytes());
    key[16..20].copy_from_slice(&number.to_le_bytes());
    ChaCha8Rng::from_seed(key)
}

/// Equal magnitudes across the band, each with one of four phases.
fn flat_noise(mut random: ChaCha8Rng, transform: &Inverse) -> Vec<f32> {
    let bin = |hz: f64| (hz * transform.len() as f64 / SampleRate::STANDARD.hz()) as usize;
    let band = bin(BURST_BAND_HZ.start)..bin(BURST_BAND_HZ.end);
    let part = 0.5 / (band.len() as f32).sqrt();
    let signed = |bit: u32| if bit & 1 == 0 { part } else { -part };
    let mut spectrum = transform.make_input_vec();
    for bins in spectrum[band].chunks_mut(16) {
        let bits = random.next_u32();
        for (index, value) in bins.iter_mut().enumerate() {
            *value = Complex32::new(signed(bits >> (2 * index)), signed(bits >> (2 * index + 1)));
        }
    }
    let mut noise = transform.make_output_vec();
    transform.process(&mut spectrum, &mut noise).expect("the buffers are the transform's own");
    let last = noise.len() - 1;
    for n in 0..FADE_FRAMES {
        let gain = 0.5 - 0.5 * (PI * (n as f32 + 0.5) / FADE_FRAMES as f32).cos();
        noise[n] *= gain;
        noise[last - n] *= gain;
    }
    noise
}
