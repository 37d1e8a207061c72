//! How much of what is left without the programme is wind, frame by frame.
//!
//! Three things are not: the floor, what moving air makes of the programme, and wind on the twin.

use anyhow::Result;

use super::bands::{Band, thirds_at};
use super::frames::{Frame, Framing, PIECE_FRAMES};
use super::subject::Subject;
use super::weather::Weather;
use super::workers;
use crate::acoustics::{Response, Study};
use crate::assess::Timeline;
use crate::dsp::pipeline::in_order;
use crate::profile::Prototype;
use crate::progress::Progress;
use crate::session::Aligned;
use crate::units::{SampleRate, Seconds, Span};

/// A programme that is not taken out may be so many times as loud as it was in the calm.
const PROGRAMME_SWING: f64 = 4.0;
/// By chance a band may hold less than its floor, but the floor is not over so many times what it holds.
const MOST_OVER_LEFT: f64 = 2.0;
/// A leak is judged over so many pieces on either side, since one is mostly chance.
const LEAK_PIECES: usize = 6;
/// Where the response is zero the twin's wind cannot show, so no band counts as showing less than this.
const LEAST_LEAK_SHOWN: f64 = 1.0 / 300.0;

/// Mean squares in one frame of one microphone.
#[derive(Clone, Copy, Debug, Default)]
pub struct Content {
    /// All that is left without the programme.
    pub power: f32,
    /// The part of that which is not this microphone's wind. Only its sum over many frames is sure.
    pub impurity: f32,
    pub clipped: bool,
}

/// One exposed prototype on one trip.
pub struct Purity {
    /// The rate at which the response holds.
    pub rate: SampleRate,
    /// From the start of one frame to the next, and from its start to its end.
    pub hop: Seconds,
    pub frame: Seconds,
    /// For each microphone, its frames.
    pub mics: Vec<Vec<Content>>,
    /// For each microphone, where it and its twin are clear of the mask.
    pub clear: Vec<Vec<Span>>,
    /// Whether still air showed the floor. If not, light wind seems less pure than it is.
    pub knows_floor: bool,
    /// None without a twin.
    pub response: Option<Response>,
}

impl Purity {
    /// Counts only the share of the power that is `passed` on at each frequency.
    pub fn survey(
        timeline: &Timeline,
        aligned: &Aligned,
        prototype: &Prototype,
        twin: Option<&Prototype>,
        passed: impl Fn(f64) -> f64,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let framing = Framing::new(aligned.alignment.rate_hz, timeline.span.length());
        let weather = Weather::new(timeline, framing, 0);
        let thirds = Band::thirds().take(thirds_at(framing.rate));
        let shares: Vec<f32> = thirds.filter_map(Band::nominal_hz).map(|hz| passed(hz) as f32).collect();
        workers::within_memory(timeline, || {
            let (subject, response) = Subject::prepare(&weather, aligned, prototype, twin, Study::THOROUGH)?;
            let mics = contents(&weather, &subject, &shares, progress)?;
            let mut usable = subject.backgrounds.iter().zip(&subject.clear).filter(|own| !own.1.is_empty());
            Ok(Self {
                rate: framing.rate,
                hop: framing.hop(),
                frame: framing.span(0).length(),
                mics,
                knows_floor: usable.all(|(background, _)| background.is_still()),
                clear: subject.clear,
                response,
            })
        })
    }
}

