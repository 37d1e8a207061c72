//! The `aligned/` folder: its `alignment.json`, `exclusions.csv` and `wind.csv`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::logs::{cell, parse_cell};
use super::{Evidence, Exclusion, Reason, Turn, lines, names};
use crate::profile::Prototype;
use crate::stimulus::{BURST_LENGTH, BurstNumber};
use crate::store::{spreadsheet_text, text, version};
use crate::units::{
    Bearing, Dbfs, Decibels, Frames, HeadAngle, HostTime, Mic, Ppm, SampleRate, Seconds, Span, Speed,
};
use crate::wind::{MAX_READING_GAP, Series, Wind, wind_angle};

/// The version of `alignment.json` and its folder.
pub const ALIGNMENT_VERSION: u32 = 1;

/// The contents of `alignment.json`. All times are aligned time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alignment {
    /// See [`ALIGNMENT_VERSION`].
    pub format_version: u32,
    /// The version of windrig that made it.
    pub program_version: String,
    /// A digest of the inputs, which tells when the folder is out of date.
    pub made_from: String,
    /// The prototype whose frames are the timeline.
    pub reference: String,
    /// The rate of every aligned file.
    pub rate_hz: SampleRate,
    /// The length of every aligned file.
    pub frames: Frames,
    /// By name. One that has no recording yet is absent.
    pub prototypes: BTreeMap<String, AlignedPrototype>,
    /// Every burst that was due within the timeline, heard or not.
    pub bursts: Vec<BurstRecord>,
    /// The speaker's clock against the reference's.
    pub speaker: Option<Rate>,
    /// The reference's clock against the host's.
    pub reference_against_host: Option<Rate>,
    /// Pairs of host time and aligned time; see [`Self::time_of`].
    pub host_times: Vec<(HostTime, Seconds)>,
    /// The length of one loop of the programme.
    pub programme_s: Option<Seconds>,
}

/// A clock's mean rate against another's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rate {
    /// Positive when it runs faster.
    pub drift_ppm: Ppm,
    /// The standard error of that.
    pub uncertainty_ppm: Ppm,
}

/// How one prototype was placed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlignedPrototype {
    /// The time of its first sample; none if none of it could be placed.
    pub offset_s: Option<Seconds>,
    /// Its clock's mean rate against the reference's; none likewise.
    pub drift_ppm: Option<Ppm>,
    /// The standard error of the drift.
    pub uncertainty_ppm: Option<Ppm>,
    /// The RMS error to expect, in aligned samples: in what was placed to a sample, or in all of it if
    /// nothing was. It is 0 on the reference's clock.
    pub uncertainty_samples: Option<f64>,
    /// The audio that it lost.
    pub gaps: Vec<AlignedGap>,
    /// The frames that it gained.
    #[serde(default)]
    pub gains: Vec<AlignedGain>,
    /// Whether it is on the reference's clock, and so was copied bit for bit.
    pub copied: bool,
    /// Its microphones, in the order of the aligned file's channels.
    pub mics: Vec<MicHealth>,
    /// Its clock over time, in at most a few hundred points; empty if it was copied.
    pub drift: Vec<DriftPoint>,
}

/// Audio that is missing from a recording, and is silence in the aligned file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlignedGap {
    /// When the loss began.
    pub start_s: Seconds,
    /// How many of the recording's own frames are missing.
    pub lost_frames: Frames,
    /// The standard error of that.
    pub uncertainty_frames: f64,
    /// How the loss is known.
    pub evidence: Evidence,
}

/// Frames that a recording holds and its clock never took, and that the aligned file leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlignedGain {
    /// Where they were.
    pub start_s: Seconds,
    /// How many of the recording's own frames they are.
    pub gained_frames: Frames,
}

