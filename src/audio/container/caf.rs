//! CAF files. The library stumbles over the padding that libsndfile writes, and over sound whose
//! length is left open, so it is shown the file's chunks laid out afresh.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use anyhow::Result;
use positioned_io::ReadAt;
use symphonia::core::codecs::audio::well_known as codec;
use symphonia::core::io::MediaSource;

use super::Container;
use super::demuxer::Demuxer;
use crate::audio::kind::Kind;
use crate::audio::opus;
use crate::units::Seconds;

const FILE_HEADER_BYTES: usize = 8;
const CHUNK_HEADER_BYTES: usize = 12;
/// The table of a day of AAC is a quarter of this.
const MAX_TABLE_BYTES: u64 = 32 << 20;
/// In `desc`, the bytes and the frames of a packet. The table lists those that are 0 here.
const PACKET_SIZES: std::ops::Range<usize> = 16..24;
/// In `pakt`, before its entries. It begins with their number.
const TABLE_HEADER_BYTES: usize = 24;

pub(super) fn open(file: File) -> Result<Container> {
    let demuxer = Demuxer::open(Tidied::of(file)?, Kind::Caf)?;
    let delay = demuxer.track.delay;
    let container = demuxer.into_container()?;
    let priming = match delay.zip(container.parameters.sample_rate) {
        Some((frames, rate)) => Seconds(f64::from(frames) / f64::from(rate)),
        None => opus::pre_skip(&container.parameters),
    };
    // ffmpeg counts ALAC's last block as full. The reader refuses a file that was cut.
    let stated_frames =
        container.stated_frames.filter(|_| container.parameters.codec != codec::CODEC_ID_ALAC);
    Ok(Container { priming, stated_frames, ..container })
}

/// The chunks that describe the sound, and then the sound.
struct Tidied {
    head: Vec<u8>,
    file: File,
    sound: std::ops::Range<u64>,
    position: u64,
}

impl Tidied {
    fn of(file: File) -> io::Result<Self> {
        let (mut head, length) = (vec![0; FILE_HEADER_BYTES], file.metadata()?.len());
        file.read_at(0, &mut head)?;
        let (mut next, mut header) = (FILE_HEADER_BYTES as u64, [0; CHUNK_HEADER_BYTES]);
        let (mut sound, mut numbers_per_packet) = (0..0, 0);
        while next.saturating_add(CHUNK_HEADER_BYTES as u64) <= length {
            file.read_exact_at(next, &mut header)?;
            let (name, start) = (&header[..4], next + CHUNK_HEADER_BYTES as u64);
            let stated = i64::from_be_bytes(std::array::from_fn(|place| header[4 + place]));
            let size = u64::try_from(stated).unwrap_or(length - start);
            next = start.saturating_add(size);
            if name == b"data" {
                sound = start..next;
            } else if matches!(name, b"desc" | b"chan" | b"kuki" | b"pakt")
                && next <= length
                && size <= MAX_TABLE_BYTES
            {
                let mut body = vec![0; size as usize];
                file.read_exact_at(start, &mut body)?;
                if let (b"desc", Some(sizes)) = (name, body.get(PACKET_SIZES)) {
                    numbers_per_packet = sizes.chunks(4).filter(|size| *size == [0; 4]).count();
                } else if name == b"pakt" {
                    body.truncate(table_bytes(&body, numbers_per_packet).unwrap_or(body.len()));
                }
                head.extend([name, &(body.len() as u64).to_be_bytes(), &body].concat());
            }
        }
        head.extend([&b"data"[..], &(sound.end - sound.start).to_be_bytes()].concat());
        Ok(Self { head, file, sound: sound.start..sound.end.min(length), position: 0 })
    }

    fn length(&self) -> u64 {
        self.head.len() as u64 + self.sound.end - self.sound.start
    }
}

/// Without its padding. Each number in it ends with a byte whose top bit is clear.
fn table_bytes(table: &[u8], numbers_per_packet: usize) -> Option<usize> {
    let packets = usize::try_from(u64::from_be_bytes(*table.first_chunk()?)).ok()?;
    let ends = (TABLE_HEADER_BYTES..table.len()).filter(|&place| table[place] < 0x80).map(|place| place + 1);
    [TABLE_HEADER_BYTES].into_iter().chain(ends).nth(packets.checked_mul(numbers_per_packet)?)
}

impl Read for Tidied {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = match self.position.checked_sub(self.head.len() as u64) {
            None => Read::read(&mut &self.head[self.position as usize..], out)?,
            Some(done) => {
                let left = self.length().saturating_sub(self.position).min(out.len() as u64);
                self.file.read_at(self.sound.start.saturating_add(done), &mut out[..left as usize])?
            }
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Tidied {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(by) => self.position.checked_add_signed(by),
            SeekFrom::End(by) => self.length().checked_add_signed(by),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl MediaSource for Tidied {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        Some(self.length())
    }
}
