//! Adding to an existing session, in a way that can be undone.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::profile::Prototype;
use crate::progress::Silent;
use crate::session::{checksums, names};

const APPENDED: [&str; 4] = [names::HEADER, names::JOURNAL, names::WIND, names::HEAD];

/// Puts the session back as it was when dropped, unless it was committed.
pub(super) struct Addition {
    folder: PathBuf,
    lengths: Vec<(PathBuf, u64)>,
    created: Vec<PathBuf>,
    /// The appended files that have a checksum. Those that a crash left unsealed stay so.
    sealed: Vec<&'static str>,
    checksums: Option<Vec<u8>>,
}

impl Addition {
    /// Refuses a session whose logs are damaged, since sealing them anew would hide that.
    pub fn begin(folder: &Path) -> Result<Self> {
        let sums = checksums::read(folder)?;
        let (mut lengths, mut sealed) = (Vec::new(), Vec::new());
        for name in APPENDED {
            let path = folder.join(name);
            if let Some(sum) = sums.get(name) {
                ensure!(
                    checksums::of_file(&path, &Silent)? == *sum,
                    "{} no longer matches its checksum; restore it from another copy before adding to the session",
                    path.display()
                );
                sealed.push(name);
            }
            lengths.push((path.clone(), path.metadata()?.len()));
        }
        let checksums = fs::read(folder.join(names::CHECKSUMS)).ok();
        Ok(Self { folder: folder.to_owned(), lengths, created: Vec::new(), sealed, checksums })
    }

    /// Names files that do not exist yet, and must go if the addition fails.
    pub fn will_create(&mut self, paths: impl Iterator<Item = PathBuf>) {
        self.created.extend(paths);
    }

    /// TOML lets an array of tables go on at the end of a file, so the header too is only appended to.
    pub fn append_prototypes(&self, prototypes: &[Prototype]) -> Result<()> {
        let path = self.folder.join(names::HEADER);
        let append = |prototype| -> Result<()> {
            let mut file = OpenOptions::new().append(true).open(&path)?;
            file.write_all(format!("\n[[profile.prototype]]\n{}", toml::to_string(prototype)?).as_bytes())?;
            Ok(file.sync_all()?)
        };
        prototypes.iter().try_for_each(append).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn commit(mut self) -> Result<()> {
        super::seal(&self.folder, self.sealed.iter().copied())?;
        self.lengths.clear();
        self.created.clear();
        Ok(())
    }

    fn undo(&self) -> std::io::Result<()> {
        for path in self.created.iter().filter(|path| path.exists()) {
            fs::remove_file(path)?;
        }
        for (path, length) in &self.lengths {
            if path.metadata()?.len() != *length {
                File::options().write(true).open(path)?.set_len(*length)?;
            }
        }
        let path = self.folder.join(names::CHECKSUMS);
        match &self.checksums {
            before if *before == fs::read(&path).ok() => Ok(()),
            Some(before) => fs::write(path, before),
            None => fs::remove_file(path),
        }
    }
}

impl Drop for Addition {
    fn drop(&mut self) {
        let committed = self.lengths.is_empty();
        if !committed && let Err(error) = self.undo() {
            tracing::warn!(
                "cannot undo the import ({error}); run `windrig verify {}`",
                self.folder.display()
            );
        }
    }
}
