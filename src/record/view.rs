//! A trip at one moment, for a display that runs on a thread of its own.

use serde::Serialize;

use super::Meter;
use crate::control::motion::MotionState;
use crate::control::{BurstSummary, Controller, Phase, RaisedAlarm};
use crate::device::host::Battery;
use crate::units::{Bearing, HeadAngle, HostTime, Seconds, Speed};
use crate::wind::Coverage;

/// All that a display may show.
#[derive(Clone, Debug, Serialize)]
pub struct View {
    /// When it was taken.
    pub now: HostTime,
    /// Where the trip has got to.
    pub phase: Phase,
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
}

impl View {
    pub(super) fn of(
        controller: &Controller,
        now: HostTime,
        battery: Option<Battery>,
        meters: Vec<Meter>,
    ) -> Self {
        Self {
            now,
            phase: controller.phase(),
            recorded_s: controller.recorded(now),
            planned_left_s: controller.planned_left(now),
            disk_left_s: controller.disk_left(),
            battery,
            meters,
            burst: controller.last_burst().cloned(),
            wind_speed_mps: controller.wind().map(|wind| wind.speed),
            wind_from_deg: controller.wind().and_then(|wind| wind.from),
            head_deg: controller.head(),
            motion: controller.motion().state(),
            head_paused: controller.motion().is_paused(),
            prompt_deg: controller.prompt(),
            coverage: controller.motion().coverage().clone(),
            marked_bad: controller.is_marked_bad(),
            alarms: controller.alarms().to_vec(),
        }
    }
}
