//! The packets of a file's sound track, with none missing, and where they lie on a player's timeline.
//!
//! The decoding library reads the containers. The other files here add what it leaves out.

mod aiff;
mod boxes;
mod caf;
mod demuxer;
mod edit_list;
mod matroska;
mod mp4;
mod mp4_pcm;
mod ogg;

use std::fs::File;

use anyhow::Result;
use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::io::ReadOnlySource;
use symphonia::core::packet::Packet;

use super::kind::Kind;
use crate::units::{Frames, Seconds};

type Packets = Box<dyn Iterator<Item = Result<Packet>> + Send + Sync>;

pub(super) struct Container {
    packets: Packets,
    pub parameters: AudioCodecParameters,
    pub stated_frames: Option<Frames>,
    /// How long a player is silent before the sound begins.
    pub pause: Seconds,
    /// What is decoded before the sound, if the decoder does not leave that out by itself.
    pub priming: Seconds,
    /// Whether it stops without its closing mark.
    pub breaks_off: bool,
    /// The unit of the packets' timestamps, if only they and the decoded lengths can show a gap.
    pub tick: Option<Seconds>,
    pub sound_tracks: usize,
    /// Whether a player would leave out or repeat stretches inside it.
    pub is_edited: bool,
}

/// Consecutive packets.
#[derive(Default)]
pub(super) struct Batch {
    pub packets: Vec<Packet>,
    /// If none follow: whether the file ends there, or why it cannot be read on.
    pub end: Option<Result<()>>,
}

impl Container {
    pub fn open(file: File, kind: Kind) -> Result<Self> {
        match kind {
            Kind::Mp4 => mp4::open(file),
            Kind::Ogg => ogg::open(file),
            Kind::Matroska => matroska::open(file),
            Kind::Aiff => aiff::open(file),
            Kind::Caf => caf::open(file),
            Kind::Flac => demuxer::Demuxer::open(file, kind)?.into_container(),
            // Where it can seek, the MP3 reader guesses a length from the first frames and drops the rest.
            Kind::Wav | Kind::Unmarked => {
                demuxer::Demuxer::open(ReadOnlySource::new(file), kind)?.into_container()
            }
        }
    }

    fn new(packets: Packets, parameters: AudioCodecParameters) -> Self {
        Self {
            packets,
            parameters,
            stated_frames: None,
            pause: Seconds(0.0),
            priming: Seconds(0.0),
            breaks_off: false,
            tick: None,
            sound_tracks: 1,
            is_edited: false,
        }
    }

    /// The next `count` packets, or as many as there are.
    pub fn read(&mut self, count: usize) -> Batch {
        let mut batch = Batch::default();
        while batch.packets.len() < count && batch.end.is_none() {
            match self.packets.next().transpose() {
                Ok(Some(packet)) => batch.packets.push(packet),
                ending => batch.end = Some(ending.map(drop)),
            }
        }
        batch
    }
}
