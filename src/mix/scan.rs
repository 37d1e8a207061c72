//! One pass through a sound file: its level over time, and what tells it from other recordings.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use twox_hash::XxHash3_128;

use super::caveat::{Caveat, Caveats};
use super::folder::Mixtures;
use crate::assess::{Finding, Problem};
use crate::audio::{CLIP_LEVEL, Format, LengthFault, SOUND_EXTENSIONS, SoundReader, sound_files};
use crate::dsp::mean_square;
use crate::measure::Content;
use crate::store::portable_name;
use crate::units::{Dbfs, Frames, Seconds};

/// Excerpts start at whole ticks, where every usual rate has a sample.
pub const TICKS_PER_S: f64 = 25.0;
/// About the rounding noise of 16 bits.
pub const SILENCE: Dbfs = Dbfs(-90.0);
/// A recording that was normalised touches full scale too, but not so often in one tick.
const CLIPPED_SAMPLES: usize = 3;
/// A float file that goes this far past full scale was not limited there.
const HEADROOM_PEAK: f32 = 1.5;
const TICKS_PER_READ: usize = 16;

/// A sound file among the inputs.
#[derive(Clone, Debug)]
pub struct Input {
    pub path: PathBuf,
    /// Its path within the folder that was given.
    pub name: String,
}

impl Input {
    pub fn under(root: &Path, path: PathBuf) -> Self {
        Self { name: portable_name(path.strip_prefix(root).unwrap_or(&path)), path }
    }

    pub fn has_sound_name(path: &Path) -> bool {
        path.extension().is_some_and(|own| SOUND_EXTENSIONS.iter().any(|one| own.eq_ignore_ascii_case(one)))
    }

    /// The sound files in some `folders` and below, but for earlier results that lie among them.
    /// There must be some.
    pub fn all_in(folders: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for folder in folders {
            for file in sound_files(folder) {
                let file = file.with_context(|| format!("cannot list {}", folder.display()))?;
                if !file.ancestors().skip(1).take_while(|above| above != folder).any(Mixtures::is_in) {
                    files.push(file);
                }
            }
        }
        ensure!(
            !files.is_empty(),
            "{} holds no sound files, or only ones that `mix` wrote; give a folder with WAV, FLAC, MP3, Ogg or M4A files",
            folders[0].display()
        );
        Ok(files)
    }

    /// Notes what went wrong with its `scan`, and gives that back if it can be used.
    pub fn accept(&self, scan: Result<Scan>, remarks: &mut Remarks) -> Option<Scan> {
        let scan = match scan {
            Ok(scan) => scan,
            Err(error) => {
                remarks.caveats.add(Caveat::LeftOut { why: format!("{error:#}") });
                remarks.findings.push(Finding::new(Problem::InputUnreadable { name: self.name.clone() }));
                return None;
            }
        };
        if let Some(fault) = scan.fault.filter(|fault| fault.is_loss()) {
            remarks.caveats.add(Caveat::LeftOut { why: format!("the end of {}, since {fault}", self.name) });
            remarks.findings.push(Finding::new(Problem::InputCutShort));
        }
        let is_heard = |own: &Content| Dbfs::from_power(own.power.into()) > SILENCE;
        if !scan.channels.iter().flatten().any(is_heard) {
            remarks.caveats.add(Caveat::Silent { names: vec![self.name.clone()] });
            return None;
        }
        Some(scan)
    }
}

/// What comes up while the inputs are read.
#[derive(Default)]
pub struct Remarks {
    pub findings: Vec<Finding>,
    pub caveats: Caveats,
}

pub struct Scan {
    pub format: Format,
    pub length: Seconds,
    /// About a tick.
    pub hop: Seconds,
    /// For each channel, or for their mean, each hop without its offset from zero.
    pub channels: Vec<Vec<Content>>,
    /// Of the samples, so that a copy in another lossless format has the same.
    pub digest: u128,
    fault: Option<LengthFault>,
}

impl Scan {
    pub fn of(path: &Path, as_mono: bool) -> Result<Self> {
        let mut reader = SoundReader::open(path)?;
        let format = reader.format();
        let (hop, width) = (format.rate.frames(Seconds(1.0 / TICKS_PER_S)).0 as usize, format.channels);
        let mut channels = vec![Vec::new(); if as_mono { 1 } else { width }];
        let (mut digest, mut frames, mut peak) = (XxHash3_128::new(), 0, 0f32);
        let (mut samples, mut row) = (Vec::new(), Vec::new());
        while let count @ 1.. = reader.read(TICKS_PER_READ * hop, &mut samples)? {
            digest.write(bytemuck::cast_slice(&samples));
            frames += count as u64;
            for tick in samples.chunks(hop * width) {
                for (channel, contents) in channels.iter_mut().enumerate() {
                    let sample = |frame: &[f32]| if as_mono { mean(frame) } else { frame[channel] };
                    row.clear();
                    row.extend(tick.chunks_exact(width).map(sample));
                    let clipped = row.iter().filter(|sample| sample.abs() >= CLIP_LEVEL).count();
                    if clipped > 0 {
                        peak = row.iter().fold(peak, |peak, sample| peak.max(sample.abs()));
                    }
                    remove_offset(&mut row);
                    let power = mean_square(&row) as f32;
                    contents.push(Content { power, impurity: 0.0, clipped: clipped >= CLIPPED_SAMPLES });
                }
            }
        }
        ensure!(
            channels.iter().flatten().all(|content| content.power.is_finite()),
            "{} holds numbers that are too large to be sound",
            path.display()
        );
        channels.iter_mut().flatten().for_each(|content| content.clipped &= peak < HEADROOM_PEAK);
        let [length, hop] = [frames, hop as u64].map(|frames| format.rate.seconds(Frames(frames)));
        Ok(Self { format, length, hop, channels, digest: digest.finish_128(), fault: reader.length_fault() })
    }
}

