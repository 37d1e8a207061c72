//! Whether the shielded microphone hears what it should: all of the programme, and no wind.

use std::ops::Range;

use super::moments::{Moment, frames_in};
use super::{Cause, Found, History, level};
use crate::limits::{FAILED, MORE_RUMBLE};
use crate::profile::Role;
use crate::units::{Decibels, Seconds};

/// Rumble is wind once it is this many times what is expected without any.
const CLEARLY_MORE: f32 = 4.0;
/// Rumble under this share of the programme changes no label and no level, whatever it is.
const NEGLIGIBLE_SHARE: f32 = 0.003;
/// A hand on the windshield is over sooner than this.
const PROOF: Seconds = Seconds(2.0);
/// Wind under this share of the programme must be in the wrong place for this long, since one gust may miss a prototype.
const STRONG_SHARE: f32 = 0.5;
const LONG_PROOF: Seconds = Seconds(10.0);
/// Wind on both sides that is under this share of the programme changes few labels.
const HARMLESS_SHARE: f32 = 0.1;
/// Gusts with shorter lulls between them are one stretch.
const LULL: Seconds = Seconds(5.0);
/// Only a part of the programme with this share of its usual power shows that a microphone is deaf.
const TELLING_SHARE: f32 = 0.25;

/// What the shielded microphone should hear in each frame.
struct Expected {
    /// The programme's usual power.
    programme: f32,
    /// The most of the programme's own that it hears in the low band.
    bass: Vec<f32>,
    /// What else it always hears there.
    background: f32,
    /// About what it hears in the middle band; none if that is unknown or little.
    middle: Vec<Option<f32>>,
}

impl Expected {
    fn of(history: &History) -> Self {
        // Wind on one side adds to that side alone.
        let programme =
            |moment: &Moment| moment.middle.shielded.min(moment.middle.exposed / history.power_gain);
        let usual = level(history.open().map(|(_, moment)| programme(moment)), 0.6).unwrap_or(0.0);
        let played = |frame: usize| history.scene.played?.during(frame);
        let usually_played = level(history.open().filter_map(|(frame, _)| Some(played(frame)?.middle)), 0.6);
        let is_telling = |middle: &f32| usually_played.is_some_and(|usual| *middle > TELLING_SHARE * usual);
        let heard_share =
            |(frame, moment)| Some(programme(moment) / Some(played(frame)?.middle).filter(is_telling)?);
        let heard_share = level(history.open().filter_map(heard_share), 0.5);

        let rumbles = |calm_only: bool| {
            let frames = history.open().filter(move |(frame, _)| !calm_only || history.is_calm[*frame]);
            frames.map(|(_, moment)| moment.low.shielded)
        };
        let background = level(rumbles(false), 0.1).unwrap_or(0.0).max(NEGLIGIBLE_SHARE * usual);
        // Without the programme at hand, calm shows how much bass it has; failing that, much is allowed.
        let any_bass = level(rumbles(true), 0.95).map_or(usual, |calm| calm.min(10.0 * usual));
        let bass = |frame: usize| {
            heard_share.zip(played(frame)).map_or(any_bass, |(share, played)| share * played.low)
        };
        let middle = |(frame, moment): (usize, &Moment)| match heard_share.zip(played(frame)) {
            Some((share, played)) => Some(played.middle).filter(is_telling).map(|middle| share * middle),
            None => Some(moment.loudest_shielded).filter(|&loudest| loudest > TELLING_SHARE * usual),
        };
        Self {
            programme: level(history.open().map(|(_, moment)| moment.shared()), 0.6).unwrap_or(0.0)
                / history.power_gain,
            bass: (0..history.moments.len()).map(bass).collect(),
            background,
            middle: history.moments.iter().enumerate().map(middle).collect(),
        }
    }

    /// Above this, what it hears in the low band is clearly something else.
    fn most_rumble(&self, frame: usize) -> f32 {
        CLEARLY_MORE * (self.background + self.bass[frame])
    }
}

/// Where the wind is in one frame.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Exposed,
    Shielded,
    Both,
}

type WindyFrame = (usize, Side);

/// Also gives, for each frame, the most rumble on the shielded microphone that can be wind.
pub fn departures(history: &History) -> (Found, Vec<f32>) {
    let expected = &Expected::of(history);
    let more = MORE_RUMBLE.gain().powi(2) as f32;
    let side = |(frame, moment): (usize, &Moment)| {
        let (exposed, shielded) = (moment.low.exposed / history.power_gain, moment.low.shielded);
        let is_wind = |power: f32| power * moment.low.incoherence() > expected.most_rumble(frame);
        let side = match (is_wind(exposed), is_wind(shielded)) {
            (true, _) if exposed > more * shielded => Side::Exposed,
            (_, true) if shielded > more * exposed => Side::Shielded,
            (_, true) => Side::Both,
            _ => return None,
        };
        Some((frame, side))
    };
    let sides: Vec<WindyFrame> = history.open().filter_map(side).collect();
    let mut found = Found::new();
    for (frames, wrong) in wrong_stretches(&sides, history.moments.len()) {
        // Two microphones in the open take turns at being the louder.
        let is_swap = 3 * wrong.iter().filter(|(_, side)| *side == Side::Shielded).count() > 2 * wrong.len();
        let rumbles = wrong.iter().map(|(frame, _)| history.moments[*frame].low.shielded);
        let share = level(rumbles, 0.5).unwrap_or(0.0) / expected.programme;
        let (is_strong, is_long) = (share > STRONG_SHARE, wrong.len() >= frames_in(LONG_PROOF));
        if is_swap && (is_strong || is_long) {
            found.push((frames, Cause::Swapped));
        } else if (is_strong || (is_long && share > HARMLESS_SHARE))
            && is_unshared(history, wrong.iter().map(|(frame, _)| *frame))
        {
            found.push((frames, Cause::Unsheltered));
        }
    }
    let elsewhere = |frame: &usize| !found.iter().any(|(frames, _)| frames.contains(frame));
    let leaks = |frame: &usize| history.moments[*frame].low.shielded > expected.most_rumble(*frame);
    let leaking: Vec<usize> = sides.iter().map(|(frame, _)| *frame).filter(leaks).filter(elsewhere).collect();
    found.extend(leak(history, &leaking));
    found.extend(deaf_stretches(history, expected));
    let wind =
        |(moment, bass): (&Moment, &f32)| (moment.low.shielded - bass).max(0.0) * moment.low.incoherence();
    (found, history.moments.iter().zip(&expected.bass).map(wind).collect())
}

