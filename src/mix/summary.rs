//! What a folder of mixtures holds and was made from. None of it names the user's folders.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::folder::Layout;
use super::plan::Entry;
use super::settings::Settings;
use super::speech::Speech;
use super::wind::{Recording, WindSource};
use crate::dataset::Split;
use crate::units::{Seconds, Speed};

/// The contents of `mix.json`, and the figures of the card.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub layout: Layout,
    pub program_version: &'static str,
    pub settings: Settings,
    pub count: usize,
    pub splits: BTreeMap<Split, SplitSummary>,
    pub wind: Vec<WindSource>,
    pub speech: Vec<SpeechSource>,
    /// The licences and credits that lay with the inputs, by their paths within the folder.
    pub credit_files: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct SplitSummary {
    pub count: usize,
    pub speech_files: usize,
    /// Those that folders show.
    pub talkers: usize,
    /// The least and the most of those that are known.
    pub wind_speed_mps: Option<[Speed; 2]>,
    /// The share of its frames that is labelled windy; none without speech.
    pub windy_share: Option<f64>,
}

/// One set of speech.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SpeechSource {
    /// Those that were drawn, without their folders.
    pub files: Vec<String>,
    pub talkers: usize,
    /// Of those files together.
    pub length_s: Seconds,
    pub count: usize,
}

impl SplitSummary {
    pub(super) fn of(entries: &[Entry], speech: Option<&Speech>, windy_share: Option<f64>) -> Self {
        let files = BTreeSet::from_iter(entries.iter().filter_map(|entry| Some(entry.speech?.0)));
        let talkers =
            BTreeSet::from_iter(files.iter().filter_map(|&file| speech?.files[file].talker.as_ref()));
        let speeds = entries.iter().filter_map(|entry| Some(entry.wind?.1.weather.speed?.0));
        let range = speeds.clone().reduce(f64::min).zip(speeds.reduce(f64::max));
        Self {
            count: entries.len(),
            speech_files: files.len(),
            talkers: talkers.len(),
            wind_speed_mps: range.map(|(least, most)| [Speed(least), Speed(most)]),
            windy_share,
        }
    }
}

impl WindSource {
    pub(super) fn all(recordings: &[Recording], plan: &[Entry]) -> Vec<Self> {
        let mut sources: Vec<Self> = recordings.iter().map(|recording| recording.source.clone()).collect();
        for source in &mut sources {
            source.name.drain(..source.name.rfind('/').map_or(0, |slash| slash + 1));
        }
        plan.iter().filter_map(|entry| entry.wind).for_each(|(recording, _)| sources[recording].count += 1);
        sources
    }
}

impl SpeechSource {
    pub(super) fn all(speech: &Speech, plan: &[Entry]) -> Vec<Self> {
        let (mut sets, mut files, mut talkers) =
            (vec![Self::default(); speech.folders.len()], BTreeSet::new(), BTreeSet::new());
        for (place, _) in plan.iter().filter_map(|entry| entry.speech) {
            let file = &speech.files[place];
            let set = &mut sets[file.set];
            set.count += 1;
            if files.insert(place) {
                set.files.extend(file.input.name.rsplit('/').next().map(str::to_owned));
                set.length_s += file.heard.as_ref().map(|heard| heard.length).unwrap_or_default();
                set.talkers +=
                    usize::from(file.talker.as_ref().is_some_and(|own| talkers.insert((file.set, own))));
            }
        }
        sets.iter_mut().for_each(|set| set.files.sort());
        sets
    }
}
