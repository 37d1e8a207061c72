//! Reading and writing sound files. Samples are `f32`, with full scale at ±1.
//!
//! [`SoundReader`] streams any readable file from its start. [`Take`] gives random access, from
//! many threads, to a recording that may be split over several files.

mod clipping;
mod compressed;
mod container;
mod edit_list;
mod encoding;
mod faults;
mod folder;
mod label_track;
mod reader;
mod take;
mod track;
mod wav_file;
mod writer;

pub use clipping::{CLIP_LEVEL, clip_level};
pub use encoding::{Encoding, Format};
pub use faults::LengthFault;
pub use folder::{SOUND_EXTENSIONS, sound_files};
pub use label_track::audacity_line;
pub use reader::SoundReader;
pub use take::Take;
pub use track::{Part, stated_length};
pub use writer::{WavWriter, was_made_by};
