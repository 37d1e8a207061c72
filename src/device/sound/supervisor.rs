//! Keeps a stream running: a thread watches its callbacks, and opens it again when they stop.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use anyhow::Context;

use super::rings::{CaptureOutlet, PlaybackInlet};
use super::stream::{Facts, OpenError, Stream};
use super::{
    Capture, CaptureReport, DRIVER_BUFFER, HARDWARE_STAMP_TOLERANCE, HardwareFormat, Playback,
    PlaybackReport, backend, direct,
};
use crate::device::platform::DirectCard;
use crate::device::{HostClock, SoundTrouble};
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
    Lost(SoundTrouble),
    Reopened(Ring),
}

struct Supervised<Ring> {
    /// As it was first opened.
    facts: Facts,
    ring: Ring,
    changes: Receiver<Change<Ring>>,
    /// Dropping this ends the thread, which nobody waits for: closing a dead device can hang.
    _wanted: Sender<()>,
}

impl<Ring: Send + 'static> Supervised<Ring> {
    fn start(
        mut open: impl FnMut() -> Result<(Stream, Ring), OpenError> + Send + 'static,
    ) -> Result<Self, OpenError> {
        let (stream, ring) = open()?;
        let facts = stream.facts.clone();
        let ((tell, changes), (wanted, still_wanted)) = (mpsc::channel(), mpsc::channel());
        let step =
            move || (still_wanted.recv_timeout(WATCH_STEP) == Err(RecvTimeoutError::Timeout)).then_some(());
        thread::Builder::new()
            .name("sound watch".into())
            .spawn(move || supervise(stream, open, &tell, step))
            .context("cannot watch the stream")?;
        Ok(Self { facts, ring, changes, _wanted: wanted })
    }
}

/// Runs until `step`, which waits a little, returns `None`.
fn supervise<Ring>(
    mut stream: Stream,
    mut open: impl FnMut() -> Result<(Stream, Ring), OpenError>,
    tell: &Sender<Change<Ring>>,
    step: impl Fn() -> Option<()>,
) -> Option<()> {
    loop {
        let reason = watch(&stream, &step)?;
        tell.send(Change::Lost(reason)).ok()?;
        thread::spawn(move || drop(stream));
        let mut unfitness = None;
        stream = loop {
            step()?;
            step()?;
            match open() {
                Ok((stream, ring)) => {
                    tell.send(Change::Reopened(ring)).ok()?;
                    break stream;
                }
                Err(OpenError::Unfit(trouble)) if unfitness.as_ref() != Some(&trouble) => {
                    tell.send(Change::Lost(unfitness.insert(trouble).clone())).ok()?;
                }
                Err(_) => {}
            }
        };
    }
}

fn watch(stream: &Stream, step: impl Fn() -> Option<()>) -> Option<SoundTrouble> {
    let (mut seen, mut patience) = (0, FIRST_CALLBACK_STEPS);
    while patience > 0 {
        step()?;
        if stream.pulse.gone.load(Relaxed) {
            return Some(SoundTrouble::Disconnected);
        }
        let callbacks = stream.pulse.callbacks.load(Relaxed);
        patience = if callbacks == seen { patience - 1 } else { STALLED_AFTER_STEPS };
        seen = callbacks;
    }
    Some(SoundTrouble::Stopped)
}

/// Starts capturing from a real card. It is only ever reopened in the format that it has now.
pub fn open_card(card: &Card, clock: HostClock) -> Result<Box<dyn Capture>, OpenError> {
    let (card, mut first) = (card.clone(), None::<Option<HardwareFormat>>);
    let open = move || {
        let (id, device) = backend::find(&card.device, |device| device.input)?;
        let direct = DirectCard::open(&id, card.rate_hz, card.channels, DRIVER_BUFFER, first.flatten())
            .map_err(|error| OpenError::of(error, &id))?;
        let format = direct.as_ref().map(|direct| direct.format);
        // While a card is away, a part of its name may fit a sound server's device, and the reverse.
        if *first.get_or_insert(format) != format {
            return Err(anyhow::anyhow!("{id} is another device").into());
        }
        match direct {
            Some(direct) => Ok(direct::start(direct, id, &card, clock.clone())?),
            None => backend::start_capture(id, &device, &card, &clock),
        }
    };
    Ok(Box::new(Supervised::start(open)?))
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
        &self.facts.id
    }

    fn stamp_tolerance(&self) -> Seconds {
        if self.facts.hardware.is_some() { HARDWARE_STAMP_TOLERANCE } else { SERVER_STAMP_TOLERANCE }
    }

    fn hardware(&self) -> Option<HardwareFormat> {
        self.facts.hardware
    }

    fn slack(&self) -> Option<Seconds> {
        Some(self.facts.slack)
    }
}

struct Speaker {
    stream: Supervised<PlaybackInlet>,
    written: Frames,
    before_this_ring: Frames,
}

/// Starts playing silence on a real device.
pub fn open_speaker(device: &str, channels: u16, clock: HostClock) -> Result<Box<dyn Playback>, OpenError> {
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
