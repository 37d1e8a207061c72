//! Gathering the evidence on each jump, and turning the jumps that are edits into amendments.
//!
//! A speaker that stalls or skips moves both recordings alike, and makes no jump at all.

use anyhow::Result;
use rayon::prelude::*;

use super::cause::{Bursts, Cause, Splice, Testimony, causes};
use super::changeover::Changeover;
use super::click::{Click, sharpest_click};
use super::filler::{Track, find_filler};
use super::sources::Sources;
use crate::align::anchors::Comparer;
use crate::align::delay::DelayPoint;
use crate::align::drift::{DriftFit, Jump, JumpKind, MeasuredDelays, NEAR_PATH, SAMPLES_PER_SECOND};
use crate::align::recording::{Amendment, BurstInterval, Edit, Link, PaddedAudio, speaker_clock};
use crate::dsp::Estimate;
use crate::session::Evidence;
use crate::units::{Frames, Seconds, Span};

/// Where the programme leaves a wider doubt, the best guess within it is the recorder's own click.
const WIDE_DOUBT: Seconds = Seconds(0.5);
/// A click is a splice if the other recording's sharpest has less than this share of its strength.
const ONE_SIDED: f32 = 0.4;
/// An encoder smears the edges of its padding over about this long.
const FILLER_SMEAR: Seconds = Seconds(0.025);
/// Moving air and the speaker's wandering clock move a burst by less than this. Steady bursts show less.
const BURST_JITTER: Seconds = Seconds(4.0 / SAMPLES_PER_SECOND);

/// Two recordings, the first at index 0.
pub struct Inquiry<'a> {
    pub comparer: &'a Comparer<'a>,
    pub audio: [&'a PaddedAudio; 2],
    /// Between the bursts that each heard; none if they have no bursts in common.
    pub intervals: Option<&'a [Vec<BurstInterval>; 2]>,
}

pub struct Outcome {
    pub fit: DriftFit,
    pub jumps: Vec<(Jump, JumpKind)>,
    /// What each recording must change.
    pub amendments: [Vec<Amendment>; 2],
}

/// A jump with what was seen of it.
struct Case {
    testimony: Testimony,
    changeover: Changeover,
    /// On the short recording.
    click: Option<Click>,
    /// On the long recording: where the gained frames may start, and where they do.
    starts: Span,
    filler: Option<Seconds>,
}

