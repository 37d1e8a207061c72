//! A CSV file of the probabilities that some other detector gave.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};

use crate::dataset::features::{Framing, RATE};
use crate::dsp::median;
use crate::models::Probability;
use crate::models::labelled::Batch;
use crate::store::{printable, text};
use crate::units::Mic;

const SEPARATORS: [u8; 3] = *b",;\t";
const EXPECTED: &str =
    "a line at its top must name the columns probability, and time_s, start_sample, or start_s and end_s";
/// So many lines, such as a title, may stand above the header.
const MOST_LINES_ABOVE: usize = 20;
/// Times are often saved to the millisecond.
const SLACK_S: f64 = 1e-3;
/// Single precision can take a probability a little past 1.
const ROUNDING: f64 = 1e-6;

/// What one row says of the time about `centre_s`.
#[derive(Clone, Copy, Debug)]
struct Word {
    centre_s: f64,
    /// To either side. NaN until the distance between rows is known.
    reach_s: f64,
    odds: f32,
}

/// The rows of each recording's microphones, in order of time.
pub struct Listed {
    path: PathBuf,
    recordings: BTreeMap<String, BTreeMap<Mic, Vec<Word>>>,
    /// The recordings that have a folder or a file of some name in their paths.
    by_part: BTreeMap<String, Vec<String>>,
    /// For a file that names no recording: the one that it is taken to be of.
    only: Option<OnceLock<String>>,
}

/// The places of the columns.
struct Layout {
    probability: usize,
    time: Time,
    recording: Option<usize>,
    mic: Option<usize>,
}

enum Time {
    Span(usize, usize),
    Sample(usize),
    Centre(usize),
}

impl Layout {
    fn of(header: &StringRecord) -> Option<Self> {
        let place = |name: &str| header.iter().position(|own| own.eq_ignore_ascii_case(name));
        let span = place("start_s").zip(place("end_s")).map(|(start, end)| Time::Span(start, end));
        Some(Self {
            probability: place("probability")?,
            // Another program may count samples at the file's own rate.
            time: span.or(place("time_s").map(Time::Centre)).or(place("start_sample").map(Time::Sample))?,
            recording: ["file", "noisy_file_name", "session"].into_iter().find_map(place),
            mic: place("mic"),
        })
    }

    /// None where the detector gave no probability.
    fn word(&self, row: &StringRecord, framing: Framing) -> Result<Option<Word>> {
        let number = |place: usize, name: &str| {
            let number = row[place].replace(',', ".").parse().ok().filter(|own: &f64| own.is_finite());
            number.with_context(|| format!("{name} is {:?}; give a number", &row[place]))
        };
        if ["", "nan", "na", "null"].iter().any(|none| row[self.probability].eq_ignore_ascii_case(none)) {
            return Ok(None);
        }
        let chance = number(self.probability, "probability")?;
        ensure!((chance - 0.5).abs() < 0.5 + ROUNDING, "probability is {chance}; give a number from 0 to 1");
        let chance = chance.clamp(0.0, 1.0);
        let (centre_s, reach_s) = match self.time {
            Time::Span(start, end) => {
                let (start, end) = (number(start, "start_s")?, number(end, "end_s")?);
                ensure!(end > start, "end_s is {end}, which is not after start_s");
                (start.midpoint(end), (end - start) / 2.0)
            }
            Time::Sample(place) => {
                let sample = row[place].trim_end_matches(".0").parse::<u64>().ok();
                let sample = sample
                    .with_context(|| format!("start_sample is {:?}; give plain digits", &row[place]))?;
                (sample as f64 / RATE.hz() + framing.centre(0).0, f64::NAN)
            }
            Time::Centre(place) => (number(place, "time_s")?, f64::NAN),
        };
        Ok(Some(Word { centre_s, reach_s, odds: Probability(chance).log_odds() }))
    }

    fn mic(&self, row: &StringRecord) -> Result<Mic> {
        let Some(place) = self.mic else { return Ok(Mic::from_index(0)) };
        let mic = row[place].trim_end_matches(".0").parse().ok();
        mic.with_context(|| format!("mic is {:?}; give a number that counts from 1", &row[place]))
    }
}

impl Listed {
    /// A `start_sample` is that of a frame of this `framing`.
    pub fn read(path: &Path, framing: Framing) -> Result<Self> {
        Self::parse(&text::read(path)?, path, framing)
            .with_context(|| format!("cannot score {}", path.display()))
    }

