//! Stretches of digital silence, which a recorder writes when its input is muted or taken from it.
//! No microphone is that quiet, and bursts are too far apart to show it.

use anyhow::Result;

use crate::align::recording::PaddedAudio;
use crate::align::solution::Solution;
use crate::dsp::{LANES, Signal};
use crate::session::{Exclusion, Reason};
use crate::units::{Channel, Seconds, Span};

/// How often the audio is looked at; a shorter dropout may go unseen.
const STEP: Seconds = Seconds(0.1);
/// A glance at a few frames clears nearly every place, and the rest are read for this long.
const PROOF: Seconds = Seconds(0.03);
const GLANCE_FRAMES: usize = 16;

/// Where one prototype is silent and another is not. Silence on all is a pause in a wired test.
pub fn exclusions(solution: &Solution) -> Result<Vec<Exclusion>> {
    let mut silent: Vec<(&String, Vec<Span>)> = Vec::new();
    for placed in solution.recorders() {
        for prototype in &placed.recorder.prototypes {
            let spans = silences(&placed.recorder.audio, &prototype.channels)?;
            silent.push((
                &prototype.name,
                spans.into_iter().filter_map(|span| placed.aligned_span(span)).collect(),
            ));
        }
    }
    let is_on_all = |span: Span| {
        silent.iter().all(|(_, spans)| {
            let next = spans.partition_point(|other| other.end <= span.start);
            spans.get(next).is_some_and(|other| other.start < span.end)
        })
    };
    let mut mask = Vec::new();
    for (name, spans) in &silent {
        mask.extend(spans.iter().filter(|&&span| !is_on_all(span)).map(|&span| Exclusion {
            prototype: Some(name.to_string()),
            ..Exclusion::new(span, Reason::DeadMic)
        }));
    }
    Ok(mask)
}

fn silences(audio: &PaddedAudio, channels: &[Channel]) -> Result<Vec<Span>> {
    let is_silent = |start: Seconds, frames: usize| -> Result<bool> {
        for channels in channels.chunks(LANES) {
            let mut lanes = vec![[0.0; LANES]; frames];
            audio.read(audio.rate().frames(start).0 as i64, channels, &mut lanes)?;
            if lanes.iter().flat_map(|frame| &frame[..channels.len()]).any(|&sample| sample != 0.0) {
                return Ok(false);
            }
        }
        Ok(true)
    };
    let mut spans = Vec::new();
    // Encoders and converters begin with some silence of their own, so the first look is a step in.
    for start in (1..(audio.length().0 / STEP.0) as u32).map(|step| Seconds(f64::from(step) * STEP.0)) {
        if audio.is_whole(Span::new(start, start + PROOF))
            && is_silent(start, GLANCE_FRAMES)?
            && is_silent(start, audio.rate().frames(PROOF).0 as usize)?
        {
            spans.push(Span::new(start - STEP, start + STEP + PROOF));
        }
    }
    Ok(Span::union(spans))
}
