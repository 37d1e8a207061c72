//! Short-time objective intelligibility (Taal, Hendriks, Heusdens and Jensen, 2011): the mean
//! correlation of the clean and processed envelopes in third-octave bands, over 384 ms at a time.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use realfft::{RealFftPlanner, RealToComplex};

use crate::denoise::spectrum::energy;
use crate::dsp::hann;
use crate::units::{Decibels, SampleRate};

pub(super) const RATE: SampleRate = SampleRate(10_000);
const HOP: usize = 128;
const FRAME: usize = 2 * HOP;
const TRANSFORM: usize = 2 * FRAME;
const BANDS: usize = 15;
const LOWEST_CENTRE_HZ: f64 = 150.0;
const SEGMENT_FRAMES: usize = 30;
/// Frames of clean speech this far below its loudest are left out.
const SPEECH_RANGE: Decibels = Decibels(40.0);
/// Distortion beyond this, against the clean envelope, makes speech no less intelligible.
const WORST_DISTORTION: Decibels = Decibels(15.0);

/// A clean sample, and the processed one.
type Samples = [f32; 2];

/// Cuts windowed frames. As in the authors' program, one that ends with the signal is not taken.
struct Framer {
    window: Vec<f32>,
    waiting: Vec<Samples>,
}

impl Default for Framer {
    fn default() -> Self {
        // A symmetric Hann window without its zeros.
        Self { window: hann(FRAME + 1).split_off(1), waiting: Vec::new() }
    }
}

impl Framer {
    fn push(&mut self, samples: &[Samples]) -> Vec<[Samples; FRAME]> {
        self.waiting.extend_from_slice(samples);
        let windowed =
            |frame: &[Samples]| std::array::from_fn(|n| frame[n].map(|sample| sample * self.window[n]));
        let frames: Vec<_> = self.waiting.windows(FRAME + 1).step_by(HOP).map(windowed).collect();
        self.waiting.drain(..frames.len() * HOP);
        frames
    }
}

fn clean_energy(frame: &[Samples; FRAME]) -> f64 {
    frame.iter().map(|samples| f64::from(samples[0]).powi(2)).sum()
}

/// Finds the energy of the loudest frame of the clean speech.
#[derive(Default)]
pub(super) struct Loudest {
    framer: Framer,
    energy: f64,
}

impl Loudest {
    pub fn push(&mut self, samples: &[Samples]) {
        self.energy = self.framer.push(samples).iter().map(clean_energy).fold(self.energy, f64::max);
    }
}

pub(super) struct Stoi {
    least_energy: f64,
    /// The frames with speech are joined up, and then cut anew.
    first_cut: Framer,
    tail: [Samples; HOP],
    second_cut: Framer,
    transform: Arc<dyn RealToComplex<f32>>,
    bands: [Range<usize>; BANDS],
    /// The band amplitudes of the latest frames, clean and processed.
    segment: VecDeque<[[f64; BANDS]; 2]>,
    sum: f64,
    count: u64,
}

impl Stoi {
    pub fn new(loudest: &Loudest) -> Self {
        let edge = |band: usize| {
            let hz = LOWEST_CENTRE_HZ * ((band as f64 - 0.5) / 3.0).exp2();
            (hz * TRANSFORM as f64 / RATE.hz()).round() as usize
        };
        Self {
            least_energy: loudest.energy / SPEECH_RANGE.gain().powi(2),
            first_cut: Framer::default(),
            tail: [[0.0; 2]; HOP],
            second_cut: Framer::default(),
            transform: RealFftPlanner::new().plan_fft_forward(TRANSFORM),
            bands: std::array::from_fn(|band| edge(band)..edge(band + 1)),
            segment: VecDeque::new(),
            sum: 0.0,
            count: 0,
        }
    }

    pub fn push(&mut self, samples: &[Samples]) {
        for frame in self.first_cut.push(samples) {
            if clean_energy(&frame) > self.least_energy {
                let joined: [_; HOP] =
                    std::array::from_fn(|n| [0, 1].map(|side| self.tail[n][side] + frame[n][side]));
                self.tail.copy_from_slice(&frame[HOP..]);
                self.push_speech(&joined);
            }
        }
    }

    /// None if there was not one segment of speech.
    pub fn finish(mut self) -> Option<f64> {
        let tail = self.tail;
        self.push_speech(&tail);
        (self.count > 0).then(|| self.sum / self.count as f64)
    }

    fn push_speech(&mut self, samples: &[Samples]) {
        for frame in self.second_cut.push(samples) {
            self.segment.push_back([0, 1].map(|side| self.amplitudes(frame.map(|samples| samples[side]))));
            if self.segment.len() == SEGMENT_FRAMES {
                let envelope =
                    |side: usize, band: usize| std::array::from_fn(|at| self.segment[at][side][band]);
                self.sum +=
                    (0..BANDS).map(|band| likeness(envelope(0, band), envelope(1, band))).sum::<f64>();
                self.count += BANDS as u64;
                self.segment.pop_front();
            }
        }
    }

    fn amplitudes(&self, frame: [f32; FRAME]) -> [f64; BANDS] {
        let (mut padded, mut spectrum) = ([frame, [0.0; FRAME]], self.transform.make_output_vec());
        (self.transform.process(padded.as_flattened_mut(), &mut spectrum))
            .expect("the buffers have the transform's size");
        self.bands.clone().map(|band| energy(&spectrum[band]).sqrt())
    }
}

type Envelope = [f64; SEGMENT_FRAMES];

/// The correlation of two envelopes, once the processed one is scaled to the clean one and clipped.
fn likeness(clean: Envelope, processed: Envelope) -> f64 {
    let dot = |a: &Envelope, b: &Envelope| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let norm = |values: &Envelope| dot(values, values).sqrt() + f64::EPSILON;
    let centred = |values: Envelope| {
        let mean = values.iter().sum::<f64>() / SEGMENT_FRAMES as f64;
        values.map(|value| value - mean)
    };
    let (scale, ceiling) = (norm(&clean) / norm(&processed), 1.0 + WORST_DISTORTION.gain());
    let processed = centred(std::array::from_fn(|at| (processed[at] * scale).min(clean[at] * ceiling)));
    let clean = centred(clean);
    dot(&clean, &processed) / (norm(&clean) * norm(&processed))
}
