//! Scoring detectors against labelled frames, a batch at a time.

mod known;
mod listed;
mod tally;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::labelled::Batch;
use super::{Confusion, Labelled, Model, OperatingPoint, Probability};
use crate::dataset::Selection;
use crate::progress::Progress;
use crate::store::printable;
use known::Known;
use listed::Listed;
use tally::{Conditions, Tally};

const DEALT_ANEW: &str = "this happens with another --seed or --split-by, with more sessions, or after a second \
                          import; train it again on this dataset, or score it on the one that it came from";

/// What to score, and how.
#[derive(Clone, Copy, Debug)]
pub struct Question {
    pub split: Selection,
    /// Whether to take only those marked `balanced`.
    pub balanced: bool,
    /// Wind is called from this probability up.
    pub threshold: Probability,
    /// The recall for which a threshold is sought.
    pub recall: Probability,
}

impl Default for Question {
    fn default() -> Self {
        Self {
            split: Selection::Test,
            balanced: false,
            threshold: Probability::EVEN,
            recall: Probability(0.95),
        }
    }
}

/// The frames of one range of wind speed or of ratio, or of one microphone.
#[derive(Clone, Debug, Serialize)]
pub struct Group {
    /// Such as `2-3` for m/s, or `5` for a microphone.
    pub name: String,
    /// The share that is right.
    pub accuracy: f64,
    pub confusion: Confusion,
}

/// A detector's scores.
#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    /// The detector's file or name, as it was given.
    pub model: String,
    /// Which rows were scored.
    pub split: Selection,
    /// Whether only the `balanced` ones were.
    pub balanced: bool,
    /// Whether they were simulated, if the dataset says.
    pub simulated: Option<bool>,
    pub frames: u64,
    /// How many of the split's frames hold audio that the model is known to have been trained on.
    /// They are left out of a validation or test split.
    pub trained_on_frames: u64,
    /// The threshold that the next six fields are for.
    pub threshold: Probability,
    /// See [`Confusion`].
    pub accuracy: f64,
    /// See [`Confusion`].
    pub precision: f64,
    /// See [`Confusion`].
    pub recall: f64,
    /// The share of calm frames that are called windy.
    pub false_alarms: f64,
    /// Matthews' correlation coefficient.
    pub mcc: f64,
    pub confusion: Confusion,
    /// The area under the ROC curve; none without frames of both classes.
    pub auc: Option<f64>,
    /// The area under the precision-recall curve.
    pub average_precision: f64,
    /// The recall that was asked for.
    pub wanted_recall: Probability,
    /// The highest threshold that reaches it; none without windy frames.
    pub for_wanted_recall: Option<OperatingPoint>,
    /// By the anemometer's speed in m/s.
    pub by_wind_speed: Vec<Group>,
    /// For mixtures, by the ratio of the clean sound to the wind in decibels.
    pub by_snr: Vec<Group>,
    /// By microphone.
    pub by_mic: Vec<Group>,
    /// What the user should know before trusting the scores.
    pub warnings: Vec<String>,
    /// From the highest threshold down.
    #[serde(skip)]
    pub curve: Vec<OperatingPoint>,
}

/// Something to score: a model, or a file of the probabilities that another detector gave.
pub struct Candidate {
    name: String,
    source: Source,
}

enum Source {
    Model(Box<Model>),
    Listed(Listed),
}

impl Candidate {
    /// A name that ends in `.csv` or `.tsv` is a file of probabilities for the frames of `data`.
    /// Refuses a model whose features cannot be had for them.
    pub fn load(file_or_name: &Path, data: &Labelled) -> Result<Self> {
        let (path, name) = (file_or_name, printable(&file_or_name.to_string_lossy()));
        if path
            .extension()
            .is_some_and(|own| own.eq_ignore_ascii_case("csv") || own.eq_ignore_ascii_case("tsv"))
        {
            return Ok(Self { name, source: Source::Listed(Listed::read(path, data.framing)?) });
        }
        let model = Model::load(path)?;
        (model.check_framing(data.framing))
            .and_then(|()| if model.needs_sound() { data.check_sound() } else { Ok(()) })
            .with_context(|| format!("cannot score {name}"))?;
        Ok(Self { name, source: Source::Model(Box::new(model)) })
    }

    fn model(&self) -> Option<&Model> {
        if let Source::Model(model) = &self.source { Some(model) } else { None }
    }

    /// What is the matter with a frame for which it has no word.
    fn lack(&self) -> &'static str {
        if self.model().is_some() { "no working partner" } else { "no row in the file" }
    }
}

/// One candidate's word on each row of a batch.
struct Answers {
    odds: Vec<f32>,
    is_trained_on: Vec<bool>,
}

