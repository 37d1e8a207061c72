//! One recording on its own clock, with silence wherever audio is known to have been lost, and
//! without the frames that it is known to have gained.
//!
//! A [`FilePosition`] counts what is in the files, and never changes. A time on the recording also
//! counts the edits before it, and so moves whenever one is found or sized anew.

use anyhow::Result;

use crate::audio::{Encoding, Take};
use crate::dsp::{LANES, Lanes, Signal};
use crate::session::Evidence;
use crate::units::{Channel, Frames, SampleRate, Seconds, Span};

/// A place in a recording's files, in frames and fractions of one.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct FilePosition(pub f64);

/// Frames that the clock counted but the files do not hold, or the other way round.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edit {
    /// The first frame of the files that comes after a loss, or that was gained.
    pub before: Frames,
    /// The frames of the files that may lie on either side of it.
    pub doubtful: Option<Span<Frames>>,
    pub lost: Frames,
    pub gained: Frames,
    pub uncertainty_frames: f64,
    pub evidence: Evidence,
}

impl Edit {
    /// A loss whose place and size are exact.
    pub fn loss(before: Frames, lost: Frames, evidence: Evidence) -> Self {
        Self { before, doubtful: None, lost, gained: Frames(0), uncertainty_frames: 0.0, evidence }
    }
}

/// A change to a recording's list of edits.
pub enum Amendment {
    Add(Edit),
    Resize { index: usize, by_frames: f64, uncertainty_frames: f64 },
}

impl Amendment {
    pub fn apply_all(amendments: Vec<Self>, audio: &mut PaddedAudio) {
        audio.amend(|edits| {
            for amendment in amendments {
                match amendment {
                    Self::Add(edit) => edits.push(edit),
                    Self::Resize { index, by_frames, uncertainty_frames } => {
                        let lost = Frames((edits[index].lost.0 as f64 + by_frames).round() as u64);
                        edits[index] = Edit { lost, uncertainty_frames, ..edits[index] };
                    }
                }
            }
        });
    }
}

pub struct PaddedAudio {
    take: Take,
    edits: Vec<Edit>,
    /// For each edit: all that has been lost, less all that has been gained, up to and including it.
    totals: Vec<i64>,
    /// The union of the silences and the doubtful stretches.
    spoiled: Vec<Span>,
}

impl PaddedAudio {
    pub fn new(take: Take, edits: Vec<Edit>) -> Self {
        let mut audio = Self { take, edits, totals: Vec::new(), spoiled: Vec::new() };
        audio.amend(|_| {});
        audio
    }

    pub fn take(&self) -> &Take {
        &self.take
    }

    /// Adds, resizes or removes edits.
    pub fn amend(&mut self, edit: impl FnOnce(&mut Vec<Edit>)) {
        edit(&mut self.edits);
        self.edits.retain(|edit| edit.lost + edit.gained > Frames(0));
        self.edits.sort_by_key(|edit| edit.before);
        // No edit lies outside the files, or among the frames that the one before it gained.
        let mut free = Frames(0);
        for edit in &mut self.edits {
            edit.before = edit.before.clamp(free, self.take.frames());
            free = (edit.before + edit.gained).min(self.take.frames());
            edit.gained = Frames(free.0 - edit.before.0);
        }
        let add = |total: &mut i64, edit: &Edit| {
            *total += edit.lost.0 as i64 - edit.gained.0 as i64;
            Some(*total)
        };
        self.totals = self.edits.iter().scan(0, add).collect();
        self.spoiled = Span::union(self.silences().into_iter().map(|(span, _)| span).chain(self.doubts()));
    }

    pub fn length(&self) -> Seconds {
        self.rate().seconds(self.frames())
    }

    /// A frame that was gained gives the time of the first after it.
    pub fn time_of(&self, position: FilePosition) -> Seconds {
        let passed = self.edits.partition_point(|loss| loss.before.0 as f64 <= position.0);
        let resumed =
            passed.checked_sub(1).map_or(f64::NEG_INFINITY, |last| self.silent_ticks(last).end.0 as f64);
        Seconds((position.0 + self.added_by(passed) as f64).max(resumed) / self.rate().hz())
    }

    /// A time inside a loss gives the first frame after it.
    pub fn position_at(&self, time: Seconds) -> FilePosition {
        let tick = time.0 * self.rate().hz();
        let passed = self.edits_ended_by(tick);
        let next = self.edits.get(passed).map_or(f64::INFINITY, |loss| loss.before.0 as f64);
        FilePosition((tick - self.added_by(passed) as f64).min(next))
    }

