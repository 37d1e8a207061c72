//! The injected faults, placed in host time.

use std::sync::OnceLock;

use crate::profile::{Fault, Mishap};
use crate::units::{HostTime, SampleRate, Seconds, Span};

/// When each fault strikes.
pub(super) struct Script {
    faults: Vec<Fault>,
    pub switched_on: HostTime,
    trip_start: OnceLock<HostTime>,
}

impl Script {
    pub fn new(faults: Vec<Fault>, switched_on: HostTime) -> Self {
        Self { faults, switched_on, trip_start: OnceLock::new() }
    }

    pub fn begin_trip(&self, now: HostTime) {
        self.trip_start.get_or_init(|| now);
    }

    /// How far `time` is into the trip or, before that has begun, into the preflight.
    pub fn elapsed(&self, time: HostTime) -> Seconds {
        time - *self.trip_start.get().unwrap_or(&self.switched_on)
    }

    /// The faults whose time is known by now, as they are for a device that runs at `rate`.
    pub fn placed(&self, rate: SampleRate) -> impl Iterator<Item = (&Fault, Span<HostTime>)> {
        self.faults.iter().filter_map(move |fault| {
            let start = match fault.at {
                Some(at) => *self.trip_start.get()? + at,
                None => self.switched_on,
            };
            Some((fault, Span::new(start, start + fault.length(rate).unwrap_or(Seconds(f64::INFINITY)))))
        })
    }

    /// When faults of one kind strike.
    pub fn spans(&self, kind: Mishap) -> impl Iterator<Item = Span<HostTime>> {
        self.placed(SampleRate::STANDARD).filter(move |(fault, _)| fault.kind == kind).map(|(_, span)| span)
    }

    pub fn is_active(&self, kind: Mishap, time: HostTime) -> bool {
        self.spans(kind).any(|span| span.contains(time))
    }

    /// How long after `time` a fault next begins or ends; infinite if none does.
    pub fn until_next_change(&self, time: HostTime, rate: SampleRate) -> Seconds {
        let edges = self.placed(rate).flat_map(|(_, span)| [span.start, span.end]);
        Seconds(edges.map(|edge| (edge - time).0).filter(|&wait| wait > 0.0).fold(f64::INFINITY, f64::min))
    }
}
