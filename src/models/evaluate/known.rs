//! Which of the frames that are to be scored a model was trained on.

use anyhow::Result;

use crate::dataset::Table;
use crate::models::labelled::Batch;
use crate::models::trained_audio::{Overlap, identifies_frames, identifying_columns};
use crate::models::{Labelled, Model, TrainingData};
use crate::progress::Progress;
use crate::units::{Frames, Span};

#[derive(Default)]
pub struct Known {
    overlap: Overlap,
    /// Whether these are the very mixtures on whose train split it was trained.
    is_same_mixtures: bool,
    /// Why it may have been trained on more.
    doubt: Option<String>,
}

impl Known {
    pub fn to(model: &Model, data: &Labelled, progress: &dyn Progress) -> Result<Self> {
        let Some(training) = &model.training else { return Ok(Self::default()) };
        let mut known = match (data.table(), &training.mixtures) {
            (Some(table), None) => Self::in_table(training, table, progress)?,
            (None, Some(id)) if data.mixtures_id().as_ref() == Some(id) => {
                Self { is_same_mixtures: true, ..Self::default() }
            }
            _ => Self::doubted(
                "a gust or a talker is not recognised once it is mixed, so keep their sources apart",
            ),
        };
        if training.has_earlier_training {
            known.doubt.get_or_insert_with(|| {
                "it does not record what the model that it started from was trained on".to_owned()
            });
        }
        Ok(known)
    }

    fn doubted(cause: &str) -> Self {
        Self { doubt: Some(cause.to_owned()), ..Self::default() }
    }

    fn in_table(training: &TrainingData, table: &Table, progress: &dyn Progress) -> Result<Self> {
        let columns = identifying_columns().join(", ");
        if !identifies_frames(table) {
            return Ok(Self::doubted(&format!("to tell, the table must keep the columns {columns}")));
        }
        if let Some(audio) = &training.audio {
            return Ok(Self { overlap: Overlap::find(audio, table, progress)?, ..Self::default() });
        }
        let start = |frame: usize| Frames((frame as u64).saturating_mul(table.framing.hop as u64));
        let spans = table.ids().iter().flat_map(|(name, id)| {
            let stretches = training.frames.get(id).into_iter().flatten();
            stretches.map(move |frames| (name, Span::new(frames.start, frames.end).map(start)))
        });
        let doubt = (!table.has_only(|id| training.frames.contains_key(id))).then(|| {
            format!("its file knows sessions only by their ids; train it again, on a table with the columns {columns}")
        });
        Ok(Self { overlap: Overlap::new(table, spans), doubt, is_same_mixtures: false })
    }

    pub fn warning(&self) -> Option<String> {
        self.doubt
            .as_ref()
            .map(|cause| format!("the model may have been trained on some of this audio: {cause}"))
    }

    /// For each row: whether it was trained on.
    pub fn rows(&self, batch: &Batch) -> Result<Vec<bool>> {
        match batch.group() {
            Some(group) => self.overlap.rows(group),
            None => Ok(vec![self.is_same_mixtures && batch.is_training_mixture(); batch.labels.len()]),
        }
    }
}
