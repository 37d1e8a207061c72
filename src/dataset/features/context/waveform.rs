//! How peaky and how lopsided the waveform is in a few bands. Crackle and drops are far peakier
//! than turbulence, and that than the roar of a distant source.

use std::f64::consts::TAU;

use super::{FRAME, HOP, RATE, frame_count};

/// The centres of second-order band-pass filters, each about an octave wide.
pub const CENTRES_HZ: [u32; 4] = [90, 350, 1100, 3200];
const BANDS: usize = CENTRES_HZ.len();
const QUALITY: f64 = 1.2;

/// One band's tracks, with a value for each frame.
#[derive(Default)]
pub struct Shape {
    /// The logarithm of the kurtosis.
    pub peakiness: Vec<f32>,
    pub skew: Vec<f32>,
}

#[inline(always)]
pub fn of(sound: &[f32]) -> [Shape; BANDS] {
    let angles = CENTRES_HZ.map(|hz| libm::sincos(TAU * f64::from(hz) / RATE.hz()));
    let first = angles.map(|(sin, cos)| 2.0 * cos / (1.0 + sin / (2.0 * QUALITY)));
    let second = angles.map(|(sin, _)| (sin - 2.0 * QUALITY) / (sin + 2.0 * QUALITY));
    let (mut inputs, mut last, mut before) = ([f64::from(sound[0]); 2], [0.0; BANDS], [0.0; BANDS]);
    // The sums of the second, third and fourth powers over each hop.
    let mut hops = vec![[[0.0; BANDS]; 3]; sound.len() / HOP];
    for (hop, samples) in hops.iter_mut().zip(sound.as_chunks::<HOP>().0) {
        let mut sums = [[0.0; BANDS]; 3];
        for &sample in samples {
            // The tiny constant keeps the filters out of slow, denormal numbers in digital silence.
            let input = f64::from(sample) - inputs[1] + 1e-40;
            inputs = [sample.into(), inputs[0]];
            for band in 0..BANDS {
                let output = input + second[band] * before[band] + first[band] * last[band];
                (before[band], last[band]) = (last[band], output);
                let square = output * output;
                sums[0][band] += square;
                sums[1][band] += square * output;
                sums[2][band] += square * square;
            }
        }
        *hop = sums;
    }
    let mut shapes = <[Shape; BANDS]>::default();
    for frame in hops.windows(FRAME / HOP).take(frame_count(sound)) {
        for (band, shape) in shapes.iter_mut().enumerate() {
            let moment = |power: usize| frame.iter().map(|hop| hop[power][band]).sum::<f64>() / FRAME as f64;
            let variance = moment(0) + 1e-60;
            shape.peakiness.push(crate::dsp::lanes::ln((moment(2) / (variance * variance)).max(1.0) as f32));
            shape.skew.push((moment(1) / (variance * variance.sqrt())) as f32);
        }
    }
    shapes
}
