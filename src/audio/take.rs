//! Random access to one recording, which may be split over several files: in time, and by channel.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::encoding::vector::split_eight;
use super::track::{Part, Track};
use super::{Format, LengthFault};
use crate::units::{Channel, Frames, Span};

/// Frames are decoded in pieces that stay in the processor's cache.
const PIECE_BYTES: usize = 96 * 1024;

thread_local! {
    static PIECE: RefCell<(Vec<u8>, Vec<f32>)> = const { RefCell::new((Vec::new(), Vec::new())) };
}

/// A recording that any number of threads may read at any position. Outside its files it is silent.
pub struct Take {
    first_path: PathBuf,
    tracks: Vec<Track>,
    damaged: Vec<Span<Frames>>,
    format: Format,
}

impl Take {
    /// Opens the parts, which must agree in format. A compressed part is decoded once, into a
    /// nameless file in the folder `scratch`. If a damaged part's length is lost, the take ends
    /// there, unless the next part's place is on record.
    pub fn open(parts: &[Part], scratch: &Path) -> Result<Self> {
        let first_path = parts.first().context("a recording needs at least one file")?.path.clone();
        let open = |parts: &Vec<&Part>| Track::open(parts, scratch);
        let tracks = Part::by_track(parts).iter().map(open).collect::<Result<Vec<_>>>()?;
        let channels = tracks.iter().map(|track| track.format.channels).sum();
        let format = Format { channels, ..tracks[0].format };
        ensure!(
            tracks.iter().all(|track| Format { channels, ..track.format } == format),
            "{} and the tracks beside it differ in rate or encoding",
            first_path.display()
        );
        let damaged = Span::union(tracks.iter().flat_map(|track| track.damaged.iter().copied()));
        Ok(Self { first_path, tracks, damaged, format })
    }

    /// A take of one file.
    pub fn open_file(path: &Path, scratch: &Path) -> Result<Self> {
        Self::open(&[path.into()], scratch)
    }

    /// The shape of its frames.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Its length, to the end of the last part.
    pub fn frames(&self) -> Frames {
        let spans = self.tracks.iter().flat_map(Track::held).chain(self.damaged.iter().copied());
        spans.map(|span| span.end).max().unwrap_or_default()
    }

    /// Whether it has several parts in time.
    pub fn is_split(&self) -> bool {
        self.tracks.iter().any(|track| track.held().count() > 1)
    }

    /// The stretches that some track lacks, because a file is missing, cut short or damaged.
    pub fn holes(&self) -> Vec<Span<Frames>> {
        let whole = Span::new(Frames(0), self.frames());
        let lacking = |track: &Track| whole.without(track.held().chain(self.damaged.iter().copied()));
        [Span::union(self.tracks.iter().flat_map(lacking)), self.damaged.clone()].concat()
    }

    /// The holes that damaged parts leave.
    pub fn damaged(&self) -> &[Span<Frames>] {
        &self.damaged
    }

    /// The files whose headers misstate their length.
    pub fn length_faults(&self) -> impl Iterator<Item = (&Path, LengthFault)> {
        self.tracks.iter().flat_map(Track::length_faults)
    }

    /// Fills `bytes` with frames as they are stored, from frame `first`, which may be negative.
    pub fn read_bytes(&self, first: i64, bytes: &mut [u8]) -> Result<()> {
        if let [only] = &self.tracks[..] {
            return only.read_bytes(first, bytes);
        }
        let (size, mut offset, mut own) = (self.format.frame_bytes(), 0, Vec::new());
        for track in &self.tracks {
            let width = track.format.frame_bytes();
            own.resize(bytes.len() / size * width, 0);
            track.read_bytes(first, &mut own)?;
            for (frame, own) in bytes.chunks_exact_mut(size).zip(own.chunks_exact(width)) {
                frame[offset..][..width].copy_from_slice(own);
            }
            offset += width;
        }
        Ok(())
    }

    /// Fills `out` with interleaved frames of all channels, from frame `first`.
    pub fn read_interleaved(&self, first: i64, out: &mut [f32]) -> Result<()> {
        PIECE.with_borrow_mut(|(bytes, _)| {
            let frames = self.piece_frames();
            for (index, piece) in out.chunks_mut(frames * self.format.channels).enumerate() {
                self.decode(first + (index * frames) as i64, bytes, piece)?;
            }
            Ok(())
        })
    }

