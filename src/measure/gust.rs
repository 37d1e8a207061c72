//! A few seconds of one gust through each design, to listen to.

use std::collections::BTreeMap;

use anyhow::Result;

use super::design::Design;
use super::frames::Framing;
use super::ratio::mean;
use super::subject::{Subject, rows};
use super::weather::Weather;
use crate::assess::Timeline;
use crate::profile::Prototype;
use crate::units::{Mic, SampleRate, Seconds, Span, Speed};

const LENGTH: Seconds = Seconds(4.0);
const SPACING: Seconds = Seconds(0.5);
/// One gust is kept for each step of speed of this size, to match the gusts of other trips with.
const SPEED_STEP: Speed = Speed(0.25);

/// A stretch in which one microphone of each prototype on a trip is usable.
pub(super) struct Gust {
    /// Its place among the timelines.
    session: usize,
    span: Span,
    mic: Mic,
    speed: Option<Speed>,
    /// Each with the number of its design; none for the twin.
    prototypes: Vec<(Option<usize>, Prototype)>,
}

/// One microphone's sound as it was recorded, programme and all.
pub struct Excerpt {
    /// None for the shielded twin.
    pub design: Option<usize>,
    pub prototype: String,
    pub session: String,
    pub start: Seconds,
    pub mic: Mic,
    /// The mean.
    pub speed: Option<Speed>,
    pub rate: SampleRate,
    /// With its design's sensitivity against the twin taken out.
    pub samples: Vec<f32>,
}

impl Gust {
    pub fn candidates(
        weather: &Weather,
        subjects: &[Subject],
        pools: &[usize],
        twin: Option<&Prototype>,
    ) -> Vec<Self> {
        let timeline = weather.timeline;
        let usable: Vec<_> = subjects
            .iter()
            .zip(pools)
            .filter(|(own, _)| own.clear.iter().any(|clear| !clear.is_empty()))
            .collect();
        let mics = usable.iter().map(|(own, _)| own.clear.len()).min().unwrap_or(0);
        let exposed = usable.iter().map(|&(own, &pool)| (Some(pool), own.prototype.clone()));
        let prototypes: Vec<_> = exposed.chain(twin.map(|twin| (None, twin.clone()))).collect();
        let count = (timeline.span.length().0 / SPACING.0) as usize;
        let mut by_speed = BTreeMap::new();
        // From the middle outwards, which picks a typical stretch where the speed does not choose.
        for index in (count / 2..count).chain((0..count / 2).rev()) {
            let start = Seconds(index as f64 * SPACING.0);
            let span = Span::new(start, start + LENGTH);
            let mic = (0..mics).find(|&mic| usable.iter().all(|(own, _)| span.lies_in(&own.clear[mic])));
            let times =
                (0..=(LENGTH.0 / SPACING.0) as usize).map(|step| start + Seconds(step as f64 * SPACING.0));
            let speeds: Option<Vec<_>> = times.map(|time| Some(timeline.wind.at(time)?.speed.0)).collect();
            let speed = speeds.and_then(|speeds| mean(speeds.into_iter())).map(Speed);
            if let Some(mic) = mic.filter(|_| speed.is_some() || !weather.has_readings) {
                let step = speed.map(|speed| (speed.0 / SPEED_STEP.0) as u32);
                by_speed.entry(step).or_insert((span, Mic::from_index(mic), speed));
            }
        }
        let gust = |(span, mic, speed)| Self {
            session: weather.session,
            span,
            mic,
            speed,
            prototypes: prototypes.clone(),
        };
        by_speed.into_values().map(gust).collect()
    }

    fn holds(&self, design: usize) -> bool {
        self.prototypes.iter().any(|own| own.0 == Some(design))
    }
}

/// The fastest gust that the most designs share, and for each other design the one nearest to it in speed.
pub(super) fn excerpts(gusts: &[Gust], designs: &[Design], timelines: &[Timeline]) -> Result<Vec<Excerpt>> {
    let speed = |gust: &Gust| gust.speed.map_or(-1.0, |speed| speed.0);
    let fastest = |design: usize| gusts.iter().filter(|gust| gust.holds(design)).map(speed).reduce(f64::max);
    let aim =
        (0..designs.len()).filter_map(fastest).filter(|&speed| speed >= 0.0).reduce(f64::min).unwrap_or(-1.0);
    let cost = |gust: &Gust| (speed(gust) - aim).abs() - 0.5 * gust.prototypes.len() as f64;
    let mut excerpts: Vec<Excerpt> = Vec::new();
    for design in 0..designs.len() {
        let is_known =
            |wanted: Option<usize>, excerpts: &[Excerpt]| excerpts.iter().any(|own| own.design == wanted);
        let gust = gusts.iter().filter(|gust| gust.holds(design)).min_by(|a, b| cost(a).total_cmp(&cost(b)));
        let Some(gust) = gust.filter(|_| !is_known(Some(design), &excerpts)) else { continue };
        let Timeline { session, aligned: Some(aligned), .. } = &timelines[gust.session] else { continue };
        let framing = Framing::new(aligned.alignment.rate_hz, LENGTH);
        let rate = framing.rate;
        for &(design, ref prototype) in &gust.prototypes {
            if is_known(design, &excerpts) {
                continue;
            }
            let mut mics = rows(aligned, prototype, framing)?
                .read(rate.frames(gust.span.start).0 as i64, rate.frames(LENGTH).0 as usize)?;
            let mic = gust.mic.twin_among(mics.len());
            let sensitivity =
                design.and_then(|design| designs[design].setup.sensitivity()).unwrap_or_default();
            let even =
                |sample: f32| if sample.is_finite() { sample / sensitivity.gain() as f32 } else { 0.0 };
            excerpts.push(Excerpt {
                design,
                prototype: design.map_or(&prototype.name, |design| &designs[design].name).clone(),
                session: session.name(),
                start: gust.span.start,
                mic,
                speed: gust.speed,
                rate,
                samples: mics.swap_remove(mic.index()).into_iter().map(even).collect(),
            });
        }
    }
    Ok(excerpts)
}
