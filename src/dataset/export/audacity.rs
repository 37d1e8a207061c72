//! One Audacity label track for each microphone, to lay over the session's aligned audio.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use crate::audio::audacity_line;
use crate::dataset::features::Framing;
use crate::dataset::labels::RowLabel;
use crate::dataset::sources::input::Input;
use crate::dataset::table::Rows;
use crate::dsp::runs::Runs;

pub struct LabelTracks {
    framing: Framing,
    tracks: Vec<(Runs<&'static str>, BufWriter<File>)>,
}

impl LabelTracks {
    pub fn create(folder: &Path, input: &Input, framing: Framing) -> Result<Self> {
        let track =
            |mic| Ok((Runs::new(0), super::create_in(folder, &format!("{}.mic{mic}.txt", input.stem))?));
        Ok(Self { framing, tracks: input.exposed.mics().map(track).collect::<Result<_>>()? })
    }

    pub fn take(&mut self, rows: &Rows) -> Result<()> {
        for (frame, verdicts) in (rows.first_frame..).zip(rows.labels.verdicts.chunks(self.tracks.len())) {
            for ((runs, file), verdict) in self.tracks.iter_mut().zip(verdicts) {
                let text = match verdict {
                    RowLabel::Excluded(reason) => reason.name(),
                    RowLabel::Labelled { windy: true, .. } => "wind",
                    RowLabel::Labelled { windy: false, .. } => continue,
                };
                write(file, self.framing, runs.push(frame, text))?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        for (runs, mut file) in self.tracks {
            write(&mut file, self.framing, runs.finish())?;
            file.flush()?;
        }
        Ok(())
    }
}

fn write(file: &mut impl Write, framing: Framing, run: Option<(&str, Range<usize>)>) -> std::io::Result<()> {
    run.map_or(Ok(()), |(text, frames)| file.write_all(audacity_line(framing.span(&frames), text).as_bytes()))
}
