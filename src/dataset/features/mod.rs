//! Features and band levels of a recording, a stretch at a time. `dataset` and `detect` share this.
//!
//! A column holds one value for each frame and microphone, in order of frame and then of
//! microphone. A value that does not exist is NaN.

mod analyser;
mod catalogue;
mod context;
mod framing;
mod measurements;
mod stream;
#[cfg(test)]
pub(super) mod tests;

use std::ops::Range;

use anyhow::Result;
use pulp::{Arch, Simd, WithSimd};

pub use analyser::Wanted;
pub use catalogue::{Feature, FeatureSet};
pub use context::{Context, STRETCH_FRAMES};
pub use framing::{BANDS, Framing, LOW_BANDS, RATE};
pub use measurements::{CONTEXT_FRAMES, Measurements, POWER_FLOOR};

use crate::audio::Take;
use crate::dsp::lanes::{LANES, LaneBuffer, Lanes};
use crate::units::{Frames, Mic, Seconds};
use analyser::{Analyser, Sums, place};
use stream::Stream;

/// About this many new samples are analysed at a time, so that they stay in the processor's cache.
const BATCH_SAMPLES: usize = 4096;
/// The size of a stretch in rows: a few megabytes of columns.
const STRETCH_ROWS: usize = 16_384;

/// A recording whose frames any number of threads may measure. Microphone `n` is channel `n`.
pub struct Extractor {
    take: Take,
    framing: Framing,
    /// The microphones' indices in the order of lanes: each pair side by side, then the rest.
    lanes: Vec<usize>,
    paired: Vec<bool>,
    delay: Seconds,
}

impl Extractor {
    /// Measures the first `mics` channels. `pairs` must be among those, and share no microphone.
    pub fn new(take: Take, mics: usize, pairs: &[[Mic; 2]], framing: Framing) -> Self {
        let mut lanes: Vec<usize> = pairs.as_flattened().iter().map(|mic| mic.index()).collect();
        let paired: Vec<bool> = (0..mics).map(|mic| lanes.contains(&mic)).collect();
        lanes.extend((0..mics).filter(|&mic| !paired[mic]));
        Self { take, framing, lanes, paired, delay: Seconds(0.0) }
    }

    /// The same, with the sound so much later.
    pub fn delayed(self, delay: Seconds) -> Self {
        Self { delay, ..self }
    }

    /// The recording.
    pub fn take(&self) -> &Take {
        &self.take
    }

    /// How many microphones are measured.
    pub fn mics(&self) -> usize {
        self.lanes.len()
    }

    /// How many frames the recording has.
    pub fn frames(&self) -> usize {
        let samples = self.take.frames().0 * u64::from(RATE.0) / u64::from(self.take.format().rate.0);
        self.framing.count(Frames(samples))
    }

    /// All frames, in stretches of equal size that keep two or four processors equally busy.
    pub fn stretches(&self) -> Vec<Range<usize>> {
        let (frames, most) = (self.frames(), (STRETCH_ROWS / self.lanes.len()).max(64));
        let size = frames.div_ceil(frames.div_ceil(most).next_multiple_of(4).max(1)).max(64);
        (0..frames).step_by(size).map(|start| start..frames.min(start + size)).collect()
    }

    /// Measures `frames`, which must exist, and `context` frames on either side for averages.
    pub fn measure(&self, frames: Range<usize>, context: usize, wanted: Wanted) -> Result<Measurements> {
        self.measure_with(Arch::new(), frames, context, wanted)
    }

    fn measure_with(
        &self,
        arch: Arch,
        frames: Range<usize>,
        context: usize,
        wanted: Wanted,
    ) -> Result<Measurements> {
        let context = context.max(CONTEXT_FRAMES);
        let held = frames.start.saturating_sub(context)..self.frames().min(frames.end + context);
        let missing_before = context - (frames.start - held.start);
        let mut measurements = Measurements::new(self.framing, &self.paired, frames.len(), context, wanted);
        let Framing { frame, hop, .. } = self.framing;
        let (batch, overlap) = (BATCH_SAMPLES.div_ceil(hop), frame - hop);
        let mut buffer = LaneBuffer::new(overlap + batch * hop);
        let (samples, mut sums) = (buffer.rows(), vec![[[0.0; LANES]; place::COUNT]; batch]);
        for mics in self.lanes.chunks(LANES) {
            let mut stream =
                Stream::new(&self.take, RATE, mics, self.framing.start(held.start).0, self.delay)?;
            let mut analyser = Analyser::new(self.framing, wanted);
            stream.read(&mut samples[..overlap])?;
            for done in (0..held.len()).step_by(batch) {
                let sums = &mut sums[..batch.min(held.len() - done)];
                stream.read(&mut samples[overlap..][..sums.len() * hop])?;
                arch.dispatch(Batch { analyser: &mut analyser, framing: self.framing, samples, sums });
                measurements.store(missing_before + done, mics, sums);
                samples.copy_within(batch * hop.., 0);
            }
        }
        measurements.repeat_ends(missing_before..missing_before + held.len());
        Ok(measurements)
    }
}

struct Batch<'a> {
    analyser: &'a mut Analyser,
    framing: Framing,
    samples: &'a [Lanes],
    sums: &'a mut [Sums],
}

impl WithSimd for Batch<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for (index, sums) in self.sums.iter_mut().enumerate() {
            self.analyser.next(simd, &self.samples[index * self.framing.hop..][..self.framing.frame], sums);
        }
    }
}
