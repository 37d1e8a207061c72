//! Finding the bursts of one recording.
//!
//! Once one burst is known the next is looked for where it is due, so most of the audio is never
//! read. Only after a miss is the recording scanned.

use anyhow::Result;

use super::padded_audio::{FilePosition, PaddedAudio};
use crate::dsp::{
    CrossSpectrum, FRAME, Polarity, Sampler, Samples, Signal, Spectra, analysis_seconds, median,
};
use crate::stimulus::{
    BURST_BAND_HZ, BURST_LENGTH, BurstNumber, Hearing, Pattern, Placement, Schedule, TagSample, Template,
};
use crate::units::{Channel, Frames, SampleRate, Seconds, Span};

/// A recorder may have been started this long after the playback.
const LATEST_START: Seconds = Seconds(12.0 * 3600.0);
/// Every pilot is tried against this many of the numbers that could come next.
const NEAR_NUMBERS: u32 = 16;
/// Trying all numbers takes seconds, so it is given up after this many pilots that fit none.
const FRUITLESS_SEARCHES: usize = 3;
/// A pilot this clear is a burst, even if its tag is not one of ours.
const UNMISTAKABLE_SCORE: f64 = 12.0;
/// Beyond any chance match, when each frame is weighed against its own loudness.
const CONFIRMED_SCORE: f64 = 8.0;

/// A burst that was heard and named.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub number: BurstNumber,
    /// When it reaches the first microphone that works.
    pub start: FilePosition,
    /// The recording's seconds in one of the speaker's, as measured within the burst.
    pub pace: f64,
    /// For each microphone, with delays counted from `start`.
    pub hearings: Vec<Hearing>,
}

/// A burst that was played while the recording ran, heard or not.
pub struct DueBurst<'a> {
    pub number: BurstNumber,
    /// Where it starts in the playback.
    pub playback: Option<Seconds>,
    /// When it starts on the recording, going by the burst that was heard before it if it was not heard.
    pub start: Seconds,
    /// The same, going by the burst after. It differs if the speaker stalled or skipped between them.
    pub other_start: Seconds,
    pub pace: f64,
    pub sighting: Option<&'a Sighting>,
}

/// What was played, as far as the session knows it.
#[derive(Clone, Copy, Debug)]
pub struct Playlist {
    pub schedule: Schedule,
    /// Where the closing burst starts in the playback; unknown if something else played it.
    pub closing: Option<Frames>,
}

impl Playlist {
    pub fn start(&self, number: BurstNumber) -> Option<Seconds> {
        self.schedule.start(number).or(self.closing).map(|frames| SampleRate::STANDARD.seconds(frames))
    }

    fn every(&self) -> Seconds {
        SampleRate::STANDARD.seconds(self.schedule.every)
    }
}

#[derive(Clone, Debug, Default)]
pub struct HeardBursts {
    /// In order of time, and so of number.
    pub sightings: Vec<Sighting>,
    /// Bursts whose tags fit no number that could come there: another seed's, or played again.
    pub unidentified: Vec<FilePosition>,
    /// If the playback was started again: the last burst that had been heard by then.
    pub restarted_after: Option<BurstNumber>,
    /// Whether one of the unidentified is surely a burst, and whole, so that its tag would have been known.
    has_unknown_tag: bool,
}

impl HeardBursts {
    pub fn find(
        audio: &PaddedAudio,
        channels: &[Channel],
        playlist: Playlist,
        clip_level: f32,
    ) -> Result<Self> {
        let mut search = BurstSearch {
            clip_level,
            audio,
            sampler: Sampler::new(audio),
            channels,
            playlist,
            bursts: Self::default(),
            fruitless: 0,
            last_repeat: 0,
        };
        search.follow()?;
        search.seek_missed()?;
        search.bursts.count_from_first_microphone(audio);
        Ok(search.bursts)
    }

    /// Whether there are bursts, but none of the playlist's.
    pub fn are_of_another_seed(&self) -> bool {
        self.sightings.is_empty() && self.has_unknown_tag
    }

    pub fn sighting(&self, number: BurstNumber) -> Option<&Sighting> {
        Some(&self.sightings[self.sightings.binary_search_by_key(&number, |sighting| sighting.number).ok()?])
    }

