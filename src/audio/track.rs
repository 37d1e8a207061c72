//! Files that follow each other in time, and hold the same channels of a take.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::faults::cannot_read;
use super::reader::Source;
use super::wav_file::WavFile;
use super::{Encoding, Format, LengthFault, SoundReader, WavWriter};
use crate::units::{Frames, Span};

/// So much of a compressed file is written out while as much again is decoded.
const DECODED_FRAMES: usize = 1 << 16;

/// One file of a take.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub path: PathBuf,
    /// From 0. The channels of each track follow those of the track before.
    pub track: usize,
    /// Where it begins in the take, if that is on record. Otherwise it follows its track's part before.
    pub first_frame: Option<Frames>,
    /// Its samples are not to be trusted, so it only keeps its place, as silence.
    pub damaged: bool,
}

impl From<&Path> for Part {
    fn from(path: &Path) -> Self {
        Self { path: path.to_owned(), track: 0, first_frame: None, damaged: false }
    }
}

impl Part {
    /// The parts of each track, in order.
    pub fn by_track(parts: &[Self]) -> Vec<Vec<&Self>> {
        let mut sorted: Vec<_> = parts.iter().collect();
        sorted.sort_by_key(|part| part.track);
        sorted.chunk_by(|a, b| a.track == b.track).map(<[_]>::to_vec).collect()
    }
}

struct OpenPart {
    path: PathBuf,
    span: Span<Frames>,
    file: WavFile,
}

pub(super) struct Track {
    parts: Vec<OpenPart>,
    pub damaged: Vec<Span<Frames>>,
    pub format: Format,
}

impl Track {
    /// There must be at least one part.
    pub fn open(parts: &[&Part], scratch: &Path) -> Result<Self> {
        let (mut opened, mut damaged, mut end) = (Vec::<OpenPart>::new(), Vec::new(), Frames(0));
        for (index, part) in parts.iter().enumerate() {
            let (path, start) = (&part.path, end.max(part.first_frame.unwrap_or_default()));
            if part.damaged {
                let next = parts.get(index + 1).and_then(|next| next.first_frame);
                let own = stated_length(path).map(|length| start + length);
                let Some(known) = next.or(own) else { break };
                end = known.max(start);
                damaged.push(Span::new(start, end));
                continue;
            }
            let file = plain_file(path, scratch)?;
            if let Some(first) = opened.first() {
                ensure!(
                    first.file.format == file.format,
                    "{} ({}) cannot continue {} ({}): the parts of a take need one format",
                    path.display(),
                    file.format,
                    first.path.display(),
                    first.file.format
                );
            }
            end = start + file.frames;
            opened.push(OpenPart { path: path.clone(), span: Span::new(start, end), file });
        }
        let first_path = &parts[0].path;
        let silent_format =
            || SoundReader::open(first_path).ok().filter(|_| end > Frames(0)).map(|file| file.format());
        let format =
            (opened.first().map(|first| first.file.format).or_else(silent_format)).with_context(|| {
                format!("{} is missing or damaged; restore it from another copy", first_path.display())
            })?;
        Ok(Self { parts: opened, damaged, format })
    }

    /// The stretches that its readable files hold.
    pub fn held(&self) -> impl Iterator<Item = Span<Frames>> {
        self.parts.iter().map(|part| part.span)
    }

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
}

/// The length that a file had before any of it was cut off, if its header still tells.
pub fn stated_length(path: &Path) -> Option<Frames> {
    let reader = SoundReader::open(path).ok()?;
    match (&reader.source, reader.length_fault()) {
        (Source::Wav(file), Some(LengthFault::CutShort { stated, .. })) => {
            Some(file.format.rate.frames(stated))
        }
        (Source::Wav(file), _) => Some(file.frames),
        // A decoder's delay and padding make its header's claim inexact.
        (Source::Compressed(_), _) => None,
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
    let (mut ready, mut next) = (Vec::new(), Vec::new());
    reader.read(DECODED_FRAMES, &mut ready)?;
    while !ready.is_empty() {
        let (read, written) = rayon::join(|| reader.read(DECODED_FRAMES, &mut next), || writer.write(&ready));
        read.and(written)?;
        std::mem::swap(&mut ready, &mut next);
    }
    writer.finish()?;
    // The open file outlives its name, so nothing is left behind however the program ends.
    let mut file = WavFile::open(std::fs::File::open(decoded)?, path)?;
    file.length_fault = reader.length_fault();
    Ok(file)
}
