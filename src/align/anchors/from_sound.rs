//! Tying two recordings together when they share no bursts.
//!
//! Short probes from the shorter recording are sought all through the longer. A hit counts only if
//! the audio beside the probe agrees as well, and the hits must then tell one story.

use anyhow::Result;
use rayon::prelude::*;

use super::pairing::Pairing;
use super::unplaced::Unplaced;
use crate::align::recording::Link;
use crate::dsp::{CrossSpectrum, FRAME, Polarity, SEARCH_WINDOW, Whitened, analysis_seconds, median};
use crate::units::{Seconds, Span};

/// A third of a second: longer probes are smeared by drift.
const PROBE_SAMPLES: usize = 8 * FRAME;
/// Each probe searches the whole of the other recording, so their number bounds the time.
const MAX_PROBES: usize = 48;
const PROBE_SPACING: Seconds = Seconds(0.75);
const HIT_SCORE: f64 = 6.5;
/// A hit much weaker than the same probe's best is a likeness, not the same sound.
const RIVAL_SHARE: f64 = 0.6;
const MAX_HITS: usize = 8;
const WITNESS_FRAMES: usize = 16;
const MAX_DRIFT: f64 = 750e-6;
/// Hits whose offsets differ by less are one placement, perhaps with small losses in it.
const SAME_PLACEMENT: Seconds = Seconds(0.2);
/// How far a card's timestamps may misplace a probe.
const HINT_SLACK: Seconds = Seconds(2.0);

#[derive(Clone, Copy, Debug)]
struct Hit {
    probe: usize,
    link: Link,
    score: f64,
}

/// Anchors in order of time. `hint` is a rough link that spares searching all of the recording.
pub fn sound_anchors(pairing: &Pairing, hint: Option<Link>) -> Result<Result<Vec<Link>, Unplaced>> {
    let mut outcome = Err(Unplaced::Unrelated);
    // One pair is enough, unless one of its microphones is dead.
    for pair in 0..pairing.first_channels.len().min(3) {
        let prober = Prober { pairing, pair, from_second: pairing.second.length() <= pairing.first.length() };
        outcome = prober.agree(prober.hits(hint)?);
        if outcome != Err(Unplaced::Unrelated) {
            break;
        }
    }
    Ok(outcome)
}

struct Prober<'a> {
    pairing: &'a Pairing<'a>,
    pair: usize,
    /// Whether the probes come from the second recording.
    from_second: bool,
}

