//! Each split's `metadata.parquet`, which pairs the clips and gives their wind.
//!
//! In JSON or CSV the loader would guess each split's column types, and refuse the whole folder if
//! one split happened to have no wind readings.

use std::collections::btree_map::{BTreeMap, Entry};
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int16Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use crate::dataset::names;
use crate::dataset::split::Split;
use crate::units::{Mic, Seconds};

const ROW_GROUP_ROWS: usize = 16_384;

/// One pair of clips. The means of the wind are none unless it is known throughout.
pub struct Description<'a> {
    pub exposed_file_name: String,
    pub shielded_file_name: String,
    pub session: &'a str,
    pub mic: Mic,
    pub start: Seconds,
    pub windy_share: f64,
    pub n_tot_db: f64,
    pub clipped: bool,
    pub wind_speed_mps: Option<f64>,
    pub wind_from_deg: Option<f64>,
    pub head_deg: Option<f64>,
    pub mic_angle_deg: Option<f64>,
}

/// The index of all sessions' clips.
pub struct ClipIndex {
    pub folder: PathBuf,
    files: BTreeMap<Split, ArrowWriter<File>>,
}

impl ClipIndex {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, files: BTreeMap::new() }
    }

    pub fn add(&mut self, split: Split, clips: &[Description]) -> Result<()> {
        let text = |of: for<'a> fn(&'a Description) -> &'a str| -> ArrayRef {
            Arc::new(StringArray::from_iter_values(clips.iter().map(of)))
        };
        let number = |of: fn(&Description) -> Option<f64>| -> ArrayRef {
            Arc::new(clips.iter().map(of).collect::<Float64Array>())
        };
        let columns = [
            ("exposed_file_name", text(|clip| &clip.exposed_file_name)),
            ("shielded_file_name", text(|clip| &clip.shielded_file_name)),
            ("session", text(|clip| clip.session)),
            ("mic", Arc::new(clips.iter().map(|clip| clip.mic.number() as i16).collect::<Int16Array>())),
            ("start_s", number(|clip| Some(clip.start.0))),
            ("windy_share", number(|clip| Some(clip.windy_share))),
            ("n_tot_db", number(|clip| Some(clip.n_tot_db))),
            ("clipped", Arc::new(clips.iter().map(|clip| Some(clip.clipped)).collect::<BooleanArray>())),
            ("wind_speed_mps", number(|clip| clip.wind_speed_mps)),
            ("wind_from_deg", number(|clip| clip.wind_from_deg)),
            ("head_deg", number(|clip| clip.head_deg)),
            ("mic_angle_deg", number(|clip| clip.mic_angle_deg)),
        ];
        let batch =
            RecordBatch::try_from_iter_with_nullable(columns.map(|(name, column)| (name, column, true)))?;
        let file = match self.files.entry(split) {
            Entry::Occupied(file) => file.into_mut(),
            Entry::Vacant(place) => {
                let file = File::create(self.folder.join(split.name()).join(names::CLIP_INDEX))?;
                let layout = WriterProperties::builder().set_max_row_group_row_count(Some(ROW_GROUP_ROWS));
                place.insert(ArrowWriter::try_new(file, batch.schema(), Some(layout.build()))?)
            }
        };
        Ok(file.write(&batch)?)
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.files.into_values().try_for_each(|file| file.close().map(drop))?)
    }
}
