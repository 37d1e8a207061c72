//! The event loop: it hands the devices' reports to the controller, and does what that asks.
//!
//! Nothing here waits for a device, the disk or a terminal, so none of them can hold up another.

use std::sync::Arc;

use anyhow::Result;
use chrono::TimeDelta;

use super::history::History;
use super::listener::Listener;
use super::meters::Meters;
use super::monitor::Delivery;
use super::operator::Link;
use super::rig::{Rig, TICK};
use super::storage::{Line, Storage};
use super::vetting::Vetted;
use crate::control::{Action, Alarm, Command, Controller, Event, Part, Phase, Power, Refusal, Setup};
use crate::device::host::{Backlog, Battery};
use crate::device::sound::{Block, Capture, CaptureReport, PlaybackReport};
use crate::profile::Profile;
use crate::session::{self, Entry, FaultKind, SessionWriter};
use crate::stimulus::Player;
use crate::units::{Frames, HostTime, Mic, Seconds};
use crate::wind::Coverage;
use crate::wording;

/// With what the driver holds, this is the most that a crash can lose.
const FLUSH_EVERY: Seconds = Seconds(0.9);
const BATTERY_EVERY: Seconds = Seconds(10.0);
/// Simulated time waits for a disk that is this far behind.
const DISK_BACKLOG: Seconds = Seconds(0.5);

/// What a trip starts from.
pub(super) struct Start {
    /// As in the session's header, with the zero bearing that is in force.
    pub profile: Profile,
    /// None for until the operator ends it.
    pub duration: Option<Seconds>,
    /// What the speaker plays, if the rig has one.
    pub player: Option<Player>,
    /// What earlier trips have covered.
    pub coverage: Coverage,
    /// Whether the operator has already paused the head.
    pub paused: bool,
    /// The failures of preflight that were overridden.
    pub forced: Vec<String>,
    /// What devices said during preflight, still holds, and will not be said again.
    pub standing: Vec<Event>,
    /// For each card, whether preflight found its audio sound.
    pub sound_cards: Vec<bool>,
}

/// Records into `session` until the trip ends. Returns how much audio has reached the disk, and
/// whether the session could be closed.
pub(super) fn run(
    start: Start,
    mut rig: Rig,
    session: SessionWriter,
    link: &mut Link,
) -> Result<(Seconds, Result<()>)> {
    let Start { profile, duration, player, coverage, paused, forced, mut standing, sound_cards } = start;
    let history = History::new(session.place().name());
    let (storage, listener) =
        (Storage::start(session, &profile.cards, rig.disk.clone())?, Listener::start(&profile)?);
    let now = rig.host.now();
    standing.extend(discard_earlier_reports(&mut rig, now));
    let vet = |((capture, card), is_sound): ((Box<dyn Capture>, _), bool)| -> Box<dyn Capture> {
        // What the operator has overruled once is not held against a card again.
        if is_sound { Box::new(Vetted::new(capture, &profile, card)) } else { capture }
    };
    rig.cards = rig.cards.into_iter().zip(&profile.cards).zip(sound_cards).map(vet).collect();
    (rig.on_trip_start)(now);
    let stamp_tolerances = rig.cards.iter().map(|card| card.stamp_tolerance()).collect();
    let setup = Setup { profile: profile.clone(), duration, stamp_tolerances, coverage };
    let mut running = Running {
        controller: Controller::new(setup, now, rig.host.utc()),
        meters: Meters::new(&profile, now),
        playing: false,
        played_earlier: Frames(0),
        battery: None,
        battery_due: now,
        flush_due: now,
        failure_told: false,
        delivery: Vec::new(),
        history,
        profile,
        rig,
        storage,
        listener,
        player,
    };
    running.handle(now, Event::Asleep(running.rig.host.asleep()));
    if paused {
        running.obey(now, Seconds(0.0), Command::Pause)?;
    }
    running.tick(now);
    if !forced.is_empty() {
        running.journal(Entry { host_s: now, event: session::Event::Forced { failures: forced } });
    }
    standing.into_iter().for_each(|event| running.handle(now, event));
    let outcome = running.run(link);
    link.close();
    let Running { rig, storage, .. } = running;
    drop(rig);
    let (saved, lines, closed) = storage.finish();
    link.confirm_saved(lines);
    outcome.map(|()| (saved, closed))
}

