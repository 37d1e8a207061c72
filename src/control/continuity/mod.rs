//! Accounts for every frame of one card: pairs its frames with host time, and finds, places and
//! sizes what it loses.
//!
//! No driver says how much an overrun lost, and sound servers do not report one at all. So each
//! loss is measured as a step in the timestamps, once they have settled again.

mod baseline;
#[cfg(test)]
mod tests;

use super::ledger::Ledger;
use super::{Part, Symptom};
use crate::device::SoundTrouble;
use crate::profile::{Card, Profile};
use crate::session::{Event, Evidence, FaultKind, Gap, Reason, Subject};
use crate::units::{Frames, HostTime, SampleRate, Seconds, Span};
use baseline::{Baseline, Level, Mark};

const PAIR_EVERY: Seconds = Seconds(1.0);
/// How long the timestamps must agree with each other before a step is measured.
const SETTLING: Seconds = Seconds(2.0);
/// After this much audio a step is measured however rough they are.
const MAX_DOUBT: Seconds = Seconds(10.0);
/// A source with a wider tolerance is a sound server, which smooths its timestamps: PulseAudio
/// takes 8 s to show the whole of a step, and rests on the way.
const SMOOTHED_TOLERANCE: Seconds = Seconds(0.02);
/// How much of the past sets the baseline. It must outlast the smoothing, or it would follow a step.
const MEMORY: Seconds = Seconds(3.0);
const SMOOTHED_MEMORY: Seconds = Seconds(20.0);
/// A step must be this many times the jitter.
const STEP_SIGMAS: f64 = 6.0;
/// Timestamps that jitter more than this are estimates, which can be biased too.
const ROUGH_JITTER_S: f64 = 0.0005;

/// Some drivers move their position only on the system's tick, so one that is asked out of its turn,
/// as after a stall, may be this far behind.
const COARSEST_POSITION: Seconds = Seconds(0.011);

/// The blocks since the timestamps stepped, or since a loss was reported.
struct Doubt {
    evidence: Evidence,
    since: HostTime,
    marks: Vec<Mark>,
}

pub(super) struct Continuity {
    name: String,
    rate: SampleRate,
    prototypes: Vec<String>,
    tolerance: Seconds,
    frames: Frames,
    baseline: Baseline,
    reported: Option<Evidence>,
    doubt: Option<Doubt>,
    dropped: Frames,
    last_pair: Option<Frames>,
    /// The end of the latest block.
    pub heard_until: Option<HostTime>,
    /// The latest time at which audio was missing or in doubt.
    pub troubled_until: Option<HostTime>,
}

impl Continuity {
    pub fn new(profile: &Profile, card: &Card, tolerance: Seconds) -> Self {
        Self {
            name: card.name.clone(),
            rate: card.rate_hz,
            prototypes: profile.prototypes_on(&card.name).map(|prototype| prototype.name.clone()).collect(),
            tolerance,
            frames: Frames(0),
            baseline: Baseline::new(if tolerance > SMOOTHED_TOLERANCE { SMOOTHED_MEMORY } else { MEMORY }),
            reported: None,
            doubt: None,
            dropped: Frames(0),
            last_pair: None,
            heard_until: None,
            troubled_until: None,
        }
    }

    /// Whether audio is arriving and being kept.
    pub fn is_flowing(&self) -> bool {
        self.reported.is_none() && self.dropped == Frames(0)
    }

    /// Whether nothing since `time` is missing or in doubt.
    pub fn is_whole_since(&self, time: HostTime) -> bool {
        self.is_flowing() && self.doubt.is_none() && self.troubled_until.is_none_or(|until| until < time)
    }

    pub fn overrun(&mut self, now: HostTime, ledger: &mut Ledger) {
        self.resolve(ledger);
        // Before the first block there is no recording for it to be missing from.
        if self.baseline.last().is_some() {
            self.reported.get_or_insert(Evidence::Overrun);
            ledger.raise(now, self.part(), Symptom::Overran { around_sleep: ledger.is_around_sleep(now) });
        }
    }

    pub fn lost(&mut self, now: HostTime, trouble: SoundTrouble, ledger: &mut Ledger) {
        self.resolve(ledger);
        let was_lost = self.reported.replace(Evidence::Reopened) == Some(Evidence::Reopened);
        let since = self.heard_until.filter(|_| !was_lost).unwrap_or(now);
        // A card that has come back unfit needs another remedy than one that is gone.
        ledger.clear(now, FaultKind::CardLost, &self.part());
        ledger.raise(since, self.part(), Symptom::CardGone(trouble));
    }

    pub fn dropped(&mut self, now: HostTime, frames: Frames, ledger: &mut Ledger) {
        self.resolve(ledger);
        self.dropped += frames;
        ledger.raise(now, self.part(), Symptom::QueueFull);
    }

