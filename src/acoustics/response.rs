//! Learning the response from the shielded microphone to the exposed one.
//!
//! Every frame counts, weighted at each frequency by how little wind it holds. So calm teaches most,
//! and a note of the programme that only ever sounded in wind is still learnt.

use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;
use realfft::RealFftPlanner;
use realfft::num_complex::{Complex32, Complex64};

use super::Twins;
use crate::dsp::pipeline::in_order;
use crate::dsp::{LANES, Products, ShortTime, mean_square, vectorised};
use crate::units::{Decibels, Frames, SampleRate, Seconds, Span};

/// Half-overlapping frames that are read together.
const EXCERPT_FRAMES: usize = 4;
/// The first estimate, which only has to give the weights of the second, uses so many excerpts.
const FIRST_EXCERPTS: usize = 16;
const EXCERPTS_PER_TASK: usize = 8;
/// The bins that share a weight: enough to judge the wind by, and few enough for it to be even.
const GROUP: usize = 32;
/// A shielded microphone's own noise pulls the estimate towards zero. So a bin under this many
/// times the quietest power of its group has only a token weight, which serves where all are so.
const CLEAR_OF_NOISE: f32 = 16.0;
const TOKEN_WEIGHT: f32 = 0.003;
/// Nothing is cancelled by more than 60 dB, so no frame may claim that.
const LEAST_RESIDUAL_SHARE: f32 = 1e-6;
/// A bin that is poorly known takes the mean of so many neighbours on each side.
const NEIGHBOURS: usize = 8;
/// A difference counts once its square is so many times its variance.
const SIGNIFICANT: f64 = 4.0;
/// In standard deviations. Under this the twins share no sound that shows a latency.
const CLEAR_LATENCY: f64 = 7.0;
/// A band's gain is given if its standard error is under about half a decibel.
const KNOWN_SHARE: f64 = 0.06;

/// How finely a response is learnt, and from how much sound.
#[derive(Clone, Copy, Debug)]
pub struct Study {
    /// At least the length of a frame. Echoes and reverberation are followed for half of it.
    pub frame: Seconds,
    /// A longer session is sampled evenly.
    pub most_sound: Seconds,
}

impl Study {
    /// For taking the programme out, in a room too.
    pub const THOROUGH: Self = Self { frame: Seconds(0.68), most_sound: Seconds(1200.0) };
}

/// What each exposed microphone hears of what its twin hears.
pub struct Response {
    pub(super) rate: SampleRate,
    pub(super) transform: ShortTime,
    /// For each microphone, how many samples later it hears the programme than its twin does.
    pub(super) latencies: Vec<i64>,
    /// For each microphone and bin, with the latency taken out. Zero where nothing is known.
    pub(super) bins: Vec<Vec<Complex32>>,
    sums: Vec<Vec<Sums>>,
}

/// The weighted least-squares sums of one bin.
#[derive(Clone, Copy, Default)]
struct Sums {
    cross: Complex32,
    power: f32,
    /// The variance of `cross`.
    scatter: f32,
}

/// A number for each bin of a group. Kept apart like this, the parts of complex numbers vectorise.
type Row = [f32; GROUP];
/// The [`Sums`] of a group: the two parts of `cross`, `power` and `scatter`.
type GroupSums = [Row; 4];