/// The journal's `device`, `prototype` and `mic`.
fn keys_of(part: Part) -> (Option<String>, Option<String>, Option<Mic>) {
    match part {
        Part::Rig {} => (None, None, None),
        Part::Card { card } => (Some(card), None, None),
        Part::Mic { prototype, mic } => (Some(mic.name_on(&prototype)), Some(prototype), Some(mic)),
    }
}

fn fault(host_s: HostTime, alarm: Alarm) -> Entry {
    let (kind, message) = (alarm.kind, wording::alarm(&alarm).to_string());
    let (device, prototype, mic) = keys_of(alarm.part);
    Entry { host_s, event: session::Event::Fault { kind, device, prototype, mic, message } }
}

fn recovery(host_s: HostTime, kind: FaultKind, part: Part) -> Entry {
    let (device, prototype, mic) = keys_of(part);
    Entry { host_s, event: session::Event::Recovered { kind, device, prototype, mic } }
}

/// Empties the sound devices of what they reported before the trip, and returns what of it holds.
fn discard_earlier_reports(rig: &mut Rig, now: HostTime) -> Vec<Event> {
    let mut standing = Vec::new();
    for (index, card) in rig.cards.iter_mut().enumerate() {
        if let Some(CaptureReport::Lost(reason)) = std::iter::from_fn(|| card.next_report(now)).last() {
            standing.push(Event::CardLost(index, reason));
        }
    }
    if let Some(PlaybackReport::Lost(reason)) =
        std::iter::from_fn(|| rig.speaker.as_mut()?.next_report(now)).last()
    {
        standing.push(Event::SpeakerLost(reason));
    }
    standing
}

struct Running {
    profile: Profile,
    rig: Rig,
    controller: Controller,
    storage: Storage,
    listener: Listener,
    meters: Meters,
    player: Option<Player>,
    playing: bool,
    /// What the speaker was given during preflight.
    played_earlier: Frames,
    battery: Option<Battery>,
    battery_due: HostTime,
    flush_due: HostTime,
    failure_told: bool,
    /// The audio of this pass, for those who listen.
    delivery: Delivery,
    history: History,
}

impl Running {
    fn run(&mut self, link: &mut Link) -> Result<()> {
        let mut last_pass = None;
        while self.controller.phase() != Phase::Ended {
            let backlog =
                Backlog { disk: self.storage.queued() > DISK_BACKLOG, listener: self.listener.is_busy() };
            self.rig.host.wait(TICK, backlog)?;
            let now = self.rig.host.now();
            while let Some(heard) = self.listener.next_answer() {
                self.handle(now, Event::Heard(heard));
            }
            // Simulated time stands still while it waits for a worker.
            if last_pass.replace(now) != Some(now) {
                link.take_orders(|command, age| self.obey(now, age, command));
                self.pass(now);
                link.confirm_saved(self.storage.synced_lines());
                link.play(std::mem::take(&mut self.delivery));
                link.view.send_modify(|view| {
                    view.follow(&self.controller, now);
                    view.battery = self.battery;
                    view.meters = self.meters.read(&self.profile, now, self.controller.alarms());
                    self.history.show(view);
                });
            }
        }
        self.storage.close();
        Ok(())
    }

    fn pass(&mut self, now: HostTime) {
        self.handle(now, Event::Asleep(self.rig.host.asleep()));
        if self.controller.phase() < Phase::Unwinding {
            self.follow_speaker(now);
            (0..self.rig.cards.len()).for_each(|card| self.drain_card(card, now));
            if let Some((since, mics)) = self.meters.take_rumble(&self.profile, now) {
                self.handle(now, Event::Rumble(since, mics));
            }
        }
        for (time, event) in self.rig.instrument_events(now) {
            self.handle(time, event);
        }
        self.watch_host(now);
        self.tick(now);
        if now >= self.flush_due {
            self.flush_due = now + FLUSH_EVERY;
            self.storage.flush();
        }
    }

    fn tick(&mut self, now: HostTime) {
        // The wall clock is read a little after `now`, and much later if the process was stopped.
        let (later, utc) = (self.rig.host.now(), self.rig.host.utc());
        self.handle(now, Event::Tick { utc: utc - delta(later - now) });
    }

