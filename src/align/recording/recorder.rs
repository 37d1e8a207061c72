//! A recording together with all that is known of its timing.

use std::path::Path;

use anyhow::{Context, Result};

use super::bursts::{HeardBursts, Playlist};
use super::padded_audio::{Edit, FilePosition, PaddedAudio};
use crate::audio::{Take, clip_level};
use crate::dsp::Signal;
use crate::profile::Prototype;
use crate::session::{Entry, Event, Recording};
use crate::units::{Channel, HostTime};

/// Everything that ticks together: one card, or one take made elsewhere.
pub struct Recorder {
    pub audio: PaddedAudio,
    /// At least one. The first is the one that is compared with other clocks.
    pub prototypes: Vec<Prototype>,
    /// When the host saw frames being captured; empty unless this is a card.
    pub host_pairs: Vec<(HostTime, FilePosition)>,
    pub bursts: HeardBursts,
    /// A burst that reaches this has no trustworthy level.
    pub clip_level: f32,
    /// See [`Recording::recorded_channels`].
    pub recorded_channels: Vec<Channel>,
}

impl Recorder {
    /// Opens the files, with the losses and clock pairs that `journal` has for them.
    pub fn open(recording: &Recording, journal: &[Entry], scratch: &Path) -> Result<Self> {
        let take = Take::open(&recording.parts, scratch)?;
        for prototype in &recording.prototypes {
            take.check_channels(&prototype.channels)
                .with_context(|| format!("prototype `{}`", prototype.name))?;
        }
        let (mut losses, mut host_pairs) = (Vec::new(), Vec::new());
        let is_own = |card: &String| recording.card.as_ref() == Some(card);
        for entry in journal {
            match &entry.event {
                Event::Gap(gap) if is_own(&gap.card) => losses.push(Edit {
                    doubtful: gap.doubtful,
                    uncertainty_frames: gap.uncertainty_frames,
                    ..Edit::loss(gap.frame, gap.lost_frames, gap.evidence)
                }),
                Event::Clock { card, frame, .. } if is_own(card) => {
                    host_pairs.push((entry.host_s, FilePosition(frame.0 as f64)))
                }
                _ => {}
            }
        }
        // The journal knows how much was captured even when the last files have gone missing.
        let held = take.frames();
        let has_ended = journal.iter().any(|entry| matches!(entry.event, Event::Ended { .. }));
        let captured = host_pairs.iter().map(|pair| pair.1.0 as u64).max().filter(|_| has_ended).unwrap_or(0);
        if captured > held.0 + u64::from(take.format().rate.0) {
            let (lost, evidence) =
                (crate::units::Frames(captured - held.0), crate::session::Evidence::MissingFile);
            host_pairs.retain(|pair| pair.1.0 < held.0 as f64);
            losses.push(Edit::loss(held, lost, evidence));
        }
        let audio = PaddedAudio::new(take, losses);
        Ok(Self {
            audio,
            prototypes: recording.prototypes.clone(),
            host_pairs,
            bursts: HeardBursts::default(),
            clip_level: clip_level(&recording.parts),
            recorded_channels: recording.recorded_channels.clone(),
        })
    }

    /// Bursts are timed at the first channel that hears them. That goes by the order of recording,
    /// so that correcting `channels` moves no timeline.
    pub fn find_bursts(&mut self, playlist: Playlist) -> Result<()> {
        let channels = self.channels();
        let mut order: Vec<usize> = (0..channels.len()).collect();
        let rank = |mic: usize| self.recorded_channels.iter().position(|&own| own == channels[mic]);
        order.sort_by_key(|&mic| rank(mic).unwrap_or(usize::MAX));
        let searched: Vec<Channel> = order.iter().map(|&mic| channels[mic]).collect();
        self.bursts = HeardBursts::find(&self.audio, &searched, playlist, self.clip_level)?;
        for sighting in &mut self.bursts.sightings {
            for (&mic, hearing) in order.iter().zip(sighting.hearings.clone()) {
                sighting.hearings[mic] = hearing;
            }
        }
        Ok(())
    }

    /// The channels of all its prototypes, in order. Hearings of bursts are listed likewise.
    pub fn channels(&self) -> Vec<Channel> {
        self.prototypes.iter().flat_map(|prototype| prototype.channels.iter().copied()).collect()
    }

    /// Each prototype, with where its microphones lie in [`Self::channels`].
    pub fn places(&self) -> impl Iterator<Item = (&Prototype, std::ops::Range<usize>)> {
        self.prototypes.iter().scan(0, |next, prototype| {
            let first = std::mem::replace(next, *next + prototype.channels.len());
            Some((prototype, first..*next))
        })
    }

    /// The prototype that stands for the clock.
    pub fn lead(&self) -> &Prototype {
        &self.prototypes[0]
    }

    pub fn frames_per_second(&self) -> f64 {
        self.audio.rate().hz()
    }
}
