//! Whether two files heard the same sound at the same time, as one recorder's microphones do.

use anyhow::Result;
use realfft::RealFftPlanner;
use realfft::num_complex::Complex32;

use crate::audio::SoundReader;
use crate::dsp::{hann, mean_square};
use crate::import::source::Source;

/// Far longer than sound takes from one microphone to another.
const BLOCK_FRAMES: usize = 8192;
/// About 45 s at 48 kHz.
const MAX_BLOCKS: usize = 256;
/// How far a true peak stands above the correlation's RMS. Unrelated sound reaches about half of this.
const LEAST_PROMINENCE: f64 = 15.0;

/// By the cross-correlation of their first channels, with the phase transform of Knapp and Carter.
pub(super) fn sound_together(one: &Source, other: &Source) -> Result<bool> {
    let mut planner = RealFftPlanner::<f32>::new();
    let (forward, window) = (planner.plan_fft_forward(BLOCK_FRAMES), hann(BLOCK_FRAMES));
    let (mut cross, mut frames) = (forward.make_output_vec(), Vec::new());
    let mut next = |reader: &mut SoundReader| -> Result<Option<Vec<Complex32>>> {
        if reader.read(BLOCK_FRAMES, &mut frames)? < BLOCK_FRAMES {
            return Ok(None);
        }
        let samples = frames.iter().step_by(reader.format().channels).zip(&window);
        let mut bins = forward.make_output_vec();
        forward
            .process(&mut samples.map(|(sample, weight)| sample * weight).collect::<Vec<_>>(), &mut bins)?;
        Ok(Some(bins))
    };
    let (mut one, mut other) = (SoundReader::open(&one.path)?, SoundReader::open(&other.path)?);
    for _ in 0..MAX_BLOCKS {
        let Some((first, second)) = next(&mut one)?.zip(next(&mut other)?) else { break };
        // The outermost bins stay zero, as the inverse needs them real.
        for bin in 1..cross.len() - 1 {
            let product = first[bin] * second[bin].conj();
            cross[bin] += product / (product.norm() + f32::MIN_POSITIVE);
        }
    }
    let mut correlation = vec![0.0; BLOCK_FRAMES];
    planner.plan_fft_inverse(BLOCK_FRAMES).process(&mut cross, &mut correlation)?;
    let peak = correlation.iter().fold(0f32, |peak, value| peak.max(value.abs()));
    Ok(f64::from(peak) > LEAST_PROMINENCE * mean_square(&correlation).sqrt())
}
