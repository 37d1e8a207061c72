//! What an alignment came to, for the person who asked for it.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use super::solution::{PlacedRecorder, Solution};
use crate::session::{AlignedPrototype, Alignment, Exclusion, Reason};
use crate::stimulus::{BURST_LENGTH, BurstNumber};
use crate::store::printable;
use crate::units::{Frames, Seconds, Span};

/// Recorders that are stopped together end within this time of each other.
const USUAL_OVERHANG: Seconds = Seconds(5.0);

/// The result of aligning one session, or one set of files.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The folder that holds the aligned files.
    #[serde(serialize_with = "crate::store::lossy_path")]
    pub folder: PathBuf,
    /// Whether audio was lost or could not be placed; `problems` says what.
    pub lost_data: bool,
    /// What is wrong, each with what to do about it.
    pub problems: Vec<String>,
    /// As in `alignment.json`.
    #[serde(flatten)]
    pub alignment: Alignment,
}

impl Summary {
    pub(super) fn new(
        folder: PathBuf,
        solution: &Solution,
        alignment: Alignment,
        mask: &[Exclusion],
    ) -> Self {
        let mut summary = Self { folder, lost_data: false, problems: Vec::new(), alignment };
        for placed in solution.recorders() {
            for (path, fault) in placed.recorder.audio.take().length_faults() {
                // A card's last segment is ahead of its header after any crash, which is as designed.
                if fault.is_loss() || placed.recorder.host_pairs.is_empty() {
                    summary.note(fault.is_loss(), format!("{}: {fault}", path.display()));
                }
            }
        }
        if solution.playlist.is_some() && solution.reference.bursts.sightings.is_empty() {
            let cause = match solution.reference.bursts.unidentified.is_empty() {
                true if solution.recorders().any(|placed| !placed.recorder.bursts.sightings.is_empty()) => {
                    "another recorder heard them, so check its microphones and its `channels`"
                }
                true => "check that the speaker was playing",
                false => {
                    "it holds bursts of another seed, so import it again with the `--seed` that was played"
                }
            };
            let name = &solution.reference.lead().name;
            summary.note(
                true,
                format!("no burst was heard on `{name}`, so time 0 is its first sample; {cause}"),
            );
        }
        if solution.reference.bursts.restarted_after.is_some() {
            summary.note(
                false,
                "the playback was started more than once; time 0 goes by the first time".to_owned(),
            );
        }
        for follower in &solution.followers {
            if let Some(cause) = follower.unplaced {
                summary
                    .note(true, format!("`{}` could not be placed: {cause}", follower.recorder.lead().name));
            }
        }
        for PlacedRecorder { recorder, .. } in solution.recorders() {
            if recorder.host_pairs.is_empty()
                && recorder.audio.take().is_split()
                && !recorder.bursts.unidentified.is_empty()
            {
                let name = &recorder.lead().name;
                summary.note(
                    false,
                    format!("`{name}` holds bursts out of their turn; if its files were given in the wrong order, import them into a new session"),
                );
            }
        }
        solution.recorders().for_each(|placed| summary.note_overhang(placed));
        summary.alignment.wrong_spacing().into_iter().for_each(|problem| summary.note(true, problem));
        summary.note_exclusions(mask);
        summary
    }

    pub(super) fn note(&mut self, is_loss: bool, problem: String) {
        self.lost_data |= is_loss;
        self.problems.push(problem);
    }

    /// The files end with the reference, so what another recorder holds beyond that is left out.
    fn note_overhang(&mut self, placed: PlacedRecorder) {
        let (PlacedRecorder { recorder, solution, .. }, end) = (placed, self.alignment.span().end);
        let beyond = |time: Seconds| placed.aligned(time).map_or(Seconds(0.0), |time| time - end);
        let overhang = beyond(recorder.audio.length());
        if overhang < USUAL_OVERHANG || solution.reference.bursts.sighting(BurstNumber::CLOSING).is_some() {
            return;
        }
        let played_on = (recorder.bursts.sightings.last())
            .is_some_and(|last| beyond(recorder.audio.time_of(last.start)) > Seconds(0.0));
        let (name, reference) = (&recorder.lead().name, &solution.reference.lead().name);
        self.note(
            played_on,
            format!("`{reference}` stops {overhang} before `{name}`; the aligned files end with it, and leave the rest out"),
        );
    }

