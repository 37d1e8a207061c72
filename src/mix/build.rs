//! The steps from wind and speech to a folder of mixtures.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::caveat::Caveat;
use super::chance::{Chance, splits_for};
use super::excerpts::Excerpts;
use super::folder::{FORMAT_VERSION, Layout, names};
use super::labels::Labeller;
use super::plan::{Entry, divide, plan};
use super::render::{COMMAND, render};
use super::scan::Remarks;
use super::settings::{LOWEST_RATE, Settings};
use super::speech::Speech;
use super::summary::{SpeechSource, SplitSummary, Summary};
use super::table::Table;
use super::wind::{Blocks, Inputs, Recording, WindEar, WindSource};
use crate::assess::Finding;
use crate::audio::{Encoding, Format};
use crate::dataset::Split;
use crate::dsp::pipeline::in_order;
use crate::progress::Progress;
use crate::store::{StagedFolder, printable};
use crate::units::SampleRate;
use crate::wording;

/// Unless the user says how many, there are no more mixtures than this.
const MOST_UNASKED: usize = 1000;
/// The names of the files that say whose a recording is.
const CREDIT_NAMES: [&str; 7] =
    ["licence", "license", "copying", "sources", "credits", "attribution", "notice"];
const MOST_CREDIT_BYTES: u64 = 4 << 20;

/// Mixtures that appear when the caller has added the card to the `draft` and committed it.
pub struct Made {
    pub draft: StagedFolder,
    pub summary: Summary,
    /// The folders that were taken for talkers.
    pub talkers: BTreeSet<String>,
    pub findings: Vec<Finding>,
    pub caveats: Vec<Caveat>,
}

/// Mixes the `wind` of sessions and plain recordings into `speech`, for the folder `out`. Without
/// speech it writes the wind alone.
pub fn build(
    wind: &[PathBuf],
    speech: &[PathBuf],
    settings: &Settings,
    ear: WindEar,
    out: &Path,
    progress: &dyn Progress,
) -> Result<Made> {
    settings.validate()?;
    let (mut remarks, earlier) = (Remarks::default(), out.canonicalize().unwrap_or_else(|_| out.to_owned()));
    for path in wind.iter().chain(speech) {
        ensure!(
            !path.canonicalize().is_ok_and(|path| path.starts_with(&earlier)),
            "{} is an input, and lies in --out; choose another folder for the result",
            path.display()
        );
    }
    let inputs = Inputs::gather(wind, settings, &mut remarks)?;
    let mut speech = (!speech.is_empty()).then(|| Speech::list(speech, settings)).transpose()?;
    let mut draft = StagedFolder::new(out, COMMAND)?;
    let scratch = draft.scratch().to_owned();

    let timelines = inputs.timelines(&mut remarks, progress)?;
    let recordings = inputs.survey(&timelines, settings, ear, &scratch, &mut remarks, progress)?;
    ensure!(!recordings.is_empty(), nothing("there is no wind to mix", &remarks));
    let layout = layout(&recordings, speech.is_none(), settings)?;
    let format = Format { rate: layout.rate_hz, channels: layout.channels, encoding: Encoding::I24 };
    let excerpts = Excerpts { scratch: &scratch, settings, format };

    let blocks = Blocks::cut(
        recordings.iter().map(|own| (&own.stretches[..], own.bundle.as_deref())),
        settings.taken()[1],
    );
    let filled =
        ((blocks.usable.0 / settings.length_s.0) as usize).clamp(blocks.count().min(3), MOST_UNASKED);
    let count = settings.count.unwrap_or(filled);
    check_room(count, &excerpts, speech.is_some(), out)?;
    let plan = draw(&blocks, speech.as_mut(), count, settings, &mut remarks, progress)?;

    let speech = speech.as_ref();
    excerpts.cut_wind(&plan, &recordings, progress)?;
    speech.map(|speech| excerpts.cut_speech(&plan, speech, progress)).transpose()?;
    let labeller = Labeller::new(layout.frames, layout.labels, format.rate);
    let writer = Writer { excerpts: &excerpts, labeller: &labeller, speech, recordings: &recordings };
    let splits = writer
        .write(&plan, &mut draft, progress)
        .with_context(|| format!("cannot write {}", out.display()))?;

    let speech_folders = speech.iter().flat_map(|speech| speech.folders.iter().zip(1..));
    let folders = (inputs.folders.iter().zip(1..).map(|(folder, number)| (folder, format!("wind-{number}"))))
        .chain(speech_folders.map(|(folder, number)| (folder, format!("speech-{number}"))));
    let summary = Summary {
        layout,
        program_version: crate::VERSION,
        settings: settings.clone(),
        count,
        splits,
        wind: WindSource::all(&recordings, &plan),
        speech: speech.map(|speech| SpeechSource::all(speech, &plan)).unwrap_or_default(),
        credit_files: copy_credits(folders, draft.path())?,
    };
    fs::write(draft.path().join(names::MARKER), serde_json::to_string_pretty(&summary)? + "\n")?;
    let talkers = speech.iter().flat_map(|own| &own.files).filter_map(|file| file.talker.clone()).collect();
    Ok(Made { draft, summary, talkers, findings: remarks.findings, caveats: remarks.caveats.0 })
}

