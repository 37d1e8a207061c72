//! The clean speech or music: which files there are, and which split and mixture each goes to.
//!
//! A corpus may be far larger than the mixtures need, so only the files that are drawn are read.

mod talkers;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::caveat::Caveat;
use super::chance::Chance;
use super::folder::Mixtures;
use super::scan::{Input, Remarks, Scan, Track, common_folder, last_tick, settled, tick_time};
use super::settings::Settings;
use crate::dataset::Split;
use crate::dsp::pipeline::in_order;
use crate::dsp::runs::Runs;
use crate::progress::Progress;
use crate::units::{Decibels, Seconds};

/// An excerpt this far under the loudest of its file is a pause.
const PAUSE: Decibels = Decibels(15.0);

pub struct SpeechFile {
    pub input: Input,
    /// The place of its set: a folder that was given, or all the files that were.
    pub set: usize,
    /// None if no folder shows one.
    pub talker: Option<String>,
    /// None until it is drawn.
    pub heard: Option<Heard>,
}

pub struct Heard {
    pub length: Seconds,
    /// The ticks at which an excerpt may start.
    starts: Vec<Range<usize>>,
}

pub struct Speech {
    pub files: Vec<SpeechFile>,
    /// For each set, the folder that holds it, and perhaps its licence.
    pub folders: Vec<PathBuf>,
    digests: BTreeSet<u128>,
}

impl SpeechFile {
    /// What must stay within one split. It goes by name alone, so that it also holds across two
    /// copies of a corpus, and for a file in two formats.
    pub fn unit(&self) -> &str {
        let stem = || self.input.name.rsplit_once('.').map_or(&*self.input.name, |parts| parts.0);
        self.talker.as_deref().unwrap_or_else(stem)
    }
}

impl Heard {
    fn of(scan: &Scan, [least, most]: [Seconds; 2]) -> Self {
        let track = Track::new(&scan.channels[0], scan.hop, scan.hop);
        let powers: Vec<f64> = (0..=last_tick(scan.length - most))
            .map(|tick| track.held(tick_time(tick), least).power)
            .collect();
        let faintest = powers.iter().copied().fold(0.0, f64::max) / PAUSE.gain().powi(2);
        let mut runs = Runs::new(0);
        let loud = (0..powers.len()).filter(|&tick| powers[tick] >= faintest);
        let mut starts: Vec<_> = loud.filter_map(|tick| runs.push(tick, ())).map(|run| run.1).collect();
        starts.extend(runs.finish().map(|run| run.1));
        Self { length: scan.length, starts }
    }

    /// Where the excerpt that a `share` picks starts. That is before the file does, if silence must fill it up.
    pub fn start(&self, share: f64, settings: &Settings) -> Seconds {
        let [least, _] = settings.taken();
        if self.length < least && !settings.repeat {
            return Seconds(0.0) - tick_time(last_tick(Seconds(share * (least - self.length).0)));
        }
        let count: usize = self.starts.iter().map(Range::len).sum();
        tick_time(
            self.starts.iter().cloned().flatten().nth((share * count as f64) as usize).unwrap_or(0) as u32
        )
    }
}

impl Speech {
    /// Reads no audio.
    pub fn list(given: &[PathBuf], settings: &Settings) -> Result<Self> {
        let given = given.iter().map(|path| settled(path)).collect::<Result<Vec<_>>>()?;
        for path in &given {
            ensure!(
                Mixtures::around(path).is_none(),
                "{} is from `mix`, and its names show no talkers; give --speech the files that it was made from",
                path.display()
            );
        }
        let (folders, mut named): (Vec<_>, Vec<_>) = given.into_iter().partition(|path| path.is_dir());
        // `corpus/*` also brings the licence and the list of talkers.
        let has_sound = !folders.is_empty() || named.iter().any(|path| Input::has_sound_name(path));
        named.retain(|path| !has_sound || Input::has_sound_name(path));
        named.sort();
        let subfolders = |folder: &Path| {
            let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            let is_hidden =
                |path: &Path| path.file_name().is_some_and(|own| own.as_encoded_bytes().starts_with(b"."));
            entries.filter(|path| path.is_dir() && !Mixtures::is_in(path) && !is_hidden(path)).count()
        };
        let mut sets = Vec::new();
        for folders in talkers::group(folders, subfolders) {
            let root = if let [only] = &folders[..] { only.clone() } else { common_folder(&folders) };
            sets.push((root, Input::all_in(&folders)?));
        }
        // Files that share no folder at all would be named by their whole paths.
        let trees = named.chunk_by(|a, b| common_folder([a, b]).parent().is_some());
        sets.extend(trees.map(|own| (common_folder(own), own.to_vec())));

        let (mut speech, mut seen) =
            (Self { files: Vec::new(), folders: Vec::new(), digests: BTreeSet::new() }, BTreeSet::new());
        for (root, mut paths) in sets {
            paths.retain(|path| seen.insert(path.clone()));
            let (set, talkers) = (speech.folders.len(), talkers::of(&paths, settings.talker_level));
            speech.folders.extend((!paths.is_empty()).then(|| root.clone()));
            speech.files.extend(paths.into_iter().zip(talkers).map(|(path, talker)| SpeechFile {
                input: Input::under(&root, path),
                set,
                talker,
                heard: None,
            }));
        }
        Ok(speech)
    }

