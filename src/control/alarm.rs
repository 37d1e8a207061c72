//! What goes wrong on a trip, as data. `wording` has the sentences.

use serde::Serialize;

use crate::device::{SoundTrouble, Trouble};
use crate::profile::CableLimits;
use crate::session::FaultKind;
use crate::stimulus::BurstNumber;
use crate::units::{Decibels, HeadAngle, Mic, Seconds};

/// Something that the operator must know of.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Alarm {
    pub kind: FaultKind,
    #[serde(flatten)]
    pub part: Part,
    pub evidence: Symptom,
}

impl Alarm {
    pub fn new(part: Part, evidence: Symptom) -> Self {
        Self { kind: evidence.kind(), part, evidence }
    }
}

/// What an alarm is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Part {
    /// Something of which a rig has only one, so that the kind names it.
    Rig {},
    Card {
        card: String,
    },
    Mic {
        prototype: String,
        mic: Mic,
    },
}

impl Part {
    pub const RIG: Self = Self::Rig {};
}

/// What was observed.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "symptom", rename_all = "snake_case")]
pub enum Symptom {
    Overran {
        around_sleep: bool,
    },
    /// The timestamps show a loss that the driver did not report.
    UnreportedLoss {
        lost_s: Seconds,
        around_sleep: bool,
    },
    QueueFull,
    CardGone(SoundTrouble),
    Slept {
        for_s: Seconds,
    },
    SpeakerGone(SoundTrouble),
    PlaybackBroke {
        for_s: Seconds,
        around_sleep: bool,
    },
    BurstUnheard {
        burst: BurstNumber,
        within_s: Seconds,
    },
    MicMissedBurst {
        burst: BurstNumber,
    },
    MicIsCopy,
    /// The shielded prototype has this much more rumble than the `sheltered` exposed one.
    WindOnShielded {
        sheltered: String,
        excess_db: Decibels,
    },
    NoWind {
        why: Option<Trouble>,
    },
    NoAngle {
        why: Option<Trouble>,
    },
    HeadStuck {
        at: HeadAngle,
        target: HeadAngle,
        why: Option<Trouble>,
    },
    HeadPushed {
        from: HeadAngle,
        to: HeadAngle,
    },
    /// It moved away from its target.
    HeadStrayed {
        at: HeadAngle,
        target: HeadAngle,
    },
    /// It was beyond the limits, and went on outwards.
    HeadRanOut {
        at: HeadAngle,
    },
    HeadBeyondLimits {
        at: HeadAngle,
        limits: CableLimits,
    },
    MoveRefused(Trouble),
    DiskBehind,
    DiskFilling {
        left_s: Seconds,
    },
    /// `cause` is the system's own words.
    WriteFailed {
        cause: String,
    },
    BatteryLow {
        percent: f64,
    },
    NoPosition(Trouble),
}

impl Symptom {
    pub fn kind(&self) -> FaultKind {
        match self {
            Self::Overran { .. } | Self::UnreportedLoss { .. } | Self::QueueFull => FaultKind::AudioLost,
            Self::CardGone(_) => FaultKind::CardLost,
            Self::Slept { .. } => FaultKind::Suspended,
            Self::SpeakerGone(_) | Self::PlaybackBroke { .. } => FaultKind::PlaybackLost,
            Self::BurstUnheard { .. } => FaultKind::SpeakerSilent,
            Self::MicMissedBurst { .. } | Self::MicIsCopy => FaultKind::DeadMic,
            Self::WindOnShielded { .. } => FaultKind::RolesSwapped,
            Self::NoWind { .. } => FaultKind::AnemometerLost,
            Self::NoAngle { .. } => FaultKind::HeadLost,
            Self::HeadStuck { .. }
            | Self::HeadPushed { .. }
            | Self::HeadStrayed { .. }
            | Self::HeadRanOut { .. } => FaultKind::HeadStalled,
            Self::HeadBeyondLimits { .. } | Self::MoveRefused(_) => FaultKind::CableLimit,
            Self::DiskBehind => FaultKind::DiskSlow,
            Self::DiskFilling { .. } => FaultKind::DiskFull,
            Self::WriteFailed { .. } => FaultKind::DiskFailed,
            Self::BatteryLow { .. } => FaultKind::BatteryLow,
            Self::NoPosition(_) => FaultKind::GnssLost,
        }
    }
}
