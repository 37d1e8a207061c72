//! A stretch of one recorded microphone, to play or to write.

use std::path::Path;
use std::thread::sleep;

use anyhow::{Context, Result, bail};

use super::monitor::find_mic;
use super::opening::in_words;
use super::rig::TICK;
use crate::assess::{self, Timeline};
use crate::audio::{Format, Take, WavWriter, was_made_by};
use crate::device::host::SystemHost;
use crate::device::sound::{self, PlaybackReport};
use crate::dsp::RateConverter;
use crate::progress::Progress;
use crate::session::{Aligned, Event, Exclusion, Reason, Session, names};
use crate::store::StagedFile;
use crate::units::{Channel, Decibels, Frames, HostTime, Mic, SampleRate, Seconds, Span, clock};
use crate::wording;

const COMMAND: &str = "listen";
const PIECE_FRAMES: usize = 1 << 14;
/// The peak to which a stretch is brought for the ear.
const COMFORTABLE_PEAK: f64 = 0.5;
const MOST_GAIN: Decibels = Decibels(40.0);
const STEREO: u16 = 2;

/// A stretch of one microphone, in which lost audio is silence of its true length.
pub struct Replay {
    /// In aligned time.
    pub span: Span,
    /// How much of it is silence in place of audio that was lost.
    pub lost: Seconds,
    take: Take,
    channel: Channel,
    /// Counted as if nothing had been lost.
    first_frame: i64,
    /// The frames that the take lacks, in order and counted likewise.
    losses: Vec<Span<i64>>,
}

impl Replay {
    /// As much of `wanted` as the session has. It comes from the aligned audio if that is up to
    /// date, and else from a card's raw files, which needs no aligning and works during a trip.
    pub fn open(
        session: &Session,
        name: &str,
        mic: Mic,
        wanted: Span,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (prototype, channel) = find_mic(&session.profile, name, mic)?;
        let recording = (session.recordings().into_iter().find(|own| own.prototypes.contains(prototype)))
            .with_context(|| {
                format!("the session has no audio of `{name}` yet; `windrig status` says why")
            })?;
        let mut timeline = Timeline::of(session)?;
        let card =
            recording.card.as_deref().filter(|_| session.corrections.swaps(&session.profile).is_empty());
        if timeline.aligned.is_none() && card.is_none() {
            timeline = assess::prepare(session, progress)?;
        }
        let Some(span) = wanted.intersect(timeline.span) else {
            bail!(
                "{} is not within the session, which ends at {}",
                clock(wanted.start),
                clock(timeline.span.end)
            );
        };
        let is_silent = |own: &&Exclusion| {
            matches!(own.reason, Reason::LostAudio | Reason::DamagedFile) && own.applies_to(name, mic)
        };
        let silences = timeline.mask.iter().filter(is_silent).filter_map(|own| own.span.intersect(span));
        let lost = Seconds(Span::union(silences).iter().fold(0.0, |sum, own| sum + own.length().0));
        let scratch = std::env::temp_dir();
        if let Some(card) = card.filter(|_| timeline.aligned.is_none()) {
            let take = Take::open(&recording.parts, &scratch)?;
            let (first_frame, losses) = place_on_card(&timeline, card, take.format().rate, span.start)
                .context("the journal has no capture times yet; try again in a moment")?;
            return Ok(Self { span, lost, take, channel, first_frame, losses });
        }
        let take = Take::open_file(&Aligned::audio_in(&session.folder.join(names::ALIGNED), name), &scratch)?;
        let first_frame = take.format().rate.frames(span.start).0 as i64;
        Ok(Self {
            span,
            lost,
            take,
            channel: Channel::from_index(mic.index()),
            first_frame,
            losses: Vec::new(),
        })
    }

    fn frames(&self) -> Frames {
        self.take.format().rate.frames(self.span.length())
    }

    fn for_each_piece(&self, mut take_in: impl FnMut(&[f32]) -> Result<()>) -> Result<()> {
        let (end, mut samples) = (self.first_frame + self.frames().0 as i64, Vec::new());
        for start in (self.first_frame..end).step_by(PIECE_FRAMES) {
            let piece = Span::new(start, end.min(start + PIECE_FRAMES as i64));
            samples.clear();
            samples.resize((piece.end - start) as usize, 0.0);
            for held in piece.without(self.losses.iter().copied()) {
                let earlier = self.losses.iter().take_while(|loss| loss.end <= held.start);
                let first = held.start - earlier.map(|loss| loss.end - loss.start).sum::<i64>();
                let place = held.map(|frame| (frame - start) as usize);
                self.take.read_rows(first, &[self.channel], &mut samples[place.start..place.end])?;
            }
            take_in(&samples)?;
        }
        Ok(())
    }

