//! Reading chosen columns of a frame table, also one that an analyst has filtered and saved again.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::{self, File};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use serde::Serialize;

use super::{FORMAT_VERSION, STAMP_KEY, Stamp};
use crate::dataset::features::Framing;
use crate::dataset::settings::LabelRule;
use crate::dataset::split::Shares;
use crate::dataset::{Recipe, names};
use crate::dsp::pipeline::in_order;
use crate::progress::Progress;
use crate::store::{Manifest, version};

/// Which labelled rows to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    Train,
    Validation,
    Test,
    /// Every labelled frame, the guards between splits too
    All,
}

impl Selection {
    /// The name of its split, if it is one.
    pub fn split(self) -> Option<&'static str> {
        match self {
            Self::Train => Some("train"),
            Self::Validation => Some("validation"),
            Self::Test => Some("test"),
            Self::All => None,
        }
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.split() {
            Some(split) => write!(f, "the {split} split"),
            None => write!(f, "the dataset"),
        }
    }
}

/// The Parquet files of a dataset, or of a folder of datasets.
pub struct Table {
    files: Vec<PathBuf>,
    /// How many rows they hold.
    pub rows: u64,
    /// How the features were measured.
    pub framing: Framing,
    /// How the labels were made.
    pub labels: LabelRule,
    /// Whether the sessions were simulated, if the files say.
    pub simulated: Option<bool>,
    /// Each session's splits by its id, as far as the files say.
    shares: BTreeMap<String, Shares>,
    ids: BTreeMap<String, String>,
    /// Whether no file has lost its stamp.
    is_stamped: bool,
    /// The columns that every file has.
    columns: BTreeSet<String>,
}

impl Table {
    /// Refuses files that were made with different settings, or hold a session twice.
    pub fn open(dataset: &Path) -> Result<Self> {
        let files = find_files(dataset)?;
        warn_of_missing_files(dataset, &files)?;
        let (mut rows, mut stamps, mut columns) = (0, Vec::new(), Vec::<BTreeSet<String>>::new());
        for path in &files {
            let footer = read_footer(path)?;
            rows += footer.file_metadata().num_rows().max(0) as u64;
            let schema = footer.file_metadata().schema_descr();
            columns.push(schema.columns().iter().map(|column| column.name().to_owned()).collect());
            let entries = footer.file_metadata().key_value_metadata().into_iter().flatten();
            for text in
                entries.filter(|entry| entry.key == STAMP_KEY).filter_map(|entry| entry.value.as_ref())
            {
                let stamp =
                    version::parse(text, path, "frame table", FORMAT_VERSION, "make the dataset again")?;
                stamps.push((path.as_path(), stamp));
            }
        }
        ensure!(rows > 0, "{} is empty: its table has no rows", dataset.display());
        belong_together(&stamps)?;
        let (framing, labels) = match stamps.first() {
            Some((_, stamp)) => (stamp.frames, stamp.labels),
            None => settings_beside(dataset)?,
        };
        framing.validate().with_context(|| format!("dataset {}", dataset.display()))?;
        let simulated = stamps.first().map(|(_, stamp)| stamp.simulated);
        let ids = stamps.iter().map(|(_, stamp)| (stamp.session.clone(), stamp.id.clone())).collect();
        let is_stamped = stamps.len() == files.len();
        let columns = columns.into_iter().reduce(|all, own| &all & &own).unwrap_or_default();
        let shares = stamps.into_iter().map(|(_, stamp)| (stamp.id, stamp.shares)).collect();
        Ok(Self { files, rows, framing, labels, simulated, shares, ids, is_stamped, columns })
    }

    /// Whether every file has the column.
    pub fn has(&self, column: &str) -> bool {
        self.columns.contains(column)
    }

    /// Each session's id by its name, as far as the files say.
    pub fn ids(&self) -> &BTreeMap<String, String> {
        &self.ids
    }

    /// Whether the files say that every session has an id that `is_known`.
    pub fn has_only(&self, is_known: impl Fn(&str) -> bool) -> bool {
        self.is_stamped && self.ids.values().all(|id| is_known(id))
    }

    /// The stretches of frames that lie in the splits of a `selection`, by the id of their session.
    pub fn frames_of(&self, selection: Selection) -> BTreeMap<String, Vec<Range<usize>>> {
        let mut found = BTreeMap::<String, Vec<Range<usize>>>::new();
        for (id, shares) in &self.shares {
            for (frames, split) in shares {
                if selection.split().is_none_or(|name| name == split.name()) {
                    found.entry(id.clone()).or_default().push(frames.clone());
                }
            }
        }
        found
    }

