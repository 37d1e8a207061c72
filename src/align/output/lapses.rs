//! Microphones that fail and recover between two bursts, as one with a loose connector does.
//!
//! A microphone that is quiet proves nothing, since the programme pauses and the speaker may too.
//! It has lapsed only if another microphone then hears a loud part of the programme.

use std::path::Path;

use anyhow::Result;

use super::health::heard_levels;
use crate::align::recording::PaddedAudio;
use crate::align::solution::{PlacedRecorder, Solution};
use crate::audio::Take;
use crate::dsp::{
    LANES, SEARCH_WINDOW, Sampler, Signal, Spectra, Whitened, analysis_seconds, median, sound_gain,
};
use crate::session::{Alignment, Exclusion, Reason, Session, names};
use crate::units::{Channel, Dbfs, Decibels, Mic, Seconds, Span};

const STEP: Seconds = Seconds(0.1);
/// So short that taking off the mean leaves out the bass, which a small speaker does not play.
const GLANCE: Seconds = Seconds(0.0027);
/// Against the bursts, which have the programme's mean level.
const QUIET: Decibels = Decibels(-27.0);
const LOUD: Decibels = Decibels(-10.0);
/// Echoes are not counted in what a microphone hears.
const HEARD_LOUD: Decibels = Decibels(-13.0);
/// A lapse is judged in pieces of this many steps, and a shorter one goes unseen.
const PIECE_STEPS: u32 = 5;
/// The loudest pieces of a quiet stretch that are listened to.
const TRIED_PIECES: usize = 3;
const HEARD_SCORE: f64 = 7.0;

/// One microphone, and when it was quiet in aligned time.
struct WatchedMic<'a> {
    placed: PlacedRecorder<'a>,
    prototype: &'a str,
    mic: Mic,
    channel: Channel,
    /// How loud it usually hears the bursts.
    usual: Option<Dbfs>,
    quiet: Vec<Span>,
}

/// None if the session does not hold its programme.
pub fn exclusions(
    session: &Session,
    solution: &Solution,
    alignment: &Alignment,
    scratch: &Path,
) -> Result<Vec<Exclusion>> {
    let take = Take::open_file(&session.folder.join(names::PROGRAMME), scratch).ok();
    let Some((take, playback)) = take.zip(session.profile.playback.as_ref()) else { return Ok(Vec::new()) };
    let programme =
        Played { audio: PaddedAudio::new(take, Vec::new()), level: playback.level_dbfs, alignment };
    let listeners = solution.recorders().map(listeners).collect::<Result<Vec<_>>>()?;
    let listeners: Vec<WatchedMic> = listeners.into_iter().flatten().collect();
    let mut mask = Vec::new();
    for listener in &listeners {
        for &span in &listener.quiet {
            if programme.is_heard_in(span, &listeners)? {
                mask.push(Exclusion {
                    prototype: Some(listener.prototype.to_owned()),
                    mic: Some(listener.mic),
                    ..Exclusion::new(Span::new(span.start - STEP, span.end + STEP), Reason::DeadMic)
                });
            }
        }
    }
    Ok(mask)
}

fn piece() -> Seconds {
    Seconds(f64::from(PIECE_STEPS) * STEP.0)
}

/// The variance of each channel at `time`.
fn glance(signal: &dyn Signal, channels: &[Channel], time: Seconds) -> Result<Vec<f64>> {
    let mut frames = vec![[0.0; LANES]; signal.rate().frames(GLANCE).0 as usize];
    let (mut variances, count) = (Vec::with_capacity(channels.len()), frames.len() as f64);
    for channels in channels.chunks(LANES) {
        signal.read(signal.rate().frames(time).0 as i64, channels, &mut frames)?;
        variances.extend((0..channels.len()).map(|lane| {
            let samples = || frames.iter().map(|frame| f64::from(frame[lane]));
            let mean = samples().sum::<f64>() / count;
            samples().map(|sample| (sample - mean).powi(2)).sum::<f64>() / count
        }));
    }
    Ok(variances)
}

