//! Scoring a detector on a dataset, a row group at a time.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::metrics::Ranking;
use super::trained_audio::{Overlap, identifies_frames, identifying_columns};
use super::{Confusion, Model, OperatingPoint, Probability};
use crate::dataset::{RowGroup, Selection, Table};
use crate::progress::Progress;
use crate::units::{Frames, Span};

/// Speeds are grouped by the whole m/s, and from this one up together.
const FASTEST_GROUP: u16 = 15;
const UNKNOWN: u16 = u16::MAX;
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

/// The frames of one range of wind speed, or of one microphone.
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
    /// The threshold that the next five fields are for.
    pub threshold: Probability,
    /// See [`Confusion`].
    pub accuracy: f64,
    /// See [`Confusion`].
    pub precision: f64,
    /// See [`Confusion`].
    pub recall: f64,
    /// Matthews' correlation coefficient.
    pub mcc: f64,
    pub confusion: Confusion,
    /// The area under the precision-recall curve.
    pub average_precision: f64,
    /// The recall that was asked for.
    pub wanted_recall: Probability,
    /// The highest threshold that reaches it; none without windy frames.
    pub for_wanted_recall: Option<OperatingPoint>,
    /// By the anemometer's speed in m/s.
    pub by_wind_speed: Vec<Group>,
    /// By microphone.
    pub by_mic: Vec<Group>,
    /// What the user should know before trusting the scores.
    pub warnings: Vec<String>,
    /// From the highest threshold down.
    #[serde(skip)]
    pub curve: Vec<OperatingPoint>,
}

struct ScoredRow {
    windy: bool,
    is_trained_on: bool,
    odds: f32,
    speed: u16,
    mic: u16,
}

/// Refuses a table whose features were not measured as the model's were. A held-out split is scored
/// without the audio that the model was trained on.
pub fn evaluate(
    model: &Model,
    table: &Table,
    question: Question,
    progress: &dyn Progress,
) -> Result<Evaluation> {
    ensure!(
        model.frames == table.framing,
        "the model's features need `{}`, but the dataset was made with `{}`; make it again with the model's settings",
        model.frames,
        table.framing
    );
    let (overlap, doubt) = trained_on(model, table, progress)?;
    let (is_held_out, mut trained_on_frames) = (is_held_out(question.split), 0u64);
    let (mut ranking, mut incomplete, cut) = (Ranking::new(), 0u64, question.threshold.log_odds());
    let mut groups: [BTreeMap<u16, Confusion>; 2] = Default::default();
    table.scan(
        progress,
        |group| score(model, group, question, &overlap),
        |rows| {
            for ScoredRow { windy, is_trained_on, odds, speed, mic } in rows {
                if odds.is_nan() {
                    incomplete += 1;
                    continue;
                }
                trained_on_frames += u64::from(is_trained_on);
                if is_trained_on && is_held_out {
                    continue;
                }
                ranking.add(windy, odds);
                for (groups, key) in groups.iter_mut().zip([speed, mic]) {
                    groups.entry(key).or_default().0[usize::from(windy)][usize::from(odds >= cut)] += 1;
                }
            }
            Ok(())
        },
    )?;
    let mut confusion = Confusion::default();
    groups[0].values().for_each(|&part| confusion += part);
    ensure!(
        confusion.frames() > 0 || trained_on_frames == 0,
        "the model was trained on all the audio in {}; {DEALT_ANEW}",
        question.split
    );
    ensure!(
        confusion.frames() > 0 || incomplete == 0,
        "the model needs microphone pairs, and {} has no frame with a working partner; \
         `windrig train --mono` makes a model that does not",
        question.split
    );
    ensure!(
        confusion.frames() > 0,
        "{} has no labelled frames to score; try another --split",
        question.split
    );

    let curve = ranking.curve();
    let recalls_before = [0.0].into_iter().chain(curve.iter().map(|point| point.recall));
    let [by_speed, by_mic] = groups;
    Ok(Evaluation {
        split: question.split,
        balanced: question.balanced,
        simulated: table.simulated,
        frames: confusion.frames(),
        trained_on_frames,
        threshold: question.threshold,
        accuracy: confusion.accuracy(),
        precision: confusion.precision(),
        recall: confusion.recall(),
        mcc: confusion.correlation(),
        confusion,
        average_precision: curve
            .iter()
            .zip(recalls_before)
            .map(|(at, before)| at.precision * (at.recall - before))
            .sum(),
        wanted_recall: question.recall,
        for_wanted_recall: curve.iter().find(|point| point.recall >= question.recall.0).copied(),
        by_wind_speed: named(by_speed, |from| {
            if from < FASTEST_GROUP { format!("{from}-{}", from + 1) } else { format!("{from}+") }
        }),
        by_mic: named(by_mic, |mic| mic.to_string()),
        warnings: (overlap_warning(question.split, trained_on_frames).into_iter())
            .chain(doubt.filter(|_| is_held_out))
            .chain(warnings(model, table, question.split, confusion, incomplete))
            .collect(),
        curve,
    })
}

