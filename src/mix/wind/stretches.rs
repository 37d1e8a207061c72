//! Which stretches of a recording are wind and little else.

use crate::mix::Settings;
use crate::mix::scan::{SILENCE, Track, last_tick, tick_time};
use crate::units::{Dbfs, Decibels, Mic, RelativeAngle, Seconds, Span, Speed};

/// How far a wind file's error lies under its wind, at the least.
pub const LEAST_PURITY: Decibels = Decibels(20.0);
/// Purity is estimated, so a stretch must seem this much better.
const MARGIN: Decibels = Decibels(4.0);
/// Where nothing shows the background, a stretch this far under the loudest is taken to be that.
const DEEPEST_LULL: Decibels = Decibels(30.0);
/// Starts lie further apart in a long recording, so that its memory goes by the mixtures that are
/// wanted, and not by its length. There are so many for each of those, within these bounds.
const STRETCHES_PER_MIXTURE: usize = 4;
const STRETCHES: [usize; 2] = [1 << 13, 1 << 17];
/// The width of a class of level.
const LEVEL_STEP: Decibels = Decibels(6.0);

/// How strong a stretch's wind is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// Without readings: steps from the loudest of its recording, so 0 or less.
    Level(i8),
    /// Steps of a factor √2 from 1 m/s.
    Speed(i8),
}

impl Class {
    /// Greater for stronger wind.
    pub fn strength(self) -> f64 {
        let (Self::Level(step) | Self::Speed(step)) = self;
        step.into()
    }
}

/// One place where a mixture's wind may start.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub tick: u32,
    /// Its place among the recording's devices.
    pub device: usize,
    /// None for all together.
    pub mic: Option<Mic>,
    pub class: Class,
    pub weather: Weather,
    /// Of its worst microphone; none for a plain recording.
    pub purity: Option<Decibels>,
}

/// Means over a stretch, each none unless it is known throughout.
#[derive(Clone, Copy, Debug, Default)]
pub struct Weather {
    pub speed: Option<Speed>,
    pub angle: Option<RelativeAngle>,
}

impl Stretch {
    pub fn span(&self, length: Seconds) -> Span {
        Span::new(tick_time(self.tick), tick_time(self.tick) + length)
    }
}

/// One device's microphones, and what is asked of them.
pub struct Search<'a> {
    pub device: usize,
    pub tracks: &'a [Track],
    /// For each microphone, where it may be used.
    pub clear: &'a [Vec<Span>],
    /// Whether the tracks know their impurity.
    pub is_gauged: bool,
    pub settings: &'a Settings,
    pub length: Seconds,
}

/// The stretches in order of time, and what befell the others.
#[derive(Default)]
pub struct Found {
    pub stretches: Vec<Stretch>,
    pub any_clear: bool,
    pub any_clipped: bool,
}

impl Search<'_> {
    /// `weather` gives none for a stretch that the readings rule out.
    pub fn run(&self, weather: impl Fn(Span, Option<Mic>) -> Option<Weather>) -> Found {
        let mics = self.tracks.len();
        let lanes: Vec<Option<Mic>> = if self.settings.all_mics {
            vec![None]
        } else {
            (0..mics).map(|mic| Some(Mic::from_index(mic))).collect()
        };
        let end = self.clear.iter().flatten().map(|span| span.end.0).fold(0.0, f64::max);
        let last = last_tick(Seconds(end) - self.length);
        let most = (STRETCHES_PER_MIXTURE * self.settings.count.unwrap_or(0)).clamp(STRETCHES[0], STRETCHES[1]);
        let stride = ((last as usize + 1) * lanes.len()).div_ceil(most);
        let (mut found, mut levels) = (Found::default(), Vec::new());
        for (tick, &mic) in
            (0..=last).step_by(stride).flat_map(|tick| lanes.iter().map(move |mic| (tick, mic)))
        {
            let (start, places) = (tick_time(tick), mic.map_or(0..mics, |mic| mic.index()..mic.index() + 1));
            let span = Span::new(start, start + self.length - Seconds(1e-9));
            if !self.clear[places.clone()].iter().all(|clear| span.lies_in(clear)) {
                continue;
            }
            found.any_clear = true;
            let held: Vec<_> =
                self.tracks[places].iter().map(|track| track.held(start, self.length)).collect();
            if held.iter().any(|own| own.clipped) {
                found.any_clipped = true;
                continue;
            }
            let level = Dbfs::from_power(held.iter().map(|own| own.power).fold(f64::INFINITY, f64::min));
            let impure = held.iter().map(|own| own.impure_share).fold(1e-6, f64::max);
            let purity = self.is_gauged.then(|| Decibels::from_power_ratio(impure.recip() - 1.0));
            let is_wind = purity.map_or(level > SILENCE, |purity| {
                purity.0 >= LEAST_PURITY.0 + MARGIN.0 && held.iter().all(|own| own.power > 0.0)
            });
            if let Some(weather) = is_wind.then(|| weather(span, mic)).flatten() {
                let class = Class::Level(0);
                found.stretches.push(Stretch { tick, device: self.device, mic, class, weather, purity });
                levels.push(level);
            }
        }
        let loudest = Dbfs(levels.iter().map(|level| level.0).fold(f64::MIN, f64::max));
        let mut depths = levels.into_iter().map(|level| loudest - level);
        found.stretches.retain_mut(|stretch| {
            let depth = depths.next().unwrap_or_default();
            stretch.class = match stretch.weather.speed {
                Some(speed) => Class::Speed((2.0 * speed.0.log2()) as i8),
                None => Class::Level(-((depth.0 / LEVEL_STEP.0) as i8)),
            };
            self.is_gauged || depth <= DEEPEST_LULL
        });
        found
    }
}