    /// Every silence with its cause, those left by missing files included.
    pub fn silences(&self) -> Vec<(Span, Edit)> {
        let known = self.timed_edits().filter(|(_, edit)| edit.lost > Frames(0));
        let missing = self.take.holes().into_iter().map(|hole| {
            (
                self.span_of(hole),
                Edit::loss(hole.start, Frames(hole.end.0 - hole.start.0), Evidence::MissingFile),
            )
        });
        let mut silences: Vec<_> = known.chain(missing).collect();
        silences.sort_by_key(|(_, loss)| loss.before);
        silences
    }

    /// Each time at which gained frames are left out.
    pub fn gains(&self) -> impl Iterator<Item = (Seconds, Edit)> {
        self.timed_edits().filter(|(_, edit)| edit.gained > Frames(0)).map(|(span, edit)| (span.start, edit))
    }

    fn timed_edits(&self) -> impl Iterator<Item = (Span, Edit)> {
        self.edits.iter().enumerate().map(|(index, &edit)| (self.silence(index), edit))
    }

    /// The stretches whose audio may belong on the other side of a loss.
    pub fn doubts(&self) -> impl Iterator<Item = Span> {
        self.edits.iter().filter_map(|loss| Some(self.span_of(loss.doubtful?)))
    }

    /// The least certainly sized of the losses that touch `span`, by its place in the list that
    /// [`Self::amend`] edits.
    pub fn loosest_loss_in(&self, span: Span) -> Option<(usize, Edit)> {
        let first = self.edits_ended_by(span.start.0 * self.rate().hz());
        let inside = (first..self.edits.len()).take_while(|&index| self.silence(index).start < span.end);
        inside
            .map(|index| (index, self.edits[index]))
            .max_by(|a, b| a.1.uncertainty_frames.total_cmp(&b.1.uncertainty_frames))
    }

    /// Whether all of `span` is captured audio in its right place.
    pub fn is_whole(&self, span: Span) -> bool {
        let next = self.spoiled.partition_point(|spoiled| spoiled.end <= span.start);
        self.spoiled.get(next).is_none_or(|spoiled| spoiled.start >= span.end)
    }

    /// Fills `bytes` with frames as they are stored, from tick `first`.
    pub fn read_bytes(&self, first: i64, bytes: &mut [u8]) -> Result<()> {
        let format = self.take.format();
        let silence = if format.encoding == Encoding::U8 { 128 } else { 0 };
        self.read_runs(first, bytes, format.frame_bytes(), silence, |frame, run| {
            self.take.read_bytes(frame, run)
        })
    }

    fn read_runs<T: Copy>(
        &self,
        first: i64,
        mut out: &mut [T],
        per_frame: usize,
        silence: T,
        read: impl Fn(i64, &mut [T]) -> Result<()>,
    ) -> Result<()> {
        let mut tick = first;
        while !out.is_empty() {
            let passed = self.edits_ended_by(tick as f64);
            let next = self.edits.get(passed).map(|_| self.silent_ticks(passed).map(|tick| tick.0 as i64));
            let is_silent = next.is_some_and(|next| next.start <= tick);
            let left =
                next.map_or(i64::MAX, |next| if is_silent { next.end - tick } else { next.start - tick });
            let frames = (out.len() / per_frame).min(left as usize);
            let (run, rest) = out.split_at_mut(frames * per_frame);
            if is_silent {
                run.fill(silence);
            } else {
                read(tick - self.added_by(passed), run)?;
            }
            (tick, out) = (tick + frames as i64, rest);
        }
        Ok(())
    }

    /// How much the first `count` edits lengthen the recording.
    fn added_by(&self, count: usize) -> i64 {
        count.checked_sub(1).map_or(0, |last| self.totals[last])
    }

    fn edits_ended_by(&self, tick: f64) -> usize {
        let (mut low, mut high) = (0, self.edits.len());
        while low < high {
            let middle = (low + high) / 2;
            if self.silent_ticks(middle).end.0 as f64 <= tick { low = middle + 1 } else { high = middle }
        }
        low
    }

    fn silent_ticks(&self, index: usize) -> Span<Frames> {
        let Edit { before, lost, .. } = self.edits[index];
        let start = Frames(before.0.saturating_add_signed(self.added_by(index)));
        Span::new(start, start + lost)
    }

