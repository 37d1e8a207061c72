//! One session on its way into a dataset, once it is measured and has a calibration.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use anyhow::Result;

use super::balance::Balancer;
use super::calibration::{Calibration, NoiseFloor};
use super::export::{ClipIndex, Clips, LabelTracks, csv};
use super::input::Input;
use super::labels::{Labeller, Screen};
use super::measured::{Measured, Stretch};
use super::names;
use super::settings::Settings;
use super::split::{Shares, Split};
use super::summary::{CalibrationReport, Classes, Counts, Distributions, Loss, SessionSummary};
use super::survey::{Residual, Survey};
use super::table::{Encoder, PartWriter, Rows};
use super::timeline::{Census, Timeline};
use super::wind_evidence::Residues;
use crate::progress::Progress;
use crate::units::{Decibels, Seconds};

/// What all sessions write into.
pub struct Destination<'a> {
    pub folder: &'a Path,
    pub clip_index: ClipIndex,
    pub distributions: Distributions,
}

pub struct Member<'a> {
    pub input: &'a Input,
    pub settings: &'a Settings,
    pub census: &'a [Census],
    pub measured: Measured,
    pub calibration: &'a Calibration,
    /// How well the burst levels agree, if the calibration is borrowed.
    pub mismatch: Option<Decibels>,
    /// How much of its own calm by the readings held wind.
    pub gusts: Seconds,
    pub floors: Vec<Option<NoiseFloor>>,
    pub shares: Shares,
    /// Found by [`Self::survey`].
    pub residues: Residues,
}

impl Member<'_> {
    pub fn survey(&mut self, timeline: &Timeline) -> Result<Survey> {
        self.residues = self.labeller(timeline).fit_residues(&self.measured)?;
        Survey::take(timeline, &self.measured, &self.labeller(timeline))
    }

    /// Writes its part of the table and of each export, and gives up its scratch file.
    pub fn write(
        self,
        survey: &Survey,
        quotas: [u64; 3],
        Destination { folder, clip_index, distributions }: &mut Destination,
        progress: &dyn Progress,
    ) -> Result<SessionSummary> {
        let (input, settings, export) = (self.input, self.settings, self.settings.export);
        let timeline = Timeline::open(input, settings)?;
        let (labeller, encoder) = (self.labeller(&timeline), Encoder::new()?);
        let balancer = Balancer::new(&survey.cells, quotas, settings.split.seed);
        let prepare = |stretch: Stretch| {
            let labels = labeller.label(&stretch)?;
            let balanced = balancer.pick(&labels.verdicts, &survey.before[stretch.index]);
            let features = Rows::features(&timeline, &stretch)?;
            let histograms = Distributions::of(&labels.verdicts, &labels.n_tot, &features);
            let rows = Rows::new(&timeline, &stretch, labels, balanced)?;
            let batch = rows.batch(&timeline, &labeller, &stretch, features)?;
            let lines = if export.csv { csv::lines(&batch)? } else { Vec::new() };
            Ok((encoder.encode(batch)?, lines, rows, histograms))
        };

        let frames = folder.join(names::FRAMES);
        let mut parts = PartWriter::new(&frames, input, settings, &self.shares)?;
        let mut text = export.csv.then(|| csv::create(&folder.join(names::CSV), &input.stem)).transpose()?;
        let tracks = || LabelTracks::create(&folder.join(names::LABELS), input, settings.frames);
        let mut tracks = export.audacity.then(tracks).transpose()?;
        let clips = export
            .clips
            .then_some(clip_index)
            .map(|index| Clips::new(index, input, &self.shares, settings.frames, export.clip_length));
        let mut clips = clips.transpose()?;
        progress.begin(self.measured.stretches.len() as u64);
        self.measured.visit(prepare, |(row_group, lines, rows, histograms)| {
            parts.append(row_group)?;
            text.iter_mut().try_for_each(|file| file.write_all(&lines))?;
            tracks.iter_mut().try_for_each(|tracks| tracks.take(&rows))?;
            clips.iter_mut().try_for_each(|clips| clips.take(&rows))?;
            distributions.merge(&histograms);
            progress.advance(1);
            Ok(())
        })?;
        parts.close()?;
        text.iter_mut().try_for_each(Write::flush)?;
        tracks.map(LabelTracks::finish).transpose()?;
        Ok(SessionSummary {
            provenance: input.provenance.clone(),
            exposed: input.exposed.name.clone(),
            shielded: input.shielded.name.clone(),
            mics: input.mics(),
            mic_pairs: input.exposed.pairs(),
            findings: input.findings.clone(),
            calibration: self.calibration_report(survey),
            counts: self.counts(survey, quotas),
            clips: clips.map_or(0, |clips| clips.written),
        })
    }

    fn labeller<'a>(&'a self, timeline: &'a Timeline) -> Labeller<'a> {
        let rule = self.settings.labels;
        let screen = Screen::new(timeline, rule.bands, &self.floors);
        Labeller {
            screen,
            calibration: self.calibration,
            rule,
            shares: &self.shares,
            residues: &self.residues,
        }
    }

    fn calibration_report(&self, survey: &Survey) -> CalibrationReport {
        let uncalibrated = (self.calibration.mics.iter().zip(self.census))
            .filter(|(calibration, census)| calibration.gains.is_empty() && census.usable > 0);
        CalibrationReport {
            borrowed_from: self.mismatch.map(|_| self.calibration.session.clone()),
            burst_mismatch_db: self.mismatch,
            calm_s: self.calibration.calm(),
            gusts_s: self.gusts,
            residual: Residual::of(&survey.calm),
            residual_by_mic: survey.calm.chunks(1).map(Residual::of).collect(),
            uncalibrated_mics: uncalibrated.map(|(calibration, _)| calibration.mic).collect(),
        }
    }

    fn counts(&self, survey: &Survey, quotas: [u64; 3]) -> Counts {
        let mics = self.input.mics();
        let by_split = |count: &dyn Fn([u64; 2], u64) -> [u64; 2]| -> BTreeMap<Split, Classes> {
            let mut classes = Split::ALL.map(|split| (split, Classes::default()));
            for cells in &survey.cells.0 {
                (0..3).for_each(|split| classes[split].1 += count(cells[split], quotas[split]));
            }
            classes.into()
        };
        let loss = |rows| Loss { rows, time_s: Seconds(self.settings.frames.duration(rows).0 / mics as f64) };
        Counts {
            rows: (self.measured.stretches.last().map_or(0, |last| last.end) * mics) as u64,
            splits: by_split(&|cell, _| cell),
            balanced: by_split(&|[calm, windy], quota| [quota.min(calm).min(windy); 2]),
            guard: Classes { calm: survey.guard[0], windy: survey.guard[1] },
            excluded: survey.excluded.iter().map(|(&reason, &rows)| (reason, loss(rows))).collect(),
        }
    }
}
