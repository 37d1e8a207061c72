//! Short samples of the aligned audio, from which the page's levels come.
//!
//! Reading all of a long session would take as long as aligning it, and change no picture.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::prelude::*;
use realfft::{RealFftPlanner, RealToComplex};

use crate::assess::Timeline;
use crate::audio::Take;
use crate::dsp::{hann, mean_square};
use crate::profile::{Prototype, Role};
use crate::progress::Progress;
use crate::session::{Aligned, Reason};
use crate::units::{Channel, Mic, SampleRate, Seconds, Span};

/// Where wind noise lies: from the lowest that a microphone passes to the top of the label bands.
pub(super) const WIND_BAND_HZ: Range<f64> = 20.0..700.0;
/// 85 ms at 48 kHz, which is long enough to resolve the bottom of that band.
pub(super) const SAMPLE_FRAMES: usize = 4096;
const MOST_SAMPLES: f64 = 10_800.0;
/// Closer samples would overlap.
const CLOSEST_SPACING: Seconds = Seconds(0.1);

/// One sample of one microphone.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    /// The mean square.
    pub power: f64,
    /// The part of that in the wind's band.
    pub low_power: f64,
    pub clipped: bool,
}

/// The samples of one prototype.
pub(super) struct Track {
    pub prototype: Prototype,
    /// By time, then by microphone.
    pub samples: Vec<Vec<Sample>>,
}

/// The samples of every prototype that has aligned audio, all at the same times.
#[derive(Default)]
pub(super) struct Sound {
    /// The middle of each sample.
    pub times: Vec<Seconds>,
    /// The time that each sample stands for.
    pub spacing: Seconds,
    /// How long a sample is.
    pub length: Seconds,
    pub tracks: Vec<Track>,
}

/// How many samples are taken of each prototype.
pub(super) fn sample_count(timeline: &Timeline) -> usize {
    (timeline.span.length().0 / CLOSEST_SPACING.0).min(MOST_SAMPLES) as usize
}

/// A prototype's aligned audio.
pub(super) fn open(aligned: &Aligned, prototype: &Prototype) -> Result<Take> {
    Take::open_file(&aligned.audio(&prototype.name), &aligned.folder).context("run `windrig align` again")
}

impl Sound {
    /// Empty for a session that is not aligned.
    pub fn sample(timeline: &Timeline, progress: &dyn Progress) -> Result<Self> {
        let count = sample_count(timeline);
        let Some(aligned) = timeline.aligned.as_ref().filter(|_| count > 0) else {
            return Ok(Self::default());
        };
        let spacing = Seconds(timeline.span.length().0 / count as f64);
        let times: Vec<_> = (0..count).map(|index| Seconds((index as f64 + 0.5) * spacing.0)).collect();
        let spectrum = Spectrum::new(aligned.alignment.rate_hz);
        let present = |prototype: &&Prototype| aligned.alignment.prototypes.contains_key(&prototype.name);
        let prototypes: Vec<_> = timeline.session.profile.prototypes.iter().filter(present).collect();
        let mut tracks = Vec::new();
        for &prototype in &prototypes {
            let (take, clip_level) =
                (open(aligned, prototype)?, timeline.session.clip_level(&prototype.name));
            let sample = |rows: &mut Vec<f32>, (index, &time): (usize, &Seconds)| {
                progress.advance(u64::from(index % prototypes.len() == 0));
                spectrum.sample(&take, prototype, clip_level, time, rows)
            };
            let samples = times.par_iter().enumerate().map_init(Vec::new, sample).collect::<Result<_>>()?;
            tracks.push(Track { prototype: prototype.clone(), samples });
        }
        Ok(Self { times, spacing, length: Seconds(SAMPLE_FRAMES as f64 / spectrum.rate.hz()), tracks })
    }

    /// The first prototype in that role, if it has audio.
    pub fn track(&self, timeline: &Timeline, role: Role) -> Option<&Track> {
        let first = timeline.session.profile.first(role)?;
        self.tracks.iter().find(|track| track.prototype.name == first.name)
    }

