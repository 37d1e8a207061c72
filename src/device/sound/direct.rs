//! Reads a card whose own driver is within reach, on a thread that does nothing else.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result};

use super::rings::{CaptureOutlet, capture_ring};
use super::stream::{Facts, Pulse, Stream};
use crate::device::HostClock;
use crate::device::platform::{CardReading, DirectCard};
use crate::profile::Card;

pub(super) fn start(
    mut direct: DirectCard,
    id: String,
    card: &Card,
    clock: HostClock,
) -> Result<(Stream, CaptureOutlet)> {
    let facts = Facts { id, hardware: Some(direct.format), slack: direct.slack };
    let (mut inlet, outlet) = capture_ring(card, direct.format.channels, direct.format.float);
    let (running, pulse) = (Arc::new(()), Arc::new(Pulse::default()));
    let (wanted, own) = (Arc::downgrade(&running), pulse.clone());
    let capture = move || {
        while wanted.strong_count() > 0 {
            match direct.read(&*clock) {
                CardReading::Audio(samples, captured) => {
                    inlet.push(samples, captured, clock(), own.overrun.swap(false, Relaxed));
                    own.callbacks.fetch_add(1, Relaxed);
                }
                CardReading::NothingYet => {}
                CardReading::Overrun => own.overrun.store(true, Relaxed),
                CardReading::Gone => return own.gone.store(true, Relaxed),
            }
        }
    };
    std::thread::Builder::new().name("capture".into()).spawn(capture).context("cannot start capturing")?;
    Ok((Stream { _running: Box::new(running), facts, pulse }, outlet))
}
