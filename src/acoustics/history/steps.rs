//! Steps in the response. Neighbouring frames are pooled for as long as they agree, so that a step
//! is seen at once in calm, and after some seconds through a gust.

use std::f64::consts::TAU;
use std::ops::Range;

use realfft::num_complex::Complex64;

use super::moments::{BANDS, Moment, centre_hz, frames_in};
use super::{Cause, Found, History, level};
use crate::limits::FAILED;
use crate::profile::Role;
use crate::units::{Decibels, Seconds};

/// A band tells something where the programme is this many times the shielded microphone's noise,
/// which would pull the factor towards zero.
const CLEAR_OF_NOISE: f32 = 25.0;
/// In quieter parts of the programme than this share of its loud ones, distant sounds take over.
const TELLING_SHARE: f32 = 0.05;
/// No frame's factor is taken to be known better than this.
const LEAST_ERROR: f64 = 0.04;
/// Wind of 10 m/s along 40 cm moves the sound by this much.
const MOVING_AIR: Seconds = Seconds(34e-6);
/// The chi-square, of fourteen values, from which two neighbours stay apart.
const DISTINCT: f64 = 64.0;
/// A gain of this much adds 6 dB to N_tot. Moving air and the sun stay under it.
const GAIN_TOLERANCE: Decibels = Decibels(1.0);
/// One band may move further, as when the head turns towards a wall.
const BAND_TOLERANCE: Decibels = Decibels(2.0);
const PHASE_TOLERANCE_RAD: f64 = 0.35;
/// The standard errors by which a step must pass its tolerance.
const SIGNIFICANT: f64 = 4.0;
/// The bands that hold the labels, and those in which moving air does not change the level.
const LABEL_BANDS: Range<usize> = 1..4;
const STEADY_BANDS: Range<usize> = 1..5;
/// A change that is over sooner is a sound from elsewhere, such as a bird, a door or an echo,
/// unless it is a gain of at least this much.
const LASTING: Seconds = Seconds(3.0);
const GLARING: Decibels = Decibels(6.0);
/// A stretch is widened until the usual response is e to this power times likelier.
const CERTAIN: f64 = 10.0;
/// So many of the longest stretches are tried as the usual one.
const CANDIDATES: usize = 32;

type Factors = [Complex64; BANDS];

/// The evidence of some frames.
#[derive(Clone, Copy, Default)]
struct Pool {
    /// For each band, and for the real and the imaginary part: the sums of weights and of weighted factors.
    sums: [[(f64, f64); 2]; BANDS],
}

impl Pool {
    fn parts(&self) -> &[(f64, f64)] {
        self.sums.as_flattened()
    }

    fn add(&mut self, other: &Self) {
        for (own, more) in self.sums.as_flattened_mut().iter_mut().zip(other.parts()) {
            *own = (own.0 + more.0, own.1 + more.1);
        }
    }

    /// The chi-square of the two being the same.
    fn difference(&self, other: &Self) -> f64 {
        let known = self.parts().iter().zip(other.parts()).filter(|(a, b)| a.0 > 0.0 && b.0 > 0.0);
        known.map(|(a, b)| (a.1 / a.0 - b.1 / b.0).powi(2) / (a.0.recip() + b.0.recip())).sum()
    }

    /// Where little is known, the response is taken to have held.
    fn factors(&self) -> Factors {
        const PRIOR_WEIGHT: f64 = 1.0;
        self.sums.map(|[re, im]| {
            Complex64::new((re.1 + PRIOR_WEIGHT) / (re.0 + PRIOR_WEIGHT), im.1 / (im.0 + PRIOR_WEIGHT))
        })
    }

    /// Half the chi-square of its being `factors`.
    fn misfit(&self, factors: &Factors) -> f64 {
        let parts = self.parts().iter().zip(factors.iter().flat_map(|factor| [factor.re, factor.im]));
        parts
            .filter(|(own, _)| own.0 > 0.0)
            .map(|(own, factor)| own.0 * (own.1 / own.0 - factor).powi(2) / 2.0)
            .sum()
    }