    /// How many talkers there are, counting a file without one as its own.
    pub fn units(&self) -> usize {
        BTreeSet::from_iter(self.files.iter().map(SpeechFile::unit)).len()
    }

    /// For each split, the places of so many files: evenly over the sets, within each over the
    /// talkers, and then over their files. The splits must be no more than the units.
    pub fn draw(&self, counts: &[(Split, usize)], chance: &Chance) -> Vec<Vec<usize>> {
        let mut order = Vec::from_iter(0..self.files.len());
        order.sort_by_cached_key(|&place| {
            let file = &self.files[place];
            (file.set, chance.rank(file.unit()), chance.rank(&file.input.name))
        });
        let talkers: Vec<&[usize]> = order
            .chunk_by(|&a, &b| {
                (self.files[a].set, self.files[a].unit()) == (self.files[b].set, self.files[b].unit())
            })
            .collect();
        let first = |talker: &[usize]| &self.files[talker[0]];

        let (mut known, mut sets) = (BTreeSet::new(), BTreeSet::new());
        let units: Vec<&SpeechFile> =
            talkers.iter().map(|own| first(own)).filter(|file| known.insert(file.unit())).collect();
        // Train keeps some of every set.
        let reluctance: Vec<u8> = units.iter().map(|file| sets.insert(file.set).into()).collect();
        let splits: Vec<Split> = counts.iter().map(|own| own.0).collect();
        let dealt: BTreeMap<&str, Split> =
            units.iter().map(|file| file.unit()).zip(chance.of("deal").deal(&reluctance, &splits)).collect();

        let draw = |&(split, count): &(Split, usize)| {
            let own: Vec<&[usize]> =
                talkers.iter().copied().filter(|own| dealt[first(own).unit()] == split).collect();
            let sets: Vec<&[&[usize]]> = own.chunk_by(|a, b| first(a).set == first(b).set).collect();
            let pick = |turn: usize| {
                let (talkers, turn) = (sets[turn % sets.len()], turn / sets.len());
                let (files, turn) = (talkers[turn % talkers.len()], turn / talkers.len());
                files[turn % files.len()]
            };
            (0..count).map(pick).collect()
        };
        counts.iter().map(draw).collect()
    }

    /// Reads the `drawn` files, and drops those that are of no use. Returns whether all have stayed.
    pub fn listen(
        &mut self,
        drawn: &[usize],
        settings: &Settings,
        remarks: &mut Remarks,
        progress: &dyn Progress,
    ) -> Result<bool> {
        let new = Vec::from_iter(BTreeSet::from_iter(
            drawn.iter().copied().filter(|&own| self.files[own].heard.is_none()),
        ));
        let inputs: Vec<Input> = new.iter().map(|&place| self.files[place].input.clone()).collect();
        let mut useless = BTreeSet::new();
        progress.stage("listening to the speech");
        progress.begin(new.len() as u64);
        in_order(
            new.len(),
            |index| Ok((index, Scan::of(&inputs[index].path, true))),
            |(index, scan)| {
                progress.advance(1);
                match inputs[index].accept(scan, remarks) {
                    Some(scan) if self.digests.insert(scan.digest) => {
                        self.files[new[index]].heard = Some(Heard::of(&scan, settings.taken()));
                        return Ok(());
                    }
                    Some(_) => {
                        remarks.caveats.add(Caveat::Repeated { names: vec![inputs[index].name.clone()] })
                    }
                    None => {}
                }
                useless.insert(&inputs[index].path);
                Ok(())
            },
        )?;
        self.files.retain(|file| !useless.contains(&file.input.path));
        Ok(useless.is_empty())
    }
}
