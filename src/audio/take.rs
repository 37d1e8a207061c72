//! Random access to one recording, which may be split over several files.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::reader::{Source, cannot_read};
use super::wav_file::WavFile;
use super::{Encoding, Format, LengthFault, SoundReader, WavWriter};
use crate::units::{Channel, Frames, Span};

/// Frames are decoded in pieces that stay in the processor's cache.
const PIECE_BYTES: usize = 96 * 1024;

thread_local! {
    static PIECE: RefCell<(Vec<u8>, Vec<f32>)> = const { RefCell::new((Vec::new(), Vec::new())) };
}

/// One file of a take.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// The file.
    pub path: PathBuf,
    /// Where it begins in the take, if that is on record. Otherwise it follows the part before.
    pub first_frame: Option<Frames>,
}

impl From<&Path> for Part {
    fn from(path: &Path) -> Self {
        Self { path: path.to_owned(), first_frame: None }
    }
}

struct OpenPart {
    path: PathBuf,
    span: Span<Frames>,
    file: WavFile,
}

/// A recording that any number of threads may read at any position. Outside its files it is silent.
pub struct Take {
    parts: Vec<OpenPart>,
    format: Format,
}

impl Take {
    /// Opens the parts, which must agree in format. A compressed part is decoded once, into a
    /// nameless file in the folder `scratch`.
    pub fn open(parts: &[Part], scratch: &Path) -> Result<Self> {
        let mut opened: Vec<OpenPart> = Vec::new();
        for Part { path, first_frame } in parts {
            let file = plain_file(path, scratch)?;
            if let Some(first) = opened.first() {
                ensure!(
                    first.file.format == file.format,
                    "{} ({:?}) cannot continue {} ({:?}): the parts of a take need one format",
                    path.display(),
                    file.format,
                    first.path.display(),
                    first.file.format
                );
            }
            let start =
                opened.last().map_or(Frames(0), |last| last.span.end).max(first_frame.unwrap_or_default());
            opened.push(OpenPart { path: path.clone(), span: Span::new(start, start + file.frames), file });
        }
        let format = opened.first().context("a recording needs at least one file")?.file.format;
        Ok(Self { parts: opened, format })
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
        self.parts.last().map_or(Frames(0), |last| last.span.end)
    }

    /// The stretches that no file holds, because one is missing or was cut short.
    pub fn holes(&self) -> Vec<Span<Frames>> {
        Span::new(Frames(0), self.frames()).without(self.parts.iter().map(|part| part.span))
    }

    /// The files whose headers misstate their length.
    pub fn length_faults(&self) -> impl Iterator<Item = (&Path, LengthFault)> {
        self.parts.iter().filter_map(|part| Some((part.path.as_path(), part.file.length_fault?)))
    }

    /// Fills `bytes` with frames as they are stored, from frame `first`, which may be negative.
    pub fn read_bytes(&self, first: i64, bytes: &mut [u8]) -> Result<()> {
        let size = self.format.frame_bytes();
        let wanted = Span::new(first, first + (bytes.len() / size) as i64);
        let silence = if self.format.encoding == Encoding::U8 { 128 } else { 0 };
        let mut filled = 0;
        for part in &self.parts {
            let Some(held) = part.span.map(|frame| frame.0 as i64).intersect(wanted) else { continue };
            let place = held.map(|frame| (frame - first) as usize * size);
            bytes[filled..place.start].fill(silence);
            part.file
                .read_at(Frames(held.start as u64 - part.span.start.0), &mut bytes[place.start..place.end])
                .with_context(|| cannot_read(&part.path))?;
            filled = place.end;
        }
        bytes[filled..].fill(silence);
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
        if let Some(absent) = channels.iter().find(|channel| channel.index() >= width) {
            anyhow::bail!(
                "{} has {width} channels, so there is no channel {absent}",
                self.parts[0].path.display()
            );
        }
        let length = out.len() / channels.len().max(1);
        PIECE.with_borrow_mut(|(bytes, samples)| {
            for start in (0..length).step_by(self.piece_frames()) {
                let count = self.piece_frames().min(length - start);
                samples.resize(count * width, 0.0);
                self.decode(first + start as i64, bytes, samples)?;
                for (row, channel) in out.chunks_exact_mut(length).zip(channels) {
                    for (sample, frame) in
                        row[start..start + count].iter_mut().zip(samples.chunks_exact(width))
                    {
                        *sample = frame[channel.index()];
                    }
                }
            }
            Ok(())
        })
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

fn plain_file(path: &Path, scratch: &Path) -> Result<WavFile> {
    let mut reader = SoundReader::open(path)?;
    if let Source::Wav(file) = reader.source {
        return Ok(file);
    }
    let folder =
        tempfile::tempdir_in(scratch).with_context(|| format!("cannot write in {}", scratch.display()))?;
    let decoded = folder.path().join("decoded.wav");
    let mut writer = WavWriter::create(&decoded, reader.format(), None, "decode")?;
    let mut samples = Vec::new();
    while reader.read(1 << 15, &mut samples)? > 0 {
        writer.write(&samples)?;
    }
    writer.finish()?;
    // The open file outlives its name, so nothing is left behind however the program ends.
    let mut file = WavFile::open(std::fs::File::open(decoded)?)?;
    file.length_fault = reader.length_fault();
    Ok(file)
}
