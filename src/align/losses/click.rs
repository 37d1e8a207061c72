//! The click where a recorder has joined two stretches of audio.
//!
//! Wind is nearly all rumble, so its waveform breaks sharply at a loss, on every microphone at once.
//! That places a loss even while the speaker is silent.

use anyhow::Result;

use crate::dsp::{LANES, Signal};
use crate::units::{Channel, Frames, Seconds, Span};

/// A click is judged against the roughness of about this many frames around it.
const PIECE: usize = 512;
/// Each microphone adds one to the score of any frame on average; in minutes of noise, no frame
/// reaches the sum of these.
const CLICK_SCORE: f32 = 40.0;
const CLICK_SCORE_PER_MIC: f32 = 4.0;
/// Speech and music click again and again; a loss clicks once.
const RIVAL_SHARE: f32 = 0.5;

/// The time of the one click within `span` that stands out, if there is one. Other sounds click
/// too, so this picks the likeliest place but proves nothing.
pub fn sharpest_click(signal: &dyn Signal, channels: &[Channel], span: Span) -> Result<Option<Seconds>> {
    let channels = &channels[..channels.len().min(LANES)];
    let frames = span.map(|time| signal.rate().frames(time).0);
    let mut clicks: Vec<(u64, f32)> = Vec::new();
    let mut piece = vec![[0.0; LANES]; PIECE + 2];
    for first in (frames.start..frames.end).step_by(PIECE) {
        signal.read(first as i64 - 2, channels, &mut piece)?;
        let mut scores = [0.0; PIECE];
        for lane in 0..channels.len() {
            let bends =
                || piece.windows(3).map(|near| (near[2][lane] - 2.0 * near[1][lane] + near[0][lane]).powi(2));
            let usual = bends().sum::<f32>() / PIECE as f32 + f32::MIN_POSITIVE;
            scores.iter_mut().zip(bends()).for_each(|(score, bend)| *score += bend / usual);
        }
        clicks.extend((first..frames.end).zip(scores).max_by(|a, b| a.1.total_cmp(&b.1)));
    }
    let Some(&(frame, top)) = clicks.iter().max_by(|a, b| a.1.total_cmp(&b.1)) else { return Ok(None) };
    let is_alone = clicks
        .iter()
        .all(|&(other, score)| other.abs_diff(frame) < PIECE as u64 || score < RIVAL_SHARE * top);
    let is_click = top > CLICK_SCORE + CLICK_SCORE_PER_MIC * channels.len() as f32;
    Ok((is_click && is_alone).then(|| signal.rate().seconds(Frames(frame))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::Samples;
    use crate::units::SampleRate;
    use rand::{RngExt, SeedableRng};

    #[test]
    fn a_loss_in_nothing_but_wind_is_placed_to_a_frame() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut rows = [(); 4].map(|()| {
            let rumble = |level: &mut f32, _| {
                *level = 0.998 * *level + random.random_range(-0.01..0.01);
                Some(*level)
            };
            (0..150_000).scan(0.0, rumble).collect::<Vec<f32>>()
        });
        let find = |rows: &[Vec<f32>; 4]| {
            let signal = Samples { rows: &rows.each_ref().map(Vec::as_slice), rate: SampleRate::STANDARD };
            sharpest_click(
                &signal,
                &[0, 1, 2, 3].map(Channel::from_index),
                Span::new(Seconds(0.1), Seconds(3.0)),
            )
            .unwrap()
        };
        assert_eq!(find(&rows), None);
        rows.iter_mut().for_each(|row| drop(row.drain(96_000..97_400)));
        assert!((find(&rows).unwrap().0 * 48_000.0 - 96_000.0).abs() < 1.5);
    }
}
