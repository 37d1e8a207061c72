//! Sees each move through by the angle that is read back, and stops a head that misbehaves.

mod account;

use account::Account;

use super::MotionAction;
use super::reach::apart_deg;
use crate::control::Symptom;
use crate::device::Trouble;
use crate::profile::{self, CableLimits};
use crate::session::{FaultKind, Reason};
use crate::units::{HeadAngle, HostTime, Seconds};
use crate::wind::MAX_READING_GAP;

/// Less than this towards the target is encoder jitter.
const HEADWAY_DEG: f64 = 0.2;
/// A head that loses this much ground, beyond its tolerance, is going the wrong way. Less may be an
/// overshoot.
const STRAY_DEG: f64 = 4.0;
/// How long a head that is sent elsewhere in mid-move may carry on as it was going.
const BRAKING: Seconds = Seconds(2.0);
/// The waits before a stalled head is tried again. They grow and then end, since each try may be
/// pulling at a snagged cable.
const RETRY_WAITS: [Seconds; 4] = [Seconds(10.0), Seconds(30.0), Seconds(90.0), Seconds(270.0)];
/// The rate assumed until a move has been timed.
const USUAL_DEG_PER_S: f64 = 10.0;
/// Shorter moves are mostly start and stop, and say little about the rate.
const TIMED_MOVE_DEG: f64 = 10.0;
/// A driver's complaint explains a fault that follows within this time.
const TROUBLE_LIFE: Seconds = Seconds(120.0);

/// A move under way.
#[derive(Clone, Copy, Debug)]
pub struct Travel {
    pub target: HeadAngle,
    began: HostTime,
    distance_deg: f64,
    /// The least distance from the target so far, and when it was reached.
    nearest_deg: f64,
    headway_at: HostTime,
    /// When it last came within the tolerance, or made headway there.
    arrived_at: HostTime,
    /// The ground that it has lost and not made up.
    strayed_deg: f64,
    /// From when lost ground counts.
    braked_at: HostTime,
}

#[derive(Clone, Copy, Debug)]
pub enum Phase {
    /// Not sent anywhere, or stopped on the way.
    Idle,
    Turning(Travel),
    Settling(Travel),
    Holding {
        angle: HeadAngle,
        since: HostTime,
    },
    Stalled {
        retry_at: Option<HostTime>,
    },
    /// It reports no angle. A move that was under way is judged when it does again.
    Lost(Option<Travel>),
}

#[derive(Debug)]
pub struct Supervisor {
    limits: Option<CableLimits>,
    tolerance_deg: f64,
    stall_after: Seconds,
    settle: Seconds,
    /// A person turns it, who may take any time and reports nothing meanwhile.
    by_hand: bool,
    goes_straight: bool,
    phase: Phase,
    /// Where it was last sent.
    target: Option<HeadAngle>,
    angle: Option<HeadAngle>,
    /// The time of the last reading, or else of the first tick.
    heard_at: Option<HostTime>,
    /// Where and when the readings last showed movement.
    moved: Option<(HeadAngle, HostTime)>,
    /// When a move that was broken off can no longer be making noise.
    quiet_at: Option<HostTime>,
    failed_tries: usize,
    turning_deg_per_s: f64,
    trouble: Option<(HostTime, Trouble)>,
    account: Account,
}

impl Supervisor {
    pub fn new(head: &profile::Head, settle: Seconds) -> Self {
        Self {
            limits: head.limits(),
            tolerance_deg: head.tolerance_deg(),
            stall_after: head.stall_after().into(),
            settle,
            by_hand: head.is_manual(),
            goes_straight: head.goes_straight(),
            phase: Phase::Idle,
            target: None,
            angle: None,
            heard_at: None,
            moved: None,
            quiet_at: None,
            failed_tries: 0,
            turning_deg_per_s: USUAL_DEG_PER_S,
            trouble: None,
            account: Account::default(),
        }
    }

