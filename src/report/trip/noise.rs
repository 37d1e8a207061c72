//! Wind noise by microphone, wind speed and wind angle.

use maud::{Markup, html};

use super::sound::{Track, WIND_BAND_HZ};
use super::wind::{empty_map, map_cell};
use super::{Trip, mean, number};
use crate::dsp::median;
use crate::profile::{Prototype, Role};
use crate::report::page::{figure, wide_figure};
use crate::report::plot::{Axis, Chart};
use crate::units::{Dbfs, Decibels, HeadAngle, Mic, Seconds};
use crate::wind::{Cell, Grid, wind_angle};

/// A mean of less than this says more about chance than about the microphone.
const LEAST_TIME: Seconds = Seconds(1.0);
const LEAST_SAMPLES: f64 = 3.0;
/// The share of the programme's power that wind noise must reach to be told from a difference
/// between the two microphones.
const LEAST_EXCESS: f64 = 0.5;
/// The share of a cell's samples that may clip before its level is in doubt.
const MOST_CLIPPED: f64 = 0.1;
/// A rise from the calmest quarter of a trip to the windiest that the programme alone does not explain.
const CLEAR_RISE: Decibels = Decibels(6.0);

/// Sums over the samples of one microphone in one cell.
#[derive(Clone, Copy, Debug, Default)]
struct Sums {
    samples: f64,
    clipped: f64,
    time: Seconds,
    /// Each of these is weighted by time.
    speed: f64,
    exposed: f64,
    programme: f64,
}

impl Sums {
    fn plus(self, other: &Self) -> Self {
        Self {
            samples: self.samples + other.samples,
            clipped: self.clipped + other.clipped,
            time: self.time + other.time,
            speed: self.speed + other.speed,
            exposed: self.exposed + other.exposed,
            programme: self.programme + other.programme,
        }
    }

    fn is_enough(self) -> bool {
        self.time >= LEAST_TIME && self.samples >= LEAST_SAMPLES
    }

    /// The level of what the exposed microphone hears beyond the programme, if that can be told.
    fn level(self) -> Option<Dbfs> {
        let excess = self.exposed - self.programme;
        (self.is_enough() && excess > LEAST_EXCESS * self.programme)
            .then(|| Dbfs::from_power(excess / self.time.0))
    }
}

/// The wind noise of one exposed prototype, over all the trips that it was on.
struct Survey<'a> {
    prototype: &'a Prototype,
    /// How many of its microphones have a shielded twin, to tell the programme from the wind.
    twins: usize,
    /// By microphone, speed bin and sector.
    sums: Vec<Vec<Vec<Sums>>>,
}

pub(super) fn section(trips: &[Trip], grid: &Grid) -> Markup {
    let mut surveys: Vec<Survey> = Vec::new();
    for trip in trips {
        let shielded = trip.sound.track(trip.timeline, Role::Shielded);
        for exposed in trip.sound.tracks.iter().filter(|track| track.prototype.role == Role::Exposed) {
            let twins = shielded.map_or(0, |shielded| shielded.prototype.channels.len());
            let fresh = Survey::new(&exposed.prototype, twins, grid);
            let index = surveys.iter().position(|survey| survey.is_like(&fresh)).unwrap_or_else(|| {
                surveys.push(fresh);
                surveys.len() - 1
            });
            surveys[index].add(trip, exposed, shielded, grid);
        }
    }
    surveys.retain(|survey| survey.cells().any(|sums| sums.is_enough()));
    html! {
        @if surveys.is_empty() {
            p { "This needs an exposed prototype's aligned audio at times when the wind and the head's angle are known." }
        }
        @for survey in &surveys { (survey.render(grid)) }
    }
}

impl<'a> Survey<'a> {
    fn new(prototype: &'a Prototype, twins: usize, grid: &Grid) -> Self {
        let cells = vec![vec![Sums::default(); grid.sectors()]; grid.speed_edges.len()];
        Self { prototype, twins, sums: vec![cells; prototype.channels.len()] }
    }

    fn is_like(&self, other: &Self) -> bool {
        let (own, theirs) = (self.prototype, other.prototype);
        (&own.name, own.channels.len(), &own.mic_azimuth_deg, self.twins)
            == (&theirs.name, theirs.channels.len(), &theirs.mic_azimuth_deg, other.twins)
    }

