//! The steps from sessions to a dataset.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::calibration::{self, Calibration, Lender, choose_lender};
use super::export::ClipIndex;
use super::names;
use super::settings::{Settings, SplitBy};
use super::split::{deal_blocks, deal_sessions};
use super::summary::{Distributions, Summary};
use crate::dataset::labelled_session::{Destination, LabelledSession};
use crate::dataset::labels::balance;
use crate::dataset::labels::counts::LabelCounts;
use crate::dataset::levels::scratch::Measured;
use crate::dataset::sources::conditions::{Census, Conditions};
use crate::dataset::sources::input::Input;
use crate::dataset::sources::recipe::{Ingredient, Recipe};
use crate::limits::CALM_NEEDED;
use crate::progress::Progress;
use crate::store::{Rebuild, StagedFolder, printable};

/// Makes the dataset of `recipe` for the folder `out`. It appears there when the caller has added
/// the card to the draft and committed it.
pub fn build(recipe: &Recipe, out: &Path, progress: &dyn Progress) -> Result<(StagedFolder, Summary)> {
    let settings = &recipe.settings;
    settings.validate()?;
    let draft = StagedFolder::with(
        out,
        "dataset",
        Rebuild::Replace { inputs: &[names::RECIPE, names::CALIBRATION] },
    )?;
    let filed = recipe.calibration.as_deref().map(calibration::read).transpose()?.unwrap_or_default();
    let inputs = open_inputs(recipe, progress)?;
    let censuses = take_censuses(&inputs, &filed, settings, draft.scratch())?;

    let (mut measurements, mut own) = (Vec::new(), Vec::new());
    for input in &inputs {
        progress.stage(&format!("measuring {}", printable(input.name())));
        let measured = Measured::take(input, settings, draft.scratch(), progress)?;
        own.push(Calibration::estimate(&Conditions::open(input, settings)?, &measured, settings)?);
        measurements.push(measured);
    }

    let fresh = own.iter().filter(|calibration| calibration.has_enough_calm());
    let superseded = |old: &Calibration| fresh.clone().any(|new| new.id == old.id);
    let lending: Vec<&Calibration> =
        fresh.clone().chain(filed.iter().filter(|old| !superseded(old))).collect();
    let lenders: Vec<Lender> = lending.iter().copied().map(Lender::of).collect();
    let ids: Vec<&str> = inputs.iter().map(|input| input.provenance.id.as_str()).collect();
    let splits = deal_sessions(&ids, settings.split);
    let (mut labelled, mut tallies) = (Vec::new(), Vec::new());
    for (index, measured) in measurements.into_iter().enumerate() {
        let (input, own, census) = (&inputs[index], &own[index], &censuses[index]);
        progress.stage(&format!("labelling {}", printable(input.name())));
        let conditions = Conditions::open(input, settings)?;
        let (calibration, mismatch, floors) = if own.has_enough_calm() {
            (own, None, own.mics.iter().map(|mic| mic.noise_floor).collect())
        } else {
            let (place, mismatch) =
                choose_lender(&lenders, input, census, &measured.gains, own.calm(), settings)?;
            let floors = lending[place].floors_of_borrower(&conditions, &measured, settings.labels.bands)?;
            (lending[place], Some(mismatch), floors)
        };
        let mut shares = match settings.split.unit(inputs.len()) {
            SplitBy::Session => vec![(0..usize::MAX, splits[index])],
            SplitBy::Block => deal_blocks(&conditions.usable(), &input.trip_key, settings),
        };
        let end = measured.stretches.last().map_or(0, |last| last.end);
        shares.iter_mut().for_each(|(frames, _)| frames.end = frames.end.min(end));
        let gusts = own.gusts();
        let residues = Default::default();
        let mut session = LabelledSession {
            input,
            settings,
            census,
            measured,
            calibration,
            mismatch,
            gusts,
            floors,
            shares,
            residues,
        };
        tallies.push(session.count_labels(&conditions)?);
        labelled.push(session);
    }

    write_provenance(&labelled, &own, settings, draft.path())?;
    let summary = write_sessions(labelled, &tallies, settings, draft.path(), progress)
        .with_context(|| format!("cannot write {}", out.display()))?;
    Ok((draft, summary))
}

