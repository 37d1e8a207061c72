//! The cleaned file, which is never clipped.

use std::path::Path;

use anyhow::{Context, Result};
use tempfile::TempPath;

use super::Cleaned;
use crate::audio::{Encoding, Format, SoundReader, WavWriter};
use crate::units::Frames;

const COPY_FRAMES: usize = 1 << 16;

/// A mono file of 24 bits, or of floating point if the input is that or a sample passes full scale.
/// That is known only at the end, so all goes into a draft of floating point first.
pub(super) struct Output<'a> {
    path: &'a Path,
    format: Format,
    frames: Frames,
    writer: WavWriter,
    draft: TempPath,
    peak: f32,
}

impl<'a> Output<'a> {
    pub fn create(path: &'a Path, input: Format, frames: Frames) -> Result<Self> {
        let float = Format { channels: 1, encoding: Encoding::F32, ..input };
        let format =
            if input.encoding.is_float() { float } else { Format { encoding: Encoding::I24, ..float } };
        let draft = TempPath::try_from_path(path.with_added_extension("float"))
            .with_context(|| cannot_write(path))?;
        let writer = WavWriter::create(&draft, float, Some(frames), Cleaned::MAKER)?;
        Ok(Self { path, format, frames, writer, draft, peak: 0.0 })
    }

    pub fn write(&mut self, samples: &[f32]) -> Result<()> {
        self.peak = samples.iter().fold(self.peak, |peak, sample| peak.max(sample.abs()));
        self.writer.write(samples)
    }

    /// Returns the size of the largest sample.
    pub fn finish(self) -> Result<f32> {
        let Self { path, format, frames, draft, writer, peak } = self;
        drop(writer.finish()?);
        if format.encoding.is_float() || peak > 1.0 {
            return draft.persist(path).map(|()| peak).with_context(|| cannot_write(path));
        }
        let mut writer = WavWriter::create(path, format, Some(frames), Cleaned::MAKER)?;
        let (mut reader, mut samples) = (SoundReader::open(&draft)?, Vec::new());
        while reader.read(COPY_FRAMES, &mut samples)? > 0 {
            writer.write(&samples)?;
        }
        writer.finish().map(|_| peak)
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
