//! The counts from which one detector's scores follow.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Evaluation, Group, Question};
use crate::models::labelled::Batch;
use crate::models::metrics::Ranking;
use crate::models::{Confusion, Probability};

/// Speeds are grouped by the whole m/s, and from this one up together.
const FASTEST_GROUP: i16 = 15;
const RATIO_STEP_DB: i16 = 5;
const UNKNOWN: i16 = i16::MAX;
/// The ratio of a mixture without wind.
const WINDLESS: i16 = UNKNOWN - 1;

/// The groups that a row counts in: by speed, by ratio and by microphone.
#[derive(Clone, Copy)]
pub struct Conditions([i16; 3]);

impl Conditions {
    pub fn of(batch: &Batch) -> Result<Vec<Self>> {
        let [speeds, ratios, mics] = ["wind_speed_mps", "snr_db", "mic"].map(|name| batch.condition(name));
        let key =
            |value: f32, most: i16| if value.is_nan() { UNKNOWN } else { most.min(value.floor() as i16) };
        let keys = |((speed, ratio), mic): ((f32, f32), f32)| {
            Self([
                key(speed, FASTEST_GROUP),
                key(ratio / f32::from(RATIO_STEP_DB), WINDLESS),
                key(mic, UNKNOWN),
            ])
        };
        Ok(speeds?.into_iter().zip(ratios?).zip(mics?).map(keys).collect())
    }
}

pub struct Tally {
    cut: f32,
    ranking: Ranking,
    groups: [BTreeMap<i16, Confusion>; 3],
    /// Labelled frames for which the detector had no word.
    pub unjudged: u64,
    pub trained_on: u64,
}

impl Tally {
    pub fn new(threshold: Probability) -> Self {
        Self {
            cut: threshold.log_odds(),
            ranking: Ranking::new(),
            groups: Default::default(),
            unjudged: 0,
            trained_on: 0,
        }
    }

    pub fn add(&mut self, windy: bool, odds: f32, conditions: Conditions) {
        self.ranking.add(windy, odds);
        for (groups, key) in self.groups.iter_mut().zip(conditions.0) {
            groups.entry(key).or_default().0[usize::from(windy)][usize::from(odds >= self.cut)] += 1;
        }
    }

    pub fn confusion(&self) -> Confusion {
        let mut confusion = Confusion::default();
        self.groups[0].values().for_each(|&part| confusion += part);
        confusion
    }

    /// The scores, as yet without warnings.
    pub fn finish(self, model: &str, question: Question, simulated: Option<bool>) -> Evaluation {
        let (confusion, curve) = (self.confusion(), self.ranking.curve());
        let recalls_before = [0.0].into_iter().chain(curve.iter().map(|point| point.recall));
        let [by_speed, mut by_ratio, by_mic] = self.groups;
        by_ratio.remove(&UNKNOWN);
        Evaluation {
            model: model.to_owned(),
            split: question.split,
            balanced: question.balanced,
            simulated,
            frames: confusion.frames(),
            trained_on_frames: self.trained_on,
            threshold: question.threshold,
            accuracy: confusion.accuracy(),
            precision: confusion.precision(),
            recall: confusion.recall(),
            false_alarms: confusion.false_alarms(),
            mcc: confusion.correlation(),
            confusion,
            auc: self.ranking.area_under_roc(),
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
            by_snr: named(by_ratio, |step| {
                let edge = |steps: i32| (i32::from(step) + steps) * i32::from(RATIO_STEP_DB);
                if step == WINDLESS { "no wind".to_owned() } else { format!("{} to {}", edge(0), edge(1)) }
            }),
            by_mic: named(by_mic, |mic| mic.to_string()),
            warnings: Vec::new(),
            curve,
        }
    }
}

fn named(groups: BTreeMap<i16, Confusion>, name: fn(i16) -> String) -> Vec<Group> {
    let group = |(key, confusion): (i16, Confusion)| Group {
        name: if key == UNKNOWN { "unknown".to_owned() } else { name(key) },
        accuracy: confusion.accuracy(),
        confusion,
    };
    groups.into_iter().map(group).collect()
}
