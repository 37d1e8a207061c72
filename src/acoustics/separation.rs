//! Taking the programme out of the exposed microphones' sound.

use std::f32::consts::PI;
use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use realfft::num_complex::Complex32;
use tempfile::{NamedTempFile, TempPath};

use super::response::impulse_response;
use super::{Response, Rows, Twins};
use crate::dsp::{Filter, Fourier, vectorised};

/// One exposed microphone's sound, in two parts that add up to it.
pub struct Separated {
    /// What its twin does not hear: the wind, and a [`Floor`](super::Floor).
    pub wind: Vec<f32>,
    /// What its twin hears too, as this microphone heard it.
    pub programme: Vec<f32>,
}

/// Filters the shielded sound by a [`Response`], by overlap-save. Any number of threads may use it.
pub struct Separator {
    latencies: Vec<i64>,
    /// For each microphone; each is delayed by half a block.
    filters: Vec<Filter>,
    fourier: Fourier,
}

impl Separator {
    pub fn new(response: &Response) -> Self {
        Self::of(&response.bins, &response.latencies, response.transform.size())
    }

    fn of(bins: &[Vec<Complex32>], latencies: &[i64], taps: usize) -> Self {
        let fourier = Fourier::new(2 * taps);
        // Its ends fade, so that a poorly known bin does not ring into distant ones.
        let fade = |index: usize| {
            0.5 - 0.5 * (PI * ((4 * index.min(taps - index)) as f32 / taps as f32).min(1.0)).cos()
        };
        let fades: Vec<f32> = (0..taps).map(fade).collect();
        let filter = |bins: &Vec<Complex32>| {
            let (mut filter, mut fourier) = (impulse_response(bins), fourier.clone());
            filter.rotate_right(taps / 2);
            fourier
                .input()
                .iter_mut()
                .zip(filter.iter().zip(&fades))
                .for_each(|(out, (tap, fade))| *out = tap * fade);
            fourier.make_filter()
        };
        Self { latencies: latencies.to_vec(), filters: bins.par_iter().map(filter).collect(), fourier }
    }

    /// Sound is separated in blocks of so many samples, so whole multiples waste no work.
    pub fn block(&self) -> usize {
        self.fourier.size() / 2
    }

    /// `count` samples of each exposed microphone from sample `first`. The `twins` are those that
    /// the response was learnt from.
    pub fn separate(&self, twins: &Twins, first: i64, count: usize) -> Result<Vec<Separated>> {
        self.separate_some(twins, first, count, 0..self.filters.len())
    }

    fn separate_some(
        &self,
        twins: &Twins,
        first: i64,
        count: usize,
        mics: Range<usize>,
    ) -> Result<Vec<Separated>> {
        let block = self.block();
        let length = count.next_multiple_of(block) + block;
        let shielded = twins.read_shielded(first - block as i64 / 2, length, &self.latencies)?;
        let (mut fourier, mut separated) = (self.fourier.clone(), Vec::new());
        let exposed = twins.exposed.read(first, count)?.into_iter().zip(&self.filters).enumerate();
        for (mic, (mut wind, filter)) in exposed.filter(|(mic, _)| mics.contains(mic)) {
            let mut programme = Vec::with_capacity(count);
            for start in (0..count).step_by(block) {
                let (input, heard) = (fourier.input(), &shielded.for_mic(mic)[start..]);
                vectorised(
                    #[inline(always)]
                    || {
                        // One number that is no sound must not spoil the second around it.
                        for (out, &sample) in input.iter_mut().zip(heard) {
                            *out = if sample.abs() < 1e6 { sample } else { 0.0 };
                        }
                    },
                );
                let filtered = &fourier.filter(filter)[block..][..block.min(count - start)];
                wind[start..].iter_mut().zip(filtered).for_each(|(sound, programme)| *sound -= programme);
                programme.extend_from_slice(filtered);
            }
            separated.push(Separated { wind, programme });
        }
        Ok(separated)
    }
}

/// What a [`Separator`] needs of a [`Response`], in a temporary file: a campaign's would fill the memory.
pub struct Shelved {
    file: TempPath,
    latencies: Vec<i64>,
    taps: usize,
}

impl Shelved {
    pub fn new(response: &Response, scratch: &Path) -> Result<Self> {
        let write = || {
            let file = NamedTempFile::new_in(scratch)?.into_temp_path();
            fs::write(&file, bytemuck::cast_slice(&response.bins.concat())).map(|()| file)
        };
        let file = write().with_context(|| format!("cannot write in {}", scratch.display()))?;
        Ok(Self { file, latencies: response.latencies.clone(), taps: response.transform.size() })
    }

    pub fn separator(&self) -> Result<Separator> {
        let bins: Vec<Complex32> = bytemuck::pod_collect_to_vec(&fs::read(&self.file)?);
        let bins: Vec<_> = bins.chunks(self.taps / 2 + 1).map(<[_]>::to_vec).collect();
        Ok(Separator::of(&bins, &self.latencies, self.taps))
    }
}

/// An exposed prototype's sound, with or without a twin.
pub enum Exposed {
    /// Nothing can be taken out of it, so its programme is empty.
    Alone(Rows),
    Twinned(Box<Twins>, Separator),
}

impl Exposed {
    /// `count` samples from sample `first`, of the microphones at these places.
    pub fn read(&self, first: i64, count: usize, mics: Range<usize>) -> Result<Vec<Separated>> {
        match self {
            Self::Alone(rows) => {
                let rows = rows.read(first, count)?.into_iter().take(mics.end).skip(mics.start);
                Ok(rows.map(|wind| Separated { wind, programme: Vec::new() }).collect())
            }
            Self::Twinned(twins, separator) => separator.separate_some(twins, first, count, mics),
        }
    }

    pub fn mics(&self) -> usize {
        match self {
            Self::Alone(rows) => rows.mics(),
            Self::Twinned(twins, _) => twins.exposed.mics(),
        }
    }
}