    fn silence(&self, index: usize) -> Span {
        self.silent_ticks(index).map(|tick| self.rate().seconds(tick))
    }

    pub fn span_of(&self, frames: Span<Frames>) -> Span {
        frames.map(|frame| self.time_of(FilePosition(frame.0 as f64)))
    }
}

impl Signal for PaddedAudio {
    fn rate(&self) -> SampleRate {
        self.take.format().rate
    }

    fn frames(&self) -> Frames {
        Frames(self.take.frames().0.saturating_add_signed(self.added_by(self.edits.len())))
    }

    fn read(&self, first: i64, channels: &[Channel], out: &mut [Lanes]) -> Result<()> {
        self.read_runs(first, out, 1, [0.0; LANES], |frame, run| self.take.read_eights(frame, channels, run))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const HELD: i16 = 400;

    /// Audio whose samples count from 1, with losses of (before, lost) frames.
    fn counting(losses: &[(u64, u64)]) -> (PaddedAudio, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("count.wav");
        let spec = hound::WavSpec {
            channels: 1,
            sample_rate: 48_000,
            bits_per_sample: 16,
            sample_format: hound::SampleFormat::Int,
        };
        let mut file = hound::WavWriter::create(&path, spec).unwrap();
        (1..=HELD).for_each(|sample| file.write_sample(sample).unwrap());
        file.finalize().unwrap();
        let loss = |&(before, lost)| Edit::loss(Frames(before), Frames(lost), Evidence::Correlation);
        (
            PaddedAudio::new(
                Take::open_file(&path, folder.path()).unwrap(),
                losses.iter().map(loss).collect(),
            ),
            folder,
        )
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(40))]
        #[test]
        fn each_loss_reads_as_silence_of_its_length_and_moves_what_follows(
            losses in prop::collection::vec((0..=HELD as u64, 0..50u64), 0..6),
        ) {
            let (audio, _folder) = counting(&losses);
            let mut wanted = Vec::new();
            for frame in 0..=HELD {
                let lost: u64 = losses.iter().filter(|loss| loss.0 == frame as u64).map(|loss| loss.1).sum();
                wanted.extend(vec![0; lost as usize]);
                let time = audio.time_of(FilePosition(frame.into()));
                prop_assert!((time.0 * 48_000.0 - wanted.len() as f64).abs() < 1e-6);
                wanted.extend((frame < HELD).then_some(frame + 1));
            }
            let mut bytes = vec![1; 2 * audio.frames().0 as usize];
            audio.read_bytes(0, &mut bytes).unwrap();
            prop_assert_eq!(bytes, wanted.into_iter().flat_map(i16::to_le_bytes).collect::<Vec<_>>());
        }
    }

    #[test]
    fn gained_frames_are_left_out_and_what_follows_moves_up() {
        let (mut audio, _folder) = counting(&[(300, 5)]);
        let gain = Edit { gained: Frames(40), ..Edit::loss(Frames(100), Frames(0), Evidence::Correlation) };
        Amendment::apply_all(vec![Amendment::Add(gain)], &mut audio);
        let mut bytes = vec![1; 2 * audio.frames().0 as usize];
        audio.read_bytes(0, &mut bytes).unwrap();
        let wanted = (1..=100).chain(141..=300).chain([0; 5]).chain(301..=HELD);
        assert_eq!(bytes, wanted.flat_map(i16::to_le_bytes).collect::<Vec<_>>());
        let tick = |frame: f64| (audio.time_of(FilePosition(frame)).0 * 48_000.0).round();
        assert_eq!([99.0, 120.0, 150.0, 300.0].map(tick), [99.0, 100.0, 110.0, 265.0]);
        assert_eq!(audio.position_at(Seconds(110.0 / 48_000.0)).0.round(), 150.0);
    }

    #[test]
    fn a_loss_that_is_resized_to_nothing_leaves_the_audio_whole() {
        let (mut audio, _folder) = counting(&[(100, 30)]);
        let span = Span::new(90.0, 110.0).map(|frame| Seconds(frame / 48_000.0));
        assert!(!audio.is_whole(span));
        assert_eq!(audio.position_at(span.end), FilePosition(100.0));
        Amendment::apply_all(
            vec![Amendment::Resize { index: 0, by_frames: -30.2, uncertainty_frames: 0.1 }],
            &mut audio,
        );
        assert!(audio.is_whole(span) && audio.silences().is_empty());
    }
}