impl Prober<'_> {
    fn probe_times(&self) -> Vec<Seconds> {
        let room = self.pairing.first.length().0.min(self.pairing.second.length().0)
            - analysis_seconds(PROBE_SAMPLES as f64).0;
        let count = ((room / PROBE_SPACING.0).ceil() as usize).min(MAX_PROBES);
        (0..count).map(|index| Seconds(room * (index as f64 + 0.5) / count as f64)).collect()
    }

    fn hits(&self, hint: Option<Link>) -> Result<Vec<Hit>> {
        let first = (&self.pairing.first, self.pairing.first_channels[self.pair]);
        let second = (&self.pairing.second, self.pairing.second_channels[self.pair]);
        let (short, long) = if self.from_second { (second, first) } else { (first, second) };
        let whitened = |(sampler, channel): (&crate::dsp::Sampler, _), start, samples| -> Result<Whitened> {
            Ok(Whitened::new(
                &sampler.row(channel, start, 1.0, samples)?,
                300.0..self.pairing.bandwidth_hz().min(8000.0),
            ))
        };
        let times = self.probe_times();
        let probes: Vec<Whitened> =
            times.par_iter().map(|&time| whitened(short, time, PROBE_SAMPLES)).collect::<Result<_>>()?;
        let stride = analysis_seconds((SEARCH_WINDOW - PROBE_SAMPLES) as f64);
        let search = |window: u32| -> Result<Vec<Hit>> {
            let start = Seconds(f64::from(window) * stride.0);
            let near = Span::new(start - HINT_SLACK, start + stride + HINT_SLACK);
            let hinted =
                |link: Link, time| if self.from_second { link.first_at(time) } else { link.second_at(time) };
            let sought: Vec<usize> = (0..times.len())
                .filter(|&probe| hint.is_none_or(|link| near.contains(hinted(link, times[probe]))))
                .collect();
            if sought.is_empty() {
                return Ok(Vec::new());
            }
            let heard = whitened(long, start, SEARCH_WINDOW)?;
            let hit = |probe: usize| {
                let found = heard.find(&probes[probe], 0..SEARCH_WINDOW - PROBE_SAMPLES);
                let place = start + analysis_seconds(found.start as f64);
                let (first, second) =
                    if self.from_second { (place, times[probe]) } else { (times[probe], place) };
                Hit { probe, link: Link { first, second, pace: 1.0 }, score: found.score }
            };
            Ok(sought.into_iter().map(hit).filter(|hit| hit.score > HIT_SCORE).collect())
        };
        let windows = (long.0.length().0 / stride.0).ceil() as u32;
        let mut hits = (0..windows).into_par_iter().map(search).collect::<Result<Vec<_>>>()?.concat();
        hits.sort_by(|a, b| a.probe.cmp(&b.probe).then(b.score.total_cmp(&a.score)));
        let rivals = |own: &[Hit]| -> Vec<Hit> {
            own.iter().take(MAX_HITS).filter(|hit| hit.score > RIVAL_SHARE * own[0].score).copied().collect()
        };
        let likely: Vec<Hit> = hits.chunk_by(|a, b| a.probe == b.probe).flat_map(rivals).collect();
        Ok(likely
            .into_par_iter()
            .map(|hit| self.witnessed(hit))
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    /// The hit with its pace, if the audio just after or just before the probe agrees with it.
    fn witnessed(&self, hit: Hit) -> Result<Option<Hit>> {
        let length = (WITNESS_FRAMES * FRAME) as f64;
        for offset in [PROBE_SAMPLES as f64, -length] {
            let start = hit.link.first + analysis_seconds(offset);
            for (first, second) in
                self.pairing.spectra(self.pair..self.pair + 1, hit.link, start, WITNESS_FRAMES)?
            {
                let (drift, peak) =
                    CrossSpectrum::blind(&first, &second).peak_over_drifts(MAX_DRIFT, Polarity::Unknown);
                if peak.is_clear() && peak.lag.abs() < 2.0 * MAX_DRIFT * length {
                    let middle = start + analysis_seconds(length / 2.0);
                    let link = Link {
                        first: middle,
                        second: hit.link.delayed(peak.lag).second_at(middle),
                        pace: 1.0 + drift,
                    };
                    return Ok(Some(Hit { link, ..hit }));
                }
            }
        }
        Ok(None)
    }

    fn agree(&self, mut hits: Vec<Hit>) -> Result<Vec<Link>, Unplaced> {
        let pace = median(hits.iter().map(|hit| hit.link.pace)).ok_or(Unplaced::Unrelated)?;
        let offset = |hit: &Hit| Link { pace, ..hit.link }.first_at(Seconds(0.0));
        hits.sort_by(|a, b| offset(a).0.total_cmp(&offset(b).0));
        let mut placements: Vec<&[Hit]> =
            hits.chunk_by(|a, b| offset(b) - offset(a) < SAME_PLACEMENT).collect();
        placements.retain(|placement| placement.len() >= 2);
        placements.sort_by_key(|placement| std::cmp::Reverse(placement.len()));
        let best = *placements.first().ok_or(Unplaced::Unrelated)?;
        let mut accepted = best.to_vec();
        for placement in &placements[1..] {
            // After a long loss the offset is another, but then the two share no audio and keep their order.
            let in_order = |a: &Hit, b: &Hit| {
                a.probe != b.probe && (a.link.first < b.link.first) == (a.link.second < b.link.second)
            };
            let (own, theirs) = (extent(placement), extent(best));
            if own.intersect(theirs).is_none()
                && placement.iter().all(|a| accepted.iter().all(|b| in_order(a, b)))
            {
                accepted.extend_from_slice(placement);
            } else if self.share_found(placement) > 0.7 * self.share_found(best) {
                return Err(Unplaced::Ambiguous(offset(&best[0]), offset(&placement[0])));
            }
        }
        accepted.sort_by(|a, b| a.link.first.0.total_cmp(&b.link.first.0));
        Ok(accepted.iter().map(|hit| hit.link).collect())
    }

    /// Of the probes that a placement puts inside the other recording, the share that were found there.
    fn share_found(&self, placement: &[Hit]) -> f64 {
        let (link, pairing) = (placement[0].link, self.pairing);
        let is_inside = |time: &Seconds| match self.from_second {
            true => Span::new(Seconds(0.0), pairing.first.length()).contains(link.first_at(*time)),
            false => Span::new(Seconds(0.0), pairing.second.length()).contains(link.second_at(*time)),
        };
        placement.len() as f64 / self.probe_times().into_iter().filter(is_inside).count().max(3) as f64
    }
}

/// The probes from a placement's first to its last.
fn extent(placement: &[Hit]) -> Span<usize> {
    let probes = || placement.iter().map(|hit| hit.probe);
    Span::new(probes().min().unwrap_or(0), probes().max().unwrap_or(0) + 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::Samples;
    use crate::units::{Channel, SampleRate};
    use rand::{RngExt, SeedableRng};

    fn noise(seed: u64, seconds: usize) -> Vec<f32> {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        (0..seconds * 48_000).map(|_| random.random_range(-0.1..0.1)).collect()
    }

    fn anchors(first: &[f32], second: &[f32]) -> Result<Vec<Link>, Unplaced> {
        let (rate, channel) = (SampleRate::STANDARD, Channel::from_index(0));
        let (first, second) = (Samples { rows: &[first], rate }, Samples { rows: &[second], rate });
        sound_anchors(&Pairing::new(&first, &second, [(channel, channel)]), None).unwrap()
    }

    #[test]
    fn an_excerpt_is_anchored_where_it_was_cut() {
        let sound = noise(1, 8);
        let found = anchors(&sound, &sound[120_000..330_000]).unwrap();
        assert!(found.len() >= 2);
        assert!(found.iter().all(|link| ((link.first - link.second).0 - 2.5).abs() < 1e-5), "{found:?}");
    }

    #[test]
    fn other_sound_and_sound_that_repeats_give_no_anchors() {
        let sound = noise(1, 5);
        assert_eq!(anchors(&sound, &noise(2, 4)), Err(Unplaced::Unrelated));
        assert!(matches!(anchors(&sound.repeat(3), &sound[..190_000]), Err(Unplaced::Ambiguous(..))));
    }
}
