//! Copying sound files into the raw folder, each content once.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use super::source::Source;
use crate::progress::{Progress, Silent};
use crate::session::{Session, checksums, names};

/// Leaves room for a prefix within any file system's limit.
const MAX_NAME_CHARACTERS: usize = 48;

/// The raw folder, and the copies that wait to join it.
pub(super) struct RawFiles {
    session: PathBuf,
    draft: PathBuf,
    /// In lower case, since memory cards ignore case.
    taken: HashSet<String>,
    /// A name that begins like a card's segment would be read as one.
    reserved_prefixes: Vec<String>,
    by_checksum: HashMap<String, String>,
    by_identity: HashMap<PathBuf, String>,
    /// Of the new files, by path within the session.
    sums: Vec<(String, String)>,
}

impl RawFiles {
    pub fn of(session: &Session, draft: &Path) -> Result<Self> {
        let raw = session.folder.join(names::RAW);
        let mut taken = HashSet::new();
        for entry in fs::read_dir(&raw).with_context(|| format!("cannot read {}", raw.display()))? {
            taken.insert(entry?.file_name().to_string_lossy().to_lowercase());
        }
        let mut by_checksum = HashMap::new();
        for (path, checksum) in checksums::read(&session.folder)? {
            let Some(name) = path.strip_prefix(&in_raw("")).filter(|name| !name.contains('/')) else {
                continue;
            };
            taken.insert(name.to_lowercase());
            by_checksum.insert(checksum, name.to_owned());
        }
        Ok(Self {
            session: session.folder.clone(),
            draft: draft.to_owned(),
            taken,
            reserved_prefixes: session
                .profile
                .cards
                .iter()
                .map(|card| card.name.to_lowercase() + "-")
                .collect(),
            by_checksum,
            by_identity: HashMap::new(),
            sums: Vec::new(),
        })
    }

    /// The name in the raw folder that the source's content has, or will have on commit.
    pub fn store(&mut self, source: &Source, progress: &dyn Progress) -> Result<String> {
        if let Some(name) = self.by_identity.get(&source.identity) {
            return Ok(name.clone());
        }
        let fresh = self.fresh_name(source);
        let copied = self.draft.join(in_raw(&fresh));
        let checksum = copy(source, &copied, progress)
            .with_context(|| format!("cannot copy {} into the session", source.path.display()))?;
        let name = self.by_checksum.entry(checksum.clone()).or_insert(fresh.clone()).clone();
        if name == fresh {
            self.taken.insert(fresh.to_lowercase());
            self.sums.push((in_raw(&fresh), checksum));
        } else if checksums::matches(&self.session.join(in_raw(&name)), &checksum, &Silent) {
            fs::remove_file(copied)?;
        } else {
            // The session's copy is damaged or gone, and this is what it held.
            fs::rename(copied, self.draft.join(in_raw(&name)))?;
        }
        self.by_identity.insert(source.identity.clone(), name.clone());
        Ok(name)
    }

    /// Records the checksums of the copies in the draft.
    pub fn seal(self) -> Result<()> {
        checksums::update(&self.draft, self.sums)
    }

    /// The file's own name where possible, with nothing that a shell or a checksum list would misread.
    fn fresh_name(&self, source: &Source) -> String {
        let own: Vec<char> = (source.path.file_name().unwrap_or_default().to_string_lossy().chars())
            .map(|letter| if letter.is_alphanumeric() || "-_.".contains(letter) { letter } else { '_' })
            .collect();
        let own: String = own[own.len().saturating_sub(MAX_NAME_CHARACTERS)..].iter().collect();
        let mut name = own.clone();
        for number in 1.. {
            let folded = name.to_lowercase();
            if name.starts_with(char::is_alphanumeric)
                && !self.taken.contains(&folded)
                && !self.reserved_prefixes.iter().any(|prefix| folded.starts_with(prefix))
            {
                break;
            }
            name = format!("import.{number}.{own}");
        }
        name
    }
}

fn in_raw(name: &str) -> String {
    format!("{}/{name}", names::RAW)
}

/// Returns the checksum of what was read, so that a slow memory card is read only once.
fn copy(source: &Source, target: &Path, progress: &dyn Progress) -> Result<String> {
    let (mut from, mut to) = (File::open(&source.path)?, File::create_new(target)?);
    let (mut hash, mut block) = (Sha256::new(), vec![0; 1 << 20]);
    while let count @ 1.. = from.read(&mut block)? {
        hash.update(&block[..count]);
        to.write_all(&block[..count])?;
        progress.advance(count as u64);
    }
    ensure!(to.metadata()?.len() == source.bytes, "it is still being written; wait until it is whole");
    Ok(hex::encode(hash.finalize()))
}
