//! Taking one recording through a detector, a stretch at a time.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};

use super::output::{self, DetectionFile, Form};
use super::summary::DetectionTally;
use super::{DetectOptions, Detection};
use crate::audio::Take;
use crate::dataset::features::{Extractor, STRETCH_FRAMES};
use crate::dsp::pipeline::in_order;
use crate::models::Model;
use crate::models::judge::Judged;
use crate::progress::Progress;
use crate::units::Mic;

/// What all recordings of one run share.
pub struct Job<'a> {
    pub model: &'a Model,
    pub options: &'a DetectOptions,
    pub scratch: &'a Path,
    pub form: Option<Form>,
    /// Whether the table has a column for the file.
    pub is_named: bool,
}

/// A stretch, with its lines of the table.
type Done = (Judged, Vec<u8>);

pub struct Recording<'a> {
    job: &'a Job<'a>,
    path: &'a Path,
    extractor: Extractor,
    pairs: Vec<[Mic; 2]>,
    /// The first stretch, if that has been judged ahead.
    done: Option<Done>,
    left: Vec<Range<usize>>,
}

impl<'a> Recording<'a> {
    pub fn open(job: &'a Job<'a>, path: &'a Path) -> Result<Self> {
        let take = Take::open_file(path, job.scratch)?;
        let mics = take.format().channels;
        let pairs = if job.model.needs_pairs() { choose_pairs(path, mics, job.options)? } else { Vec::new() };
        let extractor = Extractor::new(take, mics, &pairs, job.model.frames);
        let frames = extractor.frames();
        let left = match job.model.needs_sound() {
            true => (0..frames)
                .step_by(STRETCH_FRAMES)
                .map(|start| start..frames.min(start + STRETCH_FRAMES))
                .collect(),
            false => extractor.stretches(),
        };
        Ok(Self { job, path, extractor, pairs, done: None, left })
    }

    pub fn frames(&self) -> usize {
        self.extractor.frames()
    }

    /// Judges the first stretch, which is all of a short recording.
    pub fn begun(mut self) -> Result<Self> {
        if !self.left.is_empty() {
            let first = self.left.remove(0);
            self.done = Some(self.judge(first)?);
        }
        Ok(self)
    }

    fn judge(&self, frames: Range<usize>) -> Result<Done> {
        let Job { model, options, form, is_named, .. } = self.job;
        let judged = model.judge(&self.extractor, frames)?;
        let lines = match form {
            Some(Form::Table) => output::lines(
                is_named.then_some(self.path),
                &judged,
                model.frames,
                options.threshold.log_odds(),
            )?,
            _ => Vec::new(),
        };
        Ok((judged, lines))
    }

    /// Judges the rest, and writes all to the `output`.
    pub fn finish(
        mut self,
        output: &mut Option<DetectionFile>,
        progress: &dyn Progress,
    ) -> Result<Detection> {
        let Job { model, options, form, .. } = self.job;
        let mut tally = DetectionTally::new(model.frames, self.extractor.mics(), options);
        let mut write = |lines: &[u8]| output.as_mut().map_or(Ok(()), |file| file.write(lines));
        let mut take = |(judged, lines): Done| {
            tally.count(&judged);
            progress.advance(1);
            write(&lines)
        };
        progress.begin(self.left.len() as u64);
        self.done.take().map_or(Ok(()), &mut take)?;
        in_order(self.left.len(), |index| self.judge(self.left[index].clone()), take)?;
        ensure!(
            tally.judged_any(),
            "no channel of {} has a partner that is neither silent nor a copy of it, and the model needs \
             microphone pairs; choose them with --pairs, or use `default` or a model from `windrig train --mono`",
            self.path.display()
        );
        let found = tally.finish(model, self.extractor.take(), &self.pairs);
        if *form == Some(Form::Labels) {
            write(output::label_track(&found).as_bytes())?;
        }
        Ok(found)
    }
}

fn choose_pairs(audio: &Path, mics: usize, options: &DetectOptions) -> Result<Vec<[Mic; 2]>> {
    ensure!(
        mics > 1,
        "{} is mono, and the model needs a pair of microphones; use `default`, or a model from `windrig train --mono`",
        audio.display()
    );
    let Some(pairs) = &options.pairs else {
        return Ok((0..mics).map(Mic::from_index).collect::<Vec<_>>().as_chunks().0.to_vec());
    };
    let members = pairs.as_flattened();
    for (place, mic) in members.iter().enumerate() {
        ensure!(mic.index() < mics, "--pairs names channel {mic}, but {} has {mics}", audio.display());
        ensure!(
            !members[..place].contains(mic),
            "--pairs names channel {mic} twice; each may have one partner"
        );
    }
    Ok(pairs.clone())
}