    /// Fills `out` with equally long rows, one for each of `channels`, from frame `first`.
    pub fn read_rows(&self, first: i64, channels: &[Channel], out: &mut [f32]) -> Result<()> {
        let width = self.format.channels;
        self.check_channels(channels)?;
        let length = out.len() / channels.len().max(1);
        PIECE.with_borrow_mut(|(bytes, samples)| {
            for start in (0..length).step_by(self.piece_frames()) {
                let count = self.piece_frames().min(length - start);
                samples.resize(count * width, 0.0);
                self.decode(first + start as i64, bytes, samples)?;
                for (rows, channels) in out.chunks_mut(8 * length).zip(channels.chunks(8)) {
                    let done = match eight_in_order(channels) {
                        Some(first) => split_eight(&samples[first..], width, &mut rows[start..], length),
                        None => 0,
                    };
                    for (row, channel) in rows.chunks_exact_mut(length).zip(channels) {
                        let frames = samples[done * width..].chunks_exact(width);
                        for (sample, frame) in row[start + done..start + count].iter_mut().zip(frames) {
                            *sample = frame[channel.index()];
                        }
                    }
                }
            }
            Ok(())
        })
    }

    /// Fills the first places of each frame of `out` with up to eight `channels`, from frame `first`.
    pub fn read_eights(&self, first: i64, channels: &[Channel], out: &mut [[f32; 8]]) -> Result<()> {
        self.check_channels(channels)?;
        let (width, in_order) = (self.format.channels, eight_in_order(channels));
        if in_order.is_some() && width == 8 {
            return self.read_interleaved(first, out.as_flattened_mut());
        }
        PIECE.with_borrow_mut(|(bytes, samples)| {
            for (index, piece) in out.chunks_mut(self.piece_frames()).enumerate() {
                samples.resize(piece.len() * width, 0.0);
                self.decode(first + (index * self.piece_frames()) as i64, bytes, samples)?;
                let frames = samples.chunks_exact(width);
                if let Some(start) = in_order {
                    piece
                        .iter_mut()
                        .zip(frames)
                        .for_each(|(out, frame)| out.copy_from_slice(&frame[start..][..8]));
                    continue;
                }
                for (place, channel) in channels.iter().enumerate().take(8) {
                    piece
                        .iter_mut()
                        .zip(frames.clone())
                        .for_each(|(out, frame)| out[place] = frame[channel.index()]);
                }
            }
            Ok(())
        })
    }

    /// Refuses channels that the take does not have.
    pub fn check_channels(&self, channels: &[Channel]) -> Result<()> {
        let (width, path) = (self.format.channels, self.first_path.display());
        match channels.iter().find(|channel| channel.index() >= width) {
            Some(absent) => anyhow::bail!("{path} has {width} channels, so there is no channel {absent}"),
            None => Ok(()),
        }
    }

    fn piece_frames(&self) -> usize {
        (PIECE_BYTES / self.format.frame_bytes()).next_multiple_of(8)
    }

    fn decode(&self, first: i64, bytes: &mut Vec<u8>, out: &mut [f32]) -> Result<()> {
        bytes.resize(out.len() * self.format.encoding.bytes(), 0);
        self.read_bytes(first, bytes)?;
        self.format.encoding.decode(bytes, out);
        Ok(())
    }
}

/// The index of the first of `channels`, if they are eight neighbours in order, as a prototype's usually are.
fn eight_in_order(channels: &[Channel]) -> Option<usize> {
    let first = channels.first()?.index();
    channels.iter().map(|channel| channel.index()).eq(first..first + 8).then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audio::{Encoding, WavWriter};

    #[test]
    fn every_way_of_reading_gives_each_channel_its_own_samples() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("take.wav");
        let value = |frame: i64, channel: usize| {
            if (0..5003).contains(&frame) {
                (frame * 16 + channel as i64 - 40_000) as f32 / 8_388_608.0
            } else {
                0.0
            }
        };
        let format =
            Format { rate: crate::units::SampleRate::STANDARD, channels: 11, encoding: Encoding::I24 };
        let mut writer = WavWriter::create(&path, format, None, "test").unwrap();
        writer
            .write(&(0..5003).flat_map(|frame| (0..11).map(move |c| value(frame, c))).collect::<Vec<_>>())
            .unwrap();
        writer.finish().unwrap();
        let take = Take::open_file(&path, folder.path()).unwrap();
        for indices in [(3..11).collect::<Vec<_>>(), vec![10, 0, 4]] {
            let channels: Vec<_> = indices.iter().copied().map(Channel::from_index).collect();
            let (mut rows, mut eights) = (vec![1.0; 5021 * channels.len()], vec![[1.0; 8]; 5021]);
            take.read_rows(-7, &channels, &mut rows).unwrap();
            take.read_eights(-7, &channels, &mut eights).unwrap();
            for (place, &channel) in indices.iter().enumerate() {
                assert!((0..5021).all(|n| rows[place * 5021 + n] == value(n as i64 - 7, channel)));
                assert!((0..5021).all(|n| eights[n][place] == value(n as i64 - 7, channel)));
            }
        }
    }
}
