//! The preallocated rings between an audio callback and the event loop. The callback's ends
//! neither allocate, lock nor wait.

use rtrb::{Consumer, Producer, RingBuffer};

use super::{Block, CaptureReport, PLAYBACK_LEAD_FRAMES, PlaybackReport, as_float, pack};
use crate::profile::Card;
use crate::units::{Frames, HostTime, Span};

/// How long the event loop may be held up before captured audio is lost.
const CAPTURE_SECONDS: usize = 4;
/// Enough for callbacks of 64 frames.
const STAMPS: usize = 4096;

struct CaptureStamp {
    samples: usize,
    captured: HostTime,
    delivered: HostTime,
    after_overrun: bool,
}

/// The callback's end of a card's ring.
pub(super) struct CaptureInlet {
    samples: Producer<i32>,
    stamps: Producer<CaptureStamp>,
    overrun: bool,
}

/// The event loop's end of a card's ring.
pub(super) struct CaptureOutlet {
    samples: Consumer<i32>,
    stamps: Consumer<CaptureStamp>,
    overrun_told: bool,
    /// The channels of a frame in the ring, and how many of them are recorded.
    opened: usize,
    kept: usize,
    /// Whether the ring's words are the bits of floats, and whether floats are recorded.
    holds_floats: bool,
    gives_floats: bool,
}

/// For a card of which `channels` were opened, which may be more than it records. Floats are
/// always recorded as floats.
pub(super) fn capture_ring(card: &Card, channels: u16, holds_floats: bool) -> (CaptureInlet, CaptureOutlet) {
    let samples = RingBuffer::new(CAPTURE_SECONDS * card.rate_hz.0 as usize * usize::from(channels));
    let stamps = RingBuffer::new(STAMPS);
    (
        CaptureInlet { samples: samples.0, stamps: stamps.0, overrun: false },
        CaptureOutlet {
            samples: samples.1,
            stamps: stamps.1,
            overrun_told: false,
            opened: channels.into(),
            kept: card.channels.into(),
            holds_floats,
            gives_floats: holds_floats || card.float,
        },
    )
}

impl CaptureInlet {
    /// Queues a whole block, or else drops it whole, so that channels can never rotate.
    pub fn push(&mut self, samples: &[i32], captured: HostTime, delivered: HostTime, after_overrun: bool) {
        let stamp = CaptureStamp {
            samples: samples.len(),
            captured,
            delivered,
            after_overrun: after_overrun || self.overrun,
        };
        self.overrun = self.stamps.is_full()
            || self.samples.push_entire_slice(samples).is_err()
            || self.stamps.push(stamp).is_err();
    }
}

impl CaptureOutlet {
    pub fn pop(&mut self) -> Option<CaptureReport> {
        if self.stamps.peek().ok()?.after_overrun && !std::mem::replace(&mut self.overrun_told, true) {
            return Some(CaptureReport::Overrun);
        }
        self.overrun_told = false;
        let CaptureStamp { samples, captured, delivered, .. } = self.stamps.pop().ok()?;
        let chunk = self.samples.read_chunk(samples).ok()?;
        let (first, second) = chunk.as_slices();
        // The ring is a whole number of frames long, so it wraps between two.
        let run = if self.opened == self.kept { usize::MAX } else { self.opened };
        let mut bytes =
            Vec::with_capacity(samples / self.opened * self.kept * if self.gives_floats { 4 } else { 3 });
        for words in first.chunks(run).chain(second.chunks(run)) {
            let words = &words[..words.len() - (self.opened - self.kept)];
            match (self.holds_floats, self.gives_floats) {
                (true, _) => bytes.extend(words.iter().flat_map(|word| word.to_le_bytes())),
                (false, true) => bytes.extend(words.iter().flat_map(|&word| as_float(word))),
                (false, false) => pack(words, &mut bytes),
            }
        }
        chunk.commit_all();
        Some(CaptureReport::Audio(Block { captured, delivered, bytes }))
    }
}

/// The event loop's end of a speaker's ring.
pub(super) struct PlaybackInlet {
    samples: Producer<f32>,
    stamps: Consumer<(Span<Frames>, HostTime)>,
}

/// The callback's end of a speaker's ring.
pub(super) struct PlaybackOutlet {
    samples: Consumer<f32>,
    stamps: Producer<(Span<Frames>, HostTime)>,
    taken: Frames,
    channels: usize,
}

