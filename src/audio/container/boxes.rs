//! The nested boxes of an MP4 or QuickTime file (ISO/IEC 14496-12).

use std::fs::File;
use std::ops::Range;

use positioned_io::ReadAt;

const MAX_BOXES: usize = 256;
/// The largest table of a day's recording is far smaller.
const MAX_TABLE_BYTES: u64 = 1 << 28;

/// What lies inside one box.
#[derive(Clone)]
pub(super) struct Contents<'a> {
    file: &'a File,
    bytes: Range<u64>,
}

impl<'a> Contents<'a> {
    pub fn whole(file: &'a File) -> Option<Self> {
        Some(Self { file, bytes: 0..file.metadata().ok()?.len() })
    }

    /// Without its first `count` bytes.
    pub fn after(&self, count: u64) -> Self {
        Self { file: self.file, bytes: self.bytes.end.min(self.bytes.start + count)..self.bytes.end }
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        let length = Some(self.bytes.end - self.bytes.start).filter(|&length| length <= MAX_TABLE_BYTES)?;
        let mut bytes = vec![0; length as usize];
        self.file.read_exact_at(self.bytes.start, &mut bytes).ok()?;
        Some(bytes)
    }

    pub fn number(&self, offset: u64, width: u64) -> Option<u64> {
        let (mut bytes, start) = ([0; 8], self.bytes.start.checked_add(offset)?);
        (start.checked_add(width)? <= self.bytes.end).then_some(())?;
        self.file.read_exact_at(start, &mut bytes[8 - width as usize..]).ok()?;
        Some(u64::from_be_bytes(bytes))
    }

    /// Four letters.
    pub fn code(&self, offset: u64) -> Option<[u8; 4]> {
        Some((self.number(offset, 4)? as u32).to_be_bytes())
    }

    pub fn time_width(&self) -> Option<u64> {
        Some(if self.number(0, 1)? == 0 { 4 } else { 8 })
    }

    /// A track header has its id there, and a movie or media header its ticks per second.
    pub fn after_dates(&self) -> Option<u64> {
        self.number(4 + 2 * self.time_width()?, 4)
    }

    /// The first box at the end of this `path` of kinds.
    pub fn find(&self, path: &[&[u8; 4]]) -> Option<Self> {
        path.iter().try_fold(self.clone(), |parent, kind| parent.children(kind).next())
    }

    pub fn children(&self, kind: &[u8; 4]) -> impl Iterator<Item = Self> + use<'a> {
        let (mut rest, wanted) = (self.clone(), *kind);
        let next = move || {
            let (header, size) = match rest.number(0, 4)? {
                0 => (8, rest.bytes.end - rest.bytes.start),
                1 => (16, rest.number(8, 8)?),
                size => (8, size),
            };
            let (own_kind, start) = (rest.code(4)?, rest.bytes.start);
            let end = start.checked_add(size).filter(|&end| size >= header && end <= rest.bytes.end)?;
            rest.bytes.start = end;
            Some((own_kind, Self { file: rest.file, bytes: start + header..end }))
        };
        std::iter::from_fn(next)
            .take(MAX_BOXES)
            .filter_map(move |(kind, child)| (kind == wanted).then_some(child))
    }
}
