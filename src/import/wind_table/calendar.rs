//! How a column of dates and times is to be read. Whether 05/06 is in May or June is settled for the whole
//! column: by which reading fits every row, and then by which meets the recording. So is an unstated zone.

use anyhow::{Result, bail, ensure};
use chrono::{DateTime, FixedOffset, TimeDelta, Utc};

use super::date::{Order, Stamp, Stamps};
use super::{Extent, Zone};
use crate::units::Seconds;

/// One way of reading a column's stamps, from the first on.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    order: Order,
    pub zone: Zone,
    start: DateTime<Utc>,
    previous: DateTime<Utc>,
}

impl Reading {
    /// The time since the recording began.
    pub fn next(&mut self, stamp: &Stamp) -> Option<Seconds> {
        let zone = stamp.offset.map_or(self.zone, Zone::Fixed);
        self.previous = zone.moment(stamp.local(self.order)?, self.previous)?;
        Some(Seconds((self.previous - self.start).as_seconds_f64()))
    }
}

struct Candidate {
    reading: Reading,
    extent: Extent,
    /// The sum of the numbers of the lines within the recording, which tells which those are.
    lines_during: u64,
}

/// The readings that fit the stamps so far.
pub(super) struct Survey {
    candidates: Vec<Candidate>,
    stamps: Stamps,
    start: DateTime<Utc>,
    length: Seconds,
    /// Whether any stamp named no zone of its own.
    pub needs_zone: bool,
}

impl Survey {
    /// Without a `zone`, the clock kept UTC or the zone in which the `start` was written.
    pub fn new(start: DateTime<FixedOffset>, length: Seconds, zone: Option<Zone>) -> Self {
        let mut zones = zone.map_or(vec![Zone::utc(), Zone::Fixed(*start.offset())], |zone| vec![zone]);
        zones.dedup();
        let start = start.to_utc();
        let candidate = |zone, order| Candidate {
            reading: Reading { order, zone, start, previous: start },
            extent: Extent::default(),
            lines_during: 0,
        };
        let candidates =
            zones.into_iter().flat_map(|zone| Order::ALL.map(|order| candidate(zone, order))).collect();
        Self { candidates, stamps: Stamps::default(), start, length, needs_zone: false }
    }

    /// False if the stamp cannot be read like those before it.
    pub fn note(&mut self, line: u64, text: &str) -> bool {
        let Some(stamp) = self.stamps.read(text) else { return false };
        self.needs_zone |= stamp.offset.is_none();
        self.candidates.retain_mut(|candidate| {
            let Some(time) = candidate.reading.next(&stamp) else { return false };
            candidate.extent.include(time);
            candidate.lines_during += if (0.0..=self.length.0).contains(&time.0) { line } else { 0 };
            true
        });
        !self.candidates.is_empty()
    }

    pub fn conclude(&self) -> Result<Reading> {
        let mut meeting = self.candidates.iter().filter(|candidate| candidate.lines_during > 0);
        let Some(chosen) = meeting.next() else { bail!(self.missed()) };
        // Readings that differ only on other days, outside the recording, give the same session.
        for rival in meeting.filter(|rival| rival.lines_during != chosen.lines_during) {
            ensure!(
                rival.reading.order != chosen.reading.order,
                "its times name no zone, and could be in {} or in {}; say which with --wind-zone",
                chosen.reading.zone,
                rival.reading.zone
            );
            ensure!(
                rival.reading.zone != chosen.reading.zone,
                "its dates could be day first or month first; write them like 2024-05-17"
            );
        }
        Ok(Reading { previous: self.start, ..chosen.reading })
    }

    fn missed(&self) -> String {
        let spans = self.candidates.iter().filter_map(|candidate| candidate.extent.0);
        let Some(nearest) = spans.min_by_key(|span| span.start.0.abs() as u64) else {
            return "it has no rows of readings".to_owned();
        };
        let utc = |time: Seconds| self.start + TimeDelta::milliseconds((time.0 * 1e3).round() as i64);
        format!(
            "it runs from {} to {} and has no reading during the recording, which began at {} and lasts {}; check \
             --start{}",
            utc(nearest.start),
            utc(nearest.end),
            self.start,
            self.length,
            if self.needs_zone {
                ", and if the logger kept local time, give --wind-zone, such as +02:00"
            } else {
                ""
            }
        )
    }
}
