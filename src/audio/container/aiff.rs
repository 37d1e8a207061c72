//! AIFF files. The library reads no further than the header states, and names no codec that it lacks.

use std::fs::File;

use anyhow::{Result, ensure};
use positioned_io::ReadAt;

use super::Container;
use super::demuxer::Demuxer;
use crate::audio::faults::unreadable_code;
use crate::audio::kind::Kind;

/// Fewer stray bytes after the stated end are padding or a tag.
const MAX_TRAILING_BYTES: u64 = 4096;
/// From the start of an AIFF-C file's `COMM` chunk to its codec's code.
const CODE_OFFSET: usize = 26;
const PLAIN_CODES: [&[u8; 4]; 7] = [b"none", b"twos", b"sowt", b"in24", b"in32", b"fl32", b"fl64"];

pub(super) fn open(file: File) -> Result<Container> {
    let mut start = [0; 256];
    file.read_at(0, &mut start)?;
    let stated = 8 + u64::from(u32::from_be_bytes(start.as_chunks().0[1]));
    let unstated = file.metadata()?.len().saturating_sub(stated);
    ensure!(
        unstated <= MAX_TRAILING_BYTES,
        "this AIFF file was never finished: its header leaves out the last {unstated} bytes; import it into a sound \
         editor as raw data, and save that as WAV"
    );
    let common = start.windows(CODE_OFFSET + 4).find(|chunk| chunk.starts_with(b"COMM"));
    let code = (common.and_then(<[u8]>::last_chunk)).filter(|code| {
        &start[8..12] == b"AIFC" && !PLAIN_CODES.iter().any(|own| own.eq_ignore_ascii_case(*code))
    });
    Demuxer::open(file, Kind::Aiff).map_err(|error| code.map_or(error, unreadable_code))?.into_container()
}