/// How one microphone heard the bursts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MicHealth {
    /// Its channel on the card, or in the imported file.
    pub channel: crate::units::Channel,
    /// The median level of the bursts that it heard, without wind and noise.
    pub burst_level_dbfs: Option<Dbfs>,
    /// How many bursts it heard.
    pub bursts_heard: usize,
}

/// A clock at one time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DriftPoint {
    pub time_s: Seconds,
    /// How far it has run ahead of the reference since it was first placed, losses apart.
    pub ahead_samples: f64,
    /// The standard error of the time map here.
    pub uncertainty_samples: f64,
}

/// One burst of the playback.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BurstRecord {
    pub number: BurstNumber,
    /// When it reached the reference, or would have.
    pub time_s: Seconds,
    /// Where it starts in the playback; unknown for the closing burst of an imported session.
    pub playback_s: Option<Seconds>,
    /// The prototypes that heard it, by name.
    pub heard: BTreeMap<String, BurstReception>,
}

/// How one prototype heard one burst.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BurstReception {
    /// The best microphone's correlation peak, in standard deviations of the noise.
    pub score: f64,
    /// How much later than the reference it hears the burst once aligned; none if it was copied.
    pub residual_samples: Option<f64>,
    /// The standard error of that measurement.
    pub uncertainty_samples: Option<f64>,
    /// The burst's level at each microphone; none where it was not heard.
    pub levels_dbfs: Vec<Option<Dbfs>>,
    /// The standard errors of those; none also where the microphone clipped during the burst.
    pub level_errors_db: Vec<Option<Decibels>>,
}

impl AlignedPrototype {
    /// Whether any of it is placed to a sample.
    pub fn is_placed(&self) -> bool {
        self.copied || !self.drift.is_empty()
    }
}

impl Alignment {
    /// From 0 to the end of the aligned files.
    pub fn span(&self) -> Span {
        Span::new(Seconds(0.0), self.rate_hz.seconds(self.frames))
    }

    /// The aligned time of an entry in the journal or the logs.
    pub fn time_of(&self, host: HostTime) -> Option<Seconds> {
        let next = self.host_times.partition_point(|pair| pair.0 <= host);
        let (before, time) = *self.host_times.get(next.saturating_sub(1))?;
        let slope = match self.host_times.get(next) {
            Some(&(after, later)) if next > 0 => (later - time).0 / (after - before).0,
            _ => 1.0,
        };
        Some(time + Seconds((host - before).0 * slope))
    }

    /// Where in the programme's loop the sound heard at `time` lies; none before the first burst
    /// and from the closing one on.
    pub fn stimulus_position(&self, time: Seconds) -> Option<Seconds> {
        let burst = &self.bursts[self.bursts.partition_point(|burst| burst.time_s <= time).checked_sub(1)?];
        let start = burst.playback_s.filter(|_| burst.number != BurstNumber::CLOSING)?;
        let pace = self.speaker.map_or(1.0, |speaker| speaker.drift_ppm.ratio());
        Some(Seconds((start.0 + (time - burst.time_s).0 * pace) % self.programme_s?.0))
    }

    /// As [`stimulus_position`](Self::stimulus_position), but only if the bursts on either side
    /// show that the speaker neither stalled nor skipped.
    pub fn certain_stimulus_position(&self, time: Seconds) -> Option<Seconds> {
        const SLACK: Seconds = Seconds(0.05);
        let next = self.bursts.partition_point(|burst| burst.time_s <= time);
        let (before, after) = (&self.bursts[next.checked_sub(1)?], self.bursts.get(next));
        let is_on_time = |after: &BurstRecord| {
            let planned = after.playback_s.zip(before.playback_s).map(|(after, before)| after - before);
            planned.is_none_or(|planned| {
                (after.time_s - before.time_s - planned).0.abs() < SLACK.0 + 1e-3 * planned.0
            })
        };
        self.stimulus_position(time).filter(|_| !before.heard.is_empty() && after.is_none_or(is_on_time))
    }