    /// The numbers of the samples that lie wholly inside `spans`, which are in order.
    pub fn within(&self, spans: &[Span]) -> Vec<usize> {
        let half = Seconds(self.length.0 / 2.0);
        let before = |time: Seconds| self.times.partition_point(|&own| own < time);
        spans.iter().flat_map(|span| before(span.start + half)..before(span.end - half)).collect()
    }

    /// The numbers of the samples in which `mic` of `prototype` holds audio that was really recorded.
    pub fn recorded(&self, timeline: &Timeline, prototype: &str, mic: Mic) -> Vec<usize> {
        let absent = timeline.mask.iter().filter(|exclusion| {
            matches!(exclusion.reason, Reason::LostAudio | Reason::Unaligned)
                && exclusion.applies_to(prototype, mic)
        });
        self.within(&timeline.span.without(absent.map(|exclusion| exclusion.span)))
    }
}

/// Power spectra of [`SAMPLE_FRAMES`] frames.
pub(super) struct Spectrum {
    pub rate: SampleRate,
    window: Vec<f32>,
    /// Makes the bins of a spectrum sum to the signal's mean square.
    scale: f32,
    transform: Arc<dyn RealToComplex<f32>>,
}

impl Spectrum {
    pub fn new(rate: SampleRate) -> Self {
        let window = hann(SAMPLE_FRAMES);
        let scale = 2.0 / (mean_square(&window) * (SAMPLE_FRAMES * SAMPLE_FRAMES) as f64) as f32;
        Self { rate, window, scale, transform: RealFftPlanner::new().plan_fft_forward(SAMPLE_FRAMES) }
    }

    /// The width of a bin.
    pub fn bin_hz(&self) -> f64 {
        self.rate.hz() / SAMPLE_FRAMES as f64
    }

    /// The first frame of the sample whose middle is at `time`.
    pub fn first_frame(&self, time: Seconds) -> i64 {
        self.rate.frames(time).0 as i64 - SAMPLE_FRAMES as i64 / 2
    }

    /// The mean square in each bin. `row` is used up.
    pub fn powers(&self, row: &mut [f32]) -> impl Iterator<Item = f32> + use<> {
        row.iter_mut().zip(&self.window).for_each(|(sample, weight)| *sample *= weight);
        let (mut bins, scale) = (self.transform.make_output_vec(), self.scale);
        self.transform.process(row, &mut bins).expect("a row is as long as the transform");
        bins.into_iter().map(move |bin| bin.norm_sqr() * scale)
    }

    fn sample(
        &self,
        take: &Take,
        prototype: &Prototype,
        clip_level: f32,
        time: Seconds,
        rows: &mut Vec<f32>,
    ) -> Result<Vec<Sample>> {
        let channels: Vec<_> = (0..prototype.channels.len()).map(Channel::from_index).collect();
        rows.resize(channels.len() * SAMPLE_FRAMES, 0.0);
        take.read_rows(self.first_frame(time), &channels, rows)?;
        Ok(rows.chunks_exact_mut(SAMPLE_FRAMES).map(|row| self.measure(row, clip_level)).collect())
    }

    fn measure(&self, row: &mut [f32], clip_level: f32) -> Sample {
        let (power, clipped) = (mean_square(row), row.iter().filter(|x| x.abs() >= clip_level).count() > 0);
        // The window spreads a constant offset over bins 0 and 1.
        let bin = |hz: f64| ((hz / self.bin_hz()).ceil() as usize).max(2);
        let band = self.powers(row).take(bin(WIND_BAND_HZ.end)).skip(bin(WIND_BAND_HZ.start));
        Sample { power, low_power: band.map(f64::from).sum(), clipped }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_low_tone_counts_as_power_in_the_winds_band() {
        let measure = |hz: f32| {
            let tone = |frame| 0.1 + 0.5 * (std::f32::consts::TAU * hz * frame as f32 / 48_000.0).sin();
            Spectrum::new(SampleRate::STANDARD)
                .measure(&mut (0..SAMPLE_FRAMES).map(tone).collect::<Vec<_>>(), 1.0)
        };
        assert!((measure(200.0).low_power - 0.125).abs() < 1e-3);
        assert!(measure(2000.0).low_power < 1e-6);
    }
}
