//! The simulated anemometer and head.

use std::rc::Rc;

use super::weather::noise;
use super::{Script, World};
use crate::device::Trouble;
use crate::device::anemometer::{Anemometer, AnemometerReport};
use crate::device::head::{Head, HeadReport};
use crate::profile::{Mishap, Profile};
use crate::units::{HeadAngle, HostTime, Seconds, Speed};
use crate::wind::Wind;

const HEAD_READINGS_PER_S: f64 = 4.0;
const SPEED_ERROR_MPS: f64 = 0.02;

/// The times at which an instrument is read, and whether its present trouble has been told.
struct Cadence {
    next: HostTime,
    period: Seconds,
    trouble_told: bool,
}

impl Cadence {
    fn new(script: &Script, rate_hz: f64) -> Self {
        Self { next: script.switched_on, period: Seconds(1.0 / rate_hz), trouble_told: false }
    }

    fn due(&mut self, script: &Script, now: HostTime) -> Option<HostTime> {
        if let Some(sleep) = script.spans(Mishap::Suspend).find(|sleep| sleep.contains(self.next)) {
            self.next = sleep.end;
        }
        let time = self.next;
        (time <= now).then(|| {
            self.next = time + self.period;
            time
        })
    }

    /// True when `in_trouble` has just become so.
    fn is_news(&mut self, in_trouble: bool) -> bool {
        !std::mem::replace(&mut self.trouble_told, in_trouble) && in_trouble
    }
}

pub(super) struct SimulatedAnemometer {
    world: Rc<World>,
    cadence: Cadence,
}

impl SimulatedAnemometer {
    pub fn new(world: Rc<World>, rate_hz: f64) -> Self {
        Self { cadence: Cadence::new(&world.script, rate_hz), world }
    }
}

impl Anemometer for SimulatedAnemometer {
    fn next_report(&mut self, now: HostTime) -> Option<(HostTime, AnemometerReport)> {
        let World { script, weather, seed, .. } = &*self.world;
        loop {
            let time = self.cadence.due(script, now)?;
            let is = |kind| script.is_active(kind, time);
            if self.cadence.is_news(is(Mishap::AnemometerUnplugged)) {
                return Some((time, AnemometerReport::Trouble(Trouble::SimulatedOutage)));
            }
            if !is(Mishap::AnemometerUnplugged) && !is(Mishap::AnemometerSilent) {
                let (speed, from) = weather.at(script.elapsed(time));
                let speed = Speed((speed.0 + SPEED_ERROR_MPS * noise(*seed, time.0.to_bits())).max(0.0));
                let wind = (!is(Mishap::AnemometerGarbled)).then_some(Wind { speed, from: Some(from) });
                return Some((time, AnemometerReport::Reading { wind, status: None }));
            }
        }
    }
}

/// The head's mechanics.
pub(super) struct Turntable {
    pub angle: HeadAngle,
    target: HeadAngle,
    deg_per_s: f64,
    time: HostTime,
}

impl Turntable {
    pub fn new(profile: &Profile, deg_per_s: f64, now: HostTime) -> Self {
        let angle = profile.head.as_ref().map(|head| head.home()).unwrap_or_default();
        Self { angle, target: angle, deg_per_s, time: now }
    }

    fn advance(&mut self, script: &Script, now: HostTime) {
        if now > self.time && !script.is_active(Mishap::HeadStalled, now) {
            let reach = self.deg_per_s * (now - self.time).0;
            self.angle.0 += (self.target.0 - self.angle.0).clamp(-reach, reach);
        }
        self.time = HostTime(self.time.0.max(now.0));
    }
}

pub(super) struct SimulatedHead {
    world: Rc<World>,
    cadence: Cadence,
}

impl SimulatedHead {
    pub fn new(world: Rc<World>) -> Self {
        Self { cadence: Cadence::new(&world.script, HEAD_READINGS_PER_S), world }
    }

    fn aim(&self, now: HostTime, target: Option<HeadAngle>) {
        let mut turntable = self.world.turntable.borrow_mut();
        turntable.advance(&self.world.script, now);
        if !self.world.script.is_active(Mishap::HeadUnreachable, now) {
            turntable.target = target.unwrap_or(turntable.angle);
        }
    }
}

impl Head for SimulatedHead {
    fn turn_to(&mut self, now: HostTime, target: HeadAngle) {
        self.aim(now, Some(target));
    }

    fn stop(&mut self, now: HostTime) {
        self.aim(now, None);
    }

    fn next_report(&mut self, now: HostTime) -> Option<(HostTime, HeadReport)> {
        let World { script, turntable, .. } = &*self.world;
        loop {
            let time = self.cadence.due(script, now)?;
            turntable.borrow_mut().advance(script, time);
            let unreachable = script.is_active(Mishap::HeadUnreachable, time);
            if self.cadence.is_news(unreachable) {
                return Some((time, HeadReport::Trouble(Trouble::SimulatedOutage)));
            }
            if !unreachable {
                return Some((time, HeadReport::Angle { angle: turntable.borrow().angle, measured: true }));
            }
        }
    }
}
