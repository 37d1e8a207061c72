//! Tying two recordings together when they share no bursts.
//!
//! The onsets say where each part of the shorter recording may lie in the longer, and the waveforms
//! are compared there. The places at which they agree must then tell one story. Where a room has left
//! the two no waveform in common, the onsets alone decide.

use anyhow::Result;
use rayon::prelude::*;

use super::from_onsets::OnsetFit;
use super::pairing::Pairing;
use super::unplaced::{FASTEST, Unplaced};
use crate::align::recording::{Link, RoughLink};
use crate::dsp::{
    CrossSpectrum, FRAME, Onsets, Polarity, Sampler, Signal, Spectra, analysis_seconds, median,
};
use crate::units::{Channel, Ppm, Seconds, Span};

const PROBE_FRAMES: usize = 16;
/// A probe is compared at every pace within this of the one that it was read at.
const DRIFT_RANGE: f64 = 2400e-6;
/// A probe that fits nearly as well when its pace is this far out, as one click does, gives no pace.
const TELLING_DRIFT: f64 = 300e-6;
/// A hit much weaker than the same probe's best is a likeness, not the same sound.
const RIVAL_SHARE: f64 = 0.6;
/// Hits whose offsets differ by less are one placement, perhaps with small losses in it.
const SAME_PLACEMENT: Seconds = Seconds(0.2);
/// Probes overlap, but no more than this hold one moment.
const STRADDLING_PROBES: usize = 2;
/// So many probes decide which channels hold the sound.
const CHANNEL_PROBES: usize = 6;
/// If the waveforms agree in fewer of the places in which the onsets do, they are those of a few
/// near sources, whose paths say nothing of the rest.
const FOLLOWED_SHARE: f64 = 0.25;

/// A recording and its microphones.
pub type Heard<'a> = (&'a dyn Signal, &'a [Channel]);

/// A microphone of each recording.
type MicPair = (Channel, Channel);

/// How two recordings are tied.
pub struct Ties {
    /// In order of time; none if the waveforms cannot be followed.
    pub anchors: Vec<Link>,
    /// The microphones that share their sound.
    pub pairs: Vec<MicPair>,
    /// What to go by if following fails.
    pub rough: RoughLink,
}

/// `hint` is a rough link that tells the turns of a loop apart.
pub fn tie_by_sound(first: Heard, second: Heard, hint: Option<Link>) -> Result<Result<Ties, Unplaced>> {
    let length = |(signal, _): Heard| signal.rate().seconds(signal.frames());
    if length(first) < length(second) {
        return Ok(tie(first, second, hint)?.map_err(|cause| cause.with_starts(|start| Seconds(-start.0))));
    }
    let turned = |Ties { anchors, pairs, rough }| Ties {
        anchors: anchors.iter().map(Link::inverse).collect(),
        pairs: pairs.into_iter().map(|(own, other)| (other, own)).collect(),
        rough: RoughLink { link: rough.link.inverse(), ..rough },
    };
    Ok(tie(second, first, hint.as_ref().map(Link::inverse))?
        .map(turned)
        .map_err(Unplaced::with_pace_inverted))
}

/// Links have `short` first. An ambiguity gives the times in `long` at which `short` may start.
fn tie(short: Heard, long: Heard, hint: Option<Link>) -> Result<Result<Ties, Unplaced>> {
    let samplers = [short.0, long.0].map(Sampler::new);
    let bandwidth = samplers[0].bandwidth_hz().min(samplers[1].bandwidth_hz());
    let [short_sharp, short_broad] = Onsets::of(&samplers[0], short.1, bandwidth)?;
    let [long_sharp, long_broad] = Onsets::of(&samplers[1], long.1, bandwidth)?;
    let fit = OnsetFit::new(&short_sharp, &long_sharp, 1.0, hint);
    let probes = fit.suggestions(analysis_seconds((PROBE_FRAMES * FRAME) as f64));
    let (pairs, clearest) = sounding_pairs(short, long, &probes, fit.likeliest())?;
    let prober = Prober { pairing: Pairing::new(short.0, long.0, clearest), probes: &probes };
    let anchors = match prober.agree(prober.hits()?) {
        Ok(anchors) => anchors,
        Err(cause) => return Ok(Err(cause)),
    };
    let is_on = |rough: &RoughLink, link: &Link| rough.link.step_to(link).0.abs() < SAME_PLACEMENT.0;
    let is_backed =
        fit.stands_out() && fit.likeliest().zip(anchors.first()).is_some_and(|(a, b)| is_on(&a, b));
    let is_followed = anchors.len() as f64 >= FOLLOWED_SHARE * fit.matches().len() as f64;
    let by_anchors = RoughLink::through(&anchors, Seconds(1e-3)).filter(|_| anchors.len() > 1 || is_backed);
    let by_waveform = by_anchors.map(|own| -> Result<Ties, Unplaced> {
        within_reach(median(anchors.iter().map(|anchor| anchor.pace)).unwrap_or(1.0), Ppm(0.0))?;
        let rough = RoughLink { error: fit.likeliest().map_or(own.error, |rough| rough.error), ..own };
        Ok(Ties { anchors, pairs: pairs.clone(), rough })
    });
    if is_followed && let Some(Ok(ties)) = by_waveform {
        return Ok(Ok(ties));
    }
    Ok(match (by_onsets(&short_broad, &long_broad, hint), by_waveform) {
        (Err(cause @ Unplaced::RateTooFar(_)), _) => Err(cause),
        (Err(_), Some(ties)) | (_, Some(ties @ Err(_))) => ties,
        (rough, _) => rough.map(|rough| Ties { anchors: Vec::new(), pairs, rough }),
    })
}