    /// When the closing burst is over, if there is one.
    pub fn trip_end(&self) -> Option<Seconds> {
        self.bursts
            .last()
            .filter(|burst| burst.number == BurstNumber::CLOSING)
            .map(|burst| burst.time_s + BURST_LENGTH)
    }

    /// The logs' time from a little before the timeline to a little after; none if nothing ties them to it.
    pub fn host_span(&self) -> Option<Span<HostTime>> {
        let (&(first, start), &(last, end)) = (self.host_times.first()?, self.host_times.last()?);
        Some(Span::new(first - (start + MAX_READING_GAP), last + (self.span().end - end + MAX_READING_GAP)))
    }

    /// Reads `alignment.json` in `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(names::ALIGNMENT);
        version::parse(
            &text::read(&path)?,
            &path,
            "alignment",
            ALIGNMENT_VERSION,
            "run `windrig align` again",
        )
    }
}

/// One row of the aligned `wind.csv`, but for the microphones' angles, which follow from it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WindRow {
    pub time: Seconds,
    /// The wind, if known.
    pub wind: Option<Wind>,
    /// The head's angle, if known.
    pub head: Option<HeadAngle>,
}

#[derive(Serialize, Deserialize)]
struct ExclusionRow {
    start_s: f64,
    end_s: f64,
    prototype: Option<String>,
    mic: Option<Mic>,
    reason: Reason,
}

/// An aligned folder, without its audio.
#[derive(Clone, Debug)]
pub struct Aligned {
    pub folder: PathBuf,
    /// What `align` found.
    pub alignment: Alignment,
    /// The mask, in order of time.
    pub exclusions: Vec<Exclusion>,
    pub wind: Series<Seconds, Wind>,
    /// The head's angle: 0 throughout if the rig has no head.
    pub head: Series<Seconds, HeadAngle>,
    /// From `assess::prepare`: no command changes the folder while this lives.
    pub turn: Option<Turn>,
}

impl Aligned {
    /// Reads the aligned folder as it is. `assess::prepare` also brings it up to date.
    pub fn open(folder: &Path) -> Result<Self> {
        let alignment = Alignment::read(folder)?;
        let path = folder.join(names::EXCLUSIONS);
        let rows: Vec<ExclusionRow> = csv::Reader::from_path(&path)
            .and_then(|mut reader| reader.deserialize().collect())
            .with_context(|| format!("cannot read {}; run `windrig align` again", path.display()))?;
        let exclusion = |ExclusionRow { start_s, end_s, prototype, mic, reason }| Exclusion {
            span: Span::new(start_s, end_s).map(Seconds),
            prototype,
            mic,
            reason,
        };
        Self::drafted(folder, alignment, rows.into_iter().map(exclusion).collect())
    }

    /// A folder that holds its audio and its wind, but not yet the rest.
    pub fn drafted(folder: &Path, alignment: Alignment, exclusions: Vec<Exclusion>) -> Result<Self> {
        let wind_rows = lines::read(&folder.join(names::WIND), 1, WindRow::parse)?;
        Ok(Self {
            folder: folder.to_owned(),
            alignment,
            exclusions,
            wind: Series::new(wind_rows.iter().map(|row| (row.time, row.wind)).collect()),
            head: Series::new(wind_rows.iter().map(|row| (row.time, row.head)).collect()),
            turn: None,
        })
    }

    /// Where `mic` is clear, on all the `prototypes` of these names, of each reason that `counts`.
    pub fn clear(&self, prototypes: &[&str], mic: Mic, counts: impl Fn(Reason) -> bool) -> Vec<Span> {
        let applies =
            |own: &&Exclusion| counts(own.reason) && prototypes.iter().any(|name| own.applies_to(name, mic));
        self.alignment.span().without(self.exclusions.iter().filter(applies).map(|own| own.span))
    }