    /// How it differs from the `usual` factors, if it clearly does.
    fn change_from(&self, usual: &Factors) -> Option<Cause> {
        let factors = self.factors();
        let ratio = |band: usize| factors[band] / usual[band];
        let error = |band: usize, part: usize| self.sums[band][part].0.sqrt().recip() / usual[band].norm();
        let is_beyond = |size: f64, error: f64, tolerance: Decibels, blur: f64| {
            let margin = SIGNIFICANT * error;
            size - margin > tolerance.gain() || size + margin < (1.0 - blur) / tolerance.gain()
        };
        let size_over = |bands: Range<usize>| {
            let weights: f64 = bands.clone().map(|band| error(band, 0).powi(-2)).sum();
            let sum: f64 = bands.map(|band| ratio(band).norm() * error(band, 0).powi(-2)).sum();
            (sum / weights, weights.sqrt().recip())
        };
        let is_bent = |band: usize, size: f64| {
            let (own, air) = (ratio(band) / size, air_rad(band));
            let turned = (own.arg().abs() - PHASE_TOLERANCE_RAD - 3.0 * air).min(1.0) * own.norm();
            is_beyond(own.norm(), error(band, 0) / size, BAND_TOLERANCE, (2.0 * air * air).min(1.0))
                || turned > SIGNIFICANT * error(band, 1) / size
        };
        let stepped = [STEADY_BANDS, LABEL_BANDS]
            .map(size_over)
            .map(|(size, error)| is_beyond(size, error, GAIN_TOLERANCE, 0.0));
        let (size, size_error) = size_over(STEADY_BANDS);
        let (whole, whole_error) = size_over(0..BANDS);
        if whole < FAILED.gain().recip() && whole + SIGNIFICANT * whole_error < 0.5 {
            Some(Cause::Dead(Role::Exposed))
        } else if stepped[0] && size_error < size / SIGNIFICANT && !(0..BANDS).any(|band| is_bent(band, size))
        {
            Some(Cause::Gain(Decibels::from_power_ratio(size * size)))
        } else {
            (stepped.contains(&true) || (0..BANDS).any(|band| is_bent(band, 1.0))).then_some(Cause::Shape)
        }
    }
}

/// How far moving air turns the phase of a band.
fn air_rad(band: usize) -> f64 {
    TAU * centre_hz(band) * MOVING_AIR.0
}

/// Frames in a row that agree.
#[derive(Clone)]
struct Stretch {
    frames: Range<usize>,
    pool: Pool,
}

/// Tells what each frame is worth.
struct Weigher<'a> {
    history: &'a History<'a>,
    /// Wind through the windshield is noise too: this share of the wind outside.
    leak_share: f32,
    /// Or, in each frame, at most what has this much rumble and the spectrum of the wind outside.
    shielded_wind: &'a [f32],
    /// For each band, the least power of the programme that tells something.
    telling: [f32; BANDS],
    /// The median power of the shielded microphone in the middle band.
    usual_shielded: f32,
}

impl<'a> Weigher<'a> {
    fn new(history: &'a History, leak_share: f32, shielded_wind: &'a [f32]) -> Self {
        let telling = |band: usize| {
            let level_of = |power: fn(&Moment, usize) -> f32, share| {
                level(history.open().map(|(_, moment)| power(moment, band)), share).unwrap_or(0.0)
            };
            let programme: fn(&Moment, usize) -> f32 = |moment, band| moment.bands[band].programme;
            // The noise is part of the pauses, and part of what is left, so either is a bound.
            let noise = level_of(programme, 0.05).min(level_of(|moment, band| moment.bands[band].left, 0.05));
            (CLEAR_OF_NOISE * noise).max(TELLING_SHARE * level_of(programme, 0.75))
        };
        let usual_shielded =
            level(history.open().map(|(_, moment)| moment.middle.shielded), 0.5).unwrap_or(0.0);
        Self { history, leak_share, shielded_wind, telling: std::array::from_fn(telling), usual_shielded }
    }

    /// In a pause, the twin's own wind passes for programme that the exposed microphone misses. But then the
    /// twin is soft, and the exposed microphone no softer.
    fn may_be_a_pause(&self, frames: &Range<usize>) -> bool {
        let shielded: f32 = self.history.moments[frames.clone()].iter().map(|own| own.middle.shielded).sum();
        shielded < self.usual_shielded * frames.len() as f32
            && frames.clone().all(|frame| self.history.is_exposed_loud(frame))
    }

    fn weigh(&self, frame: usize) -> Pool {
        let (moment, mut pool) = (&self.history.moments[frame], Pool::default());
        if !self.history.is_open[frame] || moment.may_have_clipped() {
            return pool;
        }
        // A gust that gets through the windshield in a lull outside would pass for programme that the
        // exposed microphone misses. So behind a leak, any rumble of the twin's own may be wind.
        let rumble = if self.leak_share > 0.0 && self.history.is_exposed_loud(frame) {
            moment.low.shielded * moment.low.incoherence()
        } else {
            self.shielded_wind[frame]
        };
        for (index, band) in moment.bands.iter().enumerate() {
            let by_rumble = rumble * self.history.power_gain * (band.left / moment.low.exposed).min(1.0);
            if band.programme
                > self.telling[index] + CLEAR_OF_NOISE * by_rumble.max(self.leak_share * band.left)
            {
                let variance = f64::from(band.variance) + LEAST_ERROR.powi(2);
                let weights = [variance.recip(), (variance + air_rad(index).powi(2)).recip()];
                pool.sums[index] =
                    [0, 1].map(|part| (weights[part], weights[part] * f64::from(band.factor[part])));
            }
        }
        pool
    }

