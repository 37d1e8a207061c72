//! A quick digest of a derived file. It finds damage and edits, and is no defence against forgery.

use std::fs::File;
use std::io::{self, BufReader, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

/// So much of a file's start is hashed last, since a header is completed when the rest is written.
const HEAD_BYTES: usize = 4096;

/// What a file held.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest {
    pub(super) bytes: u64,
    digest: String,
}

impl Digest {
    /// One that no file matches.
    pub(super) fn unknown() -> Self {
        Self { bytes: 0, digest: String::new() }
    }

    pub(super) fn of_file(path: &Path) -> io::Result<Self> {
        let mut sink = Digesting::new(io::sink());
        io::copy(&mut BufReader::with_capacity(1 << 18, File::open(path)?), &mut sink)?;
        Ok(sink.finish().1)
    }

    pub(super) fn matches(&self, path: &Path) -> bool {
        self.has_length_of(path) && Self::of_file(path).is_ok_and(|own| own == *self)
    }

    pub(super) fn has_length_of(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|file| file.is_file() && file.len() == self.bytes)
    }
}

/// Takes the digest of a file while it is written, which saves reading gigabytes back. Only the
/// first 4 KiB may be written more than once.
pub struct Digesting<W> {
    inner: W,
    position: u64,
    head: Vec<u8>,
    rest: XxHash3_128,
    rest_bytes: u64,
}

impl<W> Digesting<W> {
    /// `inner` must be empty.
    pub fn new(inner: W) -> Self {
        Self { inner, position: 0, head: Vec::new(), rest: XxHash3_128::new(), rest_bytes: 0 }
    }

    /// Hands the writer back.
    pub fn finish(mut self) -> (W, Digest) {
        self.rest.write(&self.head);
        let bytes = self.head.len() as u64 + self.rest_bytes;
        (self.inner, Digest { bytes, digest: format!("{:032x}", self.rest.finish_128()) })
    }
}

impl<W: Write> Write for Digesting<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        let start = self.position.min(HEAD_BYTES as u64) as usize;
        let (head, rest) = bytes[..written].split_at(written.min(HEAD_BYTES - start));
        self.head.resize(self.head.len().max(start + head.len()), 0);
        self.head[start..][..head.len()].copy_from_slice(head);
        self.rest.write(rest);
        self.rest_bytes += rest.len() as u64;
        self.position += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

impl<W: Seek> Seek for Digesting<W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = self.inner.seek(to)?;
        Ok(self.position)
    }
}

/// Enough to tell that a file has not been written since it was last looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp(u64, Option<SystemTime>);

impl Stamp {
    /// None if there is nothing of that name, not even a link.
    pub fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(|file| Self(file.len(), file.modified().ok()))
    }
}