/// The placement by the broad onsets alone.
fn by_onsets(short: &Onsets, long: &Onsets, hint: Option<Link>) -> Result<RoughLink, Unplaced> {
    let fit = OnsetFit::new(short, long, 1.0, hint);
    // At a pace that is far out, a few seconds still fit, and must not pass for the placement.
    let others = OnsetFit::other_paces().map(|pace| OnsetFit::new(short, long, pace, hint));
    let far = others.max_by(|a, b| a.score().total_cmp(&b.score())).filter(|far| far.outdoes(&fit));
    for rough in far.iter().chain([&fit]).flat_map(OnsetFit::rough) {
        within_reach(rough.link.pace, rough.pace_error)?;
    }
    fit.rough()
}

fn within_reach(pace: f64, error: Ppm) -> Result<(), Unplaced> {
    // The slack keeps a rate that is just at the limit inside it, in either order of the files.
    let drift = Ppm::from_ratio(pace);
    if drift.0.abs() - 3.0 * error.0 > 1.05 * FASTEST.0 { Err(Unplaced::RateTooFar(drift)) } else { Ok(()) }
}

/// The pairs of microphones to follow, and the clearest of them. Same-numbered ones go together
/// unless two others share far more, as when a camera has its one microphone on the right channel.
fn sounding_pairs(
    short: Heard,
    long: Heard,
    probes: &[(Seconds, Vec<Link>)],
    likeliest: Option<RoughLink>,
) -> Result<(Vec<MicPair>, Option<MicPair>)> {
    let twins: Vec<MicPair> = short.1.iter().copied().zip(long.1.iter().copied()).collect();
    let is_likely =
        |link: &&Link| likeliest.is_some_and(|rough| rough.link.step_to(link).0.abs() < SAME_PLACEMENT.0);
    let places: Vec<(Seconds, Link)> =
        probes.iter().filter_map(|(start, links)| Some((*start, *links.iter().find(is_likely)?))).collect();
    if short.1.len() * long.1.len() == 1 || places.is_empty() {
        return Ok((twins.clone(), twins.first().copied()));
    }
    let best_of = |pairs: Vec<MicPair>| -> Result<Option<(MicPair, f64)>> {
        let score = |pair: MicPair| {
            let prober = Prober { pairing: Pairing::new(short.0, long.0, [pair]), probes };
            let tried = places.iter().step_by(places.len().div_ceil(CHANNEL_PROBES));
            let scores =
                tried.map(|&(start, link)| Ok(prober.compare(0, start, link)?.map_or(0.0, |hit| hit.score)));
            Ok((pair, scores.sum::<Result<f64>>()?))
        };
        let scored: Vec<_> = pairs.into_par_iter().map(score).collect::<Result<_>>()?;
        Ok(scored.into_iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)))
    };
    let twin = best_of(twins.clone())?;
    let twin_score = twin.map_or(0.0, |twin| twin.1);
    if twin_score < CLEAR_TWINS * places.len().min(CHANNEL_PROBES) as f64 {
        let all = short.1.iter().flat_map(|&own| long.1.iter().map(move |&other| (own, other)));
        let crossed = best_of(all.filter(|pair| !twins.contains(pair)).collect())?;
        if let Some((pair, _)) = crossed.filter(|crossed| crossed.1 > 2.0 * twin_score) {
            return Ok((vec![pair], Some(pair)));
        }
    }
    Ok((twins, twin.map(|twin| twin.0)))
}

