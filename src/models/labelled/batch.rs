//! Some thousands of labelled rows, whose features are read from a table or measured from the sound.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, ensure};

use super::Labelled;
use crate::audio::Take;
use crate::dataset::features::{Extractor, Feature, STRETCH_FRAMES, Wanted};
use crate::dataset::{RowGroup, Selection, Split};
use crate::mix::{Mixture, Mixtures};
use crate::models::Model;
use crate::store::{portable_name, printable};
use crate::units::Frames;

/// A frame whose level differs from the table's by more than this share is of other sound.
const SAME_LEVEL: f32 = 1e-3;

/// One row group of a table, or one mixture.
pub struct Batch<'a> {
    data: &'a Labelled,
    origin: Origin<'a>,
    /// 0 or 1, with NaN for rows that are not wanted. Nothing is measured for those.
    pub labels: Vec<f32>,
}

enum Origin<'a> {
    Rows(&'a RowGroup<'a>),
    Mixture(&'a Mixtures, Split, &'a Mixture),
}

/// Which recording each row is of, and where in it.
pub struct RowPlaces {
    pub names: Vec<String>,
    /// Each row's recording, by its place in `names`.
    pub recordings: Vec<usize>,
    pub starts: Vec<Frames>,
}

/// A wanted row, with its frame counted from the start of a stretch.
struct Sought {
    row: usize,
    frame: usize,
    mic: usize,
}

impl RowPlaces {
    pub fn read(group: &RowGroup) -> Result<Self> {
        // The first is for rows without a name.
        let mut names = vec![Vec::new()];
        let recordings = group.texts("session", 0, |name| {
            names.iter().rposition(|known| known == name).unwrap_or_else(|| {
                names.push(name.to_vec());
                names.len() - 1
            })
        })?;
        Ok(Self {
            names: names.iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect(),
            recordings,
            starts: group
                .exact_numbers("start_sample")?
                .into_iter()
                .map(|start| Frames(start as u64))
                .collect(),
        })
    }
}

impl<'a> Batch<'a> {
    pub(super) fn of_rows(
        data: &'a Labelled,
        group: &'a RowGroup<'a>,
        selection: Selection,
    ) -> Result<Option<Self>> {
        let labels = group.labels(selection)?;
        Ok(labels.iter().any(|label| label.is_finite()).then_some(Self {
            data,
            origin: Origin::Rows(group),
            labels,
        }))
    }

    pub(super) fn of_mixture(
        data: &'a Labelled,
        folder: &'a Mixtures,
        split: Split,
        mixture: &'a Mixture,
    ) -> Self {
        let labels = mixture.labels.iter().map(|&windy| f32::from(windy)).collect();
        Self { data, origin: Origin::Mixture(folder, split, mixture), labels }
    }