pub(super) fn playback_ring(channels: u16) -> (PlaybackInlet, PlaybackOutlet) {
    let (samples, stamps) = (RingBuffer::new(PLAYBACK_LEAD_FRAMES), RingBuffer::new(STAMPS));
    (
        PlaybackInlet { samples: samples.0, stamps: stamps.1 },
        PlaybackOutlet { samples: samples.1, stamps: stamps.0, taken: Frames(0), channels: channels.into() },
    )
}

impl PlaybackInlet {
    pub fn room(&self) -> usize {
        self.samples.slots()
    }

    pub fn push(&mut self, samples: &[f32]) {
        let _ = self.samples.push_partial_slice(samples);
    }

    /// `earlier` frames were written before this ring was made.
    pub fn pop(&mut self, earlier: Frames) -> Option<PlaybackReport> {
        let (frames, at) = self.stamps.pop().ok()?;
        Some(PlaybackReport::Played { frames: frames.map(|frame| earlier + frame), at })
    }
}

impl PlaybackOutlet {
    /// Fills every channel of `out` with what is queued, and then with silence.
    pub fn fill<T: Copy + Default>(
        &mut self,
        out: &mut [T],
        leaves_at: HostTime,
        convert: impl Fn(f32) -> T,
    ) {
        let count = self.samples.slots().min(out.len() / self.channels);
        let (sound, silence) = out.split_at_mut(count * self.channels);
        silence.fill(T::default());
        let Some(chunk) = self.samples.read_chunk(count).ok().filter(|_| count > 0) else { return };
        let (first, second) = chunk.as_slices();
        for (frame, &sample) in sound.chunks_exact_mut(self.channels).zip(first.iter().chain(second)) {
            frame.fill(convert(sample));
        }
        chunk.commit_all();
        let frames = Span::new(self.taken, self.taken + Frames(count as u64));
        self.taken = frames.end;
        let _ = self.stamps.push((frames, leaves_at));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::SampleRate;

    fn card(channels: u16) -> Card {
        Card { name: String::new(), device: String::new(), channels, rate_hz: SampleRate(1), float: false }
    }

    #[test]
    fn one_channel_of_three_is_the_first_and_floats_pass_full_scale() {
        let (mut inlet, mut outlet) = capture_ring(&card(1), 3, true);
        for _ in 0..3 {
            let frames = [2.5f32, 0.1, 0.2, -7.0, 0.3, 0.4, 0.5, 0.6, 0.7]
                .map(|sample| sample.to_bits().cast_signed());
            inlet.push(&frames, HostTime(0.0), HostTime(0.0), false);
            let Some(CaptureReport::Audio(block)) = outlet.pop() else { panic!("no audio") };
            assert_eq!(block.bytes, [2.5f32, -7.0, 0.5].map(f32::to_le_bytes).concat());
        }
    }

    #[test]
    fn a_block_that_does_not_fit_is_dropped_whole_and_reported() {
        let (mut inlet, mut outlet) = capture_ring(&card(2), 2, false);
        let mut push = |value: i32| inlet.push(&[value << 8; 6], HostTime(0.0), HostTime(0.0), false);
        let mut pop = || match outlet.pop() {
            Some(CaptureReport::Audio(block)) => format!("{:?}", block.bytes),
            other => format!("{other:?}"),
        };
        push(1);
        push(2);
        assert_eq!([pop(), pop()], [format!("{:?}", [1, 0, 0].repeat(6)), "None".into()]);
        push(3);
        assert_eq!([pop(), pop()], ["Some(Overrun)".into(), format!("{:?}", [3, 0, 0].repeat(6))]);
    }

    #[test]
    fn a_speaker_that_runs_dry_plays_silence_and_counts_only_sound() {
        let (mut inlet, mut outlet) = playback_ring(2);
        inlet.push(&[0.5, -0.5]);
        let mut out = [9.0; 6];
        outlet.fill(&mut out, HostTime(3.0), |sample| sample);
        assert_eq!(out, [0.5, 0.5, -0.5, -0.5, 0.0, 0.0]);
        let played = PlaybackReport::Played { frames: Span::new(Frames(10), Frames(12)), at: HostTime(3.0) };
        assert_eq!(inlet.pop(Frames(10)), Some(played));
    }
}