/// Twins that score so much in each probe need no rival.
const CLEAR_TWINS: f64 = 10.0;

/// A place at which a probe's waveform is found.
#[derive(Clone, Copy, Debug)]
struct Hit {
    probe: usize,
    /// Tied where its evidence is centred.
    link: Link,
    /// Whether the link's pace was measured.
    has_pace: bool,
    score: f64,
}

struct Prober<'a> {
    /// Of one pair.
    pairing: Pairing<'a>,
    /// The start of each, and the links to try.
    probes: &'a [(Seconds, Vec<Link>)],
}

impl Prober<'_> {
    fn hits(&self) -> Result<Vec<Hit>> {
        let of_probe = |(probe, (start, links)): (usize, &(Seconds, Vec<Link>))| {
            let mut hits = Vec::new();
            for &link in links {
                hits.extend(self.compare(probe, *start, link)?);
            }
            hits.sort_by(|a, b| b.score.total_cmp(&a.score));
            let is_rival = |&(index, hit): &(usize, &Hit)| {
                let is_new = |better: &Hit| better.link.step_to(&hit.link).0.abs() > SAME_PLACEMENT.0;
                hit.score > RIVAL_SHARE * hits[0].score && hits[..index].iter().all(is_new)
            };
            Ok(hits.iter().enumerate().filter(is_rival).map(|(_, hit)| *hit).collect())
        };
        Ok(self.probes.par_iter().enumerate().map(of_probe).collect::<Result<Vec<Vec<Hit>>>>()?.concat())
    }

    /// Frequent losses slant the onsets' line as a drift does, so its pace is only one to try.
    fn compare(&self, probe: usize, start: Seconds, link: Link) -> Result<Option<Hit>> {
        let is_steep = (link.pace - 1.0).abs() > DRIFT_RANGE / 2.0;
        let mut found = Vec::new();
        for pace in [1.0].into_iter().chain(is_steep.then_some(link.pace)) {
            found.extend(self.measure(probe, start, Link { pace, ..link }, DRIFT_RANGE)?);
        }
        let best = found.into_iter().max_by(|a, b| a.score.total_cmp(&b.score));
        // Frames are smeared at a pace that is far out, and overlap too little at a lag that is.
        Ok(best.map(|hit| self.measure(probe, start, hit.link, TELLING_DRIFT)).transpose()?.flatten())
    }

    fn measure(&self, probe: usize, start: Seconds, link: Link, range: f64) -> Result<Option<Hit>> {
        let hit = |(first, second): (Spectra, Spectra)| {
            let cross = CrossSpectrum::blind(&first, &second);
            let (drift, peak) = cross.peak_over_drifts(range, Polarity::Unknown);
            let aside = |by: f64| cross.peak(drift + by, Polarity::Unknown).score;
            let has_pace = aside(TELLING_DRIFT).max(aside(-TELLING_DRIFT)) < 0.95 * peak.score;
            let first = start + analysis_seconds(peak.centre);
            let lag = peak.lag + drift * (peak.centre - (PROBE_FRAMES * FRAME / 2) as f64);
            let pace = if has_pace { link.pace * (1.0 + drift) } else { link.pace };
            let link = Link { first, second: link.delayed(lag).second_at(first), pace };
            peak.is_clear().then_some(Hit { probe, link, has_pace, score: peak.score })
        };
        Ok(self
            .pairing
            .spectra(0..self.pairing.first_channels.len(), link, start, PROBE_FRAMES)?
            .find_map(hit))
    }

    /// The anchors of the one placement that the hits agree on, each at the start of its probe.
    fn agree(&self, mut hits: Vec<Hit>) -> Result<Vec<Link>, Unplaced> {
        let measured = median(hits.iter().filter(|hit| hit.has_pace).map(|hit| hit.link.pace));
        let offset = |hit: &Hit| Link { pace: measured.unwrap_or(1.0), ..hit.link }.second_at(Seconds(0.0));
        hits.sort_by(|a, b| offset(a).0.total_cmp(&offset(b).0));
        let mut placements: Vec<&[Hit]> =
            hits.chunk_by(|a, b| offset(b) - offset(a) < SAME_PLACEMENT).collect();
        let total = |placement: &[Hit]| placement.iter().map(|hit| hit.score).sum::<f64>();
        placements.sort_by(|a, b| total(b).total_cmp(&total(a)));
        let Some(&best) = placements.first() else { return Ok(Vec::new()) };
        let mut accepted = best.to_vec();
        for placement in placements[1..].iter().filter(|placement| placement.len() >= 2) {
            // After a long loss the offset is another, but then the two share no audio and keep their order.
            let in_order = |a: &Hit, b: &Hit| {
                a.probe != b.probe && (a.link.first < b.link.first) == (a.link.second < b.link.second)
            };
            // A probe that straddles the loss is found at both offsets. A loop shares most of its probes.
            let is_own = |hit: &&Hit| accepted.iter().all(|other| other.probe != hit.probe);
            let own: Vec<Hit> = placement.iter().filter(is_own).copied().collect();
            let shared = placement.len() - own.len();
            let placement =
                if shared <= STRADDLING_PROBES && own.len() > shared.max(1) { &own[..] } else { placement };
            let probes = extent(placement);
            // Between two equal losses it lies within the best one, which a beat of the music can also do.
            let is_enough = placement.len() > 2 || probes.intersect(extent(best)).is_none();
            if is_enough
                && accepted.iter().all(|hit| !probes.contains(hit.probe))
                && placement.iter().all(|a| accepted.iter().all(|b| in_order(a, b)))
            {
                accepted.extend_from_slice(placement);
            } else if self.share_found(placement) > 0.7 * self.share_found(best) {
                return Err(Unplaced::Ambiguous(offset(&best[0]), offset(&placement[0])));
            }
        }
        accepted.sort_by_key(|hit| hit.probe);
        let between = |pair: &[Hit]| {
            (pair[1].link.second - pair[0].link.second).0 / (pair[1].link.first - pair[0].link.first).0
        };
        let paces = accepted.windows(2).map(between).filter(|pace| (pace - 1.0).abs() < DRIFT_RANGE);
        let usual = measured.or_else(|| median(paces)).unwrap_or(1.0);
        let anchor = |hit: &Hit| {
            let link = if hit.has_pace { hit.link } else { Link { pace: usual, ..hit.link } };
            link.tied_at(self.probes[hit.probe].0)
        };
        Ok(accepted.iter().map(anchor).collect())
    }

    /// Of the probes that a placement puts inside the other recording, the share that were found there.
    fn share_found(&self, placement: &[Hit]) -> f64 {
        let inside = Span::new(Seconds(0.0), self.pairing.second.length());
        let due = self.probes.iter().filter(|probe| inside.contains(placement[0].link.second_at(probe.0)));
        placement.len() as f64 / due.count().max(3) as f64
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
    use crate::units::SampleRate;
    use rand::{RngExt, SeedableRng};

    fn noise(seed: u64, seconds: usize) -> Vec<f32> {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        (0..seconds * 48_000).map(|_| random.random_range(-0.1..0.1)).collect()
    }

    fn anchors(first: &[f32], second: &[f32]) -> Result<Vec<Link>, Unplaced> {
        let (rate, channels) = (SampleRate::STANDARD, [Channel::from_index(0)]);
        let (first, second) = (Samples { rows: &[first], rate }, Samples { rows: &[second], rate });
        tie_by_sound((&first, &channels), (&second, &channels), None).unwrap().map(|ties| ties.anchors)
    }

    #[test]
    fn an_excerpt_is_anchored_where_it_was_cut_in_either_order() {
        let sound = noise(1, 8);
        let (whole, excerpt) = (&sound[..], &sound[120_000..330_000]);
        for (found, offset_s) in [(anchors(whole, excerpt), 2.5), (anchors(excerpt, whole), -2.5)] {
            let found = found.unwrap();
            assert!(found.len() >= 2);
            assert!(
                found.iter().all(|link| ((link.first - link.second).0 - offset_s).abs() < 1e-5),
                "{found:?}"
            );
        }
    }

    #[test]
    fn other_sound_and_sound_that_repeats_give_no_anchors() {
        let sound = noise(1, 5);
        assert_eq!(anchors(&sound, &noise(2, 4)), Err(Unplaced::Unrelated));
        assert!(matches!(anchors(&sound.repeat(3), &sound[..190_000]), Err(Unplaced::Ambiguous(..))));
    }
}
