//! `events.jsonl`: everything that happened, one JSON object a line.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::Reason;
use crate::stimulus::BurstNumber;
use crate::units::{Dbfs, Frames, HeadAngle, HostTime, Mic, Seconds, Span};

/// One line of the journal. Lines are in the order of writing, which is not quite that of `host_s`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// When the event took place, which may be before it was noticed.
    pub host_s: HostTime,
    #[serde(flatten)]
    pub event: Event,
}

/// What the journal records. A card's `frame` counts what is in its raw files, across segments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Started,
    /// `--force` overrode these failures of the preflight.
    Forced {
        /// Each as it was shown.
        failures: Vec<String>,
    },
    /// A raw file was begun.
    Segment {
        card: String,
        /// The number in the file's name, from 1.
        number: u32,
        /// The card's frame that is the file's first.
        first_frame: Frames,
    },
    /// About once a second for each card: `frame` was captured at the entry's host time.
    Clock {
        card: String,
        frame: Frames,
        /// The wall clock at that time, as a label.
        utc: DateTime<Utc>,
    },
    /// A card lost audio, from the entry's host time on.
    Gap(Gap),
    /// A burst began to leave the host.
    BurstPlayed {
        number: BurstNumber,
        /// Where it starts in the playback.
        position: Frames,
    },
    /// A card was searched for a burst. The entry's host time is when it arrived, or was due.
    BurstHeard {
        number: BurstNumber,
        card: String,
        /// Where it arrived; none if no microphone heard it.
        frame: Option<Frames>,
        /// What each microphone on the card heard.
        mics: Vec<MicHearing>,
    },
    /// The head was told to turn.
    Move {
        to_deg: HeadAngle,
    },
    /// A stretch that must not be used begins. It lasts until a matching `Include`, or to the end.
    Exclude(Subject),
    /// Such a stretch ends.
    Include(Subject),
    Fault {
        kind: FaultKind,
        /// The card's name, or a microphone's as people read it.
        device: Option<String>,
        /// With `mic`, the microphone. Journals of format 1 name it only in `device`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        prototype: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mic: Option<Mic>,
        /// What the operator was told, remedy included.
        message: String,
    },
    /// The fault that has the same keys is over.
    Recovered {
        kind: FaultKind,
        device: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        prototype: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mic: Option<Mic>,
    },
    /// The wall clock jumped against host time. Nothing else shifts.
    WallClockStep {
        /// Positive is forwards.
        by_s: Seconds,
    },
    /// Now and then: how long the trip can go on.
    Resources {
        /// Recording time that the disk still holds.
        disk_left_s: Option<Seconds>,
        /// The battery's charge, if there is one.
        battery_percent: Option<f64>,
    },
    Note {
        text: String,
    },
    Position {
        /// Degrees north.
        latitude_deg: f64,
        /// Degrees east.
        longitude_deg: f64,
        /// Above mean sea level.
        altitude_m: Option<f64>,
        utc: Option<DateTime<Utc>>,
    },
    /// The trip ended in an orderly way. A session without this is running, or was cut short.
    Ended {
        reason: Ending,
    },
    /// A file became the next part of a prototype's recording. The entry's host time means nothing.
    AudioImported {
        prototype: String,
        /// The file's name in the raw folder.
        file: String,
    },
    /// A file became the next part of a further track, whose channels follow those of the track before.
    TrackImported {
        prototype: String,
        /// From 2, since [`Event::AudioImported`] names the files of the first.
        track: usize,
        /// The file's name in the raw folder.
        file: String,
    },
    /// The wind log was imported. The entry's host time means nothing.
    WindImported {
        /// The prototype from whose first sample its times are counted; none if they were turned
        /// into the host time of a recorded session.
        counted_from: Option<String>,
    },
}

/// Audio that a card captured, or should have, and that is not in its raw files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub card: String,
    /// The first frame after the loss, at the best estimate.
    pub frame: Frames,
    /// If the place is not exact: the frames that may lie on either side of the loss.
    pub doubtful: Option<Span<Frames>>,
    /// How much is missing.
    pub lost_frames: Frames,
    /// The standard error of that.
    pub uncertainty_frames: f64,
    /// How the loss is known.
    pub evidence: Evidence,
}

/// How a loss of audio is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// The driver reported an overrun.
    Overrun,
    /// Fewer frames came than the timestamps call for.
    Timestamps,
    /// The card was opened again.
    Reopened,
    /// The disk fell so far behind that the queue overflowed.
    QueueFull,
    /// A raw file is missing or cut short.
    MissingFile,
    /// The sound jumps against another recording of it.
    Correlation,
}

/// What one microphone made of a burst.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MicHearing {
    pub prototype: String,
    pub mic: Mic,
    /// The correlation peak, in standard deviations of the noise.
    pub score: f64,
    /// The burst's level; none if it was not heard.
    pub level_dbfs: Option<Dbfs>,
}

/// What an `Exclude` or `Include` is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    /// Why the stretch is excluded.
    pub reason: Reason,
    /// None for all prototypes.
    pub prototype: Option<String>,
    /// None for all microphones.
    pub mic: Option<Mic>,
}

impl From<Reason> for Subject {
    fn from(reason: Reason) -> Self {
        Self { reason, prototype: None, mic: None }
    }
}

/// The sorts of fault that a trip can meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// A card lost audio while it stayed connected; a `Gap` gives the amount.
    AudioLost,
    /// A card was unplugged, or stopped delivering.
    CardLost,
    /// The host was asleep.
    Suspended,
    /// The playback device failed, or could not be fed in time.
    PlaybackLost,
    /// No microphone hears the bursts.
    SpeakerSilent,
    /// One microphone does not hear what the others do.
    DeadMic,
    /// The wind is on the shielded prototype, and not on an exposed one.
    RolesSwapped,
    /// Valid wind readings stopped.
    AnemometerLost,
    /// The head does not answer.
    HeadLost,
    /// The head does not reach its target, or left it.
    HeadStalled,
    /// A move was refused, or the head was found, beyond the cable limits.
    CableLimit,
    /// The disk is not keeping up.
    DiskSlow,
    /// The disk is nearly full.
    DiskFull,
    /// Writing failed, which ends the trip.
    DiskFailed,
    /// The battery is nearly flat.
    BatteryLow,
    /// The GNSS receiver does not answer.
    GnssLost,
}

impl FaultKind {
    /// The exclusion that it leads to.
    pub fn spoils(self) -> Option<Reason> {
        use FaultKind::*;
        match self {
            AudioLost | CardLost | Suspended | DiskSlow | DiskFull | DiskFailed => Some(Reason::LostAudio),
            PlaybackLost | SpeakerSilent => Some(Reason::NoStimulus),
            DeadMic => Some(Reason::DeadMic),
            RolesSwapped => Some(Reason::RolesSwapped),
            AnemometerLost => Some(Reason::NoWindReading),
            HeadLost | HeadStalled | CableLimit => Some(Reason::HeadUnknown),
            BatteryLow | GnssLost => None,
        }
    }

    /// Whether it can pass without [spoiling](Self::spoils) anything. If not, another fault follows.
    pub fn only_threatens(self) -> bool {
        matches!(self, Self::DiskSlow | Self::DiskFull | Self::CableLimit)
    }
}

/// Why a trip ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The planned duration was reached.
    Completed,
    /// By key, phone or signal.
    Operator,
    /// The disk was about to fill.
    DiskFull,
    /// The session could no longer be written.
    WriteFailed,
}
