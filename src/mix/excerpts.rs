//! Each mixture's speech and wind, cut source by source and kept on disk until they are added.
//!
//! So a compressed file is decoded once for all its excerpts, and the mixtures still come shuffled.

use std::collections::BTreeMap;
use std::f32::consts::FRAC_PI_2;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::folder::names;
use super::plan::Entry;
use super::scan::{mean, remove_offset, tick_time};
use super::settings::Settings;
use super::speech::Speech;
use super::variation::{SPEED_STEPS, Variation};
use super::wind::Recording;
use crate::acoustics::Rows;
use crate::audio::{Format, Take};
use crate::dsp::RateConverter;
use crate::dsp::pipeline::in_order;
use crate::progress::Progress;
use crate::units::{SampleRate, Seconds};

/// So much more is read on either side, for the filters to settle in.
const MARGIN: Seconds = Seconds(0.2);
/// The end of a file that is repeated fades into its start over this long.
const CROSSFADE: Seconds = Seconds(0.1);

/// Samples, with a row for each channel.
pub type Channels = Vec<Vec<f32>>;

pub struct Excerpts<'a> {
    pub scratch: &'a Path,
    pub settings: &'a Settings,
    /// Of the mixtures.
    pub format: Format,
}

/// What an excerpt is cut from.
struct Source<'a> {
    /// So many samples from the one given.
    read: &'a (dyn Fn(i64, usize) -> Result<Channels> + Sync),
    rate: SampleRate,
    repeats_after: Option<Seconds>,
}

impl Excerpts<'_> {
    pub fn frames(&self) -> usize {
        self.format.rate.frames(self.settings.length_s).0 as usize
    }

    pub fn cut_wind(&self, plan: &[Entry], recordings: &[Recording], progress: &dyn Progress) -> Result<()> {
        let place = |entry: &Entry| entry.wind.map(|(recording, stretch)| (recording, stretch.device));
        by_source(plan, place, "cutting the wind", progress, |(recording, device), entries| {
            let device = &recordings[recording].devices[device];
            let sound = device.open(self.scratch)?;
            entries.par_iter().filter_map(|entry| Some((entry, entry.wind?.1))).try_for_each(
                |(entry, stretch)| {
                    let read = |first, count| {
                        Ok(sound
                            .read(first, count, device.places(stretch.mic))?
                            .into_iter()
                            .map(|own| own.wind)
                            .collect())
                    };
                    let source =
                        Source { read: &read, rate: device.rate, repeats_after: device.repeats_after };
                    let mut wind = self.cut(&source, tick_time(stretch.tick), entry, names::WIND)?;
                    // A converter's offset is no wind.
                    wind.iter_mut().for_each(|row| remove_offset(row));
                    self.keep(&wind, entry, names::WIND).inspect(|()| progress.advance(1))
                },
            )
        })
    }

    /// A file keeps its channels if the mixtures have as many. Otherwise their mean is taken.
    pub fn cut_speech(&self, plan: &[Entry], speech: &Speech, progress: &dyn Progress) -> Result<()> {
        by_source(
            plan,
            |entry| entry.speech.map(|own| own.0),
            "cutting the speech",
            progress,
            |file, entries| {
                let file = &speech.files[file];
                let take = Take::open_file(&file.input.path, self.scratch)?;
                let rate = take.format().rate;
                let rows = Rows::new(take, rate);
                let read = |first, count| {
                    let channels = rows.read(first, count)?;
                    Ok(if [1, self.format.channels].contains(&channels.len()) {
                        channels
                    } else {
                        vec![mono(&channels)]
                    })
                };
                let is_repeated =
                    |length: &Seconds| self.settings.repeat && *length < self.settings.taken()[1];
                let source =
                    Source { read: &read, rate, repeats_after: Some(rows.length()).filter(is_repeated) };
                entries.par_iter().filter_map(|entry| Some((entry, entry.speech?.1))).try_for_each(
                    |(entry, start)| {
                        let clean = self.cut(&source, start, entry, names::CLEAN)?;
                        self.keep(&clean, entry, names::CLEAN).inspect(|()| progress.advance(1))
                    },
                )
            },
        )
    }

    /// Gives up one `part` of a mixture.
    pub fn take(&self, entry: &Entry, part: &str) -> Result<Channels> {
        let path = self.path(entry, part);
        let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        fs::remove_file(path)?;
        Ok(bytes.chunks(size_of::<f32>() * self.frames()).map(bytemuck::pod_collect_to_vec).collect())
    }

    fn keep(&self, channels: &Channels, entry: &Entry, part: &str) -> Result<()> {
        let path = self.path(entry, part);
        fs::write(&path, bytemuck::cast_slice(&channels.concat()))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    fn path(&self, entry: &Entry, part: &str) -> PathBuf {
        self.scratch.join(format!("{part}-{}", entry.number))
    }

    fn cut(&self, source: &Source, start: Seconds, entry: &Entry, part: &str) -> Result<Channels> {
        let (rate, chance) = (self.format.rate, entry.chance(self.settings));
        let variation =
            if self.settings.vary { Variation::draw(&chance, part, rate) } else { Variation::NONE };
        let speed = f64::from(variation.speed) / f64::from(SPEED_STEPS);
        let samples = |time: Seconds| (time.0 * source.rate.hz()).round() as i64;
        let first = samples(start) - samples(Seconds(speed * MARGIN.0));
        let count = samples(Seconds(speed * (self.settings.length_s + MARGIN + MARGIN).0)) as usize;
        let channels = match source.repeats_after {
            None => (source.read)(first, count)?,
            Some(length) => {
                let fade = samples(CROSSFADE).min(samples(length) / 4) as usize;
                (source.read)(0, samples(length) as usize)?
                    .iter()
                    .map(|row| repeated(row, fade, first, count))
                    .collect()
            }
        };
        let (from, to) = (SampleRate(source.rate.0 * variation.speed), SampleRate(rate.0 * SPEED_STEPS));
        let convert = |row: Vec<f32>| {
            let mut row = if from == to { row } else { RateConverter::convert(&row, from, to)? };
            variation.colour(&mut row);
            row.drain(..rate.frames(MARGIN).0 as usize);
            row.truncate(self.frames());
            Ok(row)
        };
        channels.into_iter().map(convert).collect()
    }
}

