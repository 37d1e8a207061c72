//! The scores of a folder from `mix`, grouped by the ratio of speech to wind.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::measure;
use crate::audio::sound_files;
use crate::dataset::Split;
use crate::dsp::pipeline::in_order;
use crate::mix::{Mixture, Mixtures, names};
use crate::progress::{Progress, Silent};
use crate::store::portable_name;
use crate::units::Decibels;

/// The width of a group.
const STEP: Decibels = Decibels(5.0);
/// A ratio that was asked for is met only to within the files' rounding.
const ROUNDING: Decibels = Decibels(0.01);

/// The scores of one file, or the means of several.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Means {
    /// Of those that have speech enough for it.
    pub stoi: Option<f64>,
    pub si_sdr_db: Decibels,
}

/// One mixture.
#[derive(Clone, Debug, Serialize)]
pub struct Scored {
    /// The noisy file's path within the folder.
    pub file: String,
    /// None if it has no wind.
    pub snr_db: Option<Decibels>,
    pub noisy: Means,
    pub processed: Option<Means>,
}

/// Mixtures of like ratio.
#[derive(Clone, Debug, Serialize)]
pub struct Group {
    /// From the first up to the second; none for all ratios, or for no wind.
    pub snr_db: Option<[Decibels; 2]>,
    pub count: usize,
    pub noisy: Means,
    pub processed: Option<Means>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Scoring {
    pub splits: Vec<Split>,
    pub simulated: bool,
    /// By rising ratio.
    pub groups: Vec<Group>,
    /// All mixtures that have wind.
    pub all: Option<Group>,
    pub windless: Option<Group>,
    pub mixtures: Vec<Scored>,
}

/// Scores the noisy files of some `splits`, and what a suppressor made of each in the folder
/// `processed`. Without a choice it takes the test split, or train if nothing was held out.
pub fn score_mixtures(
    folder: &Mixtures,
    splits: Option<Vec<Split>>,
    processed: Option<&Path>,
    progress: &dyn Progress,
) -> Result<Scoring> {
    let has_test = folder.folder.join(Split::Test.name()).exists();
    let splits = splits.unwrap_or_else(|| vec![if has_test { Split::Test } else { Split::Train }]);
    let rows = splits.iter().map(|&split| folder.rows(split)).collect::<Result<Vec<_>>>()?.concat();
    ensure!(
        !rows.is_empty(),
        "{} has no mixtures in that split; choose another with --split",
        folder.folder.display()
    );
    let results = processed.map(|processed| find_results(&rows, processed)).transpose()?;

    let work = |index: usize| {
        let Mixture { noisy, clean, snr_db, .. } = &rows[index];
        let score =
            |path: &Path| measure(clean, path, &Silent).map(|(stoi, si_sdr_db)| Means { stoi, si_sdr_db });
        Ok(Scored {
            file: portable_name(noisy.strip_prefix(&folder.folder).unwrap_or(noisy)),
            snr_db: *snr_db,
            noisy: score(noisy)?,
            processed: results.as_ref().map(|results| score(&results[index])).transpose()?,
        })
    };
    let mut mixtures = Vec::new();
    progress.begin(rows.len() as u64);
    in_order(rows.len(), work, |scored| {
        mixtures.push(scored);
        progress.advance(1);
        Ok(())
    })?;

    let (windy, windless): (Vec<&Scored>, Vec<&Scored>) =
        mixtures.iter().partition(|own| own.snr_db.is_some());
    Ok(Scoring {
        splits,
        simulated: folder.simulated,
        groups: groups(&windy),
        all: Group::of(&windy, None),
        windless: Group::of(&windless, None),
        mixtures,
    })
}

fn groups(windy: &[&Scored]) -> Vec<Group> {
    let mut steps = BTreeMap::<i32, Vec<&Scored>>::new();
    for (own, snr) in windy.iter().filter_map(|own| Some((own, own.snr_db?))) {
        steps.entry(((snr.0 + ROUNDING.0) / STEP.0).floor() as i32).or_default().push(own);
    }
    let edges = |step: i32| [step, step + 1].map(|edge| Decibels(f64::from(edge) * STEP.0));
    steps.iter().filter_map(|(&step, own)| Group::of(own, Some(edges(step)))).collect()
}

impl Group {
    fn of(mixtures: &[&Scored], snr_db: Option<[Decibels; 2]>) -> Option<Self> {
        let mean =
            |values: Vec<f64>| (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64);
        let means = |part: fn(&Scored) -> Option<Means>| {
            let scores = || mixtures.iter().filter_map(|own| part(own));
            let si_sdr_db = Decibels(mean(scores().map(|own| own.si_sdr_db.0).collect())?);
            Some(Means { stoi: mean(scores().filter_map(|own| own.stoi).collect()), si_sdr_db })
        };
        let (noisy, processed) = (means(|own| Some(own.noisy))?, means(|own| own.processed));
        Some(Self { snr_db, count: mixtures.len(), noisy, processed })
    }
}

/// For each mixture, the one file in `folder` whose name holds its number. Means over only
/// some would flatter a suppressor that failed on the rest, so none may be missing.
fn find_results(rows: &[Mixture], folder: &Path) -> Result<Vec<PathBuf>> {
    ensure!(
        folder.is_dir(),
        "{} is no folder; give the one that holds the processed files",
        folder.display()
    );
    let number = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.split(|letter: char| !letter.is_ascii_digit())
            .find(|digits| digits.len() >= 6)
            .map(str::to_owned)
    };
    let mut found = BTreeMap::<String, Vec<PathBuf>>::new();
    for path in sound_files(folder) {
        let path = path.with_context(|| format!("cannot list {}", folder.display()))?;
        if let Some(number) = number(&path) {
            found.entry(number).or_default().push(path);
        }
    }
    let is_in = |path: &Path, part: &str| path.parent().is_some_and(|parent| parent.ends_with(part));
    let result = |row: &Mixture| {
        let mut own: Vec<&PathBuf> =
            number(&row.noisy).and_then(|number| found.get(&number)).into_iter().flatten().collect();
        // A copy of the whole folder, processed in place, has the other two parts as well.
        if own.len() > 1 {
            own.retain(|path| !is_in(path, names::CLEAN) && !is_in(path, names::WIND));
        }
        let noisy = row.noisy.display();
        match own[..] {
            [only] => Ok(only.clone()),
            [one, other, ..] => {
                bail!(
                    "both {} and {} could be the result of {noisy}; give a folder with one",
                    one.display(),
                    other.display()
                )
            }
            [] => bail!(
                "{} has no result of {noisy}; keep each file's number in its name, and process all of the split, or \
                 choose another with --split",
                folder.display()
            ),
        }
    };
    rows.iter().map(result).collect()
}
