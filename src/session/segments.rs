//! Writing a card's audio as a run of Broadcast WAV files, with no frame lost between them.

use std::fs::File;

use anyhow::{Context, Result};
use chrono::{DateTime, TimeDelta, Timelike, Utc};
use waveadapter::metadata::Bext;
use waveadapter::{SampleFormat, WavSpec, WavWriter};

use super::{Event, Place, names, segment_name};
use crate::profile::Card;
use crate::units::{Frames, Seconds};

/// Short, because only closed files have checksums, and the last one's is taken while the
/// operator waits.
const SEGMENT_LENGTH: Seconds = Seconds(300.0);
/// Well under the 2 GiB at which programs that count in signed 32 bits fail.
const MAX_SEGMENT_BYTES: u64 = 1 << 30;

/// What a write did besides appending.
#[derive(Debug, PartialEq)]
pub enum Rollover {
    /// A file was begun, and the journal is owed this event.
    Began(Event),
    /// The file at this path within the session is complete.
    Closed(String),
}

struct Segment {
    writer: WavWriter<File>,
    /// A second handle, since the writer does not lend its own.
    file: File,
    frames: u64,
}

/// The raw files of one card.
pub struct SegmentWriter {
    session: Place,
    card: Card,
    frames_per_segment: u64,
    number: u32,
    written: Frames,
    open: Option<Segment>,
}

impl SegmentWriter {
    /// Files are made as audio arrives.
    pub fn new(session: &Place, card: &Card) -> Self {
        let frames_per_segment =
            card.rate_hz.frames(SEGMENT_LENGTH).0.min(MAX_SEGMENT_BYTES / frame_bytes(card));
        let (session, card) = (session.clone(), card.clone());
        Self { session, card, frames_per_segment, number: 0, written: Frames(0), open: None }
    }

    /// Appends whole frames in the card's encoding, the first of which was captured at `utc`.
    pub fn write(
        &mut self,
        mut bytes: &[u8],
        mut utc: DateTime<Utc>,
        mut tell: impl FnMut(Rollover),
    ) -> Result<()> {
        let frame_bytes = frame_bytes(&self.card);
        while bytes.len() as u64 >= frame_bytes {
            let segment = match self.open.take() {
                Some(segment) => segment,
                None => {
                    self.number += 1;
                    let segment = self.begin(utc).with_context(|| self.cannot_write())?;
                    let (card, number, first_frame) = (self.card.name.clone(), self.number, self.written);
                    tell(Rollover::Began(Event::Segment { card, number, first_frame }));
                    segment
                }
            };
            let segment = self.open.insert(segment);
            let frames = (bytes.len() as u64 / frame_bytes).min(self.frames_per_segment - segment.frames);
            let (now, later) = bytes.split_at((frames * frame_bytes) as usize);
            let is_full = segment.frames + frames == self.frames_per_segment;
            let appended = segment.writer.write_raw_interleaved(now).map(|()| segment.frames += frames);
            appended.with_context(|| self.cannot_write())?;
            self.written += Frames(frames);
            utc += TimeDelta::microseconds((1e6 * self.card.rate_hz.seconds(Frames(frames)).0) as i64);
            bytes = later;
            if is_full {
                self.close()?.into_iter().for_each(|name| tell(Rollover::Closed(name)));
            }
        }
        Ok(())
    }

    /// Brings the open file's header up to date, so that it reads right if the recorder dies.
    pub fn flush(&mut self) -> Result<()> {
        let updated = self.open.as_mut().map_or(Ok(()), |segment| segment.writer.update_header());
        updated.with_context(|| self.cannot_write())
    }

    /// Writes what was flushed through to the disk.
    pub fn sync(&self) -> Result<()> {
        self.open
            .as_ref()
            .map_or(Ok(()), |segment| segment.file.sync_data())
            .with_context(|| self.cannot_write())
    }

    /// Completes the open file, if there is one, and returns its path within the session.
    pub fn close(&mut self) -> Result<Option<String>> {
        let Some(Segment { writer, file, frames }) = self.open.take() else { return Ok(None) };
        let complete = || -> Result<()> {
            // A write that failed may have left part of a block.
            file.set_len(writer.data_offset() + frames * frame_bytes(&self.card))?;
            Ok(writer.finalize()?.sync_all()?)
        };
        complete().with_context(|| self.cannot_write())?;
        Ok(Some(self.name()))
    }