    pub fn block(&mut self, delivered: HostTime, captured: HostTime, length: Frames, ledger: &mut Ledger) {
        let frames = Span::new(self.frames, self.frames + length);
        let mark =
            Mark { frames, captured, delivered, offset: captured.0 - self.rate.seconds(frames.start).0 };
        self.account_for_dropped(ledger);
        self.frames = frames.end;
        self.heard_until = Some(captured + self.rate.seconds(length));
        let reported = self.reported.take();
        if reported == Some(Evidence::Reopened) {
            ledger.clear(captured, FaultKind::CardLost, &self.part());
        }
        let Some(level) = self.baseline.level(captured) else { return self.trust(mark, ledger) };
        let agrees = self.agrees(&mark, level);
        match &mut self.doubt {
            None if agrees && reported.is_none() => self.trust(mark, ledger),
            None => self.begin_doubt(mark, reported.unwrap_or(Evidence::Timestamps), ledger),
            Some(doubt) => {
                doubt.marks.push(mark);
                // A late timestamp or two, from a callback that was held up.
                let was_jitter =
                    agrees && doubt.evidence == Evidence::Timestamps && captured >= doubt.marks[0].delivered;
                if was_jitter {
                    self.end_doubt(ledger);
                    self.trust(mark, ledger);
                } else if self.has_settled() {
                    self.resolve(ledger);
                }
            }
        }
    }

    /// The capture that `began` ends `now`: sizes what is in doubt, and gives the last clock pair.
    pub fn finish(&mut self, began: HostTime, now: HostTime, ledger: &mut Ledger) {
        self.resolve(ledger);
        let Some(last) = self.frames.0.checked_sub(1).map(Frames) else {
            let gap =
                Gap { lost_frames: self.rate.frames(now - began), ..self.gap(Frames(0), Evidence::Reopened) };
            return self.log_gap(began, gap, ledger);
        };
        self.pair(last, ledger);
        let ends = self.time_of(self.frames);
        if !self.is_flowing() && now > ends {
            let evidence = self.reported.unwrap_or(Evidence::QueueFull);
            let gap = Gap { lost_frames: self.rate.frames(now - ends), ..self.gap(self.frames, evidence) };
            self.log_gap(ends, gap, ledger);
        }
    }

    fn gap(&self, frame: Frames, evidence: Evidence) -> Gap {
        Gap {
            card: self.name.clone(),
            frame,
            doubtful: None,
            lost_frames: Frames(0),
            uncertainty_frames: 0.0,
            evidence,
        }
    }

    fn part(&self) -> Part {
        Part::Card { card: self.name.clone() }
    }

    fn log_gap(&mut self, start: HostTime, gap: Gap, ledger: &mut Ledger) {
        let end = start + self.rate.seconds(gap.lost_frames);
        ledger.log(start, Event::Gap(gap));
        ledger.clear(end, FaultKind::AudioLost, &self.part());
        self.troubled_until = self.heard_until.map(|heard| HostTime(heard.0.max(end.0)));
    }

    fn account_for_dropped(&mut self, ledger: &mut Ledger) {
        let lost_frames = std::mem::take(&mut self.dropped);
        if lost_frames > Frames(0) && self.baseline.last().is_some() {
            let gap = Gap { lost_frames, ..self.gap(self.frames, Evidence::QueueFull) };
            self.log_gap(self.time_of(self.frames), gap, ledger);
            let length = self.rate.seconds(lost_frames);
            self.baseline.shift(Seconds(length.0 * (1.0 + self.baseline.slope().centre)));
        }
    }

    fn threshold(&self, level: Level) -> f64 {
        self.tolerance.0.max(STEP_SIGMAS * level.spread)
    }

    fn agrees(&self, mark: &Mark, level: Level) -> bool {
        (mark.offset - level.centre).abs() <= self.threshold(level)
    }

    /// When a frame at or just after the baseline's last block was captured.
    fn time_of(&self, frame: Frames) -> HostTime {
        let offset =
            self.baseline.last().and_then(|last| self.baseline.level(last.captured)).unwrap_or_default();
        HostTime(offset.centre) + self.rate.seconds(frame)
    }

    fn trust(&mut self, mark: Mark, ledger: &mut Ledger) {
        self.baseline.add(mark);
        if self.last_pair.is_none_or(|last| last + self.rate.frames(PAIR_EVERY) <= mark.frames.start) {
            self.pair(mark.frames.start, ledger);
        }
    }

    fn pair(&mut self, frame: Frames, ledger: &mut Ledger) {
        if self.last_pair.replace(frame) != Some(frame) {
            let time = self.time_of(frame);
            ledger.log(time, Event::Clock { card: self.name.clone(), frame, utc: ledger.utc_at(time) });
        }
    }

    fn unplaced(&self) -> impl Iterator<Item = Subject> {
        let subject =
            |name: &String| Subject { prototype: Some(name.clone()), ..Reason::TimingAmbiguous.into() };
        self.prototypes.iter().map(subject)
    }

