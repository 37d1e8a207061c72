//! Uncompressed sound in an MP4 or QuickTime file, as cameras write it.
//!
//! The library's demuxer takes 24 and 32-bit samples for little-endian whatever the file says, knows
//! neither `ipcm` nor most files of over two channels, and makes a packet of every frame.

use std::fs::File;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use positioned_io::ReadAt;
use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::{AudioCodecId, AudioCodecParameters, well_known as codec};
use symphonia::core::packet::Packet;

use super::Container;
use super::boxes::Contents;
use crate::audio::faults::unreadable;
use crate::units::Frames;

const PACKET_FRAMES: u64 = 2048;
/// Among the flags of an `lpcm` description.
const IS_FLOAT: u64 = 1;
const IS_BIG_ENDIAN: u64 = 2;
const IS_SIGNED: u64 = 4;

struct Description {
    codec: AudioCodecId,
    rate: u32,
    channels: u16,
    frame_bytes: u64,
}

/// None if the `track` is not PCM of a known kind.
pub(super) fn open(file: &File, movie: &Contents, track: &Contents) -> Result<Option<Container>> {
    let Some(tables) = track.find(&[b"mdia", b"minf", b"stbl"]) else { return Ok(None) };
    let ticks = track.find(&[b"mdia", b"mdhd"]).and_then(|header| header.after_dates()).unwrap_or(0);
    let Some(Description { codec, rate, channels, frame_bytes }) = describe(&tables, ticks) else {
        return Ok(None);
    };
    if movie.find(&[b"mvex"]).is_some() {
        return Err(unreadable("PCM in a fragmented MP4"));
    }
    let damaged = "the index of its sound is damaged; copy it again";
    let chunks = chunks(&tables, frame_bytes).context(damaged)?;
    let (file, length) = (file.try_clone()?, file.metadata()?.len());
    let total = |end: u64| {
        chunks.iter().map(|chunk| chunk.end.min(end).saturating_sub(chunk.start)).fold(0, u64::saturating_add)
    };
    ensure!(total(length) <= length, damaged);
    let stated_frames = Some(Frames(total(u64::MAX) / frame_bytes));

    let step = PACKET_FRAMES * frame_bytes;
    let pieces = chunks.into_iter().flat_map(move |chunk| {
        chunk
            .clone()
            .step_by(step as usize)
            .map(move |start| start..chunk.end.min(start.saturating_add(step)))
    });
    let packets = pieces.take_while(move |piece| piece.start < length).map(move |piece| {
        let mut bytes = vec![0; (piece.end.min(length) - piece.start) as usize];
        file.read_exact_at(piece.start, &mut bytes)?;
        Ok(Packet::new(0, 0.into(), (bytes.len() as u64 / frame_bytes).into(), bytes))
    });
    let mut parameters = AudioCodecParameters::new();
    parameters.for_codec(codec).with_sample_rate(rate).with_channels(Channels::Discrete(channels));
    Ok(Some(Container { stated_frames, ..Container::new(Box::new(packets), parameters) }))
}

