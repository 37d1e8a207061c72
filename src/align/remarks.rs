//! What aligning noticed of the recordings, beyond the stretches that it excludes.

use serde::{Deserialize, Serialize};

use super::anchors::Unplaced;
use super::solution::{PlacedRecorder, Solution};
use crate::audio::LengthFault;
use crate::dsp::median;
use crate::session::{Alignment, BurstRecord};
use crate::stimulus::BurstNumber;
use crate::units::Seconds;

/// Recorders that are stopped together end within this time of each other.
const USUAL_OVERHANG: Seconds = Seconds(5.0);

/// Something odd about one recording.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "remark")]
pub enum Remark {
    /// The header of the file of this name misstates its length.
    WrongLength {
        file: String,
        fault: LengthFault,
    },
    /// The reference heard no burst, so time 0 is its first sample.
    NoBursts {
        why: Silence,
    },
    /// The playback was started more than once.
    Restarted,
    Unplaced {
        cause: Unplaced,
    },
    /// A take in several files holds bursts where their numbers cannot be.
    BurstsOutOfTurn,
    /// It goes on after the reference, and so after the aligned files.
    Outlasts {
        reference: String,
        by_s: Seconds,
        played_on: bool,
    },
    /// Something other than the profile's stimulus was played.
    WrongSpacing {
        heard_s: Seconds,
        planned_s: Seconds,
    },
    /// It shares a file with another prototype, but not its clock.
    RunsApart,
}

/// Why no burst was heard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Silence {
    Everywhere,
    OnlyHere,
    OtherSeed,
}

/// Each remark, with the first prototype of its recording.
pub(super) fn on(solution: &Solution, alignment: &Alignment) -> Vec<(String, Remark)> {
    let mut remarks = Vec::new();
    let mut add = |prototype: &str, remark: Option<Remark>| {
        remarks.extend(remark.map(|own| (prototype.to_owned(), own)))
    };
    let (reference, bursts) = (&alignment.reference, &solution.reference.bursts);
    // A damaged file is told of by itself, and explains the silence.
    let is_damaged = !solution.reference.audio.take().damaged().is_empty();
    let why = match bursts.unidentified[..] {
        [] if solution.recorders().any(|placed| !placed.recorder.bursts.sightings.is_empty()) => {
            Silence::OnlyHere
        }
        [] => Silence::Everywhere,
        _ => Silence::OtherSeed,
    };
    add(
        reference,
        (solution.playlist.is_some() && bursts.sightings.is_empty() && !is_damaged)
            .then_some(Remark::NoBursts { why }),
    );
    add(reference, bursts.restarted_after.map(|_| Remark::Restarted));
    add(reference, wrong_spacing(alignment));
    for follower in &solution.followers {
        add(&follower.recorder.lead().name, follower.unplaced.map(|cause| Remark::Unplaced { cause }));
    }
    for placed @ PlacedRecorder { recorder, .. } in solution.recorders() {
        let (name, take, is_imported) =
            (&recorder.lead().name, recorder.audio.take(), recorder.host_pairs.is_empty());
        // A card's last segment is ahead of its header after any crash, which is as designed.
        for (path, fault) in take.length_faults().filter(|(_, fault)| fault.is_loss() || is_imported) {
            let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            add(name, Some(Remark::WrongLength { file, fault }));
        }
        let is_out_of_turn = is_imported && take.is_split() && !recorder.bursts.unidentified.is_empty();
        add(name, is_out_of_turn.then_some(Remark::BurstsOutOfTurn));
        add(name, overhang(placed));
    }
    remarks
}

fn overhang(placed: PlacedRecorder) -> Option<Remark> {
    let PlacedRecorder { recorder, solution, .. } = placed;
    let beyond = |time: Seconds| Some(placed.aligned(time)? - solution.span().end);
    let by_s = beyond(recorder.audio.length())?;
    let last_burst =
        recorder.bursts.sightings.last().and_then(|last| beyond(recorder.audio.time_of(last.start)));
    (by_s >= USUAL_OVERHANG && solution.reference.bursts.sighting(BurstNumber::CLOSING).is_none()).then(
        || Remark::Outlasts {
            reference: solution.reference.lead().name.clone(),
            by_s,
            played_on: last_burst.is_some_and(|time| time > Seconds(0.0)),
        },
    )
}

/// Bursts are found all the same when they are spaced otherwise than the profile says.
fn wrong_spacing(alignment: &Alignment) -> Option<Remark> {
    let is_regular = |burst: &&BurstRecord| !burst.heard.is_empty() && burst.number != BurstNumber::CLOSING;
    let heard: Vec<_> = alignment.bursts.iter().filter(is_regular).collect();
    let spacing = |pair: &[&BurstRecord]| {
        let count = f64::from(pair[1].number.0) - f64::from(pair[0].number.0);
        let planned = pair[1].playback_s? - pair[0].playback_s?;
        Some(((pair[1].time_s - pair[0].time_s).0 / count, planned.0 / count))
    };
    let spacings: Vec<(f64, f64)> = heard.windows(2).filter_map(spacing).collect();
    let (usual, planned) = (median(spacings.iter().map(|spacing| spacing.0))?, spacings[0].1);
    let agreeing = spacings.iter().filter(|spacing| (spacing.0 - usual).abs() < 0.01).count();
    (agreeing >= 2 && 2 * agreeing > spacings.len() && (usual / planned - 1.0).abs() > 0.01)
        .then_some(Remark::WrongSpacing { heard_s: Seconds(usual), planned_s: Seconds(planned) })
}