    /// The table's rows, if that is what it is.
    pub fn group(&self) -> Option<&RowGroup<'a>> {
        if let Origin::Rows(group) = self.origin { Some(group) } else { None }
    }

    /// Whether it is a mixture of the train split.
    pub fn is_training_mixture(&self) -> bool {
        matches!(self.origin, Origin::Mixture(_, Split::Train, _))
    }

    /// A recording's name is its session's, or a mixture's path within the folder.
    pub fn places(&self) -> Result<RowPlaces> {
        let (folder, noisy) = match self.origin {
            Origin::Rows(group) => return RowPlaces::read(group),
            Origin::Mixture(folder, _, mixture) => (folder, &mixture.noisy),
        };
        Ok(RowPlaces {
            names: vec![portable_name(noisy.strip_prefix(&folder.folder).unwrap_or(noisy))],
            recordings: vec![0; self.labels.len()],
            starts: (0..self.labels.len()).map(|row| folder.framing.start(row / folder.channels)).collect(),
        })
    }

    /// Each row's `mic`, `wind_speed_mps` or `snr_db`, with NaN where it is not known.
    pub fn condition(&self, name: &str) -> Result<Vec<f32>> {
        let rows = self.labels.len();
        let all = |value: Option<f64>| vec![value.unwrap_or(f64::NAN) as f32; rows];
        Ok(match (&self.origin, name) {
            (Origin::Rows(group), _) if group.has(name) => group.numbers(name)?,
            (Origin::Mixture(folder, ..), "mic") => {
                (0..rows).map(|row| (row % folder.channels + 1) as f32).collect()
            }
            (Origin::Mixture(.., own), "wind_speed_mps") => all(own.wind_speed_mps.map(|speed| speed.0)),
            (Origin::Mixture(.., own), "snr_db") => {
                all(Some(own.snr_db.map_or(f64::INFINITY, |ratio| ratio.0)))
            }
            _ => all(None),
        })
    }

    /// Wants only one frame in so many.
    pub fn thin(&mut self, thinning: usize) -> Result<()> {
        let frames: Vec<usize> = match self.origin {
            _ if thinning == 1 => return Ok(()),
            Origin::Rows(group) => group
                .exact_numbers("start_sample")?
                .into_iter()
                .map(|start| start as usize / self.data.framing.hop)
                .collect(),
            Origin::Mixture(folder, ..) => (0..self.labels.len()).map(|row| row / folder.channels).collect(),
        };
        for (label, frame) in self.labels.iter_mut().zip(frames) {
            *label = if frame.is_multiple_of(thinning) { *label } else { f32::NAN };
        }
        Ok(())
    }

    /// A column for each feature.
    pub fn columns(&self, features: &[Feature]) -> Result<Vec<Vec<f32>>> {
        if let Some(group) = self.group().filter(|_| !features.iter().any(|feature| feature.is_context())) {
            return features.iter().map(|feature| group.numbers(&feature.to_string())).collect();
        }
        let mut all = vec![vec![f32::NAN; self.labels.len()]; features.len()];
        self.visit_sound(features, |extractor, frames, sought| {
            extractor.by_mic(frames, features, |mic, columns| {
                let own: Vec<&Sought> = sought.iter().filter(|own| own.mic == mic).collect();
                for (all, column) in all.iter_mut().zip(columns) {
                    own.iter().for_each(|own| all[own.row] = column[own.frame]);
                }
            })
        })?;
        Ok(all)
    }

    /// The log-odds that `model` gives each wanted row; NaN where it cannot judge.
    pub fn log_odds(&self, model: &Model) -> Result<Vec<f32>> {
        if self.group().is_some() && !model.needs_sound() {
            return Ok(model.log_odds(&self.columns(&model.features)?));
        }
        let mut odds = vec![f32::NAN; self.labels.len()];
        self.visit_sound(&model.features, |extractor, frames, sought| {
            let judged = model.judge(extractor, frames)?;
            sought.iter().for_each(|own| odds[own.row] = judged.odds[own.frame * extractor.mics() + own.mic]);
            Ok(())
        })?;
        Ok(odds)
    }

    /// Hands `visit` each stretch of sound in which there are wanted rows that can have the `features`.
    fn visit_sound(
        &self,
        features: &[Feature],
        mut visit: impl FnMut(&Extractor, Range<usize>, &[Sought]) -> Result<()>,
    ) -> Result<()> {
        let (places, mics) = (self.places()?, self.condition("mic")?);
        // A table knows of dead partners, which the sound alone does not show.
        let paired = (self.group())
            .filter(|group| group.has("msc") && features.iter().any(|feature| feature.needs_partner()))
            .map(|group| group.numbers("msc"))
            .transpose()?;
        let is_wanted = |&row: &usize| {
            self.labels[row].is_finite() && paired.as_ref().is_none_or(|msc| msc[row].is_finite())
        };
        let mut recordings = BTreeMap::<usize, Vec<Sought>>::new();
        for row in (0..self.labels.len()).filter(is_wanted) {
            ensure!(mics[row] >= 1.0, "context features need the column `mic`, which counts from 1");
            let (frame, mic) =
                (places.starts[row].0 as usize / self.data.framing.hop, mics[row] as usize - 1);
            recordings.entry(places.recordings[row]).or_default().push(Sought { row, frame, mic });
        }
        for (recording, mut sought) in recordings {
            sought.sort_by_key(|own| own.frame);
            let (extractor, mut rest) = (self.sound(&places.names[recording], &sought)?, &mut sought[..]);
            while let Some(first) = rest.first().map(|own| own.frame) {
                let near;
                (near, rest) =
                    rest.split_at_mut(rest.partition_point(|own| own.frame < first + STRETCH_FRAMES));
                near.iter_mut().for_each(|own| own.frame -= first);
                visit(&extractor, first..first + near[near.len() - 1].frame + 1, near)?;
            }
        }
        Ok(())
    }

    /// Refuses sound that is no longer what the `sought` rows were labelled by.
    fn sound(&self, recording: &str, sought: &[Sought]) -> Result<Extractor> {
        let group = match self.origin {
            Origin::Rows(group) => group,
            Origin::Mixture(folder, _, Mixture { noisy, labels, .. }) => {
                let take = Take::open_file(noisy, &std::env::temp_dir())?;
                let channels = take.format().channels;
                let extractor = Extractor::new(take, folder.channels, &folder.pairs, folder.framing);
                ensure!(
                    channels == folder.channels && extractor.frames() * channels == labels.len(),
                    "{} is not as long as its labels; copy it again, or make the mixtures again",
                    noisy.display()
                );
                return Ok(extractor);
            }
        };
        let extractor = self.data.sessions()?.sound(recording, self.data.framing)?;
        let mut is_same =
            sought.iter().all(|own| own.frame < extractor.frames() && own.mic < extractor.mics());
        if is_same && group.has("rms") {
            let stored = group.numbers("rms")?;
            for own in [&sought[0], &sought[sought.len() - 1]] {
                let rms =
                    extractor.measure(own.frame..own.frame + 1, 0, Wanted::Features)?.feature(Feature::Rms);
                is_same &= (rms[own.mic] - stored[own.row]).abs() <= SAME_LEVEL * stored[own.row];
            }
        }
        ensure!(
            is_same,
            "the aligned sound of session {} is no longer what the table describes; make the dataset again",
            printable(recording)
        );
        Ok(extractor)
    }
}
