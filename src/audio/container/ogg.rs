//! Ogg files, of which the library tells neither a cut nor Opus's priming.

use std::fs::File;

use anyhow::Result;
use positioned_io::ReadAt;

use super::Container;
use super::demuxer::Demuxer;
use crate::audio::kind::Kind;
use crate::audio::opus;

const PAGE_MARK: &[u8] = b"OggS\0";
const END_OF_STREAM: u8 = 4;
const MAX_PAGE_BYTES: u64 = 65_307;
/// The last byte of a page's fixed header counts the lengths that follow it.
const HEADER_BYTES: usize = 27;

pub(super) fn open(file: File) -> Result<Container> {
    let breaks_off = !has_last_page(&file)?;
    let container = Demuxer::open(file, Kind::Ogg)?.into_container()?;
    let priming = opus::pre_skip(&container.parameters);
    let mut packets = container.packets.peekable();
    let next = move || {
        let mut next = packets.next()?;
        // Positions are rounded in a copy from another container. The reader takes that for padding on every page.
        if let (Ok(packet), Some(Ok(following))) = (&mut next, packets.peek())
            && following.dur.get() > 0
        {
            packet.trim_end = 0u64.into();
        }
        Some(next)
    };
    Ok(Container { packets: Box::new(std::iter::from_fn(next)), priming, breaks_off, ..container })
}

/// An Ogg file states no length, but flags its last page.
fn has_last_page(file: &File) -> Result<bool> {
    let length = file.metadata()?.len();
    let mut tail = vec![0; length.min(MAX_PAGE_BYTES) as usize];
    file.read_exact_at(length - tail.len() as u64, &mut tail)?;
    let is_last_and_whole = || {
        let start = tail.windows(PAGE_MARK.len()).rposition(|bytes| bytes == PAGE_MARK)?;
        let (header, rest) = tail[start..].split_first_chunk::<HEADER_BYTES>()?;
        let (lengths, body) = rest.split_at_checked(header[HEADER_BYTES - 1].into())?;
        let stated: usize = lengths.iter().map(|&length| usize::from(length)).sum();
        Some(header[PAGE_MARK.len()] & END_OF_STREAM != 0 && stated <= body.len())
    };
    Ok(is_last_and_whole() == Some(true))
}
