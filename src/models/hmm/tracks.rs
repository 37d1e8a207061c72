//! The chosen microphones' rows of a table, side by side and in order of time.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::HmmOptions;
use super::chain::MAX_MICS;
use crate::dataset::{RowGroup, Table};
use crate::progress::Progress;
use crate::units::RelativeAngle;

/// About 175 hours at the default hop, which take 1.7 GB.
const MAX_FRAMES: usize = 60_000_000;

/// One frame of all chosen microphones.
#[derive(Clone, Copy)]
pub struct Frame {
    /// A bit for each microphone that has a label here.
    pub labelled: u8,
    /// A bit for each that is windy.
    pub windy: u8,
    pub levels: [f32; MAX_MICS],
    /// NaN if unknown.
    pub speed: f32,
    /// The wind's angle to the first microphone; NaN if unknown.
    pub angle: f32,
}

impl Frame {
    pub const ABSENT: Self =
        Self { labelled: 0, windy: 0, levels: [0.0; MAX_MICS], speed: f32::NAN, angle: f32::NAN };
}

/// Every frame of each session, by the session's name.
pub type Tracks = BTreeMap<String, Vec<Frame>>;

struct MicRow {
    session: usize,
    frame: usize,
    /// The microphone's place among those chosen.
    place: usize,
    label: f32,
    level: f32,
    speed: f32,
    angle: f32,
}

pub fn read(table: &Table, choice: &HmmOptions, progress: &dyn Progress) -> Result<Tracks> {
    let (mut tracks, mut frames, mut present) = (Tracks::new(), 0, [false; MAX_MICS]);
    let mut all_names = std::collections::BTreeSet::new();
    table.scan(
        progress,
        |group| rows(group, choice, table.framing.hop),
        |(names, rows)| {
            for rows in rows.chunk_by(|a, b| a.session == b.session) {
                let track = tracks.entry(names[rows[0].session].clone()).or_default();
                let length = rows.iter().map(|row| row.frame.saturating_add(1)).fold(track.len(), usize::max);
                frames = (length - track.len()).saturating_add(frames);
                ensure!(
                    frames <= MAX_FRAMES,
                    "the limit is {MAX_FRAMES} frames; choose one session with --session"
                );
                track.resize(length, Frame::ABSENT);
                for row in rows {
                    present[row.place] = true;
                    row.enter(&mut track[row.frame]);
                }
            }
            all_names.extend(names);
            Ok(())
        },
    )?;
    if let Some(name) = choice.session.as_ref().filter(|name| !all_names.contains(*name)) {
        anyhow::bail!("the dataset has no session {name:?}; it has {:?}", Vec::from_iter(all_names));
    }
    for (mic, present) in choice.mics.iter().zip(present) {
        ensure!(present, "the dataset has no microphone {mic}; its card lists those that it has");
    }
    Ok(tracks)
}

impl MicRow {
    fn enter(&self, frame: &mut Frame) {
        if self.place == 0 {
            (frame.speed, frame.angle) = (self.speed, self.angle);
        }
        if self.label.is_finite() && self.level.is_finite() {
            frame.labelled |= 1 << self.place;
            frame.windy |= (self.label as u8) << self.place;
            frame.levels[self.place] = self.level;
        }
    }
}

/// The sessions' names, and the rows that are wanted.
fn rows(group: &RowGroup, choice: &HmmOptions, hop: usize) -> Result<(Vec<String>, Vec<MicRow>)> {
    let mut names: Vec<String> = Vec::new();
    let sessions = group.texts("session", None, |text| {
        Some(names.iter().rposition(|name| name.as_bytes() == text).unwrap_or_else(|| {
            names.push(String::from_utf8_lossy(text).into_owned());
            names.len() - 1
        }))
    })?;
    let (starts, mics) = (group.exact_numbers("start_sample")?, group.numbers("mic")?);
    let (labels, levels) = (group.labels(choice.split)?, group.numbers("n_tot_db")?);
    let (speeds, angles) = (group.numbers("wind_speed_mps")?, angles(group, choice)?);
    let wanted = |session: &usize| choice.session.as_ref().is_none_or(|name| *name == names[*session]);
    let row = |at: usize| {
        Some(MicRow {
            place: choice.mics.iter().position(|mic| f32::from(mic.number()) == mics[at])?,
            session: sessions[at].filter(wanted)?,
            frame: (starts[at] >= 0.0).then_some(starts[at] as usize / hop)?,
            label: labels[at],
            level: levels[at],
            speed: speeds[at],
            angle: angles[at],
        })
    };
    let rows = (0..group.rows()).filter_map(row).collect();
    Ok((names, rows))
}

/// Steadiness needs no azimuths: without them, the wind's direction against the head shows it.
fn angles(group: &RowGroup, choice: &HmmOptions) -> Result<Vec<f32>> {
    let mut angles = group.numbers("mic_angle_deg")?;
    if choice.steady && choice.angle.is_none() && angles.iter().all(|angle| angle.is_nan()) {
        let (from, head) = (group.numbers("wind_from_deg")?, group.numbers("head_deg")?);
        let against_head =
            |(from, head): (f32, f32)| RelativeAngle::from_degrees((from - head).into()).degrees() as f32;
        angles = from.into_iter().zip(head).map(against_head).collect();
    }
    Ok(angles)
}
