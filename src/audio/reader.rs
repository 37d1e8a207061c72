//! Streaming any readable sound file from its start.

use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use positioned_io::ReadAt;

use super::Format;
use super::compressed::CompressedFile;
use super::faults::{LengthFault, cannot_read, unreadable};
use super::wav_file::WavFile;
use crate::progress::Progress;
use crate::units::Frames;

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.encoding.is_float() { " float" } else { "" };
        write!(f, "{} channel(s), {}, {}-bit{kind}", self.channels, self.rate, 8 * self.encoding.bytes())
    }
}

pub(super) enum Source {
    Wav(WavFile),
    Compressed(Box<CompressedFile>),
}

impl Source {
    fn open(path: &Path) -> Result<Self> {
        // Opening a pipe would wait for ever.
        ensure!(path.metadata()?.is_file(), "it is not a file");
        let file = File::open(path)?;
        let mut magic = [0; 4];
        file.read_exact_at(0, &mut magic).context("it is empty")?;
        match &magic {
            b"RIFF" | b"RF64" | b"BW64" => WavFile::open(file, path).map(Self::Wav),
            b"RIFX" => bail!(unreadable("big-endian WAV (RIFX)")),
            b"FORM" => bail!(unreadable("AIFF")),
            b"caff" => bail!(unreadable("Core Audio Format")),
            b"riff" => bail!(unreadable("Wave64")),
            b"#!AM" => bail!(unreadable("AMR")),
            b"wvpk" => bail!(unreadable("WavPack")),
            b"0&\xb2u" => bail!(unreadable("Windows Media Audio")),
            b"\x1aE\xdf\xa3" => bail!(unreadable("WebM or Matroska")),
            _ => CompressedFile::open(file).map(|file| Self::Compressed(Box::new(file))),
        }
    }
}

/// A WAV, BWF, RF64, FLAC, MP3, Ogg, M4A or MP4 file, known by its contents and not its name.
pub struct SoundReader {
    pub(super) source: Source,
    path: PathBuf,
    position: Frames,
    bytes: Vec<u8>,
}

impl SoundReader {
    /// Opens the file and reads its header.
    pub fn open(path: &Path) -> Result<Self> {
        let source = Source::open(path).with_context(|| cannot_read(path))?;
        Ok(Self { source, path: path.to_owned(), position: Frames(0), bytes: Vec::new() })
    }

    /// The shape of its frames.
    pub fn format(&self) -> Format {
        match &self.source {
            Source::Wav(file) => file.format,
            Source::Compressed(file) => file.format,
        }
    }

    /// Whether its codec only approximates what was recorded.
    pub(super) fn is_lossy(&self) -> bool {
        matches!(&self.source, Source::Compressed(file) if file.format.encoding.is_float())
    }

    /// Exact for a WAV file. For a compressed one it is the header's claim, if it makes one.
    pub fn expected_frames(&self) -> Option<Frames> {
        match &self.source {
            Source::Wav(file) => Some(file.frames),
            Source::Compressed(file) => file.stated_frames(),
        }
    }

    /// What is wrong with the stated length. Ask after the last read, and tell the user.
    pub fn length_fault(&self) -> Option<LengthFault> {
        match &self.source {
            Source::Wav(file) => file.length_fault,
            Source::Compressed(file) => file.length_fault(),
        }
    }

    /// Its true length. A compressed or float file is read to its end, which also finds any damage.
    pub fn measure(&mut self, progress: &dyn Progress) -> Result<Frames> {
        if let Source::Wav(file) = &self.source
            && !file.format.encoding.is_float()
        {
            return Ok(file.frames);
        }
        progress.begin(self.expected_frames().unwrap_or_default().0);
        let mut samples = Vec::new();
        while self.read(1 << 15, &mut samples)? > 0 {
            progress.reach(self.position.0);
        }
        Ok(self.position)
    }