pub fn mean(samples: &[f32]) -> f32 {
    (samples.iter().map(|&sample| f64::from(sample)).sum::<f64>() / samples.len().max(1) as f64) as f32
}

pub fn remove_offset(samples: &mut [f32]) {
    let offset = mean(samples);
    samples.iter_mut().for_each(|sample| *sample -= offset);
}

/// Running sums of one microphone's frames, from which any stretch is judged at once.
pub struct Track {
    hop: Seconds,
    frame: Seconds,
    /// Before each frame: the power, the impurity, and how many frames clipped.
    sums: Vec<[f64; 3]>,
}

/// What a stretch holds.
pub struct Held {
    /// The mean square.
    pub power: f64,
    /// The share of that which is not wind.
    pub impure_share: f64,
    pub clipped: bool,
}

impl Track {
    pub fn new(contents: &[Content], hop: Seconds, frame: Seconds) -> Self {
        let mut sums = vec![[0.0; 3]];
        for (index, own) in contents.iter().enumerate() {
            let more = [own.power, own.impurity, own.clipped.into()];
            sums.push(std::array::from_fn(|part| sums[index][part] + f64::from(more[part])));
        }
        Self { hop, frame, sums }
    }

    /// A frame that reaches past an end counts against the stretch, and never for it.
    pub fn held(&self, start: Seconds, length: Seconds) -> Held {
        const ROUNDING: f64 = 1e-6;
        let place = |time: Seconds| time.0 / self.hop.0;
        let (first_from, end) = (|time| (place(time) - ROUNDING).ceil(), start + length);
        let first_after = |time| (place(time) + ROUNDING).floor() + 1.0;
        let sum = |first: f64, end: f64, part: usize| {
            let at = |frame: f64| self.sums[(frame as usize).min(self.sums.len() - 1)][part];
            at(end.max(first)) - at(first)
        };
        let power = sum(first_from(start), first_after(end - self.frame), 0).max(0.0);
        let [impurity, clipped] =
            [1, 2].map(|part| sum(first_after(start - self.frame), first_from(end), part));
        Held { power: power / place(length), impure_share: impurity / power, clipped: clipped > 0.5 }
    }
}

pub fn tick_time(tick: u32) -> Seconds {
    Seconds(f64::from(tick) / TICKS_PER_S)
}

/// The last tick at or before `time`; 0 for a negative one.
pub fn last_tick(time: Seconds) -> u32 {
    (time.0 * TICKS_PER_S + 1e-6) as u32
}

/// The deepest folder that holds all `paths`.
pub fn common_folder<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> PathBuf {
    let shared = |one: PathBuf, other: PathBuf| {
        one.components().zip(other.components()).take_while(|(a, b)| a == b).map(|parts| parts.0).collect()
    };
    paths.into_iter().filter_map(|path| path.parent().map(Path::to_owned)).reduce(shared).unwrap_or_default()
}

/// A path that is spelled alike however it was given. A file keeps its own name if it is a link.
pub fn settled(path: &Path) -> Result<PathBuf> {
    let settle = || match path.file_name().filter(|_| path.metadata().is_ok_and(|own| !own.is_dir())) {
        Some(name) => {
            std::path::absolute(path)?.with_file_name("").canonicalize().map(|folder| folder.join(name))
        }
        None => path.canonicalize(),
    };
    settle().with_context(|| format!("cannot open {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gust_just_outside_a_stretch_does_not_make_it_pure() {
        let content = |power| Content { power, impurity: 1.0, clipped: power > 1.0 };
        let track = Track::new(&[1e6, 1.0, 1.0, 1.0, 1.0, 1.0].map(content), Seconds(1.0), Seconds(2.0));
        let (touching, clear) =
            (track.held(Seconds(0.5), Seconds(4.0)), track.held(Seconds(2.0), Seconds(4.0)));
        assert!(touching.clipped && touching.impure_share > 1.0 && !clear.clipped);
        assert!(track.held(Seconds(0.0), Seconds(4.0)).impure_share < 1e-5);
    }
}
