//! The rows of a mask: stretches that must not be used, and why.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Subject;
use crate::units::{Mic, Seconds, Span};

/// Why a stretch is excluded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// Silence stands in for audio that was lost or never recorded.
    LostAudio,
    /// The raw file is missing or fails its checksum.
    DamagedFile,
    /// The audio could not be placed on the timeline.
    Unaligned,
    /// The sound jumped, and it cannot be told whether the speaker or the card did it.
    TimingAmbiguous,
    /// A sync burst was playing.
    SyncBurst,
    /// The head was turning or settling.
    HeadMoving,
    /// The speaker was silent.
    NoStimulus,
    /// The microphone was not working.
    DeadMic,
    /// The wind was on the shielded prototype.
    RolesSwapped,
    /// The shielded prototype heard about as much wind as the exposed one.
    WindshieldLeaks,
    /// The microphone's gain, filter or latency was not that of the rest of the session.
    ResponseChanged,
    /// The operator or the analyst said so.
    Operator,
    /// The wind is unknown.
    NoWindReading,
    /// The head angle is unknown.
    HeadUnknown,
}

impl Reason {
    /// Whether the audio is unfit to label. The other reasons only take time out of coverage and
    /// calibration, since labels need neither wind nor angle.
    pub fn spoils_audio(self) -> bool {
        !matches!(self, Self::NoWindReading | Self::HeadUnknown)
    }

    /// As [`spoils_audio`](Self::spoils_audio), but a burst shows a microphone's response as well as the programme does.
    pub fn hides_the_response(self) -> bool {
        self.spoils_audio() && self != Self::SyncBurst
    }

    /// Whether something went wrong, as against what every trip has or somebody chose.
    pub fn is_a_fault(self) -> bool {
        !matches!(self, Self::SyncBurst | Self::HeadMoving | Self::Operator)
    }

    /// Its spelling in files.
    pub fn name(self) -> &'static str {
        match self {
            Self::LostAudio => "lost_audio",
            Self::Unaligned => "unaligned",
            Self::TimingAmbiguous => "timing_ambiguous",
            Self::SyncBurst => "sync_burst",
            Self::HeadMoving => "head_moving",
            Self::NoStimulus => "no_stimulus",
            Self::DeadMic => "dead_mic",
            Self::DamagedFile => "damaged_file",
            Self::RolesSwapped => "roles_swapped",
            Self::WindshieldLeaks => "windshield_leaks",
            Self::ResponseChanged => "response_changed",
            Self::Operator => "operator",
            Self::NoWindReading => "no_wind_reading",
            Self::HeadUnknown => "head_unknown",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// An excluded stretch on the clock `T`, by default in aligned time.
#[derive(Clone, Debug, PartialEq)]
pub struct Exclusion<T = Seconds> {
    pub span: Span<T>,
    /// None for all prototypes.
    pub prototype: Option<String>,
    /// None for all microphones.
    pub mic: Option<Mic>,
    pub reason: Reason,
}

impl<T: Copy + PartialOrd> Exclusion<T> {
    /// A stretch of `subject`, which may be a bare [`Reason`] for the whole rig.
    pub fn new(span: Span<T>, subject: impl Into<Subject>) -> Self {
        let Subject { reason, prototype, mic } = subject.into();
        Self { span, prototype, mic, reason }
    }

    /// Whether it concerns this microphone of this prototype.
    pub fn applies_to(&self, prototype: &str, mic: Mic) -> bool {
        self.prototype.as_deref().is_none_or(|own| own == prototype) && self.mic.is_none_or(|own| own == mic)
    }

    /// The same mask cut to `whole`, in order of time, with like stretches that touch joined.
    pub fn tidy(exclusions: impl IntoIterator<Item = Self>, whole: Span<T>) -> Vec<Self> {
        let mut alike: BTreeMap<_, Vec<Span<T>>> = BTreeMap::new();
        for Self { span, prototype, mic, reason } in exclusions {
            alike.entry((reason, prototype, mic)).or_default().extend(span.intersect(whole));
        }
        let mut tidy: Vec<Self> = Vec::new();
        for ((reason, prototype, mic), spans) in alike {
            tidy.extend(Span::union(spans).into_iter().map(|span| Self {
                span,
                prototype: prototype.clone(),
                mic,
                reason,
            }));
        }
        tidy.sort_by(|a, b| a.span.start.partial_cmp(&b.span.start).unwrap_or(std::cmp::Ordering::Equal));
        tidy
    }
}
