//! Writing derived WAV files.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use waveadapter::metadata::{InfoList, SOFTWARE};
use waveadapter::{SampleFormat, WavSpec};

use super::{Encoding, Format};
use crate::store::{Digest, Digesting};
use crate::units::Frames;

/// A plain WAV counts its bytes in 32 bits; the rest is room for the header.
const RIFF_LIMIT_BYTES: u64 = u32::MAX as u64 - 4096;

/// A WAV file being written from start to end. Writes are not buffered, so make them large.
pub struct WavWriter {
    inner: waveadapter::WavWriter<Digesting<File>>,
    path: PathBuf,
    encoding: Encoding,
    bytes: Vec<u8>,
}

impl WavWriter {
    /// Creates the file: RF64 if `frames` is unknown or too many for a plain WAV. Its header
    /// names the `command` that made it, for [`was_made_by`].
    pub fn create(path: &Path, format: Format, frames: Option<Frames>, command: &str) -> Result<Self> {
        let sample_format = match format.encoding {
            Encoding::U8 => SampleFormat::U8,
            Encoding::I16 => SampleFormat::I16,
            Encoding::I24 => SampleFormat::I24_3,
            Encoding::I32 => SampleFormat::I32,
            Encoding::F32 => SampleFormat::F32,
            Encoding::F64 => SampleFormat::F64,
        };
        let spec = WavSpec::new(format.channels, format.rate.0 as usize, sample_format);
        let mut info = InfoList::new();
        info.set(SOFTWARE, signature(command));
        let chunks = [info.to_chunk()];
        let file = Digesting::new(File::create(path).with_context(|| cannot_write(path))?);
        let inner =
            if frames.is_some_and(|frames| frames.0 <= RIFF_LIMIT_BYTES / format.frame_bytes() as u64) {
                waveadapter::WavWriter::new_with_chunks(file, spec, &chunks)
            } else {
                waveadapter::WavWriter::new_rf64_with_chunks(file, spec, &chunks)
            }
            .with_context(|| cannot_write(path))?;
        Ok(Self { inner, path: path.to_owned(), encoding: format.encoding, bytes: Vec::new() })
    }

    /// Appends interleaved frames.
    pub fn write(&mut self, samples: &[f32]) -> Result<()> {
        self.bytes.resize(samples.len() * self.encoding.bytes(), 0);
        self.encoding.encode(samples, &mut self.bytes);
        self.inner.write_raw_interleaved(&self.bytes).with_context(|| cannot_write(&self.path))
    }

    /// Appends frames that are already in the file's encoding.
    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.inner.write_raw_interleaved(bytes).with_context(|| cannot_write(&self.path))
    }

    /// Puts the true length in the header, and hands back the file.
    pub fn finish(self) -> Result<File> {
        Ok(self.finish_with_digest()?.0)
    }

    /// As [`finish`](Self::finish), with the digest of all that was written.
    pub fn finish_with_digest(self) -> Result<(File, Digest)> {
        Ok(self.inner.finalize().with_context(|| cannot_write(&self.path))?.finish())
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn signature(command: &str) -> String {
    format!("windrig {command}")
}

/// Whether `path` is a WAV file that `command` wrote, and so may write again.
pub fn was_made_by(path: &Path, command: &str) -> bool {
    let header = File::open(path).ok().and_then(|file| waveadapter::header::read_wav_header(file).ok());
    header.is_some_and(|header| {
        header
            .chunks()
            .filter_map(InfoList::from_chunk)
            .any(|info| info.get(SOFTWARE) == Some(&signature(command)))
    })
}
