//! Knowing again, in any table, the audio that a model was trained on.
//!
//! Names, ids and Parquet metadata change when recordings are imported again or a table is saved by
//! another tool, but what was measured of a frame does not. So a model keeps fingerprints of some of
//! its frames. Where they turn up in a table, they show how that session lies against its own.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use super::labelled::RowPlaces;
use crate::dataset::features::{Feature, RATE};
use crate::dataset::{RowGroup, Selection, Table};
use crate::progress::Progress;
use crate::units::{Frames, Span};

/// These depend on one microphone's frame alone, and not on the hop, the pairs or the labels.
const FINGERPRINTED: [Feature; 3] = [Feature::Zcr, Feature::Rms, Feature::Ssc];
/// Processors round differently, so the last bits of a feature are no part of its fingerprint.
const IGNORED_BITS: u32 = 7;
/// For each session. A table that kept only 2 % of its trained-on rows is missed once in 2,000 times.
const FINGERPRINTS_KEPT: usize = 512;
/// Among millions of rows one may match by chance, but not two at the right distance.
const PROOF: usize = 2;
/// Shorter gaps between trained-on frames, such as bursts, are not worth listing. No other split
/// fits in one, since it has a guard of this length on either side.
const BRIDGED: Frames = Frames(2 * RATE.0 as u64);

/// What a model was trained on in one session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrainedAudio {
    /// The session's id, if the table gave it.
    id: Option<String>,
    /// In order and apart.
    samples: Vec<Span<Frames>>,
    /// The lowest fingerprints, which are a fair sample in whatever order the rows came, each with
    /// its frame's first sample.
    fingerprints: BTreeMap<u64, Frames>,
}

impl TrainedAudio {
    /// Of each session in the train split; none if the table lacks the columns that identify a frame.
    pub(super) fn of(table: &Table, progress: &dyn Progress) -> Result<Option<Vec<Self>>> {
        if !identifies_frames(table) {
            return Ok(None);
        }
        let length = Frames(table.framing.frame as u64);
        let read = |group: &RowGroup| {
            let labels = group.labels(Selection::Train)?;
            if labels.iter().all(|label| label.is_nan()) {
                return Ok(Vec::new());
            }
            let (places, fingerprints) = (RowPlaces::read(group)?, fingerprints(group)?);
            let mut parts = vec![Self::default(); places.names.len()];
            for row in (0..labels.len()).filter(|&row| !labels[row].is_nan()) {
                let (part, start) = (&mut parts[places.recordings[row]], places.starts[row]);
                part.cover(Span::new(start, Frames(start.0.saturating_add(length.0))));
                part.remember(fingerprints[row], start);
            }
            Ok(places.names.into_iter().zip(parts).filter(|(_, part)| !part.samples.is_empty()).collect())
        };
        let mut sessions = BTreeMap::<String, Self>::new();
        table.scan(progress, read, |parts| {
            parts.into_iter().for_each(|(name, part)| sessions.entry(name).or_default().merge(part));
            Ok(())
        })?;
        let named = |(name, audio): (String, Self)| Self { id: table.ids().get(&name).cloned(), ..audio };
        Ok(Some(sessions.into_iter().map(named).collect()))
    }

    /// Leaves `samples` out of order if `span` is, until the next [`Self::merge`].
    fn cover(&mut self, span: Span<Frames>) {
        match self.samples.last_mut() {
            Some(last) if (last.start.0..=last.end.0.saturating_add(BRIDGED.0)).contains(&span.start.0) => {
                last.end = last.end.max(span.end);
            }
            _ => self.samples.push(span),
        }
    }

    fn remember(&mut self, fingerprint: u64, start: Frames) {
        let is_full = self.fingerprints.len() >= FINGERPRINTS_KEPT;
        if is_full && self.fingerprints.last_key_value().is_some_and(|(&highest, _)| highest < fingerprint) {
            return;
        }
        self.fingerprints.entry(fingerprint).or_insert(start);
        if self.fingerprints.len() > FINGERPRINTS_KEPT {
            self.fingerprints.pop_last();
        }
    }

    fn merge(&mut self, other: Self) {
        let spans = Span::union(std::mem::take(&mut self.samples).into_iter().chain(other.samples));
        spans.into_iter().for_each(|span| self.cover(span));
        other.fingerprints.into_iter().for_each(|(fingerprint, start)| self.remember(fingerprint, start));
    }
}

/// The samples of a table's sessions that a model was trained on.
#[derive(Default)]
pub(super) struct Overlap {
    /// By the session's name, in order and apart.
    samples: BTreeMap<String, Vec<Span<Frames>>>,
    frame: u64,
}

