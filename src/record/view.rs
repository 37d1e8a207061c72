//! A trip at one moment, for a display that runs on a thread of its own.

use super::Meter;
use crate::control::{Alarm, BurstSummary, Controller, Phase};
use crate::device::host::Battery;
use crate::units::{HeadAngle, HostTime, Seconds};
use crate::wind::{Coverage, Wind};

/// All that a display may show.
#[derive(Clone, Debug)]
pub struct View {
    /// When it was taken.
    pub now: HostTime,
    /// Where the trip has got to.
    pub phase: Phase,
    /// How long it has been playing.
    pub recorded: Seconds,
    /// How long it is still meant to last.
    pub planned_left: Option<Seconds>,
    /// How much more the disk holds.
    pub disk_left: Option<Seconds>,
    /// None on a host without one.
    pub battery: Option<Battery>,
    /// Every microphone that is on a card.
    pub meters: Vec<Meter>,
    /// The last burst that was looked for.
    pub burst: Option<BurstSummary>,
    /// None if unknown.
    pub wind: Option<Wind>,
    /// None if unknown.
    pub head: Option<HeadAngle>,
    /// What the motion plan is doing.
    pub motion: String,
    /// Whether the operator has paused or stopped the head.
    pub head_paused: bool,
    /// What the operator must do to the head.
    pub prompt: Option<String>,
    /// Of this trip and its campaign.
    pub coverage: Coverage,
    /// Whether the operator has marked the present as bad.
    pub marked_bad: bool,
    /// The faults that are going on or have not been acknowledged, oldest first.
    pub alarms: Vec<Alarm>,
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
            recorded: controller.recorded(now),
            planned_left: controller.planned_left(now),
            disk_left: controller.disk_left(),
            battery,
            meters,
            burst: controller.last_burst().cloned(),
            wind: controller.wind(),
            head: controller.head(),
            motion: controller.motion().state().to_string(),
            head_paused: controller.motion().is_paused(),
            prompt: controller.prompt().map(str::to_owned),
            coverage: controller.motion().coverage().clone(),
            marked_bad: controller.is_marked_bad(),
            alarms: controller.alarms().to_vec(),
        }
    }
}
