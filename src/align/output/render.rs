//! Writing the aligned audio: the reference's clock is copied, and every other is resampled.

use std::fs::File;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use super::destination::check_room;
use crate::align::drift::TimeMap;
use crate::align::solution::{PlacedRecorder, Solution, Timing};
use crate::audio::{Encoding, Format, WavWriter};
use crate::dsp::{LANES, LaneBuffer, Lanes, Resampler, Signal};
use crate::profile::Prototype;
use crate::progress::Progress;
use crate::session::{Aligned, Swap};
use crate::store::{Digest, StagedFolder};
use crate::units::{Channel, Seconds, Span};

/// One batch is written while the next is made.
const BATCH_BYTES: usize = 2 << 20;
/// A batch is made in parts that idle threads can take, and each of those in pieces that stay in the cache.
const PART_FRAMES: usize = 8192;
const PIECE_FRAMES: usize = 1024;
/// Past this size, a file is sent to the disk as it grows, and its memory is used again. Hours of
/// audio would otherwise fill the system's cache, and claiming that memory costs as much as resampling.
const CACHED_BYTES: u64 = 384 << 20;
const BATCHES_PER_RELEASE: usize = 32;

/// Writes one file for each prototype. `progress` advances by the milliseconds of each.
pub fn write_audio(
    solution: &Solution,
    swaps: &[Swap],
    staged: &mut StagedFolder,
    progress: &dyn Progress,
) -> Result<()> {
    let inputs: Vec<(PlacedRecorder, &Prototype)> = solution
        .recorders()
        .flat_map(|placed| placed.recorder.prototypes.iter().map(move |own| (placed, own)))
        .collect();
    let file = |&(placed, own): &(_, &'_ Prototype)| {
        let source = Source::new(placed, own.channels.clone(), None);
        let stand_in = |Swap { span, prototypes }: &Swap| {
            let other = &prototypes[1 - prototypes.iter().position(|name| *name == own.name)?];
            let &(placed, other) = inputs.iter().find(|(_, input)| input.name == *other)?;
            let frames = span.map(|time| solution.rate().frames(time).0);
            Some((frames, Source::new(placed, other.channels.clone(), Some(source.format.encoding))))
        };
        (
            Aligned::audio_name(&own.name),
            AlignedFile { swapped: swaps.iter().filter_map(stand_in).collect(), source },
        )
    };
    let files: Vec<(String, AlignedFile)> = inputs.iter().map(file).collect();
    let size =
        |file: &AlignedFile| solution.frames().0.saturating_mul(file.source.format.frame_bytes() as u64);
    check_room(&files.iter().map(|(_, file)| size(file)).collect::<Vec<_>>(), staged.scratch())?;
    progress.stage("writing");
    let write =
        |(name, file): (String, AlignedFile)| Ok((file.write(&staged.path().join(&name), progress)?, name));
    for (digest, name) in files.into_par_iter().map(write).collect::<Result<Vec<_>>>()? {
        staged.vouch_for(name, digest);
    }
    Ok(())
}

struct AlignedFile<'a> {
    source: Source<'a>,
    /// The frames in which the prototype was on another's inputs.
    swapped: Vec<(Span<u64>, Source<'a>)>,
}

impl AlignedFile<'_> {
    /// Fills `out` from the aligned frame `first`.
    fn fill(&self, first: u64, out: &mut [u8]) -> Result<()> {
        let size = self.source.format.frame_bytes();
        self.source.fill(first, out)?;
        for (frames, other) in &self.swapped {
            if let Some(frames) = frames.intersect(Span::new(first, first + (out.len() / size) as u64)) {
                let bytes = frames.map(|frame| (frame - first) as usize * size);
                other.fill(frames.start, &mut out[bytes.start..bytes.end])?;
            }
        }
        Ok(())
    }

    fn write(&self, path: &Path, progress: &dyn Progress) -> Result<Digest> {
        let (frames, format) = (self.source.placed.solution.frames(), self.source.format);
        let (mut writer, size) =
            (WavWriter::create(path, format, Some(frames), "align")?, format.frame_bytes());
        let batch_frames = (BATCH_BYTES / size).next_multiple_of(PART_FRAMES);
        let (mut ready, mut next) = (Vec::new(), Vec::new());
        let file = File::open(path)?;
        for (batch, done) in (0..frames.0).step_by(batch_frames).enumerate() {
            let release = || {
                if done * size as u64 > CACHED_BYTES && batch.is_multiple_of(BATCHES_PER_RELEASE) {
                    crate::system::release_cache(&file);
                }
            };
            let count = (frames.0 - done).min(batch_frames as u64);
            next.resize(count as usize * size, 0);
            let make = |(part, out): (usize, &mut [u8])| self.fill(done + (part * PART_FRAMES) as u64, out);
            let (written, made) = rayon::join(
                || writer.write_bytes(&ready).map(|()| release()),
                || next.par_chunks_mut(PART_FRAMES * size).enumerate().try_for_each(make),
            );
            written.and(made)?;
            std::mem::swap(&mut ready, &mut next);
            progress.advance(count * 1000 / u64::from(format.rate.0));
        }
        writer.write_bytes(&ready)?;
        Ok(writer.finish_with_digest()?.1)
    }
}

