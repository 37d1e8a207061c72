//! Where a player starts an MP4 track. The edit list may hold the sound back, and may skip an encoder's
//! priming samples and what was cut off without encoding anew. The demuxer does neither.

use super::boxes::Contents;
use crate::units::Seconds;

const MAX_EDITS: u64 = 64;

#[derive(Default)]
pub(super) struct Start {
    pub pause: Seconds,
    pub priming: Seconds,
    /// Whether further edits follow the one that starts the sound.
    pub is_edited: bool,
}

/// None if the `movie` says nothing of how this `track` starts.
pub(super) fn start(movie: &Contents, track: &Contents) -> Option<Start> {
    let seconds = |ticks: u64, header: Option<Contents>| {
        Some(Seconds(ticks as f64 / header?.after_dates().filter(|&rate| rate > 0)? as f64))
    };
    let media = track.find(&[b"mdia", b"mdhd"]);
    let Some(list) = track.find(&[b"edts", b"elst"]) else {
        return Some(Start { priming: seconds(itunes_priming(movie)?, media)?, ..Start::default() });
    };
    let width = list.time_width()?;
    let edit = |index: u64| {
        let edit = list.after(8 + index * (2 * width + 4));
        // An edit that starts at -1 is a pause.
        let start = Some(edit.number(width, width)?).filter(|start| start.count_ones() != 8 * width as u32);
        Some((edit.number(0, width)?, start))
    };
    let edits: Vec<_> = (0..list.number(4, 4)?.min(MAX_EDITS)).map_while(edit).collect();
    let pauses = edits.iter().map_while(|&(length, start)| start.is_none().then_some(length));
    let mut starts = edits.iter().filter_map(|edit| edit.1);
    Some(Start {
        pause: seconds(pauses.fold(0, u64::saturating_add), movie.find(&[b"mvhd"]))?,
        priming: seconds(starts.next()?, media)?,
        is_edited: starts.next().is_some(),
    })
}

/// Apple's encoders write no edit list, but a tag whose second hexadecimal word counts the priming samples.
fn itunes_priming(movie: &Contents) -> Option<u64> {
    let text =
        |tag: &Contents, kind, skipped| String::from_utf8(tag.find(&[kind])?.after(skipped).read()?).ok();
    let mut tags = movie.find(&[b"udta", b"meta"])?.after(4).find(&[b"ilst"])?.children(b"----");
    let tag = tags.find(|tag| text(tag, b"name", 4).is_some_and(|name| name == "iTunSMPB"))?;
    u64::from_str_radix(text(&tag, b"data", 8)?.split_whitespace().nth(1)?, 16).ok()
}
