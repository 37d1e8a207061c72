//! `recipe.toml`: the sessions and settings from which the same dataset is made again.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::input::Provenance;
use super::settings::Settings;
use crate::profile::parse_toml;
use crate::session::Session;
use crate::store::version::refuse_newer;

const FORMAT_VERSION: u32 = 1;
const OPENING: &str = "\
# The recipe of a windrig dataset. To make it again:
#     windrig dataset --recipe recipe.toml --out DIR
# Paths count from this file. If the sessions have moved, name their folders on the command line.
";

/// All that decides what a dataset holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    format_version: u32,
    /// The version of windrig that followed it.
    program_version: String,
    /// A file of calibrations for sessions without calm.
    pub calibration: Option<PathBuf>,
    #[serde(default)]
    pub settings: Settings,
    #[serde(rename = "session")]
    pub sessions: Vec<Ingredient>,
}

/// One session of a recipe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ingredient {
    pub path: PathBuf,
    /// The id that it must have.
    pub id: Option<String>,
    /// The digest that its checksums must have.
    pub inputs_sha256: Option<String>,
}

impl Recipe {
    /// A recipe that has not been followed yet.
    pub fn new(sessions: Vec<PathBuf>, calibration: Option<PathBuf>, settings: Settings) -> Self {
        let sessions =
            sessions.into_iter().map(|path| Ingredient { path, id: None, inputs_sha256: None }).collect();
        Self {
            format_version: FORMAT_VERSION,
            program_version: crate::VERSION.to_owned(),
            calibration,
            settings,
            sessions,
        }
    }

    /// Reads a recipe, or that of the dataset at `path`. Paths come back relative to the working folder.
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u32,
        }
        let path = if path.is_dir() { &path.join(super::names::RECIPE) } else { path };
        let (text, context) = (crate::store::text::read(path)?, || format!("recipe {}", path.display()));
        let version: Version = parse_toml(&text).with_context(context)?;
        refuse_newer(path, "recipe", version.format_version, FORMAT_VERSION)?;
        let mut recipe: Self = parse_toml(&text).with_context(context)?;
        recipe.settings.validate().with_context(context)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        for own in recipe.sessions.iter_mut().map(|session| &mut session.path).chain(&mut recipe.calibration)
        {
            *own = folder.join(&*own);
        }
        Ok(recipe)
    }

    /// Looks for the recipe's sessions among `folders` first, by their ids.
    pub fn relocate(&mut self, folders: &[PathBuf]) -> Result<()> {
        for folder in folders {
            let id = Session::open(folder)?.header.id;
            let session = self.sessions.iter_mut().find(|session| session.id.as_ref() == Some(&id));
            let unknown =
                || format!("{} is not one of the recipe's sessions; add it to the recipe", folder.display());
            session.with_context(unknown)?.path = folder.clone();
        }
        for Ingredient { path, .. } in &self.sessions {
            ensure!(
                path.is_dir(),
                "the recipe's session {} is not there; name its folder too",
                path.display()
            );
        }
        if self.program_version != crate::VERSION {
            tracing::warn!("the recipe is from windrig {:?}, whose results may differ", self.program_version);
        }
        Ok(())
    }

    /// The file's text, for a dataset in the folder `home`.
    pub(super) fn text(mut self, home: &Path) -> Result<String> {
        let home = resolved(home)?;
        for session in &mut self.sessions {
            session.path = relative(&session.path.canonicalize()?, &home);
        }
        Ok(format!("{OPENING}\n{}", toml::to_string(&self)?))
    }
}

impl Ingredient {
    pub(super) fn pinned(path: &Path, found: &Provenance) -> Self {
        Self { path: path.to_owned(), id: Some(found.id.clone()), inputs_sha256: Some(found.digest()) }
    }

    pub(super) fn confirm(&self, found: &Provenance) -> Result<()> {
        let path = self.path.display();
        ensure!(
            self.id.as_ref().is_none_or(|id| *id == found.id),
            "{path} is another session than the recipe's; name the right folder on the command line"
        );
        ensure!(
            self.inputs_sha256.as_ref().is_none_or(|digest| *digest == found.digest()),
            "the recordings, logs or corrections of {path} have changed since the recipe was written, so the dataset \
             would differ; to go on all the same, delete that session's `inputs_sha256` line from the recipe"
        );
        Ok(())
    }
}

/// The absolute path without links of a folder that may not exist yet, though its parent does.
fn resolved(folder: &Path) -> Result<PathBuf> {
    let folder = std::path::absolute(folder)?;
    let beside = || {
        anyhow::Ok(
            folder
                .parent()
                .context("no parent")?
                .canonicalize()?
                .join(folder.file_name().unwrap_or_default()),
        )
    };
    folder.canonicalize().or_else(|_| beside())
}

/// The way from the folder `from` to `path`, so that both can move together.
fn relative(path: &Path, from: &Path) -> PathBuf {
    let shared = path.components().zip(from.components()).take_while(|(a, b)| a == b).count();
    from.components()
        .skip(shared)
        .map(|_| Component::ParentDir)
        .chain(path.components().skip(shared))
        .collect()
}
