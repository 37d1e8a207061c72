//! `SHA256SUMS`, in the form that `sha256sum -c` reads.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::names;
use crate::progress::Progress;

/// Checksums in hexadecimal, by path within the session.
pub type Checksums = BTreeMap<String, String>;

/// The SHA-256 of a file, in hexadecimal. `progress` advances by the bytes read.
pub fn of_file(path: &Path, progress: &dyn Progress) -> Result<String> {
    let cannot_read = || format!("cannot read {}", path.display());
    let mut file = File::open(path).with_context(cannot_read)?;
    let (mut hash, mut block) = (Sha256::new(), vec![0; 1 << 18]);
    loop {
        match file.read(&mut block).with_context(cannot_read)? {
            0 => return Ok(hex::encode(hash.finalize())),
            count => {
                hash.update(&block[..count]);
                progress.advance(count as u64);
            }
        }
    }
}

/// Whether the file can be read and has the checksum `sum`.
pub fn matches(path: &Path, sum: &str, progress: &dyn Progress) -> bool {
    of_file(path, progress).is_ok_and(|own| own.eq_ignore_ascii_case(sum))
}

/// The session's checksums; none if nothing has been sealed.
pub fn read(session: &Path) -> Result<Checksums> {
    let path = session.join(names::CHECKSUMS);
    let text = match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let entry = |(index, line): (usize, &str)| {
        let (sum, name) = line.split_once("  ").with_context(|| {
            format!("line {} of {} is damaged; restore the file from another copy", index + 1, path.display())
        })?;
        Ok((name.to_owned(), sum.to_owned()))
    };
    text.lines().enumerate().map(entry).collect()
}

/// Adds or renews entries. The list is replaced whole, so a crash leaves the old one or the new.
pub fn update(session: &Path, entries: impl IntoIterator<Item = (String, String)>) -> Result<()> {
    let mut checksums = read(session)?;
    checksums.extend(entries);
    let text: String = checksums.iter().map(|(name, sum)| format!("{sum}  {name}\n")).collect();
    let (path, draft) = (session.join(names::CHECKSUMS), session.join(format!(".{}.new", names::CHECKSUMS)));
    let replace = || {
        let mut file = File::create(&draft)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        fs::rename(&draft, &path)?;
        // FAT keeps a file's length with its name, so the new name must be written through too.
        file.sync_all()?;
        crate::system::sync(session)
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// Takes the checksums of `files`, which are paths within the session, and records them.
pub fn seal(session: &Path, files: &[&str], progress: &dyn Progress) -> Result<()> {
    let entry = |name: &&str| Ok(((*name).to_owned(), of_file(&session.join(name), progress)?));
    update(session, files.iter().map(entry).collect::<Result<Vec<_>>>()?)
}
