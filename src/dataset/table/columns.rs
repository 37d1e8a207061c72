//! The columns of a stretch of rows.

use std::iter::repeat_n;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::{
    ArrayRef, BooleanArray, Float32Array, Float64Array, Int8Array, Int16Array, Int64Array, RecordBatch,
    StringArray,
};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use crate::audio::CLIP_LEVEL;
use crate::dataset::features::{BANDS, Feature};
use crate::dataset::labels::{Labeller, Labels, Verdict};
use crate::dataset::measured::{Stored, Stretch};
use crate::dataset::split::Split;
use crate::dataset::timeline::{Excluded, Timeline, Weather};
use crate::wind::wind_angle;

/// The columns, in the order in which [`Rows::batch`] makes them.
pub fn schema() -> SchemaRef {
    let keys = [
        Field::new("session", DataType::Utf8, false),
        Field::new("mic", DataType::Int16, false),
        Field::new("start_sample", DataType::Int64, false),
        Field::new("time_s", DataType::Float64, false),
        Field::new("split", DataType::Utf8, true),
        Field::new("balanced", DataType::Boolean, false),
        Field::new("excluded", DataType::Utf8, true),
        Field::new("clipped", DataType::Boolean, false),
        Field::new("label", DataType::Int8, true),
    ];
    let numbers = (["n_tot_db".to_owned()].into_iter())
        .chain(BANDS.map(|band| format!("excess_db_{band}")))
        .chain(Feature::all().map(String::from))
        .chain(["wind_speed_mps", "wind_from_deg", "head_deg", "mic_angle_deg"].map(String::from))
        .map(|name| Field::new(name, DataType::Float32, true));
    let position = Field::new("stimulus_position_s", DataType::Float64, true);
    Arc::new(Schema::new(keys.into_iter().chain(numbers).chain([position]).collect::<Vec<_>>()))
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
    pub fn new(timeline: &Timeline, stretch: &Stretch, labels: Labels, balanced: Vec<bool>) -> Result<Self> {
        let (input, weather) = (timeline.input, timeline.weather(stretch.frames));
        let angle = |now: Weather, mic| {
            Some(wind_angle(now.wind?.from?, input.zero, now.head?, input.exposed.azimuth(mic)?).degrees()
                as f32)
        };
        let angles = |&now| input.exposed.mics().map(move |mic| angle(now, mic).unwrap_or(f32::NAN));
        Ok(Self {
            first_frame: stretch.frames.start,
            labels,
            balanced,
            clipped: stretch.read(Stored::Peak)?.iter().map(|&peak| peak >= CLIP_LEVEL).collect(),
            mic_angles: weather.iter().flat_map(angles).collect(),
            weather,
        })
    }

    /// Every feature's column, without the values that a dead partner would spoil.
    pub fn features(timeline: &Timeline, stretch: &Stretch) -> Result<Vec<Vec<f32>>> {
        let broken = timeline.rows_with_broken_pair(stretch.frames);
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
        timeline: &Timeline,
        labeller: &Labeller,
        stretch: &Stretch,
        features: Vec<Vec<f32>>,
    ) -> Result<RecordBatch> {
        let mics = timeline.input.mics();
        let mut columns = self.keys(timeline);
        columns.push(numbers(self.labels.n_tot.clone()));
        for band in 0..BANDS.len() {
            columns.push(numbers(labeller.excess(stretch, band)?));
        }
        columns.extend(features.into_iter().map(numbers));
        let readings: [fn(&Weather) -> Option<f64>; 3] =
            [|now| Some(now.wind?.speed.0), |now| Some(now.wind?.from?.degrees()), |now| Some(now.head?.0)];
        for reading in readings {
            let values = self.weather.iter().map(|now| reading(now).map_or(f32::NAN, |value| value as f32));
            columns.push(numbers(for_each_mic(values, mics)));
        }
        columns.push(numbers(self.mic_angles.clone()));
        let positions =
            stretch.frames.clone().map(|frame| timeline.stimulus_position(frame).map(|time| time.0));
        columns.push(Arc::new(Float64Array::from(for_each_mic(positions, mics))));
        Ok(RecordBatch::try_new(schema(), columns)?)
    }

    fn keys(&self, timeline: &Timeline) -> Vec<ArrayRef> {
        let (input, framing, verdicts) = (timeline.input, timeline.framing, &self.labels.verdicts);
        let (mics, frames) = (input.mics(), self.first_frame..self.first_frame + self.weather.len());
        let texts = |text: fn(Verdict) -> Option<&'static str>| {
            verdicts.iter().map(|&one| text(one)).collect::<StringArray>()
        };
        vec![
            Arc::new(StringArray::from_iter_values(repeat_n(input.name(), verdicts.len()))),
            Arc::new(Int16Array::from((1..=mics as i16).collect::<Vec<_>>().repeat(frames.len()))),
            Arc::new(Int64Array::from(for_each_mic(
                frames.clone().map(|frame| framing.start(frame).0 as i64),
                mics,
            ))),
            Arc::new(Float64Array::from(for_each_mic(frames.map(|frame| framing.centre(frame).0), mics))),
            Arc::new(texts(|verdict| verdict.split().map(Split::name))),
            Arc::new(BooleanArray::from(self.balanced.clone())),
            Arc::new(texts(|verdict| verdict.excluded().map(Excluded::name))),
            Arc::new(BooleanArray::from(self.clipped.clone())),
            Arc::new(verdicts.iter().map(|verdict| verdict.windy().map(i8::from)).collect::<Int8Array>()),
        ]
    }
}

fn for_each_mic<T: Copy>(frames: impl ExactSizeIterator<Item = T>, mics: usize) -> Vec<T> {
    let mut rows = Vec::with_capacity(frames.len() * mics);
    frames.for_each(|value| rows.extend(repeat_n(value, mics)));
    rows
}

/// A column with real nulls where a value is missing.
fn numbers(values: Vec<f32>) -> ArrayRef {
    let complete = values.iter().fold(true, |complete, value| complete & value.is_finite());
    let present = (!complete).then(|| values.iter().map(|value| value.is_finite()).collect());
    Arc::new(Float32Array::new(values.into(), present))
}