    /// Where an exposed `mic` is clear, and so is its shielded twin: that of its number, or else the first.
    pub fn clear_with_twin(
        &self,
        exposed: &Prototype,
        shielded: &Prototype,
        mic: Mic,
        counts: impl Fn(Reason) -> bool,
    ) -> Vec<Span> {
        let twin = self.clear(&[&shielded.name], mic.twin_among(shielded.channels.len()), &counts);
        Span::difference(&self.clear(&[&exposed.name], mic, &counts), self.alignment.span().without(twin))
    }

    /// The name of a prototype's aligned audio.
    pub fn audio_name(prototype: &str) -> String {
        format!("{prototype}.wav")
    }

    /// The aligned audio of a prototype in `folder`.
    pub fn audio_in(folder: &Path, prototype: &str) -> PathBuf {
        folder.join(Self::audio_name(prototype))
    }

    /// The aligned audio of a prototype.
    pub fn audio(&self, prototype: &str) -> PathBuf {
        Self::audio_in(&self.folder, prototype)
    }

    /// Writes `alignment.json` and `exclusions.csv` into `folder`.
    pub fn write_mask(folder: &Path, alignment: &Alignment, exclusions: &[Exclusion]) -> Result<()> {
        fs::write(folder.join(names::ALIGNMENT), serde_json::to_string_pretty(alignment)? + "\n")?;
        let mut table =
            csv::WriterBuilder::new().has_headers(false).from_path(folder.join(names::EXCLUSIONS))?;
        table.write_record(["start_s", "end_s", "prototype", "mic", "reason"])?;
        for Exclusion { span, prototype, mic, reason } in exclusions {
            // Rounded outwards to a microsecond, so that no excluded sample is let back in.
            let (start_s, end_s) = ((span.start.0 * 1e6).floor() / 1e6, (span.end.0 * 1e6).ceil() / 1e6);
            let prototype = prototype.as_deref().map(|name| spreadsheet_text(name).into_owned());
            table.serialize(ExclusionRow { start_s, end_s, prototype, mic: *mic, reason: *reason })?;
        }
        Ok(table.flush()?)
    }

    /// Writes `wind.csv` into `folder`, with the wind angle of each microphone of `exposed`.
    pub fn write_wind(
        folder: &Path,
        rows: &[WindRow],
        zero: Bearing,
        exposed: Option<&Prototype>,
    ) -> Result<()> {
        let mics: Vec<_> = exposed
            .iter()
            .flat_map(|exposed| exposed.mics().map(|mic| (mic, exposed.azimuth(mic))))
            .collect();
        let mut table = csv::Writer::from_path(folder.join(names::WIND))?;
        let columns = ["time_s", "speed_mps", "wind_from_deg", "head_deg"].map(str::to_owned);
        table.write_record(
            columns.into_iter().chain(mics.iter().map(|(mic, _)| format!("mic{mic}_angle_deg"))),
        )?;
        for &WindRow { time, wind, head } in rows {
            let from = wind.and_then(|wind| wind.from);
            let angle = |azimuth| Some(wind_angle(from?, zero, head?, azimuth).degrees());
            let readings = [
                cell(Some(time.0), 4),
                cell(wind.map(|wind| wind.speed.0), 4),
                cell(from.map(Bearing::degrees), 2),
                cell(head.map(|head| head.0), 2),
            ];
            table.write_record(
                readings.into_iter().chain(mics.iter().map(|(_, azimuth)| cell(azimuth.and_then(angle), 2))),
            )?;
        }
        Ok(table.flush()?)
    }
}

impl WindRow {
    fn parse(row: &str) -> Option<Self> {
        let [time, speed, from, head] =
            row.split(',').take(4).map(parse_cell).collect::<Option<Vec<_>>>()?.try_into().ok()?;
        let wind = speed.map(|speed| Wind { speed: Speed(speed), from: from.map(Bearing::from_degrees) });
        Some(Self { time: Seconds(time?), wind, head: head.map(HeadAngle) })
    }
}
