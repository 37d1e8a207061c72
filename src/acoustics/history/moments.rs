//! The one pass over the audio: how the response stood in each frame. The results wait in a scratch
//! file, so that only one microphone's are in memory at a time.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use positioned_io::ReadAt;
use realfft::num_complex::Complex32;

use super::RATE;
use crate::acoustics::{Response, Twins};
use crate::dsp::pipeline::in_order;
use crate::dsp::{Products, ShortTime, vectorised};
use crate::limits::RUMBLE_HZ;
use crate::units::{Frames, Seconds, Span};

pub const FRAME: usize = 4096;
pub const HOP: usize = FRAME / 2;
pub const STRETCH_FRAMES: usize = 24;
pub const BANDS: usize = 7;
const EDGES_HZ: [f64; BANDS + 1] = [80.0, 150.0, 250.0, 400.0, 700.0, 1400.0, 2600.0, 4000.0];
pub const LOW_HZ: Range<f64> = 25.0..RUMBLE_HZ;
/// Where any speaker and any microphone work, and wind is weak.
pub const MIDDLE_HZ: Range<f64> = 700.0..2600.0;
/// Clipping takes an unknown amount off the response. Resampling rounds the flat tops a little.
const NEAR_CLIPPING: f32 = 0.9;

/// The time that a run of frames covers.
pub fn span(frames: Range<usize>) -> Span {
    Span::new(frames.start * HOP, (frames.end + 1) * HOP).map(|sample| RATE.seconds(Frames(sample as u64)))
}

/// How many frames follow each other in `time`.
pub fn frames_in(time: Seconds) -> usize {
    RATE.frames(time).0 as usize / HOP
}

pub fn centre_hz(band: usize) -> f64 {
    (EDGES_HZ[band] * EDGES_HZ[band + 1]).sqrt()
}

/// One band of one frame.
#[derive(Clone, Copy)]
pub struct Band {
    /// The factor by which the response was off: 1 and 0 if it held.
    pub factor: [f32; 2],
    /// Of each part of that factor.
    pub variance: f32,
    /// The power that the response made of the shielded sound.
    pub programme: f32,
    /// The power of the exposed sound less that.
    pub left: f32,
}

/// The powers that the two microphones heard in a band, as recorded.
#[derive(Clone, Copy)]
pub struct Heard {
    pub exposed: f32,
    pub shielded: f32,
    pub cross: [f32; 2],
}

impl Heard {
    fn of(Products { first, second, cross }: Products) -> Self {
        Self { exposed: first, shielded: second, cross: [cross.re, cross.im] }
    }

    /// The share of either power that the other does not explain.
    pub fn incoherence(self) -> f32 {
        let part = |cross: f32| (cross / self.exposed) * (cross / self.shielded);
        (1.0 - part(self.cross[0]) - part(self.cross[1])).clamp(0.0, 1.0).min(1.0)
    }
}

/// One frame of one microphone and its twin.
#[derive(Clone, Copy)]
pub struct Moment {
    pub bands: [Band; BANDS],
    pub low: Heard,
    pub middle: Heard,
    /// The most that any shielded microphone heard in the middle band.
    pub loudest_shielded: f32,
    peak: f32,
}

/// A moment in the scratch file.
type Stored = [[f32; 5]; BANDS + 2];

impl Moment {
    fn stored(&self) -> Stored {
        let heard = |Heard { exposed, shielded, cross: [re, im] }, more| [exposed, shielded, re, im, more];
        std::array::from_fn(|row| match self.bands.get(row) {
            Some(&Band { factor: [re, im], variance, programme, left }) => {
                [re, im, variance, programme, left]
            }
            None if row == BANDS => heard(self.low, self.peak),
            None => heard(self.middle, self.loudest_shielded),
        })
    }

    fn restored(&[bands @ .., low, middle]: &Stored) -> Self {
        let heard = |[exposed, shielded, re, im, _]: [f32; 5]| Heard { exposed, shielded, cross: [re, im] };
        let bands = bands.map(|[re, im, variance, programme, left]| Band {
            factor: [re, im],
            variance,
            programme,
            left,
        });
        Self { bands, low: heard(low), middle: heard(middle), loudest_shielded: middle[4], peak: low[4] }
    }

    pub fn is_sound(&self) -> bool {
        (self.low.exposed + self.low.shielded).is_finite()
    }

    /// The power of all that both microphones heard, on the exposed one's scale.
    pub fn shared(&self) -> f32 {
        self.bands.iter().map(|band| band.programme * band.factor[0].clamp(0.0, 1.0)).sum()
    }

    pub fn may_have_clipped(&self) -> bool {
        self.peak > NEAR_CLIPPING
    }
}

pub struct Moments {
    file: File,
    frames: usize,
    mics: usize,
}

