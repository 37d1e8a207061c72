//! Sums over the frames of one cell, and the levels that follow from them.

use super::background::Net;
use super::bands::{BANDS, Band, THIRDS, with_totals};
use super::frames::Frame;
use super::ratio::{Ratios, share_db};
use crate::dsp::Products;
use crate::units::{Dbfs, Decibels, Seconds, Speed};

/// A mean of less than this says more about chance than about the microphone.
pub const LEAST_TIME: Seconds = Seconds(1.0);
/// The share of a cell's frames that may clip before its level is in doubt.
const MOST_CLIPPED: f64 = 0.1;
/// Air also moves within a frame, and that part stays. It may be as large as the part taken out.
const CLEAR_OF_MOVING_AIR: f64 = 2.0;
/// The share of a correction for moving air or a leak by which it may be wrong.
const CORRECTION_ERROR: f64 = 0.25;
/// In standard deviations. Wind resembles the programme a little by chance.
const SIGNIFICANT: f64 = 3.0;
/// The share by which the response itself may be off in a cell, which looks like a leak.
const RESPONSE_ERROR: f64 = 0.05;
/// A leak shows in the frames whose programme is less than so many times what is left without it.
const QUIET_PROGRAMME: f64 = 4.0;
/// What lies further under the programme than this, 23 dB, may be the programme itself: echoes
/// change as the head turns, and a note that only sounds in wind is poorly known.
const UNCANCELLED_SHARE: f64 = 0.005;

/// The wind noise in one band of one cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    /// As it was recorded.
    pub dbfs: Dbfs,
    /// Half the 95 % interval. None if the wind is too weak to measure, and the level is a ceiling.
    pub uncertainty: Option<Decibels>,
    /// The level of wanted sound that would be as loud, in the design's [`Unit`](super::Unit).
    pub equivalent_db: Option<f64>,
    /// The part of `uncertainty` that the background and the corrections cause, and not the gusts.
    pub(super) systematic: Decibels,
    /// What was taken off for wind on the twin.
    pub(super) leak: Decibels,
}

impl Level {
    pub fn is_ceiling(self) -> bool {
        self.uncertainty.is_none()
    }

    /// From the level as recorded to the equivalent one.
    pub(super) fn to_equivalent_db(self) -> Option<f64> {
        Some(self.equivalent_db? - self.dbfs.0)
    }
}

/// What one microphone heard in one cell.
#[derive(Clone, Debug)]
pub struct Cell {
    pub time: Seconds,
    /// The mean, if there were readings.
    pub speed: Option<Speed>,
    /// The speed's variance over its squared mean.
    pub(super) gustiness: f64,
    /// The share of its frames in which the microphone clipped.
    pub clipped_share: f64,
    pub(super) levels: [Option<Level>; BANDS],
}

impl Cell {
    /// None for a band that the sample rate leaves out.
    pub fn level(&self, band: Band) -> Option<Level> {
        self.levels[band.0]
    }

    /// Whether clipping may have made its levels wrong.
    pub fn is_clipped(&self) -> bool {
        self.clipped_share >= MOST_CLIPPED
    }

    /// The steady speed that makes as much noise, if pressure goes with speed to this `exponent`.
    pub(super) fn steady_speed(&self, exponent: f64) -> Option<f64> {
        let speed = self.speed.filter(|speed| speed.0 > 0.0)?;
        Some(speed.0 * (1.0 + self.gustiness).powf(exponent.clamp(0.0, 5.0) - 0.5))
    }
}

/// One frame of one microphone, ready to be added to its cells.
pub(super) struct Heard<'a> {
    pub frame: &'a Frame,
    pub nets: [Net; THIRDS],
    pub winds: [f64; BANDS],
}

impl<'a> Heard<'a> {
    pub fn new(frame: &'a Frame, nets: [Net; THIRDS]) -> Self {
        Self { frame, nets, winds: with_totals(nets.map(|net| net.wind)) }
    }
}

#[derive(Clone, Copy, Default)]
struct Sums {
    left: f64,
    doubt: f64,
    error: f64,
    moved: f64,
    programme: f64,
    /// The wind, with what following the air took of it.
    residual: f64,
    quiet: Quiet,
}

/// Sums over the frames in which a leak would show.
#[derive(Clone, Copy, Default)]
struct Quiet {
    twins_own: f64,
    programme: f64,
    residual: f64,
    /// Of what is left and the programme, which gives the variance of `twins_own`.
    product: f64,
}