    /// Replaces `out` with the next `frames` interleaved frames, and returns how many there were:
    /// fewer only at the end.
    pub fn read(&mut self, frames: usize, out: &mut Vec<f32>) -> Result<usize> {
        let format = self.format();
        match &mut self.source {
            Source::Wav(file) => {
                let frames = (file.frames.0 - self.position.0).min(frames as u64) as usize;
                self.bytes.resize(frames * format.frame_bytes(), 0);
                file.read_at(self.position, &mut self.bytes).with_context(|| cannot_read(&self.path))?;
                out.resize(frames * format.channels, 0.0);
                format.encoding.decode(&self.bytes, out);
            }
            Source::Compressed(file) => file.read(frames, out).with_context(|| cannot_read(&self.path))?,
        }
        let count = out.len() / format.channels;
        self.position += Frames(count as u64);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audio::{Encoding, WavWriter};
    use crate::units::SampleRate;
    use proptest::prelude::*;
    use proptest::sample::Index;

    const COMPRESSED: [&[u8]; 4] = [
        include_bytes!("../../tests/fixtures/sweep.flac"),
        include_bytes!("../../tests/fixtures/sweep.mp3"),
        include_bytes!("../../tests/fixtures/sweep.ogg"),
        include_bytes!("../../tests/fixtures/sweep.m4a"),
    ];

    /// Reads the damaged file to its end or to an error, and returns how many samples it gave.
    fn read_damaged(path: &Path, mut bytes: Vec<u8>, changes: &[(Index, u8)], cut: Option<Index>) -> usize {
        for (place, byte) in changes {
            // Headers are where the lengths and counts are.
            let place = place.index(bytes.len().min(if byte % 4 == 0 { usize::MAX } else { 1200 }));
            bytes[place] = *byte;
        }
        std::fs::write(path, &bytes[..cut.map_or(bytes.len(), |cut| cut.index(bytes.len()))]).unwrap();
        let Ok(mut reader) = SoundReader::open(path) else { return 0 };
        let (mut samples, mut count) = (Vec::new(), 0);
        while let Ok(1..) = reader.read(4096, &mut samples) {
            assert!(samples.iter().all(|sample| sample.is_finite()));
            count += samples.len();
        }
        count
    }

    #[test]
    fn sharing_the_decoding_among_threads_changes_no_sample() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for bytes in COMPRESSED {
            std::fs::write(file.path(), bytes).unwrap();
            let [alone, shared] = [1, 3].map(|threads| {
                rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                    let mut samples = Vec::new();
                    SoundReader::open(file.path()).unwrap().read(1 << 20, &mut samples).unwrap();
                    samples
                })
            });
            assert!(!alone.is_empty() && alone == shared);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(1500))]
        #[test]
        fn a_damaged_wav_never_panics_or_gives_more_than_it_holds(
            is_rf64: bool,
            changes in prop::collection::vec((any::<Index>(), prop_oneof![Just(0), Just(255), any::<u8>()]), 0..5),
            cut in prop::option::weighted(0.2, any::<Index>()),
        ) {
            let file = tempfile::NamedTempFile::new().unwrap();
            let format = Format { rate: SampleRate::STANDARD, channels: 2, encoding: Encoding::I24 };
            let mut writer = WavWriter::create(file.path(), format, (!is_rf64).then_some(Frames(5)), "test").unwrap();
            writer.write(&[0.25; 10]).unwrap();
            writer.finish().unwrap();
            let bytes = std::fs::read(file.path()).unwrap();
            prop_assert!(read_damaged(file.path(), bytes.clone(), &changes, cut) < bytes.len());
        }

        #[test]
        fn a_damaged_compressed_file_never_panics_or_runs_on(
            bytes in prop::sample::select(&COMPRESSED[..]),
            changes in prop::collection::vec(any::<(Index, u8)>(), 0..4),
            cut in prop::option::weighted(0.2, any::<Index>()),
        ) {
            let file = tempfile::NamedTempFile::new().unwrap();
            prop_assert!(read_damaged(file.path(), bytes.to_vec(), &changes, cut) < 1_000_000);
        }
    }
}
