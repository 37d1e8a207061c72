//! A folder of derived files, which may replace an earlier run's and nothing else.
//!
//! The earlier files go first, then the new manifest comes, and then the new files. So at every
//! step the manifest in the folder describes the files that are there, old and new are never mixed,
//! and a run that was killed leaves only files missing. The user's own files are never moved.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::digest::Stamp;
use super::manifest::Digests;
use super::workshop::{
    Workshop, files_in, hold_off_signals, inherit_permissions, is_vacant, keep_beside, refusal, rename_to_new,
};
use super::{Digest, MANIFEST, Manifest, unlisted};
use crate::system::{folder_lock, sync};

/// How a folder treats the files of an earlier run.
#[derive(Clone, Debug)]
pub enum Rebuild {
    /// They all go, and one that has been edited stops the run. But the `inputs`, which the command
    /// may also read, are never missing for a moment, and a copy is kept of one that was edited.
    Replace { inputs: &'static [&'static str] },
    /// They all go, and whatever is in the way is set aside: for a folder that commands keep up to
    /// date by themselves. Its readers must check the manifest, since it is not written through to
    /// the disk.
    Refresh,
    /// Those that this run does not write stay. If any does, the `shared` files, which describe it,
    /// are set aside.
    Add { writes: Vec<String>, shared: &'static [&'static str] },
}

/// What an earlier run left.
#[derive(Default)]
struct Earlier {
    /// What the folder's manifest says, or would say.
    manifest: Option<Manifest>,
    /// The files that are as they were written, or that a power cut has emptied.
    disposable: BTreeMap<String, Stamp>,
    edited: Vec<String>,
}

/// A folder whose files appear at its target only on [`commit`](Self::commit), with a [`Manifest`].
pub struct StagedFolder {
    workshop: Workshop,
    command: &'static str,
    rebuild: Rebuild,
    /// As found before the work, so that what has not been touched since is not read again.
    disposable: BTreeMap<String, Stamp>,
    digests: Digests,
    /// The extension of the earlier files that could not be made again.
    last_copies: Option<&'static str>,
}

impl StagedFolder {
    /// Refuses a `target` that has anything in it, unless it is an earlier result of `command` with
    /// no file edited. Whatever else a user has put there since is kept. Call this before the work,
    /// so that a refusal wastes no time.
    pub fn new(target: &Path, command: &'static str) -> Result<Self> {
        Self::with(target, command, Rebuild::Replace { inputs: &[] })
    }

    /// As [`new`](Self::new), with a choice of what becomes of the earlier result.
    pub fn with(target: &Path, command: &'static str, rebuild: Rebuild) -> Result<Self> {
        ensure!(!target.exists() || target.is_dir(), refusal(target));
        Manifest::read(target)?;
        let workshop = Workshop::for_folder(target)?;
        let (disposable, digests) = (BTreeMap::new(), Digests::new());
        let mut staged = Self { workshop, command, rebuild, disposable, digests, last_copies: None };
        if !matches!(staged.rebuild, Rebuild::Refresh) {
            let earlier = staged.earlier()?;
            let writes = if let Rebuild::Add { writes, .. } = &staged.rebuild { &writes[..] } else { &[] };
            ensure!(earlier.manifest.is_some() || is_vacant(target), refusal(target));
            staged.in_the_way(&earlier, writes)?;
            staged.disposable = earlier.disposable;
        }
        Ok(staged)
    }

    /// Where to write.
    pub fn path(&self) -> &Path {
        &self.workshop.draft
    }

    /// A folder on the same disk for temporary files, which is removed with this value.
    pub fn scratch(&self) -> &Path {
        &self.workshop.folder
    }

    /// Takes the digest of the file `name` from its writer, so that it need not be read back.
    pub fn vouch_for(&mut self, name: String, digest: Digest) {
        self.digests.insert(name, digest);
    }

    /// Sets aside each earlier file with this `extension` that is not made again just as it was.
    pub fn keep_last_copies(&mut self, extension: &'static str) {
        self.last_copies = Some(extension);
    }