impl Quiet {
    /// The share of the residual that is wind on the twin, which taking the programme out has put in.
    fn leak_share(self, bins: f32) -> Option<f64> {
        let Self { twins_own, programme, residual, product } = self;
        let variance = product * f64::from(Products::BINS_PER_VALUE / bins).min(1.0) / 2.0;
        let is_clear = twins_own > SIGNIFICANT * variance.sqrt() + RESPONSE_ERROR * programme;
        is_clear.then(|| twins_own / residual.max(twins_own))
    }

    fn plus(self, other: Self) -> Self {
        Self {
            twins_own: self.twins_own + other.twins_own,
            programme: self.programme + other.programme,
            residual: self.residual + other.residual,
            product: self.product + other.product,
        }
    }
}

/// For each third octave, what all of a microphone's cells show of a leak, for a cell that shows too little.
pub(super) struct Leaks([Quiet; THIRDS]);

impl Leaks {
    pub fn of<'a>(tallies: impl Iterator<Item = &'a Tally>) -> Self {
        Self(tallies.fold([Quiet::default(); THIRDS], |all, own| {
            std::array::from_fn(|third| all[third].plus(own.thirds[third].quiet))
        }))
    }
}

#[derive(Clone, Default)]
pub(super) struct Tally {
    time: Seconds,
    speeds: [f64; 2],
    clipped: f64,
    winds: Ratios,
    thirds: [Sums; THIRDS],
}

impl Tally {
    pub fn add(&mut self, block: u64, time: Seconds, speed: Option<Speed>, heard: &Heard) {
        let speed = speed.map_or(f64::NAN, |speed| speed.0);
        self.time += time;
        self.speeds = [self.speeds[0] + speed, self.speeds[1] + speed * speed];
        self.clipped += f64::from(u8::from(heard.frame.clipped));
        self.winds.add_to_mean(block, &heard.winds);
        for ((sums, powers), net) in self.thirds.iter_mut().zip(&heard.frame.thirds).zip(&heard.nets) {
            let (left, programme) = (f64::from(powers.left), f64::from(powers.programme));
            sums.left += left;
            sums.doubt += net.doubt;
            sums.error += net.error;
            sums.moved += net.moved;
            sums.programme += programme;
            sums.residual += net.wind + net.moved;
            let residual = left + f64::from(powers.moved);
            if programme < QUIET_PROGRAMME * residual {
                sums.quiet.twins_own += net.twins_own;
                sums.quiet.programme += programme;
                sums.quiet.residual += net.wind + net.moved;
                sums.quiet.product += residual * programme;
            }
        }
    }

    /// For third octaves that are so many bins wide. None if the cell has too little time.
    pub fn cell(&self, widths: &[f32], leaks: &Leaks) -> Option<Cell> {
        let frames = self.winds.frames();
        let means = |part: &dyn Fn(&Sums, usize) -> f64| {
            let mean =
                |third: usize| widths.get(third).map_or(0.0, |_| part(&self.thirds[third], third) / frames);
            with_totals(std::array::from_fn(mean))
        };
        let (left, doubt, error) = (
            means(&|sums, _| sums.left),
            means(&|sums, _| sums.doubt.max((UNCANCELLED_SHARE * sums.programme).min(2.0 * sums.left))),
            means(&|sums, _| sums.error),
        );
        let moved = means(&|sums, _| sums.moved.max(0.0));
        // Following the air has already taken a part of the leak.
        let leak = means(&|sums, third| {
            let share = sums.quiet.leak_share(widths[third]).or(leaks.0[third].leak_share(widths[third]));
            (share.unwrap_or(0.0) * sums.residual - sums.moved.max(0.0)).max(0.0)
        });
        let level = |band: usize| {
            let mean = self.winds.ratio(band);
            let wind = mean.value - leak[band];
            let error = error[band] + CORRECTION_ERROR * (moved[band] + leak[band]);
            let is_clear = wind > doubt[band] + CLEAR_OF_MOVING_AIR * moved[band] + leak[band];
            let level = Level {
                dbfs: Dbfs::from_power(if is_clear { wind } else { left[band] + mean.half.min(left[band]) }),
                uncertainty: is_clear.then(|| Decibels(share_db(mean.half.hypot(error) / wind))),
                equivalent_db: None,
                systematic: Decibels(share_db(error / wind)),
                leak: Decibels::from_power_ratio(mean.value / wind),
            };
            (band < widths.len() || band >= THIRDS).then_some(level)
        };
        let speed = self.speeds[0] / frames;
        (self.time >= LEAST_TIME).then(|| Cell {
            time: self.time,
            speed: speed.is_finite().then_some(Speed(speed)),
            gustiness: (self.speeds[1] / frames / (speed * speed) - 1.0).max(0.0),
            clipped_share: self.clipped / frames,
            levels: std::array::from_fn(level),
        })
    }
}