impl Inquiry<'_> {
    /// Points that hide a jump are dropped from `delays`.
    pub fn hold(&self, delays: &mut MeasuredDelays) -> Result<Outcome> {
        let [first, second] = self.audio;
        let mut fit = delays.fit(first, second);
        let mut sources = Sources::of(&fit, self.comparer)?;
        let interruptions = sources.interruptions(&fit.jumps(), self.intervals.is_some());
        if !interruptions.is_empty() {
            delays.forget(first, &interruptions);
            fit = delays.fit(first, second);
            sources = Sources::of(&fit, self.comparer)?;
        }
        let points: Vec<DelayPoint> = delays.points(first, second).collect();
        let mut jumps: Vec<(Jump, JumpKind)> =
            fit.jumps().into_iter().map(|jump| (jump, JumpKind::Edit)).collect();
        let (mut amendments, mut open) = ([Vec::new(), Vec::new()], Vec::new());
        for (index, (jump, _)) in jumps.iter().enumerate() {
            match self.resizing(jump) {
                Some((side, amendment)) => amendments[side].push(amendment),
                None => open.push(index),
            }
        }
        let examine = |&index: &usize| self.examine(&jumps[index].0, &sources, index, &points);
        let cases: Vec<Case> = open.par_iter().map(examine).collect::<Result<_>>()?;
        let causes = causes(&cases.iter().map(|case| case.testimony).collect::<Vec<_>>());
        for ((index, case), cause) in open.into_iter().zip(cases).zip(causes) {
            let (jump, kind) = &mut jumps[index];
            match cause {
                Cause::Lost => amendments[jump.short()].push(Amendment::Add(self.loss(jump, &case))),
                Cause::Gained => amendments[1 - jump.short()].push(Amendment::Add(self.gain(jump, &case))),
                Cause::Moved => *kind = JumpKind::Moved,
                Cause::OtherSource => *kind = JumpKind::OtherSource,
                Cause::Unknown => *kind = JumpKind::Unknown,
            }
        }
        // The rig's speaker stays where it is.
        delays.source_roams = self.intervals.is_none() && sources.one_roams();
        Ok(Outcome { fit, jumps, amendments })
    }

    /// A jump at a loss that was sized by a recorder's timestamps sizes it better.
    fn resizing(&self, jump: &Jump) -> Option<(usize, Amendment)> {
        let known = |side: usize| {
            let found = self.audio[side].loosest_loss_in(jump.between_on(side));
            found.filter(|(_, loss)| loss.evidence != Evidence::Correlation)
        };
        let (side, (index, _)) = [1, 0].into_iter().find_map(|side| Some((side, known(side)?)))?;
        // Only the difference of two losses is measured, so the first's doubt carries over.
        let inherited = known(0).filter(|_| side == 1).map_or(0.0, |(_, loss)| loss.uncertainty_frames);
        let Estimate { value, error } = self.in_frames(jump, side);
        let by_frames = if side == jump.short() { value } else { -value };
        Some((side, Amendment::Resize { index, by_frames, uncertainty_frames: error.hypot(inherited) }))
    }

    /// The size of a jump, without its sign, in the frames of one recording.
    fn in_frames(&self, jump: &Jump, side: usize) -> Estimate {
        let rate =
            self.audio[side].take().format().rate.hz() / if side == 0 { jump.before.pace } else { 1.0 };
        Estimate { value: jump.size.0.abs() * rate, error: jump.error.0 * rate }
    }

    /// `index` is the jump's among the `sources`.
    fn examine(&self, jump: &Jump, sources: &Sources, index: usize, points: &[DelayPoint]) -> Result<Case> {
        let (short, long) = (self.track(jump.short()), self.track(1 - jump.short()));
        let changeover = Changeover::locate(self.comparer, jump, points)?;
        let [before, after] = [jump.before, jump.after].map(|link| from_short(jump, link));
        let (doubt, length) = (changeover.doubt, Seconds(jump.size.0.abs()));
        let starts = doubt.map(|time| before.second_at(time));
        let click = sharpest_click(short.signal, short.channels, doubt)?;
        let shared =
            sharpest_click(long.signal, long.channels, Span::new(starts.start, starts.end + length))?;
        let own =
            click.filter(|own| ONE_SIDED * own.strength > shared.map_or(ONE_SIDED, |other| other.strength));
        let starts = Span::new(starts.start - FILLER_SMEAR, starts.end + FILLER_SMEAR);
        let on_short = |time: Seconds| [before.first_at(time), after.first_at(time)];
        let splice =
            own.map_or(Splice::Unseen, |own| if own.is_alone { Splice::Once } else { Splice::Often });
        // What a recorder lost may have been a lull, which is then a hole in the other recording alone.
        let filler = if length > NEAR_PATH && splice != Splice::Once {
            find_filler(long, short, starts, length, on_short)?
        } else {
            None
        };
        let frames = self.in_frames(jump, jump.short());
        let testimony = Testimony {
            size: Estimate { value: jump.size.0, error: jump.error.0 },
            is_whole: (frames.value - frames.value.round()).abs() < 0.1 + 4.0 * frames.error,
            likeness: sources.likeness(index, index + 1),
            keeps_its_echoes: sources.keeps_its_echoes(index),
            glides: changeover.glides,
            took: doubt.length(),
            splice,
            has_filler: filler.is_some(),
            bursts: self.bursts(jump),
        };
        Ok(Case { testimony, changeover, click, starts, filler })
    }

    fn bursts(&self, jump: &Jump) -> Bursts {
        let Some(intervals) = self.intervals else { return Bursts::NotPlayed };
        let excess = |side: usize| speaker_clock::excess_around(&intervals[side], jump.between_on(side));
        let (Some((own, slack)), size) = (excess(jump.short()), jump.size.0.abs()) else {
            return Bursts::Silent;
        };
        let is_near = |excess: Seconds, to: f64| (excess.0 - to).abs() < slack.0.min(size / 4.0);
        let is_the_others = excess(1 - jump.short()).is_some_and(|(other, _)| is_near(other, size));
        let jitter = speaker_clock::jitter(&intervals[jump.short()])
            .map_or(BURST_JITTER.0, |own| own.0.min(BURST_JITTER.0));
        if is_near(own, 0.0) && (size > 3.0 * slack.0 || (is_the_others && size > jitter)) {
            Bursts::OnTime
        } else if own.0 < -0.75 * size {
            Bursts::Early
        } else {
            Bursts::Silent
        }
    }

    fn loss(&self, jump: &Jump, Case { changeover, click, testimony, .. }: &Case) -> Edit {
        let is_better = testimony.splice == Splice::Once || changeover.doubt.length() > WIDE_DOUBT;
        let time =
            click.filter(|click| click.is_alone && is_better).map_or(changeover.time, |click| click.time);
        let (edit, lost) = self.edit(jump, jump.short(), time, changeover.doubt);
        Edit { lost, ..edit }
    }

    fn gain(&self, jump: &Jump, Case { changeover, starts, filler, .. }: &Case) -> Edit {
        let starts = filler.map_or(*starts, |start| Span::new(start - FILLER_SMEAR, start + FILLER_SMEAR));
        let time = filler.unwrap_or(from_short(jump, jump.before).second_at(changeover.time));
        let doubt = Span::new(starts.start, starts.end + Seconds(jump.size.0.abs()));
        let (edit, gained) = self.edit(jump, 1 - jump.short(), time, doubt);
        Edit { gained, ..edit }
    }

    /// An edit of no size on one recording, and the size of the jump there.
    fn edit(&self, jump: &Jump, side: usize, time: Seconds, doubt: Span) -> (Edit, Frames) {
        let frame = |time: Seconds| Frames(self.audio[side].position_at(time).0.round() as u64);
        let size = self.in_frames(jump, side);
        let edit = Edit {
            doubtful: Some(doubt.map(frame)),
            uncertainty_frames: size.error,
            ..Edit::loss(frame(time), Frames(0), Evidence::Correlation)
        };
        (edit, Frames(size.value.round() as u64))
    }

    fn track(&self, side: usize) -> Track<'_> {
        let pairing = &self.comparer.pairing;
        Track {
            signal: self.audio[side],
            channels: [&pairing.first_channels, &pairing.second_channels][side],
        }
    }
}

/// With the short recording first.
fn from_short(jump: &Jump, link: Link) -> Link {
    if jump.short() == 0 { link } else { link.inverse() }
}
