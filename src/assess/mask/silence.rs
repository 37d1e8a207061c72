//! Stretches of digital silence, which a recorder writes when its input is muted or taken from it.
//! No microphone is that quiet.

use anyhow::Result;

use crate::audio::Take;
use crate::session::{Aligned, Exclusion, Reason};
use crate::units::{Mic, Seconds, Span};

/// How often the audio is looked at; a shorter dropout may go unseen.
const STEP: Seconds = Seconds(0.1);
/// A glance at a few frames clears nearly every place, and the rest are read for this long.
const PROOF: Seconds = Seconds(0.03);
const GLANCE_FRAMES: usize = 16;
/// With few bits and a low gain, one microphone may round to zero in a pause, but not for so long.
const ALONE: Seconds = Seconds(5.0);

/// Where a microphone is silent and another is not. Silence on all is a pause in a wired test.
pub fn exclusions(aligned: &Aligned) -> Result<Vec<Exclusion>> {
    let whole = aligned.alignment.span();
    let common = |silences: &mut dyn Iterator<Item = &Vec<Span>>| {
        whole.without(silences.flat_map(|silent| whole.without(silent.iter().copied())))
    };
    let names = aligned.alignment.prototypes.keys();
    let silent = names.map(|name| Ok((name, silences(aligned, name)?))).collect::<Result<Vec<_>>>()?;
    let on_all = common(&mut silent.iter().flat_map(|(_, mics)| mics));
    let is_a_pause = |span: &Span| {
        on_all
            .get(on_all.partition_point(|all| all.end <= span.start))
            .is_some_and(|all| all.start < span.end)
    };
    let mut mask = Vec::new();
    for (name, mics) in &silent {
        let dead = |span: Span, mic| Exclusion {
            span,
            prototype: Some(name.to_string()),
            mic,
            reason: Reason::DeadMic,
        };
        let together = common(&mut mics.iter());
        mask.extend(together.iter().filter(|span| !is_a_pause(span)).map(|&span| dead(span, None)));
        for (mic, spans) in (0..).map(Mic::from_index).zip(mics) {
            let alone = Span::difference(spans, together.iter().copied()).into_iter();
            mask.extend(alone.filter(|span| span.length() > ALONE).map(|span| dead(span, Some(mic))));
        }
    }
    Ok(mask)
}

/// For each microphone of a prototype, where it is silent although audio was recorded.
fn silences(aligned: &Aligned, name: &str) -> Result<Vec<Vec<Span>>> {
    let take = Take::open_file(&aligned.audio(name), &aligned.folder)?;
    let (rate, mics, whole) = (take.format().rate, take.format().channels, aligned.alignment.span());
    let is_absent = |reason| matches!(reason, Reason::LostAudio | Reason::DamagedFile | Reason::Unaligned);
    let recorded = aligned.clear(&[name], Mic::from_index(0), is_absent);
    let (mut silent, mut samples) = (vec![Vec::new(); mics], Vec::new());
    // Encoders and converters begin with some silence of their own, so the first look is a step in.
    let starts = (1..(whole.end.0 / STEP.0) as u32).map(|step| Seconds(f64::from(step) * STEP.0));
    for start in starts.filter(|&start| Span::new(start - STEP, start + PROOF).lies_in(&recorded)) {
        let mut suspects: Vec<usize> = (0..mics).collect();
        for frames in [GLANCE_FRAMES, rate.frames(PROOF).0 as usize] {
            if !suspects.is_empty() {
                samples.resize(frames * mics, 0.0);
                take.read_interleaved(rate.frames(start).0 as i64, &mut samples)?;
                suspects.retain(|&mic| samples[mic..].iter().step_by(mics).all(|&sample| sample == 0.0));
            }
        }
        suspects.into_iter().for_each(|mic| silent[mic].push(Span::new(start - STEP, start + STEP + PROOF)));
    }
    Ok(silent.into_iter().map(Span::union).collect())
}