/// An error's text: that `what`, and all that is known of why.
fn nothing(what: &str, remarks: &Remarks) -> String {
    let caveats = remarks.caveats.0.iter().map(|caveat| printable(&caveat.to_string()).to_string());
    let lines = [format!("{what}.")].into_iter().chain(wording::lines(&remarks.findings)).chain(caveats);
    Vec::from_iter(lines).join("\n")
}

fn layout(recordings: &[Recording], wind_only: bool, settings: &Settings) -> Result<Layout> {
    let devices =
        || recordings.iter().flat_map(|own| own.devices.iter().map(move |device| (&own.source.name, device)));
    let (name, first) = devices().next().context("there is no wind")?;
    let unlike = devices().find(|(_, own)| (own.mics, &own.pairs) != (first.mics, &first.pairs));
    if let Some((other, device)) = unlike.filter(|_| settings.all_mics) {
        bail!(
            "--all-mics needs the same microphones and pairs throughout, but {name} has {} in {} pair(s) and {other} \
             has {} in {}, or pairs them otherwise; mix each kind by itself",
            first.mics,
            first.pairs.len(),
            device.mics,
            device.pairs.len()
        );
    }
    let highest = devices().map(|(_, device)| device.rate).fold(LOWEST_RATE, SampleRate::max);
    Ok(Layout {
        format_version: FORMAT_VERSION,
        rate_hz: settings.rate_hz.unwrap_or(highest.min(SampleRate::STANDARD)),
        channels: if settings.all_mics { first.mics } else { 1 },
        mic_pairs: if settings.all_mics { first.pairs.clone() } else { Vec::new() },
        frames: Default::default(),
        labels: Default::default(),
        simulated: recordings.iter().any(|recording| recording.source.simulated),
        wind_only,
    })
}

/// The excerpts go as the files come, so the larger of the two is all that is needed.
fn check_room(count: usize, excerpts: &Excerpts, has_speech: bool, out: &Path) -> Result<()> {
    let sample_bytes = if has_speech { 3 * excerpts.format.encoding.bytes() } else { size_of::<f32>() };
    let needed = count as f64 * (excerpts.frames() * excerpts.format.channels * sample_bytes) as f64;
    let free = fs4::available_space(excerpts.scratch).map_or(f64::INFINITY, |bytes| bytes as f64);
    ensure!(
        needed < free,
        "{count} mixtures take {:.1} GB, and the disk of {} has {:.1} GB free; lower --count, --length or --rate",
        needed / 1e9,
        out.display(),
        free / 1e9
    );
    Ok(())
}

