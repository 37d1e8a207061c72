//! Whether a card's audio is what it claims to be: asked in preflight, and at each reopening.

use std::collections::VecDeque;

use crate::device::SoundTrouble;
use crate::device::sound::{Block, Capture, CaptureReport, HardwareFormat};
use crate::profile::{Card, Profile};
use crate::units::{Channel, Frames, HostTime, Seconds};

/// The nearest wrong rate is 8 % off, and a sound server's timestamps can be 2 % off in 3 s.
const RATE_TOLERANCE: f64 = 0.05;
/// Two microphones never agree for this many frames by chance.
const COPY_FRAMES: usize = 4800;
/// How much audio of a reopened card is held back and judged, at the least. A crash would lose it.
const PROBATION: Seconds = Seconds(0.9);

/// The channels of `card` that have a microphone.
pub(super) fn used_channels(profile: &Profile, card: &Card) -> Vec<Channel> {
    profile.prototypes_on(&card.name).flat_map(|prototype| prototype.channels.clone()).collect()
}

/// What is wrong with consecutive `blocks`, whose timestamps may stray by `tolerance`.
pub(super) fn flaw(
    card: &Card,
    channels: &[Channel],
    blocks: &[&Block],
    tolerance: Seconds,
) -> Option<SoundTrouble> {
    let (last, earlier) = blocks.split_last()?;
    let mut samples = Vec::new();
    blocks.iter().for_each(|block| block.decode(card, |run| samples.extend_from_slice(run)));
    let width = usize::from(card.channels);
    if !channels.is_empty() && sounding(&samples, width, channels).is_empty() {
        return Some(SoundTrouble::DigitalSilence);
    }
    for stretch in samples.chunks_exact(COPY_FRAMES * width) {
        let sounding = sounding(stretch, width, channels);
        for (index, &second) in sounding.iter().enumerate() {
            let is_copied = |first: &&Channel| {
                stretch.chunks(width).all(|frame| frame[first.index()] == frame[second.index()])
            };
            if let Some(first) = sounding[..index].iter().find(is_copied) {
                return Some(SoundTrouble::CopiedChannels { first: first.number(), second: second.number() });
            }
        }
    }
    let frames = Frames(earlier.iter().map(|block| block.frames(card).0).sum());
    let (claimed, taken) = (card.rate_hz.seconds(frames), last.captured - blocks[0].captured);
    ((taken - claimed).0.abs() > tolerance.0.max(RATE_TOLERANCE * claimed.0))
        .then(|| SoundTrouble::OtherPace { measured_hz: frames.0 as f64 / taken.0 })
}

/// Those of `channels` whose samples ever change, in frames of `width`.
fn sounding(samples: &[f32], width: usize, channels: &[Channel]) -> Vec<Channel> {
    let changes = |channel: &Channel| {
        samples.chunks(width).any(|frame| frame[channel.index()] != samples[channel.index()])
    };
    channels.iter().copied().filter(changes).collect()
}

/// A card that stays lost until the audio with which it comes back is sound.
pub(super) struct Vetted {
    capture: Box<dyn Capture>,
    card: Card,
    channels: Vec<Channel>,
    /// While it counts as lost: why, and the audio that is yet to be judged.
    probation: Option<(SoundTrouble, Vec<Block>)>,
    passed: VecDeque<Block>,
}

impl Vetted {
    pub fn new(capture: Box<dyn Capture>, profile: &Profile, card: &Card) -> Self {
        Self {
            capture,
            card: card.clone(),
            channels: used_channels(profile, card),
            probation: None,
            passed: VecDeque::new(),
        }
    }
}

impl Capture for Vetted {
    fn next_report(&mut self, now: HostTime) -> Option<CaptureReport> {
        while self.passed.is_empty() {
            match (self.capture.next_report(now)?, &mut self.probation) {
                (CaptureReport::Lost(trouble), _) => {
                    self.probation = Some((trouble.clone(), Vec::new()));
                    return Some(CaptureReport::Lost(trouble));
                }
                (report, None) => return Some(report),
                (CaptureReport::Overrun, Some((_, held))) => held.clear(),
                (CaptureReport::Audio(block), Some((told, held))) => {
                    // Loose timestamps take longer to show a wrong rate.
                    let needed = Seconds(PROBATION.0.max(self.capture.stamp_tolerance().0 / RATE_TOLERANCE));
                    let is_enough =
                        held.first().is_some_and(|first| block.captured - first.captured >= needed);
                    held.push(block);
                    if !is_enough {
                        continue;
                    }
                    let held = std::mem::take(held);
                    match flaw(
                        &self.card,
                        &self.channels,
                        &Vec::from_iter(&held),
                        self.capture.stamp_tolerance(),
                    ) {
                        None => (self.passed, self.probation) = (held.into(), None),
                        Some(flaw) if std::mem::discriminant(&flaw) == std::mem::discriminant(told) => {}
                        Some(flaw) => {
                            *told = flaw.clone();
                            return Some(CaptureReport::Lost(flaw));
                        }
                    }
                }
            }
        }
        self.passed.pop_front().map(CaptureReport::Audio)
    }

    fn id(&self) -> &str {
        self.capture.id()
    }

    fn stamp_tolerance(&self) -> Seconds {
        self.capture.stamp_tolerance()
    }

    fn hardware(&self) -> Option<HardwareFormat> {
        self.capture.hardware()
    }

    fn slack(&self) -> Option<Seconds> {
        self.capture.slack()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::sound::pack;
    use crate::units::SampleRate;

    /// Of a second of two channels that claim 48 kHz.
    fn flaw_of(true_hz: f64, sample: impl Fn(i32) -> i32) -> Option<SoundTrouble> {
        let card = Card {
            name: String::new(),
            device: String::new(),
            channels: 2,
            rate_hz: SampleRate::STANDARD,
            float: false,
        };
        let block = |index: i32| {
            let (captured, mut bytes) = (HostTime(f64::from(index) * 4800.0 / true_hz), Vec::new());
            pack(&Vec::from_iter((0..9600).map(|at| sample(at) << 8)), &mut bytes);
            Block { captured, delivered: captured, bytes }
        };
        let blocks: Vec<_> = (0..10).map(block).collect();
        flaw(&card, &[0, 1].map(Channel::from_index), &Vec::from_iter(&blocks), Seconds(0.002))
    }

    #[test]
    fn silence_copies_and_a_wrong_clock_are_flaws_but_one_quiet_input_is_not() {
        assert_eq!(flaw_of(48_010.0, |at| at), None);
        assert_eq!(flaw_of(48_000.0, |at| at * (at % 2)), None);
        assert_eq!(flaw_of(48_000.0, |_| 7), Some(SoundTrouble::DigitalSilence));
        assert_eq!(
            flaw_of(48_000.0, |at| at / 2),
            Some(SoundTrouble::CopiedChannels { first: 1, second: 2 })
        );
        assert!(matches!(flaw_of(44_100.0, |at| at), Some(SoundTrouble::OtherPace { .. })));
    }
}
