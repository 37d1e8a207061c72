//! Searches the last few seconds of audio for a burst, on a thread of its own.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender, TryRecvError};

use anyhow::Result;

use crate::control::{CardHearing, Heard, MicSound, listening_window};
use crate::device::sound::Block;
use crate::dsp::mean_square;
use crate::profile::{Card, Profile};
use crate::session::MicHearing;
use crate::stimulus::{BURST_LENGTH, BurstFinder, BurstNumber, Schedule};
use crate::units::{Dbfs, Frames, HostTime, Seconds, Span};

/// A listening window, and the time for which its search may be held up by another card.
const MEMORY: Seconds = Seconds(5.0);
/// Searches that may wait. Each keeps its audio in memory.
const MAX_WAITING: usize = 3;

/// Consecutive blocks of one card, each with the number of its first frame.
#[derive(Clone, Default)]
pub(super) struct Recent {
    blocks: VecDeque<(Frames, Arc<Block>)>,
    next_frame: Frames,
}

impl Recent {
    pub fn add(&mut self, card: &Card, block: Arc<Block>) {
        let first = self.next_frame;
        self.next_frame += block.frames(card);
        self.blocks.push_back((first, block));
        while self
            .blocks
            .get(1)
            .is_some_and(|second| second.0 + card.rate_hz.frames(MEMORY) < self.next_frame)
        {
            self.blocks.pop_front();
        }
    }

    /// The blocks that reach into `window`.
    pub fn within(&self, window: Span<HostTime>) -> Self {
        let first = self.blocks.iter().rposition(|block| block.1.captured <= window.start).unwrap_or(0);
        let blocks = self.blocks.iter().skip(first).take_while(|block| block.1.captured < window.end);
        Self { blocks: blocks.cloned().collect(), next_frame: self.next_frame }
    }

    pub fn blocks(&self) -> Vec<&Block> {
        self.blocks.iter().map(|block| &*block.1).collect()
    }

    /// The samples of each of the card's channels.
    fn rows(&self, card: &Card) -> Vec<Vec<f32>> {
        let channels = usize::from(card.channels);
        let length = self.blocks.iter().map(|block| block.1.frames(card).0 as usize).sum();
        let mut rows: Vec<Vec<f32>> = (0..channels).map(|_| Vec::with_capacity(length)).collect();
        for (_, block) in &self.blocks {
            block.decode(card, |samples| {
                for (channel, row) in rows.iter_mut().enumerate() {
                    row.extend(samples.chunks_exact(channels).map(|frame| frame[channel]));
                }
            });
        }
        rows
    }

    /// The frame at `position` among these blocks, and when it was captured.
    fn locate(&self, card: &Card, position: f64) -> Option<(Frames, HostTime)> {
        let frame = self.blocks.front()?.0 + Frames(position.round() as u64);
        let (first, block) = self.blocks.iter().rfind(|block| block.0 <= frame)?;
        Some((frame, block.captured + card.rate_hz.seconds(Frames(frame.0 - first.0))))
    }

    /// What the microphones on the profile's card number `index` made of a burst; none if there is
    /// too little audio to hold one.
    pub fn hear(
        &self,
        profile: &Profile,
        index: usize,
        schedule: Schedule,
        number: BurstNumber,
    ) -> Option<CardHearing> {
        let card = &profile.cards[index];
        let all = self.rows(card);
        let mics: Vec<_> = (profile.prototypes_on(&card.name))
            .flat_map(|prototype| prototype.mics().map(move |mic| (prototype, mic)))
            .collect();
        let rows: Vec<&[f32]> =
            mics.iter().map(|(prototype, mic)| &all[prototype.channels[mic.index()].index()][..]).collect();
        if (rows.first()?.len() as u64) < card.rate_hz.frames(BURST_LENGTH).0 {
            return None;
        }
        let arrivals = BurstFinder::new(schedule, number, card.rate_hz).find(&rows);
        let sounds =
            mics.iter().zip(&arrivals).enumerate().map(|(place, ((prototype, mic), arrival))| MicSound {
                burst: MicHearing {
                    prototype: prototype.name.clone(),
                    mic: *mic,
                    score: arrival.map_or(0.0, |arrival| arrival.score.round()),
                    level_dbfs: arrival.map(|arrival| Dbfs((100.0 * arrival.level.0).round() / 100.0)),
                },
                level: Dbfs::from_power(mean_square(rows[place])),
                is_copy: rows[..place].contains(&rows[place]),
            });
        let arrival =
            arrivals.iter().flatten().next().and_then(|arrival| self.locate(card, arrival.position));
        Some(CardHearing { card: index, arrival, mics: sounds.collect() })
    }
}

struct Search {
    number: BurstNumber,
    played: HostTime,
    audio: Vec<Recent>,
}

/// The event loop's side of the search.
pub(super) struct Listener {
    pub recent: Vec<Recent>,
    searches: SyncSender<Search>,
    results: Receiver<Vec<CardHearing>>,
    /// Each burst that is owed an answer, and whether the thread took its search.
    owed: VecDeque<(BurstNumber, HostTime, bool)>,
}

impl Listener {
    pub fn start(profile: &Profile) -> Result<Self> {
        let ((searches, waiting), (answer, results)) = (mpsc::sync_channel(MAX_WAITING), mpsc::channel());
        let recent = vec![Recent::default(); profile.cards.len()];
        let profile = profile.clone();
        std::thread::Builder::new().name("listener".into()).spawn(move || {
            for Search { number, played, audio } in waiting {
                let hear = |(card, recent): (usize, &Recent)| {
                    recent.within(listening_window(played)).hear(
                        &profile,
                        card,
                        Schedule::of(&profile)?,
                        number,
                    )
                };
                let _ = answer.send(audio.iter().enumerate().filter_map(hear).collect());
            }
        })?;
        Ok(Self { recent, searches, results, owed: VecDeque::new() })
    }

    pub fn search(&mut self, number: BurstNumber, played: HostTime) {
        let taken = self.searches.try_send(Search { number, played, audio: self.recent.clone() }).is_ok();
        self.owed.push_back((number, played, taken));
    }

    /// Every search gets its answer, in order: an empty one if it could not be made.
    pub fn next_answer(&mut self) -> Option<Heard> {
        let &(number, played, taken) = self.owed.front()?;
        let cards = match taken.then(|| self.results.try_recv()) {
            Some(Err(TryRecvError::Empty)) => return None,
            Some(Ok(cards)) => cards,
            Some(Err(TryRecvError::Disconnected)) | None => Vec::new(),
        };
        self.owed.pop_front();
        Some(Heard { number, played, cards })
    }

    pub fn is_busy(&self) -> bool {
        !self.owed.is_empty()
    }
}