impl Overlap {
    /// From stretches of samples, each with the name of its session in `table`.
    pub fn new<'a>(table: &Table, spans: impl Iterator<Item = (&'a String, Span<Frames>)>) -> Self {
        let mut samples = BTreeMap::<String, Vec<_>>::new();
        spans.for_each(|(name, span)| samples.entry(name.clone()).or_default().push(span));
        samples.values_mut().for_each(|spans| *spans = Span::union(spans.drain(..)));
        Self { samples, frame: table.framing.frame as u64 }
    }

    /// Seeks `trained` in all rows of `table`, which must identify its frames.
    pub fn find(trained: &[TrainedAudio], table: &Table, progress: &dyn Progress) -> Result<Self> {
        let mut sought: Vec<(u64, usize, Frames)> = (trained.iter().enumerate())
            .flat_map(|(own, audio)| {
                audio.fingerprints.iter().map(move |(&print, &start)| (print, own, start))
            })
            .collect();
        sought.sort_unstable();
        let highest = sought.last().map_or(0, |last| last.0);
        let read = |group: &RowGroup| {
            let (places, mut hits) = (RowPlaces::read(group)?, Vec::new());
            for (row, print) in fingerprints(group)?.into_iter().enumerate().filter(|row| row.1 <= highest) {
                let alike = sought[sought.partition_point(|other| other.0 < print)..].iter();
                for &(_, own, start) in alike.take_while(|other| other.0 == print) {
                    let shift = places.starts[row].0.wrapping_sub(start.0).cast_signed();
                    hits.push(((places.names[places.recordings[row]].clone(), own, shift), print));
                }
            }
            Ok(hits)
        };
        let mut votes = BTreeMap::<(String, usize, i64), BTreeSet<u64>>::new();
        table.scan(progress, read, |hits| {
            for (placing, print) in hits {
                votes.entry(placing).or_default().insert(print);
            }
            Ok(())
        })?;
        let proven = votes.iter().filter(|(_, prints)| prints.len() >= PROOF);
        let by_sound = proven.map(|((name, own, shift), _)| (name, &trained[*own], *shift));
        // Another exposed prototype of the same session has other frames, but of the same gusts.
        let by_id = table.ids().iter().filter_map(|(name, id)| {
            Some((name, trained.iter().find(|audio| audio.id.as_ref() == Some(id))?, 0))
        });
        let spans = by_sound.chain(by_id).flat_map(|(name, audio, shift)| {
            let moved = move |sample: Frames| Frames(sample.0.saturating_add_signed(shift));
            audio.samples.iter().map(move |span| (name, span.map(moved)))
        });
        Ok(Self::new(table, spans))
    }

    /// For each row: whether its frame holds any of these samples.
    pub fn rows(&self, group: &RowGroup) -> Result<Vec<bool>> {
        if self.samples.is_empty() {
            return Ok(vec![false; group.rows()]);
        }
        let places = RowPlaces::read(group)?;
        let spans: Vec<&[Span<Frames>]> =
            places.names.iter().map(|name| self.samples.get(name).map_or(&[][..], Vec::as_slice)).collect();
        let is_inside = |(&session, &start): (&usize, &Frames)| {
            let next = spans[session].partition_point(|span| span.end <= start);
            spans[session].get(next).is_some_and(|span| span.start.0 < start.0.saturating_add(self.frame))
        };
        Ok(places.recordings.iter().zip(&places.starts).map(is_inside).collect())
    }
}

/// The columns that say which audio a row is of.
pub(super) fn identifying_columns() -> Vec<String> {
    ["session", "start_sample"].map(String::from).into_iter().chain(FINGERPRINTED.map(String::from)).collect()
}

pub(super) fn identifies_frames(table: &Table) -> bool {
    identifying_columns().iter().all(|column| table.has(column))
}

fn fingerprints(group: &RowGroup) -> Result<Vec<u64>> {
    let [first, second, third] = FINGERPRINTED.map(|feature| group.numbers(&feature.to_string()));
    let rows = first?.into_iter().zip(second?).zip(third?);
    Ok(rows.map(|((first, second), third)| fingerprint([first, second, third])).collect())
}

/// Stored models hold these, so the recipe must never change.
fn fingerprint(features: [f32; 3]) -> u64 {
    let bytes = features.map(|value| (value.to_bits() >> IGNORED_BITS).to_le_bytes());
    XxHash3_128::oneshot(bytes.as_flattened()) as u64
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::SeedableRng;
    use rand::seq::SliceRandom;

    #[test]
    fn a_fingerprint_bears_rounding_but_not_another_sound() {
        let own = fingerprint([0.125, 0.01, 440.3]);
        assert_eq!(own, fingerprint([0.125, 0.01f32.next_up(), 440.3f32.next_down()]));
        assert_ne!(own, fingerprint([0.125, 0.010_001, 440.3]));
    }

    #[test]
    fn what_is_kept_does_not_depend_on_the_order_of_the_rows() {
        let gathered = |frames: &[u64]| {
            let mut all = TrainedAudio::default();
            for group in frames.chunks(300) {
                let mut part = TrainedAudio::default();
                for &frame in group {
                    part.cover(Span::new(frame * 512, frame * 512 + 2048).map(Frames));
                    part.remember(fingerprint([0.1, 0.2, frame as f32]), Frames(frame * 512));
                }
                all.merge(part);
            }
            all
        };
        let mut frames: Vec<u64> = (0..1000).chain(1100..2000).chain(2400..3000).collect();
        let in_order = gathered(&frames);
        assert_eq!(
            in_order.samples,
            [(0, 1_025_536), (1_228_800, 1_537_536)].map(|(a, b)| Span::new(a, b).map(Frames))
        );
        assert_eq!(in_order.fingerprints.len(), FINGERPRINTS_KEPT);
        frames.shuffle(&mut rand_chacha::ChaCha8Rng::seed_from_u64(1));
        assert_eq!(gathered(&frames), in_order);
    }
}