impl Response {
    /// Learns from the `usable` stretches of each exposed microphone, which are in order of time.
    pub fn learn(twins: &Twins, usable: &[Vec<Span>], study: Study) -> Result<Self> {
        let rate = twins.exposed.rate();
        let size = (rate.frames(study.frame).0 as usize).next_power_of_two();
        let mut response = Self {
            rate,
            transform: ShortTime::new(size, rate),
            latencies: vec![0; usable.len()],
            bins: vec![Vec::new(); usable.len()],
            sums: Vec::new(),
        };
        let lesson = Lesson::plan(twins, usable, size);
        let few = lesson.spread(FIRST_EXCERPTS);
        let excerpt = rate.seconds(Frames((EXCERPT_FRAMES * size / 2) as u64));
        let all = lesson.spread((study.most_sound.0 / excerpt.0) as usize);

        let sketches = few.visit(&response, || Sketch::new(size), Sketch::add, Sketch::merge)?;
        response.latencies = sketches.iter().map(Sketch::latency).collect();
        for lesson in [few, all] {
            let blank = || vec![GroupSums::default(); size / 2 / GROUP];
            let add =
                |sums: &mut Vec<GroupSums>, mic: usize, exposed: &[Complex32], shielded: &[Complex32]| {
                    weigh(sums, exposed, shielded, &response.bins[mic], &sketches[mic].quietest);
                };
            let merge = |total: &mut Vec<GroupSums>, part: Vec<GroupSums>| {
                let parts = part.as_flattened().as_flattened();
                total
                    .as_flattened_mut()
                    .as_flattened_mut()
                    .iter_mut()
                    .zip(parts)
                    .for_each(|(sum, part)| *sum += part);
            };
            let by_bin = |groups: &Vec<GroupSums>| {
                let bins = groups.iter().flat_map(|[re, im, power, scatter]| {
                    (0..GROUP).map(|bin| Sums {
                        cross: Complex32::new(re[bin], im[bin]),
                        power: power[bin],
                        scatter: scatter[bin],
                    })
                });
                bins.chain(std::iter::repeat(Sums::default())).take(size / 2 + 1).collect()
            };
            response.sums = lesson.visit(&response, blank, add, merge)?.iter().map(by_bin).collect();
            response.bins = response.sums.par_iter().map(|sums| solve(sums)).collect();
        }
        Ok(response)
    }

    /// How much later the microphone at `mic` hears the programme than its twin does.
    pub fn latency(&self, mic: usize) -> Seconds {
        Seconds(self.latencies[mic] as f64 / self.rate.hz())
    }

    /// How much louder it hears the programme within `hz`; none if too little was heard there.
    pub fn gain(&self, mic: usize, hz: Range<f64>) -> Option<Decibels> {
        let bins = self.transform.bins(hz);
        // Short runs of bins, since echoes turn the phase across a wide band. A run counts the
        // more the better it is known, but only up to the point where it is known well.
        let runs = self.sums[mic][bins].chunks(NEIGHBOURS).filter_map(Estimate::of);
        let (mut power, mut weights, mut precision) = (0.0, 0.0, 0f64);
        for Estimate { value, variance } in
            runs.filter(|run| run.value.norm_sqr() > SIGNIFICANT * run.variance)
        {
            let doubt = variance / value.norm_sqr();
            let weight = (doubt + KNOWN_SHARE.powi(2)).recip();
            power += weight * (value.norm_sqr() - variance);
            (weights, precision) = (weights + weight, precision.max(doubt.recip()));
        }
        (precision > KNOWN_SHARE.powi(-2)).then(|| Decibels::from_power_ratio(power / weights))
    }
}

/// The excerpts to learn from, each by its first sample.
struct Lesson<'a> {
    twins: &'a Twins,
    usable: &'a [Vec<Span>],
    size: usize,
    starts: Vec<usize>,
}

impl<'a> Lesson<'a> {
    fn plan(twins: &'a Twins, usable: &'a [Vec<Span>], size: usize) -> Self {
        let mut lesson = Self { twins, usable, size, starts: Vec::new() };
        let samples = twins.exposed.rate().frames(twins.exposed.length()).0 as usize;
        let teaches =
            |&start: &usize| (0..usable.len()).any(|mic| lesson.frames(start, mic).next().is_some());
        lesson.starts = (0..samples).step_by(EXCERPT_FRAMES * size / 2).filter(teaches).collect();
        lesson
    }

    fn spread(&self, most: usize) -> Self {
        let (all, count) = (self.starts.len(), most.min(self.starts.len()));
        Self {
            starts: (0..count).map(|index| self.starts[(2 * index + 1) * all / (2 * count)]).collect(),
            ..*self
        }
    }

    /// Where in the excerpt at `start` the usable frames of `mic` begin.
    fn frames(&self, start: usize, mic: usize) -> impl Iterator<Item = usize> {
        (0..EXCERPT_FRAMES).map(|frame| frame * self.size / 2).filter(move |offset| {
            let samples = Span::new(start + offset, start + offset + self.size);
            samples
                .map(|sample| self.twins.exposed.rate().seconds(Frames(sample as u64)))
                .lies_in(&self.usable[mic])
        })
    }

