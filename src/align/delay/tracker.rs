//! Following the delay between two recordings through the programme, half a second at a time.

use anyhow::Result;
use rayon::prelude::*;

use super::junction;
use super::point::{BLOCK_FRAMES, BLOCK_SAMPLES, DelayPoint, block_at, block_start};
use crate::align::anchors::Comparer;
use crate::align::recording::{BurstInterval, Link};
use crate::dsp::{CrossSpectrum, Peak, Polarity, SEARCH_WINDOW, Whitened, analysis_seconds};
use crate::progress::{Progress, Silent};
use crate::units::Seconds;

/// A peak this close to where it was expected needs less height to be believed.
const EXPECTED_LAG: f64 = 0.75;
const EXPECTED_SCORE: f64 = 4.5;
/// Beyond this the frames overlap too little for a precise delay, so the block is read again.
const PRECISE_LAG: f64 = 8.0;
const MASKED_LAG_ERROR: f64 = 0.25;
const SEARCH_SCORE: f64 = 6.0;
/// A match that has a rival of this share of its height may be only a likeness.
const RIVAL_SHARE: f64 = 0.6;
/// Nearer peaks than this many samples are the match's own echoes and lobes.
const OWN_LOBES: usize = 1200;
/// A sweep this long takes 25 comparisons. No longer loss is searched for, since it could be a beat
/// of the music; the anchor beyond it gives its size.
pub const LONGEST_SWEEP: Seconds = Seconds(0.25);
/// Room in a search for smaller losses by the other recorder.
const SEARCH_SLACK: Seconds = Seconds(0.05);
/// How many missed blocks are tried again once the delay has been found anew.
const RETRIED_BLOCKS: usize = 16;

/// Measures all of the time that both recordings cover, starting from `anchors`, which are in order.
/// `intervals` are the first recording's, and `progress` advances by its milliseconds.
pub fn track(
    comparer: &Comparer,
    anchors: &[Link],
    intervals: &[BurstInterval],
    progress: &dyn Progress,
) -> Result<Vec<DelayPoint>> {
    let tracker = Tracker { comparer, progress, hints: Vec::new(), has_bursts: !intervals.is_empty() };
    let end = block_at(comparer.pairing.first.length()) + 1;
    let stretch =
        |index: usize| match (index.checked_sub(1).map(|before| anchors[before]), anchors.get(index)) {
            (Some(from), Some(&to)) => {
                Tracker { hints: hints(from, to, intervals), ..tracker }.between(from, to)
            }
            (Some(from), None) => tracker.walk(block_at(from.first)..end, from, None),
            (None, Some(&to)) => tracker.walk((0..block_at(to.first)).rev(), to, None),
            (None, None) => Ok(Vec::new()),
        };
    let mut points = (0..anchors.len() + 1)
        .into_par_iter()
        .with_max_len(1)
        .map(stretch)
        .collect::<Result<Vec<_>>>()?
        .concat();
    points.sort_by(|a, b| a.first.0.total_cmp(&b.first.0));
    Ok(points)
}

/// Measures only the time between two anchors.
pub fn track_between(comparer: &Comparer, from: Link, to: Link) -> Result<Vec<DelayPoint>> {
    let tracker = Tracker { comparer, progress: &Silent, hints: Vec::new(), has_bursts: true };
    let mut points = tracker.between(from, to)?;
    points.sort_by(|a, b| a.first.0.total_cmp(&b.first.0));
    Ok(points)
}

/// If the bursts came early on the first recording, both recorders may have lost audio. Between the two
/// losses the delay is then one that neither anchor shows, however well they agree.
fn hints(from: Link, to: Link, intervals: &[BurstInterval]) -> Vec<Link> {
    let first = intervals.partition_point(|interval| interval.span.start < from.first);
    let between = intervals[first..].iter().take_while(|interval| interval.span.start < to.first);
    let lacking =
        Seconds(between.filter(|interval| interval.is_short()).map(|interval| -interval.excess.0).sum());
    if is_within_reach(lacking) {
        return Vec::new();
    }
    vec![Link { second: from.second + lacking, ..from }, Link { second: to.second - lacking, ..to }, from, to]
}

struct Tracker<'a> {
    comparer: &'a Comparer<'a>,
    progress: &'a dyn Progress,
    /// Links that are tried before any search.
    hints: Vec<Link>,
    /// Without bursts to give hints, the delay between two anchors may be any.
    has_bursts: bool,
}

