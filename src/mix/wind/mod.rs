//! The wind: sessions and plain recordings, and the stretches of them that a mixture may take.

mod blocks;
mod choice;
mod inputs;
mod plain;
mod session;
mod source;
mod stretches;

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use blocks::Blocks;
pub use choice::choose;
pub use inputs::Inputs;
pub use session::WindEar;
pub use source::WindSource;
pub use stretches::{LEAST_PURITY, Stretch};

use crate::acoustics::{Exposed, Rows, Shelved, Twins};
use crate::audio::Take;
use crate::units::{Mic, SampleRate, Seconds};

/// A session or a plain file: one clock, and so one set of gusts.
pub struct Recording {
    pub source: WindSource,
    /// Recordings of one bundle may hold the same gusts, so they stay in one split.
    pub bundle: Option<PathBuf>,
    /// Its exposed prototypes. A plain file has one, without a name.
    pub devices: Vec<Device>,
    /// In order of time.
    pub stretches: Vec<Stretch>,
}

pub struct Device {
    pub prototype: Option<String>,
    pub rate: SampleRate,
    pub mics: usize,
    pub pairs: Vec<[Mic; 2]>,
    /// Its length, if it is shorter than a mixture and must be repeated.
    pub repeats_after: Option<Seconds>,
    audio: PathBuf,
    /// The twin's audio, and the response to it.
    twin: Option<(PathBuf, Shelved)>,
}

impl Device {
    pub fn open(&self, scratch: &Path) -> Result<Exposed> {
        Ok(match &self.twin {
            None => Exposed::Alone(Rows::new(Take::open_file(&self.audio, scratch)?, self.rate)),
            Some((twin, response)) => {
                Exposed::Twinned(Box::new(Twins::open(&self.audio, twin, self.rate)?), response.separator()?)
            }
        })
    }

    /// The places of `mic`, or of all.
    pub fn places(&self, mic: Option<Mic>) -> Range<usize> {
        mic.map_or(0..self.mics, |mic| mic.index()..mic.index() + 1)
    }
}

/// A stretch, with the place of its recording.
pub type Gust<'a> = (usize, &'a Stretch);
