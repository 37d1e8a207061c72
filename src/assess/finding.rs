//! What can be wrong with a session, as data.

use serde::{Deserialize, Serialize};

use crate::align::Remark;
use crate::profile::Role;
use crate::session::{Content, DamagedFile, Ending, Exclusion, FaultKind, Reason};
use crate::units::{Decibels, Mic, Seconds, Span};

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Worth knowing, and often as intended.
    Note,
    /// Nothing is lost, but somebody should look.
    Warning,
    /// Data is missing, or is excluded for a fault.
    Loss,
}

/// One thing that is wrong.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// The name of the session's folder; none for plain files.
    pub session: Option<String>,
    /// None for the whole rig.
    pub prototype: Option<String>,
    /// None for all microphones.
    pub mic: Option<Mic>,
    /// In aligned time; none for the whole session.
    pub span: Option<Span>,
    pub problem: Problem,
}

/// A fault of the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Told {
    pub fault: FaultKind,
    /// What the operator was told at the time. It is only ever shown.
    pub message: String,
}

/// What is wrong, with its evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "problem")]
pub enum Problem {
    /// A stretch is excluded for a fault, which the recorder may have noticed.
    Spoilt {
        reason: Reason,
        cause: Option<Told>,
    },
    /// The recorder met a fault that spoilt nothing by itself.
    Weathered(Told),
    /// The exposed microphone was so much louder against its twin than it usually is.
    GainChanged {
        by_db: Decibels,
    },
    /// All microphones heard the bursts so much more faintly than at other times.
    LevelChanged {
        by_db: Decibels,
    },
    /// Its colour or its latency was not the usual one.
    ResponseChanged,
    /// The shielded microphone hears wind, though so much less than the exposed one.
    WindshieldLeaks {
        less_db: Decibels,
    },
    /// It hears the bursts so much more faintly than the others of its prototype.
    WeakMic {
        by_db: Decibels,
    },
    Alignment(Remark),
    Damaged(DamagedFile),
    /// The raw files hold less than the journal counted.
    UnfinishedCopy,
    /// `verify` finds the file at this path within the session damaged, missing, or unlike its original.
    FailsVerification {
        name: String,
    },
    /// A sound file that was given lacks its end.
    InputCutShort,
    /// A sound file of this name, in a folder that was given, cannot be read.
    InputUnreadable {
        name: String,
    },
    /// No raw file holds this prototype.
    NoAudio {
        on_card: bool,
    },
    /// This prototype records by itself, and the desk work has not begun.
    Awaited,
    CutShort,
    EndedEarly {
        ending: Ending,
    },
    /// The disk went away with so much audio on it, and the session could not be closed.
    DiskLost {
        saved_s: Seconds,
    },
    /// A running recorder has written nothing for so long.
    Stale {
        silence_s: Seconds,
    },
    /// `--force` overrode this failure of the preflight.
    Forced {
        failure: String,
    },
    ExclusionPastEnd {
        start_s: Seconds,
        end_s: Seconds,
    },
    MisnamedCorrections {
        name: String,
    },
    MissingRole {
        role: Role,
    },
    AnglesNotMeasured,
    NoWindLog,
    LittleCalm {
        calm_s: Seconds,
        running: bool,
    },
    /// Aligning failed, so only the logs speak.
    NotAligned,
    /// A session of a campaign cannot be opened.
    Unreadable,
    /// A microphone worked in too little of the calm to be calibrated.
    Uncalibrated,
    /// So much of what the anemometer called calm plainly held wind.
    WindInCalm {
        time_s: Seconds,
    },
    CalmLabelledWindy {
        share: f64,
    },
    /// Another session holds the same recording.
    SameRecording {
        other: String,
    },
}

