//! An open WAV, BWF or RF64 file, with the length that it really has.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Once;

use anyhow::{Context, Result};
use positioned_io::ReadAt;
use waveadapter::{FmtChunk, SampleFormat, WavParams};

use super::{Encoding, Format, LengthFault};
use crate::system::{SharedFile, share};
use crate::units::{Frames, SampleRate};

/// Some recorders fill the last disk sector or cluster with zeros.
const MAX_PADDING_BYTES: u64 = 4096;
const ID3V1_BYTES: u64 = 128;
const MAX_TRAILING_CHUNKS: usize = 64;
/// What recorders and editors put after the audio.
const TRAILING_CHUNKS: [&[u8; 4]; 12] = [
    b"LIST", b"bext", b"iXML", b"axml", b"cue ", b"smpl", b"id3 ", b"ID3 ", b"_PMX", b"JUNK", b"PEAK",
    b"fmt ",
];

pub(super) struct WavFile {
    file: SharedFile,
    path: PathBuf,
    damage_told: Once,
    data_offset: u64,
    pub format: Format,
    pub frames: Frames,
    pub length_fault: Option<LengthFault>,
}

impl WavFile {
    pub fn open(file: File, path: &Path) -> Result<Self> {
        let header = waveadapter::header::read_wav_header(&file).context("its WAV header is damaged")?;
        let format = Format {
            rate: SampleRate(header.fmt.sample_rate),
            channels: header.channels(),
            encoding: encoding_of(&header.fmt)?,
        }
        .within_limits()?;
        let frame_bytes = format.frame_bytes() as u64;
        let present = file.metadata()?.len().saturating_sub(header.data_offset);
        let (stated, held) = (Frames(header.data_length / frame_bytes), Frames(present / frame_bytes));
        let (frames, length_fault) = if header.length_is_unknown() {
            (held, None)
        } else if stated > held {
            (
                held,
                Some(LengthFault::CutShort {
                    stated: format.rate.seconds(stated),
                    held: format.rate.seconds(held),
                }),
            )
        } else if stated == held || audio_ends_as_stated(&file, &header, present)? {
            (stated, None)
        } else {
            let (stated_time, held_time) = (format.rate.seconds(stated), format.rate.seconds(held));
            (held, Some(LengthFault::Understated { stated: stated_time, held: held_time }))
        };
        let (file, path, damage_told) = (share(file)?, path.to_owned(), Once::new());
        Ok(Self { file, path, damage_told, data_offset: header.data_offset, format, frames, length_fault })
    }

    /// Fills `bytes` with whole frames from `first` on, which must all be in the file.
    pub fn read_at(&self, first: Frames, bytes: &mut [u8]) -> std::io::Result<()> {
        self.file.read_exact_at(self.data_offset + first.0 * self.format.frame_bytes() as u64, bytes)?;
        if let Some(sample) = self.format.encoding.first_non_number(bytes) {
            self.damage_told.call_once(|| {
                tracing::warn!(
                    "{} is damaged: at {}, and perhaps elsewhere, it holds samples that are not numbers. They count \
                     as silence; copy it from the recorder again, or export it anew",
                    self.path.display(),
                    self.format.rate.seconds(first + Frames((sample / self.format.channels) as u64))
                );
            });
        }
        Ok(())
    }
}

/// Whether what follows the stated audio is chunks, a tag or padding, rather than more audio.
fn audio_ends_as_stated(file: &File, header: &WavParams, present: u64) -> Result<bool> {
    let (stated_end, end) = (header.data_offset + header.data_length, header.data_offset + present);
    // Writers disagree on whether audio of odd length is followed by a pad byte.
    for start in [stated_end, stated_end + header.data_length % 2] {
        if is_metadata(file, start, end, header.data_length > 0)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Eight bytes of audio can look like a chunk's header by chance. So a chunk counts only if it has
/// a well-known name, or if a chain of chunks leads from it to the end of the file.
fn is_metadata(file: &File, mut place: u64, end: u64, mut may_be_padding: bool) -> Result<bool> {
    for _ in 0..MAX_TRAILING_CHUNKS {
        let rest = end.saturating_sub(place);
        let mut bytes = vec![0; rest.min(MAX_PADDING_BYTES) as usize];
        file.read_exact_at(place, &mut bytes)?;
        match *bytes {
            [b'I', b'D', b'3', 2..=4, 0, ..] => return Ok(true),
            [b'T', b'A', b'G', ..] if rest == ID3V1_BYTES => return Ok(true),
            [a, b, c, d, ..] if TRAILING_CHUNKS.contains(&&[a, b, c, d]) => return Ok(true),
            [a, b, c, d, s0, s1, s2, s3, ..]
                if [a, b, c, d].iter().all(|byte| (b' '..=b'~').contains(byte)) =>
            {
                let size = u64::from(u32::from_le_bytes([s0, s1, s2, s3]));
                if 8 + size > rest {
                    break;
                }
                place += 8 + size + size % 2;
                may_be_padding = true;
            }
            _ => {
                return Ok(may_be_padding
                    && rest <= MAX_PADDING_BYTES
                    && bytes.iter().all(|&byte| byte == 0));
            }
        }
    }
    Ok(false)
}

fn encoding_of(fmt: &FmtChunk) -> Result<Encoding> {
    let code = fmt.sub_format().map_or(fmt.format_code, |guid| u16::from_le_bytes([guid[0], guid[1]]));
    let name = match (fmt.sample_format(), code) {
        (Some(SampleFormat::U8), _) => return Ok(Encoding::U8),
        (Some(SampleFormat::I16), _) => return Ok(Encoding::I16),
        (Some(SampleFormat::I24_3), _) => return Ok(Encoding::I24),
        // Only the extensible header says at which end of the four bytes the 24 bits lie.
        (Some(SampleFormat::I24_4), _) if !fmt.is_extensible() => "24-bit PCM in 32-bit words".to_owned(),
        (Some(SampleFormat::I24_4 | SampleFormat::I32), _) => return Ok(Encoding::I32),
        (Some(SampleFormat::F32), _) => return Ok(Encoding::F32),
        (Some(SampleFormat::F64), _) => return Ok(Encoding::F64),
        (_, 1) => format!("{}-bit PCM", fmt.valid_bits_per_sample().unwrap_or(fmt.bits_per_sample)),
        (_, 2) => "Microsoft ADPCM".to_owned(),
        (_, 6) => "A-law".to_owned(),
        (_, 7) => "mu-law".to_owned(),
        (_, 0x11) => "IMA ADPCM".to_owned(),
        (_, 0x31) => "GSM 6.10".to_owned(),
        (_, 0x50 | 0x55) => "MPEG audio in a WAV container".to_owned(),
        (_, code) => format!("WAV format {code:#06x}"),
    };
    Err(super::faults::unreadable(&name))
}