    pub fn take_actions(&mut self) -> Vec<MotionAction> {
        self.account.take_actions()
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn angle(&self) -> Option<HeadAngle> {
        self.angle
    }

    pub fn turning_deg_per_s(&self) -> f64 {
        self.turning_deg_per_s
    }

    /// The angle, if it can be trusted and nothing is shaking.
    pub fn settled_angle(&self, now: HostTime) -> Option<HeadAngle> {
        let still = self.moved.is_some_and(|(_, time)| now - time >= self.settle);
        self.angle.filter(|_| still && !self.account.excludes_anything())
    }

    /// How long it has rested at its target.
    pub fn held_for(&self, now: HostTime) -> Option<Seconds> {
        let Phase::Holding { since, .. } = self.phase else { return None };
        Some(now - since)
    }

    /// The angle, if the plan may choose a move from it.
    pub fn ready_at(&self) -> Option<HeadAngle> {
        match self.phase {
            Phase::Idle if self.by_hand => Some(self.angle.unwrap_or_default()),
            Phase::Idle | Phase::Holding { .. } => self.angle,
            _ => None,
        }
    }

    /// The target of a move that was broken off, once it may be tried again.
    pub fn unfinished_move(&self, now: HostTime) -> Option<HeadAngle> {
        self.target.filter(|_| match self.phase {
            Phase::Idle => true,
            Phase::Stalled { retry_at } => retry_at.is_some_and(|time| time <= now),
            _ => false,
        })
    }

    pub fn turn_to(&mut self, now: HostTime, target: HeadAngle) {
        let distance_deg = (target.0 - self.angle.unwrap_or_default().0).abs();
        let is_moving = matches!(self.phase, Phase::Turning(_)) || self.quiet_at.is_some();
        self.phase = Phase::Turning(Travel {
            target,
            began: now,
            distance_deg,
            nearest_deg: distance_deg,
            headway_at: now,
            arrived_at: now,
            strayed_deg: 0.0,
            braked_at: if is_moving { now + BRAKING } else { now },
        });
        self.target = Some(target);
        self.quiet_at = None;
        self.account.turn_to(now, target);
    }

    pub fn stop(&mut self, now: HostTime) {
        self.account.stop_head();
        if let Phase::Turning(_) | Phase::Settling(_) = self.phase {
            self.phase = Phase::Idle;
            self.quiet_at = Some(now + self.settle);
            self.angle = self.angle.filter(|_| !self.by_hand);
        }
    }

    /// The operator has seen to the head, so a stalled one is tried at once.
    pub fn resume(&mut self, now: HostTime) {
        self.failed_tries = 0;
        if let Phase::Stalled { .. } = self.phase {
            self.phase =
                if self.target.is_some() { Phase::Stalled { retry_at: Some(now) } } else { Phase::Idle };
        }
    }

    /// Sends a sound head to `home`, and leaves any other at rest.
    pub fn finish(&mut self, now: HostTime, home: Option<HeadAngle>) {
        let turning = matches!(self.phase, Phase::Turning(_));
        let sound = !self.account.has_fault(FaultKind::HeadStalled);
        let is_away = |home: &HeadAngle| {
            self.angle.is_some_and(|angle| turning || (angle.0 - home.0).abs() > self.tolerance_deg)
        };
        match home.filter(|home| sound && is_away(home)) {
            Some(home) => self.turn_to(now, home),
            None if turning => self.stop(now),
            None => {}
        }
    }

    pub fn note_trouble(&mut self, now: HostTime, trouble: Trouble) {
        self.trouble = Some((now, trouble));
    }

    pub fn refused(&mut self, now: HostTime, why: Trouble) {
        self.account.fault(now, Symptom::MoveRefused(why));
        self.stop(now);
        self.phase = Phase::Stalled { retry_at: None };
    }

    /// Stops a head that does harm by moving. Only the operator has it tried again.
    pub fn halt(&mut self, now: HostTime, symptom: Symptom) {
        // An earlier stall's alarm promises another try.
        self.account.recover(now, FaultKind::HeadStalled);
        self.failed_tries = RETRY_WAITS.len();
        self.stall(now, symptom);
    }

    /// While `paused`, the operator may turn the head by hand.
    pub fn read(&mut self, now: HostTime, angle: HeadAngle, paused: bool) {
        let before = self.angle.replace(angle);
        let read_before = self.heard_at.replace(now).unwrap_or(now);
        let has_moved = self.moved.is_none_or(|(rest, _)| (angle.0 - rest.0).abs() > self.tolerance_deg);
        if has_moved {
            self.moved = Some((angle, now));
        }
        match self.phase {
            Phase::Lost(travel) => self.found(now, angle, travel),
            // The first stop may not have reached it.
            Phase::Stalled { .. } if has_moved && !paused && !self.by_hand => self.account.stop_head(),
            Phase::Turning(travel) | Phase::Settling(travel) => {
                self.follow(now, before.unwrap_or(angle), angle, travel)
            }
            Phase::Holding { angle: held, .. } if (angle.0 - held.0).abs() > 2.0 * self.tolerance_deg => {
                if paused {
                    self.phase = Phase::Idle;
                } else {
                    self.account.exclude(read_before, Reason::HeadUnknown);
                    self.stall(now, Symptom::HeadPushed { from: held, to: angle });
                }
            }
            _ => {}
        }
        self.watch_limits(now, before, angle);
    }

    pub fn tick(&mut self, now: HostTime) {
        let heard_at = *self.heard_at.get_or_insert(now);
        if self.quiet_at.take_if(|time| *time <= now).is_some() {
            self.account.include(now, Reason::HeadMoving);
        }
        match self.phase {
            Phase::Lost(_) => {}
            _ if !self.by_hand && now - heard_at > MAX_READING_GAP => self.lose(now, heard_at),
            Phase::Turning(travel) if !self.by_hand && now - travel.headway_at > self.stall_after => {
                self.give_up(now, travel);
            }
            Phase::Settling(travel) if heard_at - travel.arrived_at >= self.settle => self.hold(now),
            _ => {}
        }
    }

    fn follow(&mut self, now: HostTime, before: HeadAngle, angle: HeadAngle, mut travel: Travel) {
        // A reading that was already on its way says nothing about this move.
        if now < travel.began {
            return;
        }
        let distance_deg = (travel.target.0 - angle.0).abs();
        // Some rotators call 350 -10, so a reading may leap a whole turn while the head goes the right way.
        let has_leapt = (angle.0 - before.0).abs() > 180.0 || self.has_heading(travel.target);
        if self.goes_straight && now >= travel.braked_at && !has_leapt {
            travel.strayed_deg =
                (travel.strayed_deg + distance_deg - (travel.target.0 - before.0).abs()).max(0.0);
        }
        if travel.strayed_deg > STRAY_DEG + self.tolerance_deg {
            self.account.exclude(travel.headway_at, Reason::HeadUnknown);
            return self.halt(now, Symptom::HeadStrayed { at: angle, target: travel.target });
        }
        let arrived = distance_deg <= self.tolerance_deg;
        if distance_deg < travel.nearest_deg - HEADWAY_DEG {
            (travel.nearest_deg, travel.headway_at, travel.arrived_at) = (distance_deg, now, now);
        } else if let Phase::Turning(_) = self.phase {
            travel.arrived_at = now;
        }
        self.phase = if arrived { Phase::Settling(travel) } else { Phase::Turning(travel) };
    }

    fn hold(&mut self, now: HostTime) {
        if let Phase::Settling(travel) = self.phase
            && travel.distance_deg >= TIMED_MOVE_DEG
        {
            let rate = travel.distance_deg / (travel.arrived_at - travel.began).0.max(0.1);
            self.turning_deg_per_s = f64::midpoint(self.turning_deg_per_s, rate);
        }
        self.phase = Phase::Holding { angle: self.angle.unwrap_or_default(), since: now };
        self.failed_tries = 0;
        self.trouble = None;
        self.account.include(now, Reason::HeadMoving);
        self.account.include(now, Reason::HeadUnknown);
        self.account.recover(now, FaultKind::HeadStalled);
    }

    /// Whether it faces as `target` does, give or take whole turns.
    fn has_heading(&self, target: HeadAngle) -> bool {
        self.angle.is_some_and(|angle| apart_deg(target.0, angle.0) <= self.tolerance_deg)
    }

    fn give_up(&mut self, now: HostTime, Travel { target, headway_at, .. }: Travel) {
        if self.has_heading(target) && self.moved.is_some_and(|(_, time)| now - time >= self.settle) {
            return self.hold(now);
        }
        self.account.exclude(headway_at, Reason::HeadUnknown);
        let (at, why) = (self.angle.unwrap_or_default(), self.explanation(now));
        self.stall(now, Symptom::HeadStuck { at, target, why });
    }

    fn stall(&mut self, now: HostTime, symptom: Symptom) {
        self.account.stop_head();
        self.account.exclude(now, Reason::HeadUnknown);
        self.account.fault(now, symptom);
        self.phase = Phase::Stalled { retry_at: RETRY_WAITS.get(self.failed_tries).map(|&wait| now + wait) };
        self.failed_tries += 1;
        self.quiet_at = Some(now + self.settle);
    }

    fn lose(&mut self, now: HostTime, heard_at: HostTime) {
        if self.target.is_some() {
            self.account.stop_head();
        }
        let travel = match self.phase {
            Phase::Turning(travel) | Phase::Settling(travel) => Some(travel),
            _ => None,
        };
        if let Some(travel) = travel {
            // The stop may not reach it, and then the motor runs until the move is done.
            self.quiet_at = Some(now + Seconds(travel.nearest_deg / self.turning_deg_per_s) + self.settle);
        }
        self.account.exclude(heard_at, Reason::HeadUnknown);
        self.account.fault(heard_at, Symptom::NoAngle { why: self.explanation(now) });
        (self.phase, self.angle, self.moved) = (Phase::Lost(travel), None, None);
    }

    fn found(&mut self, now: HostTime, at: HeadAngle, travel: Option<Travel>) {
        self.account.recover(now, FaultKind::HeadLost);
        self.trouble = None;
        // A motor that browns its controller out falls silent at each try, which must not go on for ever.
        if let Some(Travel { target, distance_deg, nearest_deg, .. }) = travel
            && self.goes_straight
            && !self.has_heading(target)
        {
            let left_deg = (target.0 - at.0).abs();
            if left_deg > nearest_deg + STRAY_DEG + self.tolerance_deg {
                return self.halt(now, Symptom::HeadStrayed { at, target });
            }
            if left_deg > distance_deg - self.tolerance_deg {
                return self.stall(now, Symptom::HeadStuck { at, target, why: None });
            }
        }
        if self.account.has_fault(FaultKind::HeadStalled) {
            let wait = RETRY_WAITS.get(self.failed_tries.saturating_sub(1));
            self.phase = Phase::Stalled { retry_at: wait.map(|&wait| now + wait) };
        } else {
            self.phase = Phase::Idle;
            self.account.include(now, Reason::HeadUnknown);
        }
    }

    /// A head outside its limits may be brought back, but is stopped if it goes on outwards.
    fn watch_limits(&mut self, now: HostTime, before: Option<HeadAngle>, angle: HeadAngle) {
        let Some(limits) = self.limits else { return };
        let excess_deg = limits.excess_deg(angle);
        if excess_deg > self.tolerance_deg {
            self.account.fault(now, Symptom::HeadBeyondLimits { at: angle, limits });
            let outwards = before.is_some_and(|before| excess_deg > limits.excess_deg(before) + HEADWAY_DEG);
            match self.phase {
                Phase::Turning(_) if outwards => self.halt(now, Symptom::HeadRanOut { at: angle }),
                _ if outwards && self.target.is_some() && !self.by_hand => self.account.stop_head(),
                _ => {}
            }
        } else if self.target.is_none_or(|target| limits.contains(target)) {
            self.account.recover(now, FaultKind::CableLimit);
        }
    }

    fn explanation(&self, now: HostTime) -> Option<Trouble> {
        self.trouble.clone().filter(|(time, _)| now - *time < TROUBLE_LIFE).map(|(_, trouble)| trouble)
    }
}
