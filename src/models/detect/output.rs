//! What `detect` writes: a row for every frame, or a label for every windy stretch.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Result, Write};
use std::ops::Range;
use std::path::Path;

use super::Judged;
use crate::audio::audacity_line;
use crate::dataset::features::{Framing, RATE};
use crate::dsp::runs::Runs;
use crate::models::Probability;
use crate::units::{Mic, Seconds};

const HEADER: &str = "mic,start_sample,time_s,probability,label\n";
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
            Self::Table => crate::store::starts_with(path, HEADER),
            Self::Labels => File::open(path).is_ok_and(|file| {
                BufReader::new(file.take(1 << 28)).lines().all(|line| line.is_ok_and(is_ours))
            }),
        }
    }
}

pub(super) struct DetectionFile {
    file: BufWriter<File>,
    framing: Framing,
    /// One for each microphone of a label track.
    runs: Vec<Runs<()>>,
    /// The stretches that have ended, which are written in order of their starts.
    windy: Vec<(Range<usize>, Mic)>,
}

impl DetectionFile {
    pub fn create(path: &Path, form: Form, framing: Framing, mics: usize, join: Seconds) -> Result<Self> {
        let mut file = BufWriter::new(File::create(path)?);
        if form == Form::Table {
            file.write_all(HEADER.as_bytes())?;
        }
        let runs = Runs::new(RATE.frames(join).0 as usize / framing.hop);
        Ok(Self {
            file,
            framing,
            runs: vec![runs; if form == Form::Labels { mics } else { 0 }],
            windy: Vec::new(),
        })
    }

    /// Takes a stretch, with its `lines` if this is a table.
    pub fn take(&mut self, judged: &Judged, lines: &[u8], cut: f32) -> Result<()> {
        for (frame, odds) in
            judged.frames.clone().zip(judged.odds.chunks(judged.odds.len() / judged.frames.len()))
        {
            for (mic, runs) in self.runs.iter_mut().enumerate().filter(|(mic, _)| odds[*mic] >= cut) {
                self.windy.extend(runs.push(frame, ()).map(|((), frames)| (frames, Mic::from_index(mic))));
            }
        }
        self.file.write_all(lines)
    }

    pub fn finish(mut self) -> Result<()> {
        let last =
            |(mic, runs): (usize, Runs<()>)| runs.finish().map(|((), frames)| (frames, Mic::from_index(mic)));
        self.windy.extend(self.runs.into_iter().enumerate().filter_map(last));
        self.windy.sort_by_key(|(frames, mic)| (frames.start, *mic));
        for (frames, mic) in self.windy {
            self.file.write_all(
                audacity_line(self.framing.span(&frames), format_args!("{LABEL}{mic}")).as_bytes(),
            )?;
        }
        self.file.flush()
    }
}

/// The table's rows. Where the model cannot judge, the last two cells are empty.
pub(super) fn lines(judged: &Judged, framing: Framing, cut: f32) -> Vec<u8> {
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
                writeln!(text, "{mic},{when},,")
            } else {
                writeln!(text, "{mic},{when},{whole}.{decimals:06},{label}")
            };
        }
    }
    text
}