/// Scores each candidate on the same frames: those that all can judge, and in a held-out split,
/// that none was trained on.
pub fn evaluate(
    candidates: &[Candidate],
    data: &Labelled,
    question: Question,
    progress: &dyn Progress,
) -> Result<Vec<Evaluation>> {
    let known_to = |own: &Candidate| {
        own.model().map_or_else(|| Ok(Known::default()), |model| Known::to(model, data, progress))
    };
    let known = candidates.iter().map(known_to).collect::<Result<Vec<_>>>()?;
    let work = |mut batch: Batch| {
        if question.balanced {
            let group =
                batch.group().context("mixtures have no rows marked `balanced`; leave out --balanced")?;
            let marks = group.numbers("balanced")?;
            batch
                .labels
                .iter_mut()
                .zip(marks)
                .filter(|(_, mark)| *mark != 1.0)
                .for_each(|(label, _)| *label = f32::NAN);
        }
        let answer = |(candidate, known): (&Candidate, &Known)| {
            let odds = match &candidate.source {
                Source::Model(model) => batch.log_odds(model)?,
                Source::Listed(listed) => listed.log_odds(&batch, data.framing)?,
            };
            Ok(Answers { odds, is_trained_on: known.rows(&batch)? })
        };
        let answers = candidates.iter().zip(&known).map(answer).collect::<Result<Vec<_>>>()?;
        Ok((Conditions::of(&batch)?, batch.labels, answers))
    };
    let mut tallies: Vec<Tally> = candidates.iter().map(|_| Tally::new(question.threshold)).collect();
    data.scan(question.split, progress, work, |(conditions, labels, answers)| {
        for row in (0..labels.len()).filter(|&row| labels[row].is_finite()) {
            let mut is_scored = true;
            for (tally, Answers { odds, is_trained_on }) in tallies.iter_mut().zip(&answers) {
                let (is_unjudged, is_known) = (odds[row].is_nan(), is_trained_on[row]);
                tally.unjudged += u64::from(is_unjudged);
                tally.trained_on += u64::from(is_known && !is_unjudged);
                is_scored &= !(is_unjudged || (is_known && is_held_out(question.split)));
            }
            for (tally, answers) in tallies.iter_mut().zip(&answers).filter(|_| is_scored) {
                tally.add(labels[row] == 1.0, answers.odds[row], conditions[row]);
            }
        }
        Ok(())
    })?;
    refuse_if_empty(candidates, &tallies, question.split)?;
    let finish = |((candidate, known), tally): ((&Candidate, &Known), Tally)| {
        let warnings = warnings(candidate, known, &tally, data, question.split);
        Evaluation { warnings, ..tally.finish(&candidate.name, question, data.simulated) }
    };
    Ok(candidates.iter().zip(&known).zip(tallies).map(finish).collect())
}

fn is_held_out(split: Selection) -> bool {
    matches!(split, Selection::Validation | Selection::Test)
}

fn refuse_if_empty(candidates: &[Candidate], tallies: &[Tally], split: Selection) -> Result<()> {
    let worst = candidates.iter().zip(tallies).max_by_key(|(_, tally)| tally.unjudged + tally.trained_on);
    let Some((candidate, tally)) = worst.filter(|(_, tally)| tally.confusion().frames() == 0) else {
        return Ok(());
    };
    let name = &candidate.name;
    ensure!(tally.trained_on == 0, "{name} was trained on all the audio in {split}; {DEALT_ANEW}");
    ensure!(tally.unjudged > 0, "{split} has no labelled frames to score; try another --split");
    anyhow::bail!(match candidate.model() {
        Some(_) => format!(
            "{name} needs microphone pairs, and {split} has no frame with a working partner; \
             `windrig train --mono` makes a model that does not"
        ),
        None => format!(
            "{name} has no row for any frame of {split}; check its times and its column `session` or `file`, \
             or try another --split"
        ),
    })
}

fn warnings(
    candidate: &Candidate,
    known: &Known,
    tally: &Tally,
    data: &Labelled,
    split: Selection,
) -> Vec<String> {
    let (mut warnings, Tally { trained_on, unjudged, .. }) = (Vec::new(), tally);
    if *trained_on > 0 {
        warnings.push(match is_held_out(split) {
            true => format!("{trained_on} frames of {split} are left out, since the model was trained on their audio; {DEALT_ANEW}"),
            false => format!("the model was trained on {trained_on} of these frames, so the scores flatter it; use --split test"),
        });
    }
    warnings.extend(known.warning().filter(|_| is_held_out(split)));
    if *unjudged > 0 {
        warnings.push(format!("{unjudged} labelled frames have {}, and are not scored", candidate.lack()));
    }
    if [0.0, 1.0].contains(&tally.confusion().windy_share()) {
        warnings.push(format!("{split} has frames of only one class, so the scores say little"));
    }
    let Some(training) = candidate.model().and_then(|model| model.training.as_ref()) else { return warnings };
    if training.labels.to_string() != data.labels.to_string() {
        warnings.push(format!(
            "the model learnt labels made with `{}`, and these are made with `{}`",
            training.labels, data.labels
        ));
    }
    if (training.simulated, data.simulated) == (Some(true), Some(false)) {
        warnings.push("the model was trained on simulated sound, and this dataset is real".to_owned());
    }
    warnings
}