impl Tracker<'_> {
    /// Forwards from one anchor and, if a loss was long or could not be followed, backwards from the next.
    fn between(&self, from: Link, to: Link) -> Result<Vec<DelayPoint>> {
        let blocks = block_at(from.first)..block_at(to.first);
        let mut points = self.walk(blocks.clone(), from, Some(to))?;
        if from.step_to(&to).0.abs() >= LONGEST_SWEEP.0 {
            return Ok(junction::join(points, self.walk(blocks.rev(), to, Some(from))?, from, to));
        }
        let last = points.iter().max_by(|a, b| a.first.0.total_cmp(&b.first.0));
        if !is_within_reach(last.map_or(from, |last| last.link(from.pace)).step_to(&to)) {
            let unreached =
                last.map_or(blocks.start, |last| block_at(last.block(last.first).end))..blocks.end;
            points.extend(self.walk(unreached.rev(), to, Some(to))?);
        }
        Ok(points)
    }

    fn walk(
        &self,
        blocks: impl Iterator<Item = i64>,
        mut link: Link,
        goal: Option<Link>,
    ) -> Result<Vec<DelayPoint>> {
        let (mut points, mut missed) = (Vec::new(), Vec::new());
        // The delay that the anchor proved to be the speaker's, followed for as long as it is seen.
        let mut home = link;
        for block in blocks {
            self.progress.advance((block_start(1).0 * 1e3) as u64);
            let start = link.second_at(block_start(block));
            if start + block_start(1) < Seconds(0.0) || start > self.comparer.pairing.second.length() {
                continue;
            }
            let mut found = self.measure(block, link, Some(home))?;
            // The first block to be missed may hold the loss itself; a long silence is searched less often.
            let is_time_to_search =
                !(self.has_bursts && missed.is_empty()) && (missed.len() < 8 || missed.len() % 4 == 0);
            if found.is_none()
                && is_time_to_search
                && let Some(guess) = self.search(block, link, goal)?
            {
                found = self.measure(block, guess, None)?;
                if let Some(point) = found {
                    for &earlier in missed.iter().rev().take(RETRIED_BLOCKS) {
                        points.extend(self.measure(earlier, point.link(link.pace), Some(home))?);
                    }
                }
            }
            match found {
                Some(point) => {
                    link = point.link(link.pace);
                    if home.step_to(&link).0.abs() < analysis_seconds(EXPECTED_LAG).0 {
                        home = link;
                    }
                    points.push(point);
                    missed.clear();
                }
                None => missed.push(block),
            }
        }
        Ok(points)
    }

    /// There is no `home` if `link` comes from this block's own audio, and so foretells nothing.
    fn measure(&self, block: i64, mut link: Link, home: Option<Link>) -> Result<Option<DelayPoint>> {
        let start = block_start(block);
        let mut cross = self.comparer.compare(link, start, BLOCK_FRAMES)?;
        let mut peak = best_peak(&cross);
        let is_inverted = peak.inverted;
        if is_inverted {
            cross.invert();
        }
        let lag_of =
            |home: Link| (home.second_at(start) - link.second_at(start)).0 / analysis_seconds(link.pace).0;
        // The speaker may still be where it was, under a stronger sound whose lobes bend its delay.
        let masked = home.and_then(|home| cross.other_sound(&peak, lag_of(home)));
        if let Some(lag) = masked {
            (peak.lag, peak.lag_error) = (lag, peak.lag_error.max(MASKED_LAG_ERROR));
        }
        let is_near = home.is_some() && peak.lag.abs() < EXPECTED_LAG;
        let is_as_expected = masked.is_some() || (is_near && peak.score > EXPECTED_SCORE);
        if masked.is_none() && peak.lag.abs() > PRECISE_LAG && peak.score > EXPECTED_SCORE {
            link = link.delayed(peak.lag);
            peak = self
                .comparer
                .compare_as(is_inverted, link, start, BLOCK_FRAMES)?
                .peak(0.0, Polarity::Upright);
        }
        let lead_in = analysis_seconds(peak.centre);
        let (first, error) = (start + lead_in, analysis_seconds(peak.lag_error));
        let second = link.delayed(peak.lag).second_at(first);
        let (loudness, score) = (cross.loudness(), peak.score);
        let point =
            DelayPoint { first, second, error, lead_in, loudness, score, is_inverted, is_burst: false };
        Ok((is_as_expected || peak.is_clear()).then_some(point))
    }

    /// Tries every delay on the way to one that is `step` away. All pairs and their responses hear
    /// through far more wind than the one whitened pair that a longer search can afford.
    fn sweep(&self, block: i64, link: Link, step: Seconds) -> Result<Option<Link>> {
        let reach = step.0 / analysis_seconds(1.0).0;
        let stops = (reach.abs() / CrossSpectrum::MAX_LAG).ceil() as u32;
        let mut best = (SEARCH_SCORE, None);
        // One stop further each way leaves room for a smaller loss by the other recorder.
        for stop in (-1..=stops as i32 + 1).filter(|&stop| stop != 0) {
            self.try_link(block, link.delayed(reach * f64::from(stop) / f64::from(stops)), &mut best)?;
        }
        Ok(best.1)
    }

    /// Keeps the peak near `link` if it scores higher than the `best` so far.
    fn try_link(&self, block: i64, link: Link, best: &mut (f64, Option<Link>)) -> Result<()> {
        let peak = best_peak(&self.comparer.compare(link, block_start(block), BLOCK_FRAMES)?);
        if peak.score > best.0 {
            *best = (peak.score, Some(link.delayed(peak.lag)));
        }
        Ok(())
    }

    /// Looks for the block beyond the reach of `link`, if a loss that long is possible.
    fn search(&self, block: i64, link: Link, goal: Option<Link>) -> Result<Option<Link>> {
        let mut best = (SEARCH_SCORE, None);
        for &hint in self.hints.iter().filter(|hint| !is_within_reach(link.step_to(hint))) {
            self.try_link(block, hint, &mut best)?;
        }
        if best.1.is_some() {
            return Ok(best.1);
        }
        let step = goal.map(|goal| link.step_to(&goal));
        let short_step = step.filter(|step| step.0.abs() < LONGEST_SWEEP.0);
        if let Some(step) = short_step {
            let swept = if is_within_reach(step) { None } else { self.sweep(block, link, step)? };
            if swept.is_some() || self.has_bursts {
                return Ok(swept);
            }
        }
        let (pairing, pair) = (&self.comparer.pairing, self.comparer.clearest);
        let middle = (SEARCH_WINDOW - BLOCK_SAMPLES) as f64 / 2.0;
        // Music repeats itself, so only delays on the way to the goal are considered.
        let sample = |delay: Seconds| (middle + delay.0 / analysis_seconds(1.0).0) as usize;
        let long_step = step.filter(|_| short_step.is_none());
        let (earlier, later) = long_step.map_or((true, true), |step| (step.0 < 0.0, step.0 > 0.0));
        let reach = |is_on_the_way| if is_on_the_way { LONGEST_SWEEP } else { SEARCH_SLACK };
        let starts = sample(Seconds(-reach(earlier).0))..sample(reach(later));
        let (start, band) = (block_start(block), 400.0..pairing.bandwidth_hz().min(11_000.0));
        let pattern = pairing.first.row(pairing.first_channels[pair], start, 1.0, BLOCK_SAMPLES)?;
        let window_start = link.delayed(-middle).second_at(start);
        let window =
            pairing.second.row(pairing.second_channels[pair], window_start, link.pace, SEARCH_WINDOW)?;
        let (window, pattern) = (Whitened::new(&window, band.clone()), Whitened::new(&pattern, band));
        let found = window.find(&pattern, starts);
        let is_alone = || {
            let elsewhere = [0..found.start - OWN_LOBES, found.start + OWN_LOBES..SEARCH_WINDOW];
            let height = SEARCH_SCORE.max(RIVAL_SHARE * found.score);
            elsewhere.into_iter().all(|starts| window.find(&pattern, starts).score < height)
        };
        Ok((found.score > SEARCH_SCORE && is_alone()).then(|| link.delayed(found.start as f64 - middle)))
    }
}

