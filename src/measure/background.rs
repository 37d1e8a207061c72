//! What one microphone is left with when there is no wind.

use super::bands::{Band, THIRDS, with_totals};
use super::frames::{Frame, Powers};
use super::ratio::{Ratios, mean};
use crate::acoustics::{Floor, FloorTally};
use crate::dsp::quantile;

/// The share of a floor by which it may differ between the calm and the wind, beyond what the
/// calm's own scatter shows.
const WANDERING_SHARE: f64 = 0.1;
/// Reverberation and a codec's noise follow the programme only roughly.
const UNCANCELLED_DOUBT: f64 = 2.0;
/// Wind must be so many times a floor that is not subtracted, which then adds under 1 dB to it.
const CLEAR_OF_BOUND: f64 = 4.0;

/// A knock or a stray gust is no background. It is so many times what this share of the frames stay
/// under, and more than this share of the programme, which even a room does not leave.
const KNOCK: f64 = 10.0;
const USUAL_SHARE: f64 = 0.75;
const MOST_UNCANCELLED: f64 = 0.1;
/// Up to here, the share of the programme that stays differs between bands by less than this factor.
const ALIKE_UP_TO_HZ: f64 = 2000.0;
const UNCANCELLED_SPREAD: f64 = 4.0;

/// One third octave of a [`Background`].
#[derive(Clone, Copy, Debug, Default)]
struct Third {
    floor: Floor,
    /// Half the floor's 95 % interval, as a share of it.
    error_share: f64,
    /// The means of these [`Powers`].
    moved: f64,
    twins_own: f64,
    left: f64,
    lingering: f64,
    /// Without still air, what the twin suggests that the floor is. It is no bound.
    expected: Option<Floor>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Background {
    thirds: [Third; THIRDS],
    /// Whether it is from still air. If not it holds wind too, so it only bounds the true floor.
    is_still: bool,
}

/// What a frame's powers in one band come to, against the background.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Net {
    pub wind: f64,
    /// Wind that is weaker than this cannot be told from the background.
    pub doubt: f64,
    /// How far the background may make `wind` wrong.
    pub error: f64,
    pub moved: f64,
    pub twins_own: f64,
}

impl Background {
    /// From frames in order of time, each with the number of its block.
    pub fn of(frames: &[(u64, &Frame)], is_still: bool) -> Self {
        let powers = |third: usize| frames.iter().map(move |(_, frame)| frame.thirds[third]);
        let usual: [f64; THIRDS] = std::array::from_fn(|third| {
            let is_separated = powers(third).any(|powers| powers.programme > 0.0);
            let usual = quantile(powers(third).map(|powers| powers.left.into()), USUAL_SHARE);
            // Without a twin, a peak may be sound that goes on in the wind too.
            usual.filter(|_| is_separated).unwrap_or(f64::INFINITY)
        });
        let is_usual = |third: usize, powers: &Powers| {
            f64::from(powers.left) <= KNOCK * usual[third] + MOST_UNCANCELLED * f64::from(powers.lingering)
        };
        let kept = |third: usize| powers(third).filter(move |powers| is_usual(third, powers));
        let floors: [Floor; THIRDS] = std::array::from_fn(|third| {
            let mut tally = FloorTally::default();
            kept(third).for_each(|powers| tally.add(powers.left, powers.lingering));
            tally.floor().unwrap_or(Floor { steady: f64::from(f32::MAX), uncancelled: 0.0 })
        });
        let mut fit = Ratios::default();
        for &(block, frame) in frames {
            let usual = |third: usize| Some(frame.thirds[third]).filter(|powers| is_usual(third, powers));
            let left = std::array::from_fn(|third| usual(third).map_or(0.0, |powers| powers.left.into()));
            let expected = std::array::from_fn(|third| {
                usual(third).map_or(0.0, |own| floors[third].under(own.lingering.into()))
            });
            fit.add(block, &with_totals(left), &with_totals(expected));
        }
        let third = |third: usize| Third {
            floor: floors[third],
            error_share: fit.ratio(third).half.min(1.0).hypot(WANDERING_SHARE),
            moved: mean(kept(third).map(|powers| powers.moved.into())).unwrap_or_default(),
            twins_own: mean(kept(third).map(|powers| powers.twins_own.into())).unwrap_or_default(),
            left: mean(kept(third).map(|powers| powers.left.into())).unwrap_or_default(),
            lingering: mean(kept(third).map(|powers| powers.lingering.into())).unwrap_or_default(),
            expected: None,
        };
        Self { thirds: std::array::from_fn(third), is_still: is_still && !frames.is_empty() }
    }

    pub fn is_still(&self) -> bool {
        self.is_still
    }

    /// Tightens a bound with another, `most`, which is known for some third octaves.
    pub fn bound_by(&mut self, most: impl Fn(usize) -> Option<f64>) {
        for (index, third) in self.thirds.iter_mut().enumerate() {
            if let Some(steady) = most(index).filter(|&most| most < third.floor.steady) {
                third.floor = Floor { steady, uncancelled: 0.0 };
            }
        }
    }

    /// Takes the `steady` part from elsewhere. The share of the programme that stays shows in the
    /// band where the wind hides it least.
    pub fn expect(&mut self, steady: impl Fn(usize) -> Option<f64>) {
        let shares = self.thirds[..=Band::at(ALIKE_UP_TO_HZ).0].iter().map(|own| own.left / own.lingering);
        let uncancelled = shares.map(|share| UNCANCELLED_SPREAD * share).fold(MOST_UNCANCELLED, f64::min);
        for (index, third) in self.thirds.iter_mut().enumerate() {
            third.expected = steady(index).map(|steady| Floor { steady, uncancelled });
        }
    }

    /// The power in one third of `frame` that is likely to be floor. A response that was learnt in
    /// wind, from so many frames, is wrong by about one frame's worth of that wind.
    pub fn likely_floor(&self, frame: &Frame, index: usize, teaching_frames: f64) -> f64 {
        let (third, lingering) = (&self.thirds[index], frame.thirds[index].lingering.into());
        let expected = third.expected.map(|floor| floor.under(lingering) + third.left / teaching_frames);
        third.floor.under(lingering).min(expected.unwrap_or(f64::INFINITY))
    }

    pub fn net(&self, frame: &Frame) -> [Net; THIRDS] {
        std::array::from_fn(|index| {
            let (powers, third) = (frame.thirds[index], self.thirds[index]);
            let (left, floor) = (f64::from(powers.left), third.floor.under(powers.lingering.into()));
            let (moved, twins_own) = (f64::from(powers.moved), f64::from(powers.twins_own));
            if self.is_still {
                Net {
                    wind: left - floor,
                    doubt: third.floor.steady + UNCANCELLED_DOUBT * (floor - third.floor.steady),
                    error: third.error_share * floor,
                    moved: moved - third.moved.max(0.0),
                    twins_own: twins_own - third.twins_own.min(floor).max(0.0),
                }
            } else {
                Net { wind: left, doubt: CLEAR_OF_BOUND * floor, error: floor, moved, twins_own }
            }
        })
    }
}
