//! Host time against a card's frames: the bridge from the logs to the audio.

use super::link::Link;
use super::recorder::Recorder;
use crate::dsp::{Line, median, robust_deviation};
use crate::session::Rate;
use crate::units::{HostTime, Ppm, Seconds, Span};

/// Timestamps jitter, on a sound server by tens of milliseconds, so they are taken in groups.
const PAIRS_PER_KNOT: usize = 10;
/// Timestamps wander and step as well as jitter, so however many there are, they count as this few.
const INDEPENDENT_PAIRS: f64 = 3.0;
/// How many pairs on each side of a suspected loss are compared.
const PAIRS_PER_SIDE: usize = 15;
/// The recorder filters its timestamps, so they show a small loss only this long after it.
const SETTLING: Seconds = Seconds(3.0);

/// A card's recording time less host time, over host time.
pub struct HostClock {
    offsets: Vec<(HostTime, f64)>,
    /// On the recording: where each loss begins.
    losses: Vec<Seconds>,
}

impl HostClock {
    pub fn of(recorder: &Recorder) -> Self {
        let timed =
            recorder.host_pairs.iter().map(|&(host, position)| (host, recorder.audio.time_of(position)));
        // A pair at the edge of a loss may belong to either side of it.
        let clear = timed.filter(|&(_, time)| {
            recorder.audio.is_whole(Span::new(time - Seconds(1e-3), time + Seconds(1e-3)))
        });
        let mut offsets: Vec<_> = clear.map(|(host, time)| (host, time.0 - host.0)).collect();
        offsets.sort_by(|a, b| a.0.0.total_cmp(&b.0.0));
        Self { offsets, losses: recorder.audio.silences().iter().map(|(span, _)| span.start).collect() }
    }

    /// Host times with their recording times, in order; none for a recording made elsewhere.
    pub fn knots(&self) -> Vec<(HostTime, Seconds)> {
        let knot = |group: &[(HostTime, f64)]| {
            let host = median(group.iter().map(|pair| pair.0.0))?;
            Some((HostTime(host), Seconds(host + median(group.iter().map(|pair| pair.1))?)))
        };
        self.offsets.chunks(PAIRS_PER_KNOT).filter_map(knot).collect()
    }

    /// The card's clock against the host's.
    pub fn rate(&self) -> Option<Rate> {
        // A loss is sized at the nominal rate, so each run between two has an offset of its own.
        let run_of =
            |&(host, offset): &(HostTime, f64)| self.losses.partition_point(|loss| loss.0 < host.0 + offset);
        let is_settled = |&(host, offset): &(HostTime, f64)| {
            let before = self.losses[..run_of(&(host, offset))].last();
            before.is_none_or(|loss| host.0 + offset - loss.0 > SETTLING.0)
        };
        let settled: Vec<(HostTime, f64)> = self.offsets.iter().copied().filter(is_settled).collect();
        let centred = settled.chunk_by(|a, b| run_of(a) == run_of(b)).flat_map(|run| {
            let mean =
                |part: fn(&(HostTime, f64)) -> f64| run.iter().map(part).sum::<f64>() / run.len() as f64;
            let centre = (mean(|pair| pair.0.0), mean(|pair| pair.1));
            run.iter().map(move |&(host, offset)| (host.0 - centre.0, offset - centre.1))
        });
        let line = Line::fit(&centred.collect::<Vec<_>>())?;
        let error = line.slope_error * (self.offsets.len() as f64 / INDEPENDENT_PAIRS).max(1.0).sqrt();
        Some(Rate { drift_ppm: Ppm(line.slope * 1e6), uncertainty_ppm: Ppm(error * 1e6) })
    }

    /// Whether the timestamps show that about `lost` went missing within `span` of the recording.
    pub fn confirms_loss(&self, span: Span, lost: Seconds) -> bool {
        let index = |time: Seconds| self.offsets.partition_point(|&(host, offset)| host.0 + offset < time.0);
        let (start, end) = (index(span.start), index(span.end));
        let before = &self.offsets[start.saturating_sub(PAIRS_PER_SIDE)..start];
        let after = &self.offsets[end..self.offsets.len().min(end + PAIRS_PER_SIDE)];
        let steps = [before, after].into_iter().flat_map(|side| side.windows(2));
        let drift =
            median(steps.map(|pair| (pair[1].1 - pair[0].1) / (pair[1].0 - pair[0].0).0)).unwrap_or(0.0);
        let level = |side: &[(HostTime, f64)]| {
            let offsets: Vec<f64> = side.iter().map(|&(host, offset)| offset - drift * host.0).collect();
            median(offsets.iter().copied()).zip(robust_deviation(&offsets)).filter(|_| side.len() >= 3)
        };
        level(before).zip(level(after)).is_some_and(|(before, after)| {
            let step = before.0 - after.0;
            step > 5.0 * before.1.max(after.1) && (step / lost.0 - 1.0).abs() < 0.25
        })
    }

    /// What the timestamps alone say of two cards, good to a few milliseconds.
    pub fn between(first: &Recorder, second: &Recorder) -> Option<Link> {
        let (first, second) = (Self::of(first), Self::of(second));
        let (&(host, first_time), &(other_host, second_time)) =
            (first.knots().first()?, second.knots().first()?);
        let ratio = |link: &Self| {
            link.rate().filter(|rate| rate.uncertainty_ppm < Ppm(20.0)).map(|rate| rate.drift_ppm.ratio())
        };
        let pace = ratio(&second).zip(ratio(&first)).map_or(1.0, |(second, first)| second / first);
        Some(Link { first: first_time, second: second_time + (host - other_host), pace })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng};

    /// A card that runs 40 ppm fast for ten minutes, with timestamps that jitter by 0.1 ms and step at 300 s.
    fn card(step_s: f64) -> HostClock {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let pair = |second: u32| {
            let (host, step) = (f64::from(second), if second < 300 { 0.0 } else { step_s });
            (HostTime(host), 40e-6 * host + step + random.random_range(-1e-4..1e-4))
        };
        HostClock { offsets: (0..600).map(pair).collect(), losses: Vec::new() }
    }

    #[test]
    fn a_loss_that_was_sized_wrongly_does_not_bend_the_rate() {
        let rate = HostClock { losses: vec![Seconds(299.5)], ..card(0.02) }.rate().unwrap();
        assert!((rate.drift_ppm.0 - 40.0).abs() < 0.2, "{rate:?}");
    }

    #[test]
    fn timestamps_confirm_only_a_loss_of_their_own_size_and_place() {
        let confirms = |step_s: f64, at_s: f64, lost_s: f64| {
            card(step_s).confirms_loss(Span::new(at_s - 1.0, at_s + 1.0).map(Seconds), Seconds(lost_s))
        };
        assert!(confirms(-0.02, 300.0, 0.02));
        assert!(!confirms(-0.02, 300.0, 0.05));
        assert!(!confirms(-0.02, 200.0, 0.02));
        assert!(!confirms(0.0, 300.0, 0.02));
    }
}
