//! A container as the decoding library reads it.

use std::io::ErrorKind;

use anyhow::{Context, Result, bail, ensure};
use symphonia::core::codecs::audio::{AudioCodecParameters, well_known as codec};
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, Track, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream};
use symphonia::core::packet::Packet;

use super::Container;
use crate::audio::faults::Convertible;
use crate::audio::kind::Kind;
use crate::units::{Frames, Seconds};

/// Ogg writers round their timestamps. A lost block or page is longer than this.
const TIMESTAMP_SLACK: i128 = 128;
/// Opus is often copied from a live recorder's jittering stamps. A lost page holds at least 20 ms.
const OPUS_SLACK: i128 = 900;

pub(super) struct Demuxer {
    pub reader: Box<dyn FormatReader>,
    /// The sound track.
    pub track: Track,
    /// How far timestamps may jump, if they count frames and so show when a block has been passed over.
    slack: Option<i128>,
    next_timestamp: Option<i128>,
}

fn sound_of(track: &Track) -> Option<&AudioCodecParameters> {
    track.codec_params.as_ref()?.audio()
}

impl Demuxer {
    pub fn open(source: impl MediaSource + 'static, kind: Kind) -> Result<Self> {
        let stream = MediaSourceStream::new(Box::new(source), Default::default());
        let reader = symphonia::default::get_probe()
            .probe(&Hint::new(), stream, Default::default(), Default::default())
            .map_err(|error| match (kind, error) {
                (Kind::Unmarked, _) => Convertible::because(format!(
                    "it is not a sound file of a kind that can be read ({}); if it holds sound",
                    Kind::READABLE
                )),
                (_, error) => Convertible::because(format!(
                    "this {kind} file is damaged, was cut short, was never finished or is of a rare kind ({error}); copy it again, \
                     and if that does not help"
                )),
            })?;
        let track = reader.default_track(TrackType::Audio).cloned();
        let track = track.ok_or_else(|| {
            Convertible::because(format!(
                "this {kind} file has no sound track that can be read; if it holds sound"
            ))
        })?;
        let slack = match (kind, sound_of(&track).map(|sound| sound.codec)) {
            (Kind::Ogg, Some(codec::CODEC_ID_OPUS)) => Some(OPUS_SLACK),
            (Kind::Ogg | Kind::Flac, _) | (Kind::Unmarked, Some(codec::CODEC_ID_FLAC)) => {
                Some(TIMESTAMP_SLACK)
            }
            _ => None,
        };
        Ok(Self { reader, track, slack, next_timestamp: None })
    }

    /// The unit of the sound's timestamps.
    pub fn tick(&self) -> Option<Seconds> {
        self.track.time_base.map(|base| Seconds(f64::from(base.numer.get()) / f64::from(base.denom.get())))
    }

    pub fn into_container(mut self) -> Result<Container> {
        let parameters = sound_of(&self.track).context("it has no sound track")?.clone();
        let stated_frames = self.track.num_frames.filter(|&frames| frames > 0).map(Frames);
        let sound_tracks = self.reader.tracks().iter().filter_map(sound_of).count();
        let packets = std::iter::from_fn(move || self.next_packet().transpose());
        Ok(Container { stated_frames, sound_tracks, ..Container::new(Box::new(packets), parameters) })
    }

    fn next_packet(&mut self) -> Result<Option<Packet>> {
        loop {
            match self.reader.next_packet() {
                Ok(Some(packet)) if packet.track_id != self.track.id => {}
                Ok(Some(packet)) => return self.check_continuity(&packet).map(|()| Some(packet)),
                Ok(None) => return Ok(None),
                Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
                Err(error) => bail!(error),
            }
        }
    }

    /// The FLAC and Ogg readers pass over a block that fails its checksum, without a word. That
    /// would shift all that follows in time, and only the timestamps show it.
    fn check_continuity(&mut self, packet: &Packet) -> Result<()> {
        let start = i128::from(packet.pts.get());
        let length: i128 =
            [packet.dur, packet.trim_start, packet.trim_end].map(|part| i128::from(part.get())).iter().sum();
        let skipped = self.next_timestamp.replace(start + length).map_or(0, |expected| start - expected);
        ensure!(self.slack.is_none_or(|slack| skipped <= slack), "{skipped} frames are unreadable");
        Ok(())
    }
}
