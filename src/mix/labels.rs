//! The frame labels of a mixture. They are a dataset's, with the clean speech as a perfect twin.

use std::ops::Range;

use anyhow::Result;
use realfft::num_complex::Complex32;

use crate::dataset::features::{Framing, RATE};
use crate::dataset::{LabelRule, excess_db};
use crate::dsp::{Fourier, RateConverter, hann};
use crate::units::{Frames, SampleRate};

/// In order of frame and then of channel.
#[derive(Default)]
pub struct Labels {
    pub windy: Vec<bool>,
    pub n_tot_db: Vec<f32>,
}

/// Any number of threads may use it.
pub struct Labeller {
    framing: Framing,
    rule: LabelRule,
    rate: SampleRate,
    window: Vec<f32>,
    fourier: Fourier,
    /// The bins of each label band.
    bands: Vec<Range<usize>>,
}

impl Labeller {
    pub fn new(framing: Framing, rule: LabelRule, rate: SampleRate) -> Self {
        let bands = rule.bands.indices().map(|band| framing.band_bins(band)).collect();
        Self { framing, rule, rate, window: hann(framing.frame), fourier: Fourier::new(framing.frame), bands }
    }

    /// `clean` has one channel for all of the `wind`, or one for each.
    pub fn label(&self, clean: &[Vec<f32>], wind: &[Vec<f32>]) -> Result<Labels> {
        let samples = wind[0].len() as u64 * u64::from(RATE.0) / u64::from(self.rate.0);
        let (frames, channels) = (self.framing.count(Frames(samples)), wind.len());
        let mut labels =
            Labels { windy: vec![false; frames * channels], n_tot_db: vec![0.0; frames * channels] };
        let mut wanted = Vec::new();
        for (channel, wind) in wind.iter().enumerate() {
            if let Some(clean) = clean.get(channel) {
                wanted = self.spectra(clean, frames)?;
            }
            for (frame, (clean, wind)) in wanted.iter().zip(self.spectra(wind, frames)?).enumerate() {
                let powers = |power: &dyn Fn(usize) -> f32| -> Vec<f32> {
                    self.bands.iter().map(|bins| bins.clone().map(power).sum()).collect()
                };
                let twin = powers(&|bin| clean[bin].norm_sqr());
                let excess = |exposed: Vec<f32>| excess_db(&twin, exposed, &[1.0]).into_iter().sum::<f32>();
                let n_tot = excess(powers(&|bin| (clean[bin] + wind[bin]).norm_sqr()));
                let winds_own = excess(powers(&|bin| clean[bin].norm_sqr() + wind[bin].norm_sqr()));
                let row = frame * channels + channel;
                (labels.n_tot_db[row], labels.windy[row]) = (n_tot, self.rule.is_windy(n_tot, winds_own));
            }
        }
        Ok(labels)
    }

    /// Each frame's bins, up to the end of the label bands.
    fn spectra(&self, sound: &[f32], frames: usize) -> Result<Vec<Vec<Complex32>>> {
        let (converted, top) =
            (RateConverter::convert(sound, self.rate, RATE)?, self.bands.last().map_or(0, |bins| bins.end));
        let (mut fourier, mut bins) = (self.fourier.clone(), Vec::new());
        let own_rate = |sample: usize| (sample as u64 * u64::from(self.rate.0) / u64::from(RATE.0)) as usize;
        let mut spectrum = |frame: usize| {
            let start = self.framing.start(frame).0 as usize;
            // The converter rings into digital silence, and against silence the faintest trace would be wind.
            if sound[own_rate(start)..own_rate(start + self.framing.frame)]
                .iter()
                .all(|&sample| sample == 0.0)
            {
                return vec![Complex32::ZERO; top];
            }
            let samples = converted[start..].iter().zip(&self.window);
            fourier
                .input()
                .iter_mut()
                .zip(samples)
                .for_each(|(out, (sample, weight))| *out = sample * weight);
            fourier.spectrum(&mut bins);
            bins[..top].to_vec()
        };
        Ok((0..frames).map(&mut spectrum).collect())
    }
}
