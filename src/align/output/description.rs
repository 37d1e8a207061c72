//! A solution in the terms of `alignment.json`.

use std::ops::Range;

use crate::align::drift::{Knot, TimeMap};
use crate::align::recording::{DueBurst, HostClock, PaddedAudio, Sighting, speaker_clock};
use crate::align::solution::{PlacedRecorder, Solution, Timing};
use crate::dsp::median;
use crate::profile::Prototype;
use crate::session::{
    ALIGNMENT_VERSION, AlignedGain, AlignedGap, AlignedPrototype, Alignment, BurstReception, BurstRecord,
    DriftPoint, MicHealth,
};
use crate::stimulus::Hearing;
use crate::units::{Dbfs, Ppm, Seconds};

const MAX_DRIFT_POINTS: usize = 400;

/// Everything but what only a session knows: its digest, host times and programme.
pub fn describe(solution: &Solution) -> Alignment {
    let Solution { reference, playlist, .. } = solution;
    let prototypes = solution.recorders().flat_map(|placed| {
        placed
            .recorder
            .places()
            .map(move |(prototype, places)| (prototype.name.clone(), placing(placed, prototype, places)))
    });
    let due = playlist.map(|playlist| reference.bursts.due(&reference.audio, playlist)).unwrap_or_default();
    Alignment {
        format_version: ALIGNMENT_VERSION,
        program_version: crate::VERSION.to_owned(),
        made_from: String::new(),
        reference: reference.lead().name.clone(),
        rate_hz: solution.rate(),
        frames: solution.frames(),
        prototypes: prototypes.collect(),
        bursts: due.iter().map(|due| burst(solution, due)).collect(),
        speaker: playlist
            .and_then(|playlist| speaker_clock::rate(&speaker_clock::intervals(reference, playlist))),
        reference_against_host: HostClock::of(reference).rate(),
        host_times: Vec::new(),
        programme_s: None,
    }
}

fn placing(placed: PlacedRecorder, prototype: &Prototype, places: Range<usize>) -> AlignedPrototype {
    let samples = |time: Seconds| time.0 * placed.solution.rate().hz();
    let (drift_ppm, uncertainty_ppm, uncertainty_samples, drift) = match placed.timing {
        Timing::Reference => (Some(Ppm(0.0)), Some(Ppm(0.0)), Some(0.0), Vec::new()),
        Timing::Mapped(map) => {
            let rate = map.rate;
            (
                Some(rate.drift_ppm),
                Some(rate.uncertainty_ppm),
                map.uncertainty.map(samples),
                drift(placed.solution, map),
            )
        }
        Timing::Unknown => (None, None, None, Vec::new()),
    };
    let gaps = placed.recorder.audio.silences().into_iter().filter_map(|(span, loss)| {
        let (lost_frames, uncertainty_frames) = (loss.lost, loss.uncertainty_frames);
        Some(AlignedGap {
            start_s: placed.aligned(span.start)?,
            lost_frames,
            uncertainty_frames,
            evidence: loss.evidence,
        })
    });
    let gains = placed.recorder.audio.gains().filter_map(|(time, gain)| {
        Some(AlignedGain { start_s: placed.aligned(time)?, gained_frames: gain.gained })
    });
    let mic = |(&channel, place)| MicHealth {
        channel,
        burst_level_dbfs: median(heard_levels(placed.recorder, place)).map(Dbfs),
        bursts_heard: heard_levels(placed.recorder, place).count(),
    };
    AlignedPrototype {
        offset_s: placed.aligned(Seconds(0.0)),
        drift_ppm,
        uncertainty_ppm,
        uncertainty_samples,
        gaps: gaps.collect(),
        gains: gains.collect(),
        copied: matches!(placed.timing, Timing::Reference),
        mics: prototype.channels.iter().zip(places).map(mic).collect(),
        drift,
    }
}

fn drift(solution: &Solution, map: &TimeMap) -> Vec<DriftPoint> {
    let rate = solution.rate().hz();
    let knots: Vec<_> = map
        .placed_knots()
        .filter(|knot| solution.span().contains(solution.aligned(knot.link.first)))
        .collect();
    let point = |knot: &&Knot| DriftPoint {
        time_s: solution.aligned(knot.link.first),
        ahead_samples: (knot.gain - knots[0].gain).0 * rate,
        uncertainty_samples: knot.error.0 * rate,
    };
    knots.iter().step_by(knots.len().div_ceil(MAX_DRIFT_POINTS).max(1)).map(point).collect()
}

fn burst(solution: &Solution, due: &DueBurst) -> BurstRecord {
    let receptions = solution.recorders().flat_map(|placed| {
        let sighting = placed.recorder.bursts.sighting(due.number);
        placed.recorder.places().filter_map(move |(prototype, places)| {
            Some((prototype.name.clone(), reception(placed, sighting?, places, due.sighting)?))
        })
    });
    BurstRecord {
        number: due.number,
        time_s: solution.aligned(due.start),
        playback_s: due.playback,
        heard: receptions.collect(),
    }
}

fn reception(
    placed: PlacedRecorder,
    sighting: &Sighting,
    places: Range<usize>,
    at_reference: Option<&Sighting>,
) -> Option<BurstReception> {
    let Solution { reference, .. } = placed.solution;
    let is_the_reference = matches!(placed.timing, Timing::Reference) && places.start == 0;
    let hearings = &sighting.hearings[places];
    let best = hearings
        .iter()
        .filter(|hearing| hearing.delay.is_some())
        .map(|hearing| hearing.score)
        .max_by(f64::total_cmp)?;
    let middle = |audio: &PaddedAudio, sighting: &Sighting| {
        audio.time_of(sighting.start) + Seconds(Hearing::measured_at().0 * sighting.pace)
    };
    // How much later each microphone hears it than its counterpart, and how well that is known.
    let lateness = |theirs: &Sighting| -> Vec<(f64, f64)> {
        let counterparts = hearings.iter().zip(&theirs.hearings[..reference.lead().channels.len()]);
        let late = counterparts.filter_map(|(own, other)| {
            let own_time = placed.aligned(middle(&placed.recorder.audio, sighting) + own.delay?)?;
            let other_time = placed.solution.aligned(middle(&reference.audio, theirs) + other.delay?);
            Some(((own_time - other_time).0, own.delay_error.0.hypot(other.delay_error.0)))
        });
        late.collect()
    };
    let is_comparable =
        !is_the_reference && reference.bursts.means_the_same(&placed.recorder.bursts, sighting.number);
    let late = at_reference.filter(|_| is_comparable).map(lateness).unwrap_or_default();
    let rate = placed.solution.rate().hz();
    Some(BurstReception {
        score: best,
        residual_samples: median(late.iter().map(|late| late.0 * rate)),
        uncertainty_samples: median(late.iter().map(|late| late.1 * rate)),
        levels_dbfs: hearings.iter().map(|hearing| hearing.delay.map(|_| hearing.level)).collect(),
        level_errors_db: hearings.iter().map(|hearing| hearing.level_error).collect(),
    })
}

/// The levels in dBFS of the bursts that one of the recorder's microphones heard.
fn heard_levels(recorder: &crate::align::recording::Recorder, mic: usize) -> impl Iterator<Item = f64> {
    let hearings = recorder.bursts.sightings.iter().map(move |sighting| sighting.hearings[mic]);
    hearings.filter(|hearing| hearing.delay.is_some()).map(|hearing| hearing.level.0)
}