/// Fills as many splits as the wind and the speech can keep apart.
fn draw<'a>(
    blocks: &Blocks<'a>,
    mut speech: Option<&mut Speech>,
    count: usize,
    settings: &Settings,
    remarks: &mut Remarks,
    progress: &dyn Progress,
) -> Result<Vec<Entry<'a>>> {
    let (chance, wanted) =
        (Chance::new(settings.seed), splits_for(if settings.holdout { count } else { 1 }).len());
    // A file shows that it is of no use only when it is read, and the rest are then dealt again.
    let (counts, drawn) = loop {
        let talkers = speech.as_ref().map_or(usize::MAX, |speech| speech.units());
        ensure!(talkers > 0, nothing("there is no speech to mix the wind into", remarks));
        let counts = divide(count, splits_for(wanted.min(blocks.count()).min(talkers)));
        let Some(speech) = &mut speech else { break (counts, Vec::new()) };
        let drawn = speech.draw(&counts, &chance.of("speech"));
        if speech.listen(&drawn.concat(), settings, remarks, progress)? {
            break (counts, drawn);
        }
    };
    let (splits, speech): (Vec<Split>, _) = (counts.iter().map(|own| own.0).collect(), speech.as_deref());
    if blocks.count() < wanted.max(if settings.holdout && settings.count.is_none() { 3 } else { 1 }) {
        remarks.caveats.add(Caveat::LittleWind { splits: splits.clone() });
    }
    if let Some(speech) = speech.filter(|speech| speech.units() < wanted) {
        let by_folder = speech.files.iter().any(|file| file.talker.is_some());
        remarks.caveats.add(Caveat::FewTalkers {
            talkers: speech.units(),
            by_folder,
            splits: splits.clone(),
        });
    }
    Ok(plan(&counts, blocks.deal(&splits, &chance.of("wind")), speech.map(|own| (own, drawn)), settings))
}

struct Writer<'a> {
    excerpts: &'a Excerpts<'a>,
    labeller: &'a Labeller,
    speech: Option<&'a Speech>,
    recordings: &'a [Recording],
}

impl Writer<'_> {
    fn write(
        &self,
        plan: &[Entry],
        draft: &mut StagedFolder,
        progress: &dyn Progress,
    ) -> Result<BTreeMap<Split, SplitSummary>> {
        let (root, mut splits) = (draft.path().to_owned(), BTreeMap::new());
        let parts = if self.speech.is_some() {
            &[names::NOISY, names::CLEAN, names::WIND][..]
        } else {
            &[names::WIND]
        };
        progress.stage("writing");
        progress.begin(plan.len() as u64);
        for entries in plan.chunk_by(|a, b| a.split == b.split) {
            let folder = root.join(entries[0].split.name());
            parts.iter().try_for_each(|part| fs::create_dir_all(folder.join(part)))?;
            let (mut table, mut windy, mut labels) =
                (Table::new(&folder, self.speech, self.recordings), 0, 0);
            let work = |index: usize| {
                Ok((&entries[index], render(&entries[index], self.excerpts, self.labeller, &root)?))
            };
            in_order(entries.len(), work, |(entry, mut made)| {
                made.files.drain(..).for_each(|(name, digest)| draft.vouch_for(name, digest));
                windy += made.labels.windy.iter().filter(|&&own| own).count();
                labels += made.labels.windy.len();
                progress.advance(1);
                table.add(entry, made)
            })?;
            table.finish()?;
            let windy_share = (labels > 0).then(|| windy as f64 / labels as f64);
            splits.insert(entries[0].split, SplitSummary::of(entries, self.speech, windy_share));
        }
        Ok(splits)
    }
}

/// Copies the licences and credits that lie in each folder, under the name that stands for it.
fn copy_credits<'a>(
    folders: impl Iterator<Item = (&'a PathBuf, String)>,
    draft: &Path,
) -> Result<Vec<String>> {
    let mut copies = Vec::new();
    for (folder, alias) in folders {
        for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let (stem, extension) = name.split_once('.').unwrap_or((&name, ""));
            let is_credit = CREDIT_NAMES.iter().any(|own| stem.eq_ignore_ascii_case(own))
                && ["", "txt", "md"].iter().any(|own| extension.eq_ignore_ascii_case(own));
            if is_credit
                && path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MOST_CREDIT_BYTES)
            {
                let copy = format!("{}/{alias}-{name}", names::CREDITS);
                fs::create_dir_all(draft.join(names::CREDITS))?;
                fs::write(
                    draft.join(&copy),
                    fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?,
                )?;
                copies.push(copy);
            }
        }
    }
    copies.sort();
    Ok(copies)
}