    fn note_exclusions(&mut self, mask: &[Exclusion]) {
        // Recorders are stopped one by one after the closing burst, and nothing is lost by that.
        let closing = self.alignment.bursts.last().filter(|burst| burst.number == BurstNumber::CLOSING);
        let trip = Span::new(
            Seconds(0.0),
            closing.map_or(self.alignment.span().end, |burst| burst.time_s + BURST_LENGTH),
        );
        let mut subjects: Vec<_> =
            mask.iter().map(|exclusion| (exclusion.reason, &exclusion.prototype, exclusion.mic)).collect();
        subjects.sort();
        subjects.dedup();
        for (reason, prototype, mic) in subjects {
            let (is_loss, what) = match reason {
                Reason::LostAudio => (true, "was lost or not recorded, and is silence"),
                Reason::DamagedFile => (true, "is in a damaged file, and is silence"),
                Reason::Unaligned => (true, "could not be placed to a sample"),
                Reason::TimingAmbiguous => (true, "holds a jump that may be the speaker's or the recorder's"),
                Reason::DeadMic => (
                    false,
                    "has a dead microphone, or its gain was 15 dB or more down; check it before the next trip",
                ),
                Reason::NoStimulus => (false, "has no sound from the speaker"),
                _ => continue,
            };
            let own = mask
                .iter()
                .filter(|other| (other.reason, &other.prototype, other.mic) == (reason, prototype, mic));
            let spans = Span::union(own.filter_map(|exclusion| exclusion.span.intersect(trip)));
            let Some(first) = spans.first() else { continue };
            let whose = prototype.as_ref().map_or("the audio".to_owned(), |name| format!("`{name}`"));
            let mic = mic.map(|mic| format!(" microphone {mic}")).unwrap_or_default();
            let place = match spans.len() {
                1 => format!("from {:.1} s", first.start.0),
                count => format!("in {count} stretches, the first at {:.1} s", first.start.0),
            };
            let length = Span::covered(spans.iter().copied());
            self.note(is_loss, format!("{length} of {whose}{mic} {what} ({reason}, {place})"));
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Alignment { reference, prototypes, bursts, .. } = &self.alignment;
        write!(f, "{}: {} aligned", self.folder.display(), self.alignment.span().end)?;
        if !bursts.is_empty() {
            let heard = bursts.iter().filter(|burst| !burst.heard.is_empty()).count();
            write!(f, ", {heard} of {} bursts heard", bursts.len())?;
        }
        writeln!(f)?;
        let width = prototypes.keys().map(|name| name.chars().count()).max().unwrap_or(0);
        let (first, rest): (Vec<_>, Vec<_>) = prototypes.iter().partition(|(name, _)| *name == reference);
        for (name, prototype) in first.into_iter().chain(rest) {
            writeln!(
                f,
                "  {:width$}  {}{}",
                printable(name),
                timing(prototype, name == reference),
                losses(prototype)
            )?;
        }
        self.problems.iter().try_for_each(|problem| writeln!(f, "  ! {}", printable(problem)))?;
        if self.lost_data {
            writeln!(f, "  Each stretch is listed in exclusions.csv; leave those out of any analysis.")?;
        }
        Ok(())
    }
}

fn timing(prototype: &AlignedPrototype, is_reference: bool) -> String {
    match (prototype.offset_s.zip(prototype.drift_ppm), prototype.uncertainty_samples) {
        _ if is_reference => "the reference, copied bit for bit".to_owned(),
        _ if prototype.copied => "on the reference's clock, copied bit for bit".to_owned(),
        (Some((offset, drift)), Some(error)) => {
            format!(
                "starts at {:+.4} s, drifts {:+.3} ppm, resampled to {error:.3} samples RMS",
                offset.0, drift.0
            )
        }
        (Some((offset, _)), None) => {
            format!("starts at about {:+.2} s, but is not placed to a sample", offset.0)
        }
        (None, _) => "not placed, so its aligned file holds only silence".to_owned(),
    }
}

fn losses(prototype: &AlignedPrototype) -> String {
    let lost = prototype.gaps.iter().fold(Frames(0), |sum, gap| sum + gap.lost_frames);
    match prototype.gaps.len() {
        0 => String::new(),
        1 => format!("; {} frames lost in one gap", lost.0),
        count => format!("; {} frames lost in {count} gaps", lost.0),
    }
}
