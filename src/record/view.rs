//! A trip at one moment, for a display that runs on a thread of its own.

use serde::Serialize;

use super::Meter;
use crate::assess::{Finding, Note};
use crate::control::motion::MotionState;
use crate::control::{BurstSummary, Controller, Phase, RaisedAlarm};
use crate::device::host::Battery;
use crate::profile::Profile;
use crate::units::{Bearing, HeadAngle, HostTime, Seconds, Speed};
use crate::wind::Coverage;

/// All that a display may show.
#[derive(Clone, Debug, Serialize)]
pub struct View {
    /// The session's folder, and its site.
    pub title: String,
    pub has_anemometer: bool,
    pub has_head: bool,
    /// Whether windrig plays the stimulus.
    pub has_speaker: bool,
    /// What preflight did not pass, until it is acknowledged.
    pub cautions: Vec<String>,
    /// When it was taken.
    pub now: HostTime,
    /// Where the trip has got to.
    pub phase: Phase,
    /// What is left of the delay before it begins.
    pub starts_in_s: Option<Seconds>,
    /// How long it has been playing.
    pub recorded_s: Seconds,
    /// How long it is still meant to last.
    pub planned_left_s: Option<Seconds>,
    /// How much more the disk holds.
    pub disk_left_s: Option<Seconds>,
    /// None on a host without one.
    pub battery: Option<Battery>,
    /// Every microphone that is on a card.
    pub meters: Vec<Meter>,
    /// The last burst that was looked for.
    pub burst: Option<BurstSummary>,
    /// None if unknown.
    pub wind_speed_mps: Option<Speed>,
    pub wind_from_deg: Option<Bearing>,
    /// None if unknown.
    pub head_deg: Option<HeadAngle>,
    /// What the motion plan is doing.
    pub motion: MotionState,
    /// Whether the operator has paused or stopped the head.
    pub head_paused: bool,
    /// Where the operator must turn the head.
    pub prompt_deg: Option<HeadAngle>,
    /// Of this trip and its campaign.
    pub coverage: Coverage,
    /// Whether the operator has marked the present as bad.
    pub marked_bad: bool,
    /// The faults that are going on or have not been acknowledged, oldest first.
    pub alarms: Vec<RaisedAlarm>,
    /// The latest faults, whether or not they are still alarms, oldest first.
    pub findings: Vec<Finding>,
    /// The latest notes, oldest first.
    pub notes: Vec<Note>,
}

impl View {
    /// Of a trip on which nothing has happened yet.
    pub(super) fn of_rig(profile: &Profile) -> Self {
        Self {
            title: String::new(),
            has_anemometer: profile.anemometer.is_some(),
            has_head: profile.head.is_some(),
            has_speaker: profile.playback.as_ref().is_some_and(|playback| playback.device.is_some()),
            cautions: Vec::new(),
            now: HostTime::default(),
            phase: Phase::Opening,
            starts_in_s: None,
            recorded_s: Seconds(0.0),
            planned_left_s: None,
            disk_left_s: None,
            battery: None,
            meters: Vec::new(),
            burst: None,
            wind_speed_mps: None,
            wind_from_deg: None,
            head_deg: None,
            motion: if profile.head.is_some() { MotionState::Waiting } else { MotionState::NoHead },
            head_paused: false,
            prompt_deg: None,
            coverage: Coverage::new(profile.coverage.grid()),
            marked_bad: false,
            alarms: Vec::new(),
            findings: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Takes over all that the controller knows.
    pub(super) fn follow(&mut self, controller: &Controller, now: HostTime) {
        self.now = now;
        self.phase = controller.phase();
        self.starts_in_s = None;
        self.recorded_s = controller.recorded(now);
        self.planned_left_s = controller.planned_left(now);
        self.disk_left_s = controller.disk_left();
        self.burst = controller.last_burst().cloned();
        self.wind_speed_mps = controller.wind().map(|wind| wind.speed);
        self.wind_from_deg = controller.wind().and_then(|wind| wind.from);
        self.head_deg = controller.head();
        self.motion = controller.motion().state();
        self.head_paused = controller.motion().is_paused();
        self.prompt_deg = controller.prompt();
        self.coverage = controller.motion().coverage().clone();
        self.marked_bad = controller.is_marked_bad();
        self.alarms = controller.alarms().to_vec();
    }

    /// How far into the trip `time` was.
    pub fn time_of(&self, time: HostTime) -> Seconds {
        Seconds((self.recorded_s - (self.now - time)).0.max(0.0))
    }

    /// The number of the newest alarm, with which to acknowledge those in this view and no others.
    pub fn last_alarm(&self) -> u32 {
        self.alarms.iter().map(|raised| raised.number).max().unwrap_or(0)
    }
}
