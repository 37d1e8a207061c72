//! The way back from a dataset to the sound that its rows describe.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use crate::audio::Take;
use crate::dataset::features::{Extractor, Framing};
use crate::dataset::{Recipe, names};
use crate::profile::{Prototype, Role};
use crate::session::{self, Aligned, Session};
use crate::store::{printable, shell_word};

/// The exposed prototype and its aligned audio, by the name that the table gives the session.
pub struct Sessions(BTreeMap<String, (Prototype, PathBuf)>);

impl Sessions {
    /// Finds them by the recipe of a dataset, or of each in a folder of datasets.
    pub fn find(dataset: &Path) -> Result<Self> {
        let (recipes, mut found) = (recipes(dataset), BTreeMap::new());
        ensure!(!recipes.is_empty(), "{} has no {} to name them", dataset.display(), names::RECIPE);
        for path in recipes {
            let mut recipe = Recipe::read(&path)?;
            recipe.relocate(&[]).map_err(|_| {
                anyhow!("not all that {} names are there; put them beside the dataset", path.display())
            })?;
            for ingredient in &recipe.sessions {
                let session = Session::open(&ingredient.path)?;
                let is_exposed = |own: &&Prototype| {
                    own.role == Role::Exposed
                        && recipe.settings.exposed.as_ref().is_none_or(|name| *name == own.name)
                };
                let exposed = (session.profile.prototypes.iter().find(is_exposed)).with_context(|| {
                    format!("{} has lost its exposed prototype", session.folder.display())
                })?;
                let audio = Aligned::audio_in(&session.folder.join(session::names::ALIGNED), &exposed.name);
                let folder = shell_word(&session.folder);
                ensure!(audio.is_file(), "{} is missing; run `windrig align {folder}`", audio.display());
                found.insert(
                    ingredient.name.clone().unwrap_or_else(|| session.name()),
                    (exposed.clone(), audio),
                );
            }
        }
        Ok(Self(found))
    }

    pub fn sound(&self, session: &str, framing: Framing) -> Result<Extractor> {
        let (exposed, audio) = self.0.get(session).with_context(|| {
            format!("its session {} is not in the dataset's {}", printable(session), names::RECIPE)
        })?;
        let take = Take::open_file(audio, &std::env::temp_dir())?;
        Ok(Extractor::new(take, exposed.channels.len(), &exposed.pairs(), framing))
    }
}

fn recipes(dataset: &Path) -> Vec<PathBuf> {
    let steps_up = if dataset.is_file() { 2 } else { usize::from(dataset.ends_with(names::FRAMES)) };
    let own = dataset.ancestors().nth(steps_up).unwrap_or(dataset).join(names::RECIPE);
    if own.is_file() {
        return vec![own];
    }
    let inner = fs::read_dir(dataset).into_iter().flatten().flatten();
    inner.map(|entry| entry.path().join(names::RECIPE)).filter(|path| path.is_file()).collect()
}
