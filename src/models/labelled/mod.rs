//! Labelled frames to train on or to score against: a dataset's table, or a folder of mixtures.

mod batch;
mod sessions;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Result, anyhow, ensure};
use twox_hash::XxHash3_128;

pub(super) use batch::{Batch, RowPlaces};
use sessions::Sessions;

use crate::dataset::features::Framing;
use crate::dataset::{LabelRule, Selection, Split, Table};
use crate::dsp::pipeline::in_order;
use crate::mix::{Mixture, Mixtures};
use crate::progress::Progress;

/// What `train` and `evaluate` are given.
pub struct Labelled {
    path: PathBuf,
    store: Store,
    /// Sought only if a feature must be measured from their sound. The error says why they are not there.
    sessions: OnceLock<Result<Sessions, String>>,
    pub(super) framing: Framing,
    pub(super) labels: LabelRule,
    pub(super) simulated: Option<bool>,
}

enum Store {
    Table(Table),
    Mixtures(Mixtures, Vec<(Split, Mixture)>),
}

impl Labelled {
    /// Opens a folder that `mix` made, or else a dataset.
    pub fn open(path: &Path) -> Result<Self> {
        let (framing, labels, simulated, store) = if Mixtures::is_in(path) {
            let (folder, mut all) = (Mixtures::open(path)?, Vec::new());
            for split in Split::ALL {
                all.extend(folder.rows(split)?.into_iter().map(|mixture| (split, mixture)));
            }
            (folder.framing, folder.rule, Some(folder.simulated), Store::Mixtures(folder, all))
        } else {
            let table = Table::open(path)?;
            (table.framing, table.labels, table.simulated, Store::Table(table))
        };
        Ok(Self { path: path.to_owned(), store, sessions: OnceLock::new(), framing, labels, simulated })
    }

    pub(super) fn table(&self) -> Option<&Table> {
        if let Store::Table(table) = &self.store { Some(table) } else { None }
    }

    /// What tells one folder of mixtures from another, wherever it lies; none for a table.
    pub(super) fn mixtures_id(&self) -> Option<String> {
        let Store::Mixtures(_, all) = &self.store else { return None };
        let mut hasher = XxHash3_128::new();
        for (split, mixture) in all {
            hasher.write(split.name().as_bytes());
            hasher.write(mixture.speech_file.as_bytes());
            hasher.write(&Vec::from_iter(mixture.labels.iter().map(|&windy| u8::from(windy))));
        }
        Some(format!("{:032x}", hasher.finish_128()))
    }

    /// At least as many rows as the train split has.
    pub(super) fn training_rows(&self) -> u64 {
        match &self.store {
            Store::Table(table) => table.rows,
            Store::Mixtures(_, all) => {
                all.iter().filter(|own| own.0 == Split::Train).map(|own| own.1.labels.len() as u64).sum()
            }
        }
    }

    /// Whether it is known that no microphone has a partner.
    pub(super) fn is_mono(&self) -> bool {
        matches!(&self.store, Store::Mixtures(folder, _) if folder.pairs.is_empty())
    }

    /// Says why, if the context features cannot be measured.
    pub(super) fn check_sound(&self) -> Result<()> {
        ensure!(
            self.framing == Framing::default(),
            "context features need `{}`, but the dataset was made with `{}`",
            Framing::default(),
            self.framing
        );
        self.table().map_or(Ok(()), |_| self.sessions().map(drop))
    }

    fn sessions(&self) -> Result<&Sessions> {
        let found =
            self.sessions.get_or_init(|| Sessions::find(&self.path).map_err(|error| format!("{error:#}")));
        found
            .as_ref()
            .map_err(|cause| anyhow!("context features are measured from the sessions' sound, but {cause}"))
    }

    /// Runs `work` on all processors, on every batch that has a row in `selection`, and hands the
    /// results to `take` in order.
    pub(super) fn scan<T: Send>(
        &self,
        selection: Selection,
        progress: &dyn Progress,
        work: impl Fn(Batch) -> Result<T> + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        match &self.store {
            Store::Table(table) => table.scan(
                progress,
                |group| Batch::of_rows(self, group, selection)?.map(&work).transpose(),
                |result| result.map_or(Ok(()), &mut take),
            ),
            Store::Mixtures(folder, all) => {
                let is_chosen = |own: &&(Split, _)| selection.split().is_none_or(|name| name == own.0.name());
                let chosen: Vec<_> = all.iter().filter(is_chosen).collect();
                progress.begin(chosen.len() as u64);
                let read =
                    |index: usize| work(Batch::of_mixture(self, folder, chosen[index].0, &chosen[index].1));
                in_order(chosen.len(), read, |result| {
                    progress.advance(1);
                    take(result)
                })
            }
        }
    }
}
