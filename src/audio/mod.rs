//! Reading and writing sound files. Samples are `f32`, with full scale at ±1.
//!
//! [`SoundReader`] streams any readable file from its start. [`Take`] gives random access, from
//! many threads, to a recording that may be split over several files.

mod compressed;
mod container;
mod edit_list;
mod encoding;
mod faults;
mod folder;
mod label_track;
mod reader;
mod take;
mod wav_file;
mod writer;

pub use encoding::{Encoding, Format};
pub use faults::LengthFault;
pub use folder::{SOUND_EXTENSIONS, sound_files};
pub use label_track::audacity_line;
pub use reader::SoundReader;
pub use take::{Part, Take, stated_length};
pub use writer::{WavWriter, was_made_by};

/// A sample this large has clipped: converters and limiters stop a little short of full scale.
pub const CLIP_LEVEL: f32 = 0.999;