fn contents(
    weather: &Weather,
    subject: &Subject,
    shares: &[f32],
    progress: &dyn Progress,
) -> Result<Vec<Vec<Content>>> {
    let (framing, count) = (weather.framing, subject.clear.len());
    let swing = if subject.keeps_programme(weather) { PROGRAMME_SWING } else { 1.0 };
    let gauge = |(mic, clear): (usize, &Vec<Span>)| {
        let taught = Span::covered(clear.iter().copied()).0.min(Study::THOROUGH.most_sound.0);
        Gauge { subject, mic, shares, swing, teaching_frames: 2.0 * taught / Study::THOROUGH.frame.0 }
    };
    let gauges: Vec<Gauge> = subject.clear.iter().enumerate().map(gauge).collect();
    let read = |number: usize| {
        let piece = subject.analyser.piece(number)?;
        let judge = |(gauge, frames): (&Gauge, &Vec<Frame>)| {
            let mut leak = Leak::default();
            for (frame, _) in (frames.iter().zip(Framing::frames(number))).filter(|&(frame, index)| {
                frame.is_sound() && !frame.clipped && framing.span(index).lies_in(&subject.clear[gauge.mic])
            }) {
                gauge.add_leak(frame, &mut leak);
            }
            (frames.iter().map(|frame| gauge.content(frame)).collect::<Vec<_>>(), leak)
        };
        Ok(gauges.iter().zip(&piece.mics).map(judge).collect::<Vec<_>>())
    };
    let (mut mics, mut leaks) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    progress.begin(framing.pieces as u64);
    in_order(framing.pieces, read, |piece| {
        for (mic, (contents, leak)) in piece.into_iter().enumerate() {
            mics[mic].extend(contents);
            leaks[mic].push(leak);
        }
        progress.advance(1);
        Ok(())
    })?;
    for (contents, leaks) in mics.iter_mut().zip(&leaks) {
        for (number, piece) in contents.chunks_mut(PIECE_FRAMES).enumerate() {
            let around = number.saturating_sub(LEAK_PIECES)..leaks.len().min(number + LEAK_PIECES + 1);
            let share = Leak::share(&leaks[around]) as f32;
            piece.iter_mut().for_each(|content| content.impurity += share * content.power);
        }
    }
    Ok(mics)
}

/// Judges the frames of one microphone.
struct Gauge<'a> {
    subject: &'a Subject<'a>,
    mic: usize,
    /// How much each third octave counts.
    shares: &'a [f32],
    swing: f64,
    teaching_frames: f64,
}

impl Gauge<'_> {
    fn content(&self, frame: &Frame) -> Content {
        if !frame.is_sound() {
            return Content { clipped: true, ..Content::default() };
        }
        let (background, mut power, mut impurity) = (&self.subject.backgrounds[self.mic], 0.0, 0.0);
        for (third, (powers, share)) in frame.thirds.iter().zip(self.shares).enumerate() {
            let floor = self.swing * background.likely_floor(frame, third, self.teaching_frames);
            power += share * (powers.left + powers.moved);
            impurity += share * (floor.min(MOST_OVER_LEFT * f64::from(powers.left)) as f32 + powers.moved);
        }
        Content { power, impurity, clipped: frame.clipped }
    }

    /// A band counts by how much of the wind it holds, and by how little programme hides the twin's.
    fn add_leak(&self, frame: &Frame, leak: &mut Leak) {
        let nets = self.subject.backgrounds[self.mic].net(frame);
        let thirds = &frame.thirds[..self.shares.len()];
        let total: f64 = thirds.iter().map(|powers| f64::from(powers.left)).sum();
        for ((powers, net), run) in thirds.iter().zip(nets).zip(&self.subject.analyser.runs) {
            let (left, programme) = (f64::from(powers.left), f64::from(powers.programme));
            if left > 0.0 {
                let weight = left / total / (programme + LEAST_LEAK_SHOWN * left);
                leak.twins += weight * net.twins_own;
                leak.own += weight * left;
                leak.variance += weight.powi(2) * left * programme / f64::from(run.width);
            }
        }
    }
}

/// Weighted sums of the twin's wind and of the microphone's own, and the variance of the former.
#[derive(Clone, Copy, Default)]
struct Leak {
    twins: f64,
    own: f64,
    variance: f64,
}

impl Leak {
    /// The share of the wind that came from the twin, if that is more than chance.
    fn share(pieces: &[Self]) -> f64 {
        const STANDARD_ERRORS: f64 = 3.0;
        let sum = |part: fn(&Self) -> f64| pieces.iter().map(part).sum::<f64>();
        let twins = sum(|leak| leak.twins);
        if twins > STANDARD_ERRORS * sum(|leak| leak.variance).sqrt() {
            twins / sum(|leak| leak.own)
        } else {
            0.0
        }
    }
}
