//! One pass over the audio, for the operator's meters and for the rumble that tells the roles.

use serde::Serialize;

use crate::audio::CLIP_LEVEL;
use crate::control::roles::{MicRumble, RUMBLE_RATE_HZ};
use crate::control::{Part, RaisedAlarm};
use crate::device::sound::Block;
use crate::profile::{Card, Profile, Prototype};
use crate::units::{Dbfs, HostTime, Mic, SampleRate, Seconds};

/// Long enough for a glance up from the cables.
const CLIP_HOLD: Seconds = Seconds(5.0);
/// A level older than this is of a card that has stopped.
const STALE: Seconds = Seconds(1.5);
/// Enough rumble to judge by.
const STRETCH: Seconds = Seconds(1.0);

/// One microphone's level.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Meter {
    pub prototype: String,
    pub mic: Mic,
    /// Of its card.
    pub rate_hz: SampleRate,
    /// Of the latest block; none if its card has stopped.
    pub peak_dbfs: Option<Dbfs>,
    pub state: MeterState,
}

/// What matters most about a microphone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MeterState {
    Working,
    /// Its card has stopped.
    Gone,
    /// In the last few seconds.
    Clipped,
    /// It does not hear what the others do.
    Deaf,
}

/// Each list has an entry for each channel.
struct CardLevels {
    card: Card,
    /// When the latest block was delivered, and when its sound ends.
    latest: Option<(HostTime, HostTime)>,
    block_peaks: Vec<f32>,
    stretch_peaks: Vec<f32>,
    clipped_at: Vec<Option<HostTime>>,
    /// Of the frames that are not yet in a mean, and how many those are.
    sums: Vec<f32>,
    summed: usize,
    means: Vec<Vec<f32>>,
}

impl CardLevels {
    fn new(card: &Card) -> Self {
        let channels = usize::from(card.channels);
        Self {
            card: card.clone(),
            latest: None,
            block_peaks: vec![0.0; channels],
            stretch_peaks: vec![0.0; channels],
            clipped_at: vec![None; channels],
            sums: vec![0.0; channels],
            summed: 0,
            means: vec![Vec::new(); channels],
        }
    }

    fn take_in(&mut self, block: &Block) {
        let Self { card, block_peaks, sums, summed, means, .. } = self;
        let frames_per_mean = (card.rate_hz.hz() / RUMBLE_RATE_HZ).round() as usize;
        block_peaks.fill(0.0);
        block.decode(card, |samples| {
            let mut rest = samples;
            while !rest.is_empty() {
                let count = (frames_per_mean - *summed).min(rest.len() / sums.len());
                let frames;
                (frames, rest) = rest.split_at(count * sums.len());
                add_frames(frames, block_peaks, sums);
                *summed += count;
                if *summed == frames_per_mean {
                    for (means, sum) in means.iter_mut().zip(&mut *sums) {
                        means.push(std::mem::take(sum) / frames_per_mean as f32);
                    }
                    *summed = 0;
                }
            }
        });
        for ((&peak, most), clipped_at) in
            block_peaks.iter().zip(&mut self.stretch_peaks).zip(&mut self.clipped_at)
        {
            *most = most.max(peak);
            // Floats go on past full scale.
            *clipped_at = (peak >= CLIP_LEVEL && !card.float).then_some(block.delivered).or(*clipped_at);
        }
        self.latest = Some((block.delivered, block.captured + card.rate_hz.seconds(block.frames(card))));
    }

    /// When its sound ends, unless it has stopped.
    fn heard_until(&self, now: HostTime) -> Option<HostTime> {
        self.latest.filter(|(delivered, _)| now - *delivered < STALE).map(|(_, end)| end)
    }
}

/// Takes interleaved `frames` into each channel's peak and sum. Eight channels at a time stay in
/// registers while all the frames pass, and any that are left over go one by one.
fn add_frames(frames: &[f32], peaks: &mut [f32], sums: &mut [f32]) {
    let whole = peaks.len() / 8 * 8;
    (0..whole).step_by(8).for_each(|first| add_channels::<8>(frames, first, peaks, sums));
    (whole..peaks.len()).for_each(|first| add_channels::<1>(frames, first, peaks, sums));
}

