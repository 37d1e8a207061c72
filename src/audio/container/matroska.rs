//! WebM and Matroska files (RFC 9559). The library tells neither of a cut nor when a player starts the sound.

use std::fs::File;
use std::io::Seek;

use anyhow::Result;
use positioned_io::ReadAt;
use symphonia::core::codecs::audio::well_known as codec;
use symphonia::core::formats::TrackType;
use symphonia::core::io::ReadOnlySource;

use super::Container;
use super::demuxer::Demuxer;
use crate::audio::kind::Kind;
use crate::audio::opus;
use crate::units::Seconds;

/// Timestamps are whole milliseconds, and some count the codec's delay.
const LEAST_PAUSE: Seconds = Seconds(0.01);
/// Tracks are interleaved, so the sound begins within so many packets.
const MAX_EARLY_PACKETS: usize = 100_000;

pub(super) fn open(mut file: File) -> Result<Container> {
    let length = file.metadata()?.len();
    // The header is followed by one segment, which holds all the rest.
    let stated_length = element_end(&file, 0).and_then(|segment| element_end(&file, segment));
    let breaks_off = stated_length.is_some_and(|stated| stated > length);
    // Where it can seek, the reader fails on a file that has lost the index at its end.
    let open = |file: &File| Demuxer::open(ReadOnlySource::new(file.try_clone()?), Kind::Matroska);
    let (earliest, own) = first_times(open(&file)?).unwrap_or_default();
    file.rewind()?;
    let demuxer = open(&file)?;
    let tick = demuxer.tick();
    let mut container = demuxer.into_container()?;
    let pre_skip = opus::pre_skip(&container.parameters);
    // The reader takes a codec's stated delay off the timestamps.
    container.priming = if pre_skip.0 > 0.0 { pre_skip } else { Seconds((-own.0).max(0.0)) };
    let pause = own + container.priming - Seconds(earliest.0.max(0.0));
    container.pause = if pause >= LEAST_PAUSE { pause } else { Seconds(0.0) };
    Ok(Container { breaks_off, tick, ..container })
}

/// When the picture or the sound begins, whichever is first; and when the sound does.
fn first_times(Demuxer { mut reader, track, .. }: Demuxer) -> Option<(Seconds, Seconds)> {
    let has_picture = reader.first_track(TrackType::Video).is_some();
    let mut first = None;
    // The first packet of Vorbis only prepares the decoder.
    let mut is_silent = track.codec_params.as_ref()?.audio()?.codec == codec::CODEC_ID_VORBIS;
    for _ in 0..MAX_EARLY_PACKETS {
        let packet = reader.next_packet().ok()??;
        let time = Seconds(track.time_base?.calc_time(packet.pts)?.as_secs_f64());
        let earliest = *first.get_or_insert(time);
        if packet.track_id == track.id && !std::mem::take(&mut is_silent) {
            return Some((if has_picture { earliest } else { Seconds(f64::INFINITY) }, time));
        }
    }
    None
}

/// Where the element at `place` ends. A live recording leaves that open.
fn element_end(file: &File, place: u64) -> Option<u64> {
    // The leading zeros of a number's first byte count the bytes that follow.
    let number = |place: u64| {
        let mut bytes = [0; 8];
        let present = file.read_at(place, &mut bytes).ok()?;
        let width = Some(bytes[0].leading_zeros() + 1).filter(|&width| width as usize <= present)?;
        Some((u64::from_be_bytes(bytes) >> (64 - 8 * width), width))
    };
    let (_, id_width) = number(place)?;
    let (size, size_width) = number(place + u64::from(id_width))?;
    let unknown = (1 << (7 * size_width)) - 1;
    (size & unknown != unknown).then(|| place + u64::from(id_width + size_width) + (size & unknown))
}