    /// Writes the samples unchanged. Only an earlier excerpt is replaced.
    pub fn write(&self, path: &Path) -> Result<()> {
        let staged = StagedFile::new(path, |path| was_made_by(path, COMMAND))?;
        let format = Format { channels: 1, ..self.take.format() };
        let mut writer = WavWriter::create(staged.path(), format, Some(self.frames()), COMMAND)?;
        self.for_each_piece(|samples| writer.write(samples))?;
        writer.finish()?;
        staged.commit()
    }

    /// The gain that makes it easy to hear: a rig is set to leave room for gusts.
    pub fn comfortable_gain(&self) -> Result<Decibels> {
        let mut peak = 0.0;
        self.for_each_piece(|samples| {
            peak = samples.iter().fold(peak, |most: f32, sample| most.max(sample.abs()));
            Ok(())
        })?;
        Ok(Decibels((20.0 * (COMFORTABLE_PEAK / f64::from(peak)).log10()).min(MOST_GAIN.0).floor()))
    }

    /// Plays it to its end on `device`, or else on the system's usual one.
    pub fn play(&self, device: Option<&str>, gain: Decibels, progress: &dyn Progress) -> Result<()> {
        let (device, now) =
            (device.map_or_else(sound::usual_output, |name| Ok(name.into()))?, SystemHost::clock());
        let mut speaker = sound::open_speaker(&device, STEREO, now.clone()).map_err(in_words)?;
        let mut converter = RateConverter::new(self.take.format().rate, SampleRate::STANDARD, 1)?;
        progress.begin(SampleRate::STANDARD.frames(self.span.length()).0);
        let (mut played, mut silent_at, mut waiting) = (Frames(0), HostTime::default(), Vec::new());
        let mut feed = |waiting: &mut Vec<f32>, to_the_end: bool| -> Result<()> {
            waiting.iter_mut().for_each(|sample| *sample = (*sample * gain.gain() as f32).clamp(-1.0, 1.0));
            loop {
                let count = speaker.room(now()).min(waiting.len());
                speaker.write(waiting.drain(..count).as_slice());
                while let Some(report) = speaker.next_report(now()) {
                    match report {
                        PlaybackReport::Played { frames, at } => {
                            silent_at =
                                at + SampleRate::STANDARD.seconds(Frames(frames.end.0 - frames.start.0));
                            played = frames.end;
                        }
                        PlaybackReport::Lost(why) => bail!("{device}: {}", wording::sound_trouble(&why)),
                    }
                }
                progress.reach(played.0);
                if waiting.is_empty() && (!to_the_end || (played == speaker.written() && now() > silent_at)) {
                    return Ok(());
                }
                sleep(TICK);
            }
        };
        self.for_each_piece(|samples| {
            converter.push(samples, &mut waiting).and_then(|()| feed(&mut waiting, false))
        })?;
        converter.finish(&mut waiting)?;
        feed(&mut waiting, true)
    }
}

/// The frame of a card at aligned `time`, and its losses, all counted as if nothing had been lost.
fn place_on_card(
    timeline: &Timeline,
    name: &str,
    rate: SampleRate,
    time: Seconds,
) -> Option<(i64, Vec<Span<i64>>)> {
    let (mut gaps, mut clocks) = (Vec::new(), Vec::new());
    for entry in &timeline.session.journal {
        match &entry.event {
            Event::Gap(gap) if gap.card == name => gaps.push((timeline.time_of(entry.host_s), gap)),
            Event::Clock { card, frame, .. } if card == name => {
                clocks.push((timeline.time_of(entry.host_s), frame))
            }
            _ => {}
        }
    }
    let (stamped, frame) =
        clocks.into_iter().min_by(|a, b| (a.0 - time).0.abs().total_cmp(&(b.0 - time).0.abs()))?;
    let (mut first_frame, mut lost) = (frame.0 as i64 + ((time - stamped).0 * rate.hz()).round() as i64, 0);
    let mut losses = Vec::new();
    gaps.sort_by_key(|(_, gap)| gap.frame);
    for (began, gap) in gaps {
        let (start, length) = (gap.frame.0 as i64 + lost, gap.lost_frames.0 as i64);
        losses.push(Span::new(start, start + length));
        lost += length;
        // A stamp on the very frame of a gap may be from either side of it.
        let is_before_stamp =
            (gap.frame, began + Seconds(rate.seconds(gap.lost_frames).0 / 2.0)) < (*frame, stamped);
        first_frame += if is_before_stamp { length } else { 0 };
    }
    Some((first_frame, losses))
}
