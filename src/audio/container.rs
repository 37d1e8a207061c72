//! The packets of a compressed file's sound track, with none missing.

use std::fs::File;
use std::io::ErrorKind;

use anyhow::{Context, Result, anyhow, bail, ensure};
use positioned_io::ReadAt;
use symphonia::core::codecs::audio::{AudioCodecParameters, well_known as codec};
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadOnlySource};
use symphonia::core::packet::Packet;

use super::edit_list;
use crate::units::{Frames, Seconds};

/// Ogg writers round their timestamps. A lost block or page is longer than this.
const TIMESTAMP_SLACK: i128 = 128;

pub(super) struct Container {
    reader: Box<dyn FormatReader>,
    track: u32,
    next_timestamp: Option<i128>,
    pub parameters: AudioCodecParameters,
    pub stated_frames: Option<Frames>,
    /// What lies before the sound, if the decoder does not leave that out by itself.
    pub priming: Seconds,
    /// Whether it stops without its closing mark.
    pub breaks_off: bool,
}

/// Consecutive packets.
#[derive(Default)]
pub(super) struct Batch {
    pub packets: Vec<Packet>,
    /// If none follow: whether the file ends there, or why it cannot be read on.
    pub end: Option<Result<()>>,
}

impl Container {
    pub fn open(file: File) -> Result<Self> {
        let breaks_off = is_unfinished_ogg(&file)?;
        let reader = open_reader(file.try_clone()?)?;
        let track =
            reader.default_track(TrackType::Audio).context("it has no sound track that can be read")?;
        let parameters =
            track.codec_params.as_ref().and_then(|p| p.audio()).context("it has no sound track")?;
        Ok(Self {
            track: track.id,
            parameters: parameters.clone(),
            stated_frames: track.num_frames.filter(|&frames| frames > 0).map(Frames),
            next_timestamp: None,
            priming: edit_list::priming(&file, track.id).unwrap_or_default(),
            breaks_off,
            reader,
        })
    }

    /// The next `count` packets, or as many as there are.
    pub fn read(&mut self, count: usize) -> Batch {
        let mut batch = Batch::default();
        while batch.packets.len() < count && batch.end.is_none() {
            match self.next_packet() {
                Ok(Some(packet)) => batch.packets.push(packet),
                ending => batch.end = Some(ending.map(drop)),
            }
        }
        batch
    }

    fn next_packet(&mut self) -> Result<Option<Packet>> {
        loop {
            match self.reader.next_packet() {
                Ok(Some(packet)) if packet.track_id != self.track => {}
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
        let is_stamped = [codec::CODEC_ID_FLAC, codec::CODEC_ID_VORBIS].contains(&self.parameters.codec);
        ensure!(!is_stamped || skipped <= TIMESTAMP_SLACK, "{skipped} frames are unreadable");
        Ok(())
    }
}

fn open_reader(file: File) -> Result<Box<dyn FormatReader>> {
    let mut start = [0; 8];
    file.read_exact_at(0, &mut start).context("it is too short to be a sound file")?;
    let kind = match &start {
        [b'f', b'L', b'a', b'C', ..] => Some("FLAC"),
        [b'O', b'g', b'g', b'S', ..] => Some("Ogg"),
        [_, _, _, _, box_type @ ..] if [b"ftyp", b"moov", b"mdat"].contains(&box_type) => Some("MP4"),
        _ => None,
    };
    // Where it can seek, the MP3 reader guesses a length from the first frames and drops the rest.
    let source: Box<dyn MediaSource> =
        if kind.is_some() { Box::new(file) } else { Box::new(ReadOnlySource::new(file)) };
    let stream = MediaSourceStream::new(source, Default::default());
    let probed =
        symphonia::default::get_probe().probe(&Hint::new(), stream, Default::default(), Default::default());
    probed.map_err(|error| match kind {
        Some(kind) => anyhow!("this {kind} file is damaged or was never finished ({error}); copy it again"),
        None => anyhow!("it is not a sound file of a kind that can be read (WAV, FLAC, MP3, Ogg, M4A, MP4)"),
    })
}

/// An Ogg file states no length, but flags its last page.
fn is_unfinished_ogg(file: &File) -> Result<bool> {
    const PAGE_MARK: &[u8] = b"OggS\0";
    const END_OF_STREAM: u8 = 4;
    const MAX_PAGE_BYTES: u64 = 65_307;
    let length = file.metadata()?.len();
    let mut page = vec![0; length.min(MAX_PAGE_BYTES) as usize];
    file.read_exact_at(0, &mut page)?;
    if !page.starts_with(PAGE_MARK) {
        return Ok(false);
    }
    file.read_exact_at(length.saturating_sub(MAX_PAGE_BYTES), &mut page)?;
    let last = page.windows(PAGE_MARK.len() + 1).rfind(|bytes| bytes.starts_with(PAGE_MARK));
    Ok(last.is_none_or(|bytes| bytes[PAGE_MARK.len()] & END_OF_STREAM == 0))
}
