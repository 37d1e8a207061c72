//! Frames that a recording holds and its clock never took: the near silence that an encoder pads a
//! piece with, or a buffer that was written twice.
//!
//! Either is a hole of just the jump's length, in the level or in the difference from the audio
//! before. Speech has holes too, but the other recording has those as well.

use anyhow::Result;

use crate::dsp::{LANES, Signal};
use crate::units::{Channel, Seconds, Span};

/// Levels are taken over about a millisecond.
const CELL: Seconds = Seconds(1e-3);
/// The sound on either side of a hole is judged over so many cells.
const EDGE_CELLS: usize = 6;
/// A filler is this deep at least, which is little if it fell in a pause.
const DEPTH_DB: f64 = 9.0;
/// And this deep where a hole could turn up by chance.
const CONTESTED_DEPTH_DB: f64 = 18.0;
/// Speech has holes of its own from this length up.
const SHORTEST_PAUSE: Seconds = Seconds(0.1);
/// A longer search meets many holes.
const NARROW_SEARCH: Seconds = Seconds(0.6);
/// A long hole is as deep as its loudest part, so that half a pause does not pass for one.
const PART_CELLS: usize = 50;
const MAX_PARTS: usize = 64;
/// Under the loudest cell, so that a little digital silence does not outweigh the rest of a stretch.
const RANGE_DB: f64 = 70.0;

/// One recording's microphones.
#[derive(Clone, Copy)]
pub struct Track<'a> {
    pub signal: &'a dyn Signal,
    pub channels: &'a [Channel],
}

/// Where within `starts` a filler of `length` begins in `long`, if there is one. `on_short` gives the
/// two times of `short` that a time of `long` may stand for.
pub fn find_filler(
    long: Track,
    short: Track,
    starts: Span,
    length: Seconds,
    on_short: impl Fn(Seconds) -> [Seconds; 2],
) -> Result<Option<Seconds>> {
    let is_contested = length > SHORTEST_PAUSE || starts.length() > NARROW_SEARCH;
    let mut best = (if is_contested { CONTESTED_DEPTH_DB } else { DEPTH_DB }, None);
    for is_repeat in [false, true] {
        let depths = |track: Track, start: Seconds| holes(track, start, starts.length(), length, is_repeat);
        let [early, late] = on_short(starts.start).map(|start| depths(short, start));
        let natural = early?.into_iter().zip(late?).map(|(early, late)| early.1.max(late.1).max(0.0));
        for ((start, depth), natural) in depths(long, starts.start)?.into_iter().zip(natural) {
            if depth - natural > best.0 {
                best = (depth - natural, Some(start));
            }
        }
    }
    Ok(best.1)
}

/// For each cell in `reach` from `start`: its time, and by how many decibels the `length` that begins
/// there is fainter than both its sides.
fn holes(
    track: Track,
    start: Seconds,
    reach: Seconds,
    length: Seconds,
    is_repeat: bool,
) -> Result<Vec<(Seconds, f64)>> {
    let (rate, channels) = (track.signal.rate().hz(), &track.channels[..track.channels.len().min(LANES)]);
    let frame = |cell: usize| ((start.0 + (cell as f64 - EDGE_CELLS as f64) * CELL.0) * rate).round() as i64;
    let [places, inside] = [reach, length].map(|time| ((time.0 / CELL.0) as usize).max(1));
    // A plain difference of neighbours keeps rumble out.
    let back = if is_repeat { (length.0 * rate).round() as i64 } else { 1 };
    let (mut powers, mut now, mut then) = (Vec::new(), Vec::new(), Vec::new());
    let cells = places + inside + 2 * EDGE_CELLS;
    for first in (0..cells).step_by(64) {
        let end = cells.min(first + 64);
        for (buffer, back) in [(&mut now, 0), (&mut then, back)] {
            buffer.resize((frame(end) - frame(first)) as usize, [0.0; LANES]);
            track.signal.read(frame(first) - back, channels, buffer)?;
        }
        powers.extend((first..end).map(|cell| {
            let frames = (frame(cell) - frame(first)) as usize..(frame(cell + 1) - frame(first)) as usize;
            let pairs = now[frames.clone()].iter().zip(&then[frames]);
            let squares = pairs
                .flat_map(|(now, then)| (0..channels.len()).map(|lane| (now[lane] - then[lane]).powi(2)));
            f64::from(squares.sum::<f32>())
        }));
    }
    let floor = powers.iter().copied().fold(1e-30, f64::max) * 10f64.powf(-RANGE_DB / 10.0);
    let mut sums = vec![0.0];
    powers.iter().for_each(|power| sums.push(sums[sums.len() - 1] + 10.0 * (power + floor).log10()));
    let level = |first: usize, count: usize| (sums[first + count] - sums[first]) / count as f64;
    let hole = |place: usize| {
        let sides = level(place, EDGE_CELLS).min(level(place + EDGE_CELLS + inside, EDGE_CELLS));
        let parts = (inside / PART_CELLS).clamp(1, MAX_PARTS);
        let part = |part: usize| level(place + EDGE_CELLS + part * inside / parts, inside / parts);
        (start + Seconds(place as f64 * CELL.0), sides - (0..parts).map(part).fold(f64::MIN, f64::max))
    };
    Ok((0..places).map(hole).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::Samples;
    use crate::units::SampleRate;
    use rand::{RngExt, SeedableRng};

    #[test]
    fn silence_and_a_repeat_are_fillers_but_sound_that_the_other_lost_is_not() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let sound: Vec<f32> = (0..48_000).map(|_| random.random_range(-0.1..0.1)).collect();
        let (rate, channels, length) = (SampleRate::STANDARD, [Channel::from_index(0)], Seconds(0.025));
        let find = |long: &[f32], short: &[f32]| {
            let (long, short) = (Samples { rows: &[long], rate }, Samples { rows: &[short], rate });
            let [long, short] = [&long, &short].map(|signal| Track { signal, channels: &channels });
            let starts = Span::new(0.4, 0.6).map(Seconds);
            find_filler(long, short, starts, length, |time| [time, time - length]).unwrap()
        };
        for filler in [&[1e-4; 1200], &sound[22_800..24_000]] {
            let start = find(&[&sound[..24_000], filler, &sound[24_000..]].concat(), &sound);
            assert!(start.is_some_and(|start| (start.0 - 0.5).abs() < 1.5e-3), "{start:?}");
        }
        assert_eq!(find(&sound, &[&sound[..24_000], &sound[25_200..]].concat()), None);
    }

    #[test]
    fn lost_speech_that_is_half_a_pause_is_no_filler() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let level = |frame| if (26_000..40_000).contains(&frame) { 1e-4 } else { 0.1 };
        let long: Vec<f32> = (0..96_000).map(|frame| level(frame) * random.random_range(-1.0..1.0)).collect();
        let short = [&long[..24_000], &long[48_000..]].concat();
        let (rate, channels, length) = (SampleRate::STANDARD, [Channel::from_index(0)], Seconds(0.5));
        let (long, short) = (Samples { rows: &[&long], rate }, Samples { rows: &[&short], rate });
        let [long, short] = [&long, &short].map(|signal| Track { signal, channels: &channels });
        let starts = Span::new(0.4, 0.6).map(Seconds);
        assert_eq!(find_filler(long, short, starts, length, |time| [time, time - length]).unwrap(), None);
    }
}
