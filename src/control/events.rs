//! What the controller is told, and what it asks for.

use chrono::{DateTime, Utc};

use super::roles::MicRumble;
use super::{Alarm, Part};
use crate::device::{SoundTrouble, Trouble};
use crate::profile::CableLimits;
use crate::session::{self, Entry, FaultKind, HeadReading, MicHearing};
use crate::stimulus::{BurstNumber, Cue};
use crate::units::{Dbfs, Frames, HeadAngle, HostTime, Seconds, Span};
use crate::wind::Wind;

/// Something that happened. Cards are named by their place in the profile.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// Time has passed. It comes about ten times a second, after the other events up to then.
    Tick { utc: DateTime<Utc> },
    /// The time that the host has spent suspended, in all. It comes before what the devices
    /// report, so that a sleep is known before the harm that it did.
    Asleep(Seconds),
    /// A card delivered a block, which is on its way to the disk.
    Audio {
        card: usize,
        /// How long the block is.
        frames: Frames,
        /// When its first frame was captured, by the driver's estimate.
        captured: HostTime,
    },
    /// A card delivered a block for which the queue to the disk had no room.
    AudioDropped(usize, Frames),
    /// A card's driver reported an overrun.
    Overrun(usize),
    /// A card is gone, for this reason.
    CardLost(usize, SoundTrouble),
    /// A burst was handed to the speaker.
    Cued(Cue),
    /// These frames of the playback began to leave the host.
    Played(Span<Frames>),
    /// The speaker is gone, for this reason.
    SpeakerLost(SoundTrouble),
    /// The answer to an [`Action::Listen`].
    Heard(Heard),
    /// About once a second: what the microphones have picked up since this time.
    Rumble(HostTime, Vec<MicRumble>),
    /// A reading, `None` if invalid, with the sensor's status code.
    Wind(Option<Wind>, Option<u32>),
    /// Why there are no wind readings.
    AnemometerTrouble(Trouble),
    /// Where the head is.
    HeadAt(HeadReading),
    /// The angles to which the head's device can safely be sent.
    HeadRange(CableLimits),
    /// In preflight the head moved away from its target.
    HeadStrayed { at: HeadAngle, target: HeadAngle },
    /// Where the operator must turn the head; none when that is no longer needed.
    HeadPrompt(Option<HeadAngle>),
    /// Why the head's angle is unknown.
    HeadTrouble(Trouble),
    /// A move might have passed the cable limits.
    MoveRefused(Trouble),
    /// A GNSS fix, as its journal event.
    Fix(session::Event),
    /// Why there is no fix.
    GnssTrouble(Trouble),
    /// The state of the disk.
    Disk {
        /// What will be free once the queue is written.
        free_bytes: u64,
        /// The audio that waits in the queue.
        queued: Seconds,
    },
    /// The session cannot be written, in the system's words.
    WriteFailed(String),
    /// The state of the battery.
    Battery(Power),
}

/// The battery's state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Power {
    /// From 0 to 100.
    pub percent: f64,
    /// False on mains.
    pub discharging: bool,
}

/// What came of the search for one burst.
#[derive(Clone, Debug, PartialEq)]
pub struct Heard {
    pub number: BurstNumber,
    /// When it left the host.
    pub played: HostTime,
    /// Each card that had audio to search.
    pub cards: Vec<CardHearing>,
}

/// What one card's microphones made of a burst.
#[derive(Clone, Debug, PartialEq)]
pub struct CardHearing {
    pub card: usize,
    /// Where and when it arrived; none if no microphone heard it.
    pub arrival: Option<(Frames, HostTime)>,
    /// Its microphones, in the profile's order.
    pub mics: Vec<MicSound>,
}

/// What one microphone picked up around a burst.
#[derive(Clone, Debug, PartialEq)]
pub struct MicSound {
    /// Of the burst.
    pub burst: MicHearing,
    /// Of everything, wind included.
    pub level: Dbfs,
    /// Whether its samples are those of an earlier microphone on its card.
    pub is_copy: bool,
}

/// Something that the event loop must do.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Append to the journal.
    Log(Entry),
    /// Journal that a fault began at this time.
    LogAlarm(HostTime, Alarm),
    /// Journal that it was over.
    LogRecovery(HostTime, FaultKind, Part),
    /// Append to the wind log.
    LogWind(HostTime, Option<Wind>, Option<u32>),
    /// Append to the head log.
    LogHead(HostTime, Option<HeadReading>),
    /// Begin to feed the speaker.
    StartPlayback,
    /// Bring the closing burst forward.
    ClosePlayback,
    /// Search for the burst that left the host at this time, and answer with [`Event::Heard`].
    Listen(BurstNumber, HostTime),
    TurnTo(HeadAngle),
    StopHead,
    /// Tell the head's driver that the operator has done as prompted.
    ConfirmHead,
}
