//! Checking a session's files against its checksums.

use std::collections::BTreeSet;
use std::fmt;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde::Serialize;
use walkdir::WalkDir;

use super::checksums::{self, Checksums};
use super::writer::is_locked;
use super::{Access, Entry, Event, Session, Turn, lines, names, segment_name};
use super::{absent_audio, is_session};
use crate::progress::Progress;
use crate::store::printable;

/// What became of each file of a session. Names are paths within it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Verification {
    /// The session's folder, as it was given.
    pub session: String,
    /// Whether a recorder is writing it.
    pub running: bool,
    /// They match their checksums.
    pub intact: Vec<String>,
    /// They do not match, or cannot be read.
    pub damaged: Vec<String>,
    /// The checksums or the journal name them, and they are not there.
    pub missing: Vec<String>,
    /// They have no checksum, because they are open or were at a crash.
    pub unsealed: Vec<String>,
    /// They are not as in the original, if there is one to compare with.
    pub differing: Vec<String>,
}

impl Verification {
    /// Reads every sealed file. This does not need the header, which may be what is damaged.
    pub fn of(folder: &Path, progress: &dyn Progress) -> Result<Self> {
        let _turn = folder.is_dir().then(|| Turn::take(folder, Access::Read)).transpose()?;
        ensure!(
            is_session(folder),
            "{} is not a session: it has no {}; give a folder that `windrig record` or `windrig import` made",
            folder.display(),
            names::HEADER
        );
        let mut found =
            Self { session: folder.display().to_string(), running: is_locked(folder), ..Self::default() };
        let journal: Vec<Entry> =
            lines::read(&folder.join(names::JOURNAL), 0, |line| serde_json::from_str(line).ok())
                .unwrap_or_default();
        let sums = found.read_checksums(folder, &journal);
        found.check_sealed(folder, &sums, progress);
        for name in expected_files(folder, &journal).into_iter().filter(|name| !sums.contains_key(name)) {
            if folder.join(&name).exists() { &mut found.unsealed } else { &mut found.missing }.push(name);
        }
        // The recorder seals the journal last, so a list that has it and lacks another of its files is not whole.
        let mut recorded = segments(&journal).chain([names::WIND, names::HEAD].map(str::to_owned));
        let lacks_one = recorded.any(|name| found.unsealed.contains(&name));
        let was_closed = journal.iter().any(|entry| matches!(entry.event, Event::Ended { .. }));
        if lacks_one && sums.contains_key(names::JOURNAL) && was_closed && !found.running {
            found.damaged.push(names::CHECKSUMS.to_owned());
        }
        found.check_unsealed_lengths(folder);
        Ok(found)
    }

    /// As [`of`](Self::of), and also compares `copy` with all that `original` holds and cannot be
    /// made again: its corrections, its unsealed files and the user's own.
    pub fn against(copy: &Path, original: &Path, progress: &dyn Progress) -> Result<Self> {
        ensure!(
            is_session(original),
            "{} is not a session; give the one that {} is a copy of",
            original.display(),
            copy.display()
        );
        ensure!(
            copy.canonicalize().ok() != original.canonicalize().ok(),
            "{} is the original itself; give its copy",
            copy.display()
        );
        let _turn = Turn::take(original, Access::Read)?;
        let mut found = match is_session(copy) {
            true => Self::of(copy, progress)?,
            false => Self { session: copy.display().to_string(), ..Self::default() },
        };
        let [own_sums, true_sums] =
            [copy, original].map(|folder| checksums::read(folder).unwrap_or_default());
        let mut files =
            lasting_files(original).with_context(|| format!("cannot list {}", original.display()))?;
        files.extend(copy.join(names::CORRECTIONS).exists().then(|| names::CORRECTIONS.into()));
        for file in files {
            let (name, own, theirs) =
                (crate::store::portable_name(&file), copy.join(&file), original.join(&file));
            let is_proven = true_sums.get(&name).is_some_and(|sum| own_sums.get(&name) == Some(sum));
            if is_proven || found.damaged.contains(&name) || found.missing.contains(&name) {
                continue;
            }
            found.intact.retain(|other| *other != name);
            found.unsealed.retain(|other| *other != name);
            if !own.exists() {
                found.missing.push(name);
            } else if theirs.exists()
                && checksums::matches(&own, &checksums::of_file(&theirs, progress)?, progress)
            {
                found.intact.push(name);
            } else {
                found.differing.push(name);
            }
        }
        Ok(found)
    }

    /// Audio that was open at a crash has no checksum, but the journal says how long it must be.
    fn check_unsealed_lengths(&mut self, folder: &Path) {
        let Some(session) = Session::open(folder).ok().filter(|_| !self.running && self.is_sound()) else {
            return;
        };
        for (card, _) in absent_audio(&session) {
            let parts = session.segments(card);
            let is_own = |name: &mut String| parts.iter().any(|part| part.path.ends_with(&*name));
            self.damaged.extend(self.unsealed.extract_if(.., is_own));
        }
    }

