//! The first sound track of an MP4 or QuickTime file.

use std::fs::File;

use anyhow::{Result, ensure};
use symphonia::core::codecs::audio::well_known as codec;

use super::boxes::Contents;
use super::demuxer::Demuxer;
use super::{Container, edit_list, mp4_pcm};
use crate::audio::faults::unreadable_code;
use crate::audio::kind::Kind;
use crate::audio::opus;
use crate::units::{Frames, Seconds};

/// A longer pause before the sound is damage.
const MAX_PAUSE: Seconds = Seconds(3600.0);
/// Where the numbers of an Opus header lie, which MP4 alone stores with the high byte first.
const OPUS_NUMBERS: [std::ops::Range<usize>; 3] = [10..12, 12..16, 16..18];

pub(super) fn open(file: File) -> Result<Container> {
    let Some(movie) = Contents::whole(&file).and_then(|whole| whole.find(&[b"moov"])) else {
        return Demuxer::open(file, Kind::Mp4)?.into_container();
    };
    let is_sound = |track: &Contents| {
        track.find(&[b"mdia", b"hdlr"]).and_then(|handler| handler.code(8)) == Some(*b"soun")
    };
    let tracks: Vec<_> = movie.children(b"trak").filter(is_sound).collect();
    ensure!(!tracks.is_empty(), "it has no sound track");
    let (mut container, track) = match mp4_pcm::open(&file, &movie, &tracks[0])? {
        Some(container) => (container, &tracks[0]),
        None => open_coded(&file, &tracks)?,
    };
    let start = edit_list::start(&movie, track).unwrap_or_default();
    let pause = start.pause + container.pause;
    ensure!(pause <= MAX_PAUSE, "it is damaged: its sound would begin after {pause}; copy it again");
    (container.pause, container.priming) = (pause, start.priming);
    if container.parameters.codec == codec::CODEC_ID_OPUS {
        container = with_opus_timing(container);
    }
    Ok(Container { sound_tracks: tracks.len(), is_edited: start.is_edited, ..container })
}

fn open_coded<'a, 'b>(file: &File, tracks: &'a [Contents<'b>]) -> Result<(Container, &'a Contents<'b>)> {
    let code = tracks[0].find(&[b"mdia", b"minf", b"stbl", b"stsd"]).and_then(|entries| entries.code(12));
    let demuxer = Demuxer::open(file.try_clone()?, Kind::Mp4).map_err(|error| match code.as_ref() {
        None | Some(b"mp4a" | b"alac" | b"Opus" | b"fLaC" | b".mp3") => error,
        Some(code) => unreadable_code(code),
    })?;
    let id = Some(demuxer.track.id.into());
    let track = tracks.iter().find(|track| track.find(&[b"tkhd"]).and_then(|own| own.after_dates()) == id);
    let tick = demuxer.tick();
    Ok((with_stretched_start(demuxer.into_container()?, tick), track.unwrap_or(&tracks[0])))
}

/// A writer that uses no edit list holds the sound back by making its first packet last longer than the next.
fn with_stretched_start(mut container: Container, tick: Option<Seconds>) -> Container {
    let first: Vec<_> = container.packets.by_ref().take(3).collect();
    // The last packet is shorter anyway, so a third must follow.
    if let ([Ok(one), Ok(next), _], Some(tick)) = (&first[..], tick) {
        let excess = one.dur.get().saturating_sub(next.dur.get());
        // Less is a live recorder's jitter.
        if excess > next.dur.get() / 2 {
            container.pause = Seconds(excess as f64 * tick.0);
            container.stated_frames =
                container.stated_frames.map(|stated| Frames(stated.0.saturating_sub(excess)));
        }
    }
    Container { packets: Box::new(first.into_iter().chain(container.packets)), ..container }
}

fn with_opus_timing(mut container: Container) -> Container {
    for place in OPUS_NUMBERS {
        if let Some(number) = container.parameters.extra_data.as_mut().and_then(|head| head.get_mut(place)) {
            number.reverse();
        }
    }
    // The decoder's first samples are never sound, even where the edit list counts them into a pause.
    let unskipped = opus::pre_skip(&container.parameters) - container.priming;
    if unskipped.0 > 0.0 {
        container.priming += unskipped;
        if container.pause.0 > 0.0 {
            container.pause += unskipped;
        }
    }
    container
}