    fn name(&self) -> String {
        format!("{}/{}", names::RAW, segment_name(&self.card.name, self.number))
    }

    fn cannot_write(&self) -> String {
        format!("cannot write {}", self.session.path().join(self.name()).display())
    }

    fn begin(&self, utc: DateTime<Utc>) -> Result<Segment> {
        let Card { name, channels, rate_hz, .. } = &self.card;
        let since_midnight = f64::from(utc.num_seconds_from_midnight()) + f64::from(utc.nanosecond()) * 1e-9;
        let bext = Bext {
            description: format!("Card {name} from its frame {}. Times are UTC.", self.written.0),
            originator: format!("windrig {}", crate::VERSION),
            origination_date: utc.format("%Y-%m-%d").to_string(),
            origination_time: utc.format("%H:%M:%S").to_string(),
            time_reference: rate_hz.frames(Seconds(since_midnight)).0,
            ..Bext::default()
        };
        let file = File::create_new(self.session.path().join(self.name()))?;
        let format = if self.card.float { SampleFormat::F32 } else { SampleFormat::I24_3 };
        let spec = WavSpec::new(usize::from(*channels), rate_hz.0 as usize, format);
        let mut writer = WavWriter::new_with_chunks(file.try_clone()?, spec, &[bext.to_chunk()])?;
        writer.update_header()?;
        // Without this the file's name might not survive a power cut.
        crate::system::sync(&self.session.path().join(names::RAW))?;
        Ok(Segment { writer, file, frames: 0 })
    }
}

/// The size of one of the card's frames in its raw files.
pub fn frame_bytes(card: &Card) -> u64 {
    u64::from(card.channels) * card.encoding().bytes() as u64
}

/// How fast these cards fill a disk.
pub fn bytes_per_second(cards: &[Card]) -> f64 {
    cards.iter().map(|card| frame_bytes(card) as f64 * card.rate_hz.hz()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::SampleRate;

    fn writer(frames_per_segment: u64) -> (tempfile::TempDir, SegmentWriter) {
        let session = tempfile::tempdir().unwrap();
        std::fs::create_dir(session.path().join(names::RAW)).unwrap();
        let card = Card {
            name: "box".into(),
            device: String::new(),
            channels: 3,
            rate_hz: SampleRate::STANDARD,
            float: false,
        };
        let writer = SegmentWriter {
            frames_per_segment,
            ..SegmentWriter::new(&Place::of(session.path()).unwrap(), &card)
        };
        (session, writer)
    }

    fn counting(samples: std::ops::Range<i32>) -> Vec<u8> {
        samples.flat_map(|sample| sample.to_le_bytes().into_iter().take(3)).collect()
    }

    fn read(path: std::path::PathBuf) -> Vec<i32> {
        hound::WavReader::open(path).unwrap().samples().map(Result::unwrap).collect()
    }

    #[test]
    fn no_frame_is_lost_or_repeated_where_files_roll_over() {
        let (session, mut writer) = writer(101);
        let (mut first_frames, mut closed) = (Vec::new(), Vec::new());
        for block in counting(0..750).chunks(9 * 37) {
            let tell = |rollover| match rollover {
                Rollover::Began(Event::Segment { first_frame, .. }) => first_frames.push(first_frame.0),
                Rollover::Began(other) => panic!("{other:?}"),
                Rollover::Closed(name) => closed.push(name),
            };
            writer.write(block, DateTime::UNIX_EPOCH, tell).unwrap();
        }
        closed.extend(writer.close().unwrap());
        assert_eq!(first_frames, [0, 101, 202]);
        let samples: Vec<i32> = closed.iter().flat_map(|name| read(session.path().join(name))).collect();
        assert_eq!(samples, (0..750).collect::<Vec<_>>());
    }

    #[test]
    fn a_file_that_is_never_closed_reads_up_to_its_last_flush() {
        let (session, mut writer) = writer(1000);
        writer.write(&counting(0..300), DateTime::UNIX_EPOCH, drop).unwrap();
        writer.flush().unwrap();
        assert_eq!(read(session.path().join("raw/box-0001.wav")).len(), 300);
    }
}