    /// Runs `work` on every row group, on all processors, and hands the results to `take` in order.
    pub fn scan<T: Send>(
        &self,
        progress: &dyn Progress,
        work: impl Fn(&RowGroup) -> Result<T> + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        progress.begin(self.rows);
        for path in &self.files {
            let footer = read_footer(path)?;
            let read = |index| {
                // A handle of its own, since those of one file share a position.
                let group = RowGroup { file: Arc::new(File::open(path)?), metadata: footer.row_group(index) };
                let result = work(&group).with_context(|| format!("cannot read {}", path.display()))?;
                Ok((group.rows(), result))
            };
            in_order(footer.num_row_groups(), read, |(rows, result)| {
                progress.advance(rows as u64);
                take(result)
            })?;
        }
        Ok(())
    }
}

fn find_files(dataset: &Path) -> Result<Vec<PathBuf>> {
    let entries = |folder: &Path| -> Vec<PathBuf> {
        let visible = |entry: &fs::DirEntry| !entry.file_name().to_string_lossy().starts_with('.');
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter(visible)
            .map(|entry| entry.path())
            .collect()
    };
    let own = dataset.join(names::FRAMES);
    let mut files = if own.is_dir() {
        entries(&own)
    } else if dataset.is_file() {
        vec![dataset.to_owned()]
    } else if dataset.ends_with(names::FRAMES) {
        entries(dataset)
    } else {
        entries(dataset).iter().flat_map(|inner| entries(&inner.join(names::FRAMES))).collect()
    };
    files.retain(|path| path.extension().is_some_and(|extension| extension == "parquet"));
    files.sort();
    ensure!(
        !files.is_empty(),
        "{} is not a dataset: it has no frames/*.parquet; make one with `windrig dataset SESSION --out DIR`",
        dataset.display()
    );
    Ok(files)
}

/// Only a warning, since an analyst may delete a session's file on purpose.
fn warn_of_missing_files(dataset: &Path, files: &[PathBuf]) -> Result<()> {
    let homes = files.iter().filter(|&file| file != dataset).filter_map(|file| file.parent()?.parent());
    for folder in homes.collect::<BTreeSet<_>>() {
        if Manifest::read(folder)?.is_some_and(|manifest| manifest.lacks_a_file(folder, names::FRAMES)) {
            tracing::warn!(
                "part of the table of {} is missing; unless you left it out on purpose, make the dataset again",
                folder.display()
            );
        }
    }
    Ok(())
}

fn read_footer(path: &Path) -> Result<ParquetMetaData> {
    let read = || anyhow::Ok(ParquetMetaDataReader::new().parse_and_finish(&File::open(path)?)?);
    read().with_context(|| format!("cannot read {}; copy it again, or rebuild the dataset", path.display()))
}

fn belong_together(stamps: &[(&Path, Stamp)]) -> Result<()> {
    let Some((first_path, first)) = stamps.first() else { return Ok(()) };
    let mut homes = BTreeMap::new();
    for (path, stamp) in stamps {
        let both = format!("{} and {}", first_path.display(), path.display());
        ensure!(
            stamp.simulated == first.simulated,
            "{both} mix simulated and real sessions; keep them apart"
        );
        let [ours, theirs] = [first, stamp].map(|stamp| format!("{} {}", stamp.frames, stamp.labels));
        ensure!(
            ours == theirs,
            "{both} were made with different settings ({ours}; {theirs}); make them alike"
        );
        for key in [&stamp.id, &stamp.session] {
            let home = homes.entry(key).or_insert((path.parent(), &stamp.id, &stamp.session));
            ensure!(
                *home == (path.parent(), &stamp.id, &stamp.session),
                "{} repeats the name or the recording of session {}; leave one out",
                path.display(),
                home.2
            );
        }
    }
    Ok(())
}

/// Most tools drop a file's stamp when they save it again.
fn settings_beside(dataset: &Path) -> Result<(Framing, LabelRule)> {
    let recipe = dataset.join(names::RECIPE);
    if recipe.is_file() {
        return Recipe::read(&recipe).map(|recipe| (recipe.settings.frames, recipe.settings.labels));
    }
    tracing::warn!(
        "{} does not say how it was made, so the default settings are assumed; \
         copy the original dataset's recipe.toml into it",
        dataset.display()
    );
    Ok(Default::default())
}

/// Some thousands of rows.
pub struct RowGroup<'a> {
    file: Arc<File>,
    metadata: &'a RowGroupMetaData,
}

