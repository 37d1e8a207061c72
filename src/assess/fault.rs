//! One thing that went wrong on a trip, and how it is put in words.

use serde::Serialize;

use crate::session::{FaultKind, Reason};
use crate::units::{Seconds, Span};

/// One fault, in aligned time.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fault {
    /// What sort of thing.
    pub kind: FaultKind,
    /// The card, prototype or microphone, where there are several that it could be.
    pub device: Option<String>,
    /// What the operator was told.
    pub message: String,
    pub start_s: Seconds,
    /// When it was over; none if it still lasts, or lasted to the end.
    pub end_s: Option<Seconds>,
    /// The time that it spoilt.
    pub cost_s: Seconds,
    /// Whether time that it spoilt is in another fault's cost, so as not to count twice.
    pub shares_cost: bool,
}

impl Fault {
    /// A few words that name it.
    pub fn title(&self) -> String {
        let name = match self.kind {
            FaultKind::AudioLost => "audio dropped",
            FaultKind::CardLost => "sound card lost",
            FaultKind::Suspended => "computer asleep",
            FaultKind::PlaybackLost => "playback failed",
            FaultKind::SpeakerSilent => "speaker silent",
            FaultKind::DeadMic => "dead microphone",
            FaultKind::RolesSwapped => "roles swapped",
            FaultKind::AnemometerLost => "anemometer lost",
            FaultKind::HeadLost => "head not answering",
            FaultKind::HeadStalled => "head stalled",
            FaultKind::CableLimit => "cable limit",
            FaultKind::DiskSlow => "disk slow",
            FaultKind::DiskFull => "disk full",
            FaultKind::DiskFailed => "disk failed",
            FaultKind::BatteryLow => "battery low",
            FaultKind::GnssLost => "GNSS receiver lost",
        };
        self.device.as_ref().map_or(name.to_owned(), |device| format!("{name} ({device})"))
    }

    /// What it cost, in words.
    pub fn cost(&self) -> String {
        let time = self.cost_s;
        match spoils(self.kind).filter(|_| time.0 > 0.0) {
            Some(Reason::LostAudio) => format!("{time} of audio lost"),
            Some(Reason::NoStimulus) => format!("{time} without stimulus"),
            Some(Reason::DeadMic) => format!("{time} of that microphone"),
            Some(Reason::NoWindReading) => format!("{time} without wind readings"),
            Some(_) => format!("{time} at an unknown angle"),
            None if self.kind == FaultKind::DiskFailed => "it ended the trip".to_owned(),
            None if self.shares_cost => "counted under another fault".to_owned(),
            None if self.kind == FaultKind::AudioLost && self.end_s.is_none() => {
                "amount not known".to_owned()
            }
            None => "nothing lost".to_owned(),
        }
    }

    /// How far `span` is from the time of this fault.
    pub(super) fn distance(&self, span: Span) -> f64 {
        let after_end = self.end_s.map_or(0.0, |end| (span.start - end).0);
        (self.start_s - span.end).0.max(after_end).max(0.0)
    }
}

/// The exclusion that a kind of fault leads to.
pub(super) fn spoils(kind: FaultKind) -> Option<Reason> {
    use FaultKind::*;
    match kind {
        AudioLost | CardLost | Suspended | DiskSlow | DiskFull | DiskFailed => Some(Reason::LostAudio),
        PlaybackLost | SpeakerSilent => Some(Reason::NoStimulus),
        DeadMic => Some(Reason::DeadMic),
        RolesSwapped => Some(Reason::RolesSwapped),
        AnemometerLost => Some(Reason::NoWindReading),
        HeadLost | HeadStalled | CableLimit => Some(Reason::HeadUnknown),
        BatteryLow | GnssLost => None,
    }
}