fn listeners(placed: PlacedRecorder<'_>) -> Result<Vec<WatchedMic<'_>>> {
    let (audio, sightings, channels) =
        (&placed.recorder.audio, &placed.recorder.bursts.sightings, placed.recorder.channels());
    let mut quiet: Vec<Vec<Span>> = vec![Vec::new(); channels.len()];
    for around in sightings.windows(2) {
        // The speaker may have been turned down or up in between.
        let ceiling = |mic: usize| {
            let [before, after] = [0, 1].map(|side| around[side].hearings[mic]);
            before.delay.and(after.delay).map(|_| before.level.0.min(after.level.0) + QUIET.0)
        };
        let ceilings: Vec<Option<f64>> = (0..channels.len()).map(ceiling).collect();
        let between = Span::new(around[0].start, around[1].start).map(|start| audio.time_of(start));
        let mut since: Vec<Option<Seconds>> = vec![None; channels.len()];
        for step in 0..=(between.length().0 / STEP.0).ceil() as u32 {
            let time = between.start + Seconds(f64::from(step) * STEP.0);
            let is_recorded = time < between.end && audio.is_whole(Span::new(time, time + GLANCE));
            for (mic, variance) in glance(audio, &channels, time)?.into_iter().enumerate() {
                if is_recorded && ceilings[mic].is_some_and(|ceiling| Dbfs::from_power(variance).0 < ceiling)
                {
                    since[mic].get_or_insert(time);
                } else if let Some(start) = since[mic].take().filter(|&start| time - start > piece()) {
                    quiet[mic].extend(placed.aligned_span(Span::new(start, time - STEP)));
                }
            }
        }
    }
    let mics =
        placed.recorder.prototypes.iter().flat_map(|own| own.mics().map(move |mic| (own.name.as_str(), mic)));
    let listener = |(place, ((prototype, mic), quiet))| {
        let usual = median(heard_levels(placed.recorder, place)).map(Dbfs);
        WatchedMic { placed, prototype, mic, channel: channels[place], usual, quiet }
    };
    Ok(mics.zip(quiet).enumerate().map(listener).collect())
}

struct Played<'a> {
    audio: PaddedAudio,
    level: Dbfs,
    alignment: &'a Alignment,
}

impl Played<'_> {
    /// The level of the piece that starts at `place` in the programme, against its mean.
    fn loudness(&self, place: Seconds) -> Result<Decibels> {
        let mut power = 0.0;
        for step in 0..PIECE_STEPS {
            power +=
                glance(&self.audio, &[Channel::from_index(0)], place + Seconds(f64::from(step) * STEP.0))?[0];
        }
        Ok(Dbfs::from_power(power / f64::from(PIECE_STEPS)) - self.level)
    }

    /// Whether one of the `listeners` hears a loud piece within `span`.
    fn is_heard_in(&self, span: Span, listeners: &[WatchedMic]) -> Result<bool> {
        let mut pieces = Vec::new();
        for index in 0..(span.length().0 / piece().0 + 0.01) as u32 {
            let time = span.start + Seconds(f64::from(index) * piece().0);
            let Some(place) = self.alignment.stimulus_position(time) else { continue };
            pieces.extend(
                Some(self.loudness(place)?).filter(|&level| level > LOUD).map(|level| (level, time, place)),
            );
        }
        pieces.sort_by(|a, b| b.0.0.total_cmp(&a.0.0));
        for &(_, time, place) in pieces.iter().take(TRIED_PIECES) {
            let is_awake = |other: &&WatchedMic| !other.quiet.iter().any(|quiet| quiet.contains(time + STEP));
            let mut witnesses: Vec<&WatchedMic> = listeners.iter().filter(is_awake).collect();
            witnesses.dedup_by_key(|witness| witness.prototype);
            for witness in witnesses {
                if self.level_at(witness, time, place)?.is_some_and(|level| level > HEARD_LOUD) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// How loud `witness` hears the programme from `time` on, against its bursts. A speaker that stalled
    /// is behind `place`, and one that is small or was turned down plays less than it is given.
    fn level_at(&self, witness: &WatchedMic, time: Seconds, place: Seconds) -> Result<Option<Decibels>> {
        let Some((start, usual)) = witness.placed.own_time(time).zip(witness.usual) else { return Ok(None) };
        let (sampler, samples) =
            (Sampler::new(&witness.placed.recorder.audio), (piece().0 / analysis_seconds(1.0).0) as usize);
        let band = 400.0..sampler.bandwidth_hz().min(6000.0);
        let heard = sampler.row(witness.channel, start, 1.0, samples)?;
        let first = place - analysis_seconds((SEARCH_WINDOW - samples) as f64 / 2.0);
        let played = Sampler::new(&self.audio).row(Channel::from_index(0), first, 1.0, SEARCH_WINDOW)?;
        let found = Whitened::new(&played, band.clone()).find(&Whitened::new(&heard, band), 0..SEARCH_WINDOW);
        if found.score < HEARD_SCORE {
            return Ok(None);
        }
        let [source, heard] =
            [&played[found.start..][..samples], &heard].map(|row| Spectra::of(row, sampler.bandwidth_hz()));
        let gain = Decibels::from_power_ratio(sound_gain(&source, &heard));
        let loudness = self.loudness(first + analysis_seconds(found.start as f64))?;
        Ok(Some(Decibels(loudness.0 + gain.0 - (usual - self.level).0)))
    }
}
