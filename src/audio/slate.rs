//! What a field recorder writes into a WAV file about its take: the `bext` chunk (EBU Tech 3285) and iXML.

use std::fs::File;
use std::path::Path;

use waveadapter::metadata::Bext;

use crate::units::Frames;

/// Where a file belongs among the others of its take.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slate {
    /// The day as written, which may be empty. It is only good for sorting.
    pub date: String,
    /// Its first frame, counted from midnight on the recorder's clock. Editors write 0 for unknown.
    pub start: Option<Frames>,
    /// The recorder's number for its first channel.
    pub input: Option<u32>,
    /// Its number in a set of mono files.
    pub number_in_set: Option<u32>,
}

impl Slate {
    /// Empty for a file that has none.
    pub fn read(path: &Path) -> Self {
        let header = File::open(path).ok().and_then(|file| waveadapter::header::read_wav_header(file).ok());
        let chunks = || header.iter().flat_map(|header| header.chunks());
        let ixml =
            chunks().find(|chunk| &chunk.id == b"iXML").map(|chunk| String::from_utf8_lossy(&chunk.data));
        let number = |tag: &str| -> Option<u32> {
            let (_, rest) = ixml.as_ref()?.split_once(&format!("<{tag}>"))?;
            rest.split('<').next()?.trim().parse().ok()
        };
        let since_midnight = || {
            let half = |half| number(&format!("TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_{half}")).map(u64::from);
            Some(half("HI")? << 32 | half("LO")?)
        };
        let bext = chunks().find_map(Bext::from_chunk);
        Self {
            start: bext.as_ref().map(|bext| bext.time_reference).max(since_midnight()).map(Frames),
            date: bext.map(|bext| bext.origination_date).unwrap_or_default(),
            input: number("CHANNEL_INDEX"),
            number_in_set: number("FILE_SET_INDEX"),
        }
    }
}