    /// Whether both surely mean the same playing of a burst. A recorder that missed a false start
    /// knows the first numbers from the second playing, and one that heard it from the first.
    pub fn means_the_same(&self, other: &Self, number: BurstNumber) -> bool {
        self.restarted_after == other.restarted_after
            || Some(number) > self.restarted_after.max(other.restarted_after)
    }

    /// Every burst that touches the recording, in order; none if not one was heard.
    pub fn due<'a>(&'a self, audio: &PaddedAudio, playlist: Playlist) -> Vec<DueBurst<'a>> {
        let closing = self.foretell(audio, playlist, BurstNumber::CLOSING);
        // A regular burst that would have overlapped the closing one was left out.
        let last_start = closing.as_ref().map_or(audio.length(), |closing| closing.start - Seconds(0.99));
        let regular = (0..u32::MAX).map_while(|number| self.foretell(audio, playlist, BurstNumber(number)));
        let played =
            regular.take_while(|due| due.sighting.is_some() || due.start < last_start).chain(closing);
        played.filter(|due| due.start + BURST_LENGTH > Seconds(0.0) && due.start < audio.length()).collect()
    }

    /// Where a burst is, or where its neighbours say that it should be.
    pub fn foretell<'a>(
        &'a self,
        audio: &PaddedAudio,
        playlist: Playlist,
        number: BurstNumber,
    ) -> Option<DueBurst<'a>> {
        let playback = playlist.start(number);
        if let Some(sighting) = self.sighting(number) {
            let start = audio.time_of(sighting.start);
            return Some(DueBurst {
                number,
                playback,
                start,
                other_start: start,
                pace: sighting.pace,
                sighting: Some(sighting),
            });
        }
        let next = self.sightings.partition_point(|sighting| sighting.number < number);
        let near = &self.sightings[next.saturating_sub(3)..self.sightings.len().min(next + 3)];
        let pace = median(near.iter().map(|sighting| sighting.pace))?;
        let from = |sighting: &Sighting| {
            Some(
                audio.time_of(sighting.start)
                    + Seconds((playback? - playlist.start(sighting.number)?).0 * pace),
            )
        };
        let (before, after) =
            (self.sightings[..next].last().and_then(from), self.sightings.get(next).and_then(from));
        Some(DueBurst {
            number,
            playback,
            start: before.or(after)?,
            other_start: after.or(before)?,
            pace,
            sighting: None,
        })
    }

    /// Bursts are found on whichever microphone is best, but must all be timed at the same one.
    fn count_from_first_microphone(&mut self, audio: &PaddedAudio) {
        let mics = self.sightings.first().map_or(0, |sighting| sighting.hearings.len());
        let heard = |mic: usize| {
            self.sightings.iter().filter(|sighting| sighting.hearings[mic].delay.is_some()).count()
        };
        let most = (0..mics).map(heard).max().unwrap_or(0);
        let Some(first) = (0..mics).find(|&mic| 2 * heard(mic) >= most) else { return };
        let behind_first = |mic: usize| {
            let gap = |sighting: &Sighting| {
                Some((sighting.hearings[mic].delay? - sighting.hearings[first].delay?).0)
            };
            Seconds(median(self.sightings.iter().filter_map(gap)).unwrap_or(0.0))
        };
        let behind: Vec<Seconds> = (0..mics).map(behind_first).collect();
        for sighting in &mut self.sightings {
            let at_first = |mic: usize| Some(sighting.hearings[mic].delay? - behind[mic]);
            let shift = at_first(first).or_else(|| (0..mics).find_map(at_first)).unwrap_or_default();
            sighting.start.0 += shift.0 * audio.take().format().rate.hz();
            sighting
                .hearings
                .iter_mut()
                .for_each(|hearing| hearing.delay = hearing.delay.map(|delay| delay - shift));
        }
    }
}

struct BurstSearch<'a> {
    clip_level: f32,
    audio: &'a PaddedAudio,
    sampler: Sampler<'a>,
    channels: &'a [Channel],
    playlist: Playlist,
    bursts: HeardBursts,
    fruitless: usize,
    /// The number of the last burst that was heard for a second time.
    last_repeat: u32,
}