    fn watch_host(&mut self, now: HostTime) {
        self.handle(
            now,
            Event::Disk { free_bytes: self.storage.free_bytes(), queued: self.storage.queued() },
        );
        if let Some(failure) = self.storage.failure().filter(|_| !self.failure_told).map(str::to_owned) {
            self.failure_told = true;
            self.handle(now, Event::WriteFailed(failure));
        }
        if now >= self.battery_due {
            (self.battery, self.battery_due) = (self.rig.host.battery().ok().flatten(), now + BATTERY_EVERY);
            if let Some(Battery { percent, discharging, .. }) = self.battery {
                self.handle(now, Event::Battery(Power { percent, discharging }));
            }
        }
    }

    fn drain_card(&mut self, card: usize, now: HostTime) {
        while let Some(report) = self.rig.cards[card].next_report(now) {
            match report {
                CaptureReport::Audio(block) => self.keep(card, Arc::new(block)),
                CaptureReport::Overrun => self.handle(now, Event::Overrun(card)),
                CaptureReport::Lost(reason) => self.handle(now, Event::CardLost(card, reason)),
            }
        }
    }

    fn keep(&mut self, card: usize, block: Arc<Block>) {
        let Block { captured, delivered, .. } = *block;
        let frames = block.frames(&self.profile.cards[card]);
        let utc = self.rig.host.utc() - delta(self.rig.host.now() - captured);
        self.meters.take_in(card, &block);
        self.delivery.push((card, block.clone()));
        if self.storage.audio(card, block.clone(), utc) {
            self.listener.recent[card].add(&self.profile.cards[card], block);
            self.handle(delivered, Event::Audio { card, frames, captured });
        } else {
            self.handle(delivered, Event::AudioDropped(card, frames));
        }
    }

    fn follow_speaker(&mut self, now: HostTime) {
        while let Some(report) = self.rig.speaker.as_mut().and_then(|speaker| speaker.next_report(now)) {
            match report {
                PlaybackReport::Played { frames, at } if self.playing && frames.end > self.played_earlier => {
                    let earlier = self.played_earlier.0;
                    self.handle(
                        at,
                        Event::Played(frames.map(|frame| Frames(frame.0.saturating_sub(earlier)))),
                    );
                }
                PlaybackReport::Played { .. } => {}
                PlaybackReport::Lost(reason) => self.handle(now, Event::SpeakerLost(reason)),
            }
        }
        let (true, Some(speaker), Some(player)) = (self.playing, &mut self.rig.speaker, &mut self.player)
        else {
            return;
        };
        let (mut samples, mut cues) = (vec![0.0; speaker.room(now)], Vec::new());
        let count = player.fill(&mut samples, |cue| cues.push(cue));
        speaker.write(&samples[..count]);
        cues.into_iter().for_each(|cue| self.handle(now, Event::Cued(cue)));
    }

    fn handle(&mut self, time: HostTime, event: Event) {
        let actions = self.controller.handle(time, event);
        self.carry_out(actions);
    }

    /// Returns how many log lines there are once it is done.
    fn obey(&mut self, now: HostTime, age: Seconds, command: Command) -> Result<u64, Refusal> {
        let actions = self.controller.obey(now, age, command)?;
        self.carry_out(actions);
        Ok(self.storage.lines())
    }

    fn journal(&mut self, entry: Entry) {
        self.history.take_in(&entry);
        self.storage.line(Line::Journal(entry));
    }

    fn carry_out(&mut self, actions: Vec<Action>) {
        for action in actions {
            let (now, head) = (self.rig.host.now(), self.rig.head.iter_mut());
            match action {
                Action::Log(entry) => self.journal(entry),
                Action::LogAlarm(since, alarm) => self.journal(fault(since, alarm)),
                Action::LogRecovery(time, kind, part) => self.journal(recovery(time, kind, part)),
                Action::LogWind(time, wind, status) => self.storage.line(Line::Wind(time, wind, status)),
                Action::LogHead(time, reading) => self.storage.line(Line::Head(time, reading)),
                Action::StartPlayback => {
                    self.playing = true;
                    self.played_earlier =
                        self.rig.speaker.as_ref().map_or(Frames(0), |speaker| speaker.written());
                }
                Action::ClosePlayback => self.player.iter_mut().for_each(Player::close),
                Action::Listen(number, played) => self.listener.search(number, played),
                Action::TurnTo(angle) => head.for_each(|head| head.turn_to(now, angle)),
                Action::StopHead => head.for_each(|head| head.stop(now)),
                Action::ConfirmHead => head.for_each(|head| head.confirm(now)),
            }
        }
    }
}

fn delta(time: Seconds) -> TimeDelta {
    TimeDelta::microseconds((time.0 * 1e6) as i64)
}
