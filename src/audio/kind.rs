//! Telling a sound file's container by its first bytes.

use std::fmt;
use std::fs::File;

use anyhow::{Result, ensure};
use positioned_io::ReadAt;

use super::faults::unreadable;

/// The lengths of a transport stream's packets, and the place of the sync byte in each. Camcorders use the longer.
const TRANSPORT_PACKETS: [(usize, usize); 2] = [(188, 0), (192, 4)];
const FIRST_OGG_PACKET: usize = 28;
/// Where an Opus header says what its channels are. Up to 1, they are loudspeakers.
const OPUS_FAMILY: usize = 18;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Wav,
    Aiff,
    Caf,
    Flac,
    Ogg,
    Mp4,
    Matroska,
    /// MP3 and bare AAC have no mark of their own.
    Unmarked,
}

impl Kind {
    pub const READABLE: &str = "WAV, AIFF, CAF, FLAC, MP3, Ogg, Opus, M4A, MP4, MOV, WebM";

    /// Names the containers that cannot be read. In some of them the MP3 reader would find stray frames.
    pub fn of(file: &File) -> Result<Self> {
        let mut start = [0; 1024];
        ensure!(file.read_at(0, &mut start)? > 0, "it is empty");
        let code = |index: usize| &start.as_chunks::<4>().0[index];
        let is_transport =
            |(size, sync): (usize, usize)| start[sync..].iter().step_by(size).all(|&byte| byte == 0x47);
        let first_packet = &start[FIRST_OGG_PACKET..];
        let name = match (code(0), code(1), code(2)) {
            (b"RIFF", _, b"AVI ") => "AVI",
            (b"RIFF" | b"RF64" | b"BW64", ..) => return Ok(Self::Wav),
            (b"FORM", ..) => return Ok(Self::Aiff),
            (b"caff", ..) => return Ok(Self::Caf),
            (b"fLaC", ..) => return Ok(Self::Flac),
            (b"OggS", ..) if first_packet.starts_with(b"Speex") => "Speex",
            (b"OggS", ..) if first_packet.starts_with(b"OpusHead") && first_packet[OPUS_FAMILY] > 1 => {
                "Opus with discrete or ambisonic channels"
            }
            (b"OggS", ..) => return Ok(Self::Ogg),
            (b"\x1aE\xdf\xa3", ..) => return Ok(Self::Matroska),
            (_, b"ftyp" | b"moov" | b"mdat" | b"wide" | b"free", _) => return Ok(Self::Mp4),
            (b"RIFX", ..) => "big-endian WAV (RIFX)",
            (b"riff", ..) => "Wave64",
            (b"#!AM", ..) => "AMR",
            (b"wvpk", ..) => "WavPack",
            (b"MAC ", ..) => "Monkey's Audio",
            (b"TTA1", ..) => "True Audio",
            (b".snd", ..) => "Sun AU",
            (b"DSD " | b"FRM8", ..) => "DSD",
            (b"0&\xb2u", ..) => "Windows Media Audio",
            (b"FLV\x01", ..) => "Flash Video",
            (b"\x06\x0e+4", ..) => "MXF",
            (b"\0\0\x01\xba", ..) => "an MPEG program stream",
            ([0x0b, 0x77, ..], ..) => "Dolby AC-3",
            _ if TRANSPORT_PACKETS.into_iter().any(is_transport) => "an MPEG transport stream (MTS, M2TS)",
            _ => return Ok(Self::Unmarked),
        };
        Err(unreadable(name))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Wav => "WAV",
            Self::Aiff => "AIFF",
            Self::Caf => "CAF",
            Self::Flac => "FLAC",
            Self::Ogg => "Ogg",
            Self::Mp4 => "MP4 or MOV",
            Self::Matroska => "WebM or Matroska",
            Self::Unmarked => "MP3",
        })
    }
}