fn add_channels<const COUNT: usize>(frames: &[f32], first: usize, peaks: &mut [f32], sums: &mut [f32]) {
    let load = |all: &[f32]| -> [f32; COUNT] { all[first..first + COUNT].try_into().unwrap_or([0.0; COUNT]) };
    let (mut most, mut total) = (load(peaks), load(sums));
    for frame in frames.chunks_exact(peaks.len()) {
        let samples = load(frame);
        for lane in 0..COUNT {
            most[lane] = if samples[lane].abs() > most[lane] { samples[lane].abs() } else { most[lane] };
            total[lane] += samples[lane];
        }
    }
    peaks[first..first + COUNT].copy_from_slice(&most);
    sums[first..first + COUNT].copy_from_slice(&total);
}

fn level(peak: f32) -> Dbfs {
    Dbfs::from_power(f64::from(peak).powi(2))
}

/// The microphones on a card, each with the index of its channel.
fn mics_on<'a>(profile: &'a Profile, card: &'a str) -> impl Iterator<Item = (&'a Prototype, Mic, usize)> {
    (profile.prototypes_on(card)).flat_map(|prototype| {
        prototype.mics().map(move |mic| (prototype, mic, prototype.channels[mic.index()].index()))
    })
}

pub(super) struct Meters {
    cards: Vec<CardLevels>,
    stretch_began: HostTime,
}

impl Meters {
    pub fn new(profile: &Profile, now: HostTime) -> Self {
        Self { cards: profile.cards.iter().map(CardLevels::new).collect(), stretch_began: now }
    }

    pub fn take_in(&mut self, card: usize, block: &Block) {
        self.cards[card].take_in(block);
    }

    pub fn read(&self, profile: &Profile, now: HostTime, alarms: &[RaisedAlarm]) -> Vec<Meter> {
        let mut meters = Vec::new();
        for levels in &self.cards {
            meters.extend(mics_on(profile, &levels.card.name).map(|(prototype, mic, channel)| {
                let part = Part::Mic { prototype: prototype.name.clone(), mic };
                let peak_dbfs = levels.heard_until(now).map(|_| level(levels.block_peaks[channel]));
                let state = match peak_dbfs {
                    None => MeterState::Gone,
                    _ if levels.clipped_at[channel].is_some_and(|time| now - time < CLIP_HOLD) => {
                        MeterState::Clipped
                    }
                    _ if alarms.iter().any(|raised| raised.active && raised.alarm.part == part) => {
                        MeterState::Deaf
                    }
                    _ => MeterState::Working,
                };
                Meter {
                    prototype: prototype.name.clone(),
                    mic,
                    rate_hz: levels.card.rate_hz,
                    peak_dbfs,
                    state,
                }
            }));
        }
        meters
    }

    /// Once there is enough: what the running cards have all heard since the last time, and when that began.
    pub fn take_rumble(&mut self, profile: &Profile, now: HostTime) -> Option<(HostTime, Vec<MicRumble>)> {
        let ends = self.cards.iter().filter_map(|levels| levels.heard_until(now));
        let end =
            ends.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|&end| end - self.stretch_began >= STRETCH)?;
        let mut mics = Vec::new();
        for levels in &mut self.cards {
            let ahead =
                levels.heard_until(now).map(|own_end| ((own_end - end).0 * RUMBLE_RATE_HZ).round() as usize);
            let count = levels.means[0].len().saturating_sub(ahead.unwrap_or(0));
            mics.extend(mics_on(profile, &levels.card.name).filter(|_| ahead.is_some()).map(
                |(prototype, mic, channel)| MicRumble {
                    prototype: prototype.name.clone(),
                    mic,
                    peak: level(levels.stretch_peaks[channel]),
                    rumble: levels.means[channel][..count].windows(2).map(|pair| pair[1] - pair[0]).collect(),
                },
            ));
            levels.means.iter_mut().for_each(|means| drop(means.drain(..count)));
            levels.stretch_peaks.fill(0.0);
        }
        Some((std::mem::replace(&mut self.stretch_began, end), mics))
    }
}
