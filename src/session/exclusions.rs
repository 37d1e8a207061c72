//! The one mask of what must not be used, shared by status, coverage, report and dataset.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Event, Session, Subject};
use crate::stimulus::BURST_LENGTH;
use crate::units::{HostTime, Mic, Seconds, Span};

/// A head whose readings change faster than this is turning; less is encoder jitter.
const TURNING_DEG_PER_S: f64 = 1.0;
const JITTER_DEG: f64 = 0.25;

/// Why a stretch is excluded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// Silence stands in for audio that was lost or never recorded.
    LostAudio,
    /// The raw file fails its checksum.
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

impl Session {
    /// The mask within `whole`, as far as the journal and the logs tell it. `align` starts from
    /// this, and replaces the bursts and the lost audio with what it measures.
    pub fn logged_exclusions(&self, whole: Span<HostTime>) -> Vec<Exclusion<HostTime>> {
        let mut mask = self.journaled_exclusions(whole.end);
        let mut add = |spans: Vec<Span<HostTime>>, reason: Reason| {
            mask.extend(spans.into_iter().map(|span| Exclusion::new(span, reason)));
        };
        add(self.wind.gaps(whole), Reason::NoWindReading);
        if self.has_head() {
            add(self.head.gaps(whole), Reason::HeadUnknown);
        }
        // The readings also show a head that was turned by hand, by other software or by the wind.
        let turning = self.head.intervals().filter(|(span, first, second)| {
            (second.0 - first.0).abs() > (TURNING_DEG_PER_S * span.length().0).max(JITTER_DEG)
        });
        add(
            turning.map(|(span, ..)| Span::new(span.start, span.end + self.profile.settle())).collect(),
            Reason::HeadMoving,
        );
        Exclusion::tidy(mask, whole)
    }

    fn journaled_exclusions(&self, end: HostTime) -> Vec<Exclusion<HostTime>> {
        let mut mask = Vec::new();
        let mut open: Vec<(&Subject, HostTime)> = Vec::new();
        for entry in &self.journal {
            let time = entry.host_s;
            match &entry.event {
                Event::Exclude(subject) => open.push((subject, time)),
                Event::Include(subject) => {
                    let closed = open.extract_if(.., |(own, _)| *own == subject);
                    mask.extend(
                        closed.map(|(_, start)| Exclusion::new(Span::new(start, time), subject.clone())),
                    );
                }
                Event::BurstPlayed { .. } => {
                    mask.push(Exclusion::new(Span::new(time, time + BURST_LENGTH), Reason::SyncBurst))
                }
                Event::Gap(gap) => {
                    mask.extend(self.profile.prototypes_on(&gap.card).map(|prototype| Exclusion {
                        prototype: Some(prototype.name.clone()),
                        ..Exclusion::new(Span::new(time, time + self.duration_of(gap)), Reason::LostAudio)
                    }))
                }
                _ => {}
            }
        }
        mask.extend(
            open.into_iter().map(|(subject, start)| Exclusion::new(Span::new(start, end), subject.clone())),
        );
        mask
    }
}
