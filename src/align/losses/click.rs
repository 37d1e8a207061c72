//! The click where a recorder has joined two stretches of audio.
//!
//! Each sample of wind, speech or music follows closely from those before it. At a join it does not,
//! on every microphone at once. That places a loss even while the speaker is silent.

use std::sync::LazyLock;

use anyhow::Result;

use crate::dsp::{LANES, Lanes, Signal, hann, vectorised};
use crate::units::{Channel, Frames, Seconds, Span};

/// A click is judged against the roughness of this many frames around it.
const PIECE: usize = 1024;
/// How many samples foretell the next.
const ORDER: usize = 12;
/// Each microphone adds one to the score of any frame on average; in minutes of noise, no frame
/// reaches the sum of these.
const CLICK_SCORE: f32 = 40.0;
const CLICK_SCORE_PER_MIC: f32 = 4.0;
/// Speech and music click again and again; a loss clicks once.
const RIVAL_SHARE: f32 = 0.5;

static WINDOW: LazyLock<Vec<f32>> = LazyLock::new(|| hann(PIECE));

#[derive(Clone, Copy, Debug)]
pub struct Click {
    pub time: Seconds,
    /// Noise stays under one.
    pub strength: f32,
    /// Whether nothing else in the span clicks nearly as much.
    pub is_alone: bool,
}

/// The sharpest click within `span`, if there is one. Other sounds click too, so by itself it proves nothing.
pub fn sharpest_click(signal: &dyn Signal, channels: &[Channel], span: Span) -> Result<Option<Click>> {
    let channels = &channels[..channels.len().min(LANES)];
    let frames = span.map(|time| signal.rate().frames(Seconds(time.0.max(0.0))).0);
    let mut clicks: Vec<(u64, f32)> = Vec::new();
    let mut piece = vec![[0.0; LANES]; PIECE + 1];
    for first in (frames.start..frames.end).step_by(PIECE / 2) {
        signal.read(first as i64 - (PIECE / 4 + 1) as i64, channels, &mut piece)?;
        let surprises = vectorised(
            #[inline(always)]
            || surprises(&piece),
        );
        let scores =
            surprises[PIECE / 4..][..PIECE / 2].iter().map(|own| own[..channels.len()].iter().sum::<f32>());
        clicks.extend((first..frames.end).zip(scores).max_by(|a, b| a.1.total_cmp(&b.1)));
    }
    let Some(&(frame, top)) = clicks.iter().max_by(|a, b| a.1.total_cmp(&b.1)) else { return Ok(None) };
    let is_alone = clicks
        .iter()
        .all(|&(other, score)| other.abs_diff(frame) < 2 * ORDER as u64 || score < RIVAL_SHARE * top);
    let strength = top / (CLICK_SCORE + CLICK_SCORE_PER_MIC * channels.len() as f32);
    Ok((strength > 1.0).then(|| Click { time: signal.rate().seconds(Frames(frame)), strength, is_alone }))
}

/// For each frame of `piece` but the first, the square of what linear prediction leaves of it, over
/// the mean of those. This is Burg's lattice on the differences, with the middle counting most.
#[inline(always)]
fn surprises(piece: &[Lanes]) -> Vec<Lanes> {
    let mut forward: Vec<Lanes> =
        piece.windows(2).map(|near| std::array::from_fn(|lane| near[1][lane] - near[0][lane])).collect();
    let mut backward = forward.clone();
    for order in 1..=ORDER {
        let (mut cross, mut power) = ([0.0; LANES], [f32::MIN_POSITIVE; LANES]);
        for ((ahead, behind), weight) in forward[order..].iter().zip(&backward).zip(&*WINDOW) {
            for lane in 0..LANES {
                cross[lane] += weight * ahead[lane] * behind[lane];
                power[lane] += weight * (ahead[lane] * ahead[lane] + behind[lane] * behind[lane]);
            }
        }
        let reflection: Lanes = std::array::from_fn(|lane| 2.0 * cross[lane] / power[lane]);
        for (ahead, behind) in forward[order..].iter_mut().zip(&mut backward) {
            for lane in 0..LANES {
                (ahead[lane], behind[lane]) = (
                    ahead[lane] - reflection[lane] * behind[lane],
                    behind[lane] - reflection[lane] * ahead[lane],
                );
            }
        }
    }
    let mut usual = [f32::MIN_POSITIVE; LANES];
    for (own, weight) in forward.iter().zip(&*WINDOW).skip(ORDER) {
        (0..LANES).for_each(|lane| usual[lane] += weight * own[lane] * own[lane] / (PIECE / 2) as f32);
    }
    for own in &mut forward {
        (0..LANES).for_each(|lane| own[lane] = own[lane] * own[lane] / usual[lane]);
    }
    forward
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
        assert!(find(&rows).is_none());
        rows.iter_mut().for_each(|row| drop(row.drain(96_000..97_400)));
        let click = find(&rows).unwrap();
        assert!(click.is_alone && (click.time.0 * 48_000.0 - 96_000.0).abs() < 1.5, "{click:?}");
    }
}
