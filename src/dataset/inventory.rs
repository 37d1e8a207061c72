//! Which files belong to a dataset, so that making it again replaces those and no others.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Summary, names};
use crate::progress::Silent;
use crate::session::checksums;
use crate::store::StagedFolder;
use crate::store::version::refuse_newer;

#[derive(Serialize, Deserialize)]
struct Inventory {
    format_version: u32,
    /// Each with its SHA-256, if it is a file that people edit.
    files: BTreeMap<PathBuf, Option<String>>,
}

/// A dataset that is not yet in its place.
pub struct Draft(StagedFolder);

impl Draft {
    /// It may replace an earlier dataset at `out`, unless the user has written in that one's files.
    pub(super) fn new(out: &Path) -> Result<Self> {
        let path = out.join(names::INVENTORY);
        let earlier: Option<Inventory> =
            crate::store::text::read(&path).ok().and_then(|text| serde_json::from_str(&text).ok());
        if let Some(Inventory { format_version, files }) = &earlier {
            refuse_newer(&path, "dataset", *format_version, Summary::FORMAT_VERSION)?;
            for (name, written) in files.iter().filter(|(name, _)| out.join(name).exists()) {
                ensure!(
                    digest(out, name)? == *written,
                    "{} has been edited, and making the dataset again would undo that; rename it, or choose \
                     another --out",
                    out.join(name).display()
                );
            }
        }
        let made =
            earlier.map(|earlier| earlier.files.into_keys().chain([names::INVENTORY.into()]).collect());
        StagedFolder::new(out, |_| made).map(Self)
    }

    /// Where to write.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub(super) fn scratch(&self) -> &Path {
        self.0.scratch()
    }

    /// Puts it in place.
    pub fn commit(self) -> Result<()> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![PathBuf::new()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.path().join(&folder))? {
                let name = folder.join(entry?.file_name());
                if self.path().join(&name).is_dir() {
                    folders.push(name);
                } else {
                    files.insert(name.clone(), digest(self.path(), &name)?);
                }
            }
        }
        let inventory = Inventory { format_version: Summary::FORMAT_VERSION, files };
        fs::write(self.path().join(names::INVENTORY), serde_json::to_string_pretty(&inventory)? + "\n")?;
        self.0.commit()
    }
}

/// Cards get written in, and labels corrected. An edited recipe is input to the next run.
fn digest(folder: &Path, name: &Path) -> Result<Option<String>> {
    let is_edited_by_people =
        [names::README, names::LABELS, names::CSV].iter().any(|own| name.starts_with(own))
            || name.ends_with(names::CLIP_INDEX);
    is_edited_by_people.then(|| checksums::of_file(&folder.join(name), &Silent)).transpose()
}
