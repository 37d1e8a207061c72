//! Dead microphones and a silent speaker, as the bursts show them.
//!
//! A burst that is not heard proves nothing by itself, since a gust can bury it. It counts only
//! when the microphone was quiet enough to have heard it.

use anyhow::Result;

use crate::align::recording::{DueBurst, Playlist, Recorder};
use crate::dsp::{Sampler, median, quantile};
use crate::stimulus::{BURST_LENGTH, Hearing, Placement, Template};
use crate::units::{Seconds, Span};

/// A microphone this far below its own usual level has failed.
const FAILED_DB: f64 = 15.0;
/// One that never worked is known by being this far below the others.
const NEVER_WORKED_DB: f64 = 25.0;

/// Stretches of a recording, each from the last burst that was all right to the next.
#[derive(Default)]
pub struct BurstHealth {
    /// For each of the clock's microphones.
    pub dead: Vec<Vec<Span>>,
    /// When none of them heard the speaker.
    pub unheard: Vec<Span>,
}

impl BurstHealth {
    pub fn of(recorder: &Recorder, due: &[DueBurst], playlist: Playlist) -> Result<Self> {
        let (channels, sampler) = (recorder.channels(), Sampler::new(&recorder.audio));
        let usual = usual_levels(recorder);
        let mut tested: Vec<(Seconds, Vec<Hearing>)> = Vec::new();
        for due in due {
            let span = Span::new(due.start, due.start + BURST_LENGTH);
            if let Some(sighting) = due.sighting {
                tested.push((due.start, sighting.hearings.clone()));
            } else if span.start >= Seconds(0.0)
                && span.end <= recorder.audio.length()
                && recorder.audio.is_whole(span)
            {
                let placement =
                    Placement { channel: channels[0], start: due.start, pace: due.pace, score: 0.0 };
                tested.push((
                    due.start,
                    Template::new(playlist.schedule, due.number).hear(&sampler, &channels, placement)?,
                ));
            }
        }
        let mut health = Self { dead: vec![Vec::new(); channels.len()], unheard: Vec::new() };
        for (index, (_, hearings)) in tested.iter().enumerate() {
            let start = index.checked_sub(1).map_or(Seconds(0.0), |before| tested[before].0 + BURST_LENGTH);
            let span = Span::new(start, tested.get(index + 1).map_or(recorder.audio.length(), |next| next.0));
            let below: Vec<f64> =
                hearings.iter().zip(&usual).map(|(hearing, usual)| usual - hearing.level.0).collect();
            // If the speaker was turned down, the microphone that lost least shows by how much.
            let heard = hearings.iter().zip(&below).filter(|(hearing, _)| hearing.delay.is_some());
            match heard.map(|(_, below)| below.max(0.0)).min_by(f64::total_cmp) {
                Some(turned_down) => {
                    let failed = health
                        .dead
                        .iter_mut()
                        .zip(&below)
                        .filter(|(_, below)| **below - turned_down > FAILED_DB);
                    failed.for_each(|(dead, _)| dead.push(span));
                }
                None if 2 * below.iter().filter(|below| **below > FAILED_DB).count() >= below.len() => {
                    health.unheard.push(span)
                }
                None => {}
            }
        }
        Ok(health)
    }
}

/// The level in dBFS at which each microphone should hear a burst.
fn usual_levels(recorder: &Recorder) -> Vec<f64> {
    let own = |mic: usize| quantile(heard_levels(recorder, mic), 0.9);
    let own: Vec<Option<f64>> = (0..recorder.channels().len()).map(own).collect();
    let least = median(own.iter().flatten().copied()).unwrap_or(0.0) - (NEVER_WORKED_DB - FAILED_DB);
    own.into_iter().map(|level| level.unwrap_or(least).max(least)).collect()
}

/// The levels in dBFS of the bursts that one of the clock's microphones heard.
pub fn heard_levels(recorder: &Recorder, mic: usize) -> impl Iterator<Item = f64> {
    let hearings = recorder.bursts.sightings.iter().map(move |sighting| sighting.hearings[mic]);
    hearings.filter(|hearing| hearing.delay.is_some()).map(|hearing| hearing.level.0)
}