    /// Adds the exposed and the shielded spectrum of each usable frame to its microphone's total.
    fn visit<T: Send>(
        &self,
        response: &Response,
        blank: impl Fn() -> T + Sync,
        add: impl Fn(&mut T, usize, &[Complex32], &[Complex32]) + Sync,
        merge: impl Fn(&mut T, T),
    ) -> Result<Vec<T>> {
        let blanks = || self.usable.iter().map(|_| blank()).collect::<Vec<T>>();
        let tasks: Vec<&[usize]> = self.starts.chunks(EXCERPTS_PER_TASK).collect();
        let work = |task: usize| {
            let (mut parts, mut transform) = (blanks(), response.transform.clone());
            let (mut own, mut twin, length) = (Vec::new(), Vec::new(), (EXCERPT_FRAMES + 1) * self.size / 2);
            for &start in tasks[task] {
                let exposed = self.twins.exposed.read(start as i64, length)?;
                let shielded = self.twins.read_shielded(start as i64, length, &response.latencies)?;
                for (mic, part) in parts.iter_mut().enumerate() {
                    for offset in self.frames(start, mic) {
                        transform.of(&exposed[mic][offset..], &mut own);
                        transform.of(&shielded.for_mic(mic)[offset..], &mut twin);
                        // A float file may hold numbers that are no sound.
                        if (own[0] + twin[0]).norm_sqr().is_finite() {
                            add(part, mic, &own, &twin);
                        }
                    }
                }
            }
            Ok(parts)
        };
        let mut totals = blanks();
        in_order(tasks.len(), work, |parts| {
            totals.iter_mut().zip(parts).for_each(|(total, part)| merge(total, part));
            Ok(())
        })?;
        Ok(totals)
    }
}

/// What must be known of a microphone before its response can be learnt.
struct Sketch {
    /// The sum of the cross-spectra's directions, whose transform peaks at the latency (Knapp and
    /// Carter's phase transform).
    phases: Vec<Complex32>,
    /// For each group of bins, the least power of a shielded bin.
    quietest: Vec<f32>,
}

impl Sketch {
    fn new(size: usize) -> Self {
        let bins = size / 2 + 1;
        Self { phases: vec![Complex32::ZERO; bins], quietest: vec![f32::INFINITY; bins.div_ceil(GROUP)] }
    }

    fn add(&mut self, _mic: usize, exposed: &[Complex32], shielded: &[Complex32]) {
        // The faintest sound that a file can hold has products that single precision cannot square.
        const LIFT: f32 = 1e8;
        for ((sum, own), twin) in self.phases.iter_mut().zip(exposed).zip(shielded) {
            let cross = own * twin.conj() * LIFT;
            *sum += cross / (cross.norm_sqr() + f32::MIN_POSITIVE).sqrt();
        }
        for (least, group) in self.quietest.iter_mut().zip(shielded.chunks(GROUP)) {
            *least = least.min(Products::of(group, group).first / group.len() as f32);
        }
    }

    fn merge(&mut self, other: Self) {
        self.phases.iter_mut().zip(other.phases).for_each(|(sum, part)| *sum += part);
        self.quietest.iter_mut().zip(other.quietest).for_each(|(least, part)| *least = least.min(part));
    }

    fn latency(&self) -> i64 {
        let lags = impulse_response(&self.phases);
        let (size, scatter) = (lags.len() as i64, mean_square(&lags).sqrt());
        let height = |lag: &i64| f64::from(lags[lag.rem_euclid(size) as usize].abs());
        let peak = (-size / 3..size / 3).max_by(|a, b| height(a).total_cmp(&height(b)));
        peak.filter(|lag| height(lag) > CLEAR_LATENCY * scatter).unwrap_or(0)
    }
}

/// The inverse transform of a real signal's `bins`. Negative lags lie at its end.
pub(super) fn impulse_response(bins: &[Complex32]) -> Vec<f32> {
    let size = 2 * (bins.len() - 1);
    let (mut bins, mut taps) =
        (bins.iter().map(|bin| bin / size as f32).collect::<Vec<_>>(), vec![0.0; size]);
    (bins[0].im, bins[size / 2].im) = (0.0, 0.0);
    let inverse = RealFftPlanner::new().plan_fft_inverse(size);
    inverse.process(&mut bins, &mut taps).expect("the buffers were made for this transform");
    taps
}

