//! Output that is built under a hidden name beside its target, and renamed when it is whole.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::{Builder, TempDir};

/// The name of the output inside its workshop.
const DRAFT: &str = "draft";
/// Locked for as long as the process that owns a workshop lives.
const LOCK: &str = "lock";

/// A hidden folder beside the target, which holds the draft and goes away when dropped.
struct Workshop {
    folder: TempDir,
    draft: PathBuf,
    target: PathBuf,
    _lock: File,
}

impl Workshop {
    fn open(target: &Path) -> Result<Self> {
        // Resolved, so that `.` has a name and a link to another disk is followed, not replaced.
        let target = target.canonicalize().or_else(|_| std::path::absolute(target))?;
        let (parent, name) = target.parent().zip(target.file_name()).with_context(|| {
            format!("{} cannot be written to; name a new file or folder", target.display())
        })?;
        let prefix = format!(".{}.unfinished-", name.to_string_lossy());
        let create = || -> std::io::Result<Self> {
            fs::create_dir_all(parent)?;
            remove_abandoned(parent, &prefix);
            let folder = Builder::new()
                .prefix(&prefix)
                .permissions(Permissions::from_mode(0o777))
                .tempdir_in(parent)?;
            let lock = File::create(folder.path().join(LOCK))?;
            lock.lock()?;
            Ok(Self { draft: folder.path().join(DRAFT), folder, target: target.clone(), _lock: lock })
        };
        create().with_context(|| {
            format!("cannot write in {}; make it writable, or work in a folder that is", parent.display())
        })
    }

    fn publish(&self) -> Result<()> {
        fs::rename(&self.draft, &self.target)
            .with_context(|| format!("cannot put {} in place", self.target.display()))
    }
}

/// A killed run leaves its workshop behind, and a draft can be gigabytes.
fn remove_abandoned(parent: &Path, prefix: &str) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(prefix)
            && File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok())
        {
            // Only space is at stake, so a failure must not stop the job.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn refusal(target: &Path) -> String {
    format!(
        "{} exists and is not an earlier result of this command, so it is left alone; \
         move it or choose another name",
        target.display()
    )
}

/// A file that appears at its target only on [`commit`](Self::commit).
pub struct StagedFile(Workshop);

impl StagedFile {
    /// Refuses a `target` that exists, unless `is_ours` knows it for an earlier result of the
    /// same command. Call this before the work, so that a refusal wastes no time.
    pub fn new(target: &Path, is_ours: impl FnOnce(&Path) -> bool) -> Result<Self> {
        ensure!(!target.exists() || (target.is_file() && is_ours(target)), refusal(target));
        Workshop::open(target).map(Self)
    }

    /// Where to write.
    pub fn path(&self) -> &Path {
        &self.0.draft
    }

    /// Puts the file in place.
    pub fn commit(self) -> Result<()> {
        self.0.publish()
    }

    /// Writes all of the file and puts it in place.
    pub fn commit_with(self, contents: impl AsRef<[u8]>) -> Result<()> {
        fs::write(self.path(), contents)
            .with_context(|| format!("cannot write {}", self.0.target.display()))?;
        self.commit()
    }
}

/// A folder that appears at its target only on [`commit`](Self::commit).
pub struct StagedFolder {
    workshop: Workshop,
    /// The files in the target that the earlier run made, and the folders on the way to them.
    replaced: HashSet<PathBuf>,
}

impl StagedFolder {
    /// Refuses a `target` that has anything in it, unless `made_earlier` knows it for an earlier
    /// result of the same command, and names the files which that run made. Whatever else a
    /// user has put there since is kept.
    pub fn new(target: &Path, made_earlier: impl FnOnce(&Path) -> Option<Vec<PathBuf>>) -> Result<Self> {
        let empty =
            !target.exists() || fs::read_dir(target).is_ok_and(|mut entries| entries.next().is_none());
        let replaced =
            if empty { Vec::new() } else { made_earlier(target).with_context(|| refusal(target))? };
        let replaced = replaced.iter().flat_map(|file| file.ancestors()).map(Path::to_owned).collect();
        let workshop = Workshop::open(target)?;
        fs::create_dir(&workshop.draft)?;
        Ok(Self { workshop, replaced })
    }