    /// Puts the files in place of the earlier result.
    pub fn commit(self) -> Result<()> {
        let target = &self.workshop.target;
        let mut manifest = self.seal().with_context(|| format!("cannot write {}", target.display()))?;
        if (hold_off_signals(), self.workshop.publish_whole()).1 {
            return Ok(sync(&target.join(MANIFEST))?);
        }
        fs::create_dir_all(target)?;
        // Two runs into one folder take turns.
        let turn = folder_lock(target)?;
        turn.lock()?;
        let earlier = self.earlier()?;
        let names: Vec<String> = manifest.files.keys().cloned().collect();
        let in_the_way = self.in_the_way(&earlier, &names)?;
        let _whole = hold_off_signals();
        self.replace(earlier, in_the_way, &mut manifest)
            .with_context(|| format!("cannot put the new files into {}", target.display()))
    }

    /// Takes the digests of the draft, and writes its manifest.
    fn seal(&self) -> Result<Manifest> {
        let entry = |name: String| {
            let path = self.path().join(&name);
            if !matches!(self.rebuild, Rebuild::Refresh) {
                sync(&path)?;
            }
            let digest = self.digests.get(&name).cloned().map_or_else(|| Digest::of_file(&path), Ok)?;
            Ok((name, digest))
        };
        let files = files_in(self.path())?.into_par_iter().map(entry).collect::<Result<_>>()?;
        let manifest = Manifest::new(self.command, files, Digests::new());
        self.draft_manifest(&manifest)?;
        Ok(manifest)
    }

    fn draft_manifest(&self, manifest: &Manifest) -> Result<()> {
        let path = self.path().join(MANIFEST);
        fs::write(&path, serde_json::to_string_pretty(manifest)? + "\n")?;
        Ok(sync(&path)?)
    }

    fn publish_manifest(&self, manifest: &Manifest) -> Result<()> {
        let (draft, place) = (self.path().join(MANIFEST), self.workshop.target.join(MANIFEST));
        self.draft_manifest(manifest)?;
        inherit_permissions(&draft, &place)?;
        fs::rename(draft, &place)?;
        Ok(sync(&place)?)
    }

    fn earlier(&self) -> Result<Earlier> {
        let target = &self.workshop.target;
        let manifest = Manifest::read(target)?.or_else(|| unlisted::manifest(target, self.command));
        let Some(manifest) = manifest.filter(|manifest| manifest.command == self.command) else {
            return Ok(Earlier::default());
        };
        let judge = |(name, digest): (&String, &Digest)| {
            let path = target.join(name);
            let stamp =
                Stamp::of(&path).filter(|_| self.is_reached_directly(name) && self.is_at_stake(name))?;
            let file = path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
            let is_disposable =
                self.disposable.get(name) == Some(&stamp) || file.len() == 0 || digest.matches(&path);
            Some((name.clone(), stamp, is_disposable))
        };
        let listed = manifest.files.par_iter().chain(&manifest.earlier);
        let mut earlier = Earlier::default();
        for (name, stamp, is_disposable) in listed.filter_map(judge).collect::<Vec<_>>() {
            if is_disposable {
                earlier.disposable.insert(name, stamp);
            } else {
                earlier.edited.push(name);
            }
        }
        Ok(Earlier { manifest: Some(manifest), ..earlier })
    }

    fn is_input(&self, name: &str) -> bool {
        matches!(self.rebuild, Rebuild::Replace { inputs } if inputs.contains(&name))
    }

    fn is_at_stake(&self, name: &str) -> bool {
        match &self.rebuild {
            Rebuild::Add { writes, shared } => shared.contains(&name) || writes.iter().any(|own| own == name),
            _ => true,
        }
    }

    /// What lies behind a link to a folder is the user's, whatever its name.
    fn is_reached_directly(&self, name: &str) -> bool {
        let mut folders = Path::new(name).ancestors().skip(1).map(|folder| self.workshop.target.join(folder));
        folders.all(|folder| folder.symlink_metadata().map_or(true, |own| own.is_dir()))
    }

