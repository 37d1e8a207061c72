//! Where an MP4 track's sound begins. Before it lie an AAC encoder's priming samples, and what was cut off
//! without encoding anew. The edit list tells players to skip those (ISO/IEC 14496-12); the demuxer does not.

use std::fs::File;
use std::ops::Range;

use positioned_io::ReadAt;

use crate::units::Seconds;

const MAX_BOXES: usize = 256;
const MAX_EDITS: u64 = 4;

/// None if the file states none for this track.
pub(super) fn priming(file: &File, track: u32) -> Option<Seconds> {
    let whole = Contents { file, bytes: 0..file.metadata().ok()?.len() };
    let is_wanted =
        |trak: &Contents| trak.child(b"tkhd").and_then(|tkhd| tkhd.after_dates()) == Some(track.into());
    let trak = whole.child(b"moov")?.children(b"trak").find(is_wanted)?;
    let ticks_per_second = trak.child(b"mdia")?.child(b"mdhd")?.after_dates()?;
    let list = trak.child(b"edts")?.child(b"elst")?;
    let width = list.time_width()?;
    let mut starts = (0..list.number(4, 4)?.min(MAX_EDITS))
        .map_while(|edit| list.number(8 + edit * (2 * width + 4) + width, width));
    // An edit that starts at -1 is a pause before the track.
    let start = starts.find(|start| start.count_ones() != 8 * width as u32)?;
    Some(Seconds(start as f64 / ticks_per_second as f64)).filter(|skip| skip.0.is_finite())
}

/// What lies inside one box.
struct Contents<'a> {
    file: &'a File,
    bytes: Range<u64>,
}

impl<'a> Contents<'a> {
    fn number(&self, offset: u64, width: u64) -> Option<u64> {
        let (mut bytes, start) = ([0; 8], self.bytes.start.checked_add(offset)?);
        (start.checked_add(width)? <= self.bytes.end).then_some(())?;
        self.file.read_exact_at(start, &mut bytes[8 - width as usize..]).ok()?;
        Some(u64::from_be_bytes(bytes))
    }

    fn time_width(&self) -> Option<u64> {
        Some(if self.number(0, 1)? == 0 { 4 } else { 8 })
    }

    /// A track header has its id there, and a media header its time scale.
    fn after_dates(&self) -> Option<u64> {
        self.number(4 + 2 * self.time_width()?, 4)
    }

    fn child(&self, kind: &[u8; 4]) -> Option<Self> {
        self.children(kind).next()
    }

    fn children(&self, kind: &[u8; 4]) -> impl Iterator<Item = Self> {
        let mut rest = Self { file: self.file, bytes: self.bytes.clone() };
        let next = move || {
            let (header, size) = match rest.number(0, 4)? {
                0 => (8, rest.bytes.end - rest.bytes.start),
                1 => (16, rest.number(8, 8)?),
                size => (8, size),
            };
            let (own_kind, start) = (rest.number(4, 4)?, rest.bytes.start);
            let end = start.checked_add(size).filter(|&end| size >= header && end <= rest.bytes.end)?;
            rest.bytes.start = end;
            Some((own_kind, Self { file: rest.file, bytes: start + header..end }))
        };
        let wanted = u64::from(u32::from_be_bytes(*kind));
        std::iter::from_fn(next)
            .take(MAX_BOXES)
            .filter_map(move |(kind, child)| (kind == wanted).then_some(child))
    }
}