/// Writes the table, the exports and the summary.
fn write_sessions(
    labelled: Vec<LabelledSession>,
    tallies: &[LabelCounts],
    settings: &Settings,
    folder: &Path,
    progress: &dyn Progress,
) -> Result<Summary> {
    let quotas = balance::quotas(tallies.iter().map(|tally| &tally.cells));
    let clip_index = ClipIndex::new(folder.join(names::CLIPS));
    let mut destination = Destination { folder, clip_index, distributions: Distributions::new() };
    let mut sessions = Vec::new();
    for (session, tally) in labelled.into_iter().zip(tallies) {
        progress.stage(&format!("writing {}", printable(session.input.name())));
        sessions.push(session.write(tally, quotas, &mut destination, progress)?);
    }
    destination.clip_index.finish()?;
    let summary = Summary::new(settings.clone(), sessions, destination.distributions);
    std::fs::write(folder.join(names::SUMMARY), serde_json::to_string_pretty(&summary)? + "\n")?;
    Ok(summary)
}

/// The sessions, aligned and in order of name, so that the order of the arguments changes nothing.
fn open_inputs(recipe: &Recipe, progress: &dyn Progress) -> Result<Vec<Input>> {
    ensure!(!recipe.sessions.is_empty(), "there is no session; name at least one");
    let mut inputs: Vec<Input> = Vec::new();
    for ingredient in &recipe.sessions {
        let input = Input::open(&ingredient.path, &recipe.settings, progress)?;
        ingredient.confirm(&input.provenance)?;
        inputs.iter().try_for_each(|earlier| go_together(earlier, &input))?;
        inputs.push(input);
    }
    inputs.sort_by(|a, b| a.name().cmp(b.name()));
    Ok(inputs)
}

fn go_together(one: &Input, other: &Input) -> Result<()> {
    let both = format!("{} and {}", one.folder.display(), other.folder.display());
    if one.provenance.id == other.provenance.id {
        bail!(
            "{both} are the same session (they have the same id), whose frames would count twice; give only one"
        );
    }
    if one.stem.eq_ignore_ascii_case(&other.stem) {
        bail!("{both} have the same name, by which the table tells sessions apart; rename one folder");
    }
    if one.provenance.simulated != other.provenance.simulated {
        bail!("of {both}, one is simulated and one is real, and they never mix; make a dataset of each kind");
    }
    Ok(())
}

/// Counts each session's usable and calm frames. One that will find no calibration is refused
/// now, rather than after hours of audio have been read.
fn take_censuses(
    inputs: &[Input],
    filed: &[Calibration],
    settings: &Settings,
    scratch: &Path,
) -> Result<Vec<Vec<Census>>> {
    let census = |input: &Input| {
        let [_, exposed] = input.extractors(settings.frames, scratch)?;
        Ok(Conditions::open(input, settings)?.census(&exposed.stretches()))
    };
    let censuses = inputs.iter().map(census).collect::<Result<Vec<_>>>()?;
    let calm =
        |census: &[Census]| settings.frames.duration(census.iter().map(|mic| mic.calm).max().unwrap_or(0));
    let (calm_enough, windy): (Vec<_>, Vec<_>) =
        inputs.iter().zip(&censuses).partition(|(_, census)| calm(census) >= CALM_NEEDED);
    let hoped_for = calm_enough.iter().map(|(input, _)| Lender::hoped_for(input, settings));
    let lenders: Vec<Lender> = hoped_for.chain(filed.iter().map(Lender::of)).collect();
    for (input, census) in windy {
        choose_lender(&lenders, input, census, &[], calm(census), settings)?;
    }
    Ok(censuses)
}

/// Writes `calibration.json` and the recipe. A calibration that came from a file is copied into
/// the former, so that the recipe needs nothing but the sessions.
fn write_provenance(
    labelled: &[LabelledSession],
    own: &[Calibration],
    settings: &Settings,
    draft: &Path,
) -> Result<()> {
    let used: Vec<_> = labelled.iter().map(|session| (session.input.name(), session.calibration)).collect();
    calibration::write(&draft.join(names::CALIBRATION), &used)?;
    let from_file = labelled.iter().any(|session| !own.contains(session.calibration));
    let mut recipe = Recipe::new(Vec::new(), from_file.then(|| names::CALIBRATION.into()), settings.clone());
    recipe.sessions = labelled
        .iter()
        .map(|session| Ingredient::pinned(&session.input.folder, &session.input.provenance))
        .collect();
    recipe.sessions.iter().for_each(Ingredient::remember);
    Ok(std::fs::write(draft.join(names::RECIPE), recipe.text()?)?)
}
