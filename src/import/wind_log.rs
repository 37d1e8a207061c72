//! A wind table, judged against the recording and turned into the session's wind and head logs.

use std::path::Path;

use anyhow::{Result, ensure};

use super::timeline::Timeline;
use super::wind_table::{Clock, WindTable};
use super::{ImportedWind, Summary};
use crate::session::{Entry, Event, HeadReading, Session, SessionWriter};
use crate::units::{HeadAngle, HostTime, Seconds, Span};
use crate::wind::{MAX_READING_GAP, Series, Wind};

pub(super) struct WindLog {
    counted_from: Option<String>,
    wind: Series<HostTime, Wind>,
    head: Vec<(HostTime, Option<HeadAngle>)>,
}

impl WindLog {
    /// None if the session has these very readings already.
    pub fn read(
        path: &Path,
        session: &Session,
        timeline: &Timeline,
        summary: &mut Summary,
    ) -> Result<Option<Self>> {
        let table = WindTable::parse(&crate::store::text::read(path)?, timeline.start, timeline.length)?;
        let recording = Span::new(Seconds(0.0), timeline.length).map(|time| timeline.host_time(time));
        let host_time = |time| match table.clock {
            Clock::Recording => timeline.host_time(time),
            Clock::Utc => recording.start + time,
        };
        let wind = Series::new(table.rows.iter().map(|row| (host_time(row.time), row.wind)).collect());
        if !session.wind.readings().is_empty() {
            ensure!(
                is_stored_as(wind.readings(), session.wind.readings()),
                "the session already has a wind log, which is never replaced; leave --wind out, or import into a new folder"
            );
            return Ok(None);
        }
        let mut remarks = table.remarks.clone();
        remarks.extend(gap_remark(&wind, recording).filter(|_| !table.is_steps));

        let mut head: Vec<_> = table.rows.iter().map(|row| (host_time(row.time), row.head)).collect();
        if head.iter().all(|reading| reading.1.is_none()) {
            head.clear();
            if session.has_head() && session.head.readings().is_empty() {
                remarks.push(
                    "it has no head_deg, and the profile has a [head], so wind angles stay empty".into(),
                );
            }
        } else if !session.head.readings().is_empty() {
            head.clear();
            remarks.push("its head_deg is left out, since the session has its own head log".into());
        }

        summary.warnings.extend(remarks.iter().map(|remark| format!("{}: {remark}", path.display())));
        summary.wind = Some(ImportedWind {
            readings: table.rows.iter().filter(|row| row.wind.is_some()).count(),
            covered_s: Span::covered(wind.intervals().filter_map(|interval| interval.0.intersect(recording))),
        });
        Ok(Some(Self { counted_from: timeline.counted_from.clone(), wind, head }))
    }

    pub fn write(self, writer: &mut SessionWriter) {
        for &(time, wind) in self.wind.readings() {
            writer.wind(time, wind, None);
        }
        for (time, angle) in self.head {
            writer.head(time, angle.map(|angle| HeadReading { angle, measured: true }));
        }
        let event = Event::WindImported { counted_from: self.counted_from };
        writer.journal(&Entry { host_s: HostTime(0.0), event });
    }
}

/// Whether the readings are the same, but for the log's rounding.
fn is_stored_as(read: &[(HostTime, Option<Wind>)], stored: &[(HostTime, Option<Wind>)]) -> bool {
    let numbers = |&(time, wind): &(HostTime, Option<Wind>)| {
        let from = wind.and_then(|wind| wind.from).map(|from| from.degrees().to_radians());
        [Some(time.0), wind.map(|wind| wind.speed.0), from.map(f64::sin), from.map(f64::cos)]
    };
    let is_near = |(a, b): (Option<f64>, Option<f64>)| a.zip(b).map_or(a == b, |(a, b)| (a - b).abs() < 1e-3);
    read.len() == stored.len()
        && read.iter().flat_map(numbers).zip(stored.iter().flat_map(numbers)).all(is_near)
}

fn gap_remark(wind: &Series<HostTime, Wind>, recording: Span<HostTime>) -> Option<String> {
    let steps = wind.readings().windows(2).map(|pair| Span::new(pair[0].0, pair[1].0));
    let (long, short): (Vec<_>, Vec<_>) = steps
        .filter(|step| step.intersect(recording).is_some())
        .partition(|step| step.length() > MAX_READING_GAP);
    let unknown = Span::covered(wind.gaps(recording));
    let cause = if long.len() > short.len() {
        format!(
            "most readings are more than {MAX_READING_GAP} apart, and nothing is interpolated across such a gap"
        )
    } else if !long.is_empty() {
        format!(
            "readings are more than {MAX_READING_GAP} apart in {} place(s), where nothing is interpolated",
            long.len()
        )
    } else if unknown > MAX_READING_GAP {
        "it has missing values, or does not reach both ends of the recording".to_owned()
    } else {
        return None;
    };
    Some(format!("{cause}: {unknown} of {} has no wind reading", recording.length()))
}