/// A trough counts if it is deeper than any peak is high. Otherwise a reversal of polarity
/// would pass for a jump to the neighbouring lobe.
fn best_peak(cross: &CrossSpectrum) -> Peak {
    let peak = cross.peak(0.0, Polarity::Upright);
    if peak.lag.abs() < EXPECTED_LAG && peak.score > EXPECTED_SCORE {
        return peak;
    }
    Some(cross.peak(0.0, Polarity::Unknown))
        .filter(|either| either.inverted && either.score > peak.score)
        .unwrap_or(peak)
}

/// Whether a block finds a delay that is this far off without a search.
fn is_within_reach(step: Seconds) -> bool {
    step.0.abs() < analysis_seconds(CrossSpectrum::MAX_LAG / 4.0).0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::align::anchors::Pairing;
    use crate::dsp::Samples;
    use crate::units::{Channel, SampleRate};
    use rand::{RngExt, SeedableRng};

    #[test]
    fn the_delay_is_followed_to_a_fraction_of_a_sample_across_a_loss() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let sound: Vec<f32> = (0..14 * 48_000).map(|_| random.random_range(-0.1..0.1)).collect();
        let mut lossy = [&sound[..7 * 48_000], &sound[7 * 48_000 + 3000..]].concat();
        lossy.iter_mut().for_each(|sample| *sample += random.random_range(-0.02..0.02));
        let (rate, channel) = (SampleRate::STANDARD, Channel::from_index(0));
        let (first, second) = (Samples { rows: &[&sound], rate }, Samples { rows: &[&lossy], rate });
        let anchors = [(1.0, 1.0), (12.0, 12.0 - 0.0625)].map(|(first, second)| Link {
            first: Seconds(first),
            second: Seconds(second),
            pace: 1.0,
        });
        let comparer =
            Comparer::learn(Pairing::new(&first, &second, [(channel, channel)]), &anchors).unwrap().unwrap();
        let points = track(&comparer, &anchors, &[], &Silent).unwrap();
        assert!(points.len() >= 24, "{}", points.len());
        for point in points.iter().filter(|point| (point.first.0 - 7.0).abs() > 0.6) {
            let lost = if point.first.0 < 7.0 { 0.0 } else { 3000.0 };
            assert!(((point.first - point.second).0 * 48_000.0 - lost).abs() < 0.2, "{point:?}");
        }
    }
}
