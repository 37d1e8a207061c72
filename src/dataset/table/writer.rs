//! Parquet files whose row groups are encoded on many threads and appended in order.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use arrow_schema::DataType;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use super::{FORMAT_VERSION, STAMP_KEY, Stamp, schema};
use crate::dataset::settings::Settings;
use crate::dataset::sources::input::Input;
use crate::dataset::split::Shares;

/// A file's index stays in memory until it is closed. This makes files of about 1 GB.
const ROW_GROUPS_PER_FILE: usize = 256;
/// The columns by whose minima and maxima a query can skip row groups.
const INDEXED: [&str; 6] = ["session", "start_sample", "time_s", "split", "wind_speed_mps", "head_deg"];
/// Hugging Face's loader takes a file with one of these words in its name for that split, and leaves out all others.
const SPLIT_WORDS: [&str; 10] =
    ["train", "training", "validation", "valid", "dev", "val", "test", "testing", "eval", "evaluation"];

/// The loader minds case, while the stems of a dataset differ in more than that.
fn without_split_words(stem: &str) -> String {
    let letters: Vec<char> = stem.chars().collect();
    let words = letters.chunk_by(|a, b| a.is_alphabetic() == b.is_alphabetic()).map(String::from_iter);
    words.map(|word| if SPLIT_WORDS.contains(&word.as_str()) { word.to_uppercase() } else { word }).collect()
}

fn open<W: Write + Send>(sink: W) -> Result<(SerializedFileWriter<W>, ArrowRowGroupWriterFactory)> {
    // Measured values are all different and do not compress, so they are stored as they are.
    let mut properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_write_batch_size(1 << 16);
    for field in schema().fields() {
        let column = || field.name().as_str().into();
        if matches!(field.data_type(), DataType::Utf8 | DataType::Int8 | DataType::Int16) {
            properties = properties.set_column_dictionary_enabled(column(), true);
        }
        if INDEXED.contains(&field.name().as_str()) {
            properties = properties.set_column_statistics_enabled(column(), EnabledStatistics::Chunk);
        }
    }
    Ok(ArrowWriter::try_new(sink, schema(), Some(properties.build()))?.into_serialized_writer()?)
}

/// Turns rows into a row group, on any thread.
pub struct Encoder(ArrowRowGroupWriterFactory);

impl Encoder {
    pub fn new() -> Result<Self> {
        Ok(Self(open(std::io::sink())?.1))
    }

    pub fn encode(&self, batch: RecordBatch) -> Result<Vec<ArrowColumnChunk>> {
        let (schema, columns, _) = batch.into_parts();
        let mut chunks = Vec::new();
        for ((mut writer, field), column) in
            self.0.create_column_writers(0)?.into_iter().zip(schema.fields()).zip(columns)
        {
            compute_leaves(field, &column)?.iter().try_for_each(|leaf| writer.write(leaf))?;
            chunks.push(writer.close()?);
        }
        Ok(chunks)
    }
}

/// Writes one session's files.
pub struct PartWriter<'a> {
    folder: &'a Path,
    stem: String,
    stamp: String,
    row_groups: usize,
    file: Option<SerializedFileWriter<BufWriter<File>>>,
}

impl<'a> PartWriter<'a> {
    pub fn new(folder: &'a Path, input: &'a Input, settings: &Settings, shares: &Shares) -> Result<Self> {
        let stamp = Stamp {
            format_version: FORMAT_VERSION,
            session: input.name().to_owned(),
            id: input.provenance.id.clone(),
            simulated: input.provenance.simulated,
            frames: settings.frames,
            labels: settings.labels,
            shares: shares.clone(),
        };
        std::fs::create_dir_all(folder)?;
        Ok(Self {
            folder,
            stem: without_split_words(&input.stem),
            stamp: serde_json::to_string(&stamp)?,
            row_groups: 0,
            file: None,
        })
    }

    pub fn append(&mut self, chunks: Vec<ArrowColumnChunk>) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                let part = self.row_groups / ROW_GROUPS_PER_FILE + 1;
                let path = self.folder.join(format!("{}.{part:03}.parquet", self.stem));
                let file =
                    File::create_new(&path).with_context(|| format!("cannot write {}", path.display()))?;
                let mut file = open(BufWriter::new(file))?.0;
                file.append_key_value_metadata(KeyValue::new(STAMP_KEY.to_owned(), self.stamp.clone()));
                self.file.insert(file)
            }
        };
        let mut row_group = file.next_row_group()?;
        chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut row_group))?;
        row_group.close()?;
        self.row_groups += 1;
        if self.row_groups.is_multiple_of(ROW_GROUPS_PER_FILE) { self.close() } else { Ok(()) }
    }

    pub fn close(&mut self) -> Result<()> {
        self.file.take().map_or(Ok(()), |file| Ok(file.into_inner()?.flush()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_file_is_named_like_a_split() {
        let names = ["test", "train-2", "roof_val3", "contest", "device"].map(without_split_words);
        assert_eq!(names, ["TEST", "TRAIN-2", "roof_VAL3", "contest", "device"]);
    }
}
