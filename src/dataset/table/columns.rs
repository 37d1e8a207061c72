//! The frame table's columns: each one's name, type and values.

use std::iter::repeat_n;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, Float32Array, Float64Array, Int8Array, Int16Array,
    Int64Array, PrimitiveArray, RecordBatch, StringArray,
};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use crate::dataset::features::{BANDS, Feature};
use crate::dataset::labels::{Labeller, Labels, RowLabel};
use crate::dataset::levels::scratch::{Stored, Stretch};
use crate::dataset::sources::conditions::{Conditions, Excluded, Weather};
use crate::dataset::split::Split;
use crate::wind::wind_angle;

static COLUMNS: LazyLock<Vec<Column>> = LazyLock::new(columns);

/// Every column of the frame table, in order.
fn columns() -> Vec<Column> {
    let keys = [
        Column::required("session", |of| {
            Ok(StringArray::from_iter_values(repeat_n(of.conditions.input.name(), of.verdicts().len())))
        }),
        Column::required("mic", |of| {
            let mics: Vec<i16> = (1..=of.conditions.input.mics() as i16).collect();
            Ok(Int16Array::from(mics.repeat(of.stretch.frames.len())))
        }),
        Column::required("start_sample", |of| {
            Ok(Int64Array::from(of.by_frame(|frame| of.conditions.framing.start(frame).0 as i64)))
        }),
        Column::required("time_s", |of| {
            Ok(Float64Array::from(of.by_frame(|frame| of.conditions.framing.centre(frame).0)))
        }),
        Column::nullable("split", |of| Ok(of.texts(|verdict| verdict.split().map(Split::name)))),
        Column::required("balanced", |of| Ok(BooleanArray::from(of.rows.balanced.clone()))),
        Column::nullable("excluded", |of| Ok(of.texts(|verdict| verdict.excluded().map(Excluded::name)))),
        Column::required("clipped", |of| Ok(BooleanArray::from(of.rows.clipped.clone()))),
        Column::nullable("label", |of| {
            Ok(of.verdicts().iter().map(|verdict| verdict.windy().map(i8::from)).collect::<Int8Array>())
        }),
        Column::nullable("n_tot_db", |of| Ok(numbers(of.rows.labels.n_tot.clone()))),
    ];
    let excesses = BANDS.iter().enumerate().map(|(place, band)| {
        Column::nullable(format!("excess_db_{band}"), move |of| {
            Ok(numbers(of.labeller.excess(of.stretch, place)?))
        })
    });
    let features = Feature::all()
        .enumerate()
        .map(|(place, feature)| Column::nullable(feature, move |of| Ok(of.features[place].clone())));
    let conditions = [
        Column::nullable("wind_speed_mps", |of| Ok(of.readings(|now| Some(now.wind?.speed.0)))),
        Column::nullable("wind_from_deg", |of| Ok(of.readings(|now| Some(now.wind?.from?.degrees())))),
        Column::nullable("head_deg", |of| Ok(of.readings(|now| Some(now.head?.0)))),
        Column::nullable("mic_angle_deg", |of| Ok(numbers(of.rows.mic_angles.clone()))),
        Column::nullable("stimulus_position_s", |of| {
            Ok(Float64Array::from(of.by_frame(|frame| Some(of.conditions.stimulus_position(frame)?.0))))
        }),
        Column::nullable("wind_dbfs", |of| Ok(of.where_labelled(&of.rows.labels.wind.level_dbfs))),
        Column::nullable("wind_to_programme_db", |of| Ok(of.where_labelled(&of.rows.labels.wind.ratio_db))),
    ];
    keys.into_iter().chain(excesses).chain(features).chain(conditions).collect()
}

/// The columns' names and types.
pub fn schema() -> SchemaRef {
    Arc::new(Schema::new(COLUMNS.iter().map(|column| column.field.clone()).collect::<Vec<_>>()))
}

/// A column's type is that of the array which its values come in, so the two cannot disagree.
struct Column {
    field: Field,
    values: Box<MakeValues>,
}

type MakeValues = dyn Fn(&ColumnInputs) -> Result<ArrayRef> + Send + Sync;

impl Column {
    fn nullable<A: TypedArray>(
        name: impl Into<String>,
        values: impl Fn(&ColumnInputs) -> Result<A> + Send + Sync + 'static,
    ) -> Self {
        Self {
            field: Field::new(name, A::DATA_TYPE, true),
            values: Box::new(move |of| Ok(Arc::new(values(of)?))),
        }
    }

    fn required<A: TypedArray>(
        name: &str,
        values: impl Fn(&ColumnInputs) -> Result<A> + Send + Sync + 'static,
    ) -> Self {
        let column = Self::nullable(name, values);
        Self { field: column.field.with_nullable(false), ..column }
    }
}