    fn parse(text: &str, path: &Path, framing: Framing) -> Result<Self> {
        let open = |separator| {
            let mut reader = ReaderBuilder::new()
                .delimiter(separator)
                .trim(Trim::All)
                .flexible(true)
                .has_headers(false)
                .from_reader(text.as_bytes());
            let (layout, width) = (reader.records().take(MOST_LINES_ABOVE + 1).flatten())
                .find_map(|line| Some((Layout::of(&line)?, line.len())))?;
            Some((layout, width, reader))
        };
        let (layout, width, mut reader) = SEPARATORS.into_iter().find_map(open).context(EXPECTED)?;
        let (mut recordings, mut row) =
            (BTreeMap::<String, BTreeMap<Mic, Vec<Word>>>::new(), StringRecord::new());
        while reader.read_record(&mut row)? {
            let mut take = || {
                ensure!(row.len() == width, "it has {} cells under a header of {width}", row.len());
                let Some(word) = layout.word(&row, framing)? else { return Ok(()) };
                let name = layout.recording.map_or("", |place| row[place].trim_start_matches('\''));
                recordings
                    .entry(name.to_owned())
                    .or_default()
                    .entry(layout.mic(&row)?)
                    .or_default()
                    .push(word);
                Ok(())
            };
            if row.iter().any(|cell| !cell.is_empty()) {
                take().with_context(|| format!("line {}", row.position().map_or(0, csv::Position::line)))?;
            }
        }
        ensure!(!recordings.is_empty(), "it has no probabilities");
        let mut by_part = BTreeMap::<String, Vec<String>>::new();
        for (name, mics) in &mut recordings {
            mics.values_mut().try_for_each(|words| put_in_order(words, framing))?;
            let stem = parts(name).last().and_then(|file| file.rsplit_once('.')).map(|(stem, _)| stem);
            for part in parts(name).into_iter().chain(stem) {
                by_part.entry(part.to_owned()).or_default().push(name.clone());
            }
        }
        by_part.values_mut().for_each(Vec::dedup);
        Ok(Self {
            path: path.to_owned(),
            recordings,
            by_part,
            only: layout.recording.is_none().then(OnceLock::new),
        })
    }

    /// For each wanted row of `batch`; NaN where the file says nothing.
    pub(super) fn log_odds(&self, batch: &Batch, framing: Framing) -> Result<Vec<f32>> {
        let (places, mics) = (batch.places()?, batch.condition("mic")?);
        let (mut odds, mut found) = (vec![f32::NAN; mics.len()], vec![None; places.names.len()]);
        for row in (0..odds.len()).filter(|&row| batch.labels[row].is_finite()) {
            let recording = places.recordings[row];
            if found[recording].is_none() {
                found[recording] =
                    Some(self.name_of(&places.names[recording])?.map(|name| &self.recordings[name]));
            }
            let mic = Mic::from_index((mics[row] as u16).saturating_sub(1).min(u16::MAX - 1).into());
            if let Some(words) = found[recording].flatten().and_then(|mics| mics.get(&mic)) {
                odds[row] = odds_at(words, (RATE.seconds(places.starts[row]) + framing.centre(0)).0);
            }
        }
        Ok(odds)
    }

    /// What the file calls a session or a mixture: the same, a path through it, or the end of its path.
    fn name_of(&self, recording: &str) -> Result<Option<&str>> {
        let path = self.path.display();
        if let Some(only) = &self.only {
            ensure!(
                only.get_or_init(|| recording.to_owned()) == recording,
                "{path} does not say which recording each row is of; add a column `session` or `file`"
            );
            return Ok(Some(""));
        }
        if let Some((name, _)) = self.recordings.get_key_value(recording) {
            return Ok(Some(name));
        }
        // A mixture may have been converted to another format for the other program.
        let own = if parts(recording).len() > 1 { bare_parts(recording) } else { parts(recording) };
        let fits = |name: &&String| {
            let other = bare_parts(name);
            own.len() == 1 || other.ends_with(&own) || own.ends_with(&other)
        };
        match own
            .last()
            .and_then(|last| self.by_part.get(*last))
            .into_iter()
            .flatten()
            .filter(fits)
            .collect::<Vec<_>>()[..]
        {
            [] => Ok(None),
            [name] => Ok(Some(name)),
            [first, second, ..] => bail!(
                "in {path}, both {} and {} could be {}; keep the rows of one",
                printable(first),
                printable(second),
                printable(recording)
            ),
        }
    }
}

fn parts(path: &str) -> Vec<&str> {
    path.split(['/', '\\']).filter(|part| !["", "."].contains(part)).collect()
}

