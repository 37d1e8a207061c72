//! `recipe.toml`: the sessions and settings from which the same dataset is made again.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::dataset::settings::Settings;
use crate::dataset::sources::input::Provenance;
use crate::dataset::sources::whereabouts;
use crate::profile::parse_toml;
use crate::session::{Session, is_session};
use crate::store::{printable, text, version};

/// Format 1 gave each session's path.
const FORMAT_VERSION: u32 = 2;
/// How far below the folder that holds a dataset its sessions are looked for.
const SEARCH_DEPTH: usize = 3;
const OPENING: &str = "\
# The recipe of a windrig dataset. To make it again:
#     windrig dataset --recipe recipe.toml --out DIR
# The computer that made it remembers where the sessions are. Elsewhere, or if they have moved, name
# their folders on the command line. To add one, give it a [[session]] with its `path` from this file.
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
    /// The folder that it was read from.
    #[serde(skip)]
    home: PathBuf,
}

/// One session of a recipe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ingredient {
    /// Empty until the session is found. It is never written, since datasets get shared.
    #[serde(default, skip_serializing)]
    pub path: PathBuf,
    /// The name by which the table knows it.
    pub name: Option<String>,
    /// The id that it must have.
    pub id: Option<String>,
    /// The digest that its checksums must have.
    pub inputs_sha256: Option<String>,
}

impl Recipe {
    /// A recipe that has not been followed yet.
    pub fn new(sessions: Vec<PathBuf>, calibration: Option<PathBuf>, settings: Settings) -> Self {
        let sessions = sessions
            .into_iter()
            .map(|path| Ingredient { path, name: None, id: None, inputs_sha256: None })
            .collect();
        Self {
            format_version: FORMAT_VERSION,
            program_version: crate::VERSION.to_owned(),
            calibration,
            settings,
            sessions,
            home: PathBuf::new(),
        }
    }

    /// Reads a recipe, or that of the dataset at `path`. Paths come back relative to the working folder.
    pub fn read(path: &Path) -> Result<Self> {
        let path = if path.is_dir() { &path.join(crate::dataset::names::RECIPE) } else { path };
        let (text, context) = (text::read(path)?, || format!("recipe {}", path.display()));
        version::check_toml(&text, path, "recipe", FORMAT_VERSION)?;
        let mut recipe: Self = parse_toml(&text).with_context(context)?;
        recipe.settings.validate().with_context(context)?;
        recipe.home = path.parent().unwrap_or(Path::new("")).to_owned();
        let paths =
            recipe.sessions.iter_mut().map(|session| &mut session.path).chain(&mut recipe.calibration);
        for own in paths.filter(|own| !own.as_os_str().is_empty()) {
            *own = recipe.home.join(&*own);
        }
        Ok(recipe)
    }

    /// Finds the recipe's sessions by their ids: among `folders`, or else at the path that it gives,
    /// where they were last used, or near the dataset.
    pub fn relocate(&mut self, folders: &[PathBuf]) -> Result<()> {
        for folder in folders {
            let id = Session::open(folder)?.header.id;
            let session = self.sessions.iter_mut().find(|session| session.id.as_ref() == Some(&id));
            let unknown =
                || format!("{} is not one of the recipe's sessions; add it to the recipe", folder.display());
            session.with_context(unknown)?.path = folder.clone();
        }
        for session in self.sessions.iter_mut().filter(|session| !session.path.is_dir()) {
            session.path = session.find(&self.home).with_context(|| {
                let name = session.name.clone().unwrap_or_else(|| session.path.display().to_string());
                format!("the recipe's session {} is not there; name its folder too", printable(&name))
            })?;
        }
        if self.program_version != crate::VERSION {
            tracing::warn!("the recipe is from windrig {:?}, whose results may differ", self.program_version);
        }
        Ok(())
    }

    pub(in crate::dataset) fn text(&self) -> Result<String> {
        Ok(format!("{OPENING}\n{}", toml::to_string(self)?))
    }
}

impl Ingredient {
    pub(in crate::dataset) fn pinned(path: &Path, found: &Provenance) -> Self {
        let (name, id) = (Some(found.name.clone()), Some(found.id.clone()));
        Self { path: path.to_owned(), name, id, inputs_sha256: Some(found.digest()) }
    }

    /// Copies of a session share its id, and may differ in their names and corrections. The more exact key is first.
    fn keys(&self) -> [String; 2] {
        let [id, name, inputs] =
            [&self.id, &self.name, &self.inputs_sha256].map(|own| own.as_deref().unwrap_or(""));
        [format!("{id}/{name}/{inputs}"), format!("{id}/{name}")]
    }

    pub(in crate::dataset) fn remember(&self) {
        if let Err(error) = self.keys().iter().try_for_each(|key| whereabouts::remember(key, &self.path)) {
            tracing::warn!(
                "cannot note where {} is, so --recipe may need its folder: {error:#}",
                self.path.display()
            );
        }
    }

    fn find(&self, dataset: &Path) -> Option<PathBuf> {
        let name = self.name.as_ref()?;
        let near = WalkDir::new(dataset.join(".."))
            .max_depth(SEARCH_DEPTH)
            .sort_by_file_name()
            .into_iter()
            .flatten();
        let near = near.map(|entry| entry.into_path()).filter(|path| path.ends_with(name));
        // One that cannot be opened is taken too, so that the user learns why.
        let is_it = |folder: &PathBuf| {
            is_session(folder) && Session::open(folder).map_or(true, |found| Some(found.header.id) == self.id)
        };
        self.keys().iter().filter_map(|key| whereabouts::recall(key)).chain(near).find(is_it)
    }

    pub(in crate::dataset) fn confirm(&self, found: &Provenance) -> Result<()> {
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