    /// The exclusion matters only if the recorder dies before the loss is sized: `end_doubt`
    /// closes it at its own start.
    fn begin_doubt(&mut self, mark: Mark, evidence: Evidence, ledger: &mut Ledger) {
        let since = self.time_of(mark.frames.start);
        self.unplaced().for_each(|subject| ledger.log(since, Event::Exclude(subject)));
        self.doubt = Some(Doubt { evidence, since, marks: vec![mark] });
    }

    fn end_doubt(&mut self, ledger: &mut Ledger) -> Option<Doubt> {
        let doubt = self.doubt.take()?;
        self.unplaced().for_each(|subject| ledger.log(doubt.since, Event::Include(subject)));
        Some(doubt)
    }

    /// The blocks of the last `SETTLING` of audio.
    fn latest<'a>(&self, marks: &'a [Mark]) -> &'a [Mark] {
        let settling = self.rate.frames(SETTLING);
        &marks[marks.partition_point(|mark| mark.frames.end + settling <= self.frames).min(marks.len() - 1)..]
    }

    fn has_settled(&self) -> bool {
        let Some(Doubt { marks, evidence, .. }) = &self.doubt else { return false };
        let latest = self.latest(marks);
        let level = self.baseline.level_of(latest.iter(), latest[0].captured).unwrap_or_default();
        // What was queued while delivery stood still has timestamps that prove little.
        let is_fresh = latest[0].captured >= marks[0].delivered;
        let is_smoothed = *evidence == Evidence::Timestamps && self.tolerance > SMOOTHED_TOLERANCE;
        (is_fresh && !is_smoothed && 2.0 * level.spread <= self.tolerance.0)
            || marks[0].frames.start + self.rate.frames(MAX_DOUBT) <= self.frames
    }

    /// Measures the step with the blocks that there are.
    fn resolve(&mut self, ledger: &mut Ledger) -> Option<()> {
        let Doubt { evidence, since, marks } = self.end_doubt(ledger)?;
        let (latest, last_good) = (self.latest(&marks), *self.baseline.last_level(self.tolerance.0 / 4.0)?);
        let time = latest[latest.len() / 2].captured;
        let (before, after) = (self.baseline.level(time)?, self.baseline.level_of(latest.iter(), time)?);
        let step = after.centre - before.centre;
        let is_backlog = marks.iter().all(|mark| mark.captured < marks[0].delivered);
        if evidence == Evidence::Timestamps && is_backlog && step.abs() < COARSEST_POSITION.0 {
            return None;
        }

        let first_agreeing =
            marks.iter().rposition(|mark| !self.agrees(mark, after)).map_or(0, |index| index + 1);
        let (doubtful, first_sure) = if evidence == Evidence::Timestamps {
            let first_fresh = marks.partition_point(|mark| mark.captured < marks[0].delivered);
            let first_sure = first_agreeing.max(first_fresh).min(marks.len() - 1);
            (
                Some(Span::new(
                    last_good.frames.start,
                    marks[first_sure].frames.start.max(marks[0].frames.end),
                )),
                first_sure,
            )
        } else {
            // The driver gave the place. If the first blocks after it disagree with the rest, there
            // may have been a second loss among them.
            let first_sure = marks.iter().position(|mark| self.agrees(mark, after)).unwrap_or(0);
            (
                (first_sure > 0).then(|| Span::new(marks[0].frames.start, marks[first_sure].frames.end)),
                first_sure,
            )
        };

        if evidence != Evidence::Timestamps || step > self.threshold(before) {
            let (slope, jitter) = (self.baseline.slope(), before.spread.hypot(after.spread));
            // A sound server estimates the latency of a new stream afresh.
            let is_estimated_anew = evidence == Evidence::Reopened && self.tolerance > SMOOTHED_TOLERANCE;
            let is_rough = evidence == Evidence::Timestamps
                || is_estimated_anew
                || jitter > ROUGH_JITTER_S
                || latest.len() < 3;
            let bias = if is_rough { self.tolerance.0 / 2.0 } else { 0.0 };
            let drift_error = slope.spread * ((time - last_good.captured).0 + self.baseline.memory.0 / 2.0);
            let gap = Gap {
                doubtful,
                lost_frames: self.rate.frames(Seconds(step)),
                uncertainty_frames: (jitter.hypot(bias).hypot(drift_error) * self.rate.hz()).ceil(),
                ..self.gap(marks[0].frames.start, evidence)
            };
            if evidence == Evidence::Timestamps {
                let around_sleep = ledger.is_around_sleep(since);
                ledger.raise(
                    since,
                    self.part(),
                    Symptom::UnreportedLoss { lost_s: Seconds(step), around_sleep },
                );
            }
            self.log_gap(since, gap, ledger);
        }
        self.baseline.restart();
        latest.iter().for_each(|mark| self.baseline.add(*mark));
        self.pair(marks[first_sure].frames.start, ledger);
        Some(())
    }
}