/// The same without the file's extension.
fn bare_parts(path: &str) -> Vec<&str> {
    let mut parts = parts(path);
    if let Some(file) = parts.last_mut() {
        *file = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    }
    parts
}

/// A row without an end stands for the time up to halfway to where the next usually is.
fn put_in_order(words: &mut [Word], framing: Framing) -> Result<()> {
    words.sort_by(|a, b| a.centre_s.total_cmp(&b.centre_s));
    if let Some(pair) = words.windows(2).find(|pair| pair[0].centre_s == pair[1].centre_s) {
        bail!(
            "two rows are for the time {:.3} s; tell them apart with a column `mic`, `session` or `file`",
            pair[0].centre_s
        );
    }
    let step = median(words.windows(2).map(|pair| pair[1].centre_s - pair[0].centre_s))
        .unwrap_or(framing.duration(1).0);
    words.iter_mut().filter(|word| word.reach_s.is_nan()).for_each(|word| word.reach_s = step / 2.0);
    Ok(())
}

fn odds_at(words: &[Word], time_s: f64) -> f32 {
    let next = words.partition_point(|word| word.centre_s < time_s);
    // How far outside a row's time it lies; negative within it.
    let outside = |word: &Word| (word.centre_s - time_s).abs() - word.reach_s;
    let nearest = words[next.saturating_sub(1)..words.len().min(next + 1)]
        .iter()
        .min_by(|a, b| outside(a).total_cmp(&outside(b)));
    nearest.filter(|word| outside(word) <= SLACK_S).map_or(f32::NAN, |word| word.odds)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn parse(text: &str) -> Result<Listed, String> {
        Listed::parse(text, "p.csv".as_ref(), Framing::default()).map_err(|error| format!("{error:#}"))
    }

    #[test]
    fn each_way_of_giving_times_covers_its_own_frames_and_no_others() {
        for text in [
            "time_s,probability\n0.5,0.9\n1.5,0.5\n2.5,\n3.5,0\n4.5,0\n",
            "Their scores;;\r\n;;\r\nStart_s;End_s;Probability\r\n1;2;0,5\r\n0;1;0,9\r\n;;\r\n3;5;0\r\n",
            "probability\tstart_sample\n0.9\t22976\n.5\t70976\nNaN\t118976\n0\t166976\n0\t214976.0\n",
        ] {
            let listed = parse(text).unwrap();
            let odds = [0.02, 0.99, 1.01, 2.5, 4.9, 5.1]
                .map(|time| odds_at(&listed.recordings[""][&Mic::from_index(0)], time));
            assert_eq!(format!("{odds:.1?}"), "[2.2, 2.2, 0.0, NaN, -inf, NaN]", "{text}");
        }
    }

    #[test]
    fn a_recording_is_known_by_its_name_or_its_path_but_never_guessed() {
        let names = [
            "trips/roof/aligned/exposed.wav",
            "yard.wav",
            "out\\test\\noisy\\1.wav",
            "noisy/2.flac",
            "pier/a.wav",
            "pier/b.wav",
        ];
        let listed = parse(&format!("file,time_s,probability\n{},0,1", names.join(",0,1\n"))).unwrap();
        for (recording, name) in
            ["roof", "yard", "test/noisy/1.wav", "test/noisy/2.wav"].into_iter().zip(names)
        {
            assert_eq!(listed.name_of(recording).unwrap(), Some(name));
        }
        assert_eq!(listed.name_of("train/noisy/1.wav").unwrap(), None);
        assert!(listed.name_of("pier").is_err());
        let nameless = parse("time_s,probability\n0,1").unwrap();
        assert!(nameless.name_of("roof").is_ok() && nameless.name_of("yard").is_err());
    }

    #[test]
    fn a_wrong_file_is_refused_with_the_place() {
        for (text, cause) in [
            ("time_s,score\n0,1", "must name the columns"),
            ("time_s,probability\n0,1\n1,93", "line 3: probability is 93"),
            ("time_s,probability\n0,5,0,9", "line 2: it has 4 cells"),
            ("time_s,probability\n1,0.2\n1,0.3", "two rows"),
            ("mic,time_s,probability\n0,1,0.2", "counts from 1"),
        ] {
            assert!(parse(text).err().unwrap().contains(cause), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(500))]
        #[test]
        fn no_rows_cause_a_panic(rows in "[-0-9e.,\"/\r\n]{0,60}") {
            let _ = parse(&format!("file,mic,time_s,probability\n{rows}"));
        }
    }
}