/// Adds one frame to the `sums`, weighted by the inverse of what the `earlier` estimate leaves.
fn weigh(
    sums: &mut [GroupSums],
    exposed: &[Complex32],
    shielded: &[Complex32],
    earlier: &[Complex32],
    quietest: &[f32],
) {
    // Without an earlier estimate, or where that was poor, one factor for the group must do. It
    // also hides what moving air does, so an earlier estimate that is nearly as good goes first.
    const PREFERENCE: f32 = 10.0;
    vectorised(
        #[inline(always)]
        || {
            let groups =
                sums.iter_mut().zip(exposed.as_chunks::<GROUP>().0).zip(shielded.as_chunks::<GROUP>().0);
            let mut terms = [[0.0; GROUP]; 5];
            for (index, ((sums, own), twin)) in groups.enumerate() {
                let earlier = earlier.as_chunks::<GROUP>().0.get(index);
                fill_terms(&mut terms, own, twin, earlier.unwrap_or(&[Complex32::ZERO; GROUP]));
                let [re, im, power, own_power, residual] = &terms;
                let cross = Complex32::new(total(re), total(im));
                let products = Products { first: total(own_power), second: total(power), cross };
                if products.first.min(products.second) < 1e-24 {
                    continue;
                }
                let left = products.unexplained();
                let left = if earlier.is_some() { total(residual).min(PREFERENCE * left) } else { left };
                let precision = GROUP as f32 / left.max(LEAST_RESIDUAL_SHARE * products.first);
                let clear = CLEAR_OF_NOISE * quietest[index];
                for bin in 0..GROUP {
                    let trust = if power[bin] > clear { 1.0 } else { TOKEN_WEIGHT };
                    let weight = trust * precision;
                    sums[0][bin] += re[bin] * weight;
                    sums[1][bin] += im[bin] * weight;
                    sums[2][bin] += power[bin] * weight;
                    sums[3][bin] += power[bin] * weight * trust;
                }
            }
        },
    );
}

/// For each bin: the parts of the cross-power, the twin's power, its own, and what `earlier` leaves of that.
#[inline(always)]
fn fill_terms(
    terms: &mut [Row; 5],
    own: &[Complex32; GROUP],
    twin: &[Complex32; GROUP],
    earlier: &[Complex32; GROUP],
) {
    // With a length that it cannot see, the compiler vectorises the loop instead of unrolling it.
    for bin in 0..std::hint::black_box(GROUP).min(GROUP) {
        let cross = own[bin] * twin[bin].conj();
        (terms[0][bin], terms[1][bin]) = (cross.re, cross.im);
        (terms[2][bin], terms[3][bin]) = (twin[bin].norm_sqr(), own[bin].norm_sqr());
        terms[4][bin] = (own[bin] - earlier[bin] * twin[bin]).norm_sqr();
    }
}

#[inline(always)]
fn total(row: &Row) -> f32 {
    let mut lanes = [0.0; LANES];
    for part in row.as_chunks::<LANES>().0 {
        (0..LANES).for_each(|lane| lanes[lane] += part[lane]);
    }
    ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))
}

#[derive(Clone, Copy)]
struct Estimate {
    value: Complex64,
    variance: f64,
}

impl Estimate {
    /// The one value that fits some neighbouring bins best.
    fn of(bins: &[Sums]) -> Option<Self> {
        let sum = |part: fn(&Sums) -> f32| bins.iter().map(|bin| f64::from(part(bin))).sum::<f64>();
        let (power, overlap) =
            (sum(|bin| bin.power), f64::from(Products::BINS_PER_VALUE).min(bins.len() as f64));
        (power > 0.0).then(|| Self {
            value: Complex64::new(sum(|bin| bin.cross.re), sum(|bin| bin.cross.im)) / power,
            variance: overlap * sum(|bin| bin.scatter) / power.powi(2),
        })
    }

    /// The `prior`, unless this clearly differs from it (Breiman's non-negative garrote).
    fn or_near(self, prior: Complex64) -> Complex64 {
        let difference = self.value - prior;
        prior + difference * (1.0 - SIGNIFICANT * self.variance / difference.norm_sqr()).max(0.0)
    }
}

/// Each bin's own value where that is known, else its neighbours', else zero.
fn solve(sums: &[Sums]) -> Vec<Complex32> {
    let solve = |bin: usize| {
        let around = &sums[bin.saturating_sub(NEIGHBOURS)..sums.len().min(bin + NEIGHBOURS + 1)];
        let smooth = Estimate::of(around).map_or(Complex64::ZERO, |wide| wide.or_near(Complex64::ZERO));
        let value = Estimate::of(&sums[bin..=bin]).map_or(smooth, |own| own.or_near(smooth));
        Complex32::new(value.re as f32, value.im as f32)
    };
    (0..sums.len()).map(solve).collect()
}
