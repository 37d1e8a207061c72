//! Which of a session's files are not as they were recorded.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::checksums::{self, Checksums};
use super::{Recording, Session, names, verify};
use crate::audio::Take;

/// A file that is missing, or fails its checksum.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DamagedFile {
    /// Its path within the session.
    pub name: String,
    pub content: Content,
    pub damage: Damage,
}

/// What a damaged file holds, and so what the damage costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// The journal, the wind or the head's angle. What is left of it is used, and may be wrong.
    Log,
    /// It is not used, so the finer checks that need it are not made.
    Programme,
    /// It is not used. Its span is excluded as `damaged_file`, or as `lost_audio` if it is a card's and missing.
    Audio,
    /// No other file can be checked.
    Checksums,
}

/// What is wrong with a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Damage {
    Missing,
    /// It fails its checksum, or cannot be read.
    Changed,
}

/// An entry of the aligned folder's list of the files that had changed when it was made.
#[derive(Serialize, Deserialize)]
struct Noted {
    #[serde(flatten)]
    file: DamagedFile,
    modified: Option<SystemTime>,
}

impl Session {
    /// All that is known to be damaged or missing. The logs and the programme are checked now. Raw
    /// audio is as `align` last found it, and is read only if such a file has been written since.
    pub fn damaged_files(&self) -> Vec<DamagedFile> {
        let sums = self.checksums();
        let noted = self.noted_damage().into_iter().filter(|noted| noted.file.content == Content::Audio);
        let changed = noted.filter(|noted| self.still_differs(noted, &sums, false)).map(|noted| noted.file);
        self.damage_beside_audio().into_iter().chain(self.missing_audio(&sums)).chain(changed).collect()
    }

    /// One loop of what was played; none if the session lacks it or it is damaged.
    pub fn programme(&self, scratch: &Path) -> Option<Take> {
        let is_sound = self.damage_of(names::PROGRAMME, Content::Programme, &self.checksums()).is_none();
        is_sound.then(|| Take::open_file(&self.folder.join(names::PROGRAMME), scratch).ok())?
    }

    /// Runs `work` on the recordings while their checksums are taken. If a file fails, the result
    /// is dropped, and `work` runs again with that file silenced. Also returns the files that failed.
    pub fn with_checked_audio<T>(
        &self,
        work: impl Fn(&[Recording]) -> Result<T>,
    ) -> Result<(T, Vec<DamagedFile>)> {
        let (sums, recordings) = (self.checksums(), self.recordings());
        let check = || -> Vec<DamagedFile> {
            let raw = sums.keys().filter(|name| is_raw(name));
            raw.filter_map(|name| self.damage_of(name, Content::Audio, &sums)).collect()
        };
        let (hoped, damaged) = std::thread::scope(|scope| {
            let checking = scope.spawn(check);
            (work(&recordings), checking.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let mut marked = recordings.clone();
        for part in marked.iter_mut().flat_map(|recording| &mut recording.parts) {
            part.damaged = damaged.iter().any(|file| part.path == self.folder.join(&file.name));
        }
        if marked == recordings {
            return Ok((hoped?, damaged));
        }
        drop(hoped);
        // A recording with nothing left must not be the reference on which the others are placed.
        if marked.iter().any(Recording::has_sound_part) {
            marked.retain(Recording::has_sound_part);
        }
        Ok((work(&marked)?, damaged))
    }

    /// Writes into the aligned `folder` which files have changed, given those of the raw `audio`.
    pub fn note_damage(&self, folder: &Path, audio: &[DamagedFile]) -> Result<()> {
        let files = self.damage_beside_audio().into_iter().chain(audio.iter().cloned());
        let noted: Vec<Noted> = (files.filter(|file| file.damage == Damage::Changed))
            .map(|file| Noted { modified: self.modified(&file.name), file })
            .collect();
        if !noted.is_empty() {
            fs::write(folder.join(names::DAMAGE), serde_json::to_string_pretty(&noted)? + "\n")?;
        }
        Ok(())
    }

    /// Whether a file that had changed when the session was aligned is sound again. Raw audio whose
    /// date is the same is read only if `thorough`.
    pub(super) fn has_restored_file(&self, thorough: bool) -> bool {
        let sums = self.checksums();
        let is_there = |noted: &&Noted| self.folder.join(&noted.file.name).exists();
        self.noted_damage().iter().filter(is_there).any(|noted| !self.still_differs(noted, &sums, thorough))
    }

    fn still_differs(&self, Noted { file, modified }: &Noted, sums: &Checksums, thorough: bool) -> bool {
        match file.content {
            Content::Checksums => checksums::read(&self.folder).is_err(),
            Content::Audio if !thorough && self.modified(&file.name) == *modified => true,
            _ => self.damage_of(&file.name, file.content, sums).as_ref() == Some(file),
        }
    }

    fn noted_damage(&self) -> Vec<Noted> {
        let text = fs::read(self.folder.join(names::ALIGNED).join(names::DAMAGE)).unwrap_or_default();
        serde_json::from_slice(&text).unwrap_or_default()
    }

    fn damage_beside_audio(&self) -> Vec<DamagedFile> {
        if self.is_running() {
            return Vec::new();
        }
        let (sums, list) = match checksums::read(&self.folder) {
            Ok(sums) if sums.is_empty() && verify::has_sealed(&self.journal) => (sums, Some(Damage::Missing)),
            Ok(sums) => (sums, None),
            Err(_) => (Checksums::new(), Some(Damage::Changed)),
        };
        let list = list.map(|damage| DamagedFile {
            name: names::CHECKSUMS.into(),
            content: Content::Checksums,
            damage,
        });
        let logs = [names::JOURNAL, names::WIND, names::HEAD].map(|name| (name, Content::Log));
        let files = logs.into_iter().chain([(names::PROGRAMME, Content::Programme)]);
        files.filter_map(|(name, content)| self.damage_of(name, content, &sums)).chain(list).collect()
    }

    fn missing_audio(&self, sums: &Checksums) -> Vec<DamagedFile> {
        let mut expected = verify::expected_files(&self.folder, &self.journal);
        expected.extend(sums.keys().cloned());
        (expected.into_iter().filter(|name| is_raw(name) && !self.folder.join(name).is_file()))
            .map(|name| DamagedFile { name, content: Content::Audio, damage: Damage::Missing })
            .collect()
    }

    fn damage_of(&self, name: &str, content: Content, sums: &Checksums) -> Option<DamagedFile> {
        let (path, sum) = (self.folder.join(name), sums.get(name));
        let damage = if path.is_file() {
            (!checksums::matches(&path, sum?, &crate::progress::Silent)).then_some(Damage::Changed)
        } else {
            (sum.is_some() || content == Content::Log).then_some(Damage::Missing)
        };
        Some(DamagedFile { name: name.to_owned(), content, damage: damage? })
    }

    fn checksums(&self) -> Checksums {
        checksums::read(&self.folder).unwrap_or_default()
    }

    fn modified(&self, name: &str) -> Option<SystemTime> {
        self.folder.join(name).metadata().and_then(|file| file.modified()).ok()
    }
}

fn is_raw(name: &str) -> bool {
    Path::new(name).parent() == Some(Path::new(names::RAW))
}