impl Problem {
    /// The word by which programs know it, and how much it matters.
    fn class(&self) -> (&'static str, Severity) {
        use Severity::{Loss, Note, Warning};
        match self {
            Self::Spoilt { reason, .. } => (reason.name(), Loss),
            Self::Weathered(Told { fault, .. }) => (fault_word(*fault), Warning),
            Self::GainChanged { .. } => ("gain_changed", Loss),
            Self::LevelChanged { .. } => ("level_changed", Warning),
            Self::ResponseChanged => (Reason::ResponseChanged.name(), Loss),
            Self::WindshieldLeaks { .. } => (Reason::WindshieldLeaks.name(), Warning),
            Self::WeakMic { .. } => ("weak_mic", Warning),
            Self::Alignment(remark) => match remark {
                Remark::WrongLength { fault, .. } if fault.is_loss() => (Reason::DamagedFile.name(), Loss),
                Remark::WrongLength { .. } => ("stale_header", Warning),
                Remark::NoBursts { .. } => ("no_bursts", Loss),
                Remark::Unplaced { .. } | Remark::RunsApart => (Reason::Unaligned.name(), Loss),
                Remark::WrongSpacing { .. } => ("wrong_stimulus", Loss),
                Remark::Restarted => ("playback_restarted", Warning),
                Remark::BurstsOutOfTurn => ("bursts_out_of_turn", Warning),
                Remark::Outlasts { played_on, .. } => {
                    ("reference_ends_early", if *played_on { Loss } else { Warning })
                }
            },
            Self::Damaged(DamagedFile { content: Content::Checksums, .. }) => ("no_checksums", Warning),
            Self::Damaged(_)
            | Self::UnfinishedCopy
            | Self::FailsVerification { .. }
            | Self::InputCutShort => (Reason::DamagedFile.name(), Loss),
            Self::InputUnreadable { .. } => ("unreadable_file", Loss),
            Self::NoAudio { .. } => ("no_audio", Loss),
            Self::Awaited => ("audio_awaited", Note),
            Self::CutShort => ("cut_short", Loss),
            Self::EndedEarly { .. } | Self::DiskLost { .. } => ("ended_early", Loss),
            Self::Stale { .. } => ("recorder_stalled", Warning),
            Self::Forced { .. } => ("forced", Warning),
            Self::ExclusionPastEnd { .. } | Self::MisnamedCorrections { .. } => {
                ("unused_correction", Warning)
            }
            Self::MissingRole { .. } => ("missing_role", Note),
            Self::AnglesNotMeasured => ("angles_not_measured", Note),
            Self::NoWindLog => ("no_wind_log", Note),
            Self::LittleCalm { .. } => ("little_calm", Note),
            Self::NotAligned => ("not_aligned", Loss),
            Self::Unreadable => ("unreadable_session", Loss),
            Self::Uncalibrated => ("no_calibration", Warning),
            Self::WindInCalm { .. } => ("wind_in_calm", Warning),
            Self::CalmLabelledWindy { .. } => ("calm_labelled_windy", Warning),
            Self::SameRecording { .. } => ("same_recording", Warning),
        }
    }
}

fn fault_word(fault: FaultKind) -> &'static str {
    match fault {
        FaultKind::AudioLost => Reason::LostAudio.name(),
        FaultKind::DeadMic => Reason::DeadMic.name(),
        FaultKind::RolesSwapped => Reason::RolesSwapped.name(),
        FaultKind::CardLost => "card_lost",
        FaultKind::Suspended => "suspended",
        FaultKind::PlaybackLost => "playback_lost",
        FaultKind::SpeakerSilent => "speaker_silent",
        FaultKind::AnemometerLost => "anemometer_lost",
        FaultKind::HeadLost => "head_lost",
        FaultKind::HeadStalled => "head_stalled",
        FaultKind::CableLimit => "cable_limit",
        FaultKind::DiskSlow => "disk_slow",
        FaultKind::DiskFull => "disk_full",
        FaultKind::DiskFailed => "disk_failed",
        FaultKind::BatteryLow => "battery_low",
        FaultKind::GnssLost => "gnss_lost",
    }
}

impl Finding {
    /// A finding on the whole rig and the whole time.
    pub fn new(problem: Problem) -> Self {
        Self { session: None, prototype: None, mic: None, span: None, problem }
    }

    pub fn on(prototype: &str, mic: Option<Mic>, problem: Problem) -> Self {
        Self { prototype: Some(prototype.to_owned()), mic, ..Self::new(problem) }
    }

    /// A finding with the subject and the span of an exclusion.
    pub fn during(Exclusion { span, prototype, mic, .. }: Exclusion, problem: Problem) -> Self {
        Self { session: None, prototype, mic, span: Some(span), problem }
    }

    pub fn of_session(self, name: &str) -> Self {
        Self { session: Some(name.to_owned()), ..self }
    }

    /// A word that stays the same from release to release.
    pub fn kind(&self) -> &'static str {
        self.problem.class().0
    }

    pub fn severity(&self) -> Severity {
        self.problem.class().1
    }
}

/// Whether data was lost, which is what exit status 3 means.
pub fn has_loss<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> bool {
    findings.into_iter().any(|finding| finding.severity() == Severity::Loss)
}