    /// Whether nothing is damaged, missing or different.
    pub fn is_sound(&self) -> bool {
        self.damaged.is_empty() && self.missing.is_empty() && self.differing.is_empty()
    }

    fn read_checksums(&mut self, folder: &Path, journal: &[Entry]) -> Checksums {
        let within =
            |name: &String| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        match checksums::read(folder) {
            Ok(sums) if sums.is_empty() && has_sealed(journal) && !self.running => {
                self.missing.push(names::CHECKSUMS.to_owned());
            }
            Ok(sums) if sums.keys().all(within) => return sums,
            _ => self.damaged.push(names::CHECKSUMS.to_owned()),
        }
        Checksums::new()
    }

    fn check_sealed(&mut self, folder: &Path, sums: &Checksums, progress: &dyn Progress) {
        progress.begin(
            sums.keys().filter_map(|name| folder.join(name).metadata().ok()).map(|file| file.len()).sum(),
        );
        let matches = |(name, sum): (&String, &String)| {
            let path = folder.join(name);
            (name.clone(), path.is_file().then(|| checksums::matches(&path, sum, progress)))
        };
        for (name, matched) in sums.par_iter().map(matches).collect::<Vec<_>>() {
            match matched {
                Some(true) => self.intact.push(name),
                Some(false) => self.damaged.push(name),
                None => self.missing.push(name),
            }
        }
    }
}

/// All files but the derived and the hidden ones, by their paths within the session.
fn lasting_files(session: &Path) -> Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    let lasts = |entry: &walkdir::DirEntry| match entry.depth() {
        0 => true,
        1 if entry.file_name() == names::ALIGNED || entry.file_name() == names::REPORT => false,
        _ => !entry.is_hidden(),
    };
    for entry in WalkDir::new(session).follow_links(true).into_iter().filter_entry(lasts) {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.insert(entry.path().strip_prefix(session)?.to_owned());
        }
    }
    Ok(files)
}

/// Whether some file must have a checksum. The recorder takes its first as the trip starts.
pub(super) fn has_sealed(journal: &[Entry]) -> bool {
    let follows_a_seal = |event: &Event| {
        matches!(event, Event::BurstHeard { .. } | Event::Ended { .. } | Event::AudioImported { .. })
    };
    journal.iter().any(|entry| follows_a_seal(&entry.event))
}

fn in_raw(file: &str) -> String {
    format!("{}/{file}", names::RAW)
}

fn segments(journal: &[Entry]) -> impl Iterator<Item = String> {
    journal.iter().filter_map(|entry| match &entry.event {
        Event::Segment { card, number, .. } => Some(in_raw(&segment_name(card, *number))),
        _ => None,
    })
}

/// The files that every session has, those that its journal names, and whatever else is in `raw/`.
pub(super) fn expected_files(folder: &Path, journal: &[Entry]) -> BTreeSet<String> {
    let mut files: BTreeSet<String> =
        [names::HEADER, names::JOURNAL, names::WIND, names::HEAD].map(str::to_owned).into();
    files.extend(segments(journal));
    for entry in journal {
        match &entry.event {
            Event::AudioImported { file, .. } | Event::TrackImported { file, .. } => {
                files.insert(in_raw(file))
            }
            Event::BurstPlayed { .. } => files.insert(names::PROGRAMME.to_owned()),
            _ => false,
        };
    }
    let present = fs::read_dir(folder.join(names::RAW)).into_iter().flatten().flatten();
    let present = present.map(|entry| PathBuf::from(entry.file_name()).display().to_string());
    files.extend(present.filter(|name| !name.starts_with('.')).map(|name| in_raw(&name)));
    files
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = [
            ("damaged", &self.damaged),
            ("missing", &self.missing),
            ("differing", &self.differing),
            ("unsealed", &self.unsealed),
        ];
        write!(f, "{}: {} file(s) intact", printable(&self.session), self.intact.len())?;
        for (word, files) in lists.iter().filter(|(_, files)| !files.is_empty()) {
            write!(f, ", {} {word}", files.len())?;
        }
        writeln!(f)?;
        for (word, files) in lists {
            files.iter().try_for_each(|name| writeln!(f, "  {word:<8}  {}", printable(name)))?;
        }
        if !self.is_sound() {
            writeln!(
                f,
                "Copy what is damaged, missing or different again from another copy, and keep both until this passes."
            )
        } else if self.unsealed.is_empty() {
            Ok(())
        } else if self.running {
            writeln!(f, "The session is being recorded; its files are sealed as they are closed.")
        } else {
            writeln!(
                f,
                "Unsealed files have no checksum, as when they were open at a crash. Every command reads them;\n\
                 to prove a copy of them, run `windrig verify COPY --against ORIGINAL`."
            )
        }
    }
}
