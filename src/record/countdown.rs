//! The delay between preflight and the trip, in which the operator walks away. Nothing is
//! recorded or played and the head is still, but the meters and the wind are shown.

use std::mem::discriminant;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::event_loop::Start;
use super::meters::Meters;
use super::operator::Link;
use super::rig::{Rig, TICK};
use crate::control::motion::MotionState;
use crate::control::{Command, Event, Phase, Refusal};
use crate::device::host::Backlog;
use crate::device::sound::CaptureReport;
use crate::units::{HeadAngle, HostTime, Seconds};
use crate::wind::{MAX_READING_GAP, Wind};

/// Lets `delay` pass, and keeps `start` up to date. Fails if the operator calls the trip off.
pub(super) fn run(delay: Seconds, start: &mut Start, rig: &mut Rig, link: &mut Link) -> Result<()> {
    let mut now = rig.host.now();
    let (due, mut meters) = (now + delay, Meters::new(&start.profile, now));
    let mut readings = Readings::default();
    while now < due {
        rig.host.wait(TICK, Backlog::default())?;
        now = rig.host.now();
        let mut is_wanted = true;
        link.take_orders(|command, age| {
            command.check(age)?;
            match command {
                Command::End | Command::Interrupt => is_wanted = false,
                Command::Pause | Command::Stop => start.paused = true,
                Command::Resume => start.paused = false,
                Command::Acknowledge { .. } => {}
                _ => return Err(Refusal::NotBegun),
            }
            Ok(0)
        });
        ensure!(is_wanted, "the trip was called off before it began, and nothing was recorded");

        let mut delivery = Vec::new();
        for (index, card) in rig.cards.iter_mut().enumerate() {
            while let Some(report) = card.next_report(now) {
                start.standing.retain(|old| !matches!(old, Event::CardLost(card, _) if *card == index));
                match report {
                    CaptureReport::Audio(block) => {
                        meters.take_in(index, &block);
                        delivery.push((index, Arc::new(block)));
                    }
                    CaptureReport::Lost(reason) => start.standing.push(Event::CardLost(index, reason)),
                    CaptureReport::Overrun => {}
                }
            }
        }
        link.play(delivery);
        // Nothing judges the rumble yet, and it must not pile up.
        meters.take_rumble(&start.profile, now);
        for (time, event) in rig.instrument_events(now) {
            readings.take_in(time, event, &mut start.standing);
        }
        link.view.send_modify(|view| {
            (view.now, view.phase, view.starts_in_s) = (now, Phase::Waiting, Some(due - now));
            view.meters = meters.read(&start.profile, now, &[]);
            let wind = fresh(readings.wind, now);
            view.wind_speed_mps = wind.map(|wind| wind.speed);
            view.wind_from_deg = wind.and_then(|wind| wind.from);
            (view.head_deg, view.head_paused) = (fresh(readings.head, now), start.paused);
            view.motion = match view.head_deg {
                _ if !view.has_head => MotionState::NoHead,
                angle if start.paused => MotionState::Paused(angle),
                Some(angle) => MotionState::Holding { angle, left: None },
                None => MotionState::Waiting,
            };
        });
    }
    Ok(())
}

#[derive(Default)]
struct Readings {
    wind: Option<(HostTime, Wind)>,
    head: Option<(HostTime, HeadAngle)>,
}

impl Readings {
    /// A device tells of its trouble only once, so that is kept in `standing` until the device works again.
    fn take_in(&mut self, time: HostTime, event: Event, standing: &mut Vec<Event>) {
        match event {
            Event::Wind(wind, _) => {
                self.wind = wind.map(|wind| (time, wind));
                standing.retain(|old| wind.is_none() || !matches!(old, Event::AnemometerTrouble(_)));
            }
            Event::HeadAt(reading) => {
                self.head = Some((time, reading.angle));
                standing.retain(|old| !matches!(old, Event::HeadTrouble(_)));
            }
            Event::Fix(_) => standing.retain(|old| !matches!(old, Event::GnssTrouble(_))),
            news => {
                standing.retain(|old| discriminant(old) != discriminant(&news));
                standing.push(news);
            }
        }
    }
}

fn fresh<T>(reading: Option<(HostTime, T)>, now: HostTime) -> Option<T> {
    reading.filter(|(time, _)| now - *time <= MAX_READING_GAP).map(|(_, value)| value)
}
