//! The session on disk: the only place where the field side and the desk side meet.
//!
//! `docs/session-format.md` describes the files.

mod absent;
mod aligned;
pub mod checksums;
mod corrections;
mod damage;
mod exclusions;
mod freshness;
mod header;
mod journal;
mod lines;
mod logs;
mod place;
mod reader;
mod recordings;
mod rewiring;
pub mod segments;
mod turn;
pub mod verify;
mod writer;

pub use absent::absent_audio;
pub use aligned::{
    ALIGNMENT_VERSION, Aligned, AlignedGain, AlignedGap, AlignedPrototype, Alignment, BurstReception,
    BurstRecord, DriftPoint, MicHealth, Rate, WindRow,
};
pub use corrections::{Addition, Corrections, Swap};
pub use damage::{Content, Damage, DamagedFile};
pub use exclusions::{Exclusion, Reason};
pub use header::{FORMAT_VERSION, Header, Origin};
pub use journal::{Ending, Entry, Event, Evidence, FaultKind, Gap, MicHearing, Subject};
pub use logs::HeadReading;
pub use place::Place;
pub use reader::{Session, is_session};
pub use recordings::{Recording, segment_name};
pub use turn::{Access, Turn};
pub use writer::SessionWriter;

/// The names of a session's files and folders.
pub mod names {
    pub const HEADER: &str = "session.toml";
    /// One loop of what was played.
    pub const PROGRAMME: &str = "programme.wav";
    pub const CORRECTIONS: &str = "corrections.toml";
    pub const JOURNAL: &str = "events.jsonl";
    /// The wind log, as read and, in the aligned folder, on the audio timeline.
    pub const WIND: &str = "wind.csv";
    pub const HEAD: &str = "head.csv";
    /// The folder of captured and imported audio.
    pub const RAW: &str = "raw";
    pub const CHECKSUMS: &str = "SHA256SUMS";
    /// The page that `report` writes.
    pub const REPORT: &str = "report.html";
    /// The folder that `align` writes.
    pub const ALIGNED: &str = "aligned";
    /// In the aligned folder: what was found.
    pub const ALIGNMENT: &str = "alignment.json";
    /// In the aligned folder: the findings that only the audio shows.
    pub const HEARD: &str = "heard.json";
    /// In the aligned folder: the mask.
    pub const EXCLUSIONS: &str = "exclusions.csv";
    /// In the aligned folder: the files that failed their checksums, if any did.
    pub const DAMAGE: &str = "damaged.json";
}
