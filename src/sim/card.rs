//! A sound card with a clock of its own, timestamps that jitter, and losses.

use std::rc::Rc;

use super::World;
use super::microphones::Microphones;
use super::weather::{noise, scramble};
use crate::device::SoundTrouble;
use crate::device::sound::{
    Block, Capture, CaptureReport, HARDWARE_STAMP_TOLERANCE, HardwareFormat, as_float, pack,
};
use crate::profile::{Card, Fault, Mishap};
use crate::units::{HostTime, Seconds, Span};

const BLOCKS_PER_SECOND: u32 = 10;
const STAMP_JITTER_S: f64 = 40e-6;
/// As long as the real driver takes to call a silent stream stopped.
const WATCHDOG: Seconds = Seconds(2.0);

pub(super) struct SimulatedCard {
    world: Rc<World>,
    card: Card,
    microphones: Microphones,
    stream: u64,
    /// When the next frame is captured.
    time: HostTime,
    blocks: u64,
    drops_done_to: HostTime,
    loss_told: bool,
}

impl SimulatedCard {
    pub fn new(world: Rc<World>, card: &Card) -> Self {
        let index = world.profile.cards.iter().take_while(|other| other.name != card.name).count() as u64;
        let stream = scramble(scramble(world.seed) ^ (index + 100));
        // Cards do not start together, nor on a whole frame of each other.
        let time = world.script.switched_on + Seconds(0.013_712 * (index % 7) as f64);
        Self {
            microphones: Microphones::new(&world, card, stream),
            card: card.clone(),
            world,
            stream,
            time,
            blocks: 0,
            drops_done_to: time,
            loss_told: false,
        }
    }

    fn period(&self) -> Seconds {
        let clock = self.world.settings.cards.iter().find(|clock| clock.name == self.card.name);
        let ppm = clock.map(|clock| clock.ppm_at(self.world.script.elapsed(self.time))).unwrap_or_default();
        Seconds(1.0 / (self.card.rate_hz.hz() * ppm.ratio()))
    }

    fn lose(&mut self, frames: f64) {
        self.time = self.time + Seconds(frames * self.period().0);
    }

    /// Loses exactly the frames of each drop and overrun that is due. True if the host is told.
    fn drop_frames(&mut self, faults: &[(&Fault, Span<HostTime>)]) -> bool {
        let (done_to, time, mut told) = (self.drops_done_to, self.time, false);
        for (fault, span) in faults.iter().filter(|(_, span)| done_to < span.start && span.start <= time) {
            if matches!(fault.kind, Mishap::Drop | Mishap::Overrun) {
                self.lose(self.card.rate_hz.frames(span.length()).0 as f64);
                told |= fault.kind == Mishap::Overrun;
            }
        }
        self.drops_done_to = time;
        told
    }

    fn sit_out(&mut self, kind: Mishap, outage: Span<HostTime>, now: HostTime) -> Option<CaptureReport> {
        let (noticed, reason) = match kind {
            Mishap::CardStalled => {
                (HostTime((outage.start + WATCHDOG).0.min(outage.end.0)), SoundTrouble::Stopped)
            }
            _ => (outage.start, SoundTrouble::Disconnected),
        };
        if kind != Mishap::Suspend && noticed <= now && !std::mem::replace(&mut self.loss_told, true) {
            return Some(CaptureReport::Lost(reason));
        }
        if now < outage.end {
            return None;
        }
        self.lose(((outage.end - self.time).0 / self.period().0).floor() + 1.0);
        self.loss_told = false;
        if kind == Mishap::Suspend { Some(CaptureReport::Overrun) } else { self.next_report(now) }
    }

    fn capture(&mut self, now: HostTime, faults: &[&Fault]) -> Option<Block> {
        let (period, rate) = (self.period(), self.card.rate_hz);
        let unchanged = (self.world.script.until_next_change(self.time, rate).0 / period.0).ceil() as usize;
        let frames = unchanged.clamp(1, (rate.0 / BLOCKS_PER_SECOND) as usize);
        let end = self.time + Seconds(frames as f64 * period.0);
        if end > now {
            return None;
        }
        self.world.speaker.borrow_mut().advance(now);
        let mut samples = self.microphones.hear(&self.world, self.time, period, frames, faults);
        if faults.iter().any(|fault| fault.kind == Mishap::CopiedChannels) {
            samples.chunks_mut(self.card.channels.into()).for_each(|frame| frame.fill(frame[0]));
        }
        let mut bytes = Vec::new();
        if self.card.float {
            bytes.extend(samples.iter().flat_map(|&sample| as_float(sample)));
        } else {
            pack(&samples, &mut bytes);
        }
        self.blocks += 1;
        let captured = self.time + Seconds(STAMP_JITTER_S * noise(self.stream, self.blocks));
        self.time = end;
        Some(Block { captured, delivered: end, bytes })
    }
}

impl Capture for SimulatedCard {
    fn next_report(&mut self, now: HostTime) -> Option<CaptureReport> {
        let script = self.world.script.clone();
        let mut faults: Vec<_> = script.placed(self.card.rate_hz).collect();
        faults.retain(|(fault, _)| fault.card.as_ref().is_none_or(|card| *card == self.card.name));
        if self.drop_frames(&faults) {
            return Some(CaptureReport::Overrun);
        }
        faults.retain(|(_, span)| span.contains(self.time));
        let is_outage = |kind| matches!(kind, Mishap::CardUnplugged | Mishap::CardStalled | Mishap::Suspend);
        match faults.iter().find(|(fault, _)| is_outage(fault.kind)) {
            Some((fault, outage)) => self.sit_out(fault.kind, *outage, now),
            None => self
                .capture(now, &faults.iter().map(|placed| placed.0).collect::<Vec<_>>())
                .map(CaptureReport::Audio),
        }
    }

    fn id(&self) -> &str {
        &self.card.device
    }

    fn stamp_tolerance(&self) -> Seconds {
        HARDWARE_STAMP_TOLERANCE
    }

    fn hardware(&self) -> Option<HardwareFormat> {
        Some(HardwareFormat {
            rate: self.card.rate_hz,
            channels: self.card.channels,
            bits: 24,
            float: self.card.float,
        })
    }

    fn slack(&self) -> Option<Seconds> {
        None
    }
}
