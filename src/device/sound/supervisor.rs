//! Keeps a stream running: a thread watches its callbacks, and opens it again when they stop.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::backend::{self, Stream};
use super::rings::{CaptureOutlet, PlaybackInlet};
use super::{
    Capture, CaptureReport, HARDWARE_STAMP_TOLERANCE, HardwareFormat, Playback, PlaybackReport, hardware,
};
use crate::device::HostClock;
use crate::profile::Card;
use crate::units::{Frames, HostTime, Seconds};

const WATCH_STEP: Duration = Duration::from_millis(250);
/// Counted in steps rather than by the clock, so that a process which was itself stopped for a
/// while does not blame the device.
const STALLED_AFTER_STEPS: u32 = 8;
/// A sound server may take seconds to begin.
const FIRST_CALLBACK_STEPS: u32 = 24;
/// A sound server estimates its latency, and corrects the estimate by tens of milliseconds.
const SERVER_STAMP_TOLERANCE: Seconds = Seconds(0.12);

enum Change<Ring> {
    Lost(String),
    Reopened(Ring),
}

struct Supervised<Ring> {
    id: String,
    ring: Ring,
    changes: Receiver<Change<Ring>>,
    /// Dropping this ends the thread, which nobody waits for: closing a dead device can hang.
    _wanted: Sender<()>,
}

impl<Ring: Send + 'static> Supervised<Ring> {
    fn start(open: impl Fn() -> Result<(Stream, Ring)> + Send + 'static) -> Result<Self> {
        let (stream, ring) = open()?;
        let id = stream.id.clone();
        let ((tell, changes), (wanted, still_wanted)) = (mpsc::channel(), mpsc::channel());
        let step =
            move || (still_wanted.recv_timeout(WATCH_STEP) == Err(RecvTimeoutError::Timeout)).then_some(());
        thread::Builder::new()
            .name("sound watch".into())
            .spawn(move || supervise(stream, open, &tell, step))?;
        Ok(Self { id, ring, changes, _wanted: wanted })
    }
}

/// Runs until `step`, which waits a little, returns `None`.
fn supervise<Ring>(
    mut stream: Stream,
    open: impl Fn() -> Result<(Stream, Ring)>,
    tell: &Sender<Change<Ring>>,
    step: impl Fn() -> Option<()>,
) -> Option<()> {
    loop {
        let reason = watch(&stream, &step)?;
        tell.send(Change::Lost(format!("it {reason}"))).ok()?;
        thread::spawn(move || drop(stream));
        stream = loop {
            step()?;
            step()?;
            if let Ok((stream, ring)) = open() {
                tell.send(Change::Reopened(ring)).ok()?;
                break stream;
            }
        };
    }
}

fn watch(stream: &Stream, step: impl Fn() -> Option<()>) -> Option<&'static str> {
    let (mut seen, mut patience) = (0, FIRST_CALLBACK_STEPS);
    while patience > 0 {
        step()?;
        if stream.pulse.gone.load(Relaxed) {
            return Some("was disconnected");
        }
        let callbacks = stream.pulse.callbacks.load(Relaxed);
        patience = if callbacks == seen { patience - 1 } else { STALLED_AFTER_STEPS };
        seen = callbacks;
    }
    Some("has stopped")
}

/// Starts capturing from a real card.
pub fn open_card(card: &Card, clock: HostClock) -> Result<Box<dyn Capture>> {
    let Card { device, rate_hz, channels, .. } = card.clone();
    Ok(Box::new(Supervised::start(move || backend::start_capture(&device, rate_hz, channels, &clock))?))
}

impl Capture for Supervised<CaptureOutlet> {
    fn next_report(&mut self, _: HostTime) -> Option<CaptureReport> {
        loop {
            if let Some(report) = self.ring.pop() {
                return Some(report);
            }
            match self.changes.try_recv().ok()? {
                Change::Lost(reason) => return Some(CaptureReport::Lost(reason)),
                Change::Reopened(ring) => self.ring = ring,
            }
        }
    }

    fn id(&self) -> &str {
        &self.id
    }

    fn stamp_tolerance(&self) -> Seconds {
        if hardware::is_direct(&self.id) { HARDWARE_STAMP_TOLERANCE } else { SERVER_STAMP_TOLERANCE }
    }

    fn hardware(&self) -> Option<HardwareFormat> {
        hardware::capture_format(&self.id)
    }
}

struct Speaker {
    stream: Supervised<PlaybackInlet>,
    written: Frames,
    before_this_ring: Frames,
}

/// Starts playing silence on a real device.
pub fn open_speaker(device: &str, channels: u16, clock: HostClock) -> Result<Box<dyn Playback>> {
    let device = device.to_owned();
    let stream = Supervised::start(move || backend::start_playback(&device, channels, &clock))?;
    Ok(Box::new(Speaker { stream, written: Frames(0), before_this_ring: Frames(0) }))
}

impl Playback for Speaker {
    fn room(&mut self, _: HostTime) -> usize {
        self.stream.ring.room()
    }

    fn write(&mut self, samples: &[f32]) {
        self.stream.ring.push(samples);
        self.written += Frames(samples.len() as u64);
    }

    fn written(&self) -> Frames {
        self.written
    }

    fn next_report(&mut self, _: HostTime) -> Option<PlaybackReport> {
        loop {
            if let Some(report) = self.stream.ring.pop(self.before_this_ring) {
                return Some(report);
            }
            match self.stream.changes.try_recv().ok()? {
                Change::Lost(reason) => return Some(PlaybackReport::Lost(reason)),
                Change::Reopened(ring) => (self.stream.ring, self.before_this_ring) = (ring, self.written),
            }
        }
    }
}