impl BurstSearch<'_> {
    /// From the start of the recording to its closing burst or its end.
    fn follow(&mut self) -> Result<()> {
        let mut from = Seconds(0.0);
        while self.last_number() != Some(BurstNumber::CLOSING) {
            let next = self.last_number().map(|last| BurstNumber(last.0 + 1));
            let sought = next.map(|next| self.seek(next)).transpose()?.flatten();
            let Some((number, placement)) =
                sought.map_or_else(|| self.scan(from), |found| Ok(Some(found)))?
            else {
                break;
            };
            self.keep(number, placement)?;
            from = placement.start + Seconds(0.9);
        }
        Ok(())
    }

    /// The whole burst at a known pace finds what the scan for pilots passed over.
    fn seek_missed(&mut self) -> Result<()> {
        let due = self.bursts.due(self.audio, self.playlist);
        let missed: Vec<BurstNumber> =
            due.iter().filter(|due| due.sighting.is_none()).map(|due| due.number).collect();
        for number in missed {
            if let Some((number, placement)) = self.seek(number)? {
                self.keep(number, placement)?;
            }
        }
        // A burst with a loss inside has no one start.
        let is_whole = |start: Seconds| self.audio.is_whole(Span::new(start, start + BURST_LENGTH));
        self.bursts.sightings.retain(|sighting| is_whole(self.audio.time_of(sighting.start)));
        Ok(())
    }

    fn seek(&self, number: BurstNumber) -> Result<Option<(BurstNumber, Placement)>> {
        let due = self.bursts.foretell(self.audio, self.playlist, number);
        let Some(due) = due.filter(|due| due.start + Seconds(0.5) < self.audio.length()) else {
            return Ok(None);
        };
        let template = Template::new(self.playlist.schedule, number);
        Ok(template
            .seek(&self.sampler, &self.best_first(), due.start, due.pace)?
            .map(|placement| (number, placement)))
    }

    /// The next burst after `from`, found by its pilot.
    fn scan(&mut self, from: Seconds) -> Result<Option<(BurstNumber, Placement)>> {
        let stride = Pattern::pilot_stride().0;
        let left = self.audio.length() - from;
        let mut starts: Vec<Seconds> =
            (0..(left.0 / stride).ceil() as u32).map(|n| from + Seconds(f64::from(n) * stride)).collect();
        let known = self.bursts.sightings.last().map(|last| [Pattern::pilot(last.pace)]);
        if known.is_some()
            && left < self.playlist.every() + Seconds(10.0)
            && !self.may_hold_a_regular_burst(left)
        {
            // Only the closing burst can be left, and it is most often at the very end.
            starts.reverse();
        }
        let ranked = self.best_first();
        for (index, start) in starts.into_iter().enumerate() {
            // The best microphone may have died since, so the others take turns beside it.
            let few = [ranked[0], ranked[(index + 1) % ranked.len()]];
            let (patterns, channels) =
                known.as_ref().map_or((Pattern::pilots(), &ranked[..]), |known| (known, &few));
            let mut spotted = Pattern::spot(patterns, &self.sampler, channels, start)?;
            if known.is_none() {
                // Far paces are rare, so one microphone is enough for them.
                let channel = spotted.map_or(few[1], |near| near.channel);
                let far = Pattern::spot(Pattern::far_pilots(), &self.sampler, &[channel], start)?;
                spotted = spotted.into_iter().chain(far).max_by(|a, b| a.score.total_cmp(&b.score));
            }
            let Some(spotted) = spotted else { continue };
            let is_repeat = self.note_repeat(spotted)?;
            if !is_repeat && let Some(named) = self.name(spotted)? {
                return Ok(Some(named));
            }
            if is_repeat || spotted.score > UNMISTAKABLE_SCORE {
                self.bursts.unidentified.push(self.audio.position_at(spotted.start));
                self.bursts.has_unknown_tag |= !is_repeat && self.is_whole_burst(spotted)?;
            }
        }
        Ok(None)
    }

    /// A clap in a quiet place can score as high as a pilot, but does not match it from frame to frame.
    fn is_whole_burst(&self, spotted: Placement) -> Result<bool> {
        let span = Span::new(spotted.start, spotted.start + BURST_LENGTH);
        if span.end > self.audio.length() || !self.audio.is_whole(span) {
            return Ok(false);
        }
        let pilot = Samples { rows: &[Schedule::pilot()], rate: SampleRate::STANDARD };
        let (played, bandwidth) = (Sampler::new(&pilot), self.sampler.bandwidth_hz());
        let samples = (played.length().0 / analysis_seconds(FRAME as f64).0) as usize * FRAME;
        let played = played.row(Channel::from_index(0), Seconds(0.0), 1.0, samples)?;
        let heard = self.sampler.row(spotted.channel, spotted.start, spotted.pace, samples)?;
        let cross = CrossSpectrum::with_source(
            &Spectra::of(&played, BURST_BAND_HZ.end),
            &Spectra::of(&heard, bandwidth),
        );
        Ok(cross.peak(0.0, Polarity::Unknown).score > CONFIRMED_SCORE)
    }

    /// Whether a regular burst and the closing one would both fit in what is `left` of the recording.
    fn may_hold_a_regular_burst(&self, left: Seconds) -> bool {
        left > self.playlist.every() + Seconds(3.0)
    }

    /// Whether this is a burst that was heard before, as when the playback is started again.
    fn note_repeat(&mut self, spotted: Placement) -> Result<bool> {
        let Some(last) = self.last_number() else { return Ok(false) };
        let sample = TagSample::read(&self.sampler, spotted)?;
        for number in
            [0, self.last_repeat + 1, self.last_repeat + 2].into_iter().filter(|&number| number <= last.0)
        {
            if Template::new(self.playlist.schedule, BurstNumber(number))
                .lock(&self.sampler, &sample)?
                .is_some()
            {
                (self.last_repeat, self.bursts.restarted_after) = (number, Some(last));
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn name(&mut self, spotted: Placement) -> Result<Option<(BurstNumber, Placement)>> {
        let every = self.playlist.every().0;
        let (least, likeliest) = self.bursts.sightings.last().map_or((0, 0), |last| {
            let passed = (spotted.start - self.audio.time_of(last.start)).0 / every;
            (last.number.0 + 1, last.number.0 + (passed.round() as u32).max(1))
        });
        let is_worth_all = self.fruitless < FRUITLESS_SEARCHES && spotted.score > 0.6 * UNMISTAKABLE_SCORE;
        let reach = if is_worth_all { (LATEST_START.0 / every) as u32 } else { 0 }.max(NEAR_NUMBERS);
        let earlier = (least.max(likeliest.saturating_sub(reach))..likeliest).rev();
        let numbers = [likeliest, BurstNumber::CLOSING.0]
            .into_iter()
            .chain(earlier)
            .chain(likeliest + 1..=likeliest + reach);
        let sample = TagSample::read(&self.sampler, spotted)?;
        for number in numbers.map(BurstNumber) {
            if let Some(placement) =
                Template::new(self.playlist.schedule, number).lock(&self.sampler, &sample)?
            {
                return Ok(Some((number, placement)));
            }
        }
        self.fruitless += usize::from(is_worth_all);
        Ok(None)
    }

    fn keep(&mut self, number: BurstNumber, placement: Placement) -> Result<()> {
        let mut hearings =
            Template::new(self.playlist.schedule, number).hear(&self.sampler, self.channels, placement)?;
        let peaks =
            self.audio.peaks(self.channels, Span::new(placement.start, placement.start + BURST_LENGTH))?;
        for (hearing, peak) in hearings.iter_mut().zip(peaks) {
            // Clipping takes an unknown amount off the level.
            hearing.level_error = hearing.level_error.filter(|_| peak < self.clip_level);
        }
        let sighting = Sighting {
            number,
            start: self.audio.position_at(placement.start),
            pace: placement.pace,
            hearings,
        };
        let sightings = &mut self.bursts.sightings;
        sightings.insert(sightings.partition_point(|other| other.number < number), sighting);
        Ok(())
    }

    fn last_number(&self) -> Option<BurstNumber> {
        self.bursts.sightings.last().map(|last| last.number)
    }

    /// The channels, by how well they heard the last burst.
    fn best_first(&self) -> Vec<Channel> {
        let score =
            |index: usize| self.bursts.sightings.last().map_or(0.0, |last| last.hearings[index].score);
        let mut order: Vec<usize> = (0..self.channels.len()).collect();
        order.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
        order.into_iter().map(|index| self.channels[index]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_a_false_start_that_one_recorder_missed_only_later_numbers_mean_the_same() {
        let heard_it = HeardBursts { restarted_after: Some(BurstNumber(1)), ..HeardBursts::default() };
        let same =
            |other: &HeardBursts| [0, 1, 2].map(|number| heard_it.means_the_same(other, BurstNumber(number)));
        assert_eq!(same(&HeardBursts::default()), [false, false, true]);
        assert_eq!(same(&heard_it), [true; 3]);
    }
}
