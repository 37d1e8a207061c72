//! Pairs of exposed and shielded clips, as a Hugging Face audio folder.
//!
//! Clips follow each other within a split, and begin again after a stretch in which every
//! microphone is masked. A microphone gives a pair if none of its frames is masked; pauses at the
//! noise floor are part of the sound and stay in.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::clip_index::{ClipIndex, Description};
use crate::audio::{Format, Take, WavWriter};
use crate::dataset::features::{Extractor, Framing, RATE};
use crate::dataset::labels::RowLabel;
use crate::dataset::sources::conditions::{Excluded, Weather};
use crate::dataset::sources::input::Input;
use crate::dataset::split::{Shares, Split};
use crate::dataset::table::Rows;
use crate::dsp::tally::Moments;
use crate::units::{Bearing, Channel, Frames, Mic, RelativeAngle, Seconds};

/// What one microphone's frames of the current clip were like.
#[derive(Clone, Default)]
struct ClipTally {
    spoiled: bool,
    clipped: bool,
    windy: Moments,
    n_tot: Moments,
    angles: Vec<Option<Bearing>>,
}

pub struct Clips<'a> {
    index: &'a mut ClipIndex,
    input: &'a Input,
    shares: &'a Shares,
    /// Shielded, exposed.
    audio: [Extractor; 2],
    framing: Framing,
    length: Duration,
    weather: Vec<Weather>,
    mics: Vec<ClipTally>,
    /// How many pairs have been written.
    pub written: u64,
}

impl<'a> Clips<'a> {
    pub fn new(
        index: &'a mut ClipIndex,
        input: &'a Input,
        shares: &'a Shares,
        framing: Framing,
        length: Duration,
    ) -> Result<Self> {
        std::fs::create_dir_all(&index.folder)?;
        let (audio, mics) =
            (input.extractors(framing, &index.folder)?, vec![ClipTally::default(); input.mics()]);
        Ok(Self { index, input, shares, audio, framing, length, weather: Vec::new(), mics, written: 0 })
    }

    pub fn take(&mut self, rows: &Rows) -> Result<()> {
        let frames_per_clip = (RATE.frames(self.length).0 as usize).div_ceil(self.framing.hop);
        for (frame, &weather) in rows.weather.iter().enumerate() {
            self.weather.push(weather);
            for (row, heard) in (frame * self.mics.len()..).zip(&mut self.mics) {
                match rows.labels.verdicts[row] {
                    RowLabel::Excluded(reason) => heard.spoiled |= reason != Excluded::NoiseFloor,
                    RowLabel::Labelled { windy, .. } => {
                        heard.windy.add(u8::from(windy).into());
                        heard.n_tot.add(rows.labels.n_tot[row].into());
                    }
                }
                heard.clipped |= rows.clipped[row];
                let angle = rows.mic_angles[row];
                heard.angles.push(angle.is_finite().then(|| Bearing::from_degrees(angle.into())));
            }
            let last = rows.first_frame + frame;
            let first = last + 1 - self.weather.len();
            let share =
                self.shares.iter().find(|(frames, _)| frames.contains(&first) && frames.contains(&last));
            match share {
                Some(&(_, split)) if self.weather.len() == frames_per_clip => self.write(first, split)?,
                Some(_) if self.mics.iter().any(|heard| !heard.spoiled) => continue,
                _ => {}
            }
            self.weather.clear();
            self.mics.fill(ClipTally::default());
        }
        Ok(())
    }

    fn write(&mut self, first_frame: usize, split: Split) -> Result<()> {
        let fit = |mic: &Mic| !self.mics[mic.index()].spoiled && self.mics[mic.index()].windy.count > 0;
        let mics: Vec<Mic> = self.input.exposed.mics().filter(fit).collect();
        if mics.is_empty() {
            return Ok(());
        }
        let (folder, start) = (self.index.folder.join(split.name()), self.framing.start(first_frame));
        // The loader takes a name with a word such as "test" in it for a member of that split, so
        // files are named by the session's id rather than by what the user called it.
        let id: String = self.input.provenance.id.chars().filter(char::is_ascii_hexdigit).collect();
        let name = |mic: Mic, side: &str| format!("{id}/{:011}-mic{mic}-{side}.wav", start.0);
        std::fs::create_dir_all(folder.join(&id))?;
        for (side, audio) in ["shielded", "exposed"].into_iter().zip(&self.audio) {
            let paths = mics.iter().map(|&mic| folder.join(name(mic, side)));
            self.copy(audio.take(), RATE.seconds(start), &mics, paths)?;
        }
        let describe = |&mic: &Mic| {
            let heard = &self.mics[mic.index()];
            Description {
                exposed_file_name: name(mic, "exposed"),
                shielded_file_name: name(mic, "shielded"),
                session: self.input.name(),
                mic,
                start: RATE.seconds(start),
                windy_share: heard.windy.mean(),
                n_tot_db: heard.n_tot.mean(),
                clipped: heard.clipped,
                wind_speed_mps: mean(self.weather.iter().map(|now| Some(now.wind?.speed.0))),
                wind_from_deg: mean_direction(self.weather.iter().map(|now| now.wind?.from)),
                head_deg: mean(self.weather.iter().map(|now| Some(now.head?.0))),
                mic_angle_deg: mean_direction(heard.angles.iter().copied())
                    .map(|degrees| RelativeAngle::from_degrees(degrees).degrees()),
            }
        };
        let descriptions: Vec<_> = mics.iter().map(describe).collect();
        self.written += mics.len() as u64;
        self.index.add(split, &descriptions)
    }

    /// Copies each microphone's samples unchanged, at the recording's own rate.
    fn copy(
        &self,
        take: &Take,
        start: Seconds,
        mics: &[Mic],
        paths: impl Iterator<Item = impl AsRef<Path>>,
    ) -> Result<()> {
        let format = Format { channels: 1, ..take.format() };
        let length = format.rate.frames(self.length).0 as usize;
        let channels: Vec<_> = mics.iter().map(|mic| Channel::from_index(mic.index())).collect();
        let (mut paths, mut samples) = (paths, Vec::new());
        for channels in channels.chunks(8) {
            samples.resize(channels.len() * length, 0.0);
            take.read_rows(format.rate.frames(start).0 as i64, channels, &mut samples)?;
            for (samples, path) in samples.chunks(length).zip(&mut paths) {
                let mut file =
                    WavWriter::create(path.as_ref(), format, Some(Frames(length as u64)), "dataset")?;
                file.write(samples)?;
                file.finish()?;
            }
        }
        Ok(())
    }
}

fn mean(values: impl ExactSizeIterator<Item = Option<f64>>) -> Option<f64> {
    let count = values.len() as f64;
    Some(values.sum::<Option<f64>>()? / count)
}

fn mean_direction(directions: impl ExactSizeIterator<Item = Option<Bearing>> + Clone) -> Option<f64> {
    let east = mean(directions.clone().map(|direction| Some(direction?.vector().0)))?;
    let north = mean(directions.map(|direction| Some(direction?.vector().1)))?;
    Bearing::from_vector(east, north).map(Bearing::degrees)
}