    /// Where to write.
    pub fn path(&self) -> &Path {
        &self.workshop.draft
    }

    /// A folder on the same disk for temporary files, which is removed with this value.
    pub fn scratch(&self) -> &Path {
        self.workshop.folder.path()
    }

    /// Puts the folder in place of the earlier result.
    pub fn commit(self) -> Result<()> {
        let Workshop { draft, target, .. } = &self.workshop;
        if !target.exists() {
            return self.workshop.publish();
        }
        let users = self.users_entries()?;
        if let Some(name) = users.iter().find(|name| draft.join(name).exists()) {
            bail!(refusal(&target.join(name)));
        }
        // The old folder waits outside the workshop until the user's files have left it: a crash
        // in between must not put them where the next run clears up.
        let mut old = self.workshop.folder.path().as_os_str().to_owned();
        old.push(".previous");
        let old = PathBuf::from(old);
        fs::rename(target, &old).with_context(|| format!("cannot replace {}", target.display()))?;
        self.workshop.publish()?;
        for name in users {
            let place = target.join(&name);
            (place.parent().map_or(Ok(()), fs::create_dir_all))
                .and_then(|()| fs::rename(old.join(&name), &place))
                .with_context(|| format!("your {} was left in {}", name.display(), old.display()))?;
        }
        Ok(fs::remove_dir_all(old)?)
    }

    /// What the target holds that the earlier run did not make.
    fn users_entries(&self) -> Result<Vec<PathBuf>> {
        let (mut users, mut folders) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.workshop.target.join(&folder))? {
                let entry = entry?;
                let name = folder.join(entry.file_name());
                let is_ours = self.replaced.contains(&name);
                if entry.file_type()?.is_dir() && (is_ours || self.path().join(&name).is_dir()) {
                    folders.push(name);
                } else if !is_ours || entry.path().is_dir() {
                    // A link to a folder is the user's, whatever its name.
                    users.push(name);
                }
            }
        }
        Ok(users)
    }
}

/// Whether the file begins with `mark`: how a command knows a text file that it wrote itself.
pub fn starts_with(path: &Path, mark: &str) -> bool {
    let mut head = vec![0; mark.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok() && head == mark.as_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unfinished_file_leaves_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        let staged = StagedFile::new(&folder.path().join("out.csv"), |_| false).unwrap();
        fs::write(staged.path(), "half").unwrap();
        drop(staged);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn only_an_earlier_result_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("out.csv");
        fs::write(&target, "mine").unwrap();
        assert!(StagedFile::new(&target, |path| starts_with(path, "mic,")).is_err());
        fs::write(&target, "mic,old").unwrap();
        StagedFile::new(&target, |path| starts_with(path, "mic,")).unwrap().commit_with("mic,new").unwrap();
        assert_eq!(fs::read_to_string(target).unwrap(), "mic,new");
    }

    #[test]
    fn rebuilding_a_folder_keeps_what_the_user_added() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("out");
        fs::create_dir(&target).unwrap();
        fs::write(target.join("stale.wav"), "").unwrap();
        fs::write(target.join("notes.txt"), "mine").unwrap();
        let staged = StagedFolder::new(&target, |_| Some(vec!["stale.wav".into()])).unwrap();
        fs::write(staged.path().join("fresh.wav"), "").unwrap();
        staged.commit().unwrap();
        assert!(target.join("fresh.wav").exists() && !target.join("stale.wav").exists());
        assert_eq!(fs::read_to_string(target.join("notes.txt")).unwrap(), "mine");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
