//! One session on its way into a dataset, once it is measured and has a calibration.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use anyhow::Result;

use crate::dataset::calibration::{Calibration, NoiseFloor, Screen};
use crate::dataset::export::{ClipIndex, Clips, LabelTracks, csv};
use crate::dataset::labels::Labeller;
use crate::dataset::labels::balance::Balancer;
use crate::dataset::labels::counts::{LabelCounts, Residual};
use crate::dataset::labels::wind_evidence::Residues;
use crate::dataset::levels::scratch::{Measured, Stretch};
use crate::dataset::names;
use crate::dataset::settings::Settings;
use crate::dataset::sources::conditions::{Census, Conditions};
use crate::dataset::sources::input::Input;
use crate::dataset::split::{Shares, Split};
use crate::dataset::summary::{CalibrationReport, Classes, Counts, Distributions, Loss, SessionSummary};
use crate::dataset::table::{Encoder, PartWriter, Rows};
use crate::progress::Progress;
use crate::units::{Decibels, Seconds};

/// What all sessions write into.
pub struct Destination<'a> {
    pub folder: &'a Path,
    pub clip_index: ClipIndex,
    pub distributions: Distributions,
}

pub struct LabelledSession<'a> {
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
    /// Found by [`Self::count_labels`].
    pub residues: Residues,
}

impl LabelledSession<'_> {
    pub fn count_labels(&mut self, conditions: &Conditions) -> Result<LabelCounts> {
        self.residues = self.labeller(conditions).fit_residues(&self.measured)?;
        LabelCounts::take(conditions, &self.measured, &self.labeller(conditions))
    }

    /// Writes its part of the table and of each export, and gives up its scratch file.
    pub fn write(
        self,
        tally: &LabelCounts,
        quotas: [u64; 3],
        Destination { folder, clip_index, distributions }: &mut Destination,
        progress: &dyn Progress,
    ) -> Result<SessionSummary> {
        let (input, settings, export) = (self.input, self.settings, self.settings.export);
        let conditions = Conditions::open(input, settings)?;
        let (labeller, encoder) = (self.labeller(&conditions), Encoder::new()?);
        let balancer = Balancer::new(&tally.cells, quotas, settings.split.seed);
        let prepare = |stretch: Stretch| {
            let labels = labeller.label(&stretch)?;
            let balanced = balancer.pick(&labels.verdicts, &tally.before[stretch.index]);
            let features = Rows::features(&conditions, &stretch)?;
            let histograms = Distributions::of(&labels.verdicts, &labels.n_tot, &features);
            let rows = Rows::new(&conditions, &stretch, labels, balanced)?;
            let batch = rows.batch(&conditions, &labeller, &stretch, features)?;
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
            calibration: self.calibration_report(tally),
            counts: self.counts(tally, quotas),
            clips: clips.map_or(0, |clips| clips.written),
        })
    }

    fn labeller<'a>(&'a self, conditions: &'a Conditions) -> Labeller<'a> {
        let rule = self.settings.labels;
        let screen = Screen::new(conditions, rule.bands, &self.floors);
        Labeller {
            screen,
            calibration: self.calibration,
            rule,
            shares: &self.shares,
            residues: &self.residues,
        }
    }

    fn calibration_report(&self, tally: &LabelCounts) -> CalibrationReport {
        let uncalibrated = (self.calibration.mics.iter().zip(self.census))
            .filter(|(calibration, census)| calibration.gains.is_empty() && census.usable > 0);
        CalibrationReport {
            borrowed_from: self.mismatch.map(|_| self.calibration.session.clone()),
            burst_mismatch_db: self.mismatch,
            calm_s: self.calibration.calm(),
            gusts_s: self.gusts,
            residual: Residual::of(&tally.calm),
            residual_by_mic: tally.calm.chunks(1).map(Residual::of).collect(),
            uncalibrated_mics: uncalibrated.map(|(calibration, _)| calibration.mic).collect(),
        }
    }

    fn counts(&self, tally: &LabelCounts, quotas: [u64; 3]) -> Counts {
        let mics = self.input.mics();
        let by_split = |count: &dyn Fn([u64; 2], u64) -> [u64; 2]| -> BTreeMap<Split, Classes> {
            let mut classes = Split::ALL.map(|split| (split, Classes::default()));
            for cells in &tally.cells.0 {
                (0..3).for_each(|split| classes[split].1 += count(cells[split], quotas[split]));
            }
            classes.into()
        };
        let loss = |rows| Loss { rows, time_s: Seconds(self.settings.frames.duration(rows).0 / mics as f64) };
        Counts {
            rows: (self.measured.stretches.last().map_or(0, |last| last.end) * mics) as u64,
            splits: by_split(&|cell, _| cell),
            balanced: by_split(&|[calm, windy], quota| [quota.min(calm).min(windy); 2]),
            guard: Classes { calm: tally.guard[0], windy: tally.guard[1] },
            excluded: tally.excluded.iter().map(|(&reason, &rows)| (reason, loss(rows))).collect(),
        }
    }
}