    /// The likest neighbours join first, so that a faint step keeps its place.
    fn stretches(&self) -> Vec<Stretch> {
        let join = |stretches: &mut dyn Iterator<Item = Stretch>, limit: f64| {
            let mut joined: Vec<Stretch> = Vec::new();
            for mut next in stretches {
                while let Some(mut last) = joined.pop_if(|last| last.pool.difference(&next.pool) < limit) {
                    last.pool.add(&next.pool);
                    next = Stretch { frames: last.frames.start..next.frames.end, pool: last.pool };
                }
                joined.push(next);
            }
            joined
        };
        let frame = |frame: usize| Stretch { frames: frame..frame + 1, pool: self.weigh(frame) };
        let first = join(&mut (0..self.history.moments.len()).map(frame), DISTINCT / 16.0);
        [8.0, 4.0, 2.0, 1.0]
            .iter()
            .fold(first, |stretches, share| join(&mut stretches.into_iter(), DISTINCT / share))
    }

    /// The response that had most calm, if that is enough to calibrate on, and otherwise most time.
    fn usual(&self, stretches: &[Stretch]) -> Option<Factors> {
        let History { is_open, is_calm, scene, .. } = self.history;
        let count = |Stretch { frames, .. }: &Stretch| {
            let open = frames.clone().filter(|&frame| is_open[frame]);
            (open.clone().filter(|&frame| is_calm[frame]).count(), open.count())
        };
        let mut counted: Vec<_> = stretches.iter().map(|stretch| (count(stretch), &stretch.pool)).collect();
        counted.sort_by_key(|((_, open), _)| std::cmp::Reverse(*open));
        let is_alive =
            |pool: &&Pool| pool.change_from(&[Complex64::ONE; BANDS]) != Some(Cause::Dead(Role::Exposed));
        let support = |candidate: &Pool| {
            let (mut pool, mut calm, mut open, factors) = (Pool::default(), 0, 0, candidate.factors());
            for (counts, agreeing) in
                counted.iter().filter(|(_, other)| other.change_from(&factors).is_none())
            {
                pool.add(agreeing);
                (calm, open) = (calm + counts.0, open + counts.1);
            }
            ((if calm >= frames_in(scene.calm_needed) { calm } else { 0 }, open), pool.factors())
        };
        let candidates = counted.iter().map(|(_, pool)| *pool).filter(is_alive).take(CANDIDATES);
        candidates.map(support).max_by_key(|(support, _)| *support).map(|(_, factors)| factors)
    }

    /// The last of `frames`, which lead away from a `changed` stretch, that may belong to it.
    fn reach(
        &self,
        frames: impl Iterator<Item = usize>,
        changed: &Factors,
        usual: &Factors,
    ) -> Option<usize> {
        let mut evidence = 0.0;
        let mut last = None;
        for frame in frames {
            let pool = self.weigh(frame);
            (evidence, last) = ((evidence + pool.misfit(changed) - pool.misfit(usual)).max(0.0), Some(frame));
            if evidence > CERTAIN {
                break;
            }
        }
        last
    }
}

pub fn departures(history: &History, leak_share: f32, shielded_wind: &[f32]) -> Found {
    let weigher = Weigher::new(history, leak_share, shielded_wind);
    let stretches = weigher.stretches();
    let Some(usual) = weigher.usual(&stretches) else { return Found::new() };
    let judged: Vec<_> =
        stretches.iter().map(|stretch| (stretch, stretch.pool.change_from(&usual))).collect();
    let mut found = Found::new();
    for run in judged.chunk_by(|a, b| a.1.is_some() == b.1.is_some()) {
        // The frames across a step are a blend, so the longest part names the cause.
        let Some(&(longest, Some(mut cause))) = run.iter().max_by_key(|(stretch, _)| stretch.frames.len())
        else {
            continue;
        };
        let (first, last) = (run[0].0, run[run.len() - 1].0);
        let frames = first.frames.start..last.frames.end;
        // A microphone that is loud and only out of step has no common factor either.
        let is_loud = |&frame: &usize| history.is_exposed_loud(frame);
        if cause == Cause::Dead(Role::Exposed)
            && 2 * longest.frames.clone().filter(is_loud).count() > longest.frames.len()
        {
            cause = Cause::Shape;
        }
        let has_dead_part = run.iter().any(|(_, cause)| *cause == Some(Cause::Dead(Role::Exposed)));
        if frames.len() < frames_in(LASTING) && has_dead_part {
            cause = Cause::Dead(Role::Exposed);
        }
        let is_slight = cause == Cause::Shape || matches!(cause, Cause::Gain(by) if by.0.abs() < GLARING.0);
        let is_rise = matches!(cause, Cause::Gain(by) if by.0 > 0.0);
        if frames.len() < frames_in(LASTING) && (is_slight || !is_rise && weigher.may_be_a_pause(&frames)) {
            continue;
        }
        let changed = longest.pool.factors();
        let start = weigher.reach((0..frames.start).rev(), &changed, &usual).unwrap_or(frames.start);
        let end = weigher
            .reach(frames.end..history.moments.len(), &changed, &usual)
            .map_or(frames.end, |last| last + 1);
        found.push((start..end, cause));
    }
    found
}