/// QuickTime's sound description in its three versions, or the sample entry of ISO/IEC 23003-5.
fn describe(tables: &Contents, ticks_per_second: u64) -> Option<Description> {
    let entries = tables.find(&[b"stsd"]).filter(|entries| entries.number(4, 4) == Some(1))?;
    let code = entries.code(12)?;
    let entry = entries.after(8).find(&[&code])?;
    let version = if matches!(&code, b"ipcm" | b"fpcm") { 0 } else { entry.number(8, 2)? };
    let (rate, channels, bits) = if version == 2 {
        (f64::from_bits(entry.number(32, 8)?).round() as u64, entry.number(40, 4)?, entry.number(48, 4)?)
    } else {
        // The field for the rate has 16 bits.
        let rate = entry.number(24, 2).filter(|&rate| rate > 0 && ticks_per_second <= u16::MAX.into());
        (rate.unwrap_or(ticks_per_second), entry.number(16, 2)?, entry.number(18, 2)?)
    };
    let extensions = entry.after(*[28, 44, 64].get(version as usize)?);
    let order = extensions.find(&[b"wave", b"enda"]).or_else(|| extensions.find(&[b"enda"]));
    let order = if order.and_then(|order| order.number(0, 2)) == Some(1) { 0 } else { IS_BIG_ENDIAN };
    let (bits, flags) = match &code {
        b"raw " => (bits, 0),
        b"sowt" => (bits, IS_SIGNED),
        b"twos" => (bits, IS_SIGNED | IS_BIG_ENDIAN),
        b"in24" => (24, IS_SIGNED | order),
        b"in32" => (32, IS_SIGNED | order),
        b"fl32" => (32, IS_FLOAT | order),
        b"fl64" => (64, IS_FLOAT | order),
        b"lpcm" if version == 2 && 8 * entry.number(56, 4)? == bits * channels => {
            (bits, entry.number(52, 4)?)
        }
        b"ipcm" | b"fpcm" => {
            let settings = extensions.find(&[b"pcmC"])?;
            let order = if settings.number(4, 1)? & 1 == 1 { 0 } else { IS_BIG_ENDIAN };
            (settings.number(5, 1)?, order | if &code == b"fpcm" { IS_FLOAT } else { IS_SIGNED })
        }
        _ => return None,
    };
    let [little, big] = match (bits, flags & IS_FLOAT != 0, flags & IS_SIGNED != 0) {
        (8, false, false) => [codec::CODEC_ID_PCM_U8; 2],
        (8, false, true) => [codec::CODEC_ID_PCM_S8; 2],
        (16, false, true) => [codec::CODEC_ID_PCM_S16LE, codec::CODEC_ID_PCM_S16BE],
        (24, false, true) => [codec::CODEC_ID_PCM_S24LE, codec::CODEC_ID_PCM_S24BE],
        (32, false, true) => [codec::CODEC_ID_PCM_S32LE, codec::CODEC_ID_PCM_S32BE],
        (32, true, _) => [codec::CODEC_ID_PCM_F32LE, codec::CODEC_ID_PCM_F32BE],
        (64, true, _) => [codec::CODEC_ID_PCM_F64LE, codec::CODEC_ID_PCM_F64BE],
        _ => return None,
    };
    Some(Description {
        codec: if flags & IS_BIG_ENDIAN == 0 { little } else { big },
        rate: rate.try_into().ok()?,
        channels: channels.try_into().ok().filter(|&channels| channels > 0)?,
        frame_bytes: channels * bits / 8,
    })
}

/// Where in the file each run of frames lies.
fn chunks(tables: &Contents, frame_bytes: u64) -> Option<Vec<Range<u64>>> {
    let numbers = |kind, skipped, width| -> Option<Vec<u64>> {
        let number = |bytes: &[u8]| bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
        Some(tables.find(&[kind])?.after(skipped).read()?.chunks_exact(width).map(number).collect())
    };
    let starts = numbers(b"stco", 8, 4).or_else(|| numbers(b"co64", 8, 8))?;
    let (groups, sizes) = (numbers(b"stsc", 8, 4)?, numbers(b"stsz", 4, 4)?);
    let (groups, (&[common_size, _], mut sizes)) = (groups.as_chunks::<3>().0, sizes.split_first_chunk()?);
    let chunk = |(number, start): (u64, u64)| {
        let group = groups.partition_point(|&[first_chunk, ..]| first_chunk <= number).checked_sub(1)?;
        let [_, samples, _] = groups[group];
        let bytes = match common_size {
            0 => sizes.split_off(..samples as usize)?.iter().sum(),
            // Older files give every frame the size 1.
            size => samples * size.max(frame_bytes),
        };
        (bytes % frame_bytes == 0).then_some(start..start.checked_add(bytes)?)
    };
    (1..).zip(starts).map(chunk).collect()
}
