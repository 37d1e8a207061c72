//! One recorder by itself: its audio with its losses as silence, the bursts that it heard, and its
//! clock against the host's and the speaker's.

mod bursts;
mod host_clock;
mod link;
mod padded_audio;
mod recorder;
mod rough_link;
pub mod speaker_clock;

pub use bursts::{DueBurst, HeardBursts, Playlist, Sighting};
pub use host_clock::HostClock;
pub use link::Link;
pub use padded_audio::{Amendment, Edit, FilePosition, PaddedAudio};
pub use recorder::Recorder;
pub use rough_link::RoughLink;
pub use speaker_clock::BurstInterval;