impl Moments {
    pub fn take(twins: &Twins, response: &Response, scratch: &Path) -> Result<Self> {
        let cannot_write = || format!("cannot write in {}; is the disk full?", scratch.display());
        let mut file = tempfile::tempfile_in(scratch).with_context(cannot_write)?;
        let frames = (RATE.frames(twins.exposed.length()).0 as usize / HOP).saturating_sub(1);
        let mics = response.bins.len();
        let work = |stretch: usize| {
            let (first, count) =
                (stretch * STRETCH_FRAMES, STRETCH_FRAMES.min(frames - stretch * STRETCH_FRAMES));
            let (start, length) = ((first * HOP) as i64, (count + 1) * HOP);
            let exposed = twins.exposed.read(start, length)?;
            let shielded = twins.read_shielded(start, length, &response.latencies)?;
            let mut listener =
                Listener { transform: response.transform.clone(), spectra: Default::default() };
            let mut moments = Vec::with_capacity(mics * count);
            for (mic, bins) in response.bins.iter().enumerate() {
                let rows = [&exposed[mic], shielded.for_mic(mic)];
                moments.extend(
                    (0..count).map(|frame| listener.hear(rows.map(|row| &row[frame * HOP..][..FRAME]), bins)),
                );
            }
            for frame in 0..count {
                let all = || (0..mics).map(|mic| mic * count + frame);
                let loudest = all().map(|place| moments[place].middle.shielded).fold(0.0, f32::max);
                all().for_each(|place| moments[place].loudest_shielded = loudest);
            }
            Ok(moments.iter().map(Moment::stored).collect::<Vec<_>>())
        };
        in_order(frames.div_ceil(STRETCH_FRAMES), work, |moments| {
            file.write_all(bytemuck::cast_slice(&moments)).with_context(cannot_write)
        })?;
        Ok(Self { file, frames, mics })
    }

    pub fn of(&self, mic: usize) -> Result<Vec<Moment>> {
        let (mut moments, mut stored) = (Vec::with_capacity(self.frames), Vec::new());
        for first in (0..self.frames).step_by(STRETCH_FRAMES) {
            stored.resize(STRETCH_FRAMES.min(self.frames - first), Stored::default());
            let before = first * self.mics + mic * stored.len();
            self.file.read_exact_at(
                (before * size_of::<Stored>()) as u64,
                bytemuck::cast_slice_mut(&mut stored),
            )?;
            moments.extend(stored.iter().map(Moment::restored));
        }
        Ok(moments)
    }
}

struct Listener {
    transform: ShortTime,
    spectra: [Vec<Complex32>; 2],
}

impl Listener {
    /// `rows` are the exposed frame and the shielded one.
    fn hear(&mut self, rows: [&[f32]; 2], response: &[Complex32]) -> Moment {
        let (transform, [exposed, twin]) = (&mut self.transform, &mut self.spectra);
        transform.of(rows[0], exposed);
        transform.of(rows[1], twin);
        let [low, middle] = [LOW_HZ, MIDDLE_HZ]
            .map(|hz| transform.bins(hz))
            .map(|bins| Heard::of(Products::of(&exposed[bins.clone()], &twin[bins])));
        let band = |band: usize| {
            let bins = transform.bins(EDGES_HZ[band]..EDGES_HZ[band + 1]);
            let programme = &mut twin[bins.clone()];
            programme.iter_mut().zip(&response[bins.clone()]).for_each(|(bin, factor)| *bin *= factor);
            Band::of(&exposed[bins], programme)
        };
        // The bits of positive floats are in the order of their values, and whole numbers vectorise.
        let peak = rows.map(|row| {
            vectorised(
                #[inline(always)]
                || row.iter().fold(0, |peak, sample| sample.abs().to_bits().max(peak)),
            )
        });
        let peak = f32::from_bits(peak[0].max(peak[1]));
        Moment { bands: std::array::from_fn(band), low, middle, loudest_shielded: 0.0, peak }
    }
}

impl Band {
    fn of(exposed: &[Complex32], programme: &[Complex32]) -> Self {
        let products = Products::of(exposed, programme);
        let (factor, power) = (products.factor(), products.second.max(f32::MIN_POSITIVE));
        // Wind may lie on the very bins where the programme does. A single note, though, absorbs
        // the wind on its own bins, and then the band's mean says more.
        let beneath = |(own, programme): (&Complex32, &Complex32)| {
            programme.norm_sqr() / power * (own - factor * programme).norm_sqr()
        };
        let wind = exposed.iter().zip(programme).map(beneath).sum::<f32>();
        let wind = wind.max(products.unexplained() / exposed.len() as f32);
        Self {
            factor: [factor.re, factor.im],
            variance: Products::BINS_PER_VALUE * wind / (2.0 * power),
            programme: products.second,
            left: (products.first - 2.0 * products.cross.re + products.second).max(0.0),
        }
    }
}
