//! How the times in a wind table become the times of a session's logs.

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, TimeDelta, Utc};

use super::source::{Source, stored_parts};
use crate::profile::Role;
use crate::session::{Event, Origin, Session};
use crate::units::{Frames, HostTime, Seconds};

/// A smaller change of the wall clock moves the wind by less than a reading or two.
const NOTABLE_STEP: Seconds = Seconds(0.5);

/// The reference recording, as a wind table sees it.
pub(super) struct Timeline {
    /// The prototype from whose first sample the logs count; none if they are in host time.
    pub counted_from: Option<String>,
    /// The UTC of the first sample.
    pub start: Option<DateTime<Utc>>,
    pub length: Seconds,
    /// Time since the first sample, lost audio included, with its time in the logs. Never empty.
    pairs: Vec<(Seconds, HostTime)>,
}

impl Timeline {
    /// The log time of a moment that is given by the recording's own clock.
    pub fn host_time(&self, time: Seconds) -> HostTime {
        // Pairs are a second apart, over which two clocks differ by less than the pairs' own jitter.
        let (near, host) = self.pairs[self.pairs.partition_point(|pair| pair.0 <= time).saturating_sub(1)];
        host + (time - near)
    }
}

pub(super) fn of(
    session: &Session,
    sources: &[Source],
    start: Option<DateTime<Utc>>,
    warnings: &mut Vec<String>,
) -> Result<Timeline> {
    match session.header.origin {
        Origin::Imported => of_imported(session, sources, start),
        Origin::Recorded => of_recorded(session, start, warnings),
    }
}

fn of_imported(session: &Session, sources: &[Source], start: Option<DateTime<Utc>>) -> Result<Timeline> {
    let new_parts = |name: String| sources.iter().filter(move |source| source.prototype == name);
    let reference = (session.header.profile.prototypes.iter())
        .filter(|one| new_parts(one.name.clone()).count() + stored_parts(session, &one.name).len() > 0)
        .min_by_key(|one| (one.card.is_none(), one.role != Role::Shielded))
        .context("the session has no audio; give it with --audio NAME=FILE")?;
    let first_track = new_parts(reference.name.clone()).filter(|source| source.track == 0);
    let mut length = Seconds(first_track.map(|source| source.duration.0).sum());
    for part in stored_parts(session, &reference.name).iter().filter(|part| part.track == 0) {
        length += Source::stored(&reference.name, &part.path)?.duration;
    }
    let stored = session.header.started_utc;
    ensure!(
        start.zip(stored).is_none_or(|(given, stored)| given == stored),
        "the session began at {}, which --start cannot change; leave it out, or import into a new folder",
        stored.unwrap_or_default()
    );
    Ok(Timeline {
        counted_from: Some(reference.name.clone()),
        start: start.or(stored),
        length,
        pairs: vec![(Seconds(0.0), HostTime(0.0))],
    })
}

fn of_recorded(
    session: &Session,
    start: Option<DateTime<Utc>>,
    warnings: &mut Vec<String>,
) -> Result<Timeline> {
    let unplaceable = "the session has no audio from a card, by which a wind table could be placed";
    let name = session.recordings().into_iter().next().and_then(|first| first.card).context(unplaceable)?;
    let rate = session.profile.cards.iter().find(|card| card.name == name).context(unplaceable)?.rate_hz;
    let gaps: Vec<_> = (session.journal.iter())
        .filter_map(|entry| match &entry.event {
            Event::Gap(gap) if gap.card == name => Some(gap),
            _ => None,
        })
        .collect();
    let (mut pairs, mut wall_clock) = (Vec::new(), Vec::new());
    for entry in &session.journal {
        if let Event::Clock { card, frame, utc } = &entry.event
            && *card == name
        {
            let lost = gaps.iter().filter(|gap| gap.frame <= *frame).map(|gap| gap.lost_frames.0).sum();
            pairs.push((rate.seconds(*frame + Frames(lost)), entry.host_s));
            wall_clock.push((entry.host_s, *utc));
        }
    }
    let (first, last) = pairs.first().copied().zip(pairs.last().copied()).context(unplaceable)?;
    let start_by = |(host, utc): (HostTime, DateTime<Utc>)| {
        utc.checked_sub_signed(TimeDelta::microseconds(((host - first.1 + first.0).0 * 1e6) as i64))
    };
    // A wall clock that jumps has been set right, so its last word counts.
    let (early, late) = (start_by(wall_clock[0]), start_by(wall_clock[wall_clock.len() - 1]));
    if let Some((early, late)) = early.zip(late).filter(|_| start.is_none())
        && (late - early).as_seconds_f64().abs() > NOTABLE_STEP.0
    {
        warnings.push(format!(
            "the recorder's wall clock was changed during the trip; times in UTC are placed by its last \
             setting, by which the recording began at {late}"
        ));
    }
    Ok(Timeline { counted_from: None, start: start.or(late), length: last.0, pairs })
}
