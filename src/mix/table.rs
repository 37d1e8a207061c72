//! Each split's `metadata.parquet`.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::types::{Float32Type, Int8Type};
use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int16Array, ListArray, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::folder::names;
use super::plan::Entry;
use super::render::{Rendered, file_name};
use super::scan::tick_time;
use super::speech::{Speech, SpeechFile};
use super::wind::{Recording, Stretch};

/// Rows are written out once they hold about so many labels.
const LABELS_PER_GROUP: usize = 1 << 19;

struct Row<'a> {
    entry: &'a Entry<'a>,
    made: Rendered,
    speech: Option<&'a SpeechFile>,
    wind: Option<(&'a Recording, &'a Stretch)>,
}

pub struct Table<'a> {
    folder: &'a Path,
    speech: Option<&'a Speech>,
    recordings: &'a [Recording],
    waiting: Vec<Row<'a>>,
    file: Option<ArrowWriter<File>>,
}

impl<'a> Table<'a> {
    /// `folder` is the split's.
    pub fn new(folder: &'a Path, speech: Option<&'a Speech>, recordings: &'a [Recording]) -> Self {
        Self { folder, speech, recordings, waiting: Vec::new(), file: None }
    }

    pub fn add(&mut self, entry: &'a Entry<'a>, made: Rendered) -> Result<()> {
        let speech = self.speech.zip(entry.speech).map(|(speech, (file, _))| &speech.files[file]);
        let wind = entry.wind.map(|(recording, stretch)| (&self.recordings[recording], stretch));
        let labels = made.labels.windy.len().max(64);
        self.waiting.push(Row { entry, made, speech, wind });
        if self.waiting.len() * labels >= LABELS_PER_GROUP { self.flush() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        Ok(self.file.map_or(Ok(()), |file| file.close().map(drop))?)
    }

    fn flush(&mut self) -> Result<()> {
        let batch = batch(&std::mem::take(&mut self.waiting), self.speech.is_some())?;
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                let layout = WriterProperties::builder()
                    .set_compression(Compression::SNAPPY)
                    .set_dictionary_enabled(false);
                let file = File::create(self.folder.join(names::TABLE))?;
                self.file.insert(ArrowWriter::try_new(file, batch.schema(), Some(layout.build()))?)
            }
        };
        file.write(&batch)?;
        Ok(file.flush()?)
    }
}

fn batch(rows: &[Row], has_speech: bool) -> Result<RecordBatch> {
    let text = |of: &dyn Fn(&Row) -> Option<String>| -> ArrayRef {
        Arc::new(StringArray::from_iter(rows.iter().map(of)))
    };
    let number =
        |of: fn(&Row) -> Option<f64>| -> ArrayRef { Arc::new(Float64Array::from_iter(rows.iter().map(of))) };
    let whole =
        |of: fn(&Row) -> Option<i16>| -> ArrayRef { Arc::new(Int16Array::from_iter(rows.iter().map(of))) };
    let file = |part: &str| text(&|row| Some(file_name(row.entry, part)));
    let windy = rows.iter().map(|row| Some(row.made.labels.windy.iter().map(|&own| Some(i8::from(own)))));
    let n_tot = rows.iter().map(|row| Some(row.made.labels.n_tot_db.iter().copied().map(Some)));
    let windy_share = |row: &Row| {
        let windy = &row.made.labels.windy;
        Some(windy.iter().filter(|&&own| own).count() as f64 / windy.len() as f64)
    };
    let prototype =
        |row: &Row| row.wind.and_then(|(own, stretch)| own.devices[stretch.device].prototype.clone());
    // The middle one says whether a folder of wind alone has the column too.
    let columns: [(&str, bool, ArrayRef); 21] = [
        ("noisy_file_name", false, file(names::NOISY)),
        ("clean_file_name", false, file(names::CLEAN)),
        ("wind_file_name", true, file(names::WIND)),
        ("speech_file", false, text(&|row| Some(row.speech?.input.name.clone()))),
        ("speech_set", false, whole(|row| Some(row.speech?.set as i16 + 1))),
        ("talker", false, text(&|row| row.speech?.talker.clone())),
        ("speech_start_s", false, number(|row| Some(row.entry.speech?.1.0))),
        ("speech_gain_db", false, number(|row| Some(row.made.speech_gain.0))),
        ("session", true, text(&|row| Some(row.wind?.0.source.name.clone()))),
        ("prototype", true, text(&prototype)),
        ("mic", true, whole(|row| Some(row.wind?.1.mic?.number() as i16))),
        ("start_s", true, number(|row| Some(tick_time(row.wind?.1.tick).0))),
        ("snr_db", false, number(|row| Some(row.made.snr?.0))),
        ("wind_speed_mps", true, number(|row| Some(row.wind?.1.weather.speed?.0))),
        ("mic_angle_deg", true, number(|row| Some(row.wind?.1.weather.angle?.degrees()))),
        ("wind_gain_db", true, number(|row| row.wind.map(|_| row.made.wind_gain.0))),
        ("purity_db", true, number(|row| Some(row.wind?.1.purity?.0))),
        (
            "clipped",
            false,
            Arc::new(BooleanArray::from_iter(rows.iter().map(|row| Some(row.entry.is_clipped)))),
        ),
        ("windy_share", false, number(windy_share)),
        ("labels", false, Arc::new(ListArray::from_iter_primitive::<Int8Type, _, _>(windy))),
        ("n_tot_db", false, Arc::new(ListArray::from_iter_primitive::<Float32Type, _, _>(n_tot))),
    ];
    let columns = columns.into_iter().filter(|column| has_speech || column.1);
    Ok(RecordBatch::try_from_iter_with_nullable(columns.map(|(name, _, column)| (name, column, true)))?)
}