    /// The files that must be set aside before `names` are written; an error if one may not be.
    fn in_the_way(&self, earlier: &Earlier, names: &[String]) -> Result<Vec<String>> {
        let target = &self.workshop.target;
        let is_refresh = matches!(self.rebuild, Rebuild::Refresh);
        for name in &earlier.edited {
            ensure!(
                is_refresh || self.is_input(name),
                "{} has been edited or damaged since it was made, and is never overwritten; move it out of the \
                 folder or delete it, or choose another --out",
                target.join(name).display()
            );
        }
        let mut found = earlier.edited.clone();
        let stray_manifest = earlier.manifest.is_none().then_some(MANIFEST);
        for name in names.iter().map(String::as_str).chain(stray_manifest) {
            let path = target.join(name);
            ensure!(self.is_reached_directly(name), refusal(path.parent().unwrap_or(target)));
            let is_known = earlier.disposable.contains_key(name) || found.iter().any(|own| own == name);
            match path.symlink_metadata() {
                Ok(_) if is_known => {}
                Ok(file) if is_refresh && !file.is_dir() => found.push(name.to_owned()),
                Ok(_) => bail!(refusal(&path)),
                Err(_) => {}
            }
        }
        Ok(found)
    }

    fn replace(&self, earlier: Earlier, in_the_way: Vec<String>, manifest: &mut Manifest) -> Result<()> {
        let target = &self.workshop.target;
        let set_aside = |name: &str, word: &str, why: &str| {
            let path = target.join(name);
            let copy = self.scratch().join("input");
            let moved = if self.is_input(name) { fs::copy(&path, &copy).map(|_| &copy)? } else { &path };
            let place = keep_beside(moved, &path, word)?;
            tracing::warn!("{} {why}, and is kept as {}", path.display(), place.display());
            anyhow::Ok(())
        };
        for name in manifest.files.keys() {
            inherit_permissions(&self.path().join(name), &target.join(name))?;
        }
        let remove = |name: &str| {
            let is_renamed_over = self.is_input(name) && self.path().join(name).exists();
            if is_renamed_over { Ok(()) } else { fs::remove_file(target.join(name)) }
        };
        let mut describing = &[][..];
        if let Some(old) = earlier.manifest {
            if Manifest::read(target)?.is_none() {
                self.publish_manifest(&old)?;
            }
            let stays = |(name, _): &(String, Digest)| !self.is_at_stake(name) && target.join(name).exists();
            if let Rebuild::Add { shared, .. } = self.rebuild {
                let last_run: Digests = old.files.into_iter().filter(stays).collect();
                describing = if last_run.is_empty() { &[] } else { shared };
                manifest.earlier = old.earlier.into_iter().filter(stays).chain(last_run).collect();
            }
        }
        for name in in_the_way {
            let path = target.join(&name);
            let is_made_again = manifest.files.get(&name).is_some_and(|digest| digest.matches(&path));
            if is_made_again || path.metadata().is_ok_and(|file| file.len() == 0) {
                remove(&name)?;
            } else {
                set_aside(&name, "changed", "is not as windrig wrote it")?;
            }
        }
        for name in earlier.disposable.keys() {
            let path = target.join(name);
            if describing.contains(&name.as_str()) {
                set_aside(name, "earlier", "describes earlier results that stay in the folder")?;
            } else if self.last_copies.is_some_and(|extension| path.extension() == Some(extension.as_ref()))
                && !manifest.files.get(name).is_some_and(|digest| digest.matches(&path))
            {
                set_aside(name, "earlier", "may be the last sound copy of what is now damaged")?;
            } else {
                remove(name)?;
            }
        }
        self.publish_manifest(manifest)?;
        for name in manifest.files.keys() {
            let place = target.join(name);
            fs::create_dir_all(place.parent().unwrap_or(target))?;
            let draft = self.path().join(name);
            if self.is_input(name) {
                fs::rename(draft, place)?;
            } else {
                rename_to_new(&draft, &place).with_context(|| refusal(&place))?;
            }
        }
        for name in earlier.disposable.keys() {
            let folders = Path::new(name).ancestors().skip(1).filter(|folder| folder.file_name().is_some());
            // This fails, as it should, on a folder that is still in use.
            let _ = folders.map(|folder| target.join(folder)).try_for_each(fs::remove_dir);
        }
        Ok(())
    }
}