fn is_held_out(split: Selection) -> bool {
    matches!(split, Selection::Validation | Selection::Test)
}

/// The audio in `table` that `model` was trained on, and a warning if there may be more.
fn trained_on(model: &Model, table: &Table, progress: &dyn Progress) -> Result<(Overlap, Option<String>)> {
    let Some(training) = &model.training else { return Ok(Default::default()) };
    let doubt = |cause: &str| Some(format!("the model may have been trained on some of this audio: {cause}"));
    let columns = identifying_columns().join(", ");
    if !identifies_frames(table) {
        return Ok((
            Overlap::default(),
            doubt(&format!("to tell, the table must keep the columns {columns}")),
        ));
    }
    if let Some(audio) = &training.audio {
        return Ok((Overlap::find(audio, table, progress)?, None));
    }
    let start = |frame: usize| Frames((frame as u64).saturating_mul(table.framing.hop as u64));
    let spans = table.ids().iter().flat_map(|(name, id)| {
        let stretches = training.frames.get(id).into_iter().flatten();
        stretches.map(move |frames| (name, Span::new(frames.start, frames.end).map(start)))
    });
    let cause = format!(
        "its file knows sessions only by their ids; train it again, on a table with the columns {columns}"
    );
    let is_certain = table.has_only(|id| training.frames.contains_key(id));
    Ok((Overlap::new(table, spans), doubt(&cause).filter(|_| !is_certain)))
}

fn overlap_warning(split: Selection, frames: u64) -> Option<String> {
    (frames > 0).then(|| match is_held_out(split) {
        true => format!("{frames} frames of {split} are left out, since the model was trained on their audio; {DEALT_ANEW}"),
        false => format!("the model was trained on {frames} of these frames, so the scores flatter it; use --split test"),
    })
}

fn score(model: &Model, group: &RowGroup, question: Question, overlap: &Overlap) -> Result<Vec<ScoredRow>> {
    let labels = group.labels(question.split)?;
    if labels.iter().all(|label| label.is_nan()) {
        return Ok(Vec::new());
    }
    let columns = model
        .features
        .iter()
        .map(|feature| group.numbers(&feature.to_string()))
        .collect::<Result<Vec<_>>>()?;
    let (odds, trained_on) = (model.log_odds(&columns), overlap.rows(group)?);
    let key = |name: &str, most: u16| {
        let values = if group.has(name) { group.numbers(name)? } else { vec![f32::NAN; group.rows()] };
        anyhow::Ok(
            values
                .into_iter()
                .map(|value| if value.is_nan() { UNKNOWN } else { most.min(value as u16) })
                .collect(),
        )
    };
    let (speeds, mics): (Vec<u16>, Vec<u16>) = (key("wind_speed_mps", FASTEST_GROUP)?, key("mic", UNKNOWN)?);
    let balanced = question.balanced.then(|| group.numbers("balanced")).transpose()?;
    let wanted =
        |&row: &usize| !labels[row].is_nan() && balanced.as_ref().is_none_or(|balanced| balanced[row] == 1.0);
    let scored = |row: usize| ScoredRow {
        windy: labels[row] == 1.0,
        is_trained_on: trained_on[row],
        odds: odds[row],
        speed: speeds[row],
        mic: mics[row],
    };
    Ok((0..labels.len()).filter(wanted).map(scored).collect())
}

fn named(groups: BTreeMap<u16, Confusion>, name: fn(u16) -> String) -> Vec<Group> {
    let group = |(key, confusion): (u16, Confusion)| Group {
        name: if key == UNKNOWN { "unknown".to_owned() } else { name(key) },
        accuracy: confusion.accuracy(),
        confusion,
    };
    groups.into_iter().map(group).collect()
}

fn warnings(
    model: &Model,
    table: &Table,
    split: Selection,
    confusion: Confusion,
    incomplete: u64,
) -> Vec<String> {
    let mut warnings = Vec::new();
    if incomplete > 0 {
        warnings.push(format!("{incomplete} labelled frames have no working partner, and are not scored"));
    }
    if [0.0, 1.0].contains(&confusion.windy_share()) {
        warnings.push(format!("{split} has frames of only one class, so the scores say little"));
    }
    let Some(training) = &model.training else { return warnings };
    if training.labels.to_string() != table.labels.to_string() {
        warnings.push(format!(
            "the model learnt labels made with `{}`, and these are made with `{}`",
            training.labels, table.labels
        ));
    }
    if (training.simulated, table.simulated) == (Some(true), Some(false)) {
        warnings.push("the model was trained on simulated sound, and this dataset is real".to_owned());
    }
    warnings
}
