//! What `detect` writes: a row for every frame, a label for every windy spell, or a row for every file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Detection, FileResult};
use crate::audio::audacity_line;
use crate::dataset::features::Framing;
use crate::models::Probability;
use crate::models::judge::Judged;
use crate::store::{StagedFile, spreadsheet_text, starts_with};

const HEADER: &str = "mic,start_sample,time_s,probability,label\n";
const FILE_COLUMN: &str = "file,";
const SUMMARY_HEADER: &str = "file,duration_s,windy_share,longest_spell_s,longest_spell_start_s,error\n";
const LABEL: &str = "wind mic ";

/// The two forms of output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Table,
    /// An Audacity label track.
    Labels,
}

impl Form {
    /// The one that a file's extension asks for.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "csv" => Some(Self::Table),
            "txt" => Some(Self::Labels),
            _ => None,
        }
    }

    pub(super) fn was_written(self, path: &Path) -> bool {
        let is_ours = |line: String| match line.split('\t').collect::<Vec<_>>()[..] {
            [start, _, text] => {
                start.split_once('.').is_some_and(|(_, decimals)| decimals.len() == 7)
                    && text.starts_with(LABEL)
            }
            _ => false,
        };
        match self {
            Self::Table => starts_with(path, HEADER) || starts_with(path, &format!("{FILE_COLUMN}{HEADER}")),
            Self::Labels => File::open(path).is_ok_and(|file| {
                BufReader::new(file.take(1 << 28)).lines().all(|line| line.is_ok_and(is_ours))
            }),
        }
    }
}

pub(super) struct DetectionFile {
    /// Before the draft, so that it is closed first.
    file: File,
    draft: StagedFile,
    target: PathBuf,
    form: Form,
    /// The bytes of the recordings that were judged to their ends.
    settled: u64,
    /// Whether a write has failed, which is no fault of a recording.
    failure: Option<String>,
}

impl DetectionFile {
    pub fn create(draft: StagedFile, target: &Path, form: Form, is_named: bool) -> Result<Self> {
        let file = File::create(draft.path()).with_context(|| cannot_write(target))?;
        let mut output = Self { file, draft, target: target.to_owned(), form, settled: 0, failure: None };
        if form == Form::Table {
            output.write([if is_named { FILE_COLUMN } else { "" }, HEADER].concat().as_bytes())?;
        }
        output.settle(true).map(|()| output)
    }

    pub fn form(&self) -> Form {
        self.form
    }

    pub fn write(&mut self, lines: &[u8]) -> Result<()> {
        let written = self.file.write_all(lines).with_context(|| cannot_write(&self.target));
        written.inspect_err(|error| self.failure = Some(format!("{error:#}")))
    }

    /// Keeps what was written since the last call if that `is_whole`, and otherwise takes it back.
    pub fn settle(&mut self, is_whole: bool) -> Result<()> {
        self.failure.take().map_or(Ok(()), |failure| Err(anyhow::Error::msg(failure)))?;
        let mut settle = || -> io::Result<u64> {
            if !is_whole {
                self.file.set_len(self.settled)?;
            }
            self.file.seek(SeekFrom::End(0))
        };
        self.settled = settle().with_context(|| cannot_write(&self.target))?;
        Ok(())
    }

    pub fn commit(self) -> Result<()> {
        drop(self.file);
        self.draft.commit()
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// A line of users' text, which stays text in a spreadsheet.
fn csv_line<'a>(cells: impl IntoIterator<Item = &'a str>) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(cells.into_iter().map(|cell| spreadsheet_text(cell).into_owned()))?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// Every microphone's spells, in order of their starts.
pub(super) fn label_track(found: &Detection) -> String {
    let mut all =
        Vec::from_iter(found.mics.iter().flat_map(|own| own.spells.iter().map(|&spell| (spell, own.mic))));
    all.sort_by(|a, b| a.0.start.0.total_cmp(&b.0.start.0));
    all.into_iter().map(|(spell, mic)| audacity_line(spell, format_args!("{LABEL}{mic}"))).collect()
}

/// A CSV file with a row for each recording.
pub fn summary_table(results: &[FileResult]) -> Result<String> {
    let row = |FileResult { file, found, error }: &FileResult| {
        let found = found.as_ref();
        let numbers = [
            found.map(|own| own.duration_s.0),
            found.and_then(|own| own.windy_share),
            found.map(|own| own.longest_spell_s.0),
            found.and_then(|own| Some(own.longest_spell_start_s?.0)),
        ];
        let (name, numbers) =
            (file.to_string_lossy(), numbers.map(|own| own.map_or(String::new(), |own| format!("{own:.4}"))));
        csv_line(
            [&*name]
                .into_iter()
                .chain(numbers.iter().map(String::as_str))
                .chain([error.as_deref().unwrap_or("")]),
        )
    };
    [Ok(SUMMARY_HEADER.to_owned())].into_iter().chain(results.iter().map(row)).collect()
}

/// Whether `path` is a [`summary_table`], and so may be written again.
pub fn is_summary(path: &Path) -> bool {
    starts_with(path, SUMMARY_HEADER)
}

/// The table's rows. Where the model cannot judge, the last two cells are empty.
pub(super) fn lines(file: Option<&Path>, judged: &Judged, framing: Framing, cut: f32) -> Result<Vec<u8>> {
    let name = file.map_or(Ok(String::new()), |file| csv_line([&*file.to_string_lossy(), ""]))?;
    let name = name.trim_end_matches('\n');
    let mut text = Vec::new();
    for (frame, odds) in
        judged.frames.clone().zip(judged.odds.chunks(judged.odds.len() / judged.frames.len()))
    {
        let when = format!("{},{:.6}", framing.start(frame).0, framing.centre(frame).0);
        for (mic, &odds) in (1..).zip(odds) {
            // Rounded down, so that a frame just short of a threshold is not shown to reach it.
            let millionths = (Probability::from_log_odds(odds).0 * 1e6) as u32;
            let (whole, decimals, label) =
                (millionths / 1_000_000, millionths % 1_000_000, u8::from(odds >= cut));
            let _ = if odds.is_nan() {
                writeln!(text, "{name}{mic},{when},,")
            } else {
                writeln!(text, "{name}{mic},{when},{whole}.{decimals:06},{label}")
            };
        }
    }
    Ok(text)
}