trait TypedArray: Array + 'static {
    const DATA_TYPE: DataType;
}

impl<T: ArrowPrimitiveType> TypedArray for PrimitiveArray<T> {
    const DATA_TYPE: DataType = T::DATA_TYPE;
}

impl TypedArray for StringArray {
    const DATA_TYPE: DataType = DataType::Utf8;
}

impl TypedArray for BooleanArray {
    const DATA_TYPE: DataType = DataType::Boolean;
}

/// All that a stretch's columns are made from.
struct ColumnInputs<'a> {
    rows: &'a Rows,
    conditions: &'a Conditions<'a>,
    labeller: &'a Labeller<'a>,
    stretch: &'a Stretch<'a>,
    features: Vec<Float32Array>,
}

impl ColumnInputs<'_> {
    fn verdicts(&self) -> &[RowLabel] {
        &self.rows.labels.verdicts
    }

    fn texts(&self, text: fn(RowLabel) -> Option<&'static str>) -> StringArray {
        self.verdicts().iter().copied().map(text).collect()
    }

    /// Where a row is excluded the response does not hold, and what it leaves is no wind.
    fn where_labelled(&self, values: &[f32]) -> Float32Array {
        numbers(
            values
                .iter()
                .zip(self.verdicts())
                .map(|(&value, own)| own.windy().map_or(f32::NAN, |_| value))
                .collect(),
        )
    }

    /// Each frame's value, once for each microphone.
    fn by_frame<T: Copy>(&self, value: impl Fn(usize) -> T) -> Vec<T> {
        let (mut rows, mics) = (Vec::with_capacity(self.verdicts().len()), self.conditions.input.mics());
        self.stretch.frames.clone().for_each(|frame| rows.extend(repeat_n(value(frame), mics)));
        rows
    }

    fn readings(&self, reading: fn(&Weather) -> Option<f64>) -> Float32Array {
        let Rows { weather, first_frame, .. } = self.rows;
        numbers(
            self.by_frame(|frame| {
                reading(&weather[frame - first_frame]).map_or(f32::NAN, |value| value as f32)
            }),
        )
    }
}

/// What is known of a stretch's rows beyond the scratch file.
pub struct Rows {
    pub first_frame: usize,
    pub labels: Labels,
    pub balanced: Vec<bool>,
    pub clipped: Vec<bool>,
    pub mic_angles: Vec<f32>,
    /// One for each frame.
    pub weather: Vec<Weather>,
}

impl Rows {
    pub fn new(
        conditions: &Conditions,
        stretch: &Stretch,
        labels: Labels,
        balanced: Vec<bool>,
    ) -> Result<Self> {
        let (input, weather) = (conditions.input, conditions.weather(stretch.frames));
        let angle = |now: Weather, mic| {
            Some(wind_angle(now.wind?.from?, input.zero, now.head?, input.exposed.azimuth(mic)?).degrees()
                as f32)
        };
        let angles = |&now| input.exposed.mics().map(move |mic| angle(now, mic).unwrap_or(f32::NAN));
        Ok(Self {
            first_frame: stretch.frames.start,
            labels,
            balanced,
            clipped: stretch.read(Stored::Clipped)?.iter().map(|&clipped| clipped > 0.0).collect(),
            mic_angles: weather.iter().flat_map(angles).collect(),
            weather,
        })
    }

    /// Every feature's column, without the values that a dead partner would spoil.
    pub fn features(conditions: &Conditions, stretch: &Stretch) -> Result<Vec<Vec<f32>>> {
        let broken = conditions.rows_with_broken_pair(stretch.frames);
        let read = |(place, feature): (usize, Feature)| {
            let mut values = stretch.read(Stored::Feature(place))?;
            if feature.needs_partner() {
                broken.iter().for_each(|&row| values[row] = f32::NAN);
            }
            Ok(values)
        };
        Feature::all().enumerate().map(read).collect()
    }

    pub fn batch(
        &self,
        conditions: &Conditions,
        labeller: &Labeller,
        stretch: &Stretch,
        features: Vec<Vec<f32>>,
    ) -> Result<RecordBatch> {
        let features = features.into_iter().map(numbers).collect();
        let inputs = ColumnInputs { rows: self, conditions, labeller, stretch, features };
        let columns = COLUMNS.iter().map(|column| (column.values)(&inputs)).collect::<Result<_>>()?;
        Ok(RecordBatch::try_new(schema(), columns)?)
    }
}

/// A column with real nulls where a value is missing.
fn numbers(values: Vec<f32>) -> Float32Array {
    let complete = values.iter().fold(true, |complete, value| complete & value.is_finite());
    let present = (!complete).then(|| values.iter().map(|value| value.is_finite()).collect());
    Float32Array::new(values.into(), present)
}