    fn cells(&self) -> impl Iterator<Item = &Sums> {
        self.sums.iter().flatten().flatten()
    }

    fn add(&mut self, trip: &Trip, exposed: &Track, shielded: Option<&Track>, grid: &Grid) {
        let Trip { timeline, sound, .. } = trip;
        for mic in exposed.prototype.mics() {
            let shielded = shielded.filter(|_| mic.index() < self.twins);
            let prototypes: Vec<_> =
                [Some(exposed), shielded].iter().flatten().map(|track| &track.prototype).collect();
            let gain = shielded.map_or(0.0, |shielded| sensitivity_ratio(trip, exposed, shielded, mic));
            let azimuth = exposed.prototype.azimuth(mic).unwrap_or_default();
            let mut add = |index: usize| {
                let (time, weight) = (sound.times[index], sound.spacing.0);
                let wind = timeline.wind.at(time)?;
                let head = timeline.head.as_ref().map_or(Some(HeadAngle(0.0)), |head| head.at(time))?;
                let angle = wind_angle(wind.from?, timeline.session.zero(), head, azimuth);
                let bin = grid.speed_edges.iter().rposition(|&edge| edge <= wind.speed)?;
                let sums = &mut self.sums[mic.index()][bin][grid.cell(grid.speed_edges[0], angle)?.sector];
                let power = |track: &Track| weight * track.samples[index][mic.index()].low_power;
                *sums = sums.plus(&Sums {
                    samples: 1.0,
                    clipped: f64::from(u8::from(exposed.samples[index][mic.index()].clipped)),
                    time: sound.spacing,
                    speed: weight * wind.speed.0,
                    exposed: power(exposed),
                    programme: gain * shielded.map_or(0.0, power),
                });
                Some(())
            };
            for index in sound.within(&timeline.clear(&prototypes, mic, |_| true)) {
                add(index);
            }
        }
    }

    fn render(&self, grid: &Grid) -> Markup {
        let levels = || self.cells().filter_map(|sums| sums.level()).map(|level| level.0);
        let (low, high) = (levels().fold(f64::NAN, f64::min), levels().fold(f64::NAN, f64::max));
        let colour =
            Axis::new("Wind noise (dBFS)").range((low / 5.0).floor() * 5.0, (high / 5.0).floor() * 5.0 + 5.0);
        let fastest = self
            .sums
            .iter()
            .filter_map(|bins| bins.iter().rposition(|row| row.iter().any(|sums| sums.is_enough())));
        let bins = fastest.max().map_or(0, |bin| bin + 1).max(grid.bins());
        html! {
            p {
                "The mean level from " (WIND_BAND_HZ.start) " to " (WIND_BAND_HZ.end) " Hz at each microphone of "
                strong { (self.prototype.name) }
                @if self.twins > 0 { ", less what its shielded twin hears. " }
                @else { ". With no shielded prototype to compare, the programme is included. " }
                @if self.prototype.mic_azimuth_deg.is_some() { "At 0° the wind blows straight at that microphone. " }
                @else { "The profile gives no " code { "mic_azimuth_deg" } ", so 0° is the prototype's front. " }
                "A blank cell has less than " (LEAST_TIME) " of wind; a dot marks noise too far under the programme to measure."
            }
            (wide_figure("By speed, over the angles that were met", "", &self.by_speed()))
            div.figures {
                @for mic in self.prototype.mics() {
                    (figure(&self.title(mic), &self.caveats(mic, grid), &self.map(mic, grid, bins, colour.clone())))
                }
            }
        }
    }

    fn title(&self, mic: Mic) -> String {
        let facing = self
            .prototype
            .azimuth(mic)
            .map(|azimuth| format!(", facing {}°", number(azimuth.degrees().rem_euclid(360.0), 0)));
        format!("Microphone {mic}{}", facing.unwrap_or_default())
    }

