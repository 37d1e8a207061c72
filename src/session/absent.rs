//! Audio that the journal counted and the raw files do not hold, because the disk failed with it
//! still queued or a copy is incomplete.

use crate::audio::SoundReader;
use crate::profile::Card;
use crate::session::{Event, Session};
use crate::units::{Frames, HostTime, Seconds, Span};

/// After a crash the journal may be this far ahead of the audio.
const UNSYNCED: Seconds = Seconds(2.0);

/// Each stretch, with its card. Only the files' headers are read.
pub fn absent_audio(session: &Session) -> Vec<(&str, Span<HostTime>)> {
    let cards = session.profile.cards.iter();
    cards
        .flat_map(|card| absent_from(session, card).into_iter().map(|span| (card.name.as_str(), span)))
        .collect()
}

fn absent_from(session: &Session, card: &Card) -> Vec<Span<HostTime>> {
    let pairs: Vec<(Frames, HostTime)> = (session.journal.iter())
        .filter_map(|entry| match &entry.event {
            Event::Clock { card: own, frame, .. } if *own == card.name => Some((*frame, entry.host_s)),
            _ => None,
        })
        .collect();
    let Some(&(counted, _)) = pairs.last() else { return Vec::new() };
    let length = |from: Frames, to: Frames| card.rate_hz.seconds(Frames(to.0.saturating_sub(from.0)));
    let time_of = |frame: Frames| {
        let (paired, time) = pairs[pairs.partition_point(|pair| pair.0 <= frame).saturating_sub(1)];
        time + length(paired, frame)
    };
    let holes = Span::new(Frames(0), counted).without(held(session, card));
    holes
        .into_iter()
        .filter(|hole| length(hole.start, hole.end) > UNSYNCED)
        .map(|hole| hole.map(time_of))
        .collect()
}

/// The card's frames that each of its files holds.
fn held(session: &Session, card: &Card) -> Vec<Span<Frames>> {
    let mut held: Vec<Span<Frames>> = Vec::new();
    for part in session.segments(&card.name) {
        let first = part.first_frame.or(held.last().map(|before| before.end)).unwrap_or_default();
        let frames = SoundReader::open(&part.path).ok().and_then(|file| file.expected_frames());
        held.push(Span::new(first, first + frames.unwrap_or_default()));
    }
    held
}
