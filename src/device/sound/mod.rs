//! Sound cards and speakers.

mod backend;
mod direct;
mod naming;
mod rings;
mod stream;
mod supervisor;

pub use backend::{devices, usual_output};
pub use naming::SoundDevice;
pub use stream::OpenError;
pub use supervisor::{open_card, open_speaker};

use super::SoundTrouble;
pub use super::platform::HardwareFormat;
use crate::profile::Card;
use crate::units::{Channel, Frames, HostTime, Seconds, Span};

/// What a driver is asked to hold. A crash may lose this much as well as what is not yet flushed,
/// which together must stay within two seconds.
const DRIVER_BUFFER: Seconds = Seconds(1.0);
const PACKED_BYTES: usize = 3;
/// The least step that the timestamps of a card's own driver show for certain. USB moves audio
/// in frames of a millisecond.
pub const HARDWARE_STAMP_TOLERANCE: Seconds = Seconds(0.002);
/// How many frames a speaker takes ahead of time: the longest that the event loop may be held up.
pub const PLAYBACK_LEAD_FRAMES: usize = 48_000;

/// Frames that a card delivered together.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// When the first was captured, by the driver's estimate.
    pub captured: HostTime,
    /// When they reached this program.
    pub delivered: HostTime,
    /// Interleaved samples, in the card's encoding.
    pub bytes: Vec<u8>,
}

impl Block {
    pub fn frames(&self, card: &Card) -> Frames {
        Frames((self.bytes.len() / card.encoding().bytes() / usize::from(card.channels)) as u64)
    }

    /// Hands its interleaved samples to `take`, in runs of whole frames that fit the processor's cache.
    pub fn decode(&self, card: &Card, mut take: impl FnMut(&[f32])) {
        let encoding = card.encoding();
        let mut samples = vec![0.0; 256 * usize::from(card.channels)];
        for bytes in self.bytes.chunks(samples.len() * encoding.bytes()) {
            let samples = &mut samples[..bytes.len() / encoding.bytes()];
            encoding.decode(bytes, samples);
            take(samples);
        }
    }

    /// Appends the samples of one channel to `out`.
    pub fn append_channel(&self, card: &Card, channel: Channel, out: &mut Vec<f32>) {
        let (encoding, start) = (card.encoding(), out.len());
        let size = encoding.bytes();
        let frames = self.bytes.chunks_exact(size * usize::from(card.channels));
        out.resize(start + frames.len(), 0.0);
        let mut own = Vec::with_capacity(frames.len() * size);
        frames.for_each(|frame| own.extend(frame[size * channel.index()..].iter().take(size)));
        encoding.decode(&own, &mut out[start..]);
    }
}

/// What a card has to tell, in the order in which it happened.
#[derive(Clone, Debug, PartialEq)]
pub enum CaptureReport {
    /// The next audio. Frames may be missing before it even if nothing was reported.
    Audio(Block),
    /// An unknown number of frames is missing before the next audio.
    Overrun,
    /// The card is gone or has stopped, for this reason. The driver keeps trying to reopen it.
    Lost(SoundTrouble),
}

/// A sound card that is capturing.
pub trait Capture {
    /// The next report up to `now`. Never waits.
    fn next_report(&mut self, now: HostTime) -> Option<CaptureReport>;
    /// The device that the profile's `device` led to.
    fn id(&self) -> &str;
    /// How far its timestamps may stray although nothing is lost.
    fn stamp_tolerance(&self) -> Seconds;
    /// What the converters really run at, beneath any conversion by the system, if that is known.
    fn hardware(&self) -> Option<HardwareFormat>;
    /// How long this program may stall before the driver's buffer overflows; none if it never does.
    fn slack(&self) -> Option<Seconds>;
}

/// What a speaker has to tell.
#[derive(Clone, Debug, PartialEq)]
pub enum PlaybackReport {
    /// Part of what was written is leaving the host.
    Played {
        /// Counted from the first frame ever written. Frames that are skipped were lost.
        frames: Span<Frames>,
        /// When the first of them leaves.
        at: HostTime,
    },
    /// The device is gone or has stopped, for this reason. The driver keeps trying to reopen it.
    Lost(SoundTrouble),
}

/// A speaker that plays mono sound at 48 kHz, and silence when it has none.
pub trait Playback {
    /// How many frames it would take now.
    fn room(&mut self, now: HostTime) -> usize;
    /// Queues no more frames than there is room for. Never waits.
    fn write(&mut self, samples: &[f32]);
    /// How many frames it has been given in all.
    fn written(&self) -> Frames;
    /// The next report up to `now`. Never waits.
    fn next_report(&mut self, now: HostTime) -> Option<PlaybackReport>;
}

/// The bytes of the float that equals a left-justified sample.
pub fn as_float(sample: i32) -> [u8; 4] {
    (sample as f32 / 2_147_483_648.0).to_le_bytes()
}

/// Appends the upper 24 bits of each sample to `bytes`.
pub fn pack(samples: &[i32], bytes: &mut Vec<u8>) {
    let start = bytes.len();
    bytes.resize(start + samples.len() * PACKED_BYTES, 0);
    // Four samples fill three words, which takes a sixth of the stores that single bytes would.
    let ((groups, odd_bytes), (fours, odd)) =
        (bytes[start..].as_chunks_mut::<12>(), samples.as_chunks::<4>());
    for (packed, four) in groups.iter_mut().zip(fours) {
        let upper = |index: usize| u64::from(four[index].cast_unsigned() >> 8);
        packed[..8].copy_from_slice(&(upper(0) | upper(1) << 24 | upper(2) << 48).to_le_bytes());
        packed[8..].copy_from_slice(&((upper(2) >> 16 | upper(3) << 8) as u32).to_le_bytes());
    }
    for (packed, sample) in odd_bytes.as_chunks_mut().0.iter_mut().zip(odd) {
        let [_, low, middle, high] = sample.to_le_bytes();
        *packed = [low, middle, high];
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(64))]
        #[test]
        fn packing_keeps_the_upper_three_bytes_of_every_sample(samples in prop::collection::vec(any::<i32>(), 0..40)) {
            let mut bytes = vec![7];
            super::pack(&samples, &mut bytes);
            let upper = samples.iter().flat_map(|sample| sample.to_le_bytes().into_iter().skip(1));
            prop_assert_eq!(bytes, [7].into_iter().chain(upper).collect::<Vec<u8>>());
        }
    }
}