    /// Where the map of `mic` is not to be taken at its word.
    fn caveats(&self, mic: Mic, grid: &Grid) -> String {
        let clips = |sums: &Sums| sums.is_enough() && sums.clipped >= MOST_CLIPPED * sums.samples;
        let clipping = self.sums[mic.index()].iter().position(|row| row.iter().any(clips)).map(|bin| {
            format!("It clips from {} m/s, so the levels there may be too low.", grid.speed_edges[bin].0)
        });
        let lone = (1..=mic.index()).contains(&self.twins);
        let lone = lone.then(|| "It has no shielded twin, so the programme is included.".to_owned());
        lone.into_iter().chain(clipping).collect::<Vec<_>>().join(" ")
    }

    fn by_speed(&self) -> Chart {
        let point = |row: &Vec<Sums>| {
            let sums = row.iter().fold(Sums::default(), Sums::plus);
            sums.level().map_or((f64::NAN, f64::NAN), |level| (sums.speed / sums.time.0, level.0))
        };
        let chart = Chart::new("Wind speed (m/s)", "Wind noise (dBFS)");
        self.prototype.mics().fold(chart, |chart, mic| {
            chart.line(&format!("mic {mic}"), self.sums[mic.index()].iter().map(point))
        })
    }

    fn map(&self, mic: Mic, grid: &Grid, bins: usize, colour: Axis) -> Chart {
        let cells = (0..bins).flat_map(|bin| (0..grid.sectors()).map(move |sector| Cell { bin, sector }));
        let cells = cells.map(|cell| {
            let sums = self.sums[mic.index()][cell.bin][cell.sector];
            match sums.level() {
                Some(level) => map_cell(grid, cell, level.0, number(level.0, 0)),
                None => map_cell(grid, cell, f64::NAN, if sums.is_enough() { "•" } else { "" }.to_owned()),
            }
        });
        empty_map(grid, bins, 190).heat(colour, cells)
    }
}

/// How much more power the exposed microphone makes of the speaker than its twin, by the bursts.
fn sensitivity_ratio(trip: &Trip, exposed: &Track, shielded: &Track, mic: Mic) -> f64 {
    let burst_level = |track: &Track| {
        let aligned = trip.timeline.aligned.as_ref()?.alignment.prototypes.get(&track.prototype.name)?;
        aligned.mics.get(mic.index())?.burst_level_dbfs
    };
    burst_level(exposed).zip(burst_level(shielded)).map_or(1.0, |(own, twin)| (own - twin).gain().powi(2))
}

/// A warning if the shielded prototype hears the wind.
pub(super) fn caution(Trip { timeline, sound, .. }: &Trip) -> Option<String> {
    let with_speed = |index: usize| Some((index, timeline.wind.at(sound.times[index])?.speed.0));
    let mut samples: Vec<_> = sound.within(&timeline.usable()).into_iter().filter_map(with_speed).collect();
    samples.sort_by(|a, b| a.1.total_cmp(&b.1));
    let quarter = Some(samples.len() / 4).filter(|&count| count as f64 * sound.spacing.0 >= 10.0)?;
    let rise = |role: Role| {
        let track = sound.track(timeline, role)?;
        let power = |&(index, _): &(usize, f64)| mean(track.samples[index].iter().map(|mic| mic.low_power));
        let level = |part: &[(usize, f64)]| median(part.iter().map(power)).map(Dbfs::from_power);
        Some((level(&samples[samples.len() - quarter..])? - level(&samples[..quarter])?).0)
    };
    let (shielded, exposed) =
        (rise(Role::Shielded).filter(|&rise| rise >= CLEAR_RISE.0)?, rise(Role::Exposed)?);
    let finding = format!(
        "From the calmest quarter of the trip to the windiest, the shielded prototype's low band changes by \
         {shielded:+.0} dB and the exposed one's by {exposed:+.0} dB."
    );
    Some(if shielded > exposed + CLEAR_RISE.0 / 2.0 {
        finding + " The roles look swapped; `corrections.toml` can put that right."
    } else {
        finding + " If wind gets through the windshield, wind noise and wind labels are lower bounds."
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_programme_is_taken_out_and_what_is_lost_under_it_has_no_level() {
        let level = |exposed, time| {
            Sums { samples: 20.0, time: Seconds(time), exposed, programme: 0.02, ..Sums::default() }.level()
        };
        assert!((level(0.04, 2.0).unwrap().0 + 20.0).abs() < 1e-9);
        assert_eq!((level(0.021, 2.0), level(0.04, 0.5)), (None, None));
    }
}
