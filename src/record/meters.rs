//! The peak level of each microphone, for the operator's eye.

use crate::device::sound::SAMPLE_BYTES;
use crate::profile::Profile;
use crate::units::{Dbfs, HostTime, Mic, Seconds};

/// Converters limit a little below full scale.
pub(super) const CLIPPING: Dbfs = Dbfs(-0.1);
/// Long enough for a glance up from the cables.
const CLIP_HOLD: Seconds = Seconds(5.0);
/// A level older than this is of a card that has stopped.
const STALE: Seconds = Seconds(1.5);

/// One microphone's level.
#[derive(Clone, Debug, PartialEq)]
pub struct Meter {
    pub prototype: String,
    pub mic: Mic,
    /// The peak of the latest block; none if its card has stopped.
    pub peak: Option<Dbfs>,
    /// Whether it has clipped in the last few seconds.
    pub clipped: bool,
}

#[derive(Clone, Copy, Default)]
struct ChannelLevel {
    latest: Option<(HostTime, Dbfs)>,
    clipped_at: Option<HostTime>,
}

pub(super) struct Meters {
    cards: Vec<Vec<ChannelLevel>>,
}

impl Meters {
    pub fn new(profile: &Profile) -> Self {
        Self {
            cards: profile.cards.iter().map(|card| vec![Default::default(); card.channels.into()]).collect(),
        }
    }

    pub fn take_in(&mut self, card: usize, now: HostTime, bytes: &[u8]) {
        let channels = &mut self.cards[card];
        let mut peaks = vec![0; channels.len()];
        for frame in bytes.chunks_exact(channels.len() * SAMPLE_BYTES) {
            for (peak, &[low, middle, high]) in peaks.iter_mut().zip(frame.as_chunks().0) {
                *peak = i32::from_le_bytes([0, low, middle, high]).unsigned_abs().max(*peak);
            }
        }
        for (channel, peak) in channels.iter_mut().zip(peaks) {
            let peak = Dbfs::from_power((f64::from(peak) / f64::from(i32::MAX)).powi(2));
            channel.latest = Some((now, peak));
            channel.clipped_at = (peak > CLIPPING).then_some(now).or(channel.clipped_at);
        }
    }

    pub fn read(&self, profile: &Profile, now: HostTime) -> Vec<Meter> {
        let mut meters = Vec::new();
        for (card, levels) in profile.cards.iter().zip(&self.cards) {
            for prototype in profile.prototypes_on(&card.name) {
                meters.extend(prototype.mics().zip(&prototype.channels).map(|(mic, channel)| {
                    let ChannelLevel { latest, clipped_at } = levels[channel.index()];
                    Meter {
                        prototype: prototype.name.clone(),
                        mic,
                        peak: latest.filter(|(time, _)| now - *time < STALE).map(|latest| latest.1),
                        clipped: clipped_at.is_some_and(|time| now - time < CLIP_HOLD),
                    }
                }));
            }
        }
        meters
    }
}
