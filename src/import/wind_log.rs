//! A wind table, judged against the recording and turned into the session's wind and head logs.

use std::path::Path;

use anyhow::{Result, ensure};

use super::timeline::Timeline;
use super::wind_table::{Clock, Row, WindTable};
use super::{ImportedWind, Request, Summary};
use crate::session::{Entry, Event, HeadReading, Session, SessionWriter};
use crate::units::{HostTime, Seconds, Span};
use crate::wind::{MAX_READING_GAP, Series, Wind};

/// So many rows at a time are held in a larger form than the table's own.
const PIECE_ROWS: usize = 1 << 14;

pub(super) struct WindLog {
    timeline: Timeline,
    table: WindTable,
    has_head: bool,
}

impl WindLog {
    /// None if the session has these very readings already.
    pub fn read(
        path: &Path,
        request: &Request,
        session: &Session,
        timeline: Timeline,
        summary: &mut Summary,
    ) -> Result<Option<Self>> {
        let start = request.start.or(timeline.start.map(|start| start.fixed_offset()));
        let text = crate::store::text::read_log(path)?;
        let table = WindTable::parse(text, &request.wind_options, start, timeline.length)?;
        let mut log = Self { has_head: table.rows.iter().any(|row| row.head().is_some()), timeline, table };
        if !session.wind.readings().is_empty() {
            ensure!(
                log.is_stored_as(session.wind.readings()),
                "the session already has a wind log, which is never replaced; leave --wind out, or import into a new folder"
            );
            return Ok(None);
        }
        let (mut remarks, covered) = (log.table.remarks.clone(), log.covered());
        remarks.extend(log.gap_remark(covered).filter(|_| !log.table.is_steps));
        let has_own_head = !session.head.readings().is_empty();
        if log.has_head && has_own_head {
            log.has_head = false;
            remarks.push("its head_deg is left out, since the session has its own head log".into());
        } else if !log.has_head && !has_own_head && session.has_head() {
            remarks
                .push("it has no head_deg, and the profile has a [head], so wind angles stay empty".into());
        }

        summary.warnings.extend(remarks.iter().map(|remark| format!("{}: {remark}", path.display())));
        summary.wind = Some(ImportedWind {
            read_from: log.table.read_from.clone(),
            readings: log.table.rows.iter().filter(|row| row.wind().is_some()).count(),
            covered_s: covered,
        });
        Ok(Some(log))
    }

    pub fn write(self, writer: &mut SessionWriter) -> Result<()> {
        for rows in self.table.rows.chunks(PIECE_ROWS) {
            for row in rows {
                let (time, wind) = self.reading(row);
                writer.wind(time, wind, None);
                if self.has_head {
                    writer.head(time, row.head().map(|angle| HeadReading { angle, measured: true }));
                }
            }
            writer.flush()?;
        }
        let event = Event::WindImported { counted_from: self.timeline.counted_from };
        writer.journal(&Entry { host_s: HostTime(0.0), event });
        Ok(())
    }

    fn recording(&self) -> Span<HostTime> {
        Span::new(Seconds(0.0), self.timeline.length).map(|time| self.timeline.host_time(time))
    }

    fn reading(&self, row: &Row) -> (HostTime, Option<Wind>) {
        let time = match self.table.clock {
            Clock::Recording => self.timeline.host_time(row.time),
            Clock::Utc => self.timeline.host_time(Seconds(0.0)) + row.time,
        };
        (time, row.wind())
    }

    /// For how much of the recording the wind is known.
    fn covered(&self) -> Seconds {
        let (rows, recording) = (&self.table.rows, self.recording());
        let piece = |first: usize| {
            let series =
                Series::new(rows[first..].iter().take(PIECE_ROWS + 1).map(|row| self.reading(row)).collect());
            Span::covered(series.intervals().filter_map(|interval| interval.0.intersect(recording)))
        };
        (0..rows.len()).step_by(PIECE_ROWS).map(piece).fold(Seconds(0.0), |sum, piece| sum + piece)
    }

    /// Whether the readings are the same, but for the log's rounding.
    fn is_stored_as(&self, stored: &[(HostTime, Option<Wind>)]) -> bool {
        let numbers = |(time, wind): (HostTime, Option<Wind>)| {
            let from = wind.and_then(|wind| wind.from).map(|from| from.degrees().to_radians());
            [Some(time.0), wind.map(|wind| wind.speed.0), from.map(f64::sin), from.map(f64::cos)]
        };
        let is_near =
            |(a, b): (Option<f64>, Option<f64>)| a.zip(b).map_or(a == b, |(a, b)| (a - b).abs() < 1e-3);
        let read = self.table.rows.iter().map(|row| self.reading(row));
        read.len() == stored.len()
            && read.flat_map(numbers).zip(stored.iter().copied().flat_map(numbers)).all(is_near)
    }

    fn gap_remark(&self, covered: Seconds) -> Option<String> {
        let recording = self.recording();
        let steps = self
            .table
            .rows
            .windows(2)
            .map(|pair| Span::new(self.reading(&pair[0]).0, self.reading(&pair[1]).0));
        let steps = steps.filter(|step| step.intersect(recording).is_some());
        let (long, all) =
            (steps.clone().filter(|step| step.length() > MAX_READING_GAP).count(), steps.count());
        let unknown = recording.length() - covered;
        let cause = if 2 * long > all {
            format!(
                "most readings are more than {MAX_READING_GAP} apart, and nothing is interpolated across such a gap"
            )
        } else if long > 0 {
            format!(
                "readings are more than {MAX_READING_GAP} apart in {long} place(s), where nothing is interpolated"
            )
        } else if unknown > MAX_READING_GAP {
            "it has missing values, or does not reach both ends of the recording".to_owned()
        } else {
            return None;
        };
        Some(format!("{cause}: {unknown} of {} has no wind reading", recording.length()))
    }
}