/// Some channels of one recorder, on the timeline.
struct Source<'a> {
    placed: PlacedRecorder<'a>,
    channels: Vec<Channel>,
    stored: Format,
    format: Format,
    mapped: Option<(&'a TimeMap, Resampler)>,
}

impl<'a> Source<'a> {
    /// Without an `encoding` it keeps its own, or takes 24 bits if it has fewer.
    fn new(placed: PlacedRecorder<'a>, channels: Vec<Channel>, encoding: Option<Encoding>) -> Self {
        let (stored, rate) = (placed.recorder.audio.take().format(), placed.solution.rate());
        let encoding =
            encoding.unwrap_or(if stored.encoding.bytes() < 3 { Encoding::I24 } else { stored.encoding });
        let mapped = match placed.timing {
            Timing::Mapped(map) => Some((map, Resampler::faithful(stored.rate, rate))),
            _ => None,
        };
        Self { placed, stored, format: Format { rate, channels: channels.len(), encoding }, channels, mapped }
    }

    fn fill(&self, first: u64, out: &mut [u8]) -> Result<()> {
        let tick = self.placed.solution.origin + first as i64;
        match (&self.mapped, self.placed.timing) {
            (Some((map, resampler)), _) => self.resample(map, resampler, tick, out),
            (None, Timing::Reference) => self.copy(tick, out),
            (None, _) => {
                out.fill(0);
                Ok(())
            }
        }
    }

    fn copy(&self, tick: i64, out: &mut [u8]) -> Result<()> {
        let audio = &self.placed.recorder.audio;
        let is_all_in_order = self.channels.iter().map(|channel| channel.index()).eq(0..self.stored.channels);
        if is_all_in_order && self.stored == self.format {
            return audio.read_bytes(tick, out);
        }
        let (size, source_size) = (self.format.frame_bytes(), self.stored.frame_bytes());
        let mut stored = vec![0; out.len() / size * source_size];
        audio.read_bytes(tick, &mut stored)?;
        if self.stored.encoding != self.format.encoding {
            // Eight and sixteen bits widen to 24 exactly.
            let mut samples = vec![0.0; stored.len() / self.stored.encoding.bytes()];
            self.stored.encoding.decode(&stored, &mut samples);
            stored.resize(samples.len() * self.format.encoding.bytes(), 0);
            self.format.encoding.encode(&samples, &mut stored);
        }
        let (sample, mut place) = (self.format.encoding.bytes(), 0);
        for run in self.channels.chunk_by(|a, b| a.index() + 1 == b.index()) {
            let (from, length) = (run[0].index() * sample, run.len() * sample);
            for (out, frame) in
                out.chunks_exact_mut(size).zip(stored.chunks_exact(self.stored.channels * sample))
            {
                out[place..][..length].copy_from_slice(&frame[from..][..length]);
            }
            place += length;
        }
        Ok(())
    }

    fn resample(
        &self,
        map: &TimeMap,
        resampler: &Resampler,
        mut tick: i64,
        mut out: &mut [u8],
    ) -> Result<()> {
        let (rate, source_rate, size) =
            (self.format.rate.hz(), self.stored.rate.hz(), self.format.frame_bytes());
        let (mut buffer, mut lanes, mut frames) = (LaneBuffer::new(0), Vec::<Lanes>::new(), Vec::new());
        while !out.is_empty() {
            let time = Seconds(tick as f64 / rate);
            let (link, until) = map.piece_at(time);
            let count =
                (((until - time).0 * rate).ceil() as usize).clamp(1, PIECE_FRAMES.min(out.len() / size));
            let (start, step) = (link.second_at(time).0 * source_rate, link.pace * source_rate / rate);
            let (first, needed) = resampler.input_for(start, step, count);
            let input = buffer.room_for(needed);
            lanes.resize(count, [0.0; LANES]);
            frames.resize(count * self.channels.len(), 0.0);
            for (group, channels) in self.channels.chunks(LANES).enumerate() {
                self.placed.recorder.audio.read(first, channels, input)?;
                resampler.read(input, start, step, &mut lanes);
                if self.channels.len() != LANES {
                    for (frame, lanes) in frames.chunks_exact_mut(self.channels.len()).zip(&lanes) {
                        frame[group * LANES..]
                            .iter_mut()
                            .zip(&lanes[..channels.len()])
                            .for_each(|(out, x)| *out = *x);
                    }
                }
            }
            let (piece, rest) = out.split_at_mut(count * size);
            self.format
                .encoding
                .encode(if self.channels.len() == LANES { lanes.as_flattened() } else { &frames }, piece);
            (tick, out) = (tick + count as i64, rest);
        }
        Ok(())
    }
}
