//! Anchors from the bursts that two recordings both heard.

use super::unplaced::Unplaced;
use crate::align::recording::{Link, Recorder, Sighting};
use crate::units::Seconds;

/// In order of time.
pub fn burst_anchors(reference: &Recorder, other: &Recorder) -> Vec<Link> {
    let anchor = |own: &Sighting| {
        let theirs = other
            .bursts
            .sighting(own.number)
            .filter(|_| reference.bursts.means_the_same(&other.bursts, own.number))?;
        Some(Link {
            first: reference.audio.time_of(own.start),
            second: other.audio.time_of(theirs.start),
            pace: theirs.pace / own.pace,
        })
    };
    let mut anchors: Vec<Link> = reference.bursts.sightings.iter().filter_map(anchor).collect();
    anchors.dedup_by(|later, earlier| later.first - earlier.first < Seconds(0.5));
    anchors
}

/// Whether the bursts show that the two are of different trips. Their sound cannot, since trips
/// share a programme. If neither has the session's bursts, it is the session's seed that is wrong.
pub fn trip_mismatch(reference: &Recorder, other: &Recorder) -> Option<Unplaced> {
    match (reference.bursts.are_of_another_seed(), other.bursts.are_of_another_seed()) {
        (false, true) => Some(Unplaced::OfAnotherTrip),
        (true, false) => Some(Unplaced::ReferenceOfAnotherTrip),
        _ => None,
    }
}