impl RowGroup<'_> {
    pub fn rows(&self) -> usize {
        self.metadata.num_rows().max(0) as usize
    }

    /// Whether it has the column.
    pub fn has(&self, name: &str) -> bool {
        self.metadata.columns().iter().any(|column| column.column_descr().name() == name)
    }

    /// A numeric column, with NaN for null.
    pub fn numbers(&self, name: &str) -> Result<Vec<f32>> {
        self.numeric(name, |value| value as f32)
    }

    /// The same with the precision that sample positions need.
    pub fn exact_numbers(&self, name: &str) -> Result<Vec<f64>> {
        self.numeric(name, |value| value)
    }

    /// A text column, each of whose values is turned into something small by `meaning`.
    pub fn texts<T: Copy>(&self, name: &str, null: T, mut meaning: impl FnMut(&[u8]) -> T) -> Result<Vec<T>> {
        match self.column(name)? {
            ColumnReader::ByteArrayColumnReader(reader) => {
                self.decode(reader, null, |text| meaning(text.data()))
            }
            // A column of nothing but nulls is saved with any type.
            _ if self.numbers(name)?.iter().all(|value| value.is_nan()) => Ok(vec![null; self.rows()]),
            _ => bail!("its column `{name}` does not hold text"),
        }
    }

    /// The labels, 0 or 1, with NaN for rows that have none or lie outside the `selection`.
    pub fn labels(&self, selection: Selection) -> Result<Vec<f32>> {
        let mut labels = self.numbers("label")?;
        if let Some(odd) = labels.iter().find(|&&label| label != 0.0 && label != 1.0 && !label.is_nan()) {
            bail!("it has the label {odd}, where 0, 1 or null is expected");
        }
        if let Some(split) = selection.split() {
            let inside = self.texts("split", false, |text| text == split.as_bytes())?;
            labels
                .iter_mut()
                .zip(inside)
                .for_each(|(label, inside)| *label = if inside { *label } else { f32::NAN });
        }
        Ok(labels)
    }

    fn numeric<T: Copy>(&self, name: &str, cast: impl Fn(f64) -> T) -> Result<Vec<T>> {
        let null = cast(f64::NAN);
        match self.column(name)? {
            ColumnReader::FloatColumnReader(reader) => self.decode(reader, null, |&x| cast(x.into())),
            ColumnReader::DoubleColumnReader(reader) => self.decode(reader, null, |&x| cast(x)),
            ColumnReader::Int32ColumnReader(reader) => self.decode(reader, null, |&x| cast(x.into())),
            ColumnReader::Int64ColumnReader(reader) => self.decode(reader, null, |&x| cast(x as f64)),
            ColumnReader::BoolColumnReader(reader) => {
                self.decode(reader, null, |&x| cast(u8::from(x).into()))
            }
            _ => bail!("its column `{name}` does not hold numbers"),
        }
    }

    fn column(&self, name: &str) -> Result<ColumnReader> {
        let column = (self.metadata.columns().iter())
            .find(|column| {
                column.column_path().parts() == [name] && column.column_descr().max_rep_level() == 0
            })
            .with_context(|| format!("it has no column `{name}`; make the dataset with `windrig dataset`"))?;
        let pages = SerializedPageReader::new(self.file.clone(), column, self.rows(), None)
            .context("if it was saved again, save it with zstd, Snappy, LZ4, gzip or no compression")?;
        Ok(get_column_reader(column.column_descr_ptr(), Box::new(pages)))
    }

    fn decode<D: DataType, T: Copy>(
        &self,
        mut reader: ColumnReaderImpl<D>,
        null: T,
        mut convert: impl FnMut(&D::T) -> T,
    ) -> Result<Vec<T>> {
        const BATCH_ROWS: usize = 4096;
        let (mut out, mut levels, mut values) =
            (Vec::with_capacity(self.rows().min(1 << 20)), Vec::new(), Vec::new());
        while out.len() < self.rows() {
            levels.clear();
            values.clear();
            let wanted = BATCH_ROWS.min(self.rows() - out.len());
            let (rows, ..) = reader.read_records(wanted, Some(&mut levels), None, &mut values)?;
            ensure!(rows > 0, "a column ends early");
            if values.len() == rows {
                out.extend(values.iter().map(&mut convert));
            } else {
                let mut values = values.iter().map(&mut convert);
                out.extend(
                    levels.iter().map(|&level| if level > 0 { values.next().unwrap_or(null) } else { null }),
                );
            }
        }
        Ok(out)
    }
}