/// The stretches in which the wind was mostly not on the exposed side alone, each with its frames.
/// One reaches from the last gust that was in its place to the next.
fn wrong_stretches(sides: &[WindyFrame], frames: usize) -> Vec<(Range<usize>, &[WindyFrame])> {
    // Page's cumulative sum: the evidence for a change starts anew whenever it is used up.
    let (mut is_wrong, mut evidence, mut since, mut edges) = (false, 0, 0, Vec::new());
    for (index, (_, side)) in sides.iter().enumerate() {
        if evidence == 0 {
            since = index;
        }
        evidence = if (*side != Side::Exposed) != is_wrong { evidence + 1 } else { evidence.max(1) - 1 };
        if evidence >= frames_in(PROOF) {
            edges.push(since);
            (is_wrong, evidence) = (!is_wrong, 0);
        }
    }
    let stretch = |edges: &[usize]| {
        let (first, end) = (edges[0], edges.get(1).copied().unwrap_or(sides.len()));
        let start =
            sides[..first].iter().rfind(|(_, side)| *side == Side::Exposed).map_or(0, |before| before.0 + 1);
        (start..sides.get(end).map_or(frames, |after| after.0), &sides[first..end])
    };
    edges.chunks(2).map(stretch).collect()
}

/// Whether the exposed microphone surely lacks most of the shielded one's rumble in these frames.
/// Wind on the exposed side hides in any one frame that both hear the same lorry.
fn is_unshared(history: &History, frames: impl Iterator<Item = usize>) -> bool {
    // The independent values in a frame's low band, allowing for a steep spectrum and the overlap.
    const VALUES_PER_FRAME: f64 = 8.0;
    let (mut cross, mut power) = ([0.0; 2], 0.0);
    for low in frames.map(|frame| history.moments[frame].low) {
        let scale = f64::from(history.power_gain.sqrt() / low.exposed);
        cross = [0, 1].map(|part| cross[part] + f64::from(low.cross[part]) * scale);
        power += f64::from(low.shielded * history.power_gain / low.exposed);
    }
    cross[0].hypot(cross[1]) / power + 2.0 / (VALUES_PER_FRAME * power).sqrt() < 0.7
}

fn leak(history: &History, frames: &[usize]) -> Found {
    let ratio = |&frame: &usize| {
        let low = history.moments[frame].low;
        low.exposed / (low.shielded * history.power_gain)
    };
    let is_proven = frames.len() >= frames_in(PROOF) && is_unshared(history, frames.iter().copied());
    let Some(less) = level(frames.iter().map(ratio), 0.5).filter(|_| is_proven) else { return Found::new() };
    let gusts = frames.chunk_by(|a, b| b - a < frames_in(LULL));
    gusts
        .map(|gust| (gust[0]..gust[gust.len() - 1] + 1, Cause::Leak(Decibels::from_power_ratio(less.into()))))
        .collect()
}

/// A quiet microphone proves nothing, since the speaker may have paused. It is dead if another
/// hears the programme meanwhile.
fn deaf_stretches(history: &History, expected: &Expected) -> Found {
    let failed = FAILED.gain().powi(2) as f32;
    let judge = |(frame, moment): (usize, &Moment)| {
        let expected = expected.middle[frame]?;
        let is_near = |power: f32| (1.0 / CLEARLY_MORE..CLEARLY_MORE).contains(&(power / expected));
        let exposed = moment.middle.exposed / history.power_gain;
        // Only the exposed twin shows that this is no quiet side of the prototype.
        let is_deaf = moment.middle.shielded * failed < expected.min(exposed * CLEARLY_MORE);
        Some((frame, is_deaf, is_near(exposed) || is_near(moment.loudest_shielded)))
    };
    let judged: Vec<(usize, bool, bool)> = history.open().filter_map(judge).collect();
    let (mut found, mut next) = (Found::new(), 0);
    for run in judged.chunk_by(|a, b| a.1 == b.1) {
        let start = judged[..next].last().map_or(0, |before| before.0);
        next += run.len();
        if run[0].1 && 2 * run.iter().filter(|(.., is_heard)| *is_heard).count() > run.len() {
            let end = judged.get(next).map_or(history.moments.len(), |after| after.0 + 1);
            found.push((start..end, Cause::Dead(Role::Shielded)));
        }
    }
    found
}