/// Does `work` on the entries of each source that `source_of` names.
fn by_source<'a, K: Copy + Ord + Sync>(
    plan: &'a [Entry<'a>],
    source_of: impl Fn(&Entry) -> Option<K>,
    stage: &str,
    progress: &dyn Progress,
    work: impl Fn(K, &[&'a Entry<'a>]) -> Result<()> + Sync,
) -> Result<()> {
    let mut sources = BTreeMap::<K, Vec<&Entry>>::new();
    for (source, entry) in plan.iter().filter_map(|entry| Some((source_of(entry)?, entry))) {
        sources.entry(source).or_default().push(entry);
    }
    progress.stage(stage);
    progress.begin(sources.values().map(Vec::len).sum::<usize>() as u64);
    let sources = Vec::from_iter(sources);
    in_order(sources.len(), |index| work(sources[index].0, &sources[index].1), Ok)
}

fn mono(channels: &Channels) -> Vec<f32> {
    let mut frame = vec![0.0; channels.len()];
    let mut sample = |index: usize| {
        frame.iter_mut().zip(channels).for_each(|(own, row)| *own = row[index]);
        mean(&frame)
    };
    (0..channels[0].len()).map(&mut sample).collect()
}

/// `count` samples from `first` of the endless repetition of `row`, whose ends overlap by `fade` at equal power.
fn repeated(row: &[f32], fade: usize, first: i64, count: usize) -> Vec<f32> {
    let period = row.len() - fade;
    let sample = |place: i64| {
        let at = place.rem_euclid(period as i64) as usize;
        if at >= fade {
            return row[at];
        }
        let (rising, falling) = (FRAC_PI_2 * at as f32 / fade as f32).sin_cos();
        rising * row[at] + falling * row[period + at]
    };
    (first..).take(count).map(sample).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_file_has_no_jump_where_it_starts_again() {
        let ramp: Vec<f32> = (0..1000).map(|index| index as f32).collect();
        let endless = repeated(&ramp, 100, -300, 3000);
        assert!(endless.windows(2).all(|pair| (pair[1] - pair[0]).abs() < 20.0));
        assert_eq!(endless[800], 500.0);
    }
}
